"""The user's word on a key's type, in each bridge."""

import asyncio

import pytest
from broker import PLUG, THERMOMETER, Broker, exposed
from lab import eventually, is_value, ports_of, state_is
from peis_devices.ros2 import Ros2

import peis
from peis.runtime.component.component import functionality_of


async def test_the_user_s_type_beats_the_guess_and_each_mistake_is_said_once(lab, me):
    broker = Broker(lab)
    devices = {
        "bath plug": PLUG,
        "hall/plug": PLUG,
        "desk plug": PLUG,
        "bath probe": [exposed("probe_temperature", unit="°F"), exposed("power", unit="W"), *THERMOMETER],
    }
    broker.pair(devices)
    broker.announce("sensor", "bath mat", "wet")
    retype = {
        "*plug/state": "Light",
        "bath plug/state": "Heating",
        "hall%2Fplug/state": "Cooling",
        "bath probe/probe_temperature": "Temperature",
        "bath probe/power": "Temperature",
        "bath probe/temperature": "Heating",
        "bath mat/wet": "Leak",
        "dsk plug/state": "Heating",
        "attic fan/state": "Cooling",
    }
    up = await asyncio.to_thread(broker.up, rooms={"bath": ["bath *"]}, retype=retype)

    async def typed(address):
        name, key = address.split("/")
        port = (await ports_of(me, name))[key]
        return port["type"], port["properties"].get("room")

    for address, wanted in {
        "bath plug/state": ("Heating", "bath"),
        "hall%2Fplug/state": ("Cooling", None),
        "desk plug/state": ("Light", None),
        "bath probe/probe_temperature": ("Temperature", "bath"),
        "bath probe/power": ("Power", "bath"),
        "bath probe/temperature": ("Temperature", "bath"),
        "bath mat/wet": ("Leak", "bath"),
    }.items():
        assert await typed(address) == wanted
    broker.send("zigbee2mqtt/bath probe", {"probe_temperature": 68})
    broker.send("bath mat/wet", "ON")
    await is_value(me, "bath probe/probe_temperature", 20)
    await is_value(me, "bath mat/wet", True)
    await me.set("bath plug/state", True)
    assert broker.got("zigbee2mqtt/bath plug/set") == ['{"state":"ON"}']

    broker.pair(devices | {"bath probe": [*devices["bath probe"], exposed("x")], "attic fan": PLUG})
    await state_is(me, "attic fan")
    assert await typed("attic fan/state") == ("Cooling", None)
    await eventually(lambda: "has 6 devices" in up.output())
    assert sorted(line.partition("warning: ")[2] for line in up.output().splitlines() if "retype" in line) == [
        'cannot retype "bath probe/power" as Temperature: cannot convert "W" to °C',
        'cannot retype "bath probe/temperature" as Heating: its values are numbers, and those of Heating are true or '
        "false",
        'retype: no device has "attic fan/state" yet.',
        'retype: no device has "dsk plug/state" yet. Did you mean "desk plug/state"?',
    ]


def test_check_finds_what_it_can_with_no_device(lab):
    file = """
        types: {FloorHeating: Heating}
        components:
          fine: {use: mqtt, with: {rooms: {bath: [bath *]}, retype: {bath plug/state: FloorHeating}}}
          a: {use: mqtt, with: {retype: {bath plug/state: Heatng}}}
          b: {use: serial, with: {port: x, retype: {bath plug: Heating}}}
          c: {use: ros2, with: {subscribe: {/on: Bool}, retype: {/on: Temperature}}}
          d: {use: ros2, with: {subscribe: {/on: Bool}, retype: {/off: Heating}}}
    """
    said = lab.peis("check", lab.write("a.yaml", file), code=1)
    assert "fine" not in said
    for cause in (
        'a.yaml:4: component "a": retype "bath plug/state": unknown type "Heatng". Did you mean "Heating"?',
        'write "bath plug" as device/key',
        "its values are true or false, and those of Temperature are numbers",
        '"/off" is none of its topics, which are: on',
    ):
        assert cause in said


@pytest.mark.parametrize("address", ["/arm/heat", "arm/heat", "ros/arm/heat"])
def test_a_ros_topic_takes_a_type_that_is_no_kind_of_its_own(address):
    bridge = Ros2(
        subscribe={"/arm/heat": "Temperature", "/speed": "Twist"},
        retype={address: "DeviceTemperature", "/speed": "Velocity"},
    )
    assert [port.type for port in functionality_of(bridge).outputs] == ["DeviceTemperature", "Velocity"]


def test_retyping_loses_neither_a_base_s_stop_nor_a_unit():
    with pytest.raises(peis.Invalid, match="only a motion command is followed by a stop"):
        Ros2(publish={"/cmd_vel": "Twist"}, retype={"/cmd_vel": "Velocity"})
    with pytest.raises(peis.Invalid, match="its values are in °C, and those of Power are in W"):
        Ros2(subscribe={"/air": "Temperature"}, retype={"/air": "Power"})
