"""The component that keeps a map of an ecology's signals."""

import asyncio
from typing import Annotated, Any

from msgspec import Meta

import peis
from peis_components.signal_maps.information import Array
from peis_components.signal_maps.sampling import Sampler
from peis_components.signal_maps.signal_map import FEWEST, SignalMap

_LONGEST = 5000  # samples in the window
_FARTHEST = 100  # samples of delay
_RENEWALS = 100  # of the map, at most, while the window passes
_LINKS = 300


class SignalMapper(peis.Component):
    types: Annotated[list[str], Meta(min_length=1)] = ["Quantity", "Detection", "Light"]
    period: peis.Duration = 30
    window: peis.Duration = 86400
    max_delay: peis.Duration = 300

    map = peis.Output("SignalMap")

    def setup(self) -> None:
        if not (self.period > 0 and FEWEST <= self.window / self.period <= _LONGEST):
            raise peis.Invalid(f"window must be from {FEWEST} to {_LONGEST} times period, which is {self.period:g} s")
        if self.max_delay > min(_FARTHEST * self.period, self.window / 8):
            raise peis.Invalid(f"max_delay may be at most {_FARTHEST} times period, and an eighth of window")
        self._inputs = [self.add(each.lower(), peis.Inputs(each, at_least=0)) for each in dict.fromkeys(self.types)]

    async def run(self) -> None:
        now = asyncio.get_running_loop().time
        sampler = Sampler(self.period, round(self.window / self.period), now())
        heard: dict[str, tuple[float, bool]] = {}  # when each source last reported, and whether with an event
        async with asyncio.TaskGroup() as group:
            group.create_task(self._notice_losses(sampler, heard))
            group.create_task(self._renew(sampler))
            async for _, t in self.updates():
                sampler.note(t.address, t.value, now() - t.age)
                heard[t.address] = now(), t.is_event

    async def _notice_losses(self, sampler: Sampler, heard: dict[str, tuple[float, bool]]) -> None:
        """A state holds until its source is lost. An event says nothing of the periods after it."""
        now = asyncio.get_running_loop().time
        while True:
            await asyncio.sleep(self.period)
            present = {source for port in self._inputs for source in {*port.sources} - {*port.missing}}
            for source, (time, is_event) in list(heard.items()):
                if now() - time > self.period if is_event else source not in present:
                    sampler.note(source, None, time if is_event else now())
                    del heard[source]

    async def _renew(self, sampler: Sampler) -> None:
        now = asyncio.get_running_loop().time
        self.waiting_for = f"its first {FEWEST} samples, which take {FEWEST * self.period:g} s"
        await asyncio.sleep((FEWEST + 0.5) * self.period)
        while True:
            table, rooms = sampler.samples(began := now()), await self._rooms()
            try:
                self.map.put(await self.blocking(self._describe, table, rooms))
                self.waiting_for = ""
            except ValueError as error:
                self.map.delete()
                self.waiting_for = f"other `types` than {', '.join(self.types)}: {error}"
            await asyncio.sleep(max(self.period, self.window / _RENEWALS, 10 * (now() - began)))

    async def _rooms(self) -> dict[str, str]:
        """Return the room of each output that has one. `<room>` is a variable, whose value the advert does not give."""
        return {
            f"{t.owner}/{port['key']}": room
            for t in await self.me.find("*/@functionality")
            for port in t.value["functionality"].get("outputs", [])
            if (room := port.get("properties", {}).get("room"))
        }

    def _describe(self, table: dict[str, tuple[str, Array]], rooms: dict[str, str]) -> dict[str, Any]:
        fitted = SignalMap(round(self.max_delay / self.period)).fit({name: row for name, (_, row) in table.items()})
        given = {name: rooms[source] for name, (source, _) in table.items() if source in rooms}
        known = {name: room for name, room in given.items() if not room.startswith("<")}
        guesses = {name: fitted.room_of(name, known) for name in fitted.names_ if name not in given}
        return {
            "signals": [
                {"name": name, "place": place, "room": known.get(name)}
                for name, place in zip(fitted.names_, fitted.places_.round(3).tolist(), strict=True)
            ],
            "groups": fitted.groups_,
            "links": [
                {
                    "leader": link.leader,
                    "follower": link.follower,
                    "delay": round(link.delay * self.period, 6),
                    "strength": round(link.strength, 3),
                }
                for link in fitted.links_[:_LINKS]
            ],
            "suggestions": [{"signal": name, "room": it[0], "like": it[1]} for name, it in guesses.items() if it],
            "still": fitted.still_,
            "span": max(len(row) for _, row in table.values()) * self.period,
        }
