"""An in-memory ecology on a virtual clock, for testing your own components."""

import asyncio
import functools
import inspect
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from peis.configurator.component import Configurator
from peis.ecology.device import run_declared
from peis.ecology.file.load import load
from peis.errors import Timeout
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Functionality
from peis.ontology.types import Type
from peis.runtime import system
from peis.runtime.component.component import Component, functionality_of
from peis.runtime.component.host import Host
from peis.runtime.member.join import join
from peis.runtime.member.member import Member
from peis.runtime.reports import Report
from peis.runtime.virtual import VirtualLoop, run_virtually

__all__ = ["Ecology", "in_memory"]

C = TypeVar("C", bound=Component)
_Run = Callable[[Callable[[], object]], Coroutine[Any, Any, None]]  # takes what to call once it has joined

_HORIZON = 7 * 24 * 3600  # virtual seconds after which a test is taken to be stuck


class Ecology:
    """What an `in_memory` test receives. `me` is the test's own member; `peis.join` makes more."""

    def __init__(self, me: Member, host: Host) -> None:
        self.me = me
        """The test's own member, which is named `test`."""
        self._host = host
        self._types: dict[str, Type] = {}
        self._declared: dict[str, Any] = {}
        self._hosted: dict[str, asyncio.Task[None]] = {}

    @property
    def now(self) -> float:
        """The virtual time, in seconds."""
        return self.me.node.now()

    def set_time(self, when: str | datetime) -> None:
        """Set the time of day, as in `set_time("2027-03-27 22:59")`. With no offset, it is local time.

        `time.time()` and `datetime.now()` read it, and it moves on with the virtual clock. No time passes, so it is
        best done before any task starts.
        """
        moment = datetime.fromisoformat(when) if isinstance(when, str) else when
        cast(VirtualLoop, self.me.node.loop).set_time_of_day(moment.timestamp())
        for listener in list(self.me.node.clock_listeners):
            listener()

    def add_types(self, **parents: str | None) -> None:
        """Extend the ontology, as in `add_types(Child="Parent")`, before the first task starts."""
        self._extend({name: Type(parent) for name, parent in parents.items()})

    async def add(self, name: str, component: C, links: Mapping[str, str | Sequence[str]] = {}, **overrides: Any) -> C:
        """Host a component, and return it.

        `links` wires inputs by hand. `cost`, `uses`, `when`, `on_demand` and `obeys` override the component's own.
        """
        described = functionality_of(component, **overrides)
        await self._run(
            name, described, lambda joined: self._host.run(name, component, described, links=links, joined=joined)
        )
        return component

    async def load(self, file: str | Path) -> None:
        """Host the Python components of an ecology file, and start its tasks."""
        ecology = load(Path(file))
        folder = ecology.path.parent
        self._extend(ecology.types)
        self.me.put(system.DECLARED, [each for each in ecology.adverts() if ecology.components[each.name].use])
        for name, each in ecology.components.items():
            if each.use:
                await self._run(name, each.functionality, functools.partial(run_declared, self._host, each, folder))
        self._declared = ecology.duties()
        await self._configure()

    async def remove(self, name: str) -> None:
        """Take a component or a keeper away, as if its daemon had stopped."""
        task = self._hosted.pop(name, None) or self._host.keepers.pop(name)
        task.cancel()
        await asyncio.wait([task])

    async def start(
        self, task: str, *want: str | dict[str, Any], priority: int | None = None, until: Mapping[str, Any] = {}
    ) -> None:
        """Start a task, with wants and an end condition written as in an ecology file."""
        await self._configure()
        await self.me.tasks.start(task, *want, until=until if want else None, priority=priority)

    async def stop(self, task: str) -> None:
        """Stop a task."""
        await self.me.tasks.stop(task)

    async def until(self, address: str, condition: Any, timeout: float = 60) -> Any:
        """Wait for a tuple to equal a value, or for a function of its value to be true, and return the value."""
        last = "it is absent"
        try:
            async with asyncio.timeout(timeout), self.me.subscribe(address) as updates:
                async for t in updates:
                    last = "it is absent" if t.deleted else f"it is {t.value!r}"
                    if not t.deleted and (condition(t.value) if callable(condition) else t.value == condition):
                        return t.value
        except TimeoutError:
            raise Timeout(f"{address} was not as wanted within {timeout:g} s: {last}") from None

    async def task(self, name: str, state: str, using: str | None = None, timeout: float = 60) -> Report:
        """Wait for a task to settle in a state, optionally with a given component, and return its report."""

        def settled(report: dict[str, Any]) -> bool:
            return report["state"] == state and not report["settling"] and using in (None, *report["components"])

        await asyncio.sleep(0.001)  # on this clock, all that was already under way happens first
        return msgspec.convert(await self.until(f"configurator/{system.TASK}/{name}", settled, timeout), Report)

    def _extend(self, types: Mapping[str, Type]) -> None:
        self._types |= types
        self._host.ontology = BUILTIN.extended(self._types)

    async def _configure(self) -> None:
        if "configurator" not in self._hosted:
            configurator = Configurator(types=self._types, **self._declared)
            await self.add("configurator", configurator)
            await self.me.call("configurator/ready")

    async def _run(self, name: str, described: Functionality, run: _Run) -> None:
        self._host.keep(self._host.keepers_of(described).values())
        joined = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(run(lambda: joined.set_result(None)))
        await asyncio.wait([task, joined], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            task.result()
        self._hosted[name] = task

    async def _close(self) -> None:
        for name in reversed(list(self._hosted)):
            await self.remove(name)


def in_memory(test: Callable[..., Awaitable[Any]]) -> Callable[..., Any]:
    """Turn `async def test(ecology, ...)` into a plain function that runs it with no sockets, disk or waiting."""

    async def scenario(*args: Any, **kwargs: Any) -> Any:
        async with AsyncExitStack() as stack:
            me = await stack.enter_async_context(join("test", listed=False))
            ecology = Ecology(me, await stack.enter_async_context(Host()))
            stack.push_async_callback(ecology._close)
            async with asyncio.timeout(_HORIZON):
                return await test(ecology, *args, **kwargs)

    @functools.wraps(test)
    def run(*args: Any, **kwargs: Any) -> Any:
        return run_virtually(scenario(*args, **kwargs), time.time())

    # pytest must see neither a coroutine function nor a fixture named `ecology`.
    del run.__wrapped__
    signature = inspect.signature(test)
    run.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])  # type: ignore[attr-defined]
    return run
