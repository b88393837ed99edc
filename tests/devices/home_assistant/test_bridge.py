"""The bridge beside a real Home Assistant that changes, restarts and drops off the network."""

import asyncio
import json
import os
import signal
from datetime import datetime

import pytest
from home_assistant import PORT, URL, HomeAssistant
from lab import ROOT, eventually, is_gone, is_value, ports_of, state_is, task_is, until, wait_for
from manual import blocks
from peis_devices.smart_home.twins import export_prefix
from ruamel.yaml import YAML

import peis

AIR = {"device_class": "temperature", "unit_of_measurement": "°C"}


async def room_is(me, name, key, room):
    def placed(advert):
        ports = advert["functionality"].get("outputs", [])
        return any(port["key"] == key and port["properties"].get("room") == room for port in ports)

    await until(me, f"{name}/@functionality", placed)


def changed(hass, entity):
    return datetime.fromisoformat(hass.http("GET", f"/api/states/{entity}")["last_changed"])


async def test_it_follows_a_home_that_changes(lab, me):
    hass = await asyncio.to_thread(HomeAssistant, lab, units="us_customary", demo=None)
    hass.report("sensor.cellar", 59, friendly_name="Cellar", **AIR | {"unit_of_measurement": "°F"})
    up = await asyncio.to_thread(
        hass.bridge,
        tasks={"watch": {"want": [{"type": "Temperature", "room": "cellar", "max_age": 0.5}], "start": True}},
        include=["light.*", "sensor.*", "Push", "HeatPump", "switch.*", "event.*"],
        exclude=["Kitchen Lights", "sensor.*_battery", "lock.frnot_door", "light.ceiling_lights"],
        rooms={"cellar": ["sensor.cellar", "bed light"]},
        retype={"switch.ac": "Cooling"},
        costs={"light.bed_light": 7},
    )
    names = {t.owner for t in await me.find("*/@functionality")}
    assert {"Bed Light", "Push", "Cellar"} <= names and not {"Kitchen Lights", "Front Door"} & names
    assert list(await ports_of(me, "Outside Temperature")) == ["sensor.outside_temperature"]
    assert (await ports_of(me, "AC"))["switch.ac"]["type"] == "Cooling"
    assert (await me.get("Bed Light/@functionality")).value["functionality"]["cost"] == 7
    assert 'exclude: no device or entity is named "lock.frnot_door"' in up.output()
    assert 'rooms: no device or entity is named "bed light" yet. Did you mean "Bed Light"?' in up.output()
    await is_value(me, "Cellar/sensor.cellar", 15)
    await task_is(me, "watch", "running", using="Cellar")
    await me.set("HeatPump/climate.heatpump/setpoint", 25)
    assert hass.http("GET", "/api/states/climate.heatpump")["attributes"]["temperature"] == 77

    device = next(each["id"] for each in hass.ask("config/device_registry/list") if each["name"] == "Bed Light")
    hass.ask("config/device_registry/update", device_id=device, area_id="bedroom")
    await room_is(me, "Bed Light", "light.bed_light", "Bedroom")
    hass.ask("config/entity_registry/update", entity_id="light.bed_light", name="Bulb", area_id="kitchen")
    await room_is(me, "Bed Light", "light.bed_light", "Kitchen")
    hass.ask("config/area_registry/update", area_id="kitchen", name="Galley")
    await room_is(me, "Bed Light", "light.bed_light", "Galley")
    hass.ask("config/device_registry/update", device_id=device, name_by_user="Reading/lamp")
    hass.ask("config/entity_registry/update", entity_id="light.bed_light", new_entity_id="light.reading")
    await is_value(me, "Reading%2Flamp/light.reading", False)
    await is_gone(me, "Bed Light/@functionality")

    device = next(each["id"] for each in hass.ask("config/device_registry/list") if each["name"] == "Kitchen Lights")
    hass.ask("config/device_registry/update", device_id=device, name_by_user="Spots")
    hass.ask("config/entity_registry/update", entity_id="light.ceiling_lights", new_entity_id="light.top")
    hass.ask("config/entity_registry/update", entity_id="switch.ac", new_entity_id="switch.cooler")
    for said in (
        'exclude: "Kitchen Lights" is now named "Spots", and stays out',
        'exclude: "light.ceiling_lights" is now named "light.top", and stays out',
        'costs: no device or entity is named "light.bed_light" any more',
        'retype: no device has "*/switch.ac" any more',
    ):
        await eventually(lambda said=said: said in up.output())
    assert not {"Spots", "Ceiling Lights"} & {t.owner for t in await me.find("*/@functionality")}

    hass.report("sensor.added", 5, unit_of_measurement="kW", friendly_name="Added")
    await is_value(me, "Added/sensor.added", 5000)
    async with me.subscribe("Added/sensor.added") as readings:
        hass.report("sensor.added", 6, unit_of_measurement="W", friendly_name="Added")
        seen = []
        while 6 not in seen:
            seen.append((await anext(readings)).value)
        assert 6000 not in seen
    for nonsense in ("unknown", "many", "inf"):
        hass.report("sensor.added", 7, unit_of_measurement="W", friendly_name="Added")
        await is_value(me, "Added/sensor.added", 7)
        hass.report("sensor.added", nonsense, unit_of_measurement="W", friendly_name="Added")
        await is_gone(me, "Added/sensor.added")
    hass.http("DELETE", "/api/states/sensor.added")
    await is_gone(me, "Added/@functionality")

    # Home Assistant answers a command to any of these with success.
    hass.report("switch.ghost", "off", friendly_name="Ghost")
    await is_value(me, "Ghost/switch.ghost", False)
    with pytest.raises(peis.OutcomeUnknown, match=r"does not show it.*switch\.ghost is off"):
        await me.set("Ghost/switch.ghost", True, timeout=2)
    hass.report("switch.ghost", "unavailable", friendly_name="Ghost")
    assert (await state_is(me, "Ghost", "waiting"))["reason"] == "it is offline"
    with pytest.raises(peis.Refused, match="offline"):
        await me.call("Ghost/turn_on")
    assert "it is offline" in await asyncio.to_thread(lab.peis, "get", "Ghost/switch.ghost", "--timeout", 0.1, code=1)

    old, new = "2020-01-01T00:00:00.000+00:00", "2020-01-01T00:00:01.000+00:00"
    hass.report("event.bell", old, event_type="first")
    await until(me, "bell/@emits/event.bell")
    async with me.subscribe("bell/event.bell") as presses:
        for state, press in (("unavailable", None), (old, "restored"), (new, "second")):
            hass.report("event.bell", state, event_type=press)
        assert (await anext(presses)).value == "second"

    # All this took longer than the task's `max_age`, and the cellar's reading has not changed.
    reading = await me.get("Cellar/sensor.cellar")
    assert reading.age == 0 and reading.stood > 1
    assert (await me.get("configurator/@task/watch")).value["state"] == "running"
    assert "watch is waiting" not in up.output().partition("watch is running")[2]


async def test_a_lost_sensor_leaves_only_their_heater_on(lab, me):
    """It follows the manual's guide."""
    files = {each.title: each.body for each in blocks(ROOT / "docs" / "how-to" / "heat-with-a-spare-sensor.md")}
    hass = await asyncio.to_thread(HomeAssistant, lab, **YAML(typ="safe").load(files["configuration.yaml"]))
    hass.report("sensor.wall", 17, **AIR)
    hass.report("sensor.shelf", 18, **AIR)
    environment = os.environ | {"HASS_URL": URL, "HASS_TOKEN": hass.token}
    hass.namespace.start("peis", "up", lab.write("warm.yaml", files["warm.yaml"]), env=environment)
    await eventually(lambda: hass.state("input_boolean.theirs") == hass.state("input_boolean.ours") == "on")
    await is_value(me, "heat.bath/comfort", 17.5)
    since = changed(hass, "input_boolean.ours")

    hass.report("sensor.wall", "unavailable", **AIR)
    await is_value(me, "heat.bath/comfort", 18)
    assert (hass.state("input_boolean.ours"), changed(hass, "input_boolean.ours")) == ("on", since)

    hass.report("sensor.shelf", "unavailable", **AIR)
    await eventually(lambda: hass.state("input_boolean.ours") == "off")
    assert (changed(hass, "input_boolean.ours") - changed(hass, "sensor.shelf")).total_seconds() < 3
    assert hass.state("input_boolean.theirs") == "on"

    hass.report("sensor.wall", 17, **AIR)
    await eventually(lambda: hass.state("input_boolean.ours") == "on")


@pytest.mark.timeout(300)
async def test_after_a_restart_or_a_cut_it_works_again_and_replays_nothing(lab, me):
    hass = await asyncio.to_thread(HomeAssistant, lab, counter={"presses": {}}, input_boolean={"lamp": {}})
    hass.report("sensor.passing", 1)
    up = await asyncio.to_thread(hass.bridge)
    incarnation = (await me.get("lamp/input_boolean.lamp")).incarnation
    count = 0

    async def works_again():
        nonlocal count
        await until(me, "hass/@listed")
        await is_value(me, "presses/counter.presses", count)
        await me.call("presses/increment")
        count += 1
        assert hass.state("counter.presses") == str(count)
        hass.call("input_boolean.toggle", "input_boolean.lamp")
        await is_value(me, "lamp/input_boolean.lamp", hass.state("input_boolean.lamp") == "on")

    async def is_refused():
        with pytest.raises(peis.Refused):
            await me.call("presses/increment")

    async def is_lost():
        assert (await state_is(me, "lamp", "waiting"))["reason"] == "Home Assistant is out of reach"
        await is_gone(me, "hass/@listed")
        assert not await me.find("lamp/*")
        await is_refused()

    await works_again()
    hass.namespace.cut(PORT)
    await is_refused()
    await is_lost()
    hass.namespace.cut()
    await works_again()

    hass.process.send_signal(signal.SIGSTOP)
    await is_refused()
    hass.process.send_signal(signal.SIGCONT)
    await works_again()

    await asyncio.to_thread(hass.stop)
    await is_lost()
    await asyncio.to_thread(hass.start)
    await works_again()
    await is_gone(me, "passing/@functionality")
    assert (await me.get("lamp/input_boolean.lamp")).incarnation == incarnation

    token = next(each for each in hass.ask("auth/refresh_tokens") if each["client_name"] == "peis")
    hass.revoke(token["id"])
    await until(me, "hass/@status", lambda status: "refuses the token" in str(status))
    await eventually(lambda: "refuses the token" in up.output())
    assert up.output().count("refuses the token") == 1 and "Traceback" not in up.output()
    # The console's pages are made of these.
    system = ("status", "functionality", "member", "file", "declared", "log/**", "printed/**", "audit/**")
    found = [t.value for pattern in ("**", *(f"*/@{each}" for each in system)) for t in await me.find(pattern)]
    told = repr([await me.call("hass/@describe"), found])
    assert "refuses the token" in told
    kept = [path.read_bytes() for path in (lab.folder.parent / "home").rglob("*") if path.is_file()]
    assert not any(hass.token.encode() in each for each in [*kept, told.encode(), up.output().encode()])


async def test_a_device_that_comes_both_ways_joins_once_and_exports_do_not_return(lab, me):
    hass = await asyncio.to_thread(HomeAssistant, lab, input_boolean={"guest": {"name": "guest ${HOME}\nmode: x"}})
    hass.namespace.start("mosquitto", "-p", "1883")
    wait_for(lambda: "1883" in hass.namespace.run("ss", "-Hltn").stdout)
    await asyncio.to_thread(hass.connect_mqtt, 1883)

    def publish(topic, payload):
        data = {"topic": topic, "payload": payload, "retain": True}
        hass.ask("call_service", domain="mqtt", service="publish", service_data=data)

    def announce(name, **config):
        config = {"name": name, "state_topic": name, **AIR, **config}
        publish(f"homeassistant/sensor/{name}/config", json.dumps(config))
        publish(name, "19")

    def export_many():
        node = export_prefix("home") + "another"
        for number in range(150):
            device = {"identifiers": [f"{node}-{number}"], "name": f"echo {number}"}
            config = {"state_topic": "echo", "unique_id": f"{node}-{number}", "device": device}
            publish(f"homeassistant/sensor/{node}/e{number}/config", json.dumps(config))

    def has_sensors(count):
        return sum(each["state"] in ("19", "19.0") for each in hass.ask("get_states")) == count

    announce("wall", unique_id="1", device={"identifiers": ["wall"], "name": "wall", "suggested_area": "hall"})
    announce("lone", unique_id="2")
    announce("bare")
    await eventually(lambda: has_sensors(3))

    environment = os.environ | {"HASS_TOKEN": f'"{hass.token}"\n'}
    command = "peis", "init", "--home-assistant", f"{URL}/lovelace/0?code=1", "--mqtt", "127.0.0.1"
    wrong = hass.namespace.run(*command, env=environment | {"HASS_TOKEN": "not this one"}, check=False)
    assert wrong.returncode == 1 and len(wrong.stderr.splitlines()) == 1 and "refuses the token" in wrong.stderr
    await asyncio.to_thread(hass.namespace.run, *command, env=environment)
    text = (lab.folder / "ecology.yaml").read_text()
    assert hass.token not in text and "code=" not in text and text.count("wall: Temperature") == 1
    # As a user would: name the heater and the rooms, and show one thing to Home Assistant.
    for commented, written in [("      # r", "      r"), ("      #   ", "        "), ("ROOM\n", "hall\n")]:
        text = text.replace(commented, written)
    lab.write("ecology.yaml", text.replace("      host:", "      export: [wall]\n      host:"))
    up = hass.namespace.start("peis", "up", "ecology.yaml", env=environment)

    async with peis.join("judge", ecology="home") as judge:

        async def thermometers():
            adverts = [t.value for t in await judge.find("*/@functionality")]
            outputs = [(each, port) for each in adverts for port in each["functionality"].get("outputs", [])]
            return sorted((each["name"], each["parent"]) for each, port in outputs if port["type"] == "Temperature")

        await until(judge, "hass/@listed")
        await task_is(judge, "warm.hall", "stopped")
        announce("late", unique_id="3", device={"identifiers": ["late"], "name": "late"})
        await eventually(lambda: has_sensors(5))  # with the export
        await is_value(judge, "late/late", 19)
        # Exports that keep coming while the bridge reads the registries do not join even for a moment.
        async with judge.subscribe("*/@functionality") as adverts:
            await asyncio.to_thread(export_many)
            hass.report("sensor.last", 1)
            while (name := (await anext(adverts)).owner) != "last":
                assert "echo" not in name
        assert await thermometers() == [(name, "broker") for name in ("bare", "late", "lone", "wall")]
        assert hass.state("input_boolean.guest") == "off"
        await asyncio.to_thread(lab.peis, "task", "start", "warm.hall", "--ecology", "home")
        await eventually(lambda: hass.state("input_boolean.guest") == "on")
    assert "warning" not in up.output()
