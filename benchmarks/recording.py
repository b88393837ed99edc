"""Times recording, replay, lockstep, a trial, backup and restore, each as its whole command. Prints a table."""

import argparse
import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

import peis
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Port
from peis.recording.entry import Entry, Update
from peis.recording.file import Recording

PEIS = [sys.executable, "-m", "peis"]
STAGE = """
import peis

class Stage(peis.Component):
    given = peis.Input("Temperature")
    made = peis.Output("Temperature")

    async def run(self):
        async for t in self.given:
            self.made.put(t.value, cause=t)
"""
PIPELINE = """
ecology: default
components:
  room0: {}
  one: {use: stage:Stage}
  two: {use: stage:Stage}
  three: {use: stage:Stage}
links: {one/given: room0/temperature, two/given: one/made, three/given: two/made}
"""
HOME = """
components:
  heat: {use: thermostat, each: room, with: {target: 20}}
tasks:
  warm: {each: room, want: [{type: Comfort, room: <room>}], start: true}
"""


def timed(*arguments: str) -> tuple[float, dict]:
    began = time.monotonic()
    output = subprocess.run([*PEIS, *arguments, "--json"], check=True, capture_output=True).stdout
    return time.monotonic() - began, json.loads(output)


def row(what: str, seconds: float, note: str = "") -> None:
    print(f"| {what} | {seconds:.2f} s | {note} |", flush=True)


async def record_and_replay(what: str, values: list) -> None:
    path = Path(f"{len(values)}.mcap")
    with subprocess.Popen([*PEIS, "record", path, "source/*", "-e", "default"], stdout=subprocess.PIPE) as recorder:
        async with peis.join("source") as me:
            await asyncio.to_thread(recorder.stdout.readline)
            began = time.monotonic()
            for value in values:
                await me.emit("value", value)
            await me.node.settle()
            recorder.send_signal(signal.SIGINT)
            said = (await asyncio.to_thread(recorder.communicate))[0].decode().strip()
    row(f"Record {what}", time.monotonic() - began, f"{said}, {path.stat().st_size / len(values):,.0f} bytes each")
    seconds, _ = timed("replay", str(path), "--speed", "inf", "--delay", "0")
    row(f"Replay {what}", seconds)


def readings(path: str, rooms: int, count: int, period: float) -> None:
    def entry(room: int, key: str, type: str, at: float, value: object) -> Entry:
        port = Port(key, type, {"room": str(room)}, writable=type == "Heating")
        return Entry(f"room{room}/{key}", port, round((1.8e9 + at) * 1e9), 0, Update("state", value))

    entries = [entry(room, "heater", "Heating", 0, False) for room in range(rooms)]
    for n in range(count):
        warmth = 20 + 2 * float(np.sin(n * period / 3600))
        entries += [entry(room, "temperature", "Temperature", n * period, warmth) for room in range(rooms)]
    with closing(Recording(Path(path))) as file:
        file.write(entries, BUILTIN)


def lockstep(count: int) -> None:
    readings("steps.mcap", 1, count, 1)
    Path("stage.py").write_text(STAGE)
    Path("pipeline.yaml").write_text(PIPELINE)
    with subprocess.Popen([*PEIS, "up", "pipeline.yaml"], stdout=subprocess.PIPE, text=True) as up:
        try:
            next(line for line in up.stdout if "are up" in line)
            seconds, _ = timed("replay", "steps.mcap", "-e", "default", "--lockstep", "--speed", "inf", "--delay", "0")
        finally:
            up.terminate()
            up.communicate()
    row(f"{count:,} values in lockstep through three processes", seconds, f"{count / seconds:,.0f} a second")


def trial(days: float) -> None:
    readings("week.mcap", 10, round(days * 1440), 60)
    Path("home.yaml").write_text(HOME)
    seconds, outcome = timed("replay", "week.mcap", "--try", "home.yaml")
    counts = f"{outcome['messages']:,} values, {len(outcome['commands']):,} commands"
    row(f"Try ten thermostats on {days:g} days", seconds, counts)


async def backup(megabytes: int) -> None:
    async with peis.join("learner") as me:
        for n in range(megabytes):
            await me.save(f"model/{n}", np.random.default_rng(n).random(125_000))
    row(f"Back up {megabytes} MB of models", timed("backup", "a.zip")[0])
    row(f"Restore {megabytes} MB of models", timed("restore", "a.zip", "--force")[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a share of the full size")
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["PEIS_HOME"] = f"{folder}/home"
        print("| What | Time | |\n| --- | --- | --- |")
        for count in (10, round(200_000 * scale)):
            asyncio.run(record_and_replay(f"{count:,} numbers", [n / 10 for n in range(count)]))
        frames = list(np.random.default_rng(0).integers(0, 256, (round(300 * scale), 480, 640, 3), "u1"))
        asyncio.run(record_and_replay(f"{len(frames)} frames of noise, 640 × 480", frames))
        lockstep(round(2000 * scale))
        trial(7 * scale)
        asyncio.run(backup(round(200 * scale)))


if __name__ == "__main__":
    main()
