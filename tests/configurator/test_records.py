"""The configurator's record of failures: what goes into it, how it fades, and what it changes."""

import asyncio
import os
import random
import shutil
import signal

import pytest
from lab import ROOT, eventually, pid_of, state_is, task_is, until
from test_redeclaring import declare
from test_repair import Converter, record

import peis
from peis.configurator.explain import narrate
from peis.configurator.model.records import Record
from peis.configurator.observe.failures import Loss, cut_off
from peis.ecology.file.load import load
from peis.reasons import Kind, because
from peis.testing import in_memory

ON = "{failure_cost: 3, failure_half_life: 1h}"
HOME = """
configurator: %s
components:
  spare: {use: test_records:Sensor, cost: 5}
  stat: {use: test_records:Reader}
tasks:
  warm: {want: [Heating], start: true}
"""


class Sensor(peis.Component):
    reading = peis.Output("Temperature", room="kitchen")
    fault = ""

    async def run(self):
        while True:
            if self.fault == "raises":
                raise OSError("the bus is down")
            self.outage = "no answer" if self.fault == "outage" else ""
            if self.fault == "withdraws":
                self.reading.delete()
            elif not self.fault:
                self.reading.put(19)
            await asyncio.sleep(10)


class Reader(peis.Component):
    temperature = peis.Input("Temperature", max_age=25)
    heating = peis.Output("Heating")

    async def run(self):
        async for t in self.temperature:
            self.heating.put(t.value < 20)


async def home(ecology, lab, settings=ON, **options):
    await ecology.load(lab.write("home.yaml", HOME % settings))
    wall = await ecology.add("wall", Sensor(), **options)
    await asyncio.sleep(1)
    await ecology.task("warm", "running", using="wall")
    return wall


async def fail(sensor, fault="outage", seconds=60):
    sensor.fault = fault
    await asyncio.sleep(seconds)
    sensor.fault = ""
    await asyncio.sleep(60)


async def failures(me):
    return {t.key.partition("/")[2]: t.value["failures"] for t in await me.find("configurator/@failures/*")}


@pytest.mark.parametrize(
    ("fault", "how"),
    [
        ("outage", "it was out of reach"),
        ("raises", "it raised an exception"),
        ("silent", "its value was overdue"),
        ("withdraws", "its value was overdue"),
    ],
)
@in_memory
async def test_a_flaky_sensor_gives_way_and_gets_its_chance_again(ecology, lab, fault, how):
    wall = await home(ecology, lab)
    await fail(wall, fault, 200)  # which is one failure, though it raises again and again
    assert (await ecology.task("warm", "running", using="wall")).cost == 5
    await fail(wall, fault)
    report = await ecology.task("warm", "running", using="spare")
    (risk,) = report.risks
    assert (risk.name, risk.failures, risk.reason) == ("wall", 2, how)
    assert risk.cost == pytest.approx(6, abs=0.2)
    assert f"  wall   {risk.cost:g} for 2 failures, the last on " in "\n".join(narrate.why(report))
    await asyncio.sleep(3400)
    assert "spare" in (await ecology.task("warm", "running")).components
    await ecology.task("warm", "running", using="wall", timeout=200)


@in_memory
async def test_it_is_off_by_default_and_a_reload_turns_it_on_and_off(ecology, lab):
    wall = await home(ecology, lab, "{}")
    for settings, chosen in (("{}", "wall"), (ON, "spare")):
        assert await failures(ecology.me) == {}
        await declare(ecology, lab.folder / "home.yaml", HOME % settings)
        await fail(wall)
        await fail(wall)
        await ecology.task("warm", "running", using=chosen)
    await declare(ecology, lab.folder / "home.yaml", HOME % "{}")
    assert (await ecology.task("warm", "running", using="wall")).risks == []
    await declare(ecology, lab.folder / "home.yaml", HOME % ON)
    await ecology.task("warm", "running", using="spare")


@in_memory
async def test_a_record_is_forgotten_and_a_sole_provider_is_used_meanwhile(ecology, lab):
    wall = await home(ecology, lab, "{failure_cost: 1000, failure_half_life: 3m}")
    await ecology.remove("spare")
    for _ in range(3):
        await fail(wall)
        assert (await ecology.task("warm", "running", using="wall")).cost > 1000
    await asyncio.sleep(6 * 180)
    assert await failures(ecology.me) == {}
    assert (await ecology.task("warm", "running", using="wall")).cost == 2


@in_memory
async def test_it_goes_on_counting_while_unused_so_the_task_stays_put(ecology, lab):
    wall = await home(ecology, lab, "{failure_cost: 3, failure_half_life: 10m}")
    await fail(wall)
    await fail(wall)
    await ecology.task("warm", "running", using="spare")
    moves = await record(ecology.me, "stat/@link/temperature")
    for _ in range(20):
        await fail(wall)
    assert (moves, await failures(ecology.me)) == ([], {"wall": 22})


@in_memory
async def test_one_that_runs_only_when_chosen_is_tried_once_in_a_half_life(ecology, lab):
    wall = await home(ecology, lab, "{failure_cost: 5, failure_half_life: 10m}", on_demand=True)
    wall.fault = "raises"
    await ecology.task("warm", "running", using="spare")
    wall.fault = ""
    await asyncio.sleep(590)
    assert (await ecology.me.get("wall/@status")).value["state"] == "idle"
    await ecology.task("warm", "running", using="wall")


@in_memory
async def test_what_is_asked_for_is_no_failure(ecology, lab):
    ecology.me.put("ok", True)
    await home(ecology, lab, when={"test/ok": True})

    async def pause():
        await asyncio.sleep(60)
        assert await failures(ecology.me) == {}

    for verb in ("stop", "start", "restart"):
        await ecology.me.call("wall/@control", verb)
        await pause()
    for holds in (False, True):
        ecology.me.put("ok", holds)
        await pause()
    await ecology.remove("wall")
    await pause()
    connecting = Sensor()
    connecting.fault = "outage"
    await ecology.add("wall", connecting)
    await fail(connecting)
    await ecology.task("warm", "running", using="wall")
    await ecology.stop("warm")
    await pause()


class Weigher(peis.Component):
    mass = peis.Output("Mass")
    is_silent = False

    async def run(self):
        while True:
            self.mass.delete() if self.is_silent else self.mass.put(1)
            await asyncio.sleep(10)


@in_memory
async def test_a_fault_is_not_blamed_on_those_that_it_starves(ecology, lab):
    await ecology.load(lab.write("home.yaml", HOME % ON))
    scale = await ecology.add("scale", Weigher())
    await ecology.add("converter", Converter())
    await ecology.task("warm", "running", using="converter")
    await asyncio.sleep(30)
    scale.is_silent = True
    await asyncio.sleep(60)
    assert await failures(ecology.me) == {"scale": 1}


class Bridge(peis.Component):
    def setup(self):
        self.devices = {"left": Sensor(), "right": Sensor()}

    async def run(self):
        await asyncio.gather(*(peis.host(self, name, device) for name, device in self.devices.items()))


@in_memory
async def test_each_device_of_a_bridge_has_its_own_record(ecology, lab):
    await ecology.load(lab.write("home.yaml", HOME % ON))
    bridge = await ecology.add("bridge", Bridge())
    await asyncio.sleep(5)
    await fail(bridge.devices["left"])
    await ecology.task("warm", "running", using="right")
    await ecology.me.call("bridge/@control", "stop")
    await ecology.task("warm", "running", using="spare")
    await asyncio.sleep(60)
    assert await failures(ecology.me) == {"left": 1}


@in_memory
async def test_what_goes_wrong_while_the_configurator_is_stopped_is_not_counted(ecology, lab):
    wall = await home(ecology, lab)
    await fail(wall)
    await ecology.me.call("configurator/@control", "stop")
    wall.fault = "outage"
    await asyncio.sleep(60)
    await ecology.me.call("configurator/@control", "start")
    await fail(wall)
    assert [(each.name, each.failures) for each in (await ecology.task("warm", "running")).risks] == [("wall", 1)]


def test_a_failure_never_lowers_the_count_and_one_that_raises_it_holds_for_a_half_life():
    chance, how, now = random.Random(1), because(Kind.THREW), 0
    kept = Record.after_failure(None, how, now, 100)
    for _ in range(2000):
        now += chance.expovariate(chance.choice([1, 0.02]))
        before, kept = kept.counted(now, 100), Record.after_failure(kept, how, now, 100)
        assert before <= kept.counted(now, 100) <= min(100, 2 * kept.weight)
        if kept.held > before:
            assert kept.counted(now + 99.9, 100) == kept.held
        counts = [kept.counted(kept.next_fall(now, 100) + offset, 100) for offset in (-0.01, 0.01, 1000)]
        assert counts == [kept.held, kept.held / 2, 0]


def test_losing_all_other_hosts_at_once_is_our_own_fault():
    dropped = {"a": Loss("pi", 10), "b": Loss("robot", 10.5)}
    assert cut_off(dropped, {"hub"}, 11) == {"a", "b"}
    assert cut_off(dropped, {"hub", "laptop"}, 11) == set()
    assert cut_off(dropped | {"a": Loss("pi", 0)}, {"hub"}, 11) == set()


@pytest.mark.parametrize(
    "wrong", ["failure_cost: -1", "failure_cost: .nan", "failure_half_life: 0", "failure_costs: 1"]
)
def test_a_wrong_setting_is_named(lab, wrong):
    with pytest.raises(peis.Error, match=f"home.yaml:1: configurator: .*{wrong.partition(':')[0]}"):
        load(lab.write("home.yaml", f"configurator: {{{wrong}}}"))


REAL = """
configurator: {failure_cost: %d}
components:
  wall: {use: parts:Thermometer, with: {value: %d}}
  spare: {use: parts:Thermometer, cost: 5, device: hub}
  stat: {use: parts:Thermostat, device: hub}
tasks:
  warm: {want: [{type: Heating, room: kitchen}], start: true}
"""


async def test_with_real_processes_only_a_crash_and_a_hang_count_and_they_outlast_a_restart(lab, me):
    async def peis_(*arguments):
        return await asyncio.to_thread(lab.peis, *arguments)

    async def is_back(pid):
        await until(me, "wall/@member", lambda presence: presence["pid"] != pid)
        await until(me, "wall/reading")

    shutil.copy(ROOT / "tests" / "support" / "parts.py", lab.folder)
    lab.write("home.yaml", REAL % (1, 19))
    up = lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running", using="wall")

    configurator = await pid_of(me, "configurator")
    os.kill(configurator, signal.SIGSTOP)
    await eventually(lambda: "configurator" not in me.node.space.directory.holders)
    os.kill(configurator, signal.SIGCONT)
    await task_is(me, "warm", "running", using="wall")

    for value, command in ((19, ["restart", "--process", "wall"]), (18, ["reload"])):
        lab.write("home.yaml", REAL % (1, value))
        pid = await pid_of(me, "wall")
        await peis_(*command)
        await is_back(pid)
        await task_is(me, "warm", "running", using="wall")
    visitor = lab.spawn("run", "parts:Thermometer", "--name", "visitor")
    await until(me, "visitor/reading")
    visitor.terminate()
    await asyncio.to_thread(visitor.wait)
    assert await failures(me) == {}

    os.kill(pid := await pid_of(me, "wall"), signal.SIGKILL)
    await is_back(pid)
    await until(me, "configurator/@failures/wall")
    os.kill(pid := await pid_of(me, "wall"), signal.SIGSTOP)
    await until(me, "configurator/@failures/wall", lambda record: record["failures"] == 2)
    os.kill(pid, signal.SIGCONT)
    await task_is(me, "warm", "running", using="wall")
    lab.write("home.yaml", REAL % (10, 18))
    assert "spare" in await peis_("reload", "--dry-run")
    await peis_("reload")
    await task_is(me, "warm", "running", using="spare")

    up.terminate()
    await asyncio.to_thread(up.wait)
    lab.spawn("up", "home.yaml")
    await state_is(me, "wall")
    report = await task_is(me, "warm", "running", using="spare")
    assert [(each["name"], each["cost"], each["reason"]) for each in report["risks"]] == [("wall", 20, "it was lost")]
    assert "wall   20 for 2 failures, the last on " in await peis_("task", "why", "warm")
    assert await failures(me) == {"wall": 2}
