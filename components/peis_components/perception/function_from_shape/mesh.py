"""Triangles, as they come: with holes, doubled faces and either winding. Nothing here uses the sign of a normal."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.transform import Rotation

from peis_components.perception.cloud import Array

LARGEST = 20.0  # metres
MOST_FACES = 2_000_000
_MOST_AREA = 1000  # times the square of its size
_BATCH = 500_000  # points
_POSES = 8
_SLIVER = 1e-6  # times the square of a face's length: the area that rounding gives to three corners in a line
_SPECK = 0.002  # of the area of the largest piece
_CELLS = 32  # along the longest side. Pieces with an empty cell between them are apart.
_SWEEPS = 3  # as a far speck makes the cells too coarse to show a near one


def triangles_of(vertices: ArrayLike, faces: ArrayLike) -> Array:
    """Return the three corners of each face that has an area."""
    points, corners = np.asarray(vertices), np.asarray(faces)
    if points.ndim != 2 or points.shape[1] != 3 or points.dtype.kind not in "fiu":
        raise ValueError(f"vertices must be rows of x, y and z, not {points.shape} of {points.dtype}")
    if corners.ndim != 2 or corners.shape[1] != 3 or corners.dtype.kind not in "iu":
        raise ValueError(f"faces must be rows of three vertex numbers, not {corners.shape} of {corners.dtype}")
    if len(corners) > MOST_FACES:
        raise ValueError(f"the mesh has {len(corners):,} faces, and the limit is {MOST_FACES:,}")
    if corners.size and not 0 <= corners.min() <= corners.max() < len(points):
        raise ValueError(
            f"faces name the vertices {corners.min()} to {corners.max()}, "
            f"but there are {len(points)}, which count from 0"
        )
    triangles = points.astype(float)[corners]
    triangles = triangles[np.isfinite(triangles).all(axis=(1, 2))]  # scanners mark a lost point with NaN
    triangles = triangles[areas(triangles) > _SLIVER * np.ptp(triangles, axis=1).max(axis=1) ** 2]
    if not len(triangles):
        raise ValueError("the mesh has no face with an area")
    triangles = _without_specks(triangles)
    size = np.ptp(triangles, axis=(0, 1)).max()
    if size > LARGEST:
        raise ValueError(f"the mesh is {size:g} across, and the limit is {LARGEST:g} m. Are its vertices in metres?")
    if areas(triangles).sum() > _MOST_AREA * size**2:
        raise ValueError("the mesh has far more area than a thing of its size can. Do its faces match its vertices?")
    return np.asarray(triangles)


def _without_specks(triangles: Array) -> Array:
    """Drop the scraps that float around a scan. One below the thing would be taken for its foot."""
    for _ in range(_SWEEPS):
        lows, highs = triangles.min(axis=1), triangles.max(axis=1)
        start = lows.min(axis=0)
        cell = (highs.max(axis=0) - start).max() / _CELLS
        lows, highs = ((lows - start) / cell).astype(int), ((highs - start) / cell).astype(int) + 1
        # Each face fills its box of cells: the corners are marked with alternating signs, and summed along each axis.
        filled = np.zeros((_CELLS + 2,) * 3, int)
        for ends in product((0, 1), repeat=3):
            corner = tuple((lows, highs)[end][:, axis] for axis, end in enumerate(ends))
            np.add.at(filled, corner, (-1) ** sum(ends))
        clumps = ndimage.label(filled.cumsum(0).cumsum(1).cumsum(2), np.ones((3, 3, 3)))[0][tuple(lows.T)]
        sizes = np.bincount(clumps, areas(triangles))
        is_kept = sizes[clumps] >= _SPECK * sizes.max()
        if is_kept.all():
            break
        triangles = triangles[is_kept]
    return triangles


def areas(triangles: Array) -> Array:
    sides = triangles[:, 1:] - triangles[:, :1]
    return np.asarray(np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2)


def centre_of_mass(triangles: Array) -> Array:
    """Take the thing for a shell, as an open mesh has no volume."""
    return np.asarray(np.average(triangles.mean(axis=1), axis=0, weights=areas(triangles)))


def covering(triangles: Array, spacing: float) -> Iterator[Array]:
    """Yield batches of points, in rows along each face's longest side, with no gap wider than `spacing`."""
    lengths = np.linalg.norm(np.roll(triangles, -1, axis=1) - triangles, axis=2)
    rows = (lengths.min(axis=1) / spacing).astype(int) + 2
    columns = (lengths.max(axis=1) / spacing).astype(int) + 2
    order = (lengths.argmax(axis=1)[:, None] + np.arange(3)) % 3
    turned = np.take_along_axis(triangles, order[..., None], axis=1)
    counts = rows * columns
    batches = np.flatnonzero(np.diff(np.cumsum(counts) // _BATCH)) + 1
    for faces in np.split(np.arange(len(triangles)), batches):
        face = np.repeat(faces, counts[faces])
        index = np.arange(len(face)) - np.repeat(np.cumsum(counts[faces]) - counts[faces], counts[faces])
        row, column = np.divmod(index, columns[face])
        along, up = (column / (columns[face] - 1))[:, None], (row / (rows[face] - 1))[:, None]
        yield (turned[face, 0] * (1 - along) + turned[face, 1] * along) * (1 - up) + turned[face, 2] * up


def other_poses(triangles: Array) -> list[Array]:
    """Return the rotations that lay the thing on each of the largest other sides of its convex hull."""
    try:
        hull = ConvexHull(triangles.reshape(-1, 3))
    except QhullError:  # it is flat
        return []
    normals, sizes = hull.equations[:, :3], areas(hull.points[hull.simplices])
    _, side = np.unique(np.round(normals * 12), axis=0, return_inverse=True)
    side = side.ravel()
    downs = [np.array([0.0, 0, -1])]
    for each in np.argsort(-np.bincount(side, sizes)):
        down = normals[np.argmax(sizes * (side == each))]
        if max(down @ other for other in downs) < 0.95:
            downs.append(down)
        if len(downs) > _POSES:
            break
    return [Rotation.align_vectors([downs[0]], [down])[0].as_matrix() for down in downs[1:]]
