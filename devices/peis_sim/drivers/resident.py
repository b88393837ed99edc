"""A simulated resident."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import peis
from peis_sim.drivers.driver import Driver

_THINKS = 20  # simulated seconds


class Resident(Driver):
    """Stands in for a person at the console, unless someone real answers or chooses first."""

    person: str
    speed: float = 1
    accepts: bool = True

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._react("requests", self._answer))
            group.create_task(self._react("answers", self._do))
            group.create_task(self._react("offers", self._choose))

    async def _react(self, key: str, reaction: Callable[[Any], Awaitable[None]]) -> None:
        async with self.me.subscribe(f"{self.person}/{key}") as updates:
            async for t in updates:
                with suppress(peis.Error):  # someone real was first
                    if t.value:
                        await reaction(t.value)

    async def _answer(self, requests: list[dict[str, str]]) -> None:
        await asyncio.sleep(_THINKS / self.speed)
        await self.me.call(f"{self.person}/answer", {"id": requests[0]["id"], "accept": self.accepts})

    async def _do(self, answer: dict[str, Any]) -> None:
        if answer["accept"]:
            await self.me.call(f"{self.world}/chore", answer["act"])

    async def _choose(self, offers: dict[str, Any]) -> None:
        if offers["context"] == "on the sofa":
            await asyncio.sleep(_THINKS / self.speed)
            await self.me.call(f"{self.person}/choose", offers["tasks"][0])
