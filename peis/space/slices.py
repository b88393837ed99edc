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
    """Long jobs take turns, so that a short one never waits for the whole of another."""

    def __init__(self) -> None:
        self.jobs: OrderedDict[Hashable, Work[None]] = OrderedDict()

    def add(self, subject: Hashable, job: Work[None]) -> None:
        """It ends any earlier job on the same subject."""
        self.jobs[subject] = job

    def take_turn(self) -> None:
        left = limits.TURN
        while self.jobs:
            subject, job = next(iter(self.jobs.items()))
            for handled in job:
                if (left := left - handled) <= 0:
                    self.jobs.move_to_end(subject)
                    return
            del self.jobs[subject]
