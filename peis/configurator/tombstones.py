"""Says when a removed task may be forgotten.

A removed task leaves a tombstone, or a configurator that was away would bring it back from its own copy. That is
needed only until each *witness* has seen it: each other configurator that was there while the task existed.
A copy can also turn up where nobody saw it go, as from a backup, so the versions of the latest are kept in brief.
"""

import math
from collections.abc import Iterable, Mapping, Set

from msgspec import Struct

from peis.configurator.model.tasks import Request, Step, Task

_HEARD = 10.0  # a witness that stays this long has read the tombstone, and has not merely yet to be missed
_RECENT = 1000
ANYONE = ""  # stands for the witnesses that a configurator of the first release did not write down


class Forgotten(Struct, frozen=True):
    """What is saved in place of all the tombstones that have gone."""

    writes: dict[str, int] = {}  # a new task begins above these, so that no old tombstone of its name outranks it
    turn: int = 0
    peers: list[str] = []  # the configurators of other machines that we have met
    recent: dict[str, dict[str, int]] = {}  # the writes of the latest tombstones that had witnesses, by name
    format: int = 1

    def including(self, name: str, request: Request, had_witnesses: bool) -> "Forgotten":
        writes = self.writes | {each: max(count, self.writes.get(each, 0)) for each, count in request.writes.items()}
        recent = self.recent
        if had_witnesses:
            recent = dict(recent)
            recent.pop(name, None)
            recent[name] = request.writes
            if len(recent) > _RECENT:
                del recent[next(iter(recent))]
        return Forgotten(writes, max(self.turn, request.turn), self.peers, recent)

    def writes_before(self, name: str, machine: str) -> dict[str, int]:
        """Another machine's writes to other tasks don't count, or this task would seem to come after its stop there."""
        return self.recent.get(name, {}) | {machine: self.writes.get(machine, 0)}

    def tombstone(self, name: str, copy: Request) -> Request | None:
        """Return the tombstone that there was for a copy, unless that is of another task of the same name."""
        writes = self.recent.get(name, {})
        is_related = any(count <= writes.get(machine, 0) for machine, count in copy.writes.items())
        return Request(Task([Step()]), "removed", writes) if is_related and not copy.file else None


class Tombstones:
    def __init__(self) -> None:
        self.present: Set[str] = set()  # the other configurators
        self._witnesses: dict[str, Set[str]] = {}  # of each task, removed or not
        self._laid: dict[str, float] = {}  # the tombstones that wait for no absent witness, the oldest first
        self._overdue: set[str] = set()  # and the rest

    @property
    def next_look(self) -> float:
        return next(iter(self._laid.values()), math.inf) + _HEARD

    def meet(self, peers: Set[str], now: float) -> None:
        """Take the names of the other configurators that are there now."""
        if arrived := peers - self.present:
            self._witnesses = {name: (each - {ANYONE}) | arrived for name, each in self._witnesses.items()}
            self._laid = dict.fromkeys([*self._laid, *self._overdue], now)
            self._overdue = set()
        self.present = peers

    def witness(self, name: str, peers: Iterable[str]) -> None:
        self._witnesses[name] = {*self._witnesses.get(name, ()), *peers}

    def note(self, name: str, request: Request, now: float) -> None:
        """Take a request that has just changed."""
        self.witness(name, self.present)
        self._laid.pop(name, None)
        self._overdue.discard(name)
        if request.wish == "removed":
            self._laid[name] = now

    def is_unwitnessed(self, name: str) -> bool:
        return not self._witnesses.get(name)

    def heard(self, requests: Mapping[str, Request], now: float) -> list[str]:
        """Name the tombstones that all their witnesses have now seen."""
        found = []
        while self.next_look <= now:
            del self._laid[name := next(iter(self._laid))]
            # Another machine's file may still declare a task that ours did, and would bring it back at any time.
            if self._witnesses[name] <= self.present and not requests[name].file:
                found.append(name)
            else:
                self._overdue.add(name)
        return found

    def forget(self, name: str) -> None:
        self._witnesses.pop(name, None)
        self._laid.pop(name, None)
        self._overdue.discard(name)
