"""A component that plays a simulated day of a home's signals, of which one has no room."""

import asyncio

import signal_maps

import peis

TYPES = {"motion": "Motion", "lamp": "Light", "sound": "SoundLevel", "air": "CarbonDioxide"}


class LivedIn(peis.Component):
    """Each output reports only its changes. The lamps follow the resident by one period."""

    period: float = 30

    def setup(self):
        self.signals, rooms = signal_maps.home(0)
        del rooms["bath/sound"], rooms["cellar/air"]
        self.ports = {
            name: self.add(
                name, peis.Output(TYPES[name.split("/")[1]], **{"room": rooms[name]} if name in rooms else {})
            )
            for name in self.signals
        }

    async def run(self):
        now, last = asyncio.get_running_loop().time, {}
        start = now()
        for index in range(2880):
            await asyncio.sleep(start + (index + 0.5) * self.period - now())
            for name, row in self.signals.items():
                if last.get(name) != row[index]:
                    last[name] = row[index].item()
                    self.ports[name].put(last[name])
        await super().run()
