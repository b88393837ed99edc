"""Components for the tests of sites."""

import asyncio

import peis


class Thermometer(peis.Component):
    reads: float = 20
    period: float = 0.1
    temperature = peis.Output("Temperature", room="hall")

    async def run(self):
        while True:
            self.temperature.put(self.reads)
            await asyncio.sleep(self.period)


class Display(peis.Component):
    temperature = peis.Input("Temperature", max_age=3)
    shown = peis.Output("Quantity", of="display")

    async def run(self):
        async for t in self.temperature:
            self.shown.put(t.value, cause=t)


class Heater(peis.Component):
    on = peis.Output("Heating", writable=True, room="hall")
    limit = peis.Writable(int, default=5, max=10, saved=False)

    async def run(self):
        self.on.put(False)
        await asyncio.Future()


class Heat(peis.Component):
    heater = peis.Command("Heating", safe=False)
    comfort = peis.Output("Comfort")

    async def run(self):
        await self.heater.set(True)
        self.comfort.put(1)
        await asyncio.Future()


class Door(peis.Component):
    """It lists each knock as it begins, and as it ends."""

    open = peis.Output("Open")
    rang = peis.Output("Button", event=True)

    def setup(self):
        self.begun, self.ended = [], []

    async def run(self):
        self.open.put(False, steady=True)
        await asyncio.Future()

    @peis.action
    async def knock(self, number: int, takes: float = 0):
        """Knock once."""
        self.begun.append(number)
        self.me.put("knocks", self.begun)
        peis.progress("knocking")
        await asyncio.sleep(takes)
        self.ended.append(number)
        return number

    @peis.action
    def jam(self, how: str):
        raise {"refuse": peis.Refused, "fail": RuntimeError}[how]("the vault is in the way")

    @peis.action
    def who(self):
        return peis.caller().name

    @peis.action
    def echo(self, value):
        return value
