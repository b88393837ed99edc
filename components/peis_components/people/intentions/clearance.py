"""How likely people are to pass near a place."""

import itertools
from collections.abc import Iterable
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from peis_components.people.intentions.track import Array
from peis_components.perception.anchoring.percepts import Place


class LikelyWay(Struct):
    """One entry of a value of the type `Ways`."""

    points: Annotated[list[Place], Meta(min_length=2, max_length=200)]
    probability: Annotated[float, Meta(ge=0, le=1.001)]


def risk(places: Array, ways: Iterable[LikelyWay], clearance: float) -> Array:
    """Return for each place the summed probability of the ways that pass within some metres of it."""
    total = np.zeros(len(places))
    for way in ways:
        is_near = np.zeros(len(places), bool)
        for start, end in itertools.pairwise(np.array(way.points)):
            leg = end - start
            along = np.clip((places - start) @ leg / max(leg @ leg, 1e-9), 0, 1)
            is_near |= np.linalg.norm(places - start - along[:, None] * leg, axis=1) < clearance
        total += way.probability * is_near
    return total
