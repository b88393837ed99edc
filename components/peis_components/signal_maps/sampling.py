"""Turns readings that come at their own rates into evenly spaced samples."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np

from peis_components.signal_maps.information import Array

_PARTS = 16  # of one value, such as the channels of a nose


class _Signal:
    """For each period in which there were readings: its number, its sample, and the value that holds after it."""

    def __init__(self) -> None:
        self._periods, self._samples, self._held = array("d"), array("d"), array("d")
        self._total, self._count, self._is_on = 0.0, 0, False

    def note(self, period: int, value: float) -> None:
        """A reading that is older than the last counts for the last one's period."""
        if not self._periods or period > self._periods[-1]:
            self._periods.append(period)
            self._samples.append(self._held[-1] if self._held else math.nan)
            self._held.append(value)
            self._total, self._count, self._is_on = 0.0, 0, False
        self._held[-1] = value
        if math.isfinite(value):
            self._total += value
            self._count += 1
            self._is_on |= value is True
            self._samples[-1] = 1 if self._is_on else self._total / self._count

    def samples(self, first: int, end: int) -> Array:
        """Return those of a range of periods, and forget what is too old to bear on it."""
        old = max(0, bisect_right(self._periods, first) - 1)
        del self._periods[:old], self._samples[:old], self._held[:old]
        wanted, periods = np.arange(first, end), np.array(self._periods)
        latest = np.searchsorted(periods, wanted, side="right") - 1
        row = np.where(periods[latest] == wanted, np.array(self._samples)[latest], np.array(self._held)[latest])
        return np.where(latest < 0, math.nan, row)

    def is_silent_since(self, period: int) -> bool:
        return self._periods[-1] < period


class Sampler:
    """A sample is the mean of a period's readings, or the last reading if there were none.

    An on/off signal counts as on if it was reported so at any time in the period, so that no short pulse is lost.
    """

    def __init__(self, period: float, length: int, start: float) -> None:
        self._period = period
        self._length = length
        self._start = start
        self._signals: dict[str, dict[str, _Signal]] = {}  # by source and name

    def note(self, source: str, value: Any, time: float) -> None:
        """Take a reading. Whatever it lacks is unknown from then on, so None says that the source is lost."""
        parts, signals = dict(_numbers(source, value)), self._signals.setdefault(source, {})
        index = max(0, math.floor((time - self._start) / self._period))
        for name in [*signals, *(each for each in parts if each not in signals)][:_PARTS]:
            if name not in signals:
                signals[name] = _Signal()
            signals[name].note(index, parts.get(name, math.nan))

    def samples(self, now: float) -> dict[str, tuple[str, Array]]:
        """Return each signal's source and its latest whole periods, and forget the older ones."""
        end = math.floor((now - self._start) / self._period)
        first, table = max(0, end - self._length), {}
        for source, signals in list(self._signals.items()):
            for name, signal in list(signals.items()):
                row = signal.samples(first, end)
                if np.isfinite(row).any():
                    table[name] = source, row
                elif signal.is_silent_since(first):
                    del signals[name]
            if not signals:
                del self._signals[source]
        return table


def _numbers(source: str, value: Any) -> Iterator[tuple[str, float]]:
    """A number or a boolean is one signal. A list or a record has one for each such part, but for its time."""
    if isinstance(value, np.ndarray) and value.ndim == 1:
        value = value[:_PARTS].tolist()
    if isinstance(value, list):
        value = dict(enumerate(value[:_PARTS]))
    if isinstance(value, dict):
        parts = ((f"{source}.{key}", each) for key, each in value.items() if key != "time")
        yield from ((name, each) for name, each in parts if isinstance(each, int | float))
    elif isinstance(value, int | float):
        yield source, value
