"""The snapshot for another process's subscription: gathered over many turns, yet as it was when asked for."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from peis.space import limits
from peis.space.peer import Interest, Peer
from peis.space.slices import Work
from peis.space.slot import Slot, records_of
from peis.space.wire import OVERHEAD, Record, Snapshot

_SEQ = attrgetter("seq")


class Gathering:
    """It takes each key once: in its turn, or just before the key changes. What follows waits behind the snapshot.

    It makes no object for each key that the collector of garbage would have to visit.
    """

    def __init__(self, id: int, interest: Interest, refusal: str, may_read: Callable[[Peer, str], bool]) -> None:
        self._id, self._interest, self._refusal, self._may_read = id, interest, refusal, may_read
        self._refused: set[Slot] = set()
        self._runs: list[list[Record]] = [[]]  # each is sorted as it fills up

    def take(self, slots: list[Slot]) -> None:
        interest, peer = self._interest, self._interest.peer
        slots = [slot for slot in slots if interest not in slot.peers.get(peer, ())]
        if peer.grant:
            self._refused.update(slot for slot in slots if not self._may_read(peer, slot.address))
            slots = [slot for slot in slots if slot not in self._refused]
        for slot in slots:
            slot.add(interest)
        self._runs[-1] += records_of(slots, with_voids=interest.forgets)
        if len(self._runs[-1]) >= limits.TURN:
            self._runs[-1].sort(key=_SEQ)
            self._runs.append([])

    def send(self) -> Work[None]:
        """Once all keys are taken."""
        self._runs[-1].sort(key=_SEQ)
        parts = []
        for part, weight in self._parts(heapq.merge(*self._runs, key=_SEQ)):
            parts.append((part, weight))
            yield len(part.records)
        self._interest.peer.fill(self._interest, parts)

    def _parts(self, records: Iterable[Record]) -> Iterator[tuple[Snapshot, int]]:
        every = self._interest.every
        part: list[Record] = []
        size = 0
        for record in records:
            if size >= limits.BATCH_BYTES:
                yield Snapshot(self._id, part, last=False), OVERHEAD + size
                part, size = [], 0
            part.append(record.within(every) if every else record)
            size += part[-1].weight()
        yield Snapshot(self._id, part, last=True, refusal=self._refusal), OVERHEAD + size
