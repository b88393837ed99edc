"""Publishes the ecology's transforms on tf."""

import asyncio
import time
from typing import Any

from peis_components.frames import MAP, ODOM

import peis
from peis_devices.ros2.node import Quality
from peis_devices.ros2.session import Session
from peis_devices.ros_messages import geometry
from peis_devices.ros_messages.plain import as_stamp
from peis_devices.ros_messages.topics import Topic

_DEPTH = 100  # as tf2 has it
_AHEAD = 0.5  # seconds. A localiser dates its correction ahead, or nobody could look up the present.
_GLANCE = 0.1


class Broadcaster(peis.Component):
    """It sends those of its robot and those that are fixed in the home, but none for a frame that ROS places."""

    transforms = peis.Inputs("Transform", at_least=0)

    def __init__(self, session: Session, topic: Topic) -> None:
        super().__init__()
        self._session, self._topic = session, topic
        self._moving = session.node.publisher(topic.name, topic.message, Quality(depth=_DEPTH))
        self._static = session.node.publisher(f"{topic.name}_static", topic.message, Quality(is_latched=True))

    async def run(self) -> None:
        while self._session.node.is_new:  # first hear which frames ROS places
            await asyncio.sleep(_GLANCE)
        sent: dict[str, tuple[int, int]] = {}
        static: set[str] = set()
        async with peis.Outlines(self, lambda _: None) as outlines:
            async for latest in self.transforms.changes():
                ours = {source: t for source, t in latest.items() if not self._session.is_ours(t.owner)}
                edges = {source: edge for source, t in ours.items() if (edge := self._edge(outlines, t))}
                fixed = {source for source in edges if ours[source].value.get("time") is None}
                marks = {source: (ours[source].incarnation, ours[source].seq) for source in edges}
                news = {source for source in edges if sent.get(source) != marks[source]}
                if moved := news - fixed:
                    self._send(self._moving, [(ours[source], *edges[source]) for source in sorted(moved)])
                if fixed != static or news & fixed:  # one message holds them all, as only the last is latched
                    self._send(self._static, [(ours[source], *edges[source]) for source in sorted(fixed)])
                sent, static = marks, fixed

    def _edge(self, outlines: peis.Outlines, t: peis.Tuple) -> tuple[str, str] | None:
        """Return the parent and the child of a transform that is to be sent."""
        ports = outlines[t.owner].outputs if t.owner in outlines else ()
        properties = next((port.properties for port in ports if port.key == t.key), {})
        robot = str(self._topic.properties["of"])
        if not {"parent", "child"} <= properties.keys() or properties.get("of", robot) != robot:
            return None
        child = self._session.frames.theirs(properties["child"])
        if self._session.tree.is_placed_by_ros(self._topic.key, child, time.monotonic()):
            self._session.outputs.complain(self._topic, f"{t.address} is not sent, as ROS places {child} itself")
            return None
        return properties["parent"], properties["child"]

    def _send(self, publisher: Any, edges: list[tuple[peis.Tuple, str, str]]) -> None:
        session, transforms = self._session, []
        for t, parent, child in edges:
            try:
                transform = geometry.as_transform(t.value)
            except (ValueError, TypeError) as error:
                session.outputs.complain(self._topic, f"cannot publish a value of {t.address}: {error}")
                continue
            stamp = as_stamp(session.stamp(t) + (_AHEAD if (parent, child) == (MAP, ODOM) else 0))
            header = {"stamp": stamp, "frame_id": session.frames.theirs(parent)}
            transforms.append(
                {"header": header, "child_frame_id": session.frames.theirs(child), "transform": transform}
            )
            session.tree.note_sent(self._topic.key, session.frames.theirs(child), (stamp["sec"], stamp["nanosec"]))
        session.publish(publisher, {"transforms": transforms})
