"""`use: camera`: a webcam, a video file or a stream, through OpenCV."""

import asyncio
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

_PATIENCE = 5000  # milliseconds for which a stream may give nothing

Row = tuple[float, float, float, float]


class Capture:
    """OpenCV's capture, which must not be closed while another thread reads it."""

    def __init__(self, source: int | str, width: int | None) -> None:
        self._source, self._width = source, width
        self._capture = cv2.VideoCapture()
        self._lock = threading.Lock()

    def open(self) -> float | None:
        """Return its frames a second, or 0 if it does not say; None if it cannot be opened."""
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _PATIENCE, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _PATIENCE]
        with self._lock:
            if re.match(r"\w+://", str(self._source)):
                self._capture.open(str(self._source), cv2.CAP_FFMPEG, timeouts)
            else:
                self._capture.open(self._source)
            return max(0, self._capture.get(cv2.CAP_PROP_FPS)) if self._capture.isOpened() else None

    def grab(self) -> bool:
        with self._lock:
            return self._capture.grab()

    def pixels(self) -> tuple[Any, float]:
        """Return the grabbed frame as RGB, and how much it was scaled by."""
        with self._lock:
            is_read, frame = self._capture.retrieve()
        if not is_read:
            return None, 1
        scale = 1.0
        if self._width and self._width < frame.shape[1]:
            scale = self._width / frame.shape[1]
            size = self._width, max(1, round(frame.shape[0] * scale))
            frame = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), scale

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

    def setup(self) -> None:
        properties: dict[str, Any] = {"room": self.room} if self.room else {}
        self._image = self.add("image", peis.Output("Image", **properties))
        self._frames = self.add("frames", peis.Output("CameraFrame", **properties)) if self.projection else None

    async def run(self) -> None:
        text = str(self.source)
        source = int(text) if text.isdecimal() else os.path.expanduser(text)
        # A stream's path may be its secret too, so only its host is ever shown.
        stream = re.search(r"(\w+://)(?:.*@)?([^/?#\s]*)", text, re.S)
        shown = re.sub(r".*@|=.*", "...", "".join(stream.groups()) if stream else text)
        if isinstance(source, int):
            shown = f"the camera {source}"
        is_file = isinstance(source, str) and not stream and Path(source).is_file()
        capture = Capture(source, self.width)
        try:
            while True:
                if (rate := await self.blocking(capture.open)) is None:
                    is_missing = isinstance(source, str) and not stream and not Path(source).exists()
                    raise peis.Error(
                        f"there is no file {shown} in {Path.cwd()}" if is_missing else f"cannot open {shown}"
                    )
                if not (await self._play(capture, 1 / (rate or self.rate) if is_file else 0) and is_file):
                    raise peis.Error(f"{shown} gives no more frames")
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
                pixels, scale = await self.blocking(capture.pixels)
                if pixels is not None:
                    self._image.put(pixels)
                    if self._frames:
                        projection = np.array(self.projection) * [[scale], [scale], [1]]
                        self._frames.put({"pixels": pixels, "projection": projection, "time": time.time()})
        await asyncio.sleep(period)
        return count
