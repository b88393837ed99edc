"""The ecology's own tuples, put together into what an operator asks about."""

import asyncio
from contextlib import suppress

from msgspec import Struct

from peis.errors import Error
from peis.ontology.builtin import with_types
from peis.ontology.functionality import Port
from peis.ontology.types import Ontology, Type
from peis.operate.feeds import Feeds
from peis.runtime import system
from peis.runtime.reports import Report
from peis.runtime.system import Advert, Device, Presence, Status
from peis.space.counters import Counters

TROUBLED = ("failed", "lost", "restarting", "crash-loop")
PRESENT = "present"  # the state of one whose status the reader may not see
LIVE = ("running", "done", PRESENT)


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
    _grounds: object = None

    def members(self) -> dict[str, Presence]:
        return self.feed(f"*/{system.MEMBER}", Presence).by_owner()

    def statuses(self) -> dict[str, Status]:
        found = self.feed(f"*/{system.STATUS}", Status).by_owner()
        return {owner.removesuffix(system.PROXY): found[owner] for owner in sorted(found)}

    def devices(self) -> dict[str, Device]:
        found = self.feed(f"*/{system.DEVICE}/*", Device)
        return {address.rpartition("/")[2]: each for address, each in found.items()}

    def adverts(self) -> dict[str, Advert]:
        """A program's stand-in sorts after it, and wins."""
        views = self.feed(f"*/{system.FUNCTIONALITY}", Advert), self.feed(f"*/{system.DEVICE}/*", Device)
        if (grounds := [(id(view), view.version) for view in views]) != self._grounds:
            asleep = {advert.name: advert for device in views[1].values() for advert in device.adverts}
            found = views[0].by_owner()
            self._grounds, self._grounding = grounds, views  # which keeps their ids from being used again
            self._adverts = asleep | {found[owner].name: found[owner] for owner in sorted(found)}
            self._outputs = {
                f"{name}/{port.key}": port
                for name, each in self._adverts.items()
                for port in each.functionality.outputs
            }
        return self._adverts

    def outputs(self) -> dict[str, Port]:
        """As with `adverts`, it returns the same dict until something changes."""
        self.adverts()
        return self._outputs

    async def addresses(self) -> set[str]:
        """List every tuple and every event that has been sent. It reads them all."""
        events = await self.me.find(f"*/{system.EMITS}/**")
        states = {update.address for update in await self.me.find("**")}
        return states | {each.address.replace(f"/{system.EMITS}", "", 1) for each in events}

    def ontology(self) -> Ontology:
        types = list(self.feed(f"*/{system.TYPES}", dict[str, Type]).values())
        if types != self._types:
            self._types, self._ontology = types, with_types(types)
        return self._ontology

    def components(self) -> list[ComponentRow]:
        members, statuses, rows = self.members(), self.statuses(), dict[str, ComponentRow]()
        for name, device in self.devices().items():
            state, reason = device.state, device.reason if device.state != "asleep" else ""
            if device.state == "running":
                state, reason = "lost", f"it does not answer (peis logs {name})"  # type: ignore[assignment]
            # One with `each` joins unlisted, and its instances speak for themselves.
            absent = [each for each in device.components if each not in members]
            rows |= {each: ComponentRow(each, name, device.pid, state, reason, []) for each in absent}
        for owner, presence in sorted(members.items()):  # a proxy comes after its program
            name = owner.removesuffix(system.PROXY)
            status = statuses.get(name, Status("running"))
            if name != owner or presence.listed:
                device_name, pid = (
                    presence.device if name == owner else name,
                    members[name].pid if name in members else None,
                )
                shown = "waiting" if status.is_held_up else status.state
                rows[name] = ComponentRow(name, device_name, pid, shown, status.reason, status.assignment.tasks)
        return [rows[name] for name in sorted(rows)]

    def links(self) -> list[Link]:
        counted = self.feed(f"*/{system.RATES}", dict[str, float]).values()
        rates = {key: rate for each in counted for key, rate in each.items()}
        links = {}
        for t in sorted(self.feed(f"*/{system.LINK}/**", str).latest.values(), key=lambda t: t.owner):
            key = t.key.partition("/")[2]
            input = f"{t.owner.removesuffix(system.PROXY)}/{key}"
            links[input] = Link(input, t.value, rates.get(f"{t.owner}/{key}"))
        return list(links.values())

    def reports(self) -> list[tuple[Report, float]]:
        """Return the acting configurator's reports, each with its age."""
        found = self.feed(f"*/{system.TASK}/*", Report)
        acting = min(found.by_owner(), default=None)
        return [(found[address], t.age) for address, t in sorted(found.latest.items()) if t.owner == acting]

    def log(self, device: str) -> list[str]:
        lines = self.feed(f"*/{system.LOG}/{device}/*", str).latest.values()
        return [t.value for t in sorted(lines, key=lambda t: t.seq)]

    def processes(self) -> list[Process]:
        counted = self.feed(f"*/{system.COUNTERS}", Counters)
        counters = {t.owner: (counted[address], t.age) for address, t in list(counted.latest.items())}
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
