"""The command line: an ordinary client of the ecology."""

import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from peis.cli import console, demo, files, members, network, plan, tasks, tuples
from peis.cli.client import EcologyOption
from peis.errors import Error

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

_COMMANDS: list[Callable[..., None]] = [
    *(demo.demo, files.init, files.check, files.up, files.run, plan.plan, files.types, files.schema),
    *(members.ls, console.top, console.console, members.logs, members.stop, members.start, members.restart),
    *(tuples.get, tuples.watch, tuples.link, tasks.affords, network.doctor),
]
_TAKES_VALUES = {"ignore_unknown_options": True}  # so that -5 is a value

for command in _COMMANDS:
    app.command()(command)
app.command("set", context_settings=_TAKES_VALUES)(tuples.set_)
app.command(context_settings=_TAKES_VALUES)(tuples.call)
app.add_typer(tasks.app, name="task")
app.add_typer(network.key_app, name="key")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"peis {version('peis-ecology')}")
        raise typer.Exit


@app.callback()
def _options(
    ecology: EcologyOption = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Run and inspect ecologies of robots, sensors, appliances and people. Start with `peis demo` or `peis init`."""
    if ecology:
        os.environ["PEIS_ECOLOGY"] = ecology


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="peis")
    except Error as error:
        sys.exit(str(error))
