"""Keeps a room warm, by all of its thermometers."""

import asyncio
import math
import statistics
from collections.abc import AsyncIterable
from contextlib import suppress
from typing import Annotated

from msgspec import Meta

import peis


class Thermostat(peis.Component):
    hysteresis: Annotated[float, Meta(ge=0, le=5)] = 0.3
    outlier: Annotated[float, Meta(ge=0)] = 3
    least_time: peis.Duration = 5

    target = peis.Writable(float, default=20, min=5, max=35)
    temperatures = peis.Inputs("Temperature", room="<room>", max_age=3600)
    heaters = peis.Commands("Heating", room="<room>", safe=False)
    comfort = peis.Output("Comfort", room="<room>")

    def setup(self) -> None:
        self._switched_at = -math.inf  # outlives a pause, so that a rattling window does not rattle the relay

    async def run(self) -> None:
        self._is_heating = any(t.value is True for t in self.heaters.latest.values())
        self._news = asyncio.Event()
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._follow(self.temperatures.changes()))
                group.create_task(self._follow(self.target))
                while True:
                    self._news.clear()
                    wait = self._regulate()
                    await self.heaters.set(self._is_heating)
                    with suppress(TimeoutError):
                        async with asyncio.timeout(wait):
                            await self._news.wait()
        finally:
            self._switch(False)  # as the heaters' own daemons do now

    async def _follow(self, changes: AsyncIterable[object]) -> None:
        async for _ in changes:
            self._news.set()

    def _regulate(self) -> float | None:
        """Return the seconds for which a switching must still wait, if one must."""
        temperature = self._temperature()
        if temperature is None:
            self.comfort.delete()
            self._switch(False)
            return None
        self.comfort.put(temperature)
        limit = self.target.value + (self.hysteresis if self._is_heating else -self.hysteresis)
        wait = self._switched_at + self.least_time - asyncio.get_running_loop().time()
        if wait > 0:
            return wait + 0.001  # a timer may fire a hair early
        self._switch(temperature < limit)
        return None

    def _switch(self, is_heating: bool) -> None:
        if is_heating != self._is_heating:
            self._is_heating = is_heating
            self._switched_at = asyncio.get_running_loop().time()

    def _temperature(self) -> float | None:
        values = [t.value for t in self.temperatures.latest.values()]
        readings = [each for each in values if type(each) in (int, float) and -40 < each < 60]  # others are faults
        if not readings:
            return None
        middle = statistics.median_high(readings)  # of two that disagree, the warmer cannot overheat the room
        return statistics.fmean(each for each in readings if abs(each - middle) <= self.outlier)
