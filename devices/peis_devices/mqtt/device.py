"""One MQTT device as a component."""

import asyncio
import inspect
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

import peis
from peis_devices.mqtt.broker import Broker
from peis_devices.mqtt.features import NOTHING, Availability, Known, MqttFeature, Order, Plan, Signal, TopicField, word
from peis_devices.mqtt.messages import Latest, Message
from peis_devices.mqtt.payloads import Payloads
from peis_devices.smart_home.device import UNREAD, Device, action_taking
from peis_devices.smart_home.placing import Placed

_BACKLOG = 1000


@dataclass
class Line:
    """What the devices of one bridge share."""

    broker: Broker
    payloads: Payloads
    latest: Latest
    problem: str  # with the broker


class MqttDevice(Device[MqttFeature]):
    def __init__(self, bridge: peis.Component, line: Line, placed: Placed[MqttFeature]) -> None:
        super().__init__(bridge, placed)
        self._line = line
        self._inbox: deque[tuple[str, Message]] | None = None  # only while it runs
        self._mail = asyncio.Event()
        self._signals: dict[Signal, tuple[bool, float]] = {}
        self._known: dict[int, Known] = defaultdict(dict)  # by the `id` of an entity
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._readers: dict[str, list[tuple[MqttFeature, TopicField]]] = defaultdict(list)
        self._available = dict.fromkeys((each.availability for each in placed.features), True)
        for each in placed.features:
            for source in each.sources:
                self._readers[source.topic].append((each, source))

    def hear(self, filter: str, message: Message) -> None:
        if self._inbox is None:
            return
        if len(self._inbox) >= _BACKLOG:
            self._inbox.popleft()[1].blame(self.log, f"{_BACKLOG:,} later ones are waiting")
        self._inbox.append((filter, message))
        self._mail.set()

    def reconsider(self) -> None:
        """Take in that the broker has come or gone. While it was away, anything may have changed."""
        if self._line.problem:
            self.readings.clear()
        self._mail.set()

    async def run(self) -> None:
        self.offer()
        self._tell_refusals()
        kept = [
            (topic, each) for topic in topics_of(self.features.values()) for each in self._line.latest.matching(topic)
        ]
        self._inbox = inbox = deque(sorted(kept, key=lambda pair: pair[1].time))
        old = len(inbox)  # messages from before it ran, which come first
        self.outage = UNREAD
        try:
            while True:
                self._mail.clear()
                while inbox:
                    await self._read(*inbox.popleft(), is_old=old > 0)
                    old -= 1
                self._review()
                await self._mail.wait()
        finally:
            self._inbox = None
            self.readings.clear()
            for timer in self._timers.values():
                timer.cancel()

    # Reading

    async def _read(self, filter: str, message: Message, is_old: bool) -> None:
        payloads = self._line.payloads
        for signal in {each for way in self._available for each in way.signals if each.source.topic == filter}:
            try:
                said = await self._said(signal.source, message)
            except peis.Error as error:
                message.blame(self.log, error)
                continue
            if said in (*signal.online, *signal.offline):
                self._signals[signal] = said in signal.online, message.time
                if not is_old:
                    self._review()
        for feature, source in self._readers.get(filter, ()):
            if feature.event and (is_old or not message.is_live):
                continue
            try:
                if (value := await payloads.read(feature, source, message, self._known[id(feature.origin)])) is NOTHING:
                    continue
                if not feature.event:
                    self._take(feature, value, message)
                elif value is not None:
                    await self.emit(feature.key, value)
            except peis.Error as error:
                message.blame(self.log, f"for {feature.key}, {error}")

    async def _said(self, source: TopicField, message: Message) -> str:
        """Return what a message says about availability."""
        if source.meaning:
            return str(await self._line.payloads.said(source, message, {}))
        is_bare = source.path and not message.payload.startswith(b"{")  # as before Zigbee2MQTT 2.0
        return word(message.text if is_bare else await self._line.payloads.pick(source, message))

    def _take(self, feature: MqttFeature, value: Any, message: Message) -> None:
        """A value may be retained on several topics, of which the latest counts."""
        time, reading = self._line.latest.measured(message), self.readings.get(feature.key)
        if message.is_live or len(feature.sources) == 1 or reading is None or reading.time <= time:
            self.store(feature, value, time)

    def store(self, feature: MqttFeature, value: Any, time: float) -> None:
        super().store(feature, value, time)
        if timer := self._timers.pop(feature.key, None):
            timer.cancel()
        if feature.off_delay and value:
            later = time + feature.off_delay
            self._timers[feature.key] = asyncio.get_running_loop().call_at(later, self.store, feature, False, later)

    def is_available(self, feature: MqttFeature) -> bool:
        return self._available[feature.availability]

    def _review(self) -> None:
        available = {way: self._holds(way) for way in self._available}
        is_offline = bool(available) and not any(available.values())
        outage = self._line.problem or ("it is offline" if is_offline else "")
        if (available, outage) != (self._available, self.outage):
            self._available, self.outage = available, outage
            for key in self.readings:
                self.show(self.features[key])
            self.changed.set()

    def _holds(self, way: Availability) -> bool:
        """Many devices never say, so one is there until it says that it is not."""
        said = [self._signals[each] for each in way.signals if each in self._signals]
        if way.mode == "latest":
            said = sorted(said, key=lambda each: each[1])[-1:]
        return not said or (any if way.mode == "any" else all)(is_there for is_there, _ in said)

    # Driving

    def _tell_refusals(self) -> None:
        for feature in {id(each.origin): each for each in self.features.values()}.values():
            if feature.origin and feature.origin.refusal:
                self.log.warning("%s takes no commands: %s", feature.key.partition("/")[0], feature.origin.refusal)
        for refusal in dict.fromkeys(each.refusal for each in self.features.values() if each.refusal):
            keys = ", ".join(key for key, each in self.features.items() if each.refusal == refusal)
            self.log.warning("no commands for %.200s: %s", keys, refusal)

    def _action(self, feature: MqttFeature, order: Order | Plan) -> Callable[..., Awaitable[None]]:
        """The parameters of a plan, after the first, are its action's."""
        if feature.takes_code or not isinstance(order, Plan):
            return super()._action(feature, order)
        _, *parameters = inspect.signature(order.make).parameters.values()
        return action_taking(parameters, lambda arguments: self.send(feature, order.given(**arguments)))

    def order(self, feature: MqttFeature, value: Any) -> Order | Plan:
        return self._line.payloads.order(feature, value)

    def is_one_step(self, feature: MqttFeature, asked: float, reported: float) -> bool:
        if isinstance(feature.command, Plan):
            return bool(feature.command.echo and feature.command.echo(asked) == reported)
        return super().is_one_step(feature, asked, reported)

    async def send(self, feature: MqttFeature, order: Order | Plan, code: str | None = None) -> None:
        """A command may be several messages. None goes out until all are written."""
        if refusal := feature.origin.refusal if feature.origin else feature.refusal:
            raise peis.Refused(refusal)
        known = self._known[id(feature.origin)]
        try:
            orders = (
                [order] if isinstance(order, Order) else order.given(**{"code": code} if code else {}).orders(known)
            )
            payloads = [await self._line.payloads.write(feature, each, known) for each in orders]
        except peis.Invalid as error:
            raise peis.Refused(str(error)) from None
        if self._inbox is None:
            raise peis.Refused("it is stopped")
        if problem := self._line.problem or self.outage:
            raise peis.Refused(problem)
        if not self.is_available(feature):
            raise peis.Refused("it is offline")
        for count, (each, payload) in enumerate(zip(orders, payloads, strict=True)):
            try:
                await self._line.broker.command(each.topic, payload)
            except peis.Refused:
                if count:
                    raise peis.OutcomeUnknown("the broker was lost as the command went out") from None
                raise
            known.update(each.assumes)


def topics_of(features: Iterable[MqttFeature]) -> set[str]:
    sources = [
        source for each in features for source in (*each.sources, *(s.source for s in each.availability.signals))
    ]
    return {source.topic for source in sources}
