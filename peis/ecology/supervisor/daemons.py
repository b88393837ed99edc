"""One process for each device, restarted when it ends."""

import asyncio
import os
import platform
import sys
from collections.abc import Callable, Collection, Coroutine
from contextlib import suppress
from typing import Any

import msgspec
import psutil

from peis.ecology.file.declaration import DeviceOrder
from peis.ecology.file.fingerprints import refresh
from peis.ecology.supervisor.children import Children, ending
from peis.ecology.supervisor.fence import serve_fence
from peis.ecology.supervisor.logs import Logs
from peis.ecology.supervisor.wakeups import Wakeups
from peis.errors import Refused
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.backoff import Backoff
from peis.runtime.groups import task_group
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Bell
from peis.runtime.system import Advert, Device, Presence

CRASH_LOOP = 4  # quick ends in a row
# A reload starts and stops a few processes at a time. All at once would starve those that it leaves running, and us.
_AT_ONCE = os.cpu_count() or 1
_TURN = 1.0  # the longest that a slow one holds up the next
_LAST = 10  # components of a device, any of which shows that it has started


async def _in_turns(work: Callable[[str], Coroutine[Any, Any, None]], names: Collection[str]) -> None:
    async with task_group() as group:
        busy: set[asyncio.Task[None]] = set()
        for name in sorted(names):
            if len(busy) >= _AT_ONCE:
                done, busy = await asyncio.wait(busy, timeout=_TURN, return_when=asyncio.FIRST_COMPLETED)
                busy = busy if done else set()
            busy.add(group.create_task(work(name)))


class Daemons:
    def __init__(
        self, me: Member, children: Children, logs: Logs, group: asyncio.TaskGroup, order: Callable[[str], DeviceOrder]
    ) -> None:
        """`order` says what a device is to run, each time that its process starts."""
        self._me, self._children, self._logs, self._group, self._order = me, children, logs, group, order
        self._wakeups = Wakeups(me)
        self.devices: dict[str, Device] = {}
        self.members = me.view(f"*/{system.MEMBER}", type=Presence).open()
        self.changed = Bell()
        self.held_back: dict[str, asyncio.Future[None]] = {}  # what each device's first process waits for
        self.last_words: dict[str, str] = {}  # of each device's last process
        self.unstarted: dict[str, dict[str, str]] = {}  # by device: why each component of its process could not start
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._restarts: dict[str, asyncio.Timeout] = {}
        self._fenced: dict[str, Reason] = {}  # why we have just killed each of these devices
        me.serve(system.UNSTARTED, self._note_unstarted)
        serve_fence(me, self.members, self._kill)
        group.create_task(self._notice_joins())

    def start(self, name: str, on_demand: bool) -> None:
        components = [each.name for each in self._order(name).components]
        self.unstarted[name] = {}
        last = self.devices.get(name, Device("starting", []))
        self.devices[name] = Device("starting", components, restarts=last.restarts, why=None if on_demand else last.why)
        self._tasks[name] = self._group.create_task(self._on_demand(name) if on_demand else self._keep_alive(name))

    async def stop(self, names: Collection[str], why: Reason) -> None:
        async def stop(name: str) -> None:
            task = self._tasks.pop(name)
            task.cancel()
            self._update(name, state="restarting", why=why)
            await asyncio.wait([task])
            self._note_end(name, why, state="restarting")
            self._logs[name].write(str(why))

        await _in_turns(stop, names)

    async def start_in_turns(self, names: Collection[str], on_demand: Collection[str]) -> None:
        async def start(name: str) -> None:
            self.start(name, name in on_demand)
            with suppress(TimeoutError):
                async with asyncio.timeout(_TURN):
                    while self.devices[name].state == "starting":
                        await self.changed.wait()

        await _in_turns(start, names)

    def members_of(self, names: Collection[str]) -> set[str]:
        """Name everyone in the processes of these devices, with their guests and instances."""
        places = {(platform.node(), self.devices[name].pid) for name in names if name in self.devices}
        return {name for name, each in self.members.by_owner().items() if (each.host, each.pid) in places}

    def forget(self, name: str) -> None:
        del self.devices[name]
        self.last_words.pop(name, None)
        self.unstarted.pop(name, None)
        self._me.delete(f"{system.DEVICE}/{name}")

    def restart(self, device: str) -> None:
        if device not in self._restarts:
            raise Refused(f'the device "{device}" has no process to restart')
        if not self._restarts[device].expired():
            self._restarts[device].reschedule(0)

    def note_links(self, name: str) -> None:
        """A sleeping device cannot say how its components are linked."""
        if self.devices[name].adverts:
            self._update(name, pinned={each.name: each.links for each in self._order(name).components})

    async def _on_demand(self, name: str) -> None:
        log = self._logs[name]
        while True:
            order = self._order(name)
            adverts = [Advert(each.name, each.functionality, templates=order.templates) for each in order.components]
            pinned = {each.name: each.links for each in order.components}
            self._update(name, state="asleep", pid=None, adverts=adverts, pinned=pinned)
            await self._wakeups.woken(name)
            log.write("starting, since a task needs it")
            self._update(name, state="starting")
            async with task_group() as group:
                process = group.create_task(self._keep_alive(name))
                await self._wakeups.over(name, lambda: self.devices[name])
                log.write("stopping, since no task needs it")
                self._update(name, state="asleep")  # before it leaves, which would otherwise be a loss
                process.cancel()

    async def _keep_alive(self, name: str) -> None:
        command = [sys.executable, "-P", "-m", "peis.ecology.device", name]  # the name is there for `ps`
        backoff, now, log = Backoff(), self._me.node.now, self._logs[name]

        def started(pid: int) -> None:
            self._update(name, state="starting", pid=pid)

        def printed(line: str) -> None:
            self.last_words[name] = line.strip() or self.last_words[name]
            log.write(line)

        async def run_once() -> None:
            backoff.started(now())
            order, self.last_words[name], self.unstarted[name] = self._order(name), "", {}
            refresh(order.components)
            try:
                told = msgspec.msgpack.encode(order)
                code = await self._children.run(command, printed, started, stdin=told, is_daemon=True)
                why = self._fenced.pop(name, None) or ending(code)
            except OSError as error:
                why = because(Kind.NOT_STARTED, detail=error.strerror)
            delay = backoff.failed(now())
            looping = backoff.failures >= CRASH_LOOP
            self._note_end(name, why, state="crash-loop" if looping else "restarting")
            loop_note = f"crash loop, {backoff.failures} ends in a row: " if looping else ""
            log.write(f"{loop_note}{why}; restarting in {delay:g} s")
            await asyncio.sleep(delay)

        self._update(name)
        if name in self.held_back:
            await asyncio.shield(self.held_back.pop(name))
        while True:
            try:
                async with asyncio.timeout(None) as self._restarts[name]:  # which `restart` sets off
                    await run_once()
            except TimeoutError:
                backoff.failures = 0
                self._note_end(name, because(Kind.RESTARTED), state="starting")
                log.write(self.devices[name].reason)
            finally:
                del self._restarts[name]

    def _note_unstarted(self, device: str, component: str, detail: str) -> None:
        if device in self.unstarted:
            self.unstarted[device][component] = detail
            self._review_start(device)

    def _note_end(self, name: str, why: Reason, state: str) -> None:
        self._fenced.pop(name, None)
        self._update(name, state=state, pid=None, why=why, restarts=self.devices[name].restarts + 1)

    async def _kill(self, pid: int, why: Reason) -> None:
        """Its state does not matter: the first components of one that is still starting may hold leases."""
        for name in [name for name, device in self.devices.items() if device.pid == pid]:
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(pid)
                if process.ppid() == os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                    self._fenced[name] = why
                    process.kill()
            while name in self.devices and self.devices[name].pid == pid:
                await self.changed.wait()

    async def _notice_joins(self) -> None:
        async for _ in self.members:
            for name in list(self.devices):
                self._review_start(name)
            self.changed.ring()

    def _review_start(self, name: str) -> None:
        """Components join in their order, a few at a time. So a device runs once one of its last has joined."""
        device, awaited = self.devices[name], 0
        if device.state != "starting":
            return
        for component in reversed(device.components):
            presence = self.members.get(f"{component}/{system.MEMBER}")
            if presence and presence.pid == device.pid:
                self._update(name, state="running")
                return
            awaited += component not in self.unstarted[name]  # one that has failed may never join
            if awaited == _LAST:
                return

    def _update(self, name: str, **changes: Any) -> None:
        self.devices[name] = msgspec.structs.replace(self.devices[name], **changes)
        self._me.put(f"{system.DEVICE}/{name}", self.devices[name])
        self.changed.ring()
