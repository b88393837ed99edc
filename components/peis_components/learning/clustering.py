"""Meta-clustering: k-means over a hundred weighted prototypes, with k voted by five validity indices.

A learner clusters after every sample, so all values of k and all restarts run as one array operation, and not as a call
of scikit-learn for each. Its indices also take no weights.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MOST_CLASSES = 10
_FEWEST = 5  # samples for each class that is considered
_BEND = 1.25
_COMPARABLE = 0.36
_UNEXPLAINED = 0.6
_SLIGHT = 0.5  # a gain, in the logarithm of the scatter, that splitting a round cloud can give by itself
_ROUNDS = 30
_TINY = 1e-12


def squared_distances(these: Array, those: Array) -> Array:
    products = these @ those.T
    return np.asarray(np.maximum(0, (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * products))


def k_means(
    points: Array, weights: Array, ks: Sequence[int], random: np.random.Generator, restarts: int = 4
) -> dict[int, Array]:
    """Return the best labels for each k. With fewer distinct points than k, some labels go unused."""
    most, between = max(ks), squared_distances(points, points)
    seeds = _seeds(between, weights, most, restarts, random)
    centres = np.tile(points[seeds], (len(ks), 1, 1))  # run, centre, feature
    unused = np.where(np.arange(most) < np.repeat(ks, restarts)[:, None], 0, np.inf)
    labels, totals = np.full((len(centres), len(points)), -1), np.zeros(len(centres))
    weighted = points * weights[:, None]
    runs = np.arange(len(centres))  # those that have not settled, which is few after some rounds
    for _ in range(_ROUNDS):
        costs = -2 * points @ centres.transpose(0, 2, 1)
        costs += ((centres**2).sum(axis=2) + unused[runs])[:, None]
        nearest = costs.argmin(axis=2)
        totals[runs] = np.take_along_axis(costs, nearest[..., None], axis=2)[..., 0] @ weights
        has_moved = (nearest != labels[runs]).any(axis=1)
        runs, nearest, centres = runs[has_moved], nearest[has_moved], centres[has_moved]
        if not len(runs):
            break
        labels[runs] = nearest
        members = (nearest[:, None] == np.arange(most)[:, None]).astype(float)
        masses = (members @ weights)[..., None]
        centres = np.where(masses > 0, members @ weighted / np.maximum(masses, _TINY), centres)
    best = totals.reshape(len(ks), restarts).argmin(axis=1)
    return {k: np.unique(labels[index * restarts + best[index]], return_inverse=True)[1] for index, k in enumerate(ks)}


def _seeds(between: Array, weights: Array, count: int, restarts: int, random: np.random.Generator) -> Array:
    """k-means++. The first k seeds serve for k."""
    chosen = []
    nearest = np.full((restarts, len(weights)), between.max() + _TINY)
    for _ in range(count):
        odds = np.cumsum(nearest * weights, axis=1)
        chosen.append((odds >= random.random((restarts, 1)) * odds[:, -1:]).argmax(axis=1))
        nearest = np.minimum(nearest, between[chosen[-1]])
    return np.array(chosen).T


def membership(labels: Array) -> Array:
    """Return a row for each point, which is true in the column of its cluster."""
    return np.asarray(labels[:, None] == np.arange(labels.max() + 1))


def centres_of(points: Array, weights: Array, labels: Array) -> tuple[Array, Array]:
    members = (labels == np.arange(labels.max() + 1)[:, None]) * weights
    masses = members.sum(axis=1)
    return members @ points / np.maximum(masses, _TINY)[:, None], masses


def scatter(points: Array, weights: Array, labels: Array) -> float:
    return float(weights @ ((points - centres_of(points, weights, labels)[0][labels]) ** 2).sum(axis=1))


def indices(points: Array, weights: Array, partitions: dict[int, Array]) -> dict[str, dict[int, float]]:
    """Score each k but the last, which Krzanowski and Lai's index needs to look ahead to. Higher is better."""
    distances = np.sqrt(squared_distances(points, points))
    total = weights.sum()
    width = points.shape[1]
    within = {
        k: scatter(points, weights, labels) + _TINY
        for k, labels in (partitions | {1: np.zeros(len(points), int)}).items()
    }
    gains = {k: (k - 1) ** (2 / width) * within[k - 1] - k ** (2 / width) * within[k] for k in partitions}
    scores: dict[str, dict[int, float]] = {
        name: {} for name in ("Davies-Bouldin", "Calinski-Harabasz", "Dunn", "Krzanowski-Lai", "silhouette")
    }
    for k in sorted(partitions)[:-1]:
        labels = partitions[k]
        if labels.max() + 1 < k:
            continue
        members = (labels == np.arange(k)[:, None]) * weights
        centres, masses = centres_of(points, weights, labels)
        radii = members @ np.linalg.norm(points - centres[labels], axis=1) / masses
        gaps = np.sqrt(squared_distances(centres, centres)) + np.diag(np.full(k, np.inf)) + _TINY
        scores["Davies-Bouldin"][k] = -((radii[:, None] + radii) / gaps).max(axis=1).mean()
        scores["Calinski-Harabasz"][k] = (within[1] - within[k]) / within[k] * (total - k) / (k - 1)
        is_same = labels[:, None] == labels
        scores["Dunn"][k] = distances[~is_same].min() / (distances[is_same].max() + _TINY)
        scores["Krzanowski-Lai"][k] = abs(gains[k]) / (abs(gains[k + 1]) + _TINY)
        sums = distances @ members.T
        is_own = members.T > 0
        own = sums[is_own] / np.maximum(masses[labels] - 1, _TINY)
        other = np.where(is_own, np.inf, sums / masses).min(axis=1)
        widths = np.where(masses[labels] > 1, (other - own) / (np.maximum(own, other) + _TINY), 0)
        scores["silhouette"][k] = weights @ widths / total
    return scores


def partitions_of(points: Array, weights: Array, random: np.random.Generator, restarts: int = 4) -> dict[int, Array]:
    return k_means(points, weights, range(2, MOST_CLASSES + 2), random, restarts)


def _ballots(points: Array, weights: Array, partitions: dict[int, Array]) -> list[int]:
    return [max(each, key=each.__getitem__) for each in indices(points, weights, partitions).values() if each] or [2]


def vote(points: Array, weights: Array, partitions: dict[int, Array]) -> int:
    """Return the k that most indices favour. A tie goes to the smallest."""
    votes = Counter(_ballots(points, weights, partitions))
    return min(votes, key=lambda k: (-votes[k], k))


def sharpest(points: Array, weights: Array, partitions: dict[int, Array]) -> int:
    """Of the k that get any vote, return the one after which another cluster helps least, beside the help that it gave.

    Where the indices disagree, a majority merges classes. If no k stands out, too many does less harm than too few.
    """
    most = max(3, min(MOST_CLASSES, int(weights.sum()) // _FEWEST) + 1)
    usable = {k: labels for k, labels in partitions.items() if k <= most}
    whole = scatter(points, weights, np.zeros(len(points), int)) + _TINY
    left = {1: 1.0} | {k: scatter(points, weights, labels) / whole + 1e-3 for k, labels in usable.items()}
    gains = {k: max(1e-3, math.log(left[k - 1] / left[k])) for k in usable}
    # Later gains are compared by their best, as k-means may miss one.
    later = {k: max(gains[each] for each in gains if each > k) for k in _ballots(points, weights, usable)}
    best = max(later, key=lambda k: (gains[k] - later[k]) / (later[k] + _SLIGHT))
    if left[best] <= _UNEXPLAINED:
        return best
    if gains[best] < _BEND * later[best]:
        best = max(later)
    # Among many noisy features every index favours few clusters. Go on while one more helps nearly as the first did.
    finer = [k for k in gains if best < k < max(gains) and gains[k] >= _COMPARABLE * gains[2]]
    return max([best, *finer])
