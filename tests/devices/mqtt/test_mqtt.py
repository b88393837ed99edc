"""Devices on a real broker: driving them, losing them, and what must never be replayed."""

import asyncio
import os
import signal
import socket
import subprocess

import pytest
from broker import BUTTON, PLUG, THERMOMETER, Broker, exposed
from lab import PATIENCE, eventually, is_gone, is_value, need_program, pid_of, ports_of, state_is, task_is, until
from namespace import Namespace

import peis

VACUUM = "valetudo/MockRobot/hass/MockRobot_vacuum"


@pytest.fixture
def broker(lab):
    return Broker(lab)


async def test_every_kind_of_device_can_be_driven(broker, me):
    for name in ("ha-discovery-zigbee2mqtt", "ha-discovery-esphome"):
        broker.send_file(name)
    on_off = {"value_on": "ON", "value_off": "OFF"}
    lamp = [exposed("state", "binary", 7, **on_off), exposed("brightness", access=7, value_min=0, value_max=254)]
    setpoint = exposed("occupied_heating_setpoint", access=7, unit="°C", value_min=5, value_max=30)
    broker.pair(
        {
            "lamp": [{"type": "light", "features": lamp}],
            "bolt": [
                {"type": "lock", "features": [exposed("state", "binary", 7, value_on="LOCK", value_off="UNLOCK")]}
            ],
            "shade": [{"type": "cover", "features": [exposed("state", "enum", 3), exposed("position", access=7)]}],
            "valve": [{"type": "climate", "features": [setpoint]}, exposed("identify", "enum", 2, values=["identify"])],
        }
    )
    broker.announce("climate", "us", "heat", temp_cmd_t="us/set", temp_unit="F")
    await asyncio.to_thread(broker.up)
    z, garage = "zigbee2mqtt", "Single Car Garage Door Opener"
    for address, value, topic, payload in [
        ("lamp/state", True, f"{z}/lamp/set", '{"state":"ON"}'),
        ("lamp/brightness", 50, f"{z}/lamp/set", '{"brightness":127}'),
        ("lamp/turn_off", ..., f"{z}/lamp/set", '{"state":"OFF"}'),
        ("lamp/refresh", ..., f"{z}/lamp/get", '{"state":"","brightness":""}'),
        ("bolt/unlock", ..., f"{z}/bolt/set", '{"state":"UNLOCK"}'),
        ("shade/state", "closed", f"{z}/shade/set", '{"state":"CLOSE"}'),
        ("shade/position", 30, f"{z}/shade/set", '{"position":30}'),
        ("valve/occupied_heating_setpoint", 19.5, f"{z}/valve/set", '{"occupied_heating_setpoint":19.5}'),
        ("valve/identify", ..., f"{z}/valve/set", '{"identify":"identify"}'),
        ("us/heat/setpoint", 20, "us/set", "68.0"),
        ("front lock/lock", True, f"{z}/front lock/set", "LOCK"),
        ("front lock/unlock", ..., f"{z}/front lock/set", "UNLOCK"),
        ("blind/cover/position", 40, f"{z}/blind/set", '{ "position": 40 }'),
        ("living room%2Flamp/light/brightness", 100, f"{z}/living room/lamp/set", '{"state":"ON","brightness":254}'),
        ("living room%2Flamp/effect_speed", 0.25, f"{z}/living room/lamp/set/effect_speed", "0.25"),
        ("bedroom%2Fradiator/climate/mode", "heat", f"{z}/bedroom/radiator/set/system_mode", "heat"),
        ("smoke/sensitivity", "high", f"{z}/smoke/set/sensitivity", "high"),
        ("plug v1.2/switch", False, f"{z}/plug v1.2/set", "OFF"),
        ("purifier/fan/percentage", 100, f"{z}/purifier/set/fan_mode", "9"),
        (f"{garage}/door/open", ..., "esphome/single-car-gdo/cover/door/command", "OPEN"),
        (f"{garage}/restart", ..., "esphome/single-car-gdo/button/restart/command", "PRESS"),
    ]:
        await state_is(me, address.partition("/")[0])
        await (me.call(address) if value is ... else me.set(address, value))
        assert broker.got(topic)[-1:] == [payload], address
    assert not any(each.retain or each.qos for each in broker.heard)
    assert not await me.find("lamp/**"), "only what a device reports is its state"
    count = len(broker.heard)
    for address, value in [
        ("lamp/state", "ON"),
        ("lamp/brightness", 101),
        ("smoke/sensitivity", "x"),
        ("us/heat/setpoint", 68),
    ]:
        with pytest.raises(peis.Refused):
            await me.set(address, value)
    assert len(broker.got("#")) == count


@pytest.mark.parametrize("fault", ["offline", "silent", "expired", "silent to a task"])
async def test_a_task_moves_to_another_thermometer(broker, lab, me, fault):
    thermometer = {"dev_cla": "temperature", "unit_of_meas": "°C", "area": "kitchen"}
    broker.announce("sensor", "wall", "t", exp_aft=1 if fault == "expired" else 0, **thermometer)
    broker.pair({"shelf": THERMOMETER})
    lab.peis("init")
    needs = [{"type": "Temperature", "room": "<room>", "max_age": 1 if fault == "silent" else 60}]
    want = {"type": "Temperature", "max_age": 1} if fault == "silent to a task" else {"type": "Heating"}
    await asyncio.to_thread(
        broker.up,
        {"stat": {"use": "myhome:Thermostat", "needs": needs}},
        {"warm": {"want": [want | {"room": "kitchen"}], "start": True}},
        rooms={"kitchen": ["shelf"]},
        costs={"shelf": 3},
    )
    speaking = {"wall/t": "15", "zigbee2mqtt/shelf": {"temperature": 25}}

    async def speak():
        while True:
            for topic, payload in speaking.items():
                broker.send(topic, payload)
            await asyncio.sleep(0.1)

    async with asyncio.TaskGroup() as group:
        speaker = group.create_task(speak())
        await task_is(me, "warm", "running", using="wall")
        broker.send("wall/status", "offline") if fault == "offline" else speaking.pop("wall/t")
        await task_is(me, "warm", "running", using="shelf")
        if fault != "silent to a task":
            await is_value(me, "stat/heating", False)
        broker.send("wall/status", "online")
        speaking["wall/t"] = "15"
        await task_is(me, "warm", "running", using="wall")
        speaker.cancel()
    if fault == "silent to a task":
        assert "is older than 1 s" in (await task_is(me, "warm", "waiting"))["reason"]


async def test_commands_are_never_queued_or_replayed(broker, me):
    broker.pair({"plug": PLUG})
    await asyncio.to_thread(broker.up)
    await state_is(me, "plug")
    await me.set("plug/state", True)

    broker.send("zigbee2mqtt/plug/availability", {"state": "offline"})
    await state_is(me, "plug", "waiting")
    with pytest.raises(peis.Refused, match="it is offline"):
        await me.set("plug/state", False)
    broker.send("zigbee2mqtt/plug/availability", {"state": "online"})
    await state_is(me, "plug")

    broker.process.send_signal(signal.SIGSTOP)
    with pytest.raises(peis.Timeout):
        await me.set("plug/state", False, timeout=0.5)
    broker.process.send_signal(signal.SIGCONT)
    await me.call("plug/refresh")

    await asyncio.to_thread(broker.stop)
    with pytest.raises(peis.Refused, match="the broker is out of reach"):
        await me.call("plug/turn_off")
    await asyncio.to_thread(broker.start)
    broker.pair({"plug": PLUG})
    await until(me, "bridge/@status", lambda status: status["state"] == "running")
    broker.send("zigbee2mqtt/plug", {"state": "ON"})
    await is_value(me, "plug/state", True)

    os.kill(await pid_of(me, "bridge"), signal.SIGKILL)
    await is_gone(me, "plug/state")
    await state_is(me, "plug")
    await me.call("plug/turn_on")
    assert broker.got("zigbee2mqtt/plug/set") == ['{"state":"ON"}'] * 2


async def test_a_command_that_a_cut_holds_up_is_not_delivered_when_the_network_heals(lab, me):
    broker = Broker(lab, namespace=(namespace := Namespace(lab)))
    broker.announce("text", "sign", "words", cmd_t="sign/set")
    up = await asyncio.to_thread(broker.up)
    await state_is(me, "sign")
    namespace.cut(broker.port, longer_than=200)  # the question that goes before a command passes
    with pytest.raises(peis.OutcomeUnknown):
        await me.set("sign/words", "late" * 60, timeout=PATIENCE)
    unsent = [int(line.split()[2]) for line in namespace.run("ss", "-Htn").stdout.splitlines()]
    assert max(unsent) < 240, "the kernel has given it up"
    namespace.cut()
    await eventually(lambda: up.output().count("has 1 device") == 2)
    await state_is(me, "sign")
    await me.set("sign/words", "next")
    assert broker.got("sign/set") == ["next"]


async def test_what_can_be_set_is_writable_and_comes_back_as_it_was_set(broker, me):
    brightness = exposed("brightness", access=7, value_min=0, value_max=254)
    broker.pair({"lamp": [{"type": "light", "features": [brightness]}, exposed("beep", access=2), *THERMOMETER]})
    await asyncio.to_thread(broker.up)
    await state_is(me, "lamp")
    ports = await ports_of(me, "lamp")
    assert {key for key, port in ports.items() if port.get("writable")} == {"brightness", "beep"}
    await me.set("lamp/brightness", 1)
    assert broker.got("zigbee2mqtt/lamp/set") == ['{"brightness":3}']
    for step, percent in ((3, 1), (4, 1.6)):
        broker.send("zigbee2mqtt/lamp", {"brightness": step})
        await is_value(me, "lamp/brightness", percent)


async def test_the_list_is_complete_only_once_every_device_has_joined(broker, me):
    devices = {f"t{number}": THERMOMETER for number in range(60)}

    async def joined():
        return len(await me.find("t*/@functionality"))

    broker.pair(devices)
    async with me.subscribe("bridge/@listed") as listed:
        starting = asyncio.create_task(asyncio.to_thread(broker.up))
        assert (await anext(listed)).value is True and await joined() == 60
        await starting
        broker.pair(devices | {"t60": THERMOMETER})
        await state_is(me, "t60")
        assert listed.take() is None, "a new device does not interrupt it"
        broker.pair(devices | {"t60": BUTTON})
        await until(me, "t60/@functionality", lambda advert: "action" in repr(advert))
        await asyncio.to_thread(broker.stop)
        await is_gone(me, "bridge/@listed")
    await asyncio.to_thread(broker.start)
    await is_value(me, "bridge/@listed", True)


async def test_an_empty_broker_has_an_empty_list(broker, me):
    await asyncio.to_thread(broker.up)
    await is_value(me, "bridge/@listed", True)


async def test_a_device_that_was_removed_while_the_bridge_was_away_goes(broker, me):
    for name in ("kept", "removed"):
        broker.announce("switch", name, "relay")
    await asyncio.to_thread(broker.up)
    await state_is(me, "removed")
    os.kill(pid := await pid_of(me, "bridge"), signal.SIGSTOP)
    await asyncio.to_thread(broker.stop)
    await asyncio.to_thread(broker.start)
    broker.announce("switch", "kept", "relay")
    broker.send("kept/relay", "ON", True)
    os.kill(pid, signal.SIGCONT)
    await is_value(me, "kept/relay", True)
    await is_gone(me, "removed/@member")


async def test_a_retained_or_cached_press_is_no_event(broker, me):
    broker.pair({"button": BUTTON, "other": BUTTON})
    broker.announce("event", "bell", "ring")
    broker.send("zigbee2mqtt/bridge/state", {"state": "online"}, True)
    broker.send("zigbee2mqtt/button", {"action": "old", "battery": 1, "last_seen": 1}, True)
    broker.send("bell/ring", {"event_type": "old"}, True)
    async with me.subscribe("*/action") as presses, me.subscribe("bell/ring") as rings:
        await asyncio.to_thread(broker.up)
        await is_value(me, "button/battery", 1)
        age = (await me.get("button/battery")).age
        broker.send("zigbee2mqtt/button", {"action": "old", "battery": 2, "last_seen": 1})
        await is_value(me, "button/battery", 2)
        assert (await me.get("button/battery")).age >= age, "a cached measurement is no fresher"
        for _ in range(2):  # in the same second
            broker.send("zigbee2mqtt/button", {"action": "single", "last_seen": 2})
        broker.send("zigbee2mqtt/other", {"action": "double"})
        broker.send("zigbee2mqtt/other", {"action": ""})
        assert sorted([(await anext(presses)).value for _ in range(3)]) == ["double", "single", "single"]

        broker.send("zigbee2mqtt/other", {"battery": 5})
        await is_value(me, "other/battery", 5)
        before = await me.get("other/battery")
        broker.send("homeassistant/status", "online")
        broker.send("zigbee2mqtt/other", {"battery": 5})
        async with me.subscribe("other/battery") as updates:
            while (again := await anext(updates)).seq == before.seq:
                pass
        assert before.age - again.age == pytest.approx(0, abs=0.002)

        broker.send("zigbee2mqtt/other", {"action": "cached"})
        assert (await anext(presses)).value == "cached"
        for state in ("offline", "online"):
            broker.send("zigbee2mqtt/bridge/state", {"state": state}, True)
        for action in ("cached", "new"):
            broker.send("zigbee2mqtt/other", {"action": action})
        assert (await anext(presses)).value == "new"
        await state_is(me, "bell")
        broker.send("bell/ring", {"event_type": "ding"})
        assert (await anext(rings)).value == "ding"


async def test_a_task_starts_the_vacuum_once_and_sends_it_home(broker, lab, me):
    broker.send_file("valetudo")
    broker.send(f"{VACUUM}/state", {"state": "docked"}, True)
    tasks = {
        name: {"want": [{"type": type, "of": "Mock Robot"}]}
        for name, type in (("clean", "Cleaning"), ("home", "Docking"))
    }
    await asyncio.to_thread(broker.up, {}, tasks)
    await state_is(me, "Mock Robot cleaning", "idle")

    async def commands_are(*wanted):
        await eventually(lambda: len(broker.got(f"{VACUUM}/command")) >= len(wanted))
        assert broker.got(f"{VACUUM}/command") == list(wanted)

    await me.call("configurator/start", "clean")
    await commands_are("START")
    broker.send(f"{VACUUM}/state", {"state": "cleaning"}, True)
    await until(me, "Mock Robot cleaning/@sent", lambda mark: mark["begun"])

    # The configurator lets go of a robot that is lost, which may be back by the time that it hears so.
    for seconds in (0.002, 0.008):
        broker.post("valetudo/MockRobot/$state", "lost")
        await asyncio.sleep(seconds)
        broker.post("valetudo/MockRobot/$state", "ready")
        await asyncio.sleep(0.1)
        await task_is(me, "clean", "running")
    await commands_are("START")

    os.kill(await pid_of(me, "bridge"), signal.SIGKILL)
    await task_is(me, "clean", "waiting")
    await task_is(me, "clean", "running")
    broker.send("valetudo/MockRobot/$state", "lost")
    await task_is(me, "clean", "waiting")
    broker.send("valetudo/MockRobot/$state", "ready")
    await task_is(me, "clean", "running")
    await me.call("configurator/stop", "clean")
    await commands_are("START", "HOME")

    await me.call("configurator/start", "home")
    await commands_are("START", "HOME", "HOME")
    broker.send(f"{VACUUM}/state", {"state": "docked"})
    await task_is(me, "home", "done")

    await me.call("configurator/start", "clean")
    await commands_are("START", "HOME", "HOME", "START")
    broker.send("valetudo/MockRobot/StatusStateAttribute/flag", "none")
    for state in ("cleaning", "docked"):
        broker.send(f"{VACUUM}/state", {"state": state})
        await is_value(me, "Mock Robot/MockRobot_vacuum", state)
    await task_is(me, "clean", "done")
    await commands_are("START", "HOME", "HOME", "START")


async def test_each_bad_message_costs_itself_and_one_line(broker, me):
    templates = {
        "loop": "{% for a in range(value|int) %}{% for b in range(value|int) %}{% endfor %}{% endfor %}{{ value }}",
        "power": "{{ ((value|int) ** (value|int) ** (value|int)) % 7 }}",
        "memory": "{{ ('x' * (value|int) ** 2)|length }}",
        "flood": "{{ '1' * (value|int) }}",
        "divide": "{{ 1 // (99999 - value|int) + 1 }}",
        "escape": "{{ value.__class__.__mro__[1].__subclasses__() if value != '1' else 1 }}",
    }
    for key, template in templates.items():
        broker.announce("sensor", "box", key, val_tpl=template, unit_of_meas="W")
    broker.pair({"shelf": [*THERMOMETER, *BUTTON, exposed("x", "composite")]})
    broker.send("zigbee2mqtt/shelf", {"temperature": 20}, True)
    up = await asyncio.to_thread(broker.up)
    await is_value(me, "shelf/temperature", 20)
    await state_is(me, "box")
    bad = [
        *((f"box/{key}", "99999") for key in templates),
        *(
            ("zigbee2mqtt/shelf", each)
            for each in ("{", b"\xff\x00", "[" * 100_000, "5", {"temperature": "hunter2"}, " " * 2_000_000)
        ),
        *(("zigbee2mqtt/bridge/devices", each) for each in ("{", b"\xff", "{}", "[" * 100_000)),
        *(
            ("homeassistant/sensor/box/loop/config", each)
            for each in ("{", "[]", {"stat_t": "a/#/b"}, {"stat_t": "a\0"}, {"dev": 5})
        ),
        ("zigbee2mqtt/shelf", {"x": [10**30]}),
        ("tasmota/discovery/1/config", {}),
    ]
    for count, (topic, payload) in enumerate(bad, 1):
        broker.send(topic, payload)
        await eventually(lambda count=count: up.output().count("ignoring a message") >= count)
    for key in templates:
        broker.send(f"box/{key}", "1")
        await is_value(me, f"box/{key}", 1)
    assert (await me.get("shelf/temperature")).value == 20
    assert up.output().count("ignoring a message") == len(bad)
    assert "hunter2" not in up.output() and "Traceback" not in up.output()


async def test_a_login_over_tls_stays_secret(lab, me):
    need_program("openssl")
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=b -addext subjectAltName=IP:127.0.0.1 -keyout b.key -out b.pem"
    )
    subprocess.run(["openssl", *certificate.split()], cwd=lab.folder, check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", "users", "me", "hunter2"], cwd=lab.folder, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    broker = Broker(lab, f"listener {port} 127.0.0.1", "certfile b.pem", "keyfile b.key", "password_file users")
    broker.pair({"shelf": THERMOMETER})
    login = {"host": "127.0.0.1", "port": port, "username": "me", "password": "hunter2", "tls": {"ca": "b.pem"}}
    others = {
        "wrong": {"use": "mqtt", "with": login | {"password": "hunter3"}},
        "untrusting": {"use": "mqtt", "with": login | {"tls": True}},
    }
    up = await asyncio.to_thread(broker.up, others, **login, protocol=3)
    await state_is(me, "shelf")
    await until(me, "wrong/@status", lambda status: "authorized" in status["reason"])
    await until(me, "untrusting/@status", lambda status: "certificate verify failed" in status["reason"])
    seen = [await me.call("bridge/@describe"), await me.find("*/@status"), await me.find("*/@log/**"), up.output()]
    assert "hunter" not in repr(seen)
