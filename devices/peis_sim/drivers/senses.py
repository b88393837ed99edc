"""Drivers for a simulated robot. They add the noise, and publish what real drivers would."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import numpy as np

import peis
from peis_sim.engine import smells
from peis_sim.engine.physics import BEAMS, RANGE


class _Driver(peis.Component):
    robot: str
    world: str = "world"
    seed: int = 0

    def setup(self) -> None:
        self._random = np.random.default_rng([self.seed, *f"{self.robot} {type(self).__name__}".encode()])

    async def _signals(self) -> AsyncIterator[dict[str, Any]]:
        async with self.me.subscribe(f"{self.world}/signals/{self.robot}") as steps:
            async for step in steps:
                if step.is_state:
                    yield step.value


class Senses(_Driver):
    """A laser, a localiser, an object detector and a tag reader."""

    pose = peis.Output("PoseFix", of="<robot>")
    scan = peis.Output("LaserScan", of="<robot>")
    percepts = peis.Output("Percepts", of="<robot>")
    tags = peis.Output("Tag", of="<robot>")

    async def run(self) -> None:
        random, tags = self._random, None
        tint, stretch = random.normal(0, 5, 3), random.normal(1, 0.015, 3)  # this camera's own errors
        beams = {"angle_min": -math.pi, "angle_increment": math.tau / BEAMS, "range_max": RANGE}
        async for signals in self._signals():
            x, y, heading = signals["pose"] + random.normal(0, (0.005, 0.005, 0.003))
            self.pose.put({"x": x, "y": y, "heading": heading, "time": signals["time"]})
            self.scan.put(
                {**beams, "ranges": signals["ranges"] + random.normal(0, 0.004, BEAMS), "time": signals["time"]}
            )
            seen = [
                {
                    "shape": each["shape"] if random.random() > 0.03 else "cylinder",
                    "colour": (each["colour"] + tint + random.normal(0, 12, 3)).clip(0, 255).tolist(),
                    "size": (each["size"] * stretch * random.normal(1, 0.05, 3)).tolist(),
                    "place": (each["place"] + random.normal(0, 0.015, 2)).tolist(),
                    "heading": each["heading"] + random.normal(0, 0.02),
                }
                for each in signals["seen"]
                if random.random() > 0.1
            ]
            self.percepts.put({"seen": seen})
            if tags != (tags := sorted(signals["tags"])):
                self.tags.put(tags)


class Lidar(_Driver):
    cloud = peis.Output("PointCloud", of="<robot>")

    async def run(self) -> None:
        async for signals in self._signals():
            points = signals["cloud"] + self._random.normal(0, 0.004, signals["cloud"].shape).astype(np.float32)
            self.cloud.put({"points": points, "time": signals["time"]})


class Wheels(_Driver):
    command = peis.Input("VelocityCommand", of="<robot>", max_age=0.5)
    velocity = peis.Output("Velocity", of="<robot>")
    uses = ["<robot>-wheels"]

    async def run(self) -> None:
        try:
            async for t in self.command:
                order = {
                    "robot": self.robot,
                    "velocity": (t.value["linear"], t.value["angular"]),
                    "time": t.value.get("time"),
                }
                await self.me.call(f"{self.world}/motors", order)
                self.velocity.put(t.value)
        finally:
            with suppress(peis.Error):  # with the world gone, there is nothing to stop
                await self.me.call(f"{self.world}/motors", {"robot": self.robot, "velocity": None}, timeout=1)


class Nose(_Driver):
    """It comes with its maker's recordings, which it gives to the component that `teaches` names."""

    teaches: str
    smell = peis.Output("Smell", of="<robot>", event=True)
    on_demand = True

    async def run(self) -> None:
        factory = np.random.default_rng(0)
        for kind in [*(food for pair in smells.CONFUSABLE for food in pair), "air"]:
            for _ in range(8):
                await self.me.call(
                    f"{self.teaches}/teach", {"kind": kind, "rows": smells.readings(kind, 50, factory).tolist()}
                )
        steps = self._signals()
        await anext(steps)  # it may be from before a door opened
        async for signals in steps:
            for row in smells.readings(signals["air"], 50, self._random):
                await self.smell.emit(row.tolist())
                await asyncio.sleep(0.02)
