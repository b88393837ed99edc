"""Tells foods apart by an electronic nose's readings. It needs no ecology."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.ensemble import ExtraTreesClassifier

FAULT = 4294967295  # what a failed channel reads
_UNTAGGED = 0.05  # the odds of a kind that no tag names, beside one that a tag does


def described(window: ArrayLike) -> NDArray[np.float64]:
    """Return each channel's level, spread and rise. A failed reading takes its channel's median."""
    rows = np.array(window, float)
    if rows.ndim != 2 or len(rows) < 5:
        raise ValueError("a smell is at least five rows of readings")
    rows[~(np.abs(rows) < FAULT)] = np.nan
    failed = np.flatnonzero(np.isnan(rows).mean(axis=0) > 0.5)
    if len(failed):
        raise ValueError(f"the nose's channel {failed[0]} has failed")
    rows = np.where(np.isnan(rows), np.nanmedian(rows, axis=0), rows)
    end = len(rows) // 5
    return np.concatenate([rows.mean(axis=0), rows.std(axis=0), rows[-end:].mean(axis=0) - rows[:end].mean(axis=0)])


class OdourClassifier:
    def __init__(self, window: int = 50) -> None:
        self.window = window

    def fit(self, recordings: Mapping[str, Sequence[NDArray[Any]]]) -> Self:
        """Take each kind's recordings, as rows of readings."""
        features, kinds = [], []
        for kind, own in recordings.items():
            for rows in own:
                if len(rows) < self.window:
                    raise ValueError(f"a recording of {kind} has {len(rows)} rows, and needs {self.window}")
                starts = range(0, len(rows) - self.window + 1, self.window // 5)
                features += [described(rows[start : start + self.window]) for start in starts]
                kinds += [kind] * len(starts)
        if len(set(map(len, features))) != 1:
            raise ValueError("there must be recordings, all with the same channels")
        self._forest = ExtraTreesClassifier(100, random_state=0).fit(features, kinds)
        return self

    @property
    def kinds(self) -> list[str]:
        return list(map(str, self._forest.classes_))

    def chances(self, window: ArrayLike, among: Collection[str] = ()) -> dict[str, float]:
        """Return the likeliest first. With `among`, the context, other kinds are taken to be rare."""
        features = described(window)
        if len(features) != self._forest.n_features_in_:
            raise ValueError(
                f"the nose has {len(features) // 3} channels, and its recordings {self._forest.n_features_in_ // 3}"
            )
        votes = dict(zip(self.kinds, self._forest.predict_proba([features])[0] + 0.01, strict=True))
        votes = {kind: vote * (1 if kind in among else _UNTAGGED) for kind, vote in votes.items()}
        return {kind: float(votes[kind] / sum(votes.values())) for kind in sorted(votes, key=lambda kind: -votes[kind])}
