"""Simulated cameras: on a room's ceiling, on a robot's mast or head, and over the table."""

import asyncio
import math
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

import peis
from peis_sim.drivers.driver import Driver, RobotDriver
from peis_sim.drivers.noise import noisy
from peis_sim.engine.world import one_of

_LONGEST_GAP = 2.0  # simulated seconds between two pictures from a mast that moves
_SETTLING = 6.0  # simulated seconds for which it keeps that pace after it has stopped
_STILL = 0.02  # metres that the wheels may creep
_SCATTER = 0.002  # metres in a depth of 1 m. As with any stereo camera, it grows with the square of the depth.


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


class MastCamera(RobotDriver):
    """Its `rate` is in real time, as pictures are dear. In a world that runs fast it takes more while it moves."""

    side: Annotated[int, Meta(ge=64, le=640)] = 256
    rate: Annotated[float, Meta(ge=0.5, le=10)] = 1.5
    wire: ClassVar[str] = "look_from_mast"

    depth = peis.Output("DepthFrame", of="<robot>")
    colour = peis.Output("CameraFrame", of="<robot>")

    async def run(self) -> None:
        now = asyncio.get_running_loop().time
        due_at, last_time = now(), -math.inf
        counts, moved_at = np.full(2, np.inf), math.inf
        async for signals in self.signals(lossy=True):
            for reading in signals["encoders"]:
                if math.dist(reading["counts"], counts) > _STILL:
                    counts, moved_at = reading["counts"], reading["time"]
            if now() < due_at and not last_time + _LONGEST_GAP <= signals["time"] < moved_at + _SETTLING:
                continue
            due_at, last_time = now() + 1 / self.rate, signals["time"]
            frame = await self.me.call(f"{self.world}/{self.wire}", {"robot": self.robot, "side": self.side})
            self.depth.put(noisy(frame, self.random, _SCATTER * frame["depth"] ** 2))
            del frame["depth"]
            self.colour.put(noisy(frame, self.random))


class HeadCamera(MastCamera):
    """It looks ahead from the top of a tall robot. `side` is the width of its images."""

    wire = "look_ahead"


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
