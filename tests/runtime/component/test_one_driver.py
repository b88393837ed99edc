"""Nothing runs, acts or is set without the lease."""

import asyncio
import os
import signal
from itertools import groupby

import psutil
import pytest
from lab import eventually, is_alive, is_gone, pid_of, task_is, until

import peis
from peis.runtime.component.leases import TERM
from peis.testing import in_memory


class Burner(peis.Component):
    heat = peis.Output("Heating")
    flame = peis.Writable(float, default=1)
    uses = ["boiler"]

    async def run(self):
        await self.burn(1e9)

    @peis.action
    async def purge(self, seconds: float = 1):
        await self.burn(seconds)

    async def burn(self, seconds):
        others = self.burning - {self.name}
        self.history.append((self.name, bool(self.leases), *others))
        self.burning.add(self.name)
        try:
            self.heat.put(True)
            await asyncio.sleep(seconds)
        finally:
            await asyncio.sleep(0.2)
            self.burning.discard(self.name)


async def burners(ecology, **overrides):
    """Return who burns now, and for each beginning: who, whether with a lease, and who else was burning."""
    burning, history = set(), []
    for name, given in overrides.items():
        burner = Burner()
        burner.burning, burner.history = burning, history
        await ecology.add(name, burner, **given)
    await asyncio.sleep(1)
    return burning, history


@pytest.mark.parametrize("cheaper", ["a", "b"])
@in_memory
async def test_of_two_that_run_from_the_start_one_has_the_resource_and_a_task_decides_which(ecology, cheaper):
    burning, history = await burners(ecology, **{name: {"cost": 1 if name == cheaper else 5} for name in "ab"})
    assert burning == {"a"}
    await ecology.start("warm", "Heating")
    await ecology.task("warm", "running", using=cheaper, timeout=3)
    await asyncio.sleep(600)
    assert burning == {cheaper}
    assert history == [(name, True) for name in dict.fromkeys(["a", cheaper])]


@in_memory
async def test_one_that_gave_way_runs_again_when_the_task_ends_but_not_between_two_tasks(ecology):
    burning, history = await burners(ecology, idle={"cost": 9}, a={"on_demand": True})
    await ecology.start("one", "Heating")
    await ecology.task("one", "running", using="a")
    await ecology.stop("one")
    await ecology.start("two", "Heating")
    await ecology.task("two", "running", using="a")
    await ecology.stop("two")
    await asyncio.sleep(5)
    assert burning == {"idle"}
    assert history == [(name, True) for name in ("idle", "a", "a", "idle")]


@pytest.mark.parametrize("force", [False, True])
@in_memory
async def test_an_idle_component_neither_acts_nor_is_set_while_another_holds_its_resource(ecology, force):
    _, history = await burners(ecology, a={"on_demand": True, "cost": 5}, b={"on_demand": True})
    await ecology.start("warm", "Heating")
    await ecology.task("warm", "running", using="b")
    for request in (ecology.me.call("a/purge", force=force), ecology.me.set("a/flame", 2, force=force)):
        with pytest.raises(peis.Refused, match="it cannot book boiler: b holds it"):
            await request
    assert history == [("b", True)]


@in_memory
async def test_an_action_holds_the_lease_while_it_runs_and_no_longer(ecology):
    _, history = await burners(ecology, a={"on_demand": True, "cost": 5}, b={"on_demand": True})
    for name in "aba":
        await ecology.me.call(f"{name}/purge")
    purging = asyncio.create_task(ecology.me.call("a/purge", 4))
    await asyncio.sleep(0.1)
    await ecology.start("warm", "Heating")
    await purging
    await ecology.task("warm", "running", using="b", timeout=1)
    assert history == [(name, True) for name in "abaab"]


@in_memory
async def test_an_action_is_cancelled_when_its_lease_is_lost(ecology):
    burning, _ = await burners(ecology, a={"on_demand": True})
    purging = asyncio.create_task(ecology.me.call("a/purge", 100, timeout=200))
    await asyncio.sleep(1)
    await ecology.remove("boiler@keeper")
    await asyncio.sleep(2)
    assert not burning
    with pytest.raises(peis.OutcomeUnknown):
        await purging


class Controller(peis.Component):
    command = peis.Output("Distance", of="pippi")

    async def run(self):
        self.command.put(1)
        await asyncio.Future()


class Drive(peis.Component):
    command = peis.Input("Distance", of="<robot>")
    uses = ["<robot>-wheels"]


@in_memory
async def test_on_a_link_made_by_hand_a_resource_is_the_one_that_the_link_names(ecology):
    await ecology.add("controller", Controller())
    drive = await ecology.add("drive", Drive(), links={"command": "controller/command"})
    await ecology.until("drive/@status", lambda status: status["state"] == "running")
    assert list(drive.leases) == ["pippi-wheels"]


MOTOR = """
import asyncio, time, peis

class Driver(peis.Component):
    on_demand = True
    uses = ["motor"]
    out = peis.Output("Heating")

    def drive(self):
        with open("motor.log", "a") as log:
            print(self.name, file=log)

    async def run(self):
        try:
            self.out.put(True)
            while True:
                self.drive()
                await asyncio.sleep(0.05)
        finally:
            self.drive()

class Blocker(peis.Component):
    @peis.action
    async def block(self):
        time.sleep(7)
"""
RIVALS = """
resources: {motor: keeper}
components:
  a: {use: motor:Driver}
  blocker: {use: motor:Blocker, device: a}
  b: {use: motor:Driver, cost: 5}
  keeper: {use: motor:Blocker}
tasks:
  go: {want: [Heating], start: true}
"""


@pytest.mark.parametrize("fault", ["blocked", "frozen"])
async def test_a_holder_that_cannot_stop_is_killed_before_the_next_grant(lab, me, fault):
    lab.write("motor.py", MOTOR)
    lab.write("home.yaml", RIVALS)
    up = lab.spawn("up", "home.yaml")
    await task_is(me, "go", "running", using="a")
    holder = psutil.Process(await pid_of(me, "a"))
    async with me.subscribe("b/out") as next_holder:
        if fault == "blocked":
            with pytest.raises(peis.OutcomeUnknown):
                await me.call("blocker/block")
        else:
            holder.send_signal(signal.SIGSTOP)
        await anext(next_holder)
        assert not is_alive(holder)
    await eventually(lambda: "killed, as it held motor and had stopped answering" in up.output())
    await task_is(me, "go", "running", using="a")
    drivers = await eventually(lambda: [k for k, _ in groupby((lab.folder / "motor.log").read_text().split())][2:])
    assert drivers == ["a"]


@pytest.mark.soak
async def test_a_lease_that_ran_out_while_its_keeper_was_frozen_shows_as_free(lab, me):
    lab.write("motor.py", MOTOR)
    lab.write("home.yaml", RIVALS.replace("  b: {use: motor:Driver, cost: 5}\n", ""))
    lab.spawn("up", "home.yaml")
    await task_is(me, "go", "running")
    keeper = await pid_of(me, "motor@keeper")
    os.kill(keeper, signal.SIGSTOP)
    try:
        await is_gone(me, "motor@keeper/@member")
        await me.tasks.stop("go")
        await asyncio.sleep(2 * TERM)
    finally:
        os.kill(keeper, signal.SIGCONT)
    await until(me, "motor@keeper/lease/motor", lambda lease: not lease["held"])


async def test_a_blocked_holder_is_left_alone_while_nobody_wants_its_resource(lab, me):
    lab.write("motor.py", MOTOR)
    lab.write("home.yaml", RIVALS.replace("  b: {use: motor:Driver, cost: 5}\n", ""))
    lab.spawn("up", "home.yaml")
    await task_is(me, "go", "running")
    holder = await pid_of(me, "a")
    with pytest.raises(peis.OutcomeUnknown):
        await me.call("blocker/block")
    await until(me, "motor@keeper/lease/motor", lambda lease: not lease["held"])
    await task_is(me, "go", "running")
    assert await pid_of(me, "a") == holder


@pytest.mark.parametrize("callers", [1, 2])
@in_memory
async def test_a_stream_of_actions_does_not_keep_a_task_waiting(ecology, callers):
    async def call_on(delay):
        await asyncio.sleep(delay)
        while True:
            try:
                await ecology.me.call("a/purge")
            except peis.Refused:
                await asyncio.sleep(0.01)

    await burners(ecology, a={"on_demand": True, "cost": 5}, b={"on_demand": True})
    calling = [asyncio.create_task(call_on(number / 2)) for number in range(callers)]
    await asyncio.sleep(2)
    await ecology.start("warm", "Heating")
    await ecology.task("warm", "running", using="b", timeout=4)
    for each in calling:
        each.cancel()
