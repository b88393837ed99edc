"""The cheapest set of options that meets some needs, as an integer program."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from peis.configurator.ground import Need, Option
from peis.configurator.program import Program

Providers = Callable[[Need], list[Option]]


@dataclass
class Found:
    options: list[Option] | None  # each comes after something that meets each of its needs
    proved: bool


def runnable(options: Iterable[Option], providers: Providers) -> list[Option]:
    """Return the options that can run using only each other, in an order in which they can start."""
    candidates = list(options)
    while True:
        order = _forward(candidates, providers)
        reached = set(order)
        candidates = [
            option for option in order if all(reached.intersection(providers(n)) for n in option.feedback.values())
        ]
        if len(candidates) == len(order):
            return order


def _forward(options: list[Option], providers: Providers) -> list[Option]:
    missing = {option: set(option.needs.values()) for option in options}
    consumers: dict[Need, list[Option]] = {}
    for option in options:
        for need in dict.fromkeys(option.needs.values()):
            consumers.setdefault(need, []).append(option)
    meets: dict[Option, list[Need]] = {}
    for need in consumers:
        for provider in providers(need):
            meets.setdefault(provider, []).append(need)
    order = [option for option in options if not missing[option]]
    for option in order:  # grows as it goes
        for need in meets.get(option, ()):
            for consumer in consumers.pop(need, ()):
                missing[consumer].remove(need)
                if not missing[consumer]:
                    order.append(consumer)
    return order


def relevant(wants: Sequence[Need], providers: Providers) -> list[Option]:
    """Return every option that might help to meet the wants."""
    needs, options = dict.fromkeys(wants), dict[Option, None]()
    queue = list(needs)
    for need in queue:  # grows as it goes
        for option in providers(need):
            if option not in options:
                options[option] = None
                new = [each for each in (*option.needs.values(), *option.feedback.values()) if each not in needs]
                needs.update(dict.fromkeys(new))
                queue += new
    return list(options)


def cheapest(wants: Sequence[Need], providers: Providers, cost: Callable[[Option], float], seconds: float) -> Found:
    deadline = time.monotonic() + seconds
    reachable = set(runnable(relevant(wants, providers), providers))
    useful: dict[Need, list[Option]] = {}

    def narrowed(need: Need) -> list[Option]:
        if need not in useful:
            useful[need] = [option for option in dict.fromkeys(providers(need)) if option in reachable]
        return useful[need]

    if not all(map(narrowed, wants)):
        return Found(None, proved=True)
    options = relevant(wants, narrowed)
    program = Program({option: cost(option) for option in options})
    for need in wants:
        program.require(narrowed(need))
    exclusive: dict[tuple[str, str], list[Option]] = {}
    for option in options:
        for need in {*option.needs.values(), *option.feedback.values()}:
            if need not in option.feedback.values() or option not in narrowed(need):
                program.require([other for other in narrowed(need) if other is not option], when=option)
        for claim in [("component", option.name), *(("resource", name) for name in set(option.functionality.uses))]:
            exclusive.setdefault(claim, []).append(option)
    for rivals in exclusive.values():
        program.at_most_one(rivals)

    while True:
        chosen, proved = program.solve(deadline - time.monotonic())
        if chosen is None:
            return Found(None, proved)
        founded = _forward(chosen, narrowed)
        if len(founded) == len(chosen):
            return Found(founded, proved)
        # The rest lean on a cycle. Any of them needs something more that can start from what is founded.
        started = set(founded)
        frontier = [
            option
            for option in options
            if option not in started and all(started.intersection(narrowed(need)) for need in option.needs.values())
        ]
        for option in chosen:
            if option not in started:
                program.require(frontier, when=option)
