"""A thing and the room around it, as voxels. A mesh and a depth view differ only in what is known to be empty."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from peis_components.perception.cloud import Array
from peis_components.perception.function_from_shape.mesh import centre_of_mass, covering

_VOXELS = 96  # along the longest side
_FINEST = 0.001  # metres
_MARGIN = 4  # empty voxels beside and above the thing
_CONTACT = 5  # layers in which a thing touches the ground, as neither its feet nor a scan are ever quite level


@dataclass(frozen=True)
class Viewing:
    """How a camera saw a thing."""

    floor: float  # the height of what the thing stands on
    noise: float  # in metres
    pixel: float  # its width at the thing, in metres
    is_empty: Callable[[Array], Array]  # for points: whether the camera saw through them


class Space:
    """The grid is turned to the thing's outline, so that its heading makes no difference. Layer 0 is on the ground."""

    def __init__(self, triangles: Array, viewing: Viewing | None = None) -> None:
        self.viewing = viewing
        corners = triangles.reshape(-1, 3)
        middle = corners.mean(axis=0)
        outline = cv2.convexHull((corners - middle)[:, :2].astype(np.float32))
        self.heading = math.radians(cv2.minAreaRect(outline)[2])
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        self._axes = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        local = (triangles - middle) @ self._axes.T
        low, high = local.min(axis=(0, 1)), local.max(axis=(0, 1))
        if viewing:
            low[2] = min(low[2], viewing.floor - middle[2])
        self.size: Array = high - low
        self.pitch = max(float(self.size.max()) / _VOXELS, viewing.pixel if viewing else _FINEST)
        start = low - np.array([_MARGIN + 0.5, _MARGIN + 0.5, 0]) * self.pitch
        self._origin = middle + start @ self._axes
        self.foot: Array = middle + np.array([*(low + high)[:2] / 2, low[2]]) @ self._axes
        self.mass = centre_of_mass(local - start)

        self.heights = np.full(((high - start) / self.pitch).astype(int) + _MARGIN + 1, -np.inf)  # the top in each
        for points in covering(local - start, 0.6 * self.pitch):  # so close that no water gets between
            voxels = np.ravel_multi_index(tuple((points / self.pitch).astype(int).T), self.heights.shape)
            np.maximum.at(self.heights.reshape(-1), voxels, points[:, 2])
        self.solid: Array = np.isfinite(self.heights)
        self.open = self._seen_through(viewing) if viewing else self._in_reach()
        self.footprint = float(self.solid.any(axis=2).sum()) * self.pitch**2

    def placed(self, voxels: Array) -> Array:
        """Return the middles of voxels, in the frame that the thing came in."""
        return np.asarray((voxels + 0.5) * self.pitch @ self._axes + self._origin)

    def layer(self, height: float) -> int:
        return max(0, round(height / self.pitch))

    def stability(self, load: Array) -> float | None:
        """Return the degrees by which it can tilt before it falls, alone or under a load at a voxel.

        One view does not show what holds a thing up, so there it is unknown.
        """
        if self.viewing:
            return None
        feet = np.argwhere(self.solid[..., :_CONTACT].any(axis=2))
        base = cv2.convexHull(feet.astype(np.float32) + 0.5)
        weights = self.mass / self.pitch, load + 0.5
        return min(math.degrees(math.atan2(cv2.pointPolygonTest(base, (x, y), True), z)) for x, y, z in weights)

    def _in_reach(self) -> Array:
        """What a hand reaches from above or from a side. The inside of a cushion is empty, but out of reach."""
        blocked = np.flip(np.logical_or.accumulate(np.flip(self.solid, 2), 2), 2)
        for axis in (0, 1):
            blocked = blocked & np.logical_or.accumulate(self.solid, axis)
            blocked &= np.flip(np.logical_or.accumulate(np.flip(self.solid, axis), axis), axis)
        return np.asarray(~blocked)

    def _seen_through(self, viewing: Viewing) -> Array:
        voxels = np.indices(self.solid.shape).reshape(3, -1).T
        return np.asarray(viewing.is_empty(self.placed(voxels)).reshape(self.solid.shape) & ~self.solid)
