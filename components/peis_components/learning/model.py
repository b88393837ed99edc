"""What each action does to things: a learner for each action, on features that have names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from peis_components.learning.affordance import AffordanceLearner
from peis_components.learning.clustering import Array
from peis_components.learning.cross_modal import CrossModalLVQ
from peis_components.learning.features import Encoding, Features
from peis_components.learning.learner import OnlineLearner, table
from peis_components.tables.packed import Packed

UNNAMED = ""  # the action of a table that names none
MOST_ACTIONS = 50
_STAND_INS = 100  # known categories that are tried in place of new ones


class EffectClass(NamedTuple):
    kind: int
    probability: float
    effect: Any  # the mean of the class


@dataclass(frozen=True)
class Prediction:
    kind: int  # the class of effect
    confidence: float  # the probability of that class
    effect: Any  # by name, or a row if the model's features have no names
    episodes: int  # that the model of this action has learned from
    unfamiliar: list[str]  # the features whose category it has never seen
    classes: list[EffectClass]


@dataclass
class NamedLearner:
    """One action's learner, with what its columns mean."""

    learner: OnlineLearner
    objects: Encoding = field(default=Encoding("object"))
    effects: Encoding = field(default=Encoding("effect"))

    def partial_fit(self, objects: Sequence[Features], effects: Sequence[Features]) -> None:
        if len(objects) != len(effects):
            raise ValueError(f"there are {len(objects)} objects and {len(effects)} effects")
        looks, does = self.objects.read(objects), self.effects.read(effects)
        inputs, outputs = self.objects.grown(looks), self.effects.grown(does)
        X, Y = inputs.encode(looks), outputs.encode(does)
        more = len(inputs.columns) - len(self.objects.columns), len(outputs.columns) - len(self.effects.columns)
        if any(more) and hasattr(self.learner, "state_"):
            table(X, "object", self.learner.n_features_in_ + more[0])  # a bare row may be of another length
            table(Y, "effect", self.learner.n_effects_ + more[1])
            self.learner.widen(*more)
        self.learner.partial_fit(X, Y)
        self.objects, self.effects = inputs, outputs

    def predict(self, features: Features) -> Prediction:
        """A new category might act as any known one, so it is unsure only if that feature matters."""
        samples = self.objects.read([features])
        known = self.objects.categories
        unfamiliar = [name for name, values in known.items() if values and samples[0][name] not in values]
        if unfamiliar:
            random = np.random.default_rng(0)
            others = {name: random.permutation(np.resize(known[name], _STAND_INS)) for name in unfamiliar}
            samples = [samples[0] | {name: others[name][n] for name in unfamiliar} for n in range(_STAND_INS)]
        X = self.objects.encode(samples)
        chances = self.learner.predict_proba(X).mean(axis=0)
        effect = self.effects.decode(self.learner.predict_effect(X).mean(axis=0))
        means = sorted(self.learner.class_effects_.items())
        classes = [EffectClass(kind, float(chances[kind]), self.effects.decode(mean)) for kind, mean in means]
        seen = self.learner.n_samples_seen_
        return Prediction(int(chances.argmax()), min(float(chances.max()), 1.0), effect, seen, unfamiliar, classes)

    def name_features(self, objects: Sequence[str], effects: Sequence[str]) -> None:
        """Name the columns, in order, of a learner that learned from bare rows."""
        widths = self.learner.n_features_in_, self.learner.n_effects_
        if (len(objects), len(effects)) != widths:
            raise ValueError(f"it learned from {widths[0]} object and {widths[1]} effect features, so name as many")
        self.objects = Encoding.of("object", dict.fromkeys(objects, 0))
        self.effects = Encoding.of("effect", dict.fromkeys(effects, 0))

    def classify_effect(self, effect: Features) -> int:
        return int(self.learner.classify_effect([self.effect_row(effect)])[0])

    def object_row(self, features: Features) -> Array:
        """Return the numbers that `learner` takes for these features."""
        return np.asarray(self.objects.encode(self.objects.read([features]))[0])

    def effect_row(self, effect: Features) -> Array:
        return np.asarray(self.effects.encode(self.effects.read([effect]))[0])


class AffordanceModel(Mapping[str, NamedLearner]):
    """Maps each action to its learner. The settings are those of the learners that it makes for new actions."""

    def __init__(
        self,
        method: Literal["default", "paper"] = "default",
        n_classes: int | None = None,
        *,
        n_steps: int = 280,
        random_state: int | None = 0,
    ) -> None:
        if method not in ("default", "paper"):
            raise ValueError(f'the method is "default" or "paper", not {method!r}')
        self.method = method
        self.n_classes = n_classes
        self.n_steps = n_steps
        self.random_state = random_state
        self.actions: dict[str, NamedLearner] = {}

    def __getitem__(self, action: str) -> NamedLearner:
        return self.actions[action]

    def __iter__(self) -> Iterator[str]:
        return iter(self.actions)

    def __len__(self) -> int:
        return len(self.actions)

    def fit(self, action: str, objects: Sequence[Features], effects: Sequence[Features]) -> Self:
        """Learn this action afresh, and keep the others."""
        named = self._new(action, objects, effects)
        named.objects, X = named.objects.fitted(objects)
        named.effects, Y = named.effects.fitted(effects)
        named.learner.fit(X, Y)
        self.actions[action] = named
        return self

    def partial_fit(self, action: str, objects: Sequence[Features], effects: Sequence[Features]) -> Self:
        """Learn from some more tries of an action. If any is bad, none is learned."""
        _check_samples(objects, effects)
        named = self.actions.get(action) or self._new(action, objects, effects)
        named.partial_fit(objects, effects)
        self.actions[action] = named
        return self

    def predict(self, features: Features) -> dict[str, Prediction]:
        """Say what each action would do. One that needs other features is left out, unless all do."""
        predictions, problems = {}, []
        for action, named in self.actions.items():
            try:
                predictions[action] = named.predict(features)
            except ValueError as error:
                problems.append(error)
        if problems and not predictions:
            raise problems[0]
        return predictions

    def _new(self, action: str, objects: Sequence[Features], effects: Sequence[Features]) -> NamedLearner:
        _check_samples(objects, effects)
        if not isinstance(action, str):
            raise ValueError(f"the action must be a name, not {action!r:.40}")
        if action not in self.actions and len(self.actions) >= MOST_ACTIONS:
            raise ValueError(f"there are models of {MOST_ACTIONS} actions already")
        learner = (
            CrossModalLVQ(self.n_classes, n_steps=self.n_steps, random_state=self.random_state)
            if self.method == "paper"
            else AffordanceLearner(self.n_classes, random_state=self.random_state)
        )
        return NamedLearner(learner, Encoding.of("object", objects[0]), Encoding.of("effect", effects[0]))


def _check_samples(objects: Sequence[Features], effects: Sequence[Features]) -> None:
    if not all(isinstance(each, list | tuple | np.ndarray | Packed) and len(each) for each in (objects, effects)):
        raise ValueError("give a list of objects and a list of effects, with one of each for every try")
