"""Task requests, of which every configurator saves a copy, and the reports that the acting one publishes."""

from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.member import Member
from peis.runtime.table import Table

Wish = Literal["active", "stopped", "done", "removed"]


class Task(Struct, frozen=True):
    want: list[Port]
    priority: int = 0
    start: bool = False


class Request(Struct, frozen=True):
    """Of two copies, the higher version wins, and then the later author."""

    task: Task
    wish: Wish
    version: int = 0
    author: str = ""
    turn: int = 0  # among tasks of one priority, the first to start is served first
    declared: Task | None = None  # as the file had it, to tell an edit of the file from a restart
    file: str | None = None
    launch: str = ""  # which `peis up` it was done in
    format: int = 1


class Alternative(Struct, frozen=True):
    name: str
    label: str  # the name, with its variables
    reason: str
    cause: str = ""  # the fault at the root of it, if there is one


class Report(Struct, frozen=True):
    name: str
    state: Literal["running", "waiting", "stopped", "done", "failed"]
    version: int
    cost: float | None = None
    components: list[str] = []
    chosen: list[str] = []  # the components, with their variables
    links: dict[str, str] = {}
    reason: str = ""
    settling: bool = False  # it is waiting only for its components to start
    alternatives: list[Alternative] = []
    lost: dict[str, float] = {}  # seconds between each loss and this report


class Requests:
    def __init__(self, me: Member, changed: Callable[[], None]) -> None:
        self._me = me
        self._copies = Table(me, f"*/{system.REQUEST}/*", Request, changed)
        self._all: dict[str, Request] = {}

    @property
    def current(self) -> dict[str, Request]:
        return {name: request for name, request in self._all.items() if request.wish != "removed"}

    def close(self) -> None:
        self._copies.close()

    async def declare(self, tasks: Mapping[str, Task], file: str, launch: str) -> None:
        """Bring what was saved into line with the ecology file. A stop outlasts a restart, but not an edit."""
        await self._copies.synced()
        self._copies.refresh()
        elsewhere = {name for owner, name in self._copies.rows if owner != self._me.name}
        for (_, name), request in list(self._copies.rows.items()):
            if request.file not in (None, file) and name not in elsewhere and name not in tasks:
                self._me.delete(f"{system.REQUEST}/{name}")  # another file's task; it comes back with that file
        self._copies.refresh()
        await self._adopt()
        for name, request in self.current.items():
            if request.file == file and name not in tasks:
                await self.write(name, replace(request, wish="removed"))
        for name, task in tasks.items():
            known = self.current.get(name)
            again = known and known.wish == "done" and known.launch != launch and name not in elsewhere
            if not known or known.declared != task or again:
                await self.write(name, Request(task, "active" if task.start else "stopped", declared=task, file=file))

    async def merge(self) -> None:
        if self._copies.refresh():
            await self._adopt()

    async def _adopt(self) -> None:
        for (_, name), request in self._copies.rows.items():
            known = self._all.get(name)
            if not known or (request.version, request.author) > (known.version, known.author):
                self._all[name] = request
        for name in list(self._all):
            if self._copies.rows.get((self._me.name, name)) != self._all[name]:
                await self._me.save(f"{system.REQUEST}/{name}", self._all[name])

    async def write(self, name: str, request: Request) -> int:
        known = self._all.get(name)
        version = known.version + 1 if known else 1
        last_turn = max((each.turn for each in self._all.values()), default=0)
        turn = known.turn if known and known.wish == "active" else last_turn + 1
        self._all[name] = replace(request, version=version, author=self._me.name, turn=turn)
        await self._me.save(f"{system.REQUEST}/{name}", self._all[name])
        return version
