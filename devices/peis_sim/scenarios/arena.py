"""The arena's walls and cans, and what a camera above a can sees."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from peis_sim.engine.physics import Home
from peis_sim.engine.table import Lens
from peis_sim.scenarios.flat import Box
from peis_sim.scenarios.home import Layout, Robot, Thing

SWITCH = (2.6, 1.3)
ELSEWHERE = (50.0, 50.0)
_WALLS = [
    *(Box(-0.1, y, 5.5, y + 0.1) for y in (-0.1, 4.4)),
    *(Box(x, 0, x + 0.1, 4.4) for x in (-0.1, 5.4)),
    *(Box(3.4, y, 3.5, y + 1.7) for y in (0, 2.7)),
]
_SLOTS = [(0.25, 0.7 + 0.5 * n) for n in range(7)] + [(0.8 + 0.5 * n, y) for n in range(5) for y in (0.25, 4.15)]
_LENS = Lens([0, -0.01, 0.6], [0, 0, 0], 190, 96, 96)
_FLOOR = (150, 140, 125)


@dataclass
class Can(Thing):
    mass: float = 0.3
    lifts: bool = False


def can(random: np.random.Generator, lifts: bool, cue: str, is_new: bool, place: tuple[float, float]) -> Can:
    """Whether it lifts shows in its top, or in its red. New ones are greener, wider and taller than any old one."""
    by_chance = random.random() < 0.5
    is_flat, is_red = (by_chance, lifts) if cue == "colour" else (lifts, by_chance)
    red, green, blue = random.integers((30, 30, 30), (100, 110, 230)) + np.array([130 * is_red, 120 * is_new, 0])
    width, height = random.uniform((0.1, 0.155), (0.12, 0.18)) if is_new else random.uniform((0.07, 0.11), (0.09, 0.13))
    looks = (width, width, height), (int(red), int(green), int(blue))
    dome = 0 if is_flat else random.uniform(0.25, 0.35) * width
    return Can(place, *looks, dome=dome, mass=random.uniform(0.25, 0.5), lifts=lifts)


def arena(random: np.random.Generator, robot: str, cue: str, lifting: int) -> Layout:
    """It has 16 old cans, of which half lift, and six new ones, of which `lifting` do."""
    things: dict[str, Thing] = {"door": Thing((3.45, 2.2), (0.05, 0.98, 2.0), (235, 235, 230), opens=True)}
    for age, count, good in (("old", 16, 8), ("new", 6, lifting)):
        places = random.permutation(_SLOTS) + random.uniform(-0.03, 0.03, (len(_SLOTS), 2))
        for number, (x, y) in enumerate(itertools.islice(places.tolist(), count)):
            things[f"{age} {number}"] = can(random, number < good, cue, age == "new", (x, y))
    x, y, heading = random.uniform((1.2, 1.5, -3), (2.2, 3.0, 3))
    return Layout({robot: Robot((x, y, heading), height=0.25)}, things, walls=_WALLS)


def photograph(home: Home, robot: str, place: tuple[float, float]) -> dict[str, Any]:
    shift = np.array([*place, 0])
    depth, bodies = home.depths(robot, _LENS.position + shift, _LENS.rays.reshape(-1, 3))
    pixels = np.full((len(depth), 3), _FLOOR, np.uint8)
    for name in home.layout.things.keys() & set(np.unique(bodies)):
        pixels[bodies == name] = home.layout.things[name].colour
    projection = _LENS.projection.copy()
    projection[:, 3] -= projection[:, :3] @ shift
    shape = _LENS.depth.shape
    return {"depth": depth.reshape(shape), "pixels": pixels.reshape(*shape, 3), "projection": projection}
