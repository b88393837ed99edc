"""Turns a noisy measurement into a steady alarm."""

import asyncio
import itertools
import math
import statistics
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

import peis

_CHECKS = 20  # in one window, while a level that stands may yet change the alarm
_LONGEST_SILENCE = 300.0  # seconds for which a vote of readings waits for the next one


@dataclass
class _Span:
    level: float
    seconds: float


class _MedianOfTime:
    """Each level weighs as much as the time for which it stood. The clock stops while the sensor is faulty."""

    def __init__(self, seconds: float, thresholds: tuple[float, ...]) -> None:
        self._seconds = seconds
        self._spans: deque[_Span] = deque()
        self._total = 0.0
        self._above = dict.fromkeys(thresholds, 0.0)  # the seconds above each, kept up so that a fast sensor is cheap

    def add(self, level: float) -> None:
        if not self._spans or any((level > each) != (self._spans[-1].level > each) for each in self._above):
            self._spans.append(_Span(level, 0))

    def hold(self, seconds: float) -> None:
        self._lengthen(self._spans[-1], seconds)
        while len(self._spans) > 1 and self._total - self._spans[0].seconds >= self._seconds:
            oldest = self._spans.popleft()
            self._lengthen(oldest, -oldest.seconds)
        self._lengthen(self._spans[0], min(0, self._seconds - self._total))

    def _lengthen(self, span: _Span, seconds: float) -> None:
        span.seconds += seconds
        self._total += seconds
        for threshold in self._above:
            if span.level > threshold:
                self._above[threshold] += seconds

    def is_above(self, threshold: float) -> bool | None:
        above = self._above[threshold]
        if max(above, self._total - above) <= self._seconds / 2:
            return None
        return above > self._seconds / 2


class _MedianOfReadings:
    """Each reading has one vote. Once the next is overdue, the last stands alone: some sensors report only changes."""

    def __init__(self, count: int, seconds: float) -> None:
        self._count = count
        self._seconds = seconds
        self._spans: deque[_Span] = deque(maxlen=count)

    def add(self, level: float) -> None:
        if self._spans and self._is_overdue():
            self._spans.extend([self._spans[-1]] * self._count)
        self._spans.append(_Span(level, 0))

    def hold(self, seconds: float) -> None:
        self._spans[-1].seconds += seconds

    def is_above(self, threshold: float) -> bool | None:
        if self._is_overdue():
            return self._spans[-1].level > threshold
        if len(self._spans) < self._count:
            return None
        return statistics.median(span.level for span in self._spans) > threshold

    def _is_overdue(self) -> bool:
        earlier = itertools.islice(self._spans, len(self._spans) - 1)
        longest = max((span.seconds for span in earlier), default=math.inf)
        return self._spans[-1].seconds > max(self._seconds / 2, min(2 * longest, _LONGEST_SILENCE))


class Alarm(peis.Component):
    """It goes by the median level over some `seconds`, or `readings`, and ends only well below the threshold."""

    above: float
    seconds: Annotated[float, Meta(gt=0, le=86_400)] = 5
    readings: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    margin: Annotated[float, Meta(ge=0)] = 0

    level = peis.Input("Quantity")
    alarm = peis.Output("Detection")

    async def run(self) -> None:
        median = self._median()
        now = asyncio.get_running_loop().time
        is_on: bool | None = None
        level: float | None = None
        counted_until = now()
        while True:
            is_settled = level is None or is_on == (level > self._threshold(is_on))
            t = await self._next(None if is_settled else self.seconds / _CHECKS)
            if level is not None:
                median.hold(now() - counted_until)
            counted_until = now()
            if t:
                level = _as_level(t.value)
            if level is None:
                continue  # a faulty reading neither starts nor ends an alarm
            if t:
                median.add(level)
            verdict = median.is_above(self._threshold(is_on))
            if verdict is None and is_on is None and level <= self.above:
                verdict = False  # there is no need to wait for good news
            if verdict is not None and verdict != is_on:
                is_on = verdict
                self.alarm.put(is_on)

    def _median(self) -> _MedianOfTime | _MedianOfReadings:
        if self.readings:
            return _MedianOfReadings(self.readings, self.seconds)
        return _MedianOfTime(self.seconds, (self.above, self.above - self.margin))

    def _threshold(self, is_on: bool | None) -> float:
        return self.above - self.margin if is_on else self.above

    async def _next(self, timeout: float | None) -> peis.Tuple | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                return await anext(self.level)
        return None


def _as_level(value: Any) -> float | None:
    return value if isinstance(value, int | float) and math.isfinite(value) else None
