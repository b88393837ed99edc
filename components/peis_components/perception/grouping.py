"""Pieces that edges part, but that are one object: a vessel's inside and outside, or the ends of a half-hidden face."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from peis_components.perception.cloud import Array, axes_about, quantile
from peis_components.perception.support import Plane

_SPECK = 60  # pixels
_TOUCHING = 2  # widths of a pixel between two points of one surface
_RIM = 0.012  # metres below a vessel's top that count as its rim
_ROUND = 0.15  # the scatter of a rim about a circle, as a share of the radius; a closed lid has 0.3
_RADII = (0.02, 0.2)  # metres, from an egg cup to a basin
_BLURRED = 2  # pixels at the end of a piece whose depths are not to be trusted
_RUN = 10  # pixels that show the slope of a face
_FLAT = 0.0015  # metres by which a face may leave a line, beyond the noise
_LINES = 8  # rows or columns in which a face must go on behind what hides it


def grouped(pieces: Array, points: Array, plane: Plane, focal: float) -> Array:
    owner = np.arange(pieces.max() + 1)
    faces = _hidden_faces(pieces, points[..., 2], plane.noise)
    for a, b in itertools.chain(_specks(pieces, points, focal), _vessels(pieces, points, plane), faces):
        owner[owner == owner[b]] = owner[a]
    return np.asarray(owner[pieces])


def _specks(pieces: Array, points: Array, focal: float) -> Iterator[tuple[int, int]]:
    """Join each piece of few pixels with the one that it touches most. Far away, all of a thing looks like an edge."""
    is_speck = np.bincount(pieces.ravel()) < _SPECK
    contacts: Counter[tuple[int, int]] = Counter()
    for labels, image in ((pieces, points), (pieces.T, points.swapaxes(0, 1))):
        is_border = (labels[1:] != labels[:-1]) & (labels[1:] > 0) & (labels[:-1] > 0)
        first, second = image[1:][is_border], image[:-1][is_border]
        touches = np.linalg.norm(first - second, axis=1) < _TOUCHING * first[:, 2] / focal
        pairs = np.column_stack([labels[1:][is_border], labels[:-1][is_border]])[touches]
        contacts.update((a, b) for a, b in np.vstack([pairs, pairs[:, ::-1]]).tolist() if is_speck[a])
    yield from dict(pair for pair, _ in reversed(contacts.most_common())).items()


def _vessels(pieces: Array, points: Array, plane: Plane) -> Iterator[tuple[int, int]]:
    """Yield the pairs whose highest points make one level ring."""
    axes, rims = axes_about(plane.up), {}
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        cloud = points[box][pieces[box] == number] @ axes.T
        if len(cloud) < _RUN:
            continue
        top = quantile(cloud[:, 2], 0.98)
        rims[number] = top, cloud[cloud[:, 2] > top - _RIM, :2]
    for (a, (top_a, rim_a)), (b, (top_b, rim_b)) in itertools.combinations(rims.items(), 2):
        if abs(top_a - top_b) < _RIM and math.dist(rim_a[0], rim_b[0]) < 2 * _RADII[1] and _is_ring(rim_a, rim_b):
            yield a, b


def _is_ring(*arcs: Array) -> bool:
    rim = np.vstack(arcs)
    centre = np.linalg.lstsq(np.column_stack([2 * rim, np.ones(len(rim))]), (rim**2).sum(axis=1), rcond=None)[0][:2]
    radius = np.linalg.norm(rim - centre, axis=1).mean()
    scatter = max(np.sqrt(np.mean((np.linalg.norm(arc - centre, axis=1) - radius) ** 2)) for arc in arcs)
    twelfths = np.unique(np.floor(np.arctan2(*(rim - centre).T) * 6 / np.pi))
    return bool(_RADII[0] < radius < _RADII[1] and scatter < _ROUND * radius and len(twelfths) >= 9)


def _hidden_faces(pieces: Array, depth: Array, noise: float) -> Iterator[tuple[int, int]]:
    """Yield the pairs that lie on one line in most of the rows, or columns, in which something nearer parts them."""
    for labels, depths in ((pieces, depth), (pieces.T, depth.T)):
        verdicts = defaultdict(list)
        for runs, inverse in zip(_runs(labels), 1 / depths, strict=True):
            for (a, _, left), (b, right, _) in itertools.combinations(runs, 2):
                if a != b and right - left > _BLURRED:
                    verdicts[a, b].append(_goes_on(inverse, left - 1, right, noise))
        yield from (pair for pair, each in verdicts.items() if sum(each) >= max(_LINES, len(each) / 2))


def _runs(labels: Array) -> list[list[tuple[int, int, int]]]:
    """Return for each row the piece, the start and the end of each run that is long enough to show a slope."""
    rows, cuts = np.nonzero(np.diff(labels, prepend=-1, append=-1))
    runs: list[list[tuple[int, int, int]]] = [[] for _ in labels]
    for index in np.flatnonzero(np.diff(cuts) > _RUN):
        if piece := int(labels[rows[index], cuts[index]]):
            runs[rows[index]].append((piece, int(cuts[index]), int(cuts[index + 1])))
    return runs


def _goes_on(inverse: Array, left: int, right: int, noise: float) -> bool:
    """Tell whether inverse depth is linear from before `left` to after `right`, with nothing farther in between."""
    first, last = left - _RUN, right + _RUN
    start = inverse.item(first)
    slope, tolerance = (inverse.item(last) - start) / (last - first), _FLAT * start**2 + noise
    if any(
        abs(inverse.item(at) - start - slope * (at - first)) > tolerance for at in (left - _BLURRED, right + _BLURRED)
    ):
        return False
    nearer = inverse[first : last + 1] - start - slope * np.arange(last - first + 1)
    between = nearer[_RUN + 1 : -_RUN - 1]
    return bool((between > 3 * tolerance).mean() > 0.5 and not (between < -3 * tolerance).any())
