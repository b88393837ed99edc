"""The simulated home's things and fixed sensors."""

from collections.abc import Awaitable, Callable
from typing import Literal

import peis
from peis_sim.drivers.driver import START_UP, Driver

_VERBS = {"open": ("open", "close"), "on": ("turn_on", "turn_off")}
_TYPES = {"hour": "Hour", "sofa": "Occupancy", "door": "Open", "bag": "Usage", "gas": "GasLevel"}
_NOISE = {"gas": 15}


class SmartThing(Driver):
    """The small computer in the thing of its name, which stores a label. If it `has` a state, it can change that."""

    has: Literal["open", "on"] | None = None
    room: str | None = None

    async def run(self) -> None:
        label = await self.me.call(f"{self.world}/label", self.name, timeout=START_UP)
        for key, value in label.items():
            self.me.put(key, value)
        if self.room:
            self.me.put("room", self.room)
        if self.has:
            self.me.put(self.has, await self.me.call(f"{self.world}/state", self.name))
            do, undo = _VERBS[self.has]
            self.me.serve(do, self._action(self.has, True))
            self.me.serve(undo, self._action(self.has, False))
        await super().run()

    def _action(self, key: str, state: bool) -> Callable[[], Awaitable[None]]:
        async def act() -> None:
            await self.me.call(f"{self.world}/actuate", {"thing": self.name, "state": state})
            self.me.put(key, state)

        return act


class HouseSensor(Driver):
    of: Literal["hour", "sofa", "door", "bag", "gas"]

    def setup(self) -> None:
        self._value = self.add("value", peis.Output(_TYPES[self.of]))

    async def run(self) -> None:
        last = None
        async for house in self.follow("house"):
            value = house[self.of]
            if self.of in _NOISE:
                value += self.random.normal(0, _NOISE[self.of])
            if value != last:
                last = value
                self._value.put(value)
