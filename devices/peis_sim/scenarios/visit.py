"""A living room with furniture that no robot has seen, a hall and a kitchen. The seed varies all that is in them."""

import math

import numpy as np

from peis_sim.engine.scene import Colour, Robot, Scene, Story, Thing, wall
from peis_sim.engine.world import World
from peis_sim.scenarios import furniture

LIVING_DOORWAY, KITCHEN_DOORWAY = (4.65, 2.6), (8.0, 3.95)
BOXES = "south box", "north box"
_ROOMS = {"living": (0, 0, 4.6, 5.2), "hall": (4.7, 1.3, 11, 3.9), "kitchen": (4.7, 4, 11, 6.5)}
_WALLS = [
    *(wall(-0.1, y, 4.7, y + 0.1) for y in (-0.1, 5.2)),
    *(wall(4.7, y, 11.1, y + 0.1) for y in (1.2, 6.5)),
    wall(-0.1, 0, 0, 5.2),
    wall(11, 1.3, 11.1, 6.5),
    wall(4.6, 0, 4.7, 2.1),
    wall(4.6, 3.1, 4.7, 6.6),
    wall(4.7, 3.9, 7.5, 4),
    wall(8.5, 3.9, 11, 4),
]
_SPOTS = [(2.3, 0.55), (2.3, 4.65), (0.5, 0.5), (0.5, 4.7)]  # for the furniture, along the walls
_TABLE = 1.9, 2.6
_MIDDLE = 4.0, 2.6  # which the furniture roughly faces
_CARD = 170, 125, 80


def _colour(random: np.random.Generator) -> Colour:
    red, green, blue = random.integers(30, 150, 3).tolist()
    return red, green, blue


def visit(random: np.random.Generator, seed: int) -> Scene:
    """Of five pieces, one is a seat. On each side of the table stands a box, and the two are alike."""
    seat = str(random.choice(list(furniture.SEATS)))
    first, *others = random.permutation(list(furniture.NO_SEATS)).tolist()
    names = [*random.permutation([seat, first]).tolist(), *others]
    things = {}
    for name, spot in zip(names, _SPOTS, strict=True):
        x, y = (spot + random.uniform(-1, 1, 2) * (0.15, 0.05)).tolist()
        heading = math.atan2(_MIDDLE[1] - y, _MIDDLE[0] - x) + random.uniform(-0.5, 0.5)
        parts = (furniture.SEATS | furniture.NO_SEATS)[name](random)
        things[name] = furniture.placed(parts, _colour(random), (x, y), heading)
    x, y = (_TABLE + random.uniform(-0.08, 0.08, 2)).tolist()
    things["table"] = furniture.placed(furniture.table(random), _colour(random), (x, y), random.normal(0, 0.05))
    length, breadth, height = random.uniform((0.24, 0.32, 0.15), (0.3, 0.4, 0.19)).tolist()
    for name, side in zip(BOXES, (-1, 1), strict=True):
        place = x + random.uniform(0, 0.2), y + side * random.uniform(1.0, 1.1)
        weight = random.uniform(0.5, 2)
        things[name] = Thing((length, breadth, height), _CARD, place, random.normal(0, 0.06), weight=weight)
    rover = Robot((5.4, 2.6, math.pi), radius=0.2, height=1.2, force=40)
    return Scene(dict(_ROOMS), _WALLS, [LIVING_DOORWAY, KITCHEN_DOORWAY], things, {"rover": rover}, Story(phrase=seed))


class VisitWorld(World):
    def lay_out(self, random: np.random.Generator) -> Scene:
        return visit(random, self.seed)
