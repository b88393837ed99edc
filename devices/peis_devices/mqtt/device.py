"""One MQTT device as a component."""

import asyncio
import functools
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

import peis
from peis_devices.mqtt.broker import Broker
from peis_devices.mqtt.features import Availability, Feature, Order, Signal, TopicField, word
from peis_devices.mqtt.messages import Latest, Message
from peis_devices.mqtt.payloads import NOTHING, Payloads
from peis_devices.roster import literal

_BACKLOG = 1000


@dataclass
class Line:
    """What the devices of one bridge share."""

    broker: Broker
    payloads: Payloads
    latest: Latest
    problem: str  # with the broker


@dataclass
class Reading:
    value: Any
    time: float


class MqttDevice(peis.Component):
    def __init__(self, line: Line, label: str, features: tuple[Feature, ...], room: str | None, cost: float) -> None:
        super().__init__()
        self.cost, self.ontology = cost, line.payloads.ontology
        self.label = label
        self.features = {each.key: each for each in features}
        self.readings: dict[str, Reading] = {}
        self.changed = asyncio.Event()
        self._line = line
        self._inbox: deque[tuple[str, Message]] | None = None  # only while it runs
        self._mail = asyncio.Event()
        self._signals: dict[Signal, tuple[bool, float]] = {}
        self._asked: dict[str, float] = {}  # the number that each key was last set to
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._outputs: dict[str, peis.Output] = {}
        self._readers: dict[str, list[tuple[Feature, TopicField]]] = defaultdict(list)
        self._available = dict.fromkeys((each.availability for each in features), True)
        for each in (each for each in features if each.sources or (each.is_settable and not each.is_second)):
            unit = None if self.ontology.unit(each.type) else each.unit
            properties = {"device": label, "room": room if each.in_room else None, "unit": unit}
            known: dict[str, Any] = {name: literal(value) for name, value in properties.items() if value}
            self._outputs[each.key] = self.add(each.key, peis.Output(each.type, event=each.event, **known))
            if each.is_settable and not (each.event or each.is_second):
                self._outputs[each.key].accept(functools.partial(MqttDevice._set, feature=each))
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
        self._offer()
        kept = [
            (topic, each) for topic in topics_of(self.features.values()) for each in self._line.latest.matching(topic)
        ]
        self._inbox = inbox = deque(sorted(kept, key=lambda pair: pair[1].time))
        old = len(inbox)  # messages from before it ran, which come first
        self.outage = "its state is not known yet"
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
                is_bare = signal.source.path and not message.payload.startswith(b"{")  # as before Zigbee2MQTT 2.0
                said = word(message.text if is_bare else await payloads.pick(signal.source, message))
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
                if (value := await payloads.read(feature, source, message)) is NOTHING:
                    continue
                if not feature.event:
                    self._store(feature, value, message.time)
                elif value is not None:
                    await self._outputs[feature.key].emit(value)
            except peis.Error as error:
                message.blame(self.log, f"for {feature.key}, {error}")

    def _store(self, feature: Feature, value: Any, time: float) -> None:
        if value is not None:
            self.ontology.check_value(feature.type, value)
            asked = self._asked.get(feature.key)
            if asked is not None and self._line.payloads.are_one_step(feature, asked, value):
                value = asked  # 1 % is step 3 of 254, which would come back as 1.2 % and so seem ignored
        self.readings[feature.key] = Reading(value, time)
        if timer := self._timers.pop(feature.key, None):
            timer.cancel()
        if feature.off_delay and value:
            later = time + feature.off_delay
            self._timers[feature.key] = asyncio.get_running_loop().call_at(later, self._store, feature, False, later)
        self._show(feature)
        self.changed.set()

    def _show(self, feature: Feature) -> None:
        reading, output = self.readings.get(feature.key), self._outputs[feature.key]
        age = max(0, asyncio.get_running_loop().time() - reading.time) if reading else 0
        left = feature.expire_after - age if feature.expire_after else None
        is_there = self._available[feature.availability] and not self.outage
        if reading and reading.value is not None and is_there and (left is None or left > 0):
            output.put(reading.value, ttl=left, age=age)
        else:
            output.delete()

    def _review(self) -> None:
        available = {way: self._holds(way) for way in self._available}
        is_offline = bool(available) and not any(available.values())
        outage = self._line.problem or ("it is offline" if is_offline else "")
        if (available, outage) != (self._available, self.outage):
            self._available, self.outage = available, outage
            for key in self.readings:
                self._show(self.features[key])
            self.changed.set()

    def _holds(self, way: Availability) -> bool:
        """Many devices never say, so one is there until it says that it is not."""
        said = [self._signals[each] for each in way.signals if each in self._signals]
        if way.mode == "latest":
            said = sorted(said, key=lambda each: each[1])[-1:]
        return not said or (any if way.mode == "any" else all)(is_there for is_there, _ in said)

    # Driving

    def _offer(self) -> None:
        verbs = Counter((verb, each.is_second) for each in self.features.values() for verb in each.actions)
        for key, each in self.features.items():
            if each.is_settable:
                send = functools.partial(self._set, feature=each)
                bounded = self._line.payloads.accepted(each)
                self.me.allow_set(key, bounded, send, store=False, alias=each.is_second)
            for verb, order in each.actions.items():
                is_only = verbs[verb, each.is_second] == 1 and not (each.is_second and verbs[verb, False])
                is_plain = verb and is_only and verb != "press" and verb not in self.features
                self.me.serve(f"{key}/{verb}".removesuffix("/"), self._action(each, order))
                if is_plain:
                    self.me.serve(verb, self._action(each, order))

    def _action(self, feature: Feature, order: Order) -> Callable[[], Awaitable[None]]:
        async def act() -> None:
            await self.send(feature, order)

        return act

    async def _set(self, value: Any, feature: Feature) -> None:
        if feature.span:
            self._asked[feature.key] = value
        await self.send(feature, self._line.payloads.order(feature, value))

    async def send(self, feature: Feature, order: Order) -> None:
        try:
            payload = await self._line.payloads.write(order)
        except peis.Invalid as error:
            raise peis.Refused(str(error)) from None
        if self._inbox is None:
            raise peis.Refused("it is stopped")
        if problem := self._line.problem or self.outage:
            raise peis.Refused(problem)
        if not self._available[feature.availability]:
            raise peis.Refused("it is offline")
        await self._line.broker.command(order.topic, payload)


def topics_of(features: Iterable[Feature]) -> set[str]:
    sources = [
        source for each in features for source in (*each.sources, *(s.source for s in each.availability.signals))
    ]
    return {source.topic for source in sources}
