"""The command line: an ordinary client of the ecology."""

import gc
import importlib
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from peis.cli.client import EcologyOption
from peis.cli.plain import let_plain_values_by
from peis.errors import Error
from peis.plug_ins import load_group

# Each command's module, in the order of the help. Only the one that is asked for is imported, so that it starts fast.
_MODULES = {
    "demo": "demo",
    "init": "init",
    **dict.fromkeys(("check", "up", "run"), "files"),
    "reload": "reload",
    "plan": "plan",
    **dict.fromkeys(("types", "schema"), "files"),
    **dict.fromkeys(("ls", "logs", "stop", "start", "restart"), "members"),
    **dict.fromkeys(("top", "console"), "console"),
    **dict.fromkeys(("get", "set", "watch", "call", "link"), "tuples"),
    **dict.fromkeys(("history", "audit"), "past"),
    "record": "record",
    "replay": "replay",
    **dict.fromkeys(("backup", "restore"), "backup"),
    **dict.fromkeys(("affords", "task"), "tasks"),
    "say": "say",
    "mcp": "assistant",
    "doctor": "doctor",
    "key": "keys",
    "token": "tokens",
}


def _app(asked: str) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    for name in [asked] if asked in _MODULES else _MODULES:
        module = vars(importlib.import_module(f"peis.cli.{_MODULES[name]}"))
        if group := module.get(f"{name}_app"):
            app.add_typer(group, name=name)
        else:
            takes_values = {"ignore_unknown_options": name in ("set", "call")}  # so that -5 is a value
            app.command(name, context_settings=takes_values)(module.get(name) or module[f"{name}_"])
    if asked not in _MODULES:
        _add_plug_ins(app)
    return app


def _add_plug_ins(app: typer.Typer) -> None:
    for name, function in load_group("peis.commands", _as_command):
        if name not in _MODULES:
            app.command(name)(function)


def _as_command(function: Callable[..., object]) -> Callable[..., object]:
    """Typer reads a signature only when it runs, and a bad one would then cost every command."""
    trial = typer.Typer()
    trial.command()(function)
    typer.main.get_command(trial)
    return function


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"peis {version('peis-ecology')}")
        raise typer.Exit


def _options(
    ecology: EcologyOption = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Run and inspect ecologies of robots, sensors, appliances and people. Start with `peis demo` or `peis init`."""
    if ecology:
        os.environ["PEIS_ECOLOGY"] = ecology
    gc.freeze()
    gc.set_threshold(10_000)  # as a daemon's; most commands that make many objects keep them
    gc.enable()


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.disable()  # until the command starts: imports leave no garbage, and looking for it takes a tenth of the time
    try:
        asked = "".join(sys.argv[1:2])
        command = typer.main.get_command(_app(asked))
        if asked in _MODULES:  # a plug-in's parameters may have checks of their own
            let_plain_values_by(command)
        command(prog_name="peis")
    except Error as error:
        sys.exit(str(error))
    except ModuleNotFoundError as error:
        from peis.ecology.file.classes import missing_extra

        if advice := missing_extra(error.name or ""):
            sys.exit(advice)
        raise
