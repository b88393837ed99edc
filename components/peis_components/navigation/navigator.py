"""Drives a robot over a whole floor, on whatever source of poses it is given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import peis
from peis_components.home.rooms import gap
from peis_components.localisation.pose import Pose
from peis_components.localisation.scan_matching import ScanMatcher
from peis_components.navigation.coverage import Coverage
from peis_components.rules import Outline, Rules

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
        self._matcher = ScanMatcher()

    async def run(self) -> None:
        self._matcher.resume()
        async with Rules(self) as rules:
            await rules.await_rooms(self.robot, {}, "Cleaning")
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
            here = self._matcher.correct(Pose.of(pose.value), angles, ranges)
            for reason, outline in rules.closed(self.robot, {}, "Cleaning").items():
                for each in (here, Pose.of(pose.value)):  # either may be the true one
                    if not gap(outline, each.x, each.y):
                        raise peis.Error(f"{reason}, where it is")
                    ranges = np.fmin(ranges, _ranges_to(outline, each, angles))  # as if it were walled in
            steering = coverage.steer(here, angles, ranges)
            linear, angular = steering or (0.0, 0.0)
            self.command.put({"linear": linear, "angular": angular, "time": time})
            self.progress.put({"area": round(coverage.area, 2)})
            if area != (area := coverage.area):
                self.route.put({"points": coverage.route()})
                self.map.put(coverage.map())
                self.cleaned.put(coverage.covered())
            if steering is None:
                self.setup()
                return


def _ranges_to(outline: Outline, pose: Pose, angles: NDArray[Any]) -> NDArray[Any]:
    starts = np.subtract(outline, pose[:2])
    (x, y), (dx, dy) = starts.T, (np.roll(starts, -1, axis=0) - starts).T
    cos, sin = np.cos(angles + pose.heading)[:, None], np.sin(angles + pose.heading)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        ranges, along = (x * dy - y * dx) / (cos * dy - sin * dx), (x * sin - y * cos) / (cos * dy - sin * dx)
    return np.asarray(np.where((ranges > 0) & (along >= 0) & (along <= 1), ranges, np.inf).min(axis=1))
