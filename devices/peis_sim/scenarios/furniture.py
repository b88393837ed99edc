"""Furniture of random shapes and sizes. Each piece is a list of parts, and faces along x."""

import math
from collections.abc import Callable

import numpy as np

from peis_sim.engine.scene import Colour, Part, Point, Thing

Random = np.random.Generator


def _legs(random: Random, depth: float, width: float, height: float) -> list[Part]:
    """Two side panels, or four legs that are square or round."""
    thick, style = random.uniform(0.035, 0.06), random.integers(3)
    xs, ys = ((thick - side) / 2 * np.array([-1, 1]) for side in (depth, width))
    if style == 0:
        return [Part((depth, thick, height), (0, y, 0)) for y in ys.tolist()]
    corners = [(x, y, 0) for x in xs.tolist() for y in ys.tolist()]
    return [Part((thick, thick, height), corner, is_round=bool(style == 1)) for corner in corners]


def _on_legs(random: Random, depth: float, width: float, height: float) -> list[Part]:
    return [*_legs(random, depth, width, height - 0.04), Part((depth, width, 0.04), (0, 0, height - 0.04))]


def chair(random: Random) -> list[Part]:
    depth, width, height, back, lean = random.uniform((0.4, 0.4, 0.42, 0.32, 0), (0.5, 0.52, 0.5, 0.5, 0.25)).tolist()
    rear = 0.02 - depth / 2
    parts = _on_legs(random, depth, width, height)
    if random.random() < 0.5:
        return [*parts, Part((0.03, width, back), (rear, 0, height), lean)]
    posts = [Part((0.035, 0.035, back), (rear, side * (width / 2 - 0.02), height), lean) for side in (-1, 1)]
    below = back - 0.18
    return [*parts, *posts, Part((0.03, width, 0.18), (rear - below * math.sin(lean), 0, height + below), lean)]


def armchair(random: Random) -> list[Part]:
    depth, width, height, back, arm = random.uniform(
        (0.6, 0.48, 0.38, 0.35, 0.14), (0.7, 0.6, 0.46, 0.5, 0.22)
    ).tolist()
    arms = [Part((depth, 0.1, height + arm), (0, side * (width / 2 + 0.05), 0)) for side in (-1, 1)]
    rest = Part((0.12, width, back), (0.08 - depth / 2, 0, height - 0.02), random.uniform(0, 0.25))
    return [Part((depth, width, height)), *arms, rest]


def stool(random: Random) -> list[Part]:
    width, height = random.uniform((0.32, 0.42), (0.38, 0.55)).tolist()
    top = Part((width, width, 0.05), (0, 0, height - 0.05), is_round=bool(random.random() < 0.5))
    return [*_legs(random, 0.75 * width, 0.75 * width, height - 0.05), top]


def table(random: Random) -> list[Part]:
    return _on_legs(random, *random.uniform((0.6, 0.8, 0.7), (0.75, 1.1, 0.78)).tolist())


def shelf(random: Random) -> list[Part]:
    """One of its boards is at a seat's height, with no room above it."""
    depth, width, spacing = random.uniform((0.28, 0.5, 0.32), (0.38, 0.75, 0.38)).tolist()
    height = 0.08 + 3 * spacing
    boards = [Part((depth, width, 0.025), (0, 0, 0.06 + level * spacing)) for level in range(4)]
    sides = [Part((depth, 0.025, height), (0, side * width / 2, 0)) for side in (-1, 1)]
    return [*boards, *sides, Part((0.02, width, height), (-depth / 2, 0, 0))]


def basket(random: Random) -> list[Part]:
    """It has a stool's size, and no top."""
    width, height = random.uniform((0.32, 0.4), (0.42, 0.52)).tolist()
    ends = [Part((0.02, width, height), (side * width / 2, 0, 0)) for side in (-1, 1)]
    sides = [Part((width, 0.02, height), (0, side * width / 2, 0)) for side in (-1, 1)]
    return [*ends, *sides, Part((width, width, 0.02))]


def lamp(random: Random) -> list[Part]:
    shade, height = random.uniform((0.25, 0.85), (0.35, 1.05)).tolist()
    sizes = (0.3, 0.3, 0.03), (0.04, 0.04, height), (shade, shade, 0.25)
    return [Part(size, (0, 0, z), is_round=True) for size, z in zip(sizes, (0, 0, height), strict=True)]


SEATS: dict[str, Callable[[Random], list[Part]]] = {"chair": chair, "armchair": armchair, "stool": stool}
NO_SEATS: dict[str, Callable[[Random], list[Part]]] = {"shelf": shelf, "basket": basket, "lamp": lamp}


def placed(parts: list[Part], colour: Colour, place: Point, heading: float) -> Thing:
    x, y, z = np.max([np.add(np.abs(each.base) * (2, 2, 1), each.size) for each in parts], axis=0).tolist()
    return Thing((x, y, z), colour, place, heading, parts=tuple(parts))
