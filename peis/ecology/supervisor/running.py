"""This host's part of an ecology while it runs, and the steps from one file to the next."""

import asyncio
import functools
import platform
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from peis.configurator.model.tasks import Task
from peis.ecology.compare import Comparison
from peis.ecology.file.declaration import Declaration, DeviceOrder, Ecology, Terms
from peis.ecology.file.fingerprints import refresh
from peis.ecology.supervisor.children import Children, ending
from peis.ecology.supervisor.claim import Claim
from peis.ecology.supervisor.daemons import Daemons
from peis.ecology.supervisor.logs import Logs
from peis.ecology.supervisor.proxy import Proxy
from peis.errors import Error
from peis.history.journal.scribe import Scribe
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Functionality
from peis.reasons import Kind, because
from peis.runtime import system
from peis.runtime.component.host import Host
from peis.runtime.component.leases import TERM
from peis.runtime.member.member import Member
from peis.runtime.reloads import RunningFile
from peis.runtime.rights.role import Policy

_CONFIGURATOR = "peis.configurator.component:Configurator"
_HISTORIAN = "peis.history.values.historian:Historian"
_LISTENING = 5.0
_DECLARING = 10.0  # how long a configurator may take to accept a file, before it is restarted with it
_RETIRED_KEPT = 1000


class Running:
    def __init__(
        self,
        ecology: Ecology,
        me: Member,
        claim: Claim,
        children: Children,
        logs: Logs,
        host: Host,
        group: asyncio.TaskGroup,
        scribe: Scribe,
    ) -> None:
        self.me, self.claim = me, claim
        self.configurator = f"configurator{claim.suffix}"
        self._is_trusted = me.node.space.mesh.grant is None  # else its word counts for nothing beyond its components
        self._historian, self._scribe = f"history{claim.suffix}", scribe
        self._children, self._logs, self._host, self._group = children, logs, host, group
        self._proxies: dict[str, asyncio.Task[None]] = {}
        self._relinked: set[str] = set()
        self._warnings: list[str] = []
        self._retired: dict[str, None] = {}
        self._duties = _duties(ecology, ecology.tasks)
        self.daemons = Daemons(me, children, logs, group, self._order)
        self._adopt(ecology)
        self._listening = group.create_task(self._await_historian())
        self.daemons.held_back = dict.fromkeys(ecology.daemons(), self._listening) if self._has_historian else {}
        for device in [*self._devices, *([self.configurator] if self._is_trusted else [])]:
            self.daemons.start(device, device in ecology.on_demand)
        self._start_proxies(ecology.components)
        group.create_task(self._notice_returns())

    async def change(self, new: Ecology, comparison: Comparison) -> None:
        """Stop what has changed, and start it anew. All of the one comes first, as they may drive the same things.

        Tasks that are new or edited wait for `finish`, so that they find the components that they were written for.
        """
        old, me = self.ecology, self.me
        historian = {self._historian} if old.history != new.history else set()
        devices = comparison.devices | historian
        stopping = devices & self._devices.keys()
        kept = [{name for names in each.keepers_by_daemon().values() for name in names} for each in (old, new)]
        # We stand in for the keepers of those that stop, so that the leases of others go on.
        stand_ins = {name for device in stopping for name in self._keepers.get(device, ()) if name in kept[1]}
        self._host.keep(stand_ins)
        await self._declare(new, {name: task for name, task in old.tasks.items() if name in new.tasks})

        proxies = [self._proxies.pop(name) for name in comparison.proxies & self._proxies.keys()]
        for proxy in proxies:
            proxy.cancel()
        await self.daemons.stop(stopping, because(Kind.RELOADED))
        if proxies:
            await asyncio.wait(proxies)
        # They must join first, as a process that is busy starting would hold them up.
        await me.node.wait_up_to(TERM, lambda: stand_ins <= me.node.space.directory.holders.keys())
        if (kept[1] - kept[0]) & old.keepers.keys():
            await asyncio.sleep(TERM)  # its last keeper was on another host, so we know none of its leases

        self._relinked |= comparison.relinked
        links = {name: new.components[name].links for name in self._relinked & new.components.keys()}
        self._host.amend(BUILTIN.extended(new.types), new.templates, links)
        self._adopt(new)
        terms = Terms(new.types, new.templates, self._keepers, links)
        if links or terms != Terms(old.types, old.templates, old.keepers_by_daemon(), {}):
            me.put(system.TERMS, terms)
        for device in stopping - self._devices.keys():
            self.daemons.forget(device)
        for device in self._devices.keys() - devices:
            self.daemons.note_links(device)
        self.retire(old.components.keys() - new.components.keys())
        self._logs.keep_only({self.configurator, *self._devices, *new.components})
        self.claim.release({*old.member_names()} - {*new.member_names()})
        if historian and self._has_historian:
            self.daemons.start(self._historian, on_demand=False)
            await self._await_historian()
        self._start_proxies(comparison.proxies & new.components.keys())
        await self.daemons.start_in_turns(comparison.devices & self._devices.keys(), new.on_demand)

    async def finish(self) -> list[str]:
        """Hand the tasks to the configurator, and the keepers to their devices. Return warnings."""
        await self._declare(self.ecology, self.ecology.tasks)
        await self._host.give_up(self._host.keepers.keys() - {*self._keepers.get("", ())})
        warnings, self._warnings = list(dict.fromkeys(self._warnings)), []
        return warnings

    def retire(self, names: Iterable[str]) -> None:
        """Tell everyone that these components are gone for good, and not merely lost."""
        retired = [name for name in self._retired | dict.fromkeys(sorted(names)) if name not in self.ecology.components]
        self._note_retired(retired[-_RETIRED_KEPT:])

    def _note_retired(self, names: list[str]) -> None:
        if names != list(self._retired):
            self._retired = dict.fromkeys(names)
            self.me.put(system.RETIRED, names)

    async def _notice_returns(self) -> None:
        present: Collection[str] = ()
        async for members in self.daemons.members:
            before, present = present, set(members.latest)
            addresses = {name: f"{name}/{system.MEMBER}" for name in self._retired}
            self._note_retired([name for name, each in addresses.items() if each in before or each not in present])

    def _adopt(self, ecology: Ecology) -> None:
        self.ecology, self._children.folder = ecology, ecology.path.parent
        self._devices, self._keepers = ecology.daemons(), ecology.keepers_by_daemon()
        self._has_historian = bool(ecology.history) and self._is_trusted
        if self._has_historian:
            name, settings = self._historian, {"keeping": msgspec.to_builtins(ecology.history)}
            self._devices[name] = [Declaration(name, name, Functionality(), _HISTORIAN, None, settings, {}, "history")]
        self._scribe.configure(ecology.journal, ecology.secrets)
        self._host.keep(self._keepers.get("", ()))
        if self._is_trusted:
            self.me.put(system.ROLES, Policy(ecology.roles, ecology.placements))
        self.me.put(system.DECLARED, ecology.adverts())
        self.me.put(system.FILE, RunningFile(str(ecology.path), ecology.digest, platform.node(), ecology.host or ""))

    async def _await_historian(self) -> None:
        """The others start once it listens, so that their first values are kept too."""
        if self._has_historian:
            signs = (f"{self._historian}/{key}" for key in (system.KEEPING, system.STOPPED))
            with suppress(TimeoutError):
                async with asyncio.timeout(_LISTENING), self.me.view(*signs) as seen:
                    await seen.until(lambda: len(seen))

    def _start_proxies(self, components: Iterable[str]) -> None:
        for each in (self.ecology.components[name] for name in components):
            if each.needs_proxy:
                proxy = Proxy(each, functools.partial(self._run_program, each.name) if each.run else None)
                serve = self._host.run(each.name, proxy, each.functionality, links=each.links)
                self._proxies[each.name] = self._group.create_task(serve)

    def _order(self, device: str) -> DeviceOrder:
        ecology = self.ecology
        components = [self._own_configurator()] if device == self.configurator else self._devices[device]
        folder, keepers, ledger = str(ecology.path.parent), self._keepers.get(device, []), str(self.claim.ledger)
        return DeviceOrder(
            self.me.ecology, device, folder, ecology.types, components, ecology.templates, keepers, self.me.name, ledger
        )

    def _own_configurator(self) -> Declaration:
        name, settings = self.configurator, self._duties | {"launch": self._children.launch}
        # Its saved requests stay this machine's when the ecology moves onto a network and its name changes.
        return Declaration(name, name, Functionality(), _CONFIGURATOR, None, settings, {}, name.split("-on-")[0])

    async def _declare(self, ecology: Ecology, tasks: Mapping[str, Task]) -> None:
        before, self._duties = self._duties, _duties(ecology, tasks)
        if not self._is_trusted or msgspec.msgpack.encode(before) == msgspec.msgpack.encode(self._duties):
            return
        try:
            await self.me.call(f"{self.configurator}/{system.DECLARE}", self._duties, timeout=_DECLARING)
        except Error as error:
            self._warnings.append(f"the configurator was restarted, as it did not take the file: {error}")
            self.daemons.restart(self.configurator)

    async def _run_program(self, name: str) -> None:
        declared, log = self.ecology.components[name], self._logs[name]
        assert declared.run
        await asyncio.shield(self._listening)
        refresh([declared])
        try:
            code = await self._children.run(
                declared.run,
                log.write,
                lambda pid: log.write(f"started as process {pid}"),
                environment={"PEIS_NAME": name},
                guarded=True,
            )
        except OSError as error:
            raise Error(f"{declared.run[0]} could not start: {error.strerror}") from None
        if code:
            log.write(str(ending(code)))
            raise Error(str(ending(code)))


def _duties(ecology: Ecology, tasks: Mapping[str, Task]) -> dict[str, Any]:
    duties = ecology.duties() | {"tasks": tasks, "types": ecology.types, "file": str(ecology.path)}
    plain: dict[str, Any] = msgspec.to_builtins(duties)
    return plain
