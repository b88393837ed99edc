"""Drivers for the simulated cameras and pusher. They add the noise, and publish what real drivers would."""

from typing import ClassVar

import numpy as np

import peis
from peis_sim.drivers.noise import noisy
from peis_sim.engine.table import SPEED


class _Driver(peis.Component):
    world: str = "world"
    at: str = "table"
    on_demand = True


class _Camera(_Driver):
    seed: int = 0
    lens: ClassVar[str]
    frames: ClassVar[peis.Output]

    async def run(self) -> None:
        random = np.random.default_rng([self.seed, *self.name.encode()])
        async with self.me.subscribe(f"{self.world}/light/{self.lens}") as light:
            async for t in light:
                if t.is_event:
                    await self.frames.emit(noisy(t.value, random))


class DepthCamera(_Camera):
    lens = "depth"
    frames = peis.Output("DepthFrame", at="<at>", event=True)


class ColourCamera(_Camera):
    lens = "colour"
    frames = peis.Output("CameraFrame", at="<at>", event=True)


class Pusher(_Driver):
    speeds: dict[str, float] = {"push": SPEED, "nudge": 0.15}
    stroke = peis.Output("Stroke", at="<at>", event=True)
    uses = ["<at>-pusher"]

    @peis.action
    async def perform(self, action: str) -> float:
        """Make one stroke, and return the time at which it starts."""
        if action not in self.speeds:
            raise peis.Refused(f"its actions are {', '.join(self.speeds)}")
        time: float = await self.me.call(f"{self.world}/motor", self.speeds[action])
        await self.stroke.emit({"action": action, "time": time})
        return time
