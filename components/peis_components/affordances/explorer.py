"""Tries an action on each object that is put before the robot, and hands the episode to a learner."""

import asyncio
import math
import secrets
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta

import peis

_SAVED = "@episodes"
_STILL = 0.005  # metres between two sightings
_FRESH = 3.0  # seconds
_PATIENCE = 15.0
_AGAIN = 1.0


class Explorer(peis.Component):
    """An episode is saved, and sent until its receipt comes. Its number lets the learner tell a repeat."""

    actions: Annotated[list[str], Meta(min_length=1)] = ["push"]

    scene = peis.Input("ObjectFeatures", at="<at>")
    stroke = peis.Input("Stroke", at="<at>")
    effect = peis.Input("EffectFeatures", at="<at>")
    receipt = peis.Input("Receipt", at="<at>", feedback=True)
    episode = peis.Output("Episode", at="<at>", event=True)

    async def run(self) -> None:
        found = await self.me.find(f"{self.name}/{_SAVED}")
        last: dict[str, Any] = found[0].value["last"] if found else {"stream": secrets.token_hex(8), "number": 0}
        self._after = -math.inf  # when the last effect ended
        self._latest = -math.inf
        if found:
            await self._deliver(last)
        while True:
            seen = await self._new_object()
            action = self.actions[last["number"] % len(self.actions)]
            try:
                effect = await self._try(action)
                self._after = effect["until"]
                if not 0 <= effect["time"] - seen["time"] <= _FRESH:
                    raise peis.Error("the object was seen too long before the stroke to be sure that it is the same")
                if "features" not in effect:
                    raise peis.Error(effect["problem"])
            except peis.Error as error:
                self.log.warning("skipping an episode: %s", error)
                continue
            last = {"stream": last["stream"], "number": last["number"] + 1, "action": action, "time": effect["time"]}
            last |= {"object": seen["features"], "effect": effect["features"]}
            # These only help people to see what was learned.
            last |= {
                "picture": seen.get("picture"),
                "object_terms": seen.get("terms"),
                "effect_terms": effect.get("terms"),
            }
            await self.me.save(_SAVED, {"format": 1, "last": last})
            await self._deliver(last)

    async def _new_object(self) -> dict[str, Any]:
        """Wait for an empty table, and then for something that lies still on it."""
        before = None
        was_empty = False
        while True:
            t = await anext(self.scene)
            scene: dict[str, Any] = t.value
            if scene["time"] < self._latest:  # its clock has started again
                self._after = -math.inf
            self._latest = scene["time"]
            if "features" not in scene:
                before = None
                was_empty = was_empty or scene["time"] > self._after
                continue
            lies_still = before is not None and math.dist(before, scene["position"]) < _STILL
            if was_empty and lies_still and t.age < _FRESH / 2:
                return scene
            before = scene["position"]

    async def _try(self, action: str) -> dict[str, Any]:
        start = await self.stroke.call("perform", {"action": action}, timeout=_PATIENCE)
        await _dated(self.stroke, start, "the arm did not report its stroke")
        return await _dated(self.effect, start, "its effect was not seen")

    async def _deliver(self, episode: dict[str, Any]) -> None:
        while True:
            await self.episode.emit(episode)
            with suppress(TimeoutError):
                async with asyncio.timeout(_AGAIN):
                    async for t in self.receipt:
                        if (t.value["stream"], t.value["number"]) == (episode["stream"], episode["number"]):
                            return


async def _dated(port: peis.Input, time: float, otherwise: str) -> dict[str, Any]:
    """Wait for the value that belongs to the stroke which began at some time."""
    try:
        async with asyncio.timeout(_PATIENCE):
            while True:
                value: dict[str, Any] = (await anext(port)).value
                if value["time"] == time:
                    return value
    except TimeoutError:
        raise peis.Error(otherwise) from None
