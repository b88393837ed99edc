"""Tells the supervisor when an on-demand device is needed, and when it no longer is."""

import asyncio
from collections import defaultdict
from collections.abc import Callable

from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.system import Device, Status

LINGER = 10.0  # so that the next step or a repair finds it up
_STARTUP = 120.0
_PERIOD = 1.0


class Wakeups:
    def __init__(self, me: Member) -> None:
        self._me = me
        self._calls: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        me.serve(system.WAKE, self._wake)

    async def woken(self, device: str) -> None:
        await self._calls[device].wait()

    async def over(self, name: str, device: Callable[[], Device]) -> None:
        """Return once no task has had any of a device's components for a while. This needs no configurator."""
        now = self._me.node.now
        began = needed = now()
        async with self._me.view(*(f"{each}/{system.STATUS}" for each in device().components), type=Status) as statuses:
            while now() < needed + LINGER:
                self._calls[name].clear()
                began = began if device().state == "starting" else now()
                await asyncio.sleep(_PERIOD)
                # One that crashes stays on its backoff, since asleep it would look sound.
                state = device().state
                is_unproved = now() < began + _STARTUP if state == "starting" else state != "running"
                # Asleep, a component could not say that it was stopped by hand.
                is_used = any(
                    each.assignment.tasks or each.state in ("stopping", "stopped") for each in statuses.values()
                )
                if is_unproved or is_used or self._calls[name].is_set():
                    needed = now()

    def _wake(self, device: str) -> None:
        if device in self._calls:
            self._calls[device].set()
