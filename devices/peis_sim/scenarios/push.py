"""A table on which a simulated helper puts one thing after another. The pusher moves along x."""

import asyncio
from collections import deque
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

import peis
from peis_sim.engine.builder import PUSHER
from peis_sim.engine.lockstep import LockStep
from peis_sim.engine.scene import Thing
from peis_sim.engine.table import FRAME, WATCHED, Tabletop
from peis_sim.engine.timing import USUAL

FAMILIAR = {
    "book": Thing((0.13, 0.19, 0.030), (40, 70, 170), weight=0.35, label=(230, 230, 220)),
    "CD box": Thing((0.125, 0.14, 0.014), (190, 40, 150), weight=0.09, label=(40, 40, 50)),
    "tea box": Thing((0.075, 0.14, 0.055), (230, 200, 30), weight=0.07, label=(180, 40, 30)),
    "drink carton": Thing((0.085, 0.19, 0.060), (30, 160, 170), weight=0.20, label=(240, 240, 240)),
    "wipes tub": Thing((0.090, 0.16, 0.090), (235, 235, 240), form="roller", weight=0.25, label=(30, 130, 200)),
    "blue can": Thing((0.066, 0.115, 0.066), (30, 60, 190), form="roller", weight=0.10, label=(220, 40, 40)),
    "green can": Thing((0.066, 0.115, 0.066), (30, 160, 60), form="roller", weight=0.10, label=(235, 235, 90)),
    "tennis tube": Thing((0.075, 0.21, 0.075), (200, 220, 40), form="roller", weight=0.20, label=(30, 30, 40)),
}
STANDING = {
    "cereal box": Thing((0.035, 0.13, 0.19), (220, 50, 40), weight=0.20, label=(245, 220, 60)),
    "video case": Thing((0.025, 0.11, 0.18), (50, 50, 160), weight=0.12, label=(220, 220, 230)),
    "biscuit box": Thing((0.035, 0.09, 0.17), (40, 150, 90), weight=0.15, label=(240, 240, 240)),
    "slim carton": Thing((0.030, 0.07, 0.16), (160, 50, 180), weight=0.12, label=(250, 200, 40)),
}
NOVEL = {
    "rolling pin": Thing((0.055, 0.22, 0.055), (200, 60, 60), form="roller", weight=0.30, label=(240, 240, 240)),
    "lunch box": Thing((0.11, 0.16, 0.050), (60, 190, 120), weight=0.25, label=(30, 60, 50)),
    "jar": Thing((0.080, 0.11, 0.080), (150, 60, 190), form="roller", weight=0.22, label=(240, 220, 120)),
    "phone box": Thing((0.080, 0.15, 0.040), (240, 240, 245), weight=0.18, label=(40, 40, 160)),
    "crisp tube": Thing((0.074, 0.23, 0.074), (220, 30, 50), form="roller", weight=0.15, label=(250, 210, 40)),
    "card box": Thing((0.070, 0.10, 0.025), (30, 120, 220), weight=0.10, label=(240, 240, 240)),
}
THINGS = FAMILIAR | STANDING | NOVEL

_IDLE = 0.5  # seconds between frames while nothing moves
_PATIENCE = 10  # of those, after which a thing that is not pushed is taken away again
_EMPTY, _LYING, _PUSHED = range(3)
_CAMERAS = "colour", "depth"
_IN_FLIGHT = 5  # frames of one camera, at which the world waits for its readers


def _check(things: list[str]) -> None:
    if unknown := sorted(set(things) - THINGS.keys()):
        raise peis.Invalid(f'there is no thing "{unknown[0]}". The choices are: {", ".join(THINGS)}.')


class TableWorld(LockStep):
    """`light` and `motor` are the wires to the simulated hardware. `truth` and `offer` are for the judge.

    How long a thing waits to be pushed depends on the machine's load. So each placing and each frame has chances of
    its own, and waiting changes none of those that follow.
    """

    things: Annotated[list[str], Meta(min_length=1)] = list(FAMILIAR)

    def setup(self) -> None:
        super().setup()
        _check(self.things)
        self._offers: dict[int, list[str]] = {}  # by the count of pushes at which they are due
        self._pushes: deque[dict[str, Any]] = deque(maxlen=500)
        self._waiting: Tabletop | None = None  # while its thing waits to be pushed

    async def run(self) -> None:
        """Each run brings the same things, in the same way."""
        self._order = np.random.default_rng(self.seed)
        self._queue: deque[str] = deque()
        self._count = 0  # of pushes
        self._waiting = None
        self._on_the_way: dict[str, asyncio.Queue[tuple[float, Any]]] = {
            each: asyncio.Queue(_IN_FLIGHT) for each in _CAMERAS
        }
        async with asyncio.TaskGroup() as group:
            for camera in _CAMERAS:
                group.create_task(self._deliver(camera))
            await self._bring_things()

    async def _bring_things(self) -> None:
        empty = Tabletop(None, np.random.default_rng(self.seed))
        while True:
            for frame in range(2):
                async with self.step(_IDLE):
                    await self._shine(empty, (_EMPTY, frame), "colour", "depth")
            name, placed = self._next_thing(), self.time
            table = Tabletop(THINGS[name], np.random.default_rng([self.seed, 1 + self._count]))
            self._is_waved_away = False
            if not await self._is_answered(table):
                self._queue.appendleft(name)
            elif not self._is_waved_away:
                pushed = self.time
                await self._film(table)
                self._pushes.append({"thing": name, "placed": placed, "time": pushed, "behaviour": table.behaviour})
                self._count += 1

    def _next_thing(self) -> str:
        self._queue.extendleft(reversed(self._offers.pop(self._count, [])))
        if not self._queue:
            self._queue.extend(self._order.permutation(self.things).tolist())
        return self._queue.popleft()

    async def _is_answered(self, table: Tabletop) -> bool:
        async with self.step(_IDLE):
            await self._shine(table, (_LYING, 0), "colour", "depth")
        self._waiting = table
        for frame in range(1, 1 + _PATIENCE):
            async with self.step(_IDLE, [PUSHER], patience=_IDLE):
                await self._shine(table, (_LYING, frame), "colour", "depth")
            if not self.silent:
                return True
        self._waiting = None
        return False

    async def _film(self, table: Tabletop) -> None:
        for frame in range(round(WATCHED / FRAME) + 1):
            async with self.step(FRAME):
                await self._shine(table, (_PUSHED, frame), "colour")
                table.step()

    async def _shine(self, table: Tabletop, moment: tuple[int, int], *cameras: str) -> None:
        """A camera seeds its noise with the `exposure`."""
        now, exposure = asyncio.get_running_loop().time(), [self._count, *moment]
        for camera in cameras:
            delay = USUAL["camera"].delay(np.random.default_rng([self.seed, _CAMERAS.index(camera), *exposure]))
            if delay is not None:
                light = {"frame": table.photograph(camera) | {"time": self.time}, "exposure": exposure}
                await self._on_the_way[camera].put((now + delay / self.speed, light))

    async def _deliver(self, camera: str) -> None:
        while True:
            due, light = await self._on_the_way[camera].get()
            await asyncio.sleep(due - asyncio.get_running_loop().time())
            await self.me.emit(f"light/{camera}", light)

    @peis.action
    async def motor(self, speed: Annotated[float, Meta(gt=0, le=1)]) -> float:
        """Make one stroke, and return the time at which it starts."""
        if self._waiting is None:
            raise peis.Refused("the helper's hand is on the table")
        self._waiting.push(speed)
        self._waiting = None
        self.answer(PUSHER)
        return self.next_time

    @peis.action
    async def take_away(self) -> None:
        """Have the helper bring the next thing, though this one was not pushed."""
        if self._waiting is None:
            raise peis.Refused("the helper's hand is on the table")
        self._waiting, self._is_waved_away = None, True
        self.answer(PUSHER)

    @peis.action
    async def offer(self, things: list[str], after: int) -> None:
        """Have the helper put these on the table after the first so many pushes."""
        _check(things)
        self._offers.setdefault(after, []).extend(things)

    @peis.action
    async def truth(self) -> list[dict[str, Any]]:
        return list(self._pushes)
