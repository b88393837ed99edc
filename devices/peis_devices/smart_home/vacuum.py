"""A robot vacuum's two jobs, as components that a task can want."""

import asyncio
from contextlib import suppress
from typing import Any

import peis
from peis_devices.roster import literal
from peis_devices.smart_home.device import Device
from peis_devices.smart_home.features import Feature

_SENT = "@sent"
_TO_START = 60.0


class _Job(peis.Component):
    """Its command is sent once for each step of a task. That is saved, so that no restart or repair repeats it."""

    on_demand = True

    def __init__(self, device: Device[Any], vacuum: Feature[Any], label: str, key: str, type: str) -> None:
        super().__init__()
        self._device, self._vacuum = device, vacuum
        self.uses = [f"{literal(label)}-wheels"]
        self._output = self.add(key, peis.Output(type, of=literal(label)))
        self._changed = asyncio.Event()

    def follow(self) -> None:
        self.outage = self._device.outage
        self._changed.set()

    @property
    def _state(self) -> str | None:
        reading = self._device.readings.get(self._vacuum.key)
        return reading.value if reading else None

    async def _until(self, *states: str) -> None:
        while self._state not in states:
            self._changed.clear()
            await self._changed.wait()

    async def _send(self, verb: str) -> None:
        await self._device.send(self._vacuum, self._vacuum.actions[verb])

    async def _mark(self, has_begun: bool) -> None:
        await self.me.save(_SENT, {"format": 1, "rounds": self.me.rounds, "begun": has_begun})

    async def _send_once(self, verb: str) -> bool:
        """Return whether the robot was seen to begin."""
        for mark in await self.me.find(f"{self.name}/{_SENT}"):
            if mark.value["rounds"].items() & self.me.rounds.items():
                return bool(mark.value["begun"])
        await self._mark(has_begun=False)
        try:
            await self._send(verb)
        except peis.Refused:
            self.me.delete(_SENT)
            raise
        return False

    async def _begin(self, verb: str, *states: str) -> None:
        if not await self._send_once(verb):
            try:
                async with asyncio.timeout(_TO_START):
                    await self._until(*states)
            except TimeoutError:
                raise peis.Error(f"the robot is {self._state or 'silent'} {_TO_START:g} s after {verb}") from None
            await self._mark(has_begun=True)

    async def _end(self, *states: str) -> None:
        await self._until(*states, "error")
        if self._state == "error":
            raise peis.Error("the robot reports an error")

    @property
    def _is_released(self) -> bool:
        """Tell a task that lets go from a daemon that stops, or a robot that is lost."""
        return not (self.me.rounds or self.outage)


class Cleaning(_Job):
    async def run(self) -> None:
        try:
            self._output.put({})
            await self._begin("start", "cleaning")
            await self._end("docked", "idle")
        except asyncio.CancelledError:
            if self._is_released:
                self.me.delete(_SENT)
                with suppress(peis.Error):
                    await self._send("return_to_base")
            raise


class Docking(_Job):
    async def run(self) -> None:
        try:
            if self._state != "docked":
                self._output.put(False)
                await self._begin("return_to_base", "returning", "docked")
                await self._end("docked")
            self._output.put(True)
        except asyncio.CancelledError:
            if self._is_released:
                self.me.delete(_SENT)
            raise


async def host_jobs(bridge: peis.Component, device: Device[Any], label: str) -> None:
    """Offer the jobs of a device that is a vacuum, until cancelled."""
    vacuum = next(
        (each for each in device.features.values() if {"start", "return_to_base"} <= each.actions.keys()), None
    )
    if vacuum is None:
        return
    jobs = {
        key: job(device, vacuum, label, key, job.__name__)
        for key, job in (("cleaning", Cleaning), ("docking", Docking))
    }
    async with asyncio.TaskGroup() as group:
        for key, job in jobs.items():
            group.create_task(peis.host(bridge, peis.escape(f"{label} {key}"), job))
        while True:
            device.changed.clear()
            for job in jobs.values():
                job.follow()
            await device.changed.wait()
