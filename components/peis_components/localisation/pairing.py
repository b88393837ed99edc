"""Holds each reading of a sensor back until the robot's poses have reached its time."""

import math
from collections import deque

import peis
from peis_components.localisation.scans import sweep_of
from peis_components.localisation.trajectory import Trajectory, stamp_of

_BUSIEST = 0.09  # the least seconds between two readings that are taken
_TOGETHER = 0.03  # seconds within which a pose and a ray count as one moment
_APART = 1.0  # seconds between a reading's stamp and the poses', at which their clocks must differ


class Pairing:
    def __init__(self, trajectory: Trajectory) -> None:
        self.trajectory = trajectory
        self.waiting_for = ""
        self._pending: deque[peis.Tuple] = deque(maxlen=100)
        self._taken_at = -math.inf

    def add(self, reading: peis.Tuple) -> None:
        self._pending.append(reading)

    def take(self) -> tuple[peis.Tuple, float] | None:
        """Return the newest reading that the poses have caught up with, and its time in the trajectory."""
        trajectory, newest = self.trajectory, None
        if not trajectory:
            self.waiting_for = "a pose"
            return None
        for t in list(self._pending):
            start = trajectory.moment(stamp_of(t.value))
            if abs(start - trajectory.now) > _APART + trajectory.period:
                self.waiting_for = f"a pose from the time of {t.address}, {_skew(start - trajectory.now)}"
            end = trajectory.moment(stamp_of(t.value) + sweep_of(t.value))
            if _TOGETHER < end - trajectory.now < _APART + 2 * trajectory.period:
                break
            self._pending.popleft()
            if trajectory.start - _TOGETHER <= start <= trajectory.now + _TOGETHER:
                newest = t, start
        if not newest or 0 < newest[1] - self._taken_at < _BUSIEST:
            return None
        self._taken_at = newest[1]
        if trajectory.now - self._taken_at <= _APART + trajectory.period:
            self.waiting_for = ""
        return newest


def _skew(seconds: float) -> str:
    return f"whose stamps are {'ahead of' if seconds > 0 else 'behind'} the poses' by over {_APART:g} s"
