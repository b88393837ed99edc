"""What both learners share: scikit-learn's interface, the checks on data, and class numbers that last."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from peis_components.learning.clustering import Array, centres_of, squared_distances

MOST_FEATURES = 2000
LARGEST = 1e100  # whose square is still a number
_PART = 2048  # rows


@dataclass
class Maps:
    """Both maps as places in a plane, the class of each node, and the links as rows of object, effect and weight."""

    objects: Array
    effects: Array
    object_classes: Array
    effect_classes: Array
    links: Array


def table(values: ArrayLike, what: str, width: int | None = None) -> Array:
    try:
        rows = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the {what} features must be a table of numbers: {error}") from None
    if rows.ndim != 2 or not rows.size or rows.shape[1] > MOST_FEATURES:
        raise ValueError(
            f"the {what} features must be rows of 1 to {MOST_FEATURES:,} numbers, not of shape {rows.shape}"
        )
    if width not in (None, rows.shape[1]):
        raise ValueError(f"there are {rows.shape[1]} {what} features, and the model has learned from {width}")
    if not np.abs(rows).max() < LARGEST:
        row, column = np.argwhere(~(np.abs(rows) < LARGEST))[0]
        value = rows[row, column]
        raise ValueError(f"{what} feature {column} of row {row} is {'NaN' if np.isnan(value) else value}")
    return rows


def inverse_scale(variance: Array, mean: Array) -> Array:
    """A constant column, which says nothing, gets no weight."""
    deviation = np.sqrt(np.maximum(variance, 0))
    return np.asarray(
        np.divide(1, deviation, np.zeros_like(deviation), where=deviation > 1e-12 * np.abs(mean) + 1e-100)
    )


class OnlineLearner(BaseEstimator, ABC):  # type: ignore[misc]
    """Learns from pairs of object features `X` and effect features `Y`, with no labels.

    All that it has learned is in `state_`, as arrays of fixed size. Classes are worked out when they are asked for.
    """

    n_classes: int | None
    random_state: Any
    state_: dict[str, Array]

    def fit(self, X: ArrayLike, Y: ArrayLike) -> Self:
        objects, effects = self._pairs(X, Y, None, None)
        self._begin(X, Y, objects, effects)
        self._learn_afresh(objects, effects)
        self._classes()
        return self

    def partial_fit(self, X: ArrayLike, Y: ArrayLike) -> Self:
        """Learn from some more pairs. If any is bad, none is learned."""
        if hasattr(self, "state_"):
            self._check_names(X)
            self._check_names(Y, "effect_names")
            objects, effects = self._pairs(X, Y, self.n_features_in_, self.n_effects_)
        else:
            objects, effects = self._pairs(X, Y, None, None)
            self._begin(X, Y, objects, effects)
        self._learn(objects, effects)
        self._derived.clear()
        return self

    def predict(self, X: ArrayLike) -> Array:
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def predict_proba(self, X: ArrayLike) -> Array:
        """Column `i` is class `i`. That of a class which has merged into another is all zeros."""
        objects = self._objects(X)
        numbers = self._classes()[1]
        chances = np.zeros((len(objects), numbers.max() + 1))
        chances[:, numbers] = _in_parts(self._chances, objects)
        return chances

    def predict_effect(self, X: ArrayLike) -> Array:
        return _in_parts(self._effect, self._objects(X))

    def classify_effect(self, Y: ArrayLike) -> Array:
        """Return the class of effects that were observed."""
        self._check_fitted()
        _, numbers, centres = self._classes()
        effects = self._standard_effects(table(_as_columns(Y), "effect", self.n_effects_))
        return np.asarray(numbers[squared_distances(effects, self._standard_effects(centres)).argmin(axis=1)])

    def score(self, X: ArrayLike, Y: ArrayLike) -> float:
        """Return the share of effects whose class was predicted."""
        return float(np.mean(self.predict(X) == self.classify_effect(Y)))

    @property
    def classes_(self) -> Array:
        return np.arange(self._classes()[1].max() + 1)

    @property
    def class_effects_(self) -> dict[int, Array]:
        """The mean effect of each class."""
        _, numbers, centres = self._classes()
        return dict(zip(numbers.tolist(), centres, strict=True))

    @property
    def n_classes_(self) -> int:
        return len(self._classes()[1])

    @property
    def n_features_in_(self) -> int:
        return int(self.state_["widths"][0])

    @property
    def n_effects_(self) -> int:
        return int(self.state_["widths"][1])

    @property
    def n_samples_seen_(self) -> int:
        return int(self.state_["seen"])

    def learned(self) -> dict[str, Array]:
        self._check_fitted()
        return self.state_

    def adopt(self, state: dict[str, Array]) -> Self:
        """Carry on from what another `learned`."""
        objects, effects = state["widths"]
        for key, blank in self._blank(objects, effects, np.random.default_rng(0)).items():
            if state[key].shape != blank.shape:
                raise ValueError(f"{key} does not fit the settings")
        self.state_ = state
        self._derived: dict[str, Any] = {}
        return self

    def widen(self, objects: int, effects: int) -> None:
        """Add this many features at the end of each kind, as if they had been 0 in every sample so far."""
        self._check_fitted()
        self._widen(objects, effects)
        self.state_["widths"] = self.state_["widths"] + (objects, effects)
        self.state_["class_centres"] = np.pad(self.state_["class_centres"], ((0, 0), (0, effects)))
        self._derived.clear()

    @abstractmethod
    def maps(self) -> Maps: ...

    # For each method

    @abstractmethod
    def _blank(self, objects: int, effects: int, random: np.random.Generator) -> dict[str, Array]:
        """Check the settings, and return the state before any sample."""

    @abstractmethod
    def _learn(self, objects: Array, effects: Array) -> None: ...

    @abstractmethod
    def _widen(self, objects: int, effects: int) -> None: ...

    def _learn_afresh(self, objects: Array, effects: Array) -> None:
        self._learn(objects, effects)

    @abstractmethod
    def _cluster(self, random: np.random.Generator) -> tuple[Array, Array, Array]:
        """Return the effect prototypes, their weights and their clusters."""

    @abstractmethod
    def _standard_effects(self, effects: Array) -> Array: ...

    @abstractmethod
    def _chances(self, objects: Array) -> Array:
        """By cluster."""

    @abstractmethod
    def _effect(self, objects: Array) -> Array: ...

    # Shared

    def _pairs(self, X: ArrayLike, Y: ArrayLike, width: int | None, effect_width: int | None) -> tuple[Array, Array]:
        objects, effects = table(X, "object", width), table(_as_columns(Y), "effect", effect_width)
        if len(objects) != len(effects):
            raise ValueError(f"there are {len(objects)} rows of object features and {len(effects)} of effect features")
        return objects, effects

    def _begin(self, X: Any, Y: Any, objects: Array, effects: Array) -> None:
        if self.n_classes is not None and not (isinstance(self.n_classes, int | np.integer) and self.n_classes >= 1):
            raise ValueError(f"n_classes must be None, to vote, or a whole number from 1 up, not {self.n_classes!r}")
        seed = check_random_state(self.random_state).randint(2**31)
        widths = objects.shape[1], effects.shape[1]
        shared = {
            "widths": np.array(widths),
            "seed": np.array(seed),
            "seen": np.array(0),
            "names": np.array([str(each) for each in getattr(X, "columns", ())]),
            "effect_names": np.array([str(each) for each in getattr(Y, "columns", ())]),
            "class_numbers": np.zeros(0, int),
            "class_centres": np.zeros((0, effects.shape[1])),
        }
        self.adopt(self._blank(*widths, np.random.default_rng(seed)) | shared)

    def _padded(self, rows: Array, objects: int, effects: int) -> Array:
        """Add zeros after each kind of feature, in rows that hold both."""
        places = [self.n_features_in_] * objects + [rows.shape[-1]] * effects
        return np.insert(rows, places, 0, axis=-1)

    def _check_fitted(self) -> None:
        if not hasattr(self, "state_"):
            raise NotFittedError(
                f"this {type(self).__name__} has learned nothing yet. Call `fit` or `partial_fit` first."
            )

    def _check_names(self, X: Any, key: str = "names") -> None:
        names = self.state_[key]
        if len(names) and hasattr(X, "columns") and list(map(str, X.columns)) != names.tolist():
            raise ValueError(f"the columns must be those that it learned from, in order: {', '.join(names)}")

    def _objects(self, X: ArrayLike) -> Array:
        self._check_fitted()
        self._check_names(X)
        return table(X, "object", self.n_features_in_)

    def _classes(self) -> tuple[Array, Array, Array]:
        """Return each prototype's cluster, and each cluster's class number and mean effect."""
        self._check_fitted()
        if self._derived.get("for") != ("classes", self.n_classes):
            effects, weights, clusters = self._cluster(np.random.default_rng(int(self.state_["seed"])))
            numbers = self._numbers(effects, weights, clusters)
            centres, _ = centres_of(effects, weights, clusters)
            self.state_.update(class_numbers=numbers, class_centres=centres)
            self._derived.update({"for": ("classes", self.n_classes), "clusters": clusters, "classifier": None})
        return self._derived["clusters"], self.state_["class_numbers"], self.state_["class_centres"]

    def _numbers(self, effects: Array, weights: Array, clusters: Array) -> Array:
        """Give each cluster the number of the earlier class that it overlaps most, or else the lowest free one."""
        earlier, numbers = self.state_["class_numbers"], np.full(clusters.max() + 1, -1)
        if len(earlier):
            centres = self._standard_effects(self.state_["class_centres"])
            overlap = np.zeros((len(numbers), len(earlier)))
            were = squared_distances(self._standard_effects(effects), centres).argmin(axis=1)
            np.add.at(overlap, (clusters, were), weights)
            new, old = linear_sum_assignment(overlap, maximize=True)
            numbers[new] = earlier[old]
            # Where sizeable classes merge, the lowest number lives on, so one that splits and heals is as it was.
            is_absorbed = (overlap > overlap.sum(axis=0) / 2) & (overlap >= overlap.sum(axis=1, keepdims=True) / 5)
            for cluster, absorbed in enumerate(is_absorbed):
                free = np.setdiff1d(earlier[absorbed], np.delete(numbers, cluster))
                if len(free):
                    numbers[cluster] = free.min()
        numbers[numbers < 0] = np.setdiff1d(np.arange(len(numbers)), numbers)[: (numbers < 0).sum()]
        return numbers


def _in_parts(answer: Callable[[Array], Array], rows: Array) -> Array:
    """Each row is compared with every prototype, which takes kilobytes."""
    return np.concatenate([answer(rows[start : start + _PART]) for start in range(0, len(rows), _PART)])


def _as_columns(Y: ArrayLike) -> ArrayLike:
    return Y if (isinstance(Y, np.ndarray) and Y.ndim == 2) or np.ndim(Y) != 1 else np.reshape(Y, (-1, 1))
