"""Makes an allocation task by task, posing each one's problem."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from peis.configurator.model.catalogue import Catalogue, Need, Option, Source
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.configuration import Configuration, wire
from peis.configurator.solve.problem import Found, Problem, Providers, Strategy, among, relevant, runnable
from peis.runtime.system import Assignment

_TIE = 1e-4  # the cost of starting a component, and again of taking a resource from another task


class Planner(Allocation):
    def __init__(self, catalogue: Catalogue, situation: Situation, current: Mapping[str, Assignment] = {}) -> None:
        super().__init__(catalogue, situation)
        self.current = current
        self._in_use = {o: a for name, a in current.items() if a.tasks and (o := catalogue.find(name, a.bound))}
        self._held = {resource: a.tasks for o, a in self._in_use.items() for resource in o.functionality.uses}
        self._kept: dict[str, list[Option]] = {}
        for option, assignment in self._in_use.items():
            for task in assignment.tasks:
                self._kept.setdefault(task, []).append(option)

    def restore(self, configurations: Iterable[Configuration]) -> None:
        """Forget all but these."""
        self._begin_with(configurations)

    def result(self) -> Allocation:
        return Allocation(self.catalogue, self.situation, self.configurations.values(), self.unproved)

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
                self.unproved |= {demand.task}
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
