"""Small stand-ins for the devices of a home."""

import asyncio
import time

import peis


class Sensor(peis.Component):
    type: str = "Motion"
    room: str = "hall"
    value: bool | float | None = None

    def setup(self):
        self.state = self.add("state", peis.Output(self.type, room=self.room))

    async def run(self):
        if self.value is not None:
            self.state.put(self.value)
        await asyncio.Future()


class Switch(peis.Component):
    type: str = "Locked"
    room: str = "hall"
    follows: bool = True

    def setup(self):
        self.sent = []
        self.state = self.add("state", peis.Output(self.type, room=self.room, writable=True))
        self.state.accept(Switch.send)

    def send(self, value):
        self.sent.append((time.time(), value))
        if self.follows:
            self.state.put(value)


class Carer(peis.Component):
    def setup(self):
        self.told, self.delay = [], 0

    @peis.action
    async def tell(self, text: str):
        self.told.append(text)
        await asyncio.sleep(self.delay)
        if text == "boom":
            raise ValueError("no line")


class Bridge(peis.Component):
    finds_devices = True

    def setup(self):
        self.hosted = {}

    async def run(self):
        try:
            await asyncio.Future()
        finally:
            for name in list(self.hosted):
                await self.drop(name)

    async def find(self, name, device):
        joined = asyncio.Event()
        self.hosted[name] = asyncio.create_task(peis.host(self, name, device, joined=joined.set))
        await joined.wait()
        return device

    async def drop(self, name):
        self.hosted[name].cancel()
        await asyncio.wait([self.hosted.pop(name)])


class Lights(peis.Component):
    label: str = ""
    motion = peis.Inputs("Motion", room="<room>", wait=False)
    lamps = peis.Commands("Light", room="<room>")
    lit = peis.Output("Flag", room="<room>")

    async def run(self):
        self.me.put("label", [self.label, self.bound["room"]])
        async for latest in self.motion.changes():
            await self.lamps.set(any(t.value for t in latest.values()))


class Detector(peis.Component):
    frame = peis.Input("Quantity", of="<camera>")
    seen = peis.Output("Distance", of="<camera>")

    async def run(self):
        async for t in self.frame:
            self.seen.put(t.value, cause=t)


class Camera(peis.Component):
    of: str
    frame = peis.Output("Mass", of="<of>")

    async def run(self):
        self.frame.put(1, age=3)
        await asyncio.Future()


class Tracker(peis.Component):
    seen = peis.Inputs("Distance")
    tracks = peis.Output("Data")

    async def run(self):
        async for latest in self.seen.changes():
            self.tracks.put(sorted(latest), cause=list(latest.values()))


class Robot(peis.Component):
    of: str
    places: list[str]
    going = peis.Output("Going", of="<of>", to="<to>")
    on_demand = True

    async def run(self):
        await self.me.emit("log", f"{self.of} leaves for {self.bound['to']}")
        await asyncio.sleep(100)
        await self.me.emit("log", f"{self.of} is at {self.bound['to']}")
