"""`peis up`: one process for each device, restarted when it ends."""

import asyncio
import dataclasses
import functools
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import Any

import msgspec
import psutil

from peis import paths
from peis.ecology.file.declaration import Declaration, DeviceOrder, Ecology
from peis.ecology.supervisor.children import Children, ending
from peis.ecology.supervisor.claim import claim, needs_proxy
from peis.ecology.supervisor.fence import serve_fence
from peis.ecology.supervisor.logs import Echo, Log
from peis.ecology.supervisor.proxy import Proxy
from peis.ecology.supervisor.wakeups import Wakeups
from peis.errors import Error, Invalid, Refused
from peis.net import settings
from peis.net.keys import key_path
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Functionality
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.backoff import Backoff
from peis.runtime.component.host import Host
from peis.runtime.groups import task_group
from peis.runtime.member.join import join, shared_node
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Bell
from peis.runtime.system import Advert, Device, Presence

CRASH_LOOP = 4  # quick ends in a row


async def supervise(ecology: Ecology, echo: Echo, started: Callable[[], None] = lambda: None) -> None:
    """Run this host's part of an ecology until cancelled."""
    if ecology.hosts and not ecology.host:
        raise Invalid(f"the file places its devices on hosts. Say which this is: --host {' or '.join(ecology.hosts)}")
    here = {name: each for name, each in ecology.components.items() if ecology.is_here(each.device)}
    ecology = dataclasses.replace(ecology, components=here)
    # Our children inherit this, and so does our own node.
    os.environ |= {"PEIS_ECOLOGY": ecology.name, "PEIS_HOME": str(paths.home())}
    os.environ[settings.VARIABLE] = settings.as_text(ecology.network)
    if "PEIS_KEY" in os.environ:
        os.environ["PEIS_KEY"] = str(key_path(ecology.name).absolute())

    children = Children(ecology.path.parent)
    async with shared_node(ecology.name) as node, claim(ecology, node, children.launch) as suffix:
        settings.remember(ecology.name, settings.current(ecology.name))
        async with (
            join(f"supervisor{suffix}", ecology=ecology.name, listed=False) as me,
            children,
        ):
            echo("peis", f'starting the ecology "{ecology.name}". Ctrl-C stops it.')
            started()
            await _Supervisor(ecology, me, children, echo).run(f"configurator{suffix}")


class _Supervisor:
    def __init__(self, ecology: Ecology, me: Member, children: Children, echo: Echo) -> None:
        self._ecology = ecology
        self._me = me
        self._children = children
        self._echo = echo
        self._wakeups = Wakeups(me)
        self._devices: dict[str, Device] = {}
        self._members = me.view(f"*/{system.MEMBER}", type=Presence).open()
        self._restarts: dict[str, asyncio.Timeout] = {}
        self._fenced: dict[str, Reason] = {}  # why we have just killed each of these devices
        self._changed = Bell()
        me.serve(system.RESTART, self._restart)
        serve_fence(me, self._members, self._kill)

    async def run(self, configurator: str) -> None:
        ecology = self._ecology
        self._me.put(system.DECLARED, ecology.adverts())
        launch = {"types": ecology.types, "file": str(ecology.path), "launch": self._children.launch}
        duties = msgspec.to_builtins(ecology.duties() | launch)
        use = "peis.configurator.component:Configurator"
        # Its saved requests stay this machine's when the ecology moves onto a network and its name changes.
        own = Declaration(
            configurator, configurator, Functionality(), use, None, duties, {}, configurator.split("-on-")[0]
        )
        devices: dict[str, list[Declaration]] = {}
        for each in [*ecology.components.values(), own]:
            if each.use:
                devices.setdefault(each.device, []).append(each)
        ontology = BUILTIN.extended(ecology.types)
        host = Host(ecology.name, ontology=ontology, templates=ecology.templates, supervisor=self._me.name)
        with ExitStack() as stack:

            def open_log(name: str) -> Log:
                return stack.enter_context(closing(Log(self._me, name, self._echo)))

            async with host, task_group() as group:
                for name, components in devices.items():
                    serve = self._on_demand if name in ecology.on_demand else self._keep_alive
                    self._devices[name] = Device("starting", [each.name for each in components])
                    group.create_task(serve(name, components, open_log(name)))
                group.create_task(self._notice_joins())
                for each in filter(needs_proxy, ecology.components.values()):
                    program = functools.partial(self._run_program, each, open_log(each.name)) if each.run else None
                    group.create_task(host.run(each.name, Proxy(each, program), each.functionality, links=each.links))
                # Neither a program nor a sleeping device can keep anything itself.
                host.keep(
                    keeper
                    for keeper, device in ecology.keepers.items()
                    if ecology.is_here(device) and (device not in devices or device in ecology.on_demand)
                )

    async def _on_demand(self, name: str, components: list[Declaration], log: Log) -> None:
        adverts = [Advert(each.name, each.functionality, templates=self._ecology.templates) for each in components]
        pinned = {each.name: each.links for each in components}
        while True:
            self._update(name, state="asleep", pid=None, adverts=adverts, pinned=pinned)
            await self._wakeups.woken(name)
            log.write("starting, since a task needs it")
            self._update(name, state="starting")
            async with task_group() as group:
                process = group.create_task(self._keep_alive(name, components, log))
                await self._wakeups.over(name, lambda: self._devices[name])
                log.write("stopping, since no task needs it")
                self._update(name, state="asleep")  # before it leaves, which would otherwise be a loss
                process.cancel()

    async def _keep_alive(self, name: str, components: list[Declaration], log: Log) -> None:
        ecology = self._ecology
        keepers = [
            keeper for keeper, device in ecology.keepers.items() if device == name and name not in ecology.on_demand
        ]
        folder = str(ecology.path.parent)
        order = DeviceOrder(
            ecology.name, name, folder, ecology.types, components, ecology.templates, keepers, self._me.name
        )
        command = [sys.executable, "-P", "-m", "peis.ecology.device", name]  # the name is there for `ps`
        backoff, now = Backoff(), self._me.node.now

        def started(pid: int) -> None:
            self._update(name, state="starting", pid=pid)

        async def run_once() -> None:
            backoff.started(now())
            try:
                code = await self._children.run(command, log.write, started, stdin=msgspec.msgpack.encode(order))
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
        while True:
            try:
                async with asyncio.timeout(None) as self._restarts[name]:  # which `_restart` sets off
                    await run_once()
            except TimeoutError:
                backoff.failures = 0
                self._note_end(name, because(Kind.RESTARTED), state="starting")
                log.write(self._devices[name].reason)
            finally:
                del self._restarts[name]

    def _note_end(self, name: str, why: Reason, state: str) -> None:
        self._fenced.pop(name, None)
        self._update(name, state=state, pid=None, why=why, restarts=self._devices[name].restarts + 1)

    async def _kill(self, pid: int, why: Reason) -> None:
        for name in [name for name, device in self._devices.items() if (device.state, device.pid) == ("running", pid)]:
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(pid)
                if process.ppid() == os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                    self._fenced[name] = why
                    process.kill()
            while self._devices[name].pid == pid:
                await self._changed.wait()

    def _restart(self, device: str) -> None:
        if device not in self._restarts:
            raise Refused(f'the device "{device}" has no process to restart')
        if not self._restarts[device].expired():
            self._restarts[device].reschedule(0)

    async def _run_program(self, declared: Declaration, log: Log) -> None:
        assert declared.run
        try:
            code = await self._children.run(
                declared.run,
                log.write,
                lambda pid: log.write(f"started as process {pid}"),
                environment={"PEIS_NAME": declared.name},
                guarded=True,
            )
        except OSError as error:
            raise Error(f"{declared.run[0]} could not start: {error.strerror}") from None
        if code:
            log.write(str(ending(code)))
            raise Error(str(ending(code)))

    async def _notice_joins(self) -> None:
        is_announced = False
        async for members in self._members:
            pids = {name: presence.pid for name, presence in members.by_owner().items()}
            for name, device in list(self._devices.items()):
                has_joined = device.pid and any(pids.get(each) == device.pid for each in device.components)
                if device.state == "starting" and has_joined:
                    self._update(name, state="running")
            awake = [device for device in self._devices.values() if device.state != "asleep"]
            if not is_announced and all(device.state == "running" for device in awake):
                is_announced = True
                self._echo("peis", f"all {len(awake)} processes are up")

    def _update(self, name: str, **changes: Any) -> None:
        self._devices[name] = msgspec.structs.replace(self._devices[name], **changes)
        self._me.put(f"{system.DEVICE}/{name}", self._devices[name])
        self._changed.ring()
