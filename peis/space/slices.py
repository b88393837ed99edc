"""Work that may stop after each slice, since a process that is silent for two seconds counts as lost."""

from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Iterable
from itertools import islice
from typing import TypeVar

from peis.space import limits

A = TypeVar("A")
B = TypeVar("B")

Work = Generator[int, None, B]  # yields how many items it has just handled, and returns its result


def in_slices(items: Iterable[A], handle: Callable[[list[A]], Iterable[B] | None]) -> Work[list[B]]:
    """Return all that `handle` makes of the items. Those must not change meanwhile."""
    remaining = iter(items)
    results: list[B] = []
    while some := list(islice(remaining, limits.SLICE)):
        results += handle(some) or ()
        yield len(some)
    return results


def at_once(work: Work[B]) -> B:
    try:
        while True:
            next(work)
    except StopIteration as end:
        result: B = end.value
        return result


class Backlog:
    """Askers take turns, so that none waits for the whole of another's work. The jobs of each are done in order."""

    def __init__(self) -> None:
        self.jobs: OrderedDict[Hashable, OrderedDict[Hashable, Work[None]]] = OrderedDict()  # by asker and subject

    def add(self, asker: Hashable, subject: Hashable, job: Work[None]) -> None:
        self.jobs.setdefault(asker, OrderedDict())[subject] = job

    def discard(self, asker: Hashable, subject: Hashable) -> None:
        if (jobs := self.jobs.get(asker)) and jobs.pop(subject, None) and not jobs:
            del self.jobs[asker]

    def take_turn(self) -> None:
        left = limits.TURN
        while self.jobs and left > 0:
            asker, jobs = next(iter(self.jobs.items()))
            subject, job = next(iter(jobs.items()))
            self.jobs.move_to_end(asker)
            for handled in job:
                if (left := left - handled) <= 0:
                    return
            self.discard(asker, subject)
            left -= 1
