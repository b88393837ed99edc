"""`peis ls` and `peis logs`."""

from typing import Annotated, Any

import typer

from peis import paths
from peis.cli.client import EcologyOption, JsonOption, as_client, choose_ecology, show, show_json, show_table
from peis.errors import Error, suggest
from peis.runtime import system
from peis.runtime.member import Member
from peis.runtime.system import Device, Presence, Status
from peis.runtime.table import read_table


async def components(me: Member) -> list[dict[str, Any]]:
    members = (await read_table(me, f"*/{system.MEMBER}", Presence)).by_owner()
    statuses = (await read_table(me, f"*/{system.STATUS}", Status)).by_owner()
    rows: dict[str, dict[str, Any]] = {}

    def add(name: str, device: str, pid: int | None, state: str, reason: str, tasks: list[str]) -> None:
        rows[name] = {"name": name, "device": device, "pid": pid, "state": state, "reason": reason, "tasks": tasks}

    for (_, name), device in (await read_table(me, f"*/{system.DEVICE}/*", Device)).rows.items():
        for component in device.components:
            if device.state == "running":
                add(component, name, device.pid, "lost", f"it does not answer (peis logs {name})", [])
            else:
                add(component, name, device.pid, device.state, device.reason, [])
    for owner, presence in sorted(members.items()):  # a proxy comes after its program
        name, status = owner.removesuffix(system.PROXY), statuses.get(owner, Status("running"))
        if name != owner:
            pid = members[name].pid if name in members else None
            add(name, name, pid, status.state, status.reason, status.assignment.tasks)
        elif presence.listed:
            add(name, presence.device, presence.pid, status.state, status.reason, status.assignment.tasks)
    return [rows[name] for name in sorted(rows)]


def ls(ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """List the components."""

    async def work(me: Member) -> None:
        rows = await components(me)
        if json:
            show_json(rows)
        elif not rows:
            show(f'nobody has joined the ecology "{me.ecology}"')
        else:
            table = ([r["name"], r["device"], r["pid"], r["state"], ", ".join(r["tasks"]), r["reason"]] for r in rows)
            show_table(["NAME", "DEVICE", "PID", "STATE", "TASKS", ""], table)

    as_client(ecology, work)


def logs(
    name: Annotated[str | None, typer.Argument(help="A component or device. Default: all.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing.")] = False,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Print what a device has printed: the last 200 lines, or its log file once the ecology is down."""

    def show_line(device: str, line: str) -> None:
        if json:
            show_json({"device": device, "line": line})
        else:
            show(line if name else f"{device} | {line}")

    async def work(me: Member) -> None:
        devices = {row["name"]: row["device"] for row in await components(me)}
        device = name if name in devices.values() else devices.get(name, name)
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

    known = paths.ecologies()
    as_client(choose_ecology(ecology, known[0] if len(known) == 1 else None), work, endless=follow)
