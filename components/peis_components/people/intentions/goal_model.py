"""Hongeng and Wyatt's model of a goal: which acts it takes, and which states of the scene cause each.

A feature is a number from 0 to 1, which says how far it is present. Features of motion that go together make an act,
and features of the scene that go together make a state. Samples are weighted by the seconds that they stand for.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from peis_components.people.intentions.track import Array

_SALIENT = 2.0  # times as frequent under one goal as under the others
_TOGETHER = 0.9  # the correlation of two features that are one act, or one state
_POWERFUL = 0.1  # the least causal power of a link
_DOUBT = 0.05  # seconds of even odds that every frequency starts from
_RARE = 0.005


def causal_power(with_cause: Any, without: Any) -> Any:
    """Return the chance that a cause brings an effect about where it would not have come anyway.

    The arguments are the effect's probabilities with the cause and without it.
    """
    return (with_cause - without) / (1 - without)


def noisy_or(background: Array, powers: Array, causes: Array) -> Array:
    """Return each effect's probability in each sample. `powers` has a row for each cause, which acts independently."""
    return np.asarray(1 - (1 - background) * (1 - causes[:, :, None] * powers).prod(axis=-2))


class GoalModel:
    """Learns goals from samples of two kinds of feature: `motions`, and `scenes`."""

    goals_: list[str]
    acts_: Array  # a row for each feature of motion, with its weight in each act
    states_: Array  # the same for the scene
    occurrences_: Array  # by goal: the probability of each state
    backgrounds_: Array  # of each act, with none of its causes
    powers_: Array  # and the causal power of each state for each act

    def fit(self, motions: Array, scenes: Array, goals: Sequence[str], seconds: Array) -> Self:
        self.goals_ = sorted(set(goals))
        if len(self.goals_) < 2:
            raise ValueError("a goal is learned against others, so give samples of at least two")
        weights = [seconds * (np.array(goals) == goal) for goal in self.goals_]
        is_salient = np.any([_rate(motions, own) > _SALIENT * _rate(motions, seconds - own) for own in weights], axis=0)
        self.acts_ = _clusters(motions, is_salient, seconds)
        self.states_ = _clusters(scenes, np.ones(scenes.shape[1], bool), seconds)
        acts, states = motions @ self.acts_, scenes @ self.states_
        self.occurrences_ = np.array([_rate(states, own) for own in weights])
        self.backgrounds_ = np.zeros((len(weights), acts.shape[1]))
        self.powers_ = np.zeros((len(weights), states.shape[1], acts.shape[1]))
        for goal, own in enumerate(weights):
            for act, effect in enumerate(acts[own > 0].T):
                self.backgrounds_[goal, act], self.powers_[goal, :, act] = _causes(
                    effect, states[own > 0], own[own > 0]
                )
        return self

    def policy_likelihood(self, motions: Array, scenes: Array) -> Array:
        """Return for each sample and goal the log likelihood that someone with that goal acts so in that state."""
        acts, states = motions @ self.acts_, scenes @ self.states_
        policies = [noisy_or(*each, states) for each in zip(self.backgrounds_, self.powers_, strict=True)]
        return _agreement(acts[:, None], np.stack(policies, axis=1))

    def log_likelihood(self, motions: Array, scenes: Array) -> Array:
        """Return the same, with that of being in the state at all."""
        being = _agreement((scenes @ self.states_)[:, None], self.occurrences_)
        return np.asarray(self.policy_likelihood(motions, scenes) + being)


def _rate(features: Array, seconds: Array) -> Array:
    return np.asarray((seconds @ features + _DOUBT / 2) / (seconds.sum() + _DOUBT))


def _agreement(present: Array, chances: Array) -> Array:
    chances = np.clip(chances, _RARE, 1 - _RARE)
    return np.asarray((present * np.log(chances) + (1 - present) * np.log1p(-chances)).sum(axis=-1))


def _clusters(features: Array, is_chosen: Array, seconds: Array) -> Array:
    """Return the matrix that averages the chosen features which occur together."""
    centred = features[:, is_chosen] - np.average(features[:, is_chosen], axis=0, weights=seconds)
    covariance = centred.T * seconds @ centred
    spread = np.sqrt(covariance.diagonal())
    count, labels = connected_components(covariance > _TOGETHER * np.outer(spread, spread))
    members = np.zeros((features.shape[1], count))
    members[np.flatnonzero(is_chosen), labels] = 1
    return np.asarray(members / members.sum(axis=0))


def _causes(effect: Array, states: Array, seconds: Array) -> tuple[float, Array]:
    """Return an act's background rate, and each state's power for it.

    The state that explains most is linked first. The next is judged only where that one is absent, so that two states
    which come together are not both credited.
    """
    powers = np.zeros(states.shape[1])
    while True:
        overall = float(_rate(effect, seconds))
        present, absent = seconds[:, None] * states, seconds[:, None] * (1 - states)
        with_it, without = ((effect @ each + _DOUBT * overall) / (each.sum(0) + _DOUBT) for each in (present, absent))
        power = causal_power(with_it, without)
        explained = np.where((power > _POWERFUL) & (powers == 0), power * present.sum(axis=0), 0)
        best = explained.argmax()
        if not explained[best]:
            return overall, powers
        powers[best] = power[best]
        seconds = absent[:, best]
