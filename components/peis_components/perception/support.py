"""The plane that things stand on, among the planes of a depth image.

Planes are fitted to inverse depth. It is linear across the image of a plane, and a camera that triangulates measures
it equally well at every range.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from peis_components.perception.cloud import SAMPLE, Array, axes_about, thinned

_TOLERANCE = 0.008  # per metre: 8 mm at 1 m, which is five times the noise of a Kinect
_TRIALS = 2000  # enough for a plane with a seventh of the points
_PLANES = 3  # a floor, a wall and a table
_LEAST_SHARE = 0.1  # of the known pixels
_LEAST_PATCH = 0.5  # the share of a plane's pixels that must lie amid others of it, unlike those of a slice of noise
_TABLE_HEIGHT = 0.25  # metres; a lower plane on a floor is the top of an object
_TABLE_AREA = 0.15  # square metres; so is a smaller one
_OVERHANG = 0.1  # metres beyond the visible part of the plane


@dataclass
class Plane:
    up: Array  # the unit normal on the camera's side
    distance: float  # from the camera
    noise: float  # the standard deviation of inverse depth on it
    outline: Array  # its convex hull, in the first two of `axes_about(up)`
    pixels: int

    def height(self, points: Array) -> Array:
        return np.asarray(points @ self.up + self.distance)

    def is_under(self, point: Array) -> bool:
        x, y, _ = axes_about(self.up) @ point
        return bool(cv2.pointPolygonTest(self.outline, (x, y), True) > -_OVERHANG)


def support_plane(points: Array) -> Plane | None:
    """Choose the largest plane, unless it is a wall behind another, the floor under one, or an object's top on one."""
    planes = sorted(_planes(points), key=lambda plane: -plane.pixels)
    if not planes:
        return None
    chosen = planes[0]
    for other in planes[1:]:
        cosine, area = other.up @ chosen.up, cv2.contourArea(other.outline)
        is_behind = abs(cosine) < 0.3 and -other.up[1] > max(0.5, -chosen.up[1])  # y points down the image
        is_below = cosine > 0.97 and chosen.distance - other.distance > _TABLE_HEIGHT
        is_lid = cosine > 0.97 and 0 < other.distance - chosen.distance < _TABLE_HEIGHT
        if is_lid or ((is_behind or is_below) and area > _TABLE_AREA):
            chosen = other
    return chosen


def _planes(points: Array) -> list[Plane]:
    rays, inverse = points / points[..., 2:], 1 / points[..., 2]
    left = np.isfinite(inverse)
    least, planes = max(SAMPLE, _LEAST_SHARE * left.sum()), []
    for _ in range(_PLANES):
        if left.sum() < least:
            break
        plane = _consensus(thinned(points[left]))
        for _ in range(3):  # three points give only a rough plane
            on = left & (np.abs(inverse - rays @ plane) < _TOLERANCE)
            plane = np.linalg.lstsq(rays[on][::4], inverse[on][::4], rcond=None)[0]
        errors = np.abs(inverse - rays @ plane)
        left &= errors > 2 * _TOLERANCE
        patch = on & (cv2.blur(on.astype(np.float32), (5, 5)) > 0.7)
        if patch.sum() >= max(least, _LEAST_PATCH * on.sum()):
            distance = 1 / float(np.linalg.norm(plane))
            up = -plane * distance
            outline = cv2.convexHull((points[patch] @ axes_about(up)[:2].T).astype(np.float32))
            planes.append(Plane(up, distance, 1.48 * float(np.median(errors[on])), outline, int(patch.sum())))
    return planes


def _consensus(sample: Array) -> Array:
    """RANSAC with all trials at once. That of scikit-learn takes a millisecond for each, and clutter needs many."""
    triples = sample[np.random.default_rng(0).integers(len(sample), size=(_TRIALS, 3))]
    planes = np.linalg.solve(triples[np.abs(np.linalg.det(triples)) > 1e-9], np.ones((1, 3, 1)))[..., 0]
    votes = (np.abs(planes @ sample.T - 1) < _TOLERANCE * sample[:, 2]).sum(axis=1)
    return np.asarray(planes[votes.argmax()] if len(planes) else np.zeros(3))
