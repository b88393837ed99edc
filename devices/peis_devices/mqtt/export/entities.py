"""A component's outputs, writable tuples and actions, as entities for Home Assistant."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import peis
from peis_devices.smart_home.classes import device_class
from peis_devices.values import kind_of

_KINDS = {"boolean": "boolean", "number": "number", "integer": "number", "string": "text"}


@dataclass
class Exported:
    key: str
    platform: str
    config: dict[str, Any] = field(default_factory=dict)
    has_state: bool = True
    takes: str | None = None  # the kind of value that a command gives; "nothing" for an action


def of_component(
    bridge: peis.Component, outputs: list[dict[str, Any]], interface: dict[str, Any]
) -> Iterator[Exported]:
    """What has no simple value, such as an image, is left out."""
    ports, writable = {port["key"]: port for port in outputs}, interface["writable"]
    for key in ports | writable:
        port, schema = ports.get(key, {}), writable.get(key, {})
        type = port.get("type", "")
        unit = bridge.ontology.unit(type) or port.get("properties", {}).get("unit")
        kind = "text" if "enum" in schema else _KINDS.get(str(schema.get("type")))
        if port.get("event"):
            yield Exported(key, "device_automation", {"automation_type": "trigger", "type": "action", "subtype": key})
        elif kind == "boolean":
            yield Exported(key, "switch", takes=kind)
        elif kind == "number":
            bounds = {"min": schema.get("minimum", -1e9), "max": schema.get("maximum", 1e9), "mode": "box"}
            step = 1 if schema["type"] == "integer" else 0.001
            yield Exported(key, "number", bounds | {"step": step, "unit_of_measurement": unit}, takes=kind)
        elif "enum" in schema:
            options = schema["enum"]
            takes = "text" if isinstance(options[0], str) else "number"
            yield Exported(key, "select", {"options": list(map(str, options))}, takes=takes)
        elif kind == "text":
            yield Exported(key, "text", takes=kind)
        elif (kind := kind_of(bridge.ontology.shape(type))) != "any":
            classes = (device_class(each, boolean=kind == "boolean") for each in bridge.ontology.lineage(type))
            config = {"device_class": next(filter(None, classes), None), "unit_of_measurement": unit}
            yield Exported(key, "binary_sensor" if kind == "boolean" else "sensor", config)
    for key, schema in interface["actions"].items():
        if not schema["required"]:
            yield Exported(key, "button", has_state=False, takes="nothing")


def of_task() -> list[Exported]:
    return [Exported("active", "switch", takes="boolean"), Exported("state", "sensor"), Exported("reason", "sensor")]
