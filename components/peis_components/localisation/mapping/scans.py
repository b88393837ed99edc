"""One laser scan, reduced to what mapping needs: points, the way their surfaces face, and the space seen free."""

import cmath
import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peis_components.localisation.pose import Pose

Array = NDArray[Any]

STILL = Pose(0, 0, 0)
REACH = 20.0  # metres. Old lasers give 50 or 81.83 for no return, and few hits are further off indoors.
BEARINGS = 360  # in which free space is kept
MOST_POINTS = 400
BLOB = 0.5  # the length of the normal of something too small or too rough to be a line. A line's is 1.

_NEAREST = 0.05  # metres; drivers report a failed ray as zero or nearly so
_SPACING = 0.06  # metres between points, so that a near thing weighs no more than a far one of its size
_BLIND_GAP = math.radians(7)  # between two rays, beyond which nothing is known of the space between them
_NO_RETURN = 3.0  # metres taken as free along a ray that met nothing. It may have met glass or black cloth.
_ROUGHNESS = 0.025  # metres that the points of a line may stray from it
_RUNS = [(-3, 3), (-4, 0), (0, 4), (-1, 1), (-2, 0), (0, 2)]  # of neighbours that may form a line, the best first
_RAYS = np.exp(1j * (np.arange(BEARINGS) + 0.5 - BEARINGS / 2) * math.tau / BEARINGS)


def placed(pose: Pose, points: Array) -> Array:
    return np.asarray(points * cmath.rect(1, pose.heading) + complex(pose.x, pose.y))


def bearings(points: Array) -> Array:
    """Return the index of each point's direction in a scan's `free`."""
    turns = np.arctan2(points.imag, points.real) * (BEARINGS / math.tau)
    return np.asarray(np.minimum((turns + BEARINGS / 2).astype(np.intp), BEARINGS - 1))


def outline(place: complex, turn: complex, free: Array, cell: float) -> Array:
    """Return the corners of a scan's free space in cells, as OpenCV takes them."""
    corners = (place + turn * free * _RAYS) / cell
    return np.floor([corners.real, corners.imag]).T.astype(np.int32, order="C")


class Scan:
    """Normals and free space are worked out only when asked for, since most scans are matched once and dropped."""

    def __init__(self, angles: ArrayLike, ranges: ArrayLike) -> None:
        angles, ranges = np.asarray(angles, float), np.asarray(ranges, float)
        if angles.ndim != 1 or angles.shape != ranges.shape:
            raise ValueError(f"a scan has one angle for each range, not the shapes {angles.shape} and {ranges.shape}")
        is_known = np.isfinite(angles) & (ranges > _NEAREST)
        angles, ranges = angles[is_known], ranges[is_known]
        order = np.argsort(angles)
        self._angles, self._ranges = angles[order], ranges[order]
        self._is_hit = self._ranges < REACH
        is_farthest = self._ranges == self._ranges.max(initial=0)
        if is_farthest.sum() > 3:  # many lasers give their greatest range for no return
            self._is_hit &= ~is_farthest
        self.points = _thinned(self._angles[self._is_hit], self._ranges[self._is_hit])
        self.facing = -self.points / np.abs(self.points)

    @cached_property
    def normals(self) -> Array:
        """Each faces the laser. It is zero for a lone point, which may be on a wall of any direction."""
        points, count = self.points, len(self.points)
        gaps = np.abs(np.diff(points))
        is_close = gaps < np.maximum(3 * _SPACING, 0.04 * np.abs(points[1:]))
        is_receding = np.diff(np.abs(points)) > 0
        is_blob = (
            np.r_[False, is_close] | np.r_[is_close, False] | np.r_[False, ~is_receding] & np.r_[is_receding, False]
        )
        normals = self.facing * BLOB * is_blob[:count]
        lines = {size: _lines(points, size) for size in {last - first + 1 for first, last in _RUNS} if size <= count}
        for first, last in reversed(_RUNS):
            if (found := lines.get(last - first + 1)) is not None:
                np.copyto(normals[-first : count - last], found, where=found != 0)
        return np.asarray(np.where((normals * self.facing.conj()).real < 0, -normals, normals))

    @cached_property
    def free(self) -> Array:
        """How far it is surely free in each direction, from straight behind anticlockwise. Zero is unknown."""
        if not len(self.points):
            return np.zeros(BEARINGS, np.float32)
        ranges = np.where(self._is_hit, self._ranges, min(_NO_RETURN, self._ranges[self._is_hit].max()))
        angles = (self._angles + math.pi) % math.tau
        order = np.argsort(angles)
        angles, ranges = angles[order], ranges[order]
        around = np.r_[angles[-1] - math.tau, angles, angles[0] + math.tau]
        after = np.searchsorted(angles, np.arange(BEARINGS) * math.tau / BEARINGS)
        edges = np.minimum(ranges[after - 1], ranges[after % len(ranges)]) * (np.diff(around)[after] < _BLIND_GAP)
        free = np.minimum(edges, np.roll(edges, -1))
        np.minimum.at(free, (angles * BEARINGS / math.tau).astype(np.intp) % BEARINGS, ranges)
        return np.asarray(free, np.float32)


def _thinned(angles: Array, ranges: Array) -> Array:
    """Average neighbouring rays. Steps count only across the rays, or noise would pass for distance."""
    if len(ranges) < 2:
        return np.empty(0, complex)
    steps = np.where(np.abs(np.diff(ranges)) > 2 * _SPACING, 1, np.minimum(np.diff(angles) * ranges[1:] / _SPACING, 1))
    starts = np.flatnonzero(np.diff(np.cumsum(steps).astype(np.intp), prepend=(-1, 0)))
    points = np.add.reduceat(ranges * np.exp(1j * angles), starts) / np.diff(starts, append=len(ranges))
    points = points[np.abs(points) > _NEAREST]
    return evenly(points, MOST_POINTS)


def evenly(items: Array, most: int) -> Array:
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).astype(np.intp)]


def _lines(points: Array, size: int) -> Array:
    """Return the normal of each run of so many points, or zero where they form no line."""
    runs = points[np.arange(size)[:, None] + np.arange(len(points) - size + 1)]
    offsets = runs - runs.mean(axis=0)
    total, lopsided = (np.abs(offsets) ** 2).mean(axis=0), (offsets**2).mean(axis=0)
    across, along = (total - np.abs(lopsided)) / 2, (total + np.abs(lopsided)) / 2
    gaps = np.abs(np.diff(runs, axis=0))
    is_unbroken = gaps.max(axis=0) < 1.5 * gaps.mean(axis=0) + _SPACING  # or a near thing lines up with a far one
    is_line = is_unbroken & (across < _ROUGHNESS**2) & (across < 0.005 * size * along)
    return np.asarray(1j * np.exp(0.5j * np.angle(lopsided)) * is_line)
