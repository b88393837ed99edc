"""Drives one space from an event loop. All members of one ecology in one loop share a node."""

import asyncio
import contextvars
import functools
import math
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import TYPE_CHECKING, TypeVar, cast

from peis.runtime.member.deadlines import Deadlines
from peis.runtime.member.disk import Disk
from peis.space.grants import Grant
from peis.space.space import Space

if TYPE_CHECKING:
    from peis.runtime.member.member import Member
    from peis.runtime.rights.warden import Warden

T = TypeVar("T")

_OVERSLEPT = 1.2  # with a heartbeat's period, nearly the silence after which others give us up
_CATCHING_UP = 1.0
_AT_ONCE = 300  # steps of joining members in one turn of the loop
LONE = 8  # flushes in a row with one event or request at most, after which the next is taken to come alone too


class Node:
    """A node with no sockets, as `peis.testing` uses it."""

    def __init__(
        self, ecology: str, random: Random, clock: Callable[[], float], disk: Disk, grant: Grant | None = None
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self.now = clock
        # Stamps and ages go by this clock, which during a replay in lockstep is the recording's.
        self.data_now = clock
        self.replay_time: float | None = None
        self.members: dict[Member, None] = {}
        self.space = Space(ecology, random, clock(), grant)
        self.warden: Warden | None = None  # only on a network
        self._context = contextvars.Context()  # so that our callbacks never carry the variables of whoever set them off
        self.deadlines = Deadlines(self.loop, clock)
        self.disk = disk
        self.users = 0
        # The time of day may step. A real clock must be looked at often; a test's says when it has been set.
        self.clock_check = 1.0
        self.clock_listeners: set[Callable[[], None]] = set()
        self._shared: dict[object, object] = {}
        self._closed = self.poked = False
        self.lone = 0
        self._streaming_until = 0.0
        self._waiters: dict[asyncio.Future[None], Callable[[], object]] = {}
        self._flushing: asyncio.Handle | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = math.inf
        self._caught_up_at = -math.inf
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._shared_ping = 0

    @property
    def caught_up_at(self) -> float:
        """When our view of the others can be trusted again, after this process was last frozen."""
        now = self.now()
        return now + _CATCHING_UP if now > self._timer_at + _OVERSLEPT else self._caught_up_at

    @property
    def has_overslept(self) -> bool:
        return self.now() < self.caught_up_at

    def set_replay_time(self, moment: float | None) -> None:
        self.replay_time = moment
        self.data_now = self.now if moment is None else self._replayed_now

    def _replayed_now(self) -> float:
        return self.now() if self.replay_time is None else self.replay_time  # a tuple may outlast the replay

    def shared(self, kind: Callable[["Node"], T]) -> T:
        """Return the one instance of something that all members of this process can use."""
        if kind not in self._shared:
            self._shared[kind] = kind(self)
        return cast(T, self._shared[kind])

    def poke(self) -> None:
        """Flush at the end of this turn of the loop, so that a burst of writes shares a batch."""
        self.poked, self.lone = True, 0
        if self._flushing is None:
            self._flush_soon()

    def hurry(self) -> None:
        """As `poke`, after an event or a request. If those have been coming alone, a real node flushes at once."""
        if self.poked:
            self.lone = 0
        self.poked = True
        if self._flushing is None:
            self._flush_soon()

    def heard(self) -> None:
        """Flush after the tasks that a message has just woken, so that their answers leave in the same turn."""
        self._streaming_until = 0.0
        if self._flushing is None and (self.lone < LONE or self._waiters or self.space.has_news):
            self._flush_soon()

    def _flush_soon(self) -> None:
        if not self._closed:
            self._flushing = self.loop.call_soon(self._flush_poked, context=self._context)

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for something about the space to hold."""
        while not condition():
            future = self.loop.create_future()
            self._waiters[future] = condition
            self.poke()
            try:
                await future
            finally:
                del self._waiters[future]

    async def wait_up_to(self, seconds: float, condition: Callable[[], object]) -> None:
        """As `until`, but go on without it in the end."""
        if not condition():
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self.until(condition)

    async def settle(self) -> None:
        """Wait until every live peer has all that we wrote, and we know its owners and subscriptions."""
        token = self.space.ping()
        await self.until(lambda: self.space.reached(token))

    async def settle_together(self) -> None:
        """As `settle`, with one ping for all who ask in the same turn of the loop."""
        earlier = self._shared_ping
        if self.space.peers:
            await asyncio.sleep(0)
        if self._shared_ping == earlier:
            self._shared_ping = self.space.ping()
        await self.until(functools.partial(self.space.reached, self._shared_ping))

    async def take_turn(self) -> None:
        """Wait while many others take a step. Thousands of joins at once would hold the loop until we count as lost."""
        await self._turns.acquire()
        self.loop.call_soon(self._turns.release)

    async def connect(self) -> None:
        """Wait until we have met every process that is running."""

    def is_local(self, node: str) -> bool:
        """Tell whether a process is alive on this machine, frozen or not."""
        return node == self.space.node

    async def close(self) -> None:
        for handle in (self._flushing, self._timer):
            if handle:
                handle.cancel()
        self._closed, self.lone = True, 0
        self.disk.close()

    def _flush_poked(self) -> None:
        now = self.now()
        # A writer that yields after each write would pay a system call for each. While it keeps on, let it.
        if self.poked and now < self._streaming_until:
            self.poked, self.lone = False, 0
            self._flushing = self.loop.call_soon(self._flush_poked)
            return
        self._flushing, self.poked = None, False
        self.lone += 1
        self._flush(now)

    def _flush(self, now: float) -> None:
        self._transmit(now)
        if (due := self.space.next_timer) < self._timer_at:
            if self._timer:
                self._timer.cancel()
            self._caught_up_at = self.caught_up_at
            self._timer_at = due
            self._timer = self.loop.call_later(max(0.001, due - now), self._tick, context=self._context)
        for future, condition in self._waiters.items() if self._waiters else ():
            if not future.done() and condition():
                future.set_result(None)

    def _transmit(self, now: float) -> None:
        pass

    def _tick(self) -> None:
        self._caught_up_at = self.caught_up_at
        self._timer, self._timer_at = None, math.inf
        now = self.now()
        self.space.tick(now)
        self._flush(now)
