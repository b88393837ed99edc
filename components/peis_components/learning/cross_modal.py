"""Ridge, Skočaj and Leonardis's cross-modal learner: two SOMs, Hebbian links, and an LVQ that needs no labels."""

import math
from typing import Any, Literal

import numpy as np

from peis_components.learning.clustering import Array, k_means, membership, partitions_of, squared_distances, vote
from peis_components.learning.learner import Maps, OnlineLearner, inverse_scale

Heuristic = Literal["binary", "fuzzy", "fuzzy-root"] | None


def lattice(shape: tuple[int, int] | int) -> Array:
    """Return the nodes' places, each 1 from its neighbours: a hexagonal sheet, or for a bare number a line."""
    rows, columns = np.indices((1, shape) if isinstance(shape, int | np.integer) else shape).reshape(2, -1)
    return np.column_stack([columns + rows % 2 / 2, rows * 3**0.5 / 2])


def adapted(rate: float, is_right: bool, most: float) -> float:
    """Kohonen's optimised rate, which gives each sample that a node has seen an equal say."""
    return rate / (1 + rate) if is_right else min(most, rate / (1 - rate))


def _pull(nodes: Array, near: Array, rate: float, offsets: Array) -> None:
    nodes[near] = nodes.take(near, 0) + rate * offsets.take(near, 0)  # on so few rows, `take` beats indexing


class CrossModalLVQ(OnlineLearner):
    """For the first half of `n_steps` both maps learn as SOMs. Then the object map moves by the Hellinger heuristic.

    With `heuristic=None` it stays a SOM: that is the plain cross-modal SOM. `fit` makes `epochs` shuffled passes, and
    takes their length for `n_steps`.
    """

    def __init__(
        self,
        n_classes: int | None = None,
        *,
        shape: tuple[int, int] | int = (10, 10),
        heuristic: Heuristic = "fuzzy",
        n_steps: int = 280,
        epochs: int = 2,
        som_rate: float = 1.0,
        hebbian_rate: float = 1.0,
        lvq_rate: float = 0.3,
        relevance_rate: float = 0.1,
        random_state: Any = None,
    ) -> None:
        self.n_classes = n_classes
        self.shape = shape
        self.heuristic = heuristic
        self.n_steps = n_steps
        self.epochs = epochs
        self.som_rate = som_rate
        self.hebbian_rate = hebbian_rate
        self.lvq_rate = lvq_rate
        self.relevance_rate = relevance_rate
        self.random_state = random_state

    @property
    def relevance_(self) -> Array:
        return self.state_["relevance"].copy()

    def _blank(self, objects: int, effects: int, random: np.random.Generator) -> dict[str, Array]:
        if self.heuristic not in ("binary", "fuzzy", "fuzzy-root", None):
            raise ValueError(f"the heuristic is binary, fuzzy, fuzzy-root or None, not {self.heuristic!r}")
        if not 2 <= np.prod(self.shape) <= 2500 or min(self.n_steps, self.epochs) < 1:
            raise ValueError("a map has 2 to 2,500 nodes, and n_steps and epochs are at least 1")
        if not (
            0 < self.som_rate <= 1 and 0 < self.lvq_rate < 1 and self.hebbian_rate > 0 and self.relevance_rate >= 0
        ):
            raise ValueError("som_rate and lvq_rate are between 0 and 1, and no rate is negative")
        places = lattice(self.shape)
        count = len(places)
        return {
            "places": places,
            "radius": np.array(np.max(self.shape) / 2),  # at first; it falls to 1
            "spacing": np.sqrt(squared_distances(places, places)) - 1e-6,
            # On the diagonal, so that the order of the columns changes nothing.
            "objects": random.uniform(-0.5, 0.5, (count, 1)).repeat(objects, axis=1),
            "effects": random.uniform(-0.5, 0.5, (count, 1)).repeat(effects, axis=1),
            "links": np.zeros((count, count)),
            "rates": np.full(count, float(self.lvq_rate)),
            "relevance": np.full(objects, 1 / objects),
            "threshold": np.zeros(2),  # the sum of the Hellinger distances, and their count
            "steps": np.array([0, self.n_steps]),
            "low": np.full(objects + effects, np.inf),
            "high": np.full(objects + effects, -np.inf),
        }

    # Learning

    def _scale(self) -> tuple[Array, Array]:
        """Each feature's range so far goes from -0.5 to 0.5."""
        low, high = self.state_["low"], self.state_["high"]
        return (low + high) / 2, inverse_scale((high - low) ** 2, high)

    def _standard(self, objects: Array, effects: Array) -> Array:
        state, rows = self.state_, np.concatenate([objects, effects], axis=1)
        if state["steps"][0] < state["steps"][1]:  # after that the effect map is fixed, and so must its units be
            state["low"] = np.minimum(state["low"], rows.min(0))
            state["high"] = np.maximum(state["high"], rows.max(0))
        state["seen"] += len(rows)
        middle, scale = self._scale()
        return np.asarray(((rows - middle) * scale).clip(-1, 1))

    def _learn(self, objects: Array, effects: Array) -> None:
        for row in self._standard(objects, effects):
            self._step(row[: objects.shape[1]], row[objects.shape[1] :])

    def _widen(self, objects: int, effects: int) -> None:
        state = self.state_
        for key in ("low", "high"):
            state[key] = self._padded(state[key], objects, effects)
        for key, count in (("objects", objects), ("effects", effects)):
            state[key] = np.pad(state[key], ((0, 0), (0, count)), constant_values=-0.5)  # where a range begins
        relevance = np.pad(state["relevance"], (0, objects), mode="mean")
        state["relevance"] = relevance / relevance.sum()

    def _learn_afresh(self, objects: Array, effects: Array) -> None:
        rows = np.tile(self._standard(objects, effects), (self.epochs, 1))
        self.state_["steps"][1] = len(rows)
        for row in np.random.default_rng(int(self.state_["seed"])).permutation(rows):
            self._step(row[: objects.shape[1]], row[objects.shape[1] :])

    def _step(self, x: Array, y: Array) -> None:
        state = self.state_
        step, steps = state["steps"].tolist()
        state["steps"][0] += 1
        progress = min(1, step / steps)
        own_progress = min(1, 2 * progress) if self.heuristic else progress
        is_som = own_progress < 1 or not self.heuristic

        offsets = x - state["objects"]
        winner, near, activity = self._activate(offsets**2 @ state["relevance"], own_progress)
        effect_offsets = y - state["effects"]
        effect_squares = np.einsum("ij,ij->i", effect_offsets, effect_offsets)
        _, effect_near, effect_activity = self._activate(effect_squares, progress)
        observed = np.zeros(len(offsets))
        observed[effect_near] = effect_activity

        if is_som:
            _pull(state["objects"], near, self.som_rate * (1 - own_progress), offsets)
        expected = state["links"][winner]
        if total := expected.sum():
            # The Hellinger distance between what the winner expects and what came, scaled to [0, 1].
            agreement = np.sqrt(expected * observed).sum() / math.sqrt(total * effect_activity.sum())
            distance = float(max(0, 1 - agreement)) ** 0.5
            state["threshold"][0] += distance
            state["threshold"][1] += 1
            if not is_som:
                self._correct(winner, offsets[winner], distance)
        _pull(state["effects"], effect_near, self.som_rate * (1 - progress), effect_offsets)
        links = state["links"].take(near, 0)
        links += (self.hebbian_rate * activity)[:, None] * observed
        links /= np.maximum(np.sqrt(np.einsum("ij,ij->i", links, links)), 1e-12)[:, None]
        state["links"][near] = links

    def _activate(self, squares: Array, progress: float) -> tuple[int, Array, Array]:
        """Return the best matching unit, its bubble, and the activations in that, from 1 down to 0."""
        winner, radius = int(squares.argmin()), float(self.state_["radius"])
        near = (self.state_["spacing"][winner] <= radius + (1 - radius) * progress).nonzero()[0]
        excess = np.sqrt(squares[near]) - squares.item(winner) ** 0.5
        return winner, near, 1 - excess / (excess.max() + 1e-12)

    def _correct(self, winner: int, offset: Array, distance: float) -> None:
        state = self.state_
        is_right = distance < state["threshold"][0] / state["threshold"][1]
        # As printed, the fuzzy rule has a wrong sign, by which every step that is judged wrong attracts.
        pulls = {"binary": 1 if is_right else -1, "fuzzy": 1 - 2 * distance, "fuzzy-root": 1 - 2**0.5 * distance}
        moved = state["objects"][winner] + pulls[self.heuristic or ""] * state["rates"][winner] * offset
        state["objects"][winner] = moved
        state["rates"][winner] = adapted(state["rates"][winner], is_right, self.lvq_rate)
        relevance = np.maximum(0, state["relevance"] + (-1 if is_right else 1) * self.relevance_rate * np.abs(offset))
        if relevance.any():
            state["relevance"] = relevance / relevance.sum()

    # Classifying

    def _standard_effects(self, effects: Array) -> Array:
        middle, scale = (each[self.n_features_in_ :] for each in self._scale())
        return np.asarray((effects - middle) * scale)

    def _raw_effects(self) -> Array:
        low, high = (self.state_[each][self.n_features_in_ :] for each in ("low", "high"))
        return np.asarray((low + high) / 2 + self.state_["effects"] * (high - low))

    def _cluster(self, random: np.random.Generator) -> tuple[Array, Array, Array]:
        effects = self._raw_effects()
        nodes, weights = self._standard_effects(effects), np.ones(len(effects))
        if self.n_classes:
            return effects, weights, k_means(nodes, weights, [self.n_classes], random)[self.n_classes]
        partitions = partitions_of(nodes, weights, random)
        # With one node to a cluster, every index is at its best.
        usable = {k: labels for k, labels in partitions.items() if k <= max(3, len(nodes))}
        return effects, weights, partitions[vote(nodes, weights, usable)]

    def _expectations(self, objects: Array) -> Array:
        """Return the links of each object's best matching unit, among the units that have any."""
        state = self.state_
        middle, scale = (each[: self.n_features_in_] for each in self._scale())
        linked = state["links"].any(axis=1)
        weights = np.sqrt(state["relevance"])
        distances = squared_distances((objects - middle) * scale * weights, state["objects"][linked] * weights)
        winners = distances.argmin(axis=1)
        links = state["links"][linked][winners]
        return np.asarray(links / links.sum(axis=1, keepdims=True))

    def _chances(self, objects: Array) -> Array:
        clusters = self._classes()[0]
        return np.asarray(self._expectations(objects) @ membership(clusters))

    def _effect(self, objects: Array) -> Array:
        return np.asarray(self._expectations(objects) @ self._raw_effects())

    def maps(self) -> Maps:
        clusters, numbers, _ = self._classes()
        places, links = self.state_["places"], self.state_["links"]
        favourites = (links @ membership(clusters)).argmax(axis=1)
        linked = np.flatnonzero(links.any(axis=1))
        strongest = np.column_stack([linked, links[linked].argmax(axis=1), links[linked].max(axis=1)])
        return Maps(places, places, np.where(links.any(axis=1), numbers[favourites], -1), numbers[clusters], strongest)
