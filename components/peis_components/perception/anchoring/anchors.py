"""Keeps percepts as anchors over time, and matches them with what things say of themselves. It needs no ecology."""

import itertools
import math
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.optimize import linear_sum_assignment
from skimage.measure import points_in_poly

from peis_components.perception.anchoring.percepts import Look, Percept, Place, Representation, Tolerances

_MOVED = -6.0  # the log odds that a thing is somewhere else altogether than it says
_STRANGER = -10.0  # the log likelihood at which an object is as likely to be no thing that we know
_MARGIN = math.log(50)  # odds of 50 to 1
_LOOKS = 30  # that an anchor averages over
_MOST = 1000
_UNLIKE = 5  # standard errors, on average over a look, beyond which it is of another object
_UNPAIRED = 1e3
_RECENT = 5  # looks that together can show that an object was swapped for a similar one
_SWAPPED = 60  # the sum of their squared standard errors at which they do
_PLACE_NOISE = 0.1  # metres by which two looks at one object may differ
_PIECE = 0.7  # the share of a piece of furniture's volume below which a look is of a part of it
_EDGE = 0.03  # metres by which an outline may be off
_AROUND = 0.05 * np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)])  # a place is in view if all this is


@dataclass
class _Absence:
    since: float
    misses: int = 0


def _difference(look: Look, is_part: Any, other: Look, is_other_part: Any) -> Look:
    """Subtract looks, or arrays of them. That a part is smaller than something else is no difference."""
    difference = look - other
    sizes = difference[..., 3:]
    sizes[np.where(sizes < 0, np.expand_dims(is_part, -1), np.expand_dims(is_other_part, -1))] = 0
    return difference


def _is_much_smaller(look: Look, other: Look) -> bool:
    return bool((look - other)[3:].sum() < math.log(_PIECE))


class Anchor:
    def __init__(self, id: int, first: Percept, tolerances: Tolerances) -> None:
        self.id = id
        self.latest = first
        self.look = first.look()
        self.looks = 0
        self.seen_at = -math.inf
        self.observers: set[str] = set()
        self.absences: dict[str, _Absence] = {}  # by observer, since anyone last saw it
        self._first_place = first.place
        self._tolerances = tolerances
        self._history: deque[Look] = deque(maxlen=_LOOKS)
        self._shapes: Counter[str] = Counter()
        self._uses: deque[Percept] = deque(maxlen=_LOOKS)  # the looks that said what it serves as

    def update(self, percept: Percept, observer: str, now: float) -> None:
        if self.has_category and _is_much_smaller(percept.look(), self.look):
            percept = replace(percept, partial=True)
        is_leg = self.has_category and percept.partial and not percept.serves  # or a board, or another's
        was_piece = self.latest.partial or (percept.serves and _is_much_smaller(self.look, percept.look()))
        if was_piece and not percept.partial:  # the first look at all of it
            self._history.clear()
            self._shapes.clear()
        if (self.latest.partial or not percept.partial) and not is_leg:
            self._history.append(percept.look())
            if percept.serves:
                self._uses.append(percept)
            else:
                self._shapes[percept.shape] += 1
            self.latest = percept
            self.look = np.mean(self._history, axis=0)
        elif not is_leg and math.dist(percept.place, self.latest.place) > max(self.latest.size[:2]) / 2:
            self.latest = replace(self.latest, place=percept.place)  # the part has moved off it
        self.looks += 1
        self.seen_at = now
        self.observers.add(observer)
        self.absences.clear()

    def miss(self, observer: str, time: float) -> _Absence:
        absence = self.absences.setdefault(observer, _Absence(time))
        absence.since = min(absence.since, time)  # its clock may have started again
        absence.misses += 1
        return absence

    @property
    def has_category(self) -> bool:
        return bool(self._uses)

    @property
    def is_swapped(self) -> bool:
        """One look cannot tell a similar object in the same place from this one, but several can."""
        if len(self._history) < 2 * _RECENT or self.latest.partial:
            return False
        looks = np.array(self._history)
        earlier, recent = looks[:-_RECENT], looks[-_RECENT:]
        # The two may be by different observers, each with its bias.
        variance = 2 * self._tolerances.bias**2 + self._tolerances.noise**2 * (1 / len(earlier) + 1 / len(recent))
        return bool(((recent.mean(axis=0) - earlier.mean(axis=0)) ** 2 / variance).sum() > _SWAPPED)

    def is_displaced_by(self, percept: Percept, slack: float = 0) -> bool:
        """Two objects of a size cannot stand in one place. A much larger one may just hide or carry this one."""
        own, other = min(self.latest.size[:2]), min(percept.size[:2])
        return own / 2 < other < 2 * own and math.dist(self.latest.place, percept.place) < (own + other) / 2 + slack

    def includes(self, part: "Anchor", slack: float = _EDGE) -> bool:
        """Tell whether another anchor is a smaller piece of this object: of its colour, and where it stands."""
        whole, (x, y) = self.latest, np.subtract(part.latest.place, self.latest.place)
        cos, sin = math.cos(whole.heading), math.sin(whole.heading)
        is_inside = (np.abs([x * cos + y * sin, y * cos - x * sin]) < np.divide(whole.size[:2], 2) + slack).all()
        is_alike = math.dist(self.look[:3], part.look[:3]) < _UNLIKE * self._tolerances.colour_noise
        return bool(is_inside and is_alike and part.look[3:].sum() < self.look[3:].sum())

    def has_as_part(self, other: "Anchor") -> bool:
        """What serves as something else, such as a bowl on a table, is no part."""
        return self.includes(other, _PLACE_NOISE + _EDGE) and other._use()["category"] in (
            None,
            self._use()["category"],
        )

    def likelihood(self, thing: Representation) -> float:
        tolerances = self._tolerances
        variance = tolerances.bias**2 + tolerances.noise**2 / len(self._history)
        total = -(_difference(self.look, self.latest.partial, thing.look(), False) ** 2 / variance).sum() / 2
        other_shape = 1 - self._shapes[thing.shape] / max(1, self._shapes.total())
        total += math.log(tolerances.wrong_shape) * min(self._shapes.total(), 4) * max(0, 2 * other_shape - 1)
        if thing.place:
            away = min(math.dist(thing.place, each) for each in (self._first_place, self.latest.place))
            total += max(_MOVED, -((away / tolerances.place) ** 2) / 2)
        return float(total)

    def _use(self) -> dict[str, Any]:
        """Return what it is most often taken for, with the measures and the last front of those looks."""
        if not self._uses:
            return {"category": None, "serves": {}, "front": None}
        category = Counter(each.shape for each in self._uses).most_common(1)[0][0]
        looks = [each for each in reversed(self._uses) if each.shape == category]
        serves = {name: float(np.median([each.serves.get(name, 0) for each in looks])) for name in looks[0].serves}
        front = next((each.front for each in looks if each.front is not None), None)
        return {"category": category, "serves": serves, "front": front}

    def described(self, now: float) -> dict[str, Any]:
        use = self._use()
        shorter, longer, height = np.exp(self.look[3:]).round(3).tolist()
        is_lengthwise = self.latest.size[0] >= self.latest.size[1]
        return {
            "id": self.id,
            "shape": self._shapes.most_common(1)[0][0] if self._shapes else use["category"],
            **use,
            "colour": self.look[:3].round().tolist(),
            "size": [longer, shorter, height] if is_lengthwise else [shorter, longer, height],
            "place": self.latest.place,
            "heading": self.latest.heading,
            "looks": self.looks,
            "unseen_for": round(now - self.seen_at, 1),
            "observers": sorted(self.observers),
        }


@dataclass
class Match:
    thing: str | None
    candidates: list[str]  # the likeliest first

    @property
    def state(self) -> str:
        if self.thing:
            return "matched"
        return "ambiguous" if self.candidates else "unknown"


class Anchors:
    def __init__(
        self,
        memory: float = 600,
        gate: float = 0.6,
        gone_after: float = 1,
        tolerances: Tolerances | None = None,
        misses: int = 5,
    ) -> None:
        self.anchors: list[Anchor] = []
        self.gone: deque[int] = deque(maxlen=100)  # the ids of the last that were seen to have gone
        self._memory = memory
        self._gate = gate  # metres that an object may move between two looks
        self._gone_after = gone_after
        self._misses = misses  # in a row. A detector that misses one look in ten misses five once in 100,000.
        self._tolerances = tolerances or Tolerances()
        self._ids = itertools.count(1)

    def observe(
        self,
        percepts: Sequence[Percept],
        observer: str,
        now: float,
        view: Sequence[Place] | None = None,
        time: float | None = None,
    ) -> None:
        """Take all that one observer sees at one moment, which is `time` by its own clock.

        An anchor that it does not see lasts for `memory` seconds, unless its `view` shows that the object has gone.
        """
        self._forget(now)
        paired = self._pair(percepts)
        if view is not None:
            unseen = [each for each in self.anchors if each not in paired.values()]
            self._note_missing(unseen, percepts, view, observer, now if time is None else time)
        for index, percept in enumerate(percepts):
            anchor = paired.get(index) or self._add(percept)
            anchor.update(percept, observer, now)
            if anchor.is_swapped:
                self._drop(anchor)
                self._add(percept).update(percept, observer, now)
        in_sight = [each for each in self.anchors if each.seen_at == now]
        for part in [each for each in self.anchors if each.latest.partial]:
            if any(each.includes(part) for each in in_sight):
                self.anchors.remove(part)

    def _forget(self, now: float) -> None:
        kept = [each for each in self.anchors if now - each.seen_at < self._memory]
        self.anchors = sorted(kept, key=lambda each: -each.seen_at)[:_MOST]

    def _add(self, percept: Percept) -> Anchor:
        anchor = Anchor(next(self._ids), percept, self._tolerances)
        self.anchors.append(anchor)
        return anchor

    def _drop(self, anchor: Anchor) -> None:
        self.anchors.remove(anchor)
        self.gone.append(anchor.id)

    def _pair(self, percepts: Sequence[Percept]) -> dict[int, Anchor]:
        """Return, by a percept's index, the anchor that it carries on."""
        if not (percepts and self.anchors):
            return {}
        places = np.array([each.place for each in percepts])
        looks = np.array([each.look() for each in percepts])
        away = np.linalg.norm(places[:, None] - [each.latest.place for each in self.anchors], axis=2) / self._gate
        are_parts = np.array([each.partial for each in percepts])[:, None]
        known = np.array([each.look for each in self.anchors]), [each.latest.partial for each in self.anchors]
        errors = _difference(looks[:, None], are_parts, *known) / self._tolerances.noise
        unlike = (errors**2).mean(axis=2) / _UNLIKE**2
        costs = np.where((away < 1) & (unlike < 1), away**2 + unlike, _UNPAIRED)
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        return {row: self.anchors[column] for row, column in pairs if costs[row, column] < _UNPAIRED}

    def _note_missing(
        self, unseen: list[Anchor], percepts: Sequence[Percept], view: Sequence[Place], observer: str, time: float
    ) -> None:
        outline = np.array(view)
        for anchor in unseen:
            is_in_view = points_in_poly(_AROUND + anchor.latest.place, outline).all()
            if not (is_in_view or any(map(anchor.is_displaced_by, percepts))):
                # Glimpses do not add up, as detectors fail at a view's edge. But noise in the place of what has
                # displaced it must not start the count again.
                if not any(anchor.is_displaced_by(each, _PLACE_NOISE) for each in percepts):
                    anchor.absences.pop(observer, None)
                continue
            absence = anchor.miss(observer, time)
            if absence.misses >= self._misses and time - absence.since >= self._gone_after:
                self._drop(anchor)

    def match(self, things: Mapping[str, Representation]) -> dict[Anchor, Match]:
        """Find the likeliest one-to-one pairing. A pair counts only if every pairing without it is far less likely."""
        names = list(things)
        scores = [[anchor.likelihood(thing) for thing in things.values()] for anchor in self.anchors]
        gains = np.maximum(np.reshape(scores, (len(self.anchors), len(names))) - _STRANGER, 0)
        sure = _sure_pairs(gains)
        gains[:, list(sure.values())] = 0
        matches = {}
        for row, (anchor, own) in enumerate(zip(self.anchors, gains, strict=True)):
            if row in sure:
                matches[anchor] = Match(names[sure[row]], [names[sure[row]]])
            else:
                least = max(0, own.max(initial=0) - _MARGIN)
                matches[anchor] = Match(None, [names[column] for column in np.argsort(-own) if own[column] > least])
        return matches

    def described(self, things: Mapping[str, Representation], now: float) -> list[dict[str, Any]]:
        """The legs and boards of furniture are left out, unless they may be a thing that describes itself."""
        self._forget(now)
        furniture = [each for each in self.anchors if each.has_category]
        return [
            anchor.described(now) | {"state": match.state, "thing": match.thing, "candidates": match.candidates}
            for anchor, match in self.match(things).items()
            if match.candidates or not any(each.has_as_part(anchor) for each in furniture)
        ]


def _sure_pairs(gains: Any) -> dict[int, int]:
    rows, columns = linear_sum_assignment(gains, maximize=True)
    best = gains[rows, columns].sum()
    sure = {}
    for row, column in zip(rows, columns, strict=True):
        if gains[row, column] > _MARGIN:
            without = gains.copy()
            without[row, column] = 0
            if best - without[linear_sum_assignment(without, maximize=True)].sum() > _MARGIN:
                sure[row] = column
    return sure
