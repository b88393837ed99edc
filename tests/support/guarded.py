"""A home with things that a student may touch, and things that they may not."""

import asyncio

import peis


class Lamp(peis.Component):
    state = peis.Output("Light")
    by = peis.Output("Text")

    async def run(self):
        self.state.put(False)
        await asyncio.Future()

    @state.accept
    def switch(self, on):
        self.state.put(on)
        self.by.put(caller.name if (caller := peis.caller()) else "a component")


class Door(peis.Component):
    state = peis.Output("Locked", writable=True)

    async def run(self):
        self.state.put(True)
        await asyncio.Future()

    @peis.action
    def unlock(self):
        self.state.put(False)


class Latch(peis.Component):
    maker: str = "Acme"
    state = peis.Output("Locked")

    async def run(self):
        self.state.put(True)
        await asyncio.Future()

    @state.accept
    def turn(self, is_locked):
        self.state.put(is_locked)


class Bedroom(peis.Component):
    """One device, with a reading that is anyone's and one that is private."""

    temperature = peis.Output("Temperature", room="bedroom")
    occupancy = peis.Output("Occupancy", room="bedroom")
    sighting = peis.Output("Text", event=True)

    async def run(self):
        self.temperature.put(18)
        self.occupancy.put(True)
        while True:
            await self.sighting.emit("someone is in bed")
            await asyncio.sleep(0.25)


class Thermometer(peis.Component):
    reading = peis.Output("Temperature", room="lab")

    async def run(self):
        self.reading.put(19)
        await asyncio.Future()


class Fake(peis.Component):
    cost = 0
    occupancy = peis.Output("Occupancy", room="bedroom")

    async def run(self):
        self.occupancy.put(False)
        await asyncio.Future()


class Porter(peis.Component):
    """Lets people in for as long as it runs."""

    door = peis.Command("Locked")
    welcome = peis.Output("Comfort", room="hall")

    async def run(self):
        await self.door.set(False)
        self.welcome.put(20)
        await asyncio.Future()


class Switcher(peis.Component):
    on_demand = True
    uses = ["socket"]
    lamp = peis.Command("Light", safe=False)
    lit = peis.Output("Lighting")

    async def run(self):
        await self.lamp.set(True)
        self.lit.put(True)
        await asyncio.Future()
