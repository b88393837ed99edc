"""A device as a bridge knows it: what it reports, and what it can be told."""

from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

import peis
from peis_devices.retype import check_retyping
from peis_devices.values import ValueKind, as_number, kind_of

OrderT = TypeVar("OrderT")  # what a bridge sends to have something done
FeatureT = TypeVar("FeatureT", bound="Feature[Any]")

_MIREDS = 1e6  # divided by kelvins


class Feature(Struct, Generic[OrderT], frozen=True):
    """One key of a device. Each bridge adds where its value comes from."""

    key: str
    type: str
    kind: ValueKind
    event: bool = False
    in_room: bool = True  # false for a measurement that says nothing about the room
    guess: str = ""  # why we take it to say nothing
    is_chosen: bool = False  # someone has said that it measures its room
    title: str = ""  # the words of its own name, which are evidence of what it measures
    area: str | None = None  # if it is not its device's
    unit: str | None = None  # the device's
    span: tuple[float, float] | None = None  # the device's numbers for 0 and 100 %
    expire_after: float | None = None

    orders: dict[Any, OrderT] = {}  # how to set it to each of a few values
    command: OrderT | None = None  # or to any value within these bounds
    bounds: tuple[float | None, float | None] = (None, None)  # in the device's unit
    choices: tuple[str | int, ...] = ()
    actions: dict[str, OrderT] = {}  # by verb; "" is named as the feature itself
    takes_code: bool = False  # its actions have the argument `code`
    is_second: bool = False  # another key is the first way to the same thing, and its actions get the plain verbs

    @property
    def is_settable(self) -> bool:
        return bool(self.orders or self.command)

    @property
    def is_read(self) -> bool:
        raise NotImplementedError

    @property
    def entity(self) -> str | None:
        """The id by which the user may name it, beside its device's name."""
        return None

    def ours(self, bridge: peis.Component, theirs: float) -> float:
        """Convert a number of the device's to the unit of our type."""
        if self.span:
            low, high = self.span
            percent = round(100 * (theirs - low) / (high - low), 1) or 0.0  # and never -0.0
            return theirs if self.span == (0, 100) else percent
        if self._is_kelvins:
            return _reciprocal(theirs)
        if self.unit and bridge.ontology.unit(self.type):
            return bridge.ontology.in_unit_of(self.type, theirs, self.unit)
        return theirs

    def theirs(self, bridge: peis.Component, ours: float) -> float:
        """Convert the other way. A percentage of a span is left for the bridge to round."""
        if self.span:
            low, high = self.span
            return low + ours * (high - low) / 100
        if self._is_kelvins:
            return _reciprocal(ours)
        zero = self.ours(bridge, 0)
        number = round(round(as_number(ours) - zero, 12) * 1e6 / (self.ours(bridge, 1e6) - zero), 6)
        return int(number) if number.is_integer() else number

    @property
    def _is_kelvins(self) -> bool:
        return (self.type, self.unit) == ("ColorTemperature", "K")

    def accepts(self, bridge: peis.Component) -> Any:
        """Return the annotation of what it may be set to."""
        if self.kind == "boolean":
            return bool
        if choices := tuple(self.orders) or self.choices:
            return Literal[choices]
        if self.kind != "number":
            return str if self.kind == "text" else Any
        low, high = (
            (0, 100) if self.span else (each if each is None else self.ours(bridge, each) for each in self.bounds)
        )
        return Annotated[float, Meta(ge=high, le=low) if self._is_kelvins else Meta(ge=low, le=high)]

    def retyped(self, bridge: peis.Component, type: str) -> Self:
        """Give it the user's type. The guess that it says nothing about its room goes with the old type."""
        unit = "%" if self.span else self.unit
        check_retyping(bridge, self.type, type, None if type == self.type else unit, self.is_settable)
        kind = self.kind
        if kind == "any":
            kind = "text" if type == "Tag" else kind_of(bridge.ontology.shape(type))
        event = self.event or (bridge.ontology.is_a(type, "Button") and not self.is_settable)
        return replace(self, type=type, kind=kind, event=event, in_room=True, guess="")


def _reciprocal(number: float) -> int:
    if number <= 0:
        raise peis.Invalid("a colour temperature must be above 0")
    return round(_MIREDS / number)


class Announced(Struct, Generic[FeatureT], frozen=True):
    identities: tuple[str, ...]  # two that share any are one device
    name: str | None
    features: tuple[FeatureT, ...] = ()
    area: str | None = None
    rank: int = 0  # of two that describe one thing, the lower is believed
    aliases: tuple[str, ...] = ()  # what else Home Assistant may know it or its entities by


def switching(on: OrderT, off: OrderT, verbs: tuple[str, str] | None = ("turn_on", "turn_off")) -> dict[str, Any]:
    """Return the fields that make a boolean feature settable."""
    return {"orders": {True: on, False: off}, "actions": dict(zip(verbs, (on, off), strict=True)) if verbs else {}}
