"""What a waiting task lacks, and why each alternative lost."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from peis.configurator.model.catalogue import Catalogue, only_for
from peis.configurator.model.options import Need, Offer, Option, Source
from peis.configurator.model.routes import Route
from peis.configurator.model.situation import Demand
from peis.configurator.solve import reactive
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.configuration import Configuration
from peis.configurator.solve.estimates import Relaxation
from peis.configurator.solve.problem import Problem, among, relevant, runnable
from peis.errors import closest, suggest
from peis.ontology.frames import BASE, FRAME, Edge
from peis.ontology.functionality import Port, variable
from peis.reasons import Kind, Reason, because
from peis.runtime.reports import Alternative, Lack, Report

_MOST = 20  # alternatives that are worth listing
_RIVALRIES = (Kind.BOOKED, Kind.BOUND_ELSEWHERE, Kind.RESOURCE_HELD, Kind.COMMANDED)
_because = functools.lru_cache(1 << 12)(because)  # each job of a queue says what it wants, each time that it moves


class Explanation(NamedTuple):
    why: Reason  # what the search showed, or what the task lacks
    alternatives: list[Alternative]
    lacks: Sequence[Lack] = ()

    @property
    def is_optimal(self) -> bool:
        return self.why.kind in (Kind.CHEAPEST, Kind.CHEAPEST_TOGETHER)


def explain(allocation: Allocation, demand: Demand) -> Explanation:
    if configuration := allocation.configurations.get(demand.task):
        return _why_not_others(_Judge(allocation, demand, or_silent=False), configuration)
    return _why_waiting(_Judge(allocation, demand, or_silent=True))


def described(report: Report, configuration: Configuration, allocation: Allocation) -> Report:
    return replace(
        report,
        cost=allocation.cost(configuration),
        components=[option.name for option in configuration.links],
        chosen=configuration.chosen,
        links=configuration.addresses,
    )


def unserved(report: Report, explanation: Explanation) -> Report:
    return replace(report, why=explanation.why, alternatives=explanation.alternatives, lacks=list(explanation.lacks))


def _first(pairs: Iterable[tuple[Source, Need]]) -> list[tuple[Source, Need]]:
    first: dict[Option, tuple[Source, Need]] = {}
    for source, need in pairs:
        first.setdefault(source.option, (source, need))
    return list(itertools.islice(first.values(), _MOST))


def _alternative(option: Option, reason: Reason) -> Alternative:
    return Alternative(option.name, str(option), reason)


class _Judge:
    def __init__(self, allocation: Allocation, demand: Demand, or_silent: bool) -> None:
        self.allocation = allocation
        self.demand = demand
        self._or_silent = or_silent
        self.providers = allocation.providers(or_silent, demand)

    @functools.cached_property
    def runnable(self) -> dict[Option, None]:
        allocation, demand = self.allocation, self.demand
        everything = relevant(demand.wants, lambda need: [s.option for s in allocation.catalogue.sources(need)])
        usable = (option for option in everything if not allocation.obstacle(option, demand))
        return dict.fromkeys(runnable(usable, self.providers))

    @functools.cached_property
    def alone(self) -> "_Judge":
        """The same question if there were no other task. What fails even then is no other task's fault."""
        if not self.allocation.configurations:
            return self
        return _Judge(self.allocation.without_tasks, self.demand, self._or_silent)

    def unmet(self, needs: Sequence[Need]) -> Need | None:
        """As `is_met` would say, but `runnable` is worked out only if a provider has inputs: a queue asks often."""
        for need in needs:
            if sum(not option.inputs or option in self.runnable for option in self.providers(need)) < need.total:
                return need
        return None

    def objection(self, source: Source, need: Need) -> Reason | None:
        reason = self._objection(source, need)
        return (self.alone._objection(source, need) or reason) if _blames_a_task(reason) else reason

    def _objection(self, source: Source, need: Need) -> Reason | None:
        """Give the deepest cause: a lost camera explains its tracker's false condition, not the reverse."""
        allocation, option = self.allocation, source.option
        if option.route:
            return self._on_route(option, option.route, need)
        obstacle = allocation.obstacle(option, self.demand)
        may_be_an_effect = not obstacle or (option in allocation.situation.barred and obstacle.kind is not Kind.LOST)
        if option.inputs and may_be_an_effect and (lack := self.unmet(option.inputs)):
            for provider in allocation.catalogue.sources(lack):
                if cause := self._fault(provider, lack):
                    return because(Kind.UNFED, cause, need=lack)
            if not obstacle:
                return because(Kind.NO_PROVIDER, need=lack)
        return obstacle or self._output_fault(source, need)

    def _on_route(self, option: Option, route: Route, need: Need) -> Reason | None:
        sources, (output, *transforms) = self.allocation.catalogue.sources, option.inputs
        if not route.is_whole:
            return because(Kind.NEEDS_TRANSFORM, _advice(route.edges[0]), frame=route.start, transform=transforms[0])
        if all(objections := [self._objection(source, need) for source in sources(output)]):
            return objections[0]
        for transform in transforms:
            if all(objections := [self._objection(source, transform) for source in sources(transform)]):
                cause = objections[0]
                if cause and cause.kind in (Kind.UNFED, Kind.NO_PROVIDER):  # these name no subject
                    cause = because(Kind.ITS_PROVIDER, cause, name=sources(transform)[0].option.name)
                return because(Kind.NEEDS_TRANSFORM, cause, frame=route.start, transform=transform)
        return None

    def _fault(self, source: Source, need: Need) -> Reason | None:
        return self.allocation.obstacle(source.option, self.demand) or self._output_fault(source, need)

    def _output_fault(self, source: Source, need: Need) -> Reason | None:
        silence = self.allocation.situation.silence(source.address, need)
        return self.allocation.booking(source, need, self.demand) or (silence.reason if silence else None)


def _advice(edge: Edge) -> Reason:
    if edge.child == BASE:  # a robot's place is never fixed
        return because(Kind.NOBODY)
    settings = ", ".join(f"{name}: {value}" for name, value in edge.port.properties.items())
    return because(Kind.FIX_TRANSFORM, because(Kind.NOBODY), settings=settings)


def _blames_a_task(reason: Reason | None) -> bool:
    return reason is not None and (reason.kind in _RIVALRIES or _blames_a_task(reason.cause))


def _why_not_others(judge: _Judge, configuration: Configuration) -> Explanation:
    allocation, found = judge.allocation, configuration.found
    needs = [*judge.demand.wants, *(need for option in configuration.links for need in option.inputs)]
    others = [(s, n) for n in needs for s in allocation.catalogue.sources(n) if s.option not in configuration.links]
    names = {option.name for option in configuration.links}
    others = [(s, n) for s, n in others if not (s.option.route and s.option.name in names)]
    # Those that the search would have liked come first, then the cheapest.
    others.sort(key=lambda pair: (pair[0].option not in found.forgone, allocation.situation.cost(pair[0].option)))
    providers = among(judge.runnable, judge.providers)
    costs = {o: 0 if o in configuration.links else allocation.situation.cost(o) for o in judge.runnable}
    guide = Problem((), providers, Relaxation((), list(costs), providers).additive(costs).__getitem__)
    alternatives = [
        _alternative(
            source.option, judge.objection(source, need) or _price(judge, configuration, source.option, need, guide)
        )
        for source, need in _first(others)
    ]
    if not found.proved:
        kind = Kind.UNPROVED
    elif others and others[0][0].option in found.forgone:
        kind = Kind.NOT_WORTH_IT
    else:
        kind = Kind.CHEAPEST if len(allocation.configurations) == 1 else Kind.CHEAPEST_TOGETHER
    return Explanation(because(kind), alternatives)


def _price(judge: _Judge, configuration: Configuration, option: Option, need: Need, guide: Problem) -> Reason:
    """Say what a usable alternative would cost, with what a greedy choice would add to feed it."""
    cost, found = judge.allocation.situation.cost, configuration.found
    itself = Need("", ())  # a want that only this option meets
    options = reactive.resolve(
        Problem([itself], lambda each: [option] if each == itself else guide.providers(each), guide.cost)
    ).options
    more = [each for each in options or () if each is not option and each not in configuration.links]
    if options is None:
        price = because(Kind.PRICE_WITH_CLASH, cost=cost(option))
    elif more:
        price = because(Kind.PRICE_WITH_FEED, cost=cost(option), more=sum(map(cost, more)), names=_some(more))
    else:
        price = because(Kind.PRICE, cost=cost(option))
    if option in found.forgone:
        return because(Kind.SAVES_LITTLE, price)
    rivals = set(judge.providers(need))
    for other in configuration.links:
        if shared := set(option.functionality.uses) & set(other.functionality.uses):
            return because(Kind.RESOURCE_TAKEN, price, name=other.name, resource=min(shared))
        if other in rivals and (task := judge.allocation.sharer(other, judge.demand)):
            return because(Kind.RUNS_ANYWAY, price, name=other.name, task=task)
    return because(Kind.NO_CHEAPER if found.proved else Kind.USABLE, price)


def _some(things: Sequence[object]) -> str:
    return ", ".join(map(str, things[:3])) + (", ..." if len(things) > 3 else "")


def _why_waiting(judge: _Judge) -> Explanation:
    unmet = [want for want in dict.fromkeys(judge.demand.wants) if judge.unmet([want])]
    if not unmet:
        return _no_combination(judge)
    # What no other task could free comes first, as waiting will not mend it.
    hopeless = {want: None for want in unmet if judge.alone.unmet([want])}
    lacks = [_lack(judge.alone, want) for want in hopeless]
    lacks += [_lack(judge, want) for want in unmet if want not in hopeless]
    return Explanation(lacks[0].why, lacks[0].alternatives, lacks)


def _lack(judge: _Judge, want: Need) -> Lack:
    # Follow the cheapest usable provider down to the need at which the trail ends.
    allocation, need = judge.allocation, want
    why, seen = _because(Kind.WANTS, need=need), {need}
    while deeper := [
        (option, lack)
        for option in judge.providers(need)
        if not option.route and (lack := judge.unmet(option.inputs)) and lack not in seen
    ]:
        option, need = min(deeper, key=lambda pair: allocation.situation.cost(pair[0]))
        why = because(Kind.NEEDS, name=option.name, need=need)
        seen.add(need)
    if need != want and len(judge.demand.wants) > 1:
        why = because(Kind.FOR_WANT, why, need=want)

    catalogue = allocation.catalogue
    if sources := _first((source, need) for source in catalogue.sources(need)):
        objections = [(source.option, judge.objection(source, need)) for source, _ in sources]
        alternatives = [_alternative(option, objection) for option, objection in objections if objection]
        alternatives.sort(key=lambda each: each.why.kind is Kind.RESTING)  # a failure at this job says more
        if need.total > len(sources):
            why = because(Kind.TOO_FEW, why, count=len(sources))
        elif missing := _missing_transform(judge, [source.option for source, _ in sources]):
            route, transform = missing
            why = because(Kind.ONLY_ELSEWHERE, why, address=route.address, frame=route.start, transform=transform)
    else:
        why = because(Kind.NOTHING_PROVIDES, why)
        alternatives = [
            Alternative(name, name, catalogue.unbound.get(name) or _near_miss(catalogue.offers[name], ports, need))
            for name, ports in itertools.islice(catalogue.offering(need.type).items(), _MOST)
        ]
    # A provider that is only taken, or has failed, has accepted the want as it is written.
    is_accepted = any(_blames_a_task(each.why) or each.why.is_a_raise for each in alternatives)
    if not is_accepted and (meant := _meant(want, catalogue)):
        why = because(Kind.MISSPELT, why, meant=meant)
    return Lack(str(want), why, alternatives[:_MOST])


def _missing_transform(judge: _Judge, options: list[Option]) -> tuple[Route, Need] | None:
    """Name a transform that is all that is lacking, if every output that might do is in another frame."""
    for option in options if all(option.route for option in options) else ():
        output, *transforms = option.inputs
        if option.route and not judge.unmet([output]) and (lack := judge.unmet(transforms)):
            return option.route, lack
    return None


def _meant(want: Need, catalogue: Catalogue) -> str | None:
    """Return what was probably meant by a property, or a value of one, that no component knows."""
    known = _properties(catalogue) if want.properties else {}
    for name, value in want.properties:
        word, choices = (value, known[name]) if name in known else (name, set(known))
        if word not in choices and (meant := closest(word, choices)):
            return meant
    return None


@functools.lru_cache(1)
def _properties(catalogue: Catalogue) -> dict[str, set[str]]:
    known: dict[str, set[str]] = {}
    for offer in catalogue.offers.values():
        for port in offer.functionality.inputs + offer.functionality.outputs:
            for name, value in port.properties.items():
                own = variable(value)
                known.setdefault(name, set()).update(offer.functionality.can_bind.get(own, ()) if own else [value])
    return known


def _near_miss(offer: Offer, outputs: list[Port], need: Need) -> Reason:
    functionality = offer.functionality
    for port, (name, value) in itertools.product(outputs, need.properties):
        own = variable(port.properties.get(name, "")) or ""
        if value not in functionality.can_bind.get(own, [value]):
            return only_for(own, functionality.can_bind[own])
    if need.commander and not any(port.writable for port in outputs):
        return because(Kind.PROVIDES_OTHER, ports=_some(outputs), hint=", which cannot be set")
    if need.is_direct and any(FRAME in port.properties for port in outputs):
        return because(Kind.PROVIDES_OTHER, ports=_some(outputs), hint=". A program gets nothing through a transform.")
    for name, value in need.properties:
        others = {port.properties[name] for port in outputs if name in port.properties}
        if value not in others and closest(value, others):
            return because(Kind.PROVIDES_OTHER, ports=_some(outputs), hint=f".{suggest(value, others)}")
    return because(Kind.PROVIDES_OTHER, ports=_some(outputs), hint="")


def _no_combination(judge: _Judge) -> Explanation:
    if judge.demand.task in judge.allocation.unproved:
        return Explanation(because(Kind.CUT_SHORT), [])
    options = relevant(judge.demand.wants, judge.providers)
    users: dict[str, list[Option]] = {}
    for option in options:
        for resource in option.functionality.uses:
            users.setdefault(resource, []).append(option)
    clashes = [
        _alternative(option, because(Kind.USES, resource=resource))
        for resource, rivals in users.items()
        if len(rivals) > 1
        for option in rivals
    ]
    commands = [(option, need) for option in options for need in option.feedback.values() if need.commander]
    if len({option.name for option, _ in commands}) > 1:
        clashes += [_alternative(option, because(Kind.USES, resource=need)) for option, need in commands]
    clashes += [_alternative(o, because(Kind.ONE_AT_A_TIME, variables=", ".join(o.bound))) for o in options if o.bound]
    # What the other tasks hold may be all that forces the clash.
    needs = [*judge.demand.wants, *(need for option in options for need in option.inputs)]
    allocation, demand = judge.allocation, judge.demand
    for source, need in _first((s, each) for each in needs for s in allocation.catalogue.sources(each)):
        if obstacle := allocation.obstacle(source.option, demand) or allocation.booking(source, need, demand):
            clashes.append(_alternative(source.option, judge.alone.objection(source, need) or obstacle))
    return Explanation(because(Kind.CLASH), clashes[:_MOST])
