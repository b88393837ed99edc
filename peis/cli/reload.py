"""`peis reload`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from peis.cli.client import EcologyOption, JsonOption, as_client, show, show_json, warn
from peis.errors import Error
from peis.net.local import running_ecologies
from peis.operate import reload as operate
from peis.runtime.member.member import Member


def reload(
    file: Annotated[Path | None, typer.Argument(help="Default: the file that `peis up` runs.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    host: Annotated[str | None, typer.Option(help="If this machine runs several hosts.", metavar="NAME")] = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Apply a changed file to the running ecology, touching only what changed. A wrong file changes nothing."""

    async def work(me: Member) -> None:
        try:
            if file and not file.is_file() and str(file) in me.node.space.directory.holders:
                raise Error(f'"{file}" is a component, not a file. Plain `peis reload` restarts whatever you edited.')
            done = await operate.reload(me, file, dry_run=dry_run, host=host, environment=os.environ)
        except Error as error:
            if json:
                show_json({"added": [], "removed": [], "restarted": [], "tasks": {}, "errors": str(error).splitlines()})
            raise
        if json:
            show_json(done)
        else:
            show("\n".join(done.lines()))
        for warning in done.warnings:
            warn(warning)
        if done.failed:
            advice = "The new file is in force, and peis keeps trying. Mend it or undo your edit, and reload again."
            raise Error("\n".join([*done.failures(), advice]))

    as_client(ecology or os.environ.get("PEIS_ECOLOGY") or _named_by(file), work)


def _named_by(file: Path | None) -> str | None:
    """Where several ecologies run, the file says which is meant."""
    if len(running := running_ecologies()) > 1:
        from peis.ecology.file.load import load_heading

        with suppress(Error):
            name = load_heading(file or Path("ecology.yaml")).name
            return name if name in running else None
    return None
