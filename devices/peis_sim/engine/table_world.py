"""The simulated table as a daemon, with a simulated helper who puts one thing after another on it."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

import peis
from peis_sim.engine.table import FRAME, WATCHED, Table
from peis_sim.scenarios.push import FAMILIAR, THINGS

_IDLE = 0.5  # seconds between frames while nothing moves
_PATIENCE = 10  # of those, after which a thing that is not pushed is taken away again


class World(peis.Component):
    """`light` and `motor` are the wires to the simulated hardware. `truth` and `offer` are for the judge."""

    seed: Annotated[int, Meta(ge=0)] = 0
    speed: Annotated[float, Meta(gt=0)] = 1.0
    things: Annotated[list[str], Meta(min_length=1)] = list(FAMILIAR)

    def setup(self) -> None:
        self._check(self.things)
        self._random = np.random.default_rng(self.seed)
        self._time = 0.0
        self._queue: deque[str] = deque()
        self._pushes: deque[dict[str, Any]] = deque(maxlen=500)
        self._table: Table | None = None  # while its thing waits to be pushed
        self._pushed = asyncio.Event()

    def _check(self, things: list[str]) -> None:
        for each in set(things) - THINGS.keys():
            raise peis.Invalid(f'there is no thing "{each}". The choices are: {", ".join(THINGS)}.')

    async def run(self) -> None:
        while True:
            self._queue = self._queue or deque(self._random.permutation(self.things).tolist())
            empty, name = Table(None, self._random), self._queue.popleft()
            for _ in range(2):
                await self._shine(empty, _IDLE, "colour", "depth")
                await asyncio.sleep(_IDLE / self.speed)
            table, placed = Table(THINGS[name], self._random), self._time
            if not await self._wait_for_push(table):
                self._queue.appendleft(name)
                continue
            start, began = self._time, asyncio.get_running_loop().time()
            for frame in range(round(WATCHED / FRAME) + 1):
                await self._shine(table, FRAME, "colour")
                table.step()
                await asyncio.sleep(began + frame * FRAME / self.speed - asyncio.get_running_loop().time())
            self._pushes.append({"thing": name, "placed": placed, "time": start, "behaviour": table.behaviour})

    async def _wait_for_push(self, table: Table) -> bool:
        self._pushed.clear()
        await self._shine(table, _IDLE, "colour", "depth")
        for _ in range(_PATIENCE):
            await self._shine(table, _IDLE, "colour", "depth")
            self._table = table
            with suppress(TimeoutError):
                await asyncio.wait_for(self._pushed.wait(), _IDLE)
            self._table = None
            if self._pushed.is_set():
                return True
        return False

    async def _shine(self, table: Table, seconds: float, *cameras: str) -> None:
        time, self._time = self._time, self._time + seconds
        for camera in cameras:
            await self.me.emit(f"light/{camera}", table.photograph(camera) | {"time": time})

    @peis.action
    async def motor(self, speed: Annotated[float, Meta(gt=0, le=1)]) -> float:
        """Make one stroke, and return the time at which it starts."""
        if self._table is None:
            raise peis.Refused("the helper's hand is on the table")
        self._table.push(speed * self._random.normal(1, 0.03))
        self._table = None
        self._pushed.set()
        return self._time

    @peis.action
    async def offer(self, things: list[str]) -> None:
        """Have the helper put these on the table next."""
        self._check(things)
        self._queue.extendleft(reversed(things))

    @peis.action
    async def truth(self) -> list[dict[str, Any]]:
        return list(self._pushes)
