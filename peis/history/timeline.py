"""Time that never steps.

All that is kept is ordered and aged by *ticks*: microseconds that count on from one run to the next, and stand still in
between. An *era* is a stretch of ticks over which the time of day kept pace, so each start and each step begins one.
"""

import bisect
import math
import time
from collections.abc import Callable
from typing import NamedTuple

from peis.history.moments import Ago

SECOND = 1_000_000

_STEP = SECOND // 4
_STEADY = 0.02  # seconds within which both clocks must have been read, for their difference to count


class Era(NamedTuple):
    first: int
    last: int
    offset: int  # the time of day in microseconds, less the tick
    run: int  # the first tick of its writer's run

    def time(self, tick: int) -> float:
        return (tick + self.offset) / SECOND

    def tick(self, time: float) -> int:
        """Return the tick at a time of day, which may lie outside the era."""
        return round(max(-1e11, min(time, 1e12)) * SECOND) - self.offset

    def moved(self, by: int) -> "Era":
        return Era(self.first + by, self.last + by, self.offset - by, self.run + by)


class Clock:
    """A writer's ticks. They count from zero, as only the file knows where the last run ended."""

    def __init__(self, steady: Callable[[], float], of_day: Callable[[], float] = time.time) -> None:
        self._steady, self._of_day = steady, of_day
        self._began = steady()
        self.eras = [Era(0, 0, round(of_day() * SECOND), 0)]

    def take(self, count: int = 1) -> int:
        """Return the first of some ticks that nothing else gets."""
        now, of_day, era = self._steady(), self._of_day(), self.eras[-1]
        elapsed = round((now - self._began) * SECOND)
        tick, offset = max(elapsed, era.last + 1), round(of_day * SECOND) - elapsed
        if abs(offset - era.offset) > _STEP and self._steady() - now < _STEADY:
            self.eras[-1] = era._replace(last=tick - 1)
            self.eras.append(era := Era(tick, tick, offset, 0))
        self.eras[-1] = Era(era.first, tick + count - 1, era.offset, 0)
        return tick


class Span(NamedTuple):
    era: Era
    first: int
    last: int


class Gap(NamedTuple):
    """Times of day of which nothing is known."""

    since: float
    until: float
    is_step: bool  # the clock jumped over them; otherwise nothing ran
    is_stall: bool = False  # or the file could not be written


class Timeline:
    def __init__(self, eras: list[Era], goes_on: bool, is_stalled: bool) -> None:
        self.eras, self._goes_on, self.is_stalled = eras, goes_on, is_stalled
        self._firsts = [era.first for era in eras]

    def era_of(self, tick: int) -> Era:
        return self.eras[max(0, bisect.bisect_right(self._firsts, tick) - 1)]

    def spans(self, since: float, until: float) -> list[Span]:
        """Return the ticks at which the clock read from one time to another, in their true order."""
        recent, found = self.recent(since, until), []
        for era in self.eras:
            first, last = max(era.first, min(era.tick(since), recent)), min(era.last, era.tick(until))
            if first <= last:
                found.append(Span(era, first, last))
        return found

    def recent(self, since: float, until: float) -> int:
        """Return the tick from which on all belongs to a span such as "the last hour", whatever the clock read."""
        if isinstance(since, Ago) and until == math.inf and self.eras:
            return max(self.eras[-1].run + 1, self.eras[-1].tick(since))
        return 2**62

    def at(self, time: float) -> int | None:
        """Return the last tick at which the clock read this time, or the nearest before it."""
        begun = [era for era in self.eras if era.tick(time) >= era.first]
        era = max(begun, key=lambda era: (min(time, era.time(era.last)), era.first), default=None)
        return min(era.last, era.tick(time)) if era else None

    def gaps(self) -> list[Gap]:
        pairs = zip(self.eras, self.eras[1:], strict=False)
        found = [Gap(one.time(one.last), next.time(next.first), one.run == next.run) for one, next in pairs]
        if self.eras and (self.is_stalled or not self._goes_on):
            found.append(Gap(self.eras[-1].time(self.eras[-1].last), math.inf, is_step=False, is_stall=self.is_stalled))
        return [gap for gap in found if gap.since < gap.until]

    def gap_at(self, time: float) -> Gap | None:
        if any(era.first <= era.tick(time) <= era.last for era in self.eras):
            return None
        return next((gap for gap in reversed(self.gaps()) if gap.since < time < gap.until), None)
