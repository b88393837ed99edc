"""Runs a small device in memory, so that the template has done what every daemon does first.

Python rewrites a function's code once it has run a few times, and fills caches. Done before the fork, that is shared.
"""

import asyncio
import sys
from random import Random

import msgspec
import uvloop

from peis.ecology import device
from peis.ecology.file.declaration import Declaration, DeviceOrder
from peis.runtime.component.component import Component, functionality_of
from peis.runtime.component.ports import Output
from peis.runtime.member.disk import Memory
from peis.runtime.member.join import join
from peis.runtime.member.node import Node

_TIMES = 9
_PATIENCE = 20


class Sample(Component):
    room: str = "hall"
    reading = Output("Temperature", room="<room>")

    async def run(self) -> None:
        self.reading.put(19.5)


class _Loop(uvloop.Loop):
    def create_peis_node(self, ecology: str) -> Node:
        return Node(ecology, Random(0), self.time, Memory())


async def _play() -> None:
    functionality = functionality_of(Sample())
    declared = [Declaration(f"peis-{n}", "peis", functionality, f"{__name__}:Sample") for n in range(_TIMES)]
    told = msgspec.msgpack.encode(DeviceOrder("peis", "peis", "/", {}, declared, [], [], "supervisor", ""))
    serving = asyncio.create_task(device.serve(msgspec.msgpack.decode(told, type=DeviceOrder)))
    async with asyncio.timeout(_PATIENCE), join("peis", ecology="peis") as me, me.view("*/reading") as readings:
        await readings.until(lambda: len(readings) == _TIMES)
    serving.cancel()
    await asyncio.wait([serving])


def rehearse() -> None:
    path = list(sys.path)  # to which a device adds its folder
    with asyncio.Runner(loop_factory=_Loop) as runner:
        runner.run(_play())
    sys.path[:] = path
