"""Which keys of this process's members anyone in the ecology is reading."""

import asyncio
from collections import Counter
from collections.abc import Callable

from peis.runtime.member.node import Node
from peis.space.address import Trie
from peis.space.peer import Interest
from peis.space.reader import Reader

LINGER = 5.0  # seconds that a pattern still counts, so that a reader who asks again and again subscribes only once


class Demand:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._readers: Counter[str] = Counter()
        self._lapsing: dict[str, asyncio.TimerHandle] = {}
        self._patterns: Trie[tuple[str, str]] = Trie()  # by their first level
        self._whole: Trie[str] = Trie()
        self._listeners: dict[str, Callable[[], None]] = {}
        node.space.store.audience_changed = self._note
        for reader in node.space.directory.readers.values():
            self._note(reader, 1)
        for interest in (each for peer in node.space.peers.values() for each in peer.interests.values()):
            self._note(interest, 1)

    def listen(self, owner: str, changed: Callable[[], None]) -> None:
        """`changed` must not write."""
        self._listeners[owner] = changed

    def forget(self, owner: str) -> None:
        del self._listeners[owner]

    def of(self, owner: str) -> frozenset[str]:
        """Return the patterns of keys that are read."""
        covering = self._patterns.covering(owner)
        return frozenset(pattern if level == "**" else pattern.partition("/")[2] for level, pattern in covering)

    def covers(self, owner: str, key: str) -> bool:
        return bool(self._whole.covering(f"{owner}/{key}"))

    def _note(self, who: Reader | Interest, change: int) -> None:
        pattern = who.pattern
        level = pattern.partition("/")[0]
        # The history takes whatever there is, which is no reason to fetch all that another site has.
        if "/@" in pattern or (who.every and level in ("*", "**")):
            return
        self._readers[pattern] += change
        if not self._readers[pattern]:
            del self._readers[pattern]
            self._lapsing[pattern] = self._node.loop.call_later(LINGER, self._lapse, pattern)
        elif timer := self._lapsing.pop(pattern, None):
            timer.cancel()
        elif self._readers[pattern] == change:
            self._patterns.add(level, (level, pattern))
            self._whole.add(pattern, pattern)
            self._tell(level)

    def _lapse(self, pattern: str) -> None:
        level = pattern.partition("/")[0]
        del self._lapsing[pattern]
        self._patterns.remove(level, (level, pattern))
        self._whole.remove(pattern, pattern)
        self._tell(level)

    def _tell(self, level: str) -> None:
        for owner in self._listeners if "*" in level else self._listeners.keys() & {level}:
            self._listeners[owner]()
