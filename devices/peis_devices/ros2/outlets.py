"""One component for each topic that we publish, so that each runs only while its own input is good."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import peis
from peis_devices.ros2.topics import LIFESPAN, Topic

if TYPE_CHECKING:
    from peis_devices.ros2.node import RosNode

_STOP = {"linear": 0.0, "angular": 0.0}
_STOPS = 3  # a best-effort subscriber acknowledges nothing, and a new one may not know of us yet
_DRIVING = "@driving"


class Outlet(peis.Component):
    def __init__(self, node: "RosNode", topic: Topic) -> None:
        super().__init__()
        self._node, self._topic = node, topic
        properties = {} if topic.entry.source else topic.properties
        self._input = self.add("input", peis.Input(topic.type, max_age=LIFESPAN if topic.moves else None, **properties))

    def send(self, publisher: Any, value: Any) -> bool:
        try:
            self._node.publish(publisher, self._topic, value)
        except (peis.Invalid, TypeError, LookupError, AttributeError) as error:
            self.log.warning("cannot publish a value of %s on %s: %s", self._input.source, self._topic.name, error)
            return False
        return True

    async def run(self) -> None:
        publisher = self._node.publisher(self._topic)
        try:
            async for t in self._input:
                self.send(publisher, t.value)
        finally:
            self._node.node.destroy_publisher(publisher)  # or a latched value would outlive its source


class Drive(Outlet):
    """A base goes on at its last velocity, so however driving ends, it is owed a stop until it has one."""

    def __init__(self, node: "RosNode", topic: Topic, bridge: peis.Component, measured: Callable[[], Any]) -> None:
        super().__init__(node, topic)
        self._bridge = bridge
        self._measured = measured
        self._mark = f"{_DRIVING}/{topic.key}"
        self._publisher = node.publisher(topic)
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
                self.send(self._publisher, _STOP)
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
                if not self.send(self._publisher, sent):
                    sent = _STOP
                    self.send(self._publisher, sent)
                self._velocity.put(self._measured() or sent)
        finally:
            self._is_driving = False
            self.send(self._publisher, _STOP)
            await self.blocking(self._node.flush, self._publisher)
