"""A simulated robot's sensors."""

import asyncio
import math
from collections import deque
from typing import Any

import numpy as np
from peis_components.localisation.pose import Pose, wrap

import peis
from peis_sim.drivers.driver import RobotDriver
from peis_sim.drivers.reckoning import Reckoning
from peis_sim.engine import smells
from peis_sim.engine.ranging import BEAMS, RANGE

_RANGE_NOISE = 0.004
_TICK = 0.0002  # metres of an encoder
_REMEMBERING = 1.0  # seconds between two writes of the pose to the robot's memory
_MISSED = 0.1  # the share of things in sight that the detector overlooks
_ROWS = 50  # readings in one sniff
_RECORDINGS = 8  # of each smell


class _Base(RobotDriver):
    scan = peis.Output("LaserScan", of="<robot>")

    def _count(self, reading: dict[str, Any]) -> dict[str, Any]:
        left, right = (round(each / _TICK) * _TICK for each in reading["counts"])
        return {"left": left, "right": right, "docked": reading["docked"], "time": reading["time"]}

    def _sweep(self, reading: dict[str, Any]) -> dict[str, Any]:
        ranges = reading["ranges"] + self.random.normal(0, _RANGE_NOISE, BEAMS)
        return reading | {
            "angle_min": -math.pi,
            "angle_increment": math.tau / BEAMS,
            "range_max": RANGE,
            "ranges": ranges,
        }


class VacuumBase(_Base):
    """Wheel encoders and a laser."""

    wheels = peis.Output("WheelTravel", of="<robot>")

    async def run(self) -> None:
        async for signals in self.signals():
            for reading in signals["laser"]:
                self.scan.put(self._sweep(reading))
            for reading in signals["encoders"]:
                self.wheels.put(self._count(reading))


class Senses(_Base):
    """A laser, a localiser, a tag reader, and a stand-in for an object detector that needs no images."""

    detector: bool = True

    pose = peis.Output("PoseFix", of="<robot>")
    tags = peis.Output("Tag", of="<robot>")

    def setup(self) -> None:
        if self.detector:
            self._percepts = self.add("percepts", peis.Output("Percepts", of=self.robot))

    async def run(self) -> None:
        self._tint = self.random.normal(0, 5, 3)  # this camera's own errors, which no number of looks averages out
        self._stretch = self.random.normal(1, 0.015, 3)
        looks: deque[dict[str, Any]] = deque()  # that wait for the pose of their time
        tags, last_time = None, math.inf
        async for signals in self.signals():
            if signals["time"] < last_time:  # at first, or in a world that has started again
                reckoning = Reckoning(await self.me.call(f"{self.world}/recall", self.robot))
                remembered_at = -math.inf
                looks.clear()
                if self.detector:
                    await self.me.call(f"{self.world}/detect", self.robot)
            last_time = signals["time"]
            time = self._localise(reckoning, signals)
            looks.extend(signals["detector"])
            while looks and reckoning.has_reached(looks[0]["time"]):
                self._report(looks[0], reckoning.pose(looks[0]["time"]))
                looks.popleft()
            if signals["tags"] != tags:
                tags = signals["tags"]
                self.tags.put(tags)
            if time is not None and time - remembered_at >= _REMEMBERING:
                memory = {"robot": self.robot, "pose": list(reckoning.pose(time)), "counts": reckoning.counts}
                await self.me.call(f"{self.world}/remember", memory | {"time": time})
                remembered_at = time

    def _localise(self, reckoning: Reckoning, signals: dict[str, Any]) -> float | None:
        """Give the scans and the poses, and return the time of the last pose."""
        time = None
        for scan in map(self._sweep, signals["laser"]):
            self.scan.put(scan)
            reckoning.see(scan)
        for wheels in map(self._count, signals["encoders"]):
            reckoning.roll(wheels)
            time = wheels["time"]
            self.pose.put({**reckoning.pose(time)._asdict(), "time": time})
        return time

    def _report(self, look: dict[str, Any], pose: Pose) -> None:
        seen = [self._percept(each, pose) for each in look["seen"] if self.random.random() > _MISSED]
        self._percepts.put({"seen": seen, "view": pose.placed(look["view"]), "time": look["time"]})

    def _percept(self, true: dict[str, Any], pose: Pose) -> dict[str, Any]:
        random = self.random
        return {
            "shape": true["shape"] if random.random() > 0.03 else "cylinder",
            "colour": (true["colour"] + self._tint + random.normal(0, 12, 3)).clip(0, 255).tolist(),
            "size": (true["size"] * self._stretch * random.normal(1, 0.05, 3)).tolist(),
            "place": (pose.placed(np.array(true["place"])) + random.normal(0, 0.015, 2)).tolist(),
            "heading": wrap(pose.heading + true["heading"] + random.normal(0, 0.02)),
        }


class Lidar(RobotDriver):
    cloud = peis.Output("PointCloud", of="<robot>")

    async def run(self) -> None:
        taken_at = None
        async for signals in self.signals(lossy=True):
            if signals["lidar"] == taken_at:
                continue
            cloud = await self.me.call(f"{self.world}/cloud", self.robot)
            taken_at = cloud["time"]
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
