"""Carries out the `set` and `call` of one step of one task."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from peis.configurator.model.observation import Observation
from peis.configurator.model.tasks import Step
from peis.errors import Error
from peis.ontology.conditions import shows, spell
from peis.reasons import Kind, Reason, because
from peis.runtime import backoff
from peis.runtime.groups import task_group
from peis.runtime.member.calls import request
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Bell
from peis.runtime.member.trail import as_asker
from peis.runtime.redaction import shown
from peis.space import values
from peis.space.spelling import resolve, with_owners
from peis.space.wire import Outcome

_LONGEST_CALL = 7 * 86400.0  # a task's `within` is what bounds it
_SETS = ""  # stands among the calls for all the sets, once they are done


class Chore:
    """The sets come first, together. Then the calls run in their order."""

    def __init__(
        self,
        me: Member,
        task: str,
        step: Step,
        observation: Observation,
        mark: Callable[[str, bool], Awaitable[None]],
        calls: dict[str, bool],
        deadline: float,
        changed: Callable[[], None],
    ) -> None:
        """`calls` says of each that was begun whether it returned, and `mark` saves that."""
        self._me, self._name, self._step, self._mark, self._changed = me, task, step, mark, changed
        self._sender = me.sender._replace(who=as_asker(task))
        self._observation, self._looked = observation, Bell()
        self._deadline = deadline  # a time of day
        self._waits: dict[str, Reason] = {}
        self.is_done = False
        self.failure: Reason | None = None
        self._task = asyncio.create_task(self._run(dict(calls)))

    @property
    def why(self) -> Reason | None:
        """What it waits for."""
        return next(iter(self._waits.values()), None)

    def observe(self, observation: Observation) -> None:
        self._observation = observation
        self._looked.ring()

    def cancel(self) -> None:
        self._task.cancel()

    async def _run(self, calls: dict[str, bool]) -> None:
        try:
            if not calls:
                async with task_group() as group:
                    for address, value in self._step.set.items():
                        group.create_task(self._set(address, value))
                if self._step.set:
                    await self._mark(_SETS, True)
            for address, arguments in self._step.call.items():
                if address not in calls:
                    await self._call(address, arguments)
                elif not calls[address]:
                    raise Error(f"{address} may or may not have happened: its configurator stopped during the call")
            self.is_done = True
        except Error as error:
            self.failure = because(Kind.REFUSED, detail=error)
        self._changed()

    async def _set(self, typed: str, value: Any) -> None:
        me, tries = self._me, 0
        async with me.view() as view:
            while True:
                address = self._resolve(typed)
                view.follow([address])
                await view.synced()
                await self._in_time()
                if hindrance := self._hindrance(address, is_set=True):
                    self._hold_back(typed, hindrance, value, is_set=True)
                    await self._looked.wait()
                    continue
                pause = backoff.after_command(tries, was_sent=True)
                try:
                    await request(self._sender, address, value, backoff.TO_FOLLOW, [self._name], is_set=True)
                    why = because(Kind.IGNORED, address=address, value=spell(shown(address, value)))
                except Error as error:
                    why, pause = because(Kind.REFUSED, detail=error), backoff.after_command(tries, was_sent=False)
                    self._note(typed, why)
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await view.until(lambda address=address: shows(view.get(address), value))  # type: ignore[misc]
                    return self._note(typed, None)
                self._note(typed, why)
                tries += 1

    async def _call(self, typed: str, arguments: Any) -> None:
        while hindrance := self._hindrance(self._resolve(typed), is_set=False):
            self._hold_back(typed, hindrance, arguments, is_set=False)
            await self._looked.wait()
        self._note(typed, None)
        await self._in_time()
        await self._mark(typed, False)
        await request(self._sender, self._resolve(typed), arguments, _LONGEST_CALL, [self._name])
        await self._mark(typed, True)

    async def _in_time(self) -> None:
        """After a freeze our own timer may fire first. The configurator must look, and so cancel us, before we send."""
        while self._me.node.has_overslept or time.time() >= self._deadline:
            self._changed()
            await self._looked.wait()

    def _resolve(self, typed: str) -> str:
        return resolve(typed, with_owners(typed, self._observation.census.devices))

    def _hindrance(self, address: str, is_set: bool) -> Reason | None:
        """Say why nothing should be sent yet. A call has only one try, so it waits for what it can foresee."""
        observation = self._observation
        owner, _, key = address.partition("/")
        census, ontology = observation.census, observation.catalogue.ontology
        if owner not in census.devices:
            return because(Kind.NOT_JOINED, name=owner)
        if owner not in census.statuses:
            return None
        status, functionality = census.statuses[owner], census.adverts[owner].functionality
        if status.outage:
            return because(Kind.OUT_OF_REACH, name=owner, detail=status.outage)
        if functionality.uses and status.assignment.tasks and self._name not in status.assignment.tasks:
            return because(Kind.BOOKED, name=owner, task=status.assignment.tasks[0])
        outputs = [port.bind(status.bound) for port in functionality.outputs if port.key == key or not is_set]
        for name, rule in observation.in_force.items():
            for port in rule.forbid if owner not in rule.exempt else ():
                if any(output.fits(port, ontology) for output in outputs):
                    return because(Kind.FORBIDDEN, rule=name, port=port)
        return None

    def _hold_back(self, typed: str, why: Reason, value: Any, is_set: bool) -> None:
        if self._waits.get(typed) != why:
            asked = self._resolve(typed), is_set, values.encode(value)
            self._me.trail.note_request(self._sender.who, *asked, Outcome.REFUSED, str(why), self._me.node.now())
        self._note(typed, why)

    def _note(self, address: str, why: Reason | None) -> None:
        if self._waits.get(address) != why:
            self._waits.pop(address, None)
            self._waits |= {address: why} if why else {}
            self._changed()
