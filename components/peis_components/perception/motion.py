"""Follows an object through a video: a colour particle filter, refined by histogram back-projection."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EFFECT_FEATURES = (
    *("distance_x", "distance_y", "distance", "velocity_x", "velocity_y", "variance_x", "variance_y"),
    *("final_x", "final_y", "colour_change", "edge_change", "appearance_change"),
)

_LEVELS = 4  # of each colour channel
_BINS = _LEVELS**3
_PARTICLES = 100
_DIFFERENT = 28  # from the background, in any channel
_SMALLEST = 30  # pixels
_MOVING = 0.04  # of the object's radius, in one frame
_PATIENCE = 3  # frames for which it may be hidden

# Where in its ellipse a particle looks.
_SPOTS = np.array([(x, y) for x in np.linspace(-1, 1, 9) for y in np.linspace(-1, 1, 9) if x * x + y * y <= 1])


class LostTrack(ValueError):
    """The object was not seen from start to end."""


def effect_features(frames: Sequence[Array], times: Sequence[float], background: Array) -> Array:
    """Return what EFFECT_FEATURES names, in pixels and seconds. The first frame shows the object at rest."""
    if len(frames) < 3 or len(frames) != len(times) or not (np.diff(times) > 0).all():
        raise ValueError("a video is at least three frames, each with a later time")
    if background.shape[2:] != (3,) or any(frame.shape != background.shape for frame in frames):
        raise ValueError("the frames and the background must be RGB images of one size")
    tracker = ParticleTracker(frames[0], background)
    track = np.array([tracker.position, *(tracker.follow(frame) for frame in frames[1:])])
    if tracker.hidden:
        raise LostTrack("the object is out of sight at the end")
    steps = np.diff(track, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    moving = np.flatnonzero(lengths > _MOVING * tracker.radii.mean())
    span = slice(moving[0], moving[-1] + 1) if len(moving) else slice(None)  # or jitter at rest would add up
    velocities = (steps / np.diff(times)[:, None])[span]
    looks = [_appearance(frame, at, tracker.radii) for frame, at in zip(frames, track, strict=True)]
    colour, edge = (np.abs(np.diff(each, axis=0)).sum(axis=1)[span].mean() for each in zip(*looks, strict=True))
    distances = [*np.abs(steps[span]).sum(axis=0), lengths[span].sum()]
    return np.array(
        [*distances, *velocities.mean(axis=0), *velocities.var(axis=0), *track[-1], colour, edge, colour * edge]
    )


def _bins(pixels: Array) -> Array:
    return np.asarray((pixels // (256 // _LEVELS)) @ np.array([_LEVELS**2, _LEVELS, 1], np.uint8))


def _histogram(bins: Array, size: int = _BINS, weights: Array | None = None) -> Array:
    counts = np.bincount(bins.ravel(), None if weights is None else weights.ravel(), size)
    return np.asarray(counts / max(counts.sum(), 1e-9))


def _appearance(frame: Array, position: Array, radii: Array) -> tuple[Array, Array]:
    """Return histograms of the colours and of the edges' directions around a place."""
    width, height = (max(3, round(1.5 * each)) for each in radii)
    patch = cv2.getRectSubPix(frame, (width, height), (float(position[0]), float(position[1])))
    down, across = np.gradient(patch.mean(axis=2))
    directions = np.rint(np.arctan2(down, across) / np.pi * 4).astype(int) % 8
    return _histogram(_bins(patch)), _histogram(directions, 8, np.hypot(down, across))


class ParticleTracker:
    def __init__(self, first: Array, background: Array) -> None:
        self._background = background
        self._random = np.random.default_rng(0)
        _, labels, stats, centres = cv2.connectedComponentsWithStats(self._foreground(first))
        areas = stats[1:, cv2.CC_STAT_AREA]  # label 0 is the background
        if areas.max(initial=0) < _SMALLEST:
            raise LostTrack("the first frame shows nothing but the background")
        largest = 1 + areas.argmax()
        self.position: Array = centres[largest]
        self.radii: Array = stats[largest, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]] / 2
        self.hidden = 0
        self._area = stats[largest, cv2.CC_STAT_AREA]
        self._colours = _histogram(_bins(first)[labels == largest])
        self._particles = np.tile([*self.position, 0.0, 0.0], (_PARTICLES, 1))  # place and velocity

    def _foreground(self, frame: Array) -> Array:
        difference = cv2.absdiff(frame, self._background)
        differs = np.maximum(np.maximum(difference[..., 0], difference[..., 1]), difference[..., 2]) > _DIFFERENT
        return cv2.medianBlur(differs.astype(np.uint8), 3)

    def follow(self, frame: Array) -> Array:
        bins = np.where(self._foreground(frame), _bins(frame), _BINS)  # the background is a colour of its own
        found = self._back_project(bins, self._filter(bins))
        if found is not None:
            self.position = found
            self.hidden = 0
        elif self.hidden < _PATIENCE:
            self.hidden += 1
        else:
            raise LostTrack("the object went out of sight")
        return self.position

    def _filter(self, bins: Array) -> Array:
        """Predict, weigh by the Bhattacharyya coefficient of the colours, and resample."""
        particles, random = self._particles, self._random
        particles[:, 2:] = 0.8 * particles[:, 2:] + random.normal(0, 0.25 * self.radii.mean(), (_PARTICLES, 2))
        particles[:, :2] += particles[:, 2:]
        spots = np.rint(particles[:, None, :2] + _SPOTS * self.radii).astype(int)
        spots = spots.clip(0, np.array(bins.shape[::-1]) - 1)
        seen = bins[spots[..., 1], spots[..., 0]] + (_BINS + 1) * np.arange(_PARTICLES)[:, None]
        histograms = np.bincount(seen.ravel(), minlength=_PARTICLES * (_BINS + 1)).reshape(_PARTICLES, -1) / len(_SPOTS)
        weights = np.exp(20 * np.sqrt(histograms[:, :_BINS] * self._colours).sum(axis=1))
        weights /= weights.sum()
        self._particles = particles[random.choice(_PARTICLES, _PARTICLES, p=weights)]
        return np.asarray(weights @ particles[:, :2])

    def _back_project(self, bins: Array, guess: Array) -> Array | None:
        """The filter lags and overshoots, so find the object's colours in a broad window around its guess."""
        reach = self.radii + self.radii.max()
        left, top = np.rint(guess - reach).astype(int).clip(0)
        right, bottom = np.rint(guess + reach + 1).astype(int).clip(0)
        window = bins[top:bottom, left:right]
        likelihood = np.append(np.minimum(self._colours * 50, 1), 0)[window]
        mass = likelihood.sum()
        if mass < self._area / 5:
            return None
        rows, columns = np.indices(window.shape)
        return np.array([left + (likelihood * columns).sum() / mass, top + (likelihood * rows).sum() / mass])
