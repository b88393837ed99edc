"""Where a walking person is heading. People take the shortest way, so each step speaks for the goals that it nears."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from peis_components.people.intentions.floor_plan import FloorPlan
from peis_components.people.intentions.track import Array, Motion, Track

HORIZON = 8.0  # seconds for which ways are foreseen
_WINDOW = 0.6  # seconds, or as many more as it takes to know a velocity
_KNOWN = 0.15  # within this many metres a second
_GAP = 3.0
_TOP_SPEED = 5.0  # metres a second
_SLOWEST = 0.25
_SURELY = 3.5  # standard errors by which a speed must differ from none
_WANDER = 0.18  # radians by which people stray from the shortest way
_THRESHOLD = 0.5  # metres past a doorway in which their direction is still that of crossing it
_AIM = 0.6  # metres along their way at which they aim
_BRAKING = 1.2  # seconds before its end from which a walk slows
_SURE, _DOUBTFUL = 0.6, 0.3  # the probabilities at which an approach starts and ends
_SLACK = 2  # times as far ahead as an approach may recede, since the speed is noisy
_STAYS = 0.5  # the share of walks that end in the room where the walker is


@dataclass
class Way:
    points: Array  # its corners, from where the person is
    rooms: list[str]  # of each leg
    probability: float


@dataclass
class Heading:
    """What is known of a person at one moment. Someone who stands has no `ways`, and a `speed` of 0."""

    place: Array
    room: str | None
    speed: float = 0
    destinations: dict[str, float] = field(default_factory=dict)  # the probability that the walk ends in each room
    ways: list[Way] = field(default_factory=list)

    @property
    def destination(self) -> str | None:
        return max(self.destinations, key=self.destinations.__getitem__, default=None)

    def entering(self, within: float) -> dict[str, float]:
        """Return the probability that they enter each other room within some seconds."""
        chances: defaultdict[str, float] = defaultdict(float)
        for way in self.ways:
            metres = np.linalg.norm(np.diff(way.points, axis=0), axis=1).cumsum()
            entered = {room for room, at in zip(way.rooms[1:], metres, strict=False) if at <= within * self.speed}
            for room in entered - {way.rooms[0]}:
                chances[room] += way.probability
        return dict(chances)

    def approached(self, within: float, before: Collection[str] = ()) -> set[str]:
        """Name the rooms that they are about to enter. One that was named `before` stays so on weaker grounds."""
        sure = {room for room, chance in self.entering(within).items() if chance >= _SURE}
        likely = {room for room, chance in self.entering(_SLACK * within).items() if chance >= _DOUBTFUL}
        return sure | (likely & set(before))


class Walk:
    """Follows one person through `rooms`, each given by its corners. `doorways` are points between two rooms."""

    def __init__(self, rooms: Mapping[str, Any], doorways: Sequence[Sequence[float]] = ()) -> None:
        self._plan = FloorPlan(rooms, doorways)
        self._track = Track(_WINDOW, _GAP, _TOP_SPEED, _KNOWN)
        self._room: str | None = None
        self._entered_at: Array | None = None

    def add(self, time: float, place: Sequence[float]) -> None:
        """Take where they were, in metres, at a time in seconds."""
        self._track.add(time, place)

    def heading(self) -> Heading | None:
        """Return None while there are too few readings to tell."""
        if not (motion := self._track.motion()):
            return None
        place = motion.place_at(self._track.time)
        room = self._plan.room_of(place, self._room)
        if room != self._room:
            self._entered_at = place if self._room else None
        self._room = room
        if room is None or motion.speed < max(_SLOWEST, _SURELY * motion.error):
            return Heading(place, room)
        ways = self._plan.ways(place, room, HORIZON * motion.speed)
        ends = self._plan.spot_rooms[list(ways)]
        inside = math.inf if self._entered_at is None else math.dist(place, self._entered_at)
        variance = _WANDER**2 + (motion.error / motion.speed) ** 2 + math.exp(-((inside / _THRESHOLD) ** 2))
        merged: dict[bytes, tuple[int, Way]] = {}  # the ways to far spots begin alike
        which = [merged.setdefault(each[0].tobytes(), (len(merged), Way(*each, 0)))[0] for each in ways.values()]
        distinct = [way for _, way in merged.values()]
        fits = np.array([_likelihood(way.points, motion, variance) for way in distinct])[which]
        # How they come up to a doorway does not tell where they will turn beyond it.
        leg = np.unique([complex(*way.points[1]) for way in distinct], return_inverse=True)[1][which]
        chances = _priors(ends, room) * (np.bincount(leg, fits) / np.bincount(leg))[leg]
        chances /= chances.sum()
        names, end = np.unique(ends, return_inverse=True)
        destinations = dict(zip(names.tolist(), np.bincount(end, chances).tolist(), strict=True))
        for way, chance in zip(distinct, np.bincount(which, chances).tolist(), strict=True):
            way.probability = chance
        return Heading(place, room, motion.speed, destinations, distinct)


def _priors(ends: Array, room: str) -> Array:
    """All other rooms are equally likely, whatever their size."""
    names, which, counts = np.unique(ends, return_inverse=True, return_counts=True)
    return np.where(ends == room, _STAYS, (1 - _STAYS) / max(1, len(names) - 1)) / counts[which]


def _likelihood(way: Array, motion: Motion, variance: float) -> float:
    """Say how well a motion fits a way: in its direction, and in not being too fast to stop at its end."""
    corners = way.tolist()
    aim, length = corners[-1], 0.0
    for (ax, ay), (bx, by) in itertools.pairwise(corners):
        leg = math.hypot(bx - ax, by - ay)
        if length < _AIM <= length + leg:
            share = (_AIM - length) / leg
            aim = ax + share * (bx - ax), ay + share * (by - ay)
        length += leg
    (x, y), (vx, vy) = corners[0], motion.velocity
    off = math.atan2(aim[1] - y, aim[0] - x) - math.atan2(vy, vx)
    return math.exp((math.cos(off) - 1) / variance) * min(1, length / (_BRAKING * motion.speed) + 0.01) ** 2
