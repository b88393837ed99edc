"""A home's nights, with real processes whose time of day libfaketime moves."""

import os
import signal

import pytest
from lab import eventually, is_gone, is_value, pid_of, state_is, task_is, until
from scripted_home import HomeWithClock


@pytest.fixture
def home(lab, me):
    return HomeWithClock(lab, me)


async def test_the_door_locks_once_each_night_or_the_carer_is_told(home, me):
    zigbee = home.zigbee
    zigbee.pair("front door")
    home.set_time("2030-03-30 22:00")
    await home.up()

    await task_is(me, "lock-up", "waiting")

    def told():
        return home.phone.got.count("The front door did not lock.")

    async def locks_at_23(day, not_at=None):
        zigbee.report("front door", state="UNLOCK")
        await is_value(me, "front door/state", False)
        before = zigbee.sent_to("front door")
        if not_at:
            await home.pass_by(f"{day} {not_at}")
            assert zigbee.sent_to("front door") == before
        home.set_time(f"{day} 23:00")
        await home.is_in_state("LOCK", "front door")
        await task_is(me, "lock-up", "done")
        assert zigbee.sent_to("front door") == [*before, "LOCK"]

    # Counting 24 hours from the night before would miss 23:00 in spring, and lock at 22:00 in autumn.
    await locks_at_23("2030-03-30")
    await locks_at_23("2030-03-31")
    assert told() == 0
    await locks_at_23("2030-10-26")
    await locks_at_23("2030-10-27", not_at="22:01")
    zigbee.report("front door", state="UNLOCK")
    await home.restart("2030-10-27 23:05")
    await until(me, "configurator/@task/lock-up")
    await home.pass_by("2030-10-27 23:06")
    assert zigbee.sent_to("front door") == ["LOCK"] * 4, "a restart does not repeat it"

    before = told()  # the nights that the clock jumped over may have been told of
    zigbee.set_online("front door", False)
    await state_is(me, "front door", "waiting")
    home.set_time("2030-10-28 23:00")
    await task_is(me, "lock-up", "waiting")
    await home.pass_by("2030-10-28 23:09")
    assert told() == before
    home.set_time("2030-10-28 23:10:05")
    await eventually(lambda: told() == before + 1)
    zigbee.set_online("front door", True)
    await state_is(me, "front door")
    await home.pass_by("2030-10-29 03:00")
    assert zigbee.sent_to("front door") == ["LOCK"] * 4 and told() == before + 1


async def test_twelve_quiet_hours_are_counted_across_a_restart(home, me):
    zigbee = home.zigbee
    zigbee.pair("hall motion")
    home.set_time("2030-06-01 06:00")
    await home.up()
    for is_there in (True, False):
        zigbee.report("hall motion", occupancy=is_there)
        await is_value(me, "hall motion/occupancy", is_there)

    async def is_counting():
        await until(me, "configurator/@task/still", lambda report: "not yet for 12h" in report["reason"])

    await is_counting()
    # Zigbee2MQTT retains no state, so the sensor says nothing after any of these restarts.
    await home.pass_by("2030-06-01 12:00")
    os.kill(await pid_of(me, "home"), signal.SIGKILL)
    await is_gone(me, "home/@listed")
    await is_value(me, "home/@listed", True)
    await home.restart("2030-06-01 17:55")
    await is_counting()
    assert home.phone.got == []
    await home.restart("2030-06-01 18:02")
    await eventually(lambda: home.phone.got == ["No movement for 12 hours."])
