"""Drivers for the simulated hardware. They add the noise, and publish what real drivers would."""

import math
from contextlib import suppress

import numpy as np

import peis
from peis_sim.engine.flat import BEAMS, LASER_RANGE
from peis_sim.scenarios import flat as scene


class _Driver(peis.Component):
    world: str = "world"


class _Sensor(_Driver):
    seed: int = 0

    def random(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, *self.name.encode()])


class Camera(_Sensor):
    room: str
    frames = peis.Output("CameraFrame", room="<room>")

    async def run(self) -> None:
        random = self.random()
        async with self.me.subscribe(f"{self.world}/signals") as steps:
            async for step in steps:
                if step.is_state:
                    frame = await self.me.call(f"{self.world}/photograph", self.room)
                    noisy = frame["pixels"] + random.integers(-20, 21, frame["pixels"].shape, np.int16)
                    self.frames.put(frame | {"pixels": noisy.clip(0, 255).astype(np.uint8)})


class Base(_Sensor):
    """The vacuum's encoders and laser. Each wheel is a little off its nominal size, so odometry drifts."""

    robot: str
    wheels = peis.Output("WheelTravel", of="<robot>")
    scan = peis.Output("LaserScan", of="<robot>")

    async def run(self) -> None:
        random = self.random()
        scales = 1 + random.normal(0, 0.004) + random.choice([-1, 1]) * np.array([1e-4, -1e-4])
        beams = {"angle_min": -math.pi, "angle_increment": math.tau / BEAMS, "range_max": LASER_RANGE}
        async with self.me.subscribe(f"{self.world}/signals") as steps:
            async for step in steps:
                if signals := step.value:
                    left, right = scales * signals["wheels"] + random.normal(0, 2e-4, 2)
                    self.wheels.put(
                        {"left": left, "right": right, "docked": signals["docked"], "time": signals["time"]}
                    )
                    ranges = signals["ranges"] + random.normal(0, 0.004, BEAMS)
                    self.scan.put({**beams, "ranges": ranges, "time": signals["time"]})


class Drive(_Driver):
    robot: str
    command = peis.Input("VelocityCommand", of="<robot>", max_age=0.5)
    velocity = peis.Output("Velocity", of="<robot>")
    uses = ["<robot>-wheels"]

    async def run(self) -> None:
        try:
            async for t in self.command:
                linear, turn = t.value["linear"], t.value["angular"] * scene.TRACK / 2
                wheels = linear - turn, linear + turn
                await self.me.call(f"{self.world}/motors", {"wheels": wheels, "time": t.value.get("time")})
                self.velocity.put(t.value)
        finally:
            with suppress(peis.Error):  # with the world gone, there is nothing to stop
                await self.me.call(f"{self.world}/motors", {"wheels": None}, timeout=1)
