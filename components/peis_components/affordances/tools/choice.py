"""Which affordance to use next: the paper's greedy choice, and a plan of several moves."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from peis_components.affordances.tools.behaviours import STROKES, Move, Reach
from peis_components.affordances.tools.sight import Goal, Point
from peis_components.affordances.tools.table import Affordance

MOST_MOVES = 50  # after which the robot gives up
_CELL = 0.015  # metres
_DETOUR = 0.24  # how far a plan may take the puck outside the rectangle between it and the goal
_SCATTER = 0.015  # of the puck round where it is expected
_DISCOUNT = 0.93  # for each move
_HARMLESS = 0.8  # the chance that a move which fails leaves the puck no worse off
_SAME_PART = 0.04  # metres between two places at one part of a tool
_CLEAR = 0.01  # and between the tool and a puck on which it will not come down
_HOPELESS = 0.02  # a plan's worth


class Plan(NamedTuple):
    move: Move  # the first
    worth: float  # the chance of getting to the goal, less a discount for each move


def greedy(
    rows: Sequence[Affordance], puck: Point, wrist: Point | None, goal: Goal, reach: Reach, share: float = 0.2
) -> Move | None:
    """Of the share of trusted rows that bring the puck nearest to the goal, take the one that is nearest to hand."""
    trusted = [row for row in rows if row.probability > 0.5]
    if not trusted:
        return None
    offsets, movements, strokes = _columns(trusted)
    possible = np.flatnonzero(reach.allows(puck - offsets, strokes))
    if not len(possible):
        return None
    distances = np.linalg.norm(puck + movements - goal.centre, axis=1)
    best = sorted(possible, key=distances.__getitem__)[: max(1, math.ceil(share * len(possible)))]
    chosen = min(best, key=lambda index: math.dist(puck - offsets[index], wrist)) if wrist else best[0]
    return _move(trusted[chosen], puck)


def look_ahead(rows: Sequence[Affordance], puck: Point, goal: Goal, reach: Reach, moves: int = 12) -> Plan | None:
    """Find the surest short way to the goal, or None if there is none within so many moves.

    This is value iteration over the puck's place. A place from which no stroke is in reach is worth nothing, so plans
    keep clear of it.
    """
    if not rows:
        return None
    offsets, movements, strokes = _columns(rows)
    farthest = reach.most + np.linalg.norm(offsets + movements, axis=1).max() + _DETOUR
    if max(math.hypot(*puck), math.hypot(*goal.centre)) > farthest:  # which also bounds the grid
        return None
    chances = _chances(rows).astype(np.float32)[:, None, None]

    # The grid has the puck in the middle of a cell.
    way = np.subtract(goal.centre, puck)
    first = np.floor((np.minimum(way, 0) - _DETOUR) / _CELL).astype(int)
    last = np.ceil((np.maximum(way, 0) + _DETOUR) / _CELL).astype(int)
    places = puck + _CELL * np.moveaxis(np.mgrid[first[0] : last[0] + 1, first[1] : last[1] + 1], 0, -1)
    here = tuple(-first)
    covered = np.clip(goal.depth(places) / _CELL + 0.5, 0, 1)
    arrived = covered.prod(axis=-1).astype(np.float32)
    arrived[here] = 0  # or it would not be asked
    wrists = places.astype(np.float32) - offsets[:, None, None].astype(np.float32)
    possible = reach.allows(wrists, strokes[:, None, None].astype(np.float32))

    steps = np.rint(movements / _CELL).astype(int)
    border = np.abs(steps).max()
    x, y = (steps + border).T
    worth, worths = arrived, np.zeros(len(rows))
    for _ in range(moves):
        expected = np.pad(gaussian_filter(worth, _SCATTER / _CELL, mode="constant"), border)
        after = sliding_window_view(expected, worth.shape)[x, y]
        after *= chances
        after += (1 - chances) * (_HARMLESS * worth)
        after *= possible
        worths = _DISCOUNT * after[:, *here]
        worth = arrived + (1 - arrived) * _DISCOUNT * after.max(axis=0)
    best = int(worths.argmax())
    return Plan(_move(rows[best], puck), float(worths[best])) if worths[best] > _HOPELESS else None


def best_tool(plans: Mapping[str, Plan | None], held: str | None) -> str | None:
    """Return the tool with the best plan, if any has one. A change of tool costs as much as two moves."""
    worths = {tool: plan.worth * (1 if tool == held else _DISCOUNT**2) for tool, plan in plans.items() if plan}
    return max(worths, key=worths.__getitem__, default=None)


def _chances(rows: Sequence[Affordance]) -> NDArray[Any]:
    """Pool the tests of rows that leave the puck at much the same place beside the wrist.

    Those use the same part of the tool, so that one failure casts doubt on all that a lost part afforded.
    """
    offsets, movements, strokes = _columns(rows)
    ends = offsets + movements - strokes
    used, succeeded = (np.array([getattr(row, count) for row in rows]) - 1 for count in ("used", "succeeded"))
    tested = np.flatnonzero(used)
    likeness = np.exp(cdist(ends, ends[tested], "sqeuclidean") / (-2 * _SAME_PART**2))
    pooled = (1 + likeness @ succeeded[tested]) / (1 + likeness @ used[tested])
    # A puck that went all the way touched the tool from the start, so the tool may come down on it next time.
    lengths = np.linalg.norm(strokes, axis=1)
    along = (movements * strokes).sum(axis=1) / lengths
    clear = np.interp(lengths - along, [0, _CLEAR], [0.5, 1])
    # One that did not go the stroke's way was not pushed: the tool slipped off its top.
    return np.where(along > _CLEAR / 2, (clear * pooled + succeeded) / (1 + used), 0)


def _columns(rows: Sequence[Affordance]) -> NDArray[Any]:
    return np.array([(row.offset, row.movement, STROKES[row.stroke]) for row in rows]).swapaxes(0, 1)


def _move(row: Affordance, puck: Point) -> Move:
    return Move((puck[0] - row.offset[0], puck[1] - row.offset[1]), row.stroke)
