"""One search, as every strategy sees it, and the walks over it that they share."""

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from peis.configurator.model.options import Need, Option

Providers = Callable[[Need], list[Option]]  # an option is listed once for each of its outputs that fits


def is_met(need: Need, present: Container[Option], providers: Providers) -> bool:
    if need.total == 1:
        return any(map(present.__contains__, providers(need)))
    return sum(option in present for option in providers(need)) >= need.total


@dataclass(frozen=True)
class Problem:
    wants: Sequence[Need]
    providers: Providers
    cost: Callable[[Option], float]
    kept: Collection[Option] = ()  # what serves these wants now, and is still usable

    def total(self, options: Iterable[Option]) -> float:
        return sum(map(self.cost, options))

    def unmet(self, options: Iterable[Option]) -> list[Need]:
        present = set(options)
        return [need for need in self.wants if not is_met(need, present, self.providers)]


@dataclass(frozen=True)
class Found:
    options: list[Option] | None  # each comes after something that meets each of its needs
    proved: bool = False  # the search ran to its end
    forgone: Collection[Option] = ()  # parts of the optimum that are not worth the change

    @cached_property
    def present(self) -> set[Option]:
        return set(self.options or ())


Strategy = Callable[[Problem], Found]


def founded(options: Iterable[Option], providers: Providers) -> list[Option]:
    """Return the options that can start using only each other, in such an order. Feedback is not considered."""
    missing = {option: set(option.needs.values()) for option in options}
    consumers: dict[Need, list[Option]] = {}
    for option in missing:
        for need in dict.fromkeys(option.needs.values()):
            consumers.setdefault(need, []).append(option)
    meets: dict[Option, list[Need]] = {}
    for need in consumers:
        for provider in providers(need):
            meets.setdefault(provider, []).append(need)
    lacking = {need: need.total for need in consumers}
    order = [option for option in missing if not missing[option]]
    for option in order:  # grows as it goes
        for need in meets.get(option, ()):
            lacking[need] -= 1
            for consumer in () if lacking[need] else consumers[need]:
                missing[consumer].remove(need)
                if not missing[consumer]:
                    order.append(consumer)
    return order


def runnable(options: Iterable[Option], providers: Providers) -> list[Option]:
    """As `founded`, less those whose feedback cannot come."""
    options = list(dict.fromkeys(options))
    while any(option.inputs for option in options):
        order = founded(options, providers)
        reached = set(order)
        options = [o for o in order if all(is_met(need, reached, providers) for need in o.feedback.values())]
        if len(options) == len(order):
            return order
    return options


def relevant(wants: Iterable[Need], providers: Providers) -> list[Option]:
    """Return every option that might help to meet the wants."""
    needs, options = dict.fromkeys(wants), dict[Option, None]()
    queue = list(needs)
    for need in queue:  # grows as it goes
        for option in providers(need):
            if option not in options:
                options[option] = None
                for each in option.inputs:
                    if each not in needs:
                        needs[each] = None
                        queue.append(each)
    return list(options)


def among(options: Iterable[Option], providers: Providers) -> Providers:
    allowed, known = set(options), dict[Need, list[Option]]()

    def narrowed(need: Need) -> list[Option]:
        if need not in known:
            known[need] = [option for option in providers(need) if option in allowed]
        return known[need]

    return narrowed
