"""What the one acting configurator does whenever anything changes: decide, deploy and report."""

import asyncio

from msgspec.structs import replace

from peis.configurator.deploy.deployment import Deployment
from peis.configurator.explain.reporter import Reporter
from peis.configurator.model.reports import Report
from peis.configurator.model.settings import Settings
from peis.configurator.model.tasks import Request, Requests
from peis.configurator.observe.monitor import Monitor
from peis.configurator.solve.decider import Decider, Decision, Question
from peis.errors import Error, Refused
from peis.runtime import system
from peis.runtime.component.component import Component
from peis.runtime.system import Assignment

_RETRY = 0.5


class Acting:
    def __init__(
        self, component: Component, settings: Settings, monitor: Monitor, requests: Requests, changed: asyncio.Event
    ) -> None:
        self.decider = Decider(component, settings, changed)
        self._component = component
        self._monitor = monitor
        self._requests = requests
        self._changed = changed
        self._reporter = Reporter(component, monitor, self.decider)
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._refusals: dict[str, str] = {}
        self._relied_on: Decision | None = None

    def close(self) -> None:
        self.decider.close()
        for task in self._asking.values():
            task.cancel()
        self._reporter.keep_only(set())
        suspects = self._monitor.suspects
        self._monitor.relied_on, suspects.expected, suspects.wanted, suspects.unready = set(), set(), set(), {}
        suspects.fresh = {}

    async def step(self, question: Question, requests: dict[str, Request]) -> None:
        monitor = self._monitor
        decision = await self.decider.decide(question, {name: s.assignment for name, s in monitor.statuses.items()})
        unready = self._deploy(decision)
        self._rely_on(decision)
        self.decider.search_on()

        self._reporter.keep_only(set(requests))
        demands = {demand.task: demand for demand in question.demands}
        for name, request in requests.items():
            if name not in demands:
                await self._reporter.publish(self._reporter.ended(name, request))
            elif self._has_ended(request, report := self._reporter.active(demands[name], request, unready)):
                await self._requests.advance(name, request)
            else:
                await self._reporter.publish(replace(report, state="running") if report.state == "done" else report)

    def _has_ended(self, request: Request, report: Report) -> bool:
        if not (until := request.task.steps[request.step].until):
            return report.state == "done"
        return all(
            self._is_current(address.partition("/")[0], report) for address in until
        ) and not self._monitor.watch.failure(until)

    def _is_current(self, name: str, report: Report) -> bool:
        """What a component put before this step started it is left from another run."""
        offer, status = self._monitor.catalogue.offers.get(name), self._monitor.statuses.get(name)
        if offer is None or offer.runs_unasked:
            return True
        decision = self.decider.decision
        if not (decision and status and decision.configuration(report.name)):
            return False
        return status.assignment == decision.assignments.get(name) and status.state in ("running", "done")

    def _deploy(self, decision: Decision) -> dict[str, str]:
        """Take the next steps, and return why each component that is holding a task up cannot start."""
        monitor, barred = self._monitor, decision.question.situation.barred
        statuses, find = monitor.statuses, monitor.catalogue.find
        deployment = Deployment(
            decision.assignments,
            statuses,
            {name: advert.functionality for name, advert in monitor.adverts.items()},
            barred={
                o.name for o in barred if o.name not in statuses or find(o.name, statuses[o.name].assignment.bound) is o
            },
            asleep=monitor.asleep,
            stuck=monitor.suspects.stuck,
        )
        steps = deployment.next_steps()
        for name in steps.keys() - self._asking.keys() - monitor.waking:
            self._asking[name] = asyncio.create_task(self._ask(name, steps[name]))
        self._refusals = {
            name: reason for name, reason in self._refusals.items() if name in steps and steps[name].tasks
        }
        unready = deployment.unready | self._refusals
        if unready.keys() != monitor.suspects.unready.keys():
            self._changed.set()  # look again, to time them
        monitor.suspects.unready = unready
        return unready

    def _rely_on(self, decision: Decision) -> None:
        if decision is self._relied_on:
            return
        self._relied_on, monitor = decision, self._monitor
        configurations = decision.planner.configurations.values()
        monitor.relied_on = {label for each in configurations for label in each.chosen}
        monitor.suspects.wanted = {goal.address for each in configurations for goal in each.goals}
        expected = {sources[key].address for c in configurations for o, sources in c.links.items() for key in o.needs}
        goals = [pair for each in configurations for pair in zip(each.goals, each.demand.wants, strict=True)]
        fresh = dict(sorted(((goal.address, want.max_age) for goal, want in goals if want.max_age), reverse=True))
        if (expected, fresh) != (monitor.suspects.expected, monitor.suspects.fresh):
            monitor.suspects.expected, monitor.suspects.fresh = expected, fresh
            self._changed.set()  # look again, to time them

    async def _ask(self, name: str, assignment: Assignment) -> None:
        me, monitor = self._component.me, self._monitor
        try:
            if name in monitor.asleep:
                supervisor, device = monitor.asleep[name]
                await me.call(f"{supervisor}/{system.WAKE}", device, timeout=2)
            elif name in monitor.owners:
                arguments = {"assignment": assignment, "by": me.name}
                await me.call(f"{monitor.owners[name]}/{system.ASSIGN}", arguments, timeout=2)
        except Error as error:
            if isinstance(error, Refused):  # of any other, its status or its loss says the rest
                self._refusals[name] = str(error)
            await asyncio.sleep(_RETRY)
        finally:
            del self._asking[name]
            self._changed.set()
