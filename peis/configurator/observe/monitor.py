"""Watches the ecology, and says what is on offer and what is usable now."""

from collections.abc import Callable, Collection
from typing import Any

from peis.configurator.model.catalogue import Catalogue, Need, Offer, Option
from peis.configurator.model.rules import Rule, objection
from peis.configurator.model.situation import Situation
from peis.configurator.observe.damping import Peaks, Probation
from peis.configurator.observe.suspects import Suspects
from peis.configurator.observe.watch import Watch
from peis.ontology.builtin import BUILTIN, with_types
from peis.ontology.functionality import Cost
from peis.ontology.types import Type
from peis.runtime import system
from peis.runtime.component.component import Component
from peis.runtime.component.leases import keeper_name
from peis.runtime.member.table import Table
from peis.runtime.system import Advert, Device, Presence, Status

_LOST_KEPT = 1000


class Monitor:
    def __init__(self, component: Component, changed: Callable[[], None]) -> None:
        self._component = component
        me = component.me
        self._adverts = Table(me, f"*/{system.FUNCTIONALITY}", Advert, changed)
        self._statuses = Table(me, f"*/{system.STATUS}", Status, changed)
        self._members = Table(me, f"*/{system.MEMBER}", Presence, changed)
        self._devices = Table(me, f"*/{system.DEVICE}/*", Device, changed)
        self._types = Table(me, f"*/{system.TYPES}", dict[str, Type], changed)
        self._costs = Table(me, f"*/{system.COST}", Cost, changed)
        self._rules = Table(me, f"*/{system.RULES}", dict[str, Rule], changed)
        self._declared: dict[str, dict[str, Rule]] = {}  # by configurator; its rules outlast it
        self._tables: list[Table[Any]] = [
            *(self._adverts, self._statuses, self._members, self._devices, self._types, self._costs, self._rules)
        ]
        self._probation: Probation[str] = Probation()
        self._peaks = Peaks()
        self._last_costs: dict[str, float] = {}
        self._seen: dict[str, int | None] = {}  # the process in which each on-demand component last joined
        self.offers: dict[str, Offer] = {}
        self._grounded_for: object = None
        self._tested: set[str] = set()

        self.watch = Watch(me, changed)
        self.suspects = Suspects(self.watch, changed)
        self.catalogue = Catalogue({}, [], BUILTIN)
        self.adverts: dict[str, Advert] = {}  # of lost components too, so that we can say what is missing
        self.owners: dict[str, str] = {}  # whom to ask, for each component that is present
        self.statuses: dict[str, Status] = {}  # of those, and of the sleeping
        self.asleep: dict[str, tuple[str, str]] = {}  # the supervisor and device of each whose process is not up
        self.waking: set[str] = set()  # those of them whose process is on its way
        self.lost_at: dict[str, float] = {}
        self.in_force: dict[str, Rule] = {}
        self.relied_on: set[str] = set()  # the options in the plan; the configurator keeps this

    async def synced(self) -> None:
        for table in self._tables:
            await table.synced()

    def close(self) -> None:
        for table in self._tables:
            table.close()
        self.watch.close()

    @property
    def starting(self) -> bool:
        self._devices.refresh()
        return any(device.state == "starting" and not device.restarts for device in self._devices.rows.values())

    @property
    def next_look(self) -> float:
        return min(self.suspects.next_look, self._probation.next_look, self._peaks.next_look)

    def device_of(self, name: str) -> str:
        presence = self._members.by_owner().get(name)
        return presence.device if presence else name

    async def look(self, wants: Collection[Need], also_watched: set[str]) -> Situation:
        self._refresh()
        if (grounds := (self.offers, wants, self._types.rows)) != self._grounded_for:
            self._grounded_for = *grounds[:2], dict(self._types.rows)
            ontology = with_types(types for _, types in sorted(self._types.rows.items()))
            self.catalogue = await self._component.blocking(Catalogue, self.offers, wants, ontology)
            self._tested = {address for option in self.catalogue.options for address in option.functionality.when}
        self._declared |= self._rules.by_owner()
        rules = [(owner, *pair) for owner, each in sorted(self._declared.items()) for pair in each.items()]
        ruled = {address for _, _, rule in rules for address in rule.when}
        await self.watch.follow(self._tested | self.suspects.stale | also_watched | ruled)
        self.in_force = {}
        for owner, name, rule in (each for each in rules if not self.watch.refutes(each[2].when)):
            self.in_force[name if self.in_force.get(name, rule) == rule else f"{name} ({owner})"] = rule

        now, members = self._component.me.node.now(), self._members.by_owner()
        barred = {option: reason for option in self.catalogue.options if (reason := self._bar(option, members))}
        # A component that raises has a backoff of its own.
        faulty = {str(option) for option, reason in barred.items() if not reason.startswith("failed")}
        if held := self._probation.review(faulty, self.relied_on, now):
            barred = {o: f"held back: {held[str(o)]}" for o in self.catalogue.options if str(o) in held} | barred
        silent = self.suspects.review(self.offers, self.statuses, now)
        return Situation(barred, silent, self._peaks.review(self._current_costs(members), now))

    def _current_costs(self, members: Collection[str]) -> dict[str, float]:
        """A cost outlasts a process that runs only while it is chosen, or leaving would make it cheap again."""
        resting = {
            name: cost for name, cost in self._last_costs.items() if name in self.statuses and name not in members
        }
        self._last_costs = resting | self._costs.by_owner()
        return {name: self._last_costs.get(name, offer.functionality.cost) for name, offer in self.offers.items()}

    def _refresh(self) -> None:
        changed = {table for table in self._tables if table.refresh()}
        if changed <= {self._members, self._costs, self._types} and self._grounded_for:
            return
        statuses = self._statuses.by_owner()
        self.owners, self.statuses, self.asleep, self.waking = {}, {}, {}, set()
        # A proxy's owner sorts after its program's, and its description wins.
        for owner, advert in sorted(self._adverts.by_owner().items()):
            if owner in statuses and owner in (advert.name, advert.name + system.PROXY) and self._accept(advert):
                self.owners[advert.name], self.statuses[advert.name] = owner, statuses[owner]
        for (supervisor, name), device in self._devices.rows.items():
            # Its components join one by one, so only one that has been seen in this run can be lost.
            for advert in device.adverts if device.state in ("asleep", "starting", "running") else ():
                if device.state == "asleep":
                    self.owners.pop(advert.name, None)  # it is on its way out
                if advert.name in self.owners:
                    self._seen[advert.name] = device.pid
                elif not (device.state == "running" and self._seen.get(advert.name) == device.pid) and self._accept(
                    advert
                ):
                    self.asleep[advert.name] = supervisor, name
                    if device.state != "asleep":
                        self.waking.add(advert.name)
                    self.statuses[advert.name] = Status(pinned=device.pinned.get(advert.name, {}))

        now = self._component.me.node.now()
        lost = {name: self.lost_at.get(name, now) for name in self.adverts if name not in self.statuses}
        self.lost_at = dict(sorted(lost.items(), key=lambda item: item[1])[-_LOST_KEPT:])
        for name in lost.keys() - self.lost_at.keys():
            del self.adverts[name]
        offers = {
            name: Offer(advert.functionality, (self.statuses.get(name) or self.offers[name]).pinned)
            for name, advert in self.adverts.items()
        }
        if offers != self.offers:
            self.offers = offers

    def _accept(self, advert: Advert) -> bool:
        if self.adverts.get(advert.name) is not advert and any(advert.functionality.mistakes(None)):
            return False
        self.adverts[advert.name] = advert
        return True

    def _bar(self, option: Option, members: Collection[str]) -> str | None:
        name = option.name
        if forbidden := objection(option, self.in_force, self.catalogue.ontology):
            return forbidden
        if name not in self.statuses:
            for (_, device), each in self._devices.rows.items():
                if each.state != "running" and each.reason and name in each.components:
                    return f"lost: {each.reason} (peis logs {device})"
            return "lost: it left or stopped answering"
        if self.adverts[name].external and name not in members:
            return f"not usable: {name} has not joined"
        if self.statuses[name].state == "stopped":
            return f"not usable: {name} was stopped by hand"
        if self.statuses[name].outage:
            return f"not usable: {name} is out of reach: {self.statuses[name].outage}"
        if self.statuses[name].state == "failed":
            return f"failed: {self.statuses[name].reason} (peis logs {name})"
        for resource in option.functionality.uses:
            if keeper_name(resource, self.adverts[name].templates) not in members:
                return f"not usable: the keeper of {resource} is out of reach"
        failure = self.watch.failure(option.functionality.when)
        return failure and f"not usable: {failure}"
