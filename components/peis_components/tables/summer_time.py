"""When summer time ends, local clocks show one hour twice. Only the order of a log's rows tells the two apart."""

import functools
import itertools
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from peis_components.tables.cells import BadCell

NO_DATE = datetime(1904, 1, 1)  # stands in for a date or a year that the log leaves out
_REPEATS = "the hour repeats, as when summer time ends."
_HOUR = timedelta(hours=1)
_JITTER = timedelta(minutes=5)  # how much later than its neighbours a reading may have been logged


class Clock:
    """The rows of a log that have local times, in the order in which they were written."""

    def __init__(self, moments: Sequence[datetime], sources: Sequence[Hashable], rows: Sequence[int]) -> None:
        self._moments, self._sources, self._rows = moments, sources, rows
        self._all = {moments[row] for row in rows}

    def refuse_changes(self, zone: tzinfo | None) -> None:
        """Refuse a time that comes again when clocks somewhere went back, unless `zone` can settle it."""
        if zone and zone.utcoffset(None) is not None:  # it never changes
            return
        for earlier, row in [*self._steps_back(self._rows), *self._hourly_repeats(self._rows)]:
            before, after = self._moments[earlier], self._moments[row]
            if before - after >= 2 * _HOUR:
                continue
            if after.year == NO_DATE.year:
                if after.hour == before.hour in (1, 2, 3) and before - after > _JITTER:
                    raise BadCell(row, f"{_REPEATS} Add full dates, or set `timezone` to UTC.")
            elif not zone and any(_is_repeated(before, z) and _is_repeated(after, z) for z in _changing(after.date())):
                raise BadCell(row, f"{_REPEATS} Set `timezone`, such as Europe/Berlin or UTC.")

    def second_time_round(self, zone: tzinfo) -> Iterator[int]:
        """Yield the rows that were written after the clock went back."""
        previous = None
        for day, group in itertools.groupby(self._rows, lambda row: self._night(row, zone)):
            rows = list(group)
            if day and previous and timedelta(0) < previous - self._moments[rows[0]] <= _JITTER:
                yield from rows  # stragglers, after the hour is over
            elif day:
                yield from self._after_change(rows)
            previous = self._moments[rows[-1]]

    def _night(self, row: int, zone: tzinfo) -> date | None:
        return self._moments[row].date() if _is_repeated(self._moments[row], zone) else None

    def _after_change(self, rows: list[int]) -> list[int]:
        steps = {row: self._moments[earlier] - self._moments[row] for earlier, row in self._steps_back(rows)}
        if len(large := [row for row, step in steps.items() if step > _JITTER]) > 1:
            raise BadCell(large[1], "the time goes back twice in the hour when summer time ends. Add offsets from UTC.")
        if steps:
            return rows[rows.index(max(steps, key=steps.__getitem__)) :]
        # With a row an hour, or rows sorted by local time, it never goes back. Each source shows each time twice.
        return [row for _, row in self._repeats(rows)] if any(self._hourly_repeats(rows)) else []

    def _steps_back(self, rows: Sequence[int]) -> Iterator[tuple[int, int]]:
        return ((a, b) for a, b in itertools.pairwise(rows) if self._moments[b] < self._moments[a])

    def _repeats(self, rows: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Yield the first of a source's rows of one time with each in the later half of them."""
        keys = {row: (self._sources[row], self._moments[row]) for row in rows}
        counts, seen = Counter(keys.values()), dict[Hashable, list[int]]()
        for row, key in keys.items():
            earlier = seen.setdefault(key, [])
            if len(earlier) >= counts[key] / 2:
                yield earlier[0], row
            earlier.append(row)

    def _hourly_repeats(self, rows: Sequence[int]) -> Iterator[tuple[int, int]]:
        hourly = [row for row in rows if not self._all.isdisjoint(_hours_around(self._moments[row]))]
        return self._repeats(hourly)


def _hours_around(moment: datetime) -> tuple[datetime, ...]:
    return (moment - _HOUR, moment + _HOUR) if moment.second == moment.microsecond == 0 else ()


def _is_repeated(moment: datetime, zone: tzinfo) -> bool:
    first, second = zone.utcoffset(moment), zone.utcoffset(moment.replace(fold=1))
    return first is not None and second is not None and first > second


@functools.cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones()]


@functools.cache
def _changing(day: date) -> list[ZoneInfo]:
    """The zones whose clocks change on a day."""
    first, last = datetime.combine(day, time.min), datetime.combine(day, time.max.replace(fold=1))
    return [zone for zone in _zones() if zone.utcoffset(first) != zone.utcoffset(last)]
