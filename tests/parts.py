"""Components that several tests share."""

import asyncio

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
