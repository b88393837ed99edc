"""A component's outputs, writable tuples and actions, as entities for Home Assistant."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import peis
from peis_devices.smart_home.classes import device_class
from peis_devices.values import BOOLEANS, as_number, kind_of

_KINDS = {"boolean": "boolean", "number": "number", "integer": "number", "string": "text"}
_UNKNOWN = "None"  # Home Assistant's word
_LONGEST = 255  # of its states
_UNBOUNDED = 1e15


@dataclass
class Exported:
    key: str
    platform: str
    config: dict[str, Any] = field(default_factory=dict)
    has_state: bool = True
    takes: str | None = None  # the kind of value that a command gives; "nothing" for an action
    options: dict[str, Any] = field(default_factory=dict)  # of a select, by how they are shown

    def shown(self, value: Any) -> str:
        """Return the payload for a value. What Home Assistant would refuse is unknown, or its last state would stay."""
        if self.platform == "select":
            return next((text for text, each in self.options.items() if each == value), _UNKNOWN)
        if value is None:
            return "" if self.platform == "text" else _UNKNOWN  # a text has no way to be unknown
        if isinstance(value, bool):
            return "ON" if value else "OFF"
        if isinstance(value, int | float):
            is_within = self.config.get("min", -math.inf) <= value <= self.config.get("max", math.inf)
            return str(value) if math.isfinite(value) and is_within else _UNKNOWN
        return str(value)[:_LONGEST]

    def meant(self, text: str) -> Any:
        """Return the value that a command asks for."""
        if self.options:
            if text not in self.options:
                raise peis.Invalid("it is none of the options")
            return self.options[text]
        if self.takes == "boolean":
            if text.strip().lower() not in BOOLEANS:
                raise peis.Invalid("it is neither ON nor OFF")
            return BOOLEANS[text.strip().lower()]
        return as_number(text) if self.takes == "number" else text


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
            bounds = {"min": _bound(schema, "minimum", -_UNBOUNDED), "max": _bound(schema, "maximum", _UNBOUNDED)}
            step = 1 if schema["type"] == "integer" else 0.001
            yield Exported(
                key, "number", bounds | {"mode": "box", "step": step, "unit_of_measurement": unit}, takes=kind
            )
        elif "enum" in schema:
            # Home Assistant takes "none" for unknown, and ignores a blank.
            options = {
                f"({each})" if str(each).strip().lower() in ("none", "") else str(each): each for each in schema["enum"]
            }
            yield Exported(key, "select", {"options": list(options)}, takes="option", options=options)
        elif kind == "text":
            yield Exported(key, "text", takes=kind)
        elif (kind := kind_of(bridge.ontology.shape(type))) != "any":
            classes = (device_class(each, boolean=kind == "boolean") for each in bridge.ontology.lineage(type))
            config = {"device_class": next(filter(None, classes), None)}
            if kind == "number":  # which Home Assistant then keeps statistics of
                state_class = "total_increasing" if config["device_class"] == "energy" else "measurement"
                config |= {"unit_of_measurement": unit, "state_class": state_class}
            yield Exported(key, "binary_sensor" if kind == "boolean" else "sensor", config)
    for key, schema in interface["actions"].items():
        if not schema["required"]:
            yield Exported(key, "button", has_state=False, takes="nothing")


def _bound(schema: dict[str, Any], name: str, default: float) -> float:
    bound: float = schema.get(name, schema.get(f"exclusive{name.title()}", default))
    return max(-_UNBOUNDED, min(bound, _UNBOUNDED))


def of_task() -> list[Exported]:
    return [Exported("active", "switch", takes="boolean"), Exported("state", "sensor"), Exported("reason", "sensor")]
