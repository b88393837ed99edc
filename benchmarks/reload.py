"""Times `peis reload`, from the command's start to its end, on a small file and on a big one."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CODE = """
import asyncio
import peis

class Thermometer(peis.Component):
    room: str
    value: float = 19
    reading = peis.Output("Temperature", room="<room>")

    async def run(self):
        self.reading.put(self.value)
        await asyncio.Future()

class Thermostat(peis.Component):
    room: str
    temperature = peis.Input("Temperature", room="<room>")
    heating = peis.Output("Heating", room="<room>")

    async def run(self):
        async for t in self.temperature:
            self.heating.put(t.value < 20)
"""
PEIS = [sys.executable, "-m", "peis"]


def ecology(rooms: int, value: int, priority: int) -> str:
    """The first room's thermometer has a process of its own. The rest share one for every 25 rooms."""
    lines = ["components:"]
    for room in range(rooms):
        device = f"device: floor{room // 25}"
        own = f"with: {{room: r{room}}}, {device}" if room else f"with: {{room: r0, value: {value}}}"
        lines += [f"  wall{room}: {{use: rooms:Thermometer, {own}}}"]
        lines += [f"  stat{room}: {{use: rooms:Thermostat, with: {{room: r{room}}}, {device}}}"]
    lines += ["tasks:"]
    for room in range(rooms):
        want = f"want: [{{type: Heating, room: r{room}}}]"
        lines += [f"  warm{room}: {{{want}, start: true, priority: {0 if room else priority}}}"]
    return "\n".join(lines)


def timed(folder: Path, expected: str, *arguments: str) -> float:
    began = time.perf_counter()
    printed = subprocess.run([*PEIS, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout
    assert expected in printed, printed
    return time.perf_counter() - began


def await_tasks(folder: Path, count: int) -> None:
    def running() -> int:
        return subprocess.run([*PEIS, "task", "ls"], cwd=folder, capture_output=True, text=True).stdout.count("running")

    deadline = time.monotonic() + 300
    while running() < count:
        assert time.monotonic() < deadline, "the tasks never ran"


def measure(folder: Path, rooms: int, repeats: int) -> dict[str, list[float]]:
    file = folder / "ecology.yaml"
    (folder / "rooms.py").write_text(CODE)
    file.write_text(ecology(rooms, 0, 0))
    began = time.perf_counter()
    with subprocess.Popen([*PEIS, "up"], cwd=folder, stdout=subprocess.DEVNULL) as up:
        try:
            await_tasks(folder, rooms)
            times: dict[str, list[float]] = {"For comparison, a fresh start": [time.perf_counter() - began]}
            for turn in range(1, repeats + 1):
                times.setdefault("Nothing", []).append(timed(folder, "nothing changed", "reload"))
                file.write_text(ecology(rooms, turn - 1, turn))
                times.setdefault("One task", []).append(timed(folder, "changed the task warm0", "reload"))
                file.write_text(ecology(rooms, turn, turn))
                dry = timed(folder, "would restart wall0", "reload", "--dry-run")
                times.setdefault("One setting, as a dry run", []).append(dry)
                times.setdefault("One setting", []).append(timed(folder, "restarted wall0", "reload"))
            return times
        finally:
            up.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, nargs="+", default=[2, 250], help="each has two components and a task")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    columns = {}
    for rooms in options.rooms:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PEIS_HOME"] = f"{folder}/home"
            columns[f"{2 * rooms} components, {rooms} tasks"] = times = measure(Path(folder), rooms, options.repeats)
    print(f"| Edit | {' | '.join(columns)} |\n| --- |{' --- |' * len(columns)}")
    for name in times:
        print(f"| {name} |", *(f"{statistics.median(each[name]):.1f} s |" for each in columns.values()))


if __name__ == "__main__":
    main()
