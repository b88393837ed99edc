"""What the arm can do with a tool. Its base is at the origin, x is to its right and y is away from it."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from peis_components.affordances.tools.sight import Point, ToolScene

_INCH = 0.0254
_DIRECTIONS = {"extend": (0, 1), "contract": (0, -1), "left": (-1, 0), "right": (1, 0)}

# How far each exploratory behaviour slides the wrist. The number in its name is that distance in inches.
STROKES: dict[str, Point] = {
    f"{name}-{inches}": (x * inches * _INCH, y * inches * _INCH)
    for name, (x, y) in _DIRECTIONS.items()
    for inches in (2, 5)
}


class Reach(Struct, frozen=True, forbid_unknown_fields=True):
    """The ring round its base within which the arm can put its wrist, in metres."""

    least: Annotated[float, Meta(ge=0)]
    most: Annotated[float, Meta(gt=0, le=3)]

    def __post_init__(self) -> None:
        if self.least >= self.most:
            raise ValueError('"least" must be less than "most"')

    def allows(self, wrist: ArrayLike, stroke: ArrayLike = (0, 0), margin: float = 0.005) -> NDArray[Any]:
        """Tell for each place of the wrist whether a stroke from there stays in the ring, and before the base."""
        start, way = np.asarray(wrist), np.asarray(stroke)
        allowed = np.array(True)
        for share in (0, 0.5, 1):
            x, y = start[..., 0] + share * way[..., 0], start[..., 1] + share * way[..., 1]
            squared = x * x + y * y
            allowed = (
                allowed & (squared >= (self.least + margin) ** 2) & (squared <= (self.most - margin) ** 2) & (y > 0)
            )
        return allowed


class Move(Struct, frozen=True):
    """Carry the wrist to a place, if one is given, and then make a stroke, if one is given."""

    wrist: Point | None = None
    stroke: str | None = None

    def felt(self, before: ToolScene, after: ToolScene) -> ToolScene:
        """Return the scene after this move, with the wrist where the arm was told to put it.

        No camera quite agrees with the arm. A row that is learned in the arm's own terms can be repeated all the same.
        """
        if not (start := self.wrist or before.wrist):
            return after
        x, y = STROKES[self.stroke] if self.stroke else (0, 0)
        return replace(after, wrist=(start[0] + x, start[1] + y))
