"""Blinds, gates and valves."""

from collections.abc import Iterator
from typing import Any

import peis
from peis_devices.mqtt.entities import readings
from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.entities.readings import Span
from peis_devices.mqtt.features import NOTHING, Known, MqttFeature, Order, Plan, Read
from peis_devices.smart_home.platforms import driven

_PERCENT = (0, 100)


def _travel(e: Entity) -> Span:
    return readings.span(e, e.whole("position_closed", 0), e.whole("position_open", 100))


def _position(travel: Span) -> Read:
    return readings.then(readings.number(), lambda number: min(100, max(0, travel.percent(number))))


def _states(e: Entity, *states: str) -> list[tuple[str, str | None]]:
    return [*((e.payload(f"state_{each}", each), each) for each in states), ("None", None)]


def _at(percent: int) -> str:
    return "open" if percent else "closed"


def _fixed(e: Entity, name: str, default: str | None, **how: Any) -> Order | None:
    """A payload of null means that the device cannot do this."""
    payload = e.text(name) if name in e.options else default
    return None if payload is None else e.order(payload, **how)


def _mover(e: Entity, span: Span, topic: str, template: str, variable: str, limits: dict[str, int]) -> Plan | None:
    """A template sees the device's number as `value`, and the percentage as `variable`."""

    def make(known: Known, value: float) -> list[Order | None]:
        return [e.order(round(span.number(value)), topic, template, variables=limits | {variable: int(value)})]

    return e.plan(make, topic, echo=lambda value: span.percent(round(span.number(value))))


def cover(e: Entity) -> Iterator[MqttFeature]:
    travel, slats = _travel(e), readings.span(e, e.whole("tilt_min", 0), e.whole("tilt_max", 100))
    limits = {"position_closed": travel.low, "position_open": travel.high}
    limits |= {"tilt_min": slats.low, "tilt_max": slats.high}
    named = readings.words(*_states(e, "stopped", "opening", "closing", "open", "closed"))
    angle = readings.then(readings.number(), round)

    def state(said: str, known: Known) -> Any:
        if (found := named(said, known)) != "stopped":
            return found
        if e.text("position_topic"):
            return "closed" if known.get("position") == 0 else "open"
        return "closed" if known.get("") in ("closed", "closing") else "open"

    def position(said: str, known: Known) -> Any:
        is_object = readings.json_object(said) is not None
        return (readings.in_field("position", _position(travel)) if is_object else _position(travel))(said, known)

    def tilt(said: str, known: Known) -> Any:
        if (number := angle(said, known)) is None or number is NOTHING:
            return number
        if not min(slats.low, slats.high) <= number <= max(slats.low, slats.high):
            raise peis.Invalid(f"it is not from {slats.low} to {slats.high}")
        return slats.percent(number)

    def tilt_beside_position(said: str, known: Known) -> Any:
        fields = readings.json_object(said) or {}
        return tilt(str(fields["tilt_position"]), known) if {"position", "tilt_position"} <= fields.keys() else NOTHING

    def positioned(read: Read) -> Any:
        return e.sources(read, "position_topic", "position_template", variables=limits)

    def tilting(number: int) -> Order | None:
        variables = limits | {"tilt_position": number}
        return e.order(number, "tilt_command_topic", "tilt_command_template", variables=variables)

    orders = {
        "open": _fixed(e, "payload_open", "OPEN", assumes=e.assumed("state_topic", {"": "open"})),
        "close": _fixed(e, "payload_close", "CLOSE", assumes=e.assumed("state_topic", {"": "closed"})),
        "stop": _fixed(e, "payload_stop", "STOP"),
        "open_tilt": tilting(e.whole("tilt_opened_value", 100)),
        "close_tilt": tilting(e.whole("tilt_closed_value", 0)),
        "stop_tilt": _fixed(e, "payload_stop_tilt", "STOP", topic="tilt_command_topic"),
    }
    sources = e.sources(state, "state_topic", "value_template") or positioned(readings.then(position, _at))
    yield e.feature("", sources, **driven("cover", orders))
    mover = _mover(e, travel, "set_position_topic", "set_position_template", "position", limits)
    yield e.feature("position", positioned(position), span=_PERCENT, command=mover)
    mover = _mover(e, slats, "tilt_command_topic", "tilt_command_template", "tilt_position", limits)
    sources = e.sources(tilt, "tilt_status_topic", "tilt_status_template", variables=limits)
    if sources or mover or "tilt_position" in e.payload("position_template", ""):
        yield e.feature("tilt", sources + positioned(tilt_beside_position), span=_PERCENT, command=mover)


def valve(e: Entity) -> Iterator[MqttFeature]:
    travel = _travel(e)
    limits = {"position_closed": travel.low, "position_open": travel.high}
    stop = _fixed(e, "payload_stop", None, template="command_template")

    def reported(read: Read) -> Any:
        return e.sources(read, "state_topic", "value_template", variables=limits)

    if not e.flag("reports_position"):
        named = readings.words(*_states(e, "opening", "closing", "open", "closed"))

        def state(said: str, known: Known) -> Any:
            return (named if readings.json_object(said) is None else readings.in_field("state", named))(said, known)

        orders = {
            verb: _fixed(e, f"payload_{verb}", verb.upper(), template="command_template") for verb in ("open", "close")
        }
        yield e.feature("", reported(state), **driven("valve", orders | {"stop": stop}))
        return

    if clash := next((each for each in ("payload_open", "payload_close") if each in e.options), None):
        e.refuse(f'it has both "reports_position" and "{clash}"')
    motions = dict(reversed(_states(e, "opening", "closing")[:-1]))

    def heard(said: str, known: Known) -> tuple[str | None, Any]:
        """Return the motion and the position. A payload gives either, or both as JSON."""
        if (fields := readings.json_object(said)) is None:
            return (motions[said], NOTHING) if said in motions else (None, _position(travel)(said, known))
        if "position" not in fields:
            raise peis.Invalid('it has no "position"')
        if fields.get("state") == "None":
            return None, None
        return motions.get(str(fields.get("state"))), _position(travel)(str(fields["position"]), known)

    def moving_or_at(said: str, known: Known) -> Any:
        motion, percent = heard(said, known)
        return motion or (percent if percent is None or percent is NOTHING else _at(percent))

    mover = _mover(e, travel, "command_topic", "command_template", "position", limits)
    ends = {verb: mover and mover.make({}, percent)[0] for verb, percent in (("open", 100), ("close", 0))}
    yield e.feature("", reported(moving_or_at), **driven("valve", ends | {"stop": stop}))
    yield e.feature("position", reported(lambda said, known: heard(said, known)[1]), span=_PERCENT, command=mover)
