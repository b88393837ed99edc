"""The outlines of a home's rooms, for robots and for the console's floor plan."""

import itertools
import math
import statistics
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert

import peis

Outline = list[tuple[float, float]]


class Rooms(peis.Component):
    outlines: dict[str, Annotated[Outline, Meta(min_length=2)]]
    plan = peis.Output("Rooms")

    async def run(self) -> None:
        self.plan.put({"rooms": [{"name": name, "outline": outline_of(each)} for name, each in self.outlines.items()]})
        await super().run()


class _Room(Struct):
    name: str
    outline: Annotated[Outline, Meta(min_length=3)]


def rooms_in(plans: Iterable[peis.Tuple]) -> dict[str, Outline]:
    """Return the outline of each room in some `Rooms` tuples. A misshapen room is left out."""
    outlines = {}
    for t in plans:
        listed = t.value.get("rooms") if isinstance(t.value, dict) else None
        for value in listed if isinstance(listed, list) else []:
            with suppress(ValidationError):
                room = convert(value, _Room)
                outlines[room.name] = room.outline
    return outlines


def coordinates(place: str) -> tuple[float, float] | None:
    """Return the point of a place that is written as "x y", and not as a name."""
    try:
        x, y = map(float, place.replace(",", " ").split())
    except ValueError:
        return None
    return (x, y) if math.isfinite(x + y) else None


def outline_of(corners: Outline) -> Outline:
    """Two corners stand for a rectangle."""
    if len(corners) > 2:
        return corners
    (left, bottom), (right, top) = corners
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def middle_of(plan: dict[str, Any], room: str) -> tuple[float, float]:
    xs, ys = zip(*next(each["outline"] for each in plan["rooms"] if each["name"] == room), strict=True)
    return sum(xs) / len(xs), sum(ys) / len(ys)


def point_in(outline: list[Any]) -> tuple[float, float]:
    """Return the mean of the corners or, if that is outside as in an L, the middle of the widest stretch beside it."""
    x, y = map(statistics.fmean, zip(*outline, strict=True))
    sides = itertools.pairwise([*outline, outline[0]])
    crossings = sorted(ax + (y - ay) * (bx - ax) / (by - ay) for (ax, ay), (bx, by) in sides if (ay > y) != (by > y))
    stretches = list(zip(crossings[::2], crossings[1::2], strict=True))
    if not stretches or any(left < x < right for left, right in stretches):
        return x, y
    return statistics.fmean(max(stretches, key=lambda each: each[1] - each[0])), y


def room_at(plan: dict[str, Any], place: Any, within: float = 0) -> str | None:
    """Name the room that a place is in, or else the nearest that it is `within` some metres of, as in a doorway."""
    gaps = {room["name"]: gap(room["outline"], *place) for room in plan["rooms"]}
    return min((name for name in gaps if gaps[name] <= within), key=gaps.__getitem__, default=None)


def gap(outline: list[Any], x: float, y: float) -> float:
    """Return how far a place is outside an outline."""
    is_inside = False
    nearest = math.inf
    for (ax, ay), (bx, by) in itertools.pairwise([*outline, outline[0]]):
        dx, dy = bx - ax, by - ay
        if (ay > y) != (by > y) and x < ax + (y - ay) * dx / dy:  # a ray to the right crosses this side
            is_inside = not is_inside
        along = ((x - ax) * dx + (y - ay) * dy) / (dx**2 + dy**2) if dx or dy else 0
        along = min(1, max(0, along))
        nearest = min(nearest, math.dist((x, y), (ax + along * dx, ay + along * dy)))
    return 0 if is_inside else nearest
