"""Robot vacuums and lawn mowers."""

from collections.abc import Iterator
from typing import Any

from peis_devices.mqtt.entities import readings
from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.features import Known, MqttFeature, Order, as_json
from peis_devices.smart_home.platforms import driven

_STATES = "docked", "paused", "returning", "idle", "error"
_VERBS = {
    "return_home": "return_to_base",
    **{each: each for each in ("start", "stop", "pause", "locate", "clean_spot")},
}


def vacuum(e: Entity) -> Iterator[MqttFeature]:
    e.one_of("schema", "state")
    abilities = e.choices("supported_features", "start", "stop", "return_home", "clean_spot")

    def send_command(known: Known, command: str, params: dict[str, Any] | None = None) -> list[Order | None]:
        return [e.order(command if params is None else as_json({"command": command} | params), "send_command_topic")]

    def clean_segments(known: Known, segments: list[str | int]) -> list[Order | None]:
        ids = list(map(str, segments))
        topic, template = "clean_segments_command_topic", "clean_segments_command_template"
        return [e.order(as_json(ids), topic, template, variables={"value": ids})]

    verbs = [_VERBS[each] for each in abilities if each in _VERBS]
    orders: dict[str, Any] = {verb: e.order(e.payload(f"payload_{verb}", verb)) for verb in verbs}
    orders["clean_segments"] = e.plan(clean_segments, "clean_segments_command_topic")
    if "send_command" in abilities:
        orders["send_command"] = e.plan(send_command, "send_command_topic")
    sources = e.sources(readings.in_field("state", readings.among((*_STATES, "cleaning"))))
    yield e.feature("", sources, **driven("vacuum", orders))
    if "battery" in abilities:
        yield e.feature("battery", e.sources(readings.in_field("battery_level", readings.number())))
    if "fan_speed" in abilities or e.text("set_fan_speed_topic"):
        speeds = e.choices("fan_speed_list")
        can_set = speeds and "fan_speed" in abilities
        command = e.setter("fan_speed", "set_fan_speed_topic", None, "state_topic") if can_set else None
        read = readings.in_field("fan_speed", lambda said, _: None if said == "None" else said)
        yield e.feature("fan_speed", e.sources(read), command=command, choices=speeds)


def lawn_mower(e: Entity) -> Iterator[MqttFeature]:
    named = readings.among((*_STATES, "mowing"))

    def read(said: str, known: Known) -> Any:
        return None if said.lower() == "none" else named(said, known)

    verbs = "start_mowing", "pause", "dock", "stop"
    orders = {verb: e.order(verb, f"{verb}_command_topic", f"{verb}_command_template") for verb in verbs}
    sources = e.sources(read, "activity_state_topic", "activity_value_template")
    yield e.feature("", sources, **driven("lawn_mower", orders))
