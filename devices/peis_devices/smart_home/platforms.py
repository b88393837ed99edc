"""The keys, types and verbs of each of Home Assistant's platforms. A part of an entity has the key `entity/part`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta

import peis
from peis_devices.smart_home.classes import boolean_type, number_class
from peis_devices.values import kind_of

# What some verbs take
Seconds = Annotated[float, Meta(ge=0, le=6553)]
WholeSeconds = Annotated[int, Meta(ge=0)]
Volume = Annotated[float, Meta(ge=0, le=1)]
Flash = Literal["short", "long"]


class Part(NamedTuple):
    type: str
    verbs: Mapping[str, Any] = {}  # each action, with the value that `set` has for it, or None
    unit: str | None = None
    in_room: bool = True


_POWER = {"turn_on": True, "turn_off": False}
_COVER = {
    "": Part("Cover", {"open": "open", "close": "closed", "stop": "stopped"}),
    "position": Part("Aperture"),
}
_TILTING = dict.fromkeys(("open_tilt", "close_tilt", "stop_tilt"))
_VACUUMING = "start", "stop", "pause", "return_to_base", "locate", "clean_spot", "clean_segments", "send_command"
_ARMED = ("home", "away", "night", "vacation", "custom_bypass")
_PERCENT, _TEXT = Part("Quantity", unit="%"), Part("Text")
_PRESSED = Part("Data", dict.fromkeys(("", "press")))

PLATFORMS: dict[str, dict[str, Part]] = {
    "switch": {"": Part("Switch", _POWER)},
    "siren": {"": Part("Siren", _POWER)},
    "light": {
        "": Part("Light", _POWER),
        "brightness": Part("Brightness"),
        "color_temp": Part("ColorTemperature"),
        **dict.fromkeys(("color", "rgb", "rgbw", "rgbww", "hs", "xy"), Part("Color")),
        "white": _PERCENT,
        "effect": _TEXT,
    },
    "cover": _COVER | {"": Part("Cover", {**_COVER[""].verbs, **_TILTING}), "tilt": _PERCENT},
    "valve": _COVER,
    "lock": {"": Part("Locked", {"lock": True, "unlock": False, "open": None})},
    "fan": {
        "": Part("Switch", _POWER),
        "percentage": _PERCENT,
        "oscillation": Part("Flag"),
        **dict.fromkeys(("preset_mode", "direction"), _TEXT),
    },
    "climate": {
        "": Part("Data", dict.fromkeys(_POWER)),
        "mode": Part("ClimateMode"),
        **dict.fromkeys(("setpoint", "setpoint_low", "setpoint_high"), Part("Setpoint")),
        **dict.fromkeys(("fan_mode", "preset_mode", "swing_mode", "swing_horizontal_mode", "action"), _TEXT),
        "temperature": Part("Temperature"),
        "humidity": Part("Humidity", unit="%"),
        "target_humidity": _PERCENT,
    },
    "humidifier": {
        "": Part("Switch", _POWER),
        **dict.fromkeys(("mode", "action"), _TEXT),
        "humidity": Part("Humidity", unit="%"),
        "target_humidity": _PERCENT,
    },
    "water_heater": {
        "": Part("Data", dict.fromkeys(_POWER)),
        "mode": _TEXT,
        "setpoint": Part("Setpoint", in_room=False),
        "temperature": Part("Temperature", in_room=False),
    },
    "alarm_control_panel": {
        "": Part(
            "AlarmState", {"disarm": "disarmed", **{f"arm_{each}": f"armed_{each}" for each in _ARMED}, "trigger": None}
        )
    },
    "vacuum": {
        "": Part("VacuumState", dict.fromkeys(_VACUUMING)),
        "battery": Part("Battery"),
        "fan_speed": _TEXT,
    },
    "lawn_mower": {"": Part("MowerState", dict.fromkeys(("start_mowing", "pause", "dock", "stop")))},
    "select": {"": _TEXT},
    "text": {"": _TEXT},
    "button": {"": _PRESSED},
    "scene": {"": Part("Data", dict.fromkeys(("", "turn_on")))},
    "event": {"": Part("Button")},
    "device_automation": {"": Part("Button")},
    "tag": {"": Part("Tag")},
    "device_tracker": {"": _TEXT, "location": Part("Data")},
    "notify": {"": Part("Data", dict.fromkeys(("", "send_message")))},
    "infrared": {"": Part("Data", {"": None})},
    **{each: {"": _TEXT} for each in ("date", "time", "datetime")},
}


def typed(platform: str, entity: str, name: str = "") -> dict[str, Any]:
    """Return the fields of the feature that is this part of an entity."""
    part = PLATFORMS[platform][name]
    return {
        "key": f"{entity}/{name}" if name else entity,
        "type": part.type,
        "kind": kind_of(peis.Component.ontology.shape(part.type)),
        "unit": part.unit,
        "in_room": part.in_room,
        "guess": "" if part.in_room else "it is the water's",
        "event": part.type == "Button",
    }


def driven(platform: str, orders: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields that make an entity obey, given the order for each verb, or None where it has none."""
    verbs = PLATFORMS[platform][""].verbs
    actions = {verb: order for verb, order in orders.items() if order}
    values = {verbs[verb]: order for verb, order in actions.items() if verbs[verb] is not None}
    is_one_way = (True in values) != (False in values)
    return {"orders": {} if is_one_way else values, "actions": actions}


class Hints(NamedTuple):
    """What an entity says of itself, for the platforms whose type depends on that."""

    key: str
    name: str = ""  # for people, without its device's
    device_class: str | None = None
    unit: str | None = None
    state_class: str | None = None
    category: str | None = None  # `config` or `diagnostic`


def typed_sensor(hints: Hints) -> dict[str, Any]:
    if hints.key in ("action", "click"):
        return typed("event", hints.key)
    is_diagnostic = hints.category == "diagnostic"
    found = number_class(hints.key, hints.unit, hints.device_class, title=hints.name, diagnostic=is_diagnostic)
    if hints.unit or hints.state_class or found["type"] != "Quantity":
        return {"key": hints.key, "kind": "number", **found}
    if hints.device_class == "enum":
        return typed("text", hints.key)
    return {"key": hints.key, "type": "Data", "kind": "any"}


def typed_number(hints: Hints) -> dict[str, Any]:
    found = number_class(hints.key, hints.unit, hints.device_class, title=hints.name, settable=True)
    return {"key": hints.key, "kind": "number", **found}


def typed_binary_sensor(hints: Hints) -> dict[str, Any]:
    """The type `Locked` is the one that is true when Home Assistant says off."""
    type = "Open" if hints.key == "contact" else boolean_type(hints.device_class)
    return {"key": hints.key, "type": "Locked" if hints.device_class == "lock" else type, "kind": "boolean"}


def typed_switch(hints: Hints, on: Any, off: Any) -> dict[str, Any]:
    """A switch that is a device's setting is a `Flag` with no verbs, so that `turn_on` means its relay."""
    found = typed("switch", hints.key) | driven("switch", {"turn_on": on, "turn_off": off})
    return found | {"type": "Flag", "actions": {}} if hints.category or "child_lock" in hints.key else found
