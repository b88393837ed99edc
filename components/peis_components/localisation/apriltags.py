"""Finds AprilTags of the family tag36h11 in a picture."""

import functools
import math
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LAST_NUMBER = 586
# The corners of a tag of size 1 that lies face up with its top towards x, each as x + iy.
SQUARE = np.array([-1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j]) / 2

_SMALLEST, _LARGEST = 10, 32767  # pixels along a picture's side, beyond which the library is not safe
_REACH = 1.5  # of a tag's widths, within which it is looked for in the next picture
_SEARCH_EVERY = 1.0  # seconds, while a tag is out of view
_lock = threading.Lock()  # a detector serves one thread at a time


class Tag(NamedTuple):
    number: int
    corners: NDArray[np.float64]  # the column and row of each, in the order of SQUARE


@functools.cache
def detector() -> Any:
    """Return the one of this process, whose table of codes takes 37 MB."""
    import pyapriltags  # coloured discs need no extra

    return pyapriltags.Detector(families="tag36h11", quad_decimate=1)


def find_tags(pixels: NDArray[Any]) -> list[Tag]:
    """Take grey or RGB bytes."""
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"a picture must be grey or RGB bytes, and this is {pixels.dtype} of shape {pixels.shape}")
    if max(pixels.shape[:2]) > _LARGEST:
        raise ValueError(f"a picture may have at most {_LARGEST} pixels along a side")
    if min(pixels.shape[:2]) < _SMALLEST:
        return []
    grey = pixels if pixels.ndim == 2 else pixels[:, :, min(1, pixels.shape[2] - 1)]  # green is the sharpest
    with _lock:
        found = detector().detect(grey)
    return [Tag(each.tag_id, each.corners - 0.5) for each in found]  # it counts from the first pixel's corner


class TagFollower:
    """Looks for each tag where it last was, since a search of a whole large picture takes a third of a second."""

    def __init__(self, numbers: Iterable[int]) -> None:
        self.numbers = set(numbers)
        self._last: list[Tag] = []
        self._searched = -math.inf

    def find(self, pixels: NDArray[Any], now: float) -> list[Tag]:
        tags: list[Tag] = []
        for tag in (each for last in self._last for each in _near(pixels, last)):
            if not any(np.abs(tag.corners - each.corners).max() < 2 for each in tags):  # two windows may overlap
                tags.append(tag)
        missing = self.numbers - {tag.number for tag in tags}
        is_just_lost = any(tag.number in missing for tag in self._last)
        if is_just_lost or (missing and now >= self._searched + _SEARCH_EVERY):
            self._searched = now
            tags = [tag for tag in find_tags(pixels) if tag.number in self.numbers]
        self._last = tags
        return tags


def _near(pixels: NDArray[Any], last: Tag) -> list[Tag]:
    margin = _REACH * np.ptp(last.corners, axis=0).max()
    bounds = np.array([last.corners.min(axis=0) - margin, last.corners.max(axis=0) + margin])
    (left, top), (right, bottom) = bounds.clip(0).astype(int)
    tags = find_tags(pixels[top:bottom, left:right])
    return [Tag(tag.number, tag.corners + np.array([left, top])) for tag in tags if tag.number == last.number]


def fit_square(corners: NDArray[Any]) -> tuple[Any, Any]:
    """Take tags' corners on a level plane as x + iy. Return the centres, and how SQUARE is scaled and turned."""
    return corners.mean(axis=-1), corners @ SQUARE.conj() / 2
