"""What the commands share: choosing an ecology, joining it, and reading and printing values."""

import json
import os
import re
import secrets
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Annotated, Any

import msgspec
import typer

from peis.ecology.signals import run_until_signal
from peis.errors import Error, Invalid, suggest
from peis.net.keys import keyed_ecologies
from peis.net.local import running_ecologies
from peis.runtime.join import join, shared_node
from peis.runtime.member import Member

EcologyOption = Annotated[
    str | None,
    typer.Option("--ecology", "-e", help="Default: $PEIS_ECOLOGY, else the only ecology running here.", metavar="NAME"),
]
ForceOption = Annotated[bool, typer.Option("--force", help="Even if a task has booked the component.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def choose_ecology(given: str | None, fallback: str | None = None) -> str:
    if chosen := given or os.environ.get("PEIS_ECOLOGY"):
        return chosen
    running = running_ecologies() or keyed_ecologies()
    if len(running) > 1:
        raise Invalid(f"there are several ecologies here: {', '.join(running)}. Choose one with --ecology.")
    if only := running[0] if running else fallback:
        return only
    raise Error("no ecology is running here. Start one with `peis up FILE`, or try `peis demo`.")


def as_client(ecology: str | None, work: Callable[[Member], Awaitable[None]], endless: bool = False) -> None:
    async def main() -> bool:
        chosen = choose_ecology(ecology)
        async with shared_node(chosen, "tool"), join(f"cli-{secrets.token_hex(4)}", ecology=chosen, listed=False) as me:
            await work(me)
        return True

    if not run_until_signal(main()) and not endless:
        raise typer.Exit(130)


def require_owner(me: Member, address: str) -> None:
    """Fail at once for a mistyped name, where a program would wait for it to join."""
    owner, holders = address.partition("/")[0], me.node.space.directory.holders
    if owner not in holders:
        names = [name for name in holders if "@" not in name and not name.startswith(("cli-", "supervisor"))]
        raise Error(f'nobody is named "{owner}" in the ecology "{me.ecology}".{suggest(owner, names)}')


def parse_value(text: str) -> Any:
    """Read JSON, and anything else as text."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return text


def parse_pairs(pairs: Iterable[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise Invalid(f'expected NAME=VALUE, not "{pair}"')
    return dict(pair.split("=", 1) for pair in pairs)


def _plain(value: Any, whole: bool) -> Any:
    if isinstance(value, dict):
        return {key if isinstance(key, str) else str(key): _plain(item, whole) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, whole) for item in value]
    if hasattr(value, "shape"):
        small = whole or value.size <= 16
        return _plain(value.tolist(), whole) if small else f"<{'x'.join(map(str, value.shape))} {value.dtype} array>"
    if isinstance(value, bytes) and not whole:
        return f"<{len(value)} bytes>"
    return value


def spell(value: Any) -> str:
    return json.dumps(_plain(value, whole=False), ensure_ascii=False, default=str)


def show(text: str) -> None:
    """Print others' text without letting it steer the terminal."""
    print(_CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text), flush=True)


def show_json(value: Any) -> None:
    print(msgspec.json.encode(_plain(value, whole=True), enc_hook=str).decode(), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *(["" if cell is None else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        show("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
