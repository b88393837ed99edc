"""Chooses a configuration for each task, the most urgent first."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from peis.configurator import search
from peis.configurator.ground import Catalogue, Need, Option, Source
from peis.configurator.tasks import Report
from peis.ontology.functionality import Port
from peis.runtime.system import Assignment

SECONDS = 5.0  # for one search
_CHANGE = 1e-4  # the cost of a component that is not in use now, so that a tie moves nothing


class Silence(NamedTuple):
    """An output that gives no values, or with `max_age`, none fresh enough for an input that asks for that."""

    reason: str
    max_age: float | None = None

    def affects(self, need: Need) -> bool:
        return self.max_age is None or (need.max_age is not None and need.max_age <= self.max_age)


@dataclass(frozen=True)
class Situation:
    barred: Mapping[Option, str] = field(default_factory=dict)
    silent: Mapping[str, Silence] = field(default_factory=dict)
    current: Mapping[str, Assignment] = field(default_factory=dict, compare=False)


@dataclass
class Configuration:
    links: dict[Option, dict[str, Source]]  # every component, providers first
    goals: list[Source]
    optimal: bool

    @property
    def cost(self) -> float:
        return sum(option.functionality.cost for option in self.links)

    def described(self, report: Report) -> Report:
        links = {f"{o.name}/{key}": source.address for o, each in self.links.items() for key, source in each.items()}
        names, chosen = [option.name for option in self.links], [str(option) for option in self.links]
        return replace(report, cost=self.cost, components=names, chosen=chosen, links=links)


class Planner:
    """What one task takes is free to those planned after it, and its resources are closed to them."""

    def __init__(self, catalogue: Catalogue, situation: Situation) -> None:
        self.catalogue = catalogue
        self.situation = situation
        self.gave_up = False  # the last search ran out of time
        self._links: dict[Option, dict[str, Source]] = {}
        self._tasks: dict[Option, list[str]] = {}
        self._components: dict[str, Option] = {}
        self._resources: dict[str, Option] = {}

    def obstacle(self, option: Option) -> str | None:
        """Say why an option cannot be chosen, if it can't."""
        if option in self._links:
            return None
        if reason := self.situation.barred.get(option):
            return reason
        if taken := self._components.get(option.name):
            return f"not usable: {self._tasks[taken][0]} uses {taken}"
        for resource in option.functionality.uses:
            if taken := self._resources.get(resource):
                return f"not usable: {taken.name} holds {resource} for {self._tasks[taken][0]}"
        return None

    def silence(self, source: Source, need: Need) -> Silence | None:
        silence = self.situation.silent.get(source.address)
        return silence if silence and silence.affects(need) else None

    def sources(self, need: Need, or_silent: bool) -> list[Source]:
        return [
            source
            for source in self.catalogue.sources(need)
            if not self.obstacle(source.option) and (or_silent or not self.silence(source, need))
        ]

    def providers(self, or_silent: bool) -> search.Providers:
        known: dict[Need, list[Option]] = {}

        def providers(need: Need) -> list[Option]:
            if need not in known:
                known[need] = [source.option for source in self.sources(need, or_silent)]
            return known[need]

        return providers

    def plan(self, task: str, wants: Sequence[Port]) -> Configuration | None:
        needs = [Need.of(want) for want in wants]
        # A silent output is a last resort: linked to it, the task resumes as soon as it speaks.
        for or_silent in (False, True) if self.situation.silent else (False,):
            found = search.cheapest(needs, self.providers(or_silent), self._cost, SECONDS)
            self.gave_up = found.options is None and not found.proved
            if found.options is not None:
                configuration = self._wire(needs, found.options, or_silent, found.proved)
                self._take(task, configuration)
                return configuration
        return None

    def assignments(self) -> dict[str, Assignment]:
        """Say what each component should do. An optional input gets whatever runs anyway and fits it."""
        offers = self.catalogue.offers
        running = dict(self._links)
        for option in self.catalogue.options:
            if option.name not in self._components and not option.bound and offers[option.name].runs_unasked:
                running[option] = {}
        assignments = {}
        for option, sources in running.items():
            pinned = offers[option.name].pinned
            links = {key: source.address for key, source in sources.items() if key not in pinned}
            for port in option.functionality.inputs:
                if port.optional and port.key not in pinned:
                    fitting = [s for s in self.sources(Need.of(port), False) if s.option in running]
                    if source := self._prefer(option, port.key, (s for s in fitting if s.option is not option)):
                        links[port.key] = source.address
            events = [key for key, source in sources.items() if source.is_event]
            assignments[option.name] = Assignment(self._tasks.get(option, []), links, option.bound, events)
        return assignments

    def _cost(self, option: Option) -> float:
        if option in self._links:
            return 0
        current = self.situation.current
        in_use = option.name in current and current[option.name].tasks and current[option.name].bound == option.bound
        return option.functionality.cost + (_CHANGE if current and not in_use else 0)

    def _prefer(self, option: Option, key: str, sources: Iterable[Source]) -> Source | None:
        linked = self.situation.current.get(option.name, Assignment()).links.get(key)
        return min(sources, key=lambda s: (s.address != linked, s.option.functionality.cost), default=None)

    def _wire(self, wants: list[Need], order: list[Option], or_silent: bool, optimal: bool) -> Configuration:
        """Link backwards from the wants, which also drops any free component that nothing needs."""
        rank = {option: index for index, option in enumerate(dict.fromkeys([*self._links, *order]))}

        def candidates(need: Need, before: float) -> list[Source]:
            found = [source for source in self.sources(need, or_silent) if rank.get(source.option, before) < before]
            return [source for source in found if not self.silence(source, need)] or found

        goals = [candidates(need, len(rank))[0] for need in wants]
        links: dict[Option, dict[str, Source]] = {}
        queue = [goal.option for goal in goals]
        for option in queue:  # grows as it goes
            if option in links:
                continue
            links[option] = dict(self._links.get(option, {}))
            if option not in self._links:
                for needs, before in ((option.needs, rank[option]), (option.feedback, len(rank))):
                    for key, need in needs.items():
                        source = self._prefer(option, key, candidates(need, before))
                        assert source
                        links[option][key] = source
            queue += [source.option for source in links[option].values()]
        return Configuration(dict(sorted(links.items(), key=lambda item: rank[item[0]])), goals, optimal)

    def _take(self, task: str, configuration: Configuration) -> None:
        for option, links in configuration.links.items():
            self._links[option] = links
            self._tasks.setdefault(option, []).append(task)
            self._components[option.name] = option
            self._resources.update(dict.fromkeys(option.functionality.uses, option))
