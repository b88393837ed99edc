"""The configurator as a component: it takes requests, watches, and acts if it is the first by name."""

import asyncio
import math
from contextlib import ExitStack, closing, suppress

from msgspec.structs import replace

from peis.configurator.acting import Acting
from peis.configurator.explain.affords import affordances
from peis.configurator.model.catalogue import Need
from peis.configurator.model.reports import Affordance
from peis.configurator.model.rules import Rule
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand
from peis.configurator.model.tasks import Request, Requests, Step, Task
from peis.configurator.observe.monitor import Monitor
from peis.configurator.solve.decider import Question
from peis.errors import Error, Refused, suggest
from peis.ontology import conditions
from peis.ontology.types import Type
from peis.runtime import system
from peis.runtime.component.component import Component, action
from peis.runtime.member.table import Table
from peis.space.address import check_address, check_name

_STARTUP = 15.0  # the longest that the first plan waits for devices to start


class Configurator(Component):
    tasks: dict[str, Task] = {}
    types: dict[str, Type] = {}
    rules: dict[str, Rule] = {}
    settings: Settings = Settings()
    file: str = ""
    launch: str = ""

    def setup(self) -> None:
        self._changed = asyncio.Event()
        self._ready = asyncio.Event()
        self._acting: Acting | None = None

    @action
    async def ready(self) -> None:
        """Return once every task has its first report."""
        await self._ready.wait()

    @action
    async def start(
        self, name: str, steps: list[Step] | None = None, priority: int | None = None, caller: str = ""
    ) -> int:
        """Start a known task, or with `steps` a new one. Returns the version of the request.

        With `caller`, the address of a tuple, it stops when that goes, and is as urgent as its owner's tasks.
        """
        await self._ready.wait()
        if caller:
            check_address(caller)
            status, requests = self._monitor.statuses.get(caller.partition("/")[0]), self._requests.current
            served = [requests[each] for each in (status.assignment.tasks if status else ()) if each in requests]
            priority = max((each.task.priority for each in served), default=0) if priority is None else priority
        known = self._requests.current.get(name)
        if steps:
            self._check(name, steps)
        request = known if known and steps else Request(Task(steps), "active") if steps else self._known(name)
        task = replace(request.task, steps=steps or request.task.steps, caller=caller)
        step = request.step if request.wish == "active" and task == request.task else 0
        task = task if priority is None else replace(task, priority=priority)
        return await self._requests.write(name, replace(request, task=task, wish="active", step=step))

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

    @action
    async def affords(self, component: str | None = None) -> list[Affordance]:
        await self._ready.wait()
        if not (self._acting and (decision := self._acting.decider.decision)):
            raise Refused("it is standing by; ask the first configurator by name")
        offers = decision.question.catalogue.offers
        names = {component, self._monitor.device_of(component)} if component else set()
        if component and component not in offers:
            values = {
                value
                for option in decision.question.catalogue.options
                for port in option.functionality.outputs
                for value in port.properties.values()
            }
            if component not in values:
                raise Refused(f'there is no component "{component}".{suggest(component, offers.keys() | values)}')
        return await self.blocking(affordances, decision, self.settings, component, names)

    def _known(self, name: str) -> Request:
        if name not in self._requests.current:
            raise Refused(f'there is no task "{name}".{suggest(name, self._requests.current)}')
        return self._requests.current[name]

    def _check(self, name: str, steps: list[Step]) -> None:
        try:
            check_name(name, "the task's name")
            for step in steps:
                for port in step.want:
                    self._monitor.catalogue.ontology.check(port.type)
                for address, test in step.until.items():
                    check_address(address)
                    conditions.check(test)
        except Error as error:
            raise Refused(str(error)) from None

    async def run(self) -> None:
        node = self.me.node
        with ExitStack() as stack:
            stack.callback(self._ready.clear)
            self._requests = stack.enter_context(closing(Requests(self.me, self._changed.set)))
            self._monitor = stack.enter_context(closing(Monitor(self, self._changed.set)))
            rivals = stack.enter_context(closing(Table(self.me, f"*/{system.TYPES}", object, self._changed.set)))
            stack.callback(self._stand_by)
            self.me.put(system.RULES, self.rules)
            self._in_force: dict[str, Rule] | None = None
            await self._requests.declare(self.tasks, self.file, self.launch)
            await self._monitor.synced()
            await rivals.synced()
            # Planning while devices are still starting would switch things on only to replace them.
            patience = node.now() + _STARTUP
            while self._monitor.starting and node.now() < patience:
                await self._wait(patience)
            self.me.put(system.TYPES, self.types)  # which also marks us as a configurator
            stack.callback(self._resign)
            while True:
                while node.has_overslept:  # what we know is old, and another has acted meanwhile
                    self._stand_by()
                    self._ready.clear()
                    await asyncio.sleep(0.1)
                await self._requests.merge()
                rivals.refresh()
                await self._step(is_first=self.name == min(rivals.by_owner()))
                self._ready.set()
                await self._wait(
                    min(self._monitor.next_look, self._acting.decider.next_look if self._acting else math.inf)
                )

    async def _wait(self, until: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(None if until == math.inf else until - self.me.node.now() + 0.001):
                await self._changed.wait()
        self._changed.clear()

    async def _step(self, is_first: bool) -> None:
        requests = self._requests.current
        by_urgency = sorted(requests.items(), key=lambda item: (-item[1].task.priority, item[1].turn, item[0]))
        active = {
            name: (request, request.task.steps[request.step])
            for name, request in by_urgency
            if request.wish == "active"
        }
        demands = [
            Demand(name, tuple(map(Need.of, step.want)), request.task.priority, f"{request.turn}.{request.step}")
            for name, (request, step) in active.items()
        ]
        # Only a want's properties bear on the catalogue, so most tasks come and go without a new one.
        wants = {need for demand in demands for need in demand.wants if need.properties}
        callers = {name: request.task.caller for name, (request, _) in active.items() if request.task.caller}
        ends = {address for _, step in active.values() for address in step.until}
        situation = await self._monitor.look(wants, ends | {*callers.values()})
        if self._in_force != self._monitor.in_force:
            self._in_force = self._monitor.in_force
            self.me.put(system.IN_FORCE, self._in_force)
        if not is_first or self.me.node.has_overslept:
            self._stand_by()
            return
        for name, caller in callers.items():
            if not self._monitor.watch.latest(caller) and self._requests.current.get(name) is requests[name]:
                self.log.info("stopping %s, as %s no longer asks for it", name, caller.partition("/")[0])
                await self._requests.write(name, replace(requests[name], wish="stopped"))
                await self._step(is_first)
                return
        self._acting = self._acting or Acting(self, self.settings, self._monitor, self._requests, self._changed)
        await self._acting.step(Question(self._monitor.catalogue, situation, demands), requests)

    def _resign(self) -> None:
        if self.me.present:
            self.me.delete(system.TYPES)

    def _stand_by(self) -> None:
        if self._acting:
            self._acting.close()
            self._acting = None
