"""Connects what any observer sees with the things that describe themselves."""

import asyncio
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

import peis
from peis_components.following import Following
from peis_components.perception.anchoring.anchors import Anchors, Percept, Representation

_PERIOD = 0.05


class _Percepts(Struct):
    seen: Annotated[list[Percept], Meta(max_length=500)]


class Anchoring(peis.Component):
    """By convention an observer puts `percepts`, and a thing `physical`."""

    observers: list[str] = ["*"]
    memory: Annotated[float, Meta(gt=0)] = 600
    gate: Annotated[float, Meta(gt=0)] = 0.6
    anchors = peis.Output("Anchors")

    async def run(self) -> None:
        anchors, now = Anchors(self.memory, self.gate), asyncio.get_running_loop().time
        self._complained: set[str] = set()
        async with Following(self.me, ["*/physical"]) as things, asyncio.TaskGroup() as group:
            for observer in self.observers:
                group.create_task(self._observe(observer, anchors, things.changed))
            while True:
                things.changed.clear()
                began = now()
                self.anchors.put({"anchors": anchors.described(self._representations(things), began)})
                await asyncio.sleep(max(_PERIOD, 3 * (now() - began)))
                with suppress(TimeoutError):  # anchors age when nothing is seen too
                    await asyncio.wait_for(things.changed.wait(), 1 if anchors.anchors else None)

    async def _observe(self, observer: str, anchors: Anchors, changed: asyncio.Event) -> None:
        async with self.me.subscribe(f"{observer}/percepts", lossy=True) as updates:
            async for t in updates:
                try:
                    if t.is_state or t.is_event:
                        anchors.observe(
                            msgspec.convert(t.value, _Percepts).seen, t.owner, asyncio.get_running_loop().time()
                        )
                        changed.set()
                except msgspec.ValidationError as error:
                    self._complain(t.address, error)

    def _representations(self, things: Following) -> dict[str, Representation]:
        found = {}
        for address, value in things.values.items():
            try:
                found[address.partition("/")[0]] = msgspec.convert(value, Representation)
            except msgspec.ValidationError as error:
                self._complain(address, error)
        return found

    def _complain(self, address: str, error: Exception) -> None:
        if address not in self._complained:
            self._complained.add(address)
            self.log.warning("ignoring %s: %s", address, error)
