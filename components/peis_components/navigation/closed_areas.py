"""Where the ecology's rules do not let a robot go."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

import peis
from peis_components.home.rooms import Outline, rooms_in

Array = NDArray[Any]  # not the grid's, which would make the ROS bridge need SciPy


_AROUND = 0.4  # metres round a forbidden place
_START_UP = 5.0
_GLANCE = 0.05
_STRIDE = 0.03  # metres


class ClosedAreas:
    """The rooms and named places in which a robot may not be, or not do its work."""

    def __init__(self, plans: peis.Inputs, robot: str, work: str, places: Mapping[str, tuple[float, float]]) -> None:
        self._plans = plans
        self._robot = robot
        self._work = work
        self._places = {name: _square(x, y) for name, (x, y) in places.items()}
        self._rooms: dict[str, Outline] = {}

    @property
    def rooms(self) -> dict[str, Outline]:
        """Those that were last known stay so, if the plan's owner is lost."""
        self._rooms |= rooms_in(self._plans.latest.values())
        return self._rooms

    async def await_rooms(self, *wanted: str) -> None:
        """The plan's owner may still be starting."""
        banned = [where for _, where in self._bans(await self._plans.me.rules.current())]
        named = {*wanted, *banned} - self._places.keys()
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_UP):
                while self._plans.missing or not named <= self.rooms.keys():
                    await asyncio.sleep(_GLANCE)

    def outlines(self, rules: peis.Rules) -> dict[str, Outline]:
        """Return each under the reason that it is closed. Raise if one is not known."""
        known = self._places | self.rooms
        closed = {}
        for rule, where in self._bans(rules):
            if where not in known:
                raise peis.Error(f'the rule "{rule}" keeps it out of "{where}", and it knows no such place')
            closed[f'the rule "{rule}" keeps it out of {where}'] = known[where]
        return closed

    def _bans(self, rules: peis.Rules) -> Iterator[tuple[str, str]]:
        """Yield the name of a rule and that of a place."""
        for name, rule in rules.in_force.items():
            for port in rule.forbid:
                type, key = ("Going", "to") if "to" in port.properties else (self._work, "room")
                is_for_it = port.properties.get("of", self._robot) == self._robot
                if key in port.properties and is_for_it and rules.ontology.is_a(type, port.type):
                    yield name, port.properties[key]


def _square(x: float, y: float) -> Outline:
    return [(x + _AROUND * dx, y + _AROUND * dy) for dx, dy in ((1, 1), (1, -1), (-1, -1), (-1, 1))]


def borders_of(outlines: list[Array], within: float) -> Array:
    """Return points along the sides of some outlines, as far as those are near the origin."""
    points = [np.empty((0, 2))]
    for outline in outlines:
        sides = np.roll(outline, -1, axis=0) - outline
        lengths = np.maximum(np.hypot(*sides.T), 1e-9)
        directions = sides / lengths[:, None]
        nearest = np.clip(-(outline * directions).sum(axis=1), 0, lengths)
        near = np.hypot(*(outline + directions * nearest[:, None]).T) < within
        along = np.clip(nearest[near, None] + np.arange(-within, within, _STRIDE), 0, lengths[near, None])
        points.append((outline[near, None] + directions[near, None] * along[..., None]).reshape(-1, 2))
    return np.concatenate(points)
