"""Makes a scene of what an ecology's outputs say. A misshapen value costs only itself."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct, convert

import peis
from peis_components.language.scene import Point, Thing


class _Anchor(Struct):
    id: int
    shape: str
    colour: tuple[float, float, float]
    size: tuple[float, float, float]
    place: tuple[float, float]
    heading: float = 0
    thing: str | None = None
    category: str | None = None
    front: float | None = None


class _Room(Struct):
    name: str
    outline: Annotated[list[tuple[float, float]], Meta(min_length=3)]


def things_in(anchors: Iterable[peis.Tuple]) -> Iterator[Thing]:
    for t in anchors:
        for value in _listed(t, "anchors"):
            with suppress(ValueError):
                each = convert(value, _Anchor)
                id = t.owner, t.incarnation, each.id
                kinds = [each.category, each.shape] if each.category else [each.shape]
                yield Thing(id, kinds, each.place, each.size, each.colour, each.heading, each.front, each.thing or "")


def rooms_in(plans: Iterable[peis.Tuple]) -> dict[str, list[Point]]:
    rooms: dict[str, list[Point]] = {}
    for value in (value for t in plans for value in _listed(t, "rooms")):
        with suppress(ValueError):
            room = convert(value, _Room)
            rooms[room.name] = list(room.outline)
    return rooms


def agent_at(name: str, positions: Iterable[peis.Tuple]) -> Thing | None:
    """A pose is preferred to a position, since it tells which way they face."""
    found = []
    for t in positions:
        with suppress(ValueError, TypeError, KeyError):
            found.append(Thing.agent(name, t.value["x"], t.value["y"], t.value.get("heading")))
    return min(found, key=lambda each: each.front is None, default=None)


def _listed(t: peis.Tuple, field: str) -> list[Any]:
    found = t.value.get(field) if isinstance(t.value, dict) else None
    return found if isinstance(found, list) else []
