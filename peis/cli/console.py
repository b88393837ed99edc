"""`peis console` and `peis top`."""

import asyncio
import itertools
import sys
from pathlib import Path
from typing import Annotated

import typer

from peis import paths
from peis.cli.client import EcologyOption, JsonOption, as_client, choose_ecology, show, show_json
from peis.cli.keyboard import keyboard
from peis.ecology.signals import run_until_signal
from peis.errors import Invalid
from peis.runtime.member.member import Member


def console(
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 7441, or any if that is taken.")] = None,
    listen: Annotated[str, typer.Option(help=":: lets other machines in.", metavar="ADDRESS")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name that it is reached by.", metavar="NAME")
    ] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Refuse every change, whatever the token.")] = False,
    new_token: Annotated[bool, typer.Option("--new-token", help="Replace the console's own token.")] = False,
    tls: Annotated[Path | None, typer.Option(help="A PEM file with a certificate and its key.", metavar="FILE")] = None,
    open_browser: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
    demo: Annotated[bool, typer.Option(hidden=True)] = False,
    ecology: EcologyOption = None,
) -> None:
    """Serve the web console, its JSON API and its metrics."""
    from peis.ecology.file.classes import import_module

    if tls and not tls.is_file():
        raise Invalid(f"there is no file {tls}")
    server = import_module("peis.console.server", Path())
    known = paths.ecologies()
    chosen = choose_ecology(ecology, known[0] if len(known) == 1 else "default")
    options = server.Options(listen, port, allow_host or [], read_only, new_token, tls, open_browser, demo)
    run_until_signal(server.serve(chosen, options, show))


def top(ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """Show tasks, components and traffic, live, until you press q. Into a pipe, print them once."""
    from rich.console import Console
    from rich.live import Live

    from peis.operate.overview import Overview
    from peis.operate.screen import Screen

    async def work(me: Member) -> None:
        async with Overview(me) as overview:
            screen, terminal = Screen(overview), Console()
            await overview.settled(screen.facts)
            if json:
                show_json(screen.facts())
            elif not sys.stdout.isatty():
                with (wide := Console(width=200)).capture() as captured:
                    wide.print(screen.draw(None))
                show("\n".join(line.rstrip() for line in captured.get().splitlines()))
            else:
                with keyboard() as typed, Live(console=terminal, screen=True, auto_refresh=False) as live:
                    for tick in itertools.count():
                        if b"q" in typed().lower():
                            return
                        if tick % 5 == 0:
                            live.update(screen.draw(terminal.height), refresh=True)
                        await asyncio.sleep(0.1)

    as_client(ecology, work, endless=True)
