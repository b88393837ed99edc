"""The other processes of the benchmarks. Each stops by itself after 15 minutes."""

import asyncio
import itertools
import signal
import sys
import time
from contextlib import suppress

import uvloop

import peis


class Sensor(peis.Component):
    room: str = "hall"
    reading = peis.Output("Temperature", room="<room>")

    async def run(self):
        self.reading.put(19)
        await asyncio.sleep(900)


class Converter(peis.Component):
    source = peis.Input("Mass")
    result = peis.Output("Temperature")


class Consumer(peis.Component):
    temperature = peis.Input("Temperature")
    heating = peis.Output("Heating")

    async def run(self):
        async for t in self.temperature:
            self.me.put("source", [t.owner, time.monotonic()])


class Robot(peis.Component):
    heating = peis.Output("Heating", room="<room>")

    async def run(self):
        self.heating.put(True)
        await asyncio.sleep(900)


class Chatter(peis.Component):
    """Holds 20 tuples, and writes ten of them a second."""

    room: str
    reading = peis.Output("Temperature", room="<room>")

    async def run(self):
        began = time.monotonic()
        self.reading.put(19)
        for number in itertools.count():
            self.me.put(f"k{number % 19}", number)
            await asyncio.sleep(began + (number - 19) / 10 - time.monotonic())


class Listener(Chatter):
    temperature = peis.Input("Temperature")
    reading = peis.Output("Humidity", room="<room>")


async def store(me):
    async def fill(count: int):
        for number in range(count):
            me.put(f"{number // 100}/{number % 100}", number)
            if number % 1000 == 0:
                await asyncio.sleep(0)

    async def time_puts(count: int):
        """Return the median over rounds of microseconds for each put, over keys from the whole store."""
        rounds = []
        for round in range(50):
            keys = [f"{number // 100}/{number % 100}" for number in range(round, count, count // 200)]
            began = time.perf_counter()
            for key in keys:
                me.put(key, round)
            rounds.append((time.perf_counter() - began) / len(keys) * 1e6)
            await asyncio.sleep(0.01)
        return sorted(rounds)[25]

    me.serve("fill", fill)
    me.serve("time_puts", time_puts)


async def idle(me):
    me.put("value", 1)


async def newcomer(me):
    await me.get("m0/value")
    me.put("delay", time.perf_counter() - joining)


async def camera(me):
    import numpy as np

    async def stream(frame):
        began = time.perf_counter()
        for number in itertools.count(1):
            await me.emit("frame", frame)
            await asyncio.sleep(began + number / 30 - time.perf_counter())

    async with asyncio.TaskGroup() as group, me.subscribe("bench/ping") as pings:
        me.serve("start", lambda size: group.create_task(stream(np.ones(size, np.uint8))) and None)
        me.put("ready", True)
        async for t in pings:
            await me.emit("pong", t.value)


async def busy(me):
    """Write state, expiring state and events, and read and call everyone else."""
    import numpy as np

    async def read():
        async with me.subscribe("**") as updates:
            async for t in updates:
                if t.key == "value" and t.is_state and t.value % 10 == 0:
                    with suppress(peis.Error):  # it may have gone
                        await me.call(f"{t.owner}/echo", t.value, timeout=0.2)

    me.serve("echo", lambda value: value)
    async with asyncio.TaskGroup() as group:
        group.create_task(read())
        for number in itertools.count():
            me.put("value", number)
            me.put(f"brief/{number}", number, ttl=0.5)
            await me.emit("event", np.zeros(100_000, np.uint8) if number % 10 == 0 else bytes(100))
            await asyncio.sleep(0.005)


async def main(role, name):
    global joining
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    joining = time.perf_counter()
    with suppress(asyncio.CancelledError, TimeoutError):
        async with asyncio.timeout(900), peis.join(name) as me:
            await globals()[role](me)
            await asyncio.Future()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
