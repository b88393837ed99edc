"""What an observer reports, what a thing says of itself, and how far the two may differ."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

Metres = Annotated[float, Meta(ge=-1e6, le=1e6)]
Length = Annotated[float, Meta(gt=0, le=1e3)]
Level = Annotated[float, Meta(ge=0, le=255)]
Place = tuple[Metres, Metres]
Outline = Annotated[list[Place], Meta(min_length=3, max_length=2000)]
Look = NDArray[np.float64]  # red, green and blue, and the logarithms of breadth, length and height


class Representation(Struct, frozen=True, forbid_unknown_fields=True):
    """What a thing looks like. Its `size` is length, breadth and height, and its colour RGB."""

    shape: str
    colour: tuple[Level, Level, Level]
    size: tuple[Length, Length, Length]
    place: Place | None = None

    def look(self) -> Look:
        return np.array([*self.colour, *np.log([*sorted(self.size[:2]), self.size[2]])])


class Percept(Struct, frozen=True):
    shape: str
    colour: tuple[Level, Level, Level]
    size: tuple[Length, Length, Length]
    place: Place
    heading: Metres = 0  # of its length
    partial: bool = False  # part of it is hidden, so it may be larger
    serves: dict[str, Annotated[float, Meta(ge=0, le=1)]] = {}  # if given, `shape` is the category that names it
    front: Metres | None = None  # the direction in which it faces

    def look(self) -> Look:
        return Representation(self.shape, self.colour, self.size).look()


class Percepts(Struct):
    """All that one observer sees at one moment, and perhaps the outline of the floor in which it would see anything."""

    seen: Annotated[list[Percept], Meta(max_length=500)]
    view: Any = None  # checked apart, so that a bad one does not cost what was seen
    time: Any = None


class Tolerances(Struct, frozen=True, forbid_unknown_fields=True):
    """The observers' standard errors. Noise is that of one look, and bias what no number of looks removes."""

    colour_noise: Annotated[float, Meta(gt=0, le=255)] = 14
    colour_bias: Annotated[float, Meta(ge=0, le=255)] = 8
    size_noise: Annotated[float, Meta(gt=0, le=1)] = 0.06  # as a share of the size
    size_bias: Annotated[float, Meta(ge=0, le=1)] = 0.03
    wrong_shape: Annotated[float, Meta(gt=0, lt=1)] = 0.03  # the share of looks that name another shape
    place: Length = 0.3  # by which a thing may be off from where it says it is

    @property
    def noise(self) -> Look:
        return np.repeat([self.colour_noise, self.size_noise], 3)

    @property
    def bias(self) -> Look:
        return np.repeat([self.colour_bias, self.size_bias], 3)
