"""One process's share of the space: its owners, its readers, and its sessions with every other process."""

import itertools
import math
from collections.abc import Callable, Mapping
from random import Random

from msgspec.structs import replace

from peis.errors import Error, NameTaken, TooLarge
from peis.space import limits, wire
from peis.space.address import check_name, check_pattern
from peis.space.calls import Call, Calls
from peis.space.clock import PeerClock
from peis.space.counters import Counters
from peis.space.directory import Directory, Holder
from peis.space.granted import GrantedPeers
from peis.space.grants import Grant
from peis.space.mesh import Mesh
from peis.space.peer import Interest, Peer
from peis.space.reader import Reader, remember
from peis.space.slot import Owner
from peis.space.store import Store
from peis.space.wire import Frames

_GOSSIP = {wire.Met, wire.Parted, wire.Owners}


class Space:
    """A driver reports connections, messages and time, and after any call sends what `flush` returns."""

    def __init__(self, ecology: str, random: Random, now: float, grant: Grant | None = None) -> None:
        self.ecology = ecology
        self.counters = Counters()
        self.mesh = Mesh(ecology, random, self.counters, self._meet, self._part, now, grant)
        self.node, self.peers = self.mesh.node, self.mesh.peers
        self.owners: dict[str, Owner] = {}
        self.directory = Directory(self.peers, self.counters)
        self.calls = Calls(self._server_of)
        self.granted = GrantedPeers(self.mesh, self.directory, self.calls)
        self.store = Store(self.directory, self.granted.may_read)

        self._random = random
        self._dirty: dict[Peer, None] = {}
        self._outdated: dict[Peer, None] = {}
        self._last_sessions: dict[str, int] = {}
        self._reader_ids = itertools.count()
        self._token = 0
        self._next_heartbeat = now
        self._next_check = math.inf

    # What members do

    def add_owner(self, name: str, serve: Callable[[Call], None], evicted: Callable[[], None]) -> Owner:
        check_name(name)
        if self.directory.is_taken(name):
            raise NameTaken(f'the name "{name}" is taken in the ecology "{self.ecology}"')
        self._oust(name)
        # `seq` starts at random so that `if_seq` cannot match across incarnations. Both fit a JSON number.
        incarnation, seq = self._random.getrandbits(53), self._random.getrandbits(32) * 1_000_000
        owner = self.owners[name] = Owner(name, incarnation, seq, serve, evicted)
        self.directory.claim(name, Holder(incarnation, None))
        self._queue_for_all(wire.Joined(name, incarnation))
        return owner

    def remove_owner(self, owner: Owner) -> None:
        if self.owners.get(owner.name) is owner:
            del self.owners[owner.name]
            self.store.clear(owner)
            self._queue_for_all(wire.Left(owner.name))
            self._release(owner.name, Holder(owner.incarnation, None), may_return=False)

    def subscribe(self, member: str, pattern: str, lossy: bool, now: float, every: int = 0) -> Reader:
        check_pattern(pattern)
        reader = Reader(next(self._reader_ids), member, pattern, lossy, self.counters, now, every)
        self.directory.add_reader(reader)
        self.store.add_reader(reader)
        return reader

    def unsubscribe(self, reader: Reader) -> None:
        self.directory.remove_reader(reader)
        self.store.remove_reader(reader)

    def ping(self) -> int:
        """Mark this point in our updates, for `reached`."""
        self._token += 1
        self._queue_for_all(wire.Ping(self._token))
        return self._token

    def reached(self, token: int) -> bool:
        """Tell whether every live peer has our updates up to the mark, and we its owners and subscriptions."""
        is_overdue = token <= self.granted.overdue_token
        return all(peer.ponged >= token for peer in self.peers.values() if peer.is_waited_for(is_overdue))

    def has_answered(self, owner: str, token: int) -> bool:
        """Tell whether an owner has joined, and has our updates up to the mark."""
        holder = self.directory.holders.get(owner)
        return holder is not None and (holder.peer is None or holder.peer.ponged >= token)

    def count(self) -> Counters:
        queues: list[Peer | Reader] = [*self.peers.values(), *self.directory.readers.values()]
        return replace(self.counters, queued=sum(each.queued for each in queues))

    # What the warden does

    def start_afresh(self, peer: Peer) -> None:
        """Have new snapshots go both ways, in place of all that is queued."""
        self._outdated[peer] = None

    def review_readers(self, *patterns: str) -> None:
        for pattern in patterns if self.granted else ():
            self._outdated |= dict.fromkeys(self.store.misjudged(pattern))

    def review_names(self, peer: Peer) -> bool:
        """Return whether it has other names than it had."""
        before = dict(peer.owners)
        for name in before:
            if not self.granted.warden.may_own(peer, name):
                self._drop_owner(peer, name, may_return=False)
        for name in peer.claimed.keys() - before.keys():
            self._add_owner(peer, name, peer.claimed[name])
        return peer.owners != before

    # What the driver does

    def connect(self, connection: bytes, remote: bool, now: float, key: bytes = b"") -> None:
        """`key` is the public one that the far end has proved, unless that is the ecology's."""
        self.mesh.connect(connection, remote, now, key=key)

    def disconnect(self, connection: bytes, now: float) -> None:
        self.store.commit()
        self.mesh.disconnect(connection, now)

    def receive(self, connection: bytes, frames: Frames, now: float) -> None:
        self.store.commit()
        if received := self.mesh.receive(self.mesh.connections[connection], frames, now):
            peer, batch, size = received
            if batch.number == peer.expected and batch.session == peer.session and not peer.early:  # as a rule
                self._apply(peer, batch, size, now)
            else:
                self._sequence(peer, batch, size, now)

    def feel(self, pulses: Mapping[bytes, float], now: float) -> None:
        """Take heartbeats that came through memory, from peers on this machine."""
        for id, moment in pulses.items():
            connection = self.mesh.connections.get(id)
            if connection and (peer := connection.peer) and peer.live and peer.clock.take_for_ours():
                connection.has_pulse = True
                connection.heard = max(connection.heard, min(now, moment))
                peer.heard = max(peer.heard, connection.heard)

    def share_clocks(self) -> None:
        """Take the clocks of this machine's peers for ours now, and not only at their first pulse."""
        for peer in self.peers.values():
            if peer.live and not peer.route.remote:
                peer.clock.take_for_ours()

    def tick(self, now: float) -> None:
        self.store.commit()
        self.store.expire(now)
        self.directory.give_up_on_stalled(now)
        heartbeat = now >= self._next_heartbeat
        if heartbeat:
            self._next_heartbeat = now + limits.HEARTBEAT
        self._next_check = self._next_heartbeat if self.peers else math.inf
        for peer in self.peers.values():
            unfilled = peer.gap_since is not None and now >= peer.gap_since + limits.REORDER
            if peer.live and now >= peer.heard + limits.SILENCE:
                self._lose(peer)
                self._open_session(peer, peer.session + 1)
            elif unfilled or peer.overgrown:
                self._open_session(peer, peer.session + 1)
            elif heartbeat and (not (peer.live and peer.route.has_pulse) or now >= peer.spoke + limits.IDLE):
                peer.owe_batch()
            if peer.live:
                self._next_check = min(self._next_check, peer.heard + limits.SILENCE)
        if heartbeat:
            self.granted.mind(self._token, now)
        self.mesh.tick(heartbeat, now)

    def flush(self, now: float) -> list[tuple[bytes, Frames]]:
        self.store.commit()
        mesh = self.mesh
        while self._outdated:
            if (outdated := self._outdated.popitem()[0]).connections:
                self._open_session(outdated, outdated.session + 1)
        if self.store.backlog.jobs:
            self.store.backlog.take_turn()
            if self.store.backlog.jobs:
                self._next_check = min(self._next_check, now)
        for peer in self._dirty:
            for frames in peer.batches(mesh.codec, now) if peer.connections else ():
                mesh.send(peer.route, frames)
        self._dirty.clear()
        outbox, mesh.outbox = mesh.outbox, []
        return outbox

    @property
    def has_news(self) -> bool:
        """Tell whether what we have received calls for a flush."""
        return bool(self._dirty or self._outdated or self.mesh.outbox or self.store.backlog.jobs)

    @property
    def next_timer(self) -> float:
        return min(self._next_check, self.store.next_expiry, self.directory.next_stall)

    # Sessions

    def _meet(self, hello: wire.Hello, grant: Grant | None, now: float) -> Peer:
        peer = Peer(hello.node, hello.started, self._dirty, self.counters, now)
        peer.grant, peer.knows_grants = grant, hello.knows_grants
        self.granted.add(peer)
        self._open_session(peer, self._last_sessions.pop(hello.node, -1) + 1)
        self._next_check = min(self._next_check, now + limits.HEARTBEAT)
        return peer

    def _part(self, peer: Peer) -> None:
        self._lose(peer)
        self._end_session(peer)
        self.granted.remove(peer)
        remember(self._last_sessions, peer.node, peer.session)  # or stragglers could pass for its next session

    def _end_session(self, peer: Peer) -> None:
        for id in list(peer.interests):
            self.store.remove_interest(peer, id)
        self.directory.forget(peer)

    def _open_session(self, peer: Peer, session: int) -> None:
        self._end_session(peer)
        peer.reset(session)
        if peer.live:
            self._introduce(peer)
        peer.owe_batch()

    def _introduce(self, peer: Peer) -> None:
        peer.tell(wire.Owners({name: owner.incarnation for name, owner in self.owners.items()}))
        for message in (
            *self.granted.introductions(peer),
            *self.mesh.introductions(peer),
            *self.directory.subscriptions(),
        ):
            peer.tell(message)
        peer.queue(wire.Ping(self._token))

    def _lose(self, peer: Peer) -> None:
        peer.live = False
        peer.orphans = list(peer.owners) or peer.orphans
        peer.clock = PeerClock()
        peer.cards.clear()
        self._set_owners(peer, {}, may_return=True)
        self.calls.lose(peer)

    def _sequence(self, peer: Peer, batch: wire.Batch, size: int, now: float) -> None:
        if batch.session < peer.session:
            return
        if batch.session > peer.session:
            self._open_session(peer, batch.session)
        if batch.number == peer.expected:
            self._apply(peer, batch, size, now)
            while peer.expected in peer.early:
                self._apply(peer, *peer.early.pop(peer.expected), now)
            peer.gap_since = now if peer.early else None
        elif batch.number < peer.expected or sum(each for _, each in peer.early.values()) > 4 * limits.WINDOW_BYTES:
            self._open_session(peer, peer.session + 1)
        else:  # it may only have overtaken the others on a change of route
            peer.early[batch.number] = batch, size
            peer.gap_since = peer.gap_since or now

    def _apply(self, peer: Peer, batch: wire.Batch, size: int, now: float) -> None:
        if not peer.connections:  # its key has just been revoked
            return
        was_live = peer.live
        peer.accept(batch, size, now)
        if peer.live and not was_live:
            self._introduce(peer)
        gossip = False
        records: list[wire.Record] = []  # a run of them, which wakes each reader once
        for message in batch.messages if peer.live else ():
            if type(message) is wire.Record:
                records.append(message)
                continue
            if records:
                self._deliver(peer, records, now)
                records = []
            gossip = gossip or type(message) in _GOSSIP
            try:
                self._handle(peer, message, now)
            except Error:
                self.counters.dropped += 1
            if peer.session != batch.session or not peer.connections:
                return
        if records:
            self._deliver(peer, records, now)
        if gossip:
            self.mesh.review(now)

    def _deliver(self, peer: Peer, records: list[wire.Record], now: float) -> None:
        self.directory.deliver(peer, self.granted.screened(peer, records) if peer.grant else records, now)

    def _handle(self, peer: Peer, message: wire.Message, now: float) -> None:
        match message:
            case wire.Request():
                self.calls.serve(peer, message, now)
            case wire.Reply():
                self.calls.settle(peer, message)
            case wire.Progress():
                self.calls.note_progress(peer, message)
            case wire.Cancel(id):
                self.calls.cancel(peer, id)
            case wire.Part() if (whole := peer.assemble(message, self.mesh.codec)) and type(whole) is not wire.Part:
                self._handle(peer, whole, now)
            case wire.Record():
                self._deliver(peer, [message], now)
            case wire.Revoked(statements):
                self.granted.learn(statements, now)
            case wire.Met() | wire.Parted():
                self.mesh.hear(peer, message)
            case wire.Subscribe(id, wide, lossy, narrower, every, forgets):
                pattern = narrower or wide
                check_pattern(pattern)
                if len(peer.interests) >= limits.SUBSCRIPTIONS:
                    raise TooLarge
                self.store.remove_interest(peer, id)
                refusal = self.granted.refusal(peer, pattern)
                self.store.add_interest(id, Interest(peer, pattern, lossy, every, forgets), refusal)
            case wire.Unsubscribe(id):
                self.store.remove_interest(peer, id)
            case wire.Snapshot():
                message.records = self.granted.screened(peer, message.records)
                self.directory.load(peer, message)
            case wire.Hold(id, on) if interest := peer.interests.get(id):
                peer.holds += on - interest.held
                interest.held = on
                if on and peer.grant and peer.held_since is None:
                    peer.held_since = now
            case wire.Owners(incarnations):
                peer.cards.clear()
                self._set_owners(peer, incarnations, may_return=False)
            case wire.Joined(name, incarnation):
                self._drop_owner(peer, name, may_return=False)
                self._add_owner(peer, name, incarnation)
            case wire.Left(name):
                peer.claimed.pop(name, None)
                self._drop_owner(peer, name, may_return=False)
            case wire.Ping(token):
                peer.tell(wire.Pong(token))
            case wire.Pong(token):
                peer.ponged = token

    def _queue_for_all(self, message: wire.Message) -> None:
        self.store.commit()
        for peer in self.peers.values():
            if peer.live:
                peer.queue(message)

    # Names

    def _set_owners(self, peer: Peer, incarnations: dict[str, int], may_return: bool) -> None:
        peer.claimed = {name: each for name, each in peer.claimed.items() if incarnations.get(name) == each}
        for name in [name for name, incarnation in peer.owners.items() if incarnations.get(name) != incarnation]:
            self._drop_owner(peer, name, may_return)
        for name, incarnation in incarnations.items():
            if name not in peer.owners:
                self._add_owner(peer, name, incarnation)

    def _add_owner(self, peer: Peer, name: str, incarnation: int) -> None:
        check_name(name)
        if not peer.grant:
            self._oust(name)
        elif len(peer.claimed) >= limits.GRANTED_KEYS:
            raise TooLarge
        else:
            peer.claimed[name] = incarnation
            if not self.granted.warden.may_own(peer, name):
                return
        peer.owners[name] = incarnation
        self.directory.claim(name, Holder(incarnation, peer))
        if peer.grant:
            self.granted.warden.note_joined(peer, name)
        outranks = self.mesh.grant and self.mesh.has_ecology_key(peer)
        if (ours := self.owners.get(name)) and (incarnation < ours.incarnation or outranks):
            self.remove_owner(ours)
            ours.evicted()

    def _oust(self, name: str) -> None:
        """Take a name from any granted key that has it."""
        for taken in self.mesh.warden.note_trusted(name) if self.mesh.warden else ():
            for peer in self.granted:
                self._drop_owner(peer, taken, may_return=False)

    def _drop_owner(self, peer: Peer, name: str, may_return: bool) -> None:
        if name in peer.owners:
            self._release(name, Holder(peer.owners.pop(name), peer), may_return)

    def _release(self, name: str, holder: Holder, may_return: bool) -> None:
        if heir := self.directory.release(name, holder, may_return):
            self._open_session(heir, heir.session + 1)

    def _server_of(self, name: str, incarnation: int) -> Callable[[Call], None] | None:
        owner = self.owners.get(name)
        return owner.serve if owner and owner.incarnation == incarnation else None
