"""One token's way to the ecology, for its pages and its API calls alike."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from peis.console.access.roll import Lost, Roll
from peis.console.access.sight import Sight
from peis.console.access.tokens import Token
from peis.console.access.visitor import Forbidden, Visitor, VisitorsOverview
from peis.errors import Error, NotFound, OutcomeUnknown, Refused
from peis.ontology.functionality import Port
from peis.operate import commands, reload
from peis.reasons import Reason
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.tasks import Want
from peis.runtime.reloads import Reloaded
from peis.runtime.reports import Prospect, Report
from peis.runtime.rights.role import Role
from peis.runtime.system import Advert, Verb


class ReadOnly(Error):
    pass


class Desk:
    """The `may_` methods only choose which buttons to draw, and how to word a refusal. Owners enforce the role."""

    def __init__(self, console: Member, roll: Roll, token: Token, read_only: bool, is_demo: bool) -> None:
        self.token = token
        self._roll = roll
        self.reloads = 0  # each of which outdates a preview
        self.read_only = read_only
        self.is_demo = is_demo
        self.me = Visitor(console, token.name, None if token.role is None else Sight(Role(token.role), {}))
        self.overview = VisitorsOverview(self.me)
        self.opened = asyncio.Event()
        self.closed = asyncio.Event()
        self._under_way: dict[asyncio.Timeout, Callable[[], bool]] = {}
        self.task = asyncio.create_task(self._run(console))

    @property
    def role(self) -> Role | None:
        return self.me.sight.role if self.me.sight else None

    def close(self) -> None:
        self.closed.set()
        self.me.dismiss()
        self._take_effect()
        self.task.cancel()

    async def _run(self, console: Member) -> None:
        try:
            async with self.overview:
                if self.token.role is not None:
                    await self._follow(console, self.token.role)
                self.opened.set()
                await self.closed.wait()
        finally:
            self.opened.set()
            self.close()  # so that a fault here leaves no token with rights that nothing keeps up to date

    async def _follow(self, console: Member, role: str) -> None:
        async with console.view(f"*/{system.FUNCTIONALITY}", type=Advert) as adverts, asyncio.TaskGroup() as group:

            async def review_on(changes: Any) -> None:
                async for _ in changes:
                    self._review(Sight(console.roles[role], adverts.by_owner()))
                    self.opened.set()

            await console.roles.synced()
            group.create_task(review_on(console.roles))
            group.create_task(review_on(adverts))

    def _review(self, sight: Sight) -> None:
        earlier, self.me.sight = self.me.sight, sight
        if earlier and (earlier.role, earlier.covered) != (sight.role, sight.covered):
            self._take_effect()

    def _take_effect(self) -> None:
        """Drop what was read under other rights, and cancel each command that has lost its right."""
        self.overview.forget()
        for interruption, is_allowed in list(self._under_way.items()):
            if not is_allowed():
                del self._under_way[interruption]
                interruption.reschedule(0)

    def may_operate(self) -> bool:
        """No role may stop a component, make up a task or use force."""
        return self._allows(lambda _: False)

    def may_set(self, address: str) -> bool:
        return self._allows(lambda sight: sight.may_set(address))

    def may_call(self, address: str) -> bool:
        return self._allows(lambda sight: sight.may_call(address))

    def may_start(self, task: str) -> bool:
        return self._allows(lambda sight: sight.role.may_start(task))

    def _allows(self, test: Callable[[Sight], bool]) -> bool:
        return self.me.present and not self.read_only and (self.me.sight is None or test(self.me.sight))

    def check_reading(self, address: str, what: str = "") -> None:
        """Tell a caller that something is withheld, whether or not it exists."""
        self._check(self.me.may_read(address), "read", address, lambda role: role.lacks("read", what or address))

    def _check_writing(self) -> None:
        if self.read_only:
            raise ReadOnly("this console is read-only")

    async def _requestable(self, typed: str, is_set: bool) -> str:
        self._check_writing()
        try:
            return await commands.requestable(self.me, typed, is_set)
        except NotFound:
            if any(typed.partition("/")[0] in each.members for each in self.lost()):
                raise NotFound("it does not answer, so nothing was sent") from None
            if self.role is None:
                raise
            # The usual message suggests names, among which are those that are withheld.
            raise NotFound(f'nobody is named "{typed.partition("/")[0]}"') from None

    @asynccontextmanager
    async def _commanding(self, is_allowed: Callable[[], bool]) -> AsyncIterator[None]:
        self._check_writing()
        try:
            async with asyncio.timeout(None) as interruption:
                if is_allowed():
                    self._under_way[interruption] = is_allowed
                yield
        except TimeoutError:
            if not interruption.expired():
                raise
            raise OutcomeUnknown("the token lost the right to this, so it was cancelled midway") from None
        except Refused as refusal:
            if is_allowed():
                raise
            raise Forbidden(str(refusal)) from None
        finally:
            self._under_way.pop(interruption, None)

    def _check(self, is_allowed: bool, verb: str, name: str, why: Callable[[Role], str]) -> None:
        """Refuse and audit here what the role could not even look up, to ask its owner."""
        if self.role and not is_allowed:
            refusal = Forbidden(why(self.role))
            self.me.note_refusal(verb, name, refusal)
            raise refusal

    def _check_task(self, verb: str, name: str) -> None:
        self._check(self.may_start(name), verb, name, lambda role: role.lacks("tasks", f"the task {name}"))

    def _check_operator(self, verb: str, name: str, what: str = "a component") -> None:
        self._check(False, verb, name, lambda role: f'the role "{role.name}" may not {verb} {what}: no role may')

    async def start_task(self, name: str, *wants: Want, **options: Any) -> Report:
        is_as_declared = not wants and options.get("priority") is None
        async with self._commanding(lambda: self.may_start(name) if is_as_declared else self.may_operate()):
            self._check_task("start", name)
            if not wants:
                await self.me.tasks.report(name)  # so that an unknown one is not found, rather than refused
            await self.me.tasks.start(name, *wants, **options)
            return await commands.outcome(self.me, name)

    async def stop_task(self, name: str) -> Reason | None:
        """Return why the stop is not saved, if it isn't."""
        async with self._commanding(lambda: self.may_start(name)):
            self._check_task("stop", name)
            await self.me.tasks.report(name)
            return await self.me.tasks.stop(name)

    async def remove_task(self, name: str) -> Reason | None:
        """Forget a task that was made at run time. Return why that is not saved, if it isn't."""
        async with self._commanding(self.may_operate):
            self._check(
                False, "remove", name, lambda role: f'the role "{role.name}" may not remove a task: no role may'
            )
            await self.me.tasks.report(name)
            return await self.me.tasks.remove(name)

    async def control(self, name: str, verb: Verb) -> Reason | None:
        async with self._commanding(self.may_operate):
            self._check_operator(verb, name)
            return await commands.control(self.me, name, verb)

    async def restart_process(self, name: str) -> Reason | None:
        async with self._commanding(self.may_operate):
            self._check_operator("restart", name)
            return await commands.restart_process(self.me, name)

    async def preview(self, supervisor: str | None) -> reload.Preview:
        async with self._commanding(self.may_operate):  # a dry run imports the file's code
            self._check_operator("reload", supervisor or "the file", "the file")
            return await reload.preview(self.me, supervisor)

    async def reload(self, supervisor: str | None) -> Reloaded:
        async with self._commanding(self.may_operate):
            self._check_operator("reload", supervisor or "the file", "the file")
            try:
                return await reload.reload(self.me, supervisor=supervisor)
            finally:
                self.reloads += 1

    def lost(self) -> list[Lost]:
        """Return the lost processes, with those of their members whose state the token may read."""
        if not self.role:
            return self._roll.lost
        seen = [
            replace(each, members={n: a for n, a in each.members.items() if self.me.may_read(f"{n}/{system.STATUS}")})
            for each in self._roll.lost
        ]
        return [each for each in seen if each.members]

    def lost_outputs(self) -> dict[str, Port]:
        """Return the outputs of lost components that the token could read or command if they were there."""
        adverts = [advert for each in self._roll.lost for advert in each.members.values() if advert]
        outputs = {f"{each.name}/{port.key}": port for each in adverts for port in each.functionality.outputs}
        role = self.role
        return {
            a: port for a, port in outputs.items() if not role or role.may_read(a, port) or role.may_command(a, port)
        }

    async def forget(self, lost: str) -> None:
        async with self._commanding(self.may_operate):
            self._check_operator("forget", lost, "a lost process")
            self._roll.forget(lost)

    async def set(self, typed: str, value: Any, force: bool = False, **options: Any) -> int:
        address = await self._requestable(typed, is_set=True)
        async with self._commanding(lambda: self.may_operate() if force else self.may_set(address)):
            return await self.me.set(address, value, force=force, **options)

    async def call(self, typed: str, arguments: Any, force: bool = False, **options: Any) -> Any:
        address = await self._requestable(typed, is_set=False)
        async with self._commanding(lambda: self.may_operate() if force else self.may_call(address)):
            return await self.me.call(address, arguments, force=force, **options)

    async def prospects(self, component: str | None) -> list[Prospect]:
        if self.role:
            raise Forbidden(f'the role "{self.role.name}" may not ask what the ecology affords: no role may')
        return await commands.prospects(self.me, component)
