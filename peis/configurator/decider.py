"""Decides at two speeds: a repair that is awaited, and a search that runs meanwhile."""

import asyncio
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from peis.configurator.explain.alternatives import Explanation, explain
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand
from peis.configurator.solve.decision import Assignments, Decision, Question, repair, search

# How long a task with no configuration waits for the search before it takes the first that can be linked.
# Starting on that at once would switch things on only to replace them a moment later.
_PATIENCE = 0.25
_REST = 4  # times its length that a search is followed by none, while every task is served


class _Searched(NamedTuple):
    decision: Decision
    explanations: Mapping[Demand, Explanation]


class _Search(NamedTuple):
    task: asyncio.Task[_Searched]
    began: float
    before: Assignments


def _search_and_explain(question: Question, current: Assignments, settings: Settings) -> _Searched:
    decision = search(question, current, settings)
    return _Searched(decision, {demand: explain(decision.allocation, demand) for demand in question.demands})


class Decider:
    def __init__(self, settings: Settings, now: Callable[[], float], changed: Callable[[], None]) -> None:
        self._settings, self._now, self._changed = settings, now, changed
        self._decision: Decision | None = None
        self._patience = math.inf
        self._rested = 0.0
        self._search: _Search | None = None
        self._searched: _Searched | None = None

    @property
    def is_searching(self) -> bool:
        return self._search is not None

    def close(self) -> None:
        if self._search:
            self._search.task.cancel()

    def reconsider(self, settings: Settings) -> None:
        """Search again, with other settings."""
        if settings != self._settings:
            self._settings, self._searched = settings, None

    async def decide(self, question: Question, deployed: Assignments) -> Decision:
        """Answer at once. `deployed` is what the components are doing, which another configurator may have asked."""
        is_impatient = self._now() >= self._patience
        found = self._collect()
        if found and found.question == question:
            self._decision = found
            return found
        decision = self._decision
        if found or is_impatient or not decision or decision.question != question:
            # If things move faster than the search, take what still holds of its answer.
            current = found.assignments if found else self._current(deployed)
            decision = self._decision = await asyncio.to_thread(repair, question, current, self._settings, is_impatient)
        if is_impatient:
            self._patience = math.inf
        elif decision.undecided:
            self._patience = min(self._patience, self._now() + _PATIENCE)
        return decision

    def search_on(self) -> float:
        """Start a search, unless one is running or has had the last word. Return when to decide again."""
        decision, now = self._decision, self._now()
        if not decision or self._search or (self._searched and decision is self._searched.decision):
            return self._patience
        explained = self.explanations()
        is_served = all(each in explained and decision.configuration(each.task) for each in decision.question.demands)
        if is_served and now < self._rested:
            return min(self._patience, self._rested)
        work = asyncio.to_thread(_search_and_explain, decision.question, decision.assignments, self._settings)
        self._search = _Search(asyncio.create_task(work), now, decision.assignments)
        self._search.task.add_done_callback(lambda _: self._changed())
        return self._patience

    def explanations(self) -> dict[Demand, Explanation]:
        """Return the last search's reasons, where they are for the configuration that the task has now."""
        if not (self._searched and self._decision):
            return {}
        then, now = self._searched.decision, self._decision
        return {
            demand: explanation
            for demand, explanation in self._searched.explanations.items()
            if _chosen(then, demand.task) == _chosen(now, demand.task)
        }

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
        return searched.decision

    def _current(self, deployed: Assignments) -> Assignments:
        """What we decided, and for any task that we have nothing for, what is deployed."""
        decided = self._decision.assignments if self._decision else {}
        served = {task for each in decided.values() for task in each.tasks}
        adopted = {
            name: each
            for name, each in deployed.items()
            if name not in decided or (each.tasks and not decided[name].tasks)
            if served.isdisjoint(each.tasks)
        }
        return {**decided, **adopted}


def _chosen(decision: Decision, task: str) -> set[str] | None:
    configuration = decision.configuration(task)
    return set(configuration.chosen) if configuration else None
