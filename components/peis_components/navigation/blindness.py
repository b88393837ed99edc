"""Whether what a range sensor measured shows the way ahead."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_AHEAD = math.radians(60)  # to either side
_GAP = math.radians(10)  # in which a chair's leg can hide, close by
_NARROWEST_VIEW = math.radians(25)  # to either side. A cloud does not say how wide its camera's view is.


def scan_blindness(angles: Array, ranges: Array) -> str | None:
    """Say why a scan does not show the way ahead, if so. A few scattered beams may fail."""
    is_unknown = np.isnan(ranges)
    if is_unknown.all():
        return "its laser sees nothing valid"
    bearings = np.arctan2(np.sin(angles), np.cos(angles))
    ahead = np.flatnonzero(np.abs(bearings) <= _AHEAD)
    ahead = ahead[np.argsort(bearings[ahead])]
    spacing = abs(angles[1] - angles[0]) if len(angles) > 1 else 0
    if np.abs(bearings).min() > max(spacing, _GAP):
        return "its laser does not look ahead"
    known = np.flatnonzero(~is_unknown[ahead])
    longest_run = np.diff([-1, *known, len(ahead)]).max() - 1
    if len(known) <= len(ahead) / 2 or longest_run * spacing > _GAP:
        return "its laser sees only part of the way ahead"
    return None


def known_points(cloud: dict[str, Any]) -> Array:
    """Return a PointCloud's points, without the failed ones, which are NaN or lie at the sensor itself."""
    if not cloud["points"].size:
        return np.empty((0, 3))
    points = cloud["points"][:, :3]
    return np.asarray(points[np.isfinite(points).all(axis=1) & points[:, :2].any(axis=1)])


def cloud_blindness(points: Array, height: float) -> str | None:
    """Say why some known points do not show the way ahead to a robot of some height, if so."""
    if not len(points):
        return "its point cloud has no valid point"
    low = points[points[:, 2] < height]
    sectors = round(2 * _NARROWEST_VIEW / _GAP)
    counts, _ = np.histogram(np.arctan2(low[:, 1], low[:, 0]), sectors, (-_NARROWEST_VIEW, _NARROWEST_VIEW))
    return None if counts.all() else "its point cloud shows only part of the way ahead"
