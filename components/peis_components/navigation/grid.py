"""A map of the floor, built from evidence."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from peis_components.localisation.pose import Pose
from peis_components.localisation.scans import Beams

Array = NDArray[Any]

CELL = 0.05
SIZE = 800  # cells a side: 20 m each way from the start
OBSTACLE, TOUCHING, UNKNOWN = 100, 99, -1

_RAYS = 360  # along which a scan frees the floor
_GOLDEN = 0.618034  # steps of this size spread most evenly over a circle
_CLEARANCE = 1.2  # cells, for the map's coarseness


class Raster:
    """A value for each cell of the floor, by x and then y. The cells of all rasters line up."""

    def __init__(self, centre: Pose, blank: np.generic) -> None:
        self._blank = blank
        self._corner = np.rint(np.divide(centre[:2], CELL)) - SIZE // 2  # in cells
        self.values = np.full((SIZE, SIZE), blank)

    def cells(self, points: Any) -> tuple[Any, Any]:
        index = np.clip((np.rint(np.divide(points, CELL)) - self._corner).astype(np.intp), 0, SIZE - 1)
        return index[..., 0], index[..., 1]

    def place(self, x: Any, y: Any) -> Array:
        return np.asarray((self._corner + np.stack([x, y], axis=-1)) * CELL)

    def move(self, shift: Pose) -> None:
        """Carry all that it holds along with a motion of the whole floor."""
        old = self._corner
        self._corner = np.rint(shift.placed((old + SIZE // 2) * CELL) / CELL) - SIZE // 2
        back = shift.inverse()
        cos, sin = math.cos(back.heading), math.sin(back.heading)
        offset = back.placed(self._corner * CELL) / CELL - old
        self.values = ndimage.affine_transform(
            self.values, [[cos, -sin], [sin, cos]], offset, order=0, cval=self._blank
        )

    def cropped(self, is_kept: Array) -> dict[str, Any]:
        """Return the rectangle round some cells, as a value of the type Grid."""
        left, right = _extent(is_kept.any(axis=1))
        bottom, top = _extent(is_kept[left : right + 1].any(axis=0))
        x, y = (self.place(left, bottom) - CELL / 2).tolist()
        return {"cells": self.values[left : right + 1, bottom : top + 1].T, "x": x, "y": y, "resolution": CELL}


class OccupancyGrid(Raster):
    """Above 0 is occupied, and below 0 is free."""

    def __init__(self, centre: Pose) -> None:
        super().__init__(centre, np.int8(0))
        self._phase = 0.0

    def add_scan(self, pose: Pose, beams: Beams, reach: float) -> None:
        """A beam whose range is unknown is no evidence either way."""
        self.add(pose.placed(self._passed(beams, reach)), pose.placed(beams.hits(reach)))

    def _passed(self, beams: Beams, reach: float) -> Array:
        """Return points on the free floor between the beams.

        They differ from scan to scan. Otherwise a standing robot would never look at some cells, and would keep the
        remains of a door that has opened.
        """
        self._phase = (self._phase + _GOLDEN) % 1
        stride = max(1, len(beams.ranges) // _RAYS)
        shares, firsts = np.modf(np.arange(self._phase * stride, len(beams.ranges) - 1, stride))
        before = firsts.astype(np.intp)
        shares[np.isnan(beams.ranges[before])] = 1  # beside a failed beam, keep to the good one
        shares[np.isnan(beams.ranges[before + 1])] = 0
        angles = beams.angles[before] + shares * np.diff(beams.angles)[before]
        ranges = np.fmin(beams.ranges[before], beams.ranges[before + 1])
        steps = np.arange(CELL * (7 * self._phase % 1), reach, CELL)
        ray, step = np.nonzero(steps < ranges[:, None] - 1.5 * CELL)
        rays = np.column_stack([np.cos(angles), np.sin(angles)])
        return np.asarray(beams.starts[before][ray] + rays[ray] * steps[step, None])

    def add(self, free: Array, blocked: Array) -> None:
        """Take points on the floor. A hit outweighs three misses, so what is thin stays and what has gone fades."""
        misses, hits = self.cells(free), self.cells(blocked)
        self.values[misses] = np.maximum(self.values[misses] - 1, -4)
        self.values[hits] = np.minimum(self.values[hits] + 3, 12)

    def known(self) -> dict[str, Any]:
        """Return the part that has been seen, as a value of the type OccupancyGrid."""
        known = self.cropped(self.values != 0)
        evidence = known["cells"]
        return known | {"cells": np.where(evidence > 0, np.int8(OBSTACLE), -(evidence == 0).view(np.int8))}


def grown(is_in: Array, radius: float) -> Array:
    """Return where a round robot, with its radius in cells, would touch some cells."""
    radius += _CLEARANCE
    reach = int(radius)
    padded = np.pad(is_in, reach)
    rows, columns = is_in.shape
    widened = padded[:, reach : reach + columns].copy()
    touching = np.zeros_like(is_in)
    half = 0
    for row in range(reach, -1, -1):  # the disc, from its narrowest rows to its widest
        while math.hypot(row, half + 1) <= radius:
            half += 1
            widened |= padded[:, reach - half : reach - half + columns]
            widened |= padded[:, reach + half : reach + half + columns]
        touching |= widened[reach - row : reach - row + rows] | widened[reach + row : reach + row + rows]
    return touching


def inflated(cells: Array, radius: float) -> Array:
    """Mark where a round robot, with its radius in cells, would touch an obstacle."""
    is_obstacle = cells == OBSTACLE
    return np.where(grown(is_obstacle, radius) & ~is_obstacle, np.int8(TOUCHING), cells)


def _extent(is_seen: ArrayLike) -> tuple[int, int]:
    """Return the first and the last index that was seen, or else the middle."""
    seen = np.flatnonzero(is_seen)
    return (seen[0], seen[-1]) if len(seen) else (SIZE // 2, SIZE // 2)
