"""Finds a hand's actions, and their targets, in a stream of frames that nobody has cut up."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from peis_components.people.intentions.features import GAP, Features, Frame, Tabletop
from peis_components.people.intentions.hand_model import HandModel
from peis_components.people.intentions.track import Array

MOST_HINDSIGHT = 2.0  # seconds
_DWELL = 0.4  # seconds for which a goal is expected to last
_INDEPENDENT = 0.05  # seconds between two frames that count as separate evidence
_TEMPER = 0.5  # since neighbouring fields say much the same
_SLIP = 0.002  # the chance of moving while at rest
_PAUSE = 0.03  # and of holding still in an action
_ODD_START = 0.002  # and of beginning an action where none of its examples began


class Intention(NamedTuple):
    """`action` and `target` are None while the hand rests. `time` is the moment that it is about."""

    time: float
    action: str | None
    target: str | None
    probability: float


class _Step(NamedTuple):
    """One frame of a hidden Markov model. Each array has an entry for rest, and then one for each thing's actions."""

    time: float
    things: list[str]
    stays: float  # the probability that the goal of the step before went on
    starts: Array  # and that each goal began
    fits: Array  # the likelihood of the frame
    belief: Array


class HandWatcher:
    """Keeps a belief over rest and every action on every thing.

    A goal may give way to another at any moment, if the hand is where that one's examples began. The things compete,
    so a hand that pulls one is not also said to retract from another. With `hindsight`, it tells of a moment that many
    seconds earlier, in the light of what came after.
    """

    def __init__(self, model: HandModel, hindsight: float = 0) -> None:
        if not 0 <= hindsight <= MOST_HINDSIGHT:
            raise ValueError(f"hindsight is from 0 to {MOST_HINDSIGHT:g} s")
        self._model = model
        self._hindsight = hindsight
        self._table = Tabletop()
        self._steps: deque[_Step] = deque()

    def add(self, frame: Frame) -> Intention | None:
        """Return None while the hand's motion is not known."""
        if not (seen := self._table.add(frame)):
            return None
        steps = self._steps
        if steps and not 0 <= seen.time - steps[-1].time < GAP:
            steps.clear()
        if not steps or seen.time > steps[-1].time:
            steps.append(self._step(seen, steps[-1] if steps else None))
        while len(steps) > 1 and seen.time - steps[1].time >= self._hindsight:
            steps.popleft()
        return self._likeliest(steps[0], steps[0].belief * self._sequel())

    def _step(self, seen: Features, last: _Step | None) -> _Step:
        seconds = seen.time - last.time if last else _INDEPENDENT
        stays = math.exp(-seconds / _DWELL) if last else 0
        usual, touching = self._model.starts_touching_, seen.touching
        is_apt = np.outer(touching, usual) + np.outer(1 - touching, 1 - usual) / max(1, len(touching))
        starts = (1 - stays) * np.append(0.5, (is_apt + _ODD_START) / 4)
        odds = np.exp(_TEMPER * self._model.evidence(seen))
        acting = seen.moving * odds / (1 + odds.max(initial=0)) + _PAUSE * (1 - seen.moving)
        fits = np.append(1 - seen.moving + _SLIP * seen.moving, acting) ** (seconds / _INDEPENDENT)
        belief = fits * (starts + (stays * self._relisted(last.belief, last.things, seen.things) if last else 0))
        return _Step(seen.time, seen.things, stays, starts, fits, belief / belief.sum())

    def _sequel(self) -> Array:
        """Return how well each goal in the oldest step fits all the steps after it."""
        steps = list(self._steps)
        sequel = np.ones_like(steps[-1].belief)
        for earlier, later in zip(steps[-2::-1], steps[:0:-1], strict=True):
            fits = later.fits * sequel
            sequel = later.stays * self._relisted(fits, later.things, earlier.things) + later.starts @ fits
            sequel /= sequel.max()
        return sequel

    def _relisted(self, values: Array, things: list[str], others: list[str]) -> Array:
        """Things come and go."""
        if things == others:
            return values
        nothing = np.zeros(len(self._model.actions))
        rows = dict(zip(things, values[1:].reshape(-1, len(nothing)), strict=True))
        return np.append(values[0], [rows.get(name, nothing) for name in others])

    def _likeliest(self, step: _Step, belief: Array) -> Intention:
        belief = belief / belief.sum()
        acting = belief[1:].reshape(-1, len(self._model.actions))
        action = acting.sum(axis=0).argmax()
        if belief[0] >= acting[:, action].sum():
            return Intention(step.time, None, None, float(belief[0]))
        thing = acting[:, action].argmax()
        return Intention(step.time, self._model.actions[action], step.things[thing], float(acting[thing, action]))
