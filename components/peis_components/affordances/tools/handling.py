"""The components that drive the arm: one babbles with each tool, and one brings the puck to the goal."""

import asyncio
import math
import secrets
from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

import peis
from peis_components.affordances.manipulator import perform
from peis_components.affordances.predictor import Predictors, Question
from peis_components.affordances.tools.babbling import SPAN, TRIES, aside, babble
from peis_components.affordances.tools.behaviours import STROKES, Move, Reach
from peis_components.affordances.tools.choice import MOST_MOVES, best_tool, greedy, look_ahead
from peis_components.affordances.tools.predictor import as_episode, as_rows
from peis_components.affordances.tools.sight import Goal, Point, ToolScene
from peis_components.affordances.tools.table import MOVED, Try

_TO_SEE = 15.0  # seconds for a frame from after a move
_LATE = 0.3  # by which a camera's frames may be older than they say
_BLIND_MOVES = 30  # in a row, after which babbling stops
_APART = 0.05  # metres between the camera's wrist and the arm's, from which the calibration must be wrong
_AGAIN = 1.0  # seconds between two looks for a change


class _Arm(Struct):
    reach: Reach
    tools: list[str]  # in the hand, or in the rack


class _Handler(peis.Component):
    at: str = "table"

    arm = peis.Input("ToolArm", at="<at>")
    scene = peis.Input(ToolScene, at="<at>")
    tables = peis.Inputs("ToolTable", at="<at>", at_most=1)
    uses = ["<at>-arm-control"]

    async def _begin(self) -> None:
        self._predictors = Predictors(self.tables)
        self._stream, self._count = secrets.token_hex(8), 0
        self._seen = await self._look(None)

    @property
    def _arm(self) -> _Arm:
        if not (t := self.arm.latest):
            raise peis.Error(f"it has nothing from {self.arm.source}")
        return msgspec.convert(t.value, _Arm)

    @property
    def _tries(self) -> dict[str, int]:
        return next((dict(t.value["tries"]) for t in self.tables.latest.values()), {})

    async def _look(self, since: float | None) -> ToolScene:
        """Wait for a scene from after a time of the camera's clock, or else from after now."""
        now = asyncio.get_running_loop().time
        began = now()
        try:
            async with asyncio.timeout(_TO_SEE):
                while True:
                    t = await anext(self.scene)
                    scene: ToolScene = t.value
                    if now() - t.age >= began + _LATE if since is None else scene.time >= since:
                        return scene
        except TimeoutError:
            raise peis.Error(f"{self.scene.source} has shown nothing new for {_TO_SEE:g} s") from None

    async def _grasp(self, tool: str) -> None:
        if self._seen.tool != tool:
            self._seen = await self._look((await perform(self.arm, "grasp", tool=tool)).until)
        if self._seen.tool != tool:
            raise peis.Error(f"it has grasped the {tool}, but does not see its colour. Check the tracker's `tools`.")

    async def _make(self, move: Move) -> Try | None:
        """Return what a stroke did, once the table has learned that."""
        before = self._seen
        if move.wrist:
            done = await perform(self.arm, "position", place=move.wrist)
        if move.stroke:
            done = await perform(self.arm, "slide", by=STROKES[move.stroke])
        self._seen = await self._look(done.until)
        felt = move.felt(before, self._seen)
        if felt.wrist and not self._agrees(felt.wrist):
            await self._await_calibration(felt.wrist)
            return None
        self._seen = felt
        if tried := Try.seen(before, move, felt):
            self._count += 1
            await self._predictors.teach(as_episode(tried, self._stream, self._count))
        return tried

    def _agrees(self, wrist: Point) -> bool:
        return not self._seen.wrist or math.dist(self._seen.wrist, wrist) < _APART

    async def _await_calibration(self, wrist: Point) -> None:
        sent, seen = (np.round(each or (), 2).tolist() for each in (wrist, self._seen.wrist))
        await self._wait(
            f"the camera to agree with the arm: the wrist was sent to {sent}, but is seen at {seen}."
            " Check the camera's calibration and the wrist's colour",
            lambda: self._seen.wrist and self._agrees(wrist),
        )

    async def _wait(self, what: str, has_come: Callable[[], object]) -> None:
        while not has_come():
            self.waiting_for = what
            await asyncio.sleep(_AGAIN)
            self._seen = await self._look(None)
        self.waiting_for = ""


class Babbler(_Handler):
    """The table counts the tries, so babbling goes on where it was cut short, and leaves known tools alone."""

    tries: Annotated[int, Meta(ge=1, le=5000)] = TRIES
    span: Annotated[float, Meta(gt=0, le=3)] = SPAN
    seed: Annotated[int, Meta(ge=0)] = 0

    done = peis.Output("Babbling", at="<at>")

    async def run(self) -> None:
        self.done.put(False)
        await self._begin()
        while tool := next((each for each in self._arm.tools if self._tries.get(each, 0) < self.tries), None):
            await self._babble(tool, self._tries.get(tool, 0))
            await self._wait("the table to count its tries", lambda: tool in self._tries)
        self.done.put(True)

    async def _babble(self, tool: str, tried: int) -> None:
        await self._grasp(tool)
        self.log.info("babbling with the %s", tool)
        random, blind = np.random.default_rng([self.seed, tried, *tool.encode()]), 0
        while tried < self.tries:
            if await self._make(babble(self._seen, self._arm.reach, random, self.span)):
                tried, blind = tried + 1, 0
            else:
                blind += 1
            if blind >= _BLIND_MOVES:
                await self._wait("a sight of the puck, the wrist and the tool", self._sees_all)
                blind = 0

    def _sees_all(self) -> bool:
        return bool(self._seen.puck and self._seen.wrist and self._seen.tool)


class ToolUser(_Handler):
    """It chooses anew after each move, so it changes its tool if another comes to promise more."""

    method: Literal["look-ahead", "greedy"] = "look-ahead"
    moves: Annotated[int, Meta(ge=1)] = MOST_MOVES

    done = peis.Output("Fetching", at="<at>")

    async def run(self) -> None:
        self.done.put(False)
        await self._begin()
        self._made = 0
        while True:
            puck, goal = self._seen.puck, self._seen.goal
            if not (puck and goal):
                await self._wait("a sight of the puck and the goal", lambda: self._seen.puck and self._seen.goal)
            elif goal.holds(puck):
                self.done.put(True)
                return
            elif self._made >= self.moves:
                await self._rest(f"help: {self.moves} moves have not brought the puck to the goal")
            else:
                await self._advance(puck, goal)

    async def _advance(self, puck: Point, goal: Goal) -> None:
        arm = self._arm
        answers = await self._predictors.ask([{"tool": tool} for tool in arm.tools], Question())
        rows = dict(zip(arm.tools, map(as_rows, answers), strict=True))
        plans = {tool: await self.blocking(look_ahead, rows[tool], puck, goal, arm.reach) for tool in rows}
        tool = best_tool(plans, self._seen.tool)
        worths = {name: plan.worth if plan else None for name, plan in plans.items()}
        self.me.put("choice", {"tool": tool, "worths": worths, "moves": self._made})
        move = None
        if tool and self.method == "greedy":
            move = greedy(rows[tool], puck, self._seen.wrist, goal, arm.reach)
        elif tool and (plan := plans[tool]):
            move = plan.move
        if not (tool and move):
            untried = "" if any(rows.values()) else ". It has learned of none yet: run a task that wants Babbling"
            await self._rest(f"a tool that affords the goal{untried}")
        elif tool != self._seen.tool:
            self.log.info("taking the %s", tool)
            await self._grasp(tool)
        else:
            await self._make(move)
            self._made += 1
            if not self._seen.puck:
                await self._make(aside(arm.reach, np.random.default_rng(self._made)))

    async def _rest(self, what: str) -> None:
        """Wait until the puck or the goal is moved, or there is more to work with."""
        puck, known = self._seen.puck, self._known()

        def has_changed() -> bool:
            is_moved = puck and self._seen.puck and math.dist(puck, self._seen.puck) >= MOVED
            return bool(is_moved) or self._known() != known

        await self._wait(what, has_changed)
        self._made = 0

    def _known(self) -> tuple[Any, ...]:
        return self._seen.goal, self._arm.tools, self._tries
