"""What a sentence can be about: things on a floor, its rooms, and the two who talk."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from peis_components.language import nouns

Point = Sequence[float]


@dataclass(frozen=True, eq=False)
class Thing:
    """An object, or one who talks. Lengths are in metres, and angles in radians anticlockwise from x.

    `kinds` are the nouns that fit it, the best first. Its `size` is length, breadth and height, and `heading` is the
    direction of that length. `front` is the direction in which it faces, if it has a front.
    """

    id: Hashable
    kinds: Sequence[str]
    place: Point
    size: Point = (0.3, 0.3, 0.3)
    colour: Point | None = None  # red, green and blue, from 0 to 255
    heading: float = 0
    front: float | None = None
    name: str = ""

    def __post_init__(self) -> None:
        numbers = [*self.place, *self.size, self.heading, self.front or 0, *(self.colour or ())]
        if isinstance(self.kinds, str) or len(self.place) != 2 or len(self.size) != 3 or min(self.size) <= 0:
            raise ValueError(f"the thing {self.id} needs a list of kinds, a place of x and y, and three sizes above 0")
        if not all(map(math.isfinite, numbers)):
            raise ValueError(f"the thing {self.id} has a number that is not finite")

    @cached_property
    def nouns(self) -> set[str]:
        return nouns.nouns_in([*self.kinds, self.name])

    @classmethod
    def agent(cls, name: str, x: float, y: float, heading: float | None = None) -> "Thing":
        """Return a robot or a person."""
        return cls(name, (), (x, y), front=heading, name=name)


@dataclass(frozen=True)
class Scene:
    """`robot` is the one who is spoken to. `rooms` gives the corners of each room by its name."""

    things: Sequence[Thing] = ()
    robot: Thing | None = None
    speaker: Thing | None = None
    rooms: Mapping[str, Sequence[Point]] = field(default_factory=dict)

    @cached_property
    def vocabulary(self) -> dict[str, tuple[str, bool]]:
        return nouns.forms(noun for thing in self.things for noun in thing.nouns)
