"""Dead reckoning from wheel encoders, aligned to whatever fixes there are."""

import bisect
import math
from collections import deque

import peis
from peis_components.localisation.pose import Pose

_HISTORY = 64  # readings among which a late fix can find its own moment
_TRUST = 0.2  # in one fix: enough to follow drift, and little enough to average noise out
_ASTRAY = 0.1  # metres from a fix at which it is taken whole, if the fix before says the same
_EARLY = 1.0  # seconds; a fix that is further ahead of the wheels is from another clock


class DeadReckoning:
    def __init__(self, track: float) -> None:
        self._track = track
        self._wheels: tuple[float, float] | None = None
        self._raw = Pose(0, 0, 0)
        self._history: deque[tuple[float, Pose]] = deque(maxlen=_HISTORY)
        self._early: deque[tuple[Pose, float, float]] = deque(maxlen=_HISTORY)  # fixes that overtook the wheels
        self._implied: Pose | None = None  # the origin, by the last fix alone
        self._origin: Pose | None = None

    @property
    def pose(self) -> Pose | None:
        """None until the first alignment: wheels alone cannot say where they started."""
        return self._origin.then(self._raw) if self._origin else None

    def roll(self, left: float, right: float, time: float | None) -> None:
        if not math.isfinite(left + right):
            return  # the totals lose nothing by it
        if self._wheels:
            by_left, by_right = left - self._wheels[0], right - self._wheels[1]
            half_turn = Pose(0, 0, (by_right - by_left) / self._track / 2)
            self._raw = self._raw.then(half_turn).then(Pose((by_left + by_right) / 2, 0, 0)).then(half_turn)
        self._wheels = left, right
        if time is not None:
            self._history.append((time, self._raw))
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
            return self._raw
        (start, before), (end, after) = self._history[index - 1], self._history[index]
        return before.towards(after, (time - start) / (end - start))

    def _align(self, fix: Pose, time: float | None, trust: float) -> None:
        raw = self._raw_at(time)
        believed = self._origin.then(raw) if self._origin else fix
        is_confirmed = self._implied and math.dist(self._implied.then(raw)[:2], fix[:2]) < _ASTRAY / 4
        is_astray = is_confirmed and math.dist(believed[:2], fix[:2]) > _ASTRAY
        self._origin = believed.towards(fix, 1 if is_astray else trust).then(raw.inverse())
        self._implied = fix.then(raw.inverse())


class Odometry(peis.Component):
    robot: str
    track: float  # metres between the wheels
    dock: tuple[float, float, float]  # x, y and heading

    wheels = peis.Input("WheelTravel", of="<robot>", max_age=3)
    fix = peis.Input("PoseFix", of="<robot>", optional=True)
    pose = peis.Output("Pose", of="<robot>")
    cost = 5

    def setup(self) -> None:
        self._reckoning = DeadReckoning(self.track)

    async def run(self) -> None:
        reckoning, was_docked = self._reckoning, False
        async for port, t in self.updates():
            time = t.value.get("time")
            if port is self.fix:
                reckoning.align(Pose.of(t.value), time, _TRUST)
                continue
            reckoning.roll(t.value["left"], t.value["right"], time)
            if t.value.get("docked") and not was_docked:
                reckoning.align(Pose(*self.dock), time, trust=1)
            was_docked = t.value.get("docked", False)
            if (pose := reckoning.pose) and math.isfinite(t.value["left"] + t.value["right"]):
                self.pose.put({**pose._asdict(), "time": time}, cause=t)  # an old fix makes it no older
