"""Connections to other processes: greeting, choosing among several, gossip, and relaying through a third."""

from collections.abc import Callable
from random import Random

from msgspec.structs import replace

from peis.errors import Error, Refused
from peis.space import limits, wire
from peis.space.counters import Counters
from peis.space.grants import Grant, Lapsed, Warden
from peis.space.peer import Connection, Peer
from peis.space.values import Buffer
from peis.space.wire import Card, Frames


class Mesh:
    """A tunnel through a relay is a connection like any other, so sessions never know their route."""

    def __init__(
        self,
        ecology: str,
        random: Random,
        counters: Counters,
        met: Callable[[wire.Hello, Grant | None, float], Peer],
        parted: Callable[[Peer], None],
        now: float,
        grant: Grant | None = None,
    ) -> None:
        self.node = f"{grant.serial if grant else ''}{random.getrandbits(64):016x}"
        self.grant = grant  # our own
        self.warden: Warden | None = None
        self.refusal = ""  # why another process last turned our key down
        self.peers: dict[str, Peer] = {}
        self.connections: dict[bytes, Connection] = {}
        self.card: Card | None = None  # None keeps this process to its own machine
        self.outbox: list[tuple[bytes, Frames]] = []
        self.codec = wire.Codec()
        self._ecology, self._random, self._counters = ecology, random, counters
        self._met, self._parted = met, parted
        self._started = now
        self._told: dict[str, Card] = {}
        self._unreached: dict[str, tuple[float, int]] = {}  # when to try a relay, and how many were tried

    # Connections

    def connect(
        self, id: bytes, remote: bool, now: float, relay: Peer | None = None, target: str = "", key: bytes = b""
    ) -> Connection:
        connection = self.connections[id] = Connection(
            id, remote, self._random.getrandbits(32), now, relay, target, key
        )
        self._greet(connection)
        return connection

    def disconnect(self, id: bytes, now: float) -> None:
        connection = self.connections.pop(id, None)
        if connection:
            self._detach(connection, now)

    def expel(self, peer: Peer, why: str, now: float) -> None:
        """The transport cannot close one connection, so each stays, and is no longer listened to."""
        for connection in list(peer.connections):
            self._greet(connection, why)
            self._detach(connection, now)
            connection.stranger = wire.Hello(wire.VERSION, self._ecology, peer.node, refusal=why)

    def _detach(self, connection: Connection, now: float) -> None:
        if (peer := connection.peer) is None:
            return
        connection.peer = None
        peer.connections.remove(connection)
        if peer.connections:
            self._choose_route(peer, now)
        else:
            del self.peers[peer.node]
            self._parted(peer)
        self.review(now)

    def send(self, connection: Connection, frames: Frames) -> None:
        if connection.relay is None:
            self.outbox.append((connection.id, frames))
        else:
            self._forward(connection.relay, wire.Relay(self.node, connection.target, list(map(Buffer, frames))))

    def receive(self, connection: Connection, frames: Frames, now: float) -> tuple[Peer, wire.Batch, int] | None:
        """Return the batch for a session, if that is what the frames hold."""
        size = len(frames[0]) if len(frames) == 1 else sum(map(len, frames))
        try:
            if size > (limits.REMOTE_MESSAGE_BYTES if connection.remote else limits.LOCAL_MESSAGE_BYTES):
                raise Error
            envelope: wire.Envelope = self.codec.decode(frames)
        except Error:
            self._counters.dropped += 1
            return None
        peer = connection.peer
        if peer and type(envelope) is wire.Batch:
            connection.heard = now
            return peer, envelope, size
        if isinstance(envelope, wire.Hello):
            self._take_greeting(connection, envelope, now)
        elif peer and not isinstance(envelope, wire.Batch) and self.card and not connection.relay and envelope.frames:
            connection.heard = now
            return self._take_relayed(peer, envelope, now)
        elif not connection.relay:  # in a tunnel, a batch may outlive the greeting that it followed
            self._counters.dropped += 1
        return None

    def tick(self, heartbeat: bool, now: float) -> None:
        for peer in self.peers.values():
            self._choose_route(peer, now)
        for connection in self.connections.values() if heartbeat else ():
            if not connection.stranger and (connection.peer is None or connection.peer.route is not connection):
                self._greet(connection)  # so that both ends know which spares work
        self.review(now)

    def _greet(self, connection: Connection, refusal: str = "") -> None:
        if connection.key and not (connection.peer or refusal):
            return  # it learns nothing before it has shown a grant
        known, signed = connection.peer is not None, self.grant.signed if self.grant else b""
        rights = True, signed, refusal
        hello = wire.Hello(wire.VERSION, self._ecology, self.node, self._started, connection.nonce, known, *rights)
        self.send(connection, self.codec.encode(hello))

    def _take_greeting(self, connection: Connection, hello: wire.Hello, now: float) -> None:
        expected = connection.peer.node if connection.peer else connection.target or hello.node
        welcome = hello.version == wire.VERSION and hello.ecology == self._ecology and self.node != hello.node != ""
        if not welcome or hello.node != expected:
            connection.stranger = None if connection.peer else hello
            self._counters.dropped += hello.node != self.node
            return
        if hello.refusal:
            if self.grant and not (connection.key or connection.vouched):
                self.refusal = hello.refusal
            self._detach(connection, now)
            connection.stranger = hello
            return
        connection.heard = now
        if is_first := connection.peer is None:
            try:
                grant = self._identify(connection, hello)
            except Refused as error:
                connection.stranger = replace(hello, refusal=str(error))
                self._counters.dropped += 1
                if isinstance(error, Lapsed):
                    self._greet(connection, str(error))
                return
            connection.stranger = None
            if hello.node not in self.peers:
                self.peers[hello.node] = self._met(hello, grant, now)
            connection.peer = self.peers[hello.node]
            connection.peer.connections.append(connection)
        # Both ends rank alike, and so settle on one connection.
        relay = connection.relay.node if connection.relay else ""
        connection.rank = connection.remote, relay, connection.nonce ^ hello.nonce
        if not hello.known and (connection.relay or connection.key or not is_first):  # it has missed our first greeting
            self._greet(connection)
        assert connection.peer
        self._choose_route(connection.peer, now)

    def _identify(self, connection: Connection, hello: wire.Hello) -> Grant | None:
        """Return the grant of the far end, or None if it has all our own rights."""
        grant, signed = None, connection.vouched or hello.grant
        if connection.key or connection.vouched:
            if not (self.warden and signed):
                raise Refused("its key is not this ecology's")
            grant = self.warden.admit(signed)
            if not (connection.vouched or connection.key == grant.key) or not hello.node.startswith(grant.serial):
                raise Refused("its grant is for another key")
            if self.grant and grant.serial == self.grant.serial:
                grant = None
        elif signed and not (self.grant and signed == self.grant.signed and not connection.remote):
            raise Refused("its grant is for another key")
        if hello.node in self.peers:
            if self.peers[hello.node].grant != grant:
                raise Refused("another process has its id")
        elif grant and sum(each.grant == grant for each in self.peers.values()) >= limits.GRANTED_NODES:
            raise Lapsed(f'{limits.GRANTED_NODES} processes already use the key of "{grant.name}"')
        return grant

    def has_ecology_key(self, peer: Peer) -> bool:
        return peer.grant is None and not (self.grant and peer.node.startswith(self.grant.serial))

    def _choose_route(self, peer: Peer, now: float) -> None:
        if len(peer.connections) == 1:
            peer.route = peer.connections[0]
        elif healthy := [each for each in peer.connections if each.healthy(now)]:
            peer.route = min(healthy, key=lambda each: each.rank)
        elif peer.route not in peer.connections:
            peer.route = max(peer.connections, key=lambda each: each.heard)
        peer.route.used = now

    # Gossip

    def announce(self, card: Card, now: float) -> None:
        self.card = card
        self.review(now)

    def introductions(self, peer: Peer) -> list[wire.Message]:
        return [wire.Met(card) for card in self._told.values() if self._is_of_use(card, peer)]

    def _is_of_use(self, card: Card, peer: Peer) -> bool:
        """A newcomer waits for everyone that it hears of, so it must not hear of one that it cannot talk to."""
        return card.node not in self.peers or peer.can_meet(self.peers[card.node])

    def hear(self, peer: Peer, news: wire.Met | wire.Parted) -> None:
        if isinstance(news, wire.Parted):
            peer.cards.pop(news.node, None)
        elif peer.grant:  # which relays for nobody, and has nobody dial
            if news.card.node == peer.node:
                peer.cards[peer.node] = Card(peer.node, news.card.host[:255], (), False)
        elif self.card and len(peer.cards) < limits.PEERS:
            peer.cards[news.card.node] = news.card

    def contacts(self) -> dict[str, Card]:
        """Return every other process that a live peer vouches for."""
        cards = {node: card for peer in self.peers.values() if peer.live for node, card in peer.cards.items()}
        cards.pop(self.node, None)
        return cards

    def has_met_all_contacts(self) -> bool:
        return self.contacts().keys() <= self.peers.keys()

    def is_direct(self, node: str, now: float) -> bool:
        peer = self.peers.get(node)
        return peer is not None and peer.route.relay is None and peer.route.healthy(now)

    def review(self, now: float) -> None:
        if self.card:
            self._gossip()
            self._tunnel(now)

    def _gossip(self) -> None:
        """Tell everyone whom we reach directly: that is both whom they can dial and to whom we can relay."""
        assert self.card
        cards = {self.node: self.card} | {p.node: p.cards[p.node] for p in self._neighbours() if p.node in p.cards}
        if cards != self._told:
            news: list[wire.Message] = [wire.Parted(node) for node in self._told if node not in cards]
            news += [wire.Met(card) for node, card in cards.items() if self._told.get(node) != card]
            self._told = cards
            for peer in self.peers.values():
                for message in news if peer.live else ():
                    if not isinstance(message, wire.Met) or self._is_of_use(message.card, peer):
                        peer.tell(message)

    def _neighbours(self) -> list[Peer]:
        return [peer for peer in self.peers.values() if peer.live and peer.route.relay is None]

    # Relays

    def _tunnel(self, now: float) -> None:
        assert self.card
        relays = sorted(filter(self.has_ecology_key, self._neighbours()), key=lambda peer: peer.node)
        for tunnel in [each for each in self.connections.values() if each.relay]:
            assert tunnel.relay
            grown = now >= tunnel.opened + limits.QUIET  # the far end may have heard of us first
            useless = tunnel.relay not in relays or (grown and tunnel.target not in tunnel.relay.cards)
            if useless or now >= min(tunnel.heard, tunnel.used) + limits.SILENCE:
                self.disconnect(tunnel.id, now)

        tunnelled = {each.target for each in self.connections.values() if each.relay and each.healthy(now)}
        unreached = {}
        for node, card in self.contacts().items():
            if node not in tunnelled and not self.is_direct(node, now):
                may_dial = node not in self.peers and (card.addresses or self.card.addresses)
                due, tried = self._unreached.get(node, (now + limits.HEARTBEAT if may_dial else now, 0))
                if now >= due and (able := [relay for relay in relays if relay.node != node and node in relay.cards]):
                    self._tunnel_to(node, able[tried % len(able)], now)
                    due, tried = now + limits.QUIET, tried + 1
                unreached[node] = due, tried
            elif node in self._unreached and node not in self.peers:
                unreached[node] = self._unreached[node]  # its greeting is still on its way
        self._unreached = unreached

    def _tunnel_to(self, node: str, relay: Peer, now: float) -> Connection:
        id = f"{node} via {relay.node}".encode()
        return self.connections.get(id) or self.connect(id, True, now, relay, node)

    def _take_relayed(
        self, peer: Peer, relayed: wire.Relay | wire.Vouched, now: float
    ) -> tuple[Peer, wire.Batch, int] | None:
        is_for_us = relayed.target == self.node and relayed.origin not in (self.node, peer.node, "")
        if is_for_us and self.has_ecology_key(peer):
            tunnel = self._tunnel_to(relayed.origin, peer, now)
            vouched = relayed.grant if isinstance(relayed, wire.Vouched) else b""
            if vouched != tunnel.vouched:  # it is not who it was
                self._detach(tunnel, now)
                tunnel.vouched = vouched
            return self.receive(tunnel, [frame.data for frame in relayed.frames], now)
        if relayed.origin != peer.node or self.grant or isinstance(relayed, wire.Vouched):
            self._counters.dropped += 1
        elif target := self.peers.get(relayed.target):
            self._counters.relayed += 1
            if peer.grant:
                relayed = wire.Vouched(relayed.origin, relayed.target, relayed.frames, peer.grant.signed)
            self._forward(target, relayed)
        return None

    def _forward(self, peer: Peer, relayed: wire.Relay | wire.Vouched) -> None:
        """What is lost here shows as a gap, and each end's window bounds what can pile up."""
        if peer.connections and peer.route.relay is None:
            self.outbox.append((peer.route.id, self.codec.encode(relayed)))
