"""A `NavigateToPose` server as a provider of `Going`. Nav2 steers, and is cancelled if it would break a rule."""

import math
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from peis_components.frames import MAP
from peis_components.home.rooms import Outline, coordinates, gap, point_in
from peis_components.navigation.closed_areas import ClosedAreas

import peis
from peis_devices.ros2.calls import Action
from peis_devices.ros2.motions import Motion
from peis_devices.ros2.node import Arrival, Quality
from peis_devices.ros2.session import Session
from peis_devices.ros2.trip import Trip
from peis_devices.ros_messages import geometry
from peis_devices.ros_messages.plain import time_of

NAVIGATE = "nav2_msgs/action/NavigateToPose"
_NO_LIMIT = 0.0  # in a SpeedLimit
_REPEAT = 1.0  # seconds between speed limits, in case Nav2's controller has restarted

Place = tuple[float, ...]  # x, y and perhaps a heading


class Nav2(Motion):
    rooms = peis.Inputs("Rooms", at_least=0)

    def __init__(
        self, session: Session, action: Action, robot: str, places: Mapping[str, Place], speed: float, radius: float
    ) -> None:
        super().__init__(action, robot)
        self._session, self._places, self._top_speed, self._radius = session, places, speed, radius
        self._going = self.add("going", peis.Output("Going", of=robot, to="<to>"))
        self._route = self.add("route", peis.Output("Path", of=robot))
        namespace = action.name.rpartition("/")[0]
        self._plan_topic, self._limit_topic = f"{namespace}/plan", f"{namespace}/speed_limit"
        self._plans: deque[Arrival] = deque(maxlen=1)
        session.node.subscribe(self._plan_topic, "nav_msgs/msg/Path", Quality(), self._plans.append)
        self._limits: Any = None
        with suppress(peis.Error):  # with no such message, it cannot obey a limit
            self._limits = session.node.publisher(self._limit_topic, "nav2_msgs/msg/SpeedLimit", Quality())
        self._told = _NO_LIMIT, -math.inf  # the speed limit, and when
        self._broken: tuple[object, str] = None, ""  # the circumstances of its last breach, and the breach

    async def run(self) -> None:
        to = self.bound["to"]
        places = {name: (x, y) for name, (x, y, *_) in self._places.items()}
        self._areas = ClosedAreas(self.rooms, self._robot, "Going", places)
        await self._areas.await_rooms(*([] if coordinates(to) else [to]))
        x, y, heading, *_ = self._goal = (*self._find(to), 0.0)
        self._trip, self._stray_frame = Trip(self._radius), ""
        self._remaining = math.nan
        self._plans.clear()
        try:
            await self._check(is_sent=False)
            self._going.put({"state": "driving"})
            # With no stamp, Nav2 takes the latest transform.
            header = {"frame_id": self._session.frames.theirs(MAP)}
            goal = {"header": header, "pose": geometry.as_pose({"x": x, "y": y, "heading": heading})}
            await self._action.run({"pose": goal}, self._hear, self._check)
        finally:
            if not self._action.is_owed_a_stop:  # a robot that may still be driving keeps its limit
                await self._limit_speed(math.inf)
        self._going.put({"state": "there"})

    def _find(self, to: str) -> Place:
        if to in self._places:
            return self._places[to]
        if to in self._areas.rooms:
            return point_in(self._areas.rooms[to])
        if point := coordinates(to):
            return point
        raise peis.Error(f'there is no place "{to}", only {", ".join([*self._places, *self._areas.rooms, "x y"])}')

    def _is_in_map(self, message: Any) -> bool:
        if (frame := self._session.frames.ours(message.header.frame_id)) not in ("", MAP):
            self._stray_frame = frame
        return frame == MAP

    def _hear(self, feedback: Any) -> None:
        pose, now = feedback.current_pose, time.monotonic()
        place = pose.pose.position.x, pose.pose.position.y
        if math.isfinite(sum(place)) and pose.header.frame_id:
            self._is_in_map(pose)
            self._trip.note_pose(place, time_of(pose) or now, now)
        if (remaining := round(float(feedback.distance_remaining), 1)) != self._remaining:
            self._remaining = remaining
            self._going.put({"state": "driving", "remaining": remaining})

    async def _check(self, is_sent: bool = True) -> None:
        """Raise unless it may set out, or go on."""
        while self._plans:
            plan = self._plans.pop().message()
            if self._is_in_map(plan):
                points = geometry.path(plan)["points"]
                self._trip.note_route(list(map(tuple, points.tolist())))
                self._route.put({"points": points})
        rules = await self.me.rules.current()
        closed, limit = self._areas.outlines(rules), rules.limited("speed", math.inf)
        # Tried again and again, a robot would creep along a forbidden route.
        circumstances = dict(self.me.rounds), self.bound["to"], closed, limit
        if circumstances == self._broken[0]:
            raise peis.Error(self._broken[1])
        if breach := self._trip.breach(closed, limit):
            self._broken = circumstances, breach
        silence = self._trip.silence(bool(closed) or limit < math.inf, time.monotonic()) if is_sent else None
        if problem := self._inability(closed, limit) or breach or silence:
            raise peis.Error(problem)
        await self._limit_speed(limit)

    def _inability(self, closed: Mapping[str, Outline], limit: float) -> str | None:
        for reason, outline in closed.items():
            if not (room := gap(outline, *self._goal[:2])):
                return reason
            if room < self._radius:
                return f"{reason}, and its goal is nearer to that than its radius of {self._radius:g} m"
            if self._stray_frame:
                return f"{reason}, and Nav2 works in the frame {self._stray_frame}, not in {MAP}"
            if not self._session.node.offers(self._plan_topic):
                return f"{reason}, and nobody shows its route on {self._plan_topic}"
        if limit <= 0:
            return "the rules allow it no speed"
        if limit < math.inf and not (self._limits and self._limits.get_subscription_count()):
            return f"the rules allow it {limit:g} m/s, and nobody takes a SpeedLimit on {self._limit_topic}"
        return None

    async def _limit_speed(self, limit: float) -> None:
        # Some of Nav2's controllers take a limit above their own top speed as an order to go that fast.
        wanted = min(limit, self._top_speed) if limit < math.inf else _NO_LIMIT
        (told, when), now = self._told, time.monotonic()
        if wanted != told or (wanted != _NO_LIMIT and now > when + _REPEAT):
            self._told = wanted, now
            self._session.publish(self._limits, {"percentage": False, "speed_limit": wanted})
            if wanted not in (told, _NO_LIMIT):
                await self.blocking(self._session.node.flush, self._limits)
