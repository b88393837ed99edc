"""`peis ls`, `logs`, `stop`, `start` and `restart`."""

import os
from typing import Annotated

import typer

from peis import paths
from peis.cli.client import (
    EcologyOption,
    JsonOption,
    SinceOption,
    UntilOption,
    as_client,
    choose_past_ecology,
    show,
    show_json,
    show_table,
    warn,
)
from peis.errors import Error, Invalid, suggest
from peis.operate import commands
from peis.operate.isolation import why_alone
from peis.operate.overview import ComponentRow, Overview
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.space.spelling import resolve

Name = Annotated[str, typer.Argument(help="A component, or an entry with `each` for all its instances.")]


async def components(me: Member) -> list[ComponentRow]:
    async with Overview(me) as overview:
        return await overview.settled(overview.components)


def ls(ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """List the components."""

    async def work(me: Member) -> None:
        rows = await components(me)
        if json:
            show_json(rows)
        elif not rows:
            show(f'nobody has joined the ecology "{me.ecology}".{why_alone(me)}')
        else:
            table = ([r.name, r.device, r.pid, r.state, ", ".join(r.tasks), r.reason] for r in rows)
            show_table(["NAME", "DEVICE", "PID", "STATE", "TASKS", ""], table)

    as_client(ecology, work)


def _control(name: str, verb: system.Verb, ecology: str | None) -> None:
    async def work(me: Member) -> None:
        warn(await commands.control(me, name, verb))

    as_client(ecology, work)


def stop(name: Name, ecology: EcologyOption = None) -> None:
    """Stop a component until `peis start`, across restarts too. Tasks are rewired around it."""
    _control(name, "stop", ecology)


def start(name: Name, ecology: EcologyOption = None) -> None:
    """Let a stopped, done or failed component run again."""
    _control(name, "start", ecology)


def restart(
    name: Name,
    process: Annotated[bool, typer.Option("--process", help="Its whole process, with its code and settings.")] = False,
    ecology: EcologyOption = None,
) -> None:
    """Cancel a component and run it again."""

    async def restart_process(me: Member) -> None:
        warn(await commands.restart_process(me, name, os.environ))

    if process:
        as_client(ecology, restart_process)
    else:
        _control(name, "restart", ecology)


def logs(
    name: Annotated[str | None, typer.Argument(help="A component or device. Default: all.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing.")] = False,
    since: SinceOption = None,
    until: UntilOption = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Print what a device has printed: the last 200 lines, or its log file once the ecology is down.

    With --since or --until, the lines come from the journal, which reaches back across restarts.
    """
    if since or until:
        from peis.cli.past import past_logs

        if follow:
            raise Invalid("--since and --until read the past, so they do not go with --follow")
        past_logs(name, since, until, ecology, json)
        return

    def show_line(device: str, line: str) -> None:
        if json:
            show_json({"device": device, "line": line})
        else:
            show(line if name else f"{device} | {line}")

    async def work(me: Member) -> None:
        devices = {row.name: row.device for row in await components(me)}
        meant = name and resolve(name, [*devices, *devices.values()])
        device = meant if meant is None or meant in devices.values() else devices.get(meant, meant)
        if not await me.find(f"*/{system.DEVICE}/*") and device and (path := paths.log(me.ecology, device)).exists():
            for line in path.read_text("utf-8", "replace").splitlines():
                show_line(device, line)
            return
        if device and device not in devices.values():
            known = {*devices, *devices.values()}
            raise Error(f'there is no component or device "{device}" in "{me.ecology}".{suggest(device, known)}')
        async with me.subscribe(f"*/{system.LOG}/{device or '*'}/*", lossy=True) as lines:
            while update := (await anext(lines) if follow else lines.take()):
                if update.is_state:
                    show_line(update.key.split("/")[1], str(update.value))

    as_client(choose_past_ecology(ecology), work, endless=follow)
