"""Drives a robot over a whole floor, on whatever source of poses it is given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import peis
from peis_components.home.rooms import gap
from peis_components.localisation.pose import Pose
from peis_components.localisation.scan_matching import ScanMatcher
from peis_components.navigation.closed_areas import ClosedAreas, Outline
from peis_components.navigation.coverage import Coverage
from peis_components.navigation.readings import BLIND_FOR, Stopwatch, beams, posed, scan_blindness


class Navigator(peis.Component):
    robot: str
    radius: float
    speed: float = 0.35

    obeys = ["speed", "to", "room"]

    pose = peis.Input("Pose", of="<robot>", max_age=3)
    scan = peis.Input("LaserScan", of="<robot>", max_age=3)
    velocity = peis.Input("Velocity", of="<robot>", feedback=True)  # needing this is what brings the drive in
    rooms = peis.Inputs("Rooms", at_least=0)
    command = peis.Output("VelocityCommand", of="<robot>")
    progress = peis.Output("Cleaning", of="<robot>")
    route = peis.Output("Path", of="<robot>")
    map = peis.Output("OccupancyGrid", of="<robot>")
    cleaned = peis.Output("CleanedArea", of="<robot>")

    def setup(self) -> None:
        self._coverage: Coverage | None = None  # outlives a pause, so that a repaired task carries on
        self._matcher = ScanMatcher()
        self._stopwatch = Stopwatch()

    async def run(self) -> None:
        self._matcher.resume()
        areas = ClosedAreas(self.rooms, self.robot, "Cleaning", {})
        await areas.await_rooms()
        shown_area = None
        last_saw = self._stopwatch.seconds
        async for pose, t in posed(self, self.pose, self.scan):
            scan = t.value
            self._stopwatch.tick(scan)
            now = self._stopwatch.seconds
            self._coverage = self._coverage or Coverage(pose, self.radius, self.speed)
            coverage = self._coverage
            rules = await self.me.rules.current()
            coverage.speed = rules.limited("speed", self.speed)
            coverage.reach = scan["range_max"]
            angles, ranges = beams(scan)
            here = self._matcher.correct(pose, angles, ranges)
            ranges = _walled_in(areas.outlines(rules), [here, pose], angles, ranges)  # either may be the true one
            steering = coverage.steer(here, angles, ranges, now)
            linear, angular = steering or (0.0, 0.0)
            self.command.put({"linear": linear, "angular": angular, "time": scan.get("time")})

            if blindness := scan_blindness(angles, ranges):
                state = f"blind: {blindness}"
                if now - last_saw > BLIND_FOR:
                    raise peis.Error(f"it is {state}")
            else:
                state = "driving" if steering else "done"
                last_saw = now
            self.progress.put({"area": round(coverage.area, 2), "state": state})
            if coverage.area != shown_area:
                shown_area = coverage.area
                self.route.put({"points": coverage.route()})
                self.map.put(coverage.map())
                self.cleaned.put(coverage.covered())
            if steering is None:
                self.setup()
                return


def _walled_in(
    closed: dict[str, Outline], poses: list[Pose], angles: NDArray[Any], ranges: NDArray[Any]
) -> NDArray[Any]:
    """Return the ranges as they would be with walls around the closed areas. An unknown one stays unknown."""
    for reason, outline in closed.items():
        for pose in poses:
            if not gap(outline, pose.x, pose.y):
                raise peis.Error(f"{reason}, where it is")
            ranges = np.minimum(ranges, _ranges_to(outline, pose, angles))
    return ranges


def _ranges_to(outline: Outline, pose: Pose, angles: NDArray[Any]) -> NDArray[Any]:
    starts = np.subtract(outline, pose[:2])
    x, y = starts.T
    dx, dy = (np.roll(starts, -1, axis=0) - starts).T
    cos, sin = np.cos(angles + pose.heading)[:, None], np.sin(angles + pose.heading)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        ranges = (x * dy - y * dx) / (cos * dy - sin * dx)
        along = (x * sin - y * cos) / (cos * dy - sin * dx)
    return np.asarray(np.where((ranges > 0) & (along >= 0) & (along <= 1), ranges, np.inf).min(axis=1))
