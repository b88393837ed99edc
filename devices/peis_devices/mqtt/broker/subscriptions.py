"""The subscriptions of one connection, and proof that all of their retained messages have come.

A broker whose queue is full drops the end of a burst, and says nothing. So each request ends with a witness, a topic
that is known to hold a retained message. If the witness comes, so did all that was asked for before it.
"""

import asyncio
import logging
import math
from collections.abc import Collection, Iterable
from typing import Any

import aiomqtt
from paho.mqtt.client import topic_matches_sub
from paho.mqtt.matcher import MQTTMatcher
from paho.mqtt.subscribeoptions import SubscribeOptions

ROUND_TRIP = "peis/round-trip"  # a broker answers in order, and to unsubscribe from this changes nothing

_REFUSED = 128  # and above, as the answer to a subscription
_AT_ONCE = 250  # filters in one request
_TRIES = 4  # for a filter on its own
_ASK_AGAIN = 1.0
_QUIET = 0.2


class Subscriptions:
    def __init__(self, client: aiomqtt.Client, commands: str, is_5: bool, log: logging.Logger) -> None:
        self._client = client
        self._commands = commands
        self._is_5 = is_5
        self._log = log
        self._standing: set[str] = set()
        self._whole: set[str] = set()  # filters whose retained messages have all come
        self._cut: set[str] = set()  # those for which we have given up, for now
        self._refused: set[str] = set()
        self._given: dict[str, int] = {}  # a hash of the retained message that came last, by topic
        self._burst: list[tuple[int, str]] = []  # the sizes and topics of those that the last request brought
        self._witness: str | None = None

    def is_new(self, topic: str, payload: bytes) -> bool:
        """Take note of a retained message. One that comes again must not undo what was said since."""
        if topic.startswith(self._commands[:-1]):
            return True
        self._burst.append((len(payload), topic))
        before, self._given[topic] = self._given.get(topic), hash(payload)
        return before != self._given[topic]

    def retry(self) -> None:
        self._cut.clear()

    def doubt(self) -> None:
        self._cut.clear()
        self._whole.clear()

    async def follow(self, needed: Collection[str], useful: Collection[str]) -> set[str]:
        """Subscribe to just these. Return those that are `needed`, and of whose retained messages some did not come."""
        wider = await asyncio.to_thread(_with_wider, [*needed, *useful], self._commands)
        filters = set(wider)
        # A broker may send a message once for each filter that it fits.
        standing = {each for each in filters if not wider[each]}
        if gone := self._standing - standing:
            await self.catch_up(gone)
            self._forget(gone)
        self._whole &= filters - (standing - self._standing)
        self._standing = standing

        def missing(some: Iterable[str]) -> set[str]:
            return {each for each in some if self._whole.isdisjoint([each, *wider[each]])}

        asked = await self._fetch_all(missing(standing))
        asked += await self._fetch_all(missing(filters))  # narrow filters bring what a wide one could not
        if asked and self._witness is None:
            await self._until_quiet()
        return missing(filters.intersection(needed))

    async def catch_up(self, unwanted: Collection[str] = ()) -> None:
        """Unsubscribe, and return once all that the broker sent before has been received, however long that takes."""
        requests: list[asyncio.Task[None]] = []
        try:
            while not any(each.done() for each in requests):  # a full queue drops answers too
                request = self._client.unsubscribe(sorted(unwanted) or ROUND_TRIP, timeout=math.inf)
                requests.append(asyncio.create_task(request))
                await asyncio.wait(requests, timeout=_ASK_AGAIN, return_when=asyncio.FIRST_COMPLETED)
            next(each for each in requests if each.done()).result()
        finally:
            await _cancel(*requests)

    def _forget(self, filters: Iterable[str]) -> None:
        matcher = matcher_of(filters)
        self._given = {topic: each for topic, each in self._given.items() if not any(matcher.iter_match(topic))}

    async def _until_quiet(self) -> None:
        """Some brokers send retained messages in their own time."""
        while True:
            self._burst = []
            await asyncio.sleep(_QUIET)
            if not self._burst:
                return

    async def _fetch_all(self, filters: set[str]) -> int:
        new = sorted(filters - self._cut)
        for start in range(0, len(new), _AT_ONCE):
            await self._fetch(new[start : start + _AT_ONCE])
        return len(new)

    async def _fetch(self, batch: list[str]) -> None:
        tries = _TRIES if len(batch) == 1 else 1
        for _ in range(tries if self._witness else tries + 1):  # the first finds a witness
            if await self._comes_whole(batch):
                self._whole.update(batch)
                return
        if len(batch) == 1:
            self._cut.update(batch)
        else:
            await self._fetch(batch[: len(batch) // 2])
            await self._fetch(batch[len(batch) // 2 :])

    async def _comes_whole(self, batch: list[str]) -> bool:
        witness = self._witness
        if not await self._request([*batch, witness] if witness else batch):
            return False
        if witness:
            fitting = sum(topic_matches_sub(each, witness) for each in batch if each not in self._refused)
            if sum(topic == witness for _, topic in self._burst) > fitting:
                return True
        self._witness = witness = min(self._burst)[1] if self._burst else witness
        if witness and await self._request([witness, witness]) and len(self._burst) < 2:
            self._witness = None  # it was cleared, or this kind of broker does not answer in order
        return self._witness is None

    async def _request(self, filters: list[str]) -> bool:
        """Return whether it was answered."""
        self._burst = []
        # A command that is retained must be known as such even if we were there when it was sent.
        options = [SubscribeOptions(retainAsPublished=each == self._commands) if self._is_5 else 0 for each in filters]
        pairs: Any = list(zip(filters, options, strict=True))
        request = asyncio.create_task(self._client.subscribe(pairs, timeout=math.inf))
        try:
            await self.catch_up(set(filters) - self._standing)
            if not (await asyncio.wait([request], timeout=_ASK_AGAIN))[0]:
                return False
            codes: list[Any] = [getattr(code, "value", code) for code in request.result()]
        finally:
            await _cancel(request)
        refused = {each for each, code in zip(filters, codes, strict=True) if code >= _REFUSED}
        if untold := (refused - self._refused) & self._standing:
            self._log.warning("the broker does not let us read %.200s", ", ".join(sorted(untold)))
        self._refused |= refused
        return True


async def _cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def matcher_of(filters: Iterable[str]) -> Any:
    matcher: Any = MQTTMatcher()  # type: ignore[no-untyped-call]
    for each in filters:
        matcher[each] = each
    return matcher


def _with_wider(asked: list[str], commands: str) -> dict[str, list[str]]:
    """Return the filters to follow, each with the others that cover it."""
    # Through one that overlaps, a retained command would reach us unmarked.
    filters = {each for each in asked if not _overlaps(each, commands)} | {commands}
    matcher = matcher_of(each for each in filters if "+" in each or "#" in each)
    return {
        narrow: [
            wide
            for wide in matcher.iter_match(narrow)
            if wide != narrow and (wide.endswith("#") or not narrow.endswith("#"))
        ]
        for narrow in filters
    }


def _overlaps(one: str, other: str) -> bool:
    for own, theirs in zip(one.split("/"), other.split("/"), strict=False):
        if "#" in (own, theirs):
            return True
        if own != theirs and "+" not in (own, theirs):
            return False
    return one.count("/") == other.count("/")
