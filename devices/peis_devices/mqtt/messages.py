"""Messages from the broker, and whether each is news."""

import asyncio
import functools
import logging
import math
import re
import time
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import msgspec
from paho.mqtt.client import topic_matches_sub

import peis
from peis_devices.mqtt.ages import FirstHeard, moment

PAYLOAD_BYTES = 1 << 20
_KEPT_BYTES = 256 << 20
_TOGETHER = 1.5  # seconds within which two real messages can share a `last_seen`
_IN_STEP = 2.0  # seconds by which a `last_seen` of a new message may be off
_CLOCKS_SET = 1.5e9  # Tasmota counts from 1970 until it has found a time server
_START_UP = 10.0  # in which Zigbee2MQTT sends out its cache
_RESENDING = 25.0, 45.0  # it does so again 30 s after anyone asks for announcements


@dataclass(eq=False)
class Message:
    topic: str
    payload: bytes
    time: float  # when it was sent, or else when we first heard it
    is_live: bool  # false if it was retained, cached or held up, and so may be of any age
    is_cached: bool = False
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
            return self.json.get(name) if self.payload.startswith(b"{") and name.encode() in self.payload else None
        except peis.Error:
            return None

    def blame(self, log: logging.Logger, problem: object) -> None:
        """Say once what is wrong, however many read it. The payload may hold secrets, so it stays out."""
        if not self.is_blamed:
            self.is_blamed = True
            log.warning("ignoring a message on %.200r: %.300s", self.topic, str(problem).partition("\n")[0])


class Latest:
    """The last message on each topic, since a device's state may come before its announcement."""

    def __init__(self, zigbee2mqtt: list[str], home_assistant: str | None, first_heard: FirstHeard) -> None:
        self._first_heard = first_heard
        self._slow: dict[str | None, float] = {}  # seconds by which the clock of each Zigbee2MQTT is behind ours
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
        topics = [filter]
        if (start := re.split("[+#]", filter)[0]) != filter:
            alike = (each for each in self._messages if each.startswith(start.removesuffix("/")))
            topics = [each for each in alike if topic_matches_sub(filter, each)]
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
            message.is_live, message.is_cached = False, True
        if before and before[0].is_live and message.is_live:
            self._compare_clocks(message, *before)
        message.time = self._sent(message, before[0] if before else None)
        self._first_heard.remember(topic, message.payload, message.time)
        if 0 < len(message.payload) <= PAYLOAD_BYTES:
            self._messages[topic], self._heard[topic] = message, now
            self._bytes += _weight(message)
        while self._bytes > _KEPT_BYTES:
            self._drop(next(iter(self._messages)))

    def measured(self, message: Message) -> float:
        """With its `attribute` output, Zigbee2MQTT gives `last_seen` on a topic beside that of each value."""
        base = self._base(message.topic)
        if base is None or message.is_live or message.payload.startswith(b"{"):
            return message.time
        beside = self._messages.get(f"{message.topic.rpartition('/')[0]}/last_seen")
        seen = moment(beside.payload.decode(errors="replace")) if beside else None
        return min(message.time, _ours(seen + self._slow.get(base, 0))) if seen else message.time

    def _sent(self, message: Message, before: Message | None) -> float:
        base, seen = self._base(message.topic), moment(message.field("last_seen"))
        times = [message.time]
        if seen is not None and (base or not message.is_live):
            stamped = _ours(seen + self._slow.get(base, 0))
            if stamped < message.time - _IN_STEP:
                times.append(stamped)
        if message.is_live:
            return min(times)
        if before and self._is_same(message, before):
            return before.time
        if message.topic.endswith(("/SENSOR", "/STATE")):
            said = moment(message.field("Epoch") or message.field("Time")) or 0
            times += [_ours(said)] if said > _CLOCKS_SET else []
        if (heard := self._first_heard.recall(message.topic, message.payload)) is not None:
            times.append(heard)
        return min(times)

    def _compare_clocks(self, message: Message, before: Message, heard: float) -> None:
        """If `last_seen` has moved on as far as our clock has, the message is new, whatever time it gives."""
        seen, earlier = moment(message.field("last_seen")), moment(before.field("last_seen"))
        base = self._base(message.topic)
        if base and seen and earlier and seen > earlier and abs(seen - earlier - (message.time - heard)) < _IN_STEP:
            self._slow[base] = time.time() - seen

    def _base(self, topic: str) -> str | None:
        return next((each for each in self._bases if topic.startswith(f"{each}/")), None)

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
        base = self._base(message.topic)
        if base is None or message.topic.endswith(("/availability", "/bridge/state", "/action")):
            return False
        restarted = self._restarted[base]
        is_first = heard < restarted and message.time - restarted < _START_UP
        if before and message.field("last_seen") is not None:
            is_apart = is_first or not before.is_live or message.time - heard > _TOGETHER
            return is_apart and message.field("last_seen") == before.field("last_seen")
        if self._resending[0] <= message.time < self._resending[1] and not message.field("action"):
            if before is None:
                is_first = is_first or self._first_heard.recall(message.topic, message.payload) is not None
            else:
                is_first = is_first or (before.payload == message.payload and not before.is_cached)
        return is_first and (not before or message.field("action") == before.field("action"))


def _ours(since_1970: float) -> float:
    return asyncio.get_running_loop().time() - (time.time() - since_1970)


def _weight(message: Message) -> int:
    return 8 * len(message.payload) + len(message.topic) + 500  # with its text and JSON
