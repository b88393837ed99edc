"""Tries an action on each object that is put before the robot, and hands the episode to a learner."""

import asyncio
import secrets
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta

import peis
from peis_components.affordances.workplace import Workplace

_SAVED = "@episodes"
_AGAIN = 1.0  # seconds


class Explorer(Workplace):
    """An episode is saved, and sent until its receipt comes. Its number lets the learner tell a repeat."""

    actions: Annotated[list[str], Meta(min_length=1)] = ["push"]

    receipt = peis.Input("Receipt", at="<at>", feedback=True)
    episode = peis.Output("Episode", at="<at>", event=True)

    async def run(self) -> None:
        found = await self.me.find(f"{self.name}/{_SAVED}")
        last: dict[str, Any] = found[0].value["last"] if found else {"stream": secrets.token_hex(8), "number": 0}
        self._begin()
        if found:
            await self._deliver(last)
        while True:
            seen = await self._new_object()
            action = self.actions[last["number"] % len(self.actions)]
            try:
                tried = await self._try(action, seen)
            except peis.Error as error:
                self.log.warning("skipping an episode: %s", error)
                continue
            last = {"stream": last["stream"], "number": last["number"] + 1} | tried
            await self.me.save(_SAVED, {"format": 1, "last": last})
            await self._deliver(last)

    async def _deliver(self, episode: dict[str, Any]) -> None:
        while True:
            await self.episode.emit(episode)
            with suppress(TimeoutError):
                async with asyncio.timeout(_AGAIN):
                    async for t in self.receipt:
                        if (t.value["stream"], t.value["number"]) == (episode["stream"], episode["number"]):
                            return
