"""Dead reckoning from wheel encoders, aligned to whatever fixes there are."""

import peis
from peis_components.geometry import Pose

_HISTORY = 64  # readings among which a late fix can find its own moment
_TRUST = 0.2  # in one fix: enough to follow drift, and little enough to average noise out


class DeadReckoning:
    def __init__(self, track: float) -> None:
        self._track = track
        self._wheels: tuple[float, float] | None = None
        self._raw = Pose(0, 0, 0)
        self._history: dict[float | None, Pose] = {}
        self._origin: Pose | None = None

    @property
    def pose(self) -> Pose | None:
        """None until the first alignment: wheels alone cannot say where they started."""
        return self._origin.then(self._raw) if self._origin else None

    def roll(self, left: float, right: float, time: float | None) -> None:
        if self._wheels:
            by_left, by_right = left - self._wheels[0], right - self._wheels[1]
            half_turn = Pose(0, 0, (by_right - by_left) / self._track / 2)
            self._raw = self._raw.then(half_turn).then(Pose((by_left + by_right) / 2, 0, 0)).then(half_turn)
        self._wheels = left, right
        self._history[time] = self._raw
        if len(self._history) > _HISTORY:
            del self._history[next(iter(self._history))]

    def align(self, fix: Pose, time: float | None, trust: float) -> None:
        raw = self._history.get(time, self._raw)
        believed = self._origin.then(raw).towards(fix, trust) if self._origin else fix
        self._origin = believed.then(raw.inverse())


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
            if pose := reckoning.pose:
                self.pose.put({**pose._asdict(), "time": time})
