"""Takes the census: which components are present, asleep or lost."""

from collections.abc import Callable
from typing import Any

from peis.configurator.model.observation import Census
from peis.configurator.model.options import Offer
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.view import View
from peis.runtime.system import Advert, Device, Presence, Status

_LOST_KEPT = 1000
_IDLE = Status()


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

        asleep, waking = {}, set()
        ends: dict[str, Reason] = {}
        reloading: set[str] = set()
        for address, device in self._devices.items():
            supervisor, name = address.partition("/")[0], address.rpartition("/")[2]
            place = supervisor, name
            if device.state != "running" and device.why:
                ends |= dict.fromkeys(device.components, because(Kind.ENDED, device.why, device=name))
            if device.state in ("restarting", "starting") and device.why and device.why.kind is Kind.RELOADED:
                reloading.update(device.components)
            for advert in device.adverts if device.state in ("asleep", "starting", "running") else ():
                if device.state == "asleep":
                    owners.pop(advert.name, None)  # it is on its way out
                # Its components join one by one, so only one that has been seen in this run can be lost.
                has_left = device.state == "running" and self._seen.get(advert.name) == device.pid
                if advert.name in owners:
                    self._seen[advert.name] = device.pid
                elif not has_left and (adverts.get(advert.name) is advert or accept(advert)):
                    asleep[advert.name], pinned = place, device.pinned.get(advert.name)
                    statuses[advert.name] = Status(pinned=pinned) if pinned else _IDLE
                    if device.state != "asleep":
                        waking.add(advert.name)

        retired = {name for names in self._retired.values() for name in names}
        adverts = {name: each for name, each in adverts.items() if name in statuses or not each.is_among(retired)}
        lost = {name: last.lost_at.get(name, now) for name in adverts if name not in statuses}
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
        renewed = {name for name, each in adverts.items() if reloading and each.is_among(reloading)}
        return Census(adverts, same_offers, owners, statuses, asleep, waking, lost_at, losses, devices, renewed)
