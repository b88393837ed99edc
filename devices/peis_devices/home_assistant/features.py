"""Where in an entity's state a value is, and which service sets it."""

import math
from collections.abc import Callable
from typing import Any

from msgspec import Struct

import peis
from peis_devices.home_assistant.states import UNKNOWN, State
from peis_devices.smart_home.features import Feature
from peis_devices.values import BOOLEANS, as_number, number_or_text

COLOURS = {"rgb_color": "rgb", "hs_color": "hs", "xy_color": "xy"}  # each attribute, with the fields of a `Color`


class Service(Struct, frozen=True):
    """A call of one of Home Assistant's services. With no `shown` or `value`, no state can show that it is done."""

    name: str
    data: dict[str, Any] = {}
    field: str | None = None  # which takes the value that is set
    partner: str | None = None  # an attribute that must be sent along, as it stands
    takes: Callable[..., None] | None = None  # a function with the parameters of its action
    shown: tuple[str, ...] = ()  # the states in which it is done
    reaches: tuple[str, int] | None = None  # and the percentage that an attribute has then, if the entity has it
    value: Any = None  # or what the key reads then
    is_respelt: bool = False  # unless Home Assistant spells that value its own way
    is_stamped: bool = False  # or else the state is a time, which changes


class EntityFeature(Feature[Service], frozen=True, kw_only=True):
    attribute: str | None = None  # which holds the value, unless the state does
    has_value: bool = True
    words: dict[str, Any] = {}  # what a state means
    tolerance: float = 0  # by which the device may miss a number, in its unit
    step: float | None = None  # of a fan, which rounds up

    @property
    def is_read(self) -> bool:
        return self.has_value

    @property
    def entity(self) -> str:
        return self.key.partition("/")[0]

    def read(self, bridge: peis.Component, state: State) -> Any:
        """Return None if it is unknown."""
        raw = state.attributes.get(self.attribute) if self.attribute else state.state
        if not state.is_available or (raw == UNKNOWN and not self.attribute) or self._has_another_unit(state):
            return None
        if self.attribute == "brightness" and state.state == "off":
            return 0
        if raw is None:
            return None
        if self.attribute == "rgb_color":
            spellings = ((fields, state.attributes.get(name)) for name, fields in COLOURS.items())
            return {
                f: n for fields, each in spellings if isinstance(each, list) for f, n in zip(fields, each, strict=False)
            }
        match self.kind:
            case "number":
                return self.ours(bridge, as_number(raw))
            case "boolean":
                return (self.words or BOOLEANS).get(str(raw).lower())
            case "text":
                return str(raw)
        return number_or_text(str(raw))

    def _has_another_unit(self, state: State) -> bool:
        """A unit can change, a moment before the device joins anew."""
        if self.attribute is None:
            return self.kind == "number" and (state.attributes.get("unit_of_measurement") or None) != self.unit
        return self.unit in ("°C", "°F") and state.attributes.get("temperature_unit", self.unit) != self.unit

    def shows(self, bridge: peis.Component, asked: Any, reported: Any) -> bool:
        if self.kind != "number" or reported is None or asked == reported:
            return bool(asked == reported)
        if self.step:
            return bool(math.ceil(round(asked / self.step, 6)) == round(reported / self.step))
        if self.span and 0 in (asked, reported):
            return False
        return abs(self.theirs(bridge, asked) - self.theirs(bridge, reported)) <= self.tolerance + 1e-6
