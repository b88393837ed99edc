"""How a robot pushes a thing out of its way."""

import functools
import math
from typing import Any

import numpy as np

import peis
from peis_components.navigation.grid import Array
from peis_components.navigation.pilot import Pilot
from peis_components.navigation.routes import Floor, Route, footprint

NEAR = 1.1  # metres from where it has a good look at an obstacle
RUN_UP, SHOVE = 0.75, 0.9
_THERE = 0.06
_PATIENCE = 10.0  # seconds without getting anywhere
_BACKING = 1.5  # seconds, to get clear of the thing afterwards
_REPLAN = 0.5
_SLIDING = 0.08  # metres by which a thing may stray from the line of a push


def through(pilot: Pilot, thing: dict[str, Any], route: Route) -> Array:
    """Return the direction along the route in which a straight push has most room."""
    centre = np.array(thing["place"])
    floor = Floor(pilot.map, centre).without([footprint(thing, 0.1)])
    nearest = int(np.linalg.norm(route.points - centre, axis=1).argmin())
    x, y = route.points[min(nearest + 8, len(route.points) - 1)] - route.points[max(0, nearest - 8)]
    along = np.linspace(-RUN_UP, SHOVE, 30)[:, None]

    def merit(bearing: float) -> float:
        # A box goes straightest when it is pushed square on.
        squareness = abs(math.cos(2 * (bearing - thing["heading"])))
        return floor.room_along(centre + along * _towards(bearing)) + 0.2 * squareness

    bearings = [math.atan2(y, x) + turn for turn in sorted(np.linspace(-0.9, 0.9, 19), key=abs)]
    return _towards(max(bearings, key=merit))


async def approach(pilot: Pilot, place: Any, shown: peis.Output) -> None:
    """Go as near as there is a way, with no regard for what could be moved."""
    pilot.expect_headway()
    while pilot.stalled_for < _PATIENCE and (route := pilot.floor(place).route(pilot.here[:2], place)):
        shown.put({"points": route.points[::2]})
        planned_at = pilot.now
        while pilot.now - planned_at < _REPLAN:
            if math.dist(pilot.here[:2], route.points[-1]) < _THERE:
                return
            await pilot.follow(route.points)


async def push(pilot: Pilot, thing: dict[str, Any], direction: Array, shown: peis.Output) -> None:
    centre = np.array(thing["place"])
    await approach(pilot, centre - RUN_UP * direction, shown)
    line = centre + np.linspace(-RUN_UP, SHOVE, 40)[:, None] * direction
    shown.put({"points": line})
    farthest = -math.inf
    gained_at = pilot.now
    while pilot.now - gained_at < _PATIENCE:
        done = float((pilot.here[:2] - centre) @ direction)
        if done >= SHOVE - 2 * _THERE:
            break
        if done > farthest + 0.02:
            farthest = done
            gained_at = pilot.now
        shoved = max(0, done + pilot.map.get("radius", 0) + min(thing["size"][:2]) / 2)
        await pilot.follow(line, functools.partial(is_of, thing, direction, shoved))
    await pilot.back(_BACKING)


def is_of(thing: dict[str, Any], direction: Array, shoved: float, points: Array) -> Array:
    """Tell which points are of a thing that has been pushed some metres. A scan may show it where it was before."""
    offsets = points - thing["place"]
    offsets = offsets - np.clip(offsets @ direction, 0, shoved)[:, None] * direction
    return np.asarray(np.hypot(*offsets.T) < math.hypot(*thing["size"][:2]) / 2 + _SLIDING)


def _towards(bearing: float) -> Array:
    return np.array([math.cos(bearing), math.sin(bearing)])
