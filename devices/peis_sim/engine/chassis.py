"""A robot's wheels, which are not quite the size that its motors and encoders take them for, and slip."""

import math
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peis_sim.engine.past import KEPT
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Array

_SLIP = 0.01  # the share of its turning that a wheel loses, on average
_SKID, _SKIDS = 0.2, 0.01  # what it loses in a bad step, and the share of such steps


class Chassis:
    def __init__(self, physics: Physics, robot: str, difference: float, random: np.random.Generator) -> None:
        self._physics = physics
        self._robot = robot
        self._random = random
        self._sizes = 1 + random.choice([-1, 1]) * np.array([difference, -difference]) / 2
        self._grips = self._sizes  # metres over the floor, for each metre that a wheel counts
        self._rolled = np.zeros(2)
        self._counted = np.zeros(2)
        self._rows: deque[tuple[float, ...]] = deque()  # a time, x, y, the heading unwrapped, and the two counts
        self._table: Array | None = None

    def drive(self, linear: float, angular: float) -> None:
        """Set the motors for one step."""
        slips = self._random.exponential(_SLIP, 2) + _SKID * (self._random.random(2) < _SKIDS)
        self._grips = self._sizes * (1 - slips)
        self._physics.drive(self._robot, linear, angular, self._grips.tolist())

    def note(self, time: float) -> None:
        rolled = np.array(self._physics.wheel_travel(self._robot))
        self._counted += (rolled - self._rolled) / self._grips
        self._rolled = rolled
        x, y, heading = self._physics.pose(self._robot)
        last = self._rows[-1][3] if self._rows else heading
        self._rows.append((time, x, y, last + math.remainder(heading - last, math.tau), *self._counted.tolist()))
        while self._rows[0][0] < time - KEPT:
            self._rows.popleft()
        self._table = None

    def pose(self, times: ArrayLike) -> list[Any]:
        """Return the true x, y and heading at one time or many."""
        return self._at(times, 1, 2, 3)

    def counts(self, time: float) -> list[float]:
        """Return the metres that the encoders had counted."""
        return [float(each) for each in self._at(time, 4, 5)]

    def _at(self, times: Any, *columns: int) -> list[Any]:
        if self._table is None:
            self._table = np.array(self._rows).T.copy()
        return [np.interp(times, self._table[0], self._table[each]) for each in columns]
