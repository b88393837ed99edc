"""The methods `default` and `paper`: models of a fixed size, which learn from one episode at a time."""

import dataclasses
import hashlib
import itertools
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

import peis
from peis_components import learning
from peis_components.affordances.casebook import Casebook
from peis_components.affordances.episodes import Channels, Episode, as_channels, is_numbered
from peis_components.affordances.mining import FEWEST
from peis_components.affordances.predictor import Forecast
from peis_components.affordances.repository import Acts
from peis_components.affordances.triples import Conditions, fits
from peis_components.learning import AffordanceModel, NamedLearner
from peis_components.learning.features import Column, Encoding
from peis_components.learning.model import Prediction

FORMAT = 2
_STREAMS = 1000
_HITS = 1000  # predictions that the learning curve covers
_SEVERAL = ""  # in place of a body
_SURE = 0.8
_SEASONED = 2 * FEWEST  # episodes, before which a model is surer than it should be

Method = Literal["default", "paper"]


class Learned(Struct):
    """It is one saved tuple, so a model and the count of what it has learned can never disagree."""

    format: int = FORMAT
    streams: dict[str, int] = {}  # the last number of each
    models: dict[str, dict[str, bytes]] = {}  # by action and method
    columns: dict[str, dict[str, tuple[tuple[Column, ...], tuple[Column, ...]]]] = {}  # of objects, and of effects
    hits: dict[str, dict[str, list[bool]]] = {}  # whether each effect was of the class that was predicted for it
    casebooks: dict[str, Casebook] = {}  # by action
    bodies: dict[str, str] = {}  # whose episodes each action's models have learned
    taken: dict[str, dict[str, int]] = {}  # by action and method, how many of the store's episodes it has had
    origin: str = ""  # the digest of the file that it started from


class Online:
    """The first of its methods predicts, and the others are there to be compared with it.

    It learns from the episodes of `body`, or if it `is_for_all`, from everyone's.
    """

    def __init__(
        self, learned: Learned, blanks: dict[Method, AffordanceModel], body: str, is_for_all: bool = False
    ) -> None:
        self.learned, self._models = replace(learned, format=FORMAT), blanks
        self._body, self._is_for_all = body, is_for_all
        self._apart: dict[str, Online] = {}  # by body, for the actions whose model here is not its alone
        self._first = next(iter(blanks))
        for action, by_method in learned.models.items():
            for method, model in blanks.items():
                if method in by_method:
                    learner = learning.loads(by_method[method])
                    if model.n_classes or not learned.origin:  # else it keeps its file's
                        learner.set_params(n_classes=model.n_classes)
                    objects, effects = learned.columns.get(action, {}).get(method, ((), ()))
                    model.actions[action] = NamedLearner(
                        learner, Encoding("object", objects), Encoding("effect", effects)
                    )

    @property
    def model(self) -> AffordanceModel:
        return self._models[self._first]

    def start_from(self, data: bytes, unnamed: str) -> list[str]:
        """Take a file's model of each action that has none, or of all if the file is new. Return those it replaced."""
        is_new = self.learned.origin != digest(data)
        replaced = []
        for action, named in learning.loads_model(data, action=unnamed).items():
            if is_new and action in self.model:
                replaced.append(action)
                self._drop_models(action)
            if action not in self.model:
                if self.model.n_classes:
                    named.learner.set_params(n_classes=self.model.n_classes)
                self.model.actions[action] = named
                self.learned.bodies[action] = self._body
                self._keep(action, self._first)
        self.learned.origin = digest(data)
        return replaced

    def has_had(self, episode: Episode) -> bool:
        return episode.number <= self.learned.streams.get(episode.stream, 0)

    def takes(self, episode: Episode) -> bool:
        return self._is_for_all or episode.body == self._body

    def catch_up(self, stored: Sequence[Episode]) -> None:
        """Have each method learn those that were stored while it was not listed, or just before a crash."""
        by_action: dict[str, list[Episode]] = {}
        for each in stored:
            by_action.setdefault(each.action, []).append(each)
        for (action, own), (method, model) in itertools.product(by_action.items(), self._models.items()):
            missed = list(filter(self.takes, own[self.learned.taken.get(action, {}).get(method, 0) :]))
            for each in missed:
                with suppress(ValueError):  # it has other features
                    _fit(model, each)
                    self._note(each)
            if missed and action in model:
                self._keep(action, method)
        self.mark_taken(stored)

    def mark_taken(self, stored: Sequence[Episode]) -> None:
        for action, count in Counter(each.action for each in stored).items():
            self.learned.taken[action] = self.learned.taken.get(action, {}) | dict.fromkeys(self._models, count)

    def learn(self, episode: Episode) -> int:
        """Return the class of its effect."""
        action = episode.action
        casebook = self.learned.casebooks.get(action, Casebook())
        expected = {
            method: casebook.forecast(model[action], _as_taken(model[action].objects, episode.object))
            for method, model in self._models.items()
            if action in model
        }
        for model in self._models.values():
            _fit(model, episode)
        named = self.model[action]
        looks, does = _as_taken(named.objects, episode.object), _as_taken(named.effects, episode.effect)
        casebook.add(replace(episode, object=looks, effect=does), named)
        self.learned.casebooks[action] = casebook
        kinds = {}
        for method, model in self._models.items():
            kinds[method] = model[action].classify_effect(_as_taken(model[action].effects, episode.effect))
            is_hit = casebook.note_trial(method, model[action].learner, kinds[method], expected.get(method))
            hits = self.learned.hits.setdefault(action, {}).setdefault(method, [])
            hits[:] = [*hits[1 - _HITS :], is_hit]
            self._keep(action, method)
        self._note(episode)
        return kinds[self._first]

    def _note(self, episode: Episode) -> None:
        learned = self.learned
        if learned.bodies.setdefault(episode.action, episode.body) != episode.body:
            learned.bodies[episode.action] = _SEVERAL
        last = max(episode.number, learned.streams.pop(episode.stream, 0))
        learned.streams = dict([*list(learned.streams.items())[1 - _STREAMS :], (episode.stream, last)])

    def _keep(self, action: str, method: Method) -> None:
        named = self._models[method][action]
        self.learned.models.setdefault(action, {})[method] = learning.dumps(named.learner)
        self.learned.columns.setdefault(action, {})[method] = named.objects.columns, named.effects.columns

    def is_for(self, action: str, body: str) -> bool:
        owner = self.learned.bodies.get(action)
        return owner != _SEVERAL and body in (self._body, owner)

    def forget(self, action: str | None) -> None:
        self._drop_models(action)
        self.learned.taken = {each: own for each, own in self.learned.taken.items() if action not in (None, each)}

    def _drop_models(self, action: str | None) -> None:
        learned = self.learned
        tables: list[dict[str, Any]] = [
            learned.models,
            learned.columns,
            learned.hits,
            learned.casebooks,
            learned.bodies,
        ]
        for table in (*tables, *(model.actions for model in self._models.values())):
            for each in list(table) if action is None else [action]:
                table.pop(each, None)

    def predict(self, features: Channels) -> dict[str, Any]:
        """Say what each action would do. One that needs other features is left out, unless all do."""
        predictions, problems = {}, []
        for action, named in self.model.items():
            try:
                seen = named.predict(_as_taken(named.objects, features))
            except ValueError as error:
                problems.append(error)
                continue
            row, channels = named.effect_row(seen.effect), as_channels(seen.effect, "out_")
            predictions[action] = {"class": seen.kind, "confidence": seen.confidence, "effect": row}
            predictions[action] |= {"channels": channels}
        if problems and not predictions:
            raise problems[0]
        return predictions

    def foresee(self, things: list[Channels], body: str, outcomes: Acts, stored: list[Episode]) -> list[list[Forecast]]:
        """What one body did says nothing of another, so a body that has no model here gets one of its own episodes."""
        sources = [self]
        if own := [each for each in stored if each.body == body and not self.is_for(each.action, body)]:
            if body not in self._apart:
                first = self.model
                blank = AffordanceModel(
                    self._first, first.n_classes, n_steps=first.n_steps, random_state=first.random_state
                )
                self._apart[body] = Online(Learned(), {self._first: blank}, body)
            self._apart[body].catch_up(own)
            sources.append(self._apart[body])
        return [[each for source in sources for each in source._forecasts(thing, body, outcomes)] for thing in things]

    def _forecasts(self, thing: Channels, body: str, outcomes: Acts) -> list[Forecast]:
        forecasts = []
        for action, named in self.model.items():
            measured = named.effects.names or [f"out_{index}" for index in range(named.learner.n_effects_)]
            own = {act: outcome for act, outcome in outcomes.items() if outcome.keys() <= {*measured}}
            if not (own and self.is_for(action, body) and (named.objects.columns or is_numbered(thing))):
                continue
            try:
                seen = named.predict(_as_taken(named.objects, thing))
            except ValueError as error:
                needs = [name for name in named.objects.names if name not in thing] or named.objects.names
                forecasts += [Forecast(act=act, behaviour=action, needs=needs, why=str(error)) for act in own]
            else:
                cases = self.learned.casebooks.get(action, Casebook()).effects(named)
                forecasts += [_forecast(act, action, outcome, seen, cases) for act, outcome in own.items()]
        return forecasts

    def views(self) -> list[dict[str, Any]]:
        views = []
        for action in self.learned.models:
            casebook = self.learned.casebooks.get(action, Casebook())
            for method, model in self._models.items():
                if action in model:
                    learner = model[action].learner
                    view = {"action": action, "method": type(learner).__name__, "episodes": learner.n_samples_seen_}
                    view |= {"classes": learner.n_classes_, "hits": self.learned.hits.get(action, {}).get(method, [])}
                    view |= {"meanings": list(casebook.meanings(learner).values())}
                    views.append(
                        view | {"trials": casebook.trials.get(method, [])} | dataclasses.asdict(learner.maps())
                    )
        return views


def export(model: AffordanceModel, file: Path) -> Path:
    """Whoever may call the action must not be able to overwrite any file that the daemon can."""
    path = file.expanduser().resolve()
    if path.suffix != ".npz":
        raise peis.Refused(f"a model's file must end in .npz, and {path} does not")
    try:
        if path.exists():
            learning.load_model(path)
        learning.save(model, path)
    except (OSError, ValueError) as error:
        raise peis.Refused(f"it will not write {path}: {error}") from None
    return path


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _fit(model: AffordanceModel, episode: Episode) -> None:
    action, has_names = episode.action, not (is_numbered(episode.object) or is_numbered(episode.effect))
    looks, does = (_bare(each) if is_numbered(each) else each for each in (episode.object, episode.effect))
    if named := model.get(action):
        if has_names and not named.objects.columns + named.effects.columns:
            named.name_features(list(episode.object), list(episode.effect))
        looks, does = _as_taken(named.objects, looks), _as_taken(named.effects, does)
    model.partial_fit(action, [looks], [does])


def _bare(channels: Channels) -> list[Any]:
    return [channels[name] for name in sorted(channels, key=lambda name: int(name.rpartition("_")[2]))]


def _as_taken(encoding: Encoding, features: Any) -> Any:
    """A row stays a row, and a model that knows no names takes the values in their order."""
    if not isinstance(features, dict):
        return features
    if is_numbered(features):
        return _bare(features)
    return features if encoding.columns else list(features.values())


def _forecast(act: str, action: str, outcome: Conditions, seen: Prediction, cases: dict[int, list[Any]]) -> Forecast:
    """A class has the outcome as often as its mean and its recent cases do."""
    chance = 0.0
    for each in seen.classes:
        effects = [each.effect, *cases.get(each.kind, [])]
        chance += each.probability * float(np.mean([bool(fits(outcome, as_channels(one, "out_"))) for one in effects]))
    chance = (chance * seen.episodes + 0.5) / (seen.episodes + 1)  # which keeps a short run from looking certain
    effect = as_channels(seen.effect, "out_")
    doubt = ""
    if seen.episodes < _SEASONED:
        doubt = "it has tried too few like it"
    elif seen.unfamiliar:
        doubt = f"its {seen.unfamiliar[0]} is like none that it has tried"
    elif 1 - _SURE < chance < _SURE:
        doubt = "things like it have done different things"
    shown = {name: f"{value:.3g}" if isinstance(value, float) else value for name, value in effect.items()}
    expected = ", ".join(f"{name} {shown[name]}" for name in outcome)
    return Forecast(
        act=act,
        behaviour=action,
        probability=round(chance, 3) if seen.episodes >= FEWEST else None,
        why=f"it expects {expected}, after {seen.episodes} episodes",
        doubt=doubt,
        outcome=outcome,
        effect=effect,
        episodes=seen.episodes,
        is_learned=True,
    )
