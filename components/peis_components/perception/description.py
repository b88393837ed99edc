"""The shape, colour, size and place of each object that a depth camera sees."""

import math
from typing import Any

import cv2
import numpy as np
from scipy.linalg import rq
from scipy.spatial import KDTree

from peis_components.perception.cloud import Array, back_project
from peis_components.perception.segmentation import objects

_FEWEST = 20  # points
_SAMPLE = 3000  # points
_NEIGHBOURS = 12
_AROUND = np.ones((15, 15), np.uint8)
_LEVEL = 0.005  # metres within which two heights are the same
_SPHERICAL = 0.05  # the scatter of a ball about a sphere, as a share of the radius
_SQUARE = 0.88  # the share of its bounding rectangle that a box fills from above; a circle fills 0.79


def describe(depth: Array, projection: Array, pixels: Array, colour_projection: Array) -> list[dict[str, Any]]:
    """Describe the objects that both cameras see. The two 3 by 4 projections are from one frame, in which z is up."""
    if np.shape(projection) != (3, 4) or np.shape(colour_projection) != (3, 4):
        raise ValueError("a frame's projection is a 3 by 4 matrix")
    if pixels.ndim != 3 or pixels.shape[2] < 3:
        raise ValueError("the colour camera gives a grey image")
    labels = objects(depth, _intrinsics(projection))
    points, seen = back_project(np.where(np.isfinite(depth) & (depth > 0), depth, np.nan), projection), []
    for number in range(1, labels.max() + 1):
        mask = (labels == number).astype(np.uint8)
        inner = points[cv2.erode(mask, np.ones((3, 3), np.uint8)) > 0]
        if len(inner) < _FEWEST:
            continue
        inner = _without_strays(inner)
        colours = _colours(inner, pixels, colour_projection)
        if len(colours) >= _FEWEST:
            seen.append({"colour": np.median(colours, axis=0).tolist(), **_solid(inner, _foot(mask, points[..., 2]))})
    return seen


def _without_strays(points: Array) -> Array:
    """At an outline, some depths belong to what lies behind, or fall in between. They have few neighbours."""
    sample = points[:: 1 + len(points) // _SAMPLE]
    distances = KDTree(sample).query(sample, k=[_NEIGHBOURS])[0][:, 0]
    sample = sample[distances <= 2 * np.median(distances)]
    from_middle = np.linalg.norm(sample - np.median(sample, axis=0), axis=1)
    return np.asarray(sample[from_middle <= 1.3 * np.percentile(from_middle, 90)])


def _intrinsics(projection: Array) -> Array:
    upper, _ = rq(projection[:, :3])
    return np.asarray(upper * np.sign(np.diag(upper)) / abs(upper[2, 2]))


def _colours(points: Array, pixels: Array, projection: Array) -> Array:
    scaled = points @ projection[:, :3].T + projection[:, 3]
    scaled = scaled[scaled[:, 2] > 0]
    columns, rows = np.round(scaled[:, :2] / scaled[:, 2:]).astype(int).T
    is_inside = (rows >= 0) & (rows < pixels.shape[0]) & (columns >= 0) & (columns < pixels.shape[1])
    return np.asarray(pixels[rows[is_inside], columns[is_inside], :3])


def _foot(mask: Array, heights: Array) -> float:
    """Return the height of what an object stands on, from the surfaces beside it that are under all of it."""
    lowest = float(np.percentile(heights[mask > 0], 1))
    beside = heights[cv2.dilate(mask, _AROUND) > mask]
    under = beside[beside < lowest + _LEVEL]
    return float(np.percentile(under, 75)) if len(under) else lowest


def _solid(points: Array, foot: float) -> dict[str, Any]:
    """Fit a sphere, an upright cylinder or a box."""
    middle = points.mean(axis=0)
    near = points - middle
    centre = np.linalg.lstsq(np.column_stack([2 * near, np.ones(len(near))]), (near**2).sum(axis=1), rcond=None)[0][:3]
    radii = np.linalg.norm(near - centre, axis=1)
    diameter = 2 * float(radii.mean())
    if radii.std() < _SPHERICAL * radii.mean() and diameter < 1.25 * np.ptp(near, axis=0).max():
        return {"shape": "sphere", "size": [diameter] * 3, "place": (middle + centre)[:2].tolist()}
    outline = cv2.convexHull(near[:, :2].astype(np.float32))
    place, (length, breadth), degrees = cv2.minAreaRect(outline)
    if length < breadth:
        length, breadth, degrees = breadth, length, degrees + 90
    is_round = cv2.contourArea(outline) < _SQUARE * length * breadth and length < 1.25 * breadth
    return {
        "shape": "cylinder" if is_round else "box",
        "size": [max(float(each), 0.001) for each in (length, breadth, np.percentile(points[:, 2], 95) - foot)],
        "place": (middle[:2] + place).tolist(),
        "heading": math.radians(degrees % 180),
    }
