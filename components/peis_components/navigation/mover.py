"""Has a robot push a thing aside."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

import peis
from peis_components.home.rooms import coordinates, gap
from peis_components.navigation.closed_areas import ClosedAreas
from peis_components.navigation.goto import Anchor
from peis_components.navigation.grid import Array
from peis_components.navigation.pilot import Pilot
from peis_components.navigation.pushing import NEAR, RUN_UP, SHOVE, approach, push
from peis_components.navigation.routes import Floor, footprint
from peis_components.navigation.senses import Senses

_SAME = 0.3  # metres from a given place within which a thing is the one that was meant
_MOVED = 0.25
_LOOK = 5.0  # seconds in which anchoring must show that the thing has moved
_STEP = 0.2  # seconds
_LOOKS = 6  # that its observers are given for that
_SLOWEST = 20.0  # real seconds that it waits for those


class Mover(peis.Component):
    """`thing` is a name, or the place of an object as "x y". It is done once that is seen to have moved."""

    robot: str
    speed: Annotated[float, Meta(gt=0, le=10)] = 0.35

    obeys = ["speed", "to", "room", "thing"]

    pose = peis.Input("Pose", of="<robot>", max_age=3)
    map = peis.Input("Navigability", of="<robot>", max_age=3)
    velocity = peis.Input("Velocity", of="<robot>", feedback=True)  # needing this is what brings the drive in
    anchors = peis.Input("Anchors")
    rooms = peis.Inputs("Rooms", at_least=0)
    relations = peis.Input("Relations", optional=True)
    command = peis.Output("VelocityCommand", of="<robot>")
    done = peis.Output("Pushing", of="<robot>", thing="<thing>")
    route = peis.Output("Path", of="<robot>")

    async def run(self) -> None:
        self.done.put(False)
        self._areas = ClosedAreas(self.rooms, self.robot, "Going", {})
        await self._areas.await_rooms()
        thing = self._find(self.bound["thing"])
        await self._check_allowed(thing)
        pilot = Pilot(self, Senses(self, self.pose, self.map), self.command, self._areas, self.speed, lambda _: None)
        pilot.needs_the_map = lambda: True
        async with pilot.driving():
            # From afar its map may not show what stands behind the thing.
            await approach(pilot, thing["place"] - NEAR * self._direction(pilot, thing), self.route)
            direction = self._direction(pilot, thing)
            await approach(pilot, thing["place"] - RUN_UP * direction, self.route)
            if math.dist(pilot.here[:2], thing["place"] - RUN_UP * direction) > _SAME:
                raise peis.Error("it cannot get to the thing")
            await pilot.meanwhile(self._check_allowed(self._find(self.bound["thing"])), "the rules")
            if self._has_moved(thing):
                raise peis.Error("the thing was moved while the robot was on its way")
            await push(pilot, thing, direction, self.route)
            await self._confirm(pilot, thing)
        self.done.put(True)

    async def _confirm(self, pilot: Pilot, thing: Anchor) -> None:
        """A camera is blind just before the robot, so it backs away. A slow one is given looks as well as time."""
        until, before = pilot.now + _LOOK, self._looks(thing)
        last = self.me.now() + _SLOWEST
        while not self._has_moved(thing):
            has_looked = self._looks(thing) >= before + _LOOKS or self.me.now() > last
            if pilot.now > until and has_looked:
                raise peis.Error("it pushed, but the thing is not seen to have moved")
            await (pilot.back(_STEP) if pilot.now < until else pilot.stand())

    def _looks(self, thing: Anchor) -> int:
        """Count all the looks of those that have seen the thing."""
        counts = self.anchors.latest.value.get("looks", {}) if self.anchors.latest else {}
        return sum(counts.get(each, 0) for each in thing.get("observers", ()))

    def _anchors(self) -> list[Anchor]:
        if not self.anchors.latest:
            raise peis.Error("it has no anchors")
        return list(self.anchors.latest.value["anchors"])

    def _find(self, wanted: str) -> Anchor:
        if place := coordinates(wanted):
            found = [each for each in self._anchors() if math.dist(each["place"], place) < _SAME]
            found.sort(key=lambda each: math.dist(each["place"], place))
        else:
            found = [each for each in self._anchors() if each["thing"] == wanted]
        if not found:
            raise peis.Error(f"nothing is seen at {wanted}" if place else f"{wanted} is not seen")
        return found[0]

    def _has_moved(self, thing: Anchor) -> bool:
        now = next((each for each in self._anchors() if each["id"] == thing["id"]), None)
        return now is None or math.dist(now["place"], thing["place"]) > _MOVED

    def _room_of(self, place: Any) -> str | None:
        return next((name for name, outline in self._areas.rooms.items() if gap(outline, *place) == 0), None)

    async def _check_allowed(self, thing: Anchor) -> None:
        rules, name = await self.me.rules.current(), thing["thing"]
        if rule := rules.forbidding("Pushing", of=self.robot, thing=name, room=self._room_of(thing["place"])):
            raise peis.Error(f'the rule "{rule}" forbids it')
        if name and self.relations.source:
            answer = (await self.relations.call("ask", {"agent": self.robot, "thing": name})).get("Pushing")
            if answer and not answer["can"]:
                raise peis.Error(f"{self.robot} cannot push {name}: {answer['why']}")

    def _direction(self, pilot: Pilot, thing: Anchor) -> Array:
        """Return a way to push it square on, with room for the robot behind it and for the thing ahead."""
        centre, radius = np.array(thing["place"]), pilot.map.get("radius", 0)
        floor = Floor(pilot.map, centre, pilot.here[:2]).without([footprint(thing, 0.1)])
        others = [footprint(each, radius) for each in self._anchors() if each["id"] != thing["id"]]
        others += map(np.array, pilot.closed.values())
        ways: list[tuple[float, int, Array]] = []
        for quarter in range(4):
            bearing = thing["heading"] + quarter * math.pi / 2
            way = np.array([math.cos(bearing), math.sin(bearing)])
            length, breadth = thing["size"][quarter % 2], thing["size"][1 - quarter % 2]
            line = centre + np.linspace(-RUN_UP, SHOVE + length, 40)[:, None] * way
            room = min(floor.room_along(line[:12]) - radius, floor.room_along(line[12:]) - max(radius, breadth / 2))
            is_indoors = not self._areas.rooms or all(map(self._room_of, line[[0, -1]]))
            is_clear = all(gap(list(outline), *point) > 0 for outline in others for point in line[::3])
            if room > 0 and is_indoors and is_clear and length / 2 + radius < RUN_UP:
                ways.append((min(room, 0.3) - 0.05 * math.dist(line[0], pilot.here[:2]), quarter, way))
        if not ways:
            raise peis.Error("there is no room to push the thing")
        return max(ways)[2]
