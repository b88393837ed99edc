"""Judges a trip that another planner steers, by the ecology's rules. It has no I/O."""

import itertools
import math
from collections.abc import Iterator, Mapping

from peis_components.home.rooms import Outline, gap

Point = tuple[float, float]


_STEP = 0.05  # metres between the points of a route that are tried
_UNPLANNED = 0.2  # metres that it may go before its route is known
_JITTER = 0.05  # metres by which a pose, or the start of a route on a grid, may be off
_SILENCE = 1.5  # seconds without a pose, while a rule binds it
_LONG_SILENCE = 10.0
_LAP = 0.5  # seconds over which a speed is measured
_LAPS = 3  # in a row, as a localiser's pose may jump and a base needs time to slow down


def _intrudes(room: float, most: float, radius: float) -> bool:
    """A robot that is too near a closed area, or in it, may leave. `most` is the most room that it has had so far."""
    return room < min(radius, most - _JITTER) or room == 0 < most


class Trip:
    def __init__(self, radius: float) -> None:
        self._radius = radius
        self.place: Point | None = None
        self._start: Point | None = None
        self._heard: float | None = None
        self._route: list[Point] | None = None
        self._cleared: set[str] = set()  # the closed areas that this route has been held against
        self._farthest: dict[str, float] = {}  # that the robot has been from each
        self._lap: tuple[float, Point] | None = None
        self._speeds: list[float] = []
        self._limit = math.inf

    def note_route(self, points: list[Point]) -> None:
        if points:
            self._route, self._cleared = points, set()

    def note_pose(self, place: Point, time: float, now: float) -> None:
        """`time` is by the robot's clock."""
        self.place, self._start, self._heard = place, self._start or place, now
        if self._lap is None or time < self._lap[0]:
            self._lap = time, place
        elif time >= self._lap[0] + _LAP:
            self._speeds = [*self._speeds[1 - _LAPS :], math.dist(place, self._lap[1]) / (time - self._lap[0])]
            self._lap = time, place

    def silence(self, is_bound: bool, now: float) -> str | None:
        """Ask from when the goal is sent, as the wait for the first pose counts from the first asking."""
        if self._heard is None:
            self._heard = now
        patience = _SILENCE if is_bound else _LONG_SILENCE
        return f"it has not said where it is for {patience:g} s" if now > self._heard + patience else None

    def breach(self, closed: Mapping[str, Outline], limit: float) -> str | None:
        """Say which rule it breaks or is about to. `closed` has each outline under the reason that it is closed."""
        if limit != self._limit:
            self._limit, self._speeds = limit, []
        if len(self._speeds) == _LAPS and min(self._speeds) > 1.2 * limit + 0.02:
            return f"it drives at {min(self._speeds):.2f} m/s, and the rules allow {limit:g}"
        self._cleared &= closed.keys()
        self._farthest = {reason: self._farthest.get(reason, 0) for reason in closed}
        return next(filter(None, itertools.starmap(self._trespass, closed.items())), None)

    def _trespass(self, reason: str, outline: Outline) -> str | None:
        if self.place:
            room = gap(outline, *self.place)
            if _intrudes(room, self._farthest[reason], self._radius - _JITTER):
                return f"it has strayed, and {reason}"
            self._farthest[reason] = max(room, self._farthest[reason])
        if self._route is None:
            has_gone = self.place and self._start and math.dist(self.place, self._start) > _UNPLANNED
            return f"it drives without showing its route, and {reason}" if has_gone else None
        if reason not in self._cleared:
            rooms = [gap(outline, *point) for point in self._ahead(self._route)]
            if any(map(_intrudes, rooms, itertools.accumulate(rooms, max), itertools.repeat(self._radius))):
                return f"its route leads through or too near a place that is closed: {reason}"
            self._cleared.add(reason)
        return None

    def _ahead(self, route: list[Point]) -> Iterator[Point]:
        points = [route[0]]
        for (ax, ay), (bx, by) in itertools.pairwise(route):
            steps = max(1, min(2000, round(math.hypot(bx - ax, by - ay) / _STEP)))
            points += [(ax + (bx - ax) * n / steps, ay + (by - ay) * n / steps) for n in range(1, steps + 1)]
        here = self.place or route[0]
        yield from points[min(range(len(points)), key=lambda at: math.dist(points[at], here)) :]
