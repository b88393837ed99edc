"""Keeps one component for each announced device, and hands it its messages."""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Callable

from paho.mqtt.client import topic_matches_sub

import peis
from peis_devices.mqtt.device import Line, MqttDevice, topics_of
from peis_devices.mqtt.features import AnnouncedDevice, retyped
from peis_devices.mqtt.messages import Message
from peis_devices.mqtt.vacuum import host_jobs
from peis_devices.retype import Retype
from peis_devices.roster import Roster

_STARTS_PER_TURN = 20


class Fleet:
    def __init__(
        self,
        bridge: peis.Component,
        roster: Roster,
        line: Line,
        place: Callable[[AnnouncedDevice, str], tuple[str | None, float]],
        retype: Retype,
    ) -> None:
        self._bridge = bridge
        self._roster = roster
        self._line = line
        self._place = place
        self._retype = retype
        self._announced: dict[str, AnnouncedDevice] = {}
        self._devices: dict[str, MqttDevice] = {}
        self._listeners: dict[str, set[str]] = defaultdict(set)  # identities, by filter
        self._wild: set[str] = set()

    def hear(self, message: Message) -> None:
        for filter in [message.topic, *(each for each in self._wild if topic_matches_sub(each, message.topic))]:
            for identity in self._listeners.get(filter, ()):
                if device := self._devices.get(identity):
                    device.hear(filter, message)

    def reconsider(self) -> None:
        for device in self._devices.values():
            device.reconsider()

    def replaces_any(self, announced: dict[str, AnnouncedDevice]) -> bool:
        return any(announced.get(identity, old) != old for identity, old in self._announced.items())

    async def become(self, announced: dict[str, AnnouncedDevice]) -> None:
        """Return once all have joined. A device whose announcement is the same is left alone."""
        outdated = {identity: old for identity, old in self._announced.items() if announced.get(identity) != old}
        await self._roster.stop(*outdated)
        for identity, old in outdated.items():
            del self._announced[identity]
            self._devices.pop(identity, None)
            for topic in topics_of(old.features):
                self._listeners[topic].discard(identity)
                if not self._listeners[topic]:
                    del self._listeners[topic]
            if identity not in announced:
                self._roster.forget(identity)
        new = [identity for identity in announced if identity not in self._announced]
        new.sort(key=lambda identity: not self._roster.knows(identity, announced[identity].name or identity))
        for count, identity in enumerate(new, 1):
            self._announced[identity] = each = announced[identity]
            for topic in topics_of(each.features):
                self._listeners[topic].add(identity)
            self._roster.start(identity, each.name or identity, functools.partial(self._serve, identity, each))
            if not count % _STARTS_PER_TURN:
                await asyncio.sleep(0.01)  # or thousands at once would starve our heartbeats
        self._wild = {each for each in self._listeners if "+" in each or "#" in each}
        await self._roster.joined()
        self._retype.name_unused(f"{each.label}/{key}" for each in self._devices.values() for key in each.features)

    async def _serve(self, identity: str, announced: AnnouncedDevice, label: str) -> None:
        as_typed = functools.partial(retyped, self._bridge)
        features = tuple(self._retype.apply(label, each.key, each, as_typed) for each in announced.features)
        self._devices[identity] = device = MqttDevice(self._line, label, features, *self._place(announced, label))
        async with asyncio.TaskGroup() as group:
            group.create_task(host_jobs(self._bridge, device, label))
            await self._roster.host(identity, label, device)
