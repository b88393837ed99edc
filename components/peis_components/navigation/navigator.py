"""Drives a robot over a whole floor, on whatever source of poses it is given."""

import math
from typing import Annotated

from msgspec import Meta

import peis
from peis_components.frames import ODOM
from peis_components.home.rooms import gap
from peis_components.navigation.closed_areas import ClosedAreas
from peis_components.navigation.coverage import Coverage, Leg
from peis_components.navigation.grid import CELL
from peis_components.navigation.pilot import Pilot
from peis_components.navigation.senses import Senses
from peis_components.navigation.survey import LaserSurvey, NewFrame

_REACH = 2.5  # metres to which a scan is mapped
_THERE = 0.05
_REVIEW = 1.0  # seconds between two looks at the map
_BLOCKED = 0.7  # seconds for which it faces something that bars the way
_STALLED = 7.0  # seconds without getting anywhere, after which it tries something else
_STUCK = 60.0  # and after which it fails


class Navigator(peis.Component):
    robot: str
    radius: Annotated[float, Meta(gt=0, le=10)]
    speed: Annotated[float, Meta(gt=0, le=10)] = 0.35

    obeys = ["speed", "to", "room"]

    pose = peis.Input("Pose", of="<robot>", max_age=3, or_frame=ODOM)
    scan = peis.Input("LaserScan", of="<robot>", max_age=3)
    fix = peis.Input("PoseFix", of="<robot>", optional=True)
    velocity = peis.Input("Velocity", of="<robot>", feedback=True)  # needing this is what brings the drive in
    rooms = peis.Inputs("Rooms", at_least=0)
    command = peis.Output("VelocityCommand", of="<robot>")
    progress = peis.Output("Cleaning", of="<robot>")
    route = peis.Output("Path", of="<robot>")
    map = peis.Output("OccupancyGrid", of="<robot>")
    cleaned = peis.Output("CleanedArea", of="<robot>")

    def setup(self) -> None:
        # These outlive a pause, so that a repaired task carries on.
        self._survey = LaserSurvey(self.radius, max(_REACH, 5 * self.radius))
        self._coverage: Coverage | None = None
        self._area = 0.0

    async def run(self) -> None:
        while True:
            try:
                return await self._clean()
            except NewFrame:
                self.setup()

    async def _clean(self) -> None:
        areas = ClosedAreas(self.rooms, self.robot, "Cleaning", {})
        await areas.await_rooms()
        senses = Senses(self, self.pose, self.scan, self._survey, lambda: self.fix.source == self.pose.source)
        self._pilot = pilot = Pilot(self, senses, self.command, areas, self.speed, self._report)
        self._report("")
        async with pilot.driving():
            self._coverage = coverage = self._coverage or Coverage(pilot.here, self.radius)
            self._survey.on_shift = coverage.move
            self._shown_at = -math.inf
            await self._cover(coverage)
            self._show(coverage)
        self.route.delete()
        self._report("done")
        self.setup()

    def _report(self, state: str) -> None:
        self.progress.put({"area": self._area, "state": state or "driving"})

    def _show(self, coverage: Coverage) -> None:
        map, cleaned = self._pilot.map, coverage.cleaned()
        self.map.put(self._survey.known | {"frame": map["frame"]})
        self.cleaned.put(cleaned | {"frame": map["frame"]})
        self._area = round(int(cleaned["cells"].sum()) * CELL**2, 2)
        self._shown_at = self._pilot.now
        self._report("")

    def _note_place(self, coverage: Coverage) -> None:
        pilot = self._pilot
        for reason, outline in pilot.closed.items():
            if not gap(outline, *pilot.here[:2]):
                raise peis.Error(f"{reason}, where it is")
        coverage.visit(pilot.here)
        if pilot.now - self._shown_at >= 2 * _REVIEW:
            self._show(coverage)

    async def _cover(self, coverage: Coverage) -> None:
        pilot = self._pilot
        got_to, got_there_at = pilot.here, pilot.now
        has_moved = False
        self._note_place(coverage)
        while leg := coverage.next_leg(pilot.floor(), pilot.here) or (
            not has_moved and await self._look_round(coverage)
        ):
            await self._drive(coverage, leg)
            if math.dist(got_to[:2], pilot.here[:2]) > self.radius:
                got_to, got_there_at = pilot.here, pilot.now
                has_moved = True
            elif pilot.now - got_there_at > _STUCK:
                raise peis.Error("it is stuck")
        if not has_moved and not self._area > 8 * self.radius**2:
            raise peis.Error("it has no room to move")

    async def _look_round(self, coverage: Coverage) -> Leg | None:
        """A laser may not see behind."""
        pilot = self._pilot
        for _ in range(5):
            await pilot.face(pilot.here.heading + math.tau / 6)
            await pilot.stand(0.5)
            if leg := coverage.next_leg(pilot.floor(), pilot.here):
                return leg
        return None

    async def _drive(self, coverage: Coverage, leg: Leg) -> None:
        pilot = self._pilot
        pilot.expect_headway()
        self.route.put({"points": leg.path, "frame": pilot.frame})
        reviewed_at = pilot.now
        while True:
            await pilot.follow(leg.path)
            self._note_place(coverage)
            if math.dist(pilot.here[:2], leg.path[-1]) < _THERE:
                return
            if pilot.blocked_for > _BLOCKED or pilot.stalled_for > _STALLED:
                coverage.shun(leg)
                return
            if pilot.now - reviewed_at >= _REVIEW:
                reviewed_at = pilot.now
                if not (revised := coverage.revised(leg, pilot.floor(), pilot.here)):
                    return
                leg = revised
                self.route.put({"points": leg.path, "frame": pilot.frame})
