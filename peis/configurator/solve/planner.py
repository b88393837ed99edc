"""Makes an allocation task by task, posing each one's problem."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Need, Option, Source
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.solve import reactive
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.bystanders import Bystanders
from peis.configurator.solve.configuration import (
    Configuration,
    Links,
    closure,
    is_forward,
    link_key,
    spread,
    upstream,
    wire,
)
from peis.configurator.solve.problem import Found, Problem, Providers, Strategy, relevant, runnable
from peis.configurator.solve.seats import Seats
from peis.ontology.frames import read_via
from peis.runtime.system import Assignment

_TIE = 1e-4  # the cost of starting a component or taking a route, and again of taking a resource from another task


class Planner(Allocation):
    def __init__(self, catalogue: Catalogue, situation: Situation, current: Mapping[str, Assignment] = {}) -> None:
        super().__init__(catalogue, situation)
        self.current = current
        self._seats = Seats()
        self._in_use = {o: a for name, a in current.items() if a.tasks and (o := catalogue.find(name, a.bound))}
        self._held = {resource: a.tasks for o, a in self._in_use.items() for resource in o.functionality.uses}
        self._kept: dict[str, list[Option]] = {}
        for option, assignment in self._in_use.items():
            for task in assignment.tasks:
                self._kept.setdefault(task, []).append(option)

    def restore(self, configurations: Iterable[Configuration]) -> None:
        """Forget all but these. Those that have been taken already, in this order, cost nothing."""
        wanted, held, kept = list(configurations), list(self._configurations.values()), 0
        for each in held:
            if kept < len(wanted) and each is wanted[kept]:
                kept += 1
            else:
                self._give_up(each)
        for each in wanted[kept:]:
            self._take(each)

    def _give_up(self, configuration: Configuration) -> None:
        del self._configurations[configuration.demand.task]
        for option, sources in configuration.links.items():
            self._demands[option].remove(configuration.demand)
            if self._demands[option]:
                continue
            del self._demands[option], self._links[option]
            self._booked.pop(option, None)
            self._gathering.pop(option, None)
            for claim in option.claims:
                self._claims.pop(claim, None)
            for link, source in sources.items():
                if option.need_of(link).commander:
                    self._commanders.pop(source.address, None)

    def result(self) -> Allocation:
        return Allocation(self.catalogue, self.situation, self.configurations.values(), self.unproved)

    def may_keep(self, demand: Demand) -> bool:
        """Tell whether there is anything that could go on serving a task."""
        return demand.task in self._kept or not demand.wants

    def is_under_way(self, demand: Demand) -> bool:
        """Tell whether anything has been assigned for this very step."""
        return any(self._in_use[o].rounds.get(demand.task) == demand.round for o in self._kept.get(demand.task, ()))

    def add(self, demand: Demand, strategy: Strategy) -> bool:
        """Find a configuration for one more task."""
        # A silent output is a last resort: linked to it, the task resumes as soon as it speaks.
        for or_silent in (False, True) if self.situation.silent else (False,):
            providers = self.providers(or_silent)
            if not all(map(providers, demand.wants)):  # as for most jobs of a queue
                continue
            found = strategy(self._pose([demand], providers))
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
                events=list({option.key_of(key): None for key, source in sources.items() if source.is_event}),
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
        linkable = (option for option in self.catalogue.unasked if option.functionality.inputs)
        assignments |= {option: Assignment() for option in linkable if option.name not in names}
        bystanders = Bystanders(self.catalogue, self.situation, assignments)
        return {option.name: bystanders.added(option, self._linked(option)) for option in assignments}

    def _linked(self, option: Option) -> Mapping[str, str]:
        return self.current[option.name].links if option.name in self.current else {}

    def _pose(self, demands: Sequence[Demand], providers: Providers) -> Problem:
        tasks = {demand.task for demand in demands}

        def cost(option: Option) -> float:
            if option in self._links:
                return 0
            if option.route:
                return _TIE
            if not self._in_use:
                return self.situation.cost(option)
            ousts = any(tasks.isdisjoint(self._held.get(resource, tasks)) for resource in option.functionality.uses)
            return self.situation.cost(option) + _TIE * ((option not in self._in_use) + 2 * ousts)

        wants = dict.fromkeys(need for demand in demands for need in demand.wants)
        kept = dict.fromkeys(o for each in demands for o in self._kept.get(each.task, ()) if not self.obstacle(o))
        names, needs = {option.name for option in kept}, (need for option in kept for need in option.inputs)
        routes = {each: None for each in self.catalogue.routes(itertools.chain(wants, needs)) if each.name in names}
        seats = {
            self._seats.of(need, source): None
            for option in kept
            for key, need in itertools.chain(option.needs.items(), option.feedback.items())
            if need.has_seats
            for source in self.sources(need, or_silent=True)
            if need.pinned or self._linked(option).get(link_key(key, need, source)) == source.address
        }
        providers = self._seats.offered(providers, lambda need: self.sources(need, or_silent=True))
        return Problem(list(wants), providers, lambda o: 0 if o in seats else cost(o), list(kept | seats | routes))

    def _configure(self, demand: Demand, found: Found, or_silent: bool) -> bool:
        """Take a task's share of what was found. That fails if it is to share what another task has just booked."""
        wired = self._wire(demand.wants, found, or_silent)
        if wired:
            self._take(Configuration(demand, *wired, found, or_silent))
        return bool(wired)

    def _wire(self, wants: Sequence[Need], found: Found, or_silent: bool) -> tuple[Links, list[Source]] | None:
        situation, present = self.situation, found.present

        def seated(need: Need) -> list[Source]:
            sources = [s for s in self.catalogue.sources(need) if s.option in present]
            sources = self._open(sources, need, or_silent)
            return [s for s in sources if self._seats.of(need, s) in present] if need.has_seats else sources

        providers = functools.cache(lambda need: [source.option for source in seated(need)])
        order = runnable(relevant(wants, providers), providers)
        chosen = set(order)
        if any(chosen.isdisjoint(providers(need)) for need in wants):
            return None

        def sources(need: Need) -> list[Source]:
            usable = [source for source in seated(need) if source.option in chosen]
            return sorted(usable, key=lambda s: (bool(situation.silence(s.address, need)), *self._price(s.option)))

        def linked(option: Option) -> dict[str, str]:
            return {key: address for key, address in self._linked(option).items() if address not in situation.silent}

        return wire(wants, order, functools.cache(sources), self._links, linked)

    def _price(self, option: Option) -> tuple[bool, float]:
        """A route costs nothing by itself, but what needs none comes first."""
        return bool(option.route), self.situation.cost(option)

    def gather(self, strategy: Strategy) -> None:
        """Give each input that takes many sources all that it can have, beyond the fewest that it does with."""
        queue = [(option, key) for option in self._gathering for key in option.gathers]
        if not queue:
            return
        while due := next((each for each in queue if self._is_wanted(*each)), None):
            queue.remove(due)
            option, key = due
            added = self._gather(option, key, option.gathers[key], strategy)
            queue += [(each, its_key) for each in added for its_key in each.gathers]
        self._begin_with(
            [dataclasses.replace(each, links=closure(each.roots, self._links)) for each in self.configurations.values()]
        )

    def _is_wanted(self, option: Option, key: str) -> bool:
        """An input that is `wanted_with` an output starts nothing until a task or a component takes that output."""
        port = next(port for port in option.functionality.inputs if port.key == key)
        if not port.wanted_with:
            return True
        goals = (source for each in self.configurations.values() for source in each.goals)
        linked = (source for links in self._links.values() for source in links.values())
        return any(each.address == f"{option.name}/{port.wanted_with}" for each in itertools.chain(goals, linked))

    def _gather(self, option: Option, key: str, need: Need, strategy: Strategy) -> list[Option]:
        """Return the options that this has added."""
        links = self._links[option] = dict(self._links[option])
        port = next(port for port in option.functionality.inputs if port.key == key)
        taken = {
            source.address
            for link, source in links.items()
            if option.key_of(link) == key or (need.commander and option.need_of(link).commander)
        }
        room = (port.at_most or math.inf) - sum(option.key_of(link) == key and not read_via(link) for link in links)
        present, situation = self._linked(option), self.situation
        added: list[Option] = []

        def merit(source: Source) -> tuple[bool, bool, bool, float]:
            is_new = link_key(key, need, source) not in present
            return bool(situation.silence(source.address, need)), is_new, *self._price(source.option)

        for source in sorted(self.sources(need, or_silent=True), key=merit):
            if room <= 0 or source.address in taken or self.obstacle(source.option) or self.booking(source, need):
                continue
            if need.commander:
                self._commanders[source.address] = option  # before anything that feeds the device can book it
            if (fed := self._feed(option, key, source, need, strategy)) is None:
                if need.commander:
                    del self._commanders[source.address]
                continue
            more, found = fed
            for each, sources in more.items():
                self._hold(each, sources, self._demands[option])
            added += more
            links |= {link: s._replace(is_extra=True) for link, s in spread(link_key(key, need, source), found).items()}
            taken.add(source.address)
            room -= 1
        return added

    def _feed(
        self, consumer: Option, key: str, source: Source, need: Need, strategy: Strategy
    ) -> tuple[Links, Source] | None:
        """Return one more source with what it adds, or None if it cannot be had without a resource or a cycle."""
        may_loop = key in consumer.feedback or need.commander

        def is_allowed(option: Option) -> bool:
            if option.functionality.uses or option in self._booked:
                return False
            return (
                bool(may_loop)
                or option not in self._links
                or consumer not in upstream([option], self._links, is_forward)
            )

        option = source.option
        is_idle = not self.catalogue.offers[option.name].runs_anyway
        if not is_allowed(option) or (is_idle and self.situation.silence(source.address, need)):
            return None
        if option in self._links:
            return {}, source
        if not option.inputs:
            return {option: {}}, source
        itself = Need(need.type, need.properties, pinned=(source.address,), needs_value=False)
        wants, usable = option.inputs if option.route else [itself], self.providers(False)
        problem = self._pose(
            [demand._replace(wants=tuple(wants)) for demand in self._demands[consumer]],
            lambda each: [option] if each == itself and not option.route else list(filter(is_allowed, usable(each))),
        )
        useful = set(relevant(problem.wants, problem.providers))
        problem = dataclasses.replace(problem, kept=[each for each in problem.kept if each in useful])
        found = strategy(problem)
        if not (wired := self._wire(wants, found if found.options is not None else reactive.resolve(problem), False)):
            return None
        links, (output, *transforms) = wired
        if option.route:
            source = output._replace(via=tuple(zip(option.route.edges, transforms, strict=True)))
        return {each: sources for each, sources in links.items() if each not in self._links}, source
