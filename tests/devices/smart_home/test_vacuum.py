"""When a robot that rests has finished, and when it has not."""

import asyncio
import math
import os
import signal
from types import SimpleNamespace

import pytest
from broker import Broker
from lab import eventually, is_value, pid_of, task_is, until
from peis_devices.smart_home.device import Reading
from peis_devices.smart_home.features import Feature
from peis_devices.smart_home.vacuum import Signs

VACUUM = "valetudo/MockRobot/hass/MockRobot_vacuum"
FLAG = "valetudo/MockRobot/StatusStateAttribute/flag"


@pytest.mark.parametrize(
    ("readings", "came_to_charge", "seconds"),
    [
        ({}, False, 15),
        ({"battery": 60}, False, 15),
        ({"battery": 60}, True, 5 * 3600),
        ({"battery": None}, True, 5 * 3600),
        ({"battery": 100}, True, 300),
        ({"r_sensor_dock_status": "idle"}, False, 300),
        ({"r_sensor_status_flag": "resumable", "battery": 100}, False, math.inf),
        ({"r_sensor_status_flag": "none", "battery": 10}, True, 3),
        ({"s7_cleaning": True}, False, math.inf),
        ({"s7_cleaning": False}, False, 3),
    ],
)
def test_how_long_a_robot_must_rest(readings, came_to_charge, seconds):
    device = SimpleNamespace(
        readings={key: Reading(value, 0) for key, value in readings.items()},
        features={key: Feature(key, "Battery" if key == "battery" else "Data", "any") for key in readings},
    )
    assert Signs.of(device).patience(came_to_charge) == seconds


async def test_a_robot_that_docks_to_recharge_has_not_finished(lab, me):
    broker = Broker(lab)
    broker.send_file("valetudo")
    broker.announce("vacuum", "plain", "v", cmd_t="plain/do", sup_feat=["start", "stop", "return_home", "battery"])
    broker.send("plain/v", {"state": "docked", "battery_level": 100}, True)
    broker.send(f"{VACUUM}/state", {"state": "docked"}, True)
    robots = {"flagged": "Mock Robot", "plain": "plain"}
    tasks = {name: {"want": [{"type": "Cleaning", "of": of}], "start": True} for name, of in robots.items()}
    await asyncio.to_thread(broker.up, {}, tasks)
    await eventually(lambda: broker.got(f"{VACUUM}/command") and broker.got("plain/do"))

    async def report(state, flag, battery):
        broker.send(f"{VACUUM}/state", {"state": state}, True)
        broker.send(FLAG, flag, True)
        broker.send("plain/v", {"state": state, "battery_level": battery}, True)
        await is_value(me, "Mock Robot/MockRobot_vacuum/flag", flag)
        await is_value(me, "plain/v/battery", battery)

    await report("cleaning", "none", 90)
    for robot in robots.values():
        await until(me, f"{robot} cleaning/@sent", lambda mark: mark["begun"])
    await report("docked", "resumable", 15)
    await until(me, "plain cleaning/@sent", lambda mark: mark["charging"])
    await report("docked", "resumable", 60)
    os.kill(await pid_of(me, "bridge"), signal.SIGKILL)
    await task_is(me, "plain", "waiting")
    await task_is(me, "plain", "running")
    await asyncio.sleep(16)  # longer than any robot may rest that shows no sign
    for name in robots:
        assert (await me.get(f"configurator/@task/{name}")).value["state"] == "running"

    await me.call("configurator/stop", "plain")
    await eventually(lambda: broker.got("plain/do") == ["start", "stop"])
    await report("cleaning", "segment", 80)
    await report("docked", "none", 50)
    await task_is(me, "flagged", "done")
    assert broker.got(f"{VACUUM}/command") == ["START"]
