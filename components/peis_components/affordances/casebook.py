"""A few episodes of each class, kept so that a learner can say in words what it has found and how its guesses fared."""

import math
from collections import Counter
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from peis_components.affordances.episodes import Episode, Term, channel_of, read_terms
from peis_components.learning.clustering import Array
from peis_components.learning.features import Encoding
from peis_components.learning.learner import OnlineLearner, inverse_scale
from peis_components.learning.model import NamedLearner

_CASES = 12  # of each class
_TRIALS = 4
_TRAITS = 2
_APART = 1.5  # standard deviations by which a feature must set a class apart, to be worth a word
_PICTURE = 64 * 64 * 3  # bytes


class Case(Struct):
    number: int
    object: list[float]
    effect: list[float]
    picture: Any = None


class Trait(Struct):
    """A feature that sets a class apart: its mean in that class, and in the others."""

    words: str
    name: str
    value: float
    others: float


class Meaning(Struct):
    kind: int = msgspec.field(name="class")
    does: list[Trait]
    looks: list[Trait]
    example: dict[str, Any]  # its most typical episode: `number`, `picture`, and the features of `does` as `measured`

    @property
    def words(self) -> str:
        return ", ".join(trait.words for trait in self.does)


class Casebook(Struct):
    """Of one action."""

    cases: list[Case] = []
    object_terms: list[Term] = []
    effect_terms: list[Term] = []
    trials: dict[str, list[dict[str, Any]]] = {}  # by method, the latest last

    def add(self, episode: Episode, named: NamedLearner) -> None:
        """Take an episode that the model has learned, and keep the latest of each class, however rare."""
        model, picture = named.learner, episode.picture
        looks, does = named.object_row(episode.object).tolist(), named.effect_row(episode.effect).tolist()
        self.object_terms = _terms(named.objects, episode.object, episode.object_terms, self.object_terms, "feature")
        self.effect_terms = _terms(named.effects, episode.effect, episode.effect_terms, self.effect_terms, "effect")
        is_small = isinstance(picture, np.ndarray) and picture.nbytes <= _PICTURE
        alike = [each for each in self.cases if len(each.object) <= len(looks) and len(each.effect) <= len(does)]
        for each in alike:  # a new category is a new column at the end
            each.object += [0.0] * (len(looks) - len(each.object))
            each.effect += [0.0] * (len(does) - len(each.effect))
        cases = [*alike, Case(model.n_samples_seen_, looks, does, picture if is_small else None)]
        kinds = model.classify_effect([each.effect for each in cases]).tolist()
        later, self.cases = Counter(kinds), []
        for case, kind in zip(cases, kinds, strict=True):
            if later[kind] <= _CASES:
                self.cases.append(case)
            later[kind] -= 1

    def forecast(self, named: NamedLearner, features: Any) -> dict[str, Any]:
        """Say what a model expects, in the words that it has before it learns what happened."""
        prediction = named.predict(features)
        meaning = self.meanings(named.learner).get(prediction.kind)
        return {
            "class": prediction.kind,
            "confidence": prediction.confidence,
            "words": meaning.words if meaning else "",
        }

    def effects(self, named: NamedLearner) -> dict[int, list[Any]]:
        """Return the effects of its cases, by their class."""
        rows = [each.effect for each in self.cases if len(each.effect) == named.learner.n_effects_]
        by_class: dict[int, list[Any]] = {}
        for row, kind in zip(rows, named.learner.classify_effect(rows).tolist() if rows else [], strict=True):
            by_class.setdefault(kind, []).append(named.effects.decode(np.array(row)))
        return by_class

    def note_trial(self, method: str, model: OnlineLearner, kind: int, expected: dict[str, Any] | None) -> bool:
        """Set what was expected of the latest case beside the class that happened, and tell whether they agree."""
        meaning = self.meanings(model).get(kind) or Meaning(kind, [], [], {})
        happened = {"class": kind, "words": meaning.words}
        trial = self._shown(self.cases[-1], meaning.does) | {"expected": expected, "happened": happened}
        self.trials[method] = [*self.trials.get(method, [])[1 - _TRIALS :], trial]
        return expected is not None and expected["class"] == kind

    def meanings(self, model: OnlineLearner) -> dict[int, Meaning]:
        if not self.cases or len(self.cases[0].effect) != model.n_effects_:
            return {}
        objects, effects = (np.array([getattr(each, part) for each in self.cases]) for part in ("object", "effect"))
        kinds, meanings = model.classify_effect(effects), {}
        standard = effects * inverse_scale(effects.var(axis=0), effects.mean(axis=0))
        for kind in np.unique(kinds).tolist():
            own = np.flatnonzero(kinds == kind)
            typical = own[np.linalg.norm(standard[own] - standard[own].mean(axis=0), axis=1).argmin()]
            does = _traits(effects, kinds, kind, self.effect_terms, or_the_best=True)
            looks = _traits(objects, kinds, kind, self.object_terms, or_the_best=False)
            meanings[kind] = Meaning(kind, does, looks, self._shown(self.cases[typical], does))
        return meanings

    def _shown(self, case: Case, traits: list[Trait]) -> dict[str, Any]:
        values = {term.name: value for term, value in zip(self.effect_terms, case.effect, strict=True)}
        names = [trait.name for trait in traits] or list(values)[:_TRAITS]
        return {"number": case.number, "picture": case.picture, "measured": {name: values[name] for name in names}}


def _terms(encoding: Encoding, features: Any, given: Any, earlier: list[Term], noun: str) -> list[Term]:
    """Return a term for each of a model's columns. Those of a bare row are numbered."""
    if not encoding.columns:
        return [Term(f"{noun} {number + 1}") for number in range(len(features))]
    told = {channel_of(each): each for each in (*earlier, *read_terms(given))}  # not every episode brings them

    def term(name: str, category: str | None) -> Term:
        if category is not None:
            return Term(f"{name} {category}", f"{name} is not {category}", f"{name} is {category}")
        is_flag = isinstance(features, dict) and isinstance(features.get(name), bool)
        return told.get(name) or (Term(name, f"not {name}", name) if is_flag else Term(name))

    return [term(*each) for each in encoding.columns]


def _traits(rows: Array, kinds: Array, kind: int, terms: list[Term], or_the_best: bool) -> list[Trait]:
    """Rank the features by how far this class is from the nearest other, for the scatter within the classes."""
    every, index = np.unique(kinds, return_inverse=True)
    if len(every) < 2:
        return []
    means = np.array([rows[kinds == each].mean(axis=0) for each in every])
    own, others = means[every == kind][0], means[every != kind]
    scatter = ((rows - means[index]) ** 2).mean(axis=0) + rows.var(axis=0) / len(rows)
    gaps = (own - others) * inverse_scale(scatter, own)
    # Being far from the nearest class says most. Failing that, it says something to be far from the farthest.
    nearest, farthest = np.abs(gaps).min(axis=0), np.abs(gaps).max(axis=0)
    telling = [at for at in range(len(terms)) if farthest[at] >= _APART]
    telling.sort(key=lambda at: (nearest[at] < _APART, not terms[at].high, -nearest[at] - farthest[at] / 10))
    if or_the_best and not telling and farthest.max() > 0:
        telling = [int(farthest.argmax())]
    rest = rows[kinds != kind].mean(axis=0)
    return [
        Trait(_words(terms[at], own[at], means[:, at]), terms[at].name, float(own[at]), float(rest[at]))
        for at in telling[:_TRAITS]
    ]


def _words(term: Term, value: float, means: Array) -> str:
    share = (value - means.min()) / np.ptp(means)
    if math.isclose(share, 0.5, abs_tol=0.25):
        return f"medium {term.name}"
    return (term.high or f"high {term.name}") if share > 0.5 else (term.low or f"low {term.name}")
