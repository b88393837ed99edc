"""What the parts of a bridge share for as long as it runs."""

import asyncio
import math
import time
from collections.abc import Coroutine
from typing import Any

import peis
from peis_devices.ros2.clock import RosClock
from peis_devices.ros2.interfaces import fill
from peis_devices.ros2.node import RosNode
from peis_devices.ros2.tree import Tree
from peis_devices.ros_messages.frames import FrameNames
from peis_devices.ros_messages.outputs import TopicOutputs
from peis_devices.ros_messages.plain import as_stamp
from peis_devices.ros_messages.translator import Translator

LIFESPAN = 0.5  # seconds after which a motion command is worthless
_SAME_CLOCK = 1.0  # seconds within which a value's own time must agree with its age


def guest_name(bridge: str, key: str) -> str:
    return f"{bridge}-{key.replace('/', '.')}"


class Session:
    def __init__(
        self, bridge: peis.Component, node: RosNode, clock: RosClock, frames: FrameNames, outputs: TopicOutputs
    ) -> None:
        self.bridge, self.node, self.clock, self.frames, self.outputs = bridge, node, clock, frames, outputs
        self.translator = Translator(frames, outputs.complain)
        self.tree = Tree()
        self.tasks = asyncio.TaskGroup()
        self._guests: set[str] = set()
        self._velocities: dict[str, tuple[float, dict[str, float]]] = {}

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        return self.tasks.create_task(work)

    def guest_name(self, key: str) -> str:
        return guest_name(self.bridge.name, key)

    def host(
        self, key: str, guest: peis.Component, source: str | None = None, is_found: bool = False
    ) -> asyncio.Task[None]:
        """Nobody asked for one that `is_found`, so the bridge goes on if it cannot join."""

        async def run() -> None:
            try:
                await peis.host(self.bridge, name, guest, links={"input": source} if source else {})
            except peis.Error as error:
                if not is_found:
                    raise
                self._guests.discard(name)
                self.leave_out(f"/{key}", error)

        name = self.guest_name(key)
        self._guests.add(name)
        return self.start(run())

    def leave_out(self, name: str, error: Exception) -> None:
        self.bridge.log.info("leaving out %s: %s", name, error)

    def is_ours(self, owner: str) -> bool:
        return owner == self.bridge.name or owner in self._guests

    def note_velocity(self, robot: str, velocity: dict[str, float]) -> None:
        self._velocities[robot] = time.monotonic(), velocity

    def velocity(self, robot: str) -> dict[str, float] | None:
        """Return what a robot's odometry has just measured."""
        when, velocity = self._velocities.get(robot, (-math.inf, None))
        return velocity if time.monotonic() < when + LIFESPAN else None

    def stamp(self, t: peis.Tuple | None = None) -> float:
        """Return when a value was measured, or else the present, by the robot's clock."""
        by_age = self.clock.time(time.time()) - (t.age if t else 0)
        own = t.value.get("time") if t and isinstance(t.value, dict) else None
        return own if isinstance(own, int | float) and abs(own - by_age) < _SAME_CLOCK else by_age

    def publish(self, publisher: Any, fields: Any, frame_id: str = "", stamp: float | None = None) -> None:
        message = publisher.msg_type()
        if hasattr(message, "header") and isinstance(fields, dict):
            header = {"stamp": as_stamp(self.stamp() if stamp is None else stamp), "frame_id": frame_id}
            fields = {"header": header} | fields
        publisher.publish(fill(message, fields))
