"""Takes commands in words, and carries them out with the rights of whoever spoke."""

import asyncio
import secrets
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

import peis
from peis_components.home.rooms import rooms_in
from peis_components.language import surroundings
from peis_components.language.deputy import Deputy, Reply
from peis_components.language.descriptions import NothingFits, NotUnderstood
from peis_components.language.dialogue import Dialogue, Order, Question
from peis_components.language.scene import Scene
from peis_components.language.sentences import Sentence

_STALE = 10.0  # seconds, after which a pose says nothing of where someone is
_OPEN = 1000  # questions
_START_UP = 5.0
_EXAMPLES = ["go to the box left of the chair", "move the red box", "turn on the light in ROOM", "start TASK", "stop"]


@dataclass
class _Asked:
    question: Question
    id: str
    at: float


class Interpreter(peis.Component):
    robots: list[str] = []
    people: list[str] = []
    places: list[str] = []
    stand_off: Annotated[float, Meta(gt=0, le=5)] = 0.45
    patience: peis.Duration = 120

    anchors = peis.Inputs("Anchors", at_least=0)
    rooms = peis.Inputs("Rooms", at_least=0)
    lamps = peis.Inputs("Light", at_least=0)
    phrases = peis.Output("Phrases")

    def setup(self) -> None:
        self._positions = {
            name: self.add(f"where-{peis.escape(name)}", peis.Inputs("Position", of=name, at_least=0, max_age=_STALE))
            for name in dict.fromkeys([*self.robots, *self.people])
        }
        self._asked: dict[tuple[str, str], _Asked] = {}
        self._errands: dict[str, str] = {}
        self._is_ready = asyncio.Event()

    async def run(self) -> None:
        async with peis.Outlines(self, lambda _: None) as self._outlines:
            await self.me.rules.current()
            self._is_ready.set()
            self.phrases.put(_EXAMPLES)
            try:
                await super().run()
            finally:
                self._is_ready.clear()

    @peis.action
    async def say(self, text: str, speaker: str = "", question: str = "") -> Reply:
        """Give a command in words, or answer a question. With `question`, only if that is the one that is open."""
        try:
            await asyncio.wait_for(self._is_ready.wait(), _START_UP)
        except TimeoutError:
            raise peis.Refused("it is stopped") from None
        caller = peis.caller() or peis.Caller(self.name, None)
        deputy = Deputy(self, caller, self._outlines, self.lamps, self._errands)
        try:
            with peis.on_behalf_of(caller):
                return await self._take(text, speaker, question, deputy)
        except NotUnderstood as error:
            raise peis.Refused(str(error)) from None

    async def _take(self, text: str, speaker: str, question: str, deputy: Deputy) -> Reply:
        caller = deputy.caller
        # A name that a role has proved keeps its questions to itself, whomever it claims to speak as.
        who = (caller.name if caller.role or not speaker else "", speaker)
        self._asked = {key: each for key, each in self._asked.items() if self.me.now() - each.at < self.patience}
        asked = self._asked.get(who)
        if question and not (asked and asked.id == question):
            raise peis.Refused("that question is no longer open. Say the command again.")
        names = await deputy.names(self.robots, self.places)
        scene = self._scene("", speaker, deputy)
        addressed = [each.robot for each in await self.blocking(lambda: Sentence(text, scene, names).commands())]
        robot = (addressed[0] if addressed else asked and asked.question.order.robot) or next(iter(self.robots), "")
        scene = self._scene(robot, speaker, deputy)

        def hear() -> tuple[Dialogue, Order | Question | None]:
            dialogue = Dialogue(scene, names)
            return dialogue, dialogue.hear(text, asked.question if asked else None)

        try:
            dialogue, heard = await self.blocking(hear)
        except NothingFits as error:
            raise NotUnderstood(f"{error}{self._blindness(deputy)}") from None
        self._asked.pop(who, None)
        if isinstance(heard, Order):
            return await deputy.carry_out(heard, dialogue, robot, self.stand_off)
        if heard is None:
            return Reply("done", "Nothing is done.")
        if len(self._asked) >= _OPEN:
            del self._asked[next(iter(self._asked))]
        self._asked[who] = _Asked(heard, secrets.token_hex(4), self.me.now())
        return Reply("asked", str(heard), question=self._asked[who].id, options=heard.options)

    def _scene(self, robot: str, speaker: str, deputy: Deputy) -> Scene:
        robot_at, speaker_at = (
            surroundings.agent_at(name, deputy.readable(self._positions[name])) if name in self._positions else None
            for name in (robot, speaker)
        )
        things = list(surroundings.things_in(deputy.readable(self.anchors)))
        return Scene(things, robot_at, speaker_at, rooms_in(deputy.readable(self.rooms)))

    def _blindness(self, deputy: Deputy) -> str:
        if not self.anchors.latest:
            return ", as nothing provides Anchors now"
        return "" if deputy.readable(self.anchors) else ", as your role may not read Anchors"
