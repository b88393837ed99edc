"""The component that keeps values and events. It has no inputs, so no task ever runs anything for its sake."""

import asyncio
from contextlib import ExitStack, closing

from peis.errors import Error
from peis.history.archive import take_turn
from peis.history.settings import Keeping
from peis.history.tap import Tap, Update
from peis.history.values import rows
from peis.history.values.rows import Cell
from peis.history.values.selection import Selection, without_secrets
from peis.history.values.store import Item, Series, Store
from peis.history.writer import Writer
from peis.runtime import system
from peis.runtime.component.component import Component
from peis.runtime.system import Advert, Status
from peis.space import values, wire
from peis.space.wire import Record

LARGEST = 1024  # bytes of a value

_WAITING = 200_000  # values, for a disk that is slow or full
_ADDRESSES = 200_000  # whose ports are remembered
_QUIET = 60.0  # seconds between two warnings of skipping


class Historian(Component):
    keeping: Keeping = Keeping()

    async def run(self) -> None:
        me, store = self.me, Store(self.me.ecology, self.keeping)
        self._selection = Selection(self.keeping)
        self._series: dict[str, Series | None] = {}
        self._lineages: dict[str, tuple[str, ...]] = {}  # remembered, as an owner's ports go before its values do
        self._versions = 0, 0
        self._left_out: set[str] = set()  # the addresses that we have warned of
        self._held: set[str] = set()  # those whose state is in the history now
        self._skipped: dict[str, tuple[Series, int, tuple[int, Cell] | None]] = {}  # with the last that found no room
        self._untold, self._told_at = 0, -_QUIET
        while not (turn := take_turn(store.file.path)):
            self.outage = "another `peis up` on this machine keeps the history"
            me.put(system.KEEPING, False)
            await asyncio.sleep(1)
        self.outage = ""
        with turn, ExitStack() as stack:
            self._writer = Writer[Item](store, me.node.now, _WAITING, self._say, self._own_up)
            self._adverts = stack.enter_context(closing(me.view(f"*/{system.FUNCTIONALITY}", type=Advert).open()))
            self._statuses = stack.enter_context(closing(me.view(f"*/{system.STATUS}", type=Status).open()))
            tap = stack.enter_context(closing(Tap(me, self._selection.patterns, LARGEST, self._take)))
            await tap.synced()
            me.put(system.KEEPING, True)
            await self._writer.run()

    def _say(self, news: str) -> None:
        self.outage = self._writer.problem
        self.log.warning("%s", news)

    def _take(self, updates: list[Update]) -> None:
        versions = self._adverts.version, self._statuses.version
        if versions != self._versions or len(self._series) > _ADDRESSES:
            self._versions = versions
            self._series.clear()
        writer = self._writer
        if self._skipped and writer.has_room:
            self._own_up()
        first = writer.clock.take(2 * len(updates))
        for number, (record, missed) in enumerate(updates):
            address, tick = record.address, first + 2 * number
            series = self._series[address] if address in self._series else self._look_up(address)
            if series is None:
                continue
            if record.kind == wire.STATE and series.is_steady != (is_steady := record.written != record.stamp):
                series = self._series[address] = series._replace(is_steady=is_steady)
            row = self._row(record)
            if not writer.has_room or address in self._skipped:
                _, count, last = self._skipped.get(address, (series, 0, None))
                self._skipped[address] = series, count + missed + bool(row and last), row or last
                continue
            if missed:
                writer.pending.append((tick, series, rows.SKIPPED, missed))
                self._untold += missed
            if row:
                writer.pending.append((tick + 1, series, *row))

    def _own_up(self) -> None:
        """Once there is room again, note how many were skipped, and what each address was left with."""
        writer, now = self._writer, self.me.node.now()
        while self._skipped and writer.has_room:
            series, count, last = self._skipped.pop(next(iter(self._skipped)))
            if count:
                writer.pending.append((writer.clock.take(), series, rows.SKIPPED, count))
                self._untold += count
            if last:
                writer.pending.append((writer.clock.take(), series, *last))
        if self._untold and now >= self._told_at + _QUIET:
            self.log.warning("skipped %s values, which came faster than they could be kept", f"{self._untold:,}")
            self._untold, self._told_at = 0, now

    def _row(self, record: Record) -> tuple[int, Cell] | None:
        if record.kind == wire.COUNT:
            return None
        if record.kind in (wire.STATE, wire.EVENT) and (cell := self._cell(record)) is not None:
            if record.kind == wire.EVENT:
                return rows.EVENT, cell
            self._held.add(record.address)
            return rows.STATE, cell
        if record.kind == wire.EVENT or record.address not in self._held:
            return None
        self._held.remove(record.address)
        return rows.DELETED, None

    def _cell(self, record: Record) -> Cell:
        if not record.data or record.is_over(LARGEST):
            self._leave_out(record.address, f"its values of more than {LARGEST:,} bytes")
            return None
        payload = record.data, record.buffers
        try:
            value = values.decode(*payload)
            clean = without_secrets(value)
            return rows.as_cell(clean, payload if clean is value else values.encode(clean))
        except (Error, RecursionError):
            self._leave_out(record.address, "its values that cannot be read")
            return None

    def _look_up(self, address: str) -> Series | None:
        owner, _, key = address.partition("/")
        runner = owner + system.PROXY if f"{owner}{system.PROXY}/{system.FUNCTIONALITY}" in self._adverts else owner
        advert, status = (
            self._adverts.get(f"{runner}/{system.FUNCTIONALITY}"),
            self._statuses.get(f"{runner}/{system.STATUS}"),
        )
        series: Series | None = Series(address)
        lineage: tuple[str, ...] = ()
        for port in advert.functionality.outputs if advert else ():
            if advert and port.key == key:
                ontology = self.ontology.with_classes(advert.functionality.types)
                series = Series(address, port.bind(status.bound if status else {}), port.unit(ontology))
                lineage = ontology.lineage(port.type)
        if lineage:
            self._lineages[address] = lineage
        if not self._selection.keeps(address, self._lineages.get(address, ())):
            series = None
        elif self._selection.is_secret(address):
            self._leave_out(address, "it, as it is named like a secret. Name it under `include` to keep it")
            series = None
        self._series[address] = series
        return series

    def _leave_out(self, address: str, what: str) -> None:
        if address not in self._left_out and len(self._left_out) < _ADDRESSES:
            self._left_out.add(address)
            self.log.info("%s: leaving out %s", address, what)
