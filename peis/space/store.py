"""The tuples that this process owns, and who is to hear of each."""

import heapq
import itertools
import math
from collections.abc import Callable
from operator import attrgetter

from peis.errors import TooLarge
from peis.space import limits
from peis.space.address import Trie, check_address
from peis.space.directory import Directory
from peis.space.gathering import Gathering
from peis.space.peer import Interest, Peer
from peis.space.reader import Reader
from peis.space.slices import Backlog, Work, at_once, in_slices
from peis.space.slot import Owner, Slot, records_of
from peis.space.values import Payload
from peis.space.wire import COUNT, DELETED, EVENT, OVERHEAD, STATE, Record

_NO_RUN = Record(COUNT, "", 0, 0, 0.0, 0, b"", ())


class Store:
    def __init__(self, directory: Directory, may_read: Callable[[Peer, str], bool]) -> None:
        self.may_read = may_read
        self._directory = directory
        self._slots: Trie[Slot] = Trie()
        self._size = 0
        self.audience_changed: Callable[[Reader | Interest, int], None] = lambda who, change: None
        self._interests: Trie[Interest] = Trie()
        self.backlog = Backlog()  # of other processes' subscriptions, which may match a million keys
        self._gatherings: dict[Interest, Gathering] = {}
        self._expiries: list[tuple[float, int, Slot]] = []
        self._tiebreak = itertools.count()
        self._emitting: Slot | None = None
        self._run = _NO_RUN
        self._later: list[bytes] = []
        self._room = 0  # bytes that the run may still take
        self._run_began = self._run_ends = 0.0

    def slot(self, owner: Owner, key: str) -> Slot:
        if slot := owner.slots.get(key):
            return slot
        if slot := owner.deleted.pop(key, None):
            owner.slots[key] = slot
            return slot
        address = f"{owner.name}/{key}"
        check_address(address)
        if self._size >= limits.KEYS:
            raise TooLarge(f'cannot add "{address}": this process already owns {limits.KEYS:,} keys')
        readers = dict.fromkeys(self._directory.patterns.covering(address))
        slot = owner.slots[key] = Slot(owner, key, address, owner.forgot_at, readers)
        self._size += 1
        self._slots.add(address, slot)
        for interest in self._interests.covering(address):
            if self.may_read(interest.peer, address):
                slot.add(interest)
        return slot

    def put(self, slot: Slot, payload: Payload, ttl: float | None, now: float, stamp: float | None = None) -> None:
        self.commit()
        if self.backlog.jobs:
            self._catch_up(slot)
        owner = slot.owner
        owner.seq += 1
        slot.puts += 1
        is_new = slot.state is None
        stamp = now if stamp is None else stamp
        slot.state = Record(STATE, slot.address, owner.incarnation, owner.seq, stamp, slot.puts, *payload)
        slot.expiry = math.inf if ttl is None else now + ttl
        if slot.expiry < slot.timer:
            self._set_timer(slot)
        self._publish(slot, slot.state)
        if is_new:
            owner.key_changed(slot.key, True)

    def delete(self, slot: Slot, now: float) -> None:
        if slot.state is None:
            return
        self.commit()
        if self.backlog.jobs:
            self._catch_up(slot)
        owner = slot.owner
        owner.seq += 1
        slot.state = None
        slot.expiry = math.inf
        self._publish(slot, Record(DELETED, slot.address, owner.incarnation, owner.seq, now, 0, b"", ()))
        self._vacate(slot)
        owner.key_changed(slot.key, False)

    def end_events(self, slot: Slot) -> None:
        """Let a key go as one that never carried events would, once it has no state."""
        self.commit()
        slot.count_at_deletion = slot.count
        self._vacate(slot)

    def emit(self, slot: Slot, payload: Payload, now: float, stamp: float | None = None) -> bool:
        """Send an event, unless it must wait. Return whether it was sent. One with a stamp of its own joins no run."""
        data, buffers = payload
        self._room = room = self._room - OVERHEAD - len(data)
        if slot is self._emitting and room > 0 and now < self._run_ends and not buffers and stamp is None:
            slot.owner.seq += 1
            slot.count += 1
            self._later.append(data)
            return True
        if self._emitting:
            self.commit()
        if self.backlog.jobs:
            self._catch_up(slot)
        if self.must_wait(slot, now):
            return False
        owner = slot.owner
        owner.seq += 1
        slot.count += 1
        self._emitting, self._later = slot, []
        self._room, self._run_ends = limits.BATCH_BYTES - len(data), now + limits.RUN
        self._run = Record(
            EVENT, slot.address, owner.incarnation, owner.seq, now, slot.count, data, buffers, self._later
        )
        self._run_began = now
        if stamp is not None:
            self._run.stamp = stamp
        if slot.readers or stamp is not None:
            self.commit()
        return True

    def skip(self, slot: Slot, events: int, now: float) -> None:
        """Count events that were lost on their way here, so that readers have them as missed."""
        self.commit()
        if self.backlog.jobs:
            self._catch_up(slot)
        slot.owner.seq += 1
        slot.count += events
        self._emitting, self._run_began = slot, now
        self._run = Record(COUNT, slot.address, slot.owner.incarnation, slot.owner.seq, now, slot.count, b"", ())
        self.commit()

    def commit(self) -> None:
        """Route the run of events at one key as one. Whatever reads or changes the store or a peer calls this first."""
        if (slot := self._emitting) is None:
            return
        run, owner = self._run, slot.owner
        self._emitting, self._run = None, _NO_RUN  # or its last frame would keep a buffer from being reused
        if slot.counts_from and not slot.event_seq:  # a reader may have been cut off when the key was forgotten
            for peer in slot.peers:
                peer.queue_end(slot.void(slot.counts_from))
        slot.event_seq, slot.event_stamp, weight = owner.seq, run.stamp, run.weight()
        for peer, interests in slot.peers.items():
            peer.queue_events(run, weight, interests, self._run_began)
        for reader in [*slot.readers]:  # one that wakes may open or close another
            reader.offer_events(owner.name, run, weight, may_drop=reader.member == owner.name)
            reader.wake()
            if reader.behind:
                self._directory.fell_behind(reader, self._run_began)

    def must_wait(self, slot: Slot, now: float) -> bool:
        """Tell whether a reader that may not lose this key's events is behind and still making progress."""
        for reader in slot.readers:
            if reader.behind and not (reader.lossy or reader.stalled or reader.member == slot.owner.name):
                return True
        for peer in slot.peers:
            if (peer.holds or peer.full_since is not None) and peer.presses(slot.peers[peer], now):
                return True
        return False

    def clear(self, owner: Owner) -> None:
        """Forget a departed owner. Readers withdraw its tuples by themselves."""
        self.commit()
        for slot in [*owner.slots.values(), *owner.deleted.values()]:
            if self.backlog.jobs:
                self._catch_up(slot)
            slot.state = None
            self._release(slot)
        owner.slots.clear()
        owner.deleted.clear()

    def expire(self, now: float) -> None:
        while self._expiries and self._expiries[0][0] <= now:
            timer, _, slot = heapq.heappop(self._expiries)
            if timer == slot.timer:
                slot.timer = math.inf
                if slot.expiry <= now:
                    self.delete(slot, now)
                elif slot.expiry < math.inf:
                    self._set_timer(slot)

    @property
    def next_expiry(self) -> float:
        return self._expiries[0][0] if self._expiries else math.inf

    def add_reader(self, reader: Reader) -> None:
        self.commit()
        self.audience_changed(reader, 1)
        slots = self._slots.select(reader.pattern)
        for slot in slots:
            slot.readers[reader] = None
        for record in sorted(records_of(slots), key=attrgetter("seq")):
            reader.restore(record.address.partition("/")[0], record, from_now=True)

    def remove_reader(self, reader: Reader) -> None:
        self.audience_changed(reader, -1)
        for slot in self._slots.select(reader.pattern):
            del slot.readers[reader]

    def add_interest(self, id: int, interest: Interest, refusal: str = "") -> None:
        peer = interest.peer
        peer.interests[id] = interest
        peer.is_keen |= bool(interest.every)
        self._interests.add(interest.pattern, interest)
        self.audience_changed(interest, 1)
        peer.keep_place(interest)
        gathering = self._gatherings[interest] = Gathering(id, interest, refusal, self.may_read)
        if "*" in interest.pattern:
            self.backlog.add(peer, interest, self._gather(interest, gathering))
        else:  # its refusal holds for this moment
            at_once(self._gather(interest, gathering))

    def remove_interest(self, peer: Peer, id: int) -> None:
        if (interest := peer.interests.pop(id, None)) is None:
            return
        interest.is_over = True
        peer.holds -= interest.held
        self._interests.remove(interest.pattern, interest)
        self.audience_changed(interest, -1)
        self._gatherings.pop(interest, None)
        self.backlog.discard(peer, interest)
        peer.give_up_place(interest)
        if len(interest.slots) > 1:  # its peer's next subscription waits for this, so these cannot pile up
            self.backlog.add(peer, interest, _detach(interest))
        else:
            at_once(_detach(interest))

    def misjudged(self, pattern: str) -> set[Peer]:
        """Return the peers that get something there which they no longer may, or lack something which they now may."""
        slots = self._slots.select(pattern)
        for slot in slots if self.backlog.jobs else ():
            self._catch_up(slot)
        asking = ((each, slot) for slot in slots for each in self._interests.covering(slot.address) if each.peer.grant)
        return {each.peer for each, slot in asking if self.may_read(each.peer, slot.address) != (slot in each.slots)}

    def _gather(self, interest: Interest, gathering: Gathering) -> Work[None]:
        yield from in_slices((yield from self._slots.search(interest.pattern)), gathering.take)
        del self._gatherings[interest]
        yield from gathering.send()

    def _catch_up(self, slot: Slot) -> None:
        """Do now what the backlog has yet to do for a key, which is about to change."""
        for interest in [each for interests in slot.peers.values() for each in interests if each.is_over]:
            slot.remove(interest)
        for interest in self._interests.covering(slot.address) if self._gatherings else ():
            if gathering := self._gatherings.get(interest):
                gathering.take([slot])

    def _publish(self, slot: Slot, record: Record) -> None:
        for peer in slot.peers:
            if peer.is_keen:
                peer.queue_change(record, slot.peers[peer])
            else:
                peer.queue_state(record)
        for reader in [*slot.readers]:  # one that wakes may open or close another
            reader.offer_state(slot.owner.name, record)
            reader.wake()

    def _set_timer(self, slot: Slot) -> None:
        slot.timer = slot.expiry
        heapq.heappush(self._expiries, (slot.timer, next(self._tiebreak), slot))
        if len(self._expiries) > 2 * self._size + 1024:  # mostly entries of keys that were deleted early
            self._expiries = sorted(entry for entry in self._expiries if entry[0] == entry[2].timer)

    def _vacate(self, slot: Slot) -> None:
        owner = slot.owner
        if slot.state or slot.count != slot.count_at_deletion or owner.slots.get(slot.key) is not slot:
            return
        del owner.slots[slot.key]
        if not slot.count:
            self._release(slot)
            return
        slot.puts = 0
        owner.deleted[slot.key] = slot
        if len(owner.deleted) > limits.REMEMBERED:
            self._forget(owner.deleted.popitem(last=False)[1])

    def _forget(self, slot: Slot) -> None:
        if self.backlog.jobs:
            self._catch_up(slot)
        if slot.is_pinned:
            slot.owner.slots[slot.key] = slot
            return
        slot.owner.forgot_at = slot.owner.seq
        record = slot.void(slot.owner.seq)
        for peer in slot.peers:
            peer.queue_end(record)
        for reader in slot.readers:
            reader.offer_events(slot.owner.name, record, 0)
        self._release(slot)

    def _release(self, slot: Slot) -> None:
        slot.timer = math.inf
        self._slots.remove(slot.address, slot)
        self._size -= 1
        for interests in slot.peers.values():
            for interest in interests:
                interest.slots.pop(slot, None)


def _detach(interest: Interest) -> Work[None]:
    while size := min(len(interest.slots), limits.SLICE):
        for _ in range(size):
            interest.slots.popitem()[0].remove(interest)
        yield size
