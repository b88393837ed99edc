"""A simulated robot's sensors."""

import asyncio
import math
from typing import Any

import numpy as np

import peis
from peis_sim.drivers.driver import RobotDriver
from peis_sim.engine import smells
from peis_sim.engine.ranging import BEAMS, RANGE

_RANGE_NOISE = 0.004
_MISSED = 0.1  # the share of things in sight that the detector overlooks
_ROWS = 50  # readings in one sniff
_RECORDINGS = 8  # of each smell


def _laser_scan(signals: dict[str, Any], random: np.random.Generator) -> dict[str, Any]:
    return {
        "angle_min": -math.pi,
        "angle_increment": math.tau / BEAMS,
        "range_max": RANGE,
        "ranges": signals["ranges"] + random.normal(0, _RANGE_NOISE, BEAMS),
        "time": signals["time"],
    }


class VacuumBase(RobotDriver):
    """Wheel encoders and a laser. Each wheel is a little off its nominal size, so odometry drifts."""

    wheels = peis.Output("WheelTravel", of="<robot>")
    scan = peis.Output("LaserScan", of="<robot>")

    async def run(self) -> None:
        random = self.random
        scales = 1 + random.normal(0, 0.004) + random.choice([-1, 1]) * np.array([1e-4, -1e-4])
        async for signals in self.signals():
            left, right = scales * signals["wheels"] + random.normal(0, 2e-4, 2)
            self.wheels.put({"left": left, "right": right, "docked": signals["docked"], "time": signals["time"]})
            self.scan.put(_laser_scan(signals, random))


class Senses(RobotDriver):
    """A laser, a localiser, an object detector and a tag reader."""

    pose = peis.Output("PoseFix", of="<robot>")
    scan = peis.Output("LaserScan", of="<robot>")
    percepts = peis.Output("Percepts", of="<robot>")
    tags = peis.Output("Tag", of="<robot>")

    async def run(self) -> None:
        random, tags = self.random, None
        self._tint = random.normal(0, 5, 3)  # this camera's own errors, which no number of looks averages out
        self._stretch = random.normal(1, 0.015, 3)
        async for signals in self.signals():
            x, y, heading = signals["pose"] + random.normal(0, (0.005, 0.005, 0.003))
            self.pose.put({"x": x, "y": y, "heading": heading, "time": signals["time"]})
            self.scan.put(_laser_scan(signals, random))
            seen = [self._percept(each) for each in signals["seen"] if random.random() > _MISSED]
            cos, sin = math.cos(heading), math.sin(heading)
            view = signals["view"] @ [[cos, sin], [-sin, cos]] + [x, y]
            self.percepts.put({"seen": seen, "view": view, "time": signals["time"]})
            if signals["tags"] != tags:
                tags = signals["tags"]
                self.tags.put(tags)

    def _percept(self, true: dict[str, Any]) -> dict[str, Any]:
        random = self.random
        return {
            "shape": true["shape"] if random.random() > 0.03 else "cylinder",
            "colour": (true["colour"] + self._tint + random.normal(0, 12, 3)).clip(0, 255).tolist(),
            "size": (true["size"] * self._stretch * random.normal(1, 0.05, 3)).tolist(),
            "place": (true["place"] + random.normal(0, 0.015, 2)).tolist(),
            "heading": true["heading"] + random.normal(0, 0.02),
        }


class Lidar(RobotDriver):
    cloud = peis.Output("PointCloud", of="<robot>")

    async def run(self) -> None:
        async for _ in self.signals(lossy=True):
            cloud = await self.me.call(f"{self.world}/cloud", self.robot)
            noise = self.random.normal(0, _RANGE_NOISE, cloud["points"].shape).astype(np.float32)
            self.cloud.put(cloud | {"points": cloud["points"] + noise})


class Nose(RobotDriver):
    """It comes with its maker's recordings, which it gives to the component that `teaches` names."""

    teaches: str
    smell = peis.Output("Smell", of="<robot>", event=True)
    on_demand = True

    async def run(self) -> None:
        factory = np.random.default_rng(0)
        for kind in [*smells.FOODS, "air"]:
            for _ in range(_RECORDINGS):
                rows = smells.readings(kind, _ROWS, factory).tolist()
                await self.me.call(f"{self.teaches}/teach", {"kind": kind, "rows": rows})
        steps = self.signals()
        await anext(steps)  # it may be from before a door opened
        async for signals in steps:
            for row in smells.readings(signals["air"], _ROWS, self.random):
                await self.smell.emit(row.tolist())
                await asyncio.sleep(0.02)
