"""What a robot's ideal laser, lidar and object detector would measure."""

import math
from typing import Any

import numpy as np

from peis_sim.engine.builder import FLOOR, MOVING, STILL
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Array

BEAMS = 180
RANGE = 4.0  # of the laser and the lidar
SIGHT = 3.0  # of the object detector
_LASER_HEIGHT, _EYE_HEIGHT, _LIDAR_HEIGHT = 0.07, 0.08, 0.28


def _fan(azimuths: int, elevations: list[float]) -> Array:
    up, around = np.meshgrid(np.radians(elevations), np.linspace(-math.pi, math.pi, azimuths, endpoint=False))
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1).reshape(-1, 3)


_SCAN = _fan(BEAMS, [0])
_VIEW = _fan(720, [0])  # fewer would pass a can at the detector's range
_CLOUD = _fan(120, [*np.linspace(-50, -5, 12), *np.linspace(0, 65, 22)])


def _ranges(physics: Physics, robot: str, height: float, rays: Array) -> Array:
    """The rays are in the robot's frame."""
    x, y, heading = physics.pose(robot)
    cos, sin = math.cos(heading), math.sin(heading)
    turned = rays @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]
    ranges = physics.cast(np.array([x, y, height]), turned, (STILL, MOVING, FLOOR), robot).along
    return np.where((ranges < 0) | (ranges > RANGE), np.inf, ranges)


def scan(physics: Physics, robot: str) -> Array:
    return _ranges(physics, robot, _LASER_HEIGHT, _SCAN)


def cloud(physics: Physics, robot: str) -> Array:
    """Return points in the robot's frame."""
    ranges = _ranges(physics, robot, _LIDAR_HEIGHT, _CLOUD)
    hit = np.isfinite(ranges)
    return np.asarray(_CLOUD[hit] * ranges[hit, None] + [0, 0, _LIDAR_HEIGHT], np.float32)


def view(physics: Physics, robot: str) -> Array:
    """Return the outline of the floor that the object detector has in view, in the robot's frame."""
    return np.asarray(_VIEW[:, :2] * np.minimum(_ranges(physics, robot, _EYE_HEIGHT, _VIEW), SIGHT)[:, None])


def things_in_sight(physics: Physics, robot: str) -> list[dict[str, Any]]:
    """Return those that are near, with nothing before their middles. They have no names."""
    eye, seen = np.array([*physics.place(robot), _EYE_HEIGHT]), []
    for name, thing in physics.scene.things.items():
        x, y, heading = physics.pose(name)
        if math.dist((x, y), eye[:2]) < SIGHT:
            ray = np.array([[x, y, min(_EYE_HEIGHT, 0.75 * thing.size[2])]]) - eye
            (geom,) = physics.cast(eye, ray, (STILL, MOVING), robot).geoms
            if geom >= 0 and physics.owners[geom] == name:
                seen.append(thing.looks | {"place": (x, y), "heading": heading})
    return seen
