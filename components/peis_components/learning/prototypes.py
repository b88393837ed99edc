"""A stream of pairs, summed up in a fixed number of prototypes."""

import numpy as np

from peis_components.learning.clustering import Array, squared_distances
from peis_components.learning.learner import inverse_scale

_OBJECTS_SAY = 0.5  # in what is merged, beside the effects' 1
_STRAYS = 3  # samples at either end of a feature that may be faults


def _fenced(means: Array, counts: Array) -> Array:
    """Pull in what lies further beyond the rest than they are wide. What recurs moves the fence out."""
    strays = min(_STRAYS, int(counts.sum()) // 20)
    order = means.argsort(axis=0)
    ranked = np.take_along_axis(means, order, axis=0)
    below = counts[order].cumsum(axis=0)
    features = np.arange(means.shape[1])
    low = ranked[(below > strays).argmax(axis=0), features]
    high = ranked[(below > counts.sum() - strays - 1).argmax(axis=0), features]
    return np.asarray(means.clip(2 * low - high, 2 * high - low))


def _ward(points: Array, counts: Array, wanted: int) -> Array:
    """Group weighted points so as to add the least variance, and return the group of each.

    Only points that are each other's nearest join. Among many noisy features, one point is the nearest to many of
    different classes, and joining them all to it would mix those.
    """
    points, counts, groups = points.copy(), counts.copy(), np.arange(len(counts))
    own, is_gone = np.arange(len(counts)), np.zeros(len(counts), bool)
    costs, changed = np.empty((len(counts), len(counts))), own
    while (excess := len(counts) - wanted - int(is_gone.sum())) > 0:
        rows = squared_distances(points[changed], points) / (1 / counts[changed, None] + 1 / counts)
        rows[:, changed] = np.maximum(rows[:, changed], rows[:, changed].T)  # or rounding could leave no pair mutual
        rows[:, is_gone] = np.inf
        costs[changed], costs[:, changed] = rows, rows.T
        costs[changed, changed] = np.inf
        nearest = costs.argmin(axis=1)
        cheapest = np.argsort(costs[own, nearest], kind="stable")[:excess]
        changed = cheapest[(nearest[nearest[cheapest]] == cheapest) & (cheapest < nearest[cheapest])]
        gone = nearest[changed]
        counts[changed] += counts[gone]
        points[changed] += (points[gone] - points[changed]) * (counts[gone] / counts[changed])[:, None]
        is_gone[gone] = True
        costs[gone], costs[:, gone] = np.inf, np.inf
        joined = own.copy()
        joined[gone] = changed
        groups = joined[groups]
    return np.asarray(np.unique(groups, return_inverse=True)[1])


class Prototypes:
    """A new sample is a prototype of its own. When there are twice as many as wanted, the most alike are merged."""

    def __init__(self, state: dict[str, Array]) -> None:
        self._state = state
        self._width = len(state["object_scatter"])
        used = int(state["used"])
        self.counts = state["counts"][:used]
        self._means = _fenced(state["means"][:used], self.counts)
        self.objects = self._means[:, : self._width]
        self.effects = self._means[:, self._width :]

    @staticmethod
    def blank(count: int, objects: int, effects: int) -> dict[str, Array]:
        return {
            "used": np.array(0),
            "counts": np.zeros(2 * count),
            "means": np.zeros((2 * count, objects + effects)),
            # Within the prototypes, summed over them all.
            "object_scatter": np.zeros((objects, objects)),
            "effect_scatter": np.zeros((effects, effects)),
        }

    @staticmethod
    def add(state: dict[str, Array], objects: Array, effects: Array) -> None:
        room = len(state["counts"])
        rows = np.hstack([objects, effects])
        while len(rows):
            if state["used"] == room:
                Prototypes(state)._merge(room // 2)
            start = int(state["used"])
            end = min(room, start + len(rows))
            state["means"][start:end] = rows[: end - start]
            state["counts"][start:end] = 1
            state["used"][...] = end
            rows = rows[end - start :]

    def scale(self) -> tuple[Array, Array]:
        """Return the mean of every sample so far, and what brings each feature to a variance of 1."""
        total = self.counts.sum()
        mean = self.counts @ self._means / total
        within = np.concatenate([self._state[each].diagonal() for each in ("object_scatter", "effect_scatter")])
        return mean, inverse_scale((within + self.counts @ (self._means - mean) ** 2) / total, mean)

    def _merge(self, used: int) -> None:
        """Join the most alike until this many are left."""
        state, counts, width = self._state, self.counts, self._width
        mean, scale = self.scale()
        for part, say in ((scale[:width], _OBJECTS_SAY), (scale[width:], 1)):
            part *= say / max(1, int(np.count_nonzero(part))) ** 0.5
        groups = _ward((self._means - mean) * scale, counts, used)
        members = (groups == np.arange(used)[:, None]) * counts
        merged_counts = members.sum(axis=1)
        merged = mean + members @ (self._means - mean) / merged_counts[:, None]
        offsets = (self._means - merged[groups]) * np.sqrt(counts)[:, None]
        state["object_scatter"] += offsets[:, :width].T @ offsets[:, :width]
        state["effect_scatter"] += offsets[:, width:].T @ offsets[:, width:]
        state["means"][:used] = merged
        state["counts"][:used] = merged_counts
        state["used"][...] = used
