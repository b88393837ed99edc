"""Dead reckoning from wheel encoders, aligned to whatever fixes there are."""

import asyncio
import bisect
import math
from collections import deque
from typing import Annotated

from msgspec import Meta

import peis
from peis_components.localisation.encoders import Encoders
from peis_components.localisation.pose import Pose, wrap

_HISTORY = 3.0  # seconds within which a late fix can find its own moment
_TRUST = 0.2  # in one fix: enough to follow drift, and little enough to average noise out
_ASTRAY = 0.1  # metres from a fix at which it is taken whole, if the fix before says the same
_ARM = 0.5  # metres for which a radian counts
_EARLY = 1.0  # seconds; a fix that is further ahead of the wheels is from another clock
_UNTIMED = 0.2  # the least seconds between readings with no time, which may arrive in bursts


class DeadReckoning:
    def __init__(self, track: float) -> None:
        self._track = track
        self._encoders = Encoders()
        self.raw = Pose(0, 0, 0)  # from where it began, by the wheels alone
        self._history: deque[tuple[float, Pose]] = deque()
        self._early: deque[tuple[Pose, float, float]] = deque(maxlen=100)  # fixes that overtook the wheels
        self._implied: Pose | None = None  # the origin, by the last fix alone
        self._origin: Pose | None = None

    @property
    def pose(self) -> Pose | None:
        """None until the first alignment: wheels alone cannot say where they started."""
        return self._origin.then(self.raw) if self._origin else None

    def roll(
        self, left: float, right: float, time: float | None, waited: float = 0, has_restarted: bool = False
    ) -> None:
        """`waited` is the seconds since the last reading arrived, for when the times do not tell."""
        if not math.isfinite(left + right):
            return  # the totals lose nothing by it
        seconds = time - self._history[-1][0] if time is not None and self._history else math.nan
        if not seconds > 0:  # its clock is absent, stands still or has started again
            self._history.clear()
            seconds = max(waited, _UNTIMED)
        by_left, by_right = self._encoders.travel((left, right), seconds, has_restarted)
        self.raw = self.raw.then(Pose.arc((by_left + by_right) / 2, (by_right - by_left) / self._track))
        if time is not None and math.isfinite(time):
            self._history.append((time, self.raw))
            while len(self._history) > 2 and self._history[1][0] < time - _HISTORY:
                self._history.popleft()
        while self._early and not self._is_early(self._early[0][1]):
            self._align(*self._early.popleft())

    def align(self, fix: Pose, time: float | None, trust: float) -> None:
        if not fix.is_known:
            return
        if time is not None and self._is_early(time):
            self._early.append((fix, time, trust))
        else:
            self._align(fix, time, trust)

    def _is_early(self, time: float) -> bool:
        return bool(self._history) and 0 < time - self._history[-1][0] <= _EARLY

    def _raw_at(self, time: float | None) -> Pose:
        """Interpolate between two readings. Outside them the clocks may differ, so take the latest."""
        index = 0 if time is None else bisect.bisect(self._history, time, key=lambda reading: reading[0])
        if time is None or not 0 < index < len(self._history):
            return self.raw
        (start, before), (end, after) = self._history[index - 1], self._history[index]
        return before.towards(after, (time - start) / (end - start))

    def _align(self, fix: Pose, time: float | None, trust: float) -> None:
        raw = self._raw_at(time)
        believed = self._origin.then(raw) if self._origin else fix
        is_confirmed = self._implied and _apart(self._implied.then(raw), fix) < _ASTRAY / 2
        is_astray = is_confirmed and _apart(believed, fix) > _ASTRAY
        self._origin = believed.towards(fix, 1 if is_astray else trust).then(raw.inverse())
        self._implied = fix.then(raw.inverse())


def _apart(one: Pose, other: Pose) -> float:
    return math.hypot(one.x - other.x, one.y - other.y, _ARM * wrap(one.heading - other.heading))


class Odometry(peis.Component):
    robot: str
    track: Annotated[float, Meta(gt=0)]  # metres between the wheels
    dock: tuple[float, float, float] | None = None  # x, y and heading

    wheels = peis.Input("WheelTravel", of="<robot>", max_age=3)
    fix = peis.Input("PoseFix", of="<robot>", optional=True)
    pose = peis.Output("Pose", of="<robot>")
    odom = peis.Output("Pose", of="<robot>", frame="odom")
    cost = 5

    def setup(self) -> None:
        self._reckoning = DeadReckoning(self.track)
        self._counter: tuple[str, int] | None = None  # the run of the driver that gave the last totals
        self._read_at = 0.0

    async def run(self) -> None:
        reckoning, was_docked = self._reckoning, False
        async for port, t in self.updates():
            time = t.value.get("time")
            if port is self.fix:
                reckoning.align(Pose.of(t.value), time, _TRUST)
                continue
            if not math.isfinite(t.value["left"] + t.value["right"]):
                continue
            self._roll(t)
            if self.dock and t.value.get("docked") and not was_docked:
                reckoning.align(Pose(*self.dock), time, trust=1)
            was_docked = t.value.get("docked", False)
            self.odom.put({**reckoning.raw._asdict(), "time": time}, cause=t)
            if pose := reckoning.pose:
                # An old fix makes it no older.
                self.pose.put({**pose._asdict(), "time": time, "drifts": True}, cause=t)

    def _roll(self, t: peis.Tuple) -> None:
        counter, now = (t.address, t.incarnation), asyncio.get_running_loop().time()
        has_restarted = counter != self._counter
        self._reckoning.roll(t.value["left"], t.value["right"], t.value.get("time"), now - self._read_at, has_restarted)
        self._counter = counter
        self._read_at = now
