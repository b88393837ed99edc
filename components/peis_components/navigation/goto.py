"""Takes a robot to a place on any navigability map, and deals with what is in its way."""

import asyncio
import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from skimage.measure import points_in_poly

import peis
from peis_components.frames import MAP, ODOM
from peis_components.home.rooms import coordinates, point_in
from peis_components.navigation.clearing import Clearing
from peis_components.navigation.closed_areas import ClosedAreas
from peis_components.navigation.pilot import Pilot
from peis_components.navigation.pushing import NEAR, approach, push, through
from peis_components.navigation.routes import FARTHEST, Floor, Point, Route, footprint
from peis_components.navigation.senses import Senses

Anchor = dict[str, Any]

_THERE = 0.12  # metres
_REPLAN = 0.5  # seconds
_DETOUR = 3.0  # metres that it would rather go round
_WAIT = 5.0  # seconds that it waits for a match, a door or a route
_STUCK = 30.0  # seconds without getting anywhere
_PERSON = 300.0  # seconds that it waits for someone who has accepted
_BEYOND = 0.45  # metres past a thing to which a helper is sent


class Goto(peis.Component):
    robot: str
    speed: Annotated[float, Meta(gt=0, le=10)] = 0.35
    places: dict[str, tuple[float, float]] = {}

    obeys = ["speed", "to"]

    pose = peis.Input("Pose", of="<robot>", max_age=3, or_frame=ODOM)
    map = peis.Input("Navigability", of="<robot>", max_age=3, or_frame=ODOM)
    velocity = peis.Input("Velocity", of="<robot>", feedback=True)  # needing this is what brings the drive in
    rooms = peis.Inputs("Rooms", at_least=0)
    anchors = peis.Input("Anchors", optional=True)
    relations = peis.Input("Relations", optional=True)
    helpers = peis.Inputs("Abilities", at_least=0)
    command = peis.Output("VelocityCommand", of="<robot>")
    going = peis.Output("Going", of="<robot>", to="<to>")
    route = peis.Output("Path", of="<robot>")

    def setup(self) -> None:
        self._has_been_placed = False  # in the frame `map`, so that its places are meant in that

    async def run(self) -> None:
        to = self.bound["to"]
        self._areas = ClosedAreas(self.rooms, self.robot, "Going", self.places)
        await self._areas.await_rooms(*([] if coordinates(to) else [to]))
        goal = self._goal(to)
        senses = Senses(self, self.pose, self.map)
        self._pilot = pilot = Pilot(self, senses, self.command, self._areas, self.speed, self._interject)
        pilot.needs_the_map = lambda: bool(self._areas.rooms or self.anchors.source or self._has_been_placed)
        self._report("driving")
        async with pilot.driving():
            if math.dist(goal, pilot.here[:2]) > FARTHEST:
                raise peis.Error(f"{to} is over {FARTHEST:g} m away")
            self._start = pilot.here[:2]
            self._clearing = Clearing(self, self.robot, self.relations, self.helpers, self._tell)
            self._fixed: dict[int, str] = {}  # why each anchor that it has given up on stays where it is
            while obstacle := await self._drive(goal):
                try:
                    await self._clear(*obstacle, goal)
                except peis.Error as error:
                    self._fixed[obstacle[0]["id"]] = str(error)
                    self._tell(str(error))
        self._report("there")

    def _report(self, state: str) -> None:
        self._doing = state
        self.going.put({"state": state})

    def _interject(self, state: str) -> None:
        self.going.put({"state": state or self._doing})

    def _tell(self, news: str) -> None:
        self.log.info("%s", news)
        self._report(news)

    def _goal(self, to: str) -> Point:
        if to in self.places or to in self._areas.rooms:
            return self.places.get(to) or point_in(self._areas.rooms[to])
        if not (point := coordinates(to)):
            choices = ", ".join([*self.places, *self._areas.rooms, "x y"])
            raise peis.Error(f'there is no place "{to}", only {choices}')
        if not math.isfinite(sum(point)):
            raise peis.Error(f'"{to}" is no place')
        return point

    # Driving

    def _anchors(self) -> list[Anchor]:
        return list(self.anchors.latest.value["anchors"]) if self.anchors.latest else []

    def _plan(self, goal: Point) -> tuple[Route | None, Anchor | None]:
        """Return the way to go, and the first anchor on it, if moving that saves a long way round."""
        for reason, outline in self._pilot.closed.items():
            if points_in_poly([goal], outline)[0]:
                raise peis.Error(reason)
        here, floor = self._pilot.here[:2], self._pilot.floor(goal)
        floor.confine(list(self._areas.rooms.values()))
        anchors = [each for each in self._anchors() if each["id"] not in self._fixed]
        clear = floor.route(here, goal)
        clear_cost = clear.cost if clear else math.inf
        if not anchors or clear_cost < math.dist(here, goal) + _DETOUR:
            return clear, None
        direct = floor.without([footprint(each, 0.1) for each in anchors]).route(here, goal)
        if direct and direct.cost + _DETOUR <= clear_cost and (obstacle := self._first_on(direct, anchors)):
            return direct, obstacle
        return clear, None

    def _barring(self, goal: Point) -> list[str]:
        """Return why areas are closed, if there would be a way without them."""
        here = self._pilot.here[:2]
        floor = Floor(self._pilot.map, here, goal)
        floor.confine(list(self._areas.rooms.values()))
        return list(self._pilot.closed) if floor.route(here, goal) else []

    def _first_on(self, route: Route, anchors: list[Anchor]) -> Anchor | None:
        reach = self._pilot.map.get("radius", 0) + 0.1
        met: dict[int, Anchor] = {}
        for anchor in anchors:
            touching = np.flatnonzero(points_in_poly(route.points, footprint(anchor, reach)))
            if len(touching):
                met.setdefault(touching[0], anchor)
        return met[min(met)] if met else None

    async def _drive(self, goal: Point) -> tuple[Anchor, Route] | None:
        """Go until it is there, or near something that is in the way."""
        pilot, to = self._pilot, self.bound["to"]
        pilot.expect_headway()
        while True:
            self._has_been_placed |= pilot.frame == MAP
            route, obstacle = self._plan(goal)
            if route and obstacle and math.dist(pilot.here[:2], obstacle["place"]) < NEAR:
                return obstacle, route
            if pilot.stalled_for > (_STUCK if route else _WAIT):
                trouble = f"it is stuck on its way to {to}" if route else f"there is no way to {to}"
                raise peis.Error("; ".join([trouble, *self._fixed.values(), *([] if route else self._barring(goal))]))
            points = route.points[::2] if route else np.array([pilot.here[:2]])
            self.route.put({"points": points, "frame": pilot.frame})
            if not route or pilot.blocked_for > 2 * _REPLAN:
                self.waiting_for = f"a free way to {to}"
            else:
                self.waiting_for = ""
            planned_at = pilot.now
            while pilot.now - planned_at < _REPLAN:
                if route and not obstacle and math.dist(pilot.here[:2], route.points[-1]) <= _THERE:
                    return None
                await (pilot.follow(route.points) if route else pilot.stand())

    async def _wait_for_way(self, goal: Point, obstacle: Anchor) -> bool:
        until = self._pilot.now + _WAIT
        while self._pilot.now < until:
            _, in_the_way = self._plan(goal)
            if not in_the_way or in_the_way["id"] != obstacle["id"]:
                return True
            await self._pilot.stand(_REPLAN)
        return False

    async def _wait_for_person(self, goal: Point, obstacle: Anchor) -> None:
        """A person lives by the real clock, even where the robot is simulated."""
        now = asyncio.get_running_loop().time
        until = now() + _PERSON
        while now() < until:
            if await self._wait_for_way(goal, obstacle):
                return

    # Clearing

    async def _clear(self, obstacle: Anchor, route: Route, goal: Point) -> None:
        pilot, clearing = self._pilot, self._clearing
        obstacle = await self._look_at(obstacle)
        thing = obstacle["thing"]
        if not (thing and self.relations.source):
            if await self._wait_for_way(goal, obstacle):
                return
            raise peis.Error(f"a {obstacle['shape']} is in the way, and {_why_unknown(obstacle)}")
        self._tell(f"the {obstacle['shape']} in the way is {thing}")
        act, who = await pilot.meanwhile(clearing.choose(thing), f"word of who can clear {thing}")
        centre = np.array(obstacle["place"])
        direction = through(pilot, obstacle, route)
        if who == self.robot and act == "Opening":
            await pilot.meanwhile(clearing.open(thing), f"{thing} to open")
        elif who == self.robot:
            self._tell(f"pushing {thing}")
            await push(pilot, obstacle, direction, self.route)
        elif clearing.is_person(who):
            if await pilot.meanwhile(clearing.ask(who, act, thing), f"an answer from {who}"):
                async with pilot.awaiting(f"{who} to deal with {thing}"):
                    await self._wait_for_person(goal, obstacle)
        else:
            await approach(pilot, self._start, self.route)  # out of the helper's way
            await pilot.meanwhile(
                clearing.send(who, thing, centre + _BEYOND * direction), f"{who} to deal with {thing}"
            )
            await approach(pilot, centre - NEAR * direction, self.route)
        await self._wait_for_way(goal, obstacle)
        self._report("driving")

    async def _look_at(self, obstacle: Anchor) -> Anchor:
        """More looks make a surer match."""
        until = self._pilot.now + _WAIT
        while True:
            obstacle = next((each for each in self._anchors() if each["id"] == obstacle["id"]), obstacle)
            if (obstacle["thing"] and obstacle["looks"] >= 20) or self._pilot.now >= until:
                return obstacle
            await self._pilot.stand()


def _why_unknown(obstacle: Anchor) -> str:
    if obstacle["thing"]:
        return "nothing says what it affords"
    if obstacle["candidates"]:
        return f"it is ambiguous: it may be {' or '.join(obstacle['candidates'])}"
    return "no thing's description fits it"
