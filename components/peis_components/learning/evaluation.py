"""Scores learners on objects that they have not seen, as they learn."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from peis_components.learning import OLVQ1, AffordanceLearner, CrossModalLVQ
from peis_components.learning.clustering import Array

FOLDS = 20


@dataclass
class Episodes:
    objects: Array
    X: Array
    Y: Array
    labels: Array | None = None  # "" where there is none

    @property
    def scored(self) -> int:
        """How many of them count in a score."""
        return len(self.X) if self.labels is None else int(np.count_nonzero(self.labels))

    @property
    def most_checkpoints(self) -> int:
        return max(1, len(self.X) // 5)


@dataclass
class Result:
    progress: Array  # the shares of the stream after which it was scored
    scores: Array  # by trial, and then by progress
    classes: Array  # at the end of each fold of each trial
    is_supervised: bool = False

    @property
    def score(self) -> float:
        return float(self.scores[:, -1].mean())

    @property
    def error(self) -> float | None:
        """The standard error over the trials."""
        return float(self.scores[:, -1].std(ddof=1) / len(self.scores) ** 0.5) if len(self.scores) > 1 else None

    @property
    def summary(self) -> dict[str, float | None]:
        return {"score": self.score, "error": self.error, "k": float(self.classes.mean())}


def pooled(results: Sequence[Result], weights: Sequence[int]) -> Result:
    """Average the results of one method on several sets of episodes, which were scored at the same points."""
    scores = np.average([each.scores for each in results], axis=0, weights=weights)
    return Result(results[0].progress, scores, np.concatenate([each.classes for each in results]))


class KMeansBaseline:
    """The usual way, which needs every sample at once and must be told k: k-means, then logistic regression."""

    def __init__(self, n_classes: int) -> None:
        self._wanted = n_classes
        self.n_classes_ = n_classes

    def fit(self, X: Array, Y: Array, seed: int) -> None:
        count = min(self._wanted, len(np.unique(Y, axis=0)), max(2, len(Y) // 2))
        self.n_classes_ = count
        self._clusters = make_pipeline(StandardScaler(), KMeans(count, n_init=10, random_state=seed)).fit(Y)
        classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        self._classifier = classifier.fit(X, self.classify_effect(Y)) if count > 1 else None

    def classify_effect(self, Y: Array) -> Array:
        return np.asarray(self._clusters.predict(Y))

    def predict(self, X: Array) -> Array:
        return np.asarray(self._classifier.predict(X)) if self._classifier else np.zeros(len(X), int)


@dataclass
class Sorted:
    """A learner that gets one object's samples after another's."""

    learner: Any


def evaluate(
    methods: Mapping[str, Any],
    episodes: Episodes,
    trials: int,
    checkpoints: int = 1,
    seed: int = 0,
    jobs: int = 1,
    track: Callable[[Iterable[Any], int], Iterable[Any]] = lambda steps, count: steps,
) -> dict[str, Result]:
    """Leave out one object at a time, or of over 20, a twentieth of them.

    With labels, a class counts as the commonest label of its training samples, so more classes score higher.
    Without, a prediction is right if the effect that came is of the predicted class.
    """
    folds = np.unique(episodes.objects, return_inverse=True)[1] % FOLDS
    runs = [(trial, fold) for trial in range(trials) for fold in np.unique(folds)]
    work = (delayed(_fold)(methods, episodes, folds == fold, checkpoints, [seed, trial, fold]) for trial, fold in runs)
    outcomes = list(track(Parallel(jobs, return_as="generator")(work), len(runs)))
    results = {}
    for name, method in methods.items():
        right = np.array([each[name][0] for each in outcomes]).reshape(trials, len(runs) // trials, -1).sum(axis=1)
        progress = np.arange(1, right.shape[1] + 1) / right.shape[1]
        classes = np.array([each[name][1] for each in outcomes])
        results[name] = Result(progress, right / episodes.scored, classes, is_supervised=isinstance(method, OLVQ1))
    return results


def _fold(
    methods: Mapping[str, Any], episodes: Episodes, is_test: Array, checkpoints: int, seed: list[int]
) -> dict[str, tuple[list[int], int]]:
    random = np.random.default_rng(seed)
    train = np.flatnonzero(~is_test)
    stream = random.permutation(np.tile(train, 2))  # two epochs
    own_seed = int(random.integers(2**31))
    is_new = np.isin(np.arange(len(stream)), np.unique(stream, return_index=True)[1])
    X, Y, labels = episodes.X, episodes.Y, episodes.labels
    outcomes = {}
    with threadpool_limits(1):  # on arrays this small, threads only get in each other's way
        for name, method in methods.items():
            if isinstance(method, KMeansBaseline):
                method.fit(X[train], Y[train], own_seed)
                outcomes[name] = [_right(method, episodes, train, is_test)], method.n_classes_
                continue
            model = clone(method.learner if isinstance(method, Sorted) else method).set_params(random_state=own_seed)
            parts = np.array_split(np.arange(len(stream)), min(checkpoints, episodes.most_checkpoints))
            if isinstance(model, CrossModalLVQ):
                model.set_params(n_steps=len(stream))
            batches = [stream[part[is_new[part]] if isinstance(model, AffordanceLearner) else part] for part in parts]
            if isinstance(method, Sorted):
                objects = np.unique(episodes.objects, return_inverse=True)[1]
                turns = random.permutation(len(X))[objects]
                once = stream[is_new]
                batches = [once[np.argsort(turns[once], kind="stable")]]
            right = []
            is_seen = np.zeros(len(X), bool)
            for batch in batches:
                if isinstance(model, OLVQ1) and labels is not None:
                    model.partial_fit(X[batch], labels[batch], np.unique(labels))
                elif len(batch):
                    model.partial_fit(X[batch], Y[batch])
                is_seen[batch] = True
                right.append(_right(model, episodes, np.flatnonzero(is_seen), is_test))
            outcomes[name] = right, len(model.classes_) if isinstance(model, OLVQ1) else model.n_classes_
    return outcomes


def _right(model: Any, episodes: Episodes, seen: Array, is_test: Array) -> int:
    predicted, labels = model.predict(episodes.X[is_test]), episodes.labels
    if labels is None:
        return int((predicted == model.classify_effect(episodes.Y[is_test])).sum())
    if not isinstance(model, OLVQ1):
        classes = model.classify_effect(episodes.Y[seen])
        names = {}
        for each in np.unique(classes[labels[seen] != ""]):
            values, counts = np.unique(labels[seen][(classes == each) & (labels[seen] != "")], return_counts=True)
            names[each] = values[counts.argmax()]
        predicted = np.array([names.get(each, "") for each in predicted])
    return int(((predicted == labels[is_test]) & (labels[is_test] != "")).sum())
