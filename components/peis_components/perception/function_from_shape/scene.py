"""The things in one depth view, each as the triangles that the camera saw of it.

`objects` cuts at every crease, which suits a cup on a table but takes a chair apart. So furniture is told apart by its
outline on the floor, as Moratz and Tenbrink do, and `objects` finds what is small.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from peis_components.perception.cloud import Array, back_project, intrinsics, project
from peis_components.perception.function_from_shape.ground import levelled, on_support, wall_pixels
from peis_components.perception.function_from_shape.space import Viewing
from peis_components.perception.segmentation import checked_depth, segment, shrunk
from peis_components.perception.shape import BlindCamera
from peis_components.perception.view import Sightlines

_PIXELS = 320 * 240
_REACH = 5.0  # metres from the camera, beyond which a seat is lost in the noise
_CEILING = 2.2
_TABLE = 0.75  # metres high
_BARE = 0.015  # metres from the floor within which a point is of it, besides the noise
_CELL = 0.035  # metres across a cell of the floor. Things with three empty ones between them are apart.
_FINE = 0.02  # metres across a cell in which narrower gaps are sought
_BROAD = 0.08  # square metres of the floor that a piece of furniture covers at least
_FOOT = 0.15  # metres above the floor, below which it reaches
_FEWEST = 60  # pixels
_MOST = 30  # things, the largest in the image first
_SMALL = 0.45  # metres across what may stand on furniture
_LOW = 0.3  # metres; a heap that is lower is not furniture
_GRAZING = 8  # times a pixel's width; a longer step between two pixels is a jump


@dataclass
class Seen:
    triangles: Array
    viewing: Viewing
    mask: Array
    cut: Array  # the heights at which it runs out of the image


class Scene:
    def __init__(self, depth: ArrayLike, camera: ArrayLike) -> None:
        self._full = checked_depth(depth)
        self._step = step = max(1, round(math.sqrt(self._full.size / _PIXELS)))
        matrix = np.asarray(camera, float)
        is_shaped = matrix.shape in ((3, 3), (3, 4)) and np.isfinite(matrix).all()
        if not is_shaped or np.linalg.matrix_rank(matrix[:, :3]) < 3:
            raise ValueError(f"camera must be a 3 by 4 projection, or 3 by 3 intrinsics, not {matrix.tolist()}")
        self._camera = intrinsics(matrix)[0]
        self._depth = shrunk(self._full, step)
        coarse = np.array([[1, 0, (1 - step) / 2], [0, 1, (1 - step) / 2], [0, 0, step]]) / step @ matrix
        coarse = on_support(self._depth, coarse) if matrix.shape == (3, 3) else coarse
        self._projection, self._noise = levelled(self._depth, coarse / np.linalg.norm(coarse[2, :3]))
        self._points = back_project(self._depth, self._projection)
        self._focal = self._camera[0, 0] / step
        self._nearest = ndimage.minimum_filter(np.nan_to_num(self._depth), 2)  # nothing is seen through a hole
        self._eye = -np.linalg.solve(self._projection[:, :3], self._projection[:, 3])

        rays, heights = self._points - self._eye, self._points[..., 2]
        errors = self._noise * self._depth[..., None] * np.abs(rays)  # along each axis
        self._is_floor = np.abs(heights) <= _BARE + 3 * errors[..., 2]
        raised = (heights > 0) & ~self._is_floor & (np.linalg.norm(rays, axis=2) < _REACH)
        is_wall = wall_pixels(self._points, raised, np.linalg.norm(errors[..., :2], axis=2))
        heaps = self._grouped(raised & ~is_wall & (heights < _CEILING))
        self._heaps = [each for heap in heaps for each in self._parted(heap)]

    def things(self) -> list[Seen]:
        points, pieces, found = self._points, self._pieces(), []
        for heap in self._heaps:
            inside = [each for each in pieces if (each & heap).sum() > each.sum() / 2]
            is_low = np.percentile(points[heap, 2], 98) < _LOW
            small = [each for each in inside if np.ptp(points[each, :2], axis=0).min() < _SMALL]  # unlike a low table
            if is_low and len(inside) > 1 and sum(each.sum() for each in small) > 0.6 * heap.sum():
                found += [(each, self._footing(each) or float(points[each, 2].min())) for each in inside]
            else:
                found.append((heap, 0))
                found += self._on_top(heap, inside)
        found.sort(key=lambda each: -each[0].sum())
        return [seen for mask, foot in found[:_MOST] if (seen := self._seen(mask, foot))]

    def bare_floor(self) -> Array:
        """Return the outline of the floor on which furniture would show, and none does."""
        side = round(2 * _REACH / _CELL)
        cells = (
            np.nan_to_num((self._points[..., :2] - self._eye[:2] + _REACH) / _CELL).clip(0, side - 1).astype(np.int32)
        )
        is_covered = np.zeros((side, side), np.uint8)
        for heap in self._heaps:
            cv2.fillConvexPoly(is_covered, cv2.convexHull(cells[heap]), [1])
        is_bare = self._is_floor & (ndimage.maximum_filter(is_covered, 5)[cells[..., 1], cells[..., 0]] == 0)
        is_bare &= project(self._points + np.array([0, 0, _TABLE]), self._projection, is_bare.shape)[2]
        return Sightlines(is_bare, self._projection, self._eye * (1, 1, 0), np.zeros(2), _REACH).outline()

    def _grouped(self, raised: Array) -> Iterator[Array]:
        """Group the pixels by the cells of the floor under them. A speck that floats at an edge joins nothing."""
        corners = self._faces(raised)
        if not len(corners):
            return
        pixels = np.unique(corners)
        places = self._points.reshape(-1, 3)[pixels, :2]
        cells = tuple(((places - places.min(axis=0)) / _CELL).astype(int).T)
        floor = np.zeros([each.max() + 1 for each in cells], bool)
        floor[cells] = True
        labels = np.zeros(raised.shape, int)
        labels.flat[pixels] = ndimage.label(ndimage.maximum_filter(floor, 3))[0][cells]
        for label in np.flatnonzero(np.bincount(labels.ravel())[1:] >= _FEWEST):
            yield labels == label + 1

    def _parted(self, heap: Array) -> list[Array]:
        """Part furniture that stands close together. A narrow gap counts only between broad things on their own feet.

        The rest, such as a back that a shadow cuts off from its seat, goes with the nearest of them.
        """
        points = self._points[heap]
        cells = tuple(((points[:, :2] - points[:, :2].min(axis=0)) / _FINE).astype(int).T)
        floor = np.zeros([each.max() + 1 for each in cells], bool)
        floor[cells] = True
        labels, _ = ndimage.label(floor, np.ones((3, 3)))
        standing = np.unique(labels[cells][points[:, 2] < _FOOT])
        broad = standing[np.bincount(labels.ravel())[standing] * _FINE**2 > _BROAD]
        if len(broad) < 2:
            return [heap]
        nearest = ndimage.distance_transform_edt(~np.isin(labels, broad), return_distances=False, return_indices=True)
        owners = np.zeros(heap.shape, int)
        owners[heap] = labels[tuple(nearest)][cells]
        return [owners == each for each in broad]

    def _on_top(self, heap: Array, pieces: list[Array]) -> list[tuple[Array, float]]:
        """Return the small things that stand on furniture, each whole, with the height of its foot."""
        found: list[tuple[Array, float]] = []
        for piece in pieces:
            foot = self._footing(piece) or 0
            if foot < _LOW / 2 or any((piece & mask).any() for mask, _ in found):
                continue
            above = self._grouped(heap & (self._points[..., 2] > foot + _BARE))
            whole = max(above, key=lambda each: (each & piece).sum(), default=piece)
            is_small = (whole & piece).any() and np.ptp(self._points[whole, :2], axis=0).max() < _SMALL
            found.append((whole if is_small else piece, foot))
        return found

    def _pieces(self) -> list[Array]:
        try:
            labels = segment(self._full, self._camera, up=intrinsics(self._projection)[1][:, 2]).labels[
                :: self._step, :: self._step
            ]
        except BlindCamera:  # furniture may fill the image
            return []
        masks = [(labels == each) & np.isfinite(self._depth) for each in range(1, labels.max() + 1)]
        return [each for each in masks if each.sum() >= _FEWEST]

    def _footing(self, mask: Array) -> float | None:
        """Return the height of the level surface that a small thing stands on, if it does."""
        low, high = np.percentile(self._points[mask], (2, 98), axis=0)
        around = self._points[ndimage.maximum_filter(mask, 9) & ~ndimage.maximum_filter(mask, 3), 2]
        under = around[np.abs(around - low[2] + 0.01) < 0.025]
        is_standing = len(under) > 0.4 * len(around) and math.dist(low[:2], high[:2]) < _SMALL
        return float(np.median(under)) if is_standing else None

    def _faces(self, mask: Array) -> Array:
        """Return the pixels at the corners of each triangle that spans no jump in depth."""
        index = np.arange(mask.size).reshape(mask.shape)
        a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]
        corners = np.concatenate([np.dstack([a, b, c]), np.dstack([b, c, d])]).reshape(-1, 3)
        corners = corners[mask.flat[corners].all(axis=1)]
        depths = self._depth.flat[corners]
        nearest = depths.min(axis=1)
        jump = np.minimum(_GRAZING * nearest / self._focal, 0.1) + 2 * self._noise * nearest**2
        return np.asarray(corners[depths.max(axis=1) - nearest < jump])

    def _seen(self, mask: Array, foot: float) -> Seen | None:
        corners = self._faces(mask)
        if len(corners) < _FEWEST:
            return None
        depth = float(np.median(self._depth[mask]))
        viewing = Viewing(foot, self._noise * depth**2, float(depth / self._focal), self._is_empty)
        at_the_edge = mask.copy()
        at_the_edge[3:-3, 3:-3] = False
        rows, columns = self._full.shape
        pixels = mask.repeat(self._step, 0).repeat(self._step, 1)[:rows, :columns]
        return Seen(self._points.reshape(-1, 3)[corners], viewing, pixels, self._points[at_the_edge, 2])

    def _is_empty(self, points: Array) -> Array:
        rows, columns, is_inside = project(points, self._projection, self._depth.shape)
        depths = points @ self._projection[2, :3] + self._projection[2, 3]
        return np.asarray(is_inside & (depths + 2 * self._noise * depths**2 < self._nearest[rows, columns]))
