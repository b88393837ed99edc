"""Finds the place for a name inside an outline of any shape."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

_LINES = 31  # across the outline, on which places are tried
_SHARES = np.linspace(0, 1, 9)[1:-1]  # along each stretch of such a line that is inside
_STRETCHES = 60


class Plate(NamedTuple):
    """A rectangle that lies within an outline: its middle, its size, and its turn in degrees."""

    x: float
    y: float
    width: float
    height: float
    turn: float


def plates(corners: Points, aspect: float) -> list[Plate]:
    """Return a large level rectangle of some aspect, and then a turned one, if that is much larger."""
    sides = np.roll(corners, -1, axis=0) - corners
    across, down = sides[np.hypot(*sides.T).argmax()]
    along_the_longest = (math.degrees(math.atan2(down, across)) + 90) % 180 - 90  # never upside down
    level = _plate(corners, aspect, 0)
    turned = max((_plate(corners, aspect, turn) for turn in {-90, along_the_longest}), key=lambda each: each.height)
    return [level, turned] if turned.height > 1.2 * level.height else [level]


def _plate(corners: Points, aspect: float, turn: float) -> Plate:
    """Turn and squeeze the outline until the rectangle is an upright square, and find where that has most room."""
    cos, sin = math.cos(math.radians(turn)), math.sin(math.radians(turn))
    to_square = np.array([[cos / aspect, -sin], [sin / aspect, cos]])
    starts = corners @ to_square
    sides = np.roll(starts, -1, axis=0) - starts
    places = _inside(starts, sides)
    if not len(places):  # it has no area
        return Plate(float(corners[0, 0]), float(corners[0, 1]), 0, 0, turn)
    room = _clearance(places, starts, sides)
    best = np.flatnonzero(room >= 0.98 * room.max())
    chosen = best[np.hypot(*(places[best] - places[best].mean(axis=0)).T).argmin()]
    x, y = (places[chosen] @ np.linalg.inv(to_square)).tolist()
    height = 2 * float(room[chosen])
    return Plate(round(x, 1), round(y, 1), round(aspect * height, 1), round(height, 1), round(turn, 2))


def _inside(starts: Points, sides: Points) -> Points:
    """A line is inside the outline from each odd crossing to the next."""
    stretches: list[tuple[float, float, float]] = []
    tops, bottoms = starts[:, 1], np.roll(starts[:, 1], -1)
    for y in np.linspace(tops.min(), tops.max(), _LINES + 2)[1:-1]:
        crosses = (tops <= y) != (bottoms <= y)
        xs = np.sort(starts[crosses, 0] + sides[crosses, 0] * (y - tops[crosses]) / sides[crosses, 1])
        stretches += zip(xs[::2], xs[1::2] - xs[::2], [y] * (len(xs) // 2), strict=True)
    widest = sorted(stretches, key=lambda each: -each[1])[:_STRETCHES]
    return np.array([(left + width * share, y) for left, width, y in widest for share in _SHARES])


def _clearance(places: Points, starts: Points, sides: Points) -> Points:
    """Return half the side of the largest square round each place that no side of the outline enters."""
    x, y = np.moveaxis(starts - places[:, None], 2, 0)
    across, down = sides.T
    nearest = np.maximum(np.abs(x), np.abs(y))
    for sign in (1, -1):  # a square first meets a side at that side's end, or with one of its own corners
        slope = across - sign * down
        share = np.divide(sign * y - x, slope, out=np.zeros_like(x), where=slope != 0).clip(0, 1)
        nearest = np.minimum(nearest, np.maximum(np.abs(x + share * across), np.abs(y + share * down)))
    return np.asarray(nearest.min(axis=1))
