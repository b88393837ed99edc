"""A few scans laid together, as something that another scan can be matched with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from peis_components.localisation.mapping.scans import BLOB, STILL, Array, Scan, bearings, evenly
from peis_components.localisation.pose import Pose

_CELL = 0.08  # metres within which points that face the same way become one
_MARGIN = 0.2  # metres short of a ray's end at which a point is surely in free space
_WITNESSES = 10  # scans that are asked whether a point is there


class Keyframe(NamedTuple):
    """A scan that is kept, in its laser's own frame."""

    points: Array
    normals: Array
    free: Array
    offset: Pose = STILL  # from its node, if it has replaced the scan that was taken there

    @classmethod
    def of(cls, scan: Scan) -> "Keyframe":
        return cls(scan.points.astype(np.complex64), scan.normals.astype(np.complex64), scan.free)


class Views:
    """What some scans saw to be free, from their poses."""

    def __init__(self, free: Sequence[Array], poses: Array) -> None:
        self.free = np.array(free)
        self.places = poses[:, :1] + 1j * poses[:, 1:2]
        self.turns = np.exp(1j * poses[:, 2:]).astype(np.complex64)

    def see_through(self, points: Array) -> Array:
        """Tell for each point whether more of the scans looked through it than saw something there."""
        return self.votes(points) < 0

    def confirm(self, points: Array) -> Array:
        return self.votes(points) > 0

    def votes(self, points: Array) -> Array:
        middle = self.places[0]  # single precision is faster, and is enough only near the origin
        seen = (points - middle).astype(np.complex64) - (self.places - middle).astype(np.complex64)
        seen *= self.turns.conj()
        beyond = self.free[np.arange(len(self.free))[:, None], bearings(seen)] - np.abs(seen)
        return np.asarray((np.abs(beyond) <= _MARGIN).sum(axis=0) - (beyond > _MARGIN).sum(axis=0))


class Patch:
    """What has moved between the scans, such as a person, is left out."""

    def __init__(self, keyframes: Sequence[Keyframe], poses: Array, witnesses: int = _WITNESSES) -> None:
        counts = [len(each.points) for each in keyframes]
        turns = np.repeat(np.exp(1j * poses[:, 2]), counts)
        points = np.concatenate([each.points for each in keyframes]) * turns
        points += np.repeat(poses[:, 0] + 1j * poses[:, 1], counts)
        points, normals, sightings = _merged(points, np.concatenate([each.normals for each in keyframes]) * turns)
        asked = evenly(np.arange(len(keyframes)), witnesses)
        self.views = Views([keyframes[each].free for each in asked], poses[asked])
        stays = ~self.views.see_through(points)
        self.points, self.normals = points[stays], normals[stays]
        self.sightings = sightings[stays]  # how many points each stands for
        self._tree = cKDTree(_rows(self.points), balanced_tree=False, compact_nodes=False)

    def nearest(self, points: Array, within: float) -> tuple[Array, Array]:
        """Return which of some points have one of ours within a distance, and the index of ours for each that has."""
        gaps, ours = self._tree.query(_rows(points), distance_upper_bound=within)
        has = gaps < within
        return has, ours[has]


def _rows(points: Array) -> Array:
    return np.ascontiguousarray(points, complex).view(float).reshape(-1, 2)


def cells(points: Array, size: float) -> Array:
    """Return a number for the square cell that each point is in."""
    return np.asarray(
        (np.floor(points.real / size).astype(np.int64) << 28) + np.floor(points.imag / size).astype(np.int64)
    )


def _merged(points: Array, normals: Array) -> tuple[Array, Array, Array]:
    lengths = np.rint(np.abs(normals) / BLOB).astype(np.int64)
    sides = np.rint(np.angle(normals) * 2 / np.pi).astype(np.int64) % 4
    keys = cells(points, _CELL) * 16 + lengths * 4 + sides
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=keys.min(initial=0) - 1))
    counts = np.diff(starts, append=len(keys))
    normals = np.add.reduceat(normals[order], starts)
    normals *= lengths[order[starts]] * BLOB / np.maximum(np.abs(normals), 1e-9)
    return np.add.reduceat(points[order], starts) / counts, normals, counts
