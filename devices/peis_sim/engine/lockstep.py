"""Simulated time, which waits for the ecology. A slow machine makes a run longer, and no worse."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Annotated

from msgspec import Meta

import peis


class LockStep(peis.Component):
    """What every simulated world is. `speed` is how many times faster than real time it may run."""

    seed: Annotated[int, Meta(ge=0)] = 0
    speed: Annotated[float, Meta(gt=0)] = 1.0

    def setup(self) -> None:
        self.time = 0.0  # at the start of this step
        self.next_time = 0.0
        self.silent: set[str] = set()  # those that have not answered this step
        self._answered = asyncio.Event()
        self._last_ended = 0.0

    @asynccontextmanager
    async def step(self, seconds: float, awaited: Iterable[str] = (), patience: float = 0) -> AsyncIterator[None]:
        """Signal in the body. Time then moves on once all have answered, or after `patience` real seconds."""
        now = asyncio.get_running_loop().time
        self.next_time = round(self.time + seconds, 6)
        self.silent = set(awaited)
        self._answered.clear()
        yield
        with suppress(TimeoutError):
            await asyncio.wait_for(self._answered.wait(), patience)
        await asyncio.sleep(self._last_ended + seconds / self.speed - now())
        self._last_ended = now()
        self.time = self.next_time

    def answer(self, who: str) -> None:
        self.silent.discard(who)
        if not self.silent:
            self._answered.set()
