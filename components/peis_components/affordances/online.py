"""The methods `default` and `paper`: models of a fixed size, which learn from one episode at a time."""

import dataclasses
import hashlib
from collections import Counter
from collections.abc import Sequence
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
    bodies: dict[str, str] = {}  # whose each action is
    taken: dict[str, int] = {}  # how many of the store's episodes of each action it has had
    origin: str = ""  # the digest of the file that it started from


class Online:
    """The first of its methods predicts, and the others are there to be compared with it."""

    def __init__(self, learned: Learned, blanks: dict[Method, AffordanceModel], body: str) -> None:
        self.learned, self._models, self._body = replace(learned, format=FORMAT), blanks, body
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
                self.forget(action)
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

    def catch_up(self, stored: Sequence[Episode]) -> None:
        """Learn those that were stored before it was listed, or just before a crash."""
        counts: Counter[str] = Counter()
        missed: dict[str, list[Episode]] = {}
        for each in stored:
            counts[each.action] += 1
            if counts[each.action] > self.learned.taken.get(each.action, 0):
                missed.setdefault(each.action, []).append(each)
        for action, own in missed.items():
            for each in own:
                try:
                    self._fit(each)
                except ValueError:
                    continue  # it is of another body, or has other features
                self._note(each)
            for method, model in self._models.items():
                if action in model:
                    self._keep(action, method)
        self.learned.taken = dict(counts)

    def learn(self, episode: Episode) -> int:
        """Return the class of its effect."""
        action = episode.action
        casebook = self.learned.casebooks.get(action, Casebook())
        expected = {
            method: casebook.forecast(model[action], _as_taken(model[action].objects, episode.object))
            for method, model in self._models.items()
            if action in model
        }
        taken = self._fit(episode)
        casebook.add(taken, self.model[action])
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

    def _fit(self, episode: Episode) -> Episode:
        """Return the episode as the first method took it."""
        action, has_names = episode.action, not (is_numbered(episode.object) or is_numbered(episode.effect))
        owner = self.learned.bodies.get(action)
        if owner and episode.body not in ("", owner, self._body):
            raise ValueError(f'its model of {action} is of the body "{owner}"')
        for model in self._models.values():
            if action in model and has_names and not model[action].objects.columns + model[action].effects.columns:
                model[action].name_features(list(episode.object), list(episode.effect))
            looks, does = (_bare(each) if is_numbered(each) else each for each in (episode.object, episode.effect))
            if action in model:
                looks, does = _as_taken(model[action].objects, looks), _as_taken(model[action].effects, does)
            model.partial_fit(action, [looks], [does])
        self.learned.bodies.setdefault(action, episode.body or episode.agent or self._body)
        named = self.model[action]
        looks, does = _as_taken(named.objects, episode.object), _as_taken(named.effects, episode.effect)
        return replace(episode, object=looks, effect=does)

    def _note(self, episode: Episode) -> None:
        others = [pair for pair in self.learned.streams.items() if pair[0] != episode.stream]
        self.learned.streams = dict([*others[1 - _STREAMS :], (episode.stream, episode.number)])

    def _keep(self, action: str, method: Method) -> None:
        named = self._models[method][action]
        self.learned.models.setdefault(action, {})[method] = learning.dumps(named.learner)
        self.learned.columns.setdefault(action, {})[method] = named.objects.columns, named.effects.columns

    def is_for(self, action: str, body: str) -> bool:
        return body in (self._body, self.learned.bodies.get(action))

    def forget(self, action: str | None) -> None:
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

    def foresee(self, thing: Channels, body: str, outcomes: Acts) -> list[Forecast]:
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
