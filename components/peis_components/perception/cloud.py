"""Points from a depth image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SAMPLE = 400  # points that are enough for a plane or a cluster


def back_project(depth: Array, projection: Array) -> Array:
    """Return the point that each pixel sees, in the frame of the 3 by 4 projection."""
    rows, columns = np.indices(depth.shape)
    scaled = np.stack([columns * depth, rows * depth, depth], axis=-1) * np.linalg.norm(projection[2, :3])
    return np.asarray((scaled - projection[:, 3]) @ np.linalg.inv(projection[:, :3]).T)


def thinned(points: Array) -> Array:
    return points[np.random.default_rng(0).permutation(len(points))[:SAMPLE]]


def axes_about(up: Array) -> Array:
    """Return three unit vectors at right angles, of which the last points up."""
    return np.vstack([np.linalg.svd(up[None])[2][1:], up / np.linalg.norm(up)])
