"""One component for each topic that we publish, so that each runs only while its own input is good."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import peis
from peis_devices.ros2.topics import LIFESPAN, Topic

if TYPE_CHECKING:
    from peis_devices.ros2.node import Node

_STOP = {"linear": 0.0, "angular": 0.0}
_DRIVING = "@driving"


class Outlet(peis.Component):
    def __init__(self, node: "Node", topic: Topic) -> None:
        super().__init__()
        self._node, self._topic, self._publisher = node, topic, node.publisher(topic)
        self._input = self.add(
            "input", peis.Input(topic.type, max_age=LIFESPAN if topic.moves else None, **self._properties)
        )

    @property
    def _properties(self) -> dict[str, Any]:
        return {} if self._topic.entry.source else self._topic.properties

    def send(self, value: Any) -> bool:
        try:
            self._node.publish(self._publisher, self._topic, value)
        except (peis.Invalid, TypeError, LookupError, AttributeError) as error:
            self.log.warning("cannot publish a value of %s on %s: %s", self._input.source, self._topic.name, error)
            return False
        return True

    async def run(self) -> None:
        async for t in self._input:
            self.send(t.value)


class Drive(Outlet):
    """A base goes on at its last velocity, so however this ends, the base gets a stop."""

    def __init__(self, node: "Node", topic: Topic, bridge: peis.Component, measured: Callable[[], Any]) -> None:
        super().__init__(node, topic)
        self._bridge, self._measured, self._mark = bridge, measured, f"{_DRIVING}/{topic.key}"
        self._velocity = self.add("velocity", peis.Output("Velocity", **topic.properties))
        self.uses = [f"{topic.properties['of']}-wheels"]
        self._is_driving = False

    async def watch_base(self) -> None:
        """Be out of reach while nobody listens, and make up for the stop that a killed daemon could not send."""
        owes_a_stop = bool(await self._bridge.me.find(f"{self._bridge.name}/{self._mark}"))
        while True:
            is_heard = self._publisher.get_subscription_count() > 0
            owes_a_stop = owes_a_stop or (self._is_driving and not is_heard)
            if is_heard and owes_a_stop:
                owes_a_stop = False
                for _ in range(3):  # it may not know of us yet
                    await asyncio.sleep(0.1)
                    if not self._is_driving:
                        self.send(_STOP)
                        self._bridge.me.delete(self._mark)
            self.outage = "" if is_heard else f"nobody subscribes to {self._topic.name} as a {self._topic.message}"
            await asyncio.sleep(0.1)

    async def run(self) -> None:
        self._is_driving = True
        try:
            await self._bridge.me.save(self._mark, {"format": 1})
            async for t in self._input:
                sent = t.value if self.send(t.value) else self.send(_STOP) and _STOP
                self._velocity.put(self._measured() or sent)
        finally:
            self._is_driving = False
            self.send(_STOP)
            if not self.outage:
                self._bridge.me.delete(self._mark)
            await self.blocking(self._node.flush, self._publisher)
