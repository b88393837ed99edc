"""Tells painted things apart by their colours, in shade and in bright light."""

from collections.abc import Sequence
from itertools import permutations
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

_Level = Annotated[int, Meta(ge=0, le=255)]
Colour = tuple[_Level, _Level, _Level]

_LIGHT = np.geomspace(0.55, 1.4, 13)  # on a paint, as a share of that in which its colour was taken
_GRAIN, _TINT = 14, 0.1  # a channel may be off by so many levels, and by this share of the brightest channel
_STEP = 4  # levels that count as one
_SIDE = 256 // _STEP


class Palette:
    """The colours are numbered from 1. A pixel that fits none of them, or several, gets 0."""

    def __init__(self, colours: Sequence[tuple[str, Colour]]) -> None:
        shades = [np.minimum(np.outer(_LIGHT, colour), 255) for _, colour in colours]
        fits = np.array([_near(each) for each in shades])
        for one, other in permutations(range(len(colours)), 2):
            if fits[one].take(_cells(shades[other])).any():
                raise ValueError(
                    f"the colours of {colours[one][0]} and {colours[other][0]} are too alike: "
                    "in more or less light, one looks like the other"
                )
        self._numbers = np.zeros(fits.shape[1:], np.uint8)
        for number, own in enumerate(fits & (fits.sum(axis=0, dtype=np.uint8) == 1), 1):
            self._numbers[own] = number

    def label(self, pixels: NDArray[Any]) -> NDArray[Any]:
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
            raise ValueError("it needs colour frames, with a byte each for red, green and blue")
        return self._numbers.take(_cells(pixels))


def _near(shades: NDArray[Any]) -> NDArray[Any]:
    """Mark the cells of the colour cube that are near any of these."""
    cube = np.zeros((_SIDE,) * 3, bool)
    for shade in shades:
        tolerance = _GRAIN + _TINT * shade.max()
        ends = np.rint(np.add.outer(shade, [-tolerance, tolerance]).clip(0) / _STEP).astype(int)
        cube[tuple(slice(*each) for each in ends)] = True
    return cube


def _cells(colours: NDArray[Any]) -> NDArray[Any]:
    red, green, blue = np.moveaxis((colours // _STEP).astype(np.int32), -1, 0)
    return np.asarray((red * _SIDE + green) * _SIDE + blue)
