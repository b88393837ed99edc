"""Components for the tests of `peis reload`, which copy this file and edit it."""

import asyncio
import itertools
import os
import sys
from pathlib import Path

import peis

VERSION = 1


class Sensor(peis.Component):
    type: str = "Temperature"
    room: str = "hall"
    value: bool | float = 19
    token: str = ""
    mood: str = "works"

    def setup(self):
        if self.mood == "unmade" and sys.argv[0].endswith("device.py"):  # so that its check passes
            raise OSError("no such bus")
        self.state = self.add("state", peis.Output(self.type, room=self.room))

    async def run(self):
        if self.mood == "raises":
            raise OSError("the bus is down")
        if self.mood == "dies":
            print("no such port", flush=True)
            os._exit(3)
        self.me.put("made-from", [VERSION, self.value, self.token])
        self.state.put(self.value)
        await asyncio.Future()


class Heat(peis.Component):
    target: float = 20
    temperature = peis.Input("Temperature", room="<room>")
    heating = peis.Output("Heating", room="<room>")

    async def run(self):
        self.me.put("made-from", [VERSION, self.target])
        async for t in self.temperature:
            self.heating.put(t.value < self.target)


class Display(peis.Component):
    shown = peis.Input("Temperature")

    async def run(self):
        async for t in self.shown:
            self.me.put("source", t.owner)


class Counter(peis.Component):
    on_demand = True
    ticks = peis.Output("Mass", event=True)

    async def run(self):
        for number in itertools.count():
            await self.ticks.emit(number)
            await asyncio.sleep(0.005)


class Tally(peis.Component):
    """It counts its runs, and the events that it gets in order."""

    ticks = peis.Input("Mass")
    result = peis.Output("Distance")
    uses = ["track"]
    runs = 0

    async def run(self):
        self.runs += 1
        heard = 0
        async for t in self.ticks:
            heard += t.value == heard
            self.result.put(heard)
            self.me.put("tally", {"runs": self.runs, "missed": t.value + 1 - heard, "leases": dict(self.leases)})


class Plug(peis.Component):
    state = peis.Output("Light", writable=True)

    def setup(self):
        self.switched = []

    @state.accept
    def switch(self, value):
        self.switched += [] if self.switched[-1:] == [value] else [value]
        self.me.put("switched", self.switched)
        self.state.put(value)


class Switcher(peis.Component):
    wish: bool | None = True
    plug = peis.Command("Light", safe=False)
    lit = peis.Output("Flag")

    async def run(self):
        if self.wish is not None:
            await self.plug.set(self.wish)
        await asyncio.Future()


class Scribe(peis.Component):
    table: Path
    diary: Path

    async def run(self):
        with self.diary.open("a") as file:
            file.write("started\n")
        self.me.put("read", self.table.read_text())
        await asyncio.Future()
