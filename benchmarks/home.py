"""A home of 100 rooms and 1,000 scripted Zigbee2MQTT devices, on a real Mosquitto. Sends only on loopback."""

import argparse
import asyncio
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import zigbee2mqtt

import peis

KINDS = ("motion1", "motion2", "lamp1", "lamp2", "lamp3", "thermometer1", "thermometer2", "window", "plug", "leak")
START, MOTION, HEATER = 10.0, 0.005, 3.0  # the targets, in seconds
PATIENCE = 60


def write_file(folder: Path, port: int, rooms: list[str]) -> Path:
    bridge = {"host": "127.0.0.1", "port": port, "rooms": {room: [f"{room} *"] for room in rooms}}
    closed = {"all Open(room=<room>)": False}
    file = {
        "components": {
            "home": {"use": "mqtt", "with": bridge | {"retype": {"* plug/state": "Heating"}}},
            "lights": {"use": "lighting", "each": "room", "with": {"linger": 0}},
            "heat": {"use": "thermostat", "each": "room", "with": {"target": 21, "least_time": 0}, "when": closed},
        },
        "tasks": {
            "light": {"each": "room", "want": [{"type": "Lighting", "room": "<room>"}], "start": True},
            "warm": {"each": "room", "want": [{"type": "Comfort", "room": "<room>"}], "start": True},
        },
    }
    (folder / "home.json").write_text(json.dumps(file))
    return folder / "home.json"


@contextmanager
def peis_up(file: Path):
    with (
        file.with_name("log").open("w") as log,
        subprocess.Popen([sys.executable, "-m", "peis", "up", file], stdout=log, stderr=log) as up,
    ):
        try:
            yield up
        except BaseException:
            print(file.with_name("log").read_text()[-4000:], file=sys.stderr)
            raise
        finally:
            up.terminate()


class Home:
    def __init__(self, zigbee: zigbee2mqtt.Zigbee2Mqtt, me: peis.Member, rooms: list[str]) -> None:
        self.zigbee, self.me, self.rooms = zigbee, me, rooms

    def report(self) -> None:
        for room in self.rooms:
            self.zigbee.report(f"{room} window", contact=True)
            for number in (1, 2):
                self.zigbee.report(f"{room} thermometer{number}", temperature=18)

    async def pid(self, name: str) -> int:
        return (await self.me.get(f"{name}/@member", timeout=PATIENCE)).value["pid"]

    async def start(self) -> None:
        """No state is retained, so the sensors report once, as soon as the bridge listens."""
        async with asyncio.timeout(PATIENCE):
            await self.me.get(f"{self.rooms[0]} motion1/@member")
            self.report()
            async with self.me.view("configurator/@task/*.room*") as reports:
                running = 2 * len(self.rooms)
                await reports.until(lambda: sum(each["state"] == "running" for each in reports.values()) == running)

    async def heaters_are_on(self) -> None:
        def are_on() -> bool:
            return all(self.zigbee.states[f"{room} plug"].get("state") == "ON" for room in self.rooms)

        await asyncio.to_thread(self.zigbee.wait, are_on, PATIENCE)
        await asyncio.sleep(2)

    async def command(self, since: float, devices: set[str], state: str, enough=all) -> float:
        """Return the seconds until all of some devices, or any, were sent a state."""
        first = next(
            (n + 1 for n in reversed(range(len(self.zigbee.commands))) if self.zigbee.commands[n].time < since), 0
        )

        def times() -> list[float]:
            sent = reversed(self.zigbee.commands[first:])
            found = {
                each.device: each.time for each in sent if each.device in devices and each.payload["state"] == state
            }
            return list(found.values()) if enough(each in found for each in devices) else []

        found = await asyncio.to_thread(self.zigbee.wait, times, PATIENCE)
        return (max if enough is all else min)(found) - since

    async def motions(self, count: int) -> tuple[list[float], list[float]]:
        """Return the delays to the first and to the last of a room's three lamps."""
        firsts, lasts = [], []
        for number in range(count):
            room = self.rooms[number % len(self.rooms)]
            sensor, lamps = f"{room} motion{1 + number % 2}", {f"{room} lamp{each}" for each in (1, 2, 3)}
            began = time.perf_counter()
            self.zigbee.report(sensor, occupancy=True)
            await asyncio.sleep(0.1)  # so that the measuring takes no processor from what it measures
            firsts.append(await self.command(began, lamps, "ON", any))
            lasts.append(await self.command(began, lamps, "ON"))
            began = time.perf_counter()
            self.zigbee.report(sensor, occupancy=False)
            await self.command(began, lamps, "OFF")
            await asyncio.sleep(0.1)
        return firsts, lasts

    async def stops(self, up: subprocess.Popen):
        """Yield each cause, with the time until the last heater that it bears on was sent OFF."""
        zigbee, room = self.zigbee, self.rooms[0]
        one, every = {f"{room} plug"}, {f"{each} plug" for each in self.rooms}

        async def timed(plugs: set[str], cause) -> float:
            await self.heaters_are_on()
            began = time.perf_counter()
            if asyncio.iscoroutine(causing := cause()):
                await causing
            return await self.command(began, plugs, "OFF")

        def set_online(is_online: bool, *kinds: str) -> None:
            for kind in kinds:
                zigbee.set_online(f"{room} {kind}", is_online)

        yield "the thermometers are lost", await timed(one, lambda: set_online(False, "thermometer1", "thermometer2"))
        set_online(True, "thermometer1", "thermometer2")
        yield "a window opens", await timed(one, lambda: zigbee.report(f"{room} window", contact=False))
        zigbee.report(f"{room} window", contact=True)
        yield "a window goes unknown", await timed(one, lambda: set_online(False, "window"))
        set_online(True, "window")
        yield "the task stops", await timed(one, lambda: self.me.tasks.stop(f"warm.{room}"))
        await self.me.tasks.start(f"warm.{room}")

        pid = await self.pid(f"heat.{room}")
        try:
            yield "the thermostats' process is frozen", await timed(every, lambda: os.kill(pid, signal.SIGSTOP))
        finally:
            os.kill(pid, signal.SIGCONT)
        await self.heaters_are_on()
        pid = await self.pid(f"heat.{room}")
        yield "the thermostats' process is killed", await timed(every, lambda: os.kill(pid, signal.SIGKILL))
        yield "peis up gets Ctrl-C", await timed(every, lambda: up.send_signal(signal.SIGINT))


async def measure(folder: Path, count: int, motions: int) -> bool:
    """Return whether every target was met."""
    rooms = [f"room{number}" for number in range(count)]
    are_met = []

    def show(what: str, seconds: float, target: float | None = None) -> None:
        are_met.append(target is None or seconds < target)
        verdict = f", target {target * 1000:,.0f} ms{'' if are_met[-1] else ': MISSED'}" if target else ""
        print(f"{what}: {seconds * 1000:,.1f} ms{verdict}", flush=True)

    with zigbee2mqtt.started(folder) as zigbee:
        zigbee.pair(*(f"{room} {kind}" for room in rooms for kind in KINDS))
        async with peis.join("benchmark") as me:
            home, began = Home(zigbee, me, rooms), time.perf_counter()
            with peis_up(write_file(folder, zigbee.port, rooms)) as up:
                await home.start()
                show(f"{2 * count} tasks run on {len(zigbee.states):,} devices", time.perf_counter() - began, START)
                await home.heaters_are_on()
                firsts, lasts = await home.motions(motions)
                show("motion to the first lamp's command, median", statistics.median(firsts), MOTION)
                show("motion to the first lamp's command, worst", max(firsts))
                show("motion to the third lamp's command, median", statistics.median(lasts))
                async for cause, seconds in home.stops(up):
                    show(f"heater off when {cause}", seconds, HEATER)
    return all(are_met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=100)
    parser.add_argument("--motions", type=int, default=200)
    options = parser.parse_args()
    if not zigbee2mqtt.MOSQUITTO:
        sys.exit("This needs the program mosquitto.")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PEIS_HOME"] = folder
        sys.exit(not asyncio.run(measure(Path(folder), options.rooms, options.motions)))


if __name__ == "__main__":
    main()
