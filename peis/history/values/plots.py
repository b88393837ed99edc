"""One address over equal steps of time."""

import functools
import math

from msgspec import Struct

from peis.history.timeline import SECOND, Span
from peis.history.values import rows
from peis.history.values.rows import EVENT, SKIPPED, STATE, THINNED, Cell, Row

_BARS = "▁▂▃▄▅▆▇█"


class Point(Struct):
    """True counts as 1 and false as 0. A step in which no number was known has no minimum, mean or maximum."""

    time: float  # at which the step begins
    min: float | None = None
    mean: float | None = None
    max: float | None = None
    count: int = 0  # of the values and events that came
    seconds: float = 0  # for which a value stood


class Plot:
    def __init__(self, first: float, last: float, points: int) -> None:
        self._first, self._step = first, max(last - first, 1e-3) / points
        self._lows, self._highs = [math.inf] * points, [-math.inf] * points
        self._sums, self._weights, self._seconds = [0.0] * points, [0.0] * points, [0.0] * points
        self._counts = [0] * points

    def add(self, span: Span, held: Row | None, found: list[Row]) -> None:
        """Take the rows of a span, and the one that stood as it began. Each stands until the next."""
        found = [row for row in found if row[1] != SKIPPED]
        if held:
            found.insert(0, (span.first, held[1], held[2]))
        # From here on, time is counted in steps.
        origin, scale = span.era.tick(self._first), 1 / (self._step * SECOND)
        places = [(row[0] - origin) * scale for row in found] + [(span.last - origin) * scale]
        # A year has tens of thousands of rows, most of which lie within one step.
        last = len(self._counts) - 1
        for number, (_, kind, cell) in enumerate(found):
            start, end, count = places[number], places[number + 1], 1
            if kind == THINNED:
                low, mean, high, count = rows.summary_of(cell)
            elif kind in (STATE, EVENT):
                low = mean = high = _number(cell) if type(cell) is bytes else cell  # type: ignore[assignment]
            else:
                continue
            index, end = int(start) if start < last else last, start if kind == EVENT else end
            if number or not held:
                self._counts[index] += count
            while index < last and end >= index + 1:
                self._weigh(index, index + 1 - start, low, mean, high)
                start = index = index + 1
            self._weigh(index, end - start, low, mean, high)

    def _weigh(self, index: int, share: float, low: float, mean: float | None, high: float) -> None:
        """Count a value for its share of a step."""
        self._seconds[index] += share * self._step
        if mean is not None:
            weight = share or 1e-12  # events have no length, and count alike
            self._weights[index] += weight
            self._sums[index] += mean * weight
            if low < self._lows[index]:
                self._lows[index] = low
            if high > self._highs[index]:
                self._highs[index] = high

    def points(self) -> list[Point]:
        found = []
        for index, (low, high) in enumerate(zip(self._lows, self._highs, strict=True)):
            point = Point(self._first + index * self._step, count=self._counts[index], seconds=self._seconds[index])
            if low <= high:
                mean = self._sums[index] / self._weights[index]
                point.min, point.mean, point.max = low, max(low, min(mean, high)), high
            found.append(point)
        return found


@functools.lru_cache(256)
def _number(cell: Cell) -> int | None:
    value = rows.value_of(cell)
    return int(value) if isinstance(value, bool) else None


def overall(plot: list[Point]) -> tuple[float, float, float] | None:
    """Return the minimum, the mean and the maximum, if there were numbers."""
    known = [(p.min, p.mean, p.max, p.seconds or p.count * 1e-12) for p in plot if p.mean is not None]
    if not known:
        return None
    lows, means, highs, weights = zip(*known, strict=True)
    total = sum(weights) or 1
    return min(lows), sum(mean * (weight / total) for mean, weight in zip(means, weights, strict=True)), max(highs)


def sparkline(plot: list[Point]) -> str:
    """Draw the means or, of what is no number, how much came. A blank is a step of which nothing is known."""
    heights = [point.mean for point in plot]
    if all(height is None for height in heights):
        heights = [point.count if point.count or point.seconds else None for point in plot]
    known = [height / 2 for height in heights if height is not None]  # halved, so that no difference overflows
    low, extent = min(known, default=0), max(known, default=0) - min(known, default=0)
    return "".join(
        " " if height is None else _BARS[round((height / 2 - low) / extent * (len(_BARS) - 1)) if extent else 0]
        for height in heights
    )
