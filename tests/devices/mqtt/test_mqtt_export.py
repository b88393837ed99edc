"""What we export, as a broker and a real Home Assistant take it."""

import asyncio
import json
import re

import pytest
from broker import PLUG, Broker
from home_assistant import HomeAssistant
from lab import eventually, is_value, state_is, until
from peis_devices.mqtt import Mqtt
from peis_devices.mqtt.export import Export

import peis
from peis.runtime.component.host import Host
from peis.testing import Ecology

PANEL = """
    import math
    from typing import Literal

    import peis

    class Panel(peis.Component):
        note = peis.Writable(str, default="hello")
        level = peis.Writable(float, default=3e12)
        mode = peis.Writable(Literal["none", "eco", 2], default="none")
        far = peis.Output("Distance")
        said = peis.Output("Text")

        def setup(self):
            self.presses = 0
            shapes = {"number": 1.5, "boolean": True, "text": "x" * 300}
            names = [name for name in self.ontology.types if str(self.ontology.shape(name)) in shapes]
            self.all = {self.add(f"a{name}", peis.Output(name)): shapes[self.ontology.shape(name)] for name in names}

        async def run(self):
            for output, value in self.all.items():
                output.put(value)
            self.said.put("")
            self.far.put(2)
            await super().run()

        @peis.action
        async def measure(self, metres: str = "inf"):
            self.far.put(float(metres))
            self.presses += 1
            self.me.put("presses", self.presses)
"""


@pytest.mark.timeout(400)
async def test_home_assistant_accepts_all_that_we_export_through_restarts(lab, me):
    home = await asyncio.to_thread(HomeAssistant, lab)
    broker = Broker(lab, namespace=home.namespace)
    await asyncio.to_thread(home.connect_mqtt, broker.port)
    lab.write("panel.py", PANEL)
    await asyncio.to_thread(broker.up, {"panel": {"use": "panel:Panel"}}, export=["panel"])

    def states():
        found = {each["entity_id"]: each for each in home.http("GET", "/api/states")}
        return {name.replace("panel_", "", 1): each for name, each in found.items() if ".panel_" in name}

    async def shows(entity, state):
        await eventually(lambda: states().get(entity, {}).get("state") == state)

    async def call(service, key, **data):
        await asyncio.to_thread(home.call, service, f"{service.partition('.')[0]}.panel_{key}", **data)

    outputs = (await until(me, "panel/@functionality"))["functionality"]["outputs"]
    count = sum(port["key"].startswith("a") for port in outputs)
    assert count > 40
    await eventually(
        lambda: sum(".a" in name and each["state"][:2] != "un" for name, each in states().items()) >= count
    )
    kept = {name: each["attributes"].get("state_class") for name, each in states().items()}
    assert (kept["sensor.aenergy"], kept["sensor.apower"], kept["sensor.atext"]) == (
        "total_increasing",
        "measurement",
        None,
    )
    await shows("number.level", "3000000000000.0")
    await shows("select.mode", "(none)")
    await call("select.select_option", "mode", option="2")
    await is_value(me, "panel/mode", 2)

    for odd in ("inf", "-inf", "nan"):
        await me.call("panel/measure", {"metres": "2"})
        await shows("sensor.far", "2.0")
        await me.call("panel/measure", {"metres": odd})
        await shows("sensor.far", "unknown")
    await call("text.set_value", "note", value="")
    await is_value(me, "panel/note", "")
    await shows("text.note", "")

    async def works_again(presses):
        await me.set("panel/level", presses)
        await shows("number.level", f"{presses}.0")
        await shows("text.note", "")
        await call("button.press", "measure")
        await is_value(me, "panel/presses", presses)

    await works_again(7)
    logs = [home.process]
    await asyncio.to_thread(home.stop)
    await asyncio.to_thread(home.start)
    await works_again(8)
    complaints = [line for each in (*logs, home.process) for line in each.output().splitlines()]
    assert not [line for line in complaints if re.search("(WARNING|ERROR).*(mqtt|sensor|panel)", line)]

    await asyncio.to_thread(broker.stop)
    await shows("text.note", "unavailable")
    await asyncio.to_thread(broker.start)
    await works_again(9)

    home.namespace.cut(broker.port)
    await me.set("panel/level", 0)
    await state_is(me, "bridge", "waiting")
    home.namespace.cut()
    await works_again(10)


async def test_the_will_of_a_broken_connection_does_not_outlast_the_next_one(lab, me):
    broker = Broker(lab)
    await asyncio.to_thread(broker.up, export=["configurator"])
    status = "peis/default/bridge/state/online"
    await eventually(lambda: broker.got(status) == ["online"])
    broker.send(status, "offline", retain=True)
    await eventually(lambda: broker.got(status) == ["online", "online"])


LAMP = """
    import peis

    class Lamp(peis.Component):
        on = peis.Writable(bool, default=False)
        level = peis.Writable(float, default=1, min=0, max=9)
        heat = peis.Output("Temperature", room="den")

        async def run(self):
            self.heat.put(30)
            await super().run()

        @peis.action
        async def blink(self):
            self.me.put("blinked", True)
"""
EXPORTING = {"lamp": {"use": "lamp:Lamp"}, "hidden": {"use": "lamp:Lamp"}}, {"glow": {"want": ["Temperature"]}}


def announced(broker):
    configs = map(json.loads, broker.retained("homeassistant/+/+/+/config").values())
    return {f"{each['device']['name']}/{each['name']}": each for each in configs}


async def test_what_is_listed_appears_in_home_assistant_and_obeys_it(lab, me):
    broker = Broker(lab)
    lab.write("lamp.py", LAMP)
    broker.send("peis/default/bridge/set/component/lamp/level", "7", True)
    broker.pair({"plug": PLUG})
    broker.announce("sensor", "nosy", "all", stat_t="+/+/#")
    up = await asyncio.to_thread(broker.up, *EXPORTING, export=["lamp", "glow", "plug/state"])
    wanted = {
        "lamp/on",
        "lamp/level",
        "lamp/heat",
        "lamp/blink",
        "glow/active",
        "glow/state",
        "glow/reason",
        "plug/state",
    }
    await eventually(lambda: announced(broker).keys() == wanted)
    entities = announced(broker)
    assert (entities["lamp/heat"]["device_class"], entities["lamp/heat"]["unit_of_measurement"]) == (
        "temperature",
        "°C",
    )

    async def shows(entity, text):
        topics = [entities[entity]["state_topic"], *(each["topic"] for each in entities[entity]["availability"])]
        await eventually(lambda: [broker.retained(topic).get(topic) for topic in topics] == [text, "online", "online"])

    await shows("lamp/heat", "30")
    assert entities["lamp/level"]["command_topic"] == "peis/default/bridge/set/component/lamp/level"
    broker.send(entities["lamp/level"]["command_topic"], "8", retain=True)
    for entity, payload in (("lamp/on", "ON"), ("lamp/blink", "PRESS"), ("glow/active", "ON"), ("plug/state", "ON")):
        broker.send(entities[entity]["command_topic"], payload)
    await shows("lamp/on", "ON")
    await shows("glow/state", "running")
    await is_value(me, "lamp/blinked", True)
    assert (await me.get("lamp/level")).value == 1

    broker.heard.clear()
    await asyncio.to_thread(broker.stop)
    assert (await state_is(me, "plug", "waiting"))["reason"] == "the broker is out of reach"
    await asyncio.to_thread(broker.start)
    await state_is(me, "plug")
    await eventually(lambda: announced(broker).keys() == wanted)
    await shows("lamp/on", "ON")
    broker.send(entities["lamp/level"]["command_topic"], "3")
    await is_value(me, "lamp/level", 3)
    broker.send("zigbee2mqtt/plug", {"state": "OFF"})
    await shows("plug/state", "OFF")
    listed = {t.owner for t in await me.find("*/@functionality")}
    assert listed == {"bridge", "configurator", "lamp", "hidden", "plug", "nosy"}, "nothing loops back"

    for export, left in ((["lamp/on"], {"lamp/on"}), ([], set())):
        up.terminate()
        await asyncio.to_thread(up.wait)
        assert set(broker.retained("peis/+/+/state/online").values()) == {"offline"}
        up = await asyncio.to_thread(broker.up, *EXPORTING, export=export)
        await eventually(lambda left=left: announced(broker).keys() == left)
    await eventually(lambda: not broker.retained("#"))


class Dial(peis.Component):
    level = peis.Writable(float, default=20, saved=False)


async def test_a_new_state_is_sent_without_a_look_at_every_topic(lab, me, monkeypatch):
    broker, topic, looks = Broker(lab), "peis/default/bridge/state/component/dial/level", []
    async with Host() as host:
        ecology, clear_unwanted = Ecology(me, host), Export._clear_unwanted
        monkeypatch.setattr(Export, "_clear_unwanted", lambda self: looks.append(self) or clear_unwanted(self))
        await ecology.add("dial", Dial())
        await ecology.add("bridge", Mqtt(host="127.0.0.1", port=broker.port, export=["dial"]))
        for level in range(21, 31):
            await me.set("dial/level", level)
            await eventually(lambda level=level: level in map(float, broker.got(topic)))
        await ecology.remove("bridge")
    assert 0 < len(looks) < 8
