"""Messages from the broker, and whether each is news."""

import functools
import logging
import math
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import msgspec
from paho.mqtt.client import topic_matches_sub

import peis

PAYLOAD_BYTES = 1 << 20
_KEPT_BYTES = 64 << 20
_TOGETHER = 1.5  # seconds within which two real messages can share a `last_seen`
_START_UP = 10.0  # in which Zigbee2MQTT sends out its cache
_RESENDING = 25.0, 45.0  # it does so again 30 s after anyone asks for announcements


@dataclass(eq=False)
class Message:
    topic: str
    payload: bytes
    time: float  # when we first heard this
    is_live: bool  # false if it was retained, cached or held up, and so may be of any age
    is_blamed: bool = False

    @functools.cached_property
    def text(self) -> str:
        if len(self.payload) > PAYLOAD_BYTES:
            raise peis.TooLarge(f"it is over {PAYLOAD_BYTES:,} bytes")
        try:
            return self.payload.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise peis.Invalid("it is not text") from None

    @functools.cached_property
    def json(self) -> Any:
        try:
            return msgspec.json.decode(self.text)
        except (msgspec.DecodeError, RecursionError):
            raise peis.Invalid("it is not JSON") from None

    def field(self, name: str) -> Any:
        try:
            return self.json.get(name) if self.payload.startswith(b"{") else None
        except peis.Error:
            return None

    def blame(self, log: logging.Logger, problem: object) -> None:
        """Say once what is wrong, however many read it. The payload may hold secrets, so it stays out."""
        if not self.is_blamed:
            self.is_blamed = True
            log.warning("ignoring a message on %.200r: %.300s", self.topic, str(problem).partition("\n")[0])


class Latest:
    """The last message on each topic, since a device's state may come before its announcement."""

    def __init__(self, zigbee2mqtt: list[str], home_assistant: str | None) -> None:
        self.is_asking = False
        self._status = f"{home_assistant}/status"
        self._resending = 0.0, 0.0  # from and until when
        self._bases = zigbee2mqtt
        self._messages: OrderedDict[str, Message] = OrderedDict()
        self._bytes = 0
        self._restarted = dict.fromkeys(zigbee2mqtt, -math.inf)
        self._heard: dict[str, float] = {}
        self._connected = -math.inf

    def matching(self, filter: str) -> list[Message]:
        is_wild = "+" in filter or "#" in filter
        topics = [each for each in self._messages if topic_matches_sub(filter, each)] if is_wild else [filter]
        return [self._messages[each] for each in topics if self._heard.get(each, -math.inf) > self._connected]

    def forget(self, now: float) -> None:
        """Anything may have changed while we were away. What comes back unchanged keeps its age."""
        self._connected = now

    def note(self, message: Message) -> None:
        topic, now = message.topic, message.time
        before = self._drop(topic)
        if topic == self._status and message.payload == b"online" and message.is_live:
            soonest, latest = _RESENDING
            self._resending = now + soonest if self.is_asking else now, now + latest
            self.is_asking = False
        if (base := topic.removesuffix("/bridge/state")) in self._bases and before and b"offline" in before[0].payload:
            self._restarted[base] = now
        if message.is_live and self._is_cached(message, *(before or (None, -math.inf))):
            message.is_live = False
        if not message.is_live and before and self._is_same(message, before[0]):
            message.time = before[0].time
        if 0 < len(message.payload) <= PAYLOAD_BYTES:
            self._messages[topic], self._heard[topic] = message, now
            self._bytes += _weight(message)
        while self._bytes > _KEPT_BYTES:
            self._drop(next(iter(self._messages)))

    def _drop(self, topic: str) -> tuple[Message, float] | None:
        if (message := self._messages.pop(topic, None)) is None:
            return None
        self._bytes -= _weight(message)
        return message, self._heard.pop(topic)

    def _is_same(self, message: Message, before: Message) -> bool:
        seen = message.field("last_seen")
        return message.payload == before.payload or (seen is not None and seen == before.field("last_seen"))

    def _is_cached(self, message: Message, before: Message | None, heard: float) -> bool:
        """Zigbee2MQTT sends old state again as it starts, in messages that look new."""
        base = next((each for each in self._bases if message.topic.startswith(f"{each}/")), None)
        if base is None or message.topic.endswith(("/availability", "/bridge/state")):
            return False
        restarted = self._restarted[base]
        is_first = heard < restarted and message.time - restarted < _START_UP
        if before and message.field("last_seen") is not None:
            is_apart = is_first or not before.is_live or message.time - heard > _TOGETHER
            return is_apart and message.field("last_seen") == before.field("last_seen")
        if before and before.payload == message.payload and not message.field("action"):
            is_first = is_first or (self._resending[0] <= message.time < self._resending[1] and before.time == heard)
        return is_first and (not before or message.field("action") == before.field("action"))


def _weight(message: Message) -> int:
    return 8 * len(message.payload) + len(message.topic) + 500  # with its text and JSON
