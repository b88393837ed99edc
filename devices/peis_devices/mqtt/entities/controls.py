"""The platforms with one value to set, or one thing to do."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import dateutil.parser
import msgspec
from msgspec import Meta

import peis
from peis_devices.mqtt.entities import readings
from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.features import NOTHING, Known, MqttFeature, Order, Read, as_json
from peis_devices.smart_home.platforms import Volume, WholeSeconds, driven, typed_number, typed_switch

_LONGEST = 255  # characters of a state in Home Assistant


def _states(e: Entity) -> Read:
    on, off = (e.text(f"state_{each}") or e.payload(f"payload_{each}", each.upper()) for each in ("on", "off"))
    return readings.words(("None", None), (off, False), (on, True))


def _settable(e: Entity, read: Read, convert: Any = str, **fields: Any) -> MqttFeature:
    command = e.setter("", "command_topic", "command_template", "state_topic", convert)
    return e.feature("", e.sources(read, "state_topic", "value_template"), command=command, **fields)


def switch(e: Entity) -> Iterator[MqttFeature]:
    sources = e.sources(_states(e), "state_topic", "value_template")
    yield e.feature("", sources, **typed_switch(e.hints, *e.power().values()))


def siren(e: Entity) -> Iterator[MqttFeature]:
    states = _states(e)

    def read(said: str, known: Known) -> Any:
        return (states if readings.json_object(said) is None else readings.in_field("state", states))(said, known)

    def order(is_on: bool, template: str, **settings: Any) -> Order | None:
        payload = e.payload("payload_on", "ON") if is_on else e.payload("payload_off", "OFF")
        variables = {"state": payload, **settings}
        value = payload if e.text(template) else as_json(variables)
        assumes = e.assumed("state_topic", {"": is_on})
        return e.order(value, template=template, variables=variables, assumes=assumes, may_be_empty=False)

    def turn_on(
        known: Known,
        tone: str | int | None = None,
        duration: WholeSeconds | None = None,
        volume_level: Volume | None = None,
    ) -> list[Order | None]:
        tones = e.items("available_tones")
        if tones and tone not in (None, *tones):
            raise peis.Invalid(f"the tone must be one of {', '.join(map(str, tones))}")
        settings = {
            "tone": tone if tones else None,
            "duration": duration if e.flag("support_duration", True) else None,
            "volume_level": volume_level if e.flag("support_volume_set", True) else None,
        }
        return [order(True, "command_template", **{name: each for name, each in settings.items() if each is not None})]

    off = order(False, "command_off_template" if e.text("command_off_template") else "command_template")
    ways = driven("siren", {"turn_on": e.plan(turn_on), "turn_off": off})
    yield e.feature("", e.sources(read, "state_topic", "state_value_template"), **ways)


def button(e: Entity) -> Iterator[MqttFeature]:
    order = e.order(e.payload("payload_press", "PRESS"), template="command_template")
    yield e.feature(**driven("button", {"": order, "press": order}))


def scene(e: Entity) -> Iterator[MqttFeature]:
    if (payload := e.text("payload_on")) is None:
        e.refuse('it has no "payload_on"')
    order = e.order(payload)
    yield e.feature(**driven("scene", {"": order, "turn_on": order}))


def notify(e: Entity) -> Iterator[MqttFeature]:
    def send(known: Known, message: str) -> list[Order | None]:
        return [e.order(message, template="command_template")]

    yield e.feature(**driven("notify", {"": e.plan(send), "send_message": e.plan(send)}))


class _Signal(msgspec.Struct):
    timings: Annotated[list[Annotated[int, Meta(ge=-(2**31), le=2**31)]], Meta(min_length=1)]
    modulation: Annotated[int, Meta(ge=0, le=2**31)] | None = None


def infrared(e: Entity) -> Iterator[MqttFeature]:
    def send(known: Known, timings: list[int], modulation: int = 38000, repeat_count: int = 0) -> list[Order | None]:
        signal = {"timings": timings, "modulation": modulation, "repeat_count": repeat_count}
        return [e.order(as_json(signal), template="command_template", variables=signal)]

    def read(said: str, known: Known) -> Any:
        if said in ("", "None", "null", '""'):
            return NOTHING
        try:
            return msgspec.to_builtins(msgspec.json.decode(said, type=_Signal))
        except (ValueError, RecursionError):
            raise peis.Invalid("it is not an infrared signal") from None

    if e.one_of("schema", "emitter", "receiver") == "receiver":
        yield e.feature("", e.sources(read, "state_topic", "value_template"), event=True)
    else:
        yield e.feature(**driven("infrared", {"": e.plan(send)}))


def number(e: Entity) -> Iterator[MqttFeature]:
    bounds = e.number("min", 0), e.number("max", 100)
    read = readings.number(*bounds, reset=e.payload("payload_reset", "None"))
    yield _settable(e, read, lambda value: value, bounds=bounds, **typed_number(e.hints))


def select(e: Entity) -> Iterator[MqttFeature]:
    choices = e.choices("options")
    listed = readings.among(choices) if choices else readings.text
    yield _settable(e, lambda said, known: None if said.lower() == "none" else listed(said, known), choices=choices)


def text(e: Entity) -> Iterator[MqttFeature]:
    shortest, longest, pattern = e.whole("min", 0), e.whole("max", _LONGEST), e.text("pattern")

    def checked(value: str) -> str:
        if not shortest <= len(value) <= longest:
            raise peis.Invalid(f"it must have from {shortest} to {longest} characters")
        return value

    def make(known: Known, value: str) -> list[Order | None]:
        fit = (value, pattern) if pattern else None
        assumes = e.assumed("state_topic", {"": value})
        return [e.order(checked(value), template="command_template", must_fit=fit, assumes=assumes)]

    sources = e.sources(lambda said, _: checked(said), "state_topic", "value_template", fits=pattern)
    yield e.feature("", sources, command=e.plan(make))


def calendar(e: Entity) -> Iterator[MqttFeature]:
    """A date, a time of day or both, as ISO 8601 writes them."""
    kind: Any = {"date": date, "time": time, "datetime": datetime}[e.platform]
    zone = _zone(e.text("timezone")) if kind is datetime else None

    def read(said: str, known: Known) -> Any:
        if said in ("", "None"):
            return None if said else NOTHING
        try:
            moment = dateutil.parser.parse(said[:_LONGEST])
            if kind is not datetime:
                return (moment.date() if kind is date else moment.time()).isoformat()
            if bool(zone) == bool(moment.tzinfo):
                raise peis.Invalid('either it or the option "timezone" must give its time zone')
            return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC).isoformat(timespec="seconds")
        except (dateutil.parser.ParserError, OverflowError):
            raise peis.Invalid(f"it is not a {e.platform}") from None

    def make(known: Known, value: str) -> list[Order | None]:
        try:
            moment = kind.fromisoformat(value)
        except ValueError:
            raise peis.Invalid(f"it must be a {e.platform} as ISO 8601 writes it") from None
        if kind is datetime and not moment.tzinfo:
            moment = moment.astimezone()
        return [e.order(moment.isoformat(), template="command_template", variables={"value": moment})]

    yield e.feature("", e.sources(read, "state_topic", "value_template"), command=e.plan(make))


def _zone(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (LookupError, ValueError, OSError):
        raise peis.Invalid(f"{name!r:.40} is not a time zone") from None
