"""A velocity from noisy places that come at any rate."""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_FEWEST = 3  # readings in a fit, if they are not too far apart
_MOST = 200  # in a window; a faster source is thinned out
_RAYLEIGH_MEDIAN = math.sqrt(2 * math.log(2))


class Motion(NamedTuple):
    """A straight line through the latest readings."""

    time: float  # the middle of the readings, which is when `place` and `velocity` held
    place: Array
    velocity: Array
    noise: float  # the standard error of each part of a reading
    error: float  # and of the velocity

    @property
    def speed(self) -> float:
        return math.hypot(*self.velocity)

    def place_at(self, time: float) -> Array:
        return np.asarray(self.place + self.velocity * (time - self.time))


class Track:
    """Fits the readings of the last `window` seconds. It starts afresh after a `gap`, or a leap over `top_speed`.

    It goes back further, as far as the `gap`, if that is what it takes to have a velocity within some `error`.
    """

    def __init__(self, window: float, gap: float, top_speed: float, error: float = math.inf) -> None:
        self._error = error
        self._window = window
        self._gap = gap
        self._top_speed = top_speed
        self._readings: deque[tuple[float, float, float]] = deque()
        self._scatter: deque[float] = deque(maxlen=50)  # how far each reading lay off the line through its neighbours
        self.time = -math.inf

    def add(self, time: float, place: Sequence[float]) -> None:
        """A reading that is no number, or that a newer one overtook, counts for nothing."""
        x, y = place
        elapsed = time - self.time
        if not all(map(math.isfinite, (time, x, y))) or -self._gap < elapsed < self._window / _MOST:
            return
        readings = self._readings
        reach = self._top_speed * max(elapsed, self._window / 4)
        if readings and (abs(elapsed) >= self._gap or math.dist((x, y), readings[-1][1:]) > reach):
            readings.clear()
        readings.append((time, x, y))
        self.time = time
        if len(readings) >= 3:
            self._note_scatter()
        while len(readings) > _FEWEST and self._is_spare(time - readings[0][0]):
            readings.popleft()

    def _is_spare(self, age: float) -> bool:
        """Say whether the oldest reading is."""
        if age <= 1.01 * self._window:
            return False
        if age >= self._gap or math.isinf(self._error):
            return True
        times = np.array(self._readings)[1:, 0]
        return self._noise() <= self._error * math.sqrt(len(times) * times.var())

    def _noise(self) -> float:
        return statistics.median(self._scatter) / _RAYLEIGH_MEDIAN  # a median, as turns are no noise

    def _note_scatter(self) -> None:
        (t0, x0, y0), (t1, x1, y1), (t2, x2, y2) = (self._readings[index] for index in (-3, -2, -1))
        share = (t1 - t0) / (t2 - t0)
        off = math.hypot(x1 - x0 - share * (x2 - x0), y1 - y0 - share * (y2 - y0))
        self._scatter.append(off / math.hypot(1, share, 1 - share))

    def motion(self) -> Motion | None:
        """Return None until there are readings enough."""
        if len(self._readings) < _FEWEST or self.time - self._readings[0][0] < self._window / 2:
            return None
        readings = np.array(self._readings)
        middle = readings.mean(axis=0)
        times, places = readings[:, 0] - middle[0], readings[:, 1:] - middle[1:]
        spread = times @ times
        noise = self._noise()
        return Motion(float(middle[0]), middle[1:], times @ places / spread, noise, noise / math.sqrt(spread))
