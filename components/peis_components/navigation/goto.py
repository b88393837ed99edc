"""Takes a robot to a place on any navigability map, and deals with what is in its way."""

import asyncio
import math
from collections.abc import Awaitable
from typing import Annotated, Any, TypeVar

import numpy as np
from msgspec import Meta
from skimage.measure import points_in_poly

import peis
from peis_components.localisation.pose import Pose
from peis_components.navigation.clearing import Clearing
from peis_components.navigation.closed_areas import ClosedAreas, Outline
from peis_components.navigation.readings import BLIND_FOR, Stopwatch
from peis_components.navigation.routes import FARTHEST, Array, Floor, Point, Route, footprint, steer

T = TypeVar("T")

_THERE = 0.12  # metres
_REPLAN = 0.5  # seconds
_DETOUR = 3.0  # metres that it would rather go round
_NEAR = 1.1  # from where it has a good look at an obstacle
_WAIT = 5.0  # seconds that it waits for a match, a door or a route
_STUCK = 30.0  # seconds without getting anywhere
_BACKING = 1.5  # seconds, to get clear of a thing that it has pushed
_PERSON = 300.0  # seconds that it waits for someone who has accepted
_RUN_UP, _SHOVE = 0.75, 0.9


def _coordinates(place: str) -> Point | None:
    try:
        x, y = map(float, place.replace(",", " ").split())
    except ValueError:
        return None
    return x, y


class Goto(peis.Component):
    robot: str
    speed: Annotated[float, Meta(gt=0, le=10)] = 0.35
    places: dict[str, tuple[float, float]] = {}

    obeys = ["speed", "to"]

    pose = peis.Input("Pose", of="<robot>", max_age=3)
    map = peis.Input("Navigability", of="<robot>", max_age=3)
    velocity = peis.Input("Velocity", of="<robot>", feedback=True)  # needing this is what brings the drive in
    rooms = peis.Inputs("Rooms", at_least=0)
    anchors = peis.Input("Anchors", optional=True)
    relations = peis.Input("Relations", optional=True)
    helpers = peis.Inputs("Abilities", at_least=0)
    command = peis.Output("VelocityCommand", of="<robot>")
    going = peis.Output("Going", of="<robot>", to="<to>")
    route = peis.Output("Path", of="<robot>")

    async def run(self) -> None:
        to = self.bound["to"]
        self._areas = ClosedAreas(self.rooms, self.robot, "Going", self.places)
        await self._areas.await_rooms(*([] if _coordinates(to) else [to]))
        goal = self._goal(to)
        self._stopwatch = Stopwatch()
        self._report("driving")
        await self._next_map()
        self._note_progress()
        if math.dist(goal, self._here[:2]) > FARTHEST:
            raise peis.Error(f"{to} is over {FARTHEST:g} m away")
        self._start = self._here[:2]
        self._clearing = Clearing(self, self.robot, self.relations, self.helpers, self._tell)
        self._fixed: dict[int, str] = {}  # why each anchor that it has given up on stays where it is
        while obstacle := await self._drive(goal):
            try:
                await self._clear(*obstacle, goal)
            except peis.Error as error:
                self._fixed[obstacle[0]["id"]] = str(error)
                self._tell(str(error))
        self._command(0, 0)
        self._report("there")

    def _report(self, state: str) -> None:
        self._doing = state
        self.going.put({"state": state})

    def _tell(self, news: str) -> None:
        self.log.info("%s", news)
        self._report(news)

    # Places

    def _goal(self, to: str) -> Point:
        if to in self.places or to in self._areas.rooms:
            return self.places.get(to) or tuple(np.mean(self._areas.rooms[to], axis=0))
        if not (point := _coordinates(to)):
            choices = ", ".join([*self.places, *self._areas.rooms, "x y"])
            raise peis.Error(f'there is no place "{to}", only {choices}')
        if not math.isfinite(sum(point)):
            raise peis.Error(f'"{to}" is no place')
        return point

    def _closed(self, goal: Point) -> dict[str, Outline]:
        closed = self._areas.outlines(self._rules)
        for reason, outline in closed.items():
            if goal != self._start and points_in_poly([goal], outline)[0]:
                raise peis.Error(reason)
        return closed

    # Moving

    @property
    def _now(self) -> float:
        return self._stopwatch.seconds

    def _command(self, linear: float, angular: float) -> None:
        self.command.put({"linear": linear, "angular": angular, "time": self._map.get("time")})

    async def _step(self, linear: float, angular: float) -> None:
        """Answer the last map, and wait for the next."""
        self._command(linear, angular)
        await self._next_map()
        if math.dist(self._got_to, self._here[:2]) >= _THERE:
            self._note_progress()

    async def _next_map(self) -> None:
        """Stand still until there is a pose, and a map that shows the way ahead. That time is not held against it."""
        blind = Stopwatch()
        while True:
            self._map: dict[str, Any] = (await anext(self.map)).value
            blindness = self._map.get("blind")
            pose = self.pose.latest
            if pose and Pose.of(pose.value).is_known and not blindness:
                break
            self._command(0, 0)
            if blindness:
                blind.tick(self._map)
                self._stopwatch.pause()
                self.going.put({"state": f"blind: {blindness}"})
                if blind.seconds > BLIND_FOR:
                    raise peis.Error(f"it is blind: {blindness}")
        if blind.is_running:
            self._report(self._doing)
        self._here = Pose.of(pose.value)
        self._rules = await self.me.rules.current()
        self._stopwatch.tick(self._map)

    def _note_progress(self) -> None:
        self._got_to = self._here[:2]
        self._progressed_at = self._now

    async def _follow(self, points: Array) -> None:
        await self._step(*steer(self._here, points, self._rules.limited("speed", self.speed)))

    async def _meanwhile(self, work: Awaitable[T]) -> T:
        """A drive stops a robot that gives no commands, so go on giving them."""
        task = asyncio.ensure_future(work)
        try:
            while not task.done():
                await self._step(0, 0)
            return task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])

    def _anchors(self) -> list[dict[str, Any]]:
        return list(self.anchors.latest.value["anchors"]) if self.anchors.latest else []

    def _plan(self, goal: Point) -> tuple[Route | None, dict[str, Any] | None]:
        """Return the way to go, and the first anchor on it, if moving that saves a long way round."""
        here = self._here[:2]
        floor = Floor(self._map, here, goal)
        floor.confine(list(self._areas.rooms.values()))
        closed = list(self._closed(goal).values())
        anchors = [each for each in self._anchors() if each["id"] not in self._fixed]
        clear = floor.route(here, goal, closed)
        clear_cost = clear.cost if clear else math.inf
        if not anchors or clear_cost < math.dist(here, goal) + _DETOUR:
            return clear, None
        direct = floor.without([footprint(each, 0.1) for each in anchors]).route(here, goal, closed)
        if direct and direct.cost + _DETOUR <= clear_cost and (obstacle := self._first_on(direct, anchors)):
            return direct, obstacle
        return clear, None

    def _first_on(self, route: Route, anchors: list[dict[str, Any]]) -> dict[str, Any] | None:
        reach = self._map.get("radius", 0) + 0.1
        met: dict[int, dict[str, Any]] = {}
        for anchor in anchors:
            touching = np.flatnonzero(points_in_poly(route.points, footprint(anchor, reach)))
            if len(touching):
                met.setdefault(touching[0], anchor)
        return met[min(met)] if met else None

    async def _drive(self, goal: Point) -> tuple[dict[str, Any], Route] | None:
        """Go until it is there, or near something that is in the way."""
        self._note_progress()
        while True:
            route, obstacle = self._plan(goal)
            if route and obstacle and math.dist(self._here[:2], obstacle["place"]) < _NEAR:
                return obstacle, route
            if self._now - self._progressed_at > (_STUCK if route else _WAIT):
                to = self.bound["to"]
                trouble = f"it is stuck on its way to {to}" if route else f"there is no way to {to}"
                raise peis.Error("; ".join([trouble, *self._fixed.values(), *self._closed(goal)]))
            self.route.put({"points": route.points[::2] if route else np.array([self._here[:2]])})
            planned_at = self._now
            while self._now - planned_at < _REPLAN:
                if route and not obstacle and math.dist(self._here[:2], route.points[-1]) <= _THERE:
                    return None
                await (self._follow(route.points) if route else self._step(0, 0))

    async def _stand(self, seconds: float) -> None:
        until = self._now + seconds
        while self._now < until:
            await self._step(0, 0)

    async def _wait_for_way(self, goal: Point, obstacle: dict[str, Any], seconds: float) -> bool:
        until = self._now + seconds
        while self._now < until:
            _, in_the_way = self._plan(goal)
            if not in_the_way or in_the_way["id"] != obstacle["id"]:
                return True
            await self._stand(_REPLAN)
        return False

    async def _wait_for_person(self, goal: Point, obstacle: dict[str, Any]) -> None:
        """A person lives by the real clock, even where the robot is simulated."""
        now = asyncio.get_running_loop().time
        until = now() + _PERSON
        while now() < until:
            if await self._wait_for_way(goal, obstacle, _WAIT):
                return

    # Clearing

    async def _clear(self, obstacle: dict[str, Any], route: Route, goal: Point) -> None:
        obstacle = await self._look_at(obstacle)
        thing = obstacle["thing"]
        if not (thing and self.relations.source):
            if await self._wait_for_way(goal, obstacle, _WAIT):
                return
            raise peis.Error(f"a {obstacle['shape']} is in the way, and {_why_unknown(obstacle)}")
        self._tell(f"the {obstacle['shape']} in the way is {thing}")
        act, who = await self._meanwhile(self._clearing.choose(thing))
        centre = np.array(obstacle["place"])
        direction = self._through(obstacle, route)
        if who == self.robot and act == "Opening":
            await self._meanwhile(self._clearing.open(thing))
        elif who == self.robot:
            await self._push(thing, centre, direction)
        elif self._clearing.is_person(who):
            if await self._meanwhile(self._clearing.ask(who, act, thing)):
                await self._wait_for_person(goal, obstacle)
        else:
            await self._approach(self._start)  # out of the helper's way
            await self._meanwhile(self._clearing.send(who, thing, centre + _SHOVE / 2 * direction))
            await self._approach(centre - _NEAR * direction)
        await self._wait_for_way(goal, obstacle, _WAIT)
        self._report("driving")

    async def _look_at(self, obstacle: dict[str, Any]) -> dict[str, Any]:
        """More looks make a surer match."""
        until = self._now + _WAIT
        while True:
            obstacle = next((each for each in self._anchors() if each["id"] == obstacle["id"]), obstacle)
            if (obstacle["thing"] and obstacle["looks"] >= 20) or self._now >= until:
                return obstacle
            await self._step(0, 0)

    def _through(self, obstacle: dict[str, Any], route: Route) -> Array:
        """Return the direction along the route in which a straight push has most room."""
        centre = np.array(obstacle["place"])
        floor = Floor(self._map, centre).without([footprint(obstacle, 0.1)])
        nearest = int(np.linalg.norm(route.points - centre, axis=1).argmin())
        x, y = route.points[min(nearest + 8, len(route.points) - 1)] - route.points[max(0, nearest - 8)]
        along = np.linspace(-_RUN_UP, _SHOVE, 30)[:, None]

        def merit(bearing: float) -> float:
            # A box goes straightest when it is pushed square on.
            squareness = abs(math.cos(2 * (bearing - obstacle["heading"])))
            return floor.room_along(centre + along * _towards(bearing)) + 0.2 * squareness

        bearings = [math.atan2(y, x) + turn for turn in sorted(np.linspace(-0.9, 0.9, 19), key=abs)]
        return _towards(max(bearings, key=merit))

    async def _approach(self, place: Any) -> None:
        """Go as near as there is a way, with no regard for what could be moved."""
        self._note_progress()
        while self._now - self._progressed_at < 2 * _WAIT:
            closed = list(self._closed(self._start).values())
            route = Floor(self._map, self._here[:2], place).route(self._here[:2], place, closed)
            if not route:
                return
            self.route.put({"points": route.points[::2]})
            if math.dist(self._here[:2], route.points[-1]) < _THERE / 2:
                return
            await self._follow(route.points)

    async def _push(self, thing: str, centre: Array, direction: Array) -> None:
        self._tell(f"pushing {thing}")
        await self._approach(centre - _RUN_UP * direction)
        line = centre + np.linspace(-_RUN_UP, _SHOVE, 40)[:, None] * direction
        self.route.put({"points": line})
        farthest = -math.inf
        gained_at = self._now
        while self._now - gained_at < 2 * _WAIT:
            done = float((self._here[:2] - centre) @ direction)
            if done >= _SHOVE - _THERE:
                break
            if done > farthest + 0.02:
                farthest = done
                gained_at = self._now
            await self._follow(line)
        until = self._now + _BACKING
        while self._now < until:
            await self._step(-self._rules.limited("speed", self.speed / 3), 0)


def _towards(bearing: float) -> Array:
    return np.array([math.cos(bearing), math.sin(bearing)])


def _why_unknown(obstacle: dict[str, Any]) -> str:
    if obstacle["thing"]:
        return "nothing says what it affords"
    if obstacle["candidates"]:
        return f"it is ambiguous: it may be {' or '.join(obstacle['candidates'])}"
    return "no thing's description fits it"
