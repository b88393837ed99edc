"""Keeps the journal, inside the supervisor: so it is there before any device starts, and after the last has stopped."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from typing import IO, Any, Self

import msgspec
from msgspec.structs import replace

from peis.errors import Error
from peis.history.archive import take_turn
from peis.history.journal.store import Item, Store, Topic
from peis.history.settings import Bounds
from peis.history.tap import Tap, Update
from peis.history.timeline import SECOND
from peis.history.writer import Writer
from peis.operate.text import as_json
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.trail import Ring
from peis.runtime.redaction import HIDDEN, without
from peis.runtime.reports import Report
from peis.runtime.system import Act, Advert, Device, Presence, Status
from peis.space import values, wire
from peis.space.wire import Record

_SOURCES: dict[str, tuple[Topic, Any]] = {
    system.TASK: (Topic.TASK, Report),
    system.STATUS: (Topic.COMPONENT, Status),
    system.FUNCTIONALITY: (Topic.PORTS, Advert),
    system.MEMBER: (Topic.MEMBER, Presence),
    system.DEVICE: (Topic.DEVICE, Device),
    system.AUDIT: (Topic.AUDIT, Act),
    system.PRINTED: (Topic.LOG, tuple[str, str]),
}
_PATTERNS = [f"*/{key}" for key in (system.STATUS, system.FUNCTIONALITY, system.MEMBER)] + [
    f"*/{key}/*" for key in (system.TASK, system.DEVICE, system.AUDIT, system.PRINTED)
]
_FREE_TEXT = ("detail", "value", "outage", "outcome", "condition", "when", "safe")  # where a secret may turn up
_LARGEST = 1 << 20
_WAITING = 50_000  # entries, for a disk that is slow or full; half of them may be printed lines


class Scribe:
    """Enter it with `async with`. Of several supervisors on one machine, one writes for all."""

    def __init__(self, me: Member, echo: Callable[[str, str], None], bounds: Bounds, secrets: Collection[str]) -> None:
        self._me, self._echo, self._secrets = me, echo, secrets
        self._store = Store(me.ecology, bounds)
        self._printed = Ring(me, system.PRINTED)
        self._last: dict[tuple[Topic, str], tuple[str, object]] = {}  # who last spoke of each subject, and the gist
        self._skipped: Counter[Topic] = Counter()

    def configure(self, bounds: Bounds, secrets: Collection[str]) -> None:
        self._store.bound(bounds)
        self._secrets = {*self._secrets, *secrets}  # a process may still run with the old ones

    def echo(self, device: str, line: str) -> None:
        """Pass a printed line on, to the terminal and to every host's journal."""
        self._echo(device, line)
        self._printed.add((device, without(self._secrets, line)))

    async def __aenter__(self) -> Self:
        self._supervising = asyncio.current_task()
        self._task = asyncio.create_task(self._keep())
        await asyncio.sleep(0)  # in which it subscribes
        return self

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()
        with suppress(asyncio.CancelledError):
            await self._task

    async def _keep(self) -> None:
        turn: IO[bytes] | None
        while not (turn := take_turn(self._store.file.path)):
            await asyncio.sleep(1)
        self._writer = Writer(
            self._store, self._me.node.now, _WAITING, lambda news: self.echo("peis", news), self._own_up
        )
        with turn, closing(Tap(self._me, _PATTERNS, _LARGEST, self._take)):
            await self._writer.run()

    def _take(self, updates: list[Update]) -> None:
        for record, missed in updates:
            owner, key, *rest = record.address.split("/")
            topic, type = _SOURCES[key]
            if missed:
                self._skipped[topic] += missed
            with suppress(Error, msgspec.ValidationError, RecursionError):  # anyone may put anything under these keys
                value = self._read(record, type) if record.kind == wire.STATE else None
                if topic in (Topic.AUDIT, Topic.LOG):
                    self._happened(topic, record, value)
                elif value or record.kind in (wire.DELETED, wire.LOST):
                    self._changed(topic, rest[0] if rest else owner, owner, value)

    def _read(self, record: Record, type: Any) -> Any:
        return msgspec.convert(self._clean(values.decode(record.data, record.buffers), False), type)

    def _clean(self, value: Any, is_free: bool) -> Any:
        if isinstance(value, dict):
            return {key: self._clean(each, is_free or key in _FREE_TEXT) for key, each in value.items()}
        if isinstance(value, list):
            return [self._clean(each, is_free) for each in value]
        if is_free and isinstance(value, str):
            return without(self._secrets, value)
        return HIDDEN if is_free and isinstance(value, int) and str(value) in self._secrets else value

    def _happened(self, topic: Topic, record: Record, value: Any) -> None:
        if value:
            subject, data = value if topic is Topic.LOG else (value.address, value)
            origin = f"{record.incarnation:x}.{record.seq:x}"
            self._add(topic, subject, data, max(0, self._me.node.data_now() - record.stamp), origin)

    def _changed(self, topic: Topic, subject: str, owner: str, value: Any) -> None:
        """Note a subject's new state, unless it differs only in what changes all day."""
        if self._supervising and self._supervising.cancelling():
            return  # all is about to go, which the end of the era says
        if topic is Topic.MEMBER and value and not value.listed:
            return
        if isinstance(value, Report) and value.settling:
            return
        like = topic, subject.removesuffix(system.PROXY)
        speaker, last = self._last.get(like, (None, None))
        if value is None:
            if speaker == owner:
                del self._last[like]
                self._add(*like, None)
            return
        value = _essence(value)
        if (gist := _gist(value)) == last or self._add(*like, value):
            self._last[like] = owner, gist

    def _add(self, topic: Topic, subject: str, data: Any, age: float = 0, origin: str | None = None) -> bool:
        writer = self._writer
        if not writer.has_room or (topic is Topic.LOG and len(writer.pending) > _WAITING / 2):
            self._skipped[topic] += 1
            return False
        now = writer.clock.take()
        tick, time = max(0, now - round(age * SECOND)), writer.clock.eras[-1].time(now) - age
        writer.pending.append(
            Item(tick, time, topic, subject, None if data is None else as_json(data).decode(), origin)
        )
        return True

    def _own_up(self) -> None:
        if self._skipped and self._writer.has_room and not self._writer.problem:
            skipped, self._skipped = self._skipped, Counter()
            for topic, count in skipped.items():
                self._add(Topic.SKIPPED, topic, count)


def _essence(value: Any) -> Any:
    match value:
        case Status():
            return replace(value, outputs={}, listening=True)
        case Device():
            return replace(value, adverts=[], pinned={})
        case Advert():
            return value.functionality
    return value


def _gist(value: Any) -> object:
    if not isinstance(value, Report):
        return value
    changes = [replace(each, ago=0) for each in value.changes]
    return replace(value, lost={}, changes=changes, version=0)
