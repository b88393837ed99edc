"""Plays a recording as its owners. It only ever writes their own tuples, and none that starts with @."""

import asyncio
import functools
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from peis.errors import Error, Invalid, NameTaken
from peis.ontology.functionality import Functionality, Port, variable
from peis.ontology.types import Ontology
from peis.recording.entry import Entry, Source
from peis.recording.pacer import Pacer, in_ticks
from peis.recording.real_things import motion_sources
from peis.runtime.component.component import Component
from peis.runtime.component.host import Host
from peis.runtime.groups import task_group
from peis.runtime.member.disk import Memory
from peis.runtime.member.member import Member
from peis.runtime.system import COMMANDED, FUNCTIONALITY, RESERVED, STATUS, Advert, Status
from peis.space import values
from peis.space.address import Trie
from peis.space.wire import Record

_READING = 0.005  # seconds of reading at a time, which bounds the memory whatever the values' sizes


class Command(NamedTuple):
    """What was asked of a stand-in, and went no further."""

    time: float  # in the recording, in seconds since 1970
    verb: Literal["set", "call"]
    address: str
    value: Any


class _Ghost(Component):
    def setup(self) -> None:
        self.is_up = asyncio.Event()

    async def run(self) -> None:
        self.is_up.set()
        await super().run()


class Player:
    def __init__(self, source: Source, patterns: list[str], ontology: Ontology, say: Callable[[str], None]) -> None:
        self.count = 0
        self.ports: dict[str, dict[str, Port | None]] = {}  # by owner and key
        self.ghosts: dict[str, _Ghost] = {}
        self.time: Callable[[], float] = lambda: self._played / 1e9
        self._source, self._ontology, self._say = source, ontology, say
        self._played = source.start
        self._commanded: Callable[[Command], None] | None = None
        wanted: Trie[str] = Trie()
        for pattern in patterns:
            wanted.add(pattern, pattern)
        ports: dict[str, Port | None] = {}
        for track in source.tracks:
            port = track.port
            if port and port.type not in ontology.types:  # its nearest ancestor stands in
                port = replace(port, type=next((each for each in track.lineage if each in ontology.types), "Data"))
            ports[track.address] = port or ports.get(track.address)
        for address, port in ports.items():
            owner, _, key = address.partition("/")
            if wanted.covering(address) and "/@" not in address and not (RESERVED.fullmatch(owner) or owner[0] == "@"):
                self.ports.setdefault(owner, {})[key] = port
        if not self.ports:
            raise Invalid(f"{source.name} has nothing to play")

    async def leave_out_motion(self, me: Member) -> None:
        adverts = (await me.read(f"*/{FUNCTIONALITY}", Advert)).by_owner()
        linked = motion_sources(adverts, (await me.read(f"*/{STATUS}", Status)).by_owner(), self._ontology)
        for owner, ports in self.ports.items():
            for key, port in list(ports.items()):
                if f"{owner}/{key}" in linked or (port and self._ontology.moves(port.type)):
                    self._say(f"leaving out {owner}/{key}, which would move a robot. --commands plays it.")
                    del ports[key]

    def check_names(self, me: Member) -> None:
        if taken := sorted(self.ports.keys() & me.node.space.directory.holders.keys()):
            names = ", ".join(f'"{name}"' for name in taken[:5])
            raise NameTaken(
                f'the ecology "{me.ecology}" already has {names}. Use another, or patterns that leave them out.'
            )

    @asynccontextmanager
    async def joined(self, me: Member, commanded: Callable[[Command], None] | None) -> AsyncIterator[None]:
        """Join as the owners. With `commanded`, they take any call, and show what they are set to."""
        self._commanded = commanded
        me.node.disk = Memory()  # what the real owners saved, such as a safe value that is owed, is not ours to touch
        self.ghosts = {owner: _Ghost() for owner in self.ports}
        async with Host(me.ecology, ontology=self._ontology) as host, task_group() as group:
            hosts = []
            for owner, ghost in self.ghosts.items():
                outputs = tuple(_advertised(self.ports[owner], is_writable=bool(commanded)))
                joined = functools.partial(self._take_commands, ghost, outputs)
                running = host.run(owner, ghost, Functionality(outputs=outputs), device="replay", joined=joined)
                hosts.append(group.create_task(running))
            for ghost in self.ghosts.values():
                await ghost.is_up.wait()
            yield
            self.stop_telling()
            for each in hosts:
                each.cancel()

    def stop_telling(self) -> None:
        """The safe values that our own end brings about are no part of what happened."""
        self._commanded = None

    async def play(self, speed: float, pacer: Pacer | None = None, first: int | None = None) -> bool:
        """Play once through, from the time `first` or the first entry's. Return whether there was anything to play."""
        now, count = asyncio.get_running_loop().time, self.count
        began = now()
        async with aclosing(_in_thread(self._source.entries())) as chunks:
            async for chunk in chunks:
                for entry in chunk:
                    owner, _, key = entry.address.partition("/")
                    if key not in self.ports.get(owner, ()):
                        continue
                    if first is None:
                        first, began = entry.time, now()
                    offset = (entry.time - first) / 1e9
                    await asyncio.sleep(began + offset / speed - now())
                    if pacer:
                        await pacer.advance(offset)
                    self._played = entry.time
                    await self._write(
                        self.ghosts[owner].me, key, entry, in_ticks(entry.age) if pacer else entry.age / speed
                    )
                    if pacer:
                        await pacer.rest()
        return self.count > count

    def _take_commands(self, ghost: _Ghost, outputs: Iterable[Port]) -> None:
        def take(verb: Literal["set", "call"], key: str, value: Any) -> None:
            # Whether a commander's first wish is sent to a device that shows it already is a matter of timing.
            held = _held(ghost.me, key) if verb == "set" else None
            if self._commanded and not (held and held.data == values.encode(value)[0]):
                self._commanded(Command(self.time(), verb, f"{ghost.name}/{key}", value))

        if self._commanded:
            ghost.me.server.any_action = functools.partial(take, "call")
        for port in outputs:
            if port.writable:
                ghost.me.allow_set(port.key, accept=functools.partial(take, "set", port.key))

    async def _write(self, owner: Member, key: str, entry: Entry, age: float) -> None:
        if entry.update.kind == "state" and _held(owner, key):
            return  # it is in a commander's hands now, and what it did then is beside the point
        try:
            match entry.update.kind:
                case "state" if entry.update.steady:
                    owner.put(key, entry.update.value, steady=True)
                case "state":
                    owner.put(key, entry.update.value, age=age)
                case "event":
                    await owner.emit(key, entry.update.value, age=age)
                case "deleted":
                    owner.delete(key)
            self.count += 1
        except Error as error:
            self._say(f"cannot play a value of {entry.address}: {error}")


def _held(owner: Member, key: str) -> Record | None:
    """Return an output's state, if a component commands it."""
    slots = owner.owner.slots
    return slots[key].state if f"{COMMANDED}/{key}" in slots and key in slots else None


def _advertised(ports: dict[str, Port | None], is_writable: bool) -> Iterator[Port]:
    for key, port in ports.items():
        if port:
            properties = {name: value for name, value in port.properties.items() if not variable(value)}
            yield Port(key, port.type, properties, port.event, writable=port.writable and is_writable)


async def _in_thread(entries: Generator[Entry, None, None]) -> AsyncGenerator[list[Entry], None]:
    """Always in the same thread, as a database's connection wants."""

    def some() -> list[Entry]:
        chunk, until = [], time.perf_counter() + _READING
        for entry in entries:
            chunk.append(entry)
            if time.perf_counter() > until:
                break
        return chunk

    with ThreadPoolExecutor(1, "peis-replay") as thread:
        try:
            while chunk := await asyncio.get_running_loop().run_in_executor(thread, some):
                yield chunk
        finally:
            thread.submit(entries.close)
