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
from peis_components.navigation.routes import FARTHEST, Array, Floor, Point, Route, footprint, steer
from peis_components.rules import Outline, Rules

T = TypeVar("T")

_THERE = 0.12  # metres
_REPLAN = 3  # steps
_DETOUR = 3.0  # metres that it would rather go round
_NEAR = 1.1  # from where it has a good look at an obstacle
_LOOKS = 25  # steps that it waits for a match, a door or a route
_STUCK = 150  # steps without getting anywhere
_PERSON = 300.0  # seconds that it waits for someone who has accepted
_RUN_UP, _SHOVE = 0.75, 0.9


class Goto(peis.Component):
    robot: str
    speed: Annotated[float, Meta(gt=0, le=10)] = 0.35
    places: dict[str, tuple[float, float]] = {}

    pose = peis.Input("Pose", of="<robot>", max_age=3)
    map = peis.Input("Navigability", of="<robot>", max_age=3)
    velocity = peis.Input("Velocity", of="<robot>", feedback=True)  # needing this is what brings the drive in
    anchors = peis.Input("Anchors", optional=True)
    relations = peis.Input("Relations", optional=True)
    command = peis.Output("VelocityCommand", of="<robot>")
    going = peis.Output("Going", of="<robot>", to="<to>")
    route = peis.Output("Path", of="<robot>")

    async def run(self) -> None:
        async with Rules(self) as self._rules:
            await self._rules.await_rooms(self.robot, self.places)
            goal = self._goal(self.bound["to"])
            self.going.put({"state": "driving"})
            self._progress: tuple[Point, int] = (math.inf, 0), 0  # where it last got to, and the steps since
            await self._step(0, 0, is_first=True)
            if math.dist(goal, self._here[:2]) > FARTHEST:
                raise peis.Error(f"{self.bound['to']} is over {FARTHEST:g} m away")
            self._start = self._here[:2]
            self._clearing = Clearing(self, self.robot, (self.relations.source or "").partition("/")[0], self._tell)
            self._fixed: dict[int, str] = {}  # why each anchor that it has given up on stays where it is
            while obstacle := await self._drive(goal):
                try:
                    await self._clear(*obstacle, goal)
                except peis.Error as error:
                    self._fixed[obstacle[0]["id"]] = str(error)
                    self._tell(str(error))
            self.command.put({"linear": 0, "angular": 0, "time": self._map.get("time")})
            self.going.put({"state": "there"})

    def _tell(self, news: str) -> None:
        self.log.info("%s", news)
        self.going.put({"state": news})

    # Places

    def _goal(self, to: str) -> Point:
        if to in self.places or to in self._rules.rooms:
            return self.places.get(to) or tuple(np.mean(self._rules.rooms[to], axis=0))
        try:
            x, y = map(float, to.replace(",", " ").split())
        except ValueError:
            raise peis.Error(
                f'there is no place "{to}", only {", ".join([*self.places, *self._rules.rooms, "x y"])}'
            ) from None
        if not math.isfinite(x + y):
            raise peis.Error(f'"{to}" is no place')
        return x, y

    def _closed(self, goal: Point) -> dict[str, Outline]:
        closed = self._rules.closed(self.robot, self.places)
        for reason, outline in closed.items():
            if goal != self._start and points_in_poly([goal], outline)[0]:
                raise peis.Error(reason)
        return closed

    # Moving

    async def _step(self, linear: float, angular: float, is_first: bool = False) -> None:
        """Answer the last map, and wait for the next."""
        if not is_first:
            self.command.put({"linear": linear, "angular": angular, "time": self._map.get("time")})
        while True:
            self._map: dict[str, Any] = (await anext(self.map)).value
            if pose := self.pose.latest:
                self._here = Pose.of(pose.value)
                place, steps = self._progress
                self._progress = (
                    (place, steps + 1) if math.dist(place, self._here[:2]) < _THERE else (self._here[:2], 0)
                )
                return

    async def _follow(self, points: Array) -> None:
        await self._step(*steer(self._here, points, self._rules.limited(self.speed)))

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
        floor, closed, anchors = (
            Floor(self._map, self._here[:2], goal),
            list(self._closed(goal).values()),
            self._anchors(),
        )
        floor.confine(list(self._rules.rooms.values()))
        anchors = [each for each in anchors if each["id"] not in self._fixed]
        clear = floor.route(self._here[:2], goal, closed)
        if anchors and not (clear and clear.cost < math.dist(self._here[:2], goal) + _DETOUR):
            direct = floor.without([footprint(each, 0.1) for each in anchors]).route(self._here[:2], goal, closed)
            if direct and not (clear and clear.cost < direct.cost + _DETOUR):
                reach = self._map.get("radius", 0) + 0.1
                met = [(points_in_poly(direct.points, footprint(each, reach)), each) for each in anchors]
                if met := [(inside.argmax(), each) for inside, each in met if inside.any()]:
                    return direct, min(met, key=lambda pair: pair[0])[1]
        return clear, None

    async def _drive(self, goal: Point) -> tuple[dict[str, Any], Route] | None:
        """Go until it is there, or near something that is in the way."""
        self._progress = self._here[:2], 0
        while True:
            route, obstacle = self._plan(goal)
            if route and obstacle and math.dist(self._here[:2], obstacle["place"]) < _NEAR:
                return obstacle, route
            if self._progress[1] > (_STUCK if route else _LOOKS):
                trouble = (
                    f"it is stuck on its way to {self.bound['to']}"
                    if route
                    else f"there is no way to {self.bound['to']}"
                )
                raise peis.Error("; ".join([trouble, *self._fixed.values(), *self._closed(goal)]))
            self.route.put({"points": route.points[::2] if route else np.array([self._here[:2]])})
            for _ in range(_REPLAN):
                if route and not obstacle and math.dist(self._here[:2], route.points[-1]) <= _THERE:
                    return None
                await (self._follow(route.points) if route else self._step(0, 0))

    async def _wait_for_way(self, goal: Point, obstacle: dict[str, Any], steps: int, seconds: float = 0) -> bool:
        until = asyncio.get_running_loop().time() + seconds
        while (steps := steps - 1) > 0 or asyncio.get_running_loop().time() < until:
            if not steps % _REPLAN and (self._plan(goal)[1] or {}).get("id") != obstacle["id"]:
                return True
            await self._step(0, 0)
        return False

    # Clearing

    async def _clear(self, obstacle: dict[str, Any], route: Route, goal: Point) -> None:
        for _ in range(_LOOKS):  # more looks make a surer match
            obstacle = next((each for each in self._anchors() if each["id"] == obstacle["id"]), obstacle)
            if obstacle["thing"] and obstacle["looks"] >= 20:
                break
            await self._step(0, 0)
        if not (thing := obstacle["thing"]) or not self.relations.source:
            if await self._wait_for_way(goal, obstacle, _LOOKS):
                return
            why = (
                f"it is ambiguous: it may be {' or '.join(obstacle['candidates'])}"
                if obstacle["candidates"]
                else "no thing's description fits it"
            )
            raise peis.Error(
                f"a {obstacle['shape']} is in the way, and {'nothing says what it affords' if thing else why}"
            )
        self._tell(f"the {obstacle['shape']} in the way is {thing}")
        act, who = await self._meanwhile(self._clearing.choose(thing))
        centre, direction = np.array(obstacle["place"]), self._through(obstacle, route)
        if who == self.robot:
            await (
                self._meanwhile(self._clearing.open(thing))
                if act == "Opening"
                else self._push(thing, centre, direction)
            )
        elif await self._meanwhile(self._clearing.is_person(who)):
            if await self._meanwhile(self._clearing.ask(who, act, thing)):
                await self._wait_for_way(goal, obstacle, _LOOKS, _PERSON)
        else:
            await self._approach(self._start)  # out of the helper's way
            await self._meanwhile(self._clearing.send(who, thing, centre + _SHOVE / 2 * direction))
            await self._approach(centre - _NEAR * direction)
        await self._wait_for_way(goal, obstacle, _LOOKS)
        self.going.put({"state": "driving"})

    def _through(self, obstacle: dict[str, Any], route: Route) -> Array:
        """Return the direction along the route in which a straight push has most room."""
        centre = np.array(obstacle["place"])
        floor = Floor(self._map, centre).without([footprint(obstacle, 0.1)])
        nearest = int(np.linalg.norm(route.points - centre, axis=1).argmin())
        x, y = route.points[min(nearest + 8, len(route.points) - 1)] - route.points[max(0, nearest - 8)]
        turns = sorted(np.linspace(-0.9, 0.9, 19), key=abs)
        directions = [np.array([math.cos(a := math.atan2(y, x) + turn), math.sin(a)]) for turn in turns]
        along = np.linspace(-_RUN_UP, _SHOVE, 30)[:, None]
        # A box goes straightest when it is pushed square on.
        squareness = [abs(math.cos(2 * (math.atan2(each[1], each[0]) - obstacle["heading"]))) for each in directions]
        scores = [
            floor.room_along(centre + along * each) + 0.2 * square
            for each, square in zip(directions, squareness, strict=True)
        ]
        return directions[int(np.argmax(scores))]

    async def _approach(self, place: Any) -> None:
        """Go as near as there is a way, with no regard for what could be moved."""
        self._progress = self._here[:2], 0
        while self._progress[1] < 2 * _LOOKS:
            if not (
                route := Floor(self._map, self._here[:2], place).route(
                    self._here[:2], place, list(self._closed(self._start).values())
                )
            ):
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
        farthest, stalled = -math.inf, 0
        while (done := float((self._here[:2] - centre) @ direction)) < _SHOVE - _THERE and stalled < 2 * _LOOKS:
            farthest, stalled = (done, 0) if done > farthest + 0.02 else (farthest, stalled + 1)
            await self._follow(line)
        for _ in range(_LOOKS // 3):  # so that it is clear of the thing
            await self._step(-self._rules.limited(self.speed / 3), 0)
