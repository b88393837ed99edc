"""Watches the ecology, and says what is on offer and what is usable now."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from peis.configurator.deploy import is_delivering
from peis.configurator.ground import Catalogue, Offer, Option
from peis.configurator.planner import Silence, Situation
from peis.ontology import conditions
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Port
from peis.ontology.types import Type
from peis.runtime import system
from peis.runtime.backoff import Backoff
from peis.runtime.bookings import keeper_name
from peis.runtime.member import Member
from peis.runtime.subscription import Subscription, Tuple
from peis.runtime.system import Advert, Device, Presence, Status
from peis.runtime.table import Table

_PATIENCE = 5.0  # for a provider's first value; doubled each time that it runs out
_LOST_KEPT = 1000


@dataclass
class _Suspect:
    """An output that let a consumer down."""

    silence: Silence | None = None
    until: float = 0.0
    misses: int = 0
    backoff: Backoff = field(default_factory=Backoff)


class Monitor:
    def __init__(self, me: Member, changed: Callable[[], None]) -> None:
        self._me = me
        self._changed = changed
        self._adverts = Table(me, f"*/{system.FUNCTIONALITY}", Advert, changed)
        self._statuses = Table(me, f"*/{system.STATUS}", Status, changed)
        self._members = Table(me, f"*/{system.MEMBER}", Presence, changed)
        self._devices = Table(me, f"*/{system.DEVICE}/*", Device, changed)
        self._types = Table(me, f"*/{system.TYPES}", dict[str, Type], changed)
        self._tables: list[Table[Any]] = [self._adverts, self._statuses, self._members, self._devices, self._types]
        self._watched: dict[str, tuple[Subscription, Tuple | None]] = {}
        self._suspects: dict[str, _Suspect] = {}
        self._awaited: dict[str, float] = {}
        self._wants: list[Port] = []

        self.catalogue = Catalogue({}, [], BUILTIN)
        self.adverts: dict[str, Advert] = {}  # of lost components too, so that we can say what is missing
        self.owners: dict[str, str] = {}  # whom to ask, for each component that is present
        self.statuses: dict[str, Status] = {}
        self.lost_at: dict[str, float] = {}
        self.expected: set[str] = set()  # the outputs that the plan relies on; the configurator keeps this
        self.next_look = math.inf

    async def synced(self) -> None:
        for table in self._tables:
            await table.synced()

    def close(self) -> None:
        for table in self._tables:
            table.close()
        self._watch(set())

    @property
    def starting(self) -> bool:
        self._devices.refresh()
        return any(device.state == "starting" and not device.restarts for device in self._devices.rows.values())

    @property
    def suspects(self) -> set[str]:
        return {address for address, suspect in self._suspects.items() if suspect.silence}

    async def look(self, wants: list[Port]) -> Situation:
        now = self._me.node.now()
        self._refresh(wants, now)
        tested = {address for option in self.catalogue.options for address in option.functionality.when}
        stale = {source for source, each in self._suspects.items() if each.silence and each.silence.max_age}
        for subscription in self._watch(tested | stale):
            await subscription.synced()  # or a condition would seem false for a moment
        members = self._members.by_owner()
        barred = {option: reason for option in self.catalogue.options if (reason := self._bar(option, members))}
        current = {name: status.assignment for name, status in self.statuses.items() if status.assignment.tasks}
        return Situation(barred, self._silent(now), current)

    def _refresh(self, wants: list[Port], now: float) -> None:
        changed = {table for table in self._tables if table.refresh()}
        if changed & {self._adverts, self._statuses}:
            statuses = self._statuses.by_owner()
            self.owners = {}
            # A proxy's owner sorts after its program's, and its description wins.
            for owner, advert in sorted(self._adverts.by_owner().items()):
                if owner in statuses and (self.adverts.get(advert.name) == advert or self._is_sound(owner, advert)):
                    self.owners[advert.name], self.adverts[advert.name] = owner, advert
            self.statuses = {name: statuses[owner] for name, owner in self.owners.items()}
            lost = {name: self.lost_at.get(name, now) for name in self.adverts if name not in self.owners}
            self.lost_at = dict(sorted(lost.items(), key=lambda item: item[1])[-_LOST_KEPT:])
            for name in lost.keys() - self.lost_at.keys():
                del self.adverts[name]

        before = self.catalogue.offers
        offers = {
            name: Offer(advert.functionality, (self.statuses.get(name) or before[name]).pinned)
            for name, advert in self.adverts.items()
        }
        if offers != before or wants != self._wants or self._types in changed:
            types = {name: type for _, each in sorted(self._types.rows.items()) for name, type in each.items()}
            self.catalogue, self._wants = Catalogue(offers, wants, BUILTIN.extended(types)), wants

    @staticmethod
    def _is_sound(owner: str, advert: Advert) -> bool:
        speaks_for_it = owner in (advert.name, advert.name + system.PROXY)
        return speaks_for_it and not any(advert.functionality.mistakes(None))

    def _watch(self, addresses: set[str]) -> list[Subscription]:
        for address in self._watched.keys() - addresses:
            self._watched.pop(address)[0].close()
        new = {a: self._me.subscribe(a, lossy=True).open(self._changed) for a in addresses - self._watched.keys()}
        self._watched |= {address: (subscription, None) for address, subscription in new.items()}
        return list(new.values())

    def _latest(self, address: str) -> Tuple | None:
        if address not in self._watched:
            return None
        subscription, latest = self._watched[address]
        for update in iter(subscription.take, None):
            latest = None if update.deleted else update
        self._watched[address] = subscription, latest
        return latest

    def _bar(self, option: Option, members: dict[str, Presence]) -> str | None:
        name = option.name
        if name not in self.statuses:
            for (_, device), each in self._devices.rows.items():
                if name in each.components and each.state != "running" and each.reason:
                    return f"lost: {each.reason} (peis logs {device})"
            return "lost: it left or stopped answering"
        if self.adverts[name].external and name not in members:
            return f"not usable: {name} has not joined"
        if self.statuses[name].state == "failed":
            return f"failed: {self.statuses[name].reason} (peis logs {name})"
        for resource in option.functionality.uses:
            if keeper_name(resource, self.adverts[name].templates) not in members:
                return f"not usable: the keeper of {resource} is out of reach"
        for address, test in option.functionality.when.items():
            latest = self._latest(address)
            value = latest.value if latest and latest.is_state else conditions.ABSENT
            if failure := conditions.failure(address, test, value):
                return f"not usable: {failure}"
        return None

    def _silent(self, now: float) -> dict[str, Silence]:
        self._suspects = {a: each for a, each in self._suspects.items() if a.partition("/")[0] in self.adverts}
        stale = self._suspect_stale(now)
        deadlines = self._suspect_slow(now)
        silent = {}
        for address, suspect in self._suspects.items():
            if suspect.silence and address not in stale and now >= suspect.until and self._recovered(address):
                suspect.silence = None
                suspect.backoff.started(now)
            if suspect.silence:
                silent[address] = suspect.silence
                deadlines.append(suspect.until)
        self.next_look = min((moment for moment in deadlines if moment > now), default=math.inf)

        for name, status in self.statuses.items():
            offer = self.catalogue.offers[name]
            for port in offer.functionality.outputs:
                present = status.outputs.get(port.key)
                if status.state != "done" and (present is False or (present is None and offer.runs_unasked)):
                    silent[f"{name}/{port.key}"] = Silence(f"{name}/{port.key} has no value")
        return silent

    def _suspect_stale(self, now: float) -> set[str]:
        stale = set()
        for name, status in self.statuses.items():
            for port in self.adverts[name].functionality.inputs if status.stale else ():
                if (source := status.stale.get(port.key)) and port.max_age:
                    stale.add(source)
                    self._suspect(source, Silence(f"{source} is older than {port.max_age:g} s", port.max_age), now)
        return stale

    def _suspect_slow(self, now: float) -> list[float]:
        """Time the providers that run for a consumer and have given it nothing yet."""
        awaited = {}
        for address in self.expected:
            status = self.statuses.get(address.partition("/")[0])
            if status and status.state in ("running", "done") and not is_delivering(address, self.statuses):
                misses = self._suspects[address].misses if address in self._suspects else 0
                awaited[address] = self._awaited.get(address, now + _PATIENCE * 2 ** min(misses, 5))
                if now >= awaited[address] and self._suspect(address, Silence(f"{address} has no value"), now):
                    self._suspects[address].misses += 1
        self._awaited = awaited
        return list(awaited.values())

    def _suspect(self, address: str, silence: Silence, now: float) -> bool:
        suspect = self._suspects.setdefault(address, _Suspect())
        if suspect.silence:
            return False
        suspect.silence, suspect.until = silence, now + suspect.backoff.failed(now)
        self._changed()  # to start watching it
        return True

    def _recovered(self, address: str) -> bool:
        """A provider that is not running can prove itself only by being tried again."""
        status = self.statuses.get(address.partition("/")[0])
        if status is None or status.state not in ("running", "done"):
            return True
        silence = self._suspects[address].silence
        if silence and silence.max_age:
            latest = self._latest(address)
            return latest is not None and latest.age < silence.max_age
        return is_delivering(address, self.statuses)
