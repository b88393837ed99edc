"""Drivers for the simulated things and sensors of the home, and the simulated resident."""

import asyncio
from contextlib import suppress
from typing import Any, Literal

import numpy as np

import peis

_TYPES = {"hour": "Hour", "sofa": "Occupancy", "door": "Open", "bag": "Usage", "gas": "GasLevel"}
_NOISE = {"gas": 15}


class _Fitting(peis.Component):
    world: str = "world"


class Thing(_Fitting):
    """A thing with a small computer, which stores its label. One that `has` a state can be told to change it."""

    has: Literal["open", "on"] | None = None
    room: str | None = None

    async def run(self) -> None:
        for key, value in (await self.me.call(f"{self.world}/label", self.name, timeout=60)).items():
            self.me.put(key, value)
        if self.room:
            self.me.put("room", self.room)
        if self.has:
            self.me.put(self.has, False)
            for verb, state in zip(
                ("open", "close") if self.has == "open" else ("turn_on", "turn_off"), (True, False), strict=True
            ):
                self.me.serve(verb, self._action(self.has, state))
        await super().run()

    def _action(self, key: str, state: bool) -> Any:
        async def act() -> None:
            await self.me.call(f"{self.world}/actuate", {"thing": self.name, "state": state})
            self.me.put(key, state)

        return act


class Sensor(_Fitting):
    of: Literal["hour", "sofa", "door", "bag", "gas"]
    seed: int = 0

    def setup(self) -> None:
        self._value = self.add("value", peis.Output(_TYPES[self.of]))

    async def run(self) -> None:
        random, last = np.random.default_rng(self.seed), None
        async with self.me.subscribe(f"{self.world}/house") as updates:
            async for t in updates:
                if t.is_state:
                    value = (
                        t.value[self.of] + random.normal(0, _NOISE[self.of]) if self.of in _NOISE else t.value[self.of]
                    )
                    if last != (last := value):
                        self._value.put(value)


class Resident(_Fitting):
    """Stands in for a person at the console, unless someone real answers or chooses first."""

    person: str
    speed: float = 1
    accepts: bool = True

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for key, follow in (("requests", self._answer), ("answers", self._do), ("offers", self._choose)):
                group.create_task(self._follow(key, follow))

    async def _follow(self, key: str, follow: Any) -> None:
        async with self.me.subscribe(f"{self.person}/{key}") as updates:
            async for t in updates:
                with suppress(peis.Error):  # someone real was first
                    if t.value:
                        await follow(t.value)

    async def _think(self) -> None:
        await asyncio.sleep(20 / self.speed)

    async def _answer(self, requests: list[dict[str, str]]) -> None:
        await self._think()
        await self.me.call(f"{self.person}/answer", {"id": requests[0]["id"], "accept": self.accepts})

    async def _do(self, answer: dict[str, Any]) -> None:
        if answer["accept"]:
            await self.me.call(f"{self.world}/chore", answer["act"])

    async def _choose(self, offers: dict[str, Any]) -> None:
        if offers["context"] == "on the sofa":
            await self._think()
            await self.me.call(f"{self.person}/choose", offers["tasks"][0])
