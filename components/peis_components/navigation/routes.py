"""Plans routes on a navigability map, whichever way it was grounded."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage
from skimage.draw import polygon
from skimage.graph import MCP_Geometric

from peis_components.localisation.pose import Pose
from peis_components.navigation.grid import OBSTACLE, TOUCHING, UNKNOWN, Array, grown, inflated

Point = Sequence[float] | Array

FARTHEST = 30.0  # metres to a goal
_MARGIN = 1.0  # metres of unknown floor around what is known
_ESCAPE = 0.3  # metres in which a robot that is too near something may move all the same
_BESIDE = 0.4
_NEARBY = 1.5  # metres around the robot in which it first looks for the nearest of many goals


def footprint(anchor: dict[str, Any], margin: float = 0) -> Array:
    centre = Pose(anchor["place"][0], anchor["place"][1], anchor["heading"])
    half = np.divide(anchor["size"][:2], 2) + margin
    return centre.placed(half * [(1, 1), (1, -1), (-1, -1), (-1, 1)])


@dataclass
class Route:
    points: Array
    cost: float  # in metres of clear floor


class Floor:
    """A map, grown to hold the robot and its goal. `closed` are outlines to keep out of, or to leave."""

    def __init__(self, map: dict[str, Any], *places: Point, closed: Iterable[Any] = ()) -> None:
        self._cell = map["resolution"]
        self._radius = map.get("radius", 0)
        corner = np.array([map["x"], map["y"]])
        shape = np.array(map["cells"].shape[::-1])
        cells = (np.array(places) - corner) / self._cell
        before = np.ceil(_MARGIN / self._cell - np.minimum(cells.min(axis=0), 0)).astype(int)
        after = np.ceil(_MARGIN / self._cell + np.maximum(cells.max(axis=0) - shape, 0)).astype(int)
        self._cells = np.pad(map["cells"].T, list(zip(before, after, strict=True)), constant_values=UNKNOWN)
        self._corner = corner - before * self._cell
        self._is_outside = np.zeros(self._cells.shape, bool)
        if self._radius:  # what was cut off at the map's edge
            self._cells = inflated(self._cells, self._radius / self._cell)
        self._is_closed = np.zeros(self._cells.shape, bool)
        self._is_open = np.ones(self._cells.shape, bool)  # clear of the closed areas, with the robot's whole body
        self._is_leavable = np.zeros(self._cells.shape, bool)
        for outline in closed:
            self._close(outline, places[0])

    def _close(self, outline: Any, start: Point) -> None:
        area = np.zeros(self._cells.shape, bool)
        area[self._inside(outline)] = True
        around = grown(area, self._radius / self._cell + 0.5)
        self._is_open &= ~around
        if area[self.index(start)]:
            self._is_leavable |= around
        else:
            self._is_closed |= area

    @property
    def is_clear(self) -> Array:
        """Where the robot is known to fit, and may be."""
        return np.asarray(self._fits & self._is_open)

    @property
    def _fits(self) -> Array:
        return np.asarray((self._cells >= 0) & (self._cells < TOUCHING))

    def place(self, cells: Any) -> Array:
        return np.asarray(self._corner + (np.array(cells) + 0.5) * self._cell)

    def index(self, points: Any) -> Any:
        cells = np.floor((np.array(points) - self._corner) / self._cell).astype(int)
        return tuple(np.clip(cells, 0, np.array(self._cells.shape) - 1).T)

    def _inside(self, outline: Any) -> Any:
        return polygon(*((np.array(outline) - self._corner) / self._cell - 0.5).T, self._cells.shape)

    def without(self, outlines: Sequence[Array]) -> "Floor":
        """Return it as it would be with these things gone."""
        cleared = copy.copy(self)
        cells = np.where(self._cells == TOUCHING, UNKNOWN, self._cells).astype(np.int8)
        for outline in outlines:
            cells[self._inside(outline)] = 0
        cleared._cells = inflated(cells, self._radius / self._cell)
        return cleared

    def room_along(self, points: Array) -> float:
        """Return how near some points come to an obstacle."""
        return float(ndimage.distance_transform_edt(self._cells != OBSTACLE)[self.index(points)].min() * self._cell)

    def confine(self, rooms: Sequence[Any]) -> None:
        """Take what is in no room, nor between two, to be wall until it is seen to be free."""
        if rooms:
            indoors = np.zeros(self._cells.shape, bool)
            for outline in rooms:
                indoors[self._inside(outline)] = True
            self._is_outside = ~ndimage.binary_closing(indoors, np.ones((7, 7))) & (self._cells != 0)

    def route(self, start: Point, goal: Point) -> Route | None:
        """It may lead over unknown floor, at a price, which the robot sees as it nears."""
        there = self.index(goal)
        is_free = (self._cells < TOUCHING) & ~self._is_outside & (self._is_open | self._is_leavable)
        if not is_free[there] and not self._is_outside[there] and is_free.any():  # beside it will do
            x, y = np.ogrid[: len(is_free), : is_free.shape[1]]
            gaps = np.where(is_free, np.hypot(x - there[0], y - there[1]), np.inf)
            if gaps.min() * self._cell < _BESIDE:
                there = np.unravel_index(gaps.argmin(), gaps.shape)
        is_goal = np.zeros_like(is_free)
        is_goal[there] = True
        return self._search(start, is_goal, is_free, np.inf)

    def route_to_nearest(self, start: Point, is_goal: Array, leaving: bool = False) -> Route | None:
        """It keeps to floor that is known. If it is `leaving`, it may cross a closed area that it starts in."""
        is_clear = self.is_clear | (leaving & self._is_leavable & self._fits)
        nearby = self._search(start, is_goal, is_clear, _NEARBY)
        return nearby or self._search(start, is_goal, is_clear, np.inf)

    def _search(self, start: Point, is_goal: Array, is_free: Array, within: float) -> Route | None:
        cell = np.array(self.index(start))
        low = np.maximum(cell - within / self._cell, 0).astype(int)
        high = np.minimum(cell + within / self._cell, is_free.shape).astype(int)
        window = slice(low[0], high[0]), slice(low[1], high[1])
        here = tuple(cell - low)
        costs = self._costs(window, is_free[window], here)
        ends = np.argwhere(is_goal[window] & np.isfinite(costs))
        if not len(ends):
            return None
        search = MCP_Geometric(costs)
        totals, _ = search.find_costs([here], ends, find_all_ends=False)
        there = tuple(ends[totals[tuple(ends.T)].argmin()])
        if not np.isfinite(totals[there]):
            return None
        return Route(self.place(low + search.traceback(there)), totals[there] * self._cell)

    def _costs(self, window: tuple[slice, slice], is_free: Array, here: tuple[int, ...]) -> Array:
        cells = self._cells[window]
        costs = np.where(cells == UNKNOWN, 2.5, 1.0)
        costs += 3 * np.exp(-ndimage.distance_transform_edt(is_free) * self._cell / 0.1)  # keep to the middle
        costs[self._is_leavable[window]] += 9
        x, y = np.ogrid[: len(costs), : costs.shape[1]]
        may_leave = (cells != OBSTACLE) & (np.hypot(x - here[0], y - here[1]) * self._cell < _ESCAPE)
        costs[~is_free] = np.where(may_leave, costs + 30, np.inf)[~is_free]
        costs[self._is_closed[window]] = np.inf
        costs[here] = 1
        return np.asarray(costs)
