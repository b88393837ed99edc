"""A node on real sockets: always to the processes of this machine, and with a key to the network."""

import asyncio
import functools
import time
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import TYPE_CHECKING

from peis import paths
from peis.net import settings
from peis.net.keys import Key
from peis.net.local import Rendezvous
from peis.net.router import REMOTE, Listener, Router
from peis.runtime.node import Node
from peis.runtime.system import COUNTERS
from peis.space import limits, values

if TYPE_CHECKING:
    from peis.net.lan import Lan, Role

# Monotonic, and still running while the machine sleeps, or a request could wake up and run long after its deadline.
_CLOCK = functools.partial(time.clock_gettime, getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
_SEARCH = 1.5  # how long a newcomer looks for other hosts before it goes on alone
_COUNT = 1.0


class SocketNode(Node):
    def __init__(self, ecology: str, role: "Role") -> None:
        network = settings.current(ecology)
        key = Key(ecology) if network else None
        super().__init__(ecology, Random(), _CLOCK, paths.folder(ecology) / "saved.db")
        space, now = self.space, self.now
        self._born = now()
        self._rendezvous = Rendezvous(ecology, space.node)
        listener = Listener(
            opened=lambda connection: space.connect(connection, connection.startswith(REMOTE), now()),
            received=lambda connection, frames: space.receive(connection, frames, now()),
            closed=lambda connection: space.disconnect(connection, now()),
            drained=self._flush,
        )
        self._local = Router(listener._replace(unreachable=self._unreachable))
        # Bind before looking: of two processes that start together, at least one sees the other.
        self._local.bind(self._rendezvous.endpoint(space.node))
        self._dialled = {self._rendezvous.endpoint(node): node for node in self._rendezvous.others()}
        for endpoint in self._dialled:
            self._local.dial(endpoint)
        self._counted = space.count()
        self._counting = self.loop.call_later(_COUNT, self._publish_counters)
        self._remote = Router(listener, key) if network else None
        self._role = role
        self._network = network
        self.lan: Lan | None = None

    async def connect(self) -> None:
        space = self.space
        if self._network and self._remote and not self.lan:
            from peis.net.lan import Lan

            self.lan = Lan(
                space.ecology,
                self._network,
                self._role,
                self._remote,
                space.mesh,
                self._rendezvous,
                self.now,
                self.poke,
            )
        # A frozen process counts as lost, and is met when it wakes.
        await self._wait(lambda: not self._unmet(), limits.SILENCE)
        await self.settle()
        if self.lan:
            self.lan.upkeep()
            if self.lan.is_alone and (self.lan.network.seeds or self.lan.network.mdns):
                await self._wait(lambda: any(peer.route.remote for peer in space.peers.values()), _SEARCH)
                await self.settle()
        while self.lan and not self._knows_everyone() and self.now() < self._born + _SEARCH + limits.SILENCE:
            self.lan.review()
            await self._wait(self._knows_everyone, _SEARCH + limits.SILENCE)
            await self.settle()

    def silent_neighbours(self) -> list[str]:
        peers = self.space.peers.values()
        return self._unmet() + [peer.node for peer in peers if not (peer.live or peer.route.remote)]

    def _unmet(self) -> list[str]:
        strangers = {each.stranger.node for each in self.space.mesh.connections.values() if each.stranger}
        return [node for node in self._dialled.values() if node not in self.space.peers and node not in strangers]

    def _knows_everyone(self) -> bool:
        return self.space.mesh.contacts().keys() <= self.space.peers.keys()

    async def _wait(self, condition: Callable[[], bool], at_most: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._born + at_most - self.now()):
                await self.until(condition)

    def is_local(self, node: str) -> bool:
        return self._rendezvous.is_live(node)

    async def close(self) -> None:
        self._transmit()
        self._counting.cancel()
        try:
            if self.lan:
                await self.lan.close()
        finally:
            await super().close()
            for router in filter(None, (self._local, self._remote)):
                router.close()
            self._rendezvous.close()

    def _transmit(self) -> None:
        messages = self.space.flush(self.now())
        if self._remote and (remote := [each for each in messages if each[0].startswith(REMOTE)]):
            self._remote.send(remote)
            messages = [each for each in messages if not each[0].startswith(REMOTE)]
        if messages:
            self._local.send(messages)

    def _tick(self) -> None:
        for router in filter(None, (self._local, self._remote)):
            router.read()  # after a blocked loop, hear the peers before judging them silent
        super()._tick()

    def _unreachable(self, endpoint: str) -> None:
        if endpoint in self._dialled and not self._rendezvous.is_live(self._dialled[endpoint]):
            del self._dialled[endpoint]
            self._local.hang_up(endpoint)

    def _publish_counters(self) -> None:
        """They are the process's, and stand under its oldest member."""
        self._counting = self.loop.call_later(_COUNT, self._publish_counters)
        owner, counters = next(iter(self.space.owners.values()), None), self.space.count()
        if owner and (counters != self._counted or COUNTERS not in owner.slots):
            self._counted = counters
            self.space.store.put(self.space.store.slot(owner, COUNTERS), values.encode(counters), None, self.now())
            self.poke()
