"""What stands where in each scenario. The seed varies places, sizes and weights."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from peis_sim.engine.smells import CONFUSABLE
from peis_sim.scenarios.flat import WALLS, Box

Colour = tuple[int, int, int]


@dataclass
class Robot:
    pose: tuple[float, float, float]
    radius: float = 0.16
    height: float = 0.09
    force: float = 20  # newtons, which move about 5 kg


@dataclass
class Thing:
    place: tuple[float, float]
    size: tuple[float, float, float]
    colour: Colour
    heading: float = 0
    weight: float | None = None  # None for what is fixed
    opens: bool = False  # a door, which slides out of the way; anything else that opens stays put
    says_where: bool = False
    dome: float | None = None  # for a can, how far its top bulges

    @property
    def shape(self) -> str:
        return "cylinder" if self.dome is not None else "panel" if min(self.size) < 0.1 else "box"


@dataclass
class Layout:
    robots: dict[str, Robot]
    things: dict[str, Thing] = field(default_factory=dict)
    furniture: list[tuple[Box, float]] = field(default_factory=list)  # each with the height of its underside
    walls: list[Box] = field(default_factory=WALLS.copy)
    foods: list[str] = field(default_factory=list)  # the first has gone off
    sits_at: float | None = None
    quiet_at: float = 1e9
    bag_holds: float = 1e9  # metres of cleaning


def parcel(random: np.random.Generator, seed: int) -> Layout:
    def near(*point: float, by: float = 0.1) -> tuple[float, ...]:
        return tuple(map(float, point + random.uniform(-by, by, len(point))))

    weights = [random.uniform(0.5, 2.5), random.uniform(7, 13), random.uniform(30, 45)]
    x, y, z = near(0.3, 0.52, 0.3, by=0.02)
    card = (170, 125, 80)
    places = [near(3.45, 1.1, by=0.03), near(1.2, 4.0), near(6.0, 0.35, by=0.05)]
    looks = [((x, y, z), card), ((x, y, 1.35 * z), card), ((x, y, z), (140, 150, 90))]
    things = {
        name: Thing((place[0], place[1]), size, colour, random.normal(0, 0.06), weights[(seed + index) % 3])
        for index, (name, place, (size, colour)) in enumerate(
            zip(("parcel", "tall-parcel", "green-parcel"), places, looks, strict=True)
        )
    }
    white = (235, 235, 230)
    things["door"] = Thing((3.45, 3.3), (0.05, 0.98, 2.0), white, opens=True, says_where=True)
    things["cupboard"] = Thing((6.37, 3.3), (0.05, 0.98, 2.0), white, opens=True, says_where=True)
    a, b, c = near(5.2, 3.4, 0, by=0.3)
    return Layout({"vacuum": Robot((a, b, 10 * c)), "porter": Robot((0.6, 0.6, 0), 0.22, 0.5, 110)}, things)


def odour(random: np.random.Generator, seed: int) -> Layout:
    pairs = random.permutation(len(CONFUSABLE))[:3]
    x, y = random.uniform((0.5, 2.6), (1.2, 3.9))
    sofa = random.uniform((1.5, 1.7), (2.0, 2.2))
    return Layout(
        {"sniffer": Robot((x, y, random.uniform(-3, 3)), 0.2, 0.9), "vacuum": Robot((0.4, 0.4, 0))},
        {"fridge": Thing((6.08, 1.1), (0.6, 0.6, 1.7), (220, 225, 230), says_where=True)},
        [(Box(sofa[0], sofa[1], sofa[0] + 0.7, sofa[1] + 0.7, 0.45), 0)],
        foods=[CONFUSABLE[each][random.integers(2)] for each in pairs],
    )


def evening(random: np.random.Generator, seed: int) -> Layout:
    x, sits_at = random.uniform(0.6, 1.2), random.uniform(4, 6)
    return Layout(
        {"vacuum": Robot((*random.uniform((0.5, 1.2), (1.0, 2.2)), random.uniform(-3, 3)))},  # type: ignore[arg-type]
        {"lamp": Thing((0.2, 4.2), (0.2, 0.2, 1.5), (240, 220, 150))},
        [(Box(x, 3.6, x + 1.7, 4.4, 0.7), 0)],
        sits_at=sits_at,
        quiet_at=sits_at + random.uniform(1, 2),
        bag_holds=random.uniform(2.5, 3.5),
    )


def aisles(random: np.random.Generator, seed: int) -> Layout:
    """A table across the living room, with an aisle at one end."""
    length, near, depth = random.uniform(1.9, 2.2), random.uniform(1.7, 1.9), random.uniform(0.8, 0.95)
    left = 0.15 if seed % 2 else 3.25 - length
    top = Box(left, near, left + length, near + depth, random.uniform(0.72, 0.78), (150, 110, 70))
    legs = [
        Box(x - 0.03, y - 0.03, x + 0.03, y + 0.03, 0.7)
        for x in (top.x0 + 0.1, top.x1 - 0.1)
        for y in (top.y0 + 0.1, top.y1 - 0.1)
    ]
    low, tall = 1.7 + random.uniform(-0.1, 0.1), 1.7 + (-0.6 if seed % 2 else 0.6)
    robots = {"low": Robot((low, 0.7, random.uniform(-3, 3)), 0.16, 0.3), "tall": Robot((tall, 0.45, 1.57), 0.22, 1.2)}
    return Layout(robots, furniture=[(top, top.height - 0.04), *((each, 0.0) for each in legs)])


LAYOUTS: dict[str, Callable[[np.random.Generator, int], Layout]] = {
    each.__name__: each for each in (parcel, odour, evening, aisles)
}
