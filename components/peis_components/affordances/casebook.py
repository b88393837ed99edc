"""A few episodes of each class, kept so that a learner can say in words what it has found and how its guesses fared."""

import math
from collections import Counter
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from peis_components.affordances.episodes import Name, as_row
from peis_components.learning.clustering import Array
from peis_components.learning.learner import OnlineLearner, inverse_scale

_CASES = 12  # of each class
_TRIALS = 4
_TRAITS = 2
_APART = 1.5  # standard deviations by which a feature must set a class apart, to be worth a word
_PICTURE = 64 * 64 * 3  # bytes


class Term(Struct):
    """What a feature is called, and perhaps how to say that it is low or high."""

    name: Name
    low: Name = ""
    high: Name = ""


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

    def add(self, episode: dict[str, Any], model: OnlineLearner) -> None:
        """Take an episode that the model has learned, and keep the latest of each class, however rare."""
        looks, does = (np.ravel(as_row(episode[part])).astype(float).tolist() for part in ("object", "effect"))
        self.object_terms = _terms(episode["object"], episode.get("object_terms"), len(looks), "feature")
        self.effect_terms = _terms(episode["effect"], episode.get("effect_terms"), len(does), "effect")
        picture = episode.get("picture")
        is_small = isinstance(picture, np.ndarray) and picture.nbytes <= _PICTURE
        alike = [each for each in self.cases if (len(each.object), len(each.effect)) == (len(looks), len(does))]
        cases = [*alike, Case(model.n_samples_seen_, looks, does, picture if is_small else None)]
        kinds = model.classify_effect([each.effect for each in cases]).tolist()
        later, self.cases = Counter(kinds), []
        for case, kind in zip(cases, kinds, strict=True):
            if later[kind] <= _CASES:
                self.cases.append(case)
            later[kind] -= 1

    def forecast(self, model: OnlineLearner, features: Any) -> dict[str, Any]:
        """Say what a model expects, in the words that it has before it learns what happened."""
        chances = model.predict_proba([features])[0]
        meaning = self.meanings(model).get(kind := int(chances.argmax()))
        return {"class": kind, "confidence": float(chances.max()), "words": meaning.words if meaning else ""}

    def note_trial(self, method: str, model: OnlineLearner, expected: dict[str, Any] | None) -> bool:
        """Set what was expected of the latest case beside what happened, and tell whether they agree."""
        case = self.cases[-1]
        meaning = self.meanings(model)[int(model.classify_effect([case.effect])[0])]
        happened = {"class": meaning.kind, "words": meaning.words}
        trial = self._shown(case, meaning.does) | {"expected": expected, "happened": happened}
        self.trials[method] = [*self.trials.get(method, [])[1 - _TRIALS :], trial]
        return expected is not None and expected["class"] == meaning.kind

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


def _terms(features: Any, given: Any, count: int, noun: str) -> list[Term]:
    """Named features bring their own names, and a row may come with terms. Those of a bare row are numbered."""
    if isinstance(features, dict):
        named = [(str(name), isinstance(features[name], bool)) for name in sorted(features)]
        return [Term(name, f"not {name}", name) if is_flag else Term(name) for name, is_flag in named]
    try:
        terms: list[Term] = msgspec.convert(given, Annotated[list[Term], Meta(min_length=count, max_length=count)])
    except msgspec.ValidationError:
        return [Term(f"{noun} {number + 1}") for number in range(count)]
    return terms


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
