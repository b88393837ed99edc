"""Spares a command the import of pydantic, a quarter of its time, which newer Typers check every argument with.

Only what needs no checking is let by. The rest, and so every mistake, is still Typer's.
"""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import typer

# The hook is private to Typer. So any other release, which may have changed it, is left to check everything itself.
IS_KNOWN_TYPER = typer.__version__.startswith(("0.31.", "0.32.", "0.33.", "0.34.", "0.35."))


def parameters(command: Any) -> Iterator[Any]:
    """Yield those of a command and its subcommands that Typer would check with pydantic."""
    yield from (each for each in command.get_params(typer.Context(command)) if hasattr(each, "get_runtime_param"))
    for each in getattr(command, "commands", {}).values():
        yield from parameters(each)


def let_plain_values_by(command: Any) -> None:
    for each in parameters(command) if IS_KNOWN_TYPER else ():
        coerce = functools.partial(_coerce, each, each.get_runtime_param)
        each.get_runtime_param = functools.partial(SimpleNamespace, coerce=coerce)


def _coerce(parameter: Any, checker: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
    wanted = parameter.type_descriptor.validation_annotation
    if value is None or (wanted is str and isinstance(value, str) and value.isascii()):
        return value
    if wanted in (int, float) and value is parameter.default:
        return wanted(value)
    if wanted is Path and isinstance(value, str | Path) and os.access(value, os.R_OK):
        return Path(value)
    if wanted == list[str] and isinstance(value, list | tuple) and value and all(map(str.isascii, value)):
        return list(value)
    return checker().coerce(value, *args, **kwargs)
