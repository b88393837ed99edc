"""Plans routes on a navigability map, whichever way it was grounded, and steers along them."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.draw import polygon
from skimage.graph import MCP_Geometric

from peis_components.localisation.pose import Pose, wrap

Array = NDArray[Any]
Point = Sequence[float] | Array

OBSTACLE, TOUCHING, UNKNOWN = 100, 99, -1
FARTHEST = 30.0  # metres to a goal
_MARGIN = 1.0  # metres of unknown floor around what is known
_CLEARANCE = 1.2  # cells, for the map's coarseness
_ESCAPE = 0.3  # metres in which a robot that is too near something may move all the same
_BESIDE = 0.4
_AHEAD = 0.25


def inflated(cells: Array, radius: float) -> Array:
    """Mark where a round robot, with its radius in cells, would touch an obstacle."""
    if not (cells == OBSTACLE).any():
        return cells
    gaps = ndimage.distance_transform_edt(cells != OBSTACLE)
    return np.where((gaps > 0) & (gaps <= radius + _CLEARANCE), TOUCHING, cells).astype(np.int8)


def footprint(anchor: dict[str, Any], margin: float = 0) -> Array:
    centre = Pose(anchor["place"][0], anchor["place"][1], anchor["heading"])
    half = np.divide(anchor["size"][:2], 2) + margin
    return centre.placed(half * [(1, 1), (1, -1), (-1, -1), (-1, 1)])


@dataclass
class Route:
    points: Array
    cost: float  # in metres of clear floor


class Floor:
    """A map, grown to hold the robot and its goal."""

    def __init__(self, map: dict[str, Any], *places: Point) -> None:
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

    def _index(self, points: Any) -> Any:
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
        return float(ndimage.distance_transform_edt(self._cells != OBSTACLE)[self._index(points)].min() * self._cell)

    def confine(self, rooms: Sequence[Any]) -> None:
        """Take what is in no room, nor between two, to be wall until it is seen to be free."""
        if rooms:
            indoors = np.zeros(self._cells.shape, bool)
            for outline in rooms:
                indoors[self._inside(outline)] = True
            self._is_outside = ~ndimage.binary_closing(indoors, np.ones((7, 7))) & (self._cells != 0)

    def route(self, start: Point, goal: Point, closed: Sequence[Any] = ()) -> Route | None:
        """It may lead over unknown floor, at a price, which the robot sees as it nears.

        `closed` are outlines to keep out of, or to leave.
        """
        here, there = self._index(start), self._index(goal)
        is_free = (self._cells < TOUCHING) & ~self._is_outside
        costs = np.where(self._cells == UNKNOWN, 2.5, 1.0)
        costs += 3 * np.exp(-ndimage.distance_transform_edt(is_free) * self._cell / 0.1)  # keep to the middle
        for outline in closed:
            area = np.zeros_like(is_free)
            area[self._inside(outline)] = True
            costs[area] = 10 if area[here] else np.inf
        x, y = np.ogrid[: len(costs), : costs.shape[1]]
        may_leave = (self._cells == TOUCHING) & (np.hypot(x - here[0], y - here[1]) * self._cell < _ESCAPE)
        costs[~is_free] = np.where(may_leave, costs + 30, np.inf)[~is_free]
        costs[here] = 1
        if self._cells[there] >= TOUCHING and is_free.any():  # beside it will do
            gaps = np.where(is_free, np.hypot(x - there[0], y - there[1]), np.inf)
            if gaps.min() * self._cell < _BESIDE:
                there = np.unravel_index(gaps.argmin(), gaps.shape)
        search = MCP_Geometric(costs)
        totals, _ = search.find_costs([here], [there])
        cost = totals[there]
        if not np.isfinite(cost):
            return None
        return Route(self._corner + (np.array(search.traceback(there)) + 0.5) * self._cell, cost * self._cell)


def steer(pose: Pose, points: Array, speed: float) -> tuple[float, float]:
    """Return a linear and an angular velocity towards a point a little way along."""
    away = np.linalg.norm(points - pose[:2], axis=1)
    nearest = int(away.argmin())
    beyond = np.flatnonzero(away[nearest:] > _AHEAD)
    x, y = points[nearest + beyond[0]] if len(beyond) else points[-1]
    error = wrap(math.atan2(y - pose.y, x - pose.x) - pose.heading)
    linear = min(speed * math.cos(error), 1.5 * away[-1] + 0.05) if abs(error) < 0.5 else 0.0
    return float(linear), max(-2.0, min(2.0, 2.5 * error))
