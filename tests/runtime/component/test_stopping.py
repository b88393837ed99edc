"""`finally` comes last, and a slip in one component stays in it."""

import asyncio
import logging
import os
import time

import numpy as np
import pytest
from lab import eventually, state_is
from parts import Thermometer, Thermostat

import peis
from peis.testing import in_memory


@pytest.fixture(autouse=True)
def no_captured_log(caplog):
    """pytest's workers cannot pass on a traceback that is not UTF-8."""
    caplog.set_level(logging.CRITICAL)


LAMP = """
import asyncio, time, peis

def switch(on):
    with open("relay.log", "a", buffering=1) as log:
        print("begun", file=log)
        time.sleep(1.3 if on else 0)
        print(on, file=log)

class Lamp(peis.Component):
    async def run(self):
        try:
            await WORK
            await asyncio.Future()
        finally:
            await self.blocking(switch, False)
"""


@pytest.mark.parametrize(
    "work", ["self.blocking(switch, True)", "asyncio.gather(self.blocking(switch, True), asyncio.sleep(9))"]
)
async def test_a_lamp_that_is_stopped_during_a_slow_call_ends_switched_off(lab, me, work):
    lab.write("lamp.py", LAMP.replace("WORK", work))
    log = lab.write("relay.log", "")
    lab.spawn("run", "lamp:Lamp")
    await eventually(log.read_text)
    await me.call("lamp/@control", "stop")
    await state_is(me, "lamp", "stopped")
    assert log.read_text().split() == ["begun", "True", "begun", "False"]


class Unprintable(Exception):
    def __str__(self):
        raise TypeError


def fail(error):
    def slip(self):
        raise error

    return slip


def nested(depth):
    value = 1
    for _ in range(depth):
        value = [value]
    return value


SLIPS = {
    "outage is an exception": (lambda self: setattr(self, "outage", OSError("unplugged")), "OSError: unplugged"),
    "outage is True": (lambda self: setattr(self, "outage", True), "out of reach"),
    "outage is not UTF-8": (lambda self: setattr(self, "outage", os.fsdecode(b"caf\xe9")), "caf"),
    "error is not UTF-8": (fail(RuntimeError(os.fsdecode(b"cannot read caf\xe9.csv"))), "cannot read caf"),
    "error is unprintable": (fail(Unprintable()), "Unprintable"),
    "KeyboardInterrupt": (fail(KeyboardInterrupt()), "KeyboardInterrupt"),
    "numpy cost": (lambda self: setattr(self, "cost", np.float32(9)), "it costs 9"),
    "NaN cost": (lambda self: setattr(self, "cost", np.float32("nan")), "the cost cannot be"),
    "grace is None": (lambda self: setattr(self, "grace", None), "the grace cannot be"),
    "deep value": (lambda self: self.me.put("tree", nested(900)), "nested more than 100 deep"),
}


class Slipping(Thermometer):
    async def run(self):
        self.reading.put(19)
        await asyncio.sleep(2)
        self.slip(self)
        await asyncio.Future()


async def home(ecology, slip):
    wall = await ecology.add("wall", Slipping())
    wall.slip = slip
    await ecology.add("spare", Thermometer(), cost=5)
    await ecology.add("stat", Thermostat())
    await ecology.start("warm", "Heating")
    await ecology.task("warm", "running", using="wall")
    return wall


@pytest.mark.parametrize("name", SLIPS)
@in_memory
async def test_a_slip_is_repaired_and_explained(ecology, name):
    slip, reason = SLIPS[name]
    await home(ecology, slip)
    report = await ecology.task("warm", "running", using="spare")
    assert reason in report.alternatives[0].reason


@pytest.mark.parametrize("none", [None, False, ""])
@in_memory
async def test_an_outage_may_be_ended_with_anything_false(ecology, none):
    wall = await home(ecology, lambda self: setattr(self, "outage", "unplugged"))
    await ecology.task("warm", "running", using="spare")
    wall.outage = none
    wall.reading.put(19)
    await ecology.task("warm", "running", using="wall")


@pytest.mark.parametrize("error", [peis.Refused(os.fsdecode(b"caf\xe9")), KeyboardInterrupt("caf")])
@in_memory
async def test_a_slip_in_an_action_reaches_its_caller(ecology, error):
    ecology.me.serve("slip", lambda: fail(error)(None))
    with pytest.raises((peis.Refused, peis.Failed), match="caf"):
        await ecology.me.call("test/slip")


@in_memory
async def test_a_value_may_be_nested_to_the_limit_and_no_further(ecology):
    ecology.me.put("tree", nested(100))
    assert (await ecology.me.get("test/tree")).value == nested(100)
    for value in (nested(101), {"array": np.zeros(2), "tree": nested(100)}):
        with pytest.raises(peis.TooLarge):
            ecology.me.put("tree", value)


@in_memory
async def test_a_value_that_arrives_nearly_too_old_stops_its_consumer_in_time(ecology):
    stat = await ecology.add("stat", Thermostat(), links={"temperature": "test/t"})
    ecology.me.put("t", 19)
    await ecology.until("stat/heating", True)
    ecology.me.put("t", 19, age=4.9)
    await asyncio.sleep(0.1 + stat.grace + 0.1)
    assert stat.stops == 1


class Relay(peis.Component):
    how: str

    def setup(self):
        self.writes = []

    def switch(self, on):
        time.sleep(0.3 if on else 0)
        self.writes.append(on)

    @peis.action
    async def on(self):
        await self.blocking(self.switch, True)

    async def run(self):
        async def broken():
            await asyncio.sleep(0)
            raise OSError

        child = asyncio.create_task(self.on() if self.how == "child" else asyncio.sleep(0))
        try:
            await (asyncio.gather(self.on(), broken()) if self.how == "error" else asyncio.Future())
        finally:
            child.cancel()
            await self.blocking(self.switch, False)


@pytest.mark.parametrize("how", ["action", "child", "error"])
@in_memory
async def test_a_finally_waits_for_calls_that_others_of_its_component_have_made(ecology, how):
    relay = await ecology.add("relay", Relay(how=how))
    calling = asyncio.gather(*[ecology.me.call("relay/on")] if how == "action" else [], return_exceptions=True)
    for _ in range(20):
        await asyncio.sleep(0)
    await ecology.remove("relay")
    await calling
    assert relay.writes == [True, False]


async def test_a_daemon_that_is_stopping_runs_its_finally_though_a_call_hangs(lab, me):
    lab.write("lamp.py", LAMP.replace("WORK", "self.blocking(time.sleep, 60)"))
    log = lab.write("relay.log", "")
    up = lab.spawn("up", lab.write("home.yaml", "components: {lamp: {use: 'lamp:Lamp'}}"))
    await state_is(me, "lamp")
    up.terminate()
    await asyncio.to_thread(up.wait)
    assert log.read_text().split() == ["begun", "False"]
    assert "a blocking call has not returned" in up.output()
