"""Timers that are nearly always cancelled, such as those of requests. One of asyncio's own costs a tenth of a call."""

import asyncio
import contextvars
import math
from collections.abc import Callable

Expiry = Callable[[], object]


class Deadlines:
    """One timer stands for them all. Only those that are still there when it fires get a timer of their own."""

    def __init__(self, loop: asyncio.AbstractEventLoop, clock: Callable[[], float]) -> None:
        self._loop, self._clock = loop, clock
        self._young: dict[Expiry, float] = {}
        self._timers: dict[Expiry, asyncio.TimerHandle] = {}
        self._sweeping: asyncio.TimerHandle | None = None
        self._earliest = self._sweeps_at = math.inf  # one moment, by our clock and by the loop's

    def add(self, expire: Expiry, moment: float) -> None:
        """Call `expire` at that moment. Remove it in the end, whether or not that has come."""
        self._young[expire] = moment
        delay = moment - self._clock()
        if (when := self._loop.time() + delay) < self._sweeps_at:  # the loop's clock stands while the machine sleeps
            if self._sweeping:
                self._sweeping.cancel()
            self._earliest, self._sweeps_at = moment, when
            self._sweeping = self._loop.call_later(delay, self._sweep, context=contextvars.Context())

    def remove(self, expire: Expiry) -> None:
        if self._young.pop(expire, None) is None and (timer := self._timers.pop(expire, None)):
            timer.cancel()

    def _sweep(self) -> None:
        young, earliest, now = self._young, self._earliest, self._clock()
        self._young, self._sweeping, self._sweeps_at = {}, None, math.inf
        for expire, moment in young.items():
            if moment <= earliest:
                expire()
            else:
                self._timers[expire] = self._loop.call_later(moment - now, expire)
