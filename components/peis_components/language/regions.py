"""How well a word for a place fits each thing, from 0 to 1. A thing's footprint is a rectangle on the floor."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peis_components.language.scene import Point, Thing

Array = NDArray[np.float64]

_SQUARE_ON, _ASKEW = math.radians(30), math.radians(75)  # a direction fits wholly up to the one, and not past the other


def ramp(values: ArrayLike, none: float, full: float) -> Array:
    return np.asarray(np.clip((np.asarray(values) - none) / (full - none), 0, 1))


def bearing(start: Point, end: Point) -> float:
    return math.atan2(end[1] - start[1], end[0] - start[0])


class Layout:
    """The footprints of some things. Each method gives a number for every one of them."""

    def __init__(self, things: Sequence[Thing]) -> None:
        self.places = np.reshape([each.place for each in things], (-1, 2)).astype(float)
        self.sizes = np.reshape([each.size for each in things], (-1, 3)).astype(float)
        self._headings = np.array([each.heading for each in things])

    def along(self, start: Point, direction: float) -> Array:
        return np.asarray((self.places - start) @ [math.cos(direction), math.sin(direction)])

    def distances(self, place: Point) -> Array:
        return np.asarray(np.hypot(*(self.places - place).T))

    def gaps(self, relatum: Thing) -> Array:
        """Return how much floor lies between it and each thing."""
        offsets = self._from_outline(relatum)
        turns = np.arctan2(*offsets.T[::-1]) - self._headings
        reach = (np.abs(np.cos(turns)) * self.sizes[:, 0] + np.abs(np.sin(turns)) * self.sizes[:, 1]) / 2
        return np.asarray(np.maximum(np.hypot(*offsets.T) - reach, 0))

    def towards(self, relatum: Thing, direction: float, reach: float, is_exact: bool) -> Array:
        """People judge a direction both from a relatum's centre and from its nearest edge."""
        offsets = (self.places - relatum.place + self._from_outline(relatum)) / 2
        astray = np.arccos(np.cos(np.arctan2(*offsets.T[::-1]) - direction))
        fits = ramp(astray, _ASKEW, _SQUARE_ON) * (
            1 - 0.65 * is_exact * ramp(astray, _SQUARE_ON / 4, _SQUARE_ON * 3 / 4)
        )
        return np.asarray(fits * (1 - self.upon(relatum)) / (1 + (self.gaps(relatum) / reach) ** 4))

    def near(self, relatum: Thing, reach: float) -> Array:
        return np.asarray(1 / (1 + (self.gaps(relatum) / reach) ** 3))

    def upon(self, relatum: Thing) -> Array:
        """Percepts have no height above the floor, so this is also under it and in it."""
        is_smaller = self.sizes[:, :2].prod(axis=1) < relatum.size[0] * relatum.size[1]
        return np.where(is_smaller, ramp(np.hypot(*self._from_outline(relatum).T), 0.08, 0), 0)

    def between(self, first: Thing, second: Thing) -> Array:
        span, direction = max(math.dist(first.place, second.place), 1e-6), bearing(first.place, second.place)
        share = self.along(first.place, direction) / span
        aside = np.abs(self.along(first.place, direction + math.pi / 2))
        width = 0.1 + 0.08 * span + (min(first.size[:2]) + min(second.size[:2])) / 8
        return ramp(np.minimum(share, 1 - share), 0.03, 0.15) * ramp(aside, 2.5 * width, width)

    def _from_outline(self, relatum: Thing) -> Array:
        """Return the way from the nearest point of its footprint to the centre of each thing."""
        cos, sin = math.cos(relatum.heading), math.sin(relatum.heading)
        turn = np.array([[cos, -sin], [sin, cos]])
        own, half = (self.places - relatum.place) @ turn, np.divide(relatum.size[:2], 2)
        return np.asarray((own - np.clip(own, -half, half)) @ turn.T)


def in_room(term: str, thing: Thing, outline: Sequence[Point]) -> float:
    """Tell how far a thing is in a `corner` of its room, by a `wall`, or in the `centre`."""
    corners = np.array(outline, float)
    sides, offsets = np.roll(corners, -1, axis=0) - corners, thing.place - corners
    radius = max(thing.size[:2]) / 2
    if term == "corner":
        return float(ramp(np.hypot(*offsets.T).min() - radius, 1.3, 0.6))
    if term == "centre":
        return float(ramp(np.abs(offsets.mean(axis=0) / np.maximum(np.ptp(corners, axis=0), 1e-6)).max(), 0.3, 0.15))
    shares = np.clip((offsets * sides).sum(axis=1) / np.maximum((sides**2).sum(axis=1), 1e-9), 0, 1)
    return float(ramp(np.hypot(*(offsets - shares[:, None] * sides).T).min() - radius, 0.8, 0.3))
