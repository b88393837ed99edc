"""The configurator as a component: it takes requests, looks whenever anything changes, and acts if it is the first."""

import asyncio
import dataclasses
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress

from msgspec.structs import replace

from peis.configurator.agenda.agenda import Agenda
from peis.configurator.decider import Decider
from peis.configurator.deploy.courier import Courier
from peis.configurator.deploy.deployment import roll_out
from peis.configurator.explain.bulletin import Bulletin
from peis.configurator.explain.forecast import forecast
from peis.configurator.explain.prospects import prospects
from peis.configurator.explain.reporter import Look, Reporter, of_family
from peis.configurator.model.draft import Draft
from peis.configurator.model.observation import Observation, Reliance
from peis.configurator.model.roster import Roster
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand
from peis.configurator.model.tasks import Request, Step, Task
from peis.configurator.observe.observer import Observer
from peis.configurator.observe.obstacles import steadfast_rounds
from peis.configurator.pacing import Pacer
from peis.configurator.record_book import RecordBook
from peis.configurator.requests import Requests
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.decision import Question
from peis.errors import Error, Refused, suggest
from peis.ontology import conditions
from peis.ontology.rules import Rule
from peis.ontology.types import Type
from peis.runtime import system
from peis.runtime.component.component import Component, action, system_action
from peis.runtime.member.lockstep import working
from peis.runtime.member.subscription import Bell
from peis.runtime.reloads import Setup
from peis.runtime.reports import Prospect, Report
from peis.space.address import check_address, check_name

_STARTUP = 15.0  # the longest that the first plan waits for devices to start
_ANSWER = 0.05  # by when a component has usually taken its assignment
_RENEWING = 2.0  # the longest that a reader waits for the reasons of a long queue to be renewed


class Configurator(Component):
    tasks: dict[str, Task] = {}
    types: dict[str, Type] = {}
    rules: dict[str, Rule] = {}
    settings: Settings = Settings()
    steadfast: list[str] = []  # the resources that are never taken from a holder
    file: str = ""
    launch: str = ""

    def setup(self) -> None:
        self._pacer = Pacer(lambda: self.me.node.now())
        self._has_requests = asyncio.Event()
        self._looked = Bell()
        self._ready = asyncio.Event()  # it knows the ecology too
        self._is_outdated = False  # the file has changed since this look began

    @action
    async def ready(self) -> None:
        """Return once every task has its first report, and each that waits says what it waits for now."""
        await self._ready.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(_RENEWING):
                while self._decider.has_old_reasons:
                    self._decider.hurry()
                    await self._looked.wait()

    @action
    async def start(
        self, name: str, steps: list[Step] | None = None, priority: int | None = None, caller: str = ""
    ) -> int:
        """Start a known task, or with `steps` a new one. Returns the version of the request.

        With `caller`, the address of a tuple, it stops when that goes, and is as urgent as its owner's tasks.
        """
        await self._ready.wait()
        self._check(name, steps or [], caller)
        if caller and priority is None:
            priority = self._urgency_of(caller.partition("/")[0])
        request = Request(Task(steps), "active") if steps and name not in self._requests.current else self._known(name)
        request = _started(request, steps, priority, caller)
        if request.task.lacks_values:
            each = request.task.each
            raise Refused(f'"{name}" is a task for each {each}, so a want must have <{each}>. Choose another name.')
        asked = self.me.node.now()
        version = await self._requests.start(name, request)
        self._pacer.note_start(request.task.priority, asked)
        # With no pause in between, or the agenda would take a new priority for an edit, and begin them anew.
        for instance in (instances := self._instances(name)):
            own = self._known(instance)
            if own.template and replace(own.template, priority=request.task.priority) == request.task:
                self._requests.change(instance, _started(replace(own, template=request.task), None, priority, ""))
        if instances:
            await self.me.saving.confirm()
        return version

    @action
    async def stop(self, name: str) -> int:
        """Stop a task, and then wait a little for that to be saved. If it is not, `@unsaved` says why."""
        await self._has_requests.wait()
        version = self._requests.change(name, replace(self._known(name), wish="stopped"))
        self._pacer.press()
        for instance in self._instances(name):
            self._requests.change(instance, replace(self._known(instance), wish="stopped"))
        await self.me.saving.confirm()
        return version

    @action
    async def remove(self, name: str) -> int:
        await self._has_requests.wait()
        if file := self._known(name).file:
            raise Refused(
                f'the task "{name}" is declared in {file}. Remove it there and run `peis reload`, or stop it.'
            )
        version = self._requests.change(name, Request(Task([Step()]), "removed"))
        self._pacer.press()
        self._requests.merge()  # so that one write erases it, if no other configurator has a copy
        await self.me.saving.confirm()
        return version

    @action
    async def affords(self, component: str | None = None) -> list[Prospect]:
        await self._ready.wait()
        if not self._last:
            raise Refused("it is standing by; ask the first configurator by name")
        device = self._observation.census.devices.get(component or "")
        observation, decided = self._last.observation, self._last.decision.allocation
        allocation = Allocation(decided.catalogue, observation.situation, decided.configurations.values())
        return await asyncio.to_thread(prospects, allocation, self.settings, component, device)

    @system_action(system.DECLARE)
    async def _declare(
        self,
        tasks: dict[str, Task],
        types: dict[str, Type],
        rules: dict[str, Rule],
        settings: Settings,
        steadfast: list[str],
        file: str,
    ) -> None:
        """Take a changed file. If we are stopped, it counts from our next run."""
        self.tasks, self.types, self.rules = tasks, types, rules
        self.settings, self.steadfast, self.file = settings, steadfast, file
        if self._has_requests.is_set():
            self._follow_file()
            self._is_outdated = True
            self._ready.clear()
            self._pacer.press()
            await self.me.saving.confirm()

    def _follow_file(self) -> None:
        self.me.put(system.RULES, self.rules)
        if self.name in self._rivals.by_owner():
            self.me.put(system.TYPES, self.types)
        self._decider.reconsider(self.settings)
        self._requests.redeclare(self.tasks, self.file)

    @system_action(system.FORESEE)
    async def _foresee(self, draft: Draft) -> dict[str, Setup]:
        await self._ready.wait()
        if not self._last:
            raise Refused("it is standing by; ask the first configurator by name")
        requests, unheld = dict(self._requests.current), set(self._agenda.unheld)
        observation = self._last.observation.risking(self._records.risks(draft.settings))
        return await asyncio.to_thread(forecast, draft, observation, self._last.decision, requests, unheld)

    def _known(self, name: str) -> Request:
        if name not in self._requests.current:
            raise Refused(f'there is no task "{name}".{suggest(name, self._requests.current)}')
        return self._requests.current[name]

    def _instances(self, name: str) -> list[str]:
        if not self._known(name).task.each:
            return []
        return [own for own, each in self._requests.roster.instances.items() if each.family == name]

    def _urgency_of(self, component: str) -> int:
        status, requests = self._observation.census.statuses.get(component), self._requests.current
        served = [requests[each] for each in (status.assignment.tasks if status else ()) if each in requests]
        return max((each.task.priority for each in served), default=0)

    def _check(self, name: str, steps: list[Step], caller: str) -> None:
        try:
            check_name(name, "the task's name")
            if caller:
                check_address(caller)
            for step in steps:
                if not (step.want or step.set or step.call):
                    raise Refused("a step needs a want, a set or a call")
                for port in step.want:
                    self._observation.catalogue.ontology.check(port.type)
                for address, test in step.until.items():
                    conditions.check_condition(address, test, self._observation.catalogue.ontology)
        except Error as error:
            raise Refused(str(error)) from None

    async def run(self) -> None:
        me, pacer = self.me, self._pacer
        changed = pacer.note_change
        with ExitStack() as stack:
            self._requests = stack.enter_context(closing(Requests(me, changed)))
            self._observer = stack.enter_context(closing(Observer(me, pacer.press)))
            self._records = stack.enter_context(closing(RecordBook(me)))
            self._courier = stack.enter_context(closing(Courier(me, changed)))
            self._rivals = stack.enter_context(closing(me.view(f"*/{system.TYPES}").open(changed)))
            self._agenda = stack.enter_context(closing(Agenda(me, self._requests, self.log, pacer.press)))
            self._decider = Decider(self.settings, me.node.now, changed)
            self._reporter = Reporter()
            self._reports: dict[str, Report] = {}  # the latest of each instance
            self._bulletin = Bulletin(me, self.log)
            self._last: Look | None = None
            self._reliance = Reliance()
            self._demanded: tuple[object, list[Demand]] = None, []
            self._in_force: Mapping[str, Rule] | None = None
            stack.callback(self._resign)
            stack.enter_context(working(me, self._is_deciding))

            me.put(system.RULES, self.rules)
            await self._requests.declare(self.tasks, self.file, self.launch)
            self._follow_file()  # which may have changed meanwhile
            self._has_requests.set()
            await self._observer.synced()
            await self._rivals.synced()
            # Planning while devices are still starting would switch things on only to replace them.
            patience = me.node.now() + _STARTUP
            while self._observer.devices_are_starting and me.node.now() < patience:
                pacer.begin_look()
                await pacer.rest(patience)
            me.put(system.TYPES, self.types)  # which also marks us as a configurator
            while True:
                pacer.begin_look()
                next_look = await self._look()
                self._looked.ring()
                await pacer.rest(min(next_look, self._requests.next_look))

    def _is_deciding(self) -> bool:
        """Tell a replay in lockstep whether we may yet change something for what has happened so far."""
        is_expecting = self._last is not None and self._observer.expects_a_change
        return self._pacer.is_looking or is_expecting or self._decider.is_searching or self._courier.is_asking

    async def _look(self) -> float:
        """Observe, and if it is for us to, solve, deploy and explain. Return when to look again at the latest."""
        node, self._is_outdated = self.me.node, False
        self._requests.merge()
        roster = self._requests.roster
        observation = await self._observe(roster)
        if node.has_overslept:
            return self._catch_up()
        if self.name != min(self._rivals.by_owner()):
            self._stand_by()
            self._note_ready()
            return observation.next_look
        if self._stop_orphans(roster, observation):
            return observation.now
        requests = self._agenda.review(roster, observation)
        self._agenda.keep_chores(self._requests.current if requests is None else requests)
        if requests is None:
            return observation.now

        demands = self._demands(roster, requests, observation)
        question = Question.of(observation.catalogue, observation.situation, demands)
        deployed = {name: status.assignment for name, status in observation.census.stirring.items()}
        decision = await self._decider.decide(question, deployed)
        if node.has_overslept:
            return self._catch_up()
        rollout = roll_out(observation, decision)
        unready = {**rollout.unready, **self._courier.deliver(rollout.steps, observation.census)}
        if rollout.steps:
            await asyncio.sleep(0)  # they go out before anything is reported
        if node.replay_time is not None:  # which must not depend on how long it takes
            self._decider.hurry()
        next_look = min(observation.next_look, self._decider.search_on(self._courier.is_asking))

        look = self._last = Look(observation, decision, self._decider.explanations(), unready)
        self._bulletin.keep_only(requests)
        with_same = {name: request for name, request in roster.with_same.items() if name in requests}
        await self._agenda.choose_same(with_same, decision, self.settings)
        await self._report(roster, requests, look)
        self._note_ready()

        relied, self._reliance = self._reliance, dataclasses.replace(decision.reliance, unready=unready)
        if self._reliance.is_timed_like(relied):
            return next_look
        # Other clocks must start. Each answer brings a look, and one before that would only slow the components down.
        return min(next_look, observation.now + (_ANSWER if self._courier.is_asking else 0))

    def _note_ready(self) -> None:
        if not self._is_outdated:
            self._ready.set()

    async def _report(self, roster: Roster, requests: Mapping[str, Request], look: Look) -> None:
        """End the steps and tasks that are over, and publish where the rest stand."""
        agenda = self._agenda
        reports = self._reports = {name: self._reports[name] for name in self._reports.keys() & roster.instances}
        for name, (report, has_ended) in self._reporter.standings(requests, look, agenda.held_back).items():
            request = requests[name]
            reports[name] = report = agenda.standing(name, request, report, look.observation)
            step, chore = request.task.steps[request.step], agenda.chore(name)
            is_worked = not (step.set or step.call) or bool(chore and chore.is_done)
            has_raised = report.state == "failed" and request.is_running and request.task.otherwise
            if self._requests.current.get(name) is not request:
                await self._bulletin.publish(report)
            elif failure := (chore and chore.failure) or (report.obstacle if has_raised else None):
                agenda.fail(name, request, failure)
            elif has_ended and is_worked and name not in agenda.unheld:
                await self._requests.advance(name, request)
            else:
                await self._bulletin.publish(report)
        for name, request in roster.families.items():
            instances = [reports[own] for own in agenda.instances.get(name, ()) if own in reports]
            await self._bulletin.publish(of_family(name, request, instances))

    def _demands(self, roster: Roster, counted: Mapping[str, Request], observation: Observation) -> list[Demand]:
        holding, unheld = steadfast_rounds(self.steadfast, observation.census), self._agenda.unheld.keys()
        grounds = roster, observation.catalogue, holding, set(unheld)
        if grounds != self._demanded[0]:
            needs = observation.catalogue.with_implied
            demands = [
                Demand(name, needs(each.needs), each.task.priority, each.round, (name, each.round) in holding)
                for name, each in roster.running.items()
                if each.needs and name in counted and not (each.awaits_choice or name in unheld)
            ]
            self._demanded = grounds, demands
        return self._demanded[1]

    async def _observe(self, roster: Roster) -> Observation:
        watched = {request.task.caller for request in roster.called.values() if request.is_running}
        observation = await self._observer.look(roster.wants, roster.conditions, watched, self._reliance)
        self._observation = observation = self._records.review(observation, self._reliance, self.settings)
        if observation.in_force is not self._in_force:
            self._in_force = observation.in_force
            self.me.put(system.IN_FORCE, observation.in_force)
        return observation

    def _stop_orphans(self, roster: Roster, observation: Observation) -> bool:
        """Stop the tasks whose callers no longer ask for them, and tell whether there were any."""
        orphans = {
            name: request
            for name, request in roster.called.items()
            if request.task.caller not in observation.readings.values and self._requests.current.get(name) is request
        }
        for name, request in orphans.items():
            self.log.info("stopping %s, as %s no longer asks for it", name, request.task.caller.partition("/")[0])
            self._requests.change(name, replace(request, wish="stopped"))
        return bool(orphans)

    def _catch_up(self) -> float:
        """After a pause, what we know is old, and another may have acted meanwhile."""
        self._ready.clear()
        self._records.pause()
        self._forget_decisions()
        return self.me.node.caught_up_at

    def _stand_by(self) -> None:
        self._forget_decisions()
        self._reporter = Reporter()
        self._bulletin.keep_only({})

    def _forget_decisions(self) -> None:
        self._agenda.pause()
        self._courier.close()
        self._decider.close()
        self._decider = Decider(self.settings, self.me.node.now, self._pacer.note_change)
        self._last = None
        self._reliance = Reliance()

    def _resign(self) -> None:
        self._has_requests.clear()
        self._ready.clear()
        self._stand_by()
        if self.me.present:
            self.me.delete(system.TYPES)


def _started(request: Request, steps: list[Step] | None, priority: int | None, caller: str) -> Request:
    task = replace(request.task, steps=steps or request.task.steps, caller=caller)
    goes_on = request.wish == "active" and task == request.task
    task = task if priority is None else replace(task, priority=priority)
    if goes_on:
        return replace(request, task=task)
    request = replace(request, task=task, step=0)
    is_armed = task.during or (task.each and task.at)
    request = replace(request, wish="armed") if is_armed else request.begun(time.time())
    return replace(request, due=time.time()) if task.at else request  # what it missed while stopped is over
