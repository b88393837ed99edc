"""Drives a robot over a whole floor, on whatever source of poses it is given."""

import numpy as np

import peis
from peis_components.coverage import Coverage
from peis_components.geometry import Pose
from peis_components.rules import Rules

_TOGETHER = 0.1  # seconds within which a pose and a scan count as one moment


class Navigator(peis.Component):
    robot: str
    radius: float
    speed: float = 0.35

    pose = peis.Input("Pose", of="<robot>", max_age=3)
    scan = peis.Input("LaserScan", of="<robot>", max_age=3)
    velocity = peis.Input("Velocity", of="<robot>", feedback=True)  # needing this is what brings the drive in
    command = peis.Output("VelocityCommand", of="<robot>")
    progress = peis.Output("Cleaning", of="<robot>")
    route = peis.Output("Path", of="<robot>")
    map = peis.Output("OccupancyGrid", of="<robot>")
    cleaned = peis.Output("CleanedArea", of="<robot>")

    def setup(self) -> None:
        self._coverage: Coverage | None = None  # outlives a pause, so that a repaired task carries on

    async def run(self) -> None:
        async with Rules(self) as rules:
            await self._cover(rules)

    async def _cover(self, rules: Rules) -> None:
        answered = area = None
        async for port, _ in self.updates():
            pose, scan = self.pose.latest, self.scan.latest
            if port is self.velocity or not (pose and scan) or scan.seq == answered:
                continue
            time = scan.value.get("time")
            if None not in (time, pose.value.get("time")) and abs(pose.value["time"] - time) > _TOGETHER:
                continue
            answered, ranges = scan.seq, scan.value["ranges"]
            self._coverage = coverage = self._coverage or Coverage(Pose.of(pose.value), self.radius, self.speed)
            coverage.speed = rules.limited(self.speed)
            angles = scan.value["angle_min"] + scan.value["angle_increment"] * np.arange(len(ranges))
            steering = coverage.steer(Pose.of(pose.value), angles, ranges)
            linear, angular = steering or (0.0, 0.0)
            self.command.put({"linear": linear, "angular": angular, "time": time})
            self.progress.put({"area": round(coverage.area, 2)})
            if area != (area := coverage.area):
                self.route.put({"points": coverage.route()})
                self.map.put(coverage.map())
                self.cleaned.put(coverage.covered())
            if steering is None:
                self._coverage = None
                return
