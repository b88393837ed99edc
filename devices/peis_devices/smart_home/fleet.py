"""Keeps one component for each device that a bridge knows of."""

import asyncio
import functools
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import peis
from peis_devices.roster import Roster
from peis_devices.smart_home.device import Device
from peis_devices.smart_home.features import Announced
from peis_devices.smart_home.placing import Placed, Placing
from peis_devices.smart_home.vacuum import host_jobs

DeviceT = TypeVar("DeviceT", bound=Device[Any])

_STARTS_PER_TURN = 20


class Fleet(Generic[DeviceT]):
    def __init__(
        self, bridge: peis.Component, roster: Roster, placing: Placing, make: Callable[[Placed[Any]], DeviceT]
    ) -> None:
        self.devices: dict[str, DeviceT] = {}  # by identity
        self._bridge = bridge
        self._roster = roster
        self._placing = placing
        self._make = make
        self._announced: dict[str, Announced[Any]] = {}

    async def become(self, announced: Mapping[str, Announced[Any]], is_whole: bool = True) -> None:
        """Return once all have joined, and the bridge has listed them. A device that is as it was is left alone."""
        outdated = [identity for identity, old in self._announced.items() if announced.get(identity) != old]
        if not is_whole or any(identity in announced for identity in outdated):
            self._bridge.has_listed = False  # or an open window would not count while its sensor joins again
        await self._roster.stop(*outdated)
        for identity in outdated:
            del self._announced[identity]
            self.devices.pop(identity, None)
            if identity not in announced:
                self._roster.forget(identity)
        new = [identity for identity in announced if identity not in self._announced]
        new.sort(key=lambda identity: not self._roster.knows(identity, announced[identity].name or identity))
        for count, identity in enumerate(new, 1):
            self._announced[identity] = each = announced[identity]
            self._roster.start(identity, each.name or identity, functools.partial(self._serve, identity, each))
            if not count % _STARTS_PER_TURN:
                await asyncio.sleep(0.01)  # or thousands at once would starve our heartbeats
        await self._roster.joined()
        self._placing.name_unused({each.label: each.features.values() for each in self.devices.values()})
        self._bridge.has_listed = is_whole

    async def _serve(self, identity: str, announced: Announced[Any], label: str) -> None:
        self.devices[identity] = device = self._make(self._placing.place(announced, label))
        async with asyncio.TaskGroup() as group:
            group.create_task(host_jobs(self._bridge, device, label))
            await self._roster.host(identity, label, device)
