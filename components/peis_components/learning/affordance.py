"""The default learner: prototypes of whole episodes, clustered by effect, and told apart by a mixture discriminant."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from peis_components.learning.clustering import (
    Array,
    centres_of,
    k_means,
    membership,
    partitions_of,
    sharpest,
    squared_distances,
)
from peis_components.learning.learner import Maps, OnlineLearner
from peis_components.learning.prototypes import Prototypes

_SPREADS = (0, 0.6, 0.8, 0.9, 0.97)
_LOCAL = 0.9
_RESTARTS = 16


@dataclass
class _Mixture:
    """One Gaussian for each prototype, all of one shape."""

    whitening: Array
    centres: Array
    log_counts: Array

    def log_odds(self, objects: Array) -> Array:
        return np.asarray(self.log_counts - squared_distances(objects @ self.whitening, self.centres) / 2)


class AffordanceLearner(OnlineLearner):
    """Online, label-free and of fixed size, with no learning rate and no need to know how long the stream is."""

    def __init__(self, n_classes: int | None = None, *, n_prototypes: int = 100, random_state: Any = None) -> None:
        self.n_classes = n_classes
        self.n_prototypes = n_prototypes
        self.random_state = random_state

    def _blank(self, objects: int, effects: int, random: np.random.Generator) -> dict[str, Array]:
        if not 2 <= self.n_prototypes <= 2000:
            raise ValueError(f"n_prototypes must be from 2 to 2,000, not {self.n_prototypes}")
        return Prototypes.blank(self.n_prototypes, objects, effects)

    def _learn(self, objects: Array, effects: Array) -> None:
        Prototypes.add(self.state_, objects, effects)
        self.state_["seen"] += len(objects)

    def _widen(self, objects: int, effects: int) -> None:
        state = self.state_
        state["means"] = self._padded(state["means"], objects, effects)
        state["object_scatter"] = np.pad(state["object_scatter"], (0, objects))
        state["effect_scatter"] = np.pad(state["effect_scatter"], (0, effects))

    def _standard_objects(self, objects: Array) -> Array:
        mean, scale = (each[: self.n_features_in_] for each in Prototypes(self.state_).scale())
        return np.asarray(((objects - mean) * scale).clip(-1e6, 1e6))

    def _standard_effects(self, effects: Array) -> Array:
        mean, scale = (each[self.n_features_in_ :] for each in Prototypes(self.state_).scale())
        return np.asarray((effects - mean) * scale)

    def _cluster(self, random: np.random.Generator) -> tuple[Array, Array, Array]:
        prototypes = Prototypes(self.state_)
        effects, counts = self._standard_effects(prototypes.effects), prototypes.counts
        if self.n_classes:
            clusters = k_means(effects, counts, [self.n_classes], random, _RESTARTS)[self.n_classes]
        else:
            partitions = partitions_of(effects, counts, random, _RESTARTS)
            clusters = partitions[sharpest(effects, counts, partitions)]
        return prototypes.effects, counts, clusters

    def _mixture(self, spread: float) -> _Mixture:
        """With a `spread` of 0 each Gaussian sits on its class's mean, which is LDA; with 1, on its prototype."""
        prototypes, clusters = Prototypes(self.state_), self._classes()[0]
        objects, counts = self._standard_objects(prototypes.objects), prototypes.counts
        means = centres_of(objects, counts, clusters)[0][clusters]
        scale = prototypes.scale()[1][: self.n_features_in_]
        offsets = objects - means
        within = scale[:, None] * self.state_["object_scatter"] * scale
        within += (1 - spread**2) * (offsets.T * counts) @ offsets
        # As if each feature had one more sample of its own, which steadies the first guesses.
        prior = np.count_nonzero(scale) * (1 - spread**2) + 1e-9
        variances, axes = np.linalg.eigh((within + prior * np.eye(len(scale))) / (counts.sum() + prior))
        whitening = axes / np.sqrt(np.maximum(variances, 1e-4))
        return _Mixture(whitening, (means + spread * offsets) @ whitening, np.log(counts))

    def _classifier(self) -> _Mixture:
        """Take the straightest borders that place the prototypes as well as any, each left out in turn."""
        clusters = self._classes()[0]
        if self._derived["classifier"] is None:
            prototypes = Prototypes(self.state_)
            objects = self._standard_objects(prototypes.objects)
            mixtures = [self._mixture(spread) for spread in _SPREADS]
            scores = []
            for mixture in mixtures:
                odds = mixture.log_odds(objects) - 1e12 * np.eye(len(clusters))
                is_placed = _by_cluster(odds, clusters).argmax(axis=1) == clusters
                scores.append(np.average(is_placed, weights=prototypes.counts))
            best = max(scores)
            good_enough = best - (max(0, best * (1 - best)) / len(clusters)) ** 0.5 - 0.01
            self._derived["classifier"] = mixtures[np.flatnonzero(np.array(scores) >= good_enough)[0]]
        classifier: _Mixture = self._derived["classifier"]
        return classifier

    def _chances(self, objects: Array) -> Array:
        return _by_cluster(self._classifier().log_odds(self._standard_objects(objects)), self._classes()[0])

    def _effect(self, objects: Array) -> Array:
        """Weigh the classes by their chances, and within each, the prototypes by their likeness to the object."""
        clusters, effects = self._classes()[0], Prototypes(self.state_).effects
        odds = self._mixture(_LOCAL).log_odds(self._standard_objects(objects))
        chances = self._chances(objects)
        parts = [
            softmax(odds[:, clusters == each], axis=1) @ effects[clusters == each] for each in range(chances.shape[1])
        ]
        return np.asarray(np.einsum("oc,coe->oe", chances, parts))

    def maps(self) -> Maps:
        """Each prototype is a node in both maps, placed by the two main axes of each."""
        prototypes = Prototypes(self.state_)
        clusters, numbers, _ = self._classes()
        nodes, counts = np.arange(len(clusters)), prototypes.counts
        objects, effects = self._standard_objects(prototypes.objects), self._standard_effects(prototypes.effects)
        links = np.column_stack([nodes, nodes, np.sqrt(counts / counts.max())])
        return Maps(
            _flattened(objects), _flattened(effects), self.predict(prototypes.objects), numbers[clusters], links
        )


def _by_cluster(log_odds: Array, clusters: Array) -> Array:
    return np.asarray(softmax(log_odds, axis=1) @ membership(clusters))


def _flattened(points: Array) -> Array:
    padded = np.pad(points, ((0, 0), (0, 1)))
    axes = np.linalg.eigh(padded.T @ padded)[1][:, :-3:-1]
    return np.asarray(padded @ (axes * np.where(axes.sum(axis=0) < 0, -1, 1)))  # so that the map does not flip
