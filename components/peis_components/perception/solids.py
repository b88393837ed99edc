"""The simple solid that fits the points of one object: a sphere, a standing or a lying cylinder, or a box."""

import math
from typing import Any

import cv2
import numpy as np

from peis_components.perception.cloud import Array, quantile

_CURVED = 100  # points that are enough to tell a curve from a corner
_ROUND = 0.05  # the scatter about a sphere or a tube, as a share of the radius
_SQUARE = 0.88  # the share of its bounding rectangle that a box fills from above; a circle fills 0.79
_TURNS = np.radians(np.arange(0, 180, 3))


def solid(points: Array, foot: float, missed: float) -> dict[str, Any]:
    """Return a percept's shape, size, place and heading.

    z is up, and the object stands at the height `foot`. It is `missed` metres wider than its points.
    """
    middle = points.mean(axis=0)
    near = points - middle
    is_detailed = len(points) >= _CURVED
    if is_detailed:
        centre, radius, scatter = _round(near)
        if scatter < _ROUND and radius < 0.625 * np.ptp(near, axis=0).max():
            return {"shape": "sphere", "size": [2 * radius] * 3, "place": (middle + centre)[:2].tolist()}
    height = max(quantile(points[:, 2], 0.98) - foot, 0.001)
    if is_detailed and (tube := _lying(points, foot, height)):
        return tube
    outline = cv2.convexHull(near[:, :2].astype(np.float32))
    place, (length, breadth), degrees = cv2.minAreaRect(outline)
    if length < breadth:
        length, breadth, degrees = breadth, length, degrees + 90
    is_round = cv2.contourArea(outline) < _SQUARE * length * breadth and length < 1.25 * breadth
    return {
        "shape": "cylinder" if is_round else "box",
        "size": [length + missed, breadth + missed, height],
        "place": (middle[:2] + place).tolist(),
        "heading": math.radians(degrees % 180),
    }


def _round(points: Array) -> tuple[Array, float, float]:
    """Fit a circle or a sphere. Return its centre, its radius and the scatter about it as a share of that."""
    terms = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(terms, (points**2).sum(axis=1), rcond=None)[0][:-1]
    radii = np.linalg.norm(points - centre, axis=1)
    return centre, float(radii.mean()), float(radii.std() / radii.mean())


def _off_a_box(section: Array) -> float:
    """Return the scatter of a cross-section about a level top and two upright sides."""
    across, up = section.T
    faces = across - quantile(across, 0.1), across - quantile(across, 0.9), up - quantile(up, 0.9)
    return float(np.sqrt((np.square(faces).min(axis=0)).mean()))


def _lying(points: Array, foot: float, height: float) -> dict[str, Any] | None:
    """Look for the level axis along which the object, without its two ends, is an arc as high as the object."""
    sample = points[:: 1 + len(points) // 300]
    ways = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
    ridge = sample[sample[:, 2] > foot + 0.93 * height, :2]
    if len(ridge) < 3 or np.ptp(ridge @ ways.T, axis=0).min() > 0.8 * height:  # its top is flat
        return None
    fits = []
    for way in ways[np.argsort(np.ptp(ridge @ ways.T, axis=0))[:8]]:  # across the ridge
        axes = np.array([[-way[1], way[0], 0], [*way, 0], [0, 0, 1]])
        turned = sample @ axes.T
        low, high = turned[:, 0].min(), turned[:, 0].max()
        body = turned[np.abs(turned[:, 0] - (low + high) / 2) < 0.35 * (high - low), 1:]
        if len(body) < _CURVED / 2:
            continue
        centre, radius, scatter = _round(body)
        if scatter * radius < _off_a_box(body):
            fits.append((scatter, radius, high - low, np.array([(low + high) / 2, *centre]) @ axes, axes[0]))
    if not fits:
        return None
    scatter, radius, length, centre, axis = min(fits, key=lambda fit: fit[0])
    if scatter > 1.3 * _ROUND or not 0.75 * height < 2 * radius < 1.25 * height:
        return None
    return {
        "shape": "cylinder",
        "size": [float(length), 2 * radius, 2 * radius],
        "place": centre[:2].tolist(),
        "heading": math.atan2(axis[1], axis[0]) % math.pi,
    }
