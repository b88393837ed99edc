"""A map of the floor, built from evidence."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peis_components.localisation.pose import Pose
from peis_components.navigation.readings import known_ranges

CELL = 0.05
SIZE = 800  # cells a side: 20 m each way from the start


class OccupancyGrid:
    def __init__(self, centre: Pose) -> None:
        self._corner = np.array([centre.x, centre.y]) - CELL * SIZE / 2
        self._evidence = np.zeros((SIZE, SIZE), np.int8)  # above 0 is occupied, below 0 is free

    def cells(self, points: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        index = np.clip(np.rint((points - self._corner) / CELL).astype(np.intp), 0, SIZE - 1)
        return index[..., 0], index[..., 1]

    def place(self, cell: tuple[int, int]) -> tuple[float, float]:
        return self._corner[0] + cell[0] * CELL, self._corner[1] + cell[1] * CELL

    def add_scan(self, pose: Pose, angles: NDArray[Any], ranges: NDArray[Any], reach: float) -> None:
        """A beam whose range is unknown is no evidence either way."""
        ranges = known_ranges(ranges)
        rays = np.column_stack([np.cos(angles + pose.heading), np.sin(angles + pose.heading)])
        steps = np.arange(0, reach, CELL)
        ray, step = np.nonzero(steps < ranges[:, None] - 1.5 * CELL)
        near = ranges < reach
        self.add(pose[:2] + rays[ray] * steps[step, None], pose[:2] + rays[near] * ranges[near, None])

    def add(self, free: NDArray[Any], blocked: NDArray[Any]) -> None:
        """Take points on the floor. A hit outweighs three misses, so what is thin stays and what has gone fades."""
        misses, hits = self.cells(free), self.cells(blocked)
        self._evidence[misses] = np.maximum(self._evidence[misses] - 1, -4)
        self._evidence[hits] = np.minimum(self._evidence[hits] + 3, 12)

    def known(self) -> dict[str, Any]:
        """Return the part that has been seen, as a value of the type OccupancyGrid."""
        left, right = _extent(self._evidence.any(axis=1))
        bottom, top = _extent(self._evidence.any(axis=0))
        evidence = self._evidence[left : right + 1, bottom : top + 1].T
        x, y = self.place((left, bottom))
        cells = np.select([evidence > 0, evidence < 0], [100, 0], -1).astype(np.int8)
        return {"cells": cells, "x": x - CELL / 2, "y": y - CELL / 2, "resolution": CELL}

    def is_clear(self, cell: tuple[int, int], disc: NDArray[np.bool_]) -> bool:
        x, y, half = *cell, len(disc) // 2
        if not (half <= x < SIZE - half and half <= y < SIZE - half and self._evidence[x, y] < 0):
            return False
        return not (self._evidence[x - half : x + half + 1, y - half : y + half + 1][disc] > 0).any()


def _extent(is_seen: ArrayLike) -> tuple[int, int]:
    """Return the first and the last index that was seen, or else the middle."""
    seen = np.flatnonzero(is_seen)
    return (seen[0], seen[-1]) if len(seen) else (SIZE // 2, SIZE // 2)
