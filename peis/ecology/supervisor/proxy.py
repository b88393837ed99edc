"""Stands in for a program that is no peis Component: advertises for it, starts it, and hands it its links."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from peis.ecology.file.declaration import Declaration
from peis.errors import Error, Refused
from peis.runtime import system
from peis.runtime.component.commands import Command, Commands, Wishing
from peis.runtime.component.component import Component
from peis.runtime.component.component import declared as ports_of
from peis.runtime.component.inlets import Inlet, Input
from peis.runtime.component.inputs import Inputs
from peis.runtime.groups import task_group
from peis.runtime.member.lockstep import working

_STARTUP = 5.0
_RETRY = 0.5

Program = Callable[[], Awaitable[None]]


class Proxy(Component):
    """Its inputs are linked like any other's, so the program is stopped by the same rules."""

    def __init__(self, declared: Declaration, program: Program | None) -> None:
        super().__init__()
        self._program = program
        self._peis_stands_in = "program" if program else "member"
        for port in declared.functionality.inputs:
            kinds = (Command, Commands) if port.command else (Input, Inputs)
            self.add(port.key, kinds[port.many](port.type))
        self._outputs = [f"{system.EMITS}/{p.key}" if p.event else p.key for p in declared.functionality.outputs]

    async def run(self) -> None:
        try:
            async with task_group() as group:
                duties = [self._hand_over(), self._drain(), self._await_ears(), *map(self._follow, self._outputs)]
                duties += map(self._pass_on, ports_of(self, Wishing))
                tasks = [group.create_task(duty) for duty in duties]
                await (self._program() if self._program else asyncio.Future())
                for task in tasks:
                    task.cancel()
        finally:
            self._peis_runner.note_listening(False)
            if not self._program and self.me.present:
                await self._assign(system.Assignment())

    async def _hand_over(self) -> None:
        """Pass our assignment on whenever it changes or the program joins."""
        async with self.me.view(f"{self.name}/{system.MEMBER}", f"{self.me.name}/{system.STATUS}") as changes:
            async for _ in changes:
                while not await self._assign(self._peis_runner.assignment):
                    await asyncio.sleep(_RETRY)

    async def _assign(self, assignment: system.Assignment) -> bool:
        """Return False if it is there, and may not have heard."""
        try:
            if self.name in self.me.node.space.directory.holders:
                await self.me.call(f"{self.name}/{system.ASSIGN}", {"assignment": assignment}, timeout=2)
        except Refused as error:
            self.log.warning("%s", error)
        except Error:
            return False
        return True

    async def _await_ears(self) -> None:
        """Hold sources of events back until the program has subscribed. Only `Member.input` says when that is."""
        deadline = asyncio.get_running_loop().time() + _STARTUP
        await self._await_listening(self._peis_runner.assignment.events, deadline)
        self._peis_runner.note_listening(True)
        # A replay in lockstep holds state back too, so that the program gets every value.
        with working(self.me):
            linked = [each.key for each in ports_of(self, Inlet) if each.sources and not each.port.command]
            await self._await_listening(linked, deadline)

    async def _await_listening(self, inputs: list[str], deadline: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                for key in inputs:
                    await self.me.get(f"{self.name}/{system.LISTENING}/{key}")

    async def _pass_on(self, command: Wishing) -> None:
        """A program's wish is ours for as long as the program answers."""
        async with self.me.subscribe(f"{self.name}/{system.COMMAND}/{command.key}", lossy=True) as wishes:
            async for wish in wishes:
                if wish.deleted:
                    command.release()
                    command.hold(is_new_run=True)
                    continue
                try:
                    await command.set(wish.value)
                except Error as error:
                    self.log.warning("%s", error)

    async def _drain(self) -> None:
        async for _ in self.updates():
            pass

    async def _follow(self, key: str) -> None:
        async with self.me.subscribe(f"{self.name}/{key}", lossy=True) as updates:
            async for update in updates:
                self._peis_runner.outlets.note(key, not update.deleted)
