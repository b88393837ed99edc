"""The floor and the walls of a depth view, which are not things."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from peis_components.perception.cloud import Array, back_project
from peis_components.perception.shape import BlindCamera
from peis_components.perception.support import support_plane

_NOISE = 0.0015  # metres in a depth of 1 m, as of a Kinect. It grows with the square of the depth.
_ASKEW = 0.12, 0.05, 0.025  # metres from the floor within which points are fitted, in turn
_LEAST_FLOOR = 0.05  # of the pixels
_WALLS, _TRIALS = 6, 200
_SHORTEST = 0.5  # metres of a wall at the image's edge
_THICK = 0.025  # metres, besides the noise
_UPRIGHT = 0.05  # metres between the quartiles of a wall's heights


def on_support(depth: Array, camera: Array) -> Array:
    """Return the projection from a frame on the support plane, below the camera, in which x is to the right."""
    plane = support_plane(back_project(depth, np.column_stack([camera, np.zeros(3)])))
    if plane is None:
        raise BlindCamera("the camera sees no plane on which things could stand")
    ahead = np.cross(plane.up, [1, 0, 0])
    ahead /= np.linalg.norm(ahead)
    return np.asarray(
        camera @ np.column_stack([np.cross(ahead, plane.up), ahead, plane.up, -plane.up * plane.distance])
    )


def levelled(depth: Array, projection: Array) -> tuple[Array, float]:
    """Correct a projection so that the floor is at 0, as a mount is seldom true. Also return the camera's noise."""
    points, depths = back_project(depth, projection)[::3, ::3].reshape(-1, 3), depth[::3, ::3].ravel()
    terms, errors = np.column_stack([points[:, :2], np.ones(len(points))]), np.abs(points[:, 2])
    for tolerance in _ASKEW:
        is_floor = errors < tolerance
        if is_floor.mean() < _LEAST_FLOOR:
            return projection, _NOISE
        plane = np.linalg.lstsq(terms[is_floor], points[is_floor, 2], rcond=None)[0]
        errors = np.abs(points[:, 2] - terms @ plane)
    eye = -np.linalg.solve(projection[:, :3], projection[:, 3])
    foot = np.array([*eye[:2], plane @ [*eye[:2], 1]])
    turn = Rotation.align_vectors([[*-plane[:2], 1]], [[0, 0, 1]])[0].as_matrix()
    correction = np.vstack([np.column_stack([turn, foot - turn @ [*eye[:2], 0]]), [0, 0, 0, 1]])
    noise = 1.48 * np.median(errors[is_floor] / depths[is_floor]) / max(abs(eye[2]), 0.1)
    return projection @ correction, float(noise)


def wall_pixels(points: Array, raised: Array, errors: Array) -> Array:
    """Mark the upright planes that run out of the image. Each is cut off cleanly, as furniture stands against it."""
    left = raised.copy()
    left[1:-1, 1:-1] = False
    found, random = np.zeros_like(raised), np.random.default_rng(0)
    for _ in range(_WALLS):
        seeds = points[left, :2]
        if len(seeds) < 10:
            break
        starts, ends = seeds[random.integers(len(seeds), size=(2, _TRIALS))]
        lengths = np.linalg.norm(ends - starts, axis=1)
        starts, ways = starts[lengths > _SHORTEST], (ends - starts)[lengths > _SHORTEST]
        if not len(starts):
            break
        normals = ways[:, ::-1] * (1, -1) / lengths[lengths > _SHORTEST, None]
        votes = np.abs(np.einsum("tsi,ti->ts", seeds - starts[:, None], normals)) < _THICK + errors[left]
        # A wall that leaves by the side of the image has many pixels over one spot, so spots are counted.
        _, spot, crowd = np.unique((seeds / 0.1).round(), axis=0, return_inverse=True, return_counts=True)
        chosen = seeds[votes[(votes / crowd[spot.ravel()]).sum(axis=1).argmax()]]
        way, normal = np.linalg.svd(chosen - chosen.mean(axis=0), full_matrices=False)[2]
        is_near = raised & (np.abs((points[..., :2] - chosen.mean(axis=0)) @ normal) < _THICK + 3.5 * errors)
        wall = ndimage.binary_propagation(is_near & left, mask=is_near)
        if wall.any() and np.ptp(np.percentile(points[wall, 2], (25, 75))) > _UPRIGHT:
            along = points[..., :2] @ way  # what shows of it under a table is cut off from the rest
            found |= is_near & (along >= along[wall].min()) & (along <= along[wall].max())
        left &= ~is_near
    return found
