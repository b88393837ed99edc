"""A process's presence on the network: where it listens, what it advertises, and whom it dials."""

import asyncio
import concurrent.futures
import logging
import socket
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

import zmq

from peis.net.addresses import (
    MOST,
    Ip,
    Own,
    join_address,
    look_up,
    own_addresses,
    parse_ip,
    split_address,
    to_dial,
    with_zones,
    without_zone,
)
from peis.net.dialler import Dialler
from peis.net.local import Rendezvous
from peis.net.router import Router
from peis.net.settings import Network
from peis.space import limits
from peis.space.mesh import Mesh
from peis.space.wire import Card

if TYPE_CHECKING:
    from peis.net.mdns import Announcement

# A tool only dials out. A doctor does too, and browses even if a daemon of its machine does.
Role = Literal["daemon", "tool", "doctor"]

_UPKEEP = 1.0
_RESOLVE = 5.0
_LASTING = 64  # addresses of other hosts that we remember, to find them again after a cut


class Lan:
    """Every daemon listens on a port of its own. One on each machine, the doorkeeper, holds the well-known port
    and speaks mDNS. Another takes over the port when it ends, and mDNS even if it only hangs."""

    def __init__(
        self,
        ecology: str,
        network: Network,
        role: Role,
        router: Router,
        mesh: Mesh,
        rendezvous: Rendezvous,
        clock: Callable[[], float],
        changed: Callable[[], None],
    ) -> None:
        self.network = network
        self.dialler = Dialler(router, mesh)
        self.announcements: dict[str, Announcement] = {}
        self.seeds: dict[str, list[str]] = {}  # as written, and resolved; empty if the name is unknown
        self.own: tuple[Own, ...] = ()
        self.multicast_problem = ""
        self._browses = role == "doctor"
        self._warned = False
        self._ecology = ecology
        self._role = role
        self._router = router
        self._mesh = mesh
        self._rendezvous = rendezvous
        self._now = clock
        self._changed = changed
        self._listens = role == "daemon" and network.listen is not False
        self._port: int | None = None
        self._lasting: dict[str, str] = {}
        self._published: dict[str, list[str]] = {}
        self._announced: object = None
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._hold_ports()
        self._tasks["resolve"] = asyncio.create_task(self._keep_resolving())
        self._tasks["review"] = asyncio.create_task(self._keep_reviewing())

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.wait(self._tasks.values())

    def review(self) -> None:
        candidates: dict[str, str] = {}
        for node, card in self._mesh.contacts().items():
            if not self._mesh.is_direct(node, self._now()) and self._rendezvous.is_live(node):
                continue  # it is on this machine
            addresses = self.to_dial(card.addresses)
            candidates |= dict.fromkeys(addresses, node)
            if card.lasting:
                self._lasting |= dict.fromkeys(addresses, node)
        for address in list(self._lasting)[:-_LASTING]:
            del self._lasting[address]
        seeds = {address: self.answered_at(each) for each in self.seeds.values() for address in each}
        announced = {at: node for node, each in self.announcements.items() for at in self.to_dial(each.addresses)}
        remembered = self._lasting if self._is_doorkeeper or self.is_alone else {}
        self.dialler.review(announced | remembered | candidates | seeds, self._now())

    def to_dial(self, addresses: Sequence[str]) -> tuple[str, ...]:
        return to_dial(tuple(addresses[:MOST]), self.own)

    def answered_at(self, seed: list[str]) -> str:
        """Return the node that we reach at any of a seed's addresses, which makes the others spare."""
        nodes = filter(None, map(self.dialler.answered.get, seed))
        return next((node for node in nodes if node == self._mesh.node or self._mesh.is_direct(node, self._now())), "")

    @property
    def is_alone(self) -> bool:
        """Tell whether no other process of this machine can be relied on to find other hosts."""
        return not any(card.lasting or card.browses for card in self._neighbours())

    def _neighbours(self) -> list[Card]:
        return [p.cards[p.node] for p in self._mesh.peers.values() if not p.route.remote and p.node in p.cards]

    def _chosen_ip(self) -> Ip | None:
        """Return what `listen` narrows us to. `::` stands for both families, as `true` does."""
        ip = parse_ip(self.network.listen) if isinstance(self.network.listen, str) else None
        return None if str(ip) == "::" else ip

    def interfaces(self) -> list[str]:
        chosen = self._chosen_ip()
        if chosen is None or chosen.is_unspecified:
            return [own.host for own in self.own if chosen is None or own.ip.version == 4]
        if "%" in (written := str(self.network.listen).strip("[]")):
            return [written]
        return [next((own.host for own in self.own if own.ip == chosen), str(chosen))]

    async def _keep_reviewing(self) -> None:
        next_upkeep = self._now() + _UPKEEP
        while True:
            await asyncio.sleep(limits.HEARTBEAT)
            if self._now() >= next_upkeep:
                next_upkeep = self._now() + _UPKEEP
                self.upkeep()
            self.review()
            self._changed()

    def upkeep(self) -> None:
        self._browses |= self.network.mdns and not any(card.browses for card in self._neighbours())
        interfaces = self._hold_ports()
        if self._browses and self.network.mdns and self._announced != (interfaces, self._port):
            self._announced = interfaces, self._port
            self._tasks["mdns"] = asyncio.create_task(self._browse(interfaces, self._tasks.get("mdns")))

    def _hold_ports(self) -> list[str]:
        self.own = own_addresses()
        network, interfaces = self.network, self.interfaces()
        self._is_doorkeeper = self._listens and self._rendezvous.keep_door()
        self._browses |= self._is_doorkeeper and network.mdns
        if self._is_doorkeeper and self._port != network.port:
            self._listen(network.port)
        if self._listens and self._port is None:
            self._listen(0)
        lasting = self._port == network.port
        published = [address for each in network.advertise if lasting for address in self._published.get(each, ())]
        direct = [join_address(host, self._port) for host in interfaces if self._port]
        addresses = dict.fromkeys(map(without_zone, direct[: max(1, MOST - len(published))] + published))
        browses = self._browses and self._role == "daemon"
        self._mesh.announce(
            Card(self._mesh.node, socket.gethostname(), tuple(addresses), lasting, browses), self._now()
        )
        return interfaces

    def _listen(self, port: int) -> None:
        chosen = self._chosen_ip()
        ip = "*" if chosen is None else "0.0.0.0" if chosen.is_unspecified else self.interfaces()[0]
        try:
            self._port = int(self._router.bind(f"tcp://{join_address(ip, port or '*')}").rpartition(":")[2])
        except zmq.ZMQError as error:
            if not port and not self._warned:  # at boot, the address may be yet to come
                self._warned = True
                logging.getLogger("peis").warning("cannot listen on %s yet: %s", ip, zmq.strerror(error.errno or 0))

    async def _keep_resolving(self) -> None:
        """ZeroMQ would look names up in the thread that carries all our traffic."""

        async def resolve(written: str, into: dict[str, list[str]]) -> None:
            host, port = split_address(written, self.network.port)
            try:
                found = look_up(host) if parse_ip(host) else await _in_daemon_thread(look_up, host)
                into[written] = [join_address(zoned, port) for each in found for zoned in with_zones(each, self.own)]
            except (OSError, UnicodeError):
                into.setdefault(written, [])
            self.review()
            self._changed()

        while self.network.seeds or self.network.advertise:
            await asyncio.gather(
                *(resolve(each, self.seeds) for each in self.network.seeds),
                *(resolve(each, self._published) for each in self.network.advertise),
            )
            await asyncio.sleep(_RESOLVE)

    async def _browse(self, interfaces: list[str], previous: asyncio.Task[None] | None) -> None:
        from peis.net import mdns  # most processes never need it

        if previous:
            previous.cancel()
            await asyncio.wait([previous])
        self.multicast_problem = "" if interfaces else "this machine has no address"
        ours = (self._mesh.node, self._port) if self._port else None

        async def over(version: Literal[4, 6]) -> None:
            try:
                await mdns.browse(self._ecology, interfaces, version, ours, self.announcements, self.review)
            except (OSError, RuntimeError) as error:
                self.multicast_problem = f"over IPv{version}, {error}"

        async with asyncio.TaskGroup() as group:  # apart, so that a fault in one family leaves the other
            group.create_task(over(4))
            group.create_task(over(6))


async def _in_daemon_thread(function: Callable[[str], list[str]], argument: str) -> list[str]:
    """A name server that does not answer must not hold up our exit, as it would in an executor."""
    outcome: concurrent.futures.Future[list[str]] = concurrent.futures.Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(argument))
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(outcome)
