"""Learns a hand's actions from a few examples."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from peis_components.people.intentions.features import GAP, Features, Frame, Tabletop, touching
from peis_components.people.intentions.goal_model import GoalModel
from peis_components.people.intentions.track import Array

BYSTANDER = ""  # the goal that stands for a thing which the hand is not concerned with
MOST_FRAMES = 20_000
_LEAST_MOTION = 0.1  # seconds in an example


@dataclass(frozen=True)
class Example:
    """The frames of one action, from its start to its end. `target` is one of their things."""

    action: str
    target: str
    frames: Sequence[Frame]


class HandModel:
    """The actions are those that the examples name."""

    examples_: list[Example]
    goals_: GoalModel
    starts_touching_: Array  # for each action, the share of its examples that begin with the hand at the target
    arrives_: Array  # and by how much more of them end so

    @property
    def actions(self) -> list[str]:
        return self.goals_.goals_[1:]

    def fit(self, examples: Iterable[Example]) -> Self:
        kept = [Example(each.action, each.target, [*filter(None, map(Frame.known, each.frames))]) for each in examples]
        count = sum(len(each.frames) for each in kept)
        if not 0 < count <= MOST_FRAMES:
            raise ValueError(f"the examples have {count:,} frames in all, and it takes 1 to {MOST_FRAMES:,}")
        motions, states, goals, seconds = [], [], [], []
        touches: dict[str, list[Array]] = {}
        for example in kept:
            seen = features_of(example)
            touches.setdefault(example.action, []).append(_touches(example))
            for each, weight in zip(seen, _seconds_moving(seen), strict=True):
                motions.append(each.motions)
                states.append(each.states)
                goals += [example.action if name == example.target else BYSTANDER for name in each.things]
                seconds += [weight] * len(each.things)
        if BYSTANDER not in goals:
            raise ValueError("some example must show a second thing, so that it can learn which one is meant")
        self.examples_ = kept
        self.goals_ = GoalModel().fit(np.concatenate(motions), np.concatenate(states), goals, np.array(seconds))
        self.starts_touching_, at_last = np.transpose([np.mean(touches[action], axis=0) for action in self.actions])
        self.arrives_ = np.maximum(at_last - self.starts_touching_, 0)
        return self

    def evidence(self, seen: Features) -> Array:
        """Return for each thing and action the log odds of what was seen, against the thing being a bystander."""
        likelihoods = self.goals_.log_likelihood(seen.motions, seen.states)
        return np.asarray(likelihoods[:, 1:] - likelihoods[:, :1])

    def surprise(self, example: Example) -> float:
        """Return how oddly the hand moves for its goal in that scene: the mean negative log likelihood of its acts."""
        if example.action not in self.actions:
            raise ValueError(f'it has not learned "{example.action}", only {", ".join(self.actions)}')
        seen, goal = features_of(example), self.goals_.goals_.index(example.action)
        rows = [(each, each.things.index(example.target)) for each in seen]
        motions, states = [each.motions[row] for each, row in rows], [each.states[row] for each, row in rows]
        likelihoods = self.goals_.policy_likelihood(np.array(motions), np.array(states))[:, goal]
        return -float(np.average(likelihoods, weights=_seconds_moving(seen)))


def features_of(example: Example) -> list[Features]:
    if not example.action:
        raise ValueError("an example needs the name of its action")
    what = f'an example of "{example.action}"'
    if not any(example.target in frame.things for frame in example.frames):
        raise ValueError(f'{what} has the target "{example.target}", which is in none of its frames')
    seen = [each for each in map(Tabletop().add, example.frames) if each and example.target in each.things]
    if len(seen) < 2 or _seconds_moving(seen).sum() < _LEAST_MOTION:
        raise ValueError(f"in {what}, the hand is not seen to move. Give times in seconds, and places in metres.")
    return seen


def _touches(example: Example) -> Array:
    """Return how surely the hand is at the target, at the start and at the end."""
    views = [(each.hand, each.things[example.target]) for each in example.frames if example.target in each.things]
    return touching(np.array([math.dist(hand, thing[:2]) - thing[2] for hand, thing in (views[0], views[-1])]))


def _seconds_moving(seen: list[Features]) -> Array:
    return np.asarray(np.clip(np.gradient([each.time for each in seen]), 0, GAP) * [each.moving for each in seen])
