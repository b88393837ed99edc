"""A home for the console's tests. Its devices take their time, and write down every command that reaches them."""

import asyncio
from pathlib import Path
from typing import Annotated

from msgspec import Meta

import peis


def note(name, command):
    with Path(f"{name.replace('%2F', ' ')}.heard").open("a") as file:
        print(command, file=file)


class Slow(peis.Component):
    type: str = "Light"
    room: str = "hall"
    on: bool = False
    fault = peis.Writable(str, default="", saved=False)

    def setup(self):
        self.state = self.add("state", peis.Output(self.type, room=self.room, writable=True))
        self.state.accept(Slow.send)

    async def run(self):
        async for _ in self.fault:
            self.outage = "it is unplugged" if self.fault.value == "offline" else ""
            if not self.outage:
                self.state.put(self.on)

    def send(self, value):
        if self.outage:
            raise peis.Refused(self.outage)
        note(self.name, value)
        if self.fault.value != "deaf":
            asyncio.get_running_loop().call_later(0.6, self.state.put, value)


class Dimmer(peis.Component):
    brightness = peis.Output("Brightness", room="living", writable=True)

    async def run(self):
        self.me.allow_set("brightness", Annotated[float, Meta(ge=0, le=100)], lambda value: note(self.name, value))
        self.brightness.put(40)
        await asyncio.Future()


class Gate(peis.Component):
    state = peis.Output("Open", room="yard")

    async def run(self):
        self.state.put(False)
        await asyncio.Future()

    @peis.action
    async def open(self):
        note(self.name, "open")

    @peis.action
    async def close(self):
        note(self.name, "close")
        await asyncio.Future()

    @peis.action
    async def say(self, text: str = "hello", times: float = 2, voice: str | None = "low", pin: str = ""):
        return repr((text, times, voice))


class Barometer(peis.Component):
    pressure = peis.Output("Pressure", room="living", writable=True)

    async def run(self):
        self.pressure.put(1013.2)
        await asyncio.Future()


class Hub(peis.Component):
    finds_devices = True

    async def run(self):
        window = Slow(type="Switch", room="living")
        await peis.host(self, "livingroom%2Fwindow", window)
