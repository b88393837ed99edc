"""Who holds each name, and which of our readers hear what they publish."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from peis.errors import Error, TooLarge
from peis.space import limits
from peis.space.address import Trie, check_address, widened
from peis.space.counters import Counters
from peis.space.peer import Peer
from peis.space.reader import Reader, remember
from peis.space.wire import COUNT, DELETED, EVENT, STATE, Hold, Record, Snapshot, Subscribe, Unsubscribe


class Holder(NamedTuple):
    incarnation: int
    peer: Peer | None  # None is this process


def _subscription(reader: Reader) -> Subscribe:
    wide = widened(reader.pattern)
    narrower = None if wide == reader.pattern else reader.pattern
    return Subscribe(reader.id, wide, reader.lossy, narrower, reader.every, forgets=True)


class Directory:
    def __init__(self, peers: dict[str, Peer], counters: Counters) -> None:
        self.holders: dict[str, Holder] = {}
        self.dropped: dict[str, None] = {}  # the names whose holders were lost, and did not leave
        self.readers: dict[int, Reader] = {}
        self.patterns: Trie[Reader] = Trie()
        self.overdue_since = -math.inf  # a reader that is this old waits for no granted key
        self._peers = peers
        self._counters = counters
        self._claims: dict[str, list[Holder]] = {}
        self._viewers: dict[str, dict[Reader, None]] = {}  # by the owner of which they hold something
        self._audience: dict[str, tuple[str, list[Reader]]] = {}
        self._holding: dict[Reader, None] = {}

    def is_taken(self, name: str) -> bool:
        """A granted key must give a name up to us."""
        holder = self.holders.get(name)
        return holder is not None and not (holder.peer and holder.peer.grant)

    def claim(self, name: str, holder: Holder) -> None:
        """Record a claim. Of two, everyone picks the lower incarnation."""
        self._claims.setdefault(name, []).append(holder)
        self.dropped.pop(name, None)
        present = self.holders.get(name)
        if present is None or holder.incarnation < present.incarnation:
            self.holders[name] = holder
            if present:
                self._withdraw(name, may_return=True)

    def release(self, name: str, holder: Holder, may_return: bool) -> Peer | None:
        """Drop a claim, and return the peer, if any, whose rival claim we ignored until now."""
        claims = self._claims[name]
        claims.remove(holder)
        if self.holders[name] != holder:
            return None
        self._withdraw(name, may_return)
        if not claims:
            del self._claims[name], self.holders[name]
            if may_return:
                remember(self.dropped, name)
            return None
        self.holders[name] = min(claims, key=lambda claim: claim.incarnation)
        return self.holders[name].peer

    def _withdraw(self, name: str, may_return: bool) -> None:
        self._audience.clear()
        for reader in self._viewers.pop(name, ()):
            reader.lose(name, may_return)

    def add_reader(self, reader: Reader) -> None:
        if len(self.readers) >= limits.SUBSCRIPTIONS:
            raise TooLarge(f"this process already has {limits.SUBSCRIPTIONS:,} subscriptions")
        self.readers[reader.id] = reader
        self.patterns.add(reader.pattern, reader)
        reader.viewed = self._note_viewer
        self._audience.clear()
        self._tell_all(_subscription(reader))

    def _note_viewer(self, reader: Reader, owner: str) -> None:
        self._viewers.setdefault(owner, {})[reader] = None

    def remove_reader(self, reader: Reader) -> None:
        del self.readers[reader.id]
        for owner in reader.views:
            self._viewers.get(owner, {}).pop(reader, None)
        self.patterns.remove(reader.pattern, reader)
        self._holding.pop(reader, None)
        self._audience.clear()
        self._tell_all(Unsubscribe(reader.id))

    def synced(self, reader: Reader) -> bool:
        """Tell whether the reader has the state of every live peer that can have any for it."""
        if reader.owner == "*":
            peers = list(self._peers.values())
        else:
            holder = self.holders.get(reader.owner)
            peers = [holder.peer] if holder and holder.peer else []
        is_overdue = reader.created <= self.overdue_since
        return all(peer.node in reader.fed for peer in peers if peer.is_waited_for(is_overdue))

    def forget(self, peer: Peer) -> None:
        """Ignore the peer's updates until each reader has a new snapshot from it."""
        for reader in self.readers.values():
            reader.fed.discard(peer.node)
            reader.loading.pop(peer.node, None)

    def subscriptions(self) -> Iterator[Subscribe | Hold]:
        yield from map(_subscription, self.readers.values())
        yield from (Hold(reader.id, True) for reader in self._holding)

    def deliver(self, peer: Peer, records: list[Record], now: float) -> None:
        woken: dict[Reader, None] = {}
        for record in records:
            self._counters.received += 1 + len(record.later)
            record.stamp -= peer.clock.most  # errs old, so that age includes transit
            owner, readers = self._audience.get(record.address) or self._find_audience(record.address)
            if record.kind == DELETED or not record.count:
                self._audience.pop(record.address, None)
            for reader in readers if self._may_send(peer, owner, record) else ():
                if peer.node in reader.fed:
                    woken[reader] = None
                    if record.kind >= EVENT:
                        reader.offer_events(owner, record, record.weight())
                    else:
                        reader.offer_state(owner, record)
        for reader in woken:
            reader.wake()
            if reader.behind:
                self.fell_behind(reader, now)

    def load(self, peer: Peer, snapshot: Snapshot) -> None:
        if (reader := self.readers.get(snapshot.id)) is None:
            return
        unseen = reader.loading.setdefault(peer.node, {})
        from_now = peer.node not in reader.met and peer.started - peer.clock.most < reader.created
        records = snapshot.records
        # A peer may have gone by the wide pattern, and a granted one may pass its own tuples off as system tuples.
        if peer.grant or widened(reader.pattern) != reader.pattern:
            records = [each for each in records if reader in self.patterns.covering(each.address)]
        for record in records:
            owner = record.address.partition("/")[0]
            record.stamp -= peer.clock.most
            if self._may_send(peer, owner, record) and reader.owner in ("*", owner) and record.kind in (STATE, COUNT):
                rest = unseen.get(owner) or unseen.setdefault(owner, reader.view_of(owner, record).copy())
                (rest.held if record.kind == STATE else rest.counts).pop(record.address, None)
                reader.restore(owner, record, from_now)
            elif from_now and record.kind == COUNT and peer.owners.get(owner) == record.incarnation:
                reader.note_rival(record)
        if snapshot.last:
            for owner in [owner for owner in reader.views if owner in peer.owners]:
                if self.holders[owner].peer is peer:
                    reader.sweep(owner, unseen.get(owner) or reader.views[owner].copy())
            if reader.owner in peer.owners and self.holders[reader.owner].peer is peer:
                reader.refusal = snapshot.refusal
            del reader.loading[peer.node]
            reader.fed.add(peer.node)
            remember(reader.met, peer.node)
        self._counters.received += 1
        reader.wake()

    def _may_send(self, peer: Peer, owner: str, record: Record) -> bool:
        if self.holders.get(owner) == (record.incarnation, peer):
            return True
        self._counters.dropped += peer.owners.get(owner) != record.incarnation  # a rival is no fault
        return False

    def _find_audience(self, address: str) -> tuple[str, list[Reader]]:
        try:
            check_address(address)
        except Error:
            return "", []
        if len(self._audience) >= limits.KEYS // 4:
            self._audience.clear()
        audience = self._audience[address] = address.partition("/")[0], self.patterns.covering(address)
        return audience

    def fell_behind(self, reader: Reader, now: float) -> None:
        if not (reader.lossy or reader.stalled or reader in self._holding):
            self._holding[reader] = None
            reader.progress = now
            self._tell_all(Hold(reader.id, True))

    def progressed(self, reader: Reader, now: float) -> None:
        """Note that a reader that is behind took something."""
        reader.progress = now
        if reader.caught_up:
            reader.behind = reader.stalled = False
            self._let_go(reader)

    def give_up_on_stalled(self, now: float) -> None:
        for reader in [reader for reader in self._holding if now >= reader.progress + limits.STALL]:
            reader.stalled = True
            self._let_go(reader)

    @property
    def next_stall(self) -> float:
        return min(reader.progress for reader in self._holding) + limits.STALL if self._holding else math.inf

    def _let_go(self, reader: Reader) -> None:
        if reader in self._holding:
            del self._holding[reader]
            self._tell_all(Hold(reader.id, False))

    def _tell_all(self, message: Subscribe | Unsubscribe | Hold) -> None:
        for peer in self._peers.values():
            if peer.live:
                peer.tell(message)
