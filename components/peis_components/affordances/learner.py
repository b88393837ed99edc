"""The learners as a component, with one model for each action."""

import asyncio
import dataclasses
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

import peis
from peis_components import learning
from peis_components.affordances.casebook import Casebook
from peis_components.affordances.episodes import Episode, as_row
from peis_components.learning.learner import OnlineLearner

FORMAT = 1
_SAVED = "@learned"
_SHOWN = "@models"  # a saved copy of the output, which stays while the learner does not run
_ACTIONS = 50
_STREAMS = 1000
_HITS = 1000  # predictions that the learning curve covers

_Models = dict[tuple[str, str], OnlineLearner]  # by action and method


class _Learned(Struct):
    """It is one saved tuple, so a model and the count of what it has learned can never disagree."""

    format: int = FORMAT
    streams: dict[str, int] = {}  # the last number of each
    models: dict[str, dict[str, bytes]] = {}  # by action and method
    hits: dict[str, dict[str, list[bool]]] = {}  # whether each effect was of the class that was predicted for it
    casebooks: dict[str, Casebook] = {}  # by action


class Learner(peis.Component):
    methods: Annotated[list[Literal["default", "paper"]], Meta(min_length=1)] = ["default"]
    classes: Annotated[int, Meta(ge=1, le=100)] | None = None
    steps: Annotated[int, Meta(ge=2)] = 280
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0

    episode = peis.Input("Episode", at="<at>")
    scene = peis.Input("ObjectFeatures", at="<at>", optional=True)
    receipt = peis.Output("Receipt", at="<at>", event=True)
    prediction = peis.Output("Prediction", at="<at>")
    models = peis.Output("Affordances", at="<at>")

    def setup(self) -> None:
        self._one_at_a_time = asyncio.Lock()
        self._memory: tuple[_Learned, _Models] | None = None

    async def run(self) -> None:
        await self._show()
        async for port, t in self.updates():
            if port is self.episode:
                await self._take(t)
            elif "features" not in t.value:
                self.prediction.delete()
            else:
                try:
                    actions = await self.predict(t.value["features"])
                    self.prediction.put({"time": t.value.get("time"), "actions": actions}, cause=t)
                except peis.Refused:  # its episode will be refused too, with the reason
                    self.prediction.delete()

    @peis.action
    async def predict(self, features: Any) -> dict[str, Any]:
        """Say what each action would do to an object with these features."""
        async with self._one_at_a_time:
            _, models = await self._recall()
            try:
                return await self.blocking(_predictions, models, as_row(features), self.methods[0])
            except ValueError as error:
                raise peis.Refused(str(error)) from None

    @peis.action
    async def forget(self, action: str) -> None:
        """Discard what was learned of one action."""
        async with self._one_at_a_time:
            learned, _ = await self._recall()
            self._memory = None
            learned.models.pop(action, None)
            learned.hits.pop(action, None)
            learned.casebooks.pop(action, None)
            await self.me.save(_SAVED, learned)
        await self._show(is_running=bool(self.bound.get("at")))

    async def _recall(self) -> tuple[_Learned, _Models]:
        if self._memory is None:
            found = await self.me.find(f"{self.name}/{_SAVED}")
            if found and found[0].value["format"] > FORMAT:
                raise peis.Error(f"what it learned has format {found[0].value['format']}. Upgrade peis.")
            learned = msgspec.convert(found[0].value, _Learned) if found else _Learned()
            models: _Models = {
                (action, method): learning.loads(data).set_params(n_classes=self.classes)
                for action, by_method in learned.models.items()
                for method, data in by_method.items()
                if method in self.methods
            }
            self._memory = learned, models
        return self._memory

    async def _take(self, t: peis.Tuple) -> None:
        try:
            episode = msgspec.convert(t.value, Episode)
        except msgspec.ValidationError as error:
            self.log.warning("skipping an episode of %s: %s", t.address, error)
            return
        receipt: dict[str, Any] = {"stream": episode.stream, "number": episode.number}
        async with self._one_at_a_time:
            learned, models = await self._recall()
            is_new = episode.number > learned.streams.get(episode.stream, 0)
            if is_new:
                self._memory = None  # until it is on disk: if we are cut short, the saved one is what we know
                try:
                    receipt["class"] = await self.blocking(self._learn, learned, models, episode, t.value)
                except ValueError as error:
                    self.log.warning("skipping episode %d: %s", episode.number, error)
                    receipt["problem"] = str(error)
                else:
                    await self.me.save(_SAVED, learned)
                    self._memory = learned, models
        await self.receipt.emit(receipt)
        if is_new:
            await self._show()

    def _learn(self, learned: _Learned, models: _Models, episode: Episode, whole: dict[str, Any]) -> int:
        action = episode.action
        X, Y = [as_row(episode.object)], [as_row(episode.effect)]
        if action not in learned.models and len(learned.models) >= _ACTIONS:
            raise ValueError(f"there are models of {_ACTIONS} actions already")
        methods, casebook = dict.fromkeys(self.methods), learned.casebooks.setdefault(action, Casebook())
        expected = {each: casebook.forecast(models[action, each], X[0]) for each in methods if (action, each) in models}
        for method in methods:
            models.setdefault((action, method), self._new(method)).partial_fit(X, Y)
        casebook.add(whole, models[action, self.methods[0]])
        for method in methods:
            hits = learned.hits.setdefault(action, {}).setdefault(method, [])
            hits[:] = [*hits[1 - _HITS :], casebook.note_trial(method, models[action, method], expected.get(method))]
            learned.models.setdefault(action, {})[method] = learning.dumps(models[action, method])
        others = [pair for pair in learned.streams.items() if pair[0] != episode.stream]
        learned.streams = dict([*others[1 - _STREAMS :], (episode.stream, episode.number)])
        return int(models[action, self.methods[0]].classify_effect(Y)[0])

    def _new(self, method: str) -> OnlineLearner:
        if method == "paper":
            return learning.CrossModalLVQ(self.classes, n_steps=self.steps, random_state=self.seed)
        return learning.AffordanceLearner(self.classes, random_state=self.seed)

    async def _show(self, is_running: bool = True) -> None:
        async with self._one_at_a_time:
            shown = {"format": FORMAT, "models": await self.blocking(_views, *await self._recall())}
            if is_running:
                self.models.put(shown)
            try:
                await self.me.save(_SHOWN, shown)
            except peis.Error:  # which is no reason to stop predicting
                self.me.put(_SHOWN, shown)


def _predictions(models: _Models, features: Any, first: str) -> dict[str, Any]:
    predictions = {}
    for (action, method), model in models.items():
        if method == first:
            chances = model.predict_proba([features])[0]
            effect = model.predict_effect([features])[0]
            predictions[action] = {"class": int(chances.argmax()), "confidence": float(chances.max()), "effect": effect}
    return predictions


def _views(learned: _Learned, models: _Models) -> list[dict[str, Any]]:
    return [
        {
            "action": action,
            "method": type(model).__name__,
            "episodes": model.n_samples_seen_,
            "classes": model.n_classes_,
            "hits": learned.hits[action][method],
            "meanings": list(learned.casebooks.get(action, Casebook()).meanings(model).values()),
            "trials": learned.casebooks.get(action, Casebook()).trials.get(method, []),
            **dataclasses.asdict(model.maps()),
        }
        for (action, method), model in models.items()
    ]
