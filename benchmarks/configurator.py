"""How fast and how well the configurator plans and repairs. Exits 1 if a target is missed."""

import argparse
import asyncio
import compileall
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import wsc08

import peis

HERE = Path(__file__).parent.absolute()
DATA = Path(os.environ.get("PEIS_DATA", HERE.parent.parent / "shared" / "data"), "wsc08")
STRATEGIES = ("plan", "reactive", "hybrid")
RUNS, ROUNDS = 3, 15
missed = []


def header(*titles):
    print("\n| " + " | ".join(titles) + " |\n| ---" + " | ---:" * (len(titles) - 1) + " |")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def plan(file, *options):
    """Return the answer, and the medians of the search's and the whole command's seconds."""
    searches, commands = [], []
    for _ in range(RUNS):
        began = time.perf_counter()
        command = [sys.executable, "-m", "peis", "plan", file, "goal", "--json", *options]
        answer = json.loads(subprocess.run(command, capture_output=True, timeout=60).stdout)
        commands.append(time.perf_counter() - began)
        searches.append(answer["seconds"])
    return answer, statistics.median(searches), statistics.median(commands)


def optimum(file):
    header("WSC'08 set", "services", "chosen", "proved", "search, s", "whole command, s")
    for number, fewest in wsc08.FEWEST.items():
        challenge = wsc08.read(DATA, number)
        file.write_text(json.dumps(wsc08.as_ecology(challenge)))
        answer, search, command = plan(file)
        chosen, proved = wsc08.services(challenge, answer), "yes" if answer["optimal"] else "no"
        row(number, f"{len(challenge['functionalities']):,}", chosen, proved, f"{search:.3f}", f"{command:.2f}")
        if chosen != fewest or not answer["optimal"] or search >= 0.3 or command >= 3:
            missed.append(f"set {number}")


def strategies(file):
    header("WSC'08 set", *(f"`{each}`: cost, ms" for each in STRATEGIES))
    for number in wsc08.FEWEST:
        challenge, rng, cells = wsc08.read(DATA, number), random.Random(number), []
        file.write_text(json.dumps(wsc08.as_ecology(challenge, lambda rng=rng: rng.randint(1, 10))))
        for strategy in STRATEGIES:
            answer, search, _ = plan(file, "--strategy", strategy)
            cost = "none found" if answer["cost"] is None else f"{answer['cost']:g}"
            if answer["cost"] is not None:
                wsc08.services(challenge, answer)
            cells.append(f"{cost}, {search * 1000:.0f}")
        row(number, *cells)


def repair(file):
    header("functionalities", "strategy", "median, ms", "worst, ms", "target: median under")
    for size, target in ((3, 50), (1000, 15)):
        for strategy in STRATEGIES:
            delays = asyncio.run(repairs(file, size, strategy))
            median, is_default = statistics.median(delays), strategy == "hybrid"
            row(f"{size:,}", f"`{strategy}`", f"{median:.0f}", f"{max(delays):.0f}", target if is_default else "")
            if is_default and median >= target:
                missed.append(f"repair among {size}")


def rules(file):
    header("rooms", "unrelated rules", "median, ms", "worst, ms", "the configurator's processor time, ms")
    medians = []
    for count in (0, 300):
        delays, work = asyncio.run(ruled_repairs(file, 100, count))
        medians.append(statistics.median(delays))
        row(100, count, f"{medians[-1]:.0f}", f"{max(delays):.0f}", f"{work:.0f}")
    if medians[1] > 2 * medians[0]:
        missed.append("repair among rules")


def handover(file):
    header("queued jobs", "priorities", "until the next job runs, ms", "all told, ms", "target: under")
    for size, is_ranked in ((30, False), (300, False), (300, True)):
        with tempfile.TemporaryDirectory() as os.environ["PEIS_HOME"]:  # or the last run's stops would count
            first, whole = asyncio.run(handovers(file, size, is_ranked))
        row(size, "all differ" if is_ranked else "equal", f"{first:.0f}", f"{whole:.0f}", 50)
        if whole >= 50:
            missed.append(f"handover among {size}")


async def handovers(file, size, is_ranked):
    """The configurator's processor time, from the stop of one robot's job until each waiting job names the next."""
    components = {f"robot{n}": {"use": "members:Robot", "uses": [f"base{n}"], "device": "robots"} for n in range(3)}
    tasks = {
        f"job{n}": {"want": [{"type": "Heating", "room": f"r{n}"}], "start": True, "priority": -n if is_ranked else 0}
        for n in range(size + 3 + ROUNDS)
    }
    file.write_text(json.dumps({"components": components, "tasks": tasks}))
    command = sys.executable, "-m", "peis", "up", file
    up = await asyncio.create_subprocess_exec(*command, stdout=subprocess.DEVNULL, cwd=HERE)
    first = whole = 0
    try:
        async with asyncio.timeout(300), peis.join("bench") as me:
            await me.call("configurator/ready", timeout=60)
            configurator = psutil.Process((await me.get("configurator/@member")).value["pid"])
            async with me.view(f"*/@task/{list(tasks)[-1]}", type=peis.Report) as last:

                def is_told(holder):
                    return any(each.why.facts.get("task") == holder for r in last.values() for each in r.alternatives)

                await last.until(lambda: is_told("job0"))
                for n in range(ROUNDS):
                    spent = sum(configurator.cpu_times()[:2])
                    await me.tasks.stop(f"job{n}")
                    await me.tasks.wait(f"job{n + 3}", "running")
                    first += (sum(configurator.cpu_times()[:2]) - spent) * 1000 / ROUNDS
                    await last.until(lambda n=n: is_told(f"job{n + 3}"))
                    await asyncio.sleep(0.1)
                    whole += (sum(configurator.cpu_times()[:2]) - spent) * 1000 / ROUNDS
    finally:
        up.terminate()
        await up.wait()
    return first, whole


async def ruled_repairs(file, rooms, count):
    """From stopping a room's sensor to the task's report that it runs on the spare. Any thermostat fits any room."""
    components = {}
    for room in range(rooms):
        for name, cost in ((f"sensor{room}", 1), (f"spare{room}", 5))[: 1 + (room < ROUNDS)]:
            provides = [{"type": "Temperature", "room": room}]
            components[name] = {"use": "members:Sensor", "provides": provides, "cost": cost, "device": "home"}
        ports = {
            "needs": [{"type": "Temperature", "room": "<room>"}],
            "provides": [{"type": "Heating", "room": "<room>"}],
        }
        components[f"stat{room}"] = {"use": "members:Consumer", "device": "home", **ports}
    forbidding = {f"rule{number}": {"forbid": [{"type": "Cleaning", "room": number}]} for number in range(count)}
    file.write_text(json.dumps({"components": components, "rules": forbidding}))
    command = sys.executable, "-m", "peis", "up", file
    up = await asyncio.create_subprocess_exec(*command, stdout=subprocess.DEVNULL, cwd=HERE)
    delays, work = [], 0
    try:
        async with asyncio.timeout(300), peis.join("bench") as me, me.view("*/@task/goal", type=peis.Report) as reports:
            await me.call("configurator/ready", timeout=60)
            configurator = psutil.Process((await me.get("configurator/@member")).value["pid"])
            for room in range(ROUNDS):
                await me.tasks.start("goal", f"Heating(room={room})")
                await me.tasks.wait("goal", "running")
                await asyncio.sleep(1)
                began, spent = time.monotonic(), sum(configurator.cpu_times()[:2])
                stopping = asyncio.create_task(me.call(f"sensor{room}/@control", "stop"))
                await reports.until(lambda room=room: any(f"spare{room}" in r.components for r in reports.values()))
                delays.append((time.monotonic() - began) * 1000)
                await stopping
                await asyncio.sleep(1)
                work += (sum(configurator.cpu_times()[:2]) - spent) * 1000 / ROUNDS
                await me.call(f"sensor{room}/@control", "start")
            await me.tasks.remove("goal")
    finally:
        up.terminate()
        await up.wait()
    return delays, work


async def repairs(file, size, strategy):
    """From SIGKILL of a provider to the consumer's first value from the spare, which has to be started for it."""
    rng = random.Random(0)
    components = {
        "spare": {"use": "members:Sensor", "cost": 5, "on_demand": True},
        "consumer": {"use": "members:Consumer"},
    }
    # The crowd are all dearer ways to feed the consumer, some through others, so that the search must weigh each.
    kinds = ["Temperature", *(f"Kind{number}" for number in range(20))]
    for number in range(size - 3):
        needs, provides = rng.sample(kinds, 2)
        described = {"use": "members:Sensor"} if number % 3 == 0 else {"use": "members:Converter", "needs": [needs]}
        components[f"c{number}"] = described | {"provides": [provides], "on_demand": True, "device": "crowd"}
        components[f"c{number}"]["cost"] = rng.randint(6, 20)
    ecology = {"types": dict.fromkeys(kinds[1:]), "components": components, "configurator": {"strategy": strategy}}
    file.write_text(json.dumps(ecology))
    delays, processes = [], []

    async def start(*arguments):
        command = sys.executable, "-m", "peis", *arguments
        processes.append(await asyncio.create_subprocess_exec(*command, stdout=subprocess.DEVNULL, cwd=HERE))
        return processes[-1]

    async def fed_by(name):
        while not ((t := await anext(sources)).is_state and t.value[0] == name):
            pass
        return t.value[1]

    try:
        async with asyncio.timeout(300), peis.join("bench") as me, me.subscribe("consumer/source") as sources:
            await start("up", file)
            await me.call("configurator/ready", timeout=60)
            for round in range(ROUNDS):
                # A name for each round, since one that kept dying would rightly be held back.
                provider = await start("run", "members:Sensor", "--name", f"sensor{round}")
                await me.get(f"sensor{round}/reading")
                await me.call(
                    "configurator/start", {"name": "goal", "steps": [{"want": [{"key": "", "type": "Heating"}]}]}
                )
                await fed_by(f"sensor{round}")
                await asyncio.sleep(1)
                began = time.monotonic()
                provider.send_signal(signal.SIGKILL)
                delays.append((await fed_by("spare") - began) * 1000)
                await me.call("configurator/stop", "goal")
    finally:
        for process in processes:
            if process.returncode is None:
                process.terminate()
            await process.wait()
    return delays


if __name__ == "__main__":
    parts = {each.__name__: each for each in (optimum, strategies, repair, rules, handover)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    compileall.compile_dir(Path(peis.__file__).parent, quiet=1)  # as installing it would
    os.environ["PYTHONPATH"] = os.pathsep.join([str(HERE), *filter(None, [os.environ.get("PYTHONPATH")])])
    for name in parser.parse_args().only:
        if name in ("optimum", "strategies") and not DATA.is_dir():
            print(f"Leaving {name} out: there is no wsc08 in $PEIS_DATA.")
            continue
        with tempfile.TemporaryDirectory() as home:
            os.environ["PEIS_HOME"] = home
            parts[name](Path(home, "ecology.json"))
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)
