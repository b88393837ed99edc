"""Lossy subscriptions that last only while someone keeps looking at them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar

import msgspec

from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Tuple
from peis.space.address import check_pattern

T = TypeVar("T")

_LINGER = 3.0


class Feed:
    """The latest state or event at each address that matches a pattern."""

    def __init__(self, me: Member, pattern: str) -> None:
        self.latest: dict[str, Tuple] = {}
        self.synced = asyncio.Event()
        self.looked_at = 0.0
        self._typed: dict[str, tuple[Tuple, Any]] = {}
        self.task = asyncio.create_task(self._follow(me, pattern))

    async def _follow(self, me: Member, pattern: str) -> None:
        try:
            async with me.subscribe(pattern, lossy=True) as updates:
                self.synced.set()  # whoever waits for this runs only after the loop below has taken the snapshot
                async for update in updates:
                    if update.deleted:
                        self.latest.pop(update.address, None)
                    elif update.is_state or update.is_event:
                        self.latest[update.address] = update
        finally:
            self.synced.set()

    def typed(self, type: type[T]) -> list[tuple[Tuple, T]]:
        """Return the values that have a type, and pass over the rest."""
        earlier, self._typed = self._typed, {}
        for address, update in self.latest.items():
            if (known := earlier.get(address)) and known[0] is update:
                self._typed[address] = known
            else:
                with suppress(msgspec.ValidationError):
                    self._typed[address] = update, msgspec.convert(update.value, type)
        return list(self._typed.values())


class Feeds:
    def __init__(self, me: Member) -> None:
        self.me = me
        self._feeds: dict[str, Feed] = {}

    async def __aenter__(self) -> Self:
        self._sweeper = asyncio.create_task(self._sweep())
        return self

    async def __aexit__(self, *_: object) -> None:
        tasks = [self._sweeper, *(feed.task for feed in self._feeds.values())]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    def feed(self, pattern: str) -> Feed:
        if pattern not in self._feeds:
            check_pattern(pattern)
            self._feeds[pattern] = Feed(self.me, pattern)
        self._feeds[pattern].looked_at = self.me.node.now()
        return self._feeds[pattern]

    async def settled(self, look: Callable[[], T], patience: float = 5.0) -> T:
        """Look, and if that opened any feed, wait for its state and look again."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while True:
                    began, seen = self.me.node.now(), look()
                    fresh = [
                        feed for feed in self._feeds.values() if feed.looked_at >= began and not feed.synced.is_set()
                    ]
                    if not fresh:
                        return seen
                    for feed in fresh:
                        await feed.synced.wait()
        return look()

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_LINGER / 3)
            for pattern, feed in list(self._feeds.items()):
                if self.me.node.now() > feed.looked_at + _LINGER and feed.synced.is_set():
                    self._feeds.pop(pattern).task.cancel()
