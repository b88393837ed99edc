"""Lights a room while someone is in it, or about to enter it."""

import asyncio
import math
from contextlib import suppress

import peis


class Lighting(peis.Component):
    linger: peis.Duration = 120
    dark: float = 50

    presence = peis.Inputs("Presence", room="<room>", wait=False)
    approaches = peis.Inputs("Approach", room="<room>", at_least=0)
    daylight = peis.Inputs("Illuminance", room="<room>", at_least=0)
    lamps = peis.Commands("Light", room="<room>")
    lit = peis.Output("Lighting", room="<room>")

    async def run(self) -> None:
        self._is_lit = False
        self._off_at: float | None = None  # when an empty room's time to linger ends
        self._unlit_since = -math.inf
        self._news = asyncio.Event()
        async with asyncio.TaskGroup() as group:
            for sensors in (self.presence, self.approaches, self.daylight):
                group.create_task(self._follow(sensors))
            while True:
                self._news.clear()
                wait = await self._light()
                self.lit.put(self._is_lit)
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await self._news.wait()

    async def _follow(self, sensors: peis.Inputs) -> None:
        async for _ in sensors.changes():
            self._news.set()

    async def _light(self) -> float | None:
        """Return the seconds for which the lamps must still linger, if they must."""
        now = asyncio.get_running_loop().time()
        reports = [t.value for t in self.presence.latest.values() if isinstance(t.value, bool)]
        # That nobody is coming does not say that nobody is there.
        reports += [True for t in self.approaches.latest.values() if t.value is True]
        if any(reports) and self._is_dark():
            self._is_lit = True
            await self.lamps.set(True)
        if any(reports) or not reports:
            self._off_at = None
            return None
        if self._off_at is None:
            self._off_at = now + self.linger
        if now < self._off_at:
            return self._off_at - now + 0.001  # a timer may fire a hair early
        if self._is_lit or any(t.value is True for t in self.lamps.latest.values()):
            self._unlit_since = now
        self._is_lit = False
        await self.lamps.set(False)
        return None

    def _is_dark(self) -> bool:
        """What a sensor measured while the lamps were on says nothing of the daylight."""
        unlit_for = asyncio.get_running_loop().time() - self._unlit_since
        readings = [t.value for t in self.daylight.latest.values() if t.stood < unlit_for]
        return not any(isinstance(lux, int | float) and lux >= self.dark for lux in readings)
