"""Runs bridges for a moment, to see which devices they find. No task runs, so nothing is commanded."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple

from peis.errors import Error
from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.component.component import Component
from peis.runtime.component.host import Host
from peis.runtime.member.join import join
from peis.runtime.system import Advert

_ECOLOGY = "home"  # as in the file, so that what it exports is not taken for devices
_MARK = "survey-"  # under the file's own name, a bridge would clear what one that runs has exported
_TO_LIST = 120.0
_STRAGGLERS = 1.5  # for devices that announce themselves only when they are asked to


class Found(NamedTuple):
    name: str
    bridge: str
    outputs: tuple[Port, ...]


async def survey(bridges: Mapping[str, Component]) -> list[Found]:
    async with Host(_ECOLOGY) as host, join("init", ecology=_ECOLOGY) as me:
        running = []
        try:
            for name, bridge in bridges.items():
                running.append(asyncio.create_task(host.run(_MARK + name, bridge)))
                await _listed(name, bridge)
            await asyncio.sleep(_STRAGGLERS)
            async with me.view(f"*/{system.FUNCTIONALITY}", type=Advert) as adverts:
                guests = sorted((each for each in adverts.values() if each.parent), key=lambda each: each.name.lower())
            return [Found(each.name, each.parent.removeprefix(_MARK), each.functionality.outputs) for each in guests]
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)


async def _listed(name: str, bridge: Component) -> None:
    """A bridge's first outage says that it is connecting, and a second says why it cannot."""
    now = asyncio.get_running_loop().time
    first, deadline = "", now() + _TO_LIST
    while not bridge.has_listed:
        first = first or bridge.outage
        if bridge.outage not in ("", first):
            raise Error(bridge.outage)
        if now() > deadline:
            raise Error(f"{name} has not listed its devices within {_TO_LIST:g} s")
        await asyncio.sleep(0.02 if first else 0)
