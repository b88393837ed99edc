"""Keeps one working connection to each process that we know an address of."""

from collections.abc import Mapping

from peis.net.router import Router
from peis.space import limits
from peis.space.mesh import Mesh
from peis.space.peer import Connection
from peis.space.reader import remember

_REDIAL = 4.0  # TCP's own retries slow to minutes in a long cut; a fresh connection does not wait for them


class Dialler:
    def __init__(self, router: Router, mesh: Mesh) -> None:
        self.answered: dict[str, str] = {}  # who was last at each address, which need not be who advertised it
        self._router = router
        self._mesh = mesh
        self._dialled: dict[str, float] = {}

    def connection(self, address: str) -> Connection | None:
        return self._mesh.connections.get(self._router.connection_to(f"tcp://{address}"))

    def review(self, candidates: Mapping[str, str], now: float) -> None:
        """Take addresses, each with the node that is said to be there, or "" for a seed."""
        mesh, wanted = self._mesh, set()
        for address, since in list(self._dialled.items()):
            connection = self.connection(address)
            if who := connection and (connection.peer or connection.stranger):
                remember(self.answered, address, who.node)
            if now >= max(since, connection.heard if connection else since) + _REDIAL:
                self._hang_up(address)
            elif connection and now < connection.used + limits.SILENCE:
                wanted.add(address)  # in use, or too new for both ends to have agreed on another
        for address, advertised in candidates.items():
            nodes = (advertised, self.answered.get(address, ""))
            if not any(node == mesh.node or mesh.is_direct(node, now) for node in nodes):
                wanted.add(address)
        for address in self._dialled.keys() - wanted:
            self._hang_up(address)
        for address in wanted - self._dialled.keys():
            self._dialled[address] = now
            self._router.dial(f"tcp://{address}")

    def _hang_up(self, address: str) -> None:
        del self._dialled[address]
        self._router.hang_up(f"tcp://{address}")
