"""Connects what any observer sees with the things that describe themselves."""

import asyncio
from contextlib import suppress
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

import peis
from peis_components.perception.anchoring.anchors import Anchors
from peis_components.perception.anchoring.percepts import Outline, Percepts, Representation, Tolerances

_PERIOD = 0.05


class Anchoring(peis.Component):
    """By convention an observer puts `percepts`, and a thing `physical`."""

    observers: list[str] = ["*"]
    memory: Annotated[float, Meta(gt=0)] = 600
    gate: Annotated[float, Meta(gt=0)] = 0.6
    gone_after: Annotated[float, Meta(ge=0)] = 1
    tolerances: Tolerances = Tolerances()
    anchors = peis.Output("Anchors")

    async def run(self) -> None:
        anchors = Anchors(self.memory, self.gate, self.gone_after, self.tolerances)
        now = asyncio.get_running_loop().time
        self._complained: set[str] = set()
        changed = asyncio.Event()
        async with self.me.view("*/physical", type=Representation) as things, asyncio.TaskGroup() as group:
            group.create_task(_signal_changes(things, changed))
            for observer in self.observers:
                group.create_task(self._observe(observer, anchors, changed))
            while True:
                changed.clear()
                began = now()
                self.anchors.put({"anchors": anchors.described(things.by_owner(), began), "gone": list(anchors.gone)})
                await asyncio.sleep(max(_PERIOD, 3 * (now() - began)))
                with suppress(TimeoutError):  # anchors age when nothing is seen too
                    await asyncio.wait_for(changed.wait(), 1 if anchors.anchors else None)

    async def _observe(self, observer: str, anchors: Anchors, changed: asyncio.Event) -> None:
        async with self.me.subscribe(f"{observer}/percepts", lossy=True) as updates:
            async for t in updates:
                if t.is_state or t.is_event:
                    self._take(t, anchors)
                    changed.set()

    def _take(self, t: peis.Tuple, anchors: Anchors) -> None:
        try:
            observation = msgspec.convert(t.value, Percepts)
        except msgspec.ValidationError as error:
            self._complain(t.address, error)
            return
        try:
            corners = observation.view.tolist() if isinstance(observation.view, np.ndarray) else observation.view
            view, time = msgspec.convert((corners, observation.time), tuple[Outline | None, float | None])
        except msgspec.ValidationError as error:
            self._complain(f"the view and time of {t.address}", error)
            view, time = None, None
        anchors.observe(observation.seen, t.owner, asyncio.get_running_loop().time(), view, time)

    def _complain(self, address: str, error: Exception) -> None:
        if address not in self._complained:
            self._complained.add(address)
            self.log.warning("ignoring %s: %s", address, error)


async def _signal_changes(things: peis.View[Representation], changed: asyncio.Event) -> None:
    async for _ in things:
        changed.set()
