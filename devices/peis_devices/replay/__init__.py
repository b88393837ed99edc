"""Plays a sensor log as typed outputs."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from msgspec import Meta, Struct
from peis_components.tables import cells
from peis_components.tables.packed import Packed, Sorted, batches
from peis_components.tables.rows import Row, column_name, read_rows
from peis_components.tables.times import is_newest_first, seconds

import peis

T = TypeVar("T")

_TIME_COLUMNS = (["date", "time"], ["timestamp"], ["time"], ["datetime"], ["date"], ["last changed"], ["ts"], ["t"])


class Series(Struct, forbid_unknown_fields=True):
    type: str
    column: str
    key: str | None = None
    properties: dict[str, str | int] = {}
    by: str | None = None  # one output for each value of this column, which also becomes a property
    where: dict[str, str | int] = {}
    unit: str | None = None
    event: bool = False
    initial: Any = None


class _Log(NamedTuple):
    """The columns of a log that are used."""

    lines: Packed[int]
    columns: dict[str, Packed[Any]]

    @classmethod
    def of(cls, rows: Iterable[Row], names: set[str]) -> "_Log":
        log = cls(Packed(), {name: Packed() for name in names})
        for batch in batches(rows):
            log.lines.extend([line for line, _ in batch])
            for name, column in log.columns.items():
                column.extend([row.get(name) for _, row in batch])
        return log

    def rows(self, names: list[str]) -> Iterable[tuple[Any, ...]]:
        columns = [self.columns[name] for name in names]
        return zip(*columns, strict=True) if names else itertools.repeat((), len(self.lines))


class Replay(peis.Component):
    file: Path
    outputs: Annotated[list[Series], Meta(min_length=1)]
    columns: list[str] = []
    time: str | list[str] | None = None
    period: Annotated[float, Meta(gt=0)] | None = None
    speed: Annotated[float, Meta(gt=0)] = 1.0
    loop: bool = False
    encoding: str = "utf-8-sig"
    time_unit: Literal["d", "h", "min", "s", "ms", "us", "ns"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    timezone: str | None = None
    missing: list[str | float] = []  # more marks for a missing value, such as -200

    def setup(self) -> None:
        """Read the whole log now, so that `peis check` finds a bad row before anything runs."""
        timing = [column_name(each) for each in ([self.time] if isinstance(self.time, str) else self.time or [])]
        named = (name for each in self.outputs for name in (each.column, each.by, *each.where) if name)
        needed = {*timing, *map(column_name, named)}
        rows = read_rows(self.file, self.encoding, self.columns, needed)
        if not (first := next(rows, None)):
            raise peis.Invalid(f"{self.file} has no rows")
        if not (timing or self.period):
            timing = next((names for names in _TIME_COLUMNS if set(names) <= first[1].keys()), [])
        try:
            log = _Log.of(itertools.chain([first], rows), {*needed, *timing})
        except RecursionError:
            raise peis.Invalid(f"{self.file} has a value that is nested too deep") from None
        times = self._times(log, timing)
        self._start = min(times)
        self._ports: list[peis.Output] = []
        self._initial: dict[peis.Output, Any] = {}
        self._count, self._length = 0, 0.0
        self._script = Sorted(self._readings(log, times))

    async def run(self) -> None:
        now = asyncio.get_running_loop().time
        lap = self._length + (self._length / self._count or self.period or 1)
        started = now()
        for output, value in self._initial.items():
            output.put(value)
        for number in itertools.count() if self.loop else [0]:
            for time, _, port, value in self._script:
                await asyncio.sleep(started + (number * lap + (time - self._start)) / self.speed - now())
                if (output := self._ports[port]).port.event:
                    await output.emit(value)
                else:
                    output.put(value)

    @contextmanager
    def _locating(self, line_of: Callable[[int], int]) -> Iterator[None]:
        try:
            yield
        except cells.BadCell as error:
            raise peis.Invalid(f"{self.file}:{line_of(error.index)}: {error}") from None

    def _times(self, log: _Log, timing: list[str]) -> Sequence[float]:
        if self.period:
            return Packed(index * self.period for index in range(len(log.lines)))
        if not timing:
            raise peis.Invalid(f"{self.file} has no column of times. Name it with `time`, or give a `period`.")
        with self._locating(log.lines.__getitem__):
            for index, parts in enumerate(log.rows(timing)):
                if any(map(cells.is_missing, parts)):
                    raise cells.BadCell(index, "the row has no time")
            stamps = log.columns[timing[0]]
            if len(timing) > 1:
                stamps = Packed(" ".join(map(str, parts)) for parts in log.rows(timing))
            naming = {column_name(name) for each in self.outputs for name in (each.by, *each.where) if name}
            sources = Packed(map(_folded, log.rows(list(naming))))
            return seconds(stamps, sources, self.time_unit, self.date_order, self.decimal, self._zone())

    def _zone(self) -> ZoneInfo | None:
        if self.timezone is None:
            return None
        names = {name.casefold(): name for name in available_timezones()}
        if self.timezone.casefold() not in names:
            raise peis.Invalid(f'there is no `timezone` "{self.timezone}". Give a name such as Europe/Berlin, or UTC.')
        return ZoneInfo(names[self.timezone.casefold()])

    def _is_missing(self, cell: Any, as_text: bool) -> bool:
        return cells.is_missing(cell, as_text) or any(cells.is_mark(cell, mark) for mark in self.missing)

    def _readings(self, log: _Log, times: Sequence[float]) -> Iterator[tuple[float, int, int, Any]]:
        """Yield each one's time, its place among those of one moment, the number of its port, and its value."""
        direction = -1 if is_newest_first(times) else 1
        for series in self.outputs:
            for time, line, port, value in self._readings_of(series, log, times):
                self._count += 1
                self._length = max(self._length, time - self._start)
                yield time, direction * line, port, value

    def _readings_of(self, series: Series, log: _Log, times: Sequence[float]) -> Iterator[tuple[float, int, int, Any]]:
        self.ontology.check(series.type)
        where = {column_name(name): str(value).casefold() for name, value in series.where.items()}
        as_text, wanted = self.ontology.shape(series.type) not in ("number", "boolean"), tuple(where.values())
        column = log.columns[column_name(series.column)]
        by = log.columns[column_name(series.by)] if series.by else itertools.repeat("all")
        is_chosen = Packed(
            (not where or _folded(found) == wanted) and not self._is_missing(cell, as_text)
            for cell, found in zip(column, log.rows(list(where)), strict=True)
        )

        def chosen(items: Iterable[T]) -> Iterator[T]:
            return itertools.compress(items, is_chosen)

        if not any(is_chosen):
            narrowed = " with that `where`" if where else ""
            raise peis.Invalid(f'{self.file} has no values in the column "{series.column}"{narrowed}')
        counted = Counter(map(str, chosen(by))).most_common()
        spellings = {text.casefold(): text for text, _ in reversed(counted)}  # the commonest letter case
        ports: dict[str, int] = {}
        with self._locating(lambda index: next(itertools.islice(chosen(log.lines), index, None))):
            values = self._values(series, Packed(chosen(column)))
            rows = zip(chosen(times), chosen(log.lines), chosen(by), values, strict=True)
            for index, (time, line, name, value) in enumerate(rows):
                if name in (None, ""):
                    raise cells.BadCell(index, f'the row has no "{series.by}"')
                which = spellings[str(name).casefold()]
                if which not in ports:
                    ports[which] = len(self._ports)
                    self._ports.append(self._declare(series, which))
                yield time, line, ports[which], value

    def _declare(self, series: Series, which: str) -> peis.Output:
        properties: dict[str, Any] = dict(series.properties)
        key = series.key or peis.escape(series.column)
        if series.by:
            properties[series.by] = which
            key = f"{key}/{peis.escape(which)}"
        output = self.add(key, peis.Output(series.type, event=series.event, **properties))
        if series.initial is not None and not series.event:
            self._initial[output] = series.initial
        return output

    def _values(self, series: Series, column: Sequence[Any]) -> Iterable[Any]:
        shape = self.ontology.shape(series.type)
        if shape == "boolean":
            return cells.booleans(column)
        if shape == "number":
            return self._numbers(series, column)
        return map(str, column) if shape == "text" else column

    def _numbers(self, series: Series, column: Sequence[Any]) -> Iterator[float]:
        for index, (number, written) in enumerate(cells.numbers(column, self.decimal)):
            try:
                unit = written or series.unit
                yield self.ontology.in_unit_of(series.type, number, unit) if unit else number
            except peis.Invalid as error:
                raise cells.BadCell(index, str(error)) from None


def _folded(row: Iterable[Any]) -> tuple[str, ...]:
    return tuple([str(cell).casefold() for cell in row])
