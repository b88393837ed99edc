"""Requests to the configurator, the supervisors and the components."""

from contextlib import suppress

import msgspec

from peis.errors import NotFound, Refused, Timeout, suggest
from peis.reasons import Reason
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.reports import Prospect, Report
from peis.runtime.system import Device, Interface, Verb

_SETTLE = 5.0  # how long a command waits to be able to report the outcome


def require_owner(me: Member, address: str) -> None:
    """Fail at once for a mistyped name, where a program would wait for it to join."""
    owner, holders = address.partition("/")[0], me.node.space.directory.holders
    if owner not in holders:
        names = [
            name for name in holders if "@" not in name and not name.startswith(("cli-", "console-", "supervisor"))
        ]
        raise NotFound(f'nobody is named "{owner}" in the ecology "{me.ecology}".{suggest(owner, names)}')


async def outcome(me: Member, task: str) -> Report:
    """Return a task's report once our last request has settled, or as it stands after a while."""
    with suppress(Timeout):
        return await me.tasks.wait(task, timeout=_SETTLE)
    return await me.tasks.report(task)


async def prospects(me: Member, component: str | None) -> list[Prospect]:
    reply = await me.call(f"{await me.tasks.configurator()}/affords", {"component": component}, timeout=120)
    return msgspec.convert(reply, list[Prospect])


def runner_of(me: Member, name: str) -> str:
    """A program's stand-in starts, stops and links it."""
    return name + system.PROXY if name + system.PROXY in me.node.space.directory.holders else name


async def control(me: Member, name: str, verb: Verb) -> Reason | None:
    """Return why the change is not saved, if it isn't."""
    require_owner(me, owner := runner_of(me, name))
    if not await me.find(f"{owner}/{system.STATUS}"):
        raise Refused(f"{name} is a plain member and no component, so only its own process can {verb} it")
    await me.call(f"{owner}/{system.CONTROL}", verb)
    return await me.unsaved(owner)


async def restart_process(me: Member, name: str) -> None:
    """Restart the process of a device, or of the device that a component is on."""
    processes = await me.read(f"*/{system.DEVICE}/*", Device)
    devices = {(address.partition("/")[0], address.rpartition("/")[2]): each for address, each in processes.items()}
    holding = [row for row, device in devices.items() if name in device.components]
    if not (found := holding or [row for row in devices if row[1] == name]):
        known = {each for (_, device), entry in devices.items() for each in (device, *entry.components)}
        raise NotFound(f'no `peis up` runs a process for "{name}".{suggest(name, known)}')
    await me.call(f"{found[0][0]}/{system.RESTART}", found[0][1])


async def describe(me: Member, name: str) -> Interface:
    require_owner(me, name)
    return msgspec.convert(await me.call(f"{name}/{system.DESCRIBE}", timeout=2), Interface)
