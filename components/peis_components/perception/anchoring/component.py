"""Connects what any observer sees with the things that describe themselves."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

import peis
from peis_components.perception.anchoring.anchors import Anchors
from peis_components.perception.anchoring.percepts import Outline, Percepts, Representation, Tolerances

_PERIOD = 0.05


class Anchoring(peis.Component):
    """An observer provides `Percepts`, and a thing puts `physical`."""

    observers: list[str] = ["*"]
    memory: Annotated[float, Meta(gt=0)] = 600
    gate: Annotated[float, Meta(gt=0)] = 0.6
    gone_after: Annotated[float, Meta(ge=0)] = 1
    misses: Annotated[int, Meta(ge=1)] = 5
    tolerances: Tolerances = Tolerances()

    percepts = peis.Inputs("Percepts", at_least=0)
    anchors = peis.Output("Anchors")

    async def run(self) -> None:
        anchors = Anchors(self.memory, self.gate, self.gone_after, self.tolerances, self.misses)
        now = asyncio.get_running_loop().time
        self._complained: set[str] = set()
        self._looks: Counter[str] = Counter()  # by observer
        self._taken: dict[str, tuple[object, int]] = {}  # the last look at each address
        changed = asyncio.Event()
        async with self.me.view("*/physical", type=Representation) as things, asyncio.TaskGroup() as group:
            group.create_task(_signal_changes(things, changed))
            group.create_task(self._observe(self.percepts, anchors, changed))
            for observer in self.observers:
                group.create_task(self._observe_script(observer, anchors, changed))
            while True:
                changed.clear()
                began = now()
                described = anchors.described(things.by_owner(), began)
                self.anchors.put({"anchors": described, "gone": list(anchors.gone), "looks": dict(self._looks)})
                await asyncio.sleep(max(_PERIOD, 3 * (now() - began)))
                with suppress(TimeoutError):  # anchors age when nothing is seen too
                    async with asyncio.timeout(1 if anchors.anchors else None):
                        await changed.wait()

    async def _observe_script(self, observer: str, anchors: Anchors, changed: asyncio.Event) -> None:
        """A plain script declares no port, so no configurator can link it. It is known by its key."""
        async with self.me.subscribe(f"{observer}/percepts", lossy=True) as updates:
            await self._observe(updates, anchors, changed)

    async def _observe(self, updates: AsyncIterable[peis.Tuple], anchors: Anchors, changed: asyncio.Event) -> None:
        async for t in updates:
            counts = any(t.owner == each or fnmatchcase(t.owner, each) for each in self.observers)
            if (t.is_state or t.is_event) and counts and self._is_new(t):
                self._take(t, anchors)
                changed.set()

    def _is_new(self, t: peis.Tuple) -> bool:
        """A port whose key is `percepts` brings each look twice."""
        incarnation, seq = self._taken.get(t.address, (None, 0))
        if incarnation == t.incarnation and seq >= t.seq:
            return False
        self._taken[t.address] = t.incarnation, t.seq
        return True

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
        self._looks[t.owner] += 1
        anchors.observe(observation.seen, t.owner, asyncio.get_running_loop().time(), view, time)

    def _complain(self, address: str, error: Exception) -> None:
        if address not in self._complained:
            self._complained.add(address)
            self.log.warning("ignoring %s: %s", address, error)


async def _signal_changes(things: peis.View[Representation], changed: asyncio.Event) -> None:
    async for _ in things:
        changed.set()
