"""`peis backup` and `peis restore`."""

import os
import shlex
import signal
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from peis import paths
from peis.backup.manifest import KEY, LEDGER, TOKENS, Manifest
from peis.backup.restore import restore as restore_from
from peis.backup.snapshot import back_up
from peis.cli.client import JsonOption, show, show_json, warn
from peis.errors import Invalid, suggest
from peis.net.keys import keyed_ecologies

OnlyOption = Annotated[
    str | None, typer.Option("--ecology", "-e", help="Only this one. Default: $PEIS_ECOLOGY, else all.", metavar="NAME")
]


def backup(
    file: Annotated[Path, typer.Argument(help="A new file, such as home.zip.")],
    keys: Annotated[bool, typer.Option("--keys", help="With the ecology's key and the console's tokens.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the file, once the new one is whole.")] = False,
    ecology: OnlyOption = None,
    json: JsonOption = False,
) -> None:
    """Copy this host's saved tuples, models, history and journal into one file, while it runs."""
    _clean_up_when_ended()
    known = sorted({*paths.ecologies(), *keyed_ecologies()})
    only = ecology or os.environ.get("PEIS_ECOLOGY")
    if only and only not in known:
        raise Invalid(f'no ecology "{only}" has run here.{suggest(only, known)}')
    manifest = back_up(file, [only] if only else known, keys, force)
    if json:
        show_json({"ecologies": manifest.ecologies, "bytes": file.stat().st_size})
        return
    _show_contents(manifest)
    show(f"wrote {file}, {file.stat().st_size:,} bytes")
    if any(KEY in files for files in manifest.ecologies.values()):
        show("It holds a key and is not encrypted, so whoever reads it can command the ecology.")


def restore(
    file: Annotated[Path, typer.Argument(help="What `peis backup` wrote.")],
    force: Annotated[bool, typer.Option("--force", help="Set aside the state that is here.")] = False,
    ecology: OnlyOption = None,
    json: JsonOption = False,
) -> None:
    """Bring a backup's state back, while the ecology is stopped. No old command is sent again."""
    _clean_up_when_ended()
    restored = restore_from(file, ecology or os.environ.get("PEIS_ECOLOGY"), force)
    manifest, set_aside = restored.manifest, list(map(str, restored.set_aside))
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(manifest.time))
    for key in restored.other_keys:
        warn(f"{key} is not the backup's key, and stays. To have the backup's, move it away and restore again.")
    if not set_aside and any(map(_gives_access, manifest.ecologies.values())):
        warn(f"keys and tokens that were revoked after {when} may be valid. See `peis key ls` and `peis token ls`.")
    if json:
        fields = {"ecologies": manifest.ecologies, "time": manifest.time}
        show_json(fields | {"stopped": restored.stopped, "set_aside": set_aside})
        return
    _show_contents(manifest)
    show(f"restored the state of {when} on {manifest.host}")
    for path in set_aside:
        show(f"what was here before is now in {path}")
    for name, tasks in restored.stopped.items():
        for task in tasks:
            command = shlex.join(["peis", "task", "start", task, "--ecology", name])
            show(f"the task {task} was running then, and is stopped now. To run it again: {command}")


def _show_contents(manifest: Manifest) -> None:
    for name, files in manifest.ecologies.items():
        show(f"{name}: {', '.join(dict.fromkeys(each.partition('/')[0] for each in files))}")


def _gives_access(files: list[str]) -> bool:
    return any(each.partition("/")[0] in (LEDGER, TOKENS) for each in files)


def _clean_up_when_ended() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
