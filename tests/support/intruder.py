"""Nodes that are wired in memory, and a holder of a granted key that sends any well-formed message."""

import asyncio
import functools
import secrets
from random import Random

from peis.net.keys import Key, curve_pair
from peis.net.ledger import Ledger
from peis.runtime.member.disk import Memory
from peis.runtime.member.node import Node
from peis.runtime.rights.warden import Warden
from peis.space import values, wire
from peis.space.values import Buffer


class Wires:
    """A network with some latency. Each end knows the other's key, as CURVE would prove it."""

    def __init__(self, random, ecology="default"):
        self.random, self.ecology, self.key = random, ecology, Key(ecology, bytes(32))
        self.issuer = Ledger(self.ecology, self.key, None)
        self._ends = {}

    def trust(self, node):
        node.warden = node.space.mesh.warden = Warden(node, Ledger(self.ecology, self.key, None), None)
        return self._plug(node)

    def node(self, grant=None):
        node = Node(self.ecology, Random(self.random.random()), asyncio.get_running_loop().time, Memory(), grant)
        return self._plug(node) if grant else self.trust(node)

    def grant(self, name, role):
        return self.issuer.grant(name, role, curve_pair(secrets.token_bytes(32))[1], None)

    def _plug(self, node):
        node.overheard = lambda frames: None
        node._transmit = functools.partial(self._transmit, node)
        node.space.mesh.announce(wire.Card(node.space.node, "host", (), False), node.now())
        return node

    def dial(self, client, server):
        id = f"r{len(self._ends)}".encode()
        self._ends |= {(client, id): server, (server, id): client}
        grant = client.space.mesh.grant
        server.space.connect(id, True, server.now(), grant.key if grant else b"")
        client.space.connect(id, True, client.now())
        client.poke()
        server.poke()

    def hang_up(self, client, server):
        id = next(id for (node, id), other in self._ends.items() if (node, other) == (client, server))
        for node in (client, server):
            node.space.disconnect(id, node.now())

    def _transmit(self, node, now):
        if sent := [(id, list(map(bytes, frames))) for id, frames in node.space.flush(now)]:
            node.loop.call_later(0.001, self._deliver, node, sent)

    def _deliver(self, sender, sent):
        for id, frames in sent:
            receiver = self._ends[sender, id]
            if id not in receiver.space.mesh.connections:
                continue
            receiver.overheard(frames)
            receiver.space.receive(id, frames, receiver.now())
            receiver.heard()


def messages_in(frames):
    envelope = wire.Codec().decode(frames)
    if isinstance(envelope, wire.Relay | wire.Vouched):
        return messages_in([each.data for each in envelope.frames])
    return envelope.messages if isinstance(envelope, wire.Batch) else []


class Intruder:
    """It keeps its sessions as any node does, and slips in whatever it likes. It knows every name and incarnation."""

    def __init__(self, node, random, victims, keys, payloads, borrowed):
        self.node, self.random, self.victims = node, random, victims
        self.keys, self.payloads, self.borrowed = keys, payloads, borrowed
        self.received = []
        self.claimed = {}
        node.overheard = lambda frames: self.received.extend(messages_in(frames))

    def act(self):
        peers = [each for each in self.node.space.peers.values() if each.connections]
        if peers and self.random.random() < 0.05:
            self._forge(self.random.choice(peers))
        elif peers:
            messages = self._messages()
            for peer in peers:
                for message in messages:
                    peer.queue(message)
        self.node.poke()

    def _holders(self):
        return {
            name: holder.incarnation for each in self.victims for name, holder in each.space.directory.holders.items()
        }

    def _name(self):
        ours = [
            "ada",
            "ada.x",
            "ada@proxy",
            "door@proxy",
            "stranger",
            "supervisor-on-ada",
            "configurator-0",
            "x@keeper",
        ]
        return self.random.choice([*ours, *ours, *self._holders()])

    def _messages(self):
        pick, chance = self.random.choice, self.random.random
        name = self._name()
        key = pick(list(self.keys))
        address, payload = f"{name}/{key}", values.encode(pick(self.keys[key](name) + self.payloads))
        number = self.random.randrange(20)
        match pick(["record", "record", "request", "request", "request", "subscribe", "other"]):
            case "record":
                incarnation = pick([self.claimed.setdefault(name, number)] * 3 + [self._holders().get(name, 0)])
                kind = pick([wire.STATE] * 5 + [wire.DELETED, wire.EVENT, wire.COUNT])
                record = wire.Record(kind, address, incarnation, int(self.node.now() * 1e3), 0, number, *payload)
                joined = wire.Joined(name, incarnation)
                carried = pick(
                    [[record]] * 4 + [[wire.Snapshot(number, [record], True)], wire.Codec().split(record, True)]
                )
                return [joined, *carried] if chance() < 0.3 else carried
            case "request":
                name, owner = pick(list(self.victims[0].space.owners.items()))
                server = owner.serve.__self__
                key = pick([*server.actions, *server.setters, *server.setters, key])
                tasks = pick([None, [], ["watch"], ["light"], ["@switcher"], ["@ada"]])
                payload = values.encode(pick(self.keys.get(key, lambda _: [])(name) * 5 + self.payloads))
                asked = f"{name}/{key}", self._holders()[name], self.node.now() + 5, chance() < 0.4, None, tasks
                return [
                    wire.Request(number, *asked, *payload, False, pick(["", "root"]), pick([b"", b"", self.borrowed]))
                ]
            case "subscribe":
                pattern = pick(["**", f"*/{key}", f"*/{key}/**", f"{name}/**", address, "*/*"])
                narrower = pick([None, None, "bed*/**", "bedroom/occupancy"])
                return [wire.Subscribe(number, pattern, chance() < 0.5, narrower, pick([0, 1000]))]
        card = wire.Card(pick(self.victims).space.node, "host", ("10.0.0.1:1",), True)
        others = [wire.Hold(number, chance() < 0.5), wire.Unsubscribe(number), wire.Cancel(number), wire.Left(name)]
        others += [wire.Met(card), wire.Parted(card.node), wire.Pong(number), wire.Revoked([b"x" * 100])]
        others += [wire.Owners({name: 0}), wire.Reply(number, wire.Outcome.DONE, *payload)]
        return [pick(others)]

    def _forge(self, peer):
        """Open a tunnel or a greeting under another's id or grant, and ask through it."""
        pick, mesh = self.random.choice, self.node.space.mesh
        origin = pick([each.space.node for each in self.victims] + [mesh.node, mesh.grant.serial + "x", "nobody"])
        hello = wire.Hello(wire.VERSION, "default", origin, grant=pick([b"", mesh.grant.signed]))
        messages = [each for _ in range(10) for each in self._messages()]
        for envelope in (hello, wire.Batch(self.random.randrange(3), 0, self.node.now(), None, 0, messages)):
            frames = mesh.codec.encode(envelope)
            route = origin, pick(self.victims).space.node, [Buffer(each) for each in frames]
            relayed = pick([wire.Relay(*route), wire.Vouched(*route, pick([b"", mesh.grant.signed]))])
            mesh.send(peer.route, mesh.codec.encode(relayed if self.random.random() < 0.8 else envelope))
