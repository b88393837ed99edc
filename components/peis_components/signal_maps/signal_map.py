"""The map of some signals, the links among them that chance does not explain, and the groups that those make."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import gammainccinv

from peis_components.signal_maps.information import (
    Array,
    binned,
    delayed,
    distances,
    relaxed,
    reordered,
    without_drift,
)

FEWEST = 50  # samples
_MOST = 128  # signals that change
_SHUFFLES = 40
_BLOCKS = 50  # into which a signal is cut, to be shuffled
_FALSE_LINKS = 1e-3  # that chance may be expected to give in one map
_REPEATS = 0.06  # what two signals share at any time, if they repeat themselves
_WEAKEST = 0.02  # strength
_CHANGES = 6  # the fewest that a signal must make
_LINKED = 0.2  # the share of their pairs that must be linked for two groups to be one
_CLEARER = 1.5  # how many times stronger the link to a room must be than that to any other


@dataclass(frozen=True)
class Link:
    """`follower` does what `leader` did `delay` samples before. With no delay, neither leads."""

    leader: str
    follower: str
    delay: int
    strength: float  # the share of their information that they have in common, beyond chance


class SignalMap:
    """`max_delay` is in samples. With no `bins`, there are from 3 to 8, as the number of samples allows."""

    def __init__(self, max_delay: int = 20, bins: int | None = None) -> None:
        if max_delay < 0 or not (bins is None or 2 <= bins <= 16):
            raise ValueError(f"max_delay must be 0 or more, and bins from 2 to 16, not {max_delay} and {bins}")
        self.max_delay = max_delay
        self.bins = bins

    def fit(self, signals: Mapping[str, ArrayLike]) -> Self:
        """Take each signal's samples, all of the same evenly spaced times. They are numbers or booleans, or NaN."""
        signals = dict(signals)  # also from a data frame
        samples = _table(signals)
        is_lively = np.array([np.count_nonzero(np.diff(each[np.isfinite(each)])) >= _CHANGES for each in samples.T])
        if is_lively.sum() > _MOST:
            raise ValueError(f"a map takes up to {_MOST} signals that change, and there are {is_lively.sum()}")
        self.names_ = [name for name, each in zip(signals, is_lively, strict=True) if each]
        self.still_ = [name for name, each in zip(signals, is_lively, strict=True) if not each]
        bins = self.bins or int(np.clip(np.sqrt(len(samples) / 25), 3, 8))
        lively = samples[:, is_lively]
        self._on_off = {
            name
            for name, each in zip(self.names_, lively.T, strict=True)
            if np.isin(each[~np.isnan(each)], (0, 1)).all()
        }
        self._levels = binned(np.apply_along_axis(without_drift, 0, lively) if lively.size else lively, bins)
        self.links_: list[Link] = []
        if len(self.names_) < 2:
            self.distances_, self.places_ = np.zeros((len(self.names_),) * 2), np.zeros((len(self.names_), 2))
            self.groups_: list[list[str]] = []
            return self
        self.distances_ = delayed(self._levels, 0)
        self.places_ = relaxed(self.distances_)
        self._link()
        return self

    def _link(self) -> None:
        """Slow signals look alike by chance, so two are linked only if they match far better than at any other time.

        That would hide what repeats itself exactly. Such a pair need only match far better than when it is shuffled.
        """
        levels, random = self._levels, np.random.default_rng(0)
        shifted, shuffled = [], []
        for shift in np.linspace(len(levels) / 6, len(levels) * 5 / 6, _SHUFFLES).astype(int):
            rolled = np.roll(np.arange(len(levels)), shift)
            shifted.append(1 - distances(levels, reordered(levels, rolled)))
            blocks = np.split(rolled, np.sort(random.integers(len(levels), size=_BLOCKS - 1)))
            mixed = np.concatenate([blocks[each] for each in random.permutation(_BLOCKS)])
            shuffled.append(1 - distances(levels, reordered(levels, mixed)))
        repeats = np.mean(shifted, axis=0) > np.maximum(_REPEATS, 3 * np.mean(shuffled, axis=0))
        reach = min(self.max_delay, len(levels) // 8)
        strengths, delays = _beyond_chance(levels, reach, np.where(repeats, shuffled, shifted))
        is_linked = np.triu(strengths >= _WEAKEST, 1)
        for a, b in np.argwhere(is_linked):
            leader, follower = (a, b) if delays[a, b] >= 0 else (b, a)
            link = Link(self.names_[leader], self.names_[follower], int(abs(delays[a, b])), float(strengths[a, b]))
            self.links_.append(link)
        self.links_.sort(key=lambda link: -link.strength)
        apart = squareform(1.0 - is_linked, checks=False)
        labels = fcluster(linkage(apart, "average"), 1 - _LINKED, "distance")
        groups = [np.array(self.names_)[labels == label].tolist() for label in dict.fromkeys(labels)]
        self.groups_ = [group for group in groups if len(group) > 1]

    def clustering_factor(self, first: Collection[str], second: Collection[str], delay: int = 0) -> float:
        """Return the mean distance within two sets of signals over that between them, with `second` read later.

        It is 1 if the second repeats the first after `delay` samples, and less the more they are two clusters.
        """
        if unknown := {*first, *second} - {*self.names_, *self.still_}:
            raise ValueError(f"the map has no signal named {', '.join(sorted(unknown))}")
        ones, others = ([index for index, name in enumerate(self.names_) if name in each] for each in (first, second))
        if not (ones and others) or abs(delay) >= len(self._levels):
            raise ValueError("each set needs a signal that changes, and the delay must be shorter than the signals")
        within = sum(self.distances_[np.ix_(each, each)].mean() for each in (ones, others)) / 2
        between = delayed(self._levels, delay)[np.ix_(ones, others)].mean()
        return float(within / between) if between > 1e-9 else 1.0

    def delay(self, first: Collection[str], second: Collection[str]) -> int:
        """Return the delay with the highest clustering factor. It is negative if `second` leads."""
        reach = min(self.max_delay, len(self._levels) // 2)
        return max(sorted(range(-reach, reach + 1), key=abs), key=lambda d: self.clustering_factor(first, second, d))

    def room_of(self, name: str, rooms: Mapping[str, str]) -> tuple[str, str] | None:
        """Given the rooms of other signals, return the one that a signal plainly goes with, and the signal in it.

        Only an on/off signal speaks for its room, since measurements in different rooms share the sun and the weather.
        The two must rise together, since someone who is in one room is also missing from another.
        """
        best: dict[str, tuple[float, str]] = {}
        for link in self.links_:
            other = {link.leader: link.follower, link.follower: link.leader}.get(name, "")
            if other in rooms and other in self._on_off and self._rise_together(link):
                best.setdefault(rooms[other], (link.strength, other))
        if not best:
            return None
        (room, (strength, witness)), *rivals = best.items()
        return None if any(each * _CLEARER > strength for _, (each, _) in rivals) else (room, witness)

    def _rise_together(self, link: Link) -> bool:
        leader, follower = (self._levels[:, self.names_.index(name)] for name in (link.leader, link.follower))
        joint, ranks = leader[: len(leader) - link.delay].T @ follower[link.delay :], np.arange(leader.shape[1])
        by_chance = np.outer(joint.sum(axis=1), joint.sum(axis=0)) / joint.sum()
        return bool(ranks @ (joint - by_chance) @ ranks > 0)


def _table(signals: Mapping[str, ArrayLike]) -> Array:
    if not signals:
        raise ValueError("a map needs at least one signal")
    columns: list[Array] = []
    for name, given in signals.items():
        try:
            column = np.asarray(given, float)
        except (TypeError, ValueError):
            raise ValueError(f'the signal "{name}" must be numbers or booleans') from None
        if column.ndim != 1 or len(column) < FEWEST:
            raise ValueError(f'the signal "{name}" must be a row of {FEWEST} or more samples, not {column.shape}')
        if columns and len(column) != len(columns[0]):
            raise ValueError(f'the signal "{name}" has {len(column)} samples, and the first has {len(columns[0])}')
        columns.append(np.where(np.isfinite(column), column, np.nan))
    return np.column_stack(columns)


def _beyond_chance(symbols: Array, reach: int, chances: Array) -> Array:
    """Return for each pair what it shares beyond chance at its best delay, or 0 if that may be luck, and the delay."""
    onwards = [1 - delayed(symbols, delay) for delay in range(reach + 1)]
    shared = np.array([*(each.T for each in onwards[:0:-1]), *onwards])
    mean, variance = np.mean(chances, axis=0) + 1e-9, np.var(chances, axis=0) + 1e-12
    # What independent signals share is about gamma distributed.
    luck = gammainccinv(mean**2 / variance, _FALSE_LINKS / shared.size) * variance / mean
    best = shared.max(axis=0)
    delays = np.where(best - shared[reach] > np.sqrt(variance), shared.argmax(axis=0) - reach, 0)  # on a flat top, none
    return np.array([np.where(best > np.maximum(luck, 2 * np.max(chances, axis=0)), best - mean, 0), delays])
