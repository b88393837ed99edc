"""`peis mcp`."""

import signal
from typing import Annotated

import typer
import uvloop

from peis import paths
from peis.cli.client import EcologyOption, choose_ecology
from peis.cli.holders import check_names


def mcp(
    role: Annotated[
        str | None, typer.Option(help="One of the file's roles. Without it, nothing can be changed.")
    ] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Refuse every change, whatever the role.")] = False,
    name: Annotated[str, typer.Option(help="What the audit calls it. A granted key's name comes first.")] = "assistant",
    ecology: EcologyOption = None,
) -> None:
    """Serve the ecology to an assistant, by the Model Context Protocol on standard input and output."""
    check_names(name, role)
    from peis.assistant.server import serve

    known = paths.ecologies()
    chosen = choose_ecology(ecology, known[0] if len(known) == 1 else "default")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the thread that waits for input cannot be cancelled
    uvloop.run(serve(chosen, name, role, read_only))
