"""Tells the files that components write from those that they only read.

A setting may name either kind. A change of the second kind calls for a restart, and one of the first does not.
"""

import os
import sys
from collections.abc import Set
from contextlib import suppress
from pathlib import Path
from typing import Any


def note_writes(files: Set[str], ledger: Path) -> None:
    """From now on, add each of these files to the ledger when this process first writes to it."""
    unwritten = set(files)

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "sqlite3.connect" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            target = arguments[0]
        elif event == "os.rename":
            target = arguments[1]
        else:
            return
        with suppress(OSError, TypeError):  # it may be a descriptor, and the disk may be full
            if (path := os.path.abspath(os.fsdecode(target))) in unwritten:
                unwritten.remove(path)
                with ledger.open("ab") as file:
                    file.write(os.fsencode(path) + b"\0")

    if unwritten:
        sys.addaudithook(hear)


def written(ledger: Path) -> set[str]:
    with suppress(OSError):
        return {os.fsdecode(path) for path in ledger.read_bytes().split(b"\0") if path}
    return set()
