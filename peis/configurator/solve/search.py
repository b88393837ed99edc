"""The cheapest set of options that meets some needs, as an integer program."""

import itertools
import time
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from peis.configurator.model.catalogue import Option
from peis.configurator.solve import reactive
from peis.configurator.solve.estimates import Relaxation
from peis.configurator.solve.problem import Found, Problem, Providers, among, founded, is_met, relevant, runnable
from peis.configurator.solve.program import Program

_LANDMARKS = 100  # at a time


def cheapest(problem: Problem, deadline: float) -> Found:
    """If time runs out, return a greedy answer that is not proved."""
    if not problem.wants:
        return Found([], proved=True)
    providers = among(runnable(relevant(problem.wants, problem.providers), problem.providers), problem.providers)
    if not all(map(providers, problem.wants)):
        return Found(None, proved=True)
    options = relevant(problem.wants, providers)
    if len(problem.wants) == 1 and not any(option.inputs for option in options):
        return Found([min(options, key=problem.cost)], proved=True)

    costs = {option: problem.cost(option) for option in options}
    relaxation = Relaxation(problem.wants, options, providers)
    greedy = reactive.resolve(Problem(problem.wants, providers, relaxation.additive(costs).__getitem__)).options
    if time.monotonic() >= deadline:
        return Found(greedy)
    program = _formulate(problem, options, providers)

    def add_landmarks(free: list[Option]) -> None:
        for landmark in itertools.islice(relaxation.landmarks(costs | dict.fromkeys(free, 0.0)), _LANDMARKS):
            program.require(landmark)
            if time.monotonic() >= deadline:
                break

    if _has_cycle(options, providers):
        add_landmarks([])
    while True:
        chosen, proved = program.solve(deadline - time.monotonic())
        if chosen is not None and len(order := founded(chosen, providers)) == len(chosen):
            return Found(order if proved or not greedy else min(order, greedy, key=problem.total), proved)
        if chosen is None or not proved:
            return Found(greedy, proved)
        # The rest lean on a cycle. Any of them needs something more that can start from what is founded.
        started = set(order)
        frontier = [
            option
            for option in options
            if option not in started and all(is_met(need, started, providers) for need in option.needs.values())
        ]
        for option in chosen:
            if option not in started:
                program.require(frontier, when=option)
        add_landmarks(chosen)


def _has_cycle(options: list[Option], providers: Providers) -> bool:
    graph: dict[object, Iterable[object]] = {option: option.needs.values() for option in options}
    graph |= {need: providers(need) for option in options for need in option.needs.values()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return True
    return False


def _formulate(problem: Problem, options: list[Option], providers: Providers) -> Program:
    program = Program({option: problem.cost(option) for option in options})
    for need in problem.wants:
        program.require(providers(need))
    rivals: dict[tuple[str, str], list[Option]] = {}
    for option in options:
        for need in dict.fromkeys(option.inputs):
            may_feed_itself = need not in option.needs.values()
            others = [other for other in providers(need) if may_feed_itself or other is not option]
            program.require(others, when=option, count=need.total)
        for claim in option.claims:
            rivals.setdefault(claim, []).append(option)
    for each in rivals.values():
        program.at_most_one(each)
    return program
