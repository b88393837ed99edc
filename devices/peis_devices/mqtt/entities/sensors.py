"""The platforms that only report."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import peis
from peis_devices.mqtt.entities import readings
from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.features import NOTHING, Known, MqttFeature, Read
from peis_devices.smart_home.platforms import typed_binary_sensor, typed_sensor


def sensor(e: Entity) -> Iterator[MqttFeature]:
    read: Read | None = None  # as its type says, which may be the user's
    if choices := e.choices("options"):
        read = readings.among(choices)
    elif e.hints.device_class in ("timestamp", "uptime", "date"):
        read = _moment(is_date=e.hints.device_class == "date")
    elif "suggested_display_precision" in e.options or e.hints.device_class not in (None, "enum"):
        read = readings.number()
    sources = e.sources(read, "state_topic", "value_template", falls_back=False)
    yield e.feature("", sources, **typed_sensor(e.hints), expire_after=_seconds(e, "expire_after"))


def _moment(is_date: bool) -> Read:
    def read(said: str, known: Known) -> str | None:
        try:
            moment = datetime.fromisoformat(said)
            if is_date:
                return moment.date().isoformat()
            if moment.tzinfo:
                return moment.astimezone(UTC).isoformat(timespec="seconds")
        except (ValueError, OverflowError):
            return None
        raise peis.Invalid("it has no time zone")

    return read


def _seconds(e: Entity, name: str) -> float | None:
    return seconds if (seconds := e.number(name, 0)) > 0 else None


def binary_sensor(e: Entity) -> Iterator[MqttFeature]:
    typed = typed_binary_sensor(e.hints)
    is_lock = typed["type"] == "Locked"
    sources = e.sources(readings.on_off(e, inverted=is_lock), "state_topic", "value_template")
    off_delay = None if is_lock else _seconds(e, "off_delay")
    yield e.feature("", sources, **typed, off_delay=off_delay, expire_after=_seconds(e, "expire_after"))


def event(e: Entity) -> Iterator[MqttFeature]:
    kinds = e.choices("event_types")
    kind = readings.in_field("event_type", readings.among(kinds) if kinds else readings.text)

    def read(said: str, known: Known) -> Any:
        return NOTHING if said == "None" else kind(said, known)

    yield e.feature("", e.sources(read, "state_topic", "value_template", falls_back=False))


def device_automation(e: Entity) -> Iterator[MqttFeature]:
    """A device has a trigger for each kind of press, and they share a topic."""
    payload = e.text("payload")

    def read(said: str, known: Known) -> Any:
        if not payload:
            return said or e.text("subtype") or NOTHING
        return e.payload("subtype", payload) if said == payload else NOTHING

    yield e.feature("", e.sources(read, "topic", "value_template", falls_back=False))


def tag(e: Entity) -> Iterator[MqttFeature]:
    def read(said: str, known: Known) -> Any:
        return said.strip() or NOTHING

    yield e.feature("", e.sources(read, "topic", "value_template", falls_back=False), kind="text", event=True)


def device_tracker(e: Entity) -> Iterator[MqttFeature]:
    places = {e.payload("payload_reset", "None"): None}
    places |= {e.payload(f"payload_{each}", each): each for each in ("not_home", "home")}  # type: ignore[misc]

    def place(said: str, known: Known) -> Any:
        return places.get(said, said) if said.strip() else NOTHING

    def location(said: str, known: Known) -> Any:
        fields = readings.whole_object(said)
        found = {name: fields.get(name) for name in ("latitude", "longitude")}
        if not found.keys() & fields.keys():
            return NOTHING
        return found if all(isinstance(each, int | float) for each in found.values()) else None

    yield e.feature("", e.sources(place, "state_topic", "value_template"))
    yield e.feature("location", e.sources(location, "json_attributes_topic", "json_attributes_template"))
