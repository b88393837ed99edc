"""Requests to the configurator, the supervisors and the components."""

import asyncio
from contextlib import suppress
from typing import Any

import msgspec

from peis.configurator.model.reports import Affordance, Report
from peis.errors import Error, Refused, suggest
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.table import read_table
from peis.runtime.system import Device, Interface, Verb

_SETTLE = 5.0  # how long a command waits to be able to report the outcome
_STARTUP = 20.0


class Unknown(Error):
    """There is nothing of that name."""


def require_owner(me: Member, address: str) -> None:
    """Fail at once for a mistyped name, where a program would wait for it to join."""
    owner, holders = address.partition("/")[0], me.node.space.directory.holders
    if owner not in holders:
        names = [
            name for name in holders if "@" not in name and not name.startswith(("cli-", "console-", "supervisor"))
        ]
        raise Unknown(f'nobody is named "{owner}" in the ecology "{me.ecology}".{suggest(owner, names)}')


async def acting_configurator(me: Member) -> str:
    """Name the one that acts, waiting for it if a supervisor is starting one."""
    async with me.subscribe(f"*/{system.TYPES}") as updates:
        if not updates.reader.state() and await me.find(f"*/{system.DEVICE}/*"):
            for each in await me.find(f"*/{system.STOPPED}"):
                if system.RESERVED.fullmatch(each.owner):
                    raise Error(f"the configurator was stopped by hand. `peis start {each.owner}` starts it.")
            with suppress(TimeoutError):
                await asyncio.wait_for(anext(updates), _STARTUP)
    if found := await me.find(f"*/{system.TYPES}"):
        return min(each.owner for each in found)
    raise Error(f'no configurator is running in the ecology "{me.ecology}". `peis up FILE` starts one.')


async def reports(me: Member) -> dict[str, tuple[Report, float]]:
    configurator = await acting_configurator(me)
    await me.call(f"{configurator}/ready", timeout=_STARTUP)
    found = await me.find(f"{configurator}/{system.TASK}/*")
    return {report.name: (report, each.age) for each in found if (report := msgspec.convert(each.value, Report))}


async def report(me: Member, name: str) -> tuple[Report, float]:
    found = await reports(me)
    if name not in found:
        raise Unknown(f'there is no task "{name}".{suggest(name, found)}')
    return found[name]


async def change_task(me: Member, action: str, arguments: dict[str, Any]) -> Report:
    """Start or stop a task, and return its report once that has settled."""
    configurator = await acting_configurator(me)
    version = await me.call(f"{configurator}/{action}", arguments)
    latest = None
    async with me.subscribe(f"{configurator}/{system.TASK}/{arguments['name']}", lossy=True) as updates:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE):
                async for update in updates:
                    if update.is_state and update.value["version"] >= version:
                        latest = msgspec.convert(update.value, Report)
                        if not latest.settling:
                            break
    if latest is None:
        raise Error("the request is saved, and the configurator has yet to act on it. See `peis task ls`.")
    return latest


async def affordances(me: Member, component: str | None) -> list[Affordance]:
    reply = await me.call(f"{await acting_configurator(me)}/affords", {"component": component}, timeout=120)
    return msgspec.convert(reply, list[Affordance])


def runner_of(me: Member, name: str) -> str:
    """A program's stand-in starts, stops and links it."""
    return name + system.PROXY if name + system.PROXY in me.node.space.directory.holders else name


async def control(me: Member, name: str, verb: Verb) -> None:
    require_owner(me, owner := runner_of(me, name))
    if not await me.find(f"{owner}/{system.STATUS}"):
        raise Refused(f"{name} is a plain member and no component, so only its own process can {verb} it")
    await me.call(f"{owner}/{system.CONTROL}", verb)


async def restart_process(me: Member, name: str) -> None:
    """Restart the process of a device, or of the device that a component is on."""
    devices = (await read_table(me, f"*/{system.DEVICE}/*", Device)).rows
    holding = [row for row, device in devices.items() if name in device.components]
    if not (found := holding or [row for row in devices if row[1] == name]):
        known = {each for (_, device), entry in devices.items() for each in (device, *entry.components)}
        raise Unknown(f'no `peis up` runs a process for "{name}".{suggest(name, known)}')
    await me.call(f"{found[0][0]}/{system.RESTART}", found[0][1])


async def describe(me: Member, name: str) -> Interface:
    require_owner(me, name)
    return msgspec.convert(await me.call(f"{name}/{system.DESCRIBE}", timeout=2), Interface)
