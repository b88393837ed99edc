"""Task requests, of which every configurator saves a copy."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress

from msgspec import Raw, msgpack
from msgspec.structs import asdict, replace

from peis.configurator.model.roster import Roster
from peis.configurator.model.tasks import Request, Task
from peis.configurator.saved import FORGOTTEN, MEMORY, Saved, read, shelf
from peis.configurator.tombstones import ANYONE, Forgotten, Tombstones
from peis.errors import Error, Refused
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.space import values

_STEP = 0.5  # the longest that the next step waits for the disk


class Requests:
    """A start takes effect once it is saved. Anything else takes effect at once, and is saved when the disk allows."""

    def __init__(self, me: Member, changed: Callable[[], None]) -> None:
        self._me, self._changed = me, changed
        self._copies = me.view(f"*/{system.REQUEST}/*", type=Request).open(changed)
        self._peers = me.view(f"*/{system.RULES}").open(changed)  # a configurator puts this before it reads any copy
        self._tombstones, self._forgotten = Tombstones(), Forgotten()
        self._roster = Roster({}, -1)
        self._machine = self.launch = self._file = ""
        self._declared: Mapping[str, Task] = {}
        self.version = 0  # grows with each change
        self._all: dict[str, Request] = {}
        self._current: dict[str, Request] = {}
        self._last_turn = 0
        self._removed: set[str] = set()  # since the last merge
        self._starting = asyncio.Lock()

    @property
    def current(self) -> Mapping[str, Request]:
        return self._current

    @property
    def roster(self) -> Roster:
        if self._roster.version != self.version:
            self._roster = Roster(dict(self._current), self.version)
        return self._roster

    @property
    def next_look(self) -> float:
        return self._tombstones.next_look

    def close(self) -> None:
        self._copies.close()
        self._peers.close()

    async def declare(self, tasks: Mapping[str, Task], file: str, launch: str) -> None:
        """Bring what was saved into line with the ecology file. A stop outlasts a restart, but not an edit."""
        me = self._me
        siblings = await self._load_siblings()
        await self._copies.synced()
        await self._peers.synced()
        own = Saved(me.saving.copies)
        self._machine, self.launch = own.memory.machine, launch
        before = own.memory.declared.get(file, {})
        elsewhere = self._elsewhere()
        self._recall_witnesses(own, siblings)

        for name, request in own.requests():
            if name not in elsewhere:
                self._put_away(name, request, own, tasks.get(name), file)
        self._copies.ignore(me.name)  # from here on, our own only echo what we have, and a long task is slow to decode
        self._take_in(with_tombstones=True)
        self._remove(before.keys() - tasks.keys())
        for name, task in tasks.items():
            for earlier in (each for saved in (own, *siblings.values()) for each in saved.earlier(name, task)):
                self._set(name, self._all.get(name, earlier).merged(earlier))
            me.delete(shelf(name, task))
            self._declare(name, Request.declared(task, file, time.time()), before, elsewhere)
        self._renew_instances(elsewhere)
        self._memory = own.memory
        self._remember(tasks, file)

    def _recall_witnesses(self, own: Saved, siblings: Mapping[str, Saved]) -> None:
        """Any host that we have met may have a copy of what we saved. Of this machine, the disk tells."""
        is_networked = not system.CONFIGURATOR.fullmatch(self._me.name)
        self._forgotten = own.forgotten or Forgotten()
        self._last_turn = self._forgotten.turn
        for name, _ in own.requests():
            self._tombstones.witness(name, self._forgotten.peers or ([ANYONE] if is_networked else []))
        for owner, saved in siblings.items():
            for name, request in saved.requests():
                if request.wish != "removed":
                    self._tombstones.witness(name, [owner])

    def redeclare(self, tasks: Mapping[str, Task], file: str) -> None:
        """Take a changed file while running. A task that is as it was goes on where it stands."""
        before, elsewhere = self._declared, self._elsewhere()
        self._remove(before.keys() - tasks.keys())
        for name, request in list(self._current.items()):
            if request.file == self._file != file:
                self.change(name, replace(request, file=file))
        for name, task in tasks.items():
            fresh = Request.declared(task, file, time.time())
            if not self._known(name):
                self._set(name, replace(fresh, turn=self._last_turn + 1))  # behind those that are under way
            elif before.get(name) != task:
                self._declare(name, fresh, before, elsewhere)
        self._remember(tasks, file)

    def _elsewhere(self) -> set[str]:
        """Name the tasks of which another configurator has a copy."""
        return {address.rpartition("/")[2] for address in self._copies if not address.startswith(f"{self._me.name}/")}

    def _remove(self, names: Set[str]) -> None:
        for name in names & self._current.keys():
            if self._all[name].file:
                self.change(name, replace(self._all[name], wish="removed"))

    def _remember(self, tasks: Mapping[str, Task], file: str) -> None:
        self._declared, self._file = tasks, file
        saving, memory = self._me.saving, self._memory
        if saving.is_loaded and (memory.declared.get(file, {}) != tasks or MEMORY not in saving.copies):
            self._memory = replace(memory, declared=memory.declared | {file: dict(tasks)})
            self._me.keep(MEMORY, self._memory)

    def _renew_instances(self, elsewhere: set[str]) -> None:
        """An instance that ended in an earlier launch is as its file declares it again, as a plain task is."""
        for name, each in list(self._current.items()):
            has_ended = each.wish in ("done", "failed") and not each.task.starts_itself and each.launch != self.launch
            if each.family and has_ended and name not in elsewhere:
                self.change(name, replace(each, wish="removed" if each.task.start else "stopped"))

    def _put_away(self, name: str, request: Request, own: Saved, task: Task | None, file: str) -> None:
        """Shelve what was asked of another file's task, so that it comes back with that file."""
        declared = own.declared(name, request)
        is_foreign = request.file not in (None, file)
        is_shared = any(each.get(name) == declared for path, each in own.memory.declared.items() if path != file)
        if request.file and request.wish != "removed" and declared != task and (is_foreign or is_shared):
            self._me.saving.keep(shelf(name, declared), values.encode(request))
        if is_foreign or (task and request.file is None):
            self._me.delete(f"{system.REQUEST}/{name}")

    def _declare(self, name: str, fresh: Request, before: Mapping[str, Task], elsewhere: set[str]) -> None:
        known = self._all.get(name)
        if known is None:
            self._set(name, replace(fresh, turn=len(self._all)))  # nobody's choice, so any other copy wins
            return
        is_alone = name not in elsewhere
        is_edited = before.get(name) != fresh.task and (known.wish == "removed" or known.task != fresh.task)
        has_ended = known.wish in ("done", "failed") and not known.task.starts_itself
        is_over = known.wish == "removed" or (has_ended and known.launch != self.launch)
        if is_edited or (is_over and is_alone):
            self.change(name, fresh)
        elif is_alone:
            self._set(name, replace(known, file=fresh.file))

    async def _load_siblings(self) -> dict[str, Saved]:
        """A file that once ran beside another had a configurator of another name, which saved its stops."""
        disk, siblings = self._me.node.disk, {}
        with suppress(Error):
            for owner in await disk.owners():
                if system.CONFIGURATOR.fullmatch(owner) and owner != self._me.saving.owner:
                    siblings[owner] = Saved(await disk.load(owner))
        return siblings

    def merge(self) -> None:
        """Take in what other configurators have written, and forget the removed tasks that none can bring back."""
        self._take_in(with_tombstones=False)  # or two would hand each other back what they have just forgotten
        fresh, self._removed = self._removed, set()
        unwitnessed = [name for name in fresh if self._tombstones.is_unwitnessed(name)]
        self._forget([*unwitnessed, *self._tombstones.heard(self._all, self._me.node.now())])

    def _take_in(self, with_tombstones: bool) -> None:
        self._meet()
        changed = self._copies.take_changed()
        for address, copy in [(each, self._copies[each]) for each in changed if each in self._copies]:
            name = address.rpartition("/")[2]
            if name in self._all or with_tombstones or copy.wish != "removed":
                self._known(name)
                self._adopt(name, copy)

    def _adopt(self, name: str, copy: Request) -> None:
        known = self._all.get(name) or self._forgotten.tombstone(name, copy)
        if known != copy or name not in self._all:
            self._set(name, known.merged(copy) if known else copy)

    def _meet(self) -> None:
        peers = self._peers.by_owner().keys() - {self._me.name}
        if peers != self._tombstones.present:
            self._tombstones.meet(peers, self._me.node.now())
            hosts = {peer for peer in peers if not system.CONFIGURATOR.fullmatch(peer)}
            self._save(replace(self._forgotten, peers=sorted({*self._forgotten.peers, *hosts})))

    def _known(self, name: str) -> Request | None:
        """What we have forgotten, or never knew, another may still have a tombstone for."""
        for peer in () if name in self._all else self._tombstones.present:
            if copy := self._copies.get(f"{peer}/{system.REQUEST}/{name}"):
                self._adopt(name, copy)
        return self._all.get(name)

    def _forget(self, names: Iterable[str]) -> None:
        forgotten = self._forgotten
        for name in names if self._me.saving.is_loaded else ():  # or the task may be on the disk that we can't read
            if name in self._all and name not in self._current:
                forgotten = forgotten.including(name, self._all.pop(name), not self._tombstones.is_unwitnessed(name))
                self._tombstones.forget(name)
                self._me.delete(f"{system.REQUEST}/{name}")
        self._save(forgotten)

    def _save(self, forgotten: Forgotten) -> None:
        if forgotten != self._forgotten and self._me.saving.is_loaded:
            self._me.saving.keep(FORGOTTEN, values.encode(forgotten))
        self._forgotten = forgotten

    async def start(self, name: str, request: Request) -> int:
        """Return the request's version, or raise and leave the task as it was."""
        async with self._starting:
            known, key = self._known(name), f"{system.REQUEST}/{name}"
            written = self._next(name, request)
            if known and written == replace(known, writes=written.writes):
                return known.version
            try:
                await self._me.saving.write(key, values.encode(written))
            except Error as error:
                raise Refused(f"the task was not started, as that could not be saved: {error}") from None
            if self._all.get(name, known) is not known:  # its tombstone may have been forgotten meanwhile
                self._me.keep(key, self._all[name])
                raise Refused("the task was not started, as someone else changed it at the same moment")
            self._set(name, written)
            return written.version

    def change(self, name: str, request: Request) -> int:
        written = self._next(name, request)
        self._set(name, written)
        return written.version

    async def commit(self, name: str, request: Request) -> None:
        """Change a request, and wait a little for the disk, so that a crash does not repeat what is over."""
        self.change(name, request)
        await self._me.saving.flushed(_STEP)

    async def advance(self, name: str, request: Request) -> None:
        """End a step, unless the request has changed meanwhile."""
        if self._all.get(name) is not request:
            return
        if request.step + 1 == len(request.task.steps):
            await self.commit(name, replace(request, wish="done", launch=self.launch))
        else:
            began = time.time() if request.task.is_timed else 0
            await self.commit(name, replace(request, step=request.step + 1, step_began=began, calls={}))

    def _next(self, name: str, request: Request) -> Request:
        known = self._known(name)
        writes = dict(known.writes if known else self._forgotten.writes_before(name, self._machine))
        writes[self._machine] = writes.get(self._machine, 0) + 1
        goes_on = known and known.wish == "active" and known.task.steps == request.task.steps
        goes_on = goes_on and known and known.began == request.began
        turn = known.turn if known and (goes_on or request.wish != "active") else self._last_turn + 1
        return replace(request, writes=writes, turn=turn)

    def _set(self, name: str, request: Request) -> None:
        if (known := self._all.get(name)) == request:
            return
        self.version += 1
        self._all[name] = self._current[name] = request
        if request.wish == "removed":
            del self._current[name]
            self._removed.add(name)
        self._tombstones.note(name, request, self._me.node.now())
        self._last_turn = max(self._last_turn, request.turn)
        key = f"{system.REQUEST}/{name}"
        # What nobody has chosen must not replace a choice on disk that we could not read.
        is_harmful = not (request.writes or self._me.saving.is_loaded)
        saved = self._me.saving.copies.get(key)
        if known and known.task is request.task and saved and not (saved[1] or is_harmful):
            # Its task has been checked as a value. To do so again at each step would cost most of a long one's time.
            self._me.keep(key, asdict(request) | {"task": Raw(msgpack.encode(request.task))})
        elif is_harmful or read(saved, Request) == request:
            self._me.put(key, request)
        else:
            self._me.keep(key, request)
        self._changed()
