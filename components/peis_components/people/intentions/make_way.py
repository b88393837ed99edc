"""Sends a robot aside when a person is about to walk where it is."""

import asyncio
import math
from contextlib import suppress
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

import peis
from peis_components.navigation.closed_areas import ClosedAreas
from peis_components.navigation.routes import Floor
from peis_components.people.intentions.clearance import LikelyWay, risk
from peis_components.people.intentions.track import Array

_LIKELY = 0.4  # the probability of being in the way at which it moves
_MARGIN = 0.15  # metres more than its clearance, since it stops a little short
_FARTHEST = 2.5  # metres that it goes aside
_PRICE = 4.0  # metres that it would go further to be surely out of the way
_THERE = 0.2
_GLANCE = 0.1  # seconds
_LONGEST = 20.0  # seconds that it goes on to its spot when nobody is coming any more
_RETRY = 1.0


class MakeWay(peis.Component):
    """It does not drive. It runs a task for `Going`, so whatever provides that keeps to the rules."""

    robot: str
    clearance: Annotated[float, Meta(gt=0, le=2)] = 0.45
    linger: peis.Duration = 1
    priority: int = 10
    places: dict[str, tuple[float, float]] = {}

    ways = peis.Inputs("Ways", max_age=3, wait=False)
    pose = peis.Input("Pose", of="<robot>", max_age=3)
    map = peis.Input("Navigability", of="<robot>", max_age=3)
    rooms = peis.Inputs("Rooms", at_least=0)
    aside = peis.Output("MakingWay", of="<robot>")

    async def run(self) -> None:
        self._areas = ClosedAreas(self.rooms, self.robot, "Going", self.places)
        await self._areas.await_rooms()
        self.aside.put(False)
        async for _ in self.ways.changes():
            if not self._is_in_the_way(self._here()):
                self.waiting_for = ""
                continue
            while (spot := await self._choose_spot()) is not None:
                self.aside.put(True)
                await self._stand_aside(spot)
                if not self._is_in_the_way(self._here()):
                    break
            else:
                self.waiting_for = "a free place out of the way"
                await asyncio.sleep(_RETRY)
            self.aside.put(False)

    def _here(self) -> Array:
        """An unknown place is in nobody's way."""
        t = self.pose.latest
        return np.array([t.value["x"], t.value["y"]] if t else [math.nan, math.nan])

    def _likely_ways(self) -> list[LikelyWay]:
        ways = []
        for t in self.ways.latest.values():
            with suppress(msgspec.ValidationError):
                ways += msgspec.convert(t.value, list[LikelyWay])
        return ways

    def _room_needed(self) -> float:
        return self.clearance + (self.map.latest.value.get("radius", 0) if self.map.latest else 0)

    def _is_in_the_way(self, *places: Array) -> bool:
        return bool(risk(np.array(places), self._likely_ways(), self._room_needed()).max() >= _LIKELY)

    async def _choose_spot(self) -> Array | None:
        closed = self._areas.outlines(await self.me.rules.current())
        here, map = self._here(), self.map.latest
        if not map or not np.isfinite(here).all():
            return None
        floor = Floor(map.value, here, closed=closed.values())
        return await self.blocking(_spot_aside, floor, here, self._likely_ways(), self._room_needed() + _MARGIN)

    async def _stand_aside(self, spot: Array) -> None:
        to = f"{spot[0]:.2f} {spot[1]:.2f}"
        self.log.info("making way, at %s", to)
        self.waiting_for = ""
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._hold_at(to)), group.create_task(self._await_passing(spot))]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()

    async def _hold_at(self, to: str) -> None:
        """The task outlasts the drive, or the robot's other work would take it back too soon. Return if it cannot."""
        want = {"type": "Going", "of": self.robot, "to": to}
        until = {f"{self.name}/aside": False}
        try:
            report = await self.me.tasks.run(f"aside-{self.robot}", want, until=until, priority=self.priority)
            why = str(report.obstacle or f"its task is {report.state}")
        except peis.Error as error:
            why = str(error)
        self.log.warning("%s cannot make way: %s", self.robot, why)
        self.waiting_for = f"{self.robot} to be able to move: {why}"
        await asyncio.sleep(_RETRY)

    async def _await_passing(self, spot: Array) -> None:
        """Someone who has stopped may be waiting for the robot, so it goes on to its spot."""
        now, start = asyncio.get_running_loop().time, self._here()
        began = needed_at = now()
        while True:
            await asyncio.sleep(_GLANCE)
            if self._is_in_the_way(spot) and now() - began > _RETRY:
                return
            if self._is_in_the_way(start, self._here()):
                needed_at = now()
            is_there = math.dist(self._here(), spot) < _THERE
            if now() - needed_at > self.linger + (0 if is_there else _LONGEST):
                return


def _spot_aside(floor: Floor, here: Array, ways: list[LikelyWay], clearance: float) -> Array | None:
    """Weigh the drive to each place against the chance of still being in the way there."""
    is_clear = floor.is_clear
    cells = np.argwhere(is_clear)
    distances = np.linalg.norm(floor.place(cells) - here, axis=1)
    cells = cells[distances < _FARTHEST + distances.min(initial=math.inf)]  # it may have a closed room to leave first
    risks = risk(floor.place(cells), ways, clearance)
    options = []
    for accepted in (0.02, 0.1, _LIKELY / 2):
        is_goal = np.zeros_like(is_clear)
        is_goal[tuple(cells[risks <= accepted].T)] = True
        if route := floor.route_to_nearest(here, is_goal, leaving=True):
            options.append((route.cost + _PRICE * accepted, route.points[-1]))
    return min(options, key=lambda option: option[0])[1] if options else None
