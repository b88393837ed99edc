"""Tasmota's devices under the settings that change their commands and reports."""

import asyncio

import pytest
from broker import Broker
from lab import is_gone, is_value, ports_of, state_is

import peis

PLAIN = {"ft": "%prefix%/%topic%/", "tp": ["cmnd", "stat", "tele"], "state": ["OFF", "ON", "TOGGLE", "HOLD"], "ver": 1}
DEVICES = {
    "blinds": {"rl": [3, 3, 3, 3], "sho": [1, 2], "sht": [[0, 0, 0], [-90, 90, 24]]},
    "tuya": {"rl": [2], "lt_st": 1, "ty": 1},
    "channels": {"rl": [1, 2, 2], "lt_st": 2, "so": {"68": 1}},
    "split": {"rl": [2, 2], "lt_st": 5, "lk": 0, "so": {"82": 1}},
    "fan": {"rl": [2, 0, 0, 0], "lt_st": 1, "if": 1},
    "moved": {"rl": [2], "lt_st": 1, "btn": [1], "so": {"4": 1, "73": 1}},
    "german": {"rl": [1], "state": ["AUS", "AN", "UM", "HALT"], "btn": [1], "swc": [5], "so": {"73": 1, "11": 1}},
    "inputs": {"swc": [13, 1], "swn": [None, "Door"]},
    "sleeper": {"rl": [1], "dslp": 1, "bat": 1},
    "odd relay": {"rl": [1, 7]},
    "odd shutter": {"rl": [3, 1, 3]},
    "odd version": {"rl": [1, 1], "ver": 2},
}
SAMPLE = {
    "AM2301": {"Temperature": 1.0},
    "ENERGY": {"Power": [0, 0]},
    "TX23": {"Speed": {"Act": 1}},
    "SDS0X1": {"PM2.5": None},
    "TempUnit": "C",
}


async def test_each_setting_is_followed(lab, me):
    broker = Broker(lab)
    for name, config in DEVICES.items():
        broker.send(f"tasmota/discovery/{name}/config", PLAIN | {"mac": name, "dn": name, "t": name} | config, True)
    broker.send("tasmota/discovery/sleeper/sensors", {"sn": SAMPLE}, True)
    up = await asyncio.to_thread(broker.up)
    for name in DEVICES:
        await state_is(me, name)

    for address, value, wanted in [
        ("blinds/shutter_1/position", 0, {"ShutterPosition1": "100"}),
        ("blinds/shutter_1/position", 30, {"ShutterPosition1": "70"}),
        ("blinds/shutter_1", "closed", {"ShutterClose1": ""}),
        ("blinds/shutter_2/position", 30, {"ShutterPosition2": "30"}),
        ("blinds/shutter_2/tilt", 25, {"ShutterTilt2": "-45"}),
        ("tuya/brightness", 40, {"Dimmer3": "40"}),
        ("channels/brightness_3", 40, {"Channel3": "40"}),
        ("split/brightness_2", 40, {"Dimmer2": "40"}),
        ("split/color_temp", 250.4, {"CT": "250"}),
        ("fan/fan_speed", 2, {"FanSpeed": "2"}),
        ("german/state", True, {"POWER1": "AN"}),
        ("odd relay/state_1", True, {"POWER1": "ON"}),
        ("tuya/refresh", ..., {"STATE": ""}),
        ("sleeper/refresh", ..., {"STATE": "", "STATUS": "10"}),
    ]:
        broker.got("#"), broker.heard.clear()
        await (me.call(address) if value is ... else me.set(address, value))
        broker.got("#")
        prefix = f"cmnd/{address.partition('/')[0]}/"
        assert {each.topic.removeprefix(prefix): each.payload.decode() for each in broker.heard} == wanted, address

    for topic, payload, wanted in [
        ("stat/blinds/RESULT", {"Shutter1": {"Position": 100}}, {"shutter_1/position": 0, "shutter_1": "closed"}),
        ("tele/blinds/SENSOR", {"Shutter2": {"Position": 9, "Tilt": 45}}, {"shutter_2/tilt": 75, "shutter_2": "open"}),
        ("stat/channels/RESULT", {"POWER2": "ON", "Channel2": 7}, {"state_2": True, "brightness_2": 7}),
        ("tele/split/STATE", {"Dimmer1": 1, "Dimmer2": 2, "CT": 300}, {"brightness_1": 1, "color_temp": 300}),
        ("stat/fan/RESULT", {"FanSpeed": 3}, {"fan_speed": 3}),
        ("stat/moved/POWER", {"POWER": "ON"}, {"state": True}),
        ("stat/moved/POWER", "OFF", {"state": False}),
        ("stat/moved/DIMMER", {"POWER": "ON", "Dimmer": 5}, {"state": True, "brightness": 5}),
        ("stat/inputs/RESULT", {"Door": {"Action": "ON"}}, {"switch_2": True}),
        ("stat/inputs/STATUS10", {"StatusSNS": {"Door": "OFF"}}, {"switch_2": False}),
        ("stat/inputs/RESULT", {"Switch1": {"Action": "ON"}}, {"switch_1": False}),  # a second later
        ("tele/sleeper/STATE", {"POWER": "ON", "BatteryPercentage": 80}, {"battery": 80}),
        ("tele/sleeper/SENSOR", SAMPLE | {"ENERGY": {"Power": [1, 2]}}, {"energy/power_2": 2, "tx23/speed_act": 1}),
        ("tele/sleeper/SENSOR", {"AM2301": {"Temperature": 68}, "TempUnit": "F"}, {"am2301/temperature": 20}),
    ]:
        broker.send(topic, payload)
        for key, value in wanted.items():
            await is_value(me, f"{topic.split('/')[1]}/{key}", value)
    assert str((await me.get("blinds/shutter_1/position")).value) == "0.0"
    assert "brightness" not in await ports_of(me, "fan")
    assert (await ports_of(me, "sleeper"))["sds0x1/pm2.5"]["type"] == "FineDust"

    for address, topic, payload, wanted in [
        ("moved/button_1", "stat/moved/BUTTON1", {"Button1": {"Action": "DOUBLE"}}, "double"),
        ("german/button_1", "stat/german/RESULT", {"Button1": {"Action": "DOUBLE"}}, "single"),
        ("german/button_1", "stat/german/RESULT", {"Button1": {"Action": "HALT"}}, "hold"),
        ("german/switch_1/action", "stat/german/RESULT", {"Switch1": {"Action": "UM"}}, "toggle"),
    ]:
        async with me.subscribe(address) as presses:
            broker.send(topic, payload)
            assert (await anext(presses)).value == wanted

    broker.send("tele/sleeper/LWT", "Offline", True)
    await is_gone(me, "sleeper/state")
    assert (await me.get("sleeper/am2301/temperature")).value == 20

    broker.heard.clear()
    for address, value, why in [
        ("sleeper/state", True, "offline"),
        ("split/color_temp", 153, "200"),
        ("odd relay/state_2", True, "kind of relay 7"),
        ("odd shutter/shutter_1/position", 5, "pairs"),
        ("odd version/state_1", True, "version 2"),
    ]:
        with pytest.raises(peis.Refused, match=why):
            await me.set(address, value)
    assert not broker.got("#")
    assert up.output().count("warning") == up.output().count("no commands") == 3
