"""The two ways to answer a question: a repair, which is quick, and a search."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.observation import Reliance
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.solve import arrange, strategies
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.configuration import Configuration
from peis.configurator.solve.planner import Planner
from peis.runtime.system import Assignment

Assignments = Mapping[str, Assignment]


class Question(NamedTuple):
    catalogue: Catalogue
    situation: Situation
    demands: Sequence[Demand]  # the most urgent first

    @classmethod
    def of(cls, catalogue: Catalogue, situation: Situation, demands: Sequence[Demand]) -> "Question":
        """Leave out the silences that bear on no choice, so that a lamp's first report is no new question."""
        if not situation.silent:
            return cls(catalogue, situation, demands)
        wanted = {source.address for demand in demands for want in demand.wants for source in catalogue.sources(want)}
        silent = {a: each for a, each in situation.silent.items() if a in catalogue.awaited or a in wanted}
        return cls(catalogue, replace(situation, silent=silent), demands)


@dataclass(frozen=True, eq=False)
class Decision:
    question: Question
    allocation: Allocation
    assignments: Assignments
    undecided: Set[str] = frozenset()  # the tasks that a repair leaves to the search

    def configuration(self, task: str) -> Configuration | None:
        return self.allocation.configurations.get(task)

    @cached_property
    def demands(self) -> dict[str, Demand]:
        return {demand.task: demand for demand in self.question.demands}

    @cached_property
    def reliance(self) -> Reliance:
        configurations = self.allocation.configurations.values()
        goals = [pair for each in configurations for pair in zip(each.goals, each.demand.wants, strict=True)]
        fresh: dict[str, float] = {}
        for goal, want in goals:
            if want.max_age:
                fresh[goal.address] = min(want.max_age, fresh.get(goal.address, want.max_age))
        links = [pair for each in configurations for pair in each.links.items()]
        return Reliance(
            labels={option.label for option, _ in links},
            expected={
                source.address
                for option, sources in links
                for link, source in sources.items()
                if option.key_of(link) not in option.feedback and option.need_of(link).needs_value
            },
            wanted={goal.address for goal, _ in goals},
            fresh=fresh,
        )


def repair(question: Question, current: Assignments, settings: Settings, or_start: bool) -> Decision:
    planner = Planner(question.catalogue, question.situation, current)
    undecided = arrange.repair(planner, question.demands, strategies.at_once(settings), or_start)
    return Decision(question, planner.result(), planner.assignments(undecided), {demand.task for demand in undecided})


def search(question: Question, current: Assignments, settings: Settings) -> Decision:
    planner = Planner(question.catalogue, question.situation, current)
    arrange.arrange(planner, question.demands, strategies.after_search(settings))
    return Decision(question, planner.result(), planner.assignments())
