"""An input that takes every source that fits."""

import asyncio
import heapq
import math
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any

from peis.errors import Invalid, suggest
from peis.ontology.functionality import Port
from peis.runtime.component.inlets import Changed, Inlet, Input
from peis.runtime.frames.placing import Setback
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Arrivals, Tuple
from peis.space.wire import Record

_Turn = tuple[float, int, str]  # when an update was written, its `seq` and its source


class Inputs(Inlet):
    """Every source that fits and can be had without an exclusive resource, followed as they come and go.

    `async for` yields the fresh values of them all. The component runs while `at_least` of them have a value that is
    no older than `max_age` or, with `wait=False`, while that many are linked. With `at_least=0` and `wanted_with`,
    sources are started for it only while that output is in use. Other keywords are properties that the sources must
    have.
    """

    def __init__(
        self,
        type: str | type[Any],
        /,
        *,
        max_age: float | None = None,
        at_least: int = 1,
        at_most: int | None = None,
        wait: bool = True,
        feedback: bool = False,
        wanted_with: str = "",
        **properties: Any,
    ) -> None:
        counts = {"many": True, "at_least": at_least, "at_most": at_most, "optional": at_least == 0}
        options = {"max_age": max_age, "wait": wait, "feedback": feedback, "wanted_with": wanted_with}
        self.port = self._describe(type, properties, **options, **counts)

    def attach(self, me: Member, port: Port, bell: Arrivals, changed: Changed) -> None:
        self._me, self.port, self._bell, self._changed = me, port, bell, changed
        self._each: dict[str, Input] = {}
        self._stirred: set[str] = set()  # the sources whose next update may have changed
        self._heads: dict[str, _Turn] = {}  # of each source that has an update
        self._turns: list[_Turn] = []  # a heap of those, and of some that are out of date
        self._carried: deque[Tuple] = deque()  # unread events of sources that have gone

    def link(self, sources: Sequence[str]) -> None:
        wanted = set(sources)
        for source in [each for each in self._each if each not in wanted]:
            gone = self._each.pop(source)
            gone.link([])
            self._stirred.discard(source)
            self._heads.pop(source, None)
            self._carried += filter(None, (gone.take() for _ in iter(gone.peek, None)))
        for source in (each for each in sources if each not in self._each):
            self._each[source] = one = Input(self._class or self.port.type).named(self.port.link_key(source))
            one.attach(self.me, self.port, self._bell, self._stir)
        placings = self.placing.split(one.key for one in self._each.values()) if self.placing else {}
        for source, one in self._each.items():
            placing = placings.get(one.key)
            if (source, placing) != (one.source, one.placing):
                one.placing = placing
                one.link([source])
                self._stirred.add(source)
        self._bell.ring()

    def _stir(self, one: Input) -> None:
        if one.source in self._each:
            self._stirred.add(one.source)
        self._changed(one)

    @property
    def sources(self) -> list[str]:
        """The addresses that it is linked to."""
        return sorted(self._each)

    @property
    def latest(self) -> dict[str, Tuple]:
        """The state of each source that has a fresh one, by address."""
        return {source: t for source in self.sources if (t := self._each[source].latest)}

    @property
    def missing(self) -> list[str]:
        """The known sources that have no fresh value: they are offline, have gone quiet, or have yet to report."""
        now = self.me.node.data_now()
        return [source for source in self.sources if self._each[source].expiry() <= now]

    async def changes(self) -> AsyncIterator[dict[str, Tuple]]:
        """Yield `latest` now and whenever it changes, also when a source is lost or its value grows too old."""
        seen = None
        while True:
            while self.peek():
                self.take()
            latest, now = self.latest, self.me.node.data_now()
            if (marks := [(source, t.incarnation, t.seq) for source, t in latest.items()]) != seen:
                seen = marks
                yield latest
                continue
            due = min((each for each in self.expiries().values() if each > now), default=math.inf)
            with suppress(TimeoutError):
                async with asyncio.timeout(None if due == math.inf else due - now + 0.001):
                    await self._bell.wait()

    async def call(self, action: str, arguments: Any = None, *, source: str, **options: Any) -> Any:
        """Run an action of the owner of one of its sources, as `Member.call` does."""
        if source not in self._each:
            raise Invalid(f'"{source}" is no source of "{self.key}".{suggest(source, self._each)}')
        return await self._each[source].call(action, arguments, **options)

    def expiries(self) -> dict[str, float]:
        return {source: each.expiry() for source, each in self._each.items()}

    def setbacks(self) -> dict[str, Setback]:
        return {source: setback for each in self._each.values() for source, setback in each.setbacks().items()}

    def rewind(self) -> None:
        self._carried.clear()
        for each in self._each.values():
            each.rewind()
        self._stirred.update(self._each)

    def peek(self) -> Record | None:
        if self._carried:
            return self._carried[0]._record
        oldest = self._oldest()
        return oldest.peek() if oldest else None

    def take(self) -> Tuple | None:
        if self._carried:
            return self._carried.popleft()
        oldest = self._oldest()
        return oldest.take() if oldest else None

    def _oldest(self) -> Input | None:
        heads, stirred, self._stirred = self._heads, self._stirred, set()
        for source in stirred:
            if not (record := self._each[source].peek()):
                heads.pop(source, None)
            elif (turn := (record.written, record.seq, source)) != heads.get(source):
                heads[source] = turn
                heapq.heappush(self._turns, turn)
        if len(self._turns) > 2 * len(heads):
            self._turns = sorted(heads.values())
        while self._turns:
            if heads.get(source := self._turns[0][2]) == self._turns[0]:
                self._stirred.add(source)  # as its update may be taken now
                return self._each[source]
            heapq.heappop(self._turns)
        return None
