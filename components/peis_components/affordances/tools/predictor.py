"""The affordance table as a predictor, and how its tries and rows pass as episodes and forecasts."""

import asyncio
import math
from collections.abc import Iterable

import msgspec
from msgspec import Struct

import peis
from peis_components.affordances.episodes import Channels, Episode
from peis_components.affordances.predictor import Forecast, Predictor, Question
from peis_components.affordances.tools.behaviours import STROKES
from peis_components.affordances.tools.memory import TableMemory
from peis_components.affordances.tools.table import Affordance, AffordanceTable, Try
from peis_components.affordances.triples import fits

ACT = "Moving"
_NEAR = 0.03  # metres from a row's place, within which it tells what a stroke will do
_MOST_TOOLS = 50
_REDRAWN = 1.0  # seconds between two copies of the rows for people


class _Setting(Struct):
    tool: str
    x: float
    y: float


class _Movement(Struct):
    dx: float
    dy: float


def as_episode(tried: Try, stream: str, number: int) -> Episode:
    setting, movement = _Setting(tried.tool, *tried.offset), _Movement(*tried.movement)
    return Episode(stream, number, tried.stroke, msgspec.to_builtins(setting), msgspec.to_builtins(movement))


def as_rows(forecasts: Iterable[Forecast]) -> list[Affordance]:
    return [
        Affordance(
            each.behaviour,
            (each.cue["x"], each.cue["y"]),
            (each.effect["dx"], each.effect["dy"]),
            used=each.episodes,
            succeeded=round(each.probability * each.episodes),
        )
        for each in forecasts
        if each.act == ACT and each.probability is not None
    ]


def _as_try(episode: Episode) -> Try:
    if episode.action not in STROKES:
        raise peis.Refused(f'there is no stroke "{episode.action}", only {", ".join(STROKES)}')
    try:
        setting, movement = msgspec.convert(episode.object, _Setting), msgspec.convert(episode.effect, _Movement)
    except msgspec.ValidationError as error:
        raise peis.Refused(f"an episode's object must have tool, x and y, and its effect dx and dy: {error}") from None
    if not all(abs(each) <= 3 for each in (setting.x, setting.y, movement.dx, movement.dy)):
        raise peis.Refused("x, y, dx and dy must be in metres, and at most 3")
    return Try(setting.tool, episode.action, (setting.x, setting.y), (movement.dx, movement.dy))


def _learn(table: AffordanceTable, episodes: Iterable[Episode]) -> None:
    for episode in episodes:
        table.learn(_as_try(episode))


def _forecasts(row: Affordance, question: Question) -> list[Forecast]:
    (x, y), (dx, dy) = row.offset, row.movement
    effect = {"dx": dx, "dy": dy, "distance": math.hypot(dx, dy)}
    moving = Forecast(
        act=ACT,
        behaviour=row.stroke,
        probability=row.probability,
        why=f"it moved the puck that way in {row.succeeded} of {row.used} tries",
        cue={"x": x, "y": y},
        effect=effect,
        episodes=row.used,
        is_learned=True,
    )
    met = {name: fits(outcome, effect) for name, outcome in question.goals.items()}
    goals = [
        msgspec.structs.replace(moving, act=name, outcome=question.goals[name], probability=row.probability * is_met)
        for name, is_met in met.items()
        if is_met is not None
    ]
    return [moving, *goals]


class ToolTable(Predictor):
    at: str = "table"

    predictor = peis.Output("ToolTable", at="<at>")

    def setup(self) -> None:
        self._memory: TableMemory | None = None
        self._table = AffordanceTable()
        self._lock = asyncio.Lock()
        self._changed = asyncio.Event()

    async def run(self) -> None:
        async with self._lock:
            await self._recalled()
            self._publish()
        while await self._changed.wait():
            self._changed.clear()
            self.me.put("rows", {tool: msgspec.to_builtins(rows) for tool, rows in self._table.rows.items()})
            await asyncio.sleep(_REDRAWN)

    async def answer(self, things: list[Channels], question: Question) -> list[list[Forecast]]:
        async with self._lock:  # it may be asked before it has read what it saved
            await self._recalled()
        return await super().answer(things, question)

    def foresee(self, thing: Channels, question: Question) -> list[Forecast]:
        """With the puck's `x` and `y`, go by each stroke's nearest row. With only a `tool`, give all of its rows."""
        rows = list(self._table.rows.get(str(thing.get("tool")), ()))
        if "x" in thing and "y" in thing:
            gaps = [(math.dist(row.offset, (thing["x"], thing["y"])), row) for row in rows]
            farthest_first = sorted(gaps, key=lambda each: -each[0])
            rows = list({row.stroke: row for gap, row in farthest_first if gap <= _NEAR}.values())
        return [each for row in rows for each in _forecasts(row, question)]

    @peis.action
    async def record(self, episode: Episode) -> None:
        """Learn from one stroke."""
        tried = _as_try(episode)
        async with self._lock:
            memory = await self._recalled()
            if tried.tool not in self._table.tries and len(self._table.tries) >= _MOST_TOOLS:
                raise peis.Refused(f"it knows {_MOST_TOOLS} tools, which is the most. `forget` makes room.")
            self._memory = None  # if we are cut short, what is saved is what we know
            if await memory.add(episode, self._table):
                self._table.learn(tried)
            self._memory = memory
            self._publish()

    @peis.action
    async def forget(self, tool: str | None = None) -> None:
        """Discard what was learned of one tool, or of all."""
        async with self._lock:
            memory = await self._recalled()
            if tool is not None and tool not in self._table.tries:
                raise peis.Refused(f'it knows no tool "{tool}", only {", ".join(self._table.tries) or "none"}')
            self._memory = None
            await memory.replace(AffordanceTable() if tool is None else self._table.without(tool))
            await self._recalled()
            self._publish()

    async def _recalled(self) -> TableMemory:
        if self._memory is None:
            memory = TableMemory(self.me)
            table, episodes = await memory.recall()
            await self.blocking(_learn, table, episodes)
            self._table, self._memory = table, memory
        return self._memory

    def _publish(self) -> None:
        self.predictor.put({"learns": True, "tries": dict(self._table.tries)})
        self._changed.set()
