"""A node on real sockets: always to the processes of this machine, and with a key to the network."""

import functools
import logging
import os
import time
from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING

from peis import paths
from peis.errors import Refused
from peis.net import settings
from peis.net.keys import Key
from peis.net.listener import REMOTE, Listener
from peis.net.local import Rendezvous
from peis.net.polling import Polling
from peis.net.unix import Neighbours
from peis.runtime.member.disk import Database
from peis.runtime.member.meter import Meter
from peis.runtime.member.node import LONE, Node
from peis.runtime.system import COUNTERS, RATES
from peis.space import limits, values
from peis.space.wire import Frames

if TYPE_CHECKING:
    from peis.net.lan import Lan, Role
    from peis.net.router import Router

# Monotonic, and still running while the machine sleeps, or a request could wake up and run long after its deadline.
_CLOCK = functools.partial(time.clock_gettime, getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
_SEARCH = 1.5  # how long a newcomer looks for other hosts before it goes on alone
_COUNT = 1.0
_LATE = 0.1
_STREAM = 0.0005  # the longest that a steady writer's updates are held back to share a batch


class SocketNode(Node):
    def __init__(self, ecology: str, role: "Role") -> None:
        network = settings.current(ecology)
        key = Key(ecology) if network else None
        super().__init__(ecology, Random(), _CLOCK, Database(paths.saved(ecology)), key.grant if key else None)
        space, now = self.space, self.now
        polling = self._polling = Polling()
        self._is_polling = self._awaits_remote = False
        self._born = self._felt = now()
        self._opening = space.ping()  # which each session's opening carries, at no extra round trip
        self._rendezvous = Rendezvous(ecology, space.node, role != "daemon", space.mesh.grant)

        def received(connection: bytes, frames: Frames) -> None:
            polling.heard(moment := now())
            space.receive(connection, frames, moment)
            if self.replay_time is not None:  # ages must be exact from a new process's first value on
                space.share_clocks()
            self.heard()

        listener = Listener(
            opened=lambda connection, key: space.connect(connection, connection.startswith(REMOTE), now(), key),
            received=received,
            closed=lambda connection: space.disconnect(connection, now()),
            drained=self.poke,
        )
        self._local = Neighbours(self._rendezvous, space.node, listener, now)
        self._refusal = ""  # that we have told of
        self._meter = Meter()
        self._counting = self.loop.call_later(_COUNT, self._publish_counters)
        self._remote: Router | None = None
        self.lan: Lan | None = None
        if network and key:
            from peis.net import lan, ledger, router
            from peis.runtime.rights.warden import Warden

            self.warden = space.mesh.warden = Warden(self, ledger.ledger_of(ecology, key), key.grant)
            self._remote = router.Router(listener, key)
            self.lan = lan.Lan(ecology, network, role, self._remote, space.mesh, self._rendezvous, now, self.poke)

    async def connect(self) -> None:
        space = self.space
        # A frozen process counts as lost, and is met when it wakes.
        await self._wait(lambda: not self._unmet(), limits.SILENCE)
        await self.until(lambda: space.reached(self._opening))
        if self.lan:
            self.lan.upkeep()
            if self.lan.is_alone and (self.lan.network.seeds or self.lan.network.mdns):
                await self._wait(self._has_met_a_host, _SEARCH)
                await self.settle()
        while self.lan and not space.mesh.has_met_all_contacts() and self.now() < self._born + _SEARCH + limits.SILENCE:
            self.lan.review()
            await self._wait(space.mesh.has_met_all_contacts, _SEARCH + limits.SILENCE)
            await self.settle()
        if space.mesh.refusal:
            raise Refused(f'the ecology "{space.ecology}" does not let us in: {space.mesh.refusal}')

    def hurry(self) -> None:
        if self.lone >= LONE and self._flushing is None and (now := self.now()) >= self._streaming_until:
            (self._flush if self._waiters else self._transmit)(now)
        else:
            super().hurry()

    def silent_neighbours(self) -> list[str]:
        peers = self.space.peers.values()
        return self._unmet() + [peer.node for peer in peers if not (peer.live or peer.route.remote)]

    def _has_met_a_host(self) -> bool:
        return bool(self.space.mesh.refusal) or any(peer.route.remote for peer in self.space.peers.values())

    def _unmet(self) -> list[str]:
        strangers = {each.stranger.node for each in self.space.mesh.connections.values() if each.stranger}
        return [node for node in self._local.dialled if node not in self.space.peers and node not in strangers]

    async def _wait(self, condition: Callable[[], bool], at_most: float) -> None:
        await self.wait_up_to(self._born + at_most - self.now(), condition)

    def is_local(self, node: str) -> bool:
        return self._rendezvous.is_live(node)

    async def close(self) -> None:
        self._transmit(self.now())
        self._counting.cancel()
        try:
            if self.lan:
                await self.lan.close()
        finally:
            for transport in (self._local, self._remote):
                if transport:
                    transport.close()
            self._rendezvous.close()
            await super().close()  # last, as it waits for the disk, and all who join meanwhile would wait for us

    def _transmit(self, now: float) -> None:
        if not (messages := self.space.flush(now)):
            return
        remote = []
        for connection, frames in messages:
            if connection.startswith(REMOTE):
                remote.append((connection, frames))
            else:
                self._local.send(connection, frames)
        if remote and self._remote:
            self._remote.send(remote)
        self._streaming_until = now + _STREAM
        if self._polling.sent(now):
            self._awaits_remote = bool(remote)
            if not self._is_polling:
                self._is_polling = True
                self.loop.call_soon(self._poll, context=self._context)

    def _poll(self) -> None:
        """A loop with a callback to run does not sleep, and on each turn serves all its sockets, timers and tasks."""
        self._is_polling = self._polling.goes_on(now := self.now())
        if self._is_polling:
            if self._awaits_remote or self._polling.gives_way(now):  # libzmq's own thread carries a remote message
                os.sched_yield()
            self.loop.call_soon(self._poll, context=self._context)

    def _tick(self) -> None:
        if self.now() > self._timer_at + _LATE:  # after a blocked loop, hear the peers before judging them silent
            self._local.read()
            if self._remote:
                self._remote.read()
        if (now := self.now()) >= self._felt + _LATE:
            self._felt = now
            self.space.feel(self._local.pulses(), now)
        super()._tick()

    def _publish_counters(self) -> None:
        """They are the process's, and stand under its oldest member."""
        self._counting = self.loop.call_later(_COUNT, self._publish_counters)
        if self.space.mesh.refusal != self._refusal:
            self._refusal = self.space.mesh.refusal
            logging.getLogger("peis").warning("the other hosts have shut us out: %s", self._refusal)
        if (owner := next(iter(self.space.owners.values()), None)) is None:
            return
        store, now = self.space.store, self.now()
        is_watched = (slot := store.slot(owner, RATES)).peers or slot.readers
        rates = self._meter.rates(self.space.directory.readers.values() if is_watched else (), now)
        for key, value in ((COUNTERS, self.space.count()), (RATES, rates)):
            slot, payload = store.slot(owner, key), values.encode(value)
            if slot.state is None or slot.state.data != payload[0]:
                store.put(slot, payload, None, now)
                self.poke()
