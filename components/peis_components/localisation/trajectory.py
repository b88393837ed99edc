"""A robot's recent poses, by the time at which it had them."""

import bisect
import math
from collections import deque
from typing import Any

from peis_components.localisation.pose import Pose

_HISTORY = 4.0  # seconds
_LONGEST_STEP = 3.0  # seconds; a stamp that leaps further is from another clock
_LATEST = 1.0  # seconds by which a new source's poses may lag the last one's
_SHORTEST = 0.05  # seconds over which a speed is taken; over less, noise would pass for a great one
_STANDSTILL = 3  # equal stamps, which show that a source has no clock
_STILL = Pose(0, 0, 0)


def stamp_of(value: dict[str, Any]) -> float:
    """Return a value's `time`, or NaN."""
    time = value.get("time")
    return time if isinstance(time, int | float) and math.isfinite(time) else math.nan


class Trajectory:
    """It is smooth: where the source jumps, or another takes over, `frame` changes and the trajectory goes on.

    Its clock, `now`, counts seconds by the poses' stamps, or by their arrival where those are absent or stand still.
    """

    def __init__(self) -> None:
        self.now = 0.0
        self.period = 0.1  # about the longest time between two poses, lately
        self.frame = Pose(0, 0, 0)  # in which the source gives these poses
        self.jumps = 0
        self.drifts = False  # the source says that it goes by dead reckoning
        self._times: deque[float] = deque()
        self._poses: deque[Pose] = deque()
        self._rates: list[Pose] = []  # at which it may be moving
        self._source = ""
        self._stamp = math.nan
        self._repeats = 0
        self._arrival = 0.0

    def __bool__(self) -> bool:
        return bool(self._poses)

    @property
    def start(self) -> float:
        return self._times[0]

    @property
    def latest(self) -> Pose:
        return self._poses[-1]

    def moment(self, stamp: float) -> float:
        """Return a stamp of the robot's clock as a time of this one. With no clock to go by, it is now."""
        time = self.now + stamp - self._stamp
        return self.now if math.isnan(time) or self._repeats >= _STANDSTILL else time

    def at(self, time: float) -> Pose:
        """Interpolate between two poses. Beyond the first or the last, return that one."""
        index = bisect.bisect(self._times, time)
        if not 0 < index < len(self._times):
            return self._poses[min(index, len(self._poses) - 1)]
        start, end = self._times[index - 1], self._times[index]
        return self._poses[index - 1].towards(self._poses[index], (time - start) / (end - start))

    def add(self, given: Pose, stamp: float, arrival: float, source: str = "") -> None:
        is_new_source, self._source = source != self._source, source
        waited, self._arrival = arrival - self._arrival, arrival
        seconds = stamp - self._stamp
        self._repeats = self._repeats + 1 if seconds == 0 else 0
        if not self._poses:
            self._append(given, stamp)
        elif -_LATEST < seconds <= 0 and self._repeats < _STANDSTILL:
            if is_new_source:
                self._jump(given, self.at(self.now + seconds))
        else:
            seconds = seconds if 0 < seconds <= _LONGEST_STEP else min(max(waited, 0.001), _LONGEST_STEP)
            self.now += seconds
            self.period = max(seconds, self.period * 0.5 ** (seconds / 2))
            self._append(self._smoothed(given, seconds, is_new_source), stamp)

    def _smoothed(self, given: Pose, seconds: float, is_new_source: bool) -> Pose:
        pose = self.frame.inverse().then(given)
        step = self.latest.inverse().then(pose)
        span = max(seconds, _SHORTEST)
        rate = _scaled(self.at(self.now - span).inverse().then(pose), 1 / span)
        is_possible = not self._rates or any(_is_near(step, _scaled(each, seconds), seconds) for each in self._rates)
        if is_possible and not is_new_source:
            self._rates = [rate]
            return pose
        before = self._rates[0] if self._rates else _STILL
        self._rates = [before, rate]  # if the next step is like this one, it was a sudden start
        onward = self.latest.then(_scaled(before, min(seconds, _LATEST)))
        self._jump(given, onward)
        return onward

    def _jump(self, given: Pose, smooth: Pose) -> None:
        self.frame = given.then(smooth.inverse())
        self.jumps += 1

    def _append(self, pose: Pose, stamp: float) -> None:
        self._stamp = stamp
        self._times.append(self.now)
        self._poses.append(pose)
        while len(self._times) > 2 and self._times[1] < self.now - _HISTORY:
            self._times.popleft()
            self._poses.popleft()


def _scaled(step: Pose, factor: float) -> Pose:
    return Pose(step.x * factor, step.y * factor, step.heading * factor)


def _is_near(step: Pose, expected: Pose, seconds: float) -> bool:
    """Tell whether a change of speed, and noise, could make the difference."""
    shift, turn = math.dist(step[:2], expected[:2]), abs(step.heading - expected.heading)
    return shift <= 0.04 + 0.6 * seconds and turn <= 0.1 + 3 * seconds
