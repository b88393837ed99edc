"""Holds each peer with a granted key to its role: its names, what it reads, and what it publishes."""

import functools
import logging
import math
import re
from collections import defaultdict
from typing import Any, TypeVar
from urllib.parse import unquote
from weakref import WeakKeyDictionary

import msgspec
from msgspec.structs import replace

from peis.errors import Error, Refused
from peis.net.ledger import Ledger
from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.member.node import Node
from peis.runtime.rights import offers
from peis.runtime.rights.book import OwnOutputs, Roles, read_advert
from peis.runtime.rights.names import Names
from peis.runtime.rights.role import Role, output_at
from peis.runtime.system import Act, Advert, Device, Status
from peis.space import limits, values
from peis.space.grants import Grant
from peis.space.peer import Peer
from peis.space.wire import COUNT, DELETED, STATE, Record

T = TypeVar("T")

# What a member says of itself, which instructs nobody.
_OWN_ACCOUNT = frozenset(
    {system.MEMBER, system.COUNTERS, system.RATES, system.EMITS, system.COST, system.LINK, system.LISTENING}
    | {system.STOPPED, system.UNSAVED, system.COMMANDED, system.COMMAND, system.OWED, system.LISTED}
    | {system.FILE, system.LOG, system.PRINTED}
)
_TOLD_KEPT = 1000
_RETELL = 60.0


class Warden:
    def __init__(self, node: Node, ledger: Ledger, own: Grant | None) -> None:
        self._node, self._space, self._ledger, self._own = node, node.space, ledger, own
        self._roles, self._outputs = node.shared(Roles), node.shared(OwnOutputs)
        self._names = Names(self._roles, ledger)
        self._adverts: dict[str, Advert] = {}  # of the peers' members, as they were accepted
        # Whether each address that a peer has sent may pass, by the component whose ports decide that.
        self._verdicts: WeakKeyDictionary[Peer, dict[str, dict[str, bool]]] = WeakKeyDictionary()
        self._as_applied: WeakKeyDictionary[Peer, Role] = WeakKeyDictionary()
        self._told: dict[tuple[str, ...], float] = {}
        self._roles.changed = self._review_roles
        self._outputs.changed = lambda: node.loop.call_soon(self._review_proxies)
        self.admit, self.objection, self.learn = ledger.admit, ledger.objection, ledger.learn
        self.note_trusted = self._names.note_trusted

    def revocations(self) -> list[bytes]:
        return [each.signed for each in self._ledger.revoked.values()]

    def role_of(self, peer: Peer) -> Role:
        assert peer.grant
        return self._as_applied.setdefault(peer, self._roles[peer.grant.role])

    def may_own(self, peer: Peer, name: str) -> bool:
        assert peer.grant
        holder = self._space.directory.holders.get(name)
        rival = holder and not (holder.peer and holder.peer.grant and holder.peer.grant.name == peer.grant.name)
        try:
            is_welcome = self._names.take(peer.grant, self.role_of(peer), name, bool(rival))
        except Refused as error:
            self._tell(peer.grant, "join", name, str(error))
            return False
        return is_welcome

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
        if not key.startswith("@") and self._is_news(peer.grant.name, "read", address):
            owner.note(peer.grant.name, "read", address, None, f"refused: {why}")
        return why

    # What comes in

    def screen(self, peer: Peer, record: Record) -> Record | None:
        name, _, key = record.address.partition("/")
        if peer.owners.get(name) != record.incarnation:
            return None
        if record.kind in (DELETED, COUNT):
            record = record.emptied(record.kind)
        if not key.startswith("@"):
            return record if self._verdict(peer, name, record.address) else None
        if key == system.FUNCTIONALITY:
            return self._screen_advert(peer, name, record)
        if record.kind != STATE:
            return record if record.kind == DELETED else None
        kind, _, rest = key.partition("/")
        if kind == system.WISH:
            return record if self._verdict(peer, rest.partition("/")[0], record.address) else None
        try:
            return record if kind in _OWN_ACCOUNT else self._screen_value(peer, name, kind, record)
        except (Error, ValueError, RecursionError):
            return None

    def _screen_value(self, peer: Peer, name: str, kind: str, record: Record) -> Record | None:
        role = self.role_of(peer)
        if kind == system.STATUS:
            return _with(record, offers.checked_status(role, _value(record, Status), self._adverts.get(name)))
        if kind == system.DEVICE and name.startswith("supervisor"):
            grant = peer.grant
            assert grant
            return _with(
                record, offers.checked_device(role, _value(record, Device), lambda n: self._names.fits(grant, role, n))
            )
        if kind == system.AUDIT and _value(record, Act).address.partition("/")[0] == name.removesuffix(system.PROXY):
            return record
        return None

    def _screen_advert(self, peer: Peer, name: str, record: Record) -> Record:
        assert peer.grant
        before, advert = self._adverts.pop(name, None), read_advert(record.data) if record.kind == STATE else None
        if advert and advert.name == name.removesuffix(system.PROXY):
            try:
                self._adverts[name] = offers.checked_advert(self.role_of(peer), advert)
            except Error as error:
                self._tell(peer.grant, "provide", advert.name, str(error))
        if len(self._adverts) > 2 * len(self._space.directory.holders):
            self._adverts = {n: each for n, each in self._adverts.items() if n in self._space.directory.holders}
        if self._adverts.get(name) != before:
            self._review_verdicts(name)
        return _with(record, self._adverts[name]) if name in self._adverts else record.emptied(DELETED)

    def _verdict(self, peer: Peer, deciding: str, address: str) -> bool:
        verdicts = self._verdicts.get(peer) or self._verdicts.setdefault(peer, defaultdict(dict))
        if (verdict := verdicts[deciding].get(address)) is None:
            if len(verdicts) + len(verdicts[deciding]) > limits.GRANTED_KEYS:
                return False
            verdict = verdicts[deciding][address] = self._judge(peer, address)
        return verdict

    def _judge(self, peer: Peer, address: str) -> bool:
        assert peer.grant
        role, (name, _, key) = self.role_of(peer), address.partition("/")
        if not key.startswith("@"):
            port = self._outputs.of(name).get(key) or _outputs(self._adverts.get(name)).get(key)
            return role.may("provide", address, port)
        wished = key.partition("/")[2]
        device, _, key = wished.partition("/")
        if not self._space.owners.keys() & {device, device + system.PROXY} or not (outputs := self._outputs.of(device)):
            return False  # it is for the device's own process to judge
        if not (is_allowed := role.may_command(wished, outputs.get(key))):
            owner = self._space.owners.get(device) or self._space.owners[device + system.PROXY]
            if self._is_news(peer.grant.name, "set", wished):
                owner.note(peer.grant.name, "set", wished, None, f"refused: {role.lacks('command', wished)}")
        return is_allowed

    # When the grounds change

    def review_own(self, name: str) -> None:
        """One of our members has advertised."""
        self._review_verdicts(name.removesuffix(system.PROXY))
        self._space.review_readers(f"{name}/**", f"{name}/{system.EMITS}/**", f"{name}/{system.COMMANDED}/**")
        self._warn_if_unwelcome(name)

    def note_joined(self, peer: Peer, name: str) -> None:
        self._space.review_readers(f"*/{system.WISH}/{name.removesuffix(system.PROXY)}/**")

    def _review_proxies(self) -> None:
        for name in self._outputs.by_proxies.by_owner() if self._space.granted else ():
            self.review_own(name.removesuffix(system.PROXY))

    def _review_verdicts(self, name: str) -> None:
        for peer, verdicts in list(self._verdicts.items()):
            if any(self._judge(peer, address) != verdict for address, verdict in verdicts.get(name, {}).items()):
                del verdicts[name]
                self._space.start_afresh(peer)
                self._node.poke()

    def _review_roles(self) -> None:
        for peer in self._space.granted:
            assert peer.grant
            has_changed = self._as_applied.pop(peer, None) != self.role_of(peer)
            if self._space.review_names(peer) or has_changed:
                self._verdicts.pop(peer, None)
                self._space.start_afresh(peer)
        for name in self._space.owners:
            self._warn_if_unwelcome(name)
        self._node.poke()

    # Telling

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
            offers.checked_advert(role, advert)
            if not self._names.take(self._own, role, name, is_held=False):
                raise Refused(role.lacks("provide", f"{name}/**"))
        except Error as error:
            if self._is_news(name, str(error)):
                logging.getLogger(advert.name).warning("the other hosts ignore it: %s", error)

    def _tell(self, grant: Grant, verb: str, name: str, why: str) -> None:
        """Every process refuses this alike, so only a supervisor tells of it."""
        supervisor = next((each for n, each in self._space.owners.items() if re.match("supervisor(-|$)", n)), None)
        if supervisor and self._roles.policies and self._is_news(grant.name, verb, name):
            note = functools.partial(supervisor.note, grant.name, verb, name, None, f"refused: {why}")
            self._node.loop.call_soon(note)

    def _is_news(self, *what: str) -> bool:
        now = self._node.now()
        if len(self._told) >= _TOLD_KEPT:
            self._told = {each: at for each, at in self._told.items() if now < at + _RETELL}
        if len(self._told) >= _TOLD_KEPT or now < self._told.get(what, -math.inf) + _RETELL:
            return False
        self._told[what] = now
        return True


def _concerns(peer: Peer, role: Role, owner: str, key: str) -> bool:
    """Tell whether a system tuple is one that a peer's own components need."""
    kind, _, rest = key.partition("/")
    if kind == system.WISH:
        device = rest.partition("/")[0]
        return device in peer.owners or device + system.PROXY in peer.owners
    if owner.endswith(system.KEEPER):
        return role.may_use(unquote(rest))
    return False


def _outputs(advert: Advert | None) -> dict[str, Port]:
    return {port.key: port for port in advert.functionality.outputs} if advert else {}


def _value(record: Record, type: type[T]) -> T:
    return msgspec.convert(values.decode(record.data, record.buffers), type)


def _with(record: Record, value: Any) -> Record:
    data, buffers = values.encode(value)
    return replace(record, data=data, buffers=buffers, later=())
