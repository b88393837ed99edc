"""Follows marked robots in the frames of fixed cameras."""

import asyncio
import math
from typing import Any

import peis
from peis_components.localisation.apriltags import Tag, TagFollower, detector, find_tags
from peis_components.localisation.markers import Doubt, Marker, Sighting, locate

_GLIMPSE = 2.0  # seconds for which a marker may be hidden before that is worth a word
_LOOK_ROUND = 10.0  # seconds between searches for other tags, each of which is dear


def _check(markers: dict[str, Marker]) -> None:
    carriers: dict[int, str] = {}
    for robot, marker in markers.items():
        if marker.tag is not None and carriers.setdefault(marker.tag, robot) != robot:
            raise peis.Invalid(f"{carriers[marker.tag]} and {robot} both have tag {marker.tag}")
    if carriers:
        detector()  # so that `peis check` finds a missing extra


async def _tags_in(frame: dict[str, Any], follower: TagFollower, component: peis.Component) -> list[Tag]:
    now = asyncio.get_running_loop().time()
    return await component.blocking(follower.find, frame["pixels"], now) if follower.numbers else []


class Detector(peis.Component):
    """Says in `sees/ROBOT` whether a camera sees each robot well enough to track it."""

    markers: dict[str, Marker]
    frames = peis.Input("CameraFrame", max_age=3)

    def setup(self) -> None:
        _check(self.markers)

    async def run(self) -> None:
        streaks = dict.fromkeys(self.markers, 0)
        said: dict[str, bool] = {}
        follower = TagFollower(each.tag for each in self.markers.values() if each.tag is not None)
        try:
            async for t in self.frames:
                tags = await _tags_in(t.value, follower, self)
                sightings = {robot: locate(t.value, marker, tags) for robot, marker in self.markers.items()}
                self.waiting_for = _doubts(*sightings.values())
                for robot, found in sightings.items():
                    # Slow to say yes and quick to say no, so that a robot in a doorway is not rewired each frame.
                    enough = 0.6 if said.get(robot) else 0.8
                    is_seen = isinstance(found, Sighting) and found.visible > enough
                    streaks[robot] = streaks[robot] + 1 if is_seen else 0
                    sees = streaks[robot] >= 3
                    if said.get(robot) != sees:
                        said[robot] = sees
                        self.me.put(f"sees/{peis.escape(robot)}", sees, cause=t)
        finally:
            for robot in said:
                self.me.delete(f"sees/{peis.escape(robot)}")


class Tracker(peis.Component):
    """Tracks any marked robot in any room with a camera, one at a time."""

    markers: dict[str, Marker]
    frames = peis.Input("CameraFrame", room="<room>", max_age=3)
    pose = peis.Output("PoseFix", of="<robot>")

    def setup(self) -> None:
        _check(self.markers)
        self.can_bind = {"robot": list(self.markers)}

    async def run(self) -> None:
        robot = self.bound["robot"]
        if robot not in self.markers:
            raise peis.Invalid(f'the setting "markers" has nothing for "{robot}"')
        marker = self.markers[robot]
        follower = TagFollower([] if marker.tag is None else [marker.tag])
        now = asyncio.get_running_loop().time
        seen_at, looked_at, lack = now(), -math.inf, ""
        async for t in self.frames:
            found = locate(t.value, marker, await _tags_in(t.value, follower, self))
            if isinstance(found, Sighting) and found.visible > 0.5:
                self.pose.put({**found.pose._asdict(), "time": t.value.get("time")}, cause=t)
                seen_at, lack = now(), ""
            elif now() >= seen_at + _GLIMPSE and now() >= looked_at + _LOOK_ROUND:
                looked_at, lack = now(), await self._lack(robot, t.value)
            self.waiting_for = _doubts(found) or lack

    async def _lack(self, robot: str, frame: dict[str, Any]) -> str:
        """Name the tags that are in view, as the robot may carry another than its marker says."""
        own = self.markers[robot].tag
        if own is None:
            return f"both discs of {robot} to come into view"
        others = sorted({tag.number for tag in await self.blocking(find_tags, frame["pixels"])} - {own})
        seen = "only " + ", ".join(f"tag {number}" for number in others) if others else "no other tag"
        return f"tag {own} to come into view: the camera sees {seen}"


def _doubts(*found: Sighting | Doubt | None) -> str:
    doubts = [each.why for each in found if isinstance(each, Doubt)]
    return f"a clear view of a marker: {'; '.join(doubts)}" if doubts else ""
