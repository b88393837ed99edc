"""What a hand does in relation to each thing on a table, as the responses of Gaussian receptive fields."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from peis_components.people.intentions.track import Array, Motion, Track

MOST_THINGS = 100
GAP = 1.0  # seconds without a frame after which it starts afresh
_WINDOW = 0.33
_TOP_SPEED = 6.0  # metres a second
_STILL = 0.02
_SURELY = 2.5  # standard errors by which a speed must differ from none
_TOUCHING = 0.05  # metres from the hand's middle to a thing's edge

# The centres of each quantity's fields. No feature depends on the table's axes, or on how fast the hand is.
MOTIONS: dict[str, Sequence[float]] = {
    "bearing": [0, 12, 30, 60, 100, 140, 180],  # degrees between the hand's motion and the way to the thing
    "outward": [0, 60, 120, 180],  # and between that motion and the way out from the body
    "follows": [0, 0.3, 0.6, 1],  # the share of the hand's velocity that the thing has
    "shifts": [0, 0.5, 1],  # how surely the thing moves at all
}
STATES: dict[str, Sequence[float]] = {
    "gap": [0.03, 0.1],  # metres to the thing's edge
    "clearance": [0, 0.06, 0.15],  # metres by which the straight way to it misses the other things
}


@dataclass(frozen=True)
class Frame:
    """A table from above, in seconds and metres. `body` is where the person is, and each thing is x, y and a radius."""

    time: float
    hand: Sequence[float]
    body: Sequence[float]
    things: Mapping[str, Sequence[float]]

    def known(self) -> "Frame | None":
        """Return it in plain numbers, without the things whose place is unknown. Return None if anything else is."""
        if len(self.things) > MOST_THINGS:
            raise ValueError(f"there are {len(self.things)} things, of at most {MOST_THINGS}")
        if len(self.hand) != 2 or len(self.body) != 2 or any(len(each) != 3 for each in self.things.values()):
            raise ValueError("the hand and the body are each [x, y], and a thing is [x, y, radius]")
        if not (math.isfinite(self.time) and _are_places(*self.hand, *self.body)):
            return None
        things = {name: [*map(float, each)] for name, each in self.things.items() if _are_places(*each)}
        return Frame(float(self.time), [*map(float, self.hand)], [*map(float, self.body)], things)


def _are_places(*metres: float) -> bool:
    """Some trackers report NaN for what they have lost, and some a huge number."""
    return all(abs(each) <= 1e6 for each in metres)


class Features(NamedTuple):
    """The arrays have a row for each of `things`."""

    time: float
    things: list[str]
    moving: float  # how surely the hand moves, from 0 to 1
    noise: float  # metres by which its places scatter
    motions: Array
    states: Array
    touching: Array


def fields(values: Any, centres: Sequence[float]) -> Array:
    """Return each value's response in each field, from 0 to 1. A field reaches as far as its neighbours' centres."""
    index = np.interp(values, centres, range(len(centres)))
    responses = np.exp(-(((index[..., None] - np.arange(len(centres))) / 0.45) ** 2) / 2)
    return np.asarray(responses / responses.sum(axis=-1, keepdims=True))


def responses(values: Mapping[str, Any], centres: Mapping[str, Sequence[float]]) -> Array:
    return np.concatenate([fields(values[name], centres[name]) for name in centres], axis=-1)


class Tabletop:
    """Follows a hand and some things from frame to frame."""

    def __init__(self) -> None:
        self._hand = Track(_WINDOW, GAP, _TOP_SPEED)
        self._things: dict[str, Track] = {}

    def add(self, frame: Frame) -> Features | None:
        """Return None while the hand's motion is not known."""
        if not (known := frame.known()):
            return None
        self._things = {name: self._things.get(name) or Track(_WINDOW, GAP, _TOP_SPEED) for name in known.things}
        self._hand.add(known.time, known.hand)
        for name, track in self._things.items():
            track.add(known.time, known.things[name][:2])
        if not (hand := self._hand.motion()):
            return None
        things = {name: motion for name, track in self._things.items() if (motion := track.motion())}
        return _features(hand, np.array(known.body), things, np.array([known.things[name][2] for name in things]))


def _features(hand: Motion, body: Array, things: dict[str, Motion], radii: Array) -> Features:
    towards = np.reshape([each.place for each in things.values()], (-1, 2)) - hand.place
    velocities = np.reshape([each.velocity for each in things.values()], (-1, 2))
    gaps = np.linalg.norm(towards, axis=1) - radii
    values = {
        "bearing": _degrees(hand.velocity, towards),
        "outward": np.full(len(things), _degrees(hand.velocity, hand.place - body)),
        "follows": velocities @ hand.velocity / max(hand.speed, _STILL) ** 2,
        "shifts": [_moving(each) for each in things.values()],
        "gap": gaps,
        "clearance": _clearances(towards, radii),
    }
    moving = _moving(hand)
    motions, states = responses(values, MOTIONS), responses(values, STATES)
    return Features(hand.time, list(things), moving, hand.noise, motions, states, touching(gaps))


def touching(gaps: Any) -> Array:
    """Return how surely the hand is at things whose edges are some metres from its middle."""
    return np.asarray(expit(8 * (1 - gaps / _TOUCHING)))


def _moving(motion: Motion) -> float:
    return float(expit(6 * (motion.speed / max(_STILL, _SURELY * motion.error) - 1)))


def _degrees(one: Array, others: Array) -> Array:
    return np.asarray(np.degrees(np.abs(np.arctan2(others @ [-one[1], one[0]], others @ one))))


def _clearances(towards: Array, radii: Array) -> Array:
    """Only what lies between the hand and a thing can be in its way."""
    along = towards @ towards.T / np.maximum((towards**2).sum(axis=1), 1e-9)[:, None]
    misses = np.linalg.norm(towards[None] - along[..., None] * towards[:, None], axis=2) - radii
    is_between = (along > 0) & (along < 1) & ~np.eye(len(towards), dtype=bool)
    return np.asarray(np.where(is_between, misses, 1).min(axis=1, initial=1))
