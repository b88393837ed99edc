"""Keeps a device from joining twice: from a broker, and again from the Home Assistant that listens to that broker.

A bridge that reaches devices directly claims their identities, and Home Assistant's bridge leaves those out.
"""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any, Self

from msgspec import Struct

import peis
from peis_devices.smart_home.features import Announced, FeatureT

CLAIMS = "@claims"
HELD = "@held"  # the identities of what Home Assistant's bridge hosts
_TO_YIELD = 10.0
_TO_RETURN = 60.0  # for which the claims of a bridge that has gone still stand


class Claims(Struct):
    identities: list[str]
    format: int = 1


def digest(*names: str) -> str:
    return hashlib.sha256(repr(names).encode()).hexdigest()[:8]


def export_prefix(ecology: str) -> str:
    """Return how the identifier starts of each device and entity that an ecology shows to Home Assistant."""
    return f"peis-{digest(ecology)}-"


def identity(text: str) -> str:
    """Spell a Zigbee or MAC address the same, whichever way it came."""
    address = text.removeprefix("zigbee2mqtt_").replace(":", "").lower()
    return address if re.fullmatch("0x[0-9a-f]{16}|[0-9a-f]{12}", address) else text


async def claim(bridge: peis.Component, devices: Iterable[Announced[Any]]) -> None:
    """Claim these devices, and wait until any twin of theirs has left and so given up its name."""
    identities = {each for device in devices for each in (*device.identities, *device.aliases)}
    claims = Claims(sorted(identities))
    if [t.value["identities"] for t in await bridge.me.find(f"{bridge.name}/{CLAIMS}")] == [claims.identities]:
        return
    try:
        await bridge.me.save(CLAIMS, claims)  # so that they stand while the broker is out of reach after a restart
    except peis.Error:  # a full disk
        bridge.me.put(CLAIMS, claims)
    try:
        async with asyncio.timeout(_TO_YIELD), bridge.me.view(f"*/{HELD}", type=Claims) as held:
            async for _ in held:
                if all(identities.isdisjoint(each.identities) for each in held.values()):
                    return
    except TimeoutError:
        bridge.log.warning("Home Assistant's bridge still has some of the broker's devices")


class Twins:
    """Follows the other bridges' claims, and calls `changed` when they change."""

    def __init__(self, bridge: peis.Component, changed: Callable[[], None]) -> None:
        self._bridge = bridge
        self._changed = changed
        self._claims: dict[str, set[str]] = {}
        self._expiries: dict[str, asyncio.TimerHandle] = {}
        self._held: list[str] = []

    async def __aenter__(self) -> Self:
        self._view = await self._bridge.me.view(f"*/{CLAIMS}", type=Claims).__aenter__()
        self._following = asyncio.create_task(self._follow())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._following.cancel()
        for timer in self._expiries.values():
            timer.cancel()
        await self._view.__aexit__()
        self._bridge.me.delete(HELD)

    async def _follow(self) -> None:
        async for _ in self._view:
            for address, claims in self._view.items():
                self._claims[address] = set(claims.identities)
                if timer := self._expiries.pop(address, None):
                    timer.cancel()
            for address in self._claims.keys() - self._view.keys() - self._expiries.keys():
                self._expiries[address] = asyncio.get_running_loop().call_later(_TO_RETURN, self._expire, address)
            self._changed()

    def _expire(self, address: str) -> None:
        del self._claims[address], self._expiries[address]
        self._changed()

    @asynccontextmanager
    async def without(
        self, devices: Mapping[str, Announced[FeatureT]]
    ) -> AsyncIterator[dict[str, Announced[FeatureT]]]:
        """Give the devices that are neither claimed nor our own exports, to be hosted in place of the last ones."""
        ours = export_prefix(self._bridge.me.ecology)
        left = {
            identity: device
            for identity, device in devices.items()
            if all(claimed.isdisjoint(device.aliases) for claimed in self._claims.values())
            and not any(each.startswith(ours) for each in device.aliases)
        }
        held = [each for device in left.values() for each in device.aliases]
        self._hold([*self._held, *held])
        yield left
        self._hold(held)

    def _hold(self, identities: list[str]) -> None:
        if (held := sorted(set(identities))) != self._held:
            self._held = held
            self._bridge.me.put(HELD, Claims(held))
