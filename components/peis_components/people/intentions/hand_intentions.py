"""Says what a tracked hand is doing, and to which anchored thing. It learns each action by being shown."""

import asyncio
import heapq
import math
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

import peis
from peis_components.people.intentions.demonstration import Demonstration
from peis_components.people.intentions.destination import time_of
from peis_components.people.intentions.features import Frame
from peis_components.people.intentions.hand_model import Example, HandModel
from peis_components.people.intentions.hand_watcher import HINDSIGHT, MOST_HINDSIGHT, HandWatcher, Intention
from peis_components.people.intentions.storage import load, save
from peis_components.perception.anchoring.percepts import Percept, Place

_REACH = 1.5  # metres from the body
_NEAREST = 20  # things
_PATIENCE = 8.0  # seconds for a demonstration, which is less than a call waits by default


class _Anchor(Percept, frozen=True, kw_only=True):
    id: int
    thing: str | None = None


class _Anchors(msgspec.Struct):
    anchors: list[_Anchor]


class HandIntentions(peis.Component):
    hand: str
    body: Place
    model: Path
    hindsight: Annotated[float, Meta(ge=0, le=MOST_HINDSIGHT)] = HINDSIGHT

    position = peis.Input("Position", of="<hand>", max_age=1)
    anchors = peis.Input("Anchors")
    intention = peis.Output("Intention", of="<hand>")
    doing = peis.Output("Doing", of="<hand>")

    def setup(self) -> None:
        if not self.model.parent.is_dir():
            raise peis.Invalid(f"there is no folder {self.model.parent} for the model")
        self._adopt(None)
        self._things: dict[str, tuple[float, float, float]] | None = None  # None while it does not run
        self._lesson: tuple[Demonstration, asyncio.Future[list[Frame]]] | None = None
        self._teaching = asyncio.Lock()

    def _adopt(self, model: HandModel | None) -> None:
        self._learned = model
        self._watcher = HandWatcher(model, self.hindsight) if model else None

    async def _open(self) -> None:
        """The file is read once, since `run` starts again whenever the hand comes back into view."""
        if not self._learned and self.model.exists():
            try:
                self._adopt(await self.blocking(load, self.model))
            except (ValueError, OSError) as error:
                raise peis.Invalid(str(error)) from None

    async def run(self) -> None:
        await self._open()
        self._adopt(self._learned)
        self._things = {}
        self._said: str | None = None
        try:
            async for port, t in self.updates():
                if port is self.anchors:
                    self._things = self._within_reach(t.value)
                else:
                    self._see(Frame(time_of(t), (t.value["x"], t.value["y"]), self.body, self._things), t)
        finally:
            self._things = None

    def _within_reach(self, value: Any) -> dict[str, tuple[float, float, float]]:
        try:
            anchors = msgspec.convert(value, _Anchors).anchors
        except msgspec.ValidationError as error:
            self.log.debug("ignoring misshapen anchors: %s", error)
            return {}
        return {
            each.thing or f"{each.shape} {each.id}": (*each.place, sum(each.size[:2]) / 4)
            for each in heapq.nsmallest(_NEAREST, anchors, key=lambda each: math.dist(each.place, self.body))
            if math.dist(each.place, self.body) <= _REACH
        }

    def _see(self, frame: Frame, cause: peis.Tuple) -> None:
        if self._lesson:
            demonstration, shown = self._lesson
            if not shown.done() and (frames := demonstration.add(frame)):
                shown.set_result(frames)
        self.waiting_for = "" if self._watcher else f"examples: call {self.name}/show"
        self._tell(self._watcher.add(frame) if self._watcher else None, frame.time, cause)

    def _tell(self, intention: Intention | None, now: float, cause: peis.Tuple) -> None:
        if intention is None:
            self._said = None
            self.intention.delete()
            self.doing.delete()
            return
        age = cause.age + max(0, now - intention.time)
        self.intention.put(intention._asdict(), age=age)
        doing = f"{intention.action} {intention.target}" if intention.action else "rest"
        if doing != self._said:
            self._said = doing
            self.doing.put(doing, age=age)

    @peis.action
    async def show(self, action: str, target: str) -> dict[str, int]:
        """Learn from the hand's next movement. Return how many examples it then has of each action."""
        if self._things is None:
            raise peis.Refused("it is not watching the hand: that must be in view, and a task must want its Intention")
        if target not in self._things:
            raise peis.Refused(f'it sees no "{target}". Within reach are: {", ".join(self._things) or "none"}.')
        if self._teaching.locked():
            raise peis.Refused("it is being shown another example")
        async with self._teaching:
            self._lesson = Demonstration(), asyncio.get_running_loop().create_future()
            try:
                frames = await asyncio.wait_for(self._lesson[1], _PATIENCE)
            except TimeoutError:
                raise peis.Refused(f"the hand did not move and come to rest within {_PATIENCE:g} s") from None
            finally:
                self._lesson = None
            return await self._learn([*self._examples(), Example(action, target, frames)])

    @peis.action
    async def undo(self) -> dict[str, int]:
        """Forget the last example. Return how many are left of each action."""
        async with self._teaching:
            await self._open()
            if not self._examples():
                raise peis.Refused("it has no example")
            return await self._learn(self._examples()[:-1])

    def _examples(self) -> list[Example]:
        return self._learned.examples_ if self._learned else []

    async def _learn(self, examples: list[Example]) -> dict[str, int]:
        if not examples:
            self.model.unlink(missing_ok=True)
            self._adopt(None)
            return {}
        try:
            model = await self.blocking(HandModel().fit, examples)
            await self.blocking(save, model, self.model)
        except (ValueError, OSError) as error:
            raise peis.Refused(str(error)) from None
        self._adopt(model)
        return {action: sum(each.action == action for each in examples) for action in model.actions}
