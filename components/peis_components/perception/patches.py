"""Pieces of surface that no edge crosses.

The image is cut into small patches, which are joined across their weakest borders first. A whole border is judged at
once, so a gap in an edge does not join two objects.
"""

import heapq
import math

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from peis_components.perception.cloud import Array

_CELL = 10  # pixels across a patch
_EDGE = 0.7  # the mean strength at which a border parts two pieces
_FRAGMENT = 0.04**2  # square metres below which a piece belongs to one that it touches
_CONTRAST = 30.0  # the distance in CIELAB at which two colours are plainly different
_ALIKE = 0.15  # the strength that one colour takes from a border. Two colours add none, as packets are many-coloured.


def pieces(edges: Array, mask: Array, areas: Array, lab: Array | None) -> Array:
    """Number the pieces within `mask`. `areas` has each pixel's square metres, and `lab` its colour."""
    patches = watershed(edges, _seeds(edges, mask), mask=mask)
    count = patches.max() + 1
    area = np.bincount(patches[mask], areas[mask], count)
    tint = np.zeros((count, 3))  # summed over the area
    if lab is not None:
        np.add.at(tint, patches[mask], lab[mask] * areas[mask][:, None])
    borders = _borders(patches, np.minimum(edges, 1))
    owner = np.arange(count)

    def rank(a: int, b: int) -> tuple[bool, float]:
        """Return whether two neighbours are to stay apart, and the strength of their border."""
        total, length = borders[a][b]
        strength = float(total / length)
        if lab is not None:
            strength -= _ALIKE * max(0, 1 - math.dist(tint[a] / area[a], tint[b] / area[b]) / _CONTRAST)
        return bool(strength >= _EDGE and min(area[a], area[b]) >= _FRAGMENT), strength

    queue = [(rank(a, b), a, b) for a in range(count) for b in borders[a] if a < b]
    heapq.heapify(queue)
    while queue:
        queued, a, b = heapq.heappop(queue)
        if b not in borders[a]:
            continue
        now = rank(a, b)
        if now > queued:
            heapq.heappush(queue, (now, a, b))
            continue
        stays_apart, _ = now
        if stays_apart:
            continue
        if len(borders[a]) < len(borders[b]):
            a, b = b, a
        owner[owner == b] = a
        area[a] += area[b]
        tint[a] += tint[b]
        moved, borders[b] = borders[b], {}
        for other, border in moved.items():
            del borders[other][b]
            if other != a:
                borders[a][other] = borders[other][a] = borders[a].get(other, 0) + border
                heapq.heappush(queue, (rank(a, other), a, other))
    return np.asarray(np.unique(owner, return_inverse=True)[1][patches])


def _seeds(edges: Array, mask: Array) -> Array:
    """Seed each smooth part of each cell of a grid."""
    smooth = mask & (edges < _EDGE)
    smooth[::_CELL] = smooth[:, ::_CELL] = False
    return np.asarray(ndimage.label(smooth)[0])


def _borders(patches: Array, edges: Array) -> list[dict[int, Array]]:
    """For each patch and each neighbour, return the sum of the edges along their border, and its length."""
    count = int(patches.max()) + 1
    first = np.concatenate([patches[1:].ravel(), patches[:, 1:].ravel()]).astype(np.int64)
    second = np.concatenate([patches[:-1].ravel(), patches[:, :-1].ravel()])
    edge = np.concatenate([np.maximum(edges[1:], edges[:-1]).ravel(), np.maximum(edges[:, 1:], edges[:, :-1]).ravel()])
    low, high = np.minimum(first, second), np.maximum(first, second)
    is_border = (low > 0) & (low != high)
    pairs, index = np.unique((low * count + high)[is_border], return_inverse=True)
    sums = np.column_stack([np.bincount(index, edge[is_border]), np.bincount(index)])
    borders: list[dict[int, Array]] = [{} for _ in range(count)]
    for pair, border in zip(pairs.tolist(), sums, strict=True):
        a, b = divmod(pair, count)
        borders[a][b] = borders[b][a] = border
    return borders
