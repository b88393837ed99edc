"""Takes each step of a rollout to its component, and wakes the devices that sleep."""

import asyncio
from collections.abc import Callable, Mapping

from peis.configurator.model.observation import Census
from peis.errors import Error, Refused
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.system import Assignment

_RETRY = 0.5
_PATIENCE = 2.0
_AT_ONCE = 10  # repeats of one assignment, as a reply may overtake the status that shows it


class Courier:
    def __init__(self, me: Member, changed: Callable[[], None]) -> None:
        self._me, self._changed = me, changed
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._assigning: dict[str, Assignment] = {}  # the work that is on its way, which they may be slow to take
        self._refusals: dict[str, Reason] = {}
        self._repeats: dict[str, tuple[Assignment, int]] = {}

    @property
    def is_asking(self) -> bool:
        return bool(self._asking)

    def close(self) -> None:
        self._assigning.clear()
        while self._asking:
            self._asking.popitem()[1].cancel()

    def deliver(self, steps: Mapping[str, Assignment], census: Census) -> dict[str, Reason]:
        """Send what is not on its way already. Return why each component that has refused a task did so."""
        for name in [name for name, sent in self._assigning.items() if steps.get(name, sent) != sent]:
            del self._assigning[name]
            self._asking.pop(name).cancel()  # a release or another change never waits behind it
        for name in sorted(steps.keys() - self._asking.keys() - census.waking):
            self._asking[name] = asyncio.create_task(self._ask(name, steps[name], census))
        self._refusals = {name: why for name, why in self._refusals.items() if name in steps and steps[name].tasks}
        self._repeats = {name: each for name, each in self._repeats.items() if steps.get(name) == each[0]}
        return dict(self._refusals)

    async def _ask(self, name: str, assignment: Assignment, census: Census) -> None:
        me = self._me
        try:
            if name in census.asleep:
                supervisor, device = census.asleep[name]
                await me.call(f"{supervisor}/{system.WAKE}", device, timeout=_PATIENCE)
            elif name in census.owners:
                if assignment.tasks:
                    self._assigning[name] = assignment
                arguments = {"assignment": assignment, "by": me.name}
                await me.call(f"{census.owners[name]}/{system.ASSIGN}", arguments, timeout=_PATIENCE)
                await self._pace(name, assignment)
        except Error as error:
            if isinstance(error, Refused):  # of any other, its status or its loss says the rest
                self._refusals[name] = because(Kind.REFUSED, detail=error.detail)
            await asyncio.sleep(_RETRY)
        self._assigning.pop(name, None)
        del self._asking[name]
        self._changed()

    async def _pace(self, name: str, assignment: Assignment) -> None:
        """A component that accepts its assignment and never shows it must not keep us busy."""
        repeats = self._repeats.get(name, (assignment, 0))[1] + 1
        self._repeats[name] = assignment, repeats
        if repeats > _AT_ONCE:
            await asyncio.sleep(_RETRY)
