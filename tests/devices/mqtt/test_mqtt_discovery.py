"""What the bridge makes of real announcements."""

import asyncio
import gzip
import json
from collections import Counter

import pytest
from broker import BUTTON, PLUG, THERMOMETER, Broker, exposed
from lab import ROOT, data_file, eventually, is_gone, is_value, ports_of, state_is, until
from peis_devices.mqtt import zigbee
from peis_devices.mqtt.features import source
from peis_devices.mqtt.templates import Templates

import peis
from peis.runtime.component.host import Host


@pytest.fixture
def broker(lab):
    return Broker(lab)


def models():
    return json.loads(gzip.decompress(data_file("mqtt/zigbee-definitions.json.gz").read_bytes()))


async def test_a_real_home_is_typed(broker, me):
    for name in ("zigbee2mqtt-home", "tasmota", "ha-discovery-esphome", "valetudo", "ha-discovery-zigbee2mqtt"):
        broker.send_file(name)
    up = await asyncio.to_thread(broker.up, rooms={"living": ["livingroom/*"], "hue_back_tv": "den"})
    await is_value(me, "livingroom%2Ftemp_humidity/temperature", 25.84)
    await is_value(me, "livingroom%2Ftemp_humidity/voltage", 3.035)
    await is_value(me, "livingroom%2Fwindow/open", False)
    await is_value(me, "livingroom%2Fac power/open", True)
    await is_value(me, "0x000000000000a0051/state", True)
    await is_value(me, "Mock Robot/MockRobot_sensor_WifiConfigurationCapability", -56)
    await is_value(me, "Mock Robot/MockRobot_sensor_ValetudoEvents", 4)
    port = (await ports_of(me, "livingroom%2Ftemp_humidity"))["temperature"]
    assert (port["type"], port["properties"]["room"]) == ("Temperature", "living")
    assert (await ports_of(me, "hue_back_tv"))["state"]["properties"]["room"] == "den"
    assert (await ports_of(me, "Front door"))["device_temperature"]["type"] == "DeviceTemperature"
    for name in ("hue1", "hue_back_tv"):
        assert (await state_is(me, name, "waiting"))["reason"] == "it is offline"
        assert not await me.find(f"{name}/**")
    for name in ("Tasmota", "Single Car Garage Door Opener", "卧室%2Fpresence", "bath%2Atemp", "plug v1.2"):
        await state_is(me, name)

    broker.send("zigbee2mqtt/Front door", {"contact": False})
    broker.send("zigbee2mqtt/front lock", {"state": "LOCK", "pin_code": "2468"})
    broker.send("zigbee2mqtt/purifier", {"led_enable": True, "fan_mode": "9", "fan_state": "ON"})
    await is_value(me, "Front door/open", True)
    await is_value(me, "front lock/lock", True)
    await is_value(me, "purifier/switch_led_enable", True)
    await is_value(me, "purifier/fan/percentage", 100)
    assert "2468" not in repr(await me.find("**"))
    assert "warning" not in up.output()


def test_the_manual_gives_the_share_of_features_with_a_specific_type():
    entries = [{"ieee_address": "0x1", "friendly_name": "a", "definition": each} for each in models()]
    features = [each for entry in entries for each in zigbee.announcement("z", entry).features if each.key != "refresh"]
    read_only = [each for each in features if not (each.command or each.orders)]
    manual = (ROOT / "docs/reference/results/homes-and-robots.md").read_text()
    for some in (features, read_only):
        specific = sum(each.type not in ("Quantity", "Flag", "Text", "Data") for each in some)
        assert f"{specific / len(some):.0%} of the {len(some):,}" in " ".join(manual.split())


async def test_every_real_template_runs():
    uses = json.loads(gzip.decompress(data_file("mqtt/ha-templates.json.gz").read_bytes()))
    templates, problems = Templates(), Counter()
    for template in (each for each in uses if source("topic", each).template):
        try:
            await templates.render(template, {"value": "1", "value_json": {"update": {}}, "position": 1})
        except peis.Invalid as error:
            problems[str(error)] += 1
    await templates.aclose()
    assert not problems


async def test_awkward_names_stay_apart(broker, me):
    names = ["a.b", "a b", "a_b", "bedroom/radiator", "Küche", "<room>", "configurator"]
    broker.pair(dict.fromkeys(names, THERMOMETER))
    for number, name in enumerate(names):
        broker.send(f"zigbee2mqtt/{name}", {"temperature": number}, retain=True)
    await asyncio.to_thread(broker.up)
    for number, name in enumerate(names[:-1]):
        await is_value(me, f"{peis.escape(name)}/temperature", number)
    await is_value(me, "configurator (0x0000000000000007)/temperature", 6)


async def test_two_of_one_name_are_both_kept_and_never_swap(broker, me):
    broker.announce("sensor", "z", "t", named="twin")
    broker.send("z/t", "1", retain=True)
    up = await asyncio.to_thread(broker.up)
    await is_value(me, "twin/t", 1)
    up.terminate()
    await asyncio.to_thread(up.wait)
    broker.announce("sensor", "a", "t", named="twin")
    broker.send("a/t", "2", retain=True)
    up = await asyncio.to_thread(broker.up)
    assert (await until(me, "twin/t"), await until(me, "twin (a)/t")) == (1, 2)
    broker.send("homeassistant/sensor/z/t/config", "", True)
    await is_gone(me, "twin/t")
    up.terminate()
    await asyncio.to_thread(up.wait)
    await asyncio.to_thread(broker.up)
    await is_value(me, "twin (a)/t", 2)


async def test_a_key_never_changes_its_meaning_or_holds_a_secret(broker, me):
    broker.announce("lock", "d", "door")
    broker.announce("sensor", "d", "admin_code")
    broker.announce("sensor", "d", "t", stat_t="+/gateway/t", val_tpl="{{ value_json.t | is_defined | round(1) }}")
    for topic, payload in (("d/door", "LOCKED"), ("d/admin_code", "2468"), ("any/gateway/t", {"t": "21.26"})):
        broker.send(topic, payload, True)
    await asyncio.to_thread(broker.up)
    await is_value(me, "d/door", True)
    await is_value(me, "d/t", 21.3)
    broker.announce("binary_sensor", "d", "door", stat_t="d/reed")
    await is_value(me, "d/door_locked", True)
    assert (await ports_of(me, "d")).keys() == {"door_locked", "door_flag", "t"}


async def test_a_device_announced_two_ways_is_one_until_both_are_removed(broker, me):
    contact = exposed("contact", "binary", value_on=False, value_off=True)
    broker.pair({"door": [contact, *BUTTON, *PLUG]})
    device = {"identifiers": ["zigbee2mqtt_0x0000000000000001"], "name": "door", "suggested_area": "hall"}
    config = {"state_topic": "zigbee2mqtt/door", "value_template": "{{ value_json.contact }}", "device": device}
    broker.send(
        "homeassistant/binary_sensor/x/contact/config", config | {"payload_on": False, "payload_off": True}, True
    )
    trigger = {"topic": "zigbee2mqtt/door/action", "payload": "single", "subtype": "single", "device": device}
    broker.send("homeassistant/device_automation/x/action_single/config", trigger, True)
    broker.send("homeassistant/switch/x/switch/config", {"cmd_t": "zigbee2mqtt/door/set", "dev": device}, True)
    broker.send("zigbee2mqtt/door", {"contact": False, "battery": 9}, True)
    await asyncio.to_thread(broker.up)
    await is_value(me, "door/open", True)
    ports = await ports_of(me, "door")
    assert ports.keys() == {"open", "action", "battery", "state"} and ports["open"]["properties"]["room"] == "hall"
    assert [t.owner for t in await me.find("*/open")] == ["door"]
    await me.call("door/turn_on")

    broker.pair({})
    await is_gone(me, "door/battery")
    await is_value(me, "door/open", True)
    for topic in ("binary_sensor/x/contact", "device_automation/x/action_single", "switch/x/switch"):
        broker.send(f"homeassistant/{topic}/config", "", True)
    await is_gone(me, "door/@member")
    assert not await me.find("door/**")


async def test_a_whole_device_is_announced_at_once(broker, me):
    entities = {
        "t": {"p": "sensor", "dev_cla": "temperature", "unit_of_meas": "°F", "val_tpl": "{{ value_json.f }}"},
        "cpu": {"p": "sensor", "dev_cla": "temperature", "unit_of_meas": "°C", "val_tpl": "{{ value_json.f - 8 }}"},
        "reed": {"p": "binary_sensor", "dev_cla": "window", "stat_t": "~/reed"},
    }
    config = {"dev": {"ids": "1", "name": "box"}, "o": {"name": "x"}, "~": "box", "stat_t": "~/state", "cmps": entities}
    await asyncio.to_thread(broker.up)
    broker.send("homeassistant/device/box/config", config, True)
    broker.send("box/state", {"f": 68}, True)
    broker.send("box/reed", "ON", True)
    for key, value in (("t", 20), ("cpu", 60), ("open", True)):
        await is_value(me, f"box/{key}", value)
    assert (await ports_of(me, "box"))["cpu"]["type"] == "DeviceTemperature"
    broker.send("homeassistant/device/box/config", config | {"cmps": entities | {"cpu": {"p": "sensor"}}}, True)
    await until(me, "box/@functionality", lambda advert: len(advert["functionality"]["outputs"]) == 2)
    await is_value(me, "box/t", 20)
    assert not await me.find("box/cpu")


async def test_tasmota(broker, me):
    config = json.loads(json.loads(data_file("mqtt/tasmota.jsonl").read_text())["payload"])
    config |= {"rl": [1, 0], "btn": [1], "so": {"73": 1}}
    sample = {"Time": "now", "AM2301": {"Temperature": 70.0}, "ENERGY": {"Power": 0}, "TempUnit": "F"}
    broker.send("tasmota/discovery/00000049A3BC/sensors", {"sn": sample}, True)
    broker.send("tasmota/discovery/00000049A3BC/config", config, True)
    await asyncio.to_thread(broker.up)
    await state_is(me, "Tasmota")
    await me.set("Tasmota/state", True)
    assert broker.got("tasmota_49A3BC/cmnd/POWER1") == ["ON"]
    broker.send("tasmota_49A3BC/tele/SENSOR", sample | {"AM2301": {"Temperature": 68.0}, "ENERGY": {"Power": 12}})
    broker.send("tasmota_49A3BC/stat/RESULT", {"POWER": "ON"})
    for key, value in (("am2301/temperature", 20), ("energy/power", 12), ("state", True)):
        await is_value(me, f"Tasmota/{key}", value)
    async with me.subscribe("Tasmota/button_1") as presses:
        broker.send("tasmota_49A3BC/stat/RESULT", {"Button1": {"Action": "DOUBLE"}})
        assert (await anext(presses)).value == "double"
    broker.send("tasmota_49A3BC/tele/LWT", "Offline", True)
    await is_gone(me, "Tasmota/**")


async def test_the_example_file(broker, lab, me, monkeypatch):
    monkeypatch.setenv("MQTT_HOST", "127.0.0.1")
    monkeypatch.setenv("MQTT_PORT", str(broker.port))
    broker.pair({"kitchen/climate": THERMOMETER, "plug": PLUG})
    broker.send("zigbee2mqtt/kitchen/climate", {"temperature": 20}, True)
    for key, payload in (("motion", "ON"), ("person", "2"), ("detect/state", "OFF")):
        broker.send(f"frigate/porch/{key}", payload, True)
    up = lab.spawn("up", ROOT / "configs" / "mqtt.yaml", "--ecology", "default")
    for key, value in (("motion", True), ("people", 2), ("detect", False)):
        await is_value(me, f"porch camera/{key}", value)
    await me.set("porch camera/detect", True)
    assert broker.got("frigate/porch/detect/set") == ["ON"]
    await eventually(lambda: "watch-kitchen is running at cost 1: kitchen%2Fclimate" in up.output())
    broker.send("frigate/available", "offline")
    await is_gone(me, "porch camera/**")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("host: 'mqtt://me:hunter2@box'", "`host` is a name or an address alone"),
        ("username: me, password: 24682468", "put it in quotes"),
        ("username: me, password: !hunter2 ", "in quotes"),
        ("username: me, password: *hunter2 ", "in quotes"),
        ("tls: {ca: nowhere.pem}", "nowhere.pem"),
        ("export: ['*']", "no wildcard"),
        ("devices: {a: {keys: {b: {type: Temprature, topic: c}}}}", 'key "b": unknown type "Temprature". Did you mean'),
        ("devices: {a: {keys: {b: {type: Temperature, topic: c, unit: W}}}}", 'cannot convert "W" to °C'),
        ("devices: {a: {keys: {b: {command: c/#}}}}", "wildcard"),
    ],
)
def test_mistakes_in_the_settings_are_named(lab, settings, complaint):
    said = lab.peis("check", lab.write("a.yaml", f"components:\n  a: {{use: mqtt, with: {{{settings}}}}}"), code=1)
    assert complaint in said and "hunter2" not in said and "2468" not in said


class Holder(peis.Component):
    relay = peis.Command("Switch")

    async def run(self):
        await self.relay.set(True)
        await asyncio.Future()


async def test_a_relay_that_is_announced_two_ways_has_one_commander(broker, me):
    broker.pair({"plug": PLUG})
    device = {"identifiers": ["zigbee2mqtt_0x0000000000000001"], "name": "plug"}
    second = {"cmd_t": "zigbee2mqtt/plug/set", "stat_t": "zigbee2mqtt/plug", "val_tpl": "{{ value_json.state }}"}
    broker.send("homeassistant/switch/x/switch/config", second | {"dev": device}, True)
    broker.send("zigbee2mqtt/plug", {"state": "OFF"}, True)
    await asyncio.to_thread(broker.up)
    await is_value(me, "plug/switch", False)
    assert [key for key, port in (await ports_of(me, "plug")).items() if port.get("writable")] == ["state"]
    await me.set("plug/switch", False)
    async with Host() as host:
        holding = asyncio.create_task(host.run("holder", Holder(), links={"relay": "plug/state"}))
        await me.get("plug/@commanded/state", timeout=30)
        with pytest.raises(peis.Refused, match="holder commands plug/state"):
            await me.set("plug/switch", False)
        holding.cancel()
        await asyncio.wait([holding])


async def test_zigbee2mqtt_may_give_each_value_on_a_topic_of_its_own(broker, me):
    broker.pair({"hall": [*THERMOMETER, *BUTTON, exposed("contact", "binary", value_on=False, value_off=True)]})
    broker.send("zigbee2mqtt/bridge/info", {"config": {"advanced": {"output": "attribute"}}}, True)
    for name, payload in (("temperature", "19.5"), ("contact", "false"), ("last_seen", "2020-01-01T00:00:00Z")):
        broker.send(f"zigbee2mqtt/hall/{name}", payload, True)
    await asyncio.to_thread(broker.up)
    await is_value(me, "hall/temperature", 19.5)
    await is_value(me, "hall/open", True)
    assert (await me.get("hall/open")).age > 1e8
    async with me.subscribe("hall/action") as presses:
        broker.send("zigbee2mqtt/hall/action", "single")
        assert (await anext(presses)).value == "single"

    broker.send("zigbee2mqtt/bridge/info", {"config": {"advanced": {"output": "attribute_and_json"}}}, True)
    broker.send("zigbee2mqtt/hall", {"temperature": 21}, True)
    await is_value(me, "hall/temperature", 21)
