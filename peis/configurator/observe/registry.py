"""Takes the census: which components are present, asleep or lost. Only those that have changed are counted again."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from peis.configurator.model.observation import Census, is_stirring
from peis.configurator.model.options import Offer
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.view import View
from peis.runtime.system import Advert, Device, Presence, Status

T = TypeVar("T")

_LOST_KEPT = 1000
_CROWD = 100  # components. A few may never come, such as one that cannot be made.
_JOINING = 15.0  # seconds after which those of a running device are not expected any more


class _Entry(NamedTuple):
    """What a census says of one component. A lost one has only its advert, and one that is forgotten has nothing."""

    advert: Advert | None = None
    status: Status | None = None
    owner: str | None = None
    place: tuple[str, str] | None = None
    is_waking: bool = False


class Registry:
    def __init__(self, me: Member, changed: Callable[[], None]) -> None:
        self._adverts = me.view(f"*/{system.FUNCTIONALITY}", type=Advert).open(changed)
        self._statuses = me.view(f"*/{system.STATUS}", type=Status).open(changed)
        self._members = me.view(f"*/{system.MEMBER}", type=Presence).open(changed)
        self._devices = me.view(f"*/{system.DEVICE}/*", type=Device).open(changed)
        self._retired = me.view(f"*/{system.RETIRED}", type=list[str]).open(changed)
        self.views: list[View[Any]] = [self._adverts, self._statuses, self._members, self._devices, self._retired]
        self._versions: list[int] = []
        self._seen: dict[str, int | None] = {}  # the process in which each on-demand component last joined
        self._housed: dict[str, set[str]] = {}  # the on-demand components, by the address of their device
        self._homes: dict[str, dict[str, Advert]] = {}  # and each one's adverts, by those addresses
        self._census = Census()

    @property
    def is_starting(self) -> bool:
        return any(device.state == "starting" and not device.restarts for device in self._devices.values())

    @property
    def awaits_a_crowd(self) -> bool:
        """Word that a device runs comes from its supervisor, and may overtake thousands of its components."""
        fresh = (self._devices[address] for address, each in self._devices.latest.items() if each.age < _JOINING)
        return sum(len(each.components) for each in fresh if each.state == "running") > len(self._statuses) + _CROWD

    def census(self, now: float) -> Census:
        versions = [each.version for each in self.views]
        if versions != self._versions:
            self._versions, self._census = versions, self._count(self._census, now)
        return self._census

    def _count(self, last: Census, now: float) -> Census:
        entries = {name: self._entry(name, last.adverts.get(name)) for name in sorted(self._changed_names())}
        absent = {name: last.adverts[name] for name in last.lost_at if name not in entries}
        absent |= {name: each.advert for name, each in entries.items() if each.advert and not each.status}
        retired = {name for names in self._retired.values() for name in names}
        lost = {name: last.lost_at.get(name, now) for name in sorted(absent) if not absent[name].is_among(retired)}
        lost_at = dict(sorted(lost.items(), key=lambda item: item[1])[-_LOST_KEPT:])
        entries |= dict.fromkeys(absent.keys() - lost_at.keys(), _Entry())

        adverts = _with(last.adverts, {name: each.advert for name, each in entries.items()})
        offers = {name: _offer(each, last.offers.get(name)) for name, each in entries.items()}
        stirring = {
            name: status
            if advert and status and (offer := offers[name]) and is_stirring(advert, offer, status)
            else None
            for name, (advert, status, *_) in entries.items()
        }
        members = {address.partition("/")[0]: self._members.get(address) for address in self._members.take_changed()}
        return Census(
            adverts,
            _with(last.offers, offers),
            _with(last.owners, {name: each.owner for name, each in entries.items()}),
            _with(last.statuses, {name: each.status for name, each in entries.items()}),
            dict(sorted(_with(last.stirring, stirring).items())),
            _with(last.asleep, {name: each.place for name, each in entries.items()}),
            last.waking - entries.keys() | {name for name, each in entries.items() if each.is_waking},
            lost_at,
            self._losses(lost_at),
            _with(last.devices, {name: each.device if each else None for name, each in members.items()}),
            self._renewed(adverts),
        )

    def _changed_names(self) -> set[str]:
        owners = {each.partition("/")[0] for view in (self._adverts, self._statuses) for each in view.take_changed()}
        names = owners | {owner.removesuffix(system.PROXY) for owner in owners}
        for address in self._devices.take_changed():
            for name in self._housed.pop(address, ()):
                names.add(name)
                del self._homes[name][address]
                if not self._homes[name]:
                    del self._homes[name]
            for advert in self._devices[address].adverts if address in self._devices else ():
                names.add(advert.name)
                self._housed.setdefault(address, set()).add(advert.name)
                self._homes.setdefault(advert.name, {})[address] = advert
        return names

    def _entry(self, name: str, known: Advert | None) -> _Entry:
        def is_sound(advert: Advert) -> bool:
            return advert == known or not any(advert.functionality.mistakes(None))

        entry = _Entry(known)
        for owner in (name, name + system.PROXY):  # a proxy's description wins
            advert = self._adverts.get(f"{owner}/{system.FUNCTIONALITY}")
            status = advert and self._statuses.get(f"{owner}/{system.STATUS}")
            if advert and status and advert.name == name and is_sound(advert):
                entry = _Entry(advert, status, owner)
        for address, advert in self._homes.get(name, {}).items():
            device, place = self._devices[address], (address.partition("/")[0], address.rpartition("/")[2])
            is_up = device.state in ("starting", "running")
            # Its components join one by one, so only one that has been seen in this run can be lost.
            has_left = device.state == "running" and self._seen.get(name) == device.pid
            if is_up and entry.owner:
                self._seen[name] = device.pid
            elif (device.state == "asleep" or (is_up and not has_left)) and is_sound(advert):
                entry = _Entry(
                    advert, Status(pinned=device.pinned.get(name, {})), None, place, is_up or entry.is_waking
                )
        return entry

    def _losses(self, names: Iterable[str]) -> dict[str, Reason]:
        ends: dict[str, Reason] = {}
        for address, device in self._devices.items() if names else ():
            if device.state != "running" and device.why:
                end = because(Kind.ENDED, device.why, device=address.rpartition("/")[2])
                ends |= dict.fromkeys(device.components, end)
        return {name: because(Kind.LOST, ends.get(name) or because(Kind.SILENT), name=name) for name in names}

    def _renewed(self, adverts: Mapping[str, Advert]) -> set[str]:
        reloading = {
            name
            for device in self._devices.values()
            if device.state in ("restarting", "starting") and device.why and device.why.kind is Kind.RELOADED
            for name in device.components
        }
        return {name for name, each in adverts.items() if each.is_among(reloading)} if reloading else set()


def _offer(entry: _Entry, known: Offer | None) -> Offer | None:
    if not (entry.advert and entry.status):
        return known if entry.advert else None
    offer = Offer(entry.advert.functionality, entry.status.pinned)
    return known if offer == known else offer


def _with(before: Mapping[str, T], changes: Mapping[str, T | None]) -> Mapping[str, T]:
    """None takes a name out. If nothing differs, the very same mapping tells that what follows from it still stands."""
    changes = {name: value for name, value in changes.items() if before.get(name) != value}
    if not changes:
        return before
    after = dict(before)
    for name, value in changes.items():
        if value is None:
            del after[name]
        else:
            after[name] = value
    return after
