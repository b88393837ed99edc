"""Devices that announce nothing, as the ecology file describes them."""

from typing import Annotated

from msgspec import Meta, Struct

import peis
from peis_devices.mqtt.features import (
    AnnouncedDevice,
    Availability,
    MqttFeature,
    Order,
    Signal,
    TopicField,
    check_topic,
    source,
    word,
)
from peis_devices.roster import check_name
from peis_devices.smart_home.features import switching
from peis_devices.values import BOOLEANS, kind_of

Payload = str | bool | int


class MappedKey(Struct, forbid_unknown_fields=True):
    type: str = "Data"
    topic: str | None = None
    field: str | None = None
    template: str | None = None
    unit: str | None = None
    event: bool | None = None
    on: Payload | None = None
    off: Payload | None = None
    expire_after: Annotated[float, Meta(gt=0)] | None = None
    command: str | None = None
    command_template: str | None = None
    payload: Payload | None = None


class Mapping(Struct, forbid_unknown_fields=True):
    keys: dict[str, MappedKey]
    room: str | int | None = None
    availability: str | None = None
    online: Payload = "online"
    offline: Payload = "offline"


def announcement(bridge: peis.Component, name: str, mapping: Mapping) -> AnnouncedDevice:
    topics = [check_topic(mapping.availability)] if mapping.availability else []
    signals = tuple(Signal(TopicField(each), (word(mapping.online),), (word(mapping.offline),)) for each in topics)
    features = []
    for key, entry in mapping.keys.items():
        try:
            features.append(_feature(bridge, check_name(key), entry, Availability(signals)))
        except peis.Invalid as error:
            raise peis.Invalid(f'device "{name}", key "{key}": {error}') from None
    room = None if mapping.room is None else str(mapping.room)
    return AnnouncedDevice((f"by hand: {name}",), check_name(name), tuple(features), room)


def _feature(bridge: peis.Component, key: str, entry: MappedKey, availability: Availability) -> MqttFeature:
    bridge.ontology.check(entry.type)
    if entry.unit and bridge.ontology.unit(entry.type):
        bridge.ontology.in_unit_of(entry.type, 0, entry.unit)
    if not (entry.topic or entry.command):
        raise peis.Invalid("it needs a `topic` to read or a `command` to write")
    if entry.field and entry.template:
        raise peis.Invalid("it has both `field` and `template`. Keep one.")
    sources = [source(check_topic(entry.topic, wildcards=True), entry.template)] if entry.topic else []
    if entry.field:
        path = tuple(int(step) if step.isdecimal() else step for step in entry.field.split("."))
        sources = [TopicField(each.topic, path) for each in sources]

    def order(value: Payload | None) -> Order:
        return Order(check_topic(entry.command), value, template=entry.command_template)

    kind, ways, words = kind_of(bridge.ontology.shape(entry.type)), {}, {}
    on, off = "ON" if entry.on is None else entry.on, "OFF" if entry.off is None else entry.off
    if kind == "boolean":
        words = BOOLEANS | {word(on): True, word(off): False}
        if (entry.on is None) != (entry.off is None):
            raise peis.Invalid("give both `on` and `off`, or neither")
    if entry.payload is not None:
        ways = {"actions": {"": order(entry.payload)}}
    elif entry.command:
        ways = switching(order(on), order(off), None) if kind == "boolean" else {"command": order(None)}  # type: ignore[dict-item]
    return MqttFeature(
        peis.escape(key),
        entry.type,
        "text" if entry.type == "Tag" else kind,
        sources=tuple(sources),
        event=bridge.ontology.is_a(entry.type, "Button") if entry.event is None else entry.event,
        words=words,
        unit=entry.unit,
        expire_after=entry.expire_after,
        availability=availability,
        **ways,  # type: ignore[arg-type]
    )
