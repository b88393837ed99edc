"""Task requests, of which every configurator saves a copy."""

import secrets
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, convert, msgpack
from msgspec.structs import replace

from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.table import Table

_MEMORY = "@memory"

Wish = Literal["active", "stopped", "done", "removed"]


class Step(Struct, frozen=True):
    want: Annotated[list[Port], Meta(min_length=1)]
    until: dict[str, Any] = {}  # conditions; with none, it ends when the providers of its wants return


class Task(Struct, frozen=True):
    steps: Annotated[list[Step], Meta(min_length=1)]
    priority: int = 0
    start: bool = False
    caller: str = ""  # the address of a tuple without which it stops


class Request(Struct, frozen=True):
    task: Task
    wish: Wish
    writes: dict[str, int] = {}  # by machine: a version vector
    turn: int = 0  # among tasks of one priority, the first to start is served first
    step: int = 0
    file: str | None = None  # that declares it
    launch: str = ""  # which `peis up` it was done in
    format: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.step < len(self.task.steps):
            raise ValueError(f"there is no step {self.step}")

    @property
    def version(self) -> int:
        return sum(self.writes.values())

    def merged(self, other: "Request") -> "Request":
        """Keep the later copy. Of two that were written apart, keep the one that runs nothing, else the furthest."""
        writes = {each: max(self.writes.get(each, 0), other.writes.get(each, 0)) for each in self.writes | other.writes}
        winner = max(
            (self, other),
            key=lambda r: (r.writes == writes, r.wish != "active", r.step, msgpack.encode(r, order="sorted")),
        )
        return replace(winner, writes=writes)


class _Memory(Struct):
    """What one machine saves for itself."""

    machine: str
    declared: dict[str, dict[str, Task]] = {}  # by file, to tell an edit of it from a restart
    format: int = 1


class Requests:
    def __init__(self, me: Member, changed: Callable[[], None]) -> None:
        self._me = me
        self._copies = Table(me, f"*/{system.REQUEST}/*", Request, changed)
        self._machine = self._launch = ""
        self._all: dict[str, Request] = {}

    @property
    def current(self) -> dict[str, Request]:
        return {name: request for name, request in self._all.items() if request.wish != "removed"}

    def close(self) -> None:
        self._copies.close()

    async def declare(self, tasks: Mapping[str, Task], file: str, launch: str) -> None:
        """Bring what was saved into line with the ecology file. A stop outlasts a restart, but not an edit."""
        me = self._me
        saved = await me.find(f"{me.name}/{_MEMORY}")
        memory = convert(saved[0].value, _Memory) if saved else _Memory(secrets.token_hex(4))
        self._machine, self._launch, before = memory.machine, launch, memory.declared.get(file, {})
        await self._copies.synced()
        self._copies.refresh()
        elsewhere = {name for owner, name in self._copies.rows if owner != me.name}
        for (_, name), request in list(self._copies.rows.items()):
            if request.file and not (name in elsewhere or name in tasks or name in before):
                me.delete(f"{system.REQUEST}/{name}")  # another file's task; it comes back with that file
        self._copies.refresh()
        await self._adopt()
        for name in (before.keys() - tasks.keys()) & self.current.keys():
            await self.write(name, replace(self._all[name], wish="removed"))
        for name, task in tasks.items():
            known, fresh = self._all.get(name), Request(task, "active" if task.start else "stopped", file=file)
            if known is None:
                self._all[name] = replace(fresh, turn=len(self._all))  # nobody's choice, so any other copy wins
                continue
            edited = before[name] != task if name in before else known.wish == "removed" or known.task != task
            if edited or (known.wish == "done" and known.launch != launch and name not in elsewhere):
                await self.write(name, fresh)
        await self._adopt()
        await me.save(_MEMORY, replace(memory, declared=memory.declared | {file: dict(tasks)}))

    async def merge(self) -> None:
        if self._copies.refresh():
            await self._adopt()

    async def _adopt(self) -> None:
        for (_, name), request in self._copies.rows.items():
            self._all[name] = self._all.get(name, request).merged(request)
        for name in list(self._all):
            if self._copies.rows.get((self._me.name, name)) != self._all[name]:
                await self._me.save(f"{system.REQUEST}/{name}", self._all[name])

    async def advance(self, name: str, request: Request) -> None:
        """End a step, unless the request has changed meanwhile."""
        if self._all.get(name) is request:
            is_last = request.step + 1 == len(request.task.steps)
            ended = (
                replace(request, wish="done", launch=self._launch)
                if is_last
                else replace(request, step=request.step + 1)
            )
            await self.write(name, ended)

    async def write(self, name: str, request: Request) -> int:
        known = self._all.get(name)
        writes = dict(known.writes) if known else {}
        writes[self._machine] = writes.get(self._machine, 0) + 1
        last_turn = max((each.turn for each in self._all.values()), default=0)
        goes_on = known and known.wish == "active" and known.task.steps == request.task.steps
        turn = known.turn if known and (goes_on or request.wish != "active") else last_turn + 1
        written = self._all[name] = replace(request, writes=writes, turn=turn)
        await self._me.save(f"{system.REQUEST}/{name}", written)
        return written.version
