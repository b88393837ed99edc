"""Keeps percepts as anchors over time, and matches them with what things say of themselves. It needs no ecology."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Metres = Annotated[float, Meta(ge=-1e6, le=1e6)]
Length = Annotated[float, Meta(gt=0, le=1e3)]
Level = Annotated[float, Meta(ge=0, le=255)]

# The standard errors of three colour channels and three log sizes: of one look, and what no number of looks removes.
_NOISE = np.array([14, 14, 14, 0.06, 0.06, 0.06])
_BIAS = np.array([8, 8, 8, 0.03, 0.03, 0.03])
_WRONG_SHAPE = 0.03
_PLACE = 0.3  # metres by which a thing may be off from where it says it is
_MOVED = -6.0  # the log odds that it is somewhere else altogether
_STRANGER = -10.0  # the log likelihood at which an object is as likely to be no thing that we know
_MARGIN = math.log(50)  # odds of 50 to 1
_LOOKS = 30  # that an anchor averages over
_MOST = 1000


class Representation(Struct, frozen=True, forbid_unknown_fields=True):
    """What a thing looks like. Its `size` is length, breadth and height, and its colour RGB."""

    shape: str
    colour: tuple[Level, Level, Level]
    size: tuple[Length, Length, Length]
    place: tuple[Metres, Metres] | None = None

    def look(self) -> NDArray[np.float64]:
        return np.array([*self.colour, *np.log([*sorted(self.size[:2]), self.size[2]])])


class Percept(Struct, frozen=True):
    shape: str
    colour: tuple[Level, Level, Level]
    size: tuple[Length, Length, Length]
    place: tuple[Metres, Metres]
    heading: Metres = 0  # of its length

    def look(self) -> NDArray[np.float64]:
        return Representation(self.shape, self.colour, self.size).look()


@dataclass(eq=False)
class Anchor:
    id: int
    latest: Percept
    look: NDArray[np.float64]
    first_place: tuple[float, float]
    seen_at: float
    looks: int = 0
    shapes: dict[str, float] = field(default_factory=dict)
    observers: set[str] = field(default_factory=set)

    def update(self, percept: Percept, observer: str, now: float) -> None:
        self.looks += 1
        self.look += (percept.look() - self.look) / min(self.looks, _LOOKS)
        self.shapes[percept.shape] = self.shapes.get(percept.shape, 0) + 1
        self.latest, self.seen_at = percept, now
        self.observers.add(observer)

    def likelihood(self, thing: Representation) -> float:
        errors = (self.look - thing.look()) / np.sqrt(_BIAS**2 + _NOISE**2 / min(self.looks, _LOOKS))
        other_shape = 1 - self.shapes.get(thing.shape, 0) / self.looks
        total = -(errors**2).sum() / 2 + math.log(_WRONG_SHAPE) * min(self.looks, 4) * max(0, 2 * other_shape - 1)
        if thing.place:
            away = min(math.dist(thing.place, each) for each in (self.first_place, self.latest.place))
            total += max(_MOVED, -((away / _PLACE) ** 2) / 2)
        return float(total)


@dataclass
class Match:
    thing: str | None
    candidates: list[str]  # the likeliest first

    @property
    def state(self) -> str:
        return "matched" if self.thing else "ambiguous" if self.candidates else "unknown"


class Anchors:
    def __init__(self, memory: float = 600, gate: float = 0.6) -> None:
        self.anchors: list[Anchor] = []
        self._memory = memory
        self._gate = gate  # metres that an object may move between two looks
        self._ids = itertools.count(1)

    def _forget(self, now: float) -> None:
        kept = [each for each in self.anchors if now - each.seen_at < self._memory]
        self.anchors = sorted(kept, key=lambda each: -each.seen_at)[:_MOST]

    def observe(self, percepts: Sequence[Percept], observer: str, now: float) -> None:
        """Take all that one observer sees at one moment. An anchor that it does not see lasts for `memory` seconds."""
        self._forget(now)
        assigned: dict[int, Anchor] = {}
        if percepts and self.anchors:
            places, looks = np.array([each.place for each in percepts]), np.array([each.look() for each in percepts])
            away = np.linalg.norm(places[:, None] - [each.latest.place for each in self.anchors], axis=2) / self._gate
            unlike = (((looks[:, None] - [each.look for each in self.anchors]) / _NOISE) ** 2).mean(axis=2) / 25
            costs = np.where((away < 1) & (unlike < 1), away**2 + unlike, 1e3)
            pairs = zip(*linear_sum_assignment(costs), strict=True)
            assigned = {row: self.anchors[column] for row, column in pairs if costs[row, column] < 1e3}
        for index, percept in enumerate(percepts):
            if index not in assigned:
                assigned[index] = Anchor(next(self._ids), percept, percept.look(), percept.place, now)
                self.anchors.append(assigned[index])
            assigned[index].update(percept, observer, now)

    def match(self, things: Mapping[str, Representation]) -> dict[Anchor, Match]:
        """Find the likeliest one-to-one pairing. A pair counts only if every pairing without it is far less likely."""
        names = list(things)
        scores = [[anchor.likelihood(thing) for thing in things.values()] for anchor in self.anchors]
        gains = np.maximum(np.reshape(scores, (len(self.anchors), len(names))) - _STRANGER, 0)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        best, sure = gains[rows, columns].sum(), {}
        for row, column in zip(rows, columns, strict=True):
            if gains[row, column] > _MARGIN:
                without = gains.copy()
                without[row, column] = 0
                if best - without[linear_sum_assignment(without, maximize=True)].sum() > _MARGIN:
                    sure[row] = column
        gains[:, list(sure.values())] = 0
        matches = {}
        for row, (anchor, own) in enumerate(zip(self.anchors, gains, strict=True)):
            likely = [names[column] for column in np.argsort(-own) if own[column] > max(0, own.max() - _MARGIN)]
            matches[anchor] = Match(names[sure[row]], [names[sure[row]]]) if row in sure else Match(None, likely)
        return matches

    def described(self, things: Mapping[str, Representation], now: float) -> list[dict[str, Any]]:
        self._forget(now)
        return [
            {
                "id": anchor.id,
                "shape": max(anchor.shapes, key=anchor.shapes.__getitem__),
                "colour": anchor.look[:3].round().tolist(),
                "size": np.exp(anchor.look[[4, 3, 5] if anchor.latest.size[0] >= anchor.latest.size[1] else [3, 4, 5]])
                .round(3)
                .tolist(),
                "place": anchor.latest.place,
                "heading": anchor.latest.heading,
                "looks": anchor.looks,
                "unseen_for": round(now - anchor.seen_at, 1),
                "observers": sorted(anchor.observers),
                "state": match.state,
                "thing": match.thing,
                "candidates": match.candidates,
            }
            for anchor, match in self.match(things).items()
        ]
