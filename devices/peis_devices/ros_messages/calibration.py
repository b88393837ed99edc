"""A camera's `CameraInfo`, which makes an image a `CameraFrame`, and a depth image a `DepthFrame`."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

import peis
from peis_devices.ros_messages.images import Array, is_depth, opencv

_GREY = 32  # levels to a metre, in the picture of a depth image


@dataclass(frozen=True)
class Calibration:
    k: tuple[float, ...]
    d: tuple[float, ...]
    p: tuple[float, ...]
    model: str
    corner: tuple[int, int]  # of the part of the sensor that is read out
    size: tuple[int, int]
    binning: tuple[int, int]

    @classmethod
    def of(cls, info: Any) -> Self | None:
        """Return None for a camera that has not been calibrated."""
        # ROS 1 spells these in capitals.
        k, d, p = (tuple(map(float, getattr(info, x if hasattr(info, x) else x.upper()))) for x in "kdp")
        if not (k[0] > 0 and k[4] > 0 and np.isfinite([*k, *d, *p]).all()):
            return None
        part = info.roi
        size = (part.width, part.height) if part.width and part.height else (info.width, info.height)
        binning = info.binning_x or 1, info.binning_y or 1
        return cls(k, d, p, info.distortion_model, (part.x_offset, part.y_offset), size, binning)

    def frame(self, pixels: Array, is_rectified: bool) -> dict[str, Any]:
        """Take the lens's distortion out, as a projection cannot say it. The projection is from the optical frame."""
        width, height = (whole // each for whole, each in zip(self.size, self.binning, strict=True))
        if pixels.shape[:2] != (height, width):
            raise peis.Invalid(f"its camera info is for {width} by {height} pixels, and the image has another size")
        if is_rectified and self.p[0]:
            projection = self._in_image(np.reshape(self.p, (3, 4)))
        else:
            projection = np.c_[self._in_image(np.reshape(self.k, (3, 3))), np.zeros(3)]
            if any(self.d) and not is_rectified:
                pixels = self._undistorted(pixels)
        if not is_depth(pixels):
            return {"pixels": pixels, "projection": projection}
        shades = np.fmax(255 - pixels * _GREY, 0).astype(np.uint8)  # a depth image has no intensities of its own
        return {"depth": pixels, "pixels": shades, "projection": projection}

    def _in_image(self, matrix: Array) -> Array:
        (left, top), (across, down) = self.corner, self.binning
        return np.asarray([[1 / across, 0, -left / across], [0, 1 / down, -top / down], [0, 0, 1]] @ matrix)

    def _undistorted(self, pixels: Array) -> Array:
        cv2, maps = opencv(), _undistortion(self, pixels.shape[1], pixels.shape[0])
        if is_depth(pixels):  # between a near and a far pixel there is nothing
            return np.asarray(cv2.remap(pixels, *maps, cv2.INTER_NEAREST, borderValue=np.nan))
        return np.asarray(cv2.remap(pixels, *maps, cv2.INTER_LINEAR))


@functools.lru_cache(8)
def _undistortion(camera: Calibration, width: int, height: int) -> tuple[Array, Array]:
    cv2, k = opencv(), camera._in_image(np.reshape(camera.k, (3, 3)))
    if camera.model == "equidistant":
        lens, d = cv2.fisheye, camera.d[:4]
    elif camera.model in ("plumb_bob", "rational_polynomial"):
        lens, d = cv2, camera.d
    else:
        raise peis.Invalid(f'its distortion model "{camera.model}" is not known')
    x, y = lens.initUndistortRectifyMap(k, np.array(d), np.eye(3), k, (width, height), cv2.CV_32FC1)
    return x, y
