"""Turns a path into velocities, within the limits of speed and acceleration, and stops short of what is in the way."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from peis_components.localisation.pose import Pose, wrap
from peis_components.navigation.grid import Array

_ACCELERATION = 0.7  # m/s²
_BRAKING = 0.7  # that it plans with; it may brake twice as hard, and for an obstacle or a rule it does so at once
_TURNING = 2.0  # rad/s
_TURN_ACCELERATION = 6.0
_TURN_BRAKING = 3.5
_CREEP = 0.04  # m/s
_AHEAD = 0.22  # metres along the path at which it aims
_OFF_COURSE = 0.55  # radians at which it turns on the spot
_MARGIN = 0.015  # metres around the robot
_SWERVES = (0.15, -0.15, 0.3, -0.3, 0.5, -0.5)  # radians by which it may steer round a corner that it would graze
_LAGS = np.arange(0, 0.65, 0.05)
_USUAL_LAG = 0.2


class Velocity(NamedTuple):
    linear: float
    angular: float


STOP = Velocity(0.0, 0.0)


class Surroundings(NamedTuple):
    """What a robot must not touch, in its own frame."""

    hits: Array
    borders: Array  # of closed areas, which it may already overlap
    radius: float
    reach: float = math.inf  # to which it has looked

    def room(self, bearing: float = 0) -> float:
        """Return how far it can drive in a direction."""
        wide = self.radius + _MARGIN
        room = self.reach - wide
        for points, least in ((self.hits, self.radius), (self.borders, 0)):
            if len(points):
                # What is too near already may be passed or left, and not come any nearer to.
                radius = max(least, min(wide, float(np.hypot(*points.T).min()) - 0.002))
                ahead, aside = Pose(0, 0, -bearing).placed(points).T
                met = (ahead > 0) & (np.abs(aside) < radius)
                room = float((ahead[met] - np.sqrt(radius**2 - aside[met] ** 2)).min(initial=room))
        return room


class Lag:
    """Learns how long a command takes to show in the poses, and so what is still to show."""

    def __init__(self) -> None:
        self._totals: deque[tuple[float, float, float]] = deque()  # a time, and the metres and radians commanded
        self._velocity = STOP
        self._errors = 1e-3 * (_LAGS - _USUAL_LAG) ** 2
        self._seen: tuple[float, float] | None = None  # a time and a heading

    @property
    def seconds(self) -> float:
        return float(_LAGS[self._errors.argmin()])

    def command(self, now: float, velocity: Velocity) -> None:
        self._advance(now)
        self._velocity = velocity

    def observe(self, now: float, heading: float) -> None:
        self._advance(now)
        if self._seen and now - self._seen[0] < 0.09:
            return
        if self._seen:
            times, _, turns = np.transpose(self._totals)
            expected = np.interp(now - _LAGS, times, turns) - np.interp(self._seen[0] - _LAGS, times, turns)
            if np.ptp(expected) > 0.01:
                self._errors = 0.98 * self._errors + (expected - wrap(heading - self._seen[1])) ** 2
        self._seen = now, heading

    def owed(self) -> Pose:
        """Return the step that has been commanded, and that the last pose does not show yet."""
        times, lengths, turns = np.transpose(self._totals)
        since = times[-1] - self.seconds
        return Pose.arc(lengths[-1] - np.interp(since, times, lengths), turns[-1] - np.interp(since, times, turns))

    def _advance(self, now: float) -> None:
        time, length, turn = self._totals[-1] if self._totals else (now - 1, 0, 0)
        if now > time:
            linear, angular = self._velocity
            self._totals.append((now, length + linear * (now - time), turn + angular * (now - time)))
        while len(self._totals) > 2 and self._totals[1][0] < now - 2 * _LAGS[-1]:
            self._totals.popleft()


def pursue(path: Array, around: Surroundings, speed: float, period: float) -> Velocity:
    """Return the velocity towards a point a little way along a path, which is in the robot's frame.

    `period` is the seconds for which a command may stand.
    """
    away = np.hypot(*path.T)
    nearest = int(away.argmin())
    beyond = np.flatnonzero(away[nearest:] > max(_AHEAD, speed * period * 1.5))
    aim = nearest + beyond[0] if len(beyond) else -1
    error = math.atan2(path[aim, 1], path[aim, 0])
    needed = min(away[aim] - 0.04, 0.1)
    if around.room(error) < needed:
        error += next((each for each in _SWERVES if around.room(error + each) >= needed + 0.05), 0)
    left = away[-1] if aim == -1 else away[aim] + math.dist(path[aim], path[-1])
    linear = min(speed, max(_CREEP, _stoppable(left, _BRAKING, period))) * max(0, 1 - (error / _OFF_COURSE) ** 2)
    return Velocity(float(linear), turn(error, period))


def turn(error: float, period: float) -> float:
    """Return the angular velocity that takes an error of the heading away."""
    rate = min(_TURNING, _stoppable(abs(error), _TURN_BRAKING, period), abs(error) / max(0.25, 1.5 * period))
    return math.copysign(rate, error)


def ramped(last: Velocity, wish: Velocity, seconds: float) -> Velocity:
    is_faster = wish.linear * last.linear >= 0 and abs(wish.linear) > abs(last.linear)
    most = seconds * (_ACCELERATION if is_faster else 2 * _BRAKING)
    linear = last.linear + _within(wish.linear - last.linear, most)
    return Velocity(linear, last.angular + _within(wish.angular - last.angular, seconds * _TURN_ACCELERATION))


def guarded(velocity: Velocity, around: Surroundings, speed: float, period: float) -> Velocity:
    """Slow it to what is allowed, and to a speed from which it can stop short of all that is in its way."""
    if not velocity.linear:
        return velocity
    room = around.room(0 if velocity.linear > 0 else math.pi) - _MARGIN / 2
    safe = _stoppable(room, _BRAKING, period + 0.1) if room > 0.003 else 0.0
    return velocity._replace(linear=_within(velocity.linear, min(speed, safe)))


def _stoppable(distance: float, braking: float, delay: float) -> float:
    """Return the speed from which it stops within a distance, if it begins to brake after a delay."""
    return math.sqrt((braking * delay) ** 2 + 2 * braking * distance) - braking * delay


def _within(value: float, most: float) -> float:
    return max(-most, min(most, value))
