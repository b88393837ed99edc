"""The cheapest set of options that meets some needs, as an integer program."""

import time

from peis.configurator.ground import Option
from peis.configurator.problem import Found, Problem, Providers, among, founded, relevant, runnable
from peis.configurator.program import Program


def cheapest(problem: Problem, deadline: float) -> Found:
    providers = among(runnable(relevant(problem.wants, problem.providers), problem.providers), problem.providers)
    if not all(map(providers, problem.wants)):
        return Found(None, proved=True)
    options = relevant(problem.wants, providers)
    if len(problem.wants) == 1 and not any(option.inputs for option in options):
        return Found([min(options, key=problem.cost)], proved=True)

    program = _formulate(problem, options, providers)
    while True:
        chosen, proved = program.solve(deadline - time.monotonic())
        if chosen is None:
            return Found(None, proved)
        order = founded(chosen, providers)
        if len(order) == len(chosen):
            return Found(order, proved)
        # The rest lean on a cycle. Any of them needs something more that can start from what is founded.
        started = set(order)
        frontier = [
            option
            for option in options
            if option not in started and all(started.intersection(providers(need)) for need in option.needs.values())
        ]
        for option in chosen:
            if option not in started:
                program.require(frontier, when=option)


def _formulate(problem: Problem, options: list[Option], providers: Providers) -> Program:
    program = Program({option: problem.cost(option) for option in options})
    for need in problem.wants:
        program.require(providers(need))
    rivals: dict[tuple[str, str], list[Option]] = {}
    for option in options:
        for need in dict.fromkeys(option.inputs):
            if need in option.needs.values() or option not in providers(need):
                program.require([other for other in providers(need) if other is not option], when=option)
        for claim in option.claims:
            rivals.setdefault(claim, []).append(option)
    for each in rivals.values():
        program.at_most_one(each)
    return program
