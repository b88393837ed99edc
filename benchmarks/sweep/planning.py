"""The configurator, and the commands that read an ecology file."""

import asyncio
import json
import random
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

import peis
from sweep import case, command, running

PARTS = """
import asyncio, peis

class Sensor(peis.Component):
    room: str
    reading = peis.Output("Temperature", room="<room>")

    async def run(self):
        self.reading.put(19)
        await asyncio.Future()

class Thermostat(peis.Component):
    reading = peis.Input("Temperature", room="<room>")
    heating = peis.Output("Heating", room="<room>")

    async def run(self):
        self.heating.put(True)
        await asyncio.Future()

class Heater(Thermostat):
    room: str

class Robot(peis.Component):
    heating = peis.Output("Heating", room="<room>")

    async def run(self):
        self.heating.put(True)
        await asyncio.Future()
"""


def write(components, tasks=None, **sections):
    Path("parts.py").write_text(PARTS)
    ecology = {"ecology": "sweep", "components": components, "tasks": tasks or {}, **sections}
    Path("e.yaml").write_text(json.dumps(ecology, indent=1))
    return "e.yaml"


def part(kind, room=None, **more):
    settings = {} if room is None else {"with": {"room": f"r{room}"}}
    return {"use": f"parts:{kind}", "device": "d", **settings, **more}


def heating(room):
    return {"type": "Heating", "room": f"r{room}"}


def rooms(size, **more):
    """Each has a sensor and a heater of its own."""
    return {f"{kind.lower()}{n}": part(kind, n, **more) for n in range(size) for kind in ("Sensor", "Heater")}


def jobs(size, **more):
    return {f"job{n}": {"want": [heating(n)], "start": True, **more} for n in range(size)}


def robots(count):
    return {f"robot{n}": part("Robot", uses=[f"base{n}"]) for n in range(count)}


async def rest(me):
    """Wait until the configurator has nothing left to do."""
    process, before = psutil.Process((await me.get("configurator/@member")).value["pid"]), -1.0
    while (spent := sum(process.cpu_times()[:2])) > before + 0.02:
        before = spent
        await asyncio.sleep(0.6)


@asynccontextmanager
async def ecology(*parts, **sections):
    with running("up", write(*parts, **sections), until="processes are up"):
        async with peis.join("sweep") as me:
            await me.call("configurator/ready", timeout=100)
            await rest(me)
            yield me


@case("`peis affords`, where any thermostat fits any room", "command line", 30, "rooms")
async def affords(size, meter):
    components = {f"t{n}": part("Sensor", n) for n in range(size)} | {f"s{n}": part("Thermostat") for n in range(size)}
    async with ecology(components, jobs(1)):
        with meter:
            assert len(json.loads(command("affords", "--json"))) == 2 * size


@case("handing three robots on, ten times", "Python", 30, "queued jobs")
async def handover(size, meter):
    async with ecology(robots(3), jobs(size + 13)) as me:
        with meter:
            for n in range(10):
                await me.tasks.stop(f"job{n}")
                await me.tasks.wait(f"job{n + 3}", "running")
            await rest(me)


@case("filling a queue", "Python", 30, "jobs")
async def submit(size, meter):
    async with ecology(robots(1)) as me:
        with meter:
            for n in range(size):
                await me.tasks.start(f"job{n}", heating(n))
            await me.tasks.wait(f"job{size - 1}", "waiting", "running")
            await rest(me)


@case("filling a queue, each job with a priority of its own", "Python", 30, "jobs")
async def submit_ranked(size, meter):
    async with ecology(robots(1)) as me:
        with meter:
            for n, priority in enumerate(random.Random(0).sample(range(size), size)):
                await me.tasks.start(f"job{n}", heating(n), priority=priority)
            await me.tasks.wait(f"job{size - 1}", "waiting", "running")
            await rest(me)


@case("handing three robots on, ten times, each job with a priority of its own", "Python", 30, "queued jobs")
async def handover_ranked(size, meter):
    tasks = {name: job | {"priority": -n} for n, (name, job) in enumerate(jobs(size + 13).items())}
    async with ecology(robots(3), tasks) as me:
        with meter:
            for n in range(10):
                await me.tasks.stop(f"job{n}")
                await me.tasks.wait(f"job{n + 3}", "running")
            await rest(me)


@case("working a queue off", "Python", 30, "jobs")
async def drain(size, meter):
    async with ecology(robots(1), jobs(size)) as me:
        with meter:
            for n in range(size):
                await me.tasks.wait(f"job{n}", "running")
                await me.tasks.stop(f"job{n}")


@case("starting and removing tasks", "Python", 50, "tasks")
async def churn(size, meter):
    async with ecology(rooms(1)) as me:
        with meter:
            for n in range(size):
                await me.tasks.start(f"job{n}", "Temperature")
                await me.tasks.remove(f"job{n}")
        assert not await me.find("configurator/@request/*")


@case("a task with `each`, started and stopped", "Python", 25, "rooms")
async def each(size, meter):
    task = {"each": "room", "want": [{"type": "Heating", "room": "<room>"}]}
    async with ecology(rooms(size), {"heat": task}) as me:
        with meter:
            await me.tasks.start("heat")
            await me.tasks.wait("heat", "running")
            await me.tasks.stop("heat")
            await me.tasks.wait("heat", "stopped")


@case("five repairs among tasks that each have a priority, a resource and a rule", "Python", 30, "tasks")
async def repair(size, meter):
    size += 5
    components = rooms(size) | {f"spare{n}": part("Sensor", n, cost=5) for n in range(5)}
    for n in range(size):
        components[f"heater{n}"] |= {"uses": [f"valve{n}"], "when": {f"sensor{n}/reading": {"below": 30}}}
        if n < 5:
            del components[f"heater{n}"]["when"]
    tasks = {name: job | {"priority": n} for n, (name, job) in enumerate(jobs(size).items())}
    rules = {f"rule{n}": {"forbid": [{"type": "Cleaning", "room": f"r{n}"}]} for n in range(size)}
    async with ecology(components, tasks, rules=rules) as me:
        # The device renews its leases all the while, at a cost that goes by their number times the time that passes.
        meter.only = (await me.get("configurator/@member")).value["pid"]
        for n in range(5):
            async with me.view(f"*/@task/job{n}", type=peis.Report) as reports:
                with meter:
                    await me.call(f"sensor{n}/@control", "stop")
                    await reports.until(lambda n=n: any(uses(each, f"spare{n}") for each in reports.values()))


def uses(report, name):
    return name in report.components and not report.settling


@case("a task of many steps", "Python", 30, "steps")
async def steps(size, meter):
    step = {"want": [heating(0)], "until": {"sensor0/reading": 19}}
    async with ecology(rooms(1), {"job": {"steps": [step] * size}}) as me:
        with meter:
            await me.tasks.start("job")
            await me.tasks.wait("job", "done")


@case("`peis task ls`, `task why`, `ls` and `reload --dry-run`", "command line", 25, "rooms with a task each")
async def asking(size, meter):
    async with ecology(rooms(size), jobs(size)):
        write(rooms(size) | {"spare": part("Sensor", 0)}, jobs(size))
        with meter:
            assert len(json.loads(command("task", "ls", "--json"))) == size
            assert "is running" in command("task", "why", "job0")
            assert "heater0" in command("ls")
            assert "spare" in command("reload", "--dry-run")


@case("`peis check`", "command line", 100, "rooms with a task and a rule each")
def check(size, meter):
    rules = {f"rule{n}": {"forbid": [heating(n)], "when": {f"sensor{n}/reading": {"above": 30}}} for n in range(size)}
    file = write(rooms(size), jobs(size), rules=rules)
    with meter:
        command("check", file)


@case("`peis check`, on tasks that cannot run", "command line", 100, "rooms with a misspelt task each")
def check_slips(size, meter):
    file = write(rooms(size), {f"job{n}": {"want": [heating(f"{n}x")]} for n in range(size)})
    with meter:
        assert "job0" in command("check", file)


@case("`peis check`, on links to what is not there", "command line", 100, "links")
def check_links(size, meter):
    file = write(rooms(size), links={f"heater{n}/reading": f"sensr{n}/reading" for n in range(size)})
    with meter:
        assert "sensor0" in command("check", file, fails=True)


@case("`peis plan --weak-points`, where every other sensor has a spare", "command line", 100, "wants")
def weak_points(size, meter):
    spares = {f"spare{n}": part("Sensor", n, cost=5) for n in range(0, size, 2)}
    file = write(rooms(size) | spares, {"job": {"want": [heating(n) for n in range(size)]}})
    with meter:
        answer = json.loads(command("plan", file, "job", "--weak-points", "--json"))
    assert len(answer["weak_points"]) == 2 * size - len(spares)


@case("`peis plan --weak-points`", "command line", 100, "steps")
def plan_steps(size, meter):
    spares = {f"spare{n}": part("Sensor", n, cost=5) for n in range(size)}
    file = write(rooms(size) | spares, {"job": {"steps": [{"want": [heating(n)]} for n in range(size)]}})
    with meter:
        assert len(json.loads(command("plan", file, "job", "--weak-points", "--json"))["weak_points"]) == size
