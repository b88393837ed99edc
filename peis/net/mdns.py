"""Discovery by multicast. An announcement holds addresses, the protocol version and a hash of the ecology's name."""

import asyncio
import hashlib
import logging
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from zeroconf import IPVersion, ServiceStateChange
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from peis.net.addresses import MOST, join_address, without_zone
from peis.space.wire import VERSION

_SERVICE = "_peis._tcp.local."
_MOST = 256  # announcements that we follow: anyone on the network can make them

logging.getLogger("zeroconf").setLevel(logging.CRITICAL)  # a link that is down is for `peis doctor` to explain


class Announcement(NamedTuple):
    addresses: list[str]
    version: str


async def browse(
    ecology: str,
    interfaces: list[str],
    version: Literal[4, 6],
    ours: tuple[str, int] | None,
    found: dict[str, Announcement],
    changed: Callable[[], None],
) -> None:
    """Announce our node and port, if given, and keep `found` up to date by node, until cancelled.

    It speaks over one version of IP, and tells of the addresses of both."""
    speaking = [host for host in interfaces if (":" in host) == (version == 6)]
    if not speaking:
        return
    tag = hashlib.sha256(ecology.encode()).hexdigest()[:16]
    multicast = AsyncZeroconf(interfaces=speaking, ip_version=IPVersion.V4Only if version == 4 else IPVersion.V6Only)
    lookups: dict[str, asyncio.Task[None]] = {}

    async def look_up(name: str, node: str) -> None:
        info = AsyncServiceInfo(_SERVICE, name)
        try:
            if await info.async_request(multicast.zeroconf, 3000) and info.port and len(found) < _MOST:
                addresses = [join_address(ip, info.port) for ip in info.parsed_addresses()[:MOST]]
                found[node] = Announcement(addresses, info.decoded_properties.get("version") or "")
                changed()
        finally:
            del lookups[node]

    def on_change(name: str, state_change: ServiceStateChange, **_: Any) -> None:
        its_tag, _dash, node = name.partition(".")[0].partition("-")
        if its_tag != tag or (ours and node == ours[0]):
            return
        if state_change is ServiceStateChange.Removed:
            found.pop(node, None)
        elif node not in lookups and len(lookups) < _MOST:
            lookups[node] = asyncio.create_task(look_up(name, node))

    try:
        browser = AsyncServiceBrowser(multicast.zeroconf, _SERVICE, handlers=[on_change])
        try:
            if ours:
                node, port = ours
                info = AsyncServiceInfo(
                    _SERVICE,
                    f"{tag}-{node}.{_SERVICE}",
                    port,
                    properties={"version": str(VERSION)},
                    server=f"peis-{node}.local.",
                    parsed_addresses=list(map(without_zone, interfaces)),
                )
                # The name is random, so there is no conflict to probe for.
                await (await multicast.async_register_service(info, cooperating_responders=True))
            await asyncio.Future()
        finally:
            for lookup in list(lookups.values()):
                lookup.cancel()
            await browser.async_cancel()
    finally:
        await multicast.async_close()
