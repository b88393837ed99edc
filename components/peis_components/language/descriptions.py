"""A description as data, and the ways in which a sentence can fail."""

from dataclasses import dataclass, field
from typing import Literal

Scale = Literal["size", "height", "length", "lightness", "left", "depth", "distance", "middle"]


class NotUnderstood(ValueError):
    """A sentence has no meaning that is certain. The text says why, to whoever spoke."""


class NothingFits(NotUnderstood):
    """A description was read, and is true of nothing in the scene."""


@dataclass(frozen=True)
class Relation:
    """Where a thing is from its *relata*, which are the things that it is located by."""

    term: str
    relata: tuple["Description", ...] = ()
    is_intrinsic: bool = False  # "on the chair's left"
    is_exact: bool = False  # "straight ahead"
    is_inverse: bool = False  # "the chair with a box behind it"


@dataclass(frozen=True)
class Grade:
    """A thing's place among its like, at the high end of a scale or, with a `sign` of -1, the low one."""

    scale: Scale
    sign: int = 1
    rank: int = 0  # 1 for "biggest" and 2 for "second biggest". Several things can be just "big".
    relatum: "Description | None" = None  # from which a distance is taken, if not from the robot


@dataclass(frozen=True)
class Description:
    noun: str
    colours: tuple[str, ...] = ()
    grades: tuple[Grade, ...] = ()
    relations: tuple[Relation, ...] = ()
    rooms: tuple[str, ...] = ()
    is_plural: bool = False
    text: str = field(default="", compare=False)

    @property
    def turns_on_height(self) -> bool:
        """Tell whether any part says "on", "in" or "under", which a plan of the floor cannot tell apart."""
        relata = [*(each for relation in self.relations for each in relation.relata), *(g.relatum for g in self.grades)]
        is_said = any(relation.term in ("on", "under") for relation in self.relations)
        return is_said or any(each.turns_on_height for each in relata if each)


ROBOT = Description("@robot", text="you")
SPEAKER = Description("@speaker", text="me")
