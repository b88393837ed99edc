"""A flat of three rooms, with seeded furniture and a vacuum that ceiling cameras can track."""

from dataclasses import replace

import numpy as np

from peis_sim.engine.scene import Fixture, Point, Robot, Scene, wall
from peis_sim.engine.world import World

_WIDTH, _DEPTH = 6.4, 4.4
DOCK = (0.4, 0.4, 0.0)
FRONT, REAR = (230, 30, 30), (30, 60, 230)
KITCHEN_DOORWAY, BEDROOM_DOORWAY = (3.45, 1.1), (3.45, 3.3)

THREE_ROOMS = Scene(
    rooms={"living": (0, 0, 3.4, _DEPTH), "kitchen": (3.5, 0, _WIDTH, 2.2), "bedroom": (3.5, 2.3, _WIDTH, _DEPTH)},
    doorways=[KITCHEN_DOORWAY, BEDROOM_DOORWAY],
    fixtures=[
        wall(-0.1, -0.1, _WIDTH + 0.1, 0),
        wall(-0.1, _DEPTH, _WIDTH + 0.1, _DEPTH + 0.1),
        wall(-0.1, 0, 0, _DEPTH),
        wall(_WIDTH, 0, _WIDTH + 0.1, _DEPTH),
        wall(3.4, 0, 3.5, 0.6),
        wall(3.4, 1.6, 3.5, 2.8),
        wall(3.4, 3.8, 3.5, _DEPTH),
        wall(3.5, 2.2, _WIDTH, 2.3),
    ],
)
_FURNITURE = [  # room, length, breadth, height
    ("living", 1.7, 0.8, 0.7),
    ("living", 0.8, 0.5, 0.4),
    ("living", 1.0, 0.35, 1.2),
    ("kitchen", 1.4, 0.6, 0.9),
    ("bedroom", 1.8, 0.9, 0.5),
]
_PASSAGE = 0.8


def furnished(furniture: list[Fixture]) -> Scene:
    return replace(THREE_ROOMS, fixtures=THREE_ROOMS.fixtures + furniture)


def flat(random: np.random.Generator, robot: str = "vacuum") -> Scene:
    return replace(furnished(_furniture(random)), robots={robot: Robot(DOCK, force=14, markers=(FRONT, REAR))})


def _furniture(random: np.random.Generator) -> list[Fixture]:
    """Place each piece against a wall or well clear of everything, and never before a door or the dock."""
    pieces: list[Fixture] = []
    kept_clear: list[Point] = [*THREE_ROOMS.doorways, DOCK[:2]]
    for room, length, breadth, height in _FURNITURE:
        x0, y0, x1, y1 = THREE_ROOMS.rooms[room]
        for _ in range(200):
            size = random.permutation([length, breadth])
            low, high = np.array([x0, y0]), np.array([x1, y1]) - size
            corner = random.uniform(low, high)
            corner = np.where(corner - low < _PASSAGE, low, np.where(high - corner < _PASSAGE, high, corner))
            shade = int(random.integers(70, 130))
            x, y, far_x, far_y = map(float, (*corner, *(corner + size)))
            piece = Fixture(x, y, far_x, far_y, height, (shade + 25, shade + 10, shade))
            is_in_the_way = piece.distance(*np.transpose(kept_clear)).min() < 0.95
            leaves_a_passage = (high - low).min() >= _PASSAGE
            if leaves_a_passage and not is_in_the_way and all(_gap(piece, other) > _PASSAGE for other in pieces):
                pieces.append(piece)
                break
    return pieces


def _gap(one: Fixture, other: Fixture) -> float:
    return max(one.x0 - other.x1, other.x0 - one.x1, one.y0 - other.y1, other.y0 - one.y1)


class FlatWorld(World):
    robot: str = "vacuum"

    def lay_out(self, random: np.random.Generator) -> Scene:
        return flat(random, self.robot)
