"""Where on the broker a device's values come from, and where its commands go."""

import re
from typing import Any, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

import peis
from peis_devices.smart_home.features import Announced, Feature
from peis_devices.values import BOOLEANS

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


class MqttFeature(Feature[Order], frozen=True, kw_only=True):
    sources: tuple[TopicField, ...] = ()
    words: dict[str, Any] = {}  # what a payload means, by its lower case
    only_words: bool = False  # any other payload is meant for another feature
    off_delay: float | None = None
    availability: Availability = Availability()

    @property
    def is_read(self) -> bool:
        return bool(self.sources)

    def retyped(self, bridge: peis.Component, type: str) -> Self:
        new = super().retyped(bridge, type)
        return replace(new, words=BOOLEANS | self.words) if new.kind == "boolean" != self.kind else new


AnnouncedDevice = Announced[MqttFeature]


def word(raw: object) -> str:
    return str(raw).strip().lower()
