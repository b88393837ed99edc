"""Works out where each task stands, and tells the ecology."""

from msgspec.structs import replace

from peis.configurator.deploy.deployment import is_delivering
from peis.configurator.explain import narrate
from peis.configurator.explain.history import History
from peis.configurator.model.reports import Report
from peis.configurator.model.situation import Demand
from peis.configurator.model.tasks import Request
from peis.configurator.observe.monitor import Monitor
from peis.configurator.solve.configuration import Configuration
from peis.configurator.solve.decider import Assignments, Decider
from peis.runtime import system
from peis.runtime.component.component import Component


def _blank(name: str, request: Request) -> Report:
    steps = request.task.steps
    wants = list(map(str, steps[request.step].want))
    return Report(name, "waiting", request.version, wants=wants, step=request.step + 1, steps=len(steps))


class Reporter:
    def __init__(self, component: Component, monitor: Monitor, decider: Decider) -> None:
        self._me, self._log = component.me, component.log
        self._monitor = monitor
        self._decider = decider
        self._reports: dict[str, Report] = {}
        self._served: dict[str, Configuration] = {}  # the last that ran
        self._tried: dict[str, str] = {}  # the last round that had a configuration
        self._told: dict[str, Report] = {}
        self._histories: dict[str, tuple[int, History]] = {}  # each with the turn of the run that it is about

    def keep_only(self, names: set[str]) -> None:
        for name in self._reports.keys() - names if self._me.present else ():
            del self._reports[name]
            self._told.pop(name, None)
            self._tried.pop(name, None)
            self._served.pop(name, None)
            self._histories.pop(name, None)
            self._me.delete(f"{system.TASK}/{name}")

    def ended(self, name: str, request: Request) -> Report:
        statuses = self._monitor.statuses.values()
        releasing = any(name in status.assignment.tasks or status.state == "stopping" for status in statuses)
        return replace(_blank(name, request), state="done" if request.wish == "done" else "stopped", settling=releasing)

    def active(self, demand: Demand, request: Request, unready: dict[str, str]) -> Report:
        """`done` here means that the providers of this step's wants have returned."""
        name, decision = demand.task, self._decider.decision
        assert decision
        configuration, explanation = decision.configuration(name), self._decider.explanation(demand)
        report = _blank(name, request)
        if explanation:
            report = replace(report, alternatives=explanation.alternatives)
        if configuration:
            self._tried[name] = demand.round
            report = decision.planner.describe(configuration, report)
            report = self._deployed(report, configuration, decision.assignments, unready)
            if explanation:
                report = replace(report, optimal=explanation.optimal, verdict=explanation.summary)
        elif explanation:
            raised = report.alternatives and all(each.reason.startswith("failed") for each in report.alternatives)
            state = "failed" if raised and explanation.is_about_a_want else "waiting"
            report = replace(report, state=state, reason=explanation.summary)
            if state == "failed" and self._awaits_a_try(demand, report):
                report = replace(report, state="waiting", settling=True)
        else:
            report = replace(report, reason="the search is under way")

        is_up = report.state in ("running", "done")
        if configuration or explanation:
            if self._histories.get(name, (None,))[0] != request.turn:
                self._histories[name] = request.turn, History()
            self._histories[name][1].note(demand, decision, is_up or not configuration, self._me.node.now())
        if configuration and is_up:
            self._served[name] = configuration
        elif (configuration or not explanation) and self._still_serves(demand):
            return replace(self._reports[name], version=request.version)  # until the new wiring takes over
        return report if explanation else replace(report, settling=True)

    def _awaits_a_try(self, demand: Demand, report: Report) -> bool:
        """Tell whether a provider failed in another task, and is to be tried for this one after its backoff."""
        offers = self._monitor.offers
        is_asked = any(each.name in offers and not offers[each.name].runs_unasked for each in report.alternatives)
        return is_asked and self._tried.get(demand.task) != demand.round

    def _still_serves(self, demand: Demand) -> bool:
        """Tell whether another configuration than the decided one is still providing what the task wants."""
        served, statuses = self._served.get(demand.task), self._monitor.statuses
        decided = self._decider.decision and self._decider.decision.configuration(demand.task)
        if served and decided and (served.chosen, served.addresses) == (decided.chosen, decided.addresses):
            return False
        told = self._reports.get(demand.task)
        if not (served and served.demand.round == demand.round and told and told.state == "running"):
            return False
        goals = [statuses.get(goal.option.name) for goal in served.goals]
        return all(goal and goal.state == "running" and demand.task in goal.assignment.tasks for goal in goals)

    def _deployed(
        self, report: Report, configuration: Configuration, desired: Assignments, unready: dict[str, str]
    ) -> Report:
        statuses, suspects = self._monitor.statuses, self._monitor.suspects
        if any(statuses[each].assignment != desired[each] for each in report.components):
            for each in (each for each in report.components if each in unready):
                return replace(report, reason=f"{each}: {unready[each]}", settling=each not in suspects.stuck)
            return replace(report, reason="its components are starting", settling=True)
        if all(statuses[goal.option.name].state == "done" for goal in configuration.goals):
            return replace(report, state="done")
        for each in (each for each in report.components if statuses[each].state not in ("running", "done")):
            reason = f"{each} is {statuses[each].state}: {statuses[each].reason}".removesuffix(": ")
            is_overdue = each in suspects.stuck or any(source in suspects for source in report.links.values())
            return replace(report, reason=reason, settling=not is_overdue)
        for goal, want in zip(configuration.goals, configuration.demand.wants, strict=True):
            if want.max_age and not is_delivering(goal.address, statuses):
                return replace(report, reason=f"{goal.address} has no value")
            if want.max_age and (latest := self._monitor.watch.latest(goal.address)) and latest.age > want.max_age:
                return replace(report, reason=f"{goal.address} is older than {want.max_age:g} s")
        return replace(report, state="running")

    async def publish(self, report: Report) -> None:
        name, now, lost_at = report.name, self._me.node.now(), self._monitor.lost_at
        history = self._histories[name][1] if name in self._histories else History()
        if self._reports.get(name) == (report := replace(report, changes=history.changes(0))):
            return
        self._reports[name] = report
        lost = {each.name: now - lost_at[each.name] for each in report.alternatives if each.name in lost_at}
        self._me.put(f"{system.TASK}/{name}", replace(report, lost=lost, changes=history.changes(now)))
        if not report.settling:
            if lines := narrate.news(self._told.get(name), report):
                self._log.info("%s", "\n".join(lines))
                await self._me.emit(system.DECISION, {"task": name, "text": "\n".join(lines)})
            self._told[name] = report
