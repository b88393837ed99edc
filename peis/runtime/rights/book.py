"""`me.roles`: the roles that the hosts' files define, kept once for a whole process."""

from collections.abc import AsyncIterator, Callable, Iterator

import msgspec

from peis.errors import Error
from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.member.node import Node
from peis.runtime.member.subscription import Bell
from peis.runtime.member.view import View, process_view
from peis.runtime.rights.role import Placement, Policy, Role, placements_in
from peis.runtime.system import Advert
from peis.space import values


class Roles:
    """`me.roles[name]` is a role as it stands now. One that no file defines may do nothing.

    Await `synced` before the first look. `async for _ in me.roles` runs its body once they are known, and again
    whenever they have changed.
    """

    def __init__(self, node: Node) -> None:
        self.policies: list[Policy] = []
        self.changed: Callable[[], None] = lambda: None
        self._node = node
        self._roles: dict[str, Role] = {}
        self._told: dict[str, Policy] = {}
        self._hosts: dict[str, set[str]] = {}  # by device
        self._bell = Bell()
        self._view: View[Policy] = process_view(node, "roles", f"*/{system.ROLES}", Policy).open(self._arrived)
        self._arrived()

    def __getitem__(self, name: str) -> Role:
        return self._roles.get(name) or Role(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._roles)

    def placements(self, name: str) -> list[Placement]:
        return placements_in(self.policies, name)

    def hosts_of(self, device: str) -> set[str]:
        return self._hosts.get(device) or self._hosts.get(device.partition(".")[0], set())

    def has_host(self, name: str) -> bool:
        return any(name in each for each in self._hosts.values())

    async def synced(self) -> None:
        await self._view.synced()
        self.read()

    async def __aiter__(self) -> AsyncIterator[None]:
        await self.synced()
        while True:
            seen = self._roles
            yield
            while self._roles == seen:
                await self._bell.wait()

    def _arrived(self) -> None:
        self._node.loop.call_soon(self.read)

    def read(self) -> None:
        """A host that is lost widens nothing: its file counts until some other has changed."""
        told = dict(self._view)
        if all(self._told.get(address) == policy for address, policy in told.items()):
            return
        self._told, self.policies = told, list(told.values())
        sections = [each.roles for each in self.policies if each.roles is not None]
        names = [name for name in next(iter(sections), ()) if all(name in each for each in sections)]
        self._roles, self._hosts = {}, {}
        for placement in (each for policy in self.policies for each in policy.components.values()):
            self._hosts.setdefault(placement.device, set()).add(placement.host)
        for name in names:
            differing = []
            for each in sections:
                if each[name] not in differing:
                    differing.append(each[name])
            self._roles[name] = Role(name, tuple(differing))
        self._bell.ring()
        self.changed()


class OwnOutputs:
    """The outputs of this process's members, for the rights that are given by type."""

    def __init__(self, node: Node) -> None:
        self.changed: Callable[[], object] = lambda: None
        self._node = node
        self._known: dict[str, tuple[object, dict[str, Port]]] = {}
        self.by_proxies: View[Advert] = process_view(node, "roles", f"*{system.PROXY}/{system.FUNCTIONALITY}", Advert)
        self.by_proxies.open(self._arrived)

    def _arrived(self) -> None:
        self.changed()

    def of(self, name: str) -> dict[str, Port]:
        """Return them by their keys. A program's are those that its proxy advertises."""
        owners = self._node.space.owners
        slot = owners[name].slots.get(system.FUNCTIONALITY) if name in owners else None
        source = self.by_proxies.get(f"{name}{system.PROXY}/{system.FUNCTIONALITY}") or (slot and slot.state)
        if not source:
            return {}
        if self._known.get(name, (None,))[0] is not source:
            if len(self._known) > 2 * len(owners):
                self._known.clear()
            advert = source if isinstance(source, Advert) else read_advert(source.data)
            self._known[name] = source, {port.key: port for port in advert.functionality.outputs} if advert else {}
        return self._known[name][1]


def read_advert(data: bytes) -> Advert | None:
    try:
        return msgspec.convert(values.decode(data, ()), Advert)
    except (Error, ValueError):
        return None
