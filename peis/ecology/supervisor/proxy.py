"""Stands in for a program that is no peis Component: advertises for it, starts it, and hands it its links."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from peis.ecology.file.declaration import Declaration, Ecology
from peis.errors import Error, Refused
from peis.ontology.types import Ontology
from peis.runtime import system
from peis.runtime.component.component import Component
from peis.runtime.component.ports import Input
from peis.runtime.component.runner import Runner
from peis.runtime.groups import task_group
from peis.runtime.member.join import join
from peis.runtime.system import Advert

_STARTUP = 5.0

Program = Callable[[], Awaitable[None]]


class Proxy(Component):
    """Its inputs are linked like any other's, so the program is stopped by the same rules."""

    def __init__(self, declared: Declaration, program: Program | None) -> None:
        super().__init__()
        self._program = program
        for port in declared.functionality.inputs:
            self.add(port.key, Input(port.type))
        self._outputs = [f"{system.EMITS}/{p.key}" if p.event else p.key for p in declared.functionality.outputs]

    async def serve(self, declared: Declaration, ecology: Ecology, ontology: Ontology) -> None:
        async with join(declared.name + system.PROXY, ecology=ecology.name, listed=False) as me:
            advert = Advert(declared.name, declared.functionality, self._program is None, ecology.templates)
            self._runner = Runner(self, me, advert, ontology, declared.links)
            await self._runner.serve()

    async def run(self) -> None:
        try:
            async with task_group() as group:
                duties = [self._hand_over(), self._drain(), self._await_ears(), *map(self._follow, self._outputs)]
                tasks = [group.create_task(duty) for duty in duties]
                await (self._program() if self._program else asyncio.Future())
                for task in tasks:
                    task.cancel()
        finally:
            self._runner.note_listening(False)
            if not self._program and self.me.present:
                await self._assign(system.Assignment())

    async def _hand_over(self) -> None:
        """Pass our assignment on whenever it changes or the program joins."""
        changed = asyncio.Event()
        addresses = f"{self.name}/{system.MEMBER}", f"{self.me.name}/{system.STATUS}"
        subscriptions = [self.me.subscribe(address).open(changed.set) for address in addresses]
        try:
            while True:
                changed.clear()
                await self._assign(self._runner.assignment)
                await changed.wait()
        finally:
            for subscription in subscriptions:
                subscription.close()

    async def _assign(self, assignment: system.Assignment) -> None:
        if self.name in self.me.node.space.directory.holders:
            try:
                await self.me.call(f"{self.name}/{system.ASSIGN}", {"assignment": assignment}, timeout=2)
            except Refused as error:
                self.log.warning("%s", error)
            except Error:
                pass  # it is leaving; if it comes back, it is told again

    async def _await_ears(self) -> None:
        """Hold sources of events back until the program has subscribed. Only `Member.input` says when that is."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_STARTUP):
                for key in self._runner.assignment.events:
                    await self.me.get(f"{self.name}/{system.LISTENING}/{key}")
        self._runner.note_listening(True)

    async def _drain(self) -> None:
        async for _ in self.updates():
            pass

    async def _follow(self, key: str) -> None:
        async with self.me.subscribe(f"{self.name}/{key}", lossy=True) as updates:
            async for update in updates:
                self._runner.note_output(key, not update.deleted)
