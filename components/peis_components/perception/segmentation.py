"""The objects on a table or a floor, from one depth image.

Most things are convex, so two of them meet at a jump in depth or in a concave crease. What rises above the support
plane is cut along such edges, and pieces that belong together are then grouped.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from peis_components.perception.cloud import Array, axes_about, back_project
from peis_components.perception.edges import edge_strength
from peis_components.perception.grouping import grouped
from peis_components.perception.patches import pieces
from peis_components.perception.shape import BlindCamera
from peis_components.perception.support import Plane, support_plane
from peis_components.perception.walls import walls

_PIXELS = 320 * 240  # a depth camera matches windows of several pixels, so more pixels add little but time
_FARTHEST = 50.0  # metres; a median depth beyond it is in another unit
_LOWEST = 0.008  # metres above the plane at which an object starts, if the noise allows
_SMALLEST = 0.025**2  # square metres that face the camera
_SAME = 0.03  # the share by which two depths of one surface may differ
_APART = 0.2  # metres of empty depth between an object and what is seen past it
_FEWEST = 10  # pixels
_WIDEST = 1.2  # metres; anything wider is a wall or furniture


def objects(depth: ArrayLike, camera: ArrayLike, *, colour: ArrayLike | None = None) -> Array:
    """Number the objects on the support plane from 1, the largest first. Every other pixel is 0.

    `depth` is in metres along the optical axis, and NaN where unknown. `camera` is the 3 by 3 intrinsic matrix.
    `colour` is an 8-bit image that is registered to the depths. Raises `BlindCamera` if no plane is in view.
    """
    return segment(depth, camera, colour).labels


class Segments(NamedTuple):
    labels: Array
    plane: Plane  # in the camera's frame
    walls: Array


def segment(depth: ArrayLike, camera: ArrayLike, colour: ArrayLike | None = None, up: Array | None = None) -> Segments:
    """Return what `objects` does, and more.

    `up` is a unit vector in the camera's frame. With it, the plane is a level one, and walls are cut away first.
    """
    depth, camera = checked_depth(depth), _checked_camera(camera, np.shape(depth))
    step = max(1, round(math.sqrt(depth.size / _PIXELS)))
    lab = None if colour is None else _lab(colour, depth.shape, step)
    shrink = np.array([[1, 0, (1 - step) / 2], [0, 1, (1 - step) / 2], [0, 0, step]]) / step
    projection = np.column_stack([shrink @ camera, np.zeros(3)])
    focal = math.sqrt(projection[0, 0] * projection[1, 1])
    coarse = shrunk(depth, step)
    points = back_project(coarse, projection)
    plane = support_plane(points, up)
    if plane is None:
        raise BlindCamera("the camera sees no plane on which objects could stand")
    raised = plane.height(points) > np.maximum(_LOWEST, 4 * plane.noise * plane.distance * coarse)
    edges = edge_strength(points, plane.noise * coarse**2, focal)
    is_wall = np.zeros_like(raised) if up is None else walls(points @ axes_about(plane.up)[:2].T, raised)
    parts = pieces(edges, raised & ~is_wall, (coarse / focal) ** 2, lab)
    labels = _numbered(grouped(parts, points, plane, focal), points, plane, focal)

    def enlarged(image: Array) -> Array:
        return image.repeat(step, 0).repeat(step, 1)[: len(depth), : depth.shape[1]]

    is_wall = enlarged(is_wall) & (np.abs(enlarged(coarse) / depth - 1) < _SAME)  # smoothing clips what is before it
    return Segments(np.where(np.isfinite(depth), enlarged(labels), 0), plane, is_wall)


def checked_depth(given: ArrayLike) -> Array:
    depth = np.asarray(given)
    if depth.ndim != 2 or depth.dtype.kind not in "fiu":
        raise ValueError(f"depth must be an image of rows by columns of numbers, not {depth.shape} of {depth.dtype}")
    is_known = np.isfinite(depth) & (depth > 0)
    if not is_known.any():
        raise BlindCamera("the camera sees no surface: every depth is NaN, infinite, zero or negative")
    median = float(np.median(depth[is_known][:: 1 + is_known.sum() // 1000]))
    if median > _FARTHEST or depth.dtype.kind != "f":
        raise ValueError(
            f"depth must be floats in metres, but it is {depth.dtype} with a median of {median:g}. "
            "If it is in millimetres, divide it by 1000."
        )
    return np.where(is_known, depth, np.nan).astype(np.float32)


def _checked_camera(given: ArrayLike, shape: tuple[int, ...]) -> Array:
    camera = np.asarray(given, float)
    is_matrix = camera.shape == (3, 3) and np.isfinite(camera).all() and np.allclose(camera[2], (0, 0, 1))
    if not is_matrix or min(camera[0, 0], camera[1, 1]) <= 1:
        raise ValueError(f"camera must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in pixels, not {camera.tolist()}")
    if not (0 < camera[0, 2] < shape[1] - 1 and 0 < camera[1, 2] < shape[0] - 1):
        raise ValueError(
            f"the camera's centre ({camera[0, 2]:g}, {camera[1, 2]:g}) is outside the {shape[1]} by {shape[0]} "
            "depth image. Give the intrinsics of an image of this size."
        )
    return camera


def _lab(given: ArrayLike, shape: tuple[int, ...], step: int) -> Array:
    colour = np.asarray(given)
    if colour.shape != (*shape, 3) or colour.dtype != np.uint8:
        raise ValueError(f"colour must be {(*shape, 3)} of uint8 to match depth, not {colour.shape} of {colour.dtype}")
    return cv2.cvtColor(colour[::step, ::step].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)


def shrunk(depth: Array, step: int) -> Array:
    """Take the median of each block, which blurs no jump, then close pinholes and remove false matches."""
    padded = np.pad(depth, [(0, -size % step) for size in depth.shape], mode="edge")
    blocks = np.sort([padded[row::step, column::step] for row in range(step) for column in range(step)], axis=0)
    middle = np.maximum(np.isfinite(blocks).sum(axis=0) - 1, 0) // 2  # NaN is sorted last
    coarse = np.take_along_axis(blocks, middle[None], axis=0)[0]
    is_known = np.isfinite(coarse)
    nearest = ndimage.distance_transform_edt(~is_known, return_distances=False, return_indices=True)
    is_enclosed = cv2.morphologyEx(is_known.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0
    return np.where(is_enclosed, cv2.medianBlur(coarse[tuple(nearest)], 3), np.nan)


def _numbered(parts: Array, points: Array, plane: Plane, focal: float) -> Array:
    """Keep the pieces that have the size of an object and lie over the plane."""
    labels, number = np.zeros(parts.shape, np.int32), 0
    pixels = np.bincount(parts.ravel())
    boxes = ndimage.find_objects(parts)
    at_the_edge = {*parts[0].tolist(), *parts[:, 0].tolist(), *parts[:, -1].tolist()}
    for piece in np.argsort(-pixels):
        if piece == 0 or pixels[piece] < _FEWEST:
            continue
        box = boxes[piece - 1]
        mask = _without_backdrop(parts[box] == piece, points[box][..., 2])
        cloud = points[box][mask]
        low, middle, high = np.sort(cloud, axis=0)[[len(cloud) * each // 100 for each in (2, 50, 98)]]
        widest = _WIDEST / 2 if piece in at_the_edge else _WIDEST
        is_sized = ((cloud[:, 2] / focal) ** 2).sum() >= _SMALLEST and math.dist(low, high) <= widest
        if is_sized and plane.is_under(middle):
            number += 1
            labels[box][mask] = number
    return labels


def _without_backdrop(mask: Array, depth: Array) -> Array:
    """An edge is several pixels wide, so a piece takes in a rim of what is far behind it, and would seem that deep."""
    count = int(mask.sum())
    depths = np.sort(depth[mask])[count // 2 :: 1 + count // 50]  # a few depths fall in between
    gaps = np.flatnonzero(np.diff(depths) > _APART)
    return np.asarray(mask & (depth <= depths[gaps[0]] + _APART / 2)) if len(gaps) else mask
