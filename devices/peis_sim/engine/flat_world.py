"""The simulated flat as a daemon. It steps on simulated time, and waits for the robot's answer to each step."""

import asyncio
import math
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta

import peis
from peis_sim.engine.flat import Flat
from peis_sim.scenarios import flat as scene

STEP = 0.2  # simulated seconds
_WATCHDOG = 1.5  # real seconds without a command after which the motors cut out, as a real base's do


class World(peis.Component):
    """`signals`, `photograph` and `motors` are the wires to the simulated hardware. `truth` is for the judge."""

    seed: Annotated[int, Meta(ge=0)] = 0
    speed: Annotated[float, Meta(gt=0)] = 1.0

    def setup(self) -> None:
        self._flat = Flat(self.seed)
        self._time = 0.0
        self._wheels: tuple[float, float] | None = None  # None while nothing drives them
        self._answered = asyncio.Event()

    async def run(self) -> None:
        flat, now = self._flat, asyncio.get_running_loop().time
        while True:
            began = now()
            self._answered.clear()
            docked = math.dist(flat.pose[:2], scene.DOCK[:2]) < 0.01 and abs(flat.pose[2] - scene.DOCK[2]) < 0.02
            self.me.put(
                "signals", {"time": self._time, "wheels": flat.wheel_travel, "ranges": flat.scan(), "docked": docked}
            )
            # A slow machine only makes the run take longer. With nobody driving, time passes at its real pace.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), _WATCHDOG if self._wheels else STEP)
            if not self._answered.is_set():
                self._wheels = None
            await asyncio.sleep(began + STEP / self.speed - now())
            flat.step(STEP, *(self._wheels or (0, 0)))
            self._time = round(self._time + STEP, 6)

    @peis.action
    async def motors(self, wheels: tuple[float, float] | None, time: float | None = None) -> None:
        """Set both wheels' speeds in answer to the signals of `time`, or with None switch the motors off."""
        self._wheels = wheels
        if wheels is None or time is None or time >= self._time:
            self._answered.set()

    @peis.action
    async def photograph(self, room: str) -> dict[str, Any]:
        if room not in scene.ROOMS:
            raise peis.Refused(f"the flat's rooms are {', '.join(scene.ROOMS)}")
        return {**self._flat.photograph(room), "time": self._time}

    @peis.action
    async def truth(self) -> dict[str, Any]:
        flat = self._flat
        x, y, _ = flat.pose
        room = next((name for name, (x0, y0, x1, y1) in scene.ROOMS.items() if x0 <= x <= x1 and y0 <= y <= y1), None)
        motion = {"pose": flat.pose, "room": room, "speed": flat.speed, "powered": self._wheels is not None}
        return {"time": self._time, "cleaned": flat.cleaned, "bumps": flat.bumps, **motion}
