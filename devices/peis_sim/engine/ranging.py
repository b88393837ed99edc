"""What a robot's ideal laser, lidar and object detector would measure."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from peis_components.localisation.pose import Pose

from peis_sim.engine.builder import FLOOR, MOVING, STILL
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Array

BEAMS = 180
RANGE = 4.0  # of the laser and the lidar
SIGHT = 3.0  # of the object detector
_LASER_HEIGHT, _EYE_HEIGHT, _LIDAR_HEIGHT = 0.07, 0.08, 0.28
_SECTOR = 30  # beams that are cast from one place
_SOLID = STILL, MOVING, FLOOR


def _fan(azimuths: int, elevations: list[float]) -> Array:
    up, around = np.meshgrid(np.radians(elevations), np.linspace(-math.pi, math.pi, azimuths, endpoint=False))
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1).reshape(-1, 3)


_BEARINGS = np.linspace(-math.pi, math.pi, BEAMS, endpoint=False)
_VIEW = _fan(720, [0])  # fewer would pass a can at the detector's range
_CLOUD = _fan(120, [*np.linspace(-50, -5, 12), *np.linspace(0, 65, 22)])


def _ranges(physics: Physics, robot: str, height: float, rays: Array) -> Array:
    """The rays are in the robot's frame."""
    x, y, heading = physics.pose(robot)
    cos, sin = math.cos(heading), math.sin(heading)
    turned = rays @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]
    return _within_range(physics.cast(np.array([x, y, height]), turned, _SOLID, robot).along)


def _within_range(ranges: Array) -> Array:
    return np.where((ranges < 0) | (ranges > RANGE), np.inf, ranges)


def scan(physics: Physics, robot: str, poses: Sequence[Any] | None = None) -> Array:
    """`poses` are the x, the y and the heading that a moving robot has at each beam."""
    x, y, heading = poses or [np.full(BEAMS, each) for each in physics.pose(robot)]
    rays = np.column_stack([np.cos(_BEARINGS + heading), np.sin(_BEARINGS + heading), np.zeros(BEAMS)])
    ranges = []
    for first in range(0, BEAMS, _SECTOR):
        middle = first + _SECTOR // 2
        origin = np.array([x[middle], y[middle], _LASER_HEIGHT])
        ranges.append(physics.cast(origin, rays[first : first + _SECTOR], _SOLID, robot).along)
    return _within_range(np.concatenate(ranges))


def cloud(physics: Physics, robot: str) -> Array:
    """Return points in the robot's frame."""
    ranges = _ranges(physics, robot, _LIDAR_HEIGHT, _CLOUD)
    hit = np.isfinite(ranges)
    return np.asarray(_CLOUD[hit] * ranges[hit, None] + [0, 0, _LIDAR_HEIGHT], np.float32)


def view(physics: Physics, robot: str) -> Array:
    """Return the outline of the floor that the object detector has in view, in the robot's frame."""
    return np.asarray(_VIEW[:, :2] * np.minimum(_ranges(physics, robot, _EYE_HEIGHT, _VIEW), SIGHT)[:, None])


def things_in_sight(physics: Physics, robot: str) -> list[dict[str, Any]]:
    """Return those that are near, with nothing before their middles, in the robot's frame. They have no names."""
    own = Pose(*physics.pose(robot))
    eye, back, seen = np.array([own.x, own.y, _EYE_HEIGHT]), own.inverse(), []
    for name, thing in physics.scene.things.items():
        pose = Pose(*physics.pose(name))
        if math.dist(pose[:2], own[:2]) < SIGHT:
            ray = np.array([[pose.x, pose.y, min(_EYE_HEIGHT, 0.75 * thing.size[2])]]) - eye
            (geom,) = physics.cast(eye, ray, (STILL, MOVING), robot).geoms
            if geom >= 0 and physics.owners[geom] == name:
                x, y, heading = back.then(pose)
                seen.append(thing.looks | {"place": (x, y), "heading": heading})
    return seen
