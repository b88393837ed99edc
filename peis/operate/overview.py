"""The ecology's own tuples, put together into what an operator asks about."""

import asyncio
from contextlib import suppress

from msgspec import Struct

from peis.configurator.model.reports import Report
from peis.errors import Error
from peis.ontology.builtin import with_types
from peis.ontology.functionality import Port
from peis.ontology.types import Ontology, Type
from peis.operate.feeds import Feeds
from peis.runtime import system
from peis.runtime.system import Advert, Device, Presence, Status
from peis.space.counters import Counters

TROUBLED = ("failed", "lost", "restarting", "crash-loop")


class ComponentRow(Struct):
    name: str
    device: str
    pid: int | None
    state: str
    reason: str
    tasks: list[str]


class Link(Struct):
    input: str
    source: str
    rate: float | None  # values a second; unknown for the first second or two of looking


class Process(Struct):
    host: str
    pid: int
    device: str
    members: list[str]
    counters: Counters
    age: float = 0  # of the counters
    round_trip: float | None = None  # seconds


class Overview(Feeds):
    _types: object = None

    def members(self) -> dict[str, Presence]:
        return {t.owner: each for t, each in self.feed(f"*/{system.MEMBER}").typed(Presence)}

    def statuses(self) -> dict[str, Status]:
        found = self.feed(f"*/{system.STATUS}").typed(Status)
        return {t.owner.removesuffix(system.PROXY): each for t, each in sorted(found, key=lambda pair: pair[0].owner)}

    def devices(self) -> dict[str, Device]:
        return {t.key.rpartition("/")[2]: each for t, each in self.feed(f"*/{system.DEVICE}/*").typed(Device)}

    def adverts(self) -> dict[str, Advert]:
        """A program's stand-in sorts after it, and wins."""
        asleep = {advert.name: advert for device in self.devices().values() for advert in device.adverts}
        found = sorted(self.feed(f"*/{system.FUNCTIONALITY}").typed(Advert), key=lambda pair: pair[0].owner)
        return asleep | {advert.name: advert for _, advert in found}

    def outputs(self) -> dict[str, Port]:
        return {
            f"{name}/{port.key}": port for name, each in self.adverts().items() for port in each.functionality.outputs
        }

    def ontology(self) -> Ontology:
        types = [each for _, each in self.feed(f"*/{system.TYPES}").typed(dict[str, Type])]
        if types != self._types:
            self._types, self._ontology = types, with_types(types)
        return self._ontology

    def components(self) -> list[ComponentRow]:
        members, statuses, rows = self.members(), self.statuses(), dict[str, ComponentRow]()
        for name, device in self.devices().items():
            state, reason = device.state, device.reason if device.state != "asleep" else ""
            if device.state == "running":
                state, reason = "lost", f"it does not answer (peis logs {name})"  # type: ignore[assignment]
            rows |= {each: ComponentRow(each, name, device.pid, state, reason, []) for each in device.components}
        for owner, presence in sorted(members.items()):  # a proxy comes after its program
            name = owner.removesuffix(system.PROXY)
            status = statuses.get(name, Status("running"))
            if name != owner or presence.listed:
                device_name, pid = (
                    presence.device if name == owner else name,
                    members[name].pid if name in members else None,
                )
                rows[name] = ComponentRow(name, device_name, pid, status.state, status.reason, status.assignment.tasks)
        return [rows[name] for name in sorted(rows)]

    def links(self) -> list[Link]:
        rates = {
            key: rate
            for _, each in self.feed(f"*/{system.RATES}").typed(dict[str, float])
            for key, rate in each.items()
        }
        links = {}
        for t, source in sorted(self.feed(f"*/{system.LINK}/**").typed(str), key=lambda pair: pair[0].owner):
            key = t.key.partition("/")[2]
            input = f"{t.owner.removesuffix(system.PROXY)}/{key}"
            links[input] = Link(input, source, rates.get(f"{t.owner}/{key}"))
        return list(links.values())

    def reports(self) -> list[tuple[Report, float]]:
        """Return the acting configurator's reports, each with its age."""
        found = self.feed(f"*/{system.TASK}/*").typed(Report)
        acting = min((t.owner for t, _ in found), default=None)
        return sorted(((report, t.age) for t, report in found if t.owner == acting), key=lambda pair: pair[0].name)

    def log(self, device: str) -> list[str]:
        lines = self.feed(f"*/{system.LOG}/{device}/*").typed(str)
        return [line for _, line in sorted(lines, key=lambda pair: pair[0].seq)]

    def processes(self) -> list[Process]:
        counters = {t.owner: (each, t.age) for t, each in self.feed(f"*/{system.COUNTERS}").typed(Counters)}
        found: dict[tuple[str, int], Process] = {}
        for name, presence in sorted(self.members().items(), key=lambda item: ("@" in item[0], item[0])):
            place = presence.host, presence.pid
            process = found.setdefault(place, Process(*place, presence.device, [], Counters()))
            process.members.append(name)
            process.counters, process.age = counters.get(name, (process.counters, process.age))
        return sorted(found.values(), key=lambda process: (process.host, process.device))

    async def ping(self, process: Process) -> None:
        """Time a call that the process's event loop must answer."""
        began = self.me.node.now()
        with suppress(Error):
            await self.me.call(f"{process.members[0]}/{system.PING}", timeout=1)
            process.round_trip = self.me.node.now() - began

    async def pinged(self) -> list[Process]:
        processes, turn = await self.settled(self.processes), asyncio.Semaphore(2)

        async def ping(process: Process) -> None:
            async with turn:  # or they would queue behind each other
                await self.ping(process)

        await asyncio.gather(*map(ping, processes))
        return processes
