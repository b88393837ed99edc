"""Finds where points fit a patch with no near guess: a coarse correlation first, and then ICP from its peaks."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from peis_components.localisation.mapping.matching import NO_PRIOR, Cloud, Fit, fit, intruding, vanished
from peis_components.localisation.mapping.patches import Patch, cells
from peis_components.localisation.mapping.scans import Array, evenly, outline
from peis_components.localisation.pose import Pose, wrap

_CELL = 0.2
_POINTS = 160  # that are correlated
_PEAKS = 5
_HIT, _FREE = 100, -50  # what a point scores on a surface, and in free space


class Match(NamedTuple):
    fit: Fit
    conflict: float  # the share of what can be checked on which the two disagree

    @property
    def score(self) -> float:
        return self.fit.agreed * (1 - 3 * self.conflict)


def judged(patch: Patch, cloud: Cloud, guess: Pose, prior: Array = NO_PRIOR) -> Match:
    found = fit(patch, cloud, guess, prior)
    return Match(found, (intruding(patch, cloud, found) + vanished(patch, cloud, found)) / 2)


def peaks(patch: Patch, points: Array, centre: Pose, reach: float, turn: float) -> list[Pose]:
    """Return the best few distinct poses within so many metres and radians of a centre."""
    points = evenly(points[np.unique(cells(points, _CELL), return_index=True)[1]], _POINTS)
    if not len(points):
        return []
    steps = math.ceil(reach / _CELL)
    margin = math.ceil(np.abs(points).max() / _CELL) + 1
    corner = complex(centre.x, centre.y) - (steps + margin + 0.5) * _CELL * (1 + 1j)
    shifts = sliding_window_view(_scores(patch, corner, 2 * (steps + margin) + 1), (2 * steps + 1,) * 2)
    stride = min(max(_CELL / np.quantile(np.abs(points), 0.8), 0.02), 0.08)
    headings = centre.heading + np.linspace(-turn, turn, 2 * math.ceil(turn / stride) + 1)
    turned = points * np.exp(1j * headings)[:, None] / _CELL
    rows, columns = np.rint([turned.imag, turned.real]).astype(np.intp) + margin
    totals = np.array([shifts[each].sum(axis=0, dtype=np.int16) for each in zip(rows, columns, strict=True)])
    found, best = [], totals.max()
    for _ in range(_PEAKS):
        index, row, column = map(int, np.unravel_index(totals.argmax(), totals.shape))
        if totals[index, row, column] <= max(best // 2, 0):
            break
        found.append(Pose(centre.x + (column - steps) * _CELL, centre.y + (row - steps) * _CELL, headings[index]))
        is_alike = np.cos(headings - headings[index]) > math.cos(0.25)
        totals[is_alike, max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4] = 0
    return found


def _scores(patch: Patch, corner: complex, size: int) -> Array:
    free = np.zeros((size, size), np.uint8)
    for place, turn, ranges in zip(patch.views.places[:, 0], patch.views.turns[:, 0], patch.views.free, strict=True):
        cv2.fillPoly(free, [outline(place - corner, turn, ranges, _CELL)], 1)
    spots = (patch.points - corner) / _CELL
    spots = spots[(np.minimum(spots.real, spots.imag) >= 0) & (np.maximum(spots.real, spots.imag) < size)]
    empty = np.ones((size, size), np.uint8)
    empty[spots.imag.astype(np.intp), spots.real.astype(np.intp)] = 0
    gaps = cv2.distanceTransform(empty, cv2.DIST_L2, 3)
    return np.where(gaps < 1.5, _HIT * (1 - 0.45 * np.minimum(gaps, 2)), _FREE * free.astype(np.int8)).astype(np.int8)


def undisputed(matches: list[Match]) -> Match | None:
    """Return the best match, unless one at another pose explains the points nearly as well."""
    if not matches:
        return None
    best = max(matches, key=lambda each: each.score)
    for other in matches:
        here, there = best.fit.pose, other.fit.pose
        is_elsewhere = math.dist(here[:2], there[:2]) > 0.3 or abs(wrap(here.heading - there.heading)) > 0.1
        is_as_firm = other.fit.agreed > 0.6 * best.fit.agreed and other.fit.grip > 0.6 * best.fit.grip
        if is_elsewhere and is_as_firm and other.conflict < 1.5 * best.conflict + 0.03:
            return None
    return best
