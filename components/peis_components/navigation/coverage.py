"""Maps a floor from laser scans and steers a round robot over all of it. It starts with no map."""

import heapq
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peis_components.localisation.pose import Pose, wrap
from peis_components.navigation.grid import CELL, SIZE, OccupancyGrid

LANE = 4  # cells between waypoints

Waypoint = tuple[int, int]  # a cell
_DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))
_MOVED = 0.6  # metres from its last waypoint, at which another task or a person has taken it elsewhere
_PATIENCE = 40  # control steps in which a waypoint must be reached


class Coverage:
    """Visits every waypoint of a lattice that the robot fits on, nearest first and straight on where it can."""

    def __init__(self, start: Pose, radius: float, speed: float) -> None:
        self._grid = OccupancyGrid(start)
        self._radius, self.speed = radius, speed
        clearance = (radius + 0.03) / CELL
        offsets = np.arange(-math.ceil(clearance), math.ceil(clearance) + 1)
        self._disc = np.hypot(offsets[:, None], offsets) <= clearance
        self._at: Waypoint = (SIZE // 2, SIZE // 2)
        self._visited = {self._at}
        self._shunned: set[Waypoint] = set()
        self._route: list[Waypoint] = []
        self._steps = 0
        self._scans = 0

    @property
    def area(self) -> float:
        return len(self._visited) * (LANE * CELL) ** 2

    def map(self) -> dict[str, Any]:
        return self._grid.known()

    def route(self) -> NDArray[np.float64]:
        return np.array([self._grid.place(each) for each in (self._at, *self._route)])

    def covered(self) -> dict[str, Any]:
        """Return a square around each visited waypoint, as a value of the type CleanedArea."""
        visited = np.array(list(self._visited))
        columns, rows = ((visited - visited.min(axis=0)) // LANE).T
        cells = np.zeros((rows.max() + 1, columns.max() + 1), bool)
        cells[rows, columns] = True
        (x, y), size = self._grid.place(tuple(visited.min(axis=0))), LANE * CELL
        return {"cells": cells, "x": x - size / 2, "y": y - size / 2, "resolution": size}

    def steer(self, pose: Pose, angles: NDArray[Any], ranges: NDArray[Any]) -> tuple[float, float] | None:
        """Return a linear and an angular velocity, or None when no waypoint is left."""
        self._grid.add_scan(pose, angles, ranges, reach=2.0)
        if math.dist(pose[:2], self._grid.place(self._at)) > _MOVED:
            column, row = (LANE * round(int(each) / LANE) for each in self._grid.cells(np.array(pose[:2])))
            self._at, self._route, self._scans = (column, row), [], 0
            self._visited.add(self._at)
        self._scans += 1
        if self._scans < 3:
            return 0.0, 0.0
        self._steps += 1
        if self._route and math.dist(pose[:2], self._grid.place(self._route[0])) < 0.07:
            self._at = self._route.pop(0)
            self._visited.add(self._at)
            self._steps = 0
        if self._route and self._steps > _PATIENCE:
            self._shunned.add(self._route[0])
        if not (self._route and self._is_open(self._at, self._route[0])):
            self._route, self._steps = self._search(pose.heading), 0
        if not self._route:
            return None

        x, y = self._grid.place(self._route[0])
        error = wrap(math.atan2(y - pose.y, x - pose.x) - pose.heading)
        # The scan has the last word, since the pose and so the map may have drifted.
        seen = np.isfinite(ranges)
        ahead, aside = ranges[seen] * np.cos(angles[seen]), ranges[seen] * np.sin(angles[seen])
        in_path = (ahead > 0) & (np.abs(aside) < self._radius + 0.01)
        gaps = ahead[in_path] - np.sqrt((self._radius + 0.01) ** 2 - aside[in_path] ** 2)
        room = gaps.min(initial=math.inf) - 0.01
        if room < 0.01 and abs(error) < 0.2:
            self._steps += _PATIENCE // 4
        linear = min(self.speed * math.cos(error), 2.5 * max(0.0, room)) if abs(error) < 0.5 else 0.0
        return float(linear), max(-2.5, min(2.5, 3.5 * error))

    def _is_open(self, here: Waypoint, there: Waypoint) -> bool:
        between = (here[0] + there[0]) // 2, (here[1] + there[1]) // 2
        if there in self._shunned:
            return False
        # Where the robot has been, it fits, whatever a drifted map says: so it is never walled in.
        if here in self._visited and there in self._visited:
            return True
        return self._grid.is_clear(there, self._disc) and self._grid.is_clear(between, self._disc)

    def _search(self, heading: float) -> list[Waypoint]:
        facing = round(heading / (math.pi / 2)) % 4
        queue: list[tuple[float, Waypoint, int, Waypoint]] = [(0, self._at, facing, self._at)]
        came_from: dict[Waypoint, Waypoint] = {}
        while queue:
            cost, here, facing, before = heapq.heappop(queue)
            if here in came_from:
                continue
            came_from[here] = before
            if here not in self._visited:
                route = [here]
                while came_from[route[-1]] != self._at:
                    route.append(came_from[route[-1]])
                return route[::-1]
            for direction, (dx, dy) in enumerate(_DIRECTIONS):
                there = here[0] + LANE * dx, here[1] + LANE * dy
                if there not in came_from and self._is_open(here, there):
                    heapq.heappush(queue, (cost + 1 + 0.6 * (direction != facing), there, direction, here))
        return []
