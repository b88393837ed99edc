"""`peis key`."""

import secrets
import shlex
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from peis.cli.client import EcologyOption, JsonOption, as_client, show, show_json, show_table, warn
from peis.cli.holders import (
    ExpiresOption,
    FileOption,
    check_names,
    check_role,
    day,
    ecology_of,
    expiry,
    file_meant,
    lasting,
)
from peis.console.access.tokens import TokenFiles
from peis.errors import Error, Invalid, NotFound, suggest
from peis.net import keys, settings
from peis.net.ledger import Ledger, ledger_of
from peis.operate.reload import running_files
from peis.runtime.member.member import Member
from peis.space.address import check_name
from peis.space.grants import Grant

key_app = typer.Typer(
    no_args_is_help=True, help="The key that lets an ecology span hosts, and the keys that it grants."
)

File = Annotated[Path | None, typer.Argument(help="An ecology file, for its name and its network section.")]
Holder = Annotated[str, typer.Argument(help="Whose key it is. Name a host's key as the file names that host.")]


@key_app.command()
def new(
    file: File = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the key, which locks out all who have it.")] = False,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Make the ecology's key, in a file that only you can read."""
    name = ecology_of(file, ecology)[0]
    with suppress(Invalid):  # a broken key may be replaced
        if held := keys.granted_key(name):
            raise Error(
                f'{keys.key_path(name)} is the granted key of "{held.grant.name}", and is left as it is.'
                " For a new one, have `peis key grant` run on a machine that has the ecology's own key."
            )
    keys.create(name, replace=force)
    _show_key(name, json)
    if not json:
        show("Copy it to the same place on each host" + (", and restart peis on all of them." if force else "."))


@key_app.command("show")
def show_(file: File = None, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """Print where the key is and its fingerprint, never the key itself."""
    _show_key(ecology_of(file, ecology)[0], json)


def _show_key(ecology: str, json: bool) -> None:
    path, key = keys.key_path(ecology), keys.Key(ecology)
    held = {"name": key.grant.name, "role": key.grant.role, "expires": key.grant.expires} if key.grant else {}
    if json:
        show_json({"ecology": ecology, "path": str(path), "fingerprint": key.fingerprint, **held})
    elif key.grant:
        end = key.grant.expires
        term = f'has the role "{key.grant.role}" {lasting(end)}'
        if end is not None and end <= time.time():
            term = f'had the role "{key.grant.role}", and expired on {day(end)}'
        show(f'{path} is the key of "{key.grant.name}". It {term}.')
        show(f'It was granted by the key of "{ecology}" that has the fingerprint {key.fingerprint}')
    else:
        show(f'the key of "{ecology}" has the fingerprint {key.fingerprint} and is in {path}')


def _own_key(file: Path | None, ecology: str | None) -> tuple[str, keys.Key, Ledger]:
    name = ecology_of(file, ecology)[0]
    if (key := keys.Key(name)).grant:
        raise Error(f'this is the granted key of "{key.grant.name}". Use a machine that has the ecology\'s own key.')
    return name, key, ledger_of(name, key)


@key_app.command()
def grant(
    name: Holder,
    role: Annotated[str, typer.Option(help="One of the file's roles.")],
    to: Annotated[Path, typer.Option(help="Where to write the key.", metavar="FILE")],
    expires: ExpiresOption = None,
    file: FileOption = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Make a key of its own for a device or a person, which can do only what its role lists."""
    check_names(name, role)
    if to.exists():
        raise Error(f"{to} exists already. Give another file.")
    file = file_meant(file, ecology)
    ecology, key, ledger = _own_key(file, ecology)
    end = expiry(expires)
    check_role(role, file, ecology)
    if (ecology_of(file, ecology)[1] if file else settings.current(ecology)) is None:
        where = file or f'the file of "{ecology}"'
        warn(f"{where} has no `network:` section, so this key reaches nothing. Add one, and restart `peis up`.")
    seed = secrets.token_bytes(32)
    made = ledger.grant(name, role, keys.curve_pair(seed)[1], end)
    keys.write_private(to, keys.spelt(keys.Granted(ecology, seed, key.server, key.signer, made)))
    if json:
        show_json(_row(made, ledger) | {"path": str(to)})
    else:
        show(f'wrote the key of "{name}" to {to}. It has the role "{role}" {lasting(end)}.')
        show("Give it to its holder alone, who sets PEIS_KEY to where it is.")


@key_app.command()
def revoke(
    name: Holder,
    force: Annotated[bool, typer.Option("--force", help="Even if no such key is known on this machine.")] = False,
    file: FileOption = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """End all keys that have been granted to a name, on every host, with no restart."""
    ecology, _, ledger = _own_key(file, ecology)
    holders = {each.name for each in ledger.grants()}
    if name not in holders and not force:
        advice = _token_left(name, ecology) or "If it was granted on another, add --force."
        raise NotFound(f'no key of "{name}" is known on this machine.{suggest(name, holders)} {advice}')
    check_name(name, "the holder's name")
    ledger.revoke(name)
    told: list[str] = []

    async def tell(me: Member) -> None:
        """Each process gets it from us as we meet, before it answers anything."""
        me.trail.note(me.sender.who, "revoke", f"the keys of {name}")
        space = me.node.space
        for supervisor, running in (await running_files(me)).items():
            holder = space.directory.holders.get(supervisor)
            if holder and holder.peer and holder.peer.knows_grants and space.mesh.has_ecology_key(holder.peer):
                told.append(running.host or running.machine)
        told.sort()

    as_client(ecology, tell)
    if json:
        show_json({"name": name, "told": told})
    elif told:
        show(f'revoked the keys of "{name}", and told {", ".join(told)}. Any other host learns of it when it returns.')
    else:
        show(f'revoked the keys of "{name}". No host is in reach: each learns of it when it next meets this machine.')
    warn(_token_left(name, ecology))


def _token_left(name: str, ecology: str) -> str:
    with suppress(Error):  # damaged tokens let nobody in
        if any(each.name == name and each.standing == "valid" for each in TokenFiles(ecology).granted()):
            return f'"{name}" has a token for the console. To end that, run: peis token revoke {shlex.quote(name)}'
    return ""


@key_app.command()
def ls(file: FileOption = None, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """List the keys that were granted here, or whose holders have connected to this machine."""
    ledger = _own_key(file, ecology)[2]
    rows = [_row(each, ledger) for each in ledger.grants()]
    if json:
        show_json(rows)
    elif rows:
        cells = ([r["name"], r["role"], day(r["issued"]), day(r["expires"]), r["state"]] for r in rows)
        show_table(["NAME", "ROLE", "GRANTED", "EXPIRES", "STATE"], cells)
    else:
        show("no key has been granted. `peis key grant NAME --role ROLE --to FILE` makes one.")


def _row(grant: Grant, ledger: Ledger) -> dict[str, Any]:
    times = {"issued": grant.issued, "expires": grant.expires}
    return {"name": grant.name, "role": grant.role, **times, "state": ledger.standing(grant)}
