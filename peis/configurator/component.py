"""The configurator as a component: look, plan, deploy and report, whenever anything changes."""

import asyncio
import math
from contextlib import ExitStack, closing, suppress

from msgspec.structs import replace

from peis.configurator import deploy, explain, narrate
from peis.configurator.explain import Explanation
from peis.configurator.ground import Catalogue
from peis.configurator.monitor import Monitor
from peis.configurator.planner import Configuration, Planner, Situation
from peis.configurator.tasks import Report, Request, Requests, Task
from peis.errors import Error, Refused, suggest
from peis.ontology.functionality import Port
from peis.ontology.types import Type
from peis.runtime import system
from peis.runtime.component import Component, action
from peis.runtime.system import Assignment
from peis.runtime.table import Table
from peis.space.address import check_name

_STARTUP = 15.0  # the longest that the first plan waits for devices to start
_RETRY = 0.5

Plans = dict[str, tuple[Configuration | None, Explanation]]


class Configurator(Component):
    tasks: dict[str, Task] = {}
    types: dict[str, Type] = {}
    file: str = ""
    launch: str = ""

    def setup(self) -> None:
        self._changed = asyncio.Event()
        self._ready = asyncio.Event()
        self._reports: dict[str, Report] = {}
        self._told: dict[str, Report] = {}
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._planned_for: object = None
        self._plans: Plans = {}
        self._desired: dict[str, Assignment] = {}

    @action
    async def ready(self) -> None:
        """Return once every task has its first report."""
        await self._ready.wait()

    @action
    async def start(self, name: str, want: list[Port] | None = None, priority: int | None = None) -> int:
        """Start a known task, or with `want` a new one. Returns the version of the request."""
        await self._ready.wait()
        known = self._requests.current.get(name)
        if want:
            try:
                check_name(name, "the task's name")
                for port in want:
                    self._monitor.catalogue.ontology.check(port.type)
            except Error as error:
                raise Refused(str(error)) from None
            request = replace(known, task=replace(known.task, want=want)) if known else Request(Task(want), "active")
        else:
            request = self._known(name)
        if priority is not None:
            request = replace(request, task=replace(request.task, priority=priority))
        return await self._requests.write(name, replace(request, wish="active"))

    @action
    async def stop(self, name: str) -> int:
        await self._ready.wait()
        return await self._requests.write(name, replace(self._known(name), wish="stopped"))

    @action
    async def remove(self, name: str) -> int:
        await self._ready.wait()
        if (request := self._known(name)).file:
            raise Refused(f'the task "{name}" is declared in {request.file}. Remove it there, or stop it.')
        return await self._requests.write(name, replace(request, wish="removed"))

    def _known(self, name: str) -> Request:
        if name not in self._requests.current:
            raise Refused(f'there is no task "{name}".{suggest(name, self._requests.current)}')
        return self._requests.current[name]

    async def run(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._stand_by)
            stack.callback(self._ready.clear)
            self._requests = stack.enter_context(closing(Requests(self.me, self._changed.set)))
            self._monitor = stack.enter_context(closing(Monitor(self.me, self._changed.set)))
            rivals = stack.enter_context(closing(Table(self.me, f"*/{system.TYPES}", object, self._changed.set)))
            await self._requests.declare(self.tasks, self.file, self.launch)
            await self._monitor.synced()
            await rivals.synced()
            # Planning while devices are still starting would switch things on only to replace them.
            patience = self.me.node.now() + _STARTUP
            while self._monitor.starting and self.me.node.now() < patience:
                await self._wait(patience)
            self.me.put(system.TYPES, self.types)  # which also marks us as a configurator
            stack.callback(self._resign)
            while True:
                await self._requests.merge()
                rivals.refresh()
                await self._step(acting=self.name == min(rivals.by_owner()))
                self._ready.set()
                await self._wait(self._monitor.next_look)

    async def _wait(self, until: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(None if until == math.inf else until - self.me.node.now() + 0.001):
                await self._changed.wait()
        self._changed.clear()

    async def _step(self, acting: bool) -> None:
        requests, monitor = self._requests.current, self._monitor
        by_urgency = sorted(requests.items(), key=lambda item: (-item[1].task.priority, item[1].turn, item[0]))
        active = {name: request.task.want for name, request in by_urgency if request.wish == "active"}
        situation = await monitor.look([want for wants in active.values() for want in wants])
        if not acting:
            self._stand_by()
            return
        if (problem := (monitor.catalogue, situation, list(active.items()))) != self._planned_for:
            self._plans, self._desired = await self.blocking(_plan_all, monitor.catalogue, situation, active)
            self._planned_for = problem
            configurations = [configuration for configuration, _ in self._plans.values() if configuration]
            monitor.expected = {
                source.address
                for configuration in configurations
                for option, sources in configuration.links.items()
                for key, source in sources.items()
                if key in option.needs
            }
            self._changed.set()  # look again, with what is now expected

        functionalities = {name: advert.functionality for name, advert in monitor.adverts.items()}
        for name, assignment in deploy.next_steps(self._desired, monitor.statuses, functionalities).items():
            if name not in self._asking:
                self._asking[name] = asyncio.create_task(self._ask(name, monitor.owners[name], assignment))
        for name in self._reports.keys() - requests.keys():
            self._withdraw(name)
        for name, request in requests.items():
            report = self._report(name, request)
            if report.state == "done" and request.wish == "active":
                if self._requests.current.get(name) is request:
                    await self._requests.write(name, replace(request, wish="done", launch=self.launch))
            else:
                await self._publish(report)

    async def _ask(self, name: str, owner: str, assignment: Assignment) -> None:
        try:
            await self.me.call(f"{owner}/{system.ASSIGN}", {"assignment": assignment, "by": self.name}, timeout=2)
        except Error as error:
            self.log.debug("%s", error)  # its status, or its loss, says the rest
            await asyncio.sleep(_RETRY)
        finally:
            self._asking.pop(name, None)
            self._changed.set()

    def _resign(self) -> None:
        if self.me.present:
            self.me.delete(system.TYPES)

    def _stand_by(self) -> None:
        for task in self._asking.values():
            task.cancel()
        self._asking.clear()
        self._planned_for = None
        for name in list(self._reports) if self.me.present else ():
            self._withdraw(name)

    def _withdraw(self, name: str) -> None:
        del self._reports[name]
        self._told.pop(name, None)
        self.me.delete(f"{system.TASK}/{name}")

    def _report(self, name: str, request: Request) -> Report:
        statuses = self._monitor.statuses
        if request.wish != "active":
            releasing = any(name in s.assignment.tasks or s.state == "stopping" for s in statuses.values())
            return Report(name, "done" if request.wish == "done" else "stopped", request.version, settling=releasing)
        configuration, explanation = self._plans[name]
        alternatives = explanation.alternatives
        report = Report(name, "waiting", request.version, reason=explanation.summary, alternatives=alternatives)
        if configuration is None:
            raised = alternatives and all(each.reason.startswith("failed") for each in alternatives)
            return replace(report, state="failed") if raised and explanation.is_about_a_want else report

        report = configuration.described(report)
        names = report.components
        if any(statuses[each].assignment != self._desired[each] for each in names):
            working = all(statuses[goal.option.name].state == "running" for goal in configuration.goals)
            before = self._reports.get(name)
            if working and before and before.state == "running":
                return replace(before, version=request.version)  # the old wiring serves until the new takes over
            return replace(report, reason="its components are starting", settling=True)
        if all(statuses[goal.option.name].state == "done" for goal in configuration.goals):
            return replace(report, state="done")
        for each in names:
            if statuses[each].state not in ("running", "done"):
                reason = f"{each} is {statuses[each].state}: {statuses[each].reason}".removesuffix(": ")
                return replace(report, reason=reason, settling=self._monitor.suspects.isdisjoint(report.links.values()))
        return replace(report, state="running")

    async def _publish(self, report: Report) -> None:
        if self._reports.get(report.name) == report:
            return
        self._reports[report.name] = report
        now, lost_at = self.me.node.now(), self._monitor.lost_at
        lost = {each.name: now - lost_at[each.name] for each in report.alternatives if each.name in lost_at}
        self.me.put(f"{system.TASK}/{report.name}", replace(report, lost=lost))
        if not report.settling:
            if lines := narrate.news(self._told.get(report.name), report):
                self.log.info("%s", "\n".join(lines))
                await self.me.emit(system.DECISION, {"task": report.name, "text": "\n".join(lines)})
            self._told[report.name] = report


def _plan_all(
    catalogue: Catalogue, situation: Situation, tasks: dict[str, list[Port]]
) -> tuple[Plans, dict[str, Assignment]]:
    planner = Planner(catalogue, situation)
    plans: Plans = {}
    for name, wants in tasks.items():
        if configuration := planner.plan(name, wants):
            plans[name] = configuration, explain.why_not_others(planner, wants, configuration)
        else:
            plans[name] = None, explain.why_waiting(planner, wants)
    return plans, planner.assignments()
