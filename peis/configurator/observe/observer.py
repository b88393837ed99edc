"""Watches the ecology, and says what is on offer and what is usable now."""

import asyncio
import math
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.observation import Census, Observation, Readings, Reliance
from peis.configurator.model.options import Need, Option
from peis.configurator.model.situation import Situation
from peis.configurator.observe.damping import Peaks, Probation
from peis.configurator.observe.obstacles import obstacles
from peis.configurator.observe.registry import Registry
from peis.configurator.observe.rulings import Rulings
from peis.configurator.observe.suspects import Suspects
from peis.ontology.builtin import BUILTIN, with_types
from peis.ontology.functionality import Cost
from peis.ontology.types import Type
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.view import View
from peis.runtime.member.watch import Watch


class Observer:
    """`changed` is called for whatever may make the next look differ from the last, apart from the passing of time."""

    def __init__(self, me: Member, changed: Callable[[], None]) -> None:
        self._node, self._now = me.node, me.node.now
        self._registry = Registry(me, changed)
        self._rulings = Rulings(me, changed)
        self._types = me.view(f"*/{system.TYPES}", type=dict[str, Type]).open(changed)
        self._costs = me.view(f"*/{system.COST}", type=Cost).open(changed)
        self._watch = Watch(me, "choices", BUILTIN, changed)
        self._watch.clocks = clocks = me.view(f"*/{system.SINCE}/choices/*", type=float).open()
        self._views: list[View[Any]] = [*self._registry.views, *self._rulings.views]
        self._views += [self._types, self._costs, clocks]
        self._suspects = Suspects()
        self._probation: Probation[str] = Probation()
        self._peaks = Peaks()
        self._declared_costs: dict[str, float] = {}
        self._last_costs: dict[str, float] = {}
        self._catalogue = Catalogue({}, [], BUILTIN)
        self._grounds: tuple[object, object, object] = None, None, None
        self._tested: list[Mapping[str, Any]] = []
        self._suspected: Set[str] = set()

    async def synced(self) -> None:
        for view in self._views:
            await view.synced()

    def close(self) -> None:
        for view in self._views:
            view.close()
        self._watch.close()
        self._rulings.close()

    @property
    def devices_are_starting(self) -> bool:
        return self._registry.is_starting or self._registry.awaits_a_crowd

    @property
    def expects_a_change(self) -> bool:
        """Tell whether something that is starting, or is held back for a while, will soon be usable."""
        is_holding = self._probation.next_look < math.inf or self._suspects.holds_back
        return is_holding or self._registry.is_starting or bool(self._registry.census(self._now()).waking)

    async def look(
        self, wants: Set[Need], tested: Iterable[Mapping[str, Any]], also_watched: Set[str], reliance: Reliance
    ) -> Observation:
        """Whatever changes while this waits has called `changed`, and so gets a look of its own."""
        census = self._registry.census(self._now())
        self._forget_past(census)
        catalogue = await self._ground(census, wants)
        in_force, objections = await self._rulings.review(catalogue)
        watched, watch = self._suspected | reliance.fresh.keys() | also_watched, self._watch
        watch.ontology = catalogue.ontology
        watch.follow([*self._tested, *tested], watched)
        await watch.synced()  # or a condition would seem false for a moment

        now = self._now()
        is_timed = self._node.replay_time is None  # in lockstep, a result must not depend on how long it took
        written = {address: now - t.age if is_timed else now for address, t in watch.values.latest.items()}
        readings = Readings(dict(watch.values), written, watch.verdicts)
        barred = obstacles(catalogue, census, readings) | dict(objections)
        barred = self._held_back(catalogue, barred, reliance, now) | barred
        suspicion = self._suspects.review(census, readings, reliance, now, is_timed)
        self._suspected = suspicion.stale
        situation = Situation(barred, suspicion.silent, self._peaks.review(self._current_costs(census), now))
        moments = [suspicion.next_look, self._probation.next_look, self._peaks.next_look]
        next_look = min(moments) if suspicion.stale <= watched else now
        return Observation(
            now, census, readings, catalogue, situation, in_force, suspicion.stuck, suspicion.suspected, next_look
        )

    def _forget_past(self, census: Census) -> None:
        """A reload is no fault, and an edited cost is no fluctuation."""
        if names := census.renewed:
            labels = {option.label for name in names for option in self._catalogue.by_name.get(name, ())}
            self._probation.forget(labels.__contains__)
            self._suspects.forget(names)
            self._last_costs = {name: cost for name, cost in self._last_costs.items() if name not in names}
        old, new = self._catalogue.offers, census.offers
        if old is not new:
            both = old.keys() & new.keys()
            self._peaks.forget({name for name in both if old[name].functionality.cost != new[name].functionality.cost})

    async def _ground(self, census: Census, wants: Set[Need]) -> Catalogue:
        types = self._types.by_owner()
        if (census.offers, wants, types) != self._grounds:
            if census.offers is self._catalogue.offers and types == self._grounds[2]:
                self._catalogue = await asyncio.to_thread(self._catalogue.for_wants, wants)
            else:
                ontology = with_types(types[owner] for owner in sorted(types))
                self._catalogue = await asyncio.to_thread(Catalogue, census.offers, wants, ontology)
                self._declared_costs = {name: offer.functionality.cost for name, offer in census.offers.items()}
            self._grounds = census.offers, wants, types
            conditional = (name for name in self._catalogue.conditional if census.offers[name].functionality.when)
            self._tested = [each.functionality.when for name in conditional for each in self._catalogue.by_name[name]]
        return self._catalogue

    def _held_back(
        self, catalogue: Catalogue, barred: Mapping[Option, Reason], reliance: Reliance, now: float
    ) -> dict[Option, Reason]:
        # By label, which outlasts a catalogue. A component that raises has a backoff of its own.
        faulty = {option.label for option, reason in barred.items() if not reason.is_a_raise}
        held = self._probation.review(faulty, reliance.labels, now)
        options = (option for option in catalogue.options if option.label in held) if held else ()
        return {option: because(Kind.HELD_BACK, held[option.label], name=option.name) for option in options}

    def _current_costs(self, census: Census) -> dict[str, float]:
        """A cost outlasts a process that runs only while it is chosen, or leaving would make it cheap again."""
        resting = {
            name: cost
            for name, cost in self._last_costs.items()
            if name in census.statuses and name not in census.devices
        }
        self._last_costs = resting | self._costs.by_owner()
        return self._declared_costs | {name: cost for name, cost in self._last_costs.items() if name in census.offers}
