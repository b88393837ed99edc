"""What an ideal wide-angle camera on a robot's mast would see. It looks straight down, and so all around."""

import numpy as np

from peis_sim.engine.builder import MOVING
from peis_sim.engine.optics import SIGNS
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Array

_HEIGHT = 1.2
_REACH = 3.2  # metres of floor from the middle of the image to its edge
_NEAREST = 0.05  # metres below the lens at which the image starts


def from_mast(physics: Physics, robot: str, side: int) -> dict[str, Array]:
    """Return square images of depth and colour, without the robot itself. Their axes are those of the room."""
    eye, focal, middle = np.array([*physics.place(robot), _HEIGHT]), side / 2 * _HEIGHT / _REACH, (side - 1) / 2
    to_pixels = np.array([[focal, 0, -middle], [0, -focal, -middle], [0, 0, -1]])
    projection = to_pixels @ np.column_stack([np.eye(3), -eye])
    slopes = (np.arange(side) - middle + 1e-6) / focal
    depth, geoms = _fixtures(physics, eye, slopes.astype(np.float32))
    rays = np.dstack([*np.meshgrid(slopes, -slopes), np.full((side, side), -1.0)])
    is_near = np.zeros((side, side), bool)
    for geom in np.flatnonzero(physics.model.geom_group == MOVING).tolist():
        is_near[_window(physics, geom, projection)] = True
    index = np.flatnonzero(is_near)
    hits = physics.cast(eye, rays.reshape(-1, 3)[index], (MOVING,), robot)
    is_first = (hits.geoms >= 0) & (hits.along < depth.flat[index])
    depth.flat[index[is_first]] = hits.along[is_first]
    geoms.flat[index[is_first]] = hits.geoms[is_first]
    colours = np.rint(physics.model.geom_rgba[:, :3] * 255).astype(np.uint8)
    colours[0] = physics.scene.floor
    return {"depth": depth, "pixels": colours.take(geoms, axis=0), "projection": projection}


def _fixtures(physics: Physics, eye: Array, slopes: Array) -> tuple[Array, Array]:
    """Return the depths and geoms of what never moves. Its boxes line up with the image, so no ray need be cast."""
    depth = np.full((len(slopes), len(slopes)), _HEIGHT, np.float32)
    geoms = np.zeros(depth.shape, np.int32)
    x, y, _ = eye.tolist()
    for geom, box in enumerate(physics.scene.fixtures, 1):
        columns = np.sort([(box.x0 - x) / slopes, (box.x1 - x) / slopes], axis=0)
        rows = np.sort([(y - box.y0) / slopes, (y - box.y1) / slopes], axis=0)
        enters = np.maximum.outer(rows[0], columns[0].clip(max(0, _HEIGHT - box.height)))
        leaves = np.minimum.outer(rows[1], columns[1].clip(None, _HEIGHT - box.underside))
        is_first = (enters < leaves) & (enters < depth)
        np.copyto(depth, enters, where=is_first)
        geoms[is_first] = geom
    return depth, geoms


def _window(physics: Physics, geom: int, projection: Array) -> tuple[slice, ...]:
    """Return the rows and columns in which a geom may show."""
    model, data = physics.model, physics.data
    corners = data.geom_xmat[geom].reshape(3, 3) @ (SIGNS * model.geom_aabb[geom, 3:, None])
    corners += data.geom_xpos[geom, :, None]
    if corners[2].min() > _HEIGHT:
        return slice(0), slice(0)
    corners[2] = corners[2].clip(None, _HEIGHT - _NEAREST)
    column, row, depth = projection @ np.vstack([corners, np.ones(8)])
    return tuple(slice(max(0, int(min(at / depth))), max(0, int(max(at / depth)) + 2)) for at in (row, column))
