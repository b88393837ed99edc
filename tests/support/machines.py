"""The components of the chaos test. Each user of a resource writes down what it does, for the test to judge."""

import asyncio
import time
from pathlib import Path

import peis


class Ticking(peis.Component):
    on_demand = True

    async def run(self):
        while True:
            self.tick()
            await asyncio.sleep(0.1)

    def obey(self, task):
        (resource, lease), now = next(iter(self.leases.items())), time.monotonic()
        with Path(f"{resource}.ticks").open("a") as file:
            file.write(f"{now} {lease} {self.name} {task}\n")


class Sensor(Ticking):
    reading = peis.Output("Temperature")

    def tick(self):
        self.reading.put(19)


class Heater(Ticking):
    task: str
    temperature = peis.Input("Temperature", max_age=2)
    result = peis.Output("Heating", task="<task>")
    uses = ["boiler"]

    def tick(self):
        self.obey(self.task)


class Controller(Ticking):
    task: str
    temperature = peis.Input("Temperature", max_age=2)
    motion = peis.Input("Mass", feedback=True)
    command = peis.Output("Order")
    result = peis.Output("Heating", task="<task>")

    def tick(self):
        self.command.put(self.task)


class Drive(Ticking):
    command = peis.Input("Order", max_age=1)
    motion = peis.Output("Mass")
    uses = ["wheels"]

    def tick(self):
        self.motion.put(0)
        if command := self.command.latest:
            self.obey(command.value)
