"""Runs a small device in an ecology of its own, so that the template has done what every daemon does first.

Python rewrites a function's code once it has run a few times, and fills caches. Done before the fork, that is shared.
The rewritten code also uses fewer objects, and a daemon gets a copy of the page of each object that it uses.
"""

import asyncio
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from peis.ecology import device
from peis.ecology.file.declaration import Declaration, DeviceOrder
from peis.ecology.signals import run_until_signal
from peis.runtime.component.component import Component, functionality_of
from peis.runtime.component.inlets import Input
from peis.runtime.component.ports import Output
from peis.runtime.member.join import join
from peis.runtime.member.sockets import SocketNode

_PATIENCE = 20


class Sensor(Component):
    room: str = "hall"
    reading = Output("Temperature", room="<room>")

    async def run(self) -> None:
        self.reading.put(19.5)
        await asyncio.sleep(_PATIENCE)


class Relay(Component):
    reading = Input("Temperature")
    copy = Output("Temperature")

    async def run(self) -> None:
        async for t in self.reading:
            self.copy.put(t.value)


async def _play(told: bytes) -> None:
    neighbour = SocketNode("peis", "daemon")
    serving = asyncio.create_task(device.serve(msgspec.msgpack.decode(told, type=DeviceOrder)))
    try:
        async with join("peis", ecology="peis") as me:
            await me.get("relay/copy", timeout=_PATIENCE)
    finally:
        serving.cancel()
        await asyncio.wait([serving])
        await neighbour.close()


@contextmanager
def _apart() -> Iterator[None]:
    """Give us an empty home and no key, so that we meet nobody. Then undo what a daemon must not inherit."""
    path, settings = list(sys.path), {name: os.environ.pop(name) for name in list(os.environ) if name[:5] == "PEIS_"}
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # which would leave the home behind
    with tempfile.TemporaryDirectory(prefix="peis-") as os.environ["PEIS_HOME"]:
        yield
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    os.environ.update(settings)
    sys.path[:], tempfile.tempdir = path, None


def rehearse(times: int) -> None:
    sensor = Declaration("sensor", "peis", functionality_of(Sensor()), f"{__name__}:Sensor")
    relay = Declaration("relay", "peis", functionality_of(Relay()), f"{__name__}:Relay")
    relay.links = {"reading": "sensor/reading"}
    told = msgspec.msgpack.encode(DeviceOrder("peis", "peis", "/", {}, [sensor, relay], [], [], "supervisor", ""))
    with _apart():
        for _ in range(times):
            run_until_signal(_play(told))
