"""Finds a hand's actions, and their targets, in a stream of frames that nobody has cut up."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from peis_components.people.intentions.features import Features, Frame, Tabletop
from peis_components.people.intentions.hand_model import HandModel
from peis_components.people.intentions.strokes import LONGEST, Stroke, Strokes
from peis_components.people.intentions.track import Array

HINDSIGHT, MOST_HINDSIGHT = 0.15, 2.0  # seconds
_INDEPENDENT = 0.4  # seconds between two frames that count as separate evidence
_ODD_START = 0.002  # the chance of beginning an action where none of its examples began
_ODD_END = 0.05  # and of ending it so
_TABLE = 0.3  # square metres in which a stroke may end
_HAND = 0.03  # metres by which a hand stops short of the smallest thing
_TREMOR = 0.1  # a stroke in which the hand never moves more surely than this is no action


class Intention(NamedTuple):
    """`action` and `target` are None while the hand rests. `time` is the moment that it is about."""

    time: float
    action: str | None
    target: str | None
    probability: float


class _Step(NamedTuple):
    seen: Features
    evidence: Array  # log odds, for each of its things and each action


class HandWatcher:
    """Takes each stroke of the hand for one action on one thing.

    The things compete, so a hand that pulls one is not also said to retract from another. It tells of the moment
    `hindsight` seconds before the newest frame, since the start of a movement shows only in what comes after.
    """

    def __init__(self, model: HandModel, hindsight: float = HINDSIGHT) -> None:
        if not 0 <= hindsight <= MOST_HINDSIGHT:
            raise ValueError(f"hindsight is from 0 to {MOST_HINDSIGHT:g} s")
        self._model = model
        self._hindsight = hindsight
        self._table = Tabletop()
        self._steps: deque[_Step] = deque()

    def add(self, frame: Frame) -> Intention | None:
        """Return None while the hand's motion is not known."""
        if not (known := frame.known()):
            return None
        steps, seen = self._steps, self._table.add(known)
        if not seen:
            steps.clear()
            return None
        if not steps:
            self._strokes = Strokes(known.time, complex(*known.hand))
            self._note(seen, 0)
        elif known.time > self._strokes.time and seen.time > steps[-1].seen.time:
            self._strokes.add(known.time, complex(*known.hand), seen.noise)
            self._note(seen, seen.time - steps[-1].seen.time)
        return self._intention(max(self._strokes.time - self._hindsight, steps[0].seen.time), known)

    def _note(self, seen: Features, seconds: float) -> None:
        self._steps.append(_Step(seen, seen.moving * seconds / _INDEPENDENT * self._model.evidence(seen)))
        while seen.time - self._steps[0].seen.time > self._hindsight + LONGEST:
            self._steps.popleft()

    def _intention(self, time: float, frame: Frame) -> Intention:
        chance, stroke = self._strokes.at(time)
        if chance < 0.5:
            return Intention(time, None, None, 1 - chance)
        steps = self._during(stroke)
        things, moving = steps[-1].seen.things, max(each.seen.moving for each in steps)
        if not things or moving < _TREMOR:
            return Intention(time, None, None, 1 - moving)
        evidence = sum(_relisted(each.evidence, each.seen.things, things) for each in steps)
        odds = self._start_odds(steps[0].seen, things) * self._end_odds(time, frame, things)
        belief = chance * softmax(np.log(odds) + evidence)
        action = belief.sum(axis=0).argmax()
        thing = belief[:, action].argmax()
        return Intention(time, self._model.actions[action], things[thing], float(belief[thing, action]))

    def _start_odds(self, first: Features, things: list[str]) -> Array:
        """An action begins at its target, or away from it, as its examples did."""
        touching, usual = _relisted(first.touching, first.things, things), self._model.starts_touching_
        odds: Array = np.outer(touching, usual) + np.outer(1 - touching, 1 - usual) / len(things)
        return odds + _ODD_START

    def _end_odds(self, time: float, frame: Frame, things: list[str]) -> Array:
        """An action whose examples brought the hand to the target is meant for the thing where the stroke will end."""
        odds = np.ones(len(things))
        if aim := self._strokes.aim(time):
            for row, name in enumerate(things):
                if name in frame.things:
                    x, y, radius = frame.things[name]
                    variance = aim.variance + max(radius, _HAND) ** 2
                    density = math.exp(-(abs(complex(x, y) - aim.place) ** 2) / variance / 2) / (math.tau * variance)
                    odds[row] = density * _TABLE + _ODD_END
        return 1 + np.outer(odds - 1, self._model.arrives_)

    def _during(self, stroke: Stroke) -> list[_Step]:
        """A stroke that has only just begun has no step of its own yet."""
        steps = [each for each in self._steps if stroke.start <= each.seen.time <= stroke.end]
        return steps or [min(self._steps, key=lambda each: abs(each.seen.time - stroke.start))]


def _relisted(values: Array, things: list[str], others: list[str]) -> Array:
    """Things come and go. One that was not there gets zeros."""
    if things == others:
        return values
    rows = dict(zip(things, values, strict=True))
    return np.array([rows.get(name, np.zeros(values.shape[1:])) for name in others])
