"""Chooses the values that a task with `same` keeps through all its steps."""

import itertools
from collections.abc import Mapping

from msgspec.structs import replace

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Need
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand
from peis.configurator.model.tasks import Task
from peis.configurator.solve import strategies
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.planner import Planner
from peis.configurator.solve.problem import relevant, runnable
from peis.ontology.frames import FRAME
from peis.ontology.functionality import Port


def choose_first(
    tasks: Mapping[str, Task], allocation: Allocation, settings: Settings
) -> dict[str, list[list[Port]] | None]:
    """Try the tasks in turn, up to the first that has a choice."""
    found = {}
    for name, task in tasks.items():
        found[name] = choose(name, task, allocation, settings) if _is_within_reach(name, task, allocation) else None
        if found[name]:
            break
    return found


def _is_within_reach(name: str, task: Task, allocation: Allocation) -> bool:
    """Most jobs of a queue have no provider left whatever the values, which is quick to see."""
    providers = allocation.providers(True, Demand(name, (), task.priority))
    wants = [Need.of(port) for step in task.steps for port in step.want]
    if not all(map(providers, wants)):
        return False
    able = set(runnable(relevant(wants, providers), providers))
    return FRAME in task.same or not any(able.isdisjoint(providers(want)) for want in wants)


def choose(name: str, task: Task, allocation: Allocation, settings: Settings) -> list[list[Port]] | None:
    """Return the wants of each step with the values that make the whole job cheapest, or None if none can do it all."""
    catalogue, strategy = allocation.catalogue, strategies.after_search(replace(settings, strategy="plan"))
    everyone = list(allocation.configurations.values())
    urgent = [each for each in everyone if each.demand.priority >= task.priority or each.demand.is_steadfast]
    planner = Planner(catalogue, allocation.situation)

    def cost(steps: list[list[Port]]) -> float | None:
        total = 0.0
        for wants in steps:
            planner.restore(others)
            if not planner.add(Demand(name, catalogue.with_implied(map(Need.of, wants)), task.priority), strategy):
                return None
            total += planner.cost(planner.configurations[name])
        return total

    candidates = list(_candidates(task, catalogue))
    for others in (everyone, urgent):  # it disturbs another task only if it must  # noqa: B007
        priced = [(price, index) for index, steps in enumerate(candidates) if (price := cost(steps)) is not None]
        if priced:
            return candidates[min(priced)[1]]
    return None


def _candidates(task: Task, catalogue: Catalogue) -> list[list[list[Port]]]:
    """A property binds the wants whose providers have it, so a step that wants a lamp leaves the robot as it is."""

    def offered(want: Port, name: str) -> set[str]:
        if name in want.properties:
            return {want.properties[name]}
        return catalogue.values(want.type, name)

    wants = [want for step in task.steps for want in step.want]
    choices = []
    for name in task.same:
        sets = [values for want in wants if (values := offered(want, name))]
        choices.append(sorted(set.intersection(*sets)) if sets else [""])

    def bound(want: Port, values: tuple[str, ...]) -> Port:
        given = {name: value for name, value in zip(task.same, values, strict=True) if offered(want, name)}
        return replace(want, properties=want.properties | given)

    return [[[bound(want, each) for want in step.want] for step in task.steps] for each in itertools.product(*choices)]
