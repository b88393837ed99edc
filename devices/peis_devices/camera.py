"""`use: camera`: a webcam, a video file or a stream, through OpenCV."""

import asyncio
import functools
import os
import re
import threading
import time
from pathlib import Path
from typing import Annotated, Any

# FFmpeg and OpenCV print a stream's address, password and all, when it fails.
os.environ |= {"OPENCV_FFMPEG_LOGLEVEL": "-8", "OPENCV_LOG_LEVEL": "SILENT"}

import cv2
import numpy as np
from msgspec import Meta

import peis
from peis_devices.calibration.lens import Lens, Straightener

_PATIENCE = 5000  # milliseconds for which a stream may give nothing

Row = tuple[float, float, float, float]


class Capture:
    """OpenCV's capture, which must not be closed while another thread reads it."""

    def __init__(self, source: int | str, width: int | None) -> None:
        text = str(source)
        self._source, self._width = int(text) if text.isdecimal() else os.path.expanduser(text), width
        # A stream's path may be its secret too, so only its host is ever shown.
        stream = re.search(r"(\w+://)(?:.*@)?([^/?#\s]*)", text, re.S)
        self.shown = re.sub(r".*@|=.*", "...", "".join(stream.groups()) if stream else text)
        if isinstance(self._source, int):
            self.shown = f"the camera {self._source}"
        self._path = Path(self._source) if isinstance(self._source, str) and not stream else None
        self.is_file = bool(self._path and self._path.is_file())
        self.size = 0, 0  # the width and the height of its last frame, unscaled
        self._capture = cv2.VideoCapture()
        self._lock = threading.Lock()

    def open(self) -> float:
        """Return its frames a second, or 0 if it does not say."""
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _PATIENCE, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _PATIENCE]
        with self._lock:
            if re.match(r"\w+://", str(self._source)):
                self._capture.open(str(self._source), cv2.CAP_FFMPEG, timeouts)
            else:
                self._capture.open(self._source)
            if self._capture.isOpened():
                return max(0, self._capture.get(cv2.CAP_PROP_FPS))
        if self._path and not self._path.exists():
            raise peis.Error(f"there is no file {self.shown} in {Path.cwd()}")
        raise peis.Error(f"cannot open {self.shown}")

    def grab(self) -> bool:
        with self._lock:
            return self._capture.grab()

    def pixels(self, output: peis.Output | None = None) -> tuple[Any, float]:
        """Return the grabbed frame as RGB, in memory that `output` lends, and how much it was scaled by."""
        with self._lock:
            is_read, frame = self._capture.retrieve()
        if not is_read:
            return None, 1
        scale, self.size = 1.0, frame.shape[1::-1]
        if self._width and self._width < frame.shape[1]:
            scale = self._width / frame.shape[1]
            size = self._width, max(1, round(frame.shape[0] * scale))
            frame = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
        convert = functools.partial(cv2.cvtColor, frame, cv2.COLOR_BGR2RGB)
        return output.lend((*frame.shape[:2], 3), frame.dtype, convert) if output else convert(), scale

    def close(self) -> None:
        with self._lock:
            self._capture.release()


class Camera(peis.Component):
    source: int | str = 0
    room: str | None = None
    rate: Annotated[float, Meta(gt=0)] = 30
    width: Annotated[int, Meta(gt=0)] | None = None
    loop: bool = False
    projection: tuple[Row, Row, Row] | None = None
    lens: Lens | None = None

    def setup(self) -> None:
        if self.lens and not self.projection:
            raise peis.Invalid('"lens" needs the "projection" that `peis calibrate` printed with it')
        self._straightener: Straightener | None = None
        properties: dict[str, Any] = {"room": self.room} if self.room else {}
        self._image = self.add("image", peis.Output("Image", **properties))
        self._frames = self.add("frames", peis.Output("CameraFrame", **properties)) if self.projection else None

    async def run(self) -> None:
        capture = Capture(self.source, self.width)
        try:
            while True:
                rate = await self.blocking(capture.open)
                count = await self._play(capture, 1 / (rate or self.rate) if capture.is_file else 0)
                if not (count and capture.is_file):
                    raise peis.Error(f"{capture.shown} gives no more frames")
                if not self.loop:
                    return
        finally:
            await self.blocking(capture.close)

    async def _play(self, capture: Capture, period: float) -> int:
        """Take every frame, or a stream would fall behind, and publish as many as `rate` allows."""
        now = asyncio.get_running_loop().time
        began = due = now()
        count = 0
        while await self.blocking(capture.grab):
            await asyncio.sleep(began + count * period - now())
            count += 1
            if now() >= due:
                due = max(due + 1 / self.rate, now() - 0.5 / self.rate)
                taken = time.time()
                pixels, scale = await self.blocking(capture.pixels, self._image)
                if pixels is not None:
                    self._image.put(pixels)
                    if self._frames:
                        self._frames.put(await self._frame(pixels, scale, capture) | {"time": taken})
        await asyncio.sleep(period)
        return count

    async def _frame(self, pixels: Any, scale: float, capture: Capture) -> dict[str, Any]:
        if not self.lens:
            return {"pixels": pixels, "projection": np.array(self.projection) * [[scale], [scale], [1]]}
        if capture.size != self.lens.size:
            now, then = ("{} by {}".format(*size) for size in (capture.size, self.lens.size))
            raise peis.Error(f"{capture.shown} gives {now} pixels, but was calibrated at {then}. Calibrate it again.")
        if not self._straightener:
            self._straightener = await self.blocking(Straightener, self.lens, scale)
        projection = self._straightener.to_pixels @ np.array(self.projection)
        return {"pixels": await self.blocking(self._straightener.apply, pixels), "projection": projection}
