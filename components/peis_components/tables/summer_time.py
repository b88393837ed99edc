"""When summer time ends, local clocks show one hour twice. Only the order of a log's rows tells the two apart."""

import bisect
import functools
import itertools
from array import array
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from peis_components.tables.cells import BadCell
from peis_components.tables.packed import Sorted

Source = tuple[str, ...]  # what tells a sensor from the others in its log
_Step = tuple[datetime, int, datetime]  # the time before a row, the row, and its own time

NO_DATE = datetime(1904, 1, 1)  # stands in for a date or a year that the log leaves out
_REPEATS = "the hour repeats, as when summer time ends."
_HOUR = timedelta(hours=1)
_MINUTE = timedelta(minutes=1)
_END_OF_DAY = time.max.replace(fold=1)
_JITTER = timedelta(minutes=5)  # how much later than its neighbours a reading may have been logged


class Clock:
    """The rows of a log that have local times, in the order in which they were written."""

    def __init__(self, moments: Sequence[datetime], sources: Callable[[], Sequence[Source]]) -> None:
        self._moments, self._sources = moments, functools.cache(sources)

    def _local(self) -> Iterator[tuple[int, datetime]]:
        return ((row, moment) for row, moment in enumerate(self._moments) if not moment.tzinfo)

    @functools.cached_property
    def _on_the_minute(self) -> Sorted[tuple[datetime, Source, int]]:
        rows = enumerate(zip(self._moments, self._sources(), strict=True))
        return Sorted((moment, source, row) for row, (moment, source) in rows if _is_on_the_minute(moment))

    @functools.cached_property
    def _minutes(self) -> Sequence[int]:
        moments = itertools.groupby(moment for moment, _, _ in self._on_the_minute)
        return array("q", ((moment - NO_DATE) // _MINUTE for moment, _ in moments))

    def _may_have_doubles(self) -> bool:
        """Most logs have none, which is quicker to show than to look for them."""
        if not any(map(_is_on_the_minute, self._moments)):
            return False
        rows = zip(self._moments, self._sources(), strict=True)
        hashes = np.fromiter((hash(row) for row in rows if not row[0].second), np.int64)
        hashes.sort()
        return bool((hashes[1:] == hashes[:-1]).any())

    def _doubled(self) -> list[int]:
        """Return the rows at which a source gives a whole minute again that some zone's clocks show twice."""
        rows = []
        for (moment, _), group in itertools.groupby(self._on_the_minute, lambda each: each[:2]):
            same = [row for _, _, row in group]
            if len(same) > 1 and any(_is_repeated(moment, zone) for zone in _changing(moment.date())):
                rows += same
        return sorted(rows)

    def refuse_changes(self, zone: tzinfo | None) -> None:
        """Refuse a time that comes again when clocks somewhere went back, unless `zone` can settle it."""
        if zone and zone.utcoffset(None) is not None:  # it never changes
            return
        repeats = self._hourly_repeats(self._doubled()) if not zone and self._may_have_doubles() else []
        for before, row, after in itertools.chain(_steps_back(enumerate(self._moments)), repeats):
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
        for day, group in itertools.groupby(self._local(), lambda each: _night(each[1], zone)):
            kept = deque(group, maxlen=None if day else 1)
            if day and previous and timedelta(0) < previous - kept[0][1] <= _JITTER:
                yield from (row for row, _ in kept)  # stragglers, after the hour is over
            elif day:
                yield from self._after_change(dict(kept))
            previous = kept[-1][1]

    def _after_change(self, moments: dict[int, datetime]) -> list[int]:
        rows = list(moments)
        steps = {row: before - after for before, row, after in _steps_back(moments.items())}
        if len(large := [row for row, step in steps.items() if step > _JITTER]) > 1:
            raise BadCell(large[1], "the time goes back twice in the hour when summer time ends. Add offsets from UTC.")
        if steps:
            return rows[rows.index(max(steps, key=steps.__getitem__)) :]
        # With a row an hour, or rows sorted by local time, it never goes back. Each source shows each time twice.
        return [row for _, row, _ in self._repeats(rows)] if any(self._hourly_repeats(rows)) else []

    def _repeats(self, rows: Sequence[int]) -> Iterator[_Step]:
        """Yield the later half of a source's rows of one time."""
        keys = {row: (self._sources()[row], self._moments[row]) for row in rows}
        counts, seen = Counter(keys.values()), Counter[Hashable]()
        for row, key in keys.items():
            if seen[key] >= counts[key] / 2:
                yield key[1], row, key[1]
            seen[key] += 1

    def _hourly_repeats(self, rows: Sequence[int]) -> Iterator[_Step]:
        return self._repeats([row for row in rows if self._is_hourly(self._moments[row])])

    def _is_hourly(self, moment: datetime) -> bool:
        """Tell whether the log has the same minute of the hour before or after."""
        minute = (moment - NO_DATE) // _MINUTE
        return _is_on_the_minute(moment) and any(
            bisect.bisect_left(self._minutes, each) < bisect.bisect_right(self._minutes, each)
            for each in (minute - 60, minute + 60)
        )


def _steps_back(rows: Iterable[tuple[int, datetime]]) -> Iterator[_Step]:
    before = datetime.min
    for row, after in rows:
        if not after.tzinfo:
            if after < before:
                yield before, row, after
            before = after


def _is_on_the_minute(moment: datetime) -> bool:
    return moment.second == moment.microsecond == 0 and not moment.tzinfo


def _night(moment: datetime, zone: tzinfo) -> date | None:
    day = moment.date()
    return day if _changes(day, zone) and _is_repeated(moment, zone) else None


def _is_repeated(moment: datetime, zone: tzinfo) -> bool:
    first, second = zone.utcoffset(moment), zone.utcoffset(moment.replace(fold=1))
    return first is not None and second is not None and first > second


@functools.cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones()]


@functools.lru_cache(64)
def _changes(day: date, zone: tzinfo) -> bool:
    return zone.utcoffset(datetime.combine(day, time.min)) != zone.utcoffset(datetime.combine(day, _END_OF_DAY))


@functools.cache
def _changing(day: date) -> list[ZoneInfo]:
    """The zones whose clocks change on a day."""
    return [zone for zone in _zones() if _changes(day, zone)]
