"""Where the ecology's rules do not let a robot go."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Self

from msgspec import Meta, Struct

import peis

Outline = list[tuple[float, float]]

_AROUND = 0.4  # metres round a forbidden place
_START_UP = 5.0


class _OutlinedRoom(Struct):
    name: str
    outline: Annotated[Outline, Meta(min_length=3)]


class _RoomPlan(Struct):
    rooms: list[_OutlinedRoom]


class ClosedAreas:
    """The rooms and named places in which a robot may not be, or not do its work."""

    def __init__(self, me: peis.Member, robot: str, work: str, places: Mapping[str, tuple[float, float]]) -> None:
        self._me = me
        self._robot = robot
        self._work = work
        self._places = {name: _square(x, y) for name, (x, y) in places.items()}
        self._plans = me.view("*/plan", type=_RoomPlan)
        self._rooms: dict[str, Outline] = {}

    async def __aenter__(self) -> Self:
        await self._plans.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._plans.close()

    @property
    def rooms(self) -> dict[str, Outline]:
        """Those that were last known stay so, if the plan's owner is lost."""
        self._rooms |= {room.name: room.outline for plan in self._plans.values() for room in plan.rooms}
        return self._rooms

    async def await_rooms(self) -> None:
        """The plan's owner may still be starting."""
        named = {where for _, where in self._bans(await self._me.rules.current())} - self._places.keys()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._plans.until(lambda: named <= self.rooms.keys()), _START_UP)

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
