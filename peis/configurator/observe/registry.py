"""Takes the census: which components are present, asleep or lost."""

from collections.abc import Callable
from typing import Any, NamedTuple

from peis.configurator.model.observation import DORMANT, Census
from peis.configurator.model.options import Offer
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.view import View
from peis.runtime.system import Advert, Device, Presence, Status

_LOST_KEPT = 1000


class _Sleepers(NamedTuple):
    """What a sleeping device adds to each census."""

    device: Device
    adverts: dict[str, Advert]
    statuses: dict[str, Status]
    places: dict[str, tuple[str, str]]

    @classmethod
    def of(cls, device: Device, place: tuple[str, str]) -> "_Sleepers":
        adverts = {each.name: each for each in device.adverts if not any(each.functionality.mistakes(None))}
        return cls(device, adverts, {name: _unstarted(name, device) for name in adverts}, dict.fromkeys(adverts, place))


def _unstarted(name: str, device: Device) -> Status:
    return Status(pinned=device.pinned[name]) if device.pinned.get(name) else DORMANT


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
        self._sleepers: dict[str, _Sleepers] = {}  # by the address of their device
        self._census = Census()

    @property
    def is_starting(self) -> bool:
        return any(device.state == "starting" and not device.restarts for device in self._devices.values())

    def census(self, now: float) -> Census:
        versions = [each.version for each in self.views]
        if versions != self._versions:
            self._versions, self._census = versions, self._count(self._census, now)
        return self._census

    def _count(self, last: Census, now: float) -> Census:
        adverts, reported = dict(last.adverts), self._statuses.by_owner()
        owners, statuses = {}, {}

        def accept(advert: Advert) -> bool:
            if adverts.get(advert.name) is not advert and any(advert.functionality.mistakes(None)):
                return False
            adverts[advert.name] = advert
            return True

        # A proxy's owner sorts after its program's, and its description wins.
        for owner, advert in sorted(self._adverts.by_owner().items()):
            if owner in reported and owner in (advert.name, advert.name + system.PROXY) and accept(advert):
                owners[advert.name], statuses[advert.name] = owner, reported[owner]

        asleep: dict[str, tuple[str, str]] = {}
        waking, slept, self._sleepers = set(), self._sleepers, {}
        ends: dict[str, Reason] = {}
        reloading: set[str] = set()
        for address, device in self._devices.items():
            supervisor, name = address.partition("/")[0], address.rpartition("/")[2]
            place = supervisor, name
            if device.state != "running" and device.why:
                ends |= dict.fromkeys(device.components, because(Kind.ENDED, device.why, device=name))
            if device.state in ("restarting", "starting") and device.why and device.why.kind is Kind.RELOADED:
                reloading.update(device.components)
            if device.state == "asleep":
                is_known = address in slept and slept[address].device is device
                self._sleepers[address] = sleepers = slept[address] if is_known else _Sleepers.of(device, place)
                for leaving in owners.keys() & sleepers.adverts.keys():
                    del owners[leaving]
                adverts |= sleepers.adverts
                statuses |= sleepers.statuses
                asleep |= sleepers.places
            for advert in device.adverts if device.state in ("starting", "running") else ():
                # Its components join one by one, so only one that has been seen in this run can be lost.
                has_left = device.state == "running" and self._seen.get(advert.name) == device.pid
                if advert.name in owners:
                    self._seen[advert.name] = device.pid
                elif not has_left and accept(advert):
                    asleep[advert.name], statuses[advert.name] = place, _unstarted(advert.name, device)
                    waking.add(advert.name)

        retired = {name for names in self._retired.values() for name in names}
        absent = sorted(adverts.keys() - statuses.keys())
        for name in [name for name in absent if adverts[name].is_among(retired)]:
            del adverts[name]
        lost = {name: last.lost_at.get(name, now) for name in absent if name in adverts}
        lost_at = dict(sorted(lost.items(), key=lambda item: item[1])[-_LOST_KEPT:])
        for name in lost.keys() - lost_at.keys():
            del adverts[name]
        losses: dict[str, Reason] = {
            name: because(Kind.LOST, ends.get(name) or because(Kind.SILENT), name=name) for name in lost_at
        }
        offers = {}
        for name, advert in adverts.items():
            known = last.offers.get(name)
            pinned = (statuses.get(name) or last.offers[name]).pinned
            is_same = known and known.functionality is advert.functionality and known.pinned == pinned
            offers[name] = known if known and is_same else Offer(advert.functionality, pinned)
        devices = {name: presence.device for name, presence in self._members.by_owner().items()}
        same_offers = last.offers if offers == last.offers else offers  # which tells that the catalogue still stands
        renewed = {name for name, each in adverts.items() if each.is_among(reloading)} if reloading else set()
        return Census(adverts, same_offers, owners, statuses, asleep, waking, lost_at, losses, devices, renewed)
