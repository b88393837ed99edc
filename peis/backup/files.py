"""Files that are whole on disk before anything relies on them."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path


def sync(*paths: Path) -> None:
    """Wait until some files, or the entries of some folders, would outlast a power cut."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def check_database(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        if database.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError("it is damaged")
