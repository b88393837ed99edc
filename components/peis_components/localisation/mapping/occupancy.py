"""Draws keyframes as an occupancy grid."""

import math
from typing import Any

import cv2
import numpy as np

from peis_components.localisation.mapping.patches import Keyframe
from peis_components.localisation.mapping.scans import STILL, Array, outline, placed
from peis_components.localisation.pose import Pose

_CELL = 0.05
_MOST_CELLS = 4_000_000  # a larger map gets larger cells, so that it stays a value that can be sent
_OCCUPIED = 0.3  # the share of the keyframes with a view of a cell that must have seen something there


def occupancy(keyframes: list[Keyframe], poses: Array, frame: Pose = STILL) -> dict[str, Any]:
    """`frame` is that of the poses, in the grid's."""
    places, turns = placed(frame, poses[:, 0] + 1j * poses[:, 1]), np.exp(1j * (poses[:, 2] + frame.heading))
    seen = [each.points * turn + place for each, place, turn in zip(keyframes, places, turns, strict=True)]
    everything = np.concatenate([*seen, places])
    low = complex(everything.real.min(), everything.imag.min()) - (1 + 1j)
    size = complex(everything.real.max(), everything.imag.max()) + (1 + 1j) - low
    cell = _CELL * math.ceil(math.sqrt(size.real * size.imag / _MOST_CELLS) / _CELL)
    corner = complex(math.floor(low.real / cell), math.floor(low.imag / cell)) * cell
    hits = np.zeros((math.ceil(size.imag / cell) + 1, math.ceil(size.real / cell) + 1), np.int16)
    views = np.zeros_like(hits)
    for keyframe, points, place, turn in zip(keyframes, seen, places, turns, strict=True):
        spots = (points - corner) / cell
        columns, rows = spots.real.astype(np.intp), spots.imag.astype(np.intp)
        hits[rows, columns] += 1
        views[rows, columns] += 1
        corners = outline(place - corner, turn, keyframe.free, cell)
        left, bottom = np.maximum(corners.min(axis=0), 0).tolist()
        right, top = (corners.max(axis=0) + 1).tolist()
        around = views[bottom:top, left:right]
        free = np.zeros(around.shape, np.uint8)
        cv2.fillPoly(free, [corners], 1, offset=(-left, -bottom))
        # Its rim is left out, or rays that graze a wall would erase it.
        around += cv2.erode(free, np.ones((3, 3), np.uint8), borderValue=0) > 0
    is_occupied = hits > _OCCUPIED * views
    is_free = cv2.dilate(((views > 0) & ~is_occupied).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    # Points lie a little more than a cell apart, and a wall must have no holes.
    is_occupied = cv2.morphologyEx(is_occupied.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0
    cells = np.select([is_occupied, is_free], [np.int8(100), np.int8(0)], np.int8(-1))
    return {"cells": cells, "x": corner.real, "y": corner.imag, "resolution": cell}
