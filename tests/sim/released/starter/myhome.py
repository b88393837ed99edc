import asyncio
import random

import peis


class Thermometer(peis.Component):
    """Simulated: put your own sensor in place of the random numbers."""

    room: str
    reading = peis.Output("Temperature", room="<room>")

    async def run(self) -> None:
        while True:
            self.reading.put(round(random.uniform(18.5, 19.5), 1))
            await asyncio.sleep(1)


class Thermostat(peis.Component):
    temperature = peis.Input("Temperature", room="<room>", max_age=5)
    target = peis.Writable(float, default=20, min=5, max=30)
    heating = peis.Output("Heating", room="<room>")
    cost = 2

    async def run(self) -> None:
        try:
            async for t in self.temperature:
                self.heating.put(t.value < self.target.value)
        finally:
            self.log.info("heating off")  # this is where an actuator stops

    @peis.action
    async def boost(self, degrees: float = 2) -> float:
        self.target.put(self.target.value + degrees)
        return self.target.value
