"""Follows the components that a reload starts, to tell which of them fail."""

import asyncio
from contextlib import suppress
from typing import Self

from peis.ecology.compare import Comparison
from peis.ecology.supervisor.running import Running
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.system import Advert, Status

_JOINING = 30.0  # with nobody arriving
_PROOF = 0.5  # how long one must have run. Whatever raises at its first line has done so by then.
_LOOK = 0.02


class Arrivals:
    """Enter it before anything stops."""

    def __init__(self, running: Running, comparison: Comparison) -> None:
        self._running, self._daemons, self._now = running, running.daemons, running.me.node.now
        self._names = comparison.names("component", "added", "restarted")
        self._devices, self._relinked = comparison.devices, comparison.relinked
        self._statuses = running.me.view(type=Status)
        self._listed = running.me.view(type=bool)
        self._former: list[Advert] = []
        self.failed: dict[str, Reason] = {}

    async def __aenter__(self) -> Self:
        me, old = self._running.me, self._running.ecology.components.values()
        hosts = {each.name for each in old if each.device in self._devices and (each.each or each.finds_devices)}
        if hosts:
            adverts = await me.read(f"*/{system.FUNCTIONALITY}", Advert)
            self._former = [each for each in adverts.values() if each.is_among(hosts)]
        self._listed.follow(f"{name}/{system.LISTED}" for name in hosts)
        self._statuses.follow([f"*/{system.STATUS}"] if self._names or self._relinked else [])
        return self

    async def __aexit__(self, *_: object) -> None:
        self._statuses.close()
        self._listed.close()

    async def joined(self) -> None:
        """Wait until each has joined or failed, and each link of the file is made."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_JOINING) as patience:
                fewest = len(self._names)
                while (awaited := self._review()) or not self._is_linked():
                    if len(awaited) < fewest:  # many processes take long on a small machine
                        fewest = len(awaited)
                        patience.reschedule(asyncio.get_running_loop().time() + _JOINING)
                    await asyncio.sleep(_LOOK)
        for name in self._review():
            self.failed[name] = self._ended(name, because(Kind.LATE, seconds=_JOINING))

    async def proved(self) -> None:
        """Wait until each that has begun to run has lasted a moment."""
        deadline = self._now() + 2 * _PROOF
        while self._now() < deadline:
            awaited = self._review()
            running = [name for name, status in self._own_statuses().items() if status.state == "running"]
            latest, owners = self._statuses.latest, set(running) | {name + system.PROXY for name in running}
            if not awaited and all(each.age > _PROOF for each in latest.values() if each.owner in owners):
                return
            await asyncio.sleep(_LOOK)

    def departed(self) -> list[str]:
        """Name the guests and instances that have not come back. A bridge may take its time, until it has listed."""
        present, listed = self._daemons.members.by_owner(), self._listed.by_owner()
        bridges = {name for name, each in self._running.ecology.components.items() if each.finds_devices}
        return [
            each.name for each in self._former if each.name not in present and each.parent not in bridges - {*listed}
        ]

    def outages(self) -> list[str]:
        outages = {name: status.outage for name, status in self._own_statuses().items() if status.outage}
        return [str(because(Kind.OUT_OF_REACH, name=name, detail=detail)) for name, detail in outages.items()]

    def _own_statuses(self) -> dict[str, Status]:
        """Return those of the components that we follow, and of their instances."""
        components, statuses = self._running.ecology.components, self._statuses.by_owner()
        families = tuple(f"{name}." for name in self._names if components[name].each)
        own = {name: status for name, status in statuses.items() if name.startswith(families)}
        return own | {name: statuses[owner] for name in self._names if (owner := self._owner(name)) in statuses}

    def _owner(self, name: str) -> str:
        return name + system.PROXY if self._running.ecology.components[name].needs_proxy else name

    def _review(self) -> list[str]:
        """Note the failures so far, and name those that have yet to join."""
        members, statuses, awaited = self._daemons.members.by_owner(), self._own_statuses(), []
        for name, status in statuses.items():
            if status.state == "failed" and status.why:
                self.failed.setdefault(name, because(Kind.ENDED, status.why, device=name))
        for name in (name for name in self._names if name not in self.failed):
            declared = self._running.ecology.components[name]
            device = self._daemons.devices[declared.device] if declared.use else None
            unstarted = self._daemons.unstarted.get(declared.device, {}) if device else {}
            if detail := unstarted.get(name):
                self.failed[name] = because(Kind.ENDED, because(Kind.RAISED, detail=detail), device=declared.device)
            elif device and device.why and device.why.kind is not Kind.RELOADED:
                self.failed[name] = self._ended(name, device.why)
            elif device and device.state != "asleep":
                has_joined = name in members and members[name].pid == device.pid
                awaited += [] if has_joined and (declared.each or name in statuses) else [name]
            elif declared.needs_proxy and name not in statuses:
                awaited.append(name)
        return awaited

    def _ended(self, name: str, why: Reason) -> Reason:
        device = self._running.ecology.components[name].device
        if line := self._daemons.last_words.get(device):
            why = because(Kind.LAST_WORDS, why, line=line)
        return because(Kind.ENDED, why, device=device)

    def _is_linked(self) -> bool:
        statuses, components = self._statuses.by_owner(), self._running.ecology.components
        found = ((name, statuses.get(self._owner(name))) for name in self._relinked)
        return all(not status or components[name].links.items() <= status.pinned.items() for name, status in found)
