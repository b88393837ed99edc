"""A subscription whose values arrive in another frame, each once its transforms have reached its time."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from peis.errors import Error
from peis.ontology.frames import FRAME, PATIENCE, Edge, chains, read_via
from peis.reasons import Kind, Reason, because
from peis.runtime.frames import geometry
from peis.runtime.frames.history import History
from peis.runtime.frames.placing import Origin, Setback
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Subscription, Tuple
from peis.space import limits, values
from peis.space.counters import Counters
from peis.space.reader import Reader
from peis.space.wire import COUNT, Record


@dataclass
class _Waiting:
    update: Tuple
    arrived: float
    is_void: bool = False  # an event from before its component started


@dataclass
class _Transform:
    link: str
    address: str
    updates: Subscription
    history: History


class Converter:
    """It keeps the converted values in a reader of its own, so they are queued and counted like any others."""

    def __init__(self, me: Member, link: str, origin: Origin, changed: Callable[[], None]) -> None:
        address, placing = origin.address, origin.placing
        self._node, self._link, self._origin, self._changed = me.node, link, origin, changed
        self._address, self._placing = address, placing
        self.reader = Reader(0, me.name, address, True, Counters(), me.node.now())
        self._waiting: deque[_Waiting] = deque()
        self._state: Tuple | None = None  # the newest, as it came
        self._stamp = -math.inf  # of the newest value
        self._chains: dict[str, list[tuple[Edge, ...]]] = {}  # of the last frame
        self._setback: Setback | None = None
        self._fails_at = math.inf  # unless a value is placed before
        self._soon: asyncio.Handle | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._transforms: dict[Edge, _Transform] = {}
        for key, source in placing.links.items():
            if via := read_via(key):
                updates = me.subscribe(source, lossy=True).open(self.wake)
                updates.reader.label = f"{me.name}/{key}"
                self._transforms[via[1]] = _Transform(key, source, updates, History(source))
        self.source = me.subscribe(address).open(self.wake)
        self.wake()  # what this process owns is there already

    def close(self) -> None:
        for handle in filter(None, (self._soon, self._timer)):
            handle.cancel()
        for each in (self.source, *(transform.updates for transform in self._transforms.values())):
            each.close()

    @property
    def has_failed(self) -> bool:
        return self._node.data_now() >= self._fails_at

    def setback(self, max_age: float | None) -> Setback | None:
        """Say what holds the values up. If the source itself has gone quiet, no transform is to blame."""
        setback, now = self._setback, self._node.data_now()
        if setback is None:
            return None
        if max_age and now >= self._stamp + max_age:
            why = because(Kind.STALE, address=self._address, seconds=max_age)
            return Setback(why, {self._link: self._address})
        waited = now - (self._fails_at - PATIENCE)
        is_overdue = self.has_failed or (max_age and self.reader.arrivals and waited >= max_age / 2)
        # The configurator has a patience of its own for a provider's first value.
        return setback if is_overdue and _cause(setback) is not Kind.ABSENT else Setback(setback.why)

    def take(self) -> Tuple | None:
        taken = self.reader.take()
        return Tuple(*taken, self._node.data_now) if taken else None

    def rewind(self) -> None:
        for each in self._waiting:
            each.is_void = each.update.is_event
        self.reader.rewind()

    def wake(self) -> None:
        if self._soon is None:
            self._soon = self._node.loop.call_soon(self._work)

    def _work(self) -> None:
        self._soon, now = None, self._node.data_now()
        is_moved = self._read_transforms()
        if self._origin.is_known:
            for update in iter(self.source.take, None):
                self._accept(update, now)
        if is_moved and self._state and not self._waiting:
            self._waiting.append(_Waiting(self._state, now))
        self._advance(now)
        if self._timer is None and now < self._fails_at < math.inf:
            self._timer = self._node.loop.call_later(self._fails_at - now + 0.001, self._time_out)
        self._changed()

    def _time_out(self) -> None:
        self._timer = None
        self.wake()

    def _read_transforms(self) -> bool:
        """Tell whether a fixed one has changed, which moves a state that has been placed already."""
        is_moved = False
        for each in self._transforms.values():
            for update in iter(each.updates.take, None):
                before = each.history.fixed
                if update.deleted:
                    each.history.clear()
                elif update.is_state or update.is_event:
                    each.history.add(update.value, update._record.stamp)
                after = each.history.fixed
                is_moved |= before is not None and (after is None or bool((after != before).any()))
        return is_moved

    def _accept(self, update: Tuple, now: float) -> None:
        if update.deleted:
            self._waiting = deque(each for each in self._waiting if each.update.is_event)
            self._state, self._setback, self._fails_at = None, None, math.inf
            self.reader.offer_state(update.owner, update._record)
            return
        mirror = self.reader.views.get(update.owner)
        if mirror and mirror.incarnation != update.incarnation:
            self.reader.lose(update.owner, may_return=False)
            self._waiting.clear()
            mirror = None
        if update.is_state:
            self._state = update
        elif not (mirror and mirror.counts):  # events are missed only from here on
            before = update.count - update.missed - update.is_event
            self.reader.restore(update.owner, replace(update._record, kind=COUNT, count=before), from_now=True)
        if update.is_state or update.is_event:
            self._stamp = update._record.stamp
            self._waiting.append(_Waiting(update, now))

    def _advance(self, now: float) -> None:
        """Values keep their order. The newest state is never given up, as its transform may yet come."""
        waiting = self._waiting
        while waiting:
            first = waiting[0]
            placed = self._placed(first.update, now)
            if isinstance(placed, Record):
                self._setback, self._fails_at = None, math.inf
                self._deliver(waiting.popleft(), placed)
                continue
            self._setback = placed
            self._fails_at = min(self._fails_at, first.arrived + PATIENCE if placed.blamed else now)
            is_hopeless = not placed.blamed or _cause(placed) is Kind.NOT_SO_EARLY
            is_overdue = now >= first.arrived + PATIENCE or len(waiting) > limits.READER_EVENTS
            if first.update is self._state or not (is_hopeless or is_overdue):
                return
            waiting.popleft()

    def _deliver(self, waiting: _Waiting, record: Record) -> None:
        if waiting.update.is_state:
            self.reader.offer_state(waiting.update.owner, record)
            return
        self.reader.offer_events(waiting.update.owner, record, record.weight())
        if waiting.is_void:
            self.reader.rewind()

    def _placed(self, update: Tuple, now: float) -> Record | Setback:
        value, goal = update.value, self._placing.goal
        frame = self._origin.frame(value)
        if frame == goal:
            return replace(update._record, later=())
        if frame not in self._chains:
            ways, fallback = chains(self._transforms, frame, goal), self._placing.fallback
            self._chains = {frame: ways or chains(self._transforms, frame, fallback)}
        if not self._chains[frame]:
            return self._origin.astray(frame, self._transforms)
        try:
            matrices, time = [], _time_of(value)
            for edge in self._chains[frame][0]:
                transform = self._transforms[edge]
                found = transform.history.at(time, now)
                if isinstance(found, Reason):
                    why = because(Kind.UNPLACED, found, address=self._address, transform=self._origin.named(edge))
                    return Setback(why, {transform.link: transform.address})
                matrices.append(found if frame == edge.child else geometry.inverse(found))
                frame = edge.parent if frame == edge.child else edge.child
            data, buffers = values.encode(geometry.converted(self._placing.kind, value, matrices) | {FRAME: frame})
        except (ValueError, Error) as error:
            return Setback(because(Kind.UNCONVERTED, address=self._address, goal=goal, detail=error))
        return replace(update._record, data=data, buffers=buffers, later=())


def _cause(setback: Setback) -> Kind | None:
    return setback.why.cause.kind if setback.why.cause else None


def _time_of(value: object) -> float | None:
    if not isinstance(value, dict):
        raise ValueError("it has no fields")
    time = value.get("time")
    if time is not None and not (isinstance(time, int | float) and math.isfinite(time)):
        raise ValueError("its time is unknown")
    return time
