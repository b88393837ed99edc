"""Asks a real Home Assistant, and writes its schemas and its answers. `make home-assistant-answers` runs this."""

import asyncio
import dataclasses
import importlib
import json
import logging
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import jinja2.sandbox
import paho.mqtt.client as paho
import probatio
from homeassistant import auth, bootstrap, config_entries, const, core, loader
from homeassistant.components import mqtt
from homeassistant.components.mqtt import abbreviations, device_trigger, schemas
from homeassistant.helpers import device_registry, entity_registry, template
from homeassistant.setup import async_setup_component

from differential import TABLE, expressions, save, services
from differential.cases import COMMON, Case, cases_of
from differential.scripts import FADE, SCRIPTS

PORT = 1883
_SCHEMAS = {
    "device_automation": {"device_automation": "device_trigger.TRIGGER_DISCOVERY_SCHEMA"},
    "infrared": {f"infrared {each}": f"infrared.{each.upper()}_SCHEMA" for each in ("emitter", "receiver")},
    "light": {f"light {each}": f"light.DISCOVERY_SCHEMA_{each.upper()}" for each in ("basic", "json", "template")},
}


def discovery_schemas():
    found = {}
    for platform in mqtt.const.SUPPORTED_COMPONENTS:
        for script, path in _SCHEMAS.get(platform, {platform: f"{platform}.DISCOVERY_SCHEMA"}).items():
            module, name = path.split(".")
            found[script] = options_of(getattr(importlib.import_module(f"{mqtt.__name__}.{module}"), name))
    return found


def options_of(schema):
    """Return each option's default if that is true or false, "required", or else None."""
    while not isinstance(getattr(schema, "schema", None), dict):
        schema = next(each for each in schema.validators if hasattr(each, "schema") or hasattr(each, "validators"))
    options = {}
    for marker in sorted(schema.schema, key=str):
        default = marker.default() if callable(getattr(marker, "default", None)) else None
        options[str(marker)] = (
            "required" if isinstance(marker, probatio.Required) else default if isinstance(default, bool) else None
        )
    return options


async def started(folder):
    """Start only the MQTT integration, with no web server."""
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config.skip_pip = True
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    hass.config.components.update({"http", "file_upload", "websocket_api", "repairs"})
    for each in ("homeassistant", "tag"):
        assert await async_setup_component(hass, each, {})
    await hass.async_start()
    versions = {"version": mqtt.const.CONFIG_ENTRY_VERSION, "minor_version": mqtt.const.CONFIG_ENTRY_MINOR_VERSION}
    unused = {"unique_id": None, "options": {}, "discovery_keys": {}, "subentries_data": None}
    data = {"broker": "127.0.0.1", "port": PORT, "protocol": "5"}
    entry = config_entries.ConfigEntry(domain="mqtt", title="test", source="user", data=data, **versions, **unused)
    await hass.config_entries.async_add(entry)
    return hass


class Rig:
    """Takes all cases through their steps together, and waits after each step until both ways are quiet."""

    def __init__(self, hass):
        self.hass, self.sent, self.events = hass, defaultdict(list), defaultdict(list)
        self._loop, self._echo, self._count = asyncio.get_running_loop(), asyncio.Event(), 0
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        self.client.on_message = lambda _, __, message: self._loop.call_soon_threadsafe(self._note, message)
        self.client.connect("127.0.0.1", PORT)
        self.client.subscribe("#", options=paho.SubscribeOptions(qos=2, noLocal=True, retainAsPublished=True))
        self.client.loop_start()

    def _note(self, message):
        if message.topic == f"back/{self._count}":
            self._echo.set()
        case, _, topic = message.topic.partition("/")
        expiry = getattr(message.properties, "MessageExpiryInterval", None)
        how = [
            name for name, is_so in (("retained", message.retain), ("qos", message.qos), ("expiry", expiry)) if is_so
        ]
        self.sent[case].append([topic, message.payload.decode("latin-1"), *how])

    async def _there(self, message):
        await mqtt.async_publish(self.hass, f"back/{message.payload}", "")

    async def quiet(self, topic="there"):
        self._count += 1
        self._echo.clear()
        for _ in range(120):
            self.client.publish(topic, str(self._count))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._echo.wait(), 1)
                return await self.hass.async_block_till_done()
        raise TimeoutError

    async def subscribed(self):
        """Home Assistant subscribes in batches, so one more subscription shows when the earlier ones stand."""
        for _ in range(2):
            await asyncio.sleep(1)
            topic = f"there/{self._count}"
            await mqtt.async_subscribe(self.hass, topic, self._there)
            await self.quiet(topic)

    async def _entity(self, case):
        """Return None if Home Assistant has refused the announcement, and True if it is no entity."""
        [entry] = self.hass.config_entries.async_entries("mqtt")
        device = device_registry.async_get(self.hass).async_get_device_by_identifier(("mqtt", case.id), entry.entry_id)

        def note(value):
            self.events[case.id].append(value)

        if case.platform == "tag":
            self.hass.bus.async_listen(
                "tag_scanned", core.callback(lambda e: e.data["device_id"] == device.id and note(e.data["tag_id"]))
            )
            return device and True
        if case.platform == "device_automation":
            for trigger in await device_trigger.async_get_triggers(self.hass, device.id) if device else ():
                subtype = trigger["subtype"]
                action = core.callback(
                    lambda run, context=None, subtype=subtype: note(
                        subtype if "payload" in case.options else run["trigger"]["payload"] or subtype
                    )
                )
                await device_trigger.async_attach_trigger(self.hass, trigger, action, {"trigger_data": {}})
            return device and True
        if not (entity_id := entity_registry.async_get(self.hass).async_get_entity_id(case.platform, "mqtt", case.id)):
            return None
        entity = self.hass.data["entity_components"][case.platform].get_entity(entity_id)
        if entity and case.platform == "event":
            is_new = core.callback(
                lambda data: (
                    data["entity_id"] == entity_id
                    and data["old_state"]
                    and data["new_state"]
                    and "unavailable" not in (data["old_state"].state, data["new_state"].state)
                    and data["old_state"].state != data["new_state"].state
                )
            )
            self.hass.bus.async_listen(
                "state_changed", core.callback(lambda e: note(e.data["new_state"].attributes["event_type"])), is_new
            )
        elif entity and case.script == "infrared receiver":
            entity.async_subscribe_received_signal(core.callback(lambda signal: note(dataclasses.asdict(signal))))
        return entity or True

    async def answers(self, cases):
        """Return, for each case, what is known at first and what each step changes."""
        for case in cases:
            self.client.publish(*case.announcement(abbreviations.ABBREVIATIONS))
        await self.subscribed()
        entities = {case.id: await self._entity(case) for case in cases}
        await self.subscribed()
        steps = {case.id: [None, *case.steps] for case in cases}
        found = {case.name: [] if entities[case.id] else None for case in cases}
        known = defaultdict(dict)
        for number in range(max(map(len, steps.values()))):
            active = [case for case in cases if entities[case.id] and number < len(steps[case.id])]
            await asyncio.gather(*(self._take(case, entities[case.id], steps[case.id][number]) for case in active))
            await self.quiet()
            await self.quiet()
            for case in active:
                state = self.hass.states.get(getattr(entities[case.id], "entity_id", ""))
                before, known[case.id] = known[case.id], services.values_of(case.platform, state, case.options)
                now = known[case.id]
                change = {part: now.get(part) for part in sorted(before | now) if before.get(part) != now.get(part)}
                happened = {">": self.sent.pop(case.id, None), "!": self.events.pop(case.id, None)}
                found[case.name].append(change | {mark: each for mark, each in happened.items() if each})
        for case in cases:
            self.client.publish(case.announcement({})[0], "")
        await self.subscribed()
        return json.loads(json.dumps(found))

    async def _take(self, case, entity, step):
        if step and step[0] in ("hear", "fade"):
            self.client.publish(*case.message(*step[1:]))
            await asyncio.sleep(FADE if step[0] == "fade" else 0)
        elif step and entity is not True:
            with suppress(Exception):  # to refuse is to send nothing
                await services.command(self.hass, entity, step, case.options)


def by_section(case, answers):
    rest, sections = answers[1:], {}
    for name, steps in case.script_by_section.items():
        sections[name], rest = rest[: len(steps)], rest[len(steps) :]
    first = next(iter(sections), None)
    return sections | {first: [answers[0], *sections[first]]}


async def recorded(rig, found, mixtures):
    """Try each option beside the same entity without it, and keep the sections in which it made a difference."""
    cases = [case for script, schema in found.items() for case in cases_of(script, schema, mixtures)]
    controls = {}
    for case in (each for each in cases if each.option):
        control = Case(case.script, "", case.beside, case.option, encoding=case.announced_encoding)
        control.title = f"control {control.digest} {control.encoding}"
        controls[case.name] = control
    tried = await rig.answers([*cases, *{each.name: each for each in controls.values()}.values()])
    for case in (each for each in cases if each.option and tried[each.name]):
        control = controls[case.name]
        mine, theirs = by_section(case, tried[case.name]), by_section(control, tried[control.name])
        case.sections = [name for name in mine if mine[name] != theirs.get(name)]
    matters = {case.name: bool(case.sections) for case in cases}
    for case in (each for each in cases if each.sections is not None):
        steps = case.script_by_section
        if not case.sections:
            case.sections = [name for name in steps if name == "setpoint"] or list(steps)[-1:]
        elif COMMON.fullmatch(case.option):
            case.sections = [min(case.sections, key=lambda name, steps=steps: len(steps[name]))]
    final = await rig.answers(
        [dataclasses.replace(case, title=f"{case.title} again") for case in cases if tried[case.name]]
    )
    return {
        case.name: {
            "digest": case.digest,
            "matters": matters[case.name],
            "sections": case.sections,
            "answers": final.get(f"{case.name} again"),
        }
        for case in cases
    }


def rendered(hass, text):
    """Return None where a template fails."""
    with suppress(Exception):
        return template.Template(text, hass).async_render_with_possible_json_value(expressions.PAYLOAD, None)


def dialect(hass):
    theirs, stock = template.TemplateEnvironment(hass), jinja2.sandbox.ImmutableSandboxedEnvironment()
    kinds = "globals", "filters", "tests"
    return {
        kind: sorted(k for k, v in getattr(theirs, kind).items() if getattr(stock, kind).get(k) is not v)
        for kind in kinds
    }


async def main(folder, mixtures):
    logging.disable()
    hass = await started(folder)
    rig = Rig(hass)
    await mqtt.async_subscribe(hass, "there", rig._there)
    await asyncio.sleep(6)  # until it has subscribed to announcements
    found = discovery_schemas()
    whole_device = options_of(schemas.DEVICE_DISCOVERY_SCHEMA)
    names = sorted({*whole_device, *(option for schema in found.values() for option in schema)})
    table = {"abbreviations": abbreviations.ABBREVIATIONS, "device abbreviations": abbreviations.DEVICE_ABBREVIATIONS}
    table = {name: {short: long for short, long in each.items() if short != long} for name, each in table.items()}
    TABLE.write_text(json.dumps(table | {"options": names}, indent=0, sort_keys=True) + "\n")
    save("schemas.jsonl", found)
    save(
        "templates.jsonl",
        {"version": const.__version__, "dialect": dialect(hass)}
        | {each: rendered(hass, each) for each in expressions.TEMPLATES},
    )
    save(
        "answers.jsonl", await recorded(rig, {script: found[script] for script in found if script in SCRIPTS}, mixtures)
    )
    rig.client.disconnect()
    rig.client.loop_stop()
    await hass.async_stop()


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this in a network namespace"
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "mosquitto.conf")
        settings.write_text(
            f"user root\nlistener {PORT} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\nset_tcp_nodelay true\n"
        )
        with subprocess.Popen(["mosquitto", "-c", settings], stderr=subprocess.DEVNULL) as broker:
            try:
                asyncio.run(main(folder, *map(int, sys.argv[1:] or [2])))
            finally:
                broker.terminate()
