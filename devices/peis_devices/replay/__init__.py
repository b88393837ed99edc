"""Plays a sensor log as typed outputs."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from msgspec import Meta, Struct
from peis_components.tables import cells
from peis_components.tables.rows import Row, column_name, read_rows
from peis_components.tables.times import is_newest_first, seconds

import peis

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
        if not rows:
            raise peis.Invalid(f"{self.file} has no rows")
        times = dict(zip((line for line, _ in rows), self._times(rows, timing), strict=True))
        self._initial: dict[peis.Output, Any] = {}
        readings = [reading for series in self.outputs for reading in self._readings(series, rows)]
        direction = -1 if is_newest_first(list(times.values())) else 1  # which also orders the rows of one moment
        readings.sort(key=lambda reading: (times[reading[0]], direction * reading[0]))
        start = min(times.values())
        self._script = [(times[line] - start, output, value) for line, output, value in readings]

    async def run(self) -> None:
        now = asyncio.get_running_loop().time
        length = self._script[-1][0]
        lap = length + (length / len(self._script) or self.period or 1)
        started = now()
        for output, value in self._initial.items():
            output.put(value)
        for number in itertools.count() if self.loop else [0]:
            for offset, output, value in self._script:
                await asyncio.sleep(started + (number * lap + offset) / self.speed - now())
                if output.port.event:
                    await output.emit(value)
                else:
                    output.put(value)

    @contextmanager
    def _locating(self, rows: Sequence[Row]) -> Iterator[None]:
        try:
            yield
        except cells.BadCell as error:
            raise peis.Invalid(f"{self.file}:{rows[error.index][0]}: {error}") from None

    def _times(self, rows: list[Row], timing: list[str]) -> list[float]:
        if self.period:
            return [index * self.period for index in range(len(rows))]
        timing = timing or next((names for names in _TIME_COLUMNS if set(names) <= rows[0][1].keys()), [])
        if not timing:
            raise peis.Invalid(f"{self.file} has no column of times. Name it with `time`, or give a `period`.")
        stamps = [[row.get(name) for name in timing] for _, row in rows]
        with self._locating(rows):
            for index, parts in enumerate(stamps):
                if any(map(cells.is_missing, parts)):
                    raise cells.BadCell(index, "the row has no time")
            joined = [parts[0] if len(parts) == 1 else " ".join(map(str, parts)) for parts in stamps]
            naming = {column_name(name) for each in self.outputs for name in (each.by, *each.where) if name}
            sources = [tuple(str(row.get(name)).casefold() for name in naming) for _, row in rows]
            return seconds(joined, sources, self.time_unit, self.date_order, self.decimal, self._zone())

    def _zone(self) -> ZoneInfo | None:
        if self.timezone is None:
            return None
        names = {name.casefold(): name for name in available_timezones()}
        if self.timezone.casefold() not in names:
            raise peis.Invalid(f'there is no `timezone` "{self.timezone}". Give a name such as Europe/Berlin, or UTC.')
        return ZoneInfo(names[self.timezone.casefold()])

    def _is_missing(self, cell: Any, as_text: bool) -> bool:
        return cells.is_missing(cell, as_text) or any(cells.is_mark(cell, mark) for mark in self.missing)

    def _readings(self, series: Series, rows: list[Row]) -> Iterator[tuple[int, peis.Output, Any]]:
        self.ontology.check(series.type)
        column, by = column_name(series.column), column_name(series.by or "")
        where = {column_name(name): str(value).casefold() for name, value in series.where.items()}
        as_text = self.ontology.shape(series.type) not in ("number", "boolean")
        rows = [
            (line, row)
            for line, row in rows
            if not self._is_missing(row.get(column), as_text)
            and all(str(row.get(name)).casefold() == value for name, value in where.items())
        ]
        if not rows:
            narrowed = " with that `where`" if where else ""
            raise peis.Invalid(f'{self.file} has no values in the column "{series.column}"{narrowed}')
        outputs: dict[str, peis.Output] = {}
        counted = Counter(str(row.get(by)) for _, row in rows).most_common()
        spellings = {text.casefold(): text for text, _ in reversed(counted)}  # the commonest letter case
        with self._locating(rows):
            values = self._values(series, [row[column] for _, row in rows])
            for index, (line, row) in enumerate(rows):
                if by and row.get(by) in (None, ""):
                    raise cells.BadCell(index, f'the row has no "{series.by}"')
                which = spellings[str(row[by]).casefold()] if by else ""
                if which not in outputs:
                    outputs[which] = self._declare(series, which)
                yield line, outputs[which], values[index]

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

    def _values(self, series: Series, column: list[Any]) -> Sequence[Any]:
        shape = self.ontology.shape(series.type)
        if shape == "boolean":
            return cells.booleans(column)
        if shape != "number":
            return [str(cell) for cell in column] if shape == "text" else column
        values = []
        for index, (number, written) in enumerate(cells.numbers(column, self.decimal)):
            try:
                unit = written or series.unit
                values.append(self.ontology.in_unit_of(series.type, number, unit) if unit else number)
            except peis.Invalid as error:
                raise cells.BadCell(index, str(error)) from None
        return values
