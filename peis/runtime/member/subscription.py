"""Tuples as users see them, and the `async for` that delivers them."""

import asyncio
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from peis.errors import Error, Invalid, Refused
from peis.runtime.member.node import Node
from peis.runtime.member.skips import Skips
from peis.space import limits
from peis.space.values import decode
from peis.space.wire import DELETED, EVENT, LOST, STATE, Record


class Tuple:
    """One update: state, an event, a deletion, or a bare notice that events were `missed`."""

    __slots__ = ("_clock", "_record", "missed", "value")

    def __init__(self, record: Record, missed: int, clock: Callable[[], float]) -> None:
        self._record = record
        self._clock = clock
        self.missed = missed
        self.value: Any = decode(record.data, record.buffers) if record.data else None

    @property
    def address(self) -> str:
        return self._record.address

    @property
    def owner(self) -> str:
        return self._record.address.partition("/")[0]

    @property
    def key(self) -> str:
        return self._record.address.partition("/")[2]

    @property
    def incarnation(self) -> int:
        return self._record.incarnation

    @property
    def seq(self) -> int:
        return self._record.seq

    @property
    def count(self) -> int:
        """For an event or a notice, how many events its owner has sent at this address so far."""
        return self._record.count

    @property
    def age(self) -> float:
        """Seconds since the owner wrote it, or since its oldest cause was measured, as of now."""
        return max(0.0, self._clock() - self._record.stamp)

    @property
    def is_steady(self) -> bool:
        """Whether its owner vouches for it until it changes, so that its age stays 0."""
        return self._record.stamp != self._record.written

    @property
    def stood(self) -> float:
        """As `age`, but for a steady value the seconds since it was put."""
        return max(0.0, self._clock() - self._record.written)

    @property
    def is_state(self) -> bool:
        return self._record.kind == STATE

    @property
    def is_event(self) -> bool:
        return self._record.kind == EVENT

    @property
    def deleted(self) -> bool:
        return self._record.kind in (DELETED, LOST)

    @property
    def lost(self) -> bool:
        return self._record.kind == LOST

    def __repr__(self) -> str:
        kind = ("state", "deleted", "event", "notice", "lost")[self._record.kind]
        value = f" = {self.value!r}" if self.is_state or self.is_event else ""
        return f"<{kind} {self.address}{value}{f', missed {self.missed}' if self.missed else ''}>"


Causes = Tuple | Iterable[Tuple | None] | Mapping[str, Tuple] | None


def age_given(age: float, cause: Causes, now: float) -> float:
    """Return how old a new value is: as old as is said, or as its oldest cause."""
    if age and not (isinstance(age, int | float) and 0 < age < math.inf):
        raise Invalid(f"age must be a number of seconds, from 0 up, not {age!r}")
    causes: Any = cause.values() if isinstance(cause, Mapping) else cause
    for each in causes if isinstance(causes, Iterable) else [causes]:
        if isinstance(each, Tuple):
            age = max(age, now - each._record.stamp)
        elif each is not None:
            raise Invalid(f"a cause is a tuple as it was received, or several, not {cause!r:.60}")
    return age


class Bell:
    """Wakes whoever waits now. Cheaper than asyncio.Event, and there is nothing to clear."""

    __slots__ = ("_futures",)

    def __init__(self) -> None:
        self._futures: list[asyncio.Future[None]] = []

    def ring(self) -> None:
        if futures := self._futures:
            self._futures = []
            for future in futures:
                if not future.done():
                    future.set_result(None)

    def wait(self) -> asyncio.Future[None]:
        future: asyncio.Future[None] = asyncio.Future()
        if self._futures:
            self._futures = [waiting for waiting in self._futures if not waiting.done()]
        self._futures.append(future)
        return future


class Arrivals(Bell):
    """Rings for new values, and remembers who reads them, so that a replay in lockstep can wait for those."""

    __slots__ = ("is_polled", "readers")

    def __init__(self) -> None:
        super().__init__()
        self.readers: dict[asyncio.Task[Any], asyncio.Future[None] | None] = {}  # each with its last wait
        self.is_polled = False  # its owner looks when it pleases, or never

    def wait(self) -> asyncio.Future[None]:
        future = Bell.wait(self)
        if (task := asyncio.current_task(future.get_loop())) in self.readers:
            self.readers[task] = future
        else:
            self.note_reader(future)
        return future

    def forget(self) -> None:
        self.readers, self.is_polled = {}, False

    def retire(self) -> None:
        """This task will read no more."""
        own = asyncio.current_task()
        self.readers = {task: wait for task, wait in self.readers.items() if not (task is own or task.done())}
        self.is_polled = True

    def note_reader(self, wait: asyncio.Future[None] | None = None) -> None:
        if task := asyncio.current_task():
            if task not in self.readers:
                self.readers = {other: each for other, each in self.readers.items() if not other.done()}
            self.readers[task] = wait


class Subscription:
    """Current state first, then changes, with no gap between."""

    def __init__(
        self,
        node: Node,
        member: str,
        pattern: str,
        lossy: bool,
        opened: "set[Subscription]",
        every_change: bool = False,
    ) -> None:
        self._node = node
        self._arguments = member, pattern, lossy
        self._skips = Skips() if every_change else None
        self._opened = opened
        self.bell = Arrivals()
        self.ignored = ""  # `take` passes by the addresses that begin so
        self._is_open = self._was_opened = False

    def open(self, on_update: Callable[[], None] | None = None) -> Self:
        """Start without waiting for current state. For the runtime's own use: `on_update` must not write."""
        if self._was_opened:
            raise Invalid("a subscription can be entered only once")
        every = limits.VALUE_BYTES if self._skips else 0
        self.reader = self._node.space.subscribe(*self._arguments, self._node.now(), every)
        self.reader.wake = on_update or self.bell.ring
        self._is_open = self._was_opened = True
        self._opened.add(self)
        self._node.poke()
        return self

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._opened.discard(self)
            self._node.space.unsubscribe(self.reader)
            self._node.poke()
            self.bell.ring()

    @property
    def is_synced(self) -> bool:
        return not self._is_open or self._node.space.directory.synced(self.reader)

    async def synced(self) -> None:
        await self._node.until(lambda: self.is_synced)

    def has_ended(self) -> bool:
        if not self._was_opened:
            raise Invalid("enter the subscription first: `async with me.subscribe(...) as updates`")
        return not self._is_open

    def peek(self) -> Record | None:
        return self.reader.peek()

    def take(self) -> Tuple | None:
        """Return the next update if one is waiting."""
        node, reader = self._node, self.reader
        while taken := reader.take():
            if reader.behind:
                node.space.directory.progressed(reader, node.now())
                if not reader.behind:
                    node.poke()
            if self.ignored and taken[0].address.startswith(self.ignored):
                continue
            record, missed = taken
            if self._skips:
                missed += self._skips.before(record)
            try:
                return Tuple(record, missed, node.data_now)
            except Error:
                node.space.counters.dropped += 1
        return None

    def rewind(self) -> None:
        """Drop unread events, and make current state unread."""
        self.reader.rewind()
        if self.reader.behind:
            self._node.space.directory.progressed(self.reader, self._node.now())
            self._node.poke()

    async def __aenter__(self) -> Self:
        self.open()
        try:
            await self.synced()
        except BaseException:
            self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        self.bell.note_reader()
        return self

    async def __anext__(self) -> Tuple:
        if self._is_open and (reader := self.reader).run and not reader.behind:  # as `take` would, in a burst
            try:
                return Tuple(reader.run.pop(), 0, self._node.data_now)
            except Error:
                self._node.space.counters.dropped += 1
        while self._is_open or not self.has_ended():
            if update := self.take():
                return update
            if self.reader.refusal:
                raise Refused(f"{self.reader.pattern} was refused: {self.reader.refusal}")
            await self.bell.wait()
        raise StopAsyncIteration
