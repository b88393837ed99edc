"""Chooses where a robot drives next, so that it passes over the whole of a floor that it maps as it goes."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from peis_components.localisation.pose import Pose, wrap
from peis_components.navigation.grid import CELL, SIZE, Array, Raster
from peis_components.navigation.routes import Floor

_LANE = 1.25  # radii between two lanes
_MISSED = 0.85  # radii from its track, beyond which a place where it fits is worth going to
_SMALLEST = 4  # cells of such places
_CARRIED = 0.5  # metres between two poses
_DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))


class Leg(NamedTuple):
    path: Array
    direction: tuple[int, int] | None = None  # if it is a lane


class Coverage:
    """It drives the lanes of a lattice, straight on where it can, and then what those left along the edges."""

    def __init__(self, start: Pose, radius: float) -> None:
        self._radius = radius
        self._lane = max(2, round(_LANE * radius / CELL))  # in cells
        self._gaps = Raster(start, np.float32(np.inf))  # from each cell to its track
        self._shunned: list[Array] = []  # places that it could not get to
        self._has_retried = False
        self._is_edging = False
        self._last = np.array(start[:2])

    def cleaned(self) -> dict[str, Any]:
        """Return what it has passed over, as a value of the type CleanedArea."""
        grid = self._gaps.cropped(self._gaps.values <= self._radius)
        return grid | {"cells": grid["cells"] <= self._radius}

    def move(self, shift: Pose) -> None:
        self._gaps.move(shift)
        self._shunned = [shift.placed(each) for each in self._shunned]
        self._last = shift.placed(self._last)

    def visit(self, pose: Pose) -> None:
        here = np.array(pose[:2])
        step = here - self._last if math.dist(here, self._last) < _CARRIED else np.zeros(2)
        self._last = here
        reach = math.ceil((self._radius + math.hypot(*step)) / CELL) + 1
        x, y = (slice(max(0, each - reach), min(SIZE, each + reach + 1)) for each in self._gaps.cells(here))
        offsets = self._gaps.place(*np.mgrid[x, y]) - here
        along = np.clip(offsets @ step / max(step @ step, 1e-12), -1, 0)
        gaps = np.linalg.norm(offsets - along[..., None] * step, axis=-1)
        self._gaps.values[x, y] = np.minimum(self._gaps.values[x, y], gaps)

    def shun(self, leg: Leg) -> None:
        """Give up on what a leg was to reach next."""
        ahead = (leg.path - self._last) @ leg.direction > 0.6 * self._lane * CELL if leg.direction else [False]
        self._shunned.append(leg.path[np.argmax(ahead) if np.any(ahead) else -1])

    def next_leg(self, floor: Floor, pose: Pose) -> Leg | None:
        """Return None when nothing is left that it can get to."""
        for is_edging in (False, True):
            self._is_edging = is_edging
            is_wanted = self._wanted(floor)
            lanes = [self._along(floor, is_wanted, start, each) for start in self._starts(pose) for each in _DIRECTIONS]
            if lane := max(filter(None, lanes), key=lambda each: _merit(each, pose), default=None):
                return lane
            if is_wanted.any() and (route := floor.route_to_nearest(pose[:2], is_wanted)):
                return Leg(route.points)
        if self._shunned and not self._has_retried:  # someone may have stood there
            self._has_retried = True
            self._shunned = []
            return self.next_leg(floor, pose)
        return None

    def revised(self, leg: Leg, floor: Floor, pose: Pose) -> Leg | None:
        """Return a leg as it is on a newer map, or None if it is no longer worth driving."""
        rest = leg.path[np.hypot(*(leg.path - pose[:2]).T).argmin() :]
        if math.dist(rest[0], pose[:2]) > _CARRIED:
            return None
        if leg.direction:
            longer = self._along(floor, self._wanted(floor), rest[0], leg.direction)
            if longer and len(longer.path) >= len(rest):
                return longer
        beyond = rest[np.hypot(*(rest - pose[:2]).T) > 0.35]
        return leg if floor.is_clear[floor.index(np.vstack([beyond, rest[-1:]]))].all() else None

    def _starts(self, pose: Pose) -> list[Array]:
        cell = np.array(self._gaps.cells(pose[:2]))
        if not self._is_edging:
            cell = SIZE // 2 + self._lane * np.rint((cell - SIZE // 2) / self._lane)
        start = self._gaps.place(*cell)
        return [start] if math.dist(start, pose[:2]) < 0.5 * self._lane * CELL else []

    def _wanted(self, floor: Floor) -> Array:
        is_wanted = floor.is_clear
        cells = np.argwhere(is_wanted)
        places = floor.place(cells)
        x, y = self._gaps.cells(places)
        if self._is_edging:
            is_left = self._gaps.values[x, y] > _MISSED * self._radius
        else:
            is_on_lattice = ((x - SIZE // 2) % self._lane == 0) & ((y - SIZE // 2) % self._lane == 0)
            is_left = is_on_lattice & (self._gaps.values[x, y] > 0.45 * self._lane * CELL)
        is_left &= (np.minimum(x, y) > 0) & (np.maximum(x, y) < SIZE - 1)
        for place in self._shunned:
            is_left &= np.hypot(*(places - place).T) > 0.75 * self._lane * CELL
        is_wanted[tuple(cells.T)] = is_left
        if self._is_edging:
            patches, _ = ndimage.label(is_wanted)
            is_wanted &= np.bincount(patches.ravel())[patches] >= _SMALLEST
        return is_wanted

    def _along(self, floor: Floor, is_wanted: Array, start: Array, direction: tuple[int, int]) -> Leg | None:
        """Return the lane from a place to the last wanted cell before an obstacle, or before floor that is clean."""
        points = start + CELL * np.arange(SIZE // 2)[:, None] * direction
        cells = floor.index(points)
        is_blocked = ~floor.is_clear[cells]
        is_blocked[:2] = False
        wanted = np.flatnonzero(is_wanted[cells][: is_blocked.argmax() if is_blocked.any() else None])
        breaks = np.flatnonzero(np.diff([0, *wanted]) > 1.5 * self._lane + 1)
        wanted = wanted[: breaks[0]] if len(breaks) else wanted
        return Leg(points[: wanted[-1] + 1], direction) if len(wanted) and wanted[-1] > 1 else None


def _merit(lane: Leg, pose: Pose) -> tuple[bool, int]:
    assert lane.direction
    is_straight_on = abs(wrap(math.atan2(lane.direction[1], lane.direction[0]) - pose.heading)) < 0.4
    return is_straight_on, len(lane.path)
