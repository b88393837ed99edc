"""Components that several tests share."""

import asyncio
from typing import Literal

import peis


class Thermometer(peis.Component):
    room: str = "kitchen"
    value: float = 19
    reading = peis.Output("Temperature", room="<room>")
    mode = peis.Writable(str, default="works")

    async def run(self):
        while True:
            if self.mode.value == "raises":
                raise OSError("the bus is down")
            if self.mode.value == "works":
                self.reading.put(self.value)
            await asyncio.sleep(0.1)


class Thermostat(peis.Component):
    temperature = peis.Input("Temperature", room="<room>", max_age=5)
    heating = peis.Output("Heating", room="<room>")
    cost = 2

    def setup(self):
        self.starts = self.stops = 0

    async def run(self):
        self.starts += 1
        self.me.put("starts", self.starts)
        try:
            async for t in self.temperature:
                self.me.put("source", t.owner)
                self.heating.put(t.value < 20)
        finally:
            self.stops += 1
            self.me.put("stops", self.stops)


class Relay(peis.Component):
    heard = peis.Input("Temperature")
    told = peis.Output("Mass", event=True)

    async def run(self):
        async for t in self.heard:
            await self.told.emit(t.value)


class Door(peis.Component):
    password: str = ""
    url: str = ""
    word: str = ""
    floor: int = 0
    speed = peis.Writable(float, default=0.5, min=0, max=1)
    mode = peis.Writable(Literal["day", "night"], default="day")
    state = peis.Output("Open")
    uses = ["hinge"]

    async def run(self):
        self.state.put(False)
        await asyncio.Future()

    @peis.action
    async def open(self, degrees: int, slowly: bool = False) -> str:
        """Swing it open."""
        self.state.put(True)
        return f"opened {degrees} degrees" + " slowly" * slowly
