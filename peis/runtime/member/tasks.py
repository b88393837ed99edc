"""`me.tasks`: starting, stopping and awaiting tasks, through whichever configurator acts."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from peis.errors import Error, Invalid, NotFound, Timeout, suggest
from peis.ontology.functionality import Port
from peis.reasons import Reason
from peis.runtime import system
from peis.runtime.notation import parse_wants, read_port
from peis.runtime.reports import Report, TaskState
from peis.space.address import check_name

if TYPE_CHECKING:
    from peis.runtime.member.member import Member

Want = str | Mapping[str, Any]

_STARTUP = 20.0  # seconds that a configurator may take to start
_REMEMBERED = 1000  # tasks whose last request we know the version of


class Tasks:
    """A want is a type, as in `"Heating"` or `"Heating(room=hall)"`, or a dict as in an ecology file.

    One text may hold several wants, with commas between them.
    """

    def __init__(self, me: "Member") -> None:
        self._me = me
        self._versions: dict[str, int] = {}
        self.held: list[str] = []

    async def start(
        self,
        name: str,
        *wants: Want,
        until: Mapping[str, Any] | None = None,
        steps: Sequence[Mapping[str, Any]] = (),
        priority: int | None = None,
    ) -> None:
        """Start a task that the ecology knows or, with wants or `steps`, a new one.

        Wants that are given for a known task replace those that it had.
        It returns once the request is saved. If it raises `Refused` or `Failed`, the task has not started.
        """
        await self._ask("start", name, steps=_steps(wants, until, steps), priority=priority)

    async def stop(self, name: str) -> Reason | None:
        """Stop a task. That takes effect whatever the state of the disk: return why it is not saved, if it isn't."""
        return await self._me.unsaved(await self._ask("stop", name))

    async def remove(self, name: str) -> Reason | None:
        """Stop and forget a task that no file declares. Return why that is not saved, if it isn't."""
        return await self._me.unsaved(await self._ask("remove", name))

    async def wait(self, name: str, *states: TaskState, timeout: float | None = None) -> Report:
        """Wait for a task to settle in one of some states, or in any, and return its report.

        A report from before this member's last `start` or `stop` of the task does not count.
        """
        check_name(name, "the task's name")
        version = self._versions.get(name, 0)
        async with self._me.view(f"*/{system.TASK}/{name}", type=Report) as reports:

            def latest() -> Report | None:
                found = reports.by_owner()
                return found[min(found)] if found else None

            def settled() -> Report | None:
                report = latest()
                is_settled = report and report.version >= version and not report.settling
                return report if report and is_settled and (report.state in states or not states) else None

            if not reports and name not in self._versions:
                await self.report(name)  # a misspelt name would be waited for in vain
            try:
                return await asyncio.wait_for(reports.until(settled), timeout)
            except TimeoutError:
                last = latest()
                standing = f"it is {last.state}: {last.reason}".removesuffix(": ") if last else "nobody reports on it"
                raise Timeout(f"the task {name} was not as wanted within {timeout:g} s: {standing}") from None

    async def run(
        self,
        name: str,
        *wants: Want,
        until: Mapping[str, Any] | None = None,
        steps: Sequence[Mapping[str, Any]] = (),
        priority: int | None = None,
        timeout: float | None = None,
    ) -> Report:
        """Run a new task until it is done or cannot go on, remove it, and return its last report.

        Test the report's `state`: unless it is `done`, its `obstacle` says why not. The task is as urgent as this
        member's own tasks, and stops if this call is cancelled or this member is lost.
        """
        if not (written := _steps(wants, until, steps)):
            raise Invalid("`run` needs wants or steps. For a task of the file, use `start` and then `wait`.")
        async with self._called(name, written, priority):
            return await self.wait(name, "done", "failed", "waiting", "stopped", timeout=timeout)

    @asynccontextmanager
    async def hold(
        self, name: str, component: str, outputs: Sequence[Port], bound: Mapping[str, str] = {}
    ) -> AsyncIterator[None]:
        """Within this, a new task wants some outputs of one given component, and this member works for that task.

        The task does not end when the component returns. It stops if this member is lost.
        """
        wants = [replace(port.bind(bound), source=f"{component}/{port.key}") for port in outputs]
        self.held.append(name)
        try:
            async with self._called(name, [{"want": wants, "until": {f"{self._me.name}/never": True}}], None):
                yield
        finally:
            self.held.remove(name)

    @asynccontextmanager
    async def _called(self, name: str, steps: list[dict[str, Any]], priority: int | None) -> AsyncIterator[None]:
        me, key = self._me, f"{system.CALLS}/{secrets.token_hex(4)}"
        me.put(key, name)
        try:
            await self._ask("start", name, steps=steps, priority=priority, caller=f"{me.name}/{key}")
            yield
        finally:
            with suppress(Error, TimeoutError):
                me.delete(key)
                await asyncio.wait_for(self._ask("remove", name), 1)

    async def reports(self) -> dict[str, Report]:
        """Return where every task stands now, by name. A task with `each` is left out once it has instances."""
        return {name: report for name, report in (await self._reports()).items() if not report.instances}

    async def _reports(self, pattern: str = "*") -> dict[str, Report]:
        configurator = await self.configurator()
        await self._me.call(f"{configurator}/ready", timeout=_STARTUP)
        found = await self._me.read(f"{configurator}/{system.TASK}/{pattern}", Report)
        return {found[address].name: found[address].aged(found.latest[address].age) for address in sorted(found)}

    async def report(self, name: str) -> Report:
        """Return where a task stands now."""
        with suppress(Invalid):
            check_name(name, "the task's name")
            if found := await self._reports(name):
                return found[name]
        found = await self._reports()
        family, _, value = name.partition(".")
        if name not in found and family in found and found[family].instances:
            raise NotFound(
                f'{family} has no instance for "{value}": not all that it needs has been found there.'
                f"{suggest(name, found[family].instances)}"
            )
        if name not in found:
            raise NotFound(f'there is no task "{name}".{suggest(name, found)}')
        return found[name]

    async def configurator(self) -> str:
        """Name the configurator that acts, waiting for it if a supervisor is starting one."""
        me = self._me
        async with me.view(f"*/{system.TYPES}") as configurators:
            if not configurators and await me.find(f"*/{system.DEVICE}/*"):
                for each in await me.find(f"*/{system.STOPPED}"):
                    if system.RESERVED.fullmatch(each.owner):
                        raise Error(f"the configurator was stopped by hand. `peis start {each.owner}` starts it.")
                with suppress(TimeoutError):
                    await asyncio.wait_for(configurators.until(lambda: len(configurators)), _STARTUP)
            if not configurators:
                raise Error(f'no configurator is running in the ecology "{me.ecology}". `peis up FILE` starts one.')
            return min(configurators.by_owner())

    async def _ask(self, action: str, name: str, **arguments: Any) -> str:
        """Return the configurator that answered."""
        configurator = await self.configurator()
        version = await self._me.call(f"{configurator}/{action}", {"name": name, **arguments}, timeout=_STARTUP)
        self._versions.pop(name, None)
        if action != "remove":
            self._versions[name] = version
        if len(self._versions) > _REMEMBERED:
            del self._versions[next(iter(self._versions))]
        return configurator


def _steps(
    wants: Sequence[Want], until: Mapping[str, Any] | None, steps: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]] | None:
    if steps and (wants or until):
        raise Invalid("a task with `steps` has its wants and `until` in them")
    if until and not wants:
        raise Invalid("`until` needs wants. A declared task has its end condition in its file.")
    written = []
    if wants:
        steps = [{"want": wants, "until": until or {}}]
    for step in steps:
        if not (isinstance(step.get("want"), list | tuple) and step.keys() <= {"want", "until"}):
            raise Invalid(f"a step has a list as its `want`, and may have `until`; it is not {step!r:.60}")
        ports = [port for want in step["want"] for port in _ports(want)]
        written.append({"want": ports, "until": dict(step.get("until", {}))})
    return written or None


def _ports(want: Want) -> list[Port]:
    return parse_wants(want) if isinstance(want, str) else [read_port(want)]
