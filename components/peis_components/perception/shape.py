"""The object on a table, from a depth image and its intensity image."""

from dataclasses import dataclass

import cv2
import numpy as np
from skimage.measure import label, regionprops

from peis_components.perception.cloud import SAMPLE, Array, axes_about, back_project, thinned
from peis_components.perception.support import consensus

_REGION = (
    *("area", "area_convex", "eccentricity", "equivalent_diameter_area", "euler_number", "extent", "area_filled"),
    *("axis_major_length", "axis_minor_length", "solidity"),
)
OBJECT_FEATURES = ("curvature_major", "curvature_minor", *_REGION)

_ABOVE = 0.007  # metres above the table at which an object starts
_SMALLEST = 60  # pixels
_WIDEST = 0.15  # metres from an object's middle to its edge


class EmptyScene(ValueError):
    """There is no object to describe."""


class BlindCamera(EmptyScene):
    """The depths do not show whether there is an object."""


@dataclass
class Sighting:
    features: Array  # as OBJECT_FEATURES names them
    position: Array
    mask: Array


def sight(depth: Array, intensity: Array, projection: Array) -> Sighting:
    """Describe the largest object. `depth` is in metres along the optical axis, and NaN or 0 where unknown."""
    if depth.ndim != 2 or intensity.shape[:2] != depth.shape or projection.shape != (3, 4):
        raise ValueError("a depth frame is a depth and an intensity image of one size, and a 3 by 4 projection")
    is_known = np.isfinite(depth) & (depth > 0)
    if is_known.sum() < SAMPLE:
        raise BlindCamera("the camera sees no surface")
    points = back_project(np.where(is_known, depth, np.nan), projection)
    on_table = _table_frame(points, is_known, projection)
    raised = on_table[..., 2] > _ABOVE
    solid = _despeckled(raised) & raised
    if solid.sum() < _SMALLEST:
        if _has_blind_spot(depth):
            raise BlindCamera("the camera has a blind spot in which an object could be")
        raise EmptyScene("the table is empty")
    mask = _cut(intensity, _largest_cluster(on_table, solid))
    region = max(regionprops(label(mask)), key=lambda each: each.area)
    mask = np.zeros_like(mask)
    mask[region.slice] = region.image
    surface = cv2.erode(mask.astype(np.uint8), np.ones((3, 3), np.uint8)).astype(bool) & raised
    if surface.sum() < _SMALLEST // 4:
        raise EmptyScene("what is on the table is too thin to describe")
    features = np.array([*_curvatures(on_table[surface]), *(region[name] for name in _REGION)], float)
    return Sighting(features, np.median(points[surface], axis=0), mask)


def _table_frame(points: Array, is_known: Array, projection: Array) -> Array:
    """Fit the table by RANSAC, and return the points with z as their height above it."""
    camera = -np.linalg.solve(projection[:, :3], projection[:, 3])
    axes = axes_about(projection[2, :3])
    sample = thinned(points[is_known] - camera) @ axes.T
    tolerance = _ABOVE / 1.5 / float(np.median(sample[:, 2])) ** 2
    plane, share = consensus(sample, tolerance)
    if not share:
        raise BlindCamera("the camera sees no table")
    on = sample[np.abs(sample @ plane - 1) < tolerance * sample[:, 2]]
    plane = np.linalg.lstsq(on / on[:, 2:], 1 / on[:, 2], rcond=None)[0] @ axes
    return np.asarray((points - camera - plane / (plane @ plane)) @ axes_about(-plane).T)


def _despeckled(mask: Array) -> Array:
    """A false match, or a failed one, stands alone."""
    return cv2.medianBlur(mask.astype(np.uint8), 3).astype(bool)


def _has_blind_spot(depth: Array) -> bool:
    """Only the middle of the image counts, as most depth cameras fail along its edges. Infinity is no failure."""
    rows, columns = depth.shape
    middle = depth[rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
    return any(spot.area >= _SMALLEST for spot in regionprops(label(_despeckled(~(middle > 0)))))


def _largest_cluster(points: Array, solid: Array) -> Array:
    from sklearn.cluster import MeanShift  # it takes a second to import, and anchoring has no need of it

    sample = thinned(points[solid][:, :2])
    clusters = MeanShift(bandwidth=_WIDEST, seeds=sample[:8]).fit(sample)
    middle = clusters.cluster_centers_[np.bincount(clusters.labels_).argmax()]
    return np.asarray(solid & (np.linalg.norm(points[..., :2] - middle, axis=-1) < _WIDEST))


def _cut(intensity: Array, seed: Array) -> Array:
    """Let a graph cut of the intensity image settle the border, and the holes in the depth."""
    kernel, grown = np.ones((3, 3), np.uint8), seed.astype(np.uint8)
    closed = cv2.morphologyEx(grown, cv2.MORPH_CLOSE, kernel)
    marks = np.where(cv2.dilate(closed, kernel), cv2.GC_PR_BGD, cv2.GC_BGD).astype(np.uint8)
    marks[closed > 0] = cv2.GC_PR_FGD
    marks[cv2.erode(closed, kernel) > 0] = cv2.GC_FGD
    if not (marks == cv2.GC_FGD).any() or (marks == cv2.GC_BGD).sum() < _SMALLEST:
        raise EmptyScene("no whole object is in view")
    image = np.dstack([intensity] * 3) if intensity.ndim == 2 else intensity[..., :3]
    cv2.setRNGSeed(0)
    cv2.grabCut(
        np.ascontiguousarray(image, np.uint8),
        marks,
        (0, 0, 0, 0),
        np.zeros((1, 65)),
        np.zeros((1, 65)),
        1,
        cv2.GC_INIT_WITH_MASK,
    )
    return np.isin(marks, (cv2.GC_FGD, cv2.GC_PR_FGD))


def _curvatures(points: Array) -> Array:
    """Return the principal curvatures of a fitted quadric, the greater first. Convex is positive."""
    x, y, z = (points - np.median(points, axis=0)).T
    terms, kept = np.column_stack([x * x, x * y, y * y, x, y, np.ones_like(x)]), np.ones(len(z), bool)
    for _ in range(3):  # without what lies far off it, such as a side or a false match
        a, b, c, *_ = fitted = np.linalg.lstsq(terms[kept], z[kept], rcond=None)[0]
        errors = np.abs(terms @ fitted - z)
        kept = errors <= 4 * np.median(errors)
    return np.linalg.eigvalsh(-np.array([[2 * a, b], [b, 2 * c]]))[::-1]
