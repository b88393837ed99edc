"""Simulated cameras: on a room's ceiling, and over the table."""

from typing import ClassVar

import numpy as np

import peis
from peis_sim.drivers.driver import Driver
from peis_sim.drivers.noise import noisy
from peis_sim.engine.world import one_of


class CeilingCamera(Driver):
    room: str
    frames = peis.Output("CameraFrame", room="<room>")

    async def run(self) -> None:
        taken_at = None
        async for house in self.follow("house", lossy=True):
            if house["exposures"][one_of(self.room, house["exposures"], "room")] == taken_at:
                continue
            frame = await self.me.call(f"{self.world}/photograph", self.room)
            taken_at = frame["time"]
            grainy = frame["pixels"] + self.random.integers(-20, 21, frame["pixels"].shape, np.int16)
            self.frames.put(frame | {"pixels": grainy.clip(0, 255).astype(np.uint8)})


class _TableCamera(Driver):
    at: str = "table"
    on_demand = True
    lens: ClassVar[str]
    frames: ClassVar[peis.Output]

    async def run(self) -> None:
        async for light in self.follow(f"light/{self.lens}"):
            await self.frames.emit(noisy(light["frame"], self.chances(*light["exposure"])))


class DepthCamera(_TableCamera):
    lens = "depth"
    frames = peis.Output("DepthFrame", at="<at>", event=True)


class ColourCamera(_TableCamera):
    lens = "colour"
    frames = peis.Output("CameraFrame", at="<at>", event=True)
