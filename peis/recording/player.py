"""Plays a recording as its owners. It only ever writes their own tuples, and none that starts with @."""

import asyncio
import itertools
from collections.abc import Callable

from msgspec.structs import replace

from peis.errors import Error, Invalid, NameTaken
from peis.ontology.functionality import Functionality, Port, variable
from peis.ontology.types import Ontology
from peis.recording.entry import Entry, Source
from peis.recording.recorder import motion_sources
from peis.runtime.component.component import Component
from peis.runtime.component.host import Host
from peis.runtime.groups import task_group
from peis.runtime.member.member import Member
from peis.runtime.system import FUNCTIONALITY, RESERVED, STATUS, Advert, Status
from peis.space.address import Trie

_CHUNK = 16


class _Ghost(Component):
    def setup(self) -> None:
        self.is_up = asyncio.Event()

    async def run(self) -> None:
        self.is_up.set()
        await super().run()


class Player:
    def __init__(self, source: Source, patterns: list[str], ontology: Ontology, say: Callable[[str], None]) -> None:
        self.count = 0
        self._source, self._say = source, say
        self._ports: dict[str, dict[str, Port | None]] = {}  # by owner and key
        wanted: Trie[str] = Trie()
        for pattern in patterns:
            wanted.add(pattern, pattern)
        ports: dict[str, Port | None] = {}
        for channel in source.tracks:
            port = channel.port
            if port and port.type not in ontology.types:  # its nearest ancestor stands in
                port = replace(port, type=next((each for each in channel.lineage if each in ontology.types), "Data"))
            ports[channel.address] = port or ports.get(channel.address)
        for address, port in ports.items():
            owner, _, key = address.partition("/")
            if wanted.covering(address) and "/@" not in address and not (RESERVED.fullmatch(owner) or owner[0] == "@"):
                self._ports.setdefault(owner, {})[key] = port
        if not self._ports:
            raise Invalid(f"{source.name} has nothing to play")
        self._ontology = ontology

    async def leave_out_motion(self, me: Member) -> None:
        adverts = (await me.read(f"*/{FUNCTIONALITY}", Advert)).by_owner()
        linked = motion_sources(adverts, (await me.read(f"*/{STATUS}", Status)).by_owner(), self._ontology)
        for owner, ports in self._ports.items():
            for key, port in list(ports.items()):
                if f"{owner}/{key}" in linked or (port and self._ontology.moves(port.type)):
                    self._say(f"leaving out {owner}/{key}, which would move a robot. --commands plays it.")
                    del ports[key]

    async def play(self, me: Member, speed: float, delay: float, loop: bool) -> None:
        if taken := sorted(self._ports.keys() & me.node.space.directory.holders.keys()):
            names = ", ".join(f'"{name}"' for name in taken[:5])
            raise NameTaken(
                f'the ecology "{me.ecology}" already has {names}. Use another, or patterns that leave them out.'
            )
        ghosts = {owner: _Ghost() for owner in self._ports}
        async with Host(me.ecology, ontology=self._ontology) as host, task_group() as group:
            hosts = [
                group.create_task(host.run(owner, ghost, self._functionality(owner), device="replay"))
                for owner, ghost in ghosts.items()
            ]
            for ghost in ghosts.values():
                await ghost.is_up.wait()
            await asyncio.sleep(delay)
            while await self._play_once(ghosts, speed) and loop:
                await asyncio.sleep(0.01)
            await me.node.settle()
            await asyncio.sleep(delay)
            for each in hosts:
                each.cancel()

    def _functionality(self, owner: str) -> Functionality:
        ports = [
            Port(
                key,
                port.type,
                {name: value for name, value in port.properties.items() if not variable(value)},
                port.event,
            )
            for key, port in self._ports[owner].items()
            if port
        ]
        return Functionality(outputs=tuple(ports))

    async def _play_once(self, ghosts: dict[str, _Ghost], speed: float) -> bool:
        now, entries, first = asyncio.get_running_loop().time, self._source.entries(), None
        while chunk := await asyncio.to_thread(list, itertools.islice(entries, _CHUNK)):
            for entry in chunk:
                owner, _, key = entry.address.partition("/")
                if key not in self._ports.get(owner, ()):
                    continue
                first = first or (now(), entry.time)
                await asyncio.sleep(first[0] + (entry.time - first[1]) / 1e9 / speed - now())
                try:
                    await _write(ghosts[owner].me, key, entry, speed)
                    self.count += 1
                except Error as error:
                    self._say(f"cannot play a value of {entry.address}: {error}")
        return first is not None


async def _write(owner: Member, key: str, entry: Entry, speed: float) -> None:
    match entry.update.kind:
        case "state":
            owner.put(key, entry.update.value, age=entry.age / speed)
        case "event":
            await owner.emit(key, entry.update.value)
        case "deleted":
            owner.delete(key)
