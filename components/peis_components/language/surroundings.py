"""Makes a scene of what an ecology's outputs say. A misshapen value costs only itself."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct, convert

import peis
from peis_components.language.scene import Thing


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


def things_in(anchors: Iterable[peis.Tuple]) -> Iterator[Thing]:
    for t in anchors:
        listed = t.value.get("anchors") if isinstance(t.value, dict) else None
        for value in listed if isinstance(listed, list) else []:
            with suppress(ValueError):
                each = convert(value, _Anchor)
                id = t.owner, t.incarnation, each.id
                kinds = [each.category, each.shape] if each.category else [each.shape]
                yield Thing(id, kinds, each.place, each.size, each.colour, each.heading, each.front, each.thing or "")


def agent_at(name: str, positions: Iterable[peis.Tuple]) -> Thing | None:
    """A pose is preferred to a position, since it tells which way they face."""
    found = []
    for t in positions:
        with suppress(ValueError, TypeError, KeyError):
            found.append(Thing.agent(name, t.value["x"], t.value["y"], t.value.get("heading")))
    return min(found, key=lambda each: each.front is None, default=None)
