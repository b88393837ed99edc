"""Kohonen's OLVQ1, which needs labels: the supervised mark that the paper compares with."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from peis_components.learning.clustering import Array, squared_distances
from peis_components.learning.cross_modal import adapted
from peis_components.learning.learner import inverse_scale, table


class OLVQ1(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Its nodes start at random and take the classes in turn. Features are scaled by their range so far."""

    def __init__(self, n_nodes: int = 5, *, rate: float = 0.3, epochs: int = 2, random_state: Any = None) -> None:
        self.n_nodes = n_nodes
        self.rate = rate
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = table(X, "object"), np.asarray(y)
        self._begin(rows, np.unique(labels))
        order = check_random_state(self.random_state).permutation(np.tile(np.arange(len(rows)), self.epochs))
        return self.partial_fit(rows[order], labels[order])

    def _begin(self, rows: Array, classes: ArrayLike) -> None:
        self.classes_ = np.asarray(classes)
        self.n_features_in_ = rows.shape[1]
        self.nodes_ = check_random_state(self.random_state).uniform(-0.5, 0.5, (self.n_nodes, rows.shape[1]))
        self.labels_ = np.resize(self.classes_, self.n_nodes)
        self.rates_ = np.full(self.n_nodes, self.rate)
        self.range_ = np.array([rows[0], rows[0]])

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        rows, labels = table(X, "object", getattr(self, "n_features_in_", None)), np.asarray(y)
        if not hasattr(self, "nodes_"):
            self._begin(rows, np.unique(labels if classes is None else classes))
        if len(labels) != len(rows) or not np.isin(labels, self.classes_).all():
            raise ValueError(f"each row needs a label, which is one of {self.classes_.tolist()}")
        self.range_ = np.array([np.minimum(self.range_[0], rows.min(0)), np.maximum(self.range_[1], rows.max(0))])
        for row, label in zip(self._standard(rows), labels, strict=True):
            offsets = row - self.nodes_
            winner = np.einsum("ij,ij->i", offsets, offsets).argmin()
            is_right = self.labels_[winner] == label
            self.nodes_[winner] += (1 if is_right else -1) * self.rates_[winner] * offsets[winner]
            self.rates_[winner] = adapted(self.rates_[winner], is_right, self.rate)
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        rows = self._standard(table(X, "object", self.n_features_in_))
        return np.asarray(self.labels_[squared_distances(rows, self.nodes_).argmin(axis=1)])

    def _standard(self, rows: Array) -> Array:
        low, high = self.range_
        return np.asarray((rows - (low + high) / 2) * inverse_scale((high - low) ** 2, high))
