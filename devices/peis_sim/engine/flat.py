"""Steps the flat, and gives what ideal sensors in it would measure."""

import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from peis_sim.scenarios import flat as scene

BEAMS = 180
LASER_RANGE = 4.0
_STILL, _EVERYTHING = np.array([1, 0, 0, 0, 0, 0], np.uint8), np.array([1, 1, 0, 0, 0, 0], np.uint8)
_FLOOR_CELL = 0.05
_CEILING = 2.45
_FOCAL = 100.0  # pixels


class Flat:
    def __init__(self, seed: int) -> None:
        boxes = scene.obstacles(seed)
        self._model = mujoco.MjModel.from_xml_string(scene.model_xml(boxes))
        self._data = mujoco.MjData(self._model)
        mujoco.mj_forward(self._model, self._data)
        self._shell, self._floor = self._model.geom("shell").id, self._model.geom("floor").id
        self._colours = (self._model.geom_rgba[:, :3] * 255).astype(np.uint8)
        self._views: dict[str, _View] = {}
        self._touching = False
        self.bumps = 0

        x, y = np.arange(0, scene.WIDTH, _FLOOR_CELL), np.arange(0, scene.DEPTH, _FLOOR_CELL)
        self._x, self._y = np.meshgrid(x + _FLOOR_CELL / 2, y + _FLOOR_CELL / 2)
        self._standable = np.min([box.distance(self._x, self._y) for box in boxes], axis=0) >= scene.RADIUS
        self._swept = np.zeros_like(self._standable)

    @property
    def pose(self) -> tuple[float, float, float]:
        x, y, _, w, _, _, z = map(float, self._data.qpos[:7])
        return x, y, math.remainder(2 * math.atan2(z, w), math.tau)

    @property
    def speed(self) -> float:
        return math.hypot(*self._data.qvel[:2])

    @property
    def wheel_travel(self) -> list[float]:
        return [float(angle) * scene.WHEEL for angle in self._data.qpos[7:9]]

    @property
    def cleaned(self) -> float:
        """The share of the floor on which the robot could stand that its brushes have passed over."""
        return float(self._swept[self._standable].mean())

    def step(self, seconds: float, left: float, right: float) -> None:
        self._data.ctrl[:] = left / scene.WHEEL, right / scene.WHEEL
        touched = False
        for _ in range(4):
            mujoco.mj_step(self._model, self._data, round(seconds / 4 / self._model.opt.timestep))
            touched |= any(self._shell in pair and self._floor not in pair for pair in self._data.contact.geom.tolist())
        mujoco.mj_kinematics(self._model, self._data)
        self.bumps += touched and not self._touching
        self._touching = touched
        x, y, _ = self.pose
        self._swept |= (self._x - x) ** 2 + (self._y - y) ** 2 <= scene.BRUSH**2

    def scan(self) -> NDArray[np.float64]:
        x, y, heading = self.pose
        angles = heading + np.linspace(-math.pi, math.pi, BEAMS, endpoint=False)
        rays = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(BEAMS)])
        ranges = self.cast(np.array([x, y, scene.LASER_HEIGHT]), rays, _STILL)[1]
        return np.where((ranges < 0) | (ranges > LASER_RANGE), np.inf, ranges)

    def photograph(self, room: str) -> dict[str, NDArray[Any]]:
        if room not in self._views:
            self._views[room] = _View(self, room)
        view = self._views[room]
        # Only the robot moves, so only the rays near it need casting again.
        column, row, depth = view.projection @ (*self.pose[:2], 0.05, 1)
        reach = 1.5 * scene.RADIUS * _FOCAL / depth
        rows, columns = (
            slice(max(0, int(at / depth - reach)), max(0, int(at / depth + reach))) for at in (row, column)
        )
        geoms = view.still.copy()
        if (rays := view.rays[rows, columns]).size:
            geoms[rows, columns] = self.cast(view.position, rays, _EVERYTHING)[0]
        return {"pixels": self._colours.take(geoms, axis=0), "projection": view.projection}

    def cast(
        self, origin: NDArray[Any], rays: NDArray[Any], groups: NDArray[np.uint8]
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Return the geom that each ray hits, and how far away."""
        count = rays.size // 3
        geoms, distances = np.zeros(count, np.int32), np.zeros(count)
        directions = np.ascontiguousarray(rays).ravel()
        mujoco.mj_multiRay(
            self._model, self._data, origin, directions, groups, True, -1, geoms, distances, None, count, 100
        )
        return geoms.reshape(rays.shape[:-1]), distances.reshape(rays.shape[:-1])


class _View:
    """A pinhole camera that looks straight down from the middle of a room's ceiling, and just takes the room in."""

    def __init__(self, flat: Flat, room: str) -> None:
        x0, y0, x1, y1 = scene.ROOMS[room]
        self.position = np.array([(x0 + x1) / 2, (y0 + y1) / 2, _CEILING])
        width, height = (round(1.05 * side * _FOCAL / _CEILING) for side in (x1 - x0, y1 - y0))
        lens = np.array([[_FOCAL, 0, (width - 1) / 2], [0, _FOCAL, (height - 1) / 2], [0, 0, 1]]) @ np.diag([1, -1, -1])
        self.projection = lens @ np.column_stack([np.eye(3), -self.position])
        columns, rows = np.meshgrid(np.arange(width), np.arange(height))
        rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(lens).T
        self.rays = rays / np.linalg.norm(rays, axis=-1, keepdims=True)
        self.still = flat.cast(self.position, self.rays, _STILL)[0]
