"""Zigbee2MQTT's own list of devices, `bridge/devices`."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

import peis
from peis_devices.mqtt.features import (
    AnnouncedDevice,
    Availability,
    MqttFeature,
    Order,
    Signal,
    TopicField,
    check_topic,
    word,
)
from peis_devices.roster import check_name
from peis_devices.smart_home.classes import boolean_type, is_elsewhere, is_secret, number_class
from peis_devices.smart_home.features import switching
from peis_devices.smart_home.platforms import driven

_PUBLISHED, _SETTABLE, _GETTABLE = 1, 2, 4
_STATES = {"light": "Light", "switch": "Switch", "fan": "Switch", "lock": "Locked"}
_COVER = {"open": "open", "close": "closed", "closed": "closed", "stop": "stopped"}


class _Expose(Struct):
    type: str
    name: str = ""
    property: str | None = None
    access: int = 0
    category: str | None = None
    unit: str | None = None
    value_min: float | None = None
    value_max: float | None = None
    value_on: Any = True
    value_off: Any = False
    values: list[Any] = []
    features: "list[_Expose]" = []


class _Definition(Struct):
    exposes: list[_Expose] = []


class _Device(Struct):
    ieee_address: str
    friendly_name: str
    type: str = ""
    disabled: bool = False
    definition: _Definition | None = None


class _Section(Struct):
    output: str | None = None


class _Settings(Struct):
    advanced: _Section = msgspec.field(default_factory=_Section)
    experimental: _Section = msgspec.field(default_factory=_Section)  # where `output` was in early versions


class Info(Struct):
    """Its `bridge/info`."""

    config: _Settings = msgspec.field(default_factory=_Settings)

    @property
    def is_by_attribute(self) -> bool:
        """Whether it gives each value on a topic of its own, in place of JSON."""
        return (self.config.advanced.output or self.config.experimental.output) == "attribute"


def announcement(base: str, entry: object, is_by_attribute: bool = False) -> AnnouncedDevice | None:
    device = msgspec.convert(entry, _Device)
    if device.type == "Coordinator" or device.disabled:
        return None
    topic = check_topic(f"{base}/{check_name(device.friendly_name)}")
    signals = (Signal(TopicField(each, ("state",))) for each in (f"{base}/bridge/state", f"{topic}/availability"))
    availability = Availability(tuple(signals))
    leaves = list(_leaves(device.definition.exposes if device.definition else []))
    features = [_feature(topic, group, each) for group, each in leaves]
    if is_by_attribute:
        features = [replace(each, sources=_apart(each)) for each in features]
    if asked := {each.property: "" for _, each in leaves if each.access & _GETTABLE and each.category != "config"}:
        ask = Order(f"{topic}/get", msgspec.json.encode(asked).decode())
        features.append(MqttFeature("refresh", "Data", "any", actions={"": ask}))
    features = [replace(each, availability=availability) for each in features]
    return AnnouncedDevice((device.ieee_address.lower(),), device.friendly_name, tuple(features), rank=1)


def _apart(feature: MqttFeature) -> tuple[TopicField, ...]:
    """A value with parts, such as a colour, is spread over several topics, and is not read."""
    places = [(each.topic, each.path[0]) for each in feature.sources if each.path and feature.kind != "any"]
    return tuple(TopicField(check_topic(f"{topic}/{name}")) for topic, name in places)


def _leaves(exposes: list[_Expose], group: str = "") -> Iterator[tuple[str, _Expose]]:
    for each in exposes:
        if not each.property:
            yield from _leaves(each.features, group or each.type)
        elif not _has_secret(each):
            yield group, each


def _has_secret(expose: _Expose) -> bool:
    return is_secret(expose.property or "") or any(map(_has_secret, expose.features))


def _feature(topic: str, group: str, expose: _Expose) -> MqttFeature:
    assert expose.property
    name, settable = expose.name or expose.property, bool(expose.access & _SETTABLE)
    sources = (TopicField(topic, (expose.property,)),) if expose.access & _PUBLISHED else ()
    command = Order(f"{topic}/set", field=expose.property)
    plain = MqttFeature(
        peis.escape(expose.property), "Data", "any", sources=sources, command=command if settable else None
    )

    def order(value: Any) -> Order:
        return replace(command, value=value)

    if name in ("action", "click") and not settable:
        return replace(plain, type="Button", kind="text", event=True)
    if (group, name) == ("cover", "state"):
        ways = driven("cover", {verb: order(verb.upper()) for verb in ("open", "close", "stop")})
        return replace(plain, type="Cover", kind="text", words=_COVER, command=None, **ways)
    match expose.type:
        case "binary":
            return _binary(
                replace(plain, kind="boolean", command=None),
                group,
                name,
                expose,
                order(expose.value_on),
                order(expose.value_off),
            )
        case "numeric":
            return _number(
                replace(plain, kind="number", bounds=(expose.value_min, expose.value_max)), group, name, expose
            )
        case "enum" if expose.values and all(type(each) is int for each in expose.values):
            return replace(plain, type="Quantity", kind="number", choices=tuple(expose.values))
        case "enum":
            is_button = settable and len(expose.values) == 1
            return replace(
                plain,
                type="ClimateMode" if name == "system_mode" else "Text",
                kind="text",
                orders={str(each): order(each) for each in expose.values} if settable else {},
                actions={"": order(expose.values[0])} if is_button else {},
            )
        case "text":
            return replace(plain, type="Text", kind="text")
    return replace(plain, type="Color") if name in ("color_xy", "color_hs") else plain


def _binary(plain: MqttFeature, group: str, name: str, expose: _Expose, on: Order, off: Order) -> MqttFeature:
    words = {word(expose.value_on): True, word(expose.value_off): False}
    if name == "contact" and "contact" in plain.key:  # true means closed
        words = {"true": False, "false": True} if isinstance(expose.value_on, bool) else words
        return replace(plain, key=plain.key.replace("contact", "open"), type="Open", words=words)
    if not expose.access & _SETTABLE:
        type = boolean_type(name)  # of a `window`, we cannot tell which way is open
        return replace(plain, type="Flag" if type == "Open" else type, words=words)
    type = _STATES.get(group or "switch", "Flag") if "state" in plain.key and name == "state" else "Flag"
    verbs = {"Flag": None, "Locked": ("lock", "unlock")}.get(type, ("turn_on", "turn_off"))
    return replace(plain, type=type, words=words, **switching(on, off, verbs))


def _number(plain: MqttFeature, group: str, name: str, expose: _Expose) -> MqttFeature:
    match group, name:
        case "light", "brightness":
            return replace(plain, type="Brightness", span=(0, expose.value_max or 254))
        case "light", "color_temp":
            return replace(plain, type="ColorTemperature")
        case "cover", "position":
            return replace(plain, type="Aperture")
    settable, diagnostic = bool(expose.access & _SETTABLE), expose.category == "diagnostic"
    typed = number_class(name, expose.unit, settable=settable, diagnostic=diagnostic)
    return replace(plain, **typed | {"in_room": typed["in_room"] and not is_elsewhere(typed["type"], plain.key)})
