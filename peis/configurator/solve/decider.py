"""Decides at two speeds: a repair that is awaited, and a search that runs meanwhile."""

import asyncio
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from peis.configurator.explain.alternatives import Explanation, explain
from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.solve import arrange, strategies
from peis.configurator.solve.configuration import Configuration
from peis.configurator.solve.planner import Planner
from peis.runtime.component.component import Component
from peis.runtime.system import Assignment

# How long a task with no configuration waits for the search before it takes the first that can be linked.
# Starting on that at once would switch things on only to replace them a moment later.
_PATIENCE = 0.25
_REST = 4  # times its length that a search is followed by none, while every task is served

Assignments = Mapping[str, Assignment]


class Question(NamedTuple):
    catalogue: Catalogue
    situation: Situation
    demands: list[Demand]


@dataclass
class Decision:
    question: Question
    planner: Planner
    assignments: Assignments
    undecided: set[str] = field(default_factory=set)
    explanations: dict[Demand, Explanation] | None = None  # which only a search gives

    def configuration(self, task: str) -> Configuration | None:
        return self.planner.configurations.get(task)


def repair(question: Question, current: Assignments, settings: Settings, or_start: bool) -> Decision:
    planner = Planner(question.catalogue, question.situation, current)
    undecided = arrange.repair(planner, question.demands, strategies.at_once(settings), or_start)
    return Decision(question, planner, planner.assignments(undecided), {demand.task for demand in undecided})


def search(question: Question, current: Assignments, settings: Settings) -> Decision:
    planner, strategy = Planner(question.catalogue, question.situation, current), strategies.after_search(settings)
    arrange.arrange(planner, question.demands, strategy)
    explanations = {demand: explain(planner, demand) for demand in question.demands}
    return Decision(question, planner, planner.assignments(), explanations=explanations)


class Decider:
    def __init__(self, component: Component, settings: Settings, changed: asyncio.Event) -> None:
        self.decision: Decision | None = None
        self._patience = math.inf
        self._began = self._rested = 0.0
        self._component = component
        self._settings = settings
        self._changed = changed
        self._searching: asyncio.Task[Decision] | None = None
        self._searched_from: Assignments = {}
        self._searched: Decision | None = None
        self._deployed: Assignments = {}

    @property
    def next_look(self) -> float:
        is_resting = self.decision is not self._searched and self._rested > self._component.me.node.now()
        return min(self._patience, self._rested if is_resting else math.inf)

    def close(self) -> None:
        if self._searching:
            self._searching.cancel()

    def explanation(self, demand: Demand) -> Explanation | None:
        """Return the last search's reasons, if they are for the configuration that the task has now."""
        searched, decision = self._searched, self.decision
        if not (searched and decision and searched.explanations):
            return None
        then, now = (each.configuration(demand.task) for each in (searched, decision))
        return searched.explanations.get(demand) if (then and set(then.chosen)) == (now and set(now.chosen)) else None

    async def decide(self, question: Question, deployed: Assignments) -> Decision:
        """Answer at once. `deployed` is what the components are doing, which another configurator may have asked."""
        self._deployed = deployed
        is_impatient = self._component.me.node.now() >= self._patience
        current = None
        if self._searching and self._searching.done():
            searched, self._searching, self._patience = self._searching.result(), None, math.inf
            now = self._component.me.node.now()
            self._rested = now + _REST * (now - self._began)
            assert self.decision
            if self.decision.assignments == self._searched_from:  # else it weighed the cost of change wrongly
                self._searched = searched
                if searched.question == question:
                    self.decision = searched
                    return searched
                current = searched.assignments  # things move faster than the search: take what still holds
        if current is not None or is_impatient or not self.decision or self.decision.question != question:
            current = self._current() if current is None else current
            self.decision = await self._component.blocking(repair, question, current, self._settings, is_impatient)
            self._patience = math.inf if is_impatient else self._patience
        if self.decision.undecided and self.decision is not self._searched and not is_impatient:
            self._patience = min(self._patience, self._component.me.node.now() + _PATIENCE)
        return self.decision

    def search_on(self) -> None:
        """Start a search, unless one is running or has had the last word."""
        decision, now = self.decision, self._component.me.node.now()
        if decision and decision is not self._searched and not self._searching:
            if now < self._rested and all(
                self.explanation(d) and decision.configuration(d.task) for d in decision.question.demands
            ):
                return
            self._searched_from, self._began = decision.assignments, now
            work = self._component.blocking(search, decision.question, decision.assignments, self._settings)
            self._searching = asyncio.create_task(work)
            self._searching.add_done_callback(lambda _: self._changed.set())

    def _current(self) -> Assignments:
        """What we decided, and for any task that we have nothing for, what is deployed."""
        decided = self.decision.assignments if self.decision else {}
        served = {task for each in decided.values() for task in each.tasks}
        adopted = {
            name: each
            for name, each in self._deployed.items()
            if name not in decided or (each.tasks and not decided[name].tasks)
            if served.isdisjoint(each.tasks)
        }
        return {**decided, **adopted}
