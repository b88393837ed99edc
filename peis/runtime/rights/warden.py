"""Holds each peer with a granted key to its role: its names, what it reads, and what it publishes."""

import logging
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from peis.errors import Error, Refused
from peis.net.ledger import Ledger
from peis.runtime import system
from peis.runtime.member.node import Node
from peis.runtime.rights import offers
from peis.runtime.rights.book import OwnOutputs, Roles, read_advert
from peis.runtime.rights.names import Names
from peis.runtime.rights.refusals import Refusals
from peis.runtime.rights.role import Policy, Role, output_at, placements_in
from peis.runtime.rights.screen import Screen
from peis.space.grants import Grant
from peis.space.peer import Peer


class Warden:
    def __init__(self, node: Node, ledger: Ledger, own: Grant | None) -> None:
        self._node, self._space, self._ledger, self._own = node, node.space, ledger, own
        self._roles, self._outputs = node.shared(Roles), node.shared(OwnOutputs)
        self._names, self._refusals = Names(self._roles, ledger), Refusals(node)
        self._screen = Screen(node, self._names, self._refusals, self.role_of)
        self._as_applied: WeakKeyDictionary[Peer, Role] = WeakKeyDictionary()
        self._policies: list[Policy] = []  # as they were applied
        self._roles.changed = self._review_roles
        self._outputs.changed = lambda: node.loop.call_soon(self._review_proxies)
        self.admit, self.objection, self.learn = ledger.admit, ledger.objection, ledger.learn
        self.screen = self._screen.passed

    def revocations(self) -> list[bytes]:
        return [each.signed for each in self._ledger.revoked.values()]

    def role_of(self, peer: Peer) -> Role:
        assert peer.grant
        return self._as_applied.setdefault(peer, self._roles[peer.grant.role])

    # Names

    def may_own(self, peer: Peer, name: str) -> bool:
        """A proxy says what its program's outputs are, so it must be of the same key, or have the ecology's."""
        assert peer.grant
        holders, program = self._space.directory.holders, name.removesuffix(system.PROXY)
        rivals = [holders[each].peer for each in {name, program} if each in holders]
        if (proxy := holders.get(program + system.PROXY)) and proxy.peer and proxy.peer.grant:
            rivals.append(proxy.peer)
        is_held = any(not (each and each.grant and each.grant.name == peer.grant.name) for each in rivals)
        try:
            return self._names.take(peer.grant, self.role_of(peer), name, is_held)
        except Refused as error:
            self._refusals.by_all(peer.grant, "join", name, str(error))
            return False

    def note_joined(self, peer: Peer, name: str) -> None:
        self._screen.forget_member(name)
        self._space.review_readers(f"*/{system.WISH}/{name.removesuffix(system.PROXY)}/**")

    def note_trusted(self, name: str) -> tuple[str, ...]:
        self._names.note_trusted(name)
        self._screen.note_trusted(name)
        return name, name + system.PROXY

    # What goes out

    def may_read(self, peer: Peer, address: str) -> bool:
        role, (owner, _, key) = self.role_of(peer), address.partition("/")
        if _concerns(peer, role, owner, key):
            return True
        return role.may_read(address, output_at(key, self._outputs.of(owner.removesuffix(system.PROXY))))

    def refusal(self, peer: Peer, address: str) -> str:
        assert peer.grant
        name, _, key = address.partition("/")
        owner = self._space.owners.get(name)
        # Until it has advertised, nobody knows what type it has.
        if not (owner and (key in owner.slots or self._outputs.of(name))) or self.may_read(peer, address):
            return ""
        port = self._outputs.of(name).get(key)
        why = self.role_of(peer).lacks("read", f"{address} ({port.type})" if port else address)
        if not key.startswith("@"):
            self._refusals.by_owner(owner, peer.grant, "read", address, why)
        return why

    # When the grounds change

    def review_own(self, name: str) -> None:
        """One of our members has advertised."""
        self._screen.review(name.removesuffix(system.PROXY))
        self._space.review_readers(f"{name}/**", f"{name}/{system.EMITS}/**", f"{name}/{system.COMMANDED}/**")
        self._warn_if_unwelcome(name)

    def _review_proxies(self) -> None:
        for name in self._outputs.by_proxies.by_owner() if self._space.granted else ():
            self.review_own(name.removesuffix(system.PROXY))

    def _review_roles(self) -> None:
        before, self._policies = self._policies, self._roles.policies
        for peer in self._space.granted:
            has_changed = self._as_applied.pop(peer, None) != self.role_of(peer) or any(
                placements_in(before, name) != self._roles.placements(name) for name in peer.owners
            )
            if self._space.review_names(peer) or has_changed:
                self._screen.forget_verdicts(peer)
                self._space.start_afresh(peer)
        self._space.calls.cancel_granted(lambda call, _: not call.is_allowed())
        for name in self._space.owners:
            self._warn_if_unwelcome(name)
        self._node.poke()

    def _warn_if_unwelcome(self, name: str) -> None:
        """Others ignore what our own key may not do, so say that here."""
        owner = self._space.owners.get(name)
        slot = owner and owner.slots.get(system.FUNCTIONALITY)
        if not (
            self._own and self._roles.policies and slot and slot.state and (advert := read_advert(slot.state.data))
        ):
            return
        role = self._roles[self._own.role]
        try:
            offers.checked_advert(self._own.name, role, advert, self._roles.placements(advert.name))
            if not self._names.take(self._own, role, name, is_held=False):
                raise Refused(role.lacks("provide", f"{name}/**"))
        except Error as error:
            if self._refusals.is_news(name, str(error)):
                logging.getLogger(advert.name).warning("the other hosts ignore it: %s", error)


def _concerns(peer: Peer, role: Role, owner: str, key: str) -> bool:
    """Tell whether a system tuple is one that a peer's own components need."""
    kind, _, rest = key.partition("/")
    if kind == system.WISH:
        device = rest.partition("/")[0]
        return device in peer.owners or device + system.PROXY in peer.owners
    if owner.endswith(system.KEEPER):
        return role.may_use(unquote(rest))
    return False
