"""A lens that bends straight lines, and how to straighten its pictures."""

import math
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

Side = Annotated[int, Meta(gt=0, le=16384)]

_MARGIN = 0.25  # the most that a straightened picture grows on each side, as a share of its size


class Lens(Struct, frozen=True, forbid_unknown_fields=True):
    """The division model, which also suits wide lenses. Pixels are given as column + i row."""

    size: tuple[Side, Side]
    centre: tuple[float, float]
    distortion: tuple[float, float]

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (*self.centre, *self.distortion))):
            raise ValueError("a lens must be finite numbers")

    def straightened(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Return where a lens with no distortion would show what these pixels show."""
        centre = complex(*self.centre)
        return np.asarray(centre + (pixels - centre) / self._divisor(np.abs(pixels - centre)))

    def bent(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Undo `straightened`. What the lens cannot show is NaN."""
        radii = np.linspace(0, math.hypot(*self.size), 2000)
        divisors = self._divisor(radii)
        is_sound = (divisors > 0.05) & (np.diff(radii / np.maximum(divisors, 0.05), prepend=-1) > 0)
        kept = np.logical_and.accumulate(is_sound)  # far enough out, the model folds back on itself
        offsets = pixels - complex(*self.centre)
        shrinking = np.interp(np.abs(offsets), radii[kept] / divisors[kept], divisors[kept], right=np.nan)
        return np.asarray(complex(*self.centre) + offsets * shrinking)

    def _divisor(self, radii: NDArray[Any]) -> NDArray[Any]:
        squares = (2 * radii / math.hypot(*self.size)) ** 2
        return np.asarray(1 + squares * (self.distortion[0] + squares * self.distortion[1]))


class Straightener:
    """Its pictures grow to hold what the lens squeezed in. `to_pixels` takes straightened pixels to theirs."""

    def __init__(self, lens: Lens, scale: float) -> None:
        size = np.array(lens.size)
        samples = np.linspace(0, size[0] - 1, 33) + 1j * np.linspace(0, size[1] - 1, 33)[:, None]
        spread = lens.straightened(samples).ravel().view(float).reshape(-1, 2)
        low = np.clip(spread.min(axis=0), -_MARGIN * size, _MARGIN * size)
        high = np.clip(spread.max(axis=0), (1 - _MARGIN) * size, (1 + _MARGIN) * size)
        width, height = np.ceil((high - low) * scale).astype(int) + 1
        wanted = complex(*low) + (np.arange(width) + 1j * np.arange(height)[:, None]) / scale
        sources = (lens.bent(wanted) + 0.5 + 0.5j) * scale - 0.5 - 0.5j  # a pixel's number is that of its middle
        self._maps = [np.nan_to_num(each, nan=-9).astype(np.float32) for each in (sources.real, sources.imag)]
        self.to_pixels = np.array([[scale, 0, -scale * low[0]], [0, scale, -scale * low[1]], [0, 0, 1]])

    def apply(self, pixels: NDArray[Any]) -> NDArray[Any]:
        return cv2.remap(pixels, self._maps[0], self._maps[1], cv2.INTER_LINEAR)
