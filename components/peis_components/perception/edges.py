"""Where one object ends and another begins in a depth image: at a jump in depth, or in a concave crease."""

import math

import cv2
import numpy as np

from peis_components.perception.cloud import Array

_SPAN = 0.008  # metres to each side over which a crease is measured, if the noise allows
_CREASE = math.radians(40)  # the bend that is surely a crease
_GRAZING = math.tan(math.radians(80))  # depth cameras see no surface at a steeper angle, so it is a jump
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


def edge_strength(points: Array, noise: Array, focal: float) -> Array:
    """Rate each pixel: 0 on a flat or convex surface, and 1 or more on a sure edge. `noise` is that of its depth."""
    return np.asarray(np.maximum(_jumps(points[..., 2], noise, focal), _creases(points, noise, focal)))


def _shifted(image: Array, rows: int, columns: int) -> Array:
    reach = max(abs(rows), abs(columns))
    padded = cv2.copyMakeBorder(image, reach, reach, reach, reach, cv2.BORDER_CONSTANT, value=[math.nan])
    return np.asarray(padded[reach + rows :, reach + columns :][: image.shape[0], : image.shape[1]])


def _jumps(depth: Array, noise: Array, focal: float) -> Array:
    """Rate each pixel by its step in depth to a neighbour, against the most that a surface could make."""
    steps = [np.abs(_shifted(depth, *offset) - depth) for offset in ((0, 1), (1, 0), (0, -1), (-1, 0))]
    ratio = np.fmax.reduce(steps) / (_GRAZING * depth / focal + noise)
    return np.asarray(np.clip(np.nan_to_num(2 * ratio - 1), 0, 1))


def _creases(points: Array, noise: Array, focal: float) -> Array:
    """Rate each pixel by how far the surface bends towards the camera on both sides of it."""
    needed = 5 * noise * focal / points[..., 2]  # pixels over which noise makes no crease
    span = np.nanmedian(np.maximum(_SPAN * focal / points[..., 2], needed))
    axes = np.ascontiguousarray(np.moveaxis(points, -1, 0), np.float32)
    cosine = np.full(noise.shape, -1, np.float32)  # of the angle between the ways to the two sides
    for rows, columns in _DIRECTIONS:
        reach = max(2, round(span / math.hypot(rows, columns)))
        after = np.array([_shifted(each, rows * reach, columns * reach) - each for each in axes])
        after /= np.sqrt(_dot(after, after))
        before = np.array([-_shifted(each, -rows * reach, -columns * reach) for each in after])
        cosine = np.fmax(cosine, np.where(_dot(before + after, axes) < 0, _dot(before, after), -1))
    # The span suits the middle of the scene. Farther off, as on a wall behind it, noise alone would bend the surface.
    needed *= (np.linalg.norm(points, axis=2) / points[..., 2]) ** 2  # a slanting ray is longer, and its pixel narrower
    bend = np.arccos(np.clip(-cosine, -1, 1)) * np.fmin(1, span / np.fmax(needed, span))
    return np.asarray(np.clip(cv2.GaussianBlur(bend, (3, 3), 0) / _CREASE, 0, 2))


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(first[0] * second[0] + first[1] * second[1] + first[2] * second[2])
