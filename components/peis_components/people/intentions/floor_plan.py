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
        self._places = np.concatenate([self._doors, self.spots])
        self._starts = {name: len(self._places) + number for number, name in enumerate(rooms)}
        self._legs = self._graph()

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

    def _graph(self) -> csr_array:
        """Return the metres to each room's places: from its doorways, and from a start that `_search` moves about."""
        places = np.concatenate([self._places, np.zeros((len(self._starts), 2))])
        is_leg = np.zeros((len(places), len(places)), bool)
        for room, exits in self._exits.items():
            spots = len(self._doors) + np.flatnonzero(self.spot_rooms == room)
            is_leg[np.ix_([*exits, self._starts[room]], [*exits, *spots])] = True
        starts, ends = np.array(is_leg.nonzero(), np.int32)
        return csr_array((_metres(places[starts], places[ends]), (starts, ends)), shape=is_leg.shape)

    def _search(self, place: Array, start: int) -> tuple[Array, Array]:
        """Return the metres to each doorway and spot, and what comes before it on the way."""
        legs = self._legs
        first = slice(*legs.indptr[start : start + 2])
        legs.data[first] = _metres(place, self._places[legs.indices[first]])
        metres, before = dijkstra(legs, indices=start, return_predecessors=True)
        return metres[: len(self._places)], before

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
        metres, before = self._search(place, start := self._starts[room])
        doors, places = len(self._doors), self._places.tolist()  # lists are quicker to walk
        reached = np.flatnonzero(np.isfinite(metres))
        ways = {start: ([place.tolist()], [room], 0.0)}  # each with the room beyond its end, and its length
        for end in reached[metres[reached].argsort()].tolist():
            corners, rooms, length = ways[end] = ways[before.item(end)]
            if length < reach:
                one, other = self._joins[end] if end < doors else (room, room)
                beyond = other if rooms[-1] == one else one
                ways[end] = [*corners, places[end]], [*rooms, beyond], length + math.dist(corners[-1], places[end])
        return {end - doors: (np.array(ways[end][0]), ways[end][1][:-1]) for end in reached[reached >= doors].tolist()}


def _metres(starts: Array, ends: Array) -> Array:
    """A little more, so that of two equal ways the one with fewer corners wins."""
    return np.linalg.norm(ends - starts, axis=1) + 1e-6  # type: ignore[no-any-return]


def _checked(name: str, corners: Any) -> list[tuple[float, float]]:
    points = np.array(corners, float)
    if points.ndim != 2 or points.shape[0] < 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise ValueError(f'the room "{name}" needs two or more corners, each [x, y]')
    return outline_of([(x, y) for x, y in points.tolist()])


def _spots_in(outline: list[tuple[float, float]]) -> list[tuple[float, float]]:
    xs, ys = np.linspace(np.min(outline, axis=0), np.max(outline, axis=0), 2 * _SPOTS + 1)[1::2].T
    return [(x, y) for x in xs for y in ys if not gap(outline, x, y)] or [point_in(outline)]
