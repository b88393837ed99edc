"""The workbench with its five tools, as a daemon."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

import peis
from peis_sim.engine.lockstep import LockStep
from peis_sim.engine.scene import Point
from peis_sim.engine.timing import USUAL
from peis_sim.engine.workbench import TOOLS, Workbench
from peis_sim.engine.world import one_of

_FRAME = 0.1  # real seconds between two frames, however fast its time runs


class WorkbenchWorld(LockStep):
    """`light`, `rack` and the moves are the wires to the simulated hardware. The other actions are for the judge.

    Babbling takes hours, so time runs `time_lapse` times faster still while no goal is marked.
    """

    time_lapse: Annotated[float, Meta(ge=1)] = 20

    def setup(self) -> None:
        super().setup()
        self._speed = self.speed
        self._bench = Workbench(self.seed)
        self._lock = asyncio.Lock()
        self._rack = list(TOOLS)
        self._moves: list[str] = []  # the tool of each stroke since the goal was marked
        self._exposure = [0, 0]  # the count of moves, and of frames since the last. A camera seeds its noise with it.
        self._on_the_way: asyncio.Queue[tuple[float, Any]] = asyncio.Queue(5)
        self._shone_at = 0.0

    async def run(self) -> None:
        now = asyncio.get_running_loop().time
        self.me.put("rack", self._rack)
        while True:
            try:
                due, light = await asyncio.wait_for(self._on_the_way.get(), _FRAME)
            except TimeoutError:
                if not self._lock.locked():
                    self._shine()
            else:
                await asyncio.sleep(due - now())
                await self.me.emit("light/colour", light)
                self._on_the_way.task_done()

    def _shine(self) -> None:
        self._shone_at = asyncio.get_running_loop().time()
        self._exposure[1] += 1
        delay = USUAL["camera"].delay(np.random.default_rng([self.seed, *self._exposure]))
        if delay is not None:
            light = {"frame": self._bench.photograph() | {"time": self.time}, "exposure": list(self._exposure)}
            with suppress(asyncio.QueueFull):
                self._on_the_way.put_nowait((self._shone_at + delay / self.speed, light))

    async def _play(self, move: Callable[[float], Iterator[float]]) -> dict[str, float]:
        """A move that has begun is made whole, also if its caller goes away."""

        async def play() -> dict[str, float]:
            async with self._lock:
                self.speed = self._speed * (1 if self._bench.goal else self.time_lapse)
                began = self.time
                for seconds in move(_FRAME * self.speed):
                    async with self.step(seconds):
                        if asyncio.get_running_loop().time() - self._shone_at > _FRAME / 2 and self.time > began:
                            self._shine()
                self._exposure = [self._exposure[0] + 1, 0]
                self._shine()
                return {"time": began, "until": self.time}

        return await asyncio.shield(play())

    @peis.action
    async def grasp(self, tool: str) -> dict[str, float]:
        one_of(tool, self._rack, "tool")
        return await self._play(lambda frame: self._bench.grasp(tool))

    @peis.action
    async def position(self, place: Point) -> dict[str, float]:
        _check(self._bench.can_reach(place))
        return await self._play(lambda frame: self._bench.position(place, frame))

    @peis.action
    async def slide(self, by: Point) -> dict[str, float]:
        _check(self._bench.can_reach(np.add(self._bench.wrist, by)))
        if self._bench.goal and self._bench.tool:
            self._moves.append(self._bench.tool)
        return await self._play(lambda frame: self._bench.slide(by, frame))

    @peis.action
    async def lay_out(self, puck: Point, goal: Point | None = None) -> None:
        """Place the puck, and mark a goal or none."""
        if not all(abs(each) <= 2 for each in (*puck, *(goal or ()))):
            raise peis.Refused("the puck and the goal must be on the table, in metres from the arm's base")
        async with self._lock:
            self._bench.lay_out(puck, goal)
            self._moves.clear()
            await self._on_the_way.join()  # so that no frame of what was there before comes afterwards

    @peis.action
    async def offer(self, tools: list[str], broken: list[str] | None = None) -> None:
        """Leave only these tools to the arm. Those that are `broken` lack their right arm from the next lay-out on."""
        self._rack = [one_of(each, TOOLS, "tool") for each in tools]
        self._bench.broken = {one_of(each, TOOLS, "tool") for each in broken or ()}
        self.me.put("rack", self._rack)

    @peis.action
    async def truth(self) -> dict[str, Any]:
        """Return the true state. Only a judge or a test may ask."""
        return {"seed": self.seed, "is_solved": self._bench.is_solved, "moves": self._moves}


def _check(is_in_reach: bool) -> None:
    if not is_in_reach:
        raise peis.Refused("that is out of the arm's reach")
