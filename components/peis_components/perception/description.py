"""The shape, colour, size and place of each object that a depth camera sees, and the floor that it has in view."""

import math
from typing import Any

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from peis_components.perception.cloud import Array, back_project, intrinsics, project, quantile
from peis_components.perception.segmentation import segment
from peis_components.perception.solids import solid
from peis_components.perception.view import Colours, Sightlines, doors

_FEWEST = 8  # points
_SAMPLE = 3000  # points
_NEIGHBOURS = 12
_MARGIN = 7  # pixels around an object that show what it stands on
_SQUARE = np.ones((3, 3), np.uint8)
_LEVEL = 0.005  # metres within which two heights are the same
_BARE = 0.015  # metres from the plane within which a point is of it, if the noise allows
_BLURRED = 0.004  # metres across a pixel, below which an outline is blurred over more than one
_SAME = 0.01  # metres within which a point is of an object
_SLIVER = 0.1  # metres; what is thinner, and runs on into a wall, is of the wall
_BEFORE = 0.03  # metres by which something must be nearer than an object to hide it
_HIDDEN = 0.1  # the share of an outline along which it is hidden, if it is not seen whole


def describe(
    depth: Array, projection: Array, pixels: Array, colour_projection: Array, reach: float = 3
) -> dict[str, Any]:
    """Return `Percepts` of what both cameras see. The two 3 by 4 projections are from one frame, in which z is up."""
    if np.shape(projection) != (3, 4) or np.shape(colour_projection) != (3, 4):
        raise ValueError("a frame's projection is a 3 by 4 matrix")
    if pixels.ndim != 3 or pixels.shape[2] < 3:
        raise ValueError("the colour camera gives a grey image")
    camera, rotation = intrinsics(projection)
    labels, plane, is_wall = segment(depth, camera, up=rotation[:, 2])
    depth = np.where(np.isfinite(depth) & (depth > 0), depth, np.nan)
    points, eye = back_project(depth, projection), -np.linalg.solve(projection[:, :3], projection[:, 3])
    up = plane.up @ rotation
    heights = points @ up + (plane.distance - eye @ up)
    is_floor = np.abs(heights) < np.maximum(_BARE, 4 * plane.noise * plane.distance * depth)

    def colours(of: Array) -> Array:
        rows, columns, is_inside = project(of, colour_projection, pixels.shape)
        return np.where(is_inside[..., None], pixels[rows, columns, :3], np.nan)

    seen = []
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        around = tuple(slice(max(0, each.start - _MARGIN), each.stop + _MARGIN) for each in box)
        mask = (labels[around] == number).astype(np.uint8)
        pixel = float(depth[around][mask > 0].mean() / camera[0, 0])
        percept = _percept(mask, points[around], is_floor[around], is_wall[around], pixel, colours)
        if percept and math.dist(percept["place"], eye[:2]) <= reach:
            percept["partial"] |= _is_hidden(mask, points[around], is_floor[around], eye)
            seen.append(percept)
    lines = Sightlines(is_floor, projection, eye - [0, 0, plane.distance / up[2]], -up[:2] / up[2], reach)
    others = np.where((is_floor | (labels > 0))[..., None], np.nan, points)
    return {"seen": seen + doors(lines, others, projection, colours), "view": lines.outline()}


def _percept(
    mask: Array, points: Array, is_floor: Array, is_wall: Array, pixel: float, colours: Colours
) -> dict[str, Any] | None:
    """The images are of the object's surroundings, in which a pixel is `pixel` metres across."""
    is_blurred = pixel < _BLURRED
    cloud = points[((cv2.erode(mask, _SQUARE) if is_blurred else mask) > 0) & ~is_floor]
    if len(cloud) < _FEWEST:
        return None
    tree = KDTree(cloud := _without_strays(cloud))
    beside = (cv2.dilate(mask, _SQUARE) > 0) & np.isfinite(points[..., 2]) & ~is_floor
    beside[beside] = np.isfinite(tree.query(points[beside], distance_upper_bound=max(_SAME, 2.5 * pixel))[0])
    tints = colours(cloud)
    tints = tints[np.isfinite(tints[:, 0])]
    if len(tints) < len(cloud) / 2:
        return None
    # Where pixels are coarse, those at the outline are a good part of the object.
    percept = solid(cloud if is_blurred else points[beside], _foot(mask, points[..., 2], cloud[:, 2].min()), pixel / 2)
    runs_on = bool((beside & is_wall).any())
    if runs_on and min(percept["size"][:2]) < _SLIVER:
        return None
    return percept | {"colour": np.median(tints, axis=0).tolist(), "partial": runs_on}


def _without_strays(points: Array) -> Array:
    """At an outline, some depths belong to what lies behind, or fall in between. They have few neighbours."""
    sample = points[:: 1 + len(points) // _SAMPLE]
    distances = KDTree(sample).query(sample, k=[min(_NEIGHBOURS, len(sample) // 4 + 1)])[0][:, 0]
    sample = sample[distances <= 2 * quantile(distances, 0.5)]
    from_middle = np.linalg.norm(sample - sample.mean(axis=0), axis=1)
    return np.asarray(sample[from_middle <= 1.3 * quantile(from_middle, 0.9)])


def _foot(mask: Array, heights: Array, bottom: float) -> float:
    """Return the height of what an object stands on, from the surfaces beside it that are under all of it."""
    own = heights[mask > 0]
    lowest = quantile(own[own > bottom - _BEFORE], 0.01)  # anything far below its sure points is a stray
    beside = heights[cv2.dilate(mask, _SQUARE, iterations=_MARGIN) > mask]
    under = beside[beside < lowest + _LEVEL]
    return quantile(under, 0.75) if len(under) else lowest


def _is_hidden(mask: Array, points: Array, is_floor: Array, eye: Array) -> bool:
    """Tell whether something lies along a good part of an object's outline that is nearer, and is not under it."""
    rim = (cv2.dilate(mask, _SQUARE, iterations=2) > cv2.dilate(mask, _SQUARE)) & np.isfinite(points[..., 2])
    away, heights = np.hypot(points[..., 0] - eye[0], points[..., 1] - eye[1]), points[..., 2]
    nearest, lowest = (
        cv2.erode(np.where(mask > 0, each, np.inf).astype(np.float32), _SQUARE, iterations=2)
        for each in (away, heights)
    )
    return bool((rim & ~is_floor & (away < nearest - _BEFORE) & (heights > lowest)).sum() > _HIDDEN * rim.sum())
