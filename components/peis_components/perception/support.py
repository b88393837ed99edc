"""The plane that things stand on, among the planes of a depth image.

Planes are fitted to inverse depth. It is linear across the image of a plane, and a camera that triangulates measures
it equally well at every range.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from peis_components.perception.cloud import SAMPLE, Array, axes_about, thinned

_TOLERANCE = 0.008  # per metre: 8 mm at 1 m, which is five times the noise of a Kinect
_TRIALS = 100, 2000  # enough for a plane with half of the points, and with a seventh
_LEVEL = 0.95  # the least cosine between a level plane's normal and what is said to be up
_PLANES = 3  # a floor, a wall and a table
_LEAST_SHARE = 0.1  # of the known pixels
_LEAST_LEVEL_SHARE = 0.04  # the same if it is known which way is up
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


def support_plane(points: Array, up: Array | None = None) -> Plane | None:
    """Choose the largest plane, unless it is a wall behind another, the floor under one, or an object's top on one.

    The points are in the camera's frame. If `up` is known in that frame, only level planes count.
    """
    planes = sorted(_planes(points, up), key=lambda plane: -plane.pixels)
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


def _planes(points: Array, up: Array | None) -> list[Plane]:
    rays, inverse = points / points[..., 2:], 1 / points[..., 2]
    left = np.isfinite(inverse)
    least, planes = max(SAMPLE, (_LEAST_SHARE if up is None else _LEAST_LEVEL_SHARE) * left.sum()), []
    for _ in range(_PLANES):
        if left.sum() < least:
            break
        plane, share = consensus(points.reshape(-1, 3)[thinned(np.flatnonzero(left))], _TOLERANCE, up)
        if share * left.sum() < least / 2:
            break
        for _ in range(3):  # three points give only a rough plane
            on = left & (np.abs(inverse - rays @ plane) < _TOLERANCE)
            some = np.flatnonzero(on)[::4]
            plane = np.linalg.lstsq(rays.reshape(-1, 3)[some], inverse.flat[some], rcond=None)[0]
        errors = np.abs(inverse - rays @ plane)
        left &= errors > 2 * _TOLERANCE
        patch = on & (cv2.blur(on.astype(np.float32), (5, 5)) > 0.7)
        if patch.sum() >= max(least, _LEAST_PATCH * on.sum()):
            distance = 1 / float(np.linalg.norm(plane))
            normal = -plane * distance
            rim = patch & (cv2.erode(patch.astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=[0]) == 0)
            outline = cv2.convexHull((points[rim] @ axes_about(normal)[:2].T).astype(np.float32))
            planes.append(Plane(normal, distance, 1.48 * float(np.median(errors[on])), outline, int(patch.sum())))
    return planes


def consensus(sample: Array, tolerance: float, up: Array | None = None) -> tuple[Array, float]:
    """Return the plane that most points lie on, as the vector whose product with them is 1, and their share.

    This is RANSAC with many trials at once. That of scikit-learn takes a millisecond for each, and clutter needs many.
    `tolerance` is in inverse depth.
    """
    for trials in _TRIALS:
        triples = sample[np.random.default_rng(0).integers(len(sample), size=(trials, 3))]
        planes = np.linalg.solve(triples[np.abs(np.linalg.det(triples)) > 1e-9], np.ones((1, 3, 1)))[..., 0]
        if up is not None:
            heights = triples[: _TRIALS[0], 0] @ up  # one point is enough for a plane that is just level
            is_level = -planes @ up > _LEVEL * np.linalg.norm(planes, axis=1)
            planes = np.vstack([planes[is_level], up / heights[heights < 0, None]])
        shares = (np.abs(planes @ sample.T - 1) < tolerance * sample[:, 2]).mean(axis=1)
        if shares.max(initial=0) > 0.5:
            break
    return (planes[shares.argmax()], float(shares.max())) if len(planes) else (np.zeros(3), 0)
