"""The table, the pusher and one thing, in MuJoCo, and what ideal cameras would see of them."""

import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from peis_sim.scenarios.push import Thing

FRAME = 1 / 15  # seconds
WATCHED = 2.0  # seconds for which a push and its effect last
SPEED = 0.35  # of the pusher, in metres a second
_HOME, _STROKE = -0.18, 0.21  # the pusher's place at rest, and how far it goes
_WOOD, _STEEL = np.array([172, 134, 92]), np.array([95, 98, 105])
_SUN = np.array([-0.3, -0.5, 0.81])

Array = NDArray[Any]


class Lens:
    def __init__(self, position: list[float], target: list[float], focal: float, width: int, height: int) -> None:
        self.position = np.array(position)
        ahead = (target - self.position) / math.dist(target, position)
        right = np.array([1.0, 0, 0])
        lens = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
        lens = lens @ np.array([right, np.cross(ahead, right), ahead])
        self.projection = lens @ np.column_stack([np.eye(3), -self.position])
        columns, rows = np.meshgrid(np.arange(width), np.arange(height))
        self.rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(lens).T  # of depth 1
        self.depth = -self.position[2] / self.rays[..., 2]
        x, y, _ = np.moveaxis(self.position + self.rays * self.depth[..., None], -1, 0)
        self.wood = (_WOOD * (0.92 + 0.05 * np.sin(70 * y + 2 * np.sin(9 * x)))[..., None]).astype(np.float32)


LENSES = {
    "depth": Lens([0, -0.06, 0.6], [0, 0, 0], 190, 96, 96),
    "colour": Lens([0.27, -0.55, 0.85], [0.27, 0, 0.02], 215, 224, 88),
}


def _model_xml(thing: Thing | None, size: Array, random: np.random.Generator) -> str:
    body, height = "", 0.06
    if thing:
        x, y, z = size / 2
        geom = {"box": f'size="{x} {y} {z}"', "cylinder": f'size="{x} {y}" euler="90 0 0"', "sphere": f'size="{x}"'}
        place = f'pos="{random.normal(0, 0.005)} {random.normal(0, 0.005)} {z}" euler="0 0 {random.normal(0, 3)}"'
        friction = f"{random.uniform(0.4, 0.55)} 0.002 {x * random.uniform(0.011, 0.017)}"
        body = f"""<body name="thing" {place}><freejoint/>
          <geom name="thing" type="{thing.shape}" {geom[thing.shape]} mass="{thing.mass}" friction="{friction}"
                condim="{3 if thing.shape == "box" else 6}" priority="1"/></body>"""
    return f"""<mujoco><option timestep="0.002" cone="elliptic"/><worldbody>
      <geom type="plane" size="2 2 1" group="1"/>
      <body name="pusher" pos="{_HOME} 0 {height + 0.003}" gravcomp="1"><joint name="stroke" type="slide" axis="1 0 0"/>
        <geom name="pusher" type="box" size="0.006 0.03 {height}" mass="2" friction="0.1" priority="2"/></body>
      {body}</worldbody>
      <actuator><velocity joint="stroke" kv="300"/></actuator></mujoco>"""


class Table:
    """Each placing differs a little in size, place, angle and friction."""

    def __init__(self, thing: Thing | None, random: np.random.Generator) -> None:
        self._thing = thing
        self._size = np.array(thing.size if thing else (0, 0, 0)) * random.normal(1, 0.02)
        self._model = mujoco.MjModel.from_xml_string(_model_xml(thing, self._size, random))
        self._data = mujoco.MjData(self._model)
        self._phase = random.uniform(0, math.tau)
        self._speed = self._turned = 0.0
        mujoco.mj_forward(self._model, self._data)

    @property
    def behaviour(self) -> str:
        """What the thing did, from its true motion."""
        if abs(self._turned) < math.pi / 4:
            return "slides"
        return "topples" if self._thing and self._thing.shape == "box" else "rolls"

    def push(self, speed: float) -> None:
        self._speed = speed

    def step(self) -> None:
        data = self._data
        for _ in range(round(FRAME / 0.002 / 3)):
            if self._speed > 0 and data.qpos[0] >= _STROKE:
                self._speed = -self._speed
            elif self._speed < 0 and data.qpos[0] <= 0:
                self._speed = 0
            data.ctrl[0] = self._speed
            mujoco.mj_step(self._model, data, 3)
            if self._thing:
                self._turned += data.qvel[5] * 0.006
        mujoco.mj_kinematics(self._model, data)

    def photograph(self, camera: str) -> dict[str, Array]:
        lens = LENSES[camera]
        pixels, depth = lens.wood.copy(), lens.depth.copy()
        for geom in range(1, self._model.ngeom):
            self._draw(lens, self._window(lens, geom), pixels, depth)
        seen = {"pixels": pixels.astype(np.uint8), "projection": lens.projection}
        return seen | {"depth": depth.astype(np.float32)} if camera == "depth" else seen

    def _window(self, lens: Lens, geom: int) -> tuple[slice, slice]:
        """Only the rays near a body need casting."""
        signs = np.array(np.meshgrid(*[[-1, 1]] * 3)).reshape(3, -1)
        corners = self._data.geom_xmat[geom].reshape(3, 3) @ (signs * self._model.geom_aabb[geom, 3:, None])
        column, row, depth = lens.projection @ np.vstack([corners + self._data.geom_xpos[geom, :, None], np.ones(8)])
        rows, columns = (slice(max(0, int(min(at / depth))), max(0, int(max(at / depth)) + 2)) for at in (row, column))
        return rows, columns

    def _draw(self, lens: Lens, window: tuple[slice, slice], pixels: Array, depth: Array) -> None:
        rays = lens.rays[window].reshape(-1, 3).copy()
        if not (count := len(rays)):
            return
        geoms, along, normals = np.zeros(count, np.int32), np.zeros(count), np.zeros(3 * count)
        bodies = np.array([1, 0, 0, 0, 0, 0], np.uint8)
        mujoco.mj_multiRay(
            self._model, self._data, lens.position, rays.ravel(), bodies, True, -1, geoms, along, normals, count, 10
        )
        colours = np.tile(_STEEL, (count, 1))
        if self._thing and (hits := geoms == 2).any():
            body = self._data.body("thing")
            colours[hits] = self._paint(
                (lens.position + rays[hits] * along[hits, None] - body.xpos) @ body.xmat.reshape(3, 3)
            )
        shaded = colours * (0.6 + 0.4 * np.clip(normals.reshape(-1, 3) @ _SUN, 0, 1))[:, None]
        hit = (geoms > 0).reshape(depth[window].shape)
        pixels[window][hit], depth[window][hit] = shaded[geoms > 0], along[geoms > 0]

    def _paint(self, points: Array) -> Array:
        """A printed label, which shows when the thing turns."""
        assert self._thing
        x, y, z = (points / self._size * 2).T
        around = np.arctan2(z, x) + self._phase * (self._thing.shape != "box")
        is_label = (np.sin(2 * around - 1.5) > 0.2) & (np.abs(y) < 0.7) & (np.sin(9 * y) > -0.6)
        return np.where(is_label[:, None], self._thing.label, self._thing.colour)
