"""Keeps account of what each task has taken, and poses the next one's problem."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from peis.configurator.model.catalogue import Catalogue, Need, Option, Source
from peis.configurator.model.reports import Report
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.solve.configuration import Configuration, Links, wire
from peis.configurator.solve.problem import Found, Problem, Providers, Strategy, among, relevant, runnable
from peis.runtime.system import Assignment

_TIE = 1e-4  # the cost of starting a component, and again of taking a resource from another task


class Planner:
    """What one task takes is free to the next, unless it draws on a resource: that serves one task at a time."""

    def __init__(self, catalogue: Catalogue, situation: Situation, current: Mapping[str, Assignment] = {}) -> None:
        self.catalogue = catalogue
        self.situation = situation
        self.current = current
        self.unproved: set[str] = set()  # tasks that were left waiting by a search that did not end
        self._in_use = {o: a for name, a in current.items() if a.tasks and (o := catalogue.find(name, a.bound))}
        self._held = {resource: a.tasks for o, a in self._in_use.items() for resource in o.functionality.uses}
        self._kept: dict[str, list[Option]] = {}
        for option, assignment in self._in_use.items():
            for task in assignment.tasks:
                self._kept.setdefault(task, []).append(option)
        self.restore([])

    def restore(self, configurations: Iterable[Configuration]) -> None:
        """Forget all but these."""
        self.configurations: dict[str, Configuration] = {}
        self._links: Links = {}
        self._demands: dict[Option, list[Demand]] = {}
        self._claims: dict[tuple[str, str], Option] = {}
        self._booked: dict[Option, Option] = {}  # to the user of a resource that it is, or draws on
        for configuration in configurations:
            self._take(configuration)

    def obstacle(self, option: Option, demand: Demand | None = None) -> str | None:
        """Say why an option cannot be chosen. Neither a demand itself nor the less urgent hinder it."""
        if reason := self.situation.barred.get(option):
            return reason
        for claim in option.claims if self._claims else ():
            if (taken := self._claims.get(claim)) is None or (taken is option and option not in self._booked):
                continue
            for rival in self._demands[taken]:
                if demand is None or (rival.task != demand.task and rival.priority >= demand.priority):
                    if taken is option:
                        return f"not usable: {self._booked[option].name} is booked for {rival.task}"
                    if taken.name == option.name:
                        return f"not usable: {rival.task} uses {taken}"
                    return f"not usable: {taken.name} holds {claim[1]} for {rival.task}"
        return None

    def holders(self, option: Option) -> list[str]:
        """Name the tasks that would have to give way for an option to be chosen."""
        rivals = {self._claims[claim] for claim in option.claims if claim in self._claims}
        return [
            each.task
            for rival in rivals
            if rival is not option or option in self._booked
            for each in self._demands[rival]
        ]

    def sharers(self, option: Option, demand: Demand) -> list[str]:
        return [each.task for each in self._demands.get(option, ()) if each != demand]

    def cost(self, configuration: Configuration) -> float:
        return sum(map(self.situation.cost, configuration.links))

    def describe(self, configuration: Configuration, report: Report) -> Report:
        names = [option.name for option in configuration.links]
        cost, links = self.cost(configuration), configuration.addresses
        return replace(report, cost=cost, components=names, chosen=configuration.chosen, links=links)

    def sources(self, need: Need, or_silent: bool, demand: Demand | None = None) -> list[Source]:
        return [
            source
            for source in self.catalogue.sources(need)
            if not self.obstacle(source.option, demand)
            and (or_silent or not self.situation.silence(source.address, need))
        ]

    def providers(self, or_silent: bool, demand: Demand | None = None) -> Providers:
        known: dict[Need, list[Option]] = {}

        def providers(need: Need) -> list[Option]:
            if need not in known:
                known[need] = [source.option for source in self.sources(need, or_silent, demand)]
            return known[need]

        return providers

    def is_under_way(self, demand: Demand) -> bool:
        """Tell whether anything has been assigned for this very step."""
        return any(self._in_use[o].rounds.get(demand.task) == demand.round for o in self._kept.get(demand.task, ()))

    def add(self, demand: Demand, strategy: Strategy) -> bool:
        """Find a configuration for one more task."""
        # A silent output is a last resort: linked to it, the task resumes as soon as it speaks.
        for or_silent in (False, True) if self.situation.silent else (False,):
            found = strategy(self._pose([demand], self.providers(or_silent)))
            if found.options is not None and self._configure(demand, found, or_silent):
                return True
            if not found.proved:
                self.unproved.add(demand.task)
        return False

    def mend(self, demand: Demand, strategy: Strategy) -> bool:
        """As `add`, but leave the last resort to a search: a way round may exist that a quick look misses."""
        found = strategy(self._pose([demand], self.providers(False)))
        return found.options is not None and self._configure(demand, found, False)

    def add_together(self, demands: Sequence[Demand], strategy: Strategy, without: Collection[Option] = ()) -> bool:
        """Find the configurations of several tasks in one search, so that they share. Takes all or none."""
        before, providers = list(self.configurations.values()), self.providers(False)
        found = strategy(self._pose(demands, lambda need: [o for o in providers(need) if o not in without]))
        if found.options is not None and all(self._configure(demand, found, False) for demand in demands):
            return True
        self.restore(before)
        return False

    def assignments(self, undecided: Iterable[Demand] = ()) -> dict[str, Assignment]:
        """Say what each component should do. What serves an undecided task goes on doing so, if it can."""
        assignments = {}
        for option, sources in self._links.items():
            pinned, demands = self.catalogue.offers[option.name].pinned, self._demands[option]
            assignments[option] = Assignment(
                tasks=sorted(demand.task for demand in demands),
                rounds={demand.task: demand.round for demand in demands},
                links={key: source.address for key, source in sources.items() if key not in pinned},
                bound=option.bound,
                events=[key for key, source in sources.items() if source.is_event],
            )
        for demand in undecided:
            for option in self._kept.get(demand.task, ()):
                present = self._in_use[option]
                is_over = option.functionality.uses and present.rounds.get(demand.task) != demand.round
                if not (is_over or self.obstacle(option)):
                    shared = assignments.setdefault(option, replace(present, tasks=[], rounds={}))
                    rounds = shared.rounds | {demand.task: present.rounds.get(demand.task, "")}
                    assignments[option] = replace(shared, tasks=sorted(rounds), rounds=rounds)
        names = {option.name for option in assignments}
        assignments |= {option: Assignment() for option in self.catalogue.unasked if option.name not in names}
        return {option.name: self._with_optional(option, each, assignments) for option, each in assignments.items()}

    def _with_optional(
        self, option: Option, assignment: Assignment, running: Mapping[Option, Assignment]
    ) -> Assignment:
        """An optional input gets whatever runs anyway and fits it, though a resource's user nothing of another task."""

        def may_feed(other: Option) -> bool:
            if other is option or other not in running or other in self.situation.barred:
                return False
            is_foreign = set(running[other].tasks).isdisjoint(assignment.tasks)
            return not (option.functionality.uses and is_foreign) or self.catalogue.offers[other.name].runs_unasked

        pinned, linked = self.catalogue.offers[option.name].pinned, self._linked(option)
        for port in option.functionality.inputs:
            if port.optional and port.key not in pinned:
                need = Need.of(port)
                fitting = [
                    (source.address != linked.get(port.key), self.situation.cost(source.option), source.address)
                    for source in self.catalogue.sources(need)
                    if may_feed(source.option) and not self.situation.silence(source.address, need)
                ]
                if fitting:
                    assignment = assignment.with_links({port.key: min(fitting)[2]})
        return assignment

    def _linked(self, option: Option) -> Mapping[str, str]:
        return self.current[option.name].links if option.name in self.current else {}

    def _pose(self, demands: Sequence[Demand], providers: Providers) -> Problem:
        tasks = {demand.task for demand in demands}

        def cost(option: Option) -> float:
            if option in self._links:
                return 0
            if not self._in_use:
                return self.situation.cost(option)
            ousts = any(tasks.isdisjoint(self._held.get(resource, tasks)) for resource in option.functionality.uses)
            return self.situation.cost(option) + _TIE * ((option not in self._in_use) + 2 * ousts)

        wants = dict.fromkeys(need for demand in demands for need in demand.wants)
        kept = dict.fromkeys(o for each in demands for o in self._kept.get(each.task, ()) if not self.obstacle(o))
        return Problem(list(wants), providers, cost, list(kept))

    def _configure(self, demand: Demand, found: Found, or_silent: bool) -> bool:
        """Take a task's share of what was found. That fails if it is to share what another task has just booked."""
        situation, providers = self.situation, among(found.options or (), self.providers(or_silent))
        order = runnable(relevant(demand.wants, providers), providers)
        chosen = set(order)
        if any(chosen.isdisjoint(providers(need)) for need in demand.wants):
            return False

        def sources(need: Need) -> list[Source]:
            usable = [source for source in self.sources(need, or_silent) if source.option in chosen]
            return sorted(usable, key=lambda s: (bool(situation.silence(s.address, need)), situation.cost(s.option)))

        def linked(option: Option) -> dict[str, str]:
            return {key: address for key, address in self._linked(option).items() if address not in situation.silent}

        links, goals = wire(demand.wants, order, sources, self._links, linked)
        self._take(Configuration(demand, links, goals, found, or_silent))
        return True

    def _take(self, configuration: Configuration) -> None:
        self.configurations[configuration.demand.task] = configuration
        consumers: dict[Option, list[Option]] = {}
        for option, sources in configuration.links.items():
            self._links[option] = sources
            self._demands.setdefault(option, []).append(configuration.demand)
            self._claims.update(dict.fromkeys(option.claims, option))
            for source in sources.values():
                consumers.setdefault(source.option, []).append(option)
        queue = [option for option in configuration.links if option.functionality.uses]
        self._booked.update((option, option) for option in queue)
        for option in queue:  # grows as it goes
            for consumer in consumers.get(option, ()):
                if consumer not in self._booked:
                    self._booked[consumer] = self._booked[option]
                    queue.append(consumer)
