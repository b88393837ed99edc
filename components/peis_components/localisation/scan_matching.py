"""Fits laser scans to walls, by point-to-line ICP."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peis_components.localisation.pose import Pose

Array = NDArray[Any]

_CELL = 0.05
_SIZE = 800
_HITS = 180  # that are used of a scan
_NEAR, _SPACING = 0.5, 0.04  # metres
_GATE = 0.15  # metres beyond which a hit is of something else
_NOISE = 0.02
_TELLING = 0.05  # the share of hits that must face a direction; along a corridor, noise alone gives less
_ROUNDS = 4
_SETTLED = 0.002  # metres or radians
_TURNS = sorted(np.arange(-6, 7) / 8, key=abs)[1:]  # radians by which a heading may be off
_AROUND = np.mgrid[-3:4, -3:4].reshape(2, -1).T * _CELL


class Fit(NamedTuple):
    pose: Pose
    score: float  # the share of the hits that lie on walls
    gain: float = 1  # how many times the score of the guess that is


def thinned(hits: Array) -> Array:
    """Space them evenly, or a near thing would outvote the walls. The nearest may be of what the robot pushes."""
    hits = hits[np.hypot(*hits.T) > _NEAR]
    gaps = np.minimum(np.hypot(*np.diff(hits, axis=0, prepend=hits[:1]).T), _SPACING)
    _, firsts = np.unique((np.cumsum(gaps / _SPACING) + 1e-6).astype(int), return_index=True)
    return np.asarray(hits[firsts[:: max(1, len(firsts) // _HITS)]])


class Walls:
    """A point never moves once it is kept, so the walls do not drift along with the robot."""

    def __init__(self) -> None:
        self._table = np.full((_SIZE, _SIZE, 4), 1e9, np.float32)  # for each cell, the nearest point and its normal

    def fit(self, pose: Pose, hits: Array) -> Fit:
        """Return the pose near this one at which the hits lie best on the walls."""
        scores = []
        for _ in range(_ROUNDS):
            points = pose.placed(hits)
            walls = self._table[_cells(points)]
            offsets = walls[:, :2] - points
            near = np.hypot(*offsets.T) < _GATE
            normals, arms = walls[near, 2:], points[near] - pose[:2]
            errors = (offsets[near] * normals).sum(axis=1)
            weights = 1 / (1 + (errors / _NOISE) ** 2)
            scores.append(float(weights.sum()) / max(1, len(hits)))
            slopes = np.column_stack([normals, arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]])
            weighted = slopes.T * weights
            strengths, directions = np.linalg.eigh(slopes.T @ slopes)
            told = directions[:, strengths > max(3, _TELLING * len(errors))]
            step = told @ np.linalg.solve(told.T @ weighted @ slopes @ told, told.T @ weighted @ errors)
            pose = Pose(*(step + pose).tolist())
            if np.abs(step).max() < _SETTLED:
                break
        return Fit(pose, scores[-1], scores[-1] / max(scores[0], 0.01))

    def search(self, pose: Pose, hits: Array, enough: float) -> Fit:
        """As `fit`, for a heading that may be far off. It stops at a score that is enough."""
        best = self.fit(self.fit(pose, hits).pose, hits)
        for turn in _TURNS:
            if best.score >= enough:
                break
            other = self.fit(pose.then(Pose(0, 0, turn)), hits)
            if other.score > 1.3 * best.score:
                best = other
        return best

    def keep(self, points: Array) -> None:
        """Take those of some points, in their order along a wall or a scan, that are new and lie on a straight line."""
        before, middle, after = points[:-4], points[2:-2], points[4:]
        along = after - before
        length = np.linalg.norm(along, axis=1)
        normals = along[:, ::-1] * (1, -1) / np.maximum(length, 1e-9)[:, None]
        is_straight = (np.abs(((middle - before) * normals).sum(axis=1)) < _NOISE / 2) & (length < 0.5)
        for wall in np.hstack([middle, normals])[is_straight & (self._gaps(middle) > 1.5 * _CELL)]:
            around = wall[:2] + _AROUND
            self._table[_cells(around[self._gaps(around) > np.hypot(*_AROUND.T)])] = wall

    def _gaps(self, points: Array) -> Array:
        return np.asarray(np.hypot(*(self._table[_cells(points)][:, :2] - points).T))


def _cells(points: Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The table wraps around, so it needs no origin: a point from its far side is simply not near."""
    x, y = np.rint(points.T / _CELL).astype(np.intp) % _SIZE
    return x, y
