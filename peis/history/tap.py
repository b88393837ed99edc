"""Every change under some patterns, as it arrives, without ever holding a writer up."""

from collections.abc import Callable, Sequence

from peis.runtime.member.member import Member
from peis.runtime.member.skips import Skips
from peis.space.address import Trie
from peis.space.wire import LOST, Record

Update = tuple[Record, int]  # with the number that were missed before it at its address


class Tap:
    """`take` gets the updates in each owner's order, and must not write. A value over `largest` may have no bytes."""

    def __init__(self, me: Member, patterns: Sequence[str], largest: int, take: Callable[[list[Update]], None]) -> None:
        self._node, self._take = me.node, take
        self._skips = Skips()
        self._order: Trie[int] = Trie()
        self._readers = [me.node.space.subscribe(me.name, each, True, me.node.now(), largest) for each in patterns]
        for index, reader in enumerate(self._readers):
            self._order.add(reader.pattern, index)
            reader.wake = self._drain
        me.node.poke()
        self._drain()

    async def synced(self) -> None:
        await self._node.until(lambda: all(map(self._node.space.directory.synced, self._readers)))

    def close(self) -> None:
        for reader in self._readers:
            self._node.space.unsubscribe(reader)
        self._node.poke()

    def _drain(self) -> None:
        runs = [(index, run) for index, reader in enumerate(self._readers) if (run := list(iter(reader.take, None)))]
        updates = runs[0][1] if runs else []
        if len(self._readers) > 1:  # of patterns that overlap, the first counts
            updates = [
                each for index, run in runs for each in run if min(self._order.covering(each[0].address)) == index
            ]
            updates.sort(key=lambda each: (each[0].kind != LOST, each[0].incarnation, each[0].seq))
        if updates:
            self._take([(record, missed + self._skips.before(record)) for record, missed in updates])
