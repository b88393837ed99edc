"""Turns readings that come at their own rates into evenly spaced samples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from peis_components.people.maps.information import Array

_PARTS = 16  # of one value, such as the channels of a nose


@dataclass
class _Slot:
    """The readings of one signal in one period."""

    total: float = 0
    count: int = 0
    last: float = math.nan
    is_on: bool = False


class Sampler:
    """A sample is the mean of a period's readings, or the last reading if there were none.

    An on/off signal counts as on if it was reported so at any time in the period, so that no short pulse is lost.
    """

    def __init__(self, period: float, length: int, start: float) -> None:
        self._period = period
        self._length = length
        self._start = start
        self._signals: dict[str, dict[str, dict[int, _Slot]]] = {}  # by source, name and period

    def note(self, source: str, value: Any, time: float) -> None:
        """Take a reading. Whatever it lacks is unknown from then on, so None says that the source is lost."""
        parts, signals = dict(_numbers(source, value)), self._signals.setdefault(source, {})
        index = max(0, math.floor((time - self._start) / self._period))
        for name in [*signals, *(each for each in parts if each not in signals)][:_PARTS]:
            slot = signals.setdefault(name, {}).setdefault(index, _Slot())
            slot.last = parts.get(name, math.nan)
            if math.isfinite(slot.last):
                slot.total += slot.last
                slot.count += 1
                slot.is_on |= slot.last is True

    def samples(self, now: float) -> dict[str, tuple[str, Array]]:
        """Return each signal's source and its latest whole periods, and forget the older ones."""
        end = math.floor((now - self._start) / self._period)
        first, table = max(0, end - self._length), {}
        for source, signals in list(self._signals.items()):
            for name, slots in list(signals.items()):
                for index in sorted(each for each in slots if each < first)[:-1]:
                    del slots[index]
                held = slots[min(slots)].last if min(slots) < first else math.nan
                row = np.empty(end - first)
                for index in range(first, end):
                    slot = slots.get(index)
                    row[index - first] = held if not (slot and slot.count) else slot.is_on or slot.total / slot.count
                    held = slot.last if slot else held
                if np.isfinite(row).any():
                    table[name] = source, row
                elif max(slots) < first:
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
