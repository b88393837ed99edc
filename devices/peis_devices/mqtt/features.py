"""A device as the bridge knows it, whichever way it was announced."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

import peis
from peis_devices.retype import check_retyping
from peis_devices.values import BOOLEANS, ValueKind, kind_of

_LEVELS = 64
_UNFIT = re.compile(
    "[\x00-\x1f\x7f-\x9f\ufdd0-\ufdef]|"
    + "|".join(f"[{chr(p << 16 | 0xFFFE)}{chr(p << 16 | 0xFFFF)}]" for p in range(17))
)


def check_topic(topic: object, *, wildcards: bool = False) -> str:
    """A broker drops a client for a malformed topic, so one bad announcement could cost every device."""
    if not (isinstance(topic, str) and 0 < len(topic) <= 1024 and topic.count("/") < _LEVELS) or _UNFIT.search(topic):
        raise peis.Invalid(f"{topic!r:.60} is not a topic")
    levels = topic.removesuffix("/#").split("/") if wildcards else [topic]
    if any("#" in level or ("+" in level and not (wildcards and level == "+")) for level in levels):
        raise peis.Invalid(f"the topic {topic!r:.60} has a wildcard where none may be")
    return topic


class TopicField(Struct, frozen=True):
    """Where a value comes from: a whole payload, a place in its JSON, or what a template makes of it."""

    topic: str
    path: tuple[str | int, ...] | None = None
    template: str | None = None


class Order(Struct, frozen=True):
    """A message to a device. With a `field` it is a JSON object; a template sees the value as `variable` too."""

    topic: str
    value: Any = None
    field: str | None = None
    beside: dict[str, Any] = {}
    template: str | None = None
    variable: str = "value"


class Signal(Struct, frozen=True):
    """One topic that says whether a device is there."""

    source: TopicField
    online: tuple[str, ...] = ("online",)
    offline: tuple[str, ...] = ("offline",)


class Availability(Struct, frozen=True):
    signals: tuple[Signal, ...] = ()
    mode: Literal["all", "any", "latest"] = "all"


class Feature(Struct, frozen=True):
    key: str
    type: str
    kind: ValueKind
    sources: tuple[TopicField, ...] = ()
    event: bool = False
    in_room: bool = True  # false for a measurement that says nothing about the room
    words: dict[str, Any] = {}  # what a payload means, by its lower case
    only_words: bool = False  # any other payload is meant for another feature
    unit: str | None = None  # the device's
    span: tuple[float, float] | None = None  # the device's numbers for 0 and 100 %
    expire_after: float | None = None
    off_delay: float | None = None
    availability: Availability = Availability()

    orders: dict[Any, Order] = {}  # how to set it to each of a few values
    command: Order | None = None  # or to any value within these bounds
    bounds: tuple[float | None, float | None] = (None, None)  # in the device's unit
    choices: tuple[str | int, ...] = ()
    actions: dict[str, Order] = {}  # by verb; "" is named as the feature itself
    is_second: bool = False  # the device was announced another way too, whose actions get the plain verbs

    @property
    def is_settable(self) -> bool:
        return bool(self.orders or self.command)

    def accepts(self, low: float | None, high: float | None) -> Any:
        """Return the annotation of what it may be set to, given its bounds in the ontology's unit."""
        if self.kind == "boolean":
            return bool
        if choices := tuple(self.orders) or self.choices:
            return Literal[choices]
        return {"number": Annotated[float, Meta(ge=low, le=high)], "text": str, "any": Any}[self.kind]


class AnnouncedDevice(Struct, frozen=True):
    identities: tuple[str, ...]  # two that share any are one device
    name: str | None
    features: tuple[Feature, ...] = ()
    area: str | None = None
    rank: int = 0  # of two that describe one thing, the lower is believed


def retyped(bridge: peis.Component, feature: Feature, type: str) -> Feature:
    """Give a feature the user's type. The guess that it says nothing about its room goes with the old type."""
    check_retyping(bridge, feature.type, type, "%" if feature.span else feature.unit, feature.is_settable)
    kind = feature.kind
    if kind == "any":
        kind = "text" if type == "Tag" else kind_of(bridge.ontology.shape(type))
    words = BOOLEANS | feature.words if kind != feature.kind and kind == "boolean" else feature.words
    event = feature.event or (bridge.ontology.is_a(type, "Button") and not feature.is_settable)
    return replace(feature, type=type, kind=kind, words=words, event=event, in_room=True)


def word(raw: object) -> str:
    return str(raw).strip().lower()


def switching(on: Order, off: Order, verbs: tuple[str, str] | None = ("turn_on", "turn_off")) -> dict[str, Any]:
    """Return the fields that make a boolean feature settable."""
    return {"orders": {True: on, False: off}, "actions": dict(zip(verbs, (on, off), strict=True)) if verbs else {}}


def covering(opening: Order | None, closing: Order | None, stopping: Order | None) -> dict[str, Any]:
    ways = [("open", "open", opening), ("closed", "close", closing), ("stopped", "stop", stopping)]
    return {
        "orders": {state: order for state, _, order in ways if order},
        "actions": {verb: order for _, verb, order in ways if order},
    }
