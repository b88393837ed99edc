"""Partitions a behaviour's outcomes, finds the channels that matter, and describes each part."""

import itertools
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from peis_components.affordances.episodes import Channels
from peis_components.affordances.mining import is_number, usual_channels
from peis_components.affordances.triples import Conditions
from peis_components.learning.affordance import AffordanceLearner
from peis_components.learning.clustering import Array, k_means

_SAMPLE = 300
_MOST_VALUES = 10  # of a text that counts as a kind of outcome
_MODES = (2, 3, 4)


class Effects:
    """One behaviour's effects. One that lacks a usual channel belongs to no kind."""

    def __init__(self, effects: Sequence[Channels]) -> None:
        numeric = [{name: value for name, value in each.items() if is_number(value)} for each in effects]
        self._numeric = usual_channels(numeric)
        others = (name for name in usual_channels(effects) if name not in self._numeric)
        self._discrete = [name for name in others if len({each.get(name) for each in effects}) <= _MOST_VALUES]
        self._whole = {
            index: each
            for index, each in enumerate(effects)
            if numeric[index].keys() >= {*self._numeric} and each.keys() >= {*self._discrete}
        }

    def _table(self, indices: Sequence[int]) -> Array:
        rows = [[self._whole[index][name] for name in self._numeric] for index in indices]
        return np.array(rows, float).reshape(len(indices), len(self._numeric))

    def kinds(self) -> dict[int, Hashable]:
        parts = zip(self._whole.items(), _partition(self._table(list(self._whole))).tolist(), strict=True)
        return {index: (part, *(each[name] for name in self._discrete)) for (index, each), part in parts}

    def describe(self, kinds: Mapping[int, Hashable]) -> dict[Hashable, tuple[Conditions, Channels]]:
        """Return for each kind the conditions that set it apart, and its typical effect."""
        indices = [index for index in kinds if index in self._whole]
        names = list(dict.fromkeys(kinds[index] for index in indices))
        described = dict.fromkeys(kinds.values(), (Conditions(), Channels()))
        if not indices:
            return described
        table = self._table(indices)
        labels = np.array([names.index(kinds[index]) for index in indices])
        for label, conditions in enumerate(_describe(table, labels, self._numeric)):
            typical = dict(zip(self._numeric, table[labels == label].mean(axis=0).tolist(), strict=True))
            for name in self._discrete:
                values = np.array([self._whole[index][name] for index in indices], object)
                own = set(values[labels == label])
                if len(own) == 1 and own < set(values):
                    typical[name] = own.pop()
                    conditions[name] = typical[name]
            described[names[label]] = conditions, typical
        return described


def _gaps(table: Array, labels: Array) -> Array:
    """Return, for each pair of parts and each channel, whether they are too far apart to be two ends of one cloud."""
    parts = [table[labels == each] for each in range(labels.max() + 1)]
    means = np.array([each.mean(axis=0) for each in parts])
    counts = np.array([[len(each)] for each in parts])
    squares = np.array([each.var(axis=0) for each in parts]) * counts
    pairs = (squares[:, None] + squares) / np.maximum(1, counts[:, None] + counts - 2)
    spread = np.sqrt(np.maximum(pairs, squares.sum(axis=0) / max(1, len(table) - len(parts))))
    # Halves of an even cloud are 3.5 deviations apart, and those of a few samples may be more by chance.
    return np.asarray(np.abs(means[:, None] - means) > (5 + 30 / len(table)) * spread + 1e-9 * np.abs(means))


def _has_modes(channel: Array) -> bool:
    points = channel[:: len(channel) // _SAMPLE + 1, None]
    ks = [k for k in _MODES if len(points) >= 2 * k]
    if not ks or not np.ptp(points):
        return False
    partitions = k_means((points - points.mean()) / points.std(), np.ones(len(points)), ks, np.random.default_rng(0))
    return any((_gaps(points, each)[..., 0] | np.eye(each.max() + 1, dtype=bool)).all() for each in partitions.values())


def _partition(effects: Array) -> Array:
    """Number the kinds of outcome. Channels that are only noise have no say, and there may be just one kind."""
    effects = effects[:, [index for index, channel in enumerate(effects.T) if _has_modes(channel)]]
    if not effects.size:
        return np.zeros(len(effects), int)
    classes = AffordanceLearner(random_state=0).fit(effects, effects).classify_effect(effects)
    labels = np.unique(classes, return_inverse=True)[1]
    return np.asarray(connected_components(~_gaps(effects, labels).any(axis=2))[1][labels])


def _describe(effects: Array, labels: Array, channels: Sequence[str]) -> list[Conditions]:
    """Return for each part the conditions that set it apart from the others."""
    gaps = _gaps(effects, labels)
    descriptions = [Conditions() for _ in range(labels.max() + 1)]
    for own, other in itertools.permutations(range(len(descriptions)), 2):
        for channel in np.flatnonzero(gaps[own, other]).tolist():
            mine, theirs = (effects[labels == each, channel] for each in (own, other))
            how, tighter = ("above", max) if mine.mean() > theirs.mean() else ("below", min)
            # Nearer to the part that varies less, so that each has room by its own spread.
            share = np.clip((mine.std() + 1e-30) / (mine.std() + theirs.std() + 2e-30), 0.25, 0.75)
            border = mine.mean() + share * (theirs.mean() - mine.mean())
            border = round(float(border), 1 - int(np.floor(np.log10(abs(theirs.mean() - mine.mean())))))
            test = descriptions[own].setdefault(channels[channel], {})
            test[how] = tighter(test.get(how, border), border)
    return descriptions
