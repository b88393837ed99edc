"""Which affordance was seen in which room: anchors, and what a close look showed, as the predictors judge them."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from msgspec import Meta

import peis
from peis_components.affordances.episodes import Channels
from peis_components.affordances.predictor import Forecast, Predictors, Question, best, by_limits, from_afar
from peis_components.home.rooms import room_at
from peis_components.people.relations import actors

_LOOKS = 3  # before an anchor counts
_IN_VAIN = 30  # looks after which a place that has shown nothing new is taken to be out of view
SAME_PLACE = 0.12  # metres
_SAME_COLOUR = 40
_SAME_HEIGHT = 0.15  # as a share
_PERIOD = 0.2
_PATIENCE = 8.0
_GLANCE = 0.05


@dataclass
class _Note:
    anchor: dict[str, Any]
    at: float
    features: Channels = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)
    is_gone: bool = False

    def is_of(self, anchor: dict[str, Any]) -> bool:
        """By look and place, since an anchor's id does not outlast its component."""
        return (
            math.dist(anchor["place"], self.anchor["place"]) < SAME_PLACE
            and math.dist(anchor["colour"], self.anchor["colour"]) < _SAME_COLOUR
            and math.isclose(anchor["size"][2], self.anchor["size"][2], rel_tol=_SAME_HEIGHT)
        )


class AffordanceMap(peis.Component):
    robot: str
    largest: Annotated[float, Meta(gt=0)] = 0.3
    memory: Annotated[float, Meta(gt=0)] = 600

    anchors = peis.Input("Anchors")
    repository = peis.Inputs("Predictor", at_least=0)
    rooms = peis.Input("Rooms")
    agent = peis.Inputs("Abilities", at_least=0, of="<robot>")  # so that a map that is wired by hand finds it too
    map = peis.Output("AffordanceMap", of="<robot>")

    def setup(self) -> None:
        self._notes: list[_Note] = []
        self._predictors = Predictors(self.repository)

    async def run(self) -> None:
        while True:
            self.map.put(await self.survey())
            await asyncio.sleep(_PERIOD)

    def _anchors(self) -> list[dict[str, Any]]:
        if not (t := self.anchors.latest):
            return []
        return [each for each in t.value["anchors"] if each["looks"] >= _LOOKS and max(each["size"]) <= self.largest]

    def _forget(self) -> None:
        """What was noted of a thing that has gone says nothing of the next one in its place."""
        now = asyncio.get_running_loop().time()
        gone = self.anchors.latest.value.get("gone", []) if self.anchors.latest else []
        self._notes = [each for each in self._notes if now - each.at < self.memory and each.anchor["id"] not in gone]

    def _note_of(self, anchor: dict[str, Any]) -> _Note | None:
        return next((each for each in self._notes if each.is_of(anchor)), None)

    @peis.action
    async def look_around(self) -> None:
        """Wait until whatever is in sight now has been seen often enough to be on the map."""
        before = self._looks()
        await _patiently(lambda: max((self._looks() - before).values(), default=0) > 2 * _LOOKS)

    @peis.action
    async def look_at(self, place: tuple[float, float]) -> None:
        """Wait until each thing that is mapped at a place has been seen again, or has been found to be gone."""

        def sightings() -> dict[str, int]:
            return {
                each["id"]: each["looks"] for each in self._anchors() if math.dist(each["place"], place) < SAME_PLACE
            }

        def is_settled() -> bool:
            is_out_of_view = max((self._looks() - looks).values(), default=0) > _IN_VAIN
            return is_out_of_view or all(count > before.get(id, 0) for id, count in sightings().items())

        before, looks = sightings(), self._looks()
        await _patiently(is_settled)

    def _looks(self) -> Counter[str]:
        return Counter(self.anchors.latest.value.get("looks", {}) if self.anchors.latest else {})

    @peis.action
    async def survey(self) -> dict[str, Any]:
        """Return the map as it is now."""
        await _patiently(lambda: actors(self.agent))
        if not (agent := next(iter(actors(self.agent).values()), None)):
            raise peis.Refused(f'there is no `agent` named "{self.robot}"')
        body = agent.body or self.robot
        if not (plan := self.rooms.latest):
            raise peis.Refused("it has no rooms yet")
        self._forget()
        things, notes, uses = [], [], []
        for anchor in self._anchors():
            note = self._note_of(anchor)
            room = room_at(plan.value, anchor["place"])
            if not room or (note and note.is_gone):
                continue
            afar = from_afar(anchor)
            things.append({"place": anchor["place"], "room": room, "afar": afar, "close": note and note.features})
            notes.append(note)
            uses.append({"serves": anchor["serves"]} if anchor.get("serves") else {})
        seen = [each["afar"] | (each["close"] or {}) | use for each, use in zip(things, uses, strict=True)]
        answers = await self._predictors.ask(seen, Question(body))
        rooms: dict[str, dict[str, int]] = {room["name"]: {} for room in plan.value["rooms"]}
        for thing, note, features, forecasts in zip(things, notes, seen, answers, strict=True):
            # A limit on what no look shows, such as a weight, says nothing here.
            forecasts += [each for each in by_limits(agent.can, features) if each.probability is not None]
            acts = sorted({each.act for each in forecasts})
            thing["acts"] = {act: _affordance(each, note) for act in acts if (each := best(forecasts, act))}
            for act, each in thing["acts"].items():
                rooms[thing["room"]].setdefault(act, 0)
                if each["state"] == "affords":
                    rooms[thing["room"]][act] += 1
        return {"rooms": rooms, "things": things, "body": body, "experience": self._experience()}

    def _experience(self) -> str | None:
        """Name a component that keeps episodes, for those who want to read them or to record one."""
        learners = [t for t in self.repository.latest.values() if isinstance(t.value, dict) and t.value.get("learns")]
        with_rules_first = sorted(learners, key=lambda t: "triples" not in t.value)
        return next((t.owner for t in with_rules_first), None)

    @peis.action
    async def note(
        self,
        place: tuple[float, float],
        features: Channels | None = None,
        failed: str | None = None,
        is_gone: bool = False,
    ) -> None:
        """Add what a close look at a thing showed, that an act failed on it, or that it is there no more."""
        self._forget()
        for anchor in self._anchors():
            if math.dist(anchor["place"], place) >= SAME_PLACE:
                continue
            note = self._note_of(anchor)
            if not note:
                note = _Note(anchor, 0)
                self._notes.append(note)
            note.anchor = anchor
            note.at = asyncio.get_running_loop().time()
            note.is_gone = is_gone
            note.features = features or note.features
            if failed:
                note.failed.add(failed)


async def _patiently(condition: Callable[[], object]) -> None:
    """Wait for something to hold, or until it is plain that it will not."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE):
            while not condition():
                await asyncio.sleep(_GLANCE)


def _affordance(forecast: Forecast, note: _Note | None) -> dict[str, Any]:
    """`hope` ranks the things to go to. For one that needs a close look, it is the value of its perceptual state."""
    if note and forecast.act in note.failed:
        return {"state": "failed", "hope": 0}
    if forecast.is_likely:
        return {"state": "affords", "hope": forecast.probability, "triple": msgspec.to_builtins(forecast)}
    if forecast.probability is None and forecast.needs and not note:
        return {"state": "unseen", "hope": forecast.hope}
    if forecast.probability is None and forecast.behaviour and not forecast.needs:
        return {"state": "unsure", "hope": 0, "triple": msgspec.to_builtins(forecast)}
    return {"state": "lacks", "hope": 0, "why": forecast.why}
