"""How old a message is. MQTT does not say, so we go by the time that is in it, and by when we first heard it."""

import asyncio
import hashlib
import struct
import time
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from typing import Self

import peis

_SAVED = "@heard"
_FORMAT = 1
_ENTRY = struct.Struct("<8sId")  # a digest of the topic, a checksum of the payload, and seconds since 1970
_REMEMBERED = 100_000
_SOON = 1.0
_APART = 60.0  # between saves, in the long run
_BYTES_A_SECOND = 200
_AHEAD = 5  # saves that may come sooner than that

_MILLISECONDS = 1e11  # as seconds, this would be the year 5138
_FURTHEST_WEST = 12 * 3600


def moment(said: object) -> float | None:
    """Read a time as seconds since 1970. For one with no time zone, return the latest that it can mean."""
    if isinstance(said, str) and said.isdecimal() and len(said) < 20:
        said = int(said)
    if isinstance(said, int | float) and not isinstance(said, bool) and 0 < said < 1000 * _MILLISECONDS:
        return said / 1000 if said > _MILLISECONDS else said
    if isinstance(said, str):
        with suppress(ValueError, OverflowError):
            found = datetime.fromisoformat(said)
            return found.timestamp() if found.tzinfo else found.replace(tzinfo=UTC).timestamp() + _FURTHEST_WEST
    return None


class FirstHeard:
    """When the last payload on each topic came, kept across restarts. Times are the event loop's."""

    def __init__(self, bridge: peis.Component) -> None:
        self._bridge = bridge
        self._now = asyncio.get_running_loop().time
        self._entries: dict[bytes, tuple[int, float]] = {}
        self._changed = asyncio.Event()
        self._may_save = True

    async def __aenter__(self) -> Self:
        for saved in await self._bridge.me.find(f"{self._bridge.name}/{_SAVED}"):
            if saved.value["format"] == _FORMAT:
                self._entries = {key: (crc, at) for key, crc, at in _ENTRY.iter_unpack(saved.value["entries"])}
            else:
                self._may_save = False
                self._bridge.log.warning("a later peis saved the ages of retained messages, so they count from now")
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._save()

    def recall(self, topic: str, payload: bytes) -> float | None:
        checksum, at = self._entries.get(_key(topic), (None, 0))
        return self._now() - max(0, time.time() - at) if checksum == zlib.crc32(payload) else None

    def remember(self, topic: str, payload: bytes, heard: float) -> None:
        key, entry = _key(topic), (zlib.crc32(payload), time.time() - (self._now() - heard))
        before = self._entries.pop(key, None)
        self._entries[key] = entry
        if not (before and before[0] == entry[0] and abs(before[1] - entry[1]) < _SOON):
            self._changed.set()
        if len(self._entries) > _REMEMBERED:
            self._entries = dict(list(self._entries.items())[_REMEMBERED // 10 :])

    async def keep_saving(self) -> None:
        """Save soon after a change, yet seldom enough for an SD card in a home that never keeps still."""
        paid_until = self._now()
        while self._may_save and await self._changed.wait():
            cost = max(_APART, len(self._entries) * _ENTRY.size / _BYTES_A_SECOND)
            await asyncio.sleep(max(_SOON, paid_until - self._now() - _AHEAD * cost))
            paid_until = max(paid_until, self._now()) + cost
            await self._save()

    async def _save(self) -> None:
        if self._changed.is_set() and self._may_save:
            entries = b"".join([_ENTRY.pack(key, *each) for key, each in self._entries.items()])
            self._changed.clear()
            try:
                await asyncio.shield(self._bridge.me.save(_SAVED, {"format": _FORMAT, "entries": entries}))
            except peis.Error as error:
                self._bridge.log.warning("cannot save the ages of the messages: %s", error)


def _key(topic: str) -> bytes:
    return hashlib.blake2b(topic.encode(), digest_size=8).digest()
