"""Steps a layout in MuJoCo, and gives what ideal sensors in it would measure."""

import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from peis_sim.scenarios import flat as scene
from peis_sim.scenarios.home import Layout

BEAMS = 180
RANGE = 4.0
_SIGHT = 3.0
_LIDAR_HEIGHT = 0.28


def _rays(azimuths: int, elevations: Any) -> NDArray[Any]:
    up, around = np.meshgrid(np.radians(elevations), np.linspace(-math.pi, math.pi, azimuths, endpoint=False))
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1).reshape(-1, 3)


_SCAN, _CLOUD = _rays(BEAMS, [0]), _rays(120, [*np.linspace(-50, -5, 12), *np.linspace(0, 65, 22)])


def _model_xml(layout: Layout) -> str:
    bodies, motors = [], []
    for box, bottom in [*((each, 0.0) for each in layout.walls), *layout.furniture]:
        place = f"{(box.x0 + box.x1) / 2} {(box.y0 + box.y1) / 2} {(box.height + bottom) / 2}"
        size = f"{(box.x1 - box.x0) / 2} {(box.y1 - box.y0) / 2} {(box.height - bottom) / 2}"
        bodies.append(f'<geom type="box" pos="{place}" size="{size}" friction="0.1" priority="1"/>')
    for name, thing in layout.things.items():
        x, y, z = (each / 2 for each in thing.size)
        kind, joint = ("", "<freejoint/>") if thing.weight else ('mocap="true"', "")
        solid, top = f'type="box" size="{x} {y} {z}"', ""
        if (dome := thing.dome) is not None:
            solid = f'type="cylinder" size="{x} {z - dome / 2}" pos="0 0 {-dome / 2}"'
            top = f'<geom type="ellipsoid" size="{x} {x} {dome}" pos="0 0 {z - dome}"/>' if dome else ""
        bodies.append(
            f'<body name="{name}" {kind} pos="{thing.place[0]} {thing.place[1]} {z}" euler="0 0 {thing.heading}">'
            f'{joint}<geom name="{name}" {solid} mass="{thing.weight or 1}" friction="0.4"/>{top}</body>'
        )
    for name, robot in layout.robots.items():
        axes = {"x": 'type="slide" axis="1 0 0"', "y": 'type="slide" axis="0 1 0"', "turn": 'axis="0 0 1"'}
        joints = "".join(f'<joint name="{name} {axis}" {kind}/>' for axis, kind in axes.items())
        bodies.append(
            f'<body name="{name}" pos="0 0 {robot.height / 2 + 0.01}">{joints}<geom name="{name}" type="cylinder"'
            f' size="{robot.radius} {robot.height / 2}" mass="3" friction="0.5" priority="2"/></body>'
        )
        motors += [
            f'<velocity joint="{name} {each}" kv="600" forcerange="-{robot.force} {robot.force}"/>' for each in axes
        ]
    return f"""<mujoco><compiler angle="radian"/><option timestep="0.005" integrator="implicitfast"/>
      <worldbody><geom name="floor" type="plane" size="0 0 1" friction="0.4"/>{"".join(bodies)}</worldbody>
      <actuator>{"".join(motors)}</actuator></mujoco>"""


class Home:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.open: set[str] = set()
        self.touched: dict[str, set[str]] = {name: set() for name in layout.robots}
        self._model = mujoco.MjModel.from_xml_string(_model_xml(layout))
        self._data = mujoco.MjData(self._model)
        self._bodies = np.array([self._model.body(each).name for each in self._model.geom_bodyid])
        self._joints = {name: self._model.joint(f"{name} x").qposadr[0] for name in layout.robots}
        for name, robot in layout.robots.items():
            self._data.qpos[self._joints[name] : self._joints[name] + 3] = robot.pose
        mujoco.mj_forward(self._model, self._data)

    def pose(self, robot: str) -> tuple[float, float, float]:
        x, y, heading = map(float, self._data.qpos[self._joints[robot] : self._joints[robot] + 3])
        return x, y, math.remainder(heading, math.tau)

    def place(self, thing: str) -> tuple[float, float, float]:
        body = self._data.body(thing)
        return float(body.xpos[0]), float(body.xpos[1]), math.atan2(body.xmat[3], body.xmat[0])

    def set_open(self, thing: str, is_open: bool) -> None:
        self.open = self.open | {thing} if is_open else self.open - {thing}
        if (described := self.layout.things[thing]).opens:
            self._data.mocap_pos[self._model.body(thing).mocapid[0], 2] = described.size[2] / 2 + 3 * is_open

    def carry(self, thing: str, to: tuple[float, float]) -> None:
        body = self._model.body(thing)
        if body.mocapid[0] >= 0:
            self._data.mocap_pos[body.mocapid[0], :2] = to
        else:
            start = self._model.jnt_qposadr[body.jntadr[0]]
            self._data.qpos[start : start + 2] = to
        mujoco.mj_kinematics(self._model, self._data)

    def step(self, seconds: float, commands: dict[str, tuple[float, float]]) -> None:
        for _ in range(4):
            for index, name in enumerate(self.layout.robots):
                (linear, angular), heading = commands.get(name, (0, 0)), self.pose(name)[2]
                self._data.ctrl[3 * index : 3 * index + 3] = (
                    linear * math.cos(heading),
                    linear * math.sin(heading),
                    angular,
                )
            mujoco.mj_step(self._model, self._data, round(seconds / 4 / self._model.opt.timestep))
            for pair in self._data.contact.geom.tolist():
                one, other = (self._model.geom(each).name or "furniture" for each in pair)
                for robot, touched in ((one, other), (other, one)):
                    if robot in self.touched:
                        self.touched[robot].add(touched)
        mujoco.mj_kinematics(self._model, self._data)

    def scan(self, robot: str) -> NDArray[Any]:
        return self._cast(robot, scene.LASER_HEIGHT, _SCAN)

    def cloud(self, robot: str) -> NDArray[Any]:
        ranges = self._cast(robot, _LIDAR_HEIGHT, _CLOUD)
        return np.asarray(
            (_CLOUD[np.isfinite(ranges)] * ranges[np.isfinite(ranges), None] + [0, 0, _LIDAR_HEIGHT]).astype(np.float32)
        )

    def seen(self, robot: str) -> list[dict[str, Any]]:
        """Return the things that are near and in line of sight, with no names."""
        (x, y, _), found = self.pose(robot), []
        for name, thing in self.layout.things.items():
            *place, heading = self.place(name)
            ray, geom = np.array([place[0] - x, place[1] - y, 0]), np.zeros(1, np.int32)
            mujoco.mj_ray(
                self._model, self._data, np.array([x, y, 0.08]), ray, None, True, self._model.body(robot).id, geom
            )
            if geom[0] == self._model.geom(name).id and math.dist(place, (x, y)) < _SIGHT:
                found.append(
                    {
                        "shape": thing.shape,
                        "colour": thing.colour,
                        "size": thing.size,
                        "place": place,
                        "heading": heading,
                    }
                )
        return found

    def depths(self, robot: str, origin: NDArray[Any], rays: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return how far along itself each ray goes, and the name of the body that it meets."""
        geoms, along, own = np.zeros(len(rays), np.int32), np.zeros(len(rays)), self._model.body(robot).id
        mujoco.mj_multiRay(
            self._model, self._data, origin, rays.ravel(), None, True, own, geoms, along, None, len(rays), 100
        )
        return along, self._bodies[geoms]

    def _cast(self, robot: str, height: float, rays: NDArray[Any]) -> NDArray[Any]:
        x, y, heading = self.pose(robot)
        cos, sin = math.cos(heading), math.sin(heading)
        ranges, _ = self.depths(robot, np.array([x, y, height]), rays @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        return np.where((ranges < 0) | (ranges > RANGE), np.inf, ranges)
