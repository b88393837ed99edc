"""How much of the floor a robot has cleaned."""

from functools import cached_property

import numpy as np

from peis_sim.engine.scene import Array, Point, Robot, Scene

_CELL = 0.05
_THRESHOLD = 0.1  # metres of floor beyond a room that count, so that doorways do


class Sweep:
    def __init__(self, scene: Scene, robot: Robot) -> None:
        self._scene, self._robot = scene, robot
        corners = np.reshape(list(scene.rooms.values()), (-1, 2))
        (x0, y0), (x1, y1) = corners.min(axis=0), corners.max(axis=0)
        self._x, self._y = np.arange(x0, x1, _CELL) + _CELL / 2, np.arange(y0, y1, _CELL) + _CELL / 2
        self._swept = np.zeros((len(self._y), len(self._x)), bool)

    def add(self, place: Point) -> None:
        dx, dy, brush = self._x - place[0], self._y - place[1], self._robot.brush
        rows, columns = np.abs(dy) <= brush, np.abs(dx) <= brush
        self._swept[np.ix_(rows, columns)] |= np.hypot(dx[columns], dy[rows, None]) <= brush

    @property
    def share(self) -> float:
        """Of the floor on which the robot could stand, the part that its brushes have passed over."""
        return float(self._swept[self._standable].sum() / max(1, self._standable.sum()))

    @cached_property
    def _standable(self) -> Array:
        x, y = self._x, self._y[:, None]
        standable = np.zeros_like(self._swept)
        for x0, y0, x1, y1 in self._scene.rooms.values():
            standable |= (x > x0 - _THRESHOLD) & (x < x1 + _THRESHOLD) & (y > y0 - _THRESHOLD) & (y < y1 + _THRESHOLD)
        for fixture in self._scene.fixtures:
            if fixture.underside < self._robot.height:
                standable &= fixture.distance(x, y) >= self._robot.radius
        return standable
