"""What an ideal pinhole camera would see. It casts rays, and so needs no display."""

import itertools
import math

import numpy as np
from peis_components.localisation.pose import Pose

from peis_sim.engine.builder import FLOOR, MOVING, STILL
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Array, Corners

_CEILING = 2.45
_NOD = math.radians(35)
_SUN = np.array([-0.3, -0.5, 0.81])
SIGNS = np.array(list(itertools.product((-1, 1), repeat=3))).T  # of a box's corners

Window = tuple[slice, slice]  # rows and columns
_WHOLE = slice(None), slice(None)


class Lens:
    """It is held level, and looks aslant or else straight down with x to the right. Its focal length is in pixels."""

    def __init__(self, position: list[float], target: list[float], focal: float, width: int, height: int) -> None:
        self.position = np.array(position)
        ahead = (target - self.position) / math.dist(target, position)
        right = np.array([ahead[1], -ahead[0], 0] if ahead[:2].any() else [1.0, 0, 0])
        right /= np.linalg.norm(right)
        intrinsics = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
        to_pixels = intrinsics @ np.array([right, np.cross(ahead, right), ahead])
        self.projection = to_pixels @ np.column_stack([np.eye(3), -self.position])
        columns, rows = np.meshgrid(np.arange(width), np.arange(height))
        self.rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(to_pixels).T  # of depth 1


def ceiling_lens(room: Corners) -> Lens:
    """It hangs in the middle of a room, and just takes the room in."""
    x0, y0, x1, y1 = room
    middle, focal = [(x0 + x1) / 2, (y0 + y1) / 2], 100
    width, height = (round(1.05 * side * focal / _CEILING) for side in (x1 - x0, y1 - y0))
    return Lens([*middle, _CEILING], [*middle, 0], focal, width, height)


def close_lens(x: float, y: float, behind: float) -> Lens:
    """It looks at one thing from 0.6 m above."""
    return Lens([x, y - behind, 0.6], [x, y, 0], 190, 96, 96)


def from_head(physics: Physics, robot: str, width: int) -> dict[str, Array]:
    """Return depth and colour from the top of a robot. It looks ahead and down, and is 90 degrees wide."""
    x, y, heading = physics.pose(robot)
    eye = [x, y, physics.scene.robots[robot].height]
    target = np.add(eye, [math.cos(heading), math.sin(heading), -math.tan(_NOD)]).tolist()
    lens = Lens(eye, target, width / 2, width, width * 3 // 4)
    geoms, along, _ = physics.cast(lens.position, lens.rays.reshape(-1, 3), (STILL, MOVING, FLOOR), robot)
    colours = np.rint(physics.model.geom_rgba[:, :3] * 255).astype(np.uint8)
    colours[0] = physics.scene.floor
    depth = np.where(geoms < 0, np.nan, along).astype(np.float32).reshape(-1, width)
    return {"depth": depth, "pixels": colours[geoms].reshape(-1, width, 3), "projection": lens.projection}


def as_believed(projection: Array, error: Pose | None) -> Array:
    """Return a projection from the frame that a robot believes in. `error` is the true frame in that one."""
    x, y, heading = error.inverse() if error else (0, 0, 0)
    cos, sin = math.cos(heading), math.sin(heading)
    return np.asarray(projection @ [[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])


class Viewpoint:
    """A lens in a scene. What never moves is drawn once, and then only the rays near each body are cast again."""

    def __init__(self, physics: Physics, lens: Lens, carrier: str | None = None) -> None:
        self._physics, self._lens, self._carrier = physics, lens, carrier
        self._colours = np.rint(physics.model.geom_rgba[:, :3] * 255)
        self._depth = -lens.position[2] / lens.rays[..., 2]
        self._pixels = self._floor().astype(np.uint8)
        if physics.scene.fixtures:
            self._draw(_WHOLE, (STILL,), self._pixels, self._depth)

    def photograph(self, with_depth: bool = False) -> dict[str, Array]:
        pixels, depth = self._pixels.copy(), self._depth.copy()
        for geom in np.flatnonzero(self._physics.model.geom_group == MOVING).tolist():
            if window := self._window(geom):
                self._draw(window, (STILL, MOVING), pixels, depth)
        frame = {"pixels": pixels, "projection": self._lens.projection}
        return frame | {"depth": depth.astype(np.float32)} if with_depth else frame

    def _floor(self) -> Array:
        scene, lens = self._physics.scene, self._lens
        x, y, _ = np.moveaxis(lens.position + lens.rays * self._depth[..., None], -1, 0)
        grain = 0.92 + 0.05 * np.sin(70 * y + 2 * np.sin(9 * x)) if scene.is_table else np.ones_like(x)
        return np.asarray(grain[..., None] * scene.floor)

    def _window(self, geom: int) -> Window | None:
        """Return the part of the image in which a geom may show."""
        model, data = self._physics.model, self._physics.data
        corners = data.geom_xmat[geom].reshape(3, 3) @ (SIGNS * model.geom_aabb[geom, 3:, None])
        column, row, depth = self._lens.projection @ np.vstack([corners + data.geom_xpos[geom, :, None], np.ones(8)])
        if depth.min() <= 0:  # part of it is behind the lens, and has no place in the image
            return _WHOLE if depth.max() > 0 else None
        rows, columns = (slice(max(0, int(min(at / depth))), max(0, int(max(at / depth)) + 2)) for at in (row, column))
        return (rows, columns) if self._depth[rows, columns].size else None

    def _draw(self, window: Window, groups: tuple[int, ...], pixels: Array, depth: Array) -> None:
        physics, origin, rays = self._physics, self._lens.position, self._lens.rays[window].reshape(-1, 3)
        geoms, along, normals = physics.cast(origin, rays, groups, self._carrier)
        colours = self._colours[geoms]
        for name, thing in physics.scene.things.items():
            if thing.label:
                on_it = geoms == physics.owners.index(name)
                is_label = self._is_label(name, origin + rays[on_it] * along[on_it, None])
                colours[on_it] = np.where(is_label[:, None], thing.label, thing.colour)
        if physics.scene.is_table:
            colours *= 0.6 + 0.4 * np.clip(normals @ _SUN, 0, 1)[:, None]
        is_hit = geoms >= 0
        shown = is_hit.reshape(depth[window].shape)
        pixels[window][shown] = colours[is_hit]
        depth[window][shown] = along[is_hit]

    def _is_label(self, name: str, points: Array) -> Array:
        thing, body = self._physics.scene.things[name], self._physics.data.body(name)
        x, y, z = ((points - body.xpos) @ body.xmat.reshape(3, 3) / thing.size * 2).T
        around = np.arctan2(z, x) + thing.label_angle
        return np.asarray((np.sin(2 * around - 1.5) > 0.2) & (np.abs(y) < 0.7) & (np.sin(9 * y) > -0.6))
