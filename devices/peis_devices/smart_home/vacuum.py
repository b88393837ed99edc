"""A robot vacuum's two jobs, as components that a task can want."""

import asyncio
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import peis
from peis_devices.roster import literal
from peis_devices.smart_home.device import Device
from peis_devices.smart_home.features import Feature

_SENT = "@sent"
_TO_START = 60.0
_TO_REACT = 2.0  # within which a configurator lets go of a robot that was lost
_RESTING = "docked", "idle"
_LOW, _CHARGED = 25, 95  # percent. Robots turn back at 10 to 20, and set out again at 80 to 100.

# For how many seconds a robot must rest before its job counts as finished.
_TO_FLAG = 3.0  # its flag and its state come in separate messages
_TO_RESUME = 15.0
_TO_WASH = 300.0
_TO_CHARGE = 5 * 3600.0  # as one whose charging is limited never gets full

_IN_JOB = re.compile(r"(^|[_.])(in_)?cleaning$")
_STATION = re.compile(r"wash|dock_?status|mop_dry", re.IGNORECASE)


@dataclass(frozen=True)
class Signs:
    """What a resting robot shows of whether it will go on."""

    is_unfinished: bool | None = None  # if it says
    battery: float | None = None
    washes: bool = False  # its dock can wash a mop

    @classmethod
    def of(cls, device: Device[Any]) -> Self:
        flags, batteries = [], []
        for key, reading in device.readings.items():
            feature, value = device.features[key], reading.value
            if isinstance(value, str) and (value == "resumable" or key.lower().endswith("flag")):
                flags.append(value == "resumable")  # Valetudo's
            elif isinstance(value, bool) and _IN_JOB.search(key) and not feature.is_settable:
                flags.append(value)  # Roborock's, in Home Assistant
            elif feature.type == "Battery" and value is not None:
                batteries.append(value)
        washes = any(map(_STATION.search, device.features))
        return cls(any(flags) if flags else None, min(batteries, default=None), washes)

    def patience(self, came_to_charge: bool) -> float:
        if self.is_unfinished is not None:
            return math.inf if self.is_unfinished else _TO_FLAG
        if came_to_charge and (self.battery or 0) < _CHARGED:
            return _TO_CHARGE
        return _TO_WASH if self.washes or came_to_charge else _TO_RESUME


class _Job(peis.Component):
    """Its command is sent once for each step of a task. That is saved, so that no restart or repair repeats it."""

    on_demand = True

    def __init__(self, device: Device[Any], vacuum: Feature[Any], label: str, key: str, type: str) -> None:
        super().__init__()
        self._device, self._vacuum = device, vacuum
        self.uses = [f"{literal(label)}-wheels"]
        self._output = self.add(key, peis.Output(type, of=literal(label)))
        self._changed = asyncio.Event()
        self._progress: dict[str, bool] = {}
        self._found_again = -math.inf  # in this run

    def follow(self) -> None:
        if self.outage and not self._device.outage:
            self._found_again = asyncio.get_running_loop().time()
        self.outage = self._device.outage
        self._changed.set()

    async def run(self) -> None:
        self._found_again = -math.inf
        try:
            await self._work()
        except asyncio.CancelledError:
            if self._is_released:
                self.me.delete(_SENT)
                await self._call_off()
            raise

    async def _work(self) -> None:
        raise NotImplementedError

    async def _call_off(self) -> None:
        pass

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

    async def _mark(self, **progress: bool) -> None:
        self._progress |= progress
        await self.me.save(_SENT, {"format": 1, "rounds": self.me.rounds, **self._progress})

    async def _send_once(self, verb: str) -> None:
        for mark in await self.me.find(f"{self.name}/{_SENT}"):
            if mark.value["rounds"].items() & self.me.rounds.items():
                self._progress = {key: mark.value.get(key, False) for key in ("begun", "charging")}
                return
        await self._mark(begun=False, charging=False)
        try:
            await self._send(verb)
        except peis.Refused:
            self.me.delete(_SENT)
            raise

    async def _begin(self, verb: str, *states: str) -> None:
        await self._send_once(verb)
        if not self._progress["begun"]:
            try:
                async with asyncio.timeout(_TO_START):
                    await self._until(*states)
            except TimeoutError:
                raise peis.Error(f"the robot is {self._state or 'silent'} {_TO_START:g} s after {verb}") from None
            await self._mark(begun=True)

    async def _end(self, *states: str) -> None:
        await self._until(*states, "error")
        if self._state == "error":
            raise peis.Error("the robot reports an error")

    @property
    def _is_released(self) -> bool:
        """Tell a task that lets go from a daemon that stops, or a robot that is lost or has just been."""
        was_lost = self.outage or asyncio.get_running_loop().time() < self._found_again + _TO_REACT
        return not (self.me.rounds or was_lost)


class Cleaning(_Job):
    async def _work(self) -> None:
        self._output.put({})
        await self._begin("start", "cleaning")
        await self._end(*_RESTING)
        while not await self._has_finished():
            await self._end(*_RESTING)

    async def _call_off(self) -> None:
        # One that is in its dock to recharge would set out again.
        must_stop = self._state == "docked" and "stop" in self._vacuum.actions
        with suppress(peis.Error):
            await self._send("stop" if must_stop else "return_to_base")

    async def _has_finished(self) -> bool:
        """A robot also docks to recharge or to wash its mop. Return False if it stirs again."""
        now, patience, deadline = asyncio.get_running_loop().time, None, math.inf
        while self._state in _RESTING:
            self._changed.clear()
            signs = Signs.of(self._device)
            is_low = self._state == "docked" and signs.battery is not None and signs.battery <= _LOW
            if is_low and not self._progress["charging"]:
                await self._mark(charging=True)
            if (wanted := signs.patience(self._progress["charging"])) != patience:
                patience, deadline = wanted, now() + wanted
            try:
                async with asyncio.timeout_at(None if deadline == math.inf else deadline):
                    await self._changed.wait()
            except TimeoutError:
                return True
        if self._state and self._progress["charging"]:
            await self._mark(charging=False)
        return False


class Docking(_Job):
    async def _work(self) -> None:
        if self._state != "docked":
            self._output.put(False)
            await self._begin("return_to_base", "returning", "docked")
            await self._end("docked")
        self._output.put(True)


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
