"""Works out where each task stands, and tells the ecology."""

from msgspec.structs import replace

from peis.configurator import narrate
from peis.configurator.decider import Decider
from peis.configurator.history import History
from peis.configurator.monitor import Monitor
from peis.configurator.reports import Report
from peis.configurator.situation import Demand
from peis.configurator.tasks import Request
from peis.runtime import system
from peis.runtime.component import Component


class Reporter:
    def __init__(self, component: Component, monitor: Monitor, decider: Decider) -> None:
        self._me, self._log = component.me, component.log
        self._monitor = monitor
        self._decider = decider
        self._reports: dict[str, Report] = {}
        self._told: dict[str, Report] = {}
        self._histories: dict[str, tuple[int, History]] = {}  # each with the turn of the run that it is about

    def keep_only(self, names: set[str]) -> None:
        for name in self._reports.keys() - names if self._me.present else ():
            del self._reports[name]
            self._told.pop(name, None)
            self._histories.pop(name, None)
            self._me.delete(f"{system.TASK}/{name}")

    def ended(self, name: str, request: Request) -> Report:
        statuses = self._monitor.statuses.values()
        releasing = any(name in status.assignment.tasks or status.state == "stopping" for status in statuses)
        state, steps = "done" if request.wish == "done" else "stopped", len(request.task.steps)
        return Report(name, state, request.version, step=request.step + 1, steps=steps, settling=releasing)  # type: ignore[arg-type]

    def active(self, demand: Demand, request: Request, unready: dict[str, str]) -> Report:
        """`done` here means that the providers of this step's wants have returned."""
        name, statuses, decision = demand.task, self._monitor.statuses, self._decider.decision
        assert decision
        configuration, explanation = decision.configuration(name), self._decider.explanation(demand)
        report = Report(name, "waiting", request.version, step=request.step + 1, steps=len(request.task.steps))
        if explanation:
            report = replace(report, alternatives=explanation.alternatives)
        if configuration or explanation:
            if self._histories.get(name, (None,))[0] != request.turn:
                self._histories[name] = request.turn, History()
            self._histories[name][1].note(demand, decision, self._me.node.now())

        before = self._reports.get(name)
        if before and (before.state != "running" or before.step != report.step):
            before = None
        if configuration is None:
            if explanation is None:
                if before and all(
                    each in statuses and statuses[each].state == "running" for each in before.components[-1:]
                ):
                    return replace(before, version=request.version, settling=True)
                return replace(report, reason="the search is under way", settling=True)
            raised = report.alternatives and all(each.reason.startswith("failed") for each in report.alternatives)
            state = "failed" if raised and explanation.is_about_a_want else "waiting"
            return replace(report, state=state, reason=explanation.summary)

        report = decision.planner.describe(configuration, report)
        if explanation:
            report = replace(report, optimal=explanation.optimal, verdict=explanation.summary)
        goals = [statuses[goal.option.name] for goal in configuration.goals]
        if any(statuses[each].assignment != decision.assignments[each] for each in report.components):
            if before and all(
                each in statuses and statuses[each].state == "running" for each in before.components[-1:]
            ):
                return replace(before, version=request.version)  # the old wiring serves until the new takes over
            for each in (each for each in report.components if each in unready):
                return replace(
                    report, reason=f"{each}: {unready[each]}", settling=each not in self._monitor.suspects.stuck
                )
            return replace(report, reason="its components are starting", settling=True)
        if all(goal.state == "done" for goal in goals):
            return replace(report, state="done")
        for each in report.components:
            if statuses[each].state not in ("running", "done"):
                reason = f"{each} is {statuses[each].state}: {statuses[each].reason}".removesuffix(": ")
                is_overdue = any(source in self._monitor.suspects for source in report.links.values())
                return replace(report, reason=reason, settling=not (is_overdue or each in self._monitor.suspects.stuck))
        return replace(report, state="running", settling=explanation is None)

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
