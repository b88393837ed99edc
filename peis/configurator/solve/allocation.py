"""What each task has taken, and what that leaves to the others."""

import functools
from collections.abc import Iterable, Mapping, Set

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Claim, Need, Option, Source
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.solve.configuration import Configuration, Links
from peis.configurator.solve.problem import Providers, relevant, runnable
from peis.reasons import Kind, Reason, because

_rivalry = functools.lru_cache(1 << 10)(because)  # a whole queue is held up for the same few reasons


class Allocation:
    """What one task takes is free to the next, unless it draws on a resource: that serves one task at a time.

    An allocation never changes. `Planner` is the one that is being made.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        situation: Situation,
        configurations: Iterable[Configuration] = (),
        unproved: Set[str] = frozenset(),
    ) -> None:
        self.catalogue = catalogue
        self.situation = situation
        self.unproved = set(unproved)  # tasks that were left waiting by a search that did not end
        self._needs_no_resource: dict[Need, set[Option]] = {}
        self._begin_with(configurations)

    @property
    def configurations(self) -> Mapping[str, Configuration]:
        return self._configurations

    @functools.cached_property
    def without_tasks(self) -> "Allocation":
        return Allocation(self.catalogue, self.situation)

    def _begin_with(self, configurations: Iterable[Configuration]) -> None:
        self._configurations: dict[str, Configuration] = {}
        self._links: Links = {}
        self._demands: dict[Option, list[Demand]] = {}
        self._claims: dict[Claim, Option] = {}
        self._booked: dict[Option, Option] = {}  # to the user of a resource that it is, or draws on
        self._commanders: dict[str, Option] = {}  # by address
        self._gathering: dict[Option, None] = {}  # those with an input that takes many sources
        for configuration in configurations:
            self._take(configuration)

    def obstacle(self, option: Option, demand: Demand | None = None) -> Reason | None:
        """Say why an option cannot be chosen. Neither a demand itself nor the less urgent hinder it."""
        if reason := self.situation.barred.get(option):
            return reason
        for claim in option.claims if self._claims else ():
            if (taken := self._claims.get(claim)) is None or (taken is option and option not in self._booked):
                continue
            for rival in self._demands[taken]:
                if rival.outranks(demand):
                    if taken is option:
                        return _rivalry(Kind.BOOKED, name=self._booked[option].name, task=rival.task)
                    if taken.name == option.name:
                        return _rivalry(Kind.BOUND_ELSEWHERE, name=taken.label, task=rival.task)
                    return _rivalry(Kind.RESOURCE_HELD, name=taken.name, resource=claim[1], task=rival.task)
        return None

    def booking(self, source: Source, need: Need, demand: Demand | None = None) -> Reason | None:
        """Say why a need cannot have a source, though that may be chosen."""
        is_others = need.holder and need.holder != source.option.functionality.holder
        if is_others and not self.catalogue.offers[source.option.name].runs_anyway:
            return because(Kind.NEEDS_RIGHT, holder=need.holder, name=source.option.name)
        other = self._commanders.get(source.address) if need.commander else None
        if other and other.name != need.commander:
            for rival in self._demands[other]:
                if rival.outranks(demand):
                    return because(Kind.COMMANDED, name=other.name, address=source.address, task=rival.task)
        if need.is_many and source.option.inputs and not need.pinned and source.option not in self._free(need):
            return because(Kind.NEEDS_RESOURCE, name=source.option.name)
        return None

    def _free(self, need: Need) -> set[Option]:
        """Return the providers of a need that can be had with no resource, or that cannot be had at all."""
        if need not in self._needs_no_resource:

            def providers(each: Need) -> list[Option]:
                return [s.option for s in self.catalogue.sources(each) if s.option not in self.situation.barred]

            options = relevant([need], providers)
            free = runnable([option for option in options if not option.functionality.uses], providers)
            self._needs_no_resource[need] = {*free} | ({*options} - {*runnable(options, providers)})
        return self._needs_no_resource[need]

    def commanders(self, need: Need) -> list[str]:
        """Name the tasks that command what a need could."""
        others = (self._commanders.get(source.address) for source in self.catalogue.sources(need))
        return [demand.task for other in others if other and need.commander for demand in self._demands[other]]

    def holders(self, option: Option) -> list[str]:
        """Name the tasks that would have to give way for an option to be chosen."""
        rivals = {self._claims[claim] for claim in option.claims if claim in self._claims}
        return [
            each.task
            for rival in rivals
            if rival is not option or option in self._booked
            for each in self._demands[rival]
        ]

    def claimants(self, claim: Claim) -> list[Demand]:
        return self._demands[self._claims[claim]] if claim in self._claims else []

    def sharer(self, option: Option, demand: Demand) -> str | None:
        """Name the first other task that an option serves."""
        return next((each.task for each in self._demands.get(option, ()) if each != demand), None)

    def cost(self, configuration: Configuration) -> float:
        return sum(map(self.situation.cost, configuration.links))

    def sources(self, need: Need, or_silent: bool, demand: Demand | None = None) -> list[Source]:
        return self._open(self.catalogue.sources(need), need, or_silent, demand)

    def _open(self, sources: list[Source], need: Need, or_silent: bool, demand: Demand | None = None) -> list[Source]:
        if self._claims or self.situation.barred:
            sources = [each for each in sources if not self.obstacle(each.option, demand)]
        if need.holder or need.commander or need.is_many:
            sources = [each for each in sources if not self.booking(each, need, demand)]
        if self.situation.silent and not or_silent:
            sources = [each for each in sources if not self.situation.silence(each.address, need)]
        return sources

    def providers(self, or_silent: bool, demand: Demand | None = None) -> Providers:
        known: dict[Need, list[Option]] = {}

        def providers(need: Need) -> list[Option]:
            if need not in known:
                known[need] = [source.option for source in self.sources(need, or_silent, demand)]
            return known[need]

        return providers

    def _hold(self, option: Option, sources: dict[str, Source], demands: list[Demand]) -> None:
        self._links[option] = sources
        if option.gathers:
            self._gathering[option] = None
        self._demands.setdefault(option, []).extend(demands)
        self._claims.update(dict.fromkeys(option.claims, option))
        self._commanders.update((s.address, option) for link, s in sources.items() if option.need_of(link).commander)

    def _take(self, configuration: Configuration) -> None:
        self._configurations[configuration.demand.task] = configuration
        consumers: dict[Option, list[Option]] = {}
        for option, sources in configuration.links.items():
            self._hold(option, sources, [configuration.demand])
            for source in sources.values():
                consumers.setdefault(source.option, []).append(option)
        queue = [option for option in configuration.links if option.functionality.uses]
        self._booked.update((option, option) for option in queue)
        for option in queue:  # grows as it goes
            for consumer in consumers.get(option, ()):
                if consumer not in self._booked:
                    self._booked[consumer] = self._booked[option]
                    queue.append(consumer)
