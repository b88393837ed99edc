"""Takes the drift out of poses, by fitting each laser scan to the walls that earlier ones saw."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peis_components.localisation.pose import Pose, wrap
from peis_components.navigation.grid import CELL, SIZE

Array = NDArray[np.float64]
Fit = tuple[Pose, float]

_BEAMS = 180  # that are used of a scan
_GATE = 0.15  # metres beyond which a hit is of something else
_NOISE = 0.02
_TELLING = 0.05  # the share of hits that must face a direction; along a corridor, noise alone gives less
_DRIFT = 0.1  # the share of its travel by which a source may be wrong; what seems more is a thing that moved
_JUMP = 0.05  # metres by which a step differs from the last, if the source has changed or was corrected
_SWERVE = 0.1  # the same, in radians
_TURNS = sorted(np.arange(-6, 7) / 8, key=abs)  # radians by which it may have turned otherwise than before
_ROUNDS = 3
_AROUND = np.mgrid[-3:4, -3:4].reshape(2, -1).T * CELL


class ScanMatcher:
    """Point-to-line ICP. A point never moves once it is kept, so the walls do not drift along."""

    def __init__(self) -> None:
        self._walls = np.full((SIZE, SIZE, 4), 1e9, np.float32)  # for each cell, the nearest point and its normal
        self._correction = Pose(0, 0, 0)
        self._motion = Pose(0, 0, 0)
        self._score = 0.0
        self._last: Pose | None = None

    def resume(self) -> None:
        """The robot may have been moved since the last scan, to a place that looks the same."""
        self._last = None

    def correct(self, pose: Pose, angles: NDArray[Any], ranges: NDArray[Any]) -> Pose:
        seen = np.flatnonzero(np.isfinite(ranges) & (ranges > 0))[:: max(1, len(ranges) // _BEAMS)]
        hits = ranges[seen, None] * np.column_stack([np.cos(angles[seen]), np.sin(angles[seen])])
        last = self._last or pose
        guess = self._correction.then(pose)
        onward = last.then(self._motion)
        best, score = self._fit(guess, hits)
        if math.dist(guess[:2], onward[:2]) > _JUMP or abs(wrap(guess.heading - onward.heading)) > _SWERVE:
            best, score = self._recover([(best, score), self._fit(pose, hits)], onward, hits) or (guess, 0)
        else:
            shift = math.dist(guess[:2], best[:2])
            most = _DRIFT * math.dist(last[:2], guess[:2])
            if shift > most:
                best = guess.towards(best, most / shift)._replace(heading=best.heading)
        self._last = best
        self._correction = best.then(pose.inverse())
        self._motion = last.inverse().then(best)
        self._keep(best.placed(hits))
        self._score = max(score, 0.5 * len(hits))
        return best

    def _recover(self, fits: list[Fit], onward: Pose, hits: Array) -> Fit | None:
        """After a jump, the source may be a better or a worse one. Return None if the robot is really on new ground."""
        for turn in _TURNS:
            nearby, score = self._fit(onward.then(Pose(0, 0, turn)), hits)
            if score > 0.7 * self._score:
                fits.append((nearby, score))
            most = max(score for _, score in fits)
            if most > 0.95 * self._score:
                break
        if most <= 0.5 * self._score:
            return None
        return next((pose, score) for pose, score in fits if score >= 0.97 * most)

    def _fit(self, pose: Pose, hits: Array) -> Fit:
        """Return the pose near this one at which the hits lie best on the walls, and about how many do."""
        for _ in range(_ROUNDS):
            points = pose.placed(hits)
            near = self._gaps(points) < _GATE
            points, walls = points[near], self._walls[_cells(points[near])]
            normals, arms = walls[:, 2:], points - pose[:2]
            errors = ((walls[:, :2] - points) * normals).sum(axis=1)
            weights = 1 / (1 + (errors / _NOISE) ** 2)
            slopes = np.column_stack([normals, arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]])
            weighted = slopes.T * weights
            strengths, directions = np.linalg.eigh(slopes.T @ slopes)
            told = directions[:, strengths > max(3, _TELLING * len(points))]
            step = told @ np.linalg.solve(told.T @ weighted @ slopes @ told, told.T @ weighted @ errors)
            pose = Pose(*(step + pose).tolist())
        return pose, float(weights.sum())

    def _keep(self, points: Array) -> None:
        before, middle, after = points[:-4], points[2:-2], points[4:]
        along = after - before
        length = np.linalg.norm(along, axis=1)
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
