"""The shortest ways through a home's doorways, to spots all over its rooms."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from peis_components.home.rooms import gap, outline_of, point_in
from peis_components.people.intentions.track import Array

MOST_ROOMS = 100
_WALL = 0.35  # metres from a doorway to each room that it joins
_SPOTS = 4  # along each side of a room


class FloorPlan:
    """With no `doorways`, people are taken to pass wherever two rooms meet."""

    def __init__(self, rooms: Mapping[str, Any], doorways: Sequence[Sequence[float]] = ()) -> None:
        if not 0 < len(rooms) <= MOST_ROOMS:
            raise ValueError(f"there are {len(rooms)} rooms, and it takes 1 to {MOST_ROOMS}")
        self.outlines = {name: _checked(name, corners) for name, corners in rooms.items()}
        doors = [self._doorway(*each) for each in doorways] or list(self._openings())
        spots = [(place, name) for name, outline in self.outlines.items() for place in _spots_in(outline)]
        self._doors = np.reshape([place for place, _ in doors], (-1, 2))
        self._joins = [pair for _, pair in doors]
        self._exits = {name: [i for i, pair in enumerate(self._joins) if name in pair] for name in rooms}
        self.spots = np.array([place for place, _ in spots])
        self.spot_rooms = np.array([name for _, name in spots])
        self._distances, self._onward = self._search()

    def _doorway(self, x: float, y: float) -> tuple[Sequence[float], tuple[str, str]]:
        gaps = {name: gap(outline, x, y) for name, outline in self.outlines.items()}
        near = sorted((name for name in gaps if gaps[name] <= _WALL), key=gaps.__getitem__)
        if len(near) < 2:
            touches = f"only {near[0]}" if near else "no room"
            raise ValueError(f"the doorway at {x:g}, {y:g} touches {touches}. List only those between two rooms.")
        return (x, y), (near[0], near[1])

    def _openings(self) -> Iterator[tuple[Sequence[float], tuple[str, str]]]:
        bounds = {name: (np.min(each, axis=0), np.max(each, axis=0)) for name, each in self.outlines.items()}
        for pair in itertools.combinations(self.outlines, 2):
            smaller, larger = sorted(pair, key=lambda name: math.dist(*bounds[name]))
            (low, high), (other_low, other_high) = bounds[smaller], bounds[larger]
            if (low - other_high).max() > _WALL or (other_low - high).max() > _WALL:
                continue
            for start, end in itertools.pairwise([*self.outlines[smaller], self.outlines[smaller][0]]):
                count = min(8, math.ceil(math.dist(start, end)))
                for x, y in np.linspace(start, end, 2 * count + 1)[1::2]:
                    if gap(self.outlines[larger], x, y) <= _WALL:
                        yield (x, y), pair

    def _search(self) -> tuple[Array, Array]:
        """Return for each spot and doorway the metres between them, and the next doorway on the way to the spot."""
        doors, places = len(self._doors), np.concatenate([self._doors, self.spots])
        edges = {
            (int(start), end)
            for room, exits in self._exits.items()
            for start in (*exits, *(doors + np.flatnonzero(self.spot_rooms == room)))
            for end in exits
        }
        starts, ends = np.array(sorted(edges), np.int32).reshape(-1, 2).T
        lengths = np.linalg.norm(places[starts] - places[ends], axis=1) + 1e-6
        graph = csr_array((lengths, (starts, ends)), shape=(len(places), len(places)))
        distances, onward = dijkstra(graph, indices=np.arange(doors, len(places)), return_predecessors=True)
        return distances[:, :doors].copy(), onward[:, :doors].copy()

    def room_of(self, place: Array, before: str | None) -> str | None:
        """Noise does not carry someone through a wall: they leave a room by a doorway, or when they are well out."""
        x, y = place
        out_by = gap(self.outlines[before], x, y) if before else math.inf
        if before and not out_by:
            return before
        gaps = {name: gap(outline, x, y) for name, outline in self.outlines.items()}
        room = min(gaps, key=gaps.__getitem__)
        if before and out_by < 2 * _WALL:
            between = [self._doors[each] for each in self._exits[before] if room in self._joins[each]]
            if all(math.dist(place, each) > 1 for each in between):
                return before
        return room if gaps[room] <= _WALL else None

    def ways(self, place: Array, room: str, reach: float) -> dict[int, tuple[Array, list[str]]]:
        """Return the first metres of the way to each spot that has one: its corners, and the room of each leg."""
        exits, ways = self._exits[room], {}
        totals = self._distances[:, exits] + np.linalg.norm(self._doors[exits] - place, axis=1)
        is_here, is_reached = self.spot_rooms == room, np.isfinite(totals).any(axis=1)
        firsts = np.take(exits, totals.argmin(axis=1)).tolist() if exits else []
        start, doors, goals = place.tolist(), self._doors.tolist(), self.spots.tolist()  # lists are quicker to walk
        for spot in np.flatnonzero(is_here | is_reached).tolist():
            corners, rooms, length = [start], [room], 0.0
            door = len(doors) if is_here[spot] else firsts[spot]  # a number past the doorways stands for the spot
            while door < len(doors) and length < reach:
                length += math.dist(corners[-1], doors[door])
                corners.append(doors[door])
                one, other = self._joins[door]
                rooms.append(other if rooms[-1] == one else one)
                door = self._onward[spot, door]
            if length < reach:
                corners.append(goals[spot])
            ways[spot] = np.array(corners), rooms[: len(corners) - 1]
        return ways


def _checked(name: str, corners: Any) -> list[tuple[float, float]]:
    points = np.array(corners, float)
    if points.ndim != 2 or points.shape[0] < 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise ValueError(f'the room "{name}" needs two or more corners, each [x, y]')
    return outline_of([(x, y) for x, y in points.tolist()])


def _spots_in(outline: list[tuple[float, float]]) -> list[tuple[float, float]]:
    xs, ys = np.linspace(np.min(outline, axis=0), np.max(outline, axis=0), 2 * _SPOTS + 1)[1::2].T
    return [(x, y) for x in xs for y in ys if not gap(outline, x, y)] or [point_in(outline)]
