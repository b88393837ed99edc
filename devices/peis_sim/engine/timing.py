"""When a sensor measures, and when its readings arrive, in simulated seconds."""

from collections import deque
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

import peis

Sensor = Literal["encoders", "laser", "detector", "lidar", "camera"]


class Timing(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rate: Annotated[float, Meta(ge=1, le=50)]  # Hz
    latency: Annotated[float, Meta(ge=0, le=1)]  # after the measurement has ended
    jitter: Annotated[float, Meta(ge=0, le=1)]  # the most that chance adds to that
    dropped: Annotated[float, Meta(ge=0, le=0.5)] = 0.02

    def delay(self, random: np.random.Generator) -> float | None:
        """Draw how late a reading is, or None if it is lost."""
        is_lost = random.random() < self.dropped
        return None if is_lost else self.latency + random.uniform(0, self.jitter)


USUAL: dict[Sensor, Timing] = {
    "encoders": Timing(8, 0.02, 0.02),
    "laser": Timing(5.5, 0.05, 0.05),
    "detector": Timing(6, 0.1, 0.1),
    "lidar": Timing(4, 0.1, 0.05),
    "camera": Timing(4.5, 0.1, 0.1),
}


def timings(changes: Mapping[Sensor, Mapping[str, float]]) -> dict[Sensor, Timing]:
    changed = dict(USUAL)
    for sensor, change in changes.items():
        try:
            changed[sensor] = msgspec.convert({**msgspec.structs.asdict(USUAL[sensor]), **change}, Timing)
        except msgspec.ValidationError as error:
            raise peis.Invalid(f"the timing of the {sensor} is wrong: {error}") from None
    return changed


class Timetable:
    """A sensor runs freely, in step with no other. Its readings keep their order."""

    def __init__(self, timing: Timing, random: np.random.Generator, sweeps: bool = False) -> None:
        self._timing = timing
        self._random = random
        self._next = random.uniform(0, 1 / timing.rate)
        self._on_the_way: deque[tuple[float, float]] = deque()  # a stamp, and when it is due
        self.duration = 1 / timing.rate if sweeps else 0.0  # of one measurement, which is stamped with its start
        self.arrived: list[float] = []  # the stamps that the last step brought
        self.newest: float | None = None

    def advance(self, now: float) -> None:
        while self._next + self.duration <= now:
            if (delay := self._timing.delay(self._random)) is not None:
                self._on_the_way.append((round(self._next, 6), self._next + self.duration + delay))
            self._next += 1 / self._timing.rate
        self.arrived = []
        while self._on_the_way and self._on_the_way[0][1] <= now:
            stamp, _ = self._on_the_way.popleft()
            self.arrived.append(stamp)
            self.newest = stamp
