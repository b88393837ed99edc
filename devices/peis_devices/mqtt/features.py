"""Where on the broker a device's values come from, and where its commands go."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

import peis
from peis_devices.smart_home.features import Announced, Feature
from peis_devices.values import BOOLEANS

if TYPE_CHECKING:
    from peis_devices.mqtt.entities.entity import Entity

NOTHING: Any = object()  # a message does not mention it; None means that it is unknown now
UNKNOWN = ("none", "null", "unknown", "unavailable", "nan")  # what devices write for no reading

Known = dict[str, Any]  # what each part of an entity last was, in the device's units
Read = Callable[[str, Known], Any]

_STEP = r"""\.([A-Za-z_]\w*)|\[(\d{1,9})\]|\["([^"\\]*)"\]|\['([^'\\]*)'\]"""
_PATH = re.compile(rf"\{{\{{\s*value_json((?:{_STEP})*)\s*\}}\}}")
_TEMPLATE_LENGTH = 20_000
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


@dataclass(frozen=True)
class Meaning:
    """How an entity reads a topic. Code is not compared, as it follows from the entity's options."""

    read: Read | None = dataclasses.field(compare=False)  # without it, the feature's kind decides
    encoding: str = "utf-8"  # with none, a template sees bytes
    variables: dict[str, Any] = dataclasses.field(default_factory=dict, compare=False)
    falls_back: bool = True  # on the whole payload, if the template reads something that is not there
    fits: str | None = None  # a regular expression


class TopicField(Struct, frozen=True):
    """Where a value comes from: a whole payload, a place in its JSON, or what a template makes of it."""

    topic: str
    path: tuple[str | int, ...] | None = None
    template: str | None = None
    meaning: Meaning | None = None
    is_shared: bool = False  # with payloads that are not JSON, and mean nothing here
    unit: tuple[str, ...] | None = None  # the place in the JSON that gives the unit, if it may change


def source(topic: str, template: str | None, meaning: Meaning | None = None) -> TopicField:
    """Most templates only pick a field, and need no Jinja."""
    template = (template or "").strip()
    if len(template) > _TEMPLATE_LENGTH:
        raise peis.Invalid(f"a template is over {_TEMPLATE_LENGTH:,} characters")
    if found := _PATH.fullmatch(template):
        steps = re.findall(_STEP, found[1])
        path = tuple(int(index) if index else name or one or other for name, index, one, other in steps)
        return TopicField(topic, path, meaning=meaning)
    return TopicField(topic, template=template or None, meaning=meaning)


class Order(Struct, frozen=True):
    """A message to a device. With a `field` it is a JSON object, and a template sees it as `value`."""

    topic: str
    value: Any = None
    field: str | None = None
    beside: dict[str, Any] = {}
    template: str | None = None
    variables: dict[str, Any] = {}
    may_be_empty: bool = False  # what the template makes
    must_fit: tuple[str, str] | None = None  # a text, and a regular expression
    assumes: Known = {}  # once it is sent


@dataclass(frozen=True)
class Plan:
    """Makes an entity's orders at the moment of a command, from what is known of it and from the arguments."""

    make: Callable[..., Sequence[Order | None]] = dataclasses.field(compare=False)
    echo: Callable[[float], float] | None = dataclasses.field(default=None, compare=False)  # how a number comes back
    arguments: dict[str, Any] = dataclasses.field(default_factory=dict)

    def given(self, **arguments: Any) -> Self:
        return dataclasses.replace(self, arguments=self.arguments | arguments)

    def orders(self, known: Known) -> list[Order]:
        return [each for each in self.make(known, **self.arguments) if each]


class Signal(Struct, frozen=True):
    """One topic that says whether a device is there."""

    source: TopicField
    online: tuple[str, ...] = ("online",)
    offline: tuple[str, ...] = ("offline",)


class Availability(Struct, frozen=True):
    signals: tuple[Signal, ...] = ()
    mode: Literal["all", "any", "latest"] = "all"


class MqttFeature(Feature[Order | Plan], frozen=True, kw_only=True):
    sources: tuple[TopicField, ...] = ()
    words: dict[str, Any] = {}  # what a payload means, by its lower case
    only_words: bool = False  # any other payload is meant for another feature
    off_delay: float | None = None
    availability: Availability = Availability()
    refusal: str = ""  # why it takes no commands
    origin: "Entity | None" = None  # the entity of Home Assistant's discovery that it belongs to
    part: str = ""  # of that entity

    @property
    def is_read(self) -> bool:
        return bool(self.sources)

    def retyped(self, bridge: peis.Component, type: str) -> Self:
        new = super().retyped(bridge, type)
        return replace(new, words=BOOLEANS | self.words) if new.kind == "boolean" != self.kind else new


AnnouncedDevice = Announced[MqttFeature]


def spelt_unit(raw: object) -> str:
    return f"°{raw}" if raw in ("C", "F") else str(raw)


def word(raw: object) -> str:
    return str(raw).strip().lower()


def as_json(value: Any) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except (TypeError, RecursionError):
        raise peis.Invalid("it cannot be written as JSON") from None
