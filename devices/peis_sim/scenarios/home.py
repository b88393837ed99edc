"""Four stories in the flat of three rooms. The seed varies places, sizes and weights."""

from dataclasses import replace
from typing import Literal

import numpy as np

from peis_sim.engine.scene import Fixture, Point, Robot, Scene, Story, Thing, door
from peis_sim.engine.smells import CONFUSABLE
from peis_sim.engine.world import World
from peis_sim.scenarios.flat import BEDROOM_DOORWAY, DOCK, KITCHEN_DOORWAY, THREE_ROOMS, furnished


def _near(random: np.random.Generator, place: Point, by: float) -> Point:
    return place[0] + random.uniform(-by, by), place[1] + random.uniform(-by, by)


def parcel(random: np.random.Generator, seed: int) -> Scene:
    """A parcel in the kitchen's doorway is light, heavy or too heavy by turns. Look-alikes have the other weights."""
    weights = np.roll([random.uniform(0.5, 2.5), random.uniform(7, 13), random.uniform(30, 45)], -seed).tolist()
    x, y, z = np.add((0.3, 0.52, 0.3), random.uniform(-0.02, 0.02, 3)).tolist()
    card, green = (170, 125, 80), (140, 150, 90)
    parcels = {
        "parcel": Thing((x, y, z), card, _near(random, KITCHEN_DOORWAY, 0.03)),
        "tall-parcel": Thing((x, y, 1.35 * z), card, _near(random, (1.2, 4.0), 0.1)),
        "green-parcel": Thing((x, y, z), green, _near(random, (6.0, 0.35), 0.05)),
    }
    things = {
        name: replace(thing, heading=random.normal(0, 0.06), weight=weight)
        for (name, thing), weight in zip(parcels.items(), weights, strict=True)
    }
    things |= {"door": door(BEDROOM_DOORWAY), "cupboard": door((6.37, 3.3))}
    robots = {
        "vacuum": Robot((*_near(random, (5.2, 3.4), 0.3), random.uniform(-3, 3))),
        "porter": Robot((0.6, 0.6, 0), radius=0.22, height=0.5, force=110),
    }
    return replace(THREE_ROOMS, things=things, robots=robots, aside=(0.5, 2.2))


def odour(random: np.random.Generator, seed: int) -> Scene:
    """The fridge holds three foods. On odd seeds, one of them smells almost like the one that has gone off."""
    pairs = [random.permutation(CONFUSABLE[each]).tolist() for each in random.permutation(len(CONFUSABLE))]
    (spoiled, twin), (second, _), (third, _), _ = pairs
    foods = spoiled, second, twin if seed % 2 else third
    fridge = Thing((0.6, 0.6, 1.7), (220, 225, 230), (6.08, 1.1), says_where=True, foods=foods)
    x, y, heading = random.uniform((0.5, 2.6, -3), (1.2, 3.9, 3))
    left, near = random.uniform((1.5, 1.7), (2.0, 2.2))
    return replace(
        furnished([Fixture(left, near, left + 0.7, near + 0.7, 0.45)]),
        things={"fridge": fridge},
        robots={"sniffer": Robot((x, y, heading), radius=0.2, height=0.9), "vacuum": Robot(DOCK)},
    )


def evening(random: np.random.Generator, seed: int) -> Scene:
    left, sits_at = random.uniform(0.6, 1.2), random.uniform(4, 6)
    x, y, heading = random.uniform((0.5, 1.2, -3), (1.0, 2.2, 3))
    return replace(
        furnished([Fixture(left, 3.6, left + 1.7, 4.4, 0.7)]),
        things={"lamp": Thing((0.2, 0.2, 1.5), (240, 220, 150), (0.2, 4.2))},
        robots={"vacuum": Robot((x, y, heading))},
        story=Story(sits_at, quiet_at=sits_at + random.uniform(1, 2), bag_holds=random.uniform(2.5, 3.5)),
    )


def aisles(random: np.random.Generator, seed: int) -> Scene:
    """A table across the living room, with an aisle at one end."""
    length, near, depth, height = random.uniform((1.9, 1.7, 0.8, 0.72), (2.2, 1.9, 0.95, 0.78))
    left, tall_x = (0.15, 1.1) if seed % 2 else (3.25 - length, 2.3)
    top = Fixture(left, near, left + length, near + depth, height, (150, 110, 70), underside=height - 0.04)
    legs = [
        Fixture(x - 0.03, y - 0.03, x + 0.03, y + 0.03, 0.7)
        for x in (top.x0 + 0.1, top.x1 - 0.1)
        for y in (top.y0 + 0.1, top.y1 - 0.1)
    ]
    robots = {
        "low": Robot((random.uniform(1.6, 1.8), 0.7, random.uniform(-3, 3)), height=0.31),
        "tall": Robot((tall_x, 0.45, 1.57), radius=0.22, height=1.21),
    }
    return replace(furnished([top, *legs]), robots=robots)


_SCENARIOS = {"parcel": parcel, "odour": odour, "evening": evening, "aisles": aisles}


class HomeWorld(World):
    scenario: Literal["parcel", "odour", "evening", "aisles"] = "parcel"

    def lay_out(self, random: np.random.Generator) -> Scene:
        return _SCENARIOS[self.scenario](random, self.seed)
