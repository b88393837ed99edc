"""The recent values of one transform, and its value at any time among them."""

import bisect
import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peis.ontology.frames import PATIENCE
from peis.reasons import Kind, Reason, because
from peis.runtime.frames.geometry import Matrix, matrix_of

_SECONDS, _MOST = 10.0, 10_000  # that are kept
_ROUNDING = 1e-6


class _Sample(NamedTuple):
    time: float
    translation: NDArray[np.float64]
    rotation: NDArray[np.float64]


class History:
    def __init__(self, address: str) -> None:
        self._address = address
        self._samples: deque[_Sample] = deque(maxlen=_MOST)
        self._stamp = -math.inf  # of the newest, on our clock
        self._fault = because(Kind.ABSENT, address=address)
        self.fixed: Matrix | None = None

    def add(self, value: Any, stamp: float) -> None:
        try:
            time, translation, rotation = _read(value)
        except ValueError as error:  # the samples around it still hold
            self.fixed, self._fault = None, because(Kind.NO_TRANSFORM, address=self._address, detail=error)
            return
        samples = self._samples
        if time is None:
            samples.clear()
            self.fixed = matrix_of(translation, rotation)
            return
        while samples and samples[-1].time >= time:  # its clock was set back, as when a bag starts again
            samples.pop()
        samples.append(_Sample(time, translation, rotation))
        while samples[0].time < time - _SECONDS:
            samples.popleft()
        self.fixed, self._stamp = None, stamp

    def clear(self) -> None:
        self._samples.clear()
        self.fixed, self._fault = None, because(Kind.ABSENT, address=self._address)

    def at(self, time: float | None, now: float) -> Matrix | Reason:
        """Return the matrix from the child to the parent, or why there is none. With no time, take the newest."""
        samples = self._samples
        if self.fixed is not None:
            return self.fixed
        if not samples:
            return self._fault
        if time is None:
            if now - self._stamp > PATIENCE:
                return because(Kind.STALE, address=self._address, seconds=PATIENCE)
            time = samples[-1].time
        index = bisect.bisect_left(samples, time - _ROUNDING, key=lambda each: each.time)
        if index == len(samples):
            return because(Kind.NOT_SO_LATE, address=self._address)
        before, after = samples[index - 1], samples[index]
        if after.time <= time + _ROUNDING:
            return matrix_of(after.translation, after.rotation)
        if index == 0 or after.time - before.time > PATIENCE + _ROUNDING:
            return because(Kind.NOT_SO_EARLY, address=self._address)
        share = (time - before.time) / (after.time - before.time)
        translation = before.translation + share * (after.translation - before.translation)
        return matrix_of(translation, _slerp(before.rotation, after.rotation, share))


def _read(value: Any) -> tuple[float | None, NDArray[np.float64], NDArray[np.float64]]:
    try:
        translation, rotation = (np.array(value[name], dtype=float) for name in ("translation", "rotation"))
        time = None if value.get("time") is None else float(value["time"])
    except (TypeError, KeyError, ValueError, IndexError):
        raise ValueError("it needs numbers as its translation, rotation and time") from None
    if (translation.shape, rotation.shape) != ((3,), (4,)):
        raise ValueError("its translation must be x, y and z, and its rotation x, y, z and w")
    if not all(map(math.isfinite, (time or 0, *translation, *rotation))):
        raise ValueError("it holds a number that is not finite")
    length = math.hypot(*rotation)
    if abs(length - 1) > 0.05:
        raise ValueError("its rotation is no unit quaternion")
    return time, translation, rotation / length


def _slerp(start: NDArray[np.float64], end: NDArray[np.float64], share: float) -> NDArray[np.float64]:
    """Turn at a steady rate, by the shorter way."""
    cosine = float(start @ end)
    angle = math.acos(min(1, abs(cosine)))
    if angle < 1e-7:
        return start
    weights = math.sin((1 - share) * angle), math.copysign(math.sin(share * angle), cosine)
    return (weights[0] * start + weights[1] * end) / math.sin(angle)
