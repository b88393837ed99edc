"""The floor that a depth camera has in view, and the doors at which its sight ends."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from peis_components.perception.cloud import Array, project

_BEARINGS = np.linspace(-math.pi, math.pi, 360, endpoint=False)
_WAYS = np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])
_STEPS = 100  # along each bearing
_TRUE = 0.01  # metres by which the outline may be simplified
_CORNERS = 2000  # the most that anchoring takes
_RISES = np.array([0.06, 0.09, 0.12, 0.15, 0.18, 0.21, 0.24])  # metres above the floor at which a wall is looked at
_OTHER_COLOUR = 12.0  # RGB levels between a door and its wall
_FLANK = 5  # bearings that show the colour of a wall
_FLUSH = 0.15  # metres by which a door may stand out of its wall, or back in it
_DOOR = 0.55, 1.3  # metres wide
_FLAT = 0.02  # metres by which half of a door may leave a line
_LEAF = 0.02  # metres; the least that a door is thick


Colours = Callable[[Array], Array]  # of points, and NaN for those that the colour camera does not see


class Sightlines:
    """The floor along each bearing from `foot`, the point below the camera. It rises by `slope` along x and y."""

    def __init__(self, is_floor: Array, projection: Array, foot: Array, slope: Array, reach: float) -> None:
        self._foot = foot
        self._ways = np.column_stack([_WAYS, _WAYS @ slope])
        self._ranges = np.linspace(0, reach, _STEPS)
        spots = foot + self._ways[:, None] * self._ranges[:, None]
        rows, columns, is_inside = project(spots, projection, is_floor.shape)
        self._is_bare = is_inside & (cv2.medianBlur(is_floor.astype(np.uint8), 3)[rows, columns] > 0)

    def ends(self) -> Array:
        """Return the farthest point of bare floor along each bearing."""
        return np.asarray(self._foot + self._ways * (self._is_bare * self._ranges).max(axis=1)[:, None])

    def outline(self) -> Array:
        """Return one polygon around the bare floor. It goes out to each hole and island, and back the same way."""
        closed = np.vstack([self._is_bare, self._is_bare[:1]]).astype(np.uint8)
        contours = cv2.findContours(closed, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        start = self._foot[None, :2]
        corners = [start] * 3
        for contour in sorted(contours, key=len, reverse=True):
            steps, bearings = contour[:, 0].T
            ring = (_WAYS[bearings % len(_WAYS)] * self._ranges[steps, None]).astype(np.float32)
            ring = start + cv2.approxPolyDP(ring, _TRUE, True)[:, 0]
            corners += [ring, ring[:1], start]
            if sum(map(len, corners)) > _CORNERS:
                return np.vstack(corners[:-3])
        return np.vstack(corners)


def doors(lines: Sightlines, points: Array, projection: Array, colours: Colours) -> list[dict[str, Any]]:
    """Find each flat stretch of a door's width that is flush with a wall, and differs from it in colour on both sides.

    `points` is an image of what is neither floor nor an object, and NaN elsewhere.
    """
    spots = lines.ends()[:, None] + _RISES[:, None] * [0, 0, 1]
    rows, columns, is_inside = project(spots, projection, points.shape)
    places, tints = points[rows, columns, :2], colours(points[rows, columns])
    is_known = is_inside & np.isfinite(places[..., 0] + tints[..., 0])
    kept = is_known.sum(axis=1) > len(_RISES) / 2
    places, tints = (_median(each[kept], is_known[kept]) for each in (places, tints))
    if len(places) < 3 * _FLANK:
        return []
    change = sum(np.roll(tints, -each, axis=0) - np.roll(tints, each + 1, axis=0) for each in range(3)) / 3
    contrast = np.linalg.norm(change, axis=1)
    is_step = (contrast > _OTHER_COLOUR) & (contrast == ndimage.maximum_filter1d(contrast, _FLANK, mode="wrap"))
    steps, found = np.flatnonzero(is_step).tolist(), []
    for start, end in itertools.pairwise([*steps, *(each + len(places) for each in steps[:1])]):
        stretch = np.arange(start, end) % len(places)
        if not (door := _door(places[stretch], places[[start - 1, end % len(places)]])):
            continue
        parts = range(start - _FLANK, start), stretch, range(end, end + _FLANK)
        before, own, after = (np.median(tints.take(each, axis=0, mode="wrap"), axis=0) for each in parts)
        if min(math.dist(own, before), math.dist(own, after)) > max(_OTHER_COLOUR, math.dist(before, after)):
            found.append(door | {"colour": own.tolist()})
    return found


def _median(samples: Array, is_known: Array) -> Array:
    ordered = np.sort(np.where(is_known[..., None], samples, np.inf), axis=1)
    return np.asarray(ordered[np.arange(len(ordered)), is_known.sum(axis=1) // 2])


def _door(places: Array, flanks: Array) -> dict[str, Any] | None:
    if len(places) < _FLANK:
        return None
    middle = np.median(places, axis=0)
    along, across = np.linalg.svd(places - middle, full_matrices=False)[2]
    offsets, (before, after) = (places - middle) @ along, np.sort((flanks - middle) @ along)
    is_flat = np.median(np.abs((places - middle) @ across)) < _FLAT
    is_flush = np.abs((flanks - middle) @ across).max() < _FLUSH
    is_flanked = -_FLUSH < offsets.min() - before < 2 * _FLUSH and -_FLUSH < after - offsets.max() < 2 * _FLUSH
    width = float(np.ptp(offsets))
    if not (is_flat and is_flush and is_flanked and _DOOR[0] < width < _DOOR[1]):
        return None
    return {
        "shape": "panel",
        "size": [width, _LEAF, float(_RISES[-1])],
        "place": (middle + along * (offsets.min() + offsets.max()) / 2).tolist(),
        "heading": math.atan2(along[1], along[0]) % math.pi,
        "partial": True,
    }
