"""Shares the ecology out among the tasks: at once, by keeping and mending, or in full, by searching."""

import itertools
from collections.abc import Sequence

from peis.configurator.model.situation import Demand
from peis.configurator.solve import reactive, strategies
from peis.configurator.solve.configuration import Configuration
from peis.configurator.solve.planner import Planner
from peis.configurator.solve.problem import Problem, Strategy, relevant, runnable
from peis.configurator.solve.scarcity import Scarcity


def repair(planner: Planner, demands: Sequence[Demand], strategy: Strategy, or_start: bool) -> list[Demand]:
    """Mend what is broken, and take nothing from a task that works. Return the tasks that are left to a search."""
    tried = sorted(demands if or_start else filter(planner.may_keep, demands), key=lambda d: not d.is_steadfast)
    broken = [d for d in tried if not (planner.may_keep(d) and planner.mend(d, strategies.keep))]
    unmended = [d for d in broken if not ((or_start or planner.is_under_way(d)) and planner.mend(d, strategy))]
    undecided = [d for d in unmended if not (planner.may_keep(d) and planner.add(d, strategies.keep))]
    planner.gather(strategies.keep)
    names = {demand.task for demand in tried}
    return undecided + [demand for demand in demands if demand.task not in names]


def arrange(planner: Planner, demands: Sequence[Demand], strategy: Strategy) -> None:
    """Serve the most urgent first, as if the rest were not there. `demands` are in that order."""
    for demand in demands:
        if demand.is_steadfast:
            planner.mend(demand, reactive.resolve)
    demands = [each for each in demands if each.task not in planner.configurations]
    levels = [list(level) for _, level in itertools.groupby(demands, lambda demand: demand.priority)]
    for level in levels:
        if len(level) > 1:
            _arrange_equals(planner, level, strategy)
        else:
            planner.add(level[0], strategy)
        if level is not levels[-1]:
            planner.gather(strategy)
    if len(levels) > 1:
        _share_across_levels(planner, strategy)
    planner.gather(strategy)


def _arrange_equals(planner: Planner, level: list[Demand], strategy: Strategy) -> None:
    able = _within_reach(planner, level)
    before = list(planner.configurations.values())
    may_fit = len(able) > 1 and not _are_too_many(planner, list(able.values()))
    is_joint = may_fit and planner.add_together(list(able.values()), strategy)
    scarcity = Scarcity(planner, level[0].priority)
    for demand in level:
        if demand.task in planner.configurations or scarcity.rules_out(demand):
            continue
        if not planner.add(demand, strategy) and demand.task in able:
            scarcity.count(demand)
            if not scarcity.rules_out(demand):
                _make_room(planner, demand, strategy)
    if len(able) > 1 and not is_joint:
        _undo_swaps(planner, before)


def _are_too_many(planner: Planner, demands: list[Demand]) -> bool:
    """Serve equals greedily until one does not fit, and tell whether counting shows that it never could."""
    before, scarcity = list(planner.configurations.values()), Scarcity(planner, demands[0].priority)
    left_out = next((each for each in demands if not planner.mend(each, reactive.resolve)), None)
    if left_out:
        scarcity.count(left_out)
    is_proved = left_out is not None and scarcity.rules_out(left_out)
    planner.restore(before)
    return is_proved


def _undo_swaps(planner: Planner, before: list[Configuration]) -> None:
    """Tasks that were served one by one may only have traded places, which would disturb them for nothing."""
    found = dict(planner.configurations)
    planner.restore(before)
    is_whole = all(
        task in planner.configurations or planner.mend(c.demand, strategies.keep) for task, c in found.items()
    )
    shares = [{task: set(c.links) for task, c in each.items()} for each in (found, planner.configurations)]
    new, old = (sum(map(planner.situation.cost, set().union(*each.values()))) for each in shares)
    if not is_whole or shares[0] == shares[1] or new < old:
        planner.restore(found.values())


def _make_room(planner: Planner, demand: Demand, strategy: Strategy) -> None:
    """Serve a task before the equals that are in its way, if they all have other ways."""
    settled = list(planner.configurations.values())
    options = relevant(demand.wants, lambda need: [source.option for source in planner.catalogue.sources(need)])
    holders = {task for option in options for task in planner.holders(option)}
    holders |= {task for option in options for need in option.feedback.values() for task in planner.commanders(need)}
    rivals = [c.demand for c in settled if c.demand.task in holders and c.demand.priority == demand.priority]
    rivals = [each for each in rivals if not each.is_steadfast]
    if not rivals:
        return
    moving = {each.task for each in rivals}
    planner.restore([each for each in settled if each.demand.task not in moving])
    if planner.add_together([*rivals, demand], strategy):
        return
    if not all(planner.mend(each, strategy) for each in (demand, *rivals)):
        planner.restore(settled)


def _within_reach(planner: Planner, demands: list[Demand]) -> dict[str, Demand]:
    providers = planner.providers(or_silent=False)
    wants = [need for demand in demands for need in demand.wants]
    reachable = runnable(relevant(wants, providers), providers)
    unmet = set(Problem(wants, providers, planner.situation.cost).unmet(reachable))
    return {demand.task: demand for demand in demands if unmet.isdisjoint(demand.wants)}


def _share_across_levels(planner: Planner, strategy: Strategy) -> None:
    """Urgency has settled who gets the resources. What uses none is chosen again, for the least cost of all."""
    settled = list(planner.configurations.values())
    free = [c for c in settled if not (c.last_resort or any(option.is_exclusive for option in c.links))]
    if len({each.demand.priority for each in free}) < 2:
        return
    tasks = {each.demand.task for each in free}
    planner.restore([each for each in settled if each.demand.task not in tasks])
    users = {option for option in planner.catalogue.options if option.is_exclusive}
    shared = planner.add_together([each.demand for each in free], strategy, without=users)
    if not (shared and planner.configurations[free[0].demand.task].found.proved):
        planner.restore(settled)
