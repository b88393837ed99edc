"""Reasons in plain words: what a waiting task lacks, and why each alternative lost."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from peis.configurator.model.catalogue import Need, Option, Source
from peis.configurator.model.reports import Alternative
from peis.configurator.model.situation import Demand
from peis.configurator.solve import reactive
from peis.configurator.solve.configuration import Configuration
from peis.configurator.solve.estimates import Relaxation
from peis.configurator.solve.planner import Planner
from peis.configurator.solve.problem import Problem, among, relevant, runnable
from peis.errors import suggest
from peis.ontology.functionality import Port

_MOST = 20  # alternatives that are worth listing


@dataclass
class Explanation:
    summary: str
    alternatives: list[Alternative] = field(default_factory=list)
    is_about_a_want: bool = False
    optimal: bool = False


def explain(planner: Planner, demand: Demand) -> Explanation:
    if configuration := planner.configurations.get(demand.task):
        return _why_not_others(_Judge(planner, demand, or_silent=False), configuration)
    return _why_waiting(_Judge(planner, demand, or_silent=True))


def as_cause(option: Option, obstacle: str) -> str:
    """Restate an obstacle so that it can follow `because`."""
    kind, _, detail = obstacle.partition(": ")
    is_so = f"{option.name} is {obstacle}"
    return {"lost": is_so, "held back": is_so, "failed": f"{option.name} {obstacle}"}.get(kind, detail)


def _first(pairs: Iterable[tuple[Source, Need]]) -> list[tuple[Source, Need]]:
    first: dict[Option, tuple[Source, Need]] = {}
    for source, need in pairs:
        first.setdefault(source.option, (source, need))
    return list(itertools.islice(first.values(), _MOST))


def _because(option: Option, reason: str) -> Alternative:
    return Alternative(option.name, str(option), reason)


class _Judge:
    def __init__(self, planner: Planner, demand: Demand, or_silent: bool) -> None:
        self.planner = planner
        self.demand = demand
        self.providers = planner.providers(or_silent, demand)
        everything = relevant(demand.wants, lambda need: [s.option for s in planner.catalogue.sources(need)])
        usable = (option for option in everything if not planner.obstacle(option, demand))
        self.runnable = dict.fromkeys(runnable(usable, self.providers))

    def unmet(self, needs: Sequence[Need]) -> Need | None:
        return next((need for need in needs if self.runnable.keys().isdisjoint(self.providers(need))), None)

    def objection(self, source: Source, need: Need) -> str | None:
        """Give the deepest cause: a lost camera explains its tracker's false condition, not the reverse."""
        planner, option = self.planner, source.option
        obstacle = planner.obstacle(option, self.demand)
        may_be_an_effect = not obstacle or (option in planner.situation.barred and not obstacle.startswith("lost"))
        if may_be_an_effect and (lack := self.unmet(option.inputs)):
            for provider in planner.catalogue.sources(lack):
                silence = planner.situation.silence(provider.address, lack)
                deeper = planner.obstacle(provider.option, self.demand)
                if cause := as_cause(provider.option, deeper) if deeper else silence and silence.reason:
                    return f"needs {lack}, and {cause}"
            if not obstacle:
                return f"needs {lack}, which nothing usable provides"
        silence = planner.situation.silence(source.address, need)
        return obstacle or (silence and f"not usable: {silence.reason}") or None


def _why_not_others(judge: _Judge, configuration: Configuration) -> Explanation:
    planner, found = judge.planner, configuration.found
    needs = [*judge.demand.wants, *(need for option in configuration.links for need in option.inputs)]
    others = [(s, n) for n in needs for s in planner.catalogue.sources(n) if s.option not in configuration.links]
    # Those that the search would have liked come first, then the cheapest.
    others.sort(key=lambda pair: (pair[0].option not in found.forgone, planner.situation.cost(pair[0].option)))
    providers = among(judge.runnable, judge.providers)
    costs = {o: 0 if o in configuration.links else planner.situation.cost(o) for o in judge.runnable}
    guide = Problem((), providers, Relaxation((), list(costs), providers).additive(costs).__getitem__)
    alternatives = [
        _because(
            source.option, judge.objection(source, need) or _price(judge, configuration, source.option, need, guide)
        )
        for source, need in _first(others)
    ]
    if not found.proved:
        return Explanation("not proved to be the cheapest", alternatives)
    if others and others[0][0].option in found.forgone:
        return Explanation("a cheaper way saves too little to be worth the change", alternatives)
    alone = len(planner.configurations) == 1
    proof = "proved to be the cheapest" + ("" if alone else ", given the other tasks")
    return Explanation(proof, alternatives, optimal=True)


def _price(judge: _Judge, configuration: Configuration, option: Option, need: Need, guide: Problem) -> str:
    """Say what a usable alternative would cost, with what a greedy choice would add to feed it."""
    cost, found = judge.planner.situation.cost, configuration.found
    itself = Need("", ())  # a want that only this option meets
    options = reactive.resolve(
        Problem([itself], lambda each: [option] if each == itself else guide.providers(each), guide.cost)
    ).options
    text = f"it costs {cost(option):g}"
    if options is None:
        text += ", and what would feed it clashes"
    elif more := [each for each in options if each is not option and each not in configuration.links]:
        text += f", and {sum(map(cost, more)):g} more for {_some(more)}"
    if option in found.forgone:
        return f"usable and cheaper, but not by enough: {text}"
    for other in configuration.links:
        if shared := set(option.functionality.uses) & set(other.functionality.uses):
            return f"usable, but {other.name} has {min(shared)}: {text}"
        if other in judge.providers(need) and (tasks := judge.planner.sharers(other, judge.demand)):
            return f"usable, but {other.name} runs anyway for {tasks[0]}: {text}"
    return f"usable, but no cheaper: {text}" if found.proved else f"usable: {text}"


def _some(things: Sequence[object]) -> str:
    return ", ".join(map(str, things[:3])) + (", ..." if len(things) > 3 else "")


def _why_waiting(judge: _Judge) -> Explanation:
    planner, wants = judge.planner, judge.demand.wants
    need = judge.unmet(wants)
    if need is None:
        return _no_combination(judge)

    # Follow the cheapest usable provider down to the need at which the trail ends.
    subject, seen = "it wants", {need}
    while deeper := [(o, lack) for o in judge.providers(need) if (lack := judge.unmet(o.inputs)) and lack not in seen]:
        option, need = min(deeper, key=lambda pair: planner.situation.cost(pair[0]))
        subject = f"{option.name} needs"
        seen.add(need)

    catalogue = planner.catalogue
    if sources := _first((source, need) for source in catalogue.sources(need)):
        alternatives = [_because(source.option, judge.objection(source, need) or "") for source, _ in sources]
        return Explanation(f"{subject} {need}", alternatives, need in wants)
    near = [
        Alternative(name, name, catalogue.unbound.get(name) or _near_miss(ports, need))
        for name, offer in catalogue.offers.items()
        if (ports := [port for port in offer.functionality.outputs if catalogue.ontology.is_a(port.type, need.type)])
    ]
    return Explanation(f"{subject} {need}, which nothing provides", near[:_MOST])


def _near_miss(outputs: list[Port], need: Need) -> str:
    text = f"provides {_some(outputs)}"
    for name, value in need.properties:
        others = {port.properties[name] for port in outputs if name in port.properties}
        if value not in others and (hint := suggest(value, others)).endswith("?"):
            return f"{text}.{hint}"
    return text


def _no_combination(judge: _Judge) -> Explanation:
    if judge.demand.task in judge.planner.unproved:
        return Explanation("no configuration was found, though one may exist: the search was cut short")
    options = relevant(judge.demand.wants, judge.providers)
    users: dict[str, list[Option]] = {}
    for option in options:
        for resource in option.functionality.uses:
            users.setdefault(resource, []).append(option)
    clashes = [_because(o, f"uses {resource}") for resource, each in users.items() if len(each) > 1 for o in each]
    clashes += [_because(o, f"can serve one {', '.join(o.bound)} at a time") for o in options if o.bound]
    # What the other tasks hold may be all that forces the clash.
    needs = [*judge.demand.wants, *(need for option in options for need in option.inputs)]
    for source, _ in _first((s, need) for need in needs for s in judge.planner.catalogue.sources(need)):
        if obstacle := judge.planner.obstacle(source.option, judge.demand):
            clashes.append(_because(source.option, obstacle))
    return Explanation("every configuration needs one thing twice", clashes[:_MOST])
