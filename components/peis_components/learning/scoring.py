"""Scores the learners on a table of several actions, each action by itself."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from peis_components.learning import AffordanceLearner, AffordanceModel, CrossModalLVQ
from peis_components.learning.evaluation import FOLDS, Episodes, KMeansBaseline, evaluate, pooled
from peis_components.learning.features import Features
from peis_components.learning.model import NamedLearner

_CHECKPOINTS = 8
_FOLD_ROWS = 400  # a fold's clustering takes as long as learning this many rows
_ALONE = 40_000  # rows, over all folds and trials, that are learned before more processes would have paid


def encoded(
    named: NamedLearner,
    objects: Sequence[str],
    inputs: Sequence[Features],
    outputs: Sequence[Features],
    labels: Sequence[str] | None,
) -> Episodes:
    X, Y = named.objects.rows(inputs), named.effects.rows(outputs)
    numbers = {name: number for number, name in enumerate(sorted(set(objects)))}  # one long name would widen all
    return Episodes(np.array([numbers[name] for name in objects]), X, Y, None if labels is None else np.array(labels))


class Scores:
    """`overall` weighs the actions by their episodes. `commonest` is the score of each action's usual answer."""

    def __init__(
        self,
        model: AffordanceModel,
        episodes: Mapping[str, Episodes],
        trials: int,
        seed: int,
        track: Callable[[Iterable[Any], int], Iterable[Any]],
    ) -> None:
        usable = {action: each for action, each in episodes.items() if each.scored and len(set(each.objects)) > 1}
        if not usable:
            raise ValueError("no action has rows of at least two objects, so that one can be left out")
        checkpoints = min(_CHECKPOINTS, *(each.most_checkpoints for each in usable.values()))
        work = trials * sum(min(len(set(e.objects)), FOLDS) * (_FOLD_ROWS + len(e.X)) for e in usable.values())
        jobs = -1 if work > _ALONE else 1
        self.by_action = {}
        usual = 0
        for action, each in usable.items():
            if each.labels is None:
                answers = Counter(model[action].learner.classify_effect(each.Y))
                k = model[action].learner.n_classes_
            else:
                answers = Counter(each.labels[each.labels != ""])
                k = len(answers)
            usual += max(answers.values())
            methods = {
                "AffordanceLearner": AffordanceLearner(model.n_classes),
                "CrossModalLVQ": CrossModalLVQ(model.n_classes),
                "k-means, logistic regression": KMeansBaseline(model.n_classes or k),
            }
            self.by_action[action] = evaluate(methods, each, trials, checkpoints, seed, jobs, track)
        weights = [each.scored for each in usable.values()]
        self.overall = {name: pooled([each[name] for each in self.by_action.values()], weights) for name in methods}
        self.commonest = usual / sum(weights)
        self.steps = sum(2 * (len(e.X) - len(e.X) // min(len(set(e.objects)), FOLDS)) for e in usable.values())
