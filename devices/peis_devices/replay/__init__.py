"""Plays a sensor log as typed outputs."""

import asyncio
import heapq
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
_Reading = tuple[float, int, int, Any]  # its time, its place among those of one moment, its port's number, its value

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

    def folded(self, names: Iterable[str]) -> Iterable[tuple[str, ...]]:
        columns = [map(str.casefold, map(str, self.columns[name])) for name in names]
        return zip(*columns, strict=True) if columns else itertools.repeat((), len(self.lines))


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
        direction = -1 if is_newest_first(times) else 1
        self._script = Sorted(itertools.chain(*(self._readings(each, log, times, direction) for each in self.outputs)))

    async def run(self) -> None:
        now = asyncio.get_running_loop().time
        length = self._script.last[0] - self._start
        lap = length + (length / len(self._script) or self.period or 1)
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
            parts = [log.columns[name] for name in timing]
            gaps = (itertools.compress(itertools.count(), map(cells.is_missing, part)) for part in parts)
            for index in heapq.merge(*gaps):
                raise cells.BadCell(index, "the row has no time")
            stamps = parts[0]
            if len(parts) > 1:
                stamps = Packed(map(" ".join, zip(*(map(str, part) for part in parts), strict=True)))
            naming = {column_name(name) for each in self.outputs for name in (each.by, *each.where) if name}

            def sources() -> Sequence[tuple[str, ...]]:
                return Packed(log.folded(naming))

            return seconds(stamps, sources, self.time_unit, self.date_order, self.decimal, self._zone())

    def _zone(self) -> ZoneInfo | None:
        if self.timezone is None:
            return None
        names = {name.casefold(): name for name in available_timezones()}
        if self.timezone.casefold() not in names:
            raise peis.Invalid(f'there is no `timezone` "{self.timezone}". Give a name such as Europe/Berlin, or UTC.')
        return ZoneInfo(names[self.timezone.casefold()])

    def _chosen(self, series: Series, log: _Log) -> Sequence[bool]:
        """Tell for each row whether it has a value of a series."""
        where = {column_name(name): str(value).casefold() for name, value in series.where.items()}
        as_text = self.ontology.shape(series.type) not in ("number", "boolean")
        wanted, marks = tuple(where.values()), self.missing
        return Packed(
            found == wanted
            and not cells.is_missing(cell, as_text)
            and not (marks and any(cells.is_mark(cell, mark) for mark in marks))
            for cell, found in zip(log.columns[column_name(series.column)], log.folded(where), strict=True)
        )

    def _readings(self, series: Series, log: _Log, times: Sequence[float], direction: int) -> Iterator[_Reading]:
        self.ontology.check(series.type)
        is_chosen = self._chosen(series, log)
        if not any(is_chosen):
            narrowed = " with that `where`" if series.where else ""
            raise peis.Invalid(f'{self.file} has no values in the column "{series.column}"{narrowed}')
        is_all = all(is_chosen)

        def chosen(items: Iterable[T]) -> Iterable[T]:
            return items if is_all else itertools.compress(items, is_chosen)

        column = log.columns[column_name(series.column)]
        by = log.columns[column_name(series.by)] if series.by else Packed(itertools.repeat("all", len(column)))
        counted = Counter(map(str, chosen(by))).most_common()
        spellings = {text.casefold(): text for text, _ in reversed(counted)}  # the commonest letter case
        ports: dict[str, int] = {}  # by any spelling
        with self._locating(lambda index: next(itertools.islice(chosen(log.lines), index, None))):
            values = self._values(series, column if is_all else Packed(chosen(column)))
            rows = zip(chosen(times), chosen(log.lines), chosen(by), values, strict=True)
            for index, (time, line, name, value) in enumerate(rows):
                if name is None or name == "":
                    raise cells.BadCell(index, f'the row has no "{series.by}"')
                if (name := str(name)) not in ports:
                    if (which := spellings[name.casefold()]) not in ports:
                        ports[which] = len(self._ports)
                        self._ports.append(self._declare(series, which))
                    ports[name] = ports[which]
                yield time, direction * line, ports[name], value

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
