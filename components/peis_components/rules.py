"""The ecology file's rules, for a component that decides something by itself."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

import peis
from peis_components.following import Following

Outline = list[tuple[float, float]]

_AROUND = 0.4  # metres round a forbidden place
_START_UP = 5.0


class _Forbidden(Struct):
    type: str
    properties: dict[str, str] = {}


class _Rule(Struct):
    forbid: list[_Forbidden]
    limit: dict[str, float]


class _Room(Struct):
    name: str
    outline: Annotated[Outline, Meta(min_length=3)]


class _Plan(Struct):
    rooms: list[_Room]


class Rules(Following):
    """The rules and the rooms that were last known stay so, if every configurator or the plan's owner is lost."""

    def __init__(self, component: peis.Component) -> None:
        super().__init__(component.me, ["*/@in-force", "*/plan"])
        self.rooms: dict[str, Outline] = {}
        self._ontology = component.ontology
        self._told: dict[str, dict[str, _Rule]] = {}
        self._in_force: dict[str, _Rule] | None = None

    def _note(self, t: peis.Tuple) -> None:
        with suppress(msgspec.ValidationError):  # anyone may have a key of that name
            if t.key == "plan":
                self.rooms |= {each.name: each.outline for each in msgspec.convert(t.value, _Plan).rooms}
            elif t.deleted:
                self._told.pop(t.owner, None)
            else:
                self._told[t.owner] = msgspec.convert(t.value, dict[str, _Rule])
        if self._told:
            self._in_force = {name: rule for each in self._told.values() for name, rule in each.items()}
        self.changed.set()

    @property
    def are_known(self) -> bool:
        return self._in_force is not None

    def forbidding(self, type: str, **properties: str | None) -> str | None:
        """Name a rule that forbids this. A property that is None is unknown, and so may be the forbidden one."""
        for name, rule in (self._in_force or {}).items():
            for port in rule.forbid:
                fits = all(properties.get(key, "") in (value, None) for key, value in port.properties.items())
                if fits and self._ontology.is_a(type, port.type):
                    return name
        return None

    def limited(self, speed: float) -> float:
        return min([speed, *(rule.limit.get("speed", speed) for rule in (self._in_force or {}).values())])

    def closed(self, robot: str, places: Mapping[str, tuple[float, float]], work: str = "Going") -> dict[str, Outline]:
        """Return where a robot may not go, or do its work, each under the reason. Raise if a place is not known."""
        corners = [(_AROUND * x, _AROUND * y) for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
        outlines = {name: [(x + a, y + b) for a, b in corners] for name, (x, y) in places.items()} | self.rooms
        closed = {}
        for name, rule in (self._in_force or {}).items():
            for port in rule.forbid:
                type, key = ("Going", "to") if "to" in port.properties else (work, "room")
                where = port.properties.get(key)
                if where and self._ontology.is_a(type, port.type) and port.properties.get("of", robot) == robot:
                    if where not in outlines:
                        raise peis.Error(f'the rule "{name}" keeps it out of "{where}", and it knows no such place')
                    closed[f'the rule "{name}" keeps it out of {where}'] = outlines[where]
        return closed

    async def await_rooms(self, robot: str, places: Mapping[str, tuple[float, float]], work: str = "Going") -> None:
        """The plan's owner may still be starting."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_UP):
                while True:
                    self.changed.clear()
                    with suppress(peis.Error):
                        self.closed(robot, places, work)
                        return
                    await self.changed.wait()
