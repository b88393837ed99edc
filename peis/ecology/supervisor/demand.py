"""Tells the supervisor when an on-demand device is needed, and when it no longer is."""

import asyncio
from collections import defaultdict

from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.table import read_table
from peis.runtime.system import Device, Status

LINGER = 10.0  # so that the next step or a repair finds it up
_STARTUP = 120.0
_PERIOD = 1.0


class Demand:
    def __init__(self, me: Member) -> None:
        self._me = me
        self._calls: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        me.serve(system.WAKE, self._wake)

    async def woken(self, device: str) -> None:
        await self._calls[device].wait()

    async def over(self, name: str, device: Device) -> None:
        """Return once no task has had any of a device's components for a while. This needs no configurator."""
        now = self._me.node.now
        began = needed = now()
        while now() < needed + LINGER:
            self._calls[name].clear()
            began = began if device.state == "starting" else now()
            await asyncio.sleep(_PERIOD)
            # One that crashes stays on its backoff, since asleep it would look sound.
            is_unproved = now() < began + _STARTUP if device.state == "starting" else device.state != "running"
            if is_unproved or self._calls[name].is_set() or await self._is_assigned(device):
                needed = now()

    async def _is_assigned(self, device: Device) -> bool:
        for component in device.components:
            for status in (await read_table(self._me, f"{component}/{system.STATUS}", Status)).rows.values():
                if status.assignment.tasks or status.state in ("stopping", "stopped"):  # asleep, it could not say so
                    return True
        return False

    def _wake(self, device: str) -> None:
        if device in self._calls:
            self._calls[device].set()
