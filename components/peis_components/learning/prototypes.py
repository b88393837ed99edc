"""A stream of pairs, summed up in a fixed number of prototypes."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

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
                while state["used"] > room // 2:
                    excess = int(state["used"]) - room // 2
                    Prototypes(state)._merge(min(excess, room // 4 + 1))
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

    def _merge(self, most: int) -> None:
        """Join up to this many prototypes to their neighbours, where that adds the least variance, as Ward does."""
        state, counts, width = self._state, self.counts, self._width
        mean, scale = self.scale()
        for part, say in ((scale[:width], _OBJECTS_SAY), (scale[width:], 1)):
            part *= say / max(1, int(np.count_nonzero(part))) ** 0.5
        points = (self._means - mean) * scale
        costs = squared_distances(points, points) / (1 / counts[:, None] + 1 / counts)
        np.fill_diagonal(costs, np.inf)
        own, nearest = np.arange(len(counts)), costs.argmin(axis=1)
        edges = own[(nearest[nearest] != own) | (own < nearest)]  # a mutual pair counts once
        edges = edges[np.argsort(costs[edges, nearest[edges]], kind="stable")[:most]]
        used, groups = connected_components(coo_array((np.ones(len(edges)), (edges, nearest[edges])), costs.shape))
        members = (groups == np.arange(used)[:, None]) * counts
        merged_counts = members.sum(axis=1)
        merged = mean + members @ (self._means - mean) / merged_counts[:, None]
        offsets = (self._means - merged[groups]) * np.sqrt(counts)[:, None]
        state["object_scatter"] += offsets[:, :width].T @ offsets[:, :width]
        state["effect_scatter"] += offsets[:, width:].T @ offsets[:, width:]
        state["means"][:used] = merged
        state["counts"][:used] = merged_counts
        state["used"][...] = used
