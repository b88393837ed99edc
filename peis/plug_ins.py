"""Loads what installed packages register under an entry-point group."""

import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, TypeVar

from peis.errors import describe

T = TypeVar("T")

_OWN = "peis-ecology"


def load_group(group: str, read: Callable[[Any], T]) -> list[tuple[str, T]]:
    """Return each entry's name, and what `read` makes of its object. Those that come with peis are first.

    An entry that cannot be imported or read is left out with a warning, so that it costs only itself.
    """
    from importlib.metadata import entry_points  # slow to import, and most commands need no plug-in

    loaded = []
    for entry in sorted(entry_points(group=group), key=lambda each: (not _is_own(each), each.name, each.value)):
        try:
            with redirect_stdout(sys.stderr):  # or a stray `print` would spoil --json
                loaded.append((entry.name, read(entry.load())))
        except (Exception, SystemExit) as error:
            warn(group, entry.name, describe(error))
    return loaded


def warn(group: str, name: str, problem: str) -> None:
    logging.getLogger("peis").warning('the plug-in "%s" in %s is left out: %s', name, group, problem)


def _is_own(entry: Any) -> bool:
    return bool(entry.dist.name == _OWN)
