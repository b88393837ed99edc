"""An owner in this process, and each of its keys."""

import math
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from peis.space.calls import Call
from peis.space.peer import Interest, Peer
from peis.space.reader import Reader
from peis.space.wire import COUNT, Record


@dataclass(eq=False)
class Owner:
    name: str
    incarnation: int
    seq: int
    serve: Callable[[Call], None]
    evicted: Callable[[], None]
    key_changed: Callable[[str, bool], None] = lambda key, present: None
    note: Callable[[str, str, str, object, str], None] = lambda *_: None  # in its audit trail
    slots: "dict[str, Slot]" = field(default_factory=dict)
    # The event keys that it deleted last. Their counts are kept for the readers that are cut off just now.
    deleted: "OrderedDict[str, Slot]" = field(default_factory=OrderedDict)
    forgot_at: int = 0  # its `seq` when it last forgot such a key


class _Peers(dict[Peer, dict[Interest, None]]):
    """A plain dict becomes new to the collector of garbage with its first entry, and a million may get one at once."""

    __slots__ = ()


@dataclass(eq=False, repr=False, slots=True)
class Slot:
    """One key. Patterns are matched against it once, so a write only walks its audience."""

    owner: Owner
    key: str
    address: str
    counts_from: int  # a count of this key from up to that `seq` is void
    readers: dict[Reader, None]
    peers: _Peers = field(default_factory=_Peers)
    state: Record | None = None
    puts: int = 0
    count: int = 0
    count_at_deletion: int = 0  # equal to `count` until it carries events, and again once they are ended
    event_seq: int = 0  # of the last event
    event_stamp: float = 0.0
    is_pinned: bool = False  # a reader may know its count, and would take one that starts again for old news
    expiry: float = math.inf
    timer: float = math.inf  # its entry in the heap, never later than `expiry`

    def add(self, interest: Interest) -> None:
        """Only an entry with several interests is changed in place, as one with a single interest may be shared."""
        held = self.peers.setdefault(interest.peer, interest.alone)
        if len(held) > 1:
            held[interest] = None
        elif held is not interest.alone:
            self.peers[interest.peer] = held | interest.alone
        interest.slots[self] = None
        self.is_pinned |= not interest.forgets

    def remove(self, interest: Interest) -> None:
        interest.slots.pop(self, None)
        held = self.peers[interest.peer]
        if len(held) > 1:
            del held[interest]
        else:
            del self.peers[interest.peer]

    def void(self, seq: int) -> Record:
        """Return the record that tells a reader to forget a count from up to that `seq`."""
        return Record(COUNT, self.address, self.owner.incarnation, seq, self.event_stamp, 0, b"", ())


def records_of(slots: list[Slot], with_voids: bool = False) -> list[Record]:
    """Return the state and the event counts, in no order."""
    records = [slot.state for slot in slots if slot.state]
    for slot in [slot for slot in slots if slot.count]:
        if slot.counts_from and with_voids:
            records.append(slot.void(slot.counts_from))
        records.append(
            Record(COUNT, slot.address, slot.owner.incarnation, slot.event_seq, slot.event_stamp, slot.count, b"", ())
        )
    return records
