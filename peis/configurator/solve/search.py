"""The cheapest set of options that meets some needs, as an integer program."""

import heapq
import itertools
import time
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

from peis.configurator.model.options import Need, Option
from peis.configurator.solve import reactive
from peis.configurator.solve.estimates import Relaxation
from peis.configurator.solve.problem import Found, Problem, Providers, among, founded, is_met, relevant, runnable
from peis.configurator.solve.program import Program

_LANDMARKS = 100  # at a time
_PRESOLVED = 100  # fewer options than this that are too dear are left for HiGHS to drop
_ROUNDING = 1e-9


def cheapest(problem: Problem, deadline: float) -> Found:
    """If time runs out, return a greedy answer that is not proved."""
    if not problem.wants:
        return Found([], proved=True)
    if not all(map(problem.providers, problem.wants)):
        return Found(None, proved=True)
    known = _any_answer(problem)
    useful = [] if known is None else _within(problem, problem.total(known))
    providers = among(runnable(useful, problem.providers), problem.providers)
    if known and (forced := _forced(problem.wants, providers)):
        return Found(forced, proved=True)
    everything = relevant(problem.wants, problem.providers)
    if known is None or len(everything) < len(useful) + _PRESOLVED:
        providers = among(runnable(everything, problem.providers), problem.providers)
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


def _any_answer(problem: Problem) -> list[Option] | None:
    """What is kept may clash, if two configurators chose it while they were apart."""
    options = reactive.resolve(problem).options
    claims = [claim for option in options or () for claim in option.claims]
    return options if len(claims) == len(set(claims)) else None


def _within(problem: Problem, bound: float) -> list[Option]:
    """Return the options that a set which costs no more than `bound` could need, by Dijkstra's algorithm.

    Such an option feeds a want through others of the set, so it costs no more than that together with them.
    """
    found: dict[Option, None] = {}
    seen: set[Need] = set()
    order, limit = itertools.count(), bound * (1 + _ROUNDING)
    heap = [(0.0, next(order), need) for need in problem.wants]
    while heap:
        spent, _, need = heapq.heappop(heap)
        if need in seen:
            continue
        seen.add(need)
        for option in problem.providers(need):
            if option not in found and (total := spent + problem.cost(option)) <= limit:
                found[option] = None
                for each in option.inputs:
                    heapq.heappush(heap, (total, next(order), each))
    return list(found)


def _forced(wants: Sequence[Need], providers: Providers) -> list[Option] | None:
    """Return the only answer that there can be, if no need has a provider to spare."""
    options = relevant(wants, providers)
    needs = [*wants, *(need for option in options for need in option.inputs)]
    return founded(options, providers) if all(len(providers(need)) == need.total for need in needs) else None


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
