"""What the commands share: choosing an ecology, joining it, and reading and printing values."""

import os
import secrets
import sys
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Annotated, Any

import typer

from peis import paths
from peis.ecology.signals import run_until_signal
from peis.errors import Error, Invalid
from peis.net.keys import granted_key, key_path, keyed_ecologies
from peis.net.local import running_ecologies
from peis.operate.text import as_json, printable
from peis.runtime.member.join import join, shared_node
from peis.runtime.member.member import Member
from peis.runtime.member.trail import person

EcologyOption = Annotated[
    str | None,
    typer.Option("--ecology", "-e", help="Default: $PEIS_ECOLOGY, else the only ecology running here.", metavar="NAME"),
]
ForceOption = Annotated[bool, typer.Option("--force", help="Even if a task has booked the component.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_MOMENTS = 'such as 2h, 23:00, "yesterday 23:00" or 2030-10-28'
SinceOption = Annotated[str | None, typer.Option(help=f"From this long ago or this time, {_MOMENTS}.", metavar="TIME")]
UntilOption = Annotated[str | None, typer.Option(help="Up to this long ago or this time.", metavar="TIME")]


def choose_ecology(given: str | None, fallback: str | None = None) -> str:
    if chosen := given or os.environ.get("PEIS_ECOLOGY"):
        return chosen
    granted = granted_key("default") if os.environ.get("PEIS_KEY") else None
    running = [granted.ecology] if granted else running_ecologies() or keyed_ecologies()
    if len(running) > 1:
        raise Invalid(f"there are several ecologies here: {', '.join(running)}. Choose one with --ecology.")
    if only := running[0] if running else fallback:
        return only
    if os.environ.get("PEIS_KEY") and not (path := key_path("default")).exists():
        raise Error(f"PEIS_KEY names {path}, and there is no such file")
    raise Error(
        "no ecology is running here. Start one with `peis up FILE`, or try `peis demo`."
        " To use a key that you were granted, set PEIS_KEY to its path."
    )


def choose_past_ecology(given: str | None) -> str:
    """Choose one that need not be running."""
    known = paths.ecologies()
    if len(known) > 1 and not (given or os.environ.get("PEIS_ECOLOGY") or running_ecologies() or keyed_ecologies()):
        raise Invalid(f"several ecologies have run here: {', '.join(known)}. Choose one with --ecology.")
    return choose_ecology(given, known[0] if known else None)


def as_client(ecology: str | None, work: Callable[[Member], Awaitable[None]], endless: bool = False) -> None:
    async def main() -> bool:
        chosen = choose_ecology(ecology)
        async with shared_node(chosen, "tool"), join(f"cli-{secrets.token_hex(4)}", ecology=chosen, listed=False) as me:
            me.speak_for(person("command line"))
            await work(me)
        return True

    if not run_until_signal(main()) and not endless:
        raise typer.Exit(130)


def parse_pairs(pairs: Iterable[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise Invalid(f'expected NAME=VALUE, not "{pair}"')
    return dict(pair.split("=", 1) for pair in pairs)


def show(text: str) -> None:
    print(printable(text), flush=True)


def warn(problem: object) -> None:
    if problem:
        print(f"warning: {printable(str(problem))}", file=sys.stderr)


def show_json(value: Any) -> None:
    print(as_json(value).decode(), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *(["" if cell is None else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print(printable("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)), flush=True)
