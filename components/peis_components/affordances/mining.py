"""Mines a decision tree into rules, whose cues are conditions as in an ecology file."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from peis_components.affordances.triples import Conditions, fits
from peis_components.learning.clustering import Array

Row = Mapping[str, Any]

FEWEST = 5  # episodes on which a rule may be trusted
_SMALLEST = 3  # episodes under a rule
_DEPTH = 6
_NARROWEST = 20  # times less than the mean gap; a narrower one counts as that
_SLACK = 2.0  # of log evidence by which a split may fall short, as those below it may make up for that
_MOST_VALUES = 50  # of a channel that is no number; its rarer ones count as one


@dataclass
class MinedRule:
    cue: Conditions
    counts: Counter[Any]  # of each outcome, among the episodes that the cue fits

    def chance(self, outcome: Hashable, fewest: int = FEWEST) -> float | None:
        """Half an episode for and half against keep a short run from looking certain."""
        return (self.counts[outcome] + 0.5) / (self.counts.total() + 1) if self.counts.total() >= fewest else None


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def usual_channels(rows: Sequence[Row]) -> list[str]:
    """Return those that most rows have. One that a driver has just begun to report must not oust the old rows."""
    return [name for name, count in Counter(name for row in rows for name in row).items() if count >= 0.8 * len(rows)]


class Encoding:
    """A numeric channel is one column, and any other has a column for each value."""

    def __init__(self, rows: Sequence[Row], channels: Sequence[str]) -> None:
        self.values: dict[str, list[Any] | None] = {}
        for name in channels:
            seen = [row[name] for row in rows if name in row]
            is_numeric = sum(map(is_number, seen)) > len(seen) / 2
            self.values[name] = None if is_numeric else [each for each, _ in Counter(seen).most_common(_MOST_VALUES)]
        self.columns = [(name, value) for name, values in self.values.items() for value in values or [None]]

    def covers(self, row: Row) -> bool:
        return all(name in row and (values or is_number(row[name])) for name, values in self.values.items())

    def table(self, rows: Sequence[Row]) -> Array:
        cells = [[row[name] if value is None else row[name] == value for name, value in self.columns] for row in rows]
        return np.array(cells, float).reshape(len(rows), len(self.columns))


def mine(
    rows: Sequence[Row], outcomes: Sequence[Hashable], observed: Sequence[str] | None = None, caution: float = 1
) -> list[MinedRule]:
    """Return rules that never overlap. A row that lacks an observed channel is left out.

    Each split is at least `caution` times as likely as none.
    """
    encoding = Encoding(rows, usual_channels(rows) if observed is None else observed)
    kept = [index for index, row in enumerate(rows) if encoding.covers(row)]
    table = encoding.table([rows[index] for index in kept])
    outcomes = [outcomes[index] for index in kept]
    if not table.size:
        return [MinedRule({}, Counter(outcomes))] if outcomes else []
    numbers = {outcome: number for number, outcome in enumerate(dict.fromkeys(outcomes))}
    labels = np.eye(len(numbers))[[numbers[each] for each in outcomes]]

    def grown(here: Array, cue: Conditions, depth: int) -> tuple[float, list[MinedRule]]:
        """Return the evidence for the best rules under a cue, and the rules."""
        leaf = float(_evidence(labels[here].sum(axis=0)))
        score, odds, column, border = _best_split(table[here], labels[here])
        if depth < _DEPTH and score > leaf - _SLACK:
            is_low = table[here, column] < border
            low_cue, high_cue = _narrowed(cue, encoding, column, border)
            low_evidence, low_rules = grown(here[is_low], low_cue, depth + 1)
            high_evidence, high_rules = grown(here[~is_low], high_cue, depth + 1)
            split = low_evidence + high_evidence - odds - math.log(caution)
            if split > leaf:
                return split, low_rules + high_rules
        return leaf, [MinedRule(cue, Counter(outcomes[index] for index in here))]

    return grown(np.arange(len(labels)), {}, 0)[1]


def _best_split(table: Array, labels: Array) -> tuple[float, float, int, float]:
    """Return its score, the log odds against it, its column and its border.

    A border is as likely anywhere in any channel, so one in a wide gap is likelier than one that just squeezes through.
    With a dozen episodes that tells a cue from a coincidence, which the impurity of a library's tree cannot.
    """
    best = (-math.inf, 0.0, 0, 0.0)
    count = len(table)
    for column, unsorted in enumerate(table.T):
        order = unsorted.argsort()
        values = unsorted[order]
        gaps = np.diff(values)
        places = np.flatnonzero(gaps > 1e-9 * np.abs(values[1:]))
        places = places[(places >= _SMALLEST - 1) & (places < count - _SMALLEST)]
        if not len(places):
            continue
        below = labels[order].cumsum(axis=0)
        odds = np.log(table.shape[1] * np.minimum(_NARROWEST * count, np.ptp(values) / gaps[places]))
        scores = _evidence(below[places]) + _evidence(below[-1] - below[places]) - odds
        index = scores.argmax()
        if scores[index] > best[0]:
            border = _between(values[places[index]], values[places[index] + 1])
            best = scores[index], odds[index], column, border
    return best


def rule_for(rules: Sequence[MinedRule], features: Row) -> MinedRule | None:
    return next((each for each in rules if fits(each.cue, features)), None)


def _evidence(counts: Array) -> Array:
    """Return the log likelihood of some outcomes, over all odds that they might have, by Jeffreys' prior."""
    prior = counts.shape[-1] / 2
    return np.asarray((gammaln(counts + 0.5) - gammaln(0.5)).sum(-1) + gammaln(prior) - gammaln(counts.sum(-1) + prior))


def _between(low: float, high: float) -> float:
    """Return the shortest number that is near the middle."""
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((each for each in rounded if abs(each - middle) < (high - low) / 5), float(middle))


def _narrowed(cue: Conditions, encoding: Encoding, column: int, border: float) -> tuple[Conditions, Conditions]:
    name, value = encoding.columns[column]
    before = cue.get(name, {})
    if value is None:
        return cue | {name: before | {"below": border}}, cue | {name: before | {"above": border}}
    rest = [each for each in before.get("in", encoding.values[name]) if each != value]
    return cue | {name: rest[0] if len(rest) == 1 else {"in": rest}}, cue | {name: value}
