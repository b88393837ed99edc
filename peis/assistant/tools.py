"""What an assistant can ask. Each method's docstring is what the assistant reads of it."""

from typing import Annotated, Any

from pydantic import Field

from peis.assistant.answers import page, value_of
from peis.assistant.discretion import Discretion
from peis.configurator.explain import narrate
from peis.console.access.desk import Desk
from peis.console.access.sight import CONFIGURATOR
from peis.console.access.visitor import Forbidden
from peis.errors import NotFound, suggest
from peis.operate import commands
from peis.runtime import system
from peis.runtime.member.subscription import Tuple
from peis.runtime.reports import Report
from peis.space.address import check_name, check_pattern
from peis.space.spelling import resolve

Address = Annotated[str, Field(max_length=1024, description="COMPONENT/KEY")]
Name = Annotated[str, Field(max_length=1024)]
Skip = Annotated[int, Field(ge=0, description="The rows to leave out, to read on where an answer ended.")]
Words = Annotated[str, Field(max_length=200, description="List only rows that have all of these words.")]


class Tools:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._me, self._overview = desk, desk.me, desk.overview
        self._discretion = Discretion(desk.me.may_read, has_role=desk.token.role is not None)

    async def affords(self, about: Words = "", skip: Skip = 0) -> Any:
        """List what the ecology affords you. Start here.

        A row is either an output, with its type and room and whether you may read and set it, or a task. An output
        of an idle component has a value only while a task needs it.
        """
        desk, me = self._desk, self._me
        rows: list[dict[str, Any]] = []
        for address, port in sorted((await self._overview.settled(self._overview.outputs)).items()):
            rights = {"read": me.may_read(address), "set": port.writable and desk.may_set(address)}
            if may := [verb for verb, is_allowed in rights.items() if is_allowed]:
                row = {"address": address, "type": port.type, "properties": port.properties, "may": may}
                rows.append(row | {"is_event": True} if port.event else row)
        for report, _ in await self._overview.settled(self._overview.reports):
            may = ["why", "start_task", "stop_task"] if desk.may_start(report.name) else ["why"]
            row = {"task": report.name, "state": report.state, "wants": report.wants, "commands": report.commands}
            rows.append(row | {"may": may})
        rows.sort(key=lambda row: "task" not in row)
        words = about.lower().split()
        return page([row for row in rows if all(word in str([*row.values()]).lower() for word in words)], skip)

    async def prospects(self, skip: Skip = 0) -> Any:
        """List what components could provide together now, with the cost, and the tasks that would have to give way."""
        found = await self._desk.prospects(None)
        return page(
            found, skip, lambda p: {"output": p.output, "cost": p.cost, "components": p.components, "busy": p.busy}
        )

    async def describe(self, component: Name, skip: Skip = 0) -> Any:
        """List the tuples of a component that you may set and the actions that you may call, with JSON Schemas."""
        known = await self._overview.settled(self._overview.members)
        name = resolve(component, known)
        check_name(name, "the component's name")
        if name not in known:
            self._desk.check_reading(f"{name}/{system.MEMBER}", f"anything of {name}")
            raise NotFound(f'there is no component "{name}".{suggest(name, known)}')
        interface, desk = await commands.describe(self._me, name), self._desk
        rows = [
            {verb: f"{name}/{key}", "schema": schema}
            for verb, schemas, may in (
                ("set", interface.writable, desk.may_set),
                ("call", interface.actions, desk.may_call),
            )
            for key, schema in schemas.items()
            if may(f"{name}/{key}")
        ]
        return page(rows, skip)

    async def read(self, pattern: Name, skip: Skip = 0) -> Any:
        """Read the present values at an address, COMPONENT/KEY, or at a pattern.

        In a pattern, * stands for one level and ** for any number, as in `lamp/**`. Each value comes with its age in
        seconds. Images and other large values are only described, and events have no present value.
        """
        self._check_ordinary("read", pattern)
        meant = await commands.readable(self._me, pattern)
        check_pattern(meant)
        found = [each for each in await self._me.find(meant) if not each.key.startswith("@")]
        if not found and "*" not in meant:
            self._desk.check_reading(meant, pattern)
            outputs = await self._overview.settled(self._overview.outputs)
            if meant in outputs:
                raise NotFound(
                    f"{meant} has no value now, so it is unknown. Its component may be idle or out of reach."
                )
            raise NotFound(f"there is no tuple {meant}.{suggest(meant, filter(self._me.may_read, outputs))}")
        return page(found, skip, _row)

    async def why(self, task: Name, skip: Skip = 0) -> Any:
        """Say where a task stands: what it uses and why not the alternatives, or what it lacks, and what changed."""
        self._desk.check_reading(f"{CONFIGURATOR}/{system.TASK}/{task}", f"the task {task}")
        report = self._discretion.report(await self._me.tasks.report(task))
        return {"state": report.state} | page(narrate.why(report), skip)

    async def start_task(self, task: Name) -> Any:
        """Start a task that `affords` lists. If it cannot run yet, it waits and then starts by itself."""
        return self._standing(await self._desk.start_task(task))

    async def stop_task(self, task: Name) -> Any:
        """Stop a task, whoever started it."""
        unsaved = await self._desk.stop_task(task)
        standing = self._standing(await commands.outcome(self._me, task))
        return standing | {"warning": "the stop is not saved, so a restart would undo it"} if unsaved else standing

    async def set(self, address: Address, value: Any) -> Any:
        """Ask a component to change a writable tuple, such as a lamp's state. Read it to see the effect."""
        self._check_ordinary("set", address)
        await self._desk.set(address, value)
        return {"accepted": address}

    async def call(self, address: Address, arguments: dict[str, Any] | None = None) -> Any:
        """Run an action that `describe` lists, and return its reply. It is cancelled after 30 s."""
        self._check_ordinary("call", address)
        return {"reply": value_of(address, await self._desk.call(address, arguments, timeout=30))}

    def _standing(self, report: Report) -> dict[str, Any]:
        return {"state": report.state} | page(narrate.standing(self._discretion.report(report)), 0)

    def _check_ordinary(self, verb: str, address: str) -> None:
        """Logs, settings and tasks' arguments may hold secrets, so not even a role that names them gives them."""
        if "/@" in address:
            refusal = Forbidden(f"an assistant may not {verb} a system tuple, such as {address}")
            self._me.note_refusal(verb, address, refusal)
            raise refusal


def _row(update: Tuple) -> dict[str, Any]:
    return {"address": update.address, "value": value_of(update.address, update.value), "age": round(update.age, 1)}
