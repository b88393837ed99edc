"""A process's side of `peis replay --lockstep`: it goes by the recording's clock, and says when it has come to rest."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct

from peis.runtime.member.node import Node
from peis.runtime.member.subscription import Arrivals, Subscription
from peis.runtime.system import CLOCK, PACER

if TYPE_CHECKING:
    from peis.runtime.member.member import Member

_TURNS = 6  # of the loop with nothing to show, in which callbacks and queues hand their work on
_HASTE, _POLL = 0.0005, 0.005


class Rest(Struct, frozen=True):
    writes: int  # changes whenever the process writes
    busy: list[str] = []  # members that are at work on something
    silent: list[str] = []  # components that have yet to look at their inputs


@contextmanager
def working(me: "Member", is_working: Callable[[], object] = lambda: True) -> Iterator[None]:
    """Meanwhile, have a replay wait for a member whenever this is true."""
    me.work.append(is_working)
    try:
        yield
    finally:
        me.work.remove(is_working)


class Lockstep:
    """One for each node. It costs nothing until a replay asks."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._clock: Subscription | None = None
        self._settled = 0

    async def follow(self) -> None:
        """Measure ages by the replay's clock, which is the stamp of its tuple, for as long as that is there."""
        if self._clock is None:
            self._node.space.share_clocks()
            self._clock = Subscription(self._node, PACER, f"{PACER}/{CLOCK}", True, set()).open(self._tick)
        await self._clock.synced()
        self._tick()

    def _tick(self) -> None:
        assert self._clock
        moment = next((record.stamp for record in self._clock.reader.state()), None)
        if moment != self._node.replay_time:
            self._node.set_replay_time(moment)
            for _, arrivals in self._arrivals():
                arrivals.ring()  # a value may have grown too old

    async def rest(self, within: float, ignored: Collection[str]) -> Rest:
        """Wait until nobody here is at work and all that was written has arrived, but for `within` at most."""
        node, began = self._node, self._node.now()
        await self.follow()
        while True:
            writes = self._writes(ignored)
            found = self._look(ignored)
            if not (found.busy or found.silent):
                for _ in range(_TURNS):
                    await asyncio.sleep(0)
                found = self._look(ignored)
            waited = node.now() - began
            if (found.writes == writes and not (found.busy or found.silent)) or waited >= within:
                break
            await asyncio.sleep(0 if waited < _HASTE else _POLL if waited > 10 * _POLL else 0.001)
        if found.writes != self._settled:
            await node.settle()
            self._settled = found.writes
        return found

    def _writes(self, ignored: Collection[str]) -> int:
        return sum(owner.seq for name, owner in self._node.space.owners.items() if name not in ignored) % 2**53

    def _arrivals(self) -> Iterator[tuple[str, Arrivals]]:
        for member in self._node.members:
            for each in (*member.arrivals, *(sub.bell for sub in member.subscriptions if not sub.reader.lossy)):
                yield member.name, each

    def _look(self, ignored: Collection[str]) -> Rest:
        """A task that has asked for a value is at work on it until it asks again, of any input."""
        arrivals = list(self._arrivals())
        waiting = {task for _, each in arrivals for task, wait in each.readers.items() if wait and not wait.done()}
        busy, silent = set(), set()
        for name, each in arrivals:
            living = [task for task in each.readers if not task.done()]
            # If all have ended, each value is fetched by a task of its own, as with `wait_for` or from a thread.
            if not waiting.issuperset(living or [task for task in each.readers if not task.cancelled()]):
                busy.add(name)
        for member in self._node.members:
            if any(is_working() for is_working in member.work) or any(map(_is_unread, member.subscriptions)):
                busy.add(member.name)
            if any(not (each.readers or each.is_polled) for each in member.arrivals):
                silent.add(member.name)
        return Rest(self._writes(ignored), sorted(busy.difference(ignored)), sorted(silent.difference(ignored)))


def _is_unread(subscription: Subscription) -> bool:
    """Inputs, and subscriptions that a task iterates over, are judged by that task."""
    reader = subscription.reader
    is_polled = not (reader.lossy or reader.label or subscription.bell.readers)
    return not subscription.is_synced or (is_polled and reader.peek() is not None)
