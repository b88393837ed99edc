"""The affordance table: what each stroke of a tool did to the puck, and how often that could be repeated."""

import functools
import itertools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from peis_components.affordances.tools.behaviours import Move
from peis_components.affordances.tools.sight import Point, ToolScene

MOVED = 0.0127  # metres from which the puck counts as having moved
_ALIKE = math.radians(40)  # between two movements that count as the same
_SAME_PLACE = 0.001
_CELL = 2 * _SAME_PLACE  # the side of the squares by which rows are looked up
_MEMORY = 10  # uses, at which a row's counts are halved. Or a year's successes would hide that the tool has broken.
MOST_ROWS = 2000  # of one tool

_Cell = tuple[str, str, float, float]  # a tool, a stroke and a square


class Try(NamedTuple):
    """One stroke. `offset` is where the puck lay before it, seen from the wrist."""

    tool: str
    stroke: str
    offset: Point
    movement: Point

    @classmethod
    def seen(cls, before: ToolScene, move: Move, after: ToolScene) -> "Try | None":
        """Return None if there was no stroke, or if something was hidden, as that is not the same as lying still."""
        wrist = move.wrist or before.wrist
        if not (move.stroke and wrist and before.tool and before.puck and after.puck):
            return None
        return cls(before.tool, move.stroke, _less(before.puck, wrist), _less(after.puck, before.puck))


@dataclass
class Affordance:
    """A row of the table."""

    stroke: str
    offset: Point
    movement: Point
    used: int = 1
    succeeded: int = 1

    @property
    def probability(self) -> float:
        """The replication probability."""
        return self.succeeded / self.used


@dataclass
class AffordanceTable:
    """For each tool that was tried, `rows` has its affordances and `tries` the number of its strokes."""

    rows: dict[str, list[Affordance]] = field(default_factory=dict)
    tries: dict[str, int] = field(default_factory=dict)

    def without(self, tool: str) -> "AffordanceTable":
        others = [each for each in self.rows if each != tool]
        return AffordanceTable({each: self.rows[each] for each in others}, {each: self.tries[each] for each in others})

    def learn(self, tried: Try) -> None:
        """A stroke from the place of a row tests that row. Any other makes a new one, if it moved the puck."""
        rows = self.rows.setdefault(tried.tool, [])
        self.tries[tried.tool] = self.tries.get(tried.tool, 0) + 1
        has_moved = math.hypot(*tried.movement) >= MOVED
        tested = [row for row in self._near(tried) if math.dist(row.offset, tried.offset) <= _SAME_PLACE]
        for row in tested:
            if row.used >= _MEMORY:
                row.used, row.succeeded = row.used // 2, round(row.succeeded / 2)
            row.used += 1
            row.succeeded += has_moved and _angle(row.movement, tried.movement) <= _ALIKE
        if has_moved and not tested:
            if len(rows) >= MOST_ROWS:
                self._drop(tried.tool, min(rows, key=lambda row: (row.probability, row.used)))
            rows.append(row := Affordance(tried.stroke, tried.offset, tried.movement))
            self._cells.setdefault(_cell(tried.tool, row), []).append(row)

    @functools.cached_property
    def _cells(self) -> dict[_Cell, list[Affordance]]:
        cells: dict[_Cell, list[Affordance]] = {}
        for tool, rows in self.rows.items():
            for row in rows:
                cells.setdefault(_cell(tool, row), []).append(row)
        return cells

    def _near(self, tried: Try) -> list[Affordance]:
        tool, stroke, x, y = _cell(tried.tool, tried)
        around = itertools.product([tool], [stroke], (x - 1, x, x + 1), (y - 1, y, y + 1))
        return [row for cell in set(around) for row in self._cells.get(cell, ())]

    def _drop(self, tool: str, row: Affordance) -> None:
        cell = _cell(tool, row)
        self._cells[cell].remove(row)
        if not self._cells[cell]:
            del self._cells[cell]
        self.rows[tool].remove(row)


def _cell(tool: str, each: Try | Affordance) -> _Cell:
    return tool, each.stroke, each.offset[0] // _CELL, each.offset[1] // _CELL


def _less(one: Point, other: Point) -> Point:
    return one[0] - other[0], one[1] - other[1]


def _angle(one: Point, other: Point) -> float:
    return abs(math.remainder(math.atan2(*one) - math.atan2(*other), math.tau))
