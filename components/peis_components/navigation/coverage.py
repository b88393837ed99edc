"""Maps a floor from laser scans and steers a round robot over all of it. It starts with no map."""

import heapq
import math
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peis_components.localisation.pose import Pose, wrap
from peis_components.navigation.grid import CELL, SIZE, OccupancyGrid
from peis_components.navigation.readings import known_ranges, scan_blindness

LANE = 4  # cells between waypoints

Waypoint = tuple[int, int]  # a cell
_DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))
_MOVED = 0.6  # metres from its last waypoint, at which another task or a person has taken it elsewhere
_PATIENCE = 7.0  # seconds to reach a waypoint, beyond twice what the drive takes
_BLOCKED = 0.7  # seconds for which it faces something that bars the way to a waypoint
_REACH = 2.0  # metres to which a scan is mapped
_FIRST_SCANS = 3  # that make a map to start on


class Coverage:
    """Visits every waypoint of a lattice that the robot fits on, nearest first and straight on where it can."""

    def __init__(self, start: Pose, radius: float, speed: float) -> None:
        self._grid = OccupancyGrid(start)
        self._radius = radius
        self.speed = speed
        self.reach = math.inf  # of the laser
        clearance = (radius + 0.03) / CELL
        offsets = np.arange(-math.ceil(clearance), math.ceil(clearance) + 1)
        self._disc = np.hypot(offsets[:, None], offsets) <= clearance
        self._at: Waypoint = (SIZE // 2, SIZE // 2)
        self._visited = {self._at}
        self._shunned: set[Waypoint] = set()
        self._route: list[Waypoint] = []
        self._scans = 0
        self._steered_at: float | None = None
        self._driven_for = 0.0  # seconds, towards the next waypoint
        self._blocked_for = 0.0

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

    def steer(
        self, pose: Pose, angles: NDArray[Any], ranges: NDArray[Any], now: float | None = None
    ) -> tuple[float, float] | None:
        """Return a linear and an angular velocity, or None when no waypoint is left. `now` is in seconds."""
        now = time.monotonic() if now is None else now
        elapsed = 0 if self._steered_at is None else now - self._steered_at
        self._steered_at = now
        ranges = known_ranges(ranges)
        self._grid.add_scan(pose, angles, ranges, min(_REACH, self.reach))
        if scan_blindness(angles, ranges):
            return 0.0, 0.0
        if math.dist(pose[:2], self._grid.place(self._at)) > _MOVED:
            self._start_again(pose)
        self._scans += 1
        if self._scans < _FIRST_SCANS:
            return 0.0, 0.0
        self._driven_for += elapsed
        self._update_route(pose)
        if not self._route:
            return None

        x, y = self._grid.place(self._route[0])
        error = wrap(math.atan2(y - pose.y, x - pose.x) - pose.heading)
        # The scan has the last word, since the pose and so the map may have drifted.
        room = self._room_ahead(angles, ranges)
        if room < 0.01 and abs(error) < 0.2:
            self._blocked_for += elapsed
        linear = min(self.speed * math.cos(error), 2.5 * max(0.0, room)) if abs(error) < 0.5 else 0.0
        return float(linear), max(-2.5, min(2.5, 3.5 * error))

    def _start_again(self, pose: Pose) -> None:
        column, row = self._grid.cells(np.array(pose[:2]))
        self._at = LANE * round(int(column) / LANE), LANE * round(int(row) / LANE)
        self._visited.add(self._at)
        self._scans = 0
        self._take([])

    def _update_route(self, pose: Pose) -> None:
        if self._route and math.dist(pose[:2], self._grid.place(self._route[0])) < 0.07:
            self._at = self._route[0]
            self._visited.add(self._at)
            self._take(self._route[1:])
        is_late = (self._driven_for - _PATIENCE) * self.speed > 2 * LANE * CELL
        if self._route and (is_late or self._blocked_for > _BLOCKED):
            self._shunned.add(self._route[0])
        if not (self._route and self._is_open(self._at, self._route[0])):
            self._take(self._search(pose.heading))

    def _take(self, route: list[Waypoint]) -> None:
        self._route = route
        self._driven_for = 0.0
        self._blocked_for = 0.0

    def _room_ahead(self, angles: NDArray[Any], ranges: NDArray[Any]) -> float:
        """Return how far it can drive straight on."""
        is_hit = np.isfinite(ranges)
        ahead = ranges[is_hit] * np.cos(angles[is_hit])
        aside = ranges[is_hit] * np.sin(angles[is_hit])
        radius = self._radius + 0.01
        in_path = (ahead > 0) & (np.abs(aside) < radius)
        gaps = ahead[in_path] - np.sqrt(radius**2 - aside[in_path] ** 2)
        return float(gaps.min(initial=self.reach - radius)) - 0.01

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
                    step = 1.0 if direction == facing else 1.6
                    heapq.heappush(queue, (cost + step, there, direction, here))
        return []
