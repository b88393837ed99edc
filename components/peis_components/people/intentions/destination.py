"""Says where a tracked person is heading, and which rooms they are about to enter."""

import asyncio
import math
from typing import Annotated, Any

from msgspec import Meta

import peis
from peis_components.home.rooms import rooms_in
from peis_components.people.intentions.walking import HORIZON, Heading, Walk

_PERIOD = 0.1  # seconds between two predictions, however fast the tracker is
_NEGLIGIBLE = 0.002


def time_of(t: peis.Tuple) -> float:
    """Return when a value was measured: by its own `time`, or else by its age."""
    time = t.value.get("time")
    return float(time) if isinstance(time, int | float) else asyncio.get_running_loop().time() - t.age


class Destination(peis.Component):
    person: str
    doorways: list[tuple[float, float]] = []
    lead: Annotated[float, Meta(gt=0, le=HORIZON)] = 2

    position = peis.Input("Position", of="<person>", max_age=3)
    rooms = peis.Inputs("Rooms")
    destination = peis.Output("Destination", of="<person>")
    ways = peis.Output("Ways", of="<person>")

    def setup(self) -> None:
        self._approaches: dict[str, peis.Output] = {}

    async def run(self) -> None:
        now = asyncio.get_running_loop().time
        self._approached: set[str] = set()
        self._told: dict[str, bool] = {}
        sources, due = None, -math.inf
        async for t in self.position:
            outlines = rooms_in(self.rooms.latest.values())
            self.waiting_for = "" if outlines else "a plan in which each room has three or more corners"
            if not outlines:
                self._tell(None, t)
                continue
            if (t.address, outlines) != sources:  # another tracker has another clock
                walk = await self._start(outlines)
                sources = t.address, outlines
            walk.add(time_of(t), (t.value["x"], t.value["y"]))
            if now() >= due:
                due = now() + 0.9 * _PERIOD
                self._tell(await self.blocking(walk.heading), t)

    async def _start(self, outlines: dict[str, Any]) -> Walk:
        try:
            walk = await self.blocking(Walk, outlines, self.doorways)
        except ValueError as error:
            raise peis.Invalid(str(error)) from None
        for room in outlines:
            if room not in self._approaches:
                port = peis.Output("Approach", room=room, of=self.person)
                self._approaches[room] = self.add(f"approach/{peis.escape(room)}", port)
        return walk

    def _tell(self, heading: Heading | None, cause: peis.Tuple) -> None:
        if heading is None:
            self._approached.clear()
            self._told.clear()
            for port in (self.destination, self.ways, *self._approaches.values()):
                port.delete()
            return
        rooms = {room: round(chance, 2) for room, chance in heading.destinations.items() if chance >= 0.005}
        value = {"room": heading.destination, "probabilities": rooms, "in": heading.room}
        self.destination.put(value | {"speed": round(heading.speed, 2)}, cause=cause)
        ways = [way for way in heading.ways if way.probability >= _NEGLIGIBLE]
        self.ways.put(
            [{"points": way.points.round(2).tolist(), "probability": way.probability} for way in ways], cause=cause
        )
        self._approached = heading.approached(self.lead, self._approached)
        for room, port in self._approaches.items():
            if self._told.get(room) != (room in self._approached):
                self._told[room] = room in self._approached
                port.put(self._told[room], cause=cause)
