"""Points from a depth image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import rq

Array = NDArray[Any]

SAMPLE = 400  # points that are enough for a plane or a cluster


def back_project(depth: Array, projection: Array) -> Array:
    """Return the point that each pixel sees, in the frame of the 3 by 4 projection."""
    inverse = np.linalg.inv(projection[:, :3])
    across, down, ahead = inverse.T * np.linalg.norm(projection[2, :3])
    rows, columns = np.ogrid[: depth.shape[0], : depth.shape[1]]
    eye = -inverse @ projection[:, 3]
    return np.dstack([(columns * across[i] + (rows * down[i] + ahead[i])) * depth + eye[i] for i in range(3)])


def project(points: Array, projection: Array, shape: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """Return each point's row and column, and whether it is in the image. Those of one that is not are 0."""
    column, row, depth = np.moveaxis(points @ projection[:, :3].T + projection[:, 3], -1, 0)
    depth = np.where(depth > 0, depth, np.nan)
    row, column = np.rint(row / depth), np.rint(column / depth)
    is_inside = (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
    return np.where(is_inside, row, 0).astype(int), np.where(is_inside, column, 0).astype(int), is_inside


def thinned(points: Array) -> Array:
    return points[np.random.default_rng(0).permutation(len(points))[:SAMPLE]]


def quantile(values: Array, share: float) -> float:
    """That of numpy takes ten times as long on few values, and a frame needs hundreds."""
    index = round(share * (len(values) - 1))
    return float(np.partition(values, index)[index])


def intrinsics(projection: Array) -> tuple[Array, Array]:
    """Return the 3 by 3 intrinsic matrix of a projection, and the rotation from its frame to the camera's."""
    upper, rotation = rq(projection[:, :3])
    signs = np.sign(np.diag(upper))
    return upper * signs / abs(upper[2, 2]), rotation * signs[:, None]


def axes_about(up: Array) -> Array:
    """Return three unit vectors at right angles, of which the last points up."""
    return np.vstack([np.linalg.svd(up[None])[2][1:], up / np.linalg.norm(up)])
