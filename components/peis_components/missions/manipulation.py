"""What a robot does with a gripper: explore out of curiosity, act on an affordance, and put a thing down."""

import asyncio
import math
import secrets
from collections.abc import Coroutine
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

import peis
from peis_components.affordances.affordance_map import SAME_PLACE
from peis_components.affordances.curiosity import salience
from peis_components.affordances.episodes import Channels, Episode, Stage, as_channels, named
from peis_components.affordances.manipulator import perform
from peis_components.affordances.predictor import Predictors, Question, doubt_about
from peis_components.home.rooms import middle_of, room_at
from peis_components.localisation.pose import Pose
from peis_components.missions.errands import Setback, run_errand
from peis_components.perception import OBJECT_FEATURES, BlindCamera, EmptyScene, sight

MappedThing = dict[str, Any]  # as the affordance map has it

_PATIENCE = 120.0  # seconds for one action of the gripper
_PREFERRED = {"affords": 2, "unseen": 1, "unsure": 0}


class _Handler(peis.Component):
    robot: str
    reach: Annotated[float, Meta(gt=0)] = 0.7

    pose = peis.Input("Pose", of="<robot>", max_age=3)
    gripper = peis.Input("Holding", of="<robot>")
    rooms = peis.Input("Rooms")
    uses = ["<robot>-gripper"]

    def _call(self, port: peis.Input, action: str, /, **arguments: Any) -> Coroutine[Any, Any, Any]:
        return port.call(action, arguments, timeout=_PATIENCE)

    def _now(self, port: peis.Input) -> Any:
        if not (t := port.latest):
            raise peis.Error(f"it has nothing from {port.source}")
        return t.value

    def _away(self, place: Any) -> float:
        return math.dist(Pose.of(self._now(self.pose))[:2], place)

    async def _go(self, to: str) -> Setback | None:
        return await run_errand(self.me, f"{self.name}-goes", {"type": "Going", "of": self.robot, "to": to})

    async def _approach(self, place: Any) -> str | None:
        """Stand before a place, on the side towards the middle of its room. Return why there is no way, if so."""
        if self._away(place) <= self.reach:
            return None
        plan = self._now(self.rooms)
        if not (room := room_at(plan, place)):
            return "it is in no room"
        inwards = np.subtract(middle_of(plan, room), place)
        x, y = place + 0.7 * self.reach * inwards / max(float(np.linalg.norm(inwards)), 1e-9)
        setback = await self._go(f"{x:.2f} {y:.2f}")
        if setback and not setback.has_failed:
            raise peis.Error(f"it cannot drive: {setback}")  # nothing even tried, so no other place would do better
        return setback.why if setback else None


class _Trier(_Handler):
    act: str

    map = peis.Input("AffordanceMap", of="<robot>")
    agent = peis.Input("Abilities", of="<robot>")
    gripper = peis.Input("Manipulator", of="<robot>")
    predictors = peis.Inputs("Predictor", at_least=0)

    def setup(self) -> None:
        self.ontology.check(self.act)
        self._predictors = Predictors(self.predictors)

    @property
    def _body(self) -> str:
        return str(self._now(self.agent).get("body") or self.robot)

    async def _things(self) -> list[MappedThing]:
        survey = await self._call(self.map, "survey")
        if (room := self.bound["room"]) not in survey["rooms"]:
            raise peis.Error(f'there is no room "{room}", only {", ".join(survey["rooms"])}')
        return [each for each in survey["things"] if each["room"] == room]

    def _begin(self) -> None:
        self._visited: list[Any] = []
        self._out_of_reach = ""  # the last reason; one such thing must not keep it from the others

    def _is_new(self, thing: MappedThing) -> bool:
        return all(math.dist(thing["place"], place) > SAME_PLACE for place in self._visited)

    async def _inspect(self, thing: MappedThing) -> MappedThing | None:
        """Go and look closely. Return the thing as it is then known, unless it is gone or out of reach."""
        place = thing["place"]
        self._visited.append(place)
        if reason := await self._approach(place):
            self._out_of_reach = f"it cannot get to the thing at {_where(thing)}: {reason}"
            self.log.warning("%s", self._out_of_reach)
            return None
        await self._call(self.map, "look_at", place=place)  # another thing may have taken the place of this one
        frame = await self._call(self.gripper, "look", place=place)
        try:
            seen = await self.blocking(sight, frame["depth"], frame["pixels"], frame["projection"])
        except BlindCamera as error:
            self._out_of_reach = f"it is blind to the thing at {_where(thing)}: {error}"
            self.log.warning("%s", self._out_of_reach)
            return None
        except EmptyScene:
            await self._call(self.map, "note", place=place, is_gone=True)
            return None
        features = {name: float(f"{each:.4g}") for name, each in zip(OBJECT_FEATURES, seen.features, strict=True)}
        await self._call(self.map, "note", place=place, features=features)
        self.me.put("seen", thing["afar"] | features)
        near = (each for each in await self._things() if math.dist(each["place"], place) < SAME_PLACE)
        return next((each | {"grip": seen.position[:2].tolist()} for each in near if each["close"]), None)

    async def _try(self, thing: MappedThing, behaviour: str) -> Channels:
        """Return the effect, once the episode is saved and learned."""
        done = await perform(self.gripper, behaviour, place=thing["grip"])
        try:
            effect = as_channels(named(done.effect, done.terms), "out_")
        except ValueError as error:
            raise peis.Error(f"`perform` must return an `effect`: {error}") from None
        first, *rest = done.stages or [Stage(behaviour)]
        stages = [Stage("approach", thing["afar"]), Stage(first.action, first.seen | thing["close"]), *rest]
        seen = thing["afar"] | thing["close"]
        stream = secrets.token_hex(8)
        await self._predictors.teach(Episode(stream, 1, behaviour, seen, effect, self.robot, self._body, stages))
        return effect


class Curiosity(_Trier):
    """It goes to each thing in a room, the most salient first, and tries a behaviour only where it is unsure."""

    behaviours: Annotated[list[str], Meta(min_length=1)]
    predictors = peis.Inputs("Predictor")
    progress = peis.Output("Exploring", of="<robot>", room="<room>")

    async def run(self) -> None:
        room = self.bound["room"]
        looked = 0
        tried = 0
        self._begin()
        self.progress.put({"looked": 0, "tried": 0})
        await self._things()
        if reason := await self._go(room):
            raise peis.Error(f"it cannot get to {room}: {reason}")
        await self._call(self.map, "look_around")
        while thing := self._next(await self._things()):
            thing = await self._inspect(thing)
            if not thing:
                continue
            for behaviour in self.behaviours:
                question = Question(self._body, with_doubt=True)
                [forecasts] = await self._predictors.ask([thing["afar"] | thing["close"]], question)
                if doubt := doubt_about(forecasts, self.act, behaviour):
                    rules = await self.me.rules.current()
                    if rule := rules.forbidding(self.act, of=self.robot, room=room):
                        raise peis.Error(f'the rule "{rule}" forbids {self.act}')
                    await self._experiment(thing, behaviour, doubt)
                    tried += 1
            looked += 1
            self.progress.put({"looked": looked, "tried": tried})
        if self._out_of_reach and not looked:
            raise peis.Error(self._out_of_reach)

    def _next(self, things: list[MappedThing]) -> MappedThing | None:
        if not (new := list(filter(self._is_new, things))):
            return None
        scores = salience([each["afar"] for each in new], [each["afar"] for each in things if each not in new])
        return new[int(np.argmax(np.divide(scores, [self._away(each["place"]) for each in new])))]

    async def _experiment(self, thing: MappedThing, behaviour: str, doubt: str) -> None:
        is_holding = self.gripper.latest.value if self.gripper.latest else None
        if is_holding is True:
            raise peis.Error("its gripper is not free")
        self.log.info("trying %s at %s, because %s", behaviour, _where(thing), doubt)
        if is_holding is not False:  # it is no gripper, so there is nothing to put down
            await self._try(thing, behaviour)
            return
        gripper = (self.gripper.source or "").partition("/")[0]  # now, as a stop takes our links away
        try:
            await self._try(thing, behaviour)
        finally:
            # Being stopped must not leave the thing in the gripper.
            release = self.me.call(f"{gripper}/release", {"place": thing["grip"]}, timeout=_PATIENCE)
            self._releasing = asyncio.create_task(release)
            await asyncio.shield(self._releasing)


class Performer(_Trier):
    """It does an act to whichever thing in a room affords it, and checks the outcome against the forecast."""

    behaviour: str | None = None  # for a forecast that names none

    def setup(self) -> None:
        super().setup()
        self._done = self.add("done", peis.Output(self.act, of="<robot>", room="<room>"))

    async def run(self) -> None:
        self._done.put(False)
        self._begin()
        await self._call(self.map, "look_around")  # looks arrive late, so the last few may be from before a change
        while thing := self._choose(list(filter(self._is_new, await self._things()))):
            thing = await self._inspect(thing)
            triple = thing["acts"].get(self.act, {}).get("triple") if thing else None
            if not (thing and triple):
                continue
            if not (behaviour := triple["behaviour"] or self.behaviour):
                raise peis.Error(f"no predictor says how {self.act} is done. Give it a `behaviour`.")
            self.log.info("trying %s at %s, as %s", behaviour, _where(thing), triple.get("why") or "it may work")
            if surprise := peis.unmet(triple["outcome"], await self._try(thing, behaviour)):
                self.log.warning("the outcome is not as expected: %s", surprise)
                await self._call(self.map, "note", place=thing["place"], failed=self.act)
            else:
                await self._call(self.map, "note", place=thing["place"], is_gone=True)
            self._done.put(not surprise)
            return
        if self._out_of_reach:
            raise peis.Error(self._out_of_reach)

    def _choose(self, things: list[MappedThing]) -> MappedThing | None:
        def rank(thing: MappedThing) -> tuple[float, ...]:
            own = thing["acts"][self.act]
            return _PREFERRED[own["state"]], own["hope"], -self._away(thing["place"])

        hopeful = [each for each in things if each["acts"].get(self.act, {}).get("state") in _PREFERRED]
        return max(hopeful, key=rank, default=None)


class Placer(_Handler):
    places: dict[str, tuple[float, float]]
    done = peis.Output("Placing", of="<robot>", at="<at>")

    async def run(self) -> None:
        self.done.put(False)
        at = self.bound["at"]
        place = self.places.get(at)
        if not place:
            raise peis.Error(f'there is no place "{at}", only {", ".join(self.places)}')
        if reason := await self._approach(place):
            raise peis.Error(f"it cannot get to {at}: {reason}")
        await self._call(self.gripper, "release", place=place)
        self.done.put(True)


def _where(thing: MappedThing) -> str:
    return "{:.1f} {:.1f}".format(*thing["place"])
