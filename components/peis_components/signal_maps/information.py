"""Crutchfield's distance between signals, and a map in which distances are kept as well as two dimensions allow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

Array = NDArray[Any]

_DRIFTING = 0.3  # the mean autocorrelation over an eighth of its length at which a signal drifts
_TOGETHER = 25  # the fewest samples that two signals must both have
_STEPS = 500
_SETTLED = 1e-5


def without_drift(values: Array) -> Array:
    """Take the running mean from a signal that wanders only slowly. Any two ramps tell all about each other."""
    is_known = np.isfinite(values)
    if len(np.unique(values[is_known])) < 3:
        return values
    first, last = np.flatnonzero(is_known)[[0, -1]]
    if first > 0 or last < len(values) - 1:  # one that came late, or left early, is judged by its own time
        return np.concatenate([values[:first], without_drift(values[first : last + 1]), values[last + 1 :]])
    centred = np.where(is_known, values - values[is_known].mean(), 0)
    lags = np.linspace(1, len(values) / 8, 20).astype(int)
    if np.mean([centred[lag:] @ centred[:-lag] for lag in lags]) < _DRIFTING * (centred @ centred):
        return values
    window = 2 * (len(values) // 40) + 3
    totals, counts = (window * uniform_filter1d(each, window, mode="constant") for each in (centred, is_known * 1.0))
    # At the two ends the window is lopsided, so that a ramp would show.
    is_known[: window // 2] = is_known[-(window // 2) :] = False
    return np.where(is_known, np.round((centred - totals / np.maximum(counts, 1)) / centred.std(), 9), np.nan)


def binned(samples: Array, bins: int) -> Array:
    """Return samples by signals by bins, with a 1 in the bin of each known value.

    A signal's bins are about equally full, which gives it the most entropy. Equal values always share a bin.
    """
    symbols = np.zeros((*samples.shape, bins), np.float32)
    for signal, values in enumerate(samples.T):
        known = np.flatnonzero(np.isfinite(values))
        _, which, counts = np.unique(values[known], return_inverse=True, return_counts=True)
        middles = (np.cumsum(counts) - counts / 2) / max(len(known), 1)
        symbols[known, signal, which if len(counts) <= bins else (middles * bins).astype(int)[which]] = 1
    return symbols


def distances(first: Array, second: Array) -> Array:
    """Return (H(X|Y) + H(Y|X)) / H(X, Y) for each X of `first` and Y of `second`, over the samples that both have.

    It is 0 if either tells all about the other, and 1 if they are independent, or if there is too little to tell.
    """
    count, _, bins = first.shape
    joint = (first.reshape(count, -1).T @ second.reshape(count, -1)).reshape(-1, bins, second.shape[1], bins)
    joint = joint.transpose(0, 2, 1, 3).astype(float)
    both = _entropy(joint.reshape(*joint.shape[:2], -1))
    shared = _entropy(joint.sum(axis=2)) + _entropy(joint.sum(axis=3)) - both
    return np.where(joint.sum(axis=(2, 3)) < _TOGETHER, 1, np.clip(1 - shared / np.maximum(both, 1e-9), 0, 1))


def delayed(symbols: Array, delay: int) -> Array:
    """Return the distances from each signal, by row, to each signal as it was `delay` samples later."""
    if delay < 0:
        return delayed(symbols, -delay).T
    return distances(symbols[: len(symbols) - delay], symbols[delay:])


def reordered(symbols: Array, order: Array) -> Array:
    """Put each signal's known samples in an order that is given for all samples, and leave its gaps where they are.

    Chance gives more to a pair that has fewer samples in common, so their number must not change.
    """
    count, signals, bins = symbols.shape
    flat = symbols.reshape(-1, bins)
    is_known = (flat @ np.ones(bins, flat.dtype)).reshape(count, signals) > 0
    rows = np.repeat(order[:, None], signals, axis=1)
    for signal in np.flatnonzero(~is_known.all(axis=0)):
        known = np.flatnonzero(is_known[:, signal])
        own = known[order[np.arange(len(known)) * len(order) // max(len(known), 1)] * len(known) // len(order)]
        rows[:, signal] = np.arange(count)
        rows[known, signal] = own
    return np.asarray(flat.take(rows * signals + np.arange(signals), axis=0))


def _entropy(counts: Array) -> Array:
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.asarray(-(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1))


def relaxed(wanted: Array) -> Array:
    """Place points in the plane by Pierce's relaxation, in which each pair is a spring of the wanted length.

    It starts from classical scaling and not at random, so the same signals always give the same map.
    """
    count = len(wanted)
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ wanted**2 @ centring / 2)
    points = np.random.default_rng(0).normal(0, 1e-3, (count, 2))  # no two may start in one place
    axes = (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :2]
    points[:, : axes.shape[1]] += axes * np.where(axes[0] > 0, -1, 1)
    for _ in range(_STEPS):
        ways = points[None] - points[:, None]
        lengths = np.linalg.norm(ways, axis=2)
        steps = (((lengths - wanted) / np.maximum(lengths, 1e-9))[..., None] * ways).sum(axis=1) / count
        points += steps
        if np.abs(steps).max() < _SETTLED:
            break
    return points
