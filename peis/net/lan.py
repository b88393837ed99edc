"""A process's presence on the network: where it listens, what it advertises, and whom it dials."""

import asyncio
import concurrent.futures
import ipaddress
import logging
import socket
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import ifaddr
import zmq

from peis.net.dialler import Dialler
from peis.net.local import Rendezvous
from peis.net.router import Router
from peis.net.settings import Network, split_address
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
        self.seeds: dict[str, str | None] = {}  # as written, and resolved; None if the name is unknown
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
        self._published: dict[str, str | None] = {}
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
            addresses = [address for address in card.addresses[:16] if is_numeric(address)]
            if not self._mesh.is_direct(node, self._now()) and self._rendezvous.is_live(node):
                continue  # it is on this machine
            candidates |= dict.fromkeys(addresses, node)
            if card.lasting:
                self._lasting |= dict.fromkeys(addresses, node)
        for address in list(self._lasting)[:-_LASTING]:
            del self._lasting[address]
        seeds = dict.fromkeys(filter(None, self.seeds.values()), "")
        announced = {address: node for node, each in self.announcements.items() for address in each.addresses}
        remembered = self._lasting if self._is_doorkeeper or self.is_alone else {}
        self.dialler.review(announced | remembered | candidates | seeds, self._now())

    @property
    def is_alone(self) -> bool:
        """Tell whether no other process of this machine can be relied on to find other hosts."""
        return not any(card.lasting or card.browses for card in self._neighbours())

    def _neighbours(self) -> list[Card]:
        return [p.cards[p.node] for p in self._mesh.peers.values() if not p.route.remote and p.node in p.cards]

    def interfaces(self) -> list[str]:
        if isinstance(self.network.listen, str) and self.network.listen != "0.0.0.0":
            return [self.network.listen]
        found = [each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips if isinstance(each.ip, str)]
        return sorted({ip for ip in found if not ip.startswith("127.")})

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
        network, interfaces = self.network, self.interfaces()
        self._is_doorkeeper = self._listens and self._rendezvous.keep_door()
        self._browses |= self._is_doorkeeper and network.mdns
        if self._is_doorkeeper and self._port != network.port:
            self._listen(network.port)
        if self._listens and self._port is None:
            self._listen(0)
        lasting = self._port == network.port
        addresses = [f"{ip}:{self._port}" for ip in interfaces if self._port]
        addresses += filter(None, map(self._published.get, network.advertise)) if lasting else ()
        browses = self._browses and self._role == "daemon"
        self._mesh.announce(
            Card(self._mesh.node, socket.gethostname(), tuple(addresses), lasting, browses), self._now()
        )
        return interfaces

    def _listen(self, port: int) -> None:
        ip = self.network.listen if isinstance(self.network.listen, str) else "0.0.0.0"
        try:
            self._port = int(self._router.bind(f"tcp://{ip}:{port or '*'}").rpartition(":")[2])
        except zmq.ZMQError as error:
            if not port and not self._warned:  # at boot, the address may be yet to come
                self._warned = True
                logging.getLogger("peis").warning("cannot listen on %s yet: %s", ip, zmq.strerror(error.errno or 0))

    async def _keep_resolving(self) -> None:
        """ZeroMQ would look names up in the thread that carries all our traffic."""

        async def resolve(written: str, into: dict[str, str | None]) -> None:
            host, port = split_address(written, self.network.port)
            try:
                found = host if is_numeric(f"{host}:1") else await _in_daemon_thread(socket.gethostbyname, host)
                into[written] = f"{found}:{port}"
            except (OSError, UnicodeError):
                into.setdefault(written, None)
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
        self.multicast_problem = "" if interfaces else "this machine has no IPv4 address"
        if interfaces:
            ours = (self._mesh.node, self._port) if self._port else None
            try:
                await mdns.browse(self._ecology, interfaces, ours, self.announcements, self.review)
            except (OSError, RuntimeError) as error:
                self.multicast_problem = str(error)


def is_numeric(address: str) -> bool:
    try:
        ipaddress.IPv4Address(split_address(address, 0)[0])
    except ValueError:
        return False
    return address == address.strip() and "/" not in address


async def _in_daemon_thread(function: Callable[[str], str], argument: str) -> str:
    """A name server that does not answer must not hold up our exit, as it would in an executor."""
    outcome: concurrent.futures.Future[str] = concurrent.futures.Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(argument))
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(outcome)
