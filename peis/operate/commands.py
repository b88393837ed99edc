"""Requests to the configurator, the supervisors and the components."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from urllib.parse import unquote

import msgspec

from peis.errors import Error, Invalid, NotFound, Refused, Timeout, suggest
from peis.operate.isolation import why_alone
from peis.operate.reload import is_local, running_files
from peis.reasons import Reason
from peis.runtime import system
from peis.runtime.locality import proving
from peis.runtime.member.member import Member
from peis.runtime.reloads import PATIENCE, variables_in
from peis.runtime.reports import Prospect, Report
from peis.runtime.system import Advert, Device, Interface, Presence, Verb
from peis.space.address import escape
from peis.space.spelling import resolve, with_owners

_SETTLE = 5.0  # how long a command waits to be able to report the outcome


def require_owner(me: Member, address: str) -> None:
    """Fail at once for a mistyped name, where a program would wait for it to join."""
    owner, holders = address.partition("/")[0], me.node.space.directory.holders
    if owner not in holders:
        names = [
            name for name in holders if "@" not in name and not name.startswith(("cli-", "console-", "supervisor"))
        ]
        advice = suggest(owner, names) + why_alone(me)
        raise NotFound(f'nobody is named "{owner}" in the ecology "{me.ecology}".{advice}')


async def readable(me: Member, typed: str) -> str:
    """Return the address or pattern that a person means, as for `get`."""
    if "*" in typed.partition("/")[2] and with_owners(typed, me.node.space.directory.holders) == [typed]:
        return typed  # there is nothing to choose between, so its tuples need not be fetched twice

    async def keys(address: str) -> Iterable[str]:
        owner, _, key = address.partition("/")
        if await me.find(address):
            return [key]
        if "*" in key:
            return []
        adverts = await me.read(f"{runner_of(me, owner)}/{system.FUNCTIONALITY}", Advert)
        events = [each.key.partition("/")[2] for each in await me.find(f"{owner}/{system.EMITS}/**")]
        outputs = [port.key for advert in adverts.values() for port in advert.functionality.outputs]
        return [*outputs, *events, *(each.key for each in await me.find(f"{owner}/**"))]

    return await _meant(me, typed, keys)


async def requestable(me: Member, typed: str, is_set: bool) -> str:
    """Return the address of the writable tuple or the action that a person means."""

    async def keys(address: str) -> Iterable[str]:
        with suppress(Error):  # the request itself will say what is wrong with its owner
            interface = await describe(me, address.partition("/")[0])
            return interface.writable if is_set else interface.actions
        return [address.partition("/")[2]]  # so that a silent owner's command never goes to another

    address = await _meant(me, typed, keys)
    require_owner(me, address)
    return address


async def _meant(me: Member, typed: str, keys: Callable[[str], Awaitable[Iterable[str]]]) -> str:
    is_key = typed.replace(".", "_").isidentifier()  # such as an entity's id
    if is_key and (found := await me.find(f"*/{typed}")):
        raise Invalid(f'the address "{typed}" needs an owner and a key, as in "{found[0].address}"')
    guesses = with_owners(typed, me.node.space.directory.holders)
    if typed in guesses:  # whoever names an owner exactly does not mean its namesake in another letter case
        guesses = [each for each in guesses if each == typed or each.count("/") != typed.count("/")]
    known = [f"{guess.partition('/')[0]}/{key}" for guess in guesses for key in await keys(guess)]
    address = resolve(typed, known)
    return address if address in known else resolve(typed, guesses)


async def outcome(me: Member, task: str) -> Report:
    """Return a task's report once our last request has settled, or as it stands after a while."""
    with suppress(Timeout):
        return await me.tasks.wait(task, timeout=_SETTLE)
    return await me.tasks.report(task)


async def prospects(me: Member, component: str | None) -> list[Prospect]:
    component = component and resolve(component, me.node.space.directory.holders)
    reply = await me.call(f"{await me.tasks.configurator()}/affords", {"component": component}, timeout=120)
    return msgspec.convert(reply, list[Prospect])


def runner_of(me: Member, name: str) -> str:
    """A program's stand-in starts, stops and links it."""
    return name + system.PROXY if name + system.PROXY in me.node.space.directory.holders else name


async def control(me: Member, name: str, verb: Verb) -> Reason | None:
    """Return why the change is not saved, if it isn't."""
    name = resolve(name, (each.removesuffix(system.PROXY) for each in me.node.space.directory.holders))
    owner = runner_of(me, name)
    if owner not in me.node.space.directory.holders and await me.find(f"*/{system.TASK}/{escape(unquote(name))}"):
        command = f"peis task {'stop' if verb == 'stop' else 'start'} {name}"
        raise NotFound(f'"{name}" is a task and no component. Use `{command}`.')
    require_owner(me, owner)
    owners = [owner] if await me.find(f"{owner}/{system.STATUS}") else await _instances(me, name)
    if not owners:
        raise Refused(f"{name} is a plain member and no component, so only its own process can {verb} it")
    unsaved = None
    for each in owners:
        await me.call(f"{each}/{system.CONTROL}", verb)
        unsaved = unsaved or await me.unsaved(each)
    return unsaved


async def _instances(me: Member, name: str) -> list[str]:
    """An entry with `each` joins unlisted, in the process of its instances."""
    members = (await me.read(f"*/{system.MEMBER}", Presence)).by_owner()
    if (entry := members.get(name)) is None or entry.listed:
        return []
    beside = (each for each, presence in members.items() if (presence.host, presence.pid) == (entry.host, entry.pid))
    return sorted(each for each in beside if each.startswith(f"{name}."))


async def restart_process(me: Member, name: str, environment: Mapping[str, str] = {}) -> Reason | None:
    """Restart the process of a device, or of the device that a component is on, as its file now has it.

    Return a warning if the file has changes that this does not apply.
    """
    processes = await me.read(f"*/{system.DEVICE}/*", Device)
    devices = {(address.partition("/")[0], address.rpartition("/")[2]): each for address, each in processes.items()}
    known = {each for (_, device), entry in devices.items() for each in (device, *entry.components)}
    members = (await me.read(f"*/{system.MEMBER}", Presence)).by_owner()
    name = resolve(name, {*known, *members})
    holding = [row for row, device in devices.items() if name in device.components]
    if not holding and (guest := members.get(name)):  # such as a bridge's device, or an instance
        holding = [row for row, device in devices.items() if (row[1], device.pid) == (guest.device, guest.pid)]
    if not (found := holding or [row for row in devices if row[1] == name]):
        raise NotFound(f'no `peis up` runs a process for "{name}".{suggest(name, known)}')
    supervisor, device = found[0]
    running = (await running_files(me)).get(supervisor)
    variables = variables_in(Path(running.path), environment) if running and is_local(me, supervisor) else {}
    with proving(me.ecology) if variables else nullcontext() as proof:
        arguments = {"device": device, "variables": variables, "proof": proof} if variables else device
        warning = await me.call(f"{supervisor}/{system.RESTART}", arguments, timeout=PATIENCE)
    return msgspec.convert(warning, Reason) if warning else None


async def describe(me: Member, name: str) -> Interface:
    require_owner(me, name)
    return msgspec.convert(await me.call(f"{name}/{system.DESCRIBE}", timeout=2), Interface)
