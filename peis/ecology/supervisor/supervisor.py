"""`peis up`: one process for each device, restarted when it ends."""

import asyncio
import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing

import msgspec

from peis import paths
from peis.ecology.file.declaration import Declaration, DeviceOrder, Ecology
from peis.ecology.supervisor.children import Children, ending
from peis.ecology.supervisor.claim import claim, needs_proxy
from peis.ecology.supervisor.demand import Demand
from peis.ecology.supervisor.logs import Echo, Log
from peis.ecology.supervisor.proxy import Proxy
from peis.errors import Error, Invalid, Refused
from peis.net import settings
from peis.net.keys import key_path
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Functionality
from peis.runtime import system
from peis.runtime.backoff import Backoff
from peis.runtime.component.leases import keep
from peis.runtime.groups import task_group
from peis.runtime.member.join import join, shared_node
from peis.runtime.member.member import Member
from peis.runtime.member.table import Table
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
        self._demand = Demand(me)
        self._devices: dict[str, Device] = {}
        self._changed = asyncio.Event()
        self._restarts: dict[str, asyncio.Timeout] = {}
        me.serve(system.RESTART, self._restart)

    async def run(self, configurator: str) -> None:
        ecology = self._ecology
        duties = {
            "tasks": ecology.tasks,
            "types": ecology.types,
            "rules": ecology.rules,
            "settings": ecology.configurator,
        }
        duties = msgspec.to_builtins(duties | {"file": str(ecology.path), "launch": self._children.launch})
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
        with ExitStack() as stack:

            def open_log(name: str) -> Log:
                return stack.enter_context(closing(Log(self._me, name, self._echo)))

            async with task_group() as group:
                for name, components in devices.items():
                    serve = self._on_demand if name in ecology.on_demand else self._keep_alive
                    self._devices[name] = Device("starting", [each.name for each in components])
                    group.create_task(serve(name, components, open_log(name)))
                group.create_task(self._notice_joins())
                for each in filter(needs_proxy, ecology.components.values()):
                    program = functools.partial(self._run_program, each, open_log(each.name)) if each.run else None
                    group.create_task(Proxy(each, program).serve(each, ecology, ontology))
                for keeper, device in ecology.keepers.items():
                    # Neither a program nor a sleeping device can keep anything itself.
                    if ecology.is_here(device) and (device not in devices or device in ecology.on_demand):
                        group.create_task(keep(keeper, ecology.name))

    async def _on_demand(self, name: str, components: list[Declaration], log: Log) -> None:
        device = self._devices[name]
        device.adverts = [
            Advert(each.name, each.functionality, templates=self._ecology.templates) for each in components
        ]
        device.pinned = {each.name: each.links for each in components}
        while True:
            device.state, device.pid = "asleep", None
            self._publish([name])
            await self._demand.woken(name)
            log.write("starting, since a task needs it")
            device.state = "starting"
            async with task_group() as group:
                process = group.create_task(self._keep_alive(name, components, log))
                await self._demand.over(name, device)
                log.write("stopping, since no task needs it")
                device.state = "asleep"  # before it leaves, which would otherwise be a loss
                self._publish([name])
                process.cancel()

    async def _keep_alive(self, name: str, components: list[Declaration], log: Log) -> None:
        ecology = self._ecology
        keepers = [
            keeper for keeper, device in ecology.keepers.items() if device == name and name not in ecology.on_demand
        ]
        folder = str(ecology.path.parent)
        order = DeviceOrder(ecology.name, name, folder, ecology.types, components, ecology.templates, keepers)
        command = [sys.executable, "-P", "-m", "peis.ecology.device", name]  # the name is there for `ps`
        device = self._devices[name]
        backoff, now = Backoff(), self._me.node.now

        def started(pid: int) -> None:
            device.state, device.pid = "starting", pid
            self._publish([name])

        self._publish([name])

        async def run_once() -> None:
            backoff.started(now())
            try:
                code = await self._children.run(command, log.write, started, stdin=msgspec.msgpack.encode(order))
                device.reason = ending(code)
            except OSError as error:
                device.reason = f"its process could not start: {error.strerror}"
            delay = backoff.failed(now())
            looping = backoff.failures >= CRASH_LOOP
            device.state, device.pid = "crash-loop" if looping else "restarting", None
            device.restarts += 1
            self._publish([name])
            loop_note = f"crash loop, {backoff.failures} ends in a row: " if looping else ""
            log.write(f"{loop_note}{device.reason}; restarting in {delay:g} s")
            await asyncio.sleep(delay)

        while True:
            try:
                async with asyncio.timeout(None) as self._restarts[name]:  # which `_restart` sets off
                    await run_once()
            except TimeoutError:
                device.reason, backoff.failures = "its process was restarted by hand", 0
                device.restarts += 1
                log.write(device.reason)
            finally:
                del self._restarts[name]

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
            log.write(ending(code))
            raise Error(ending(code))

    async def _notice_joins(self) -> None:
        with closing(Table(self._me, f"*/{system.MEMBER}", Presence, self._changed.set)) as members:
            announced = False
            while True:
                self._changed.clear()
                members.refresh()
                pids = {name: presence.pid for name, presence in members.by_owner().items()}
                up = [
                    name
                    for name, device in self._devices.items()
                    if device.state == "starting"
                    and device.pid
                    and any(pids.get(c) == device.pid for c in device.components)
                ]
                for name in up:
                    self._devices[name].state = "running"
                self._publish(up)
                awake = [device for device in self._devices.values() if device.state != "asleep"]
                if not announced and all(device.state == "running" for device in awake):
                    announced = True
                    self._echo("peis", f"all {len(awake)} processes are up")
                await self._changed.wait()

    def _publish(self, names: Iterable[str]) -> None:
        for name in names:
            self._me.put(f"{system.DEVICE}/{name}", self._devices[name])
