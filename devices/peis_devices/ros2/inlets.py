"""Reads one topic, with whatever quality of service its publishers offer."""

import asyncio
import math
import time
from collections import deque
from typing import Any

from peis_devices.ros2.interfaces import interface
from peis_devices.ros2.node import Arrival, Quality
from peis_devices.ros2.session import Session
from peis_devices.ros_messages import geometry
from peis_devices.ros_messages.kinds import ODOMETRY, TF
from peis_devices.ros_messages.topics import Topic
from peis_devices.ros_messages.translator import Reading

_LOOK = 0.25  # seconds between looks at who publishes a topic
_PATIENCE = 5.0  # for discovery, before a missing publisher is worth a line
_LARGE = 50_000  # bytes, from which a message is converted in a thread
_BACKLOG = 1000  # messages, where each one counts
_SKEWED = 0.5  # seconds
_SAMPLE = 10.0  # seconds between the values of a heavy topic that nobody reads


class Inlet:
    def __init__(self, session: Session, topic: Topic) -> None:
        self._session, self._topic = session, topic
        self._depth = _BACKLOG if topic.entry.event or topic.kind is TF else 1
        self._arrivals: deque[Arrival] = deque(maxlen=self._depth)
        self._bell = asyncio.Event()
        self._quality: Quality | None = None
        self._subscription: Any = None
        self._has_told_of_skew = False
        self._delivered = -math.inf
        if not topic.is_implied:
            interface(topic.message)

    def start(self) -> None:
        self._session.start(self._follow_publishers())
        self._session.start(self._deliver())

    async def _follow_publishers(self) -> None:
        topic, told, patient_until = self._topic, "", time.monotonic() + _PATIENCE
        while True:
            if problem := self._match():
                self._arrivals.clear()
                self._session.outputs.withdraw(topic)
                self._session.translator.forget(topic)
                if self._quality and self._quality.is_latched:
                    self._subscribe(None)  # or the latched message might not be sent to us again
            if problem != told and time.monotonic() > patient_until and not topic.is_implied:
                told = problem
                self._session.bridge.log.info("%s", problem or f"{topic.name} is published again")
            await asyncio.sleep(_LOOK)

    def _match(self) -> str:
        """Subscribe with what every publisher offers. Return why nothing can come, if so."""
        topic = self._topic
        everyone = self._session.node.offers(topic.name)
        offers = [each for each in everyone if each.message == topic.message]
        if not everyone:
            return f"nobody publishes {topic.name}"
        if not offers:
            return f"{topic.name} is a {everyone[0].message}, not a {topic.message}"
        # An old event or command is never acted on. A static transform is sent only once, so it must be latched.
        kept = [each.is_latched and not (topic.entry.event or topic.moves) for each in offers]
        quality = Quality(
            all(each.is_reliable for each in offers), (any if topic.is_static else all)(kept), self._depth
        )
        try:
            self._subscribe(quality if quality.is_latched or self._is_wanted() else None)
        except Exception as error:  # its interface may be missing, or built for another release
            self._session.outputs.complain(topic, f"cannot subscribe: {error}")
        return ""

    def _is_wanted(self) -> bool:
        """A camera would fill a robot's Wi-Fi. But an output with no value is chosen by nobody, so it gets samples."""
        topic = self._topic
        if not (topic.is_implied and topic.kind.type in ("Image", "PointCloud")):
            return True
        return self._session.outputs.is_read(topic) or asyncio.get_running_loop().time() > self._delivered + _SAMPLE

    def _subscribe(self, quality: Quality | None) -> None:
        if quality == self._quality:
            return
        node, loop = self._session.node, asyncio.get_running_loop()

        def take(arrival: Arrival) -> None:
            self._arrivals.append(arrival)
            loop.call_soon_threadsafe(self._bell.set)

        if self._subscription:
            node.node.destroy_subscription(self._subscription)
        self._quality, self._subscription = quality, None
        if quality:
            self._subscription = node.subscribe(self._topic.name, self._topic.message, quality, take)

    async def _deliver(self) -> None:
        while True:
            await self._bell.wait()
            self._bell.clear()
            while self._arrivals:
                arrival, self._delivered = self._arrivals.popleft(), asyncio.get_running_loop().time()
                is_large = len(arrival.data) > _LARGE or self._topic.kind.type == "Image"
                for reading in await asyncio.to_thread(self._read, arrival) if is_large else self._read(arrival):
                    await self._session.outputs.show(self._topic, reading, self._age(reading, arrival))
                await asyncio.sleep(0)

    def _read(self, arrival: Arrival) -> list[Reading]:
        session, topic = self._session, self._topic
        try:
            message = arrival.message()
        except Exception as error:
            session.outputs.complain(topic, f"ignoring a message that cannot be decoded: {error}")
            return []
        if topic.kind is ODOMETRY:
            session.note_velocity(topic.properties["of"], geometry.velocity(message.twist.twist))
        if topic.kind is TF:
            message.transforms = [each for each in message.transforms if self._is_news(each)]
        return session.translator.read(topic, message)

    def _is_news(self, transform: Any) -> bool:
        tree, stamp = self._session.tree, transform.header.stamp
        if tree.is_echo(self._topic.key, transform.child_frame_id, (stamp.sec, stamp.nanosec)):
            return False
        tree.note_heard(self._topic.key, transform.child_frame_id, time.monotonic())
        return True

    def _age(self, reading: Reading, arrival: Arrival) -> float:
        waited = max(0, time.time() - arrival.arrived)
        if not reading.time:
            return waited
        clock, is_latched = self._session.clock, bool(self._quality and self._quality.is_latched)
        age = clock.age(reading.key, reading.time, arrival.sent, arrival.arrived, is_latched)
        is_base = self._topic.kind is ODOMETRY or (self._topic.kind is TF and reading.type == "Pose")
        if is_base or not (is_latched or self._topic.kind is TF):
            clock.set_by(reading.key, reading.time, arrival.sent, is_base)
        if is_base and clock.simulated is None and abs(clock.lead) > _SKEWED and not self._session.node.is_new:
            self._tell_of_skew(clock.lead)
        return age + waited

    def _tell_of_skew(self, lead: float) -> None:
        if not self._has_told_of_skew:
            self._has_told_of_skew = True
            way = "ahead of" if lead > 0 else "behind"
            text = f"its clock is {abs(lead):.1f} s {way} this computer's. Ages and stamps allow for that."
            self._session.outputs.complain(self._topic, text)


async def follow_clock(session: Session, is_needed: bool) -> None:
    """Keep the session's clock at the time of a simulator, while there is one."""

    def tick(arrival: Arrival) -> None:
        stamp = arrival.message().clock
        session.clock.simulated = stamp.sec + stamp.nanosec / 1e9

    session.node.subscribe("/clock", "rosgraph_msgs/msg/Clock", Quality(is_reliable=False), tick)
    while True:
        await asyncio.sleep(1)
        if not session.node.offers("/clock"):
            session.clock.simulated = None
            if is_needed and not session.node.is_new:
                session.bridge.log.warning("use_sim_time is true, but nobody publishes /clock")
                is_needed = False
