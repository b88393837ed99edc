"""What payloads mean, in the ways that several platforms share. Letter case always counts."""

import math
from dataclasses import dataclass
from typing import Any

import msgspec

import peis
from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.features import NOTHING, UNKNOWN, Known, Read, word
from peis_devices.values import as_number

_EMPTY_RANGE = "its range has the same number at both ends"


def words(*meanings: tuple[str, Any]) -> Read:
    """Where two meanings have one payload, the first counts."""
    table = dict(reversed(meanings))

    def read(said: str, known: Known) -> Any:
        if said in table:
            return table[said]
        if not said.strip():
            return NOTHING
        raise peis.Invalid(f"it is none of {', '.join(reversed(table))}")

    return read


def among(choices: tuple[str, ...], reset: str = "None") -> Read:
    return words((reset, None), *((each, each) for each in choices))


def on_off(e: Entity, *, inverted: bool = False) -> Read:
    on, off = e.payload("payload_on", "ON"), e.payload("payload_off", "OFF")
    return words((on, not inverted), (off, inverted), ("None", None))


def text(said: str, known: Known) -> Any:
    return said or NOTHING


def number(low: float = -math.inf, high: float = math.inf, reset: str = "None") -> Read:
    def read(said: str, known: Known) -> Any:
        if said == reset or word(said) in UNKNOWN:
            return None
        if not said.strip():
            return NOTHING
        if not low <= (value := as_number(said)) <= high:
            raise peis.Invalid(f"it is not from {low:g} to {high:g}")
        return value

    return read


def then(read: Read, convert: Any) -> Read:
    """Convert what is read, if it is a value."""

    def converted(said: str, known: Known) -> Any:
        value = read(said, known)
        return value if value is None or value is NOTHING else convert(value)

    return converted


def json_object(said: str) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(said, type=dict[str, Any])
    except (ValueError, RecursionError):
        return None


def whole_object(said: str) -> dict[str, Any]:
    if (found := json_object(said)) is None:
        raise peis.Invalid("it is not a JSON object")
    return found


def in_field(name: str, read: Read) -> Read:
    """Read one field of a payload that must be a JSON object."""

    def picked(said: str, known: Known) -> Any:
        fields = whole_object(said) if said else {}
        return read(str(fields[name]), known) if name in fields else NOTHING

    return picked


@dataclass(frozen=True)
class Span:
    """The device's numbers for 0 and 100 %. Home Assistant has only whole percentages."""

    low: int
    high: int

    def percent(self, number: float) -> int:
        if self.low == self.high:
            raise peis.Invalid(_EMPTY_RANGE)
        return int((number - self.low) * 100 // (self.high - self.low))

    def number(self, percent: float) -> float:
        return int(percent) * (self.high - self.low) / 100 + self.low


def span(e: Entity, low: int, high: int) -> Span:
    if low == high:
        e.refuse(_EMPTY_RANGE)
    return Span(low, high)
