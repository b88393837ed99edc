"""`peis token`."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from peis import paths
from peis.cli.client import EcologyOption, JsonOption, choose_past_ecology, show, show_json, show_table, warn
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
from peis.console.access.tokens import OWN, OWN_READ_ONLY, Token, TokenFiles
from peis.errors import Error, Invalid, NotFound, suggest
from peis.net.keys import Key, keyed_ecologies
from peis.net.ledger import ledger_of

token_app = typer.Typer(no_args_is_help=True, help="Tokens for this machine's console and its API, each with a role.")

Holder = Annotated[str, typer.Argument(help="Whose token it is. The audit uses this name.")]


def _ecology(file: Path | None, ecology: str | None) -> str:
    """A token may be granted or revoked while nothing runs."""
    if file_meant(file, ecology):
        return ecology_of(file, ecology)[0]
    chosen, known = choose_past_ecology(ecology), {*paths.ecologies(), *keyed_ecologies()}
    if chosen not in known:
        advice = suggest(chosen, known) + " If it is new, give its --file."
        raise NotFound(f'the ecology "{chosen}" has never run on this machine.{advice}')
    return chosen


@token_app.command()
def grant(
    name: Holder,
    role: Annotated[str | None, typer.Option(help="One of the file's roles.")] = None,
    unrestricted: Annotated[bool, typer.Option("--unrestricted", help="In place of a role: every right.")] = False,
    expires: ExpiresOption = None,
    file: FileOption = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Make a token that sees and does only what its role lists, and print it, this once."""
    if unrestricted == (role is not None):
        raise Invalid("give either --role ROLE, with one of the file's `roles:`, or --unrestricted")
    check_names(name, role)
    end, chosen = expiry(expires), _ecology(file, ecology)
    if role is not None:
        check_role(role, file_meant(file, ecology), chosen)
    token, secret = TokenFiles(chosen).grant(name, role, end)
    if json:
        show_json(_row(token) | {"token": secret})
    else:
        rights = "every right" if role is None else f'the role "{role}"'
        show(f'the token of "{name}" has {rights} in "{chosen}" {lasting(end)}. It is shown only now:')
        show(secret)
        show("Put it after `?token=` in the console's address, or send it as a bearer.")


@token_app.command()
def revoke(name: Holder, file: FileOption = None, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """End a token at once, with the pages that it has open. The console's own token is replaced."""
    chosen = _ecology(file, ecology)
    try:
        TokenFiles(chosen).revoke(name)
    except NotFound as error:
        raise NotFound(f"{error} {_key_left(name, chosen)}".rstrip()) from None
    if json:
        show_json({"name": name})
    elif name in (OWN, OWN_READ_ONLY):
        show(f'replaced the token "{name}". The console prints its new address.')
    else:
        show(f'revoked the token of "{name}"')
    warn(_key_left(name, chosen))


def _key_left(name: str, ecology: str) -> str:
    with suppress(Error):  # an ecology need not have a key
        ledger = ledger_of(ecology, Key(ecology))
        if any(each.name == name and ledger.standing(each) == "valid" for each in ledger.grants()):
            return f'"{name}" has a granted key. To end that, run: peis key revoke {shlex.quote(name)}'
    return ""


@token_app.command()
def ls(file: FileOption = None, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """List all that open this machine's console, without the tokens themselves."""
    files = TokenFiles(_ecology(file, ecology))
    tokens = [*files.own_tokens(), *files.granted()]
    if json:
        show_json(list(map(_row, tokens)))
    elif tokens:
        cells = ([t.name, _rights(t), day(t.issued), day(t.expires), t.standing] for t in tokens)
        show_table(["NAME", "ROLE", "GRANTED", "EXPIRES", "STATE"], cells)
    else:
        show("there is no token. `peis token grant NAME --role ROLE` makes one.")


def _rights(token: Token) -> str:
    return token.role or ("(sees everything)" if token.name == OWN_READ_ONLY else "(unrestricted)")


def _row(token: Token) -> dict[str, Any]:
    times = {"issued": token.issued, "expires": token.expires}
    return {"name": token.name, "role": token.role, **times, "state": token.standing}
