"""How peis opens its SQLite files, and what it says when it cannot."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec import DecodeError

from peis.errors import Error, Invalid

_TO_READ, _TO_WRITE = 1.0, 5.0  # seconds that each waits for a lock
_ROOM = 64 << 10  # bytes that the smallest write may need

FULL = "the disk is full. Free some space"
_DAMAGED = "it is damaged. Stop peis, and restore it from a backup or move it away to start afresh"
_CAUSES = {
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_BUSY: "another program has it locked. Close that program, or end its transaction",
    sqlite3.SQLITE_READONLY: "it is read-only. Make it writable for this user",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Make it a file that this user can read and write",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class SqliteFile:
    """It has a write-ahead log, so a reader and a writer never hold each other up, and a format in `user_version`."""

    def __init__(self, path: Path, contents: str, format: int) -> None:
        self.path, self.format = path, format
        self._contents = contents

    def connect(self, first: str = "", patience: float = _TO_WRITE) -> sqlite3.Connection:
        """`first` is a pragma that must come before the file is touched."""
        database = sqlite3.connect(self.path, timeout=patience, isolation_level=None)
        try:
            database.executescript(f"{first}; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
            self.format_of(database)  # one that we do not know is left alone
            with suppress(sqlite3.OperationalError):  # the mode is stored in the file, so the next to connect sets it
                database.execute("PRAGMA journal_mode = WAL")
        except BaseException:
            database.close()
            raise
        return database

    def connect_to_read(self) -> sqlite3.Connection:
        def connect(first: str) -> sqlite3.Connection:
            database = self.connect(first, _TO_READ)
            try:
                self.format_of(database)
            except BaseException:
                database.close()
                raise
            return database

        try:
            return connect("")
        except sqlite3.OperationalError:
            if not self._is_full():
                raise
            # To share the file takes an index on disk, and there is no room for one.
            return connect("PRAGMA locking_mode = EXCLUSIVE")

    def format_of(self, database: sqlite3.Connection) -> int:
        found: int = database.execute("PRAGMA user_version").fetchone()[0]
        if found > self.format:
            raise Invalid(f"{self.path} has format {found}, and this peis reads up to {self.format}. Upgrade peis.")
        return found

    def examine(self) -> None:
        """Raise whatever keeps the file from being read whole or written."""
        if self.path.exists():
            with self.explained(), closing(self.connect(patience=_TO_READ)) as database:
                if database.execute("PRAGMA quick_check").fetchall() != [("ok",)]:
                    raise self.error(_DAMAGED)
                database.execute(f"PRAGMA user_version = {self.format_of(database)}")  # a write that changes nothing
        if self._is_full():
            raise self.error(FULL)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except DecodeError:
            raise self.error(_DAMAGED) from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            is_full = code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and self._is_full()
            raise self.error(FULL if is_full else _CAUSES.get(code, str(error))) from None

    def error(self, cause: str) -> Error:
        return Error(f"cannot use {self._contents} in {self.path}: {cause}.")

    def _is_full(self) -> bool:
        return shutil.disk_usage(self.path.parent).free < _ROOM
