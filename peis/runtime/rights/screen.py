"""What may pass of the records that a peer with a granted key sends."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import unquote
from weakref import WeakKeyDictionary

import msgspec
from msgspec.structs import replace

from peis.errors import Error, Refused
from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.member.node import Node
from peis.runtime.rights import offers
from peis.runtime.rights.book import OwnOutputs, Roles, read_advert
from peis.runtime.rights.names import Names
from peis.runtime.rights.refusals import Refusals
from peis.runtime.rights.role import Role, is_supervisor_of
from peis.runtime.system import Act, Advert, Device, Status
from peis.space import limits, values
from peis.space.grants import Grant
from peis.space.peer import Peer
from peis.space.wire import COUNT, DELETED, STATE, Record

T = TypeVar("T")

# What a member says of itself, which instructs nobody.
_OWN_ACCOUNT = frozenset(
    {system.MEMBER, system.COUNTERS, system.RATES, system.EMITS, system.COST, system.LINK, system.LISTENING}
    | {system.STOPPED, system.UNSAVED, system.COMMANDED, system.OWED, system.LISTED}
)


class Screen:
    def __init__(self, node: Node, names: Names, refusals: Refusals, role_of: Callable[[Peer], Role]) -> None:
        self._node, self._space = node, node.space
        self._names, self._refusals, self._role_of = names, refusals, role_of
        self._roles, self._outputs = node.shared(Roles), node.shared(OwnOutputs)
        # Of the peers' members, as they were accepted
        self._adverts: dict[str, Advert] = {}
        self._links: dict[str, dict[str, str]] = {}
        self._listed: WeakKeyDictionary[Peer, set[str]] = WeakKeyDictionary()  # the names in each one's devices
        # Whether each address that a peer has sent may pass, by the component whose ports decide that.
        self._verdicts: WeakKeyDictionary[Peer, dict[str, dict[str, bool]]] = WeakKeyDictionary()

    def passed(self, peer: Peer, record: Record) -> Record | None:
        name, _, key = record.address.partition("/")
        if peer.owners.get(name) != record.incarnation:
            return None
        if record.kind in (DELETED, COUNT):
            record = record.emptied(record.kind)
        try:
            if not key.startswith("@"):
                return record if self._verdict(peer, name, record.address) else None
            return self._system_record(peer, name, key, record)
        except (Error, ValueError, RecursionError):
            return None
        finally:
            if record.kind == DELETED or (record.kind == COUNT and not record.count):
                self._verdicts.get(peer, {}).get(name, {}).pop(record.address, None)

    def forget_member(self, name: str) -> None:
        self._adverts.pop(name, None)
        self._links.pop(name, None)
        holders = self._space.directory.holders
        if len(self._adverts) + len(self._links) > 4 * len(holders):
            self._adverts = {name: each for name, each in self._adverts.items() if name in holders}
            self._links = {name: each for name, each in self._links.items() if name in holders}

    def forget_verdicts(self, peer: Peer) -> None:
        self._verdicts.pop(peer, None)

    def note_trusted(self, name: str) -> None:
        """A device that was believed to have this name would hide the real component from the configurator."""
        for peer in [peer for peer, names in self._listed.items() if name in names]:
            del self._listed[peer]
            self._space.start_afresh(peer)
            self._node.poke()

    def review(self, name: str) -> None:
        """A component's ports have changed, so have its peer send again whatever would now be judged otherwise."""
        for peer, verdicts in list(self._verdicts.items()):
            if any(self._judge(peer, address) != verdict for address, verdict in verdicts.get(name, {}).items()):
                del verdicts[name]
                self._space.start_afresh(peer)
                self._node.poke()

    # System tuples

    def _system_record(self, peer: Peer, name: str, key: str, record: Record) -> Record | None:
        assert peer.grant
        if key == system.FUNCTIONALITY:
            return self._advert(peer, name, record)
        kind, _, rest = key.partition("/")
        if kind in (system.DEVICE, system.LOG) and not self._may_speak_of(peer.grant, name, rest.partition("/")[0]):
            return None
        if record.kind != STATE:
            return record if record.kind == DELETED else None
        if kind == system.WISH:
            return record if self._verdict(peer, rest.partition("/")[0], record.address) else None
        if kind == system.COMMAND:
            return record if offers.may_wish(self._role_of(peer), rest, self._roles.placements(name)) else None
        if record.buffers:
            return None
        if key == system.STATUS:
            status = offers.checked_status(self._role_of(peer), _value(record, Status), self._adverts.get(name))
            self._links[name] = status.pinned
            return _with(record, status)
        if kind == system.AUDIT:
            return _own_act(name, record)
        if is_supervisor_of(peer.grant.name, name) and kind not in _OWN_ACCOUNT:
            return self._supervisors_record(peer, peer.grant, kind, record)
        return record if kind in _OWN_ACCOUNT else None

    def _supervisors_record(self, peer: Peer, grant: Grant, kind: str, record: Record) -> Record | None:
        if kind == system.DEVICE:
            return _with(record, self._device(peer, grant, _value(record, Device)))
        if kind == system.PRINTED:
            speaker, line = _value(record, tuple[str, str])
            is_its_own = self._roles.hosts_of(speaker) == {grant.name}
            return record if is_its_own else _with(record, (f"{speaker} on {grant.name}", line))
        return record if kind in (system.FILE, system.LOG) else None

    def _device(self, peer: Peer, grant: Grant, device: Device) -> Device:
        role, listed = self._role_of(peer), self._listed.setdefault(peer, set())

        def may_own(name: str) -> bool:
            if self._space.directory.is_taken(name) or not self._names.is_open_to(grant, role, name):
                return False
            if len(listed) < limits.GRANTED_KEYS:
                listed.add(name)
            return name in listed

        return offers.checked_device(grant.name, role, device, may_own, self._roles.placements)

    def _may_speak_of(self, grant: Grant, name: str, device: str) -> bool:
        return is_supervisor_of(grant.name, name) and self._roles.hosts_of(unquote(device)) <= {grant.name}

    def _advert(self, peer: Peer, name: str, record: Record) -> Record:
        assert peer.grant
        before, advert = self._adverts.pop(name, None), read_advert(record.data) if record.kind == STATE else None
        if advert and advert.name == name.removesuffix(system.PROXY):
            role, links = self._role_of(peer), self._links.get(name, {})
            try:
                advert = offers.checked_advert(peer.grant.name, role, advert, self._roles.placements(advert.name))
                if offers.checked_links(role, links, advert) != links:  # they passed as those of inputs
                    raise Refused(role.lacks("command", "what it has linked by hand"))
                self._adverts[name] = advert
            except Error as error:
                self._refusals.by_all(peer.grant, "provide", advert.name, str(error))
        if self._adverts.get(name) != before:
            self.review(name)
        return _with(record, self._adverts[name]) if name in self._adverts else record.emptied(DELETED)

    # Values and wishes

    def _verdict(self, peer: Peer, deciding: str, address: str) -> bool:
        verdicts = self._verdicts.get(peer) or self._verdicts.setdefault(peer, defaultdict(dict))
        if (verdict := verdicts[deciding].get(address)) is None:
            if len(verdicts) + len(verdicts[deciding]) > limits.GRANTED_KEYS:
                return False
            verdict = verdicts[deciding][address] = self._judge(peer, address)
        return verdict

    def _judge(self, peer: Peer, address: str) -> bool:
        assert peer.grant
        role, (name, _, key) = self._role_of(peer), address.partition("/")
        if not key.startswith("@"):
            port = self._outputs.of(name).get(key) or _outputs(self._adverts.get(name)).get(key)
            return role.may("provide", address, port)
        wished = key.partition("/")[2]
        device, _, key = wished.partition("/")
        owner = self._space.owners.get(device) or self._space.owners.get(device + system.PROXY)
        if not (owner and (outputs := self._outputs.of(device))):
            return False  # it is for the device's own process to judge
        if not (is_allowed := role.may_command(wished, outputs.get(key))):
            self._refusals.by_owner(owner, peer.grant, "set", wished, role.lacks("command", wished))
        return is_allowed


def _own_act(name: str, record: Record) -> Record | None:
    """A holder may tell only of what was asked of its own members, and never so that it reads as a task's start."""
    act, component = _value(record, Act), name.removesuffix(system.PROXY)
    if act.address == component:
        return _with(record, replace(act, address=f"{component}/{system.CONTROL}"))
    return record if act.address.startswith(f"{component}/") else None


def _outputs(advert: Advert | None) -> dict[str, Port]:
    return {port.key: port for port in advert.functionality.outputs} if advert else {}


def _value(record: Record, type: type[T]) -> T:
    return msgspec.convert(values.decode(record.data, record.buffers), type)


def _with(record: Record, value: Any) -> Record:
    data, buffers = values.encode(value)
    return replace(record, data=data, buffers=buffers, later=())
