"""Steps a scene in MuJoCo, and knows its true state."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from peis_sim.engine.builder import WHEEL, build, wheel_joints
from peis_sim.engine.scene import Array, Point, Scene

_GLANCE = 0.05  # the most seconds between two looks for contacts
_RAISED = 3.0  # metres by which an open door is lifted out of the way
_FARTHEST = 100.0
_TOP_SPEED = 2.0  # of a wheel, in metres a second


class Hits(NamedTuple):
    """For each ray, the geom that it meets and how many of its own lengths away; both are -1 if it meets none."""

    geoms: Array
    along: Array
    normals: Array


class Physics:
    def __init__(self, scene: Scene, model: Any = None) -> None:
        self.scene = scene
        self.model = model or build(scene)
        self.data = mujoco.MjData(self.model)
        mujoco.mj_forward(self.model, self.data)
        bodies = [self.model.body(self.model.body_rootid[each]).name for each in self.model.geom_bodyid if each]
        self.owners = ["", *(fixture.name for fixture in scene.fixtures), *bodies]  # of each geom; the floor has none
        self.open: set[str] = set()
        self.touched: dict[str, set[str]] = {name: set() for name in scene.robots}
        self.bumps: Counter[str] = Counter()
        self._touching: set[str] = set()

    def pose(self, name: str) -> tuple[float, float, float]:
        """Of a robot or a thing."""
        body = self.data.body(name)
        return float(body.xpos[0]), float(body.xpos[1]), math.atan2(body.xmat[3], body.xmat[0])

    def place(self, name: str) -> Point:
        return self.pose(name)[:2]

    def velocity(self, name: str) -> Array:
        """Of a robot or a loose thing: along the world's axes, and then about its own."""
        return np.array(self.data.joint(self.model.body(name).jntadr[0]).qvel)

    def speed(self, name: str) -> float:
        return math.hypot(*self.velocity(name)[:2])

    def wheel_travel(self, robot: str) -> list[float]:
        return [WHEEL * float(self.data.joint(each).qpos[0]) for each in wheel_joints(robot)]

    def drive(self, robot: str, linear: float, angular: float, grips: Sequence[float] = (1, 1)) -> None:
        """Each wheel makes the share of its way that `grips` gives."""
        turn = angular * self.scene.robots[robot].track / 2
        for joint, speed, grip in zip(wheel_joints(robot), (linear - turn, linear + turn), grips, strict=True):
            self.data.actuator(joint).ctrl = grip * max(-_TOP_SPEED, min(_TOP_SPEED, speed)) / WHEEL

    def set_open(self, thing: str, is_open: bool) -> None:
        if is_open:
            self.open.add(thing)
        else:
            self.open.discard(thing)
        if (described := self.scene.things[thing]).is_door:
            height = described.size[2] / 2 + (_RAISED if is_open else 0)
            self.data.mocap_pos[self.model.body(thing).mocapid[0], 2] = height

    def carry(self, thing: str, to: Point) -> None:
        body = self.model.body(thing)
        if self.scene.things[thing].weight:
            self.data.joint(body.jntadr[0]).qpos[:2] = to
        else:
            self.data.mocap_pos[body.mocapid[0], :2] = to
        mujoco.mj_kinematics(self.model, self.data)

    def step(self, seconds: float) -> None:
        glances = math.ceil(seconds / _GLANCE)
        touching = set()
        for _ in range(glances):
            mujoco.mj_step(self.model, self.data, round(seconds / glances / self.model.opt.timestep))
            for one, other in self.contacts() if self.scene.robots else ():
                if one in self.touched:
                    self.touched[one].add(other)
                    touching.add(one)
        mujoco.mj_kinematics(self.model, self.data)
        self.bumps.update(touching - self._touching)
        self._touching = touching

    def contacts(self, deeper_than: float = 0) -> set[tuple[str, str]]:
        """Return the names of all that touch, each pair both ways round, and the floor left out."""
        contact = self.data.contact
        pairs = {(self.owners[a], self.owners[b]) for a, b in contact.geom[contact.dist <= -deeper_than].tolist()}
        return {each for one, other in pairs if one and other for each in ((one, other), (other, one))}

    def cast(self, origin: Array, rays: Array, groups: Collection[int], carrier: str | None = None) -> Hits:
        """Cast rows of rays, which pass through the robot that carries the sensor."""
        count = len(rays)
        geoms, along, normals = np.zeros(count, np.int32), np.zeros(count), np.zeros(3 * count)
        mask = np.array([group in groups for group in range(mujoco.mjNGROUP)], np.uint8)
        ignored = self.model.body(carrier).id if carrier else -1
        directions = np.ascontiguousarray(rays, float).ravel()
        mujoco.mj_multiRay(
            self.model, self.data, origin, directions, mask, True, ignored, geoms, along, normals, count, _FARTHEST
        )
        return Hits(geoms, along, normals.reshape(-1, 3))
