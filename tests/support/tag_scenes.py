"""Pictures of AprilTags with a known truth. Tags and lenses are OpenCV's, so that neither is the model under test."""

import functools
import math

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

FAMILY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
SIZE = 0.16


def printed(number):
    """Return a tag with its white border, one pixel for each cell. OpenCV draws it upside down."""
    return np.pad(FAMILY.generateImageMarker(number, 8)[::-1, ::-1], 1, constant_values=255)


class Scene:
    """A camera above the origin that leans towards y by `tilt`. Its lens is a fisheye, or has radial distortion."""

    def __init__(
        self, size=(960, 540), view=80, height=2.5, tilt=0, yaw=0, bend=-0.1, fisheye=False, centre=(9.1, -6.2)
    ):
        self.size, self.height, self._is_fisheye = size, height, fisheye
        half = math.radians(view / 2)
        focal = size[0] / 2 / (half if fisheye else math.tan(half))
        column, row = np.array(size) / 2 + centre
        self._matrix = np.array([[focal, 0, column], [0, focal, row], [0, 0, 1]])
        self._distortion = np.array([0.0, 0, 0, 0] if fisheye else [bend, bend**2 / 2, 0.0003, -0.0003])
        self._turn = Rotation.from_euler("xz", [180 + tilt, yaw], degrees=True).as_matrix()

    @property
    def projection(self):
        """Without the lens's distortion."""
        return self._matrix @ self._turn.T @ np.column_stack([np.eye(3), (0, 0, -self.height)])

    def pixel(self, points):
        rays = (np.atleast_2d(points) - (0, 0, self.height)) @ self._turn
        project = cv2.fisheye.projectPoints if self._is_fisheye else cv2.projectPoints
        return project(rays[None], np.zeros(3), np.zeros(3), self._matrix, self._distortion)[0].reshape(-1, 2)

    def place(self, pixels, z=0):
        pixels = np.asarray(pixels, float).reshape(-1, 1, 2)
        undistort = cv2.fisheye.undistortPoints if self._is_fisheye else cv2.undistortPoints
        rays = undistort(pixels, self._matrix, self._distortion, criteria=(cv2.TERM_CRITERIA_COUNT, 30, 0))
        rays = np.column_stack([rays.reshape(-1, 2), np.ones(len(pixels))]) @ self._turn.T
        return rays[:, :2] * (z - self.height) / rays[:, 2:]

    def spread(self, columns=3, rows=3, margin=0.14):
        """Return places that are spread over the picture."""
        xs, ys = (np.linspace(margin, 1 - margin, count) for count in (columns, rows))
        return self.place(np.array([(x, y) for y in ys for x in xs]) * self.size)

    @functools.cached_property
    def _floor(self):
        patches = np.random.default_rng(0).uniform(90, 170, (9, 16)).astype(np.float32)
        return cv2.resize(patches, self.size, interpolation=cv2.INTER_CUBIC)

    def picture(self, tags, seed=0, noise=3, blur=0.8):
        """Each tag is its number, x, y and heading, and perhaps its height and size."""
        grey = self._floor.copy()
        for tag in tags:
            self._draw(grey, *tag)
        grey = cv2.GaussianBlur(grey, (0, 0), blur) * np.linspace(0.6, 1, self.size[0])
        grey += np.random.default_rng(seed).normal(0, noise, grey.shape)
        return np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)

    def _draw(self, grey, number, x, y, heading, z=0, size=SIZE):
        box = self.pixel([(x + a * size, y + b * size, z) for a in (-0.9, 0.9) for b in (-0.9, 0.9)])
        (left, top), (right, bottom) = np.clip([box.min(axis=0), box.max(axis=0)], 0, self.size).astype(int)
        if left == right or top == bottom:
            return
        fine = np.meshgrid(*((np.arange(3 * a, 3 * b) - 1) / 3 for a, b in ((left, right), (top, bottom))))
        local = (self.place(np.dstack(fine), z) @ (1, 1j) - complex(x, y)) * np.exp(-1j * heading) * 8 / size
        rows, columns = (np.floor(5 - each).astype(int).reshape(fine[0].shape) for each in (local.real, local.imag))
        is_on = (rows >= 0) & (rows < 10) & (columns >= 0) & (columns < 10)
        patch = np.kron(grey[top:bottom, left:right], np.ones((3, 3)))
        patch[is_on] = 25 + 0.8 * printed(number)[rows[is_on], columns[is_on]]
        grey[top:bottom, left:right] = patch.reshape(bottom - top, 3, -1, 3).mean(axis=(1, 3))


def scattered(places, seed=0):
    """Return a tag at each place, at any angle."""
    headings = np.random.default_rng(seed).uniform(-math.pi, math.pi, len(places))
    return [(number, *place, heading) for number, (place, heading) in enumerate(zip(places, headings, strict=True))]
