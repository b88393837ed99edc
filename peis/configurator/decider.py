"""Decides at two speeds: a repair that is awaited, and a search that runs meanwhile."""

import asyncio
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from peis.configurator.explain.alternatives import Explanation, explain
from peis.configurator.model.settings import Settings
from peis.configurator.solve.decision import Assignments, Decision, Question, repair, search

# How long a task with no configuration waits for the search before it takes the first that can be linked.
# Starting on that at once would switch things on only to replace them a moment later.
_PATIENCE = 0.25
_REST = 4  # times its length that a search is followed by none, while every task is served
_HEAD_START = 0.03  # the longest that a search, which slows every thread, waits for a decision to be sent out
# Each job of a queue names the task that it waits for. To tell them all would cost more than the handover itself.
_RENEWED = 10  # tasks that go on waiting, whose reasons each search renews
_RENEWAL = 1.0  # seconds after which the others' are


class _Searched(NamedTuple):
    decision: Decision
    explanations: Mapping[str, Explanation]
    is_explained: bool = True  # if not, it is to be acted on first
    is_whole: bool = True  # none of its explanations is left from an earlier search


class _Search(NamedTuple):
    task: asyncio.Task[_Searched]
    began: float
    before: Assignments


def _explained(decision: Decision, earlier: Mapping[str, Explanation]) -> _Searched:
    """`earlier` says why tasks were waiting, and may be left to stand for most of those that still are."""
    served = decision.allocation.configurations
    waiting = [task for task in decision.demands if task in earlier and task not in served]
    left = {task: earlier[task] for task in waiting[_RENEWED:]}
    fresh = {task: explain(decision.allocation, each) for task, each in decision.demands.items() if task not in left}
    return _Searched(decision, fresh | left, is_whole=not left)


def _still_valid(searched: _Searched, now: Decision) -> dict[str, Explanation]:
    """Return the explanations that are for the demand and the configuration that a task has now."""
    then, before, after = searched.decision, searched.decision.demands, now.demands
    served = then.allocation.configurations.keys() | now.allocation.configurations.keys()
    moved = {task for task in served if _chosen(then, task) != _chosen(now, task)}
    return {
        task: explanation
        for task, explanation in searched.explanations.items()
        if before[task] == after.get(task) and task not in moved
    }


class Decider:
    def __init__(self, settings: Settings, now: Callable[[], float], changed: Callable[[], None]) -> None:
        self._settings, self._now, self._changed = settings, now, changed
        self._decision: Decision | None = None
        self._ours: set[str] = set()  # the components that we have given work, until they are seen to have none
        self._patience = math.inf
        self._rested = 0.0
        self._decided_at = 0.0
        self._search: _Search | None = None
        self._searched: _Searched | None = None
        self._renewal = math.inf  # when the reasons that were left to stand are due
        self._valid: tuple[object, object, Mapping[str, Explanation]] = None, None, {}

    @property
    def is_searching(self) -> bool:
        return self._search is not None

    @property
    def has_old_reasons(self) -> bool:
        return self._renewal < math.inf

    def hurry(self) -> None:
        """Somebody is about to read the reasons."""
        if self._now() < self._renewal < math.inf:
            self._renewal = self._now()
            self._changed()

    def close(self) -> None:
        if self._search:
            self._search.task.cancel()

    def reconsider(self, settings: Settings) -> None:
        """Search again, with other settings."""
        if settings != self._settings:
            self._settings, self._searched, self._renewal = settings, None, math.inf

    async def decide(self, question: Question, deployed: Assignments) -> Decision:
        """Answer at once. `deployed` is what the components are doing, which another configurator may have asked."""
        is_impatient = self._now() >= self._patience
        foreign = self._foreign(deployed)
        found = self._collect()
        if found and found.question == question:
            self._decision, self._decided_at = found, self._now()
            return found
        decision = self._decision
        current = _current(found or decision, foreign)  # if things outran the search, some of its answer still holds
        if found or is_impatient or not decision or decision.question != question or _is_overtaken(decision, current):
            decision = self._decision = await asyncio.to_thread(repair, question, current, self._settings, is_impatient)
            self._decided_at = self._now()
        if is_impatient:
            self._patience = math.inf
        elif decision.undecided:
            self._patience = min(self._patience, self._now() + _PATIENCE)
        return decision

    def search_on(self, is_sending: bool) -> float:
        """Start a search, unless one is running or has had the last word. Return when to decide again."""
        decision, searched, now = self._decision, self._searched, self._now()
        if not decision or self._search:
            return self._patience
        is_final, is_due = searched is not None and decision is searched.decision, now >= self._renewal
        if searched and is_final and searched.is_explained and not is_due:
            return min(self._patience, self._renewal)
        if is_sending and not decision.undecided and now < self._decided_at + _HEAD_START:
            return min(self._patience, self._decided_at + _HEAD_START)
        explained, settings = self.explanations(), self._settings
        served = decision.allocation.configurations
        is_served = all(task in explained and task in served for task in decision.demands)
        if is_served and now < self._rested and not is_final:
            return min(self._patience, self._rested)
        earlier = {} if is_due else {task: each for task, each in explained.items() if task not in served}

        def work() -> _Searched:
            found = decision if is_final else search(decision.question, decision.assignments, settings)
            if found.assignments == decision.assignments:
                return _explained(found, earlier)
            return _Searched(found, _still_valid(searched, found) if searched else {}, is_explained=False)

        self._search = _Search(asyncio.create_task(asyncio.to_thread(work)), now, decision.assignments)
        self._search.task.add_done_callback(lambda _: self._changed())
        return self._patience

    def explanations(self) -> Mapping[str, Explanation]:
        """Return the last search's reasons, as far as they are for the present decision."""
        searched, now = self._searched, self._decision
        if not (searched and now):
            return {}
        if self._valid[0] is not searched or self._valid[1] is not now:
            valid = searched.explanations if now is searched.decision else _still_valid(searched, now)
            self._valid = searched, now, valid
        return self._valid[2]

    def _foreign(self, deployed: Assignments) -> Assignments:
        """Leave out our own work. To adopt what we are releasing would undo the release."""
        decided = self._decision.assignments if self._decision else {}
        self._ours = {name for name in self._ours if name in deployed and deployed[name].tasks}
        self._ours.update(name for name, each in decided.items() if each.tasks)
        return {name: each for name, each in deployed.items() if name not in self._ours}

    def _collect(self) -> Decision | None:
        """Return the answer of a search that has just ended, if it still counts."""
        search = self._search
        if not (search and search.task.done()):
            return None
        now = self._now()
        self._search, self._patience = None, math.inf
        self._rested = now + _REST * (now - search.began)
        searched = search.task.result()
        if not self._decision or self._decision.assignments != search.before:
            return None  # it weighed the cost of change wrongly
        self._searched = searched
        if searched.is_explained:
            self._renewal = math.inf if searched.is_whole else min(self._renewal, now + _RENEWAL)
        return searched.decision


def _current(decision: Decision | None, deployed: Assignments) -> Assignments:
    """What we decided, and for any task that we have nothing for, what is deployed."""
    if not decision:
        return deployed
    decided = decision.assignments
    served = {task for each in decided.values() for task in each.tasks}
    adopted = {
        name: each
        for name, each in deployed.items()
        if name not in decided or (each.tasks and not decided[name].tasks)
        if served.isdisjoint(each.tasks)
    }
    return {**decided, **adopted}


def _is_overtaken(decision: Decision, current: Assignments) -> bool:
    """Another configurator may have served a task while we searched. To release that would only restart it."""
    adopted = (each for name, each in current.items() if each is not decision.assignments.get(name))
    return any(not decision.undecided.isdisjoint(each.tasks) for each in adopted)


def _chosen(decision: Decision, task: str) -> set[str] | None:
    configuration = decision.configuration(task)
    return set(configuration.chosen) if configuration else None
