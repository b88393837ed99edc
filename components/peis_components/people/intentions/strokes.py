"""Cuts a hand's track into strokes, each of which is one movement from a stop to the next.

A hand gathers and loses speed smoothly. So a stroke's first and last moments are lost in the noise, but its middle
tells when they were. Each guess at a stroke's start, length and style has a Kalman filter of its own, and the guesses
are weighed by how well they foresee the next place. Places are complex numbers, as both axes share their variances.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from peis_components.people.intentions.track import Array

LONGEST = 3.0  # seconds that a stroke may take
_LENGTHS = np.geomspace(0.25, LONGEST, 24)
_USUAL = np.exp(-((np.log(_LENGTHS) / 0.6) ** 2) / 2)
# Speed over time, as beta distributions: with the least jerk, with an early peak, and nearly even.
_STYLES = np.array([(3, 3), (2.2, 3.2), (1.2, 1.2)])
_COMMON = np.array([0.6, 0.3, 0.1])
_HABIT = 0.95  # the chance that a stroke takes its style from the one before
_STRIDE = 0.2  # metres that a stroke usually covers
_BEND = 0.1  # the variance of a stroke's course, as a share of its squared stride
_DRIFT = 0.005  # metres that a hand at rest strays in a second
_FINEST = 0.001  # metres to which a place is trusted, at best
_REST = 0.7  # seconds for which a rest is expected to last
_AT_ONCE = 0.2  # the share of strokes that another follows with no rest
_WILD, _WILDER = 0.02, 25  # the share of places that are far off, and how many times the variance they have
_UNLIKELY = 0.2  # the probability under which a stroke is not taken to be the latest
_SPACING = 0.02  # seconds between two guesses at a start, at least
_GUESSES = 500
_RECALLED = 6  # strokes

_GUESS = np.dtype(
    [
        ("weight", float),
        ("spans", float, (_RECALLED, 2)),  # the start and the end of each stroke, the latest first
        ("style", int),
        ("done", float),  # the share of the latest stroke's way
        ("place", complex),
        ("stride", complex),  # from the start to the end, if the hand keeps its course
        ("place_variance", float),
        ("covariance", float),
        ("stride_variance", float),
    ]
)


class Stroke(NamedTuple):
    start: float
    end: float  # which may be yet to come


class Aim(NamedTuple):
    place: complex
    variance: float  # along each axis


class Strokes:
    def __init__(self, time: float, place: complex) -> None:
        """The hand may be at rest at first, or in the middle of a stroke."""
        self.time = self._guessed_at = time
        rests = [(share, [time - 2, time - 1], style, 1, place, 0, 1e-4, 0, 0) for style, share in enumerate(_COMMON)]
        self._guesses = np.array(rests, _GUESS)
        for ago in (0, 0.15, 0.3):
            self._begin(time - ago, 0.2, self._guesses[: len(rests)])
        self._guesses["done"] = self._done_by(time)

    def add(self, time: float, place: complex, noise: float) -> None:
        """`noise` is the standard error of the place."""
        if time - self._guessed_at >= _SPACING:
            rested = time - self._guesses["spans"][:, 0, 1]
            seconds = time - self._guessed_at
            chances = np.where(rested < seconds, _AT_ONCE, -np.expm1(-seconds / _REST)) * (rested >= 0)
            self._begin((time + self._guessed_at) / 2, chances, self._guesses)
            self._guessed_at = time
        self._foresee(time)
        self._correct(place, max(noise, _FINEST) ** 2)
        weights = self._guesses["weight"]
        weights /= weights.sum()
        if len(weights) > _GUESSES:
            self._guesses = self._guesses.take(np.argpartition(-weights, _GUESSES)[:_GUESSES])

    def at(self, time: float) -> tuple[float, Stroke]:
        """Return the probability that the hand was in a stroke at a recent time, and that stroke."""
        spans, weights = self._guesses["spans"], self._guesses["weight"]
        guesses, strokes = np.nonzero((spans[..., 0] <= time) & (time < spans[..., 1]))
        if not (chance := weights[guesses].sum()):
            return 0, Stroke(time, time)
        since = weights[guesses] @ (spans[guesses, strokes] - time) / chance
        return float(min(1, chance / weights.sum())), Stroke(*(time + since))

    def aim(self, time: float) -> Aim | None:
        """Return where the stroke of a recent time will end, or None if another has followed it."""
        start, end = self._guesses["spans"][:, 0].T
        guesses = self._guesses[(start <= time) & (time < end)]
        if (total := guesses["weight"].sum()) < _UNLIKELY:
            return None
        weights, left = guesses["weight"] / total, 1 - guesses["done"]
        ends = guesses["place"] + left * guesses["stride"]
        variances = left**2 * (guesses["stride_variance"] + _BEND * left * abs(guesses["stride"]) ** 2 / 3)
        mean = weights @ ends
        return Aim(mean, weights @ (variances + abs(ends - mean) ** 2 / 2))

    def _begin(self, time: float, chances: Array | float, guesses: Array) -> None:
        """Move some weight from the guesses in which the hand rests to new ones, in which it starts."""
        moved = chances * guesses["weight"]
        if not moved.sum():
            return
        guesses["weight"] -= moved
        last = guesses[moved.argmax()]
        styles = _HABIT * np.bincount(guesses["style"], moved, len(_STYLES)) + (1 - _HABIT) * moved.sum() * _COMMON
        new = np.zeros(len(_STYLES) * len(_LENGTHS), _GUESS)
        new["weight"] = np.outer(styles, _USUAL / _USUAL.sum()).ravel()
        new["style"] = np.arange(len(new)) // len(_LENGTHS)
        new["spans"][:, 1:] = np.minimum(last["spans"][:-1], [np.inf, time])
        new["spans"][:, 0, 0], new["spans"][:, 0, 1] = time, time + np.resize(_LENGTHS, len(new))
        new["place"], new["place_variance"] = last["place"], last["place_variance"]
        new["stride_variance"] = _STRIDE**2
        self._guesses = np.concatenate([self._guesses, new])

    def _done_by(self, time: float) -> Array:
        starts, ends = self._guesses["spans"][:, 0].T
        return np.asarray(betainc(*_STYLES[self._guesses["style"]].T, np.clip((time - starts) / (ends - starts), 0, 1)))

    def _foresee(self, time: float) -> None:
        guesses = self._guesses
        step = self._done_by(time) - guesses["done"]
        guesses["done"] += step
        guesses["stride_variance"] += _BEND * step * abs(guesses["stride"]) ** 2
        guesses["place"] += step * guesses["stride"]
        guesses["place_variance"] += step * (2 * guesses["covariance"] + step * guesses["stride_variance"])
        guesses["place_variance"] += _DRIFT**2 * (time - self.time)
        guesses["covariance"] += step * guesses["stride_variance"]
        self.time = time

    def _correct(self, place: complex, noise: float) -> None:
        guesses = self._guesses
        miss = place - guesses["place"]
        variances = guesses["place_variance"] + np.array([[noise], [_WILDER * noise]])
        logs = np.log([[1 - _WILD], [_WILD]] / variances) - abs(miss) ** 2 / variances / 2
        fits = np.exp(np.maximum(logs - logs.max(), -50))
        gain = (fits / variances).sum(axis=0) / fits.sum(axis=0)
        guesses["weight"] *= fits.sum(axis=0)
        guesses["place"] += gain * guesses["place_variance"] * miss
        guesses["stride"] += gain * guesses["covariance"] * miss
        guesses["stride_variance"] -= gain * guesses["covariance"] ** 2
        guesses["covariance"] *= 1 - gain * guesses["place_variance"]
        guesses["place_variance"] *= 1 - gain * guesses["place_variance"]
