"""A home's light and heat, with real processes. benchmarks/home.py measures how fast each of these things happens."""

import asyncio
import os
import signal

import psutil
import pytest
from lab import eventually, is_gone, is_value, pid_of, state_is, task_is, until
from scripted_home import FILE, Home

BATH = "bath thermometer1", "bath thermometer2", "bath window", "bath plug"


@pytest.fixture
def home(lab, me):
    return Home(lab, me)


def report_cold_and_closed(zigbee, room="bath"):
    zigbee.report(f"{room} window", contact=True)
    zigbee.report(f"{room} thermometer1", temperature=18)


async def test_motion_lights_its_own_room_also_one_that_comes_later(home, me):
    zigbee, lamps = home.zigbee, ("hall lamp1", "hall lamp2")
    zigbee.pair("hall motion1", "hall motion2", *lamps, "bath motion", "bath lamp", "bath leak")
    await home.up()
    await home.run("light.hall", "light.bath")
    for sensor in ("hall motion1", "hall motion2"):
        zigbee.report(sensor, occupancy=True)
        await home.is_in_state("ON", *lamps)
        zigbee.report(sensor, occupancy=False)
        await home.is_in_state("OFF", *lamps)
    assert [zigbee.sent_to(each) for each in lamps] == [["ON", "OFF"] * 2] * 2

    pids = [await pid_of(me, each) for each in ("home", "lights.hall")]
    zigbee.pair("attic motion", "attic lamp", "attic thermometer1", "attic window", "attic plug")
    await home.run("light.attic")
    zigbee.report("attic motion", occupancy=True)
    report_cold_and_closed(zigbee, "attic")
    await home.is_in_state("ON", "attic lamp", "attic plug")
    assert pids == [await pid_of(me, each) for each in ("home", "lights.hall")]
    assert "ON" not in zigbee.sent_to("bath lamp") and len(zigbee.sent_to("hall lamp1")) == 4

    zigbee.report("bath leak", water_leak=True)
    await eventually(lambda: home.phone.got == ["There is water on the floor."])


async def test_the_heater_goes_off_for_every_cause(home, me):
    zigbee = home.zigbee
    zigbee.pair(*BATH)
    await home.up()
    report_cold_and_closed(zigbee)
    zigbee.report("bath thermometer2", temperature=19)
    await is_value(me, "heat.bath/comfort", 18.5)

    async def switches(state):
        await home.is_in_state(state, "bath plug")
        await is_value(me, "bath plug/state", state == "ON")

    await switches("ON")
    sent = zigbee.sent_to("bath plug")
    for lost, reading in (("bath thermometer1", 19), ("bath thermometer2", 18)):
        zigbee.set_online(lost, False)
        await is_value(me, "heat.bath/comfort", reading)
        zigbee.set_online(lost, True)
        await is_value(me, "heat.bath/comfort", 18.5)
    assert zigbee.sent_to("bath plug") == sent, "a repair between thermometers clicks no relay"

    async def sensors_stop_it():
        for cause in (["bath thermometer1", "bath thermometer2"], ["bath window"]):
            for is_online in (False, True):
                for device in cause:
                    zigbee.set_online(device, is_online)
                await switches("ON" if is_online else "OFF")
        for is_closed in (False, True):
            zigbee.report("bath window", contact=is_closed)
            await switches("ON" if is_closed else "OFF")

    await sensors_stop_it()
    await me.tasks.stop("warm.bath")
    await switches("OFF")
    await me.tasks.start("warm.bath")
    await switches("ON")
    count = len(zigbee.commands)
    os.kill(await pid_of(me, "heat.bath"), signal.SIGKILL)
    await asyncio.to_thread(zigbee.wait, lambda: len(zigbee.commands) > count)
    assert zigbee.commands[count].payload == {"state": "OFF"}
    await switches("ON")
    await home.run("warm.bath")

    home.process.send_signal(signal.SIGINT)
    await asyncio.to_thread(home.process.wait)
    await home.is_in_state("OFF", "bath plug")


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_the_heater_goes_off_with_the_configurator_dead(home, me, fault):
    zigbee = home.zigbee
    zigbee.pair(*BATH)
    await home.up()
    report_cold_and_closed(zigbee)
    await home.is_in_state("ON", "bath plug")
    await home.run("warm.bath")
    thermostat = psutil.Process(await pid_of(me, "heat.bath"))
    home.process.send_signal(signal.SIGSTOP)  # or it would start the configurator again
    os.kill(await pid_of(me, "configurator"), signal.SIGKILL)
    await is_gone(me, "configurator/@member")
    if fault == signal.SIGKILL:
        for device in ("bath window", "bath thermometer1"):
            for is_online in (False, True):
                zigbee.set_online(device, is_online)
                await home.is_in_state("ON" if is_online else "OFF", "bath plug")
        for is_closed in (False, True):
            zigbee.report("bath window", contact=is_closed)
            await home.is_in_state("ON" if is_closed else "OFF", "bath plug")
    thermostat.send_signal(fault)
    try:
        await home.is_in_state("OFF", "bath plug")
        assert not await me.find("configurator/@member")
    finally:
        thermostat.kill()


async def test_a_bridge_that_was_killed_too_owes_the_heater_its_stop(home, me):
    zigbee = home.zigbee
    zigbee.pair(*BATH)
    await home.up()
    report_cold_and_closed(zigbee)
    await home.is_in_state("ON", "bath plug")
    pids = [await pid_of(me, name) for name in ("home", "heat.bath", "configurator")]
    home.process.send_signal(signal.SIGSTOP)
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    await is_gone(me, "bath plug/@member")
    assert zigbee.states["bath plug"]["state"] == "ON"
    zigbee.set_online("bath plug", False)
    home.process.send_signal(signal.SIGCONT)
    await until(me, "bath plug/@status", lambda status: status.get("outage") == "it is offline")
    zigbee.set_online("bath plug", True)
    await home.is_in_state("OFF", "bath plug")


async def test_a_device_has_one_commander_and_an_ignored_command_is_reported(home, me):
    zigbee = home.zigbee
    zigbee.pair(*BATH)
    rivals = """
      frost:
        use: thermostat
        with: {target: 7}
        provides: [{key: comfort, type: Comfort, room: <room>, of: pipes}]
        cost: 5
    tasks:
      guard: {want: [{type: Comfort, room: bath, of: pipes}], priority: -1, start: true}
    """
    zigbee.deaf.add("bath plug")
    await home.up(FILE.replace("    tasks:\n", rivals.strip("\n").rstrip() + "\n"))
    zigbee.report("bath plug", state="OFF")
    report_cold_and_closed(zigbee)
    await until(me, "configurator/@task/warm.bath", lambda report: report.get("unmet"))
    assert "bath plug/state" in await asyncio.to_thread(home.lab.peis, "task", "why", "warm.bath")
    await asyncio.to_thread(zigbee.wait, lambda: zigbee.sent_to("bath plug").count("ON") >= 2)
    times = [each.time for each in zigbee.commands if each.payload == {"state": "ON"}]
    assert times[1] - times[0] > 1, "it is retried at a bounded rate"
    zigbee.deaf.clear()
    zigbee.report("bath plug", state="ON")
    await until(me, "configurator/@task/warm.bath", lambda report: not report.get("unmet"))

    assert "heat.bath commands bath plug/state" in repr(await task_is(me, "guard", "waiting"))
    sent = zigbee.sent_to("bath plug")
    assert "OFF" not in sent[sent.index("ON") :], "the other thermostat wants it off, and has no say"
    await me.tasks.stop("warm.bath")
    await task_is(me, "guard", "running", using="frost")
    await state_is(me, "heat.bath", "idle")
    await home.is_in_state("OFF", "bath plug")
