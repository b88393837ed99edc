"""Does to each thing before the arm whatever is predicted to meet a goal."""

import itertools
import secrets
from typing import Any

import msgspec

import peis
from peis_components.affordances.episodes import Episode, as_channels, named
from peis_components.affordances.manipulator import perform
from peis_components.affordances.predictor import Forecast, Predictors, Question, best, doubt_about
from peis_components.affordances.triples import Conditions, fits
from peis_components.affordances.workplace import Sighting, Workplace

_GOAL = "goal"


class Chooser(Workplace):
    """With an `act` it is done once that has worked on a thing. With a `goal` it goes on."""

    act: str | None = None
    goal: Conditions = {}
    actions: list[str] = []  # that it may choose from; with none, any that a predictor knows
    explore: bool = False
    otherwise: str | None = None  # the action for a thing that it has no use for
    body: str | None = None

    predictors = peis.Inputs("Predictor")
    choice = peis.Output("Choice", at="<at>")

    def setup(self) -> None:
        super().setup()
        if bool(self.act) == bool(self.goal):
            raise peis.Invalid("give it an `act`, or a `goal` such as {distance: {above: 0.5}}, and not both")
        if self.explore and not self.actions:
            raise peis.Invalid("to `explore`, it needs the `actions` that it may try")
        peis.unmet(self.goal, {})
        if self.act:
            self.ontology.check(self.act)
        self._done = self.add("done", peis.Output(self.act, at="<at>")) if self.act else None
        self._predictors = Predictors(self.predictors)

    async def run(self) -> None:
        self._begin()
        self._stream, self._numbers = secrets.token_hex(8), itertools.count(1)
        self.choice.put({"why": "it is waiting for a thing"})
        if self._done:
            self._done.put(False)
        while True:
            seen = await self._new_object()
            try:
                choice = await self._handle(seen)
            except (peis.Error, ValueError) as error:
                self.log.warning("skipping a thing: %s", error)
                choice = {"why": str(error)}
            self.choice.put(choice)
            if self._done and choice.get("met"):
                self._done.put(True)
                return

    async def _handle(self, seen: Sighting) -> dict[str, Any]:
        thing = as_channels(named(seen["features"], seen.get("terms")), "in_")
        question = Question(self.body, {_GOAL: self.goal} if self.goal else {}, with_doubt=self.explore)
        [forecasts] = await self._predictors.ask([thing], question)
        chosen, why = choose(forecasts, self.act or _GOAL, self.actions, self.explore)
        if not chosen:
            if self.otherwise:
                await perform(self.stroke, self.otherwise)
            return {"why": why}
        self.log.info("trying %s, as %s", chosen.behaviour, why)
        tried = await self._try(chosen.behaviour, seen)
        tried |= {"stream": self._stream, "number": next(self._numbers), "body": self.body or ""}
        episode = msgspec.convert(tried, Episode)
        await self._predictors.teach(episode)
        choice = {"action": chosen.behaviour, "probability": chosen.probability, "why": why}
        outcome = self.goal or chosen.outcome
        effect = as_channels(named(episode.effect, episode.effect_terms), "out_")
        return choice | {"met": fits(outcome, effect) if outcome else chosen.is_likely or None}


def choose(forecasts: list[Forecast], act: str, actions: list[str], may_explore: bool) -> tuple[Forecast | None, str]:
    """Return the forecast of the action to take, if any, and why. It explores only while none is likely to work."""
    allowed = [each for each in forecasts if not actions or each.behaviour in ("", *actions)]
    likeliest = best(allowed, act)
    if likeliest and likeliest.is_likely and (likeliest.behaviour or actions):
        return msgspec.structs.replace(likeliest, behaviour=likeliest.behaviour or actions[0]), likeliest.why
    doubts = {each: doubt_about(allowed, act, each) for each in actions if may_explore}
    unsure = [
        best([one for one in allowed if one.behaviour == action], act) or Forecast(act=act, behaviour=action)
        for action, doubt in doubts.items()
        if doubt
    ]
    if unsure:
        least_known = min(unsure, key=lambda each: each.episodes)
        return least_known, str(doubts[least_known.behaviour])
    if not likeliest or likeliest.probability is None:
        return None, f"no predictor knows what would meet {'its goal' if act == _GOAL else act}"
    return None, f"no action is likely to work: {likeliest.why}"
