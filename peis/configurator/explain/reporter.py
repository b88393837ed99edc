"""Works out where each task stands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from peis.configurator.explain.alternatives import Explanation, described, unserved
from peis.configurator.explain.history import History
from peis.configurator.model.observation import Observation
from peis.configurator.model.situation import Demand
from peis.configurator.model.tasks import Request
from peis.configurator.solve.configuration import Configuration
from peis.configurator.solve.decision import Decision
from peis.ontology import conditions
from peis.reasons import Kind, Reason, because
from peis.runtime.reports import Report


class Look(NamedTuple):
    """What the earlier stages made of the ecology, this time round."""

    observation: Observation
    decision: Decision
    explanations: Mapping[str, Explanation]  # by task
    unready: Mapping[str, Reason]  # why each component that is holding a task up cannot start


class Standing(NamedTuple):
    report: Report  # as it would have read at time zero, so that time alone never changes it
    step_has_ended: bool = False


@dataclass
class _Run:
    """What is remembered of a task, from one start to the next."""

    turn: int
    history: History = field(default_factory=History)
    tried: str = ""  # the last round that had a configuration
    served: Configuration | None = None  # the last that ran
    ends_by_itself: bool = False  # it may, even while it waits
    is_over: bool = False  # it has come to rest, so a component that is stopping is another task's
    report: Report | None = None
    resting_on: object = None  # if its report stays as it is until one of these changes
    running_on: object = None  # the same, while it is served


class Reporter:
    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}
        self._backdrop: object = None  # what every report follows from
        self._inputs: tuple[Mapping[str, object], ...] = {}, {}, {}, {}
        self._awake: set[str] = set()  # the tasks that may move on while those stay as they are

    def standings(
        self, requests: Mapping[str, Request], look: Look, held_back: Mapping[str, object]
    ) -> dict[str, Standing]:
        """Leave out the tasks to which nothing can have happened since.

        `held_back` is what the agenda has to add about the tasks that it keeps from being planned.
        """
        observation, demands, explanations = look.observation, look.decision.demands, look.explanations
        statuses = observation.census.stirring.values()
        assigned = {task for status in statuses for task in status.assignment.tasks}
        busy = assigned | look.decision.allocation.configurations.keys()
        is_any_stopping = any(status.state == "stopping" for status in statuses)
        backdrop = observation.census.lost_at, observation.census.offers, observation.risks
        is_as_before, self._backdrop = backdrop == self._backdrop, backdrop
        before, self._inputs = self._inputs, (requests, demands, explanations, held_back)
        changed = set().union(*map(_differences, before, self._inputs))
        due = list(filter((self._awake | busy | changed).__contains__, requests) if is_as_before else requests)
        for name in [name for name in changed if name not in requests]:
            self._runs.pop(name, None)
            self._awake.discard(name)
        standings = {}
        for name in due:
            request, run = requests[name], self._runs.get(name)
            grounds = request, demands.get(name), explanations.get(name), held_back.get(name)
            is_resting = run and run.resting_on == grounds and is_as_before and name not in busy
            if is_resting and not (run and run.ends_by_itself and _until_holds(name, request, look)):
                continue
            running_on = run and is_as_before and run.running_on
            if request.task.each or (running_on and running_on == (grounds, _service(name, look))):
                continue
            self._runs[name] = run = run if run and run.turn == request.turn else _Run(request.turn)
            is_under_way = name in demands or (request.is_running and not request.wants)
            is_settling = not is_under_way and (name in assigned or (is_any_stopping and not run.is_over))
            run.is_over = not (is_under_way or is_settling)
            report = _in_context(_bare(name, request, run, look, is_settling), run, observation)
            has_ended = is_under_way and _has_ended(request, report, look)
            may_move = name in busy or is_settling or (is_under_way and run.served and name not in explanations)
            may_move = may_move or request.has_chore or run.history.awaits_news(observation.now)
            run.resting_on = None if may_move else grounds
            run.ends_by_itself = is_under_way and bool(request.task.steps[request.step].until)
            is_steady = report.state == "running" and _runs_steadily(name, request, run, look)
            run.running_on = (grounds, _service(name, look)) if is_steady else None
            (self._awake.add if may_move or run.ends_by_itself else self._awake.discard)(name)
            if is_under_way and report.state == "done":
                report = replace(report, state="running")
            standings[name] = Standing(report, has_ended)
        return standings


def _differences(old: Mapping[str, object], new: Mapping[str, object]) -> set[str]:
    if old is new:
        return set()
    return {name for name, each in new.items() if name not in old or old[name] != each} | (old.keys() - new.keys())


def _service(name: str, look: Look) -> object:
    """Return what the report of a task that runs steadily follows from."""
    configuration, statuses = look.decision.configuration(name), look.observation.census.statuses
    return configuration and (look.decision, [statuses.get(option.name) for option in configuration.links])


def _runs_steadily(name: str, request: Request, run: _Run, look: Look) -> bool:
    """Tell whether it runs as was decided, and neither time nor a reading can change its report."""
    configuration = look.decision.configuration(name)
    if not configuration or run.served is not configuration or run.ends_by_itself or request.has_chore:
        return False
    return not (run.history.awaits_news(look.observation.now) or any(w.max_age for w in configuration.demand.wants))


def _bare(name: str, request: Request, run: _Run, look: Look, is_settling: bool) -> Report:
    if request.is_running and not request.wants:
        return replace(_blank(name, request), state="running")
    if demand := look.decision.demands.get(name):
        report = _active(demand, request, run, look)
        run.report = replace(report, state="running") if report.state == "done" else report
        return report
    state = request.wish if request.wish in ("done", "failed") else "stopped"
    why = request.failure if state == "failed" else None
    return replace(_blank(name, request), state=state, why=why, settling=is_settling)


def _in_context(report: Report, run: _Run, observation: Observation) -> Report:
    """Add the task's past, and that of the components that it names."""
    lost_at = observation.census.lost_at
    if not (lost_at or observation.risks or report.lost or report.risks or report.changes or run.history.changes(0)):
        return report
    considered = [*report.alternatives, *(each for lack in report.lacks for each in lack.alternatives)]
    lost = {each.name: -lost_at[each.name] for each in considered if each.name in lost_at}
    changes = run.history.changes(0)
    if lost != report.lost or changes != report.changes:
        report = replace(report, lost=lost, changes=changes)
    if observation.risks or report.risks:
        names = {*report.components, *(each.name for each in considered)}
        report = replace(report, risks=[each for each in observation.risks if each.name in names])
    return report


def of_family(name: str, request: Request, instances: list[Report]) -> Report:
    """A task with `each` stands as the first of its instances that is held up does, or as they all do."""
    report = replace(_blank(name, request), instances=[each.name for each in instances])
    if not instances:
        why = because(Kind.NO_INSTANCES, variable=request.task.each)
        return replace(report, state="stopped") if request.wish == "stopped" else replace(report, why=why)
    order = ["failed", "waiting", "running", "done", "stopped"]
    first = min(instances, key=lambda each: order.index(each.state))
    deepest = first.obstacle if len(first.alternatives) == 1 else first.why
    cause = because(Kind.INSTANCE, deepest, name=first.name) if deepest else None
    return replace(report, state=first.state, why=cause, settling=any(each.settling for each in instances))


def _blank(name: str, request: Request) -> Report:
    return Report(
        name,
        "waiting",
        request.version,
        wants=request.wants_in_words,
        step=request.step + 1,
        steps=len(request.task.steps),
        made_at_run_time=not request.file,
        commands=request.task.commands,
    )


def _active(demand: Demand, request: Request, run: _Run, look: Look) -> Report:
    """`done` here means that the providers of this step's wants have returned."""
    decision = look.decision
    configuration, explanation = decision.configuration(demand.task), look.explanations.get(demand.task)
    report = _blank(demand.task, request)
    if configuration:
        report = replace(report, alternatives=explanation.alternatives) if explanation else report
        run.tried = demand.round
        report = _deployed(described(report, configuration, decision.allocation), configuration, look)
        statuses = look.observation.census.statuses
        report = replace(
            report, unmet={a: why for each in report.components for a, why in statuses[each].unmet.items()}
        )
        if explanation:
            report = replace(report, optimal=explanation.is_optimal, proof=explanation.why)
    elif explanation:
        report = _waiting_or_failed(unserved(report, explanation), run.tried == demand.round, look.observation)
    else:
        report = replace(report, why=because(Kind.SEARCHING))

    is_up = report.state in ("running", "done")
    if configuration or explanation:
        run.history.note(demand, decision, is_up or not configuration, look.observation.now)
    if configuration and is_up:
        run.served = configuration
    elif (configuration or not explanation) and run.report and _still_serves(demand, run, look):
        return replace(run.report, version=request.version)  # until the new wiring takes over
    return report if explanation else replace(report, settling=True)


def _waiting_or_failed(report: Report, was_tried: bool, observation: Observation) -> Report:
    """A task has failed when every provider of one of its wants has raised."""
    have_raised = report.alternatives and all(each.why.is_a_raise for each in report.alternatives)
    if not (have_raised and report.why and report.why.kind is Kind.WANTS):
        return report
    # One that failed in another task is to be tried for this one, after its backoff.
    was_tried = was_tried and any(each.why.kind is Kind.FAILED for each in report.alternatives)
    offers = observation.census.offers
    is_asked = any(each.name in offers and not offers[each.name].runs_anyway for each in report.alternatives)
    return replace(report, settling=True) if is_asked and not was_tried else replace(report, state="failed")


def _still_serves(demand: Demand, run: _Run, look: Look) -> bool:
    """Tell whether another configuration than the decided one is still providing what the task wants."""
    served, decided = run.served, look.decision.configuration(demand.task)
    if not (served and served.demand.round == demand.round and run.report and run.report.state == "running"):
        return False
    if decided and (served.chosen, served.addresses) == (decided.chosen, decided.addresses):
        return False
    goals = [look.observation.census.statuses.get(goal.option.name) for goal in served.goals]
    return all(goal and goal.state == "running" and demand.task in goal.assignment.tasks for goal in goals)


def _deployed(report: Report, configuration: Configuration, look: Look) -> Report:
    observation, desired = look.observation, look.decision.assignments
    statuses = observation.census.statuses
    essential = [option.name for option in configuration.essential]
    if any(statuses[each].assignment != desired[each] for each in essential):
        for name in (each for each in report.components if each in look.unready):
            why = because(Kind.UNREADY, look.unready[name], name=name)
            return replace(report, why=why, settling=name not in observation.stuck)
        return replace(report, why=because(Kind.STARTING), settling=True)
    if all(statuses[goal.option.name].state == "done" for goal in configuration.goals):
        return replace(report, state="done")
    held_up = {
        name: because(Kind.HINDERED, statuses[name].why, name=name, state="held up")
        for name in essential
        if statuses[name].is_held_up
    }
    for name in (each for each in essential if statuses[each].state not in ("running", "done")):
        status = statuses[name]
        why = because(Kind.HINDERED if status.why else Kind.NOT_RUNNING, status.why, name=name, state=status.state)
        if status.why and status.why.kind is Kind.ABSENT:  # its source may know why
            why = held_up.get(str(status.why.facts["address"]).partition("/")[0], why)
        is_overdue = name in observation.stuck or not observation.suspected.isdisjoint(report.links.values())
        return replace(report, why=why, settling=not is_overdue)
    for goal, want in zip(configuration.goals, configuration.demand.wants, strict=True):
        written = observation.readings.written.get(goal.address, observation.now)
        if want.max_age and not observation.census.is_delivering(goal.address):
            return replace(report, why=because(Kind.NO_VALUE, address=goal.address))
        if want.max_age and observation.now - written > want.max_age:
            return replace(report, why=because(Kind.STALE, address=goal.address, seconds=want.max_age))
    return replace(report, state="running", why=next(iter(held_up.values()), report.why))


def _has_ended(request: Request, report: Report, look: Look) -> bool:
    until = request.task.steps[request.step].until
    if not request.wants:
        return not look.observation.readings.failure(until)
    return _until_holds(report.name, request, look) if until else report.state == "done"


def _until_holds(task: str, request: Request, look: Look) -> bool:
    until = request.task.steps[request.step].until
    are_current = all(_is_current(address.partition("/")[0], task, look) for address in conditions.addresses(until))
    return are_current and not look.observation.readings.failure(until)


def _is_current(name: str, task: str, look: Look) -> bool:
    """What a component put before this step started it is left from another run."""
    census = look.observation.census
    if name not in census.offers or census.offers[name].runs_unasked:
        return True
    status = census.statuses.get(name)
    if not (status and look.decision.configuration(task)):
        return False
    return status.assignment == look.decision.assignments.get(name) and status.state in ("running", "done")
