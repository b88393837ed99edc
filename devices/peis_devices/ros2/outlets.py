"""One component for each topic that we publish, so that each runs only while its own input is good."""

import asyncio
from typing import Any

import peis
from peis_devices.ros2.node import Quality
from peis_devices.ros2.session import LIFESPAN, Session
from peis_devices.ros_messages.topics import Topic

_STOP = {"linear": 0.0, "angular": 0.0}
_STOPS = 3  # a best-effort subscriber acknowledges nothing, and a new one may not know of us yet
_DRIVING = "@driving"
_BYGONE = 5.0  # seconds after which a command that was given before we could send it is dropped
_BACKLOG = 1000
_GLANCE = 0.05


class Outlet(peis.Component):
    """It publishes reliably, which suits every subscriber.

    A command has no DDS lifespan, as a base whose clock is ahead would drop them all. With a depth of one, only the
    newest is ever sent again.
    """

    def __init__(self, session: Session, topic: Topic) -> None:
        super().__init__()
        self._session, self._topic = session, topic
        properties = {key: value for key, value in topic.properties.items() if key == "frame" or not topic.entry.source}
        if topic.kind.frame:  # a message names its frame, so any will do
            properties = {"frame": "<frame>"} | properties
        self._input = self.add("input", peis.Input(topic.type, max_age=LIFESPAN if topic.moves else None, **properties))
        is_report = topic.kind.is_report and topic.type == topic.kind.type and not topic.entry.event
        self._is_latched = is_report if topic.entry.latch is None else topic.entry.latch
        self._advertise()

    def _advertise(self) -> None:
        quality = Quality(is_latched=self._is_latched, depth=_BACKLOG if self._topic.entry.event else 1)
        self._publisher = self._session.node.publisher(self._topic.name, self._topic.message, quality)

    def send(self, value: Any, stamp: float | None = None) -> bool:
        session, topic = self._session, self._topic
        try:
            fields = topic.kind.write(value)
            frame = (value.get("frame") if topic.kind.frame else None) or topic.properties.get(
                "frame", topic.kind.frame
            )
            frame_id = topic.entry.frame or (frame and session.frames.theirs(frame))
            session.publish(
                self._publisher, fields | topic.entry.fields if topic.entry.fields else fields, frame_id, stamp
            )
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            session.outputs.complain(topic, f"cannot publish a value of {self._input.source}: {error}")
            return False
        return True

    async def run(self) -> None:
        node, is_first = self._session.node, True
        while node.is_new and not (self._is_latched or self._publisher.get_subscription_count()):
            await asyncio.sleep(_GLANCE)
        try:
            async for t in self._input:
                # A restart of the bridge must not give yesterday's order again.
                if self._is_latched or not (is_first and t.age > _BYGONE):
                    await self.blocking(self.send, t.value, self._session.stamp(t))
                is_first = False
        finally:
            if self._is_latched:  # or the value would outlive its source
                node.node.destroy_publisher(self._publisher)
                self._advertise()


class Drive(Outlet):
    """A base goes on at its last velocity, so however driving ends, it is owed a stop until it has one."""

    def __init__(self, session: Session, topic: Topic) -> None:
        super().__init__(session, topic)
        self._bridge, self._node = session.bridge, session.node
        self._mark = f"{_DRIVING}/{topic.key}"
        self._velocity = self.add("velocity", peis.Output("Velocity", **topic.properties))
        self.uses = [f"{topic.properties['of']}-wheels"]
        self._is_driving = False
        self._owed_to = 0  # how many subscribers heard us drive
        self._stops = 0  # that all of the present ones have acknowledged

    async def watch_base(self) -> None:
        """Be out of reach while nobody listens, and repeat the stop through a cut link or after a crash."""
        self._owed_to = len(await self._bridge.me.find(f"{self._bridge.name}/{self._mark}"))
        before = 0
        while True:
            count = self._publisher.get_subscription_count()
            if count > before:
                self._stops = 0
            before = count
            self.outage = "" if count else f"nobody subscribes to {self._topic.name} as a {self._topic.message}"
            if self._is_driving:
                self._owed_to, self._stops = max(self._owed_to, count), 0
            elif self._owed_to and count and self._stops < _STOPS:
                self.send(_STOP)
                if await self._bridge.blocking(self._node.flush, self._publisher):
                    self._stops += 1
            elif 0 < self._owed_to <= count:
                self._owed_to = 0
                self._bridge.me.delete(self._mark)
            await asyncio.sleep(0.1)

    async def run(self) -> None:
        self._is_driving = True
        self._owed_to = max(1, self._publisher.get_subscription_count())
        self._stops = 0
        try:
            await self._bridge.me.save(self._mark, {"format": 1})
            async for t in self._input:
                sent = t.value
                if not self.send(sent):
                    sent = _STOP
                    self.send(sent)
                self._velocity.put(self._session.velocity(self._topic.properties["of"]) or sent)
        finally:
            self._is_driving = False
            self.send(_STOP)
            await self.blocking(self._node.flush, self._publisher)
