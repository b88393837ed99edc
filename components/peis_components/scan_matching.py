"""Takes the drift out of poses, by fitting each laser scan to the walls that earlier ones saw."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from peis_components.geometry import Pose
from peis_components.grid import CELL, SIZE

Array = NDArray[np.float64]

_BEAMS = 180  # that are used of a scan
_GATE = 0.15  # metres beyond which a hit is of something else
_NOISE = 0.02
_CAUTION = 3.0  # as many hits as it takes to outweigh the guess, which stands where walls say nothing
_ROUNDS = 3
_AROUND = np.mgrid[-3:4, -3:4].reshape(2, -1).T * CELL


class ScanMatcher:
    """Point-to-line ICP. A point never moves once it is kept, so the walls do not drift along."""

    def __init__(self) -> None:
        self._walls = np.full((SIZE, SIZE, 4), 1e9, np.float32)  # for each cell, the nearest point and its normal
        self._correction = self._motion = Pose(0, 0, 0)
        self._last: Pose | None = None

    def correct(self, pose: Pose, angles: NDArray[Any], ranges: NDArray[Any]) -> Pose:
        seen = np.flatnonzero(np.isfinite(ranges) & (ranges > 0))[:: max(1, len(ranges) // _BEAMS)]
        hits = ranges[seen, None] * np.column_stack([np.cos(angles[seen]), np.sin(angles[seen])])
        last = self._last or pose
        # The source of poses is most likely the same, but may have changed to a better or a worse one.
        guesses = self._correction.then(pose), pose, last.then(self._motion)
        fits = [self._fit(guess, hits) for guess in guesses]
        enough = 0.9 * max(score for _, score in fits)
        self._last = best = next(fit for fit, score in fits if score >= enough)
        self._correction, self._motion = best.then(pose.inverse()), last.inverse().then(best)
        self._keep(_placed(best, hits))
        return best

    def _fit(self, pose: Pose, hits: Array) -> tuple[Pose, float]:
        """Return the pose near this one at which the hits lie best on the walls, and about how many do."""
        for _ in range(_ROUNDS):
            points = _placed(pose, hits)
            near = self._gaps(points) < _GATE
            points, walls = points[near], self._walls[_cells(points[near])]
            normals, arms = walls[:, 2:], points - pose[:2]
            errors = ((walls[:, :2] - points) * normals).sum(axis=1)
            weights = 1 / (1 + (errors / _NOISE) ** 2)
            slopes = np.column_stack([normals, arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]])
            weighted = slopes.T * weights
            step = np.linalg.solve(weighted @ slopes + _CAUTION * np.eye(3), weighted @ errors)
            pose = Pose(*(step + pose).tolist())
        return pose, float(weights.sum())

    def _keep(self, points: Array) -> None:
        before, middle, after = points[:-4], points[2:-2], points[4:]
        along, length = after - before, np.linalg.norm(after - before, axis=1)
        normals = along[:, ::-1] * (1, -1) / np.maximum(length, 1e-9)[:, None]
        is_straight = (np.abs(((middle - before) * normals).sum(axis=1)) < _NOISE / 2) & (length < 0.5)
        for wall in np.hstack([middle, normals])[is_straight & (self._gaps(middle) > 1.5 * CELL)]:
            around = wall[:2] + _AROUND
            self._walls[_cells(around[self._gaps(around) > np.hypot(*_AROUND.T)])] = wall

    def _gaps(self, points: Array) -> Array:
        return np.asarray(np.hypot(*(self._walls[_cells(points)][:, :2] - points).T))


def _cells(points: Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The table wraps around, so it needs no origin: a point from its far side is simply not near."""
    x, y = np.rint(points.T / CELL).astype(np.intp) % SIZE
    return x, y


def _placed(pose: Pose, hits: Array) -> Array:
    cos, sin = np.cos(pose.heading), np.sin(pose.heading)
    return np.asarray(hits @ np.array([[cos, sin], [-sin, cos]]) + pose[:2])
