"""The values of one exported component that another site is reading."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable

import peis
from peis_devices.site.messages import Kind, Update
from peis_devices.site.sessions import Session

_LOSS_FIRST = 0.1
_EVENT_KEYS = 10_000  # whose last event is remembered


class Feed:
    """It holds no writer up. Over a link that is too slow, states are skipped and events are counted as missed."""

    def __init__(self, me: peis.Member, session: Session, name: str, may_read: Callable[[str], bool]) -> None:
        self.patterns: dict[str, asyncio.Task[None]] = {}
        self._me, self._session, self._name, self._may_read = me, session, name, may_read
        self._held: dict[str, set[str]] = {}  # each state that was sent, and the patterns that brought it
        self._lost: set[str] = set()
        # The incarnation and `seq` of what was last sent at each key, as patterns may overlap.
        self._last_states: OrderedDict[str, tuple[int, int]] = OrderedDict()
        self._last_events: OrderedDict[str, tuple[int, int]] = OrderedDict()

    def follow(self, patterns: frozenset[str]) -> None:
        for pattern in self.patterns.keys() - patterns:
            self.patterns.pop(pattern).cancel()
        for key, sources in list(self._held.items()):
            sources &= patterns
            if not sources:
                self._delete(key)
        for pattern in patterns - self.patterns.keys():
            self.patterns[pattern] = asyncio.create_task(self._pump(pattern))

    async def _pump(self, pattern: str) -> None:
        try:
            async with self._me.subscribe(f"{self._name}/{pattern}", lossy=True) as updates:
                await self._session.room()
                async for update in updates:
                    if self._may_read(update.key):
                        self._pass(update, pattern)
                    await self._session.room()
        except peis.Error:
            return  # it is no pattern, and so matches nothing

    def _pass(self, t: peis.Tuple, pattern: str) -> None:
        key, last = t.key, self._last_states if t.is_state or t.deleted else self._last_events
        incarnation, seq = last.get(key, (None, 0))
        is_same_life = incarnation == t.incarnation
        if t.lost:
            # The news of the loss goes first, so that readers there see a loss too, and no mere deletion.
            asyncio.get_running_loop().call_later(_LOSS_FIRST, self._forget, key)
            self._lost.add(key)
        elif t.deleted and key in self._held and is_same_life and t.seq >= seq:
            self._delete(key)
        if t.deleted:
            return
        if t.is_state:
            self._held.setdefault(key, set()).add(pattern)
            self._lost.discard(key)
        if is_same_life and t.seq <= seq:
            return
        last[key] = t.incarnation, t.seq
        last.move_to_end(key)
        if len(self._last_events) > _EVENT_KEYS:
            self._last_events.popitem(last=False)
        kind: Kind = "steady" if t.is_steady else "state" if t.is_state else "event" if t.is_event else "missed"
        stamp, number = self._me.now() - t.stood, t.seq if t.is_state else t.count
        self._session.send(Update(self._name, key, kind, t.incarnation, number, stamp, peis.pack(t.value), t.missed))

    def _forget(self, key: str) -> None:
        if key in self._lost and key in self._held:
            self._delete(key)
        self._lost.discard(key)

    def _delete(self, key: str) -> None:
        del self._held[key], self._last_states[key]
        self._session.send(Update(self._name, key, "deleted"))
