"""The camera that best explains one picture of tags on the floor. Places are x + iy, and pixels column + i row.

One view of a plane cannot tell a high camera from a wide lens, so its height is measured like the tags' places.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from peis_components.localisation.apriltags import SQUARE, fit_square
from scipy.optimize import least_squares

from peis_devices.calibration.lens import Lens

Array = NDArray[Any]

# What we expect of each measurement, and of a camera, as standard deviations
_TAPE, _HEIGHT = 0.005, 0.01  # metres
_CORNER = 0.3  # pixels
_PAPER = 0.005  # of a tag's size: printers stretch, and paper curls
_CENTRE, _DISTORTION = 0.03, np.array([0.3, 0.05])  # in half diagonals of the picture
# Where each unknown lies among the parameters
_TURN, _PLACE, _FOCAL, _OFFSET, _BEND, _SIZE = slice(3), slice(3, 6), 6, slice(7, 9), slice(9, 11), 11


class View(NamedTuple):
    size: tuple[int, int]  # of the picture
    corners: Array  # four pixels for each tag
    places: Array  # of their middles
    height: float | None  # of the camera

    def without(self, indices: list[int]) -> "View":
        return self._replace(corners=np.delete(self.corners, indices, 0), places=np.delete(self.places, indices))


class Fit:
    def __init__(self, view: View, parameters: Array) -> None:
        self.view, self.parameters = view, parameters
        reach = math.hypot(*view.size) / 2
        column, row = (np.array(view.size) - 1) / 2 + reach * parameters[_OFFSET]
        focal = reach * math.exp(np.clip(parameters[_FOCAL], -9, 9))
        self.lens = Lens(view.size, (column, row), tuple(parameters[_BEND]))
        self.position, self.tag_size = parameters[_PLACE], float(parameters[_SIZE])
        self._rays = np.array([[focal, 0, column], [0, focal, row], [0, 0, 1]]) @ cv2.Rodrigues(parameters[_TURN])[0]

    @property
    def projection(self) -> Array:
        return np.column_stack([self._rays, -self._rays @ self.position])

    def placed(self, pixels: Array, height: float = 0) -> Array:
        """Return what pixels show on a level plane."""
        straight = self.lens.straightened(pixels)
        rays = np.stack([straight.real, straight.imag, np.ones(pixels.shape)], -1) @ np.linalg.inv(self._rays).T
        x, y, z = self.position
        return np.asarray(complex(x, y) + (rays[..., 0] + 1j * rays[..., 1]) * (height - z) / rays[..., 2])

    def residuals(self) -> Array:
        """Each is in standard deviations. A tag may lie at any angle, but all are squares of one size."""
        view, parameters = self.view, self.parameters
        corners = self.placed(view.corners)
        middles, turns = fit_square(corners)
        warps = (corners - middles[:, None]) * np.abs(turns[:, None]) / turns[:, None] / self.tag_size - SQUARE
        ahead, left = view.corners @ SQUARE.real, view.corners @ SQUARE.imag  # each tag's sides, in pixels
        in_pixels = warps.real * ahead[:, None] + warps.imag * left[:, None]
        # A far tag's pixels are large.
        spread = np.hypot(_TAPE, _CORNER * np.abs(turns) / np.minimum(np.abs(ahead), np.abs(left)))
        blur = np.hypot(_CORNER, _PAPER * np.abs(ahead))[:, None]
        measured = np.concatenate([(middles - view.places) / spread, (in_pixels / blur).ravel()])
        height = (self.position[2] - view.height) / _HEIGHT if view.height else 0
        priors = [height, parameters[_FOCAL], *parameters[_OFFSET] / _CENTRE, *parameters[_BEND] / _DISTORTION]
        return np.concatenate([measured.real, measured.imag, priors])

    @property
    def cost(self) -> float:
        return float(np.nan_to_num(np.sum(self.residuals() ** 2), nan=math.inf, posinf=math.inf))

    @property
    def misses(self) -> Array:
        """How far each tag is from its place in the layout, in metres."""
        return np.asarray(np.abs(self.placed(self.view.corners).mean(axis=1) - self.view.places))

    def uncertainty(self, pixels: Array, height: float) -> Array:
        """Return the root-mean-square error to expect in `placed`."""
        steps = [Fit(self.view, self.parameters + step) for step in 1e-6 * np.eye(len(self.parameters))]
        residuals = self.residuals()
        jacobian = np.array([each.residuals() - residuals for each in steps]).T
        shifts = np.array([each.placed(pixels, height) - self.placed(pixels, height) for each in steps])
        variances = np.sum(shifts.conj() * (np.linalg.pinv(jacobian.T @ jacobian) @ shifts), axis=0).real
        return np.asarray(np.sqrt(variances * max(1, self.cost / (7 * len(self.view.places) - 6))))


def fit(view: View, tag_size: float) -> Fit | None:
    """Return None if no camera above the floor could see the tags so."""
    with np.errstate(all="ignore"):  # a bad guess may look along the floor
        guess = min(_guesses(view, tag_size), key=lambda each: each.cost, default=None)
        found = _refined(guess) if guess and guess.cost < math.inf else None
    return found if found and found.position[2] > 0 else None


def _guesses(view: View, tag_size: float) -> list[Fit]:
    """Try lenses from very wide to very long, each at the pose that suits it."""
    middle, reach = complex(*view.size) / 2, math.hypot(*view.size) / 2
    points = np.column_stack([view.places.real, view.places.imag, np.zeros(len(view.places))])
    guesses = []
    for bend in (0, -0.3):
        lens = Lens(view.size, (middle.real, middle.imag), (bend, 0))
        pixels = (lens.straightened(view.corners).mean(axis=1) - middle) / reach
        for focal in np.geomspace(0.4, 10, 15):
            rays = np.column_stack([pixels.real, pixels.imag]) / focal
            try:
                is_found, turn, shift = cv2.solvePnP(points, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
            except cv2.error:  # its points are too close together
                continue
            if is_found and (position := -cv2.Rodrigues(turn)[0].T @ shift)[2] > 0:
                guesses.append(Fit(view, np.r_[turn.ravel(), position.ravel(), np.log(focal), 0, 0, bend, 0, tag_size]))
    return guesses


def _refined(guess: Fit) -> Fit:
    def residuals(parameters: Array) -> Array:
        return Fit(guess.view, parameters).residuals()

    return Fit(guess.view, least_squares(residuals, guess.parameters, x_scale="jac", ftol=1e-6, max_nfev=40).x)
