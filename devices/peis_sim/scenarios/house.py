"""A home of three rooms with no physics engine. It stands where a bridge would, and hosts each device."""

import asyncio
import functools
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

import peis

_STEP = 0.1  # seconds
_INERTIA = 8.0  # seconds in which a room makes 63% of the way to where it would settle
_HEATER = 10.0  # degrees above the outside at which it would settle with its heater on
_LAMP = 90.0  # lux at the sensor: one lamp is enough to pass for daylight
_LONGEST_DELAY = 0.1  # seconds before a device obeys
_REMEMBERED = 1000  # changes

# Each device's room, key and type.
DEVICES = {
    "hall motion": ("hall", "occupancy", "Motion"),
    "hall lamp": ("hall", "state", "Light"),
    "front door": ("hall", "state", "Locked"),
    "sofa motion": ("living", "occupancy", "Motion"),
    "table motion": ("living", "occupancy", "Motion"),
    "sofa lamp": ("living", "state", "Light"),
    "table lamp": ("living", "state", "Light"),
    "living daylight": ("living", "illuminance", "Illuminance"),
    "sofa thermometer": ("living", "temperature", "Temperature"),
    "table thermometer": ("living", "temperature", "Temperature"),
    "sill thermometer": ("living", "temperature", "Temperature"),
    "living window": ("living", "open", "Open"),
    "living heater": ("living", "state", "Heating"),
    "bath motion": ("bath", "occupancy", "Motion"),
    "bath lamp": ("bath", "state", "Light"),
    "bath thermometer": ("bath", "temperature", "Temperature"),
    "mirror thermometer": ("bath", "temperature", "Temperature"),
    "bath window": ("bath", "open", "Open"),
    "bath plug": ("bath", "state", "Heating"),
    "bath floor": ("bath", "water_leak", "Leak"),
}
_COMMANDED = ("Light", "Heating", "Locked")
_NOISE = {"Temperature": 0.05, "Illuminance": 1.0}
_REPORTED_CHANGE = {"Temperature": 0.2, "Illuminance": 10.0}
_OUTSIDE = {"living": 16.0, "bath": 2.0}  # the bath is so draughty that its heater always has work


@dataclass
class _Fault:
    is_offline: bool = False
    stuck_at: float | None = None


class _Device(peis.Component):
    """As a battery device does, it reports only changes. A motion sensor says nothing before its first movement."""

    def __init__(self, room: str, key: str, type: str, obey: Callable[[bool], None]) -> None:
        super().__init__()
        self._key, self._type, self._obey = key, type, obey
        self._value = self.add(key, peis.Output(type, writable=type in _COMMANDED, room=room))
        self._reported: Any = False if type == "Motion" else None
        self.is_running = False

    async def run(self) -> None:
        if self._type in _COMMANDED:
            self.me.allow_set(self._key, bool, self._obey, store=False)
        self.is_running = True
        try:
            await super().run()
        finally:
            self.is_running = False

    def report(self, value: Any, fault: _Fault) -> None:
        if not self.is_running:
            return
        if fault.is_offline:
            self._value.delete()
            self._reported = None
        self.outage = "it does not answer" if fault.is_offline else ""
        is_news = self._reported is None or abs(value - self._reported) >= _REPORTED_CHANGE.get(self._type, 1)
        if is_news and not fault.is_offline:
            self._reported = value
            self._value.put(value)


class House(peis.Component):
    """Its actions are the weather, the resident and bad luck. Only a judge, or someone who plays one, calls them."""

    seed: Annotated[int, Meta(ge=0)] = 0
    pace: Annotated[float, Meta(gt=0)] = 1  # of the rooms' warming and cooling
    finds_devices = True

    def setup(self) -> None:
        self._random = random.Random(self.seed)
        self._states = {name: type == "Locked" for name, (_, _, type) in DEVICES.items() if type not in _NOISE}
        self._faults = {name: _Fault() for name in DEVICES}
        self._temperatures = {"living": self._random.uniform(16, 18), "bath": self._random.uniform(12, 15)}
        self._daylight = 0.0
        self._obeyed_at = 0.0
        self._events: list[dict[str, Any]] = []

    async def run(self) -> None:
        self._devices = {
            name: _Device(*each, obey=functools.partial(self._obey, name)) for name, each in DEVICES.items()
        }
        async with asyncio.TaskGroup() as group:
            for name, device in self._devices.items():
                group.create_task(peis.host(self, name, device))
            while not all(each.is_running for each in self._devices.values()):
                await asyncio.sleep(_STEP)
            self.has_listed = True
            while True:
                self._report()
                await asyncio.sleep(_STEP / self.pace)
                self._warm()

    def _count(self, room: str, type: str) -> int:
        """Count the devices of a type that are on, or open, in a room."""
        return sum(state for name, state in self._states.items() if DEVICES[name][::2] == (room, type))

    def _warm(self) -> None:
        for room, temperature in self._temperatures.items():
            settled = _OUTSIDE[room] + _HEATER * self._count(room, "Heating") / (1 + self._count(room, "Open"))
            self._temperatures[room] += (settled - temperature) * _STEP / _INERTIA

    def _report(self) -> None:
        for name, device in self._devices.items():
            device.report(self._measure(name), self._faults[name])

    def _measure(self, name: str) -> float:
        room, _, type = DEVICES[name]
        if type not in _NOISE:
            return self._states[name]
        if (stuck_at := self._faults[name].stuck_at) is not None:
            return stuck_at
        true = (
            self._temperatures[room] if type == "Temperature" else self._daylight + _LAMP * self._count(room, "Light")
        )
        return round(abs(self._random.gauss(true, _NOISE[type])), 1)

    def _obey(self, name: str, state: bool) -> None:
        if not self._faults[name].is_offline:
            delay = self._random.uniform(0, _LONGEST_DELAY)
            loop = asyncio.get_running_loop()
            self._obeyed_at = max(self._obeyed_at + 0.002, loop.time() + delay)  # in the order given
            loop.call_at(self._obeyed_at, self._change, name, state)

    def _change(self, name: str, state: bool) -> None:
        if self._states[name] != state:
            self._states[name] = state
            temperature = self._temperatures.get(DEVICES[name][0])
            self._events.append({"time": time.time(), "device": name, "state": state, "temperature": temperature})
            del self._events[:-_REMEMBERED]
            self._report()

    @peis.action
    async def handle(self, device: str, state: bool) -> None:
        """Move before a motion sensor or stop, open or shut a window, wet or dry a floor, or work a switch by hand."""
        self._change(_one_of(device, self._states), state)

    @peis.action
    async def shine(self, lux: Annotated[float, Meta(ge=0)]) -> None:
        """Set the daylight."""
        self._daylight = lux
        self._report()

    @peis.action
    async def fail(self, device: str, stuck_at: float | None = None) -> None:
        """Take a device off the network, or have it report one number from now on."""
        self._faults[_one_of(device, self._faults)] = _Fault(stuck_at is None, stuck_at)
        self._report()

    @peis.action
    async def mend(self, device: str) -> None:
        """End a device's fault."""
        self._faults[_one_of(device, self._faults)] = _Fault()
        self._report()

    @peis.action
    async def truth(self) -> dict[str, Any]:
        """Return the devices' true states, the rooms' temperatures, and each change so far."""
        return {"states": self._states, "temperatures": self._temperatures, "events": self._events, "seed": self.seed}


def _one_of(name: str, choices: dict[str, Any]) -> str:
    if name not in choices:
        raise peis.Refused(f'it cannot do that to "{name}", only to {", ".join(choices)}')
    return name
