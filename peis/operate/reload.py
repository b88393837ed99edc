"""Asks the supervisor on this machine to reload its file, or to say what that would change."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from peis.errors import Error, Invalid, NotFound, OutcomeUnknown, Refused, suggest
from peis.operate.isolation import why_alone
from peis.runtime import system
from peis.runtime.locality import proving
from peis.runtime.member.member import Member
from peis.runtime.reloads import PATIENCE, Reloaded, RunningFile, variables_in


async def running_files(me: Member) -> dict[str, RunningFile]:
    """Return the file that each supervisor runs, on any host."""
    return (await me.read(f"*/{system.FILE}", RunningFile)).by_owner()


async def reload(
    me: Member,
    file: Path | None = None,
    *,
    dry_run: bool = False,
    host: str | None = None,
    supervisor: str | None = None,
    environment: Mapping[str, str] = {},
) -> Reloaded:
    """Apply a file to this machine's part of the ecology. The default is the file that it runs.

    A file that is wrong raises `Invalid`, and changes nothing. A component that does not start is named in `failed`.
    The file's variables take their values from `environment` where it has them, and otherwise keep those they had.
    """
    supervisor, running = await _supervisor(me, file, host, supervisor)
    path = file.absolute() if file else None
    variables = variables_in(path or Path(running.path), environment)
    arguments = {"file": str(path or ""), "dry_run": dry_run, "variables": variables}
    try:
        with proving(me.ecology) as proof:
            reply = await me.call(f"{supervisor}/{system.RELOAD}", arguments | {"proof": proof}, timeout=PATIENCE)
    except Refused as error:
        raise Invalid(error.detail) from None
    except OutcomeUnknown:
        raise OutcomeUnknown(
            "`peis up` was lost before it answered. If it has stopped, it reads the file when it next starts."
        ) from None
    return msgspec.convert(reply, Reloaded)


class Preview(NamedTuple):
    foreseen: Reloaded
    mark: str  # changes if the file does, or what a reload of it would do


async def preview(me: Member, supervisor: str | None) -> Preview:
    foreseen = await reload(me, dry_run=True, supervisor=supervisor)
    mark = hashlib.sha256(repr([(each.verb, each.subject, each.name) for each in foreseen.changes]).encode())
    with suppress(OSError):
        mark.update(Path(foreseen.file).read_bytes())
    return Preview(foreseen, mark.hexdigest())


def is_local(me: Member, name: str) -> bool:
    holder = me.node.space.directory.holders.get(name)
    return holder is not None and not (holder.peer and holder.peer.route.remote)


async def _supervisor(me: Member, file: Path | None, host: str | None, named: str | None) -> tuple[str, RunningFile]:
    everywhere = await running_files(me)
    here = {name: each for name, each in everywhere.items() if is_local(me, name) and named in (None, name)}
    if not here:
        others = ", ".join(sorted({each.host or each.machine for each in everywhere.values()}))
        advice = f"Each host reloads its own file, so run this on {others}." if others else "Start it with `peis up`."
        raise NotFound(f'no `peis up` runs the ecology "{me.ecology}" on this machine. {advice}{why_alone(me)}')
    if host:
        hosts = [each.host for each in here.values() if each.host]
        if not (here := {name: each for name, each in here.items() if each.host == host}):
            raise NotFound(f'this machine does not run the host "{host}".{suggest(host, hosts)}')
    same = {name: each for name, each in here.items() if file and each.path == str(file.resolve())}
    if len(chosen := same or here) > 1:
        choices = sorted(f"{each.path} --host {each.host}" if each.host else each.path for each in chosen.values())
        raise Error(f'"{me.ecology}" runs here more than once. Say which to reload: {" or ".join(choices)}')
    return next(iter(chosen.items()))
