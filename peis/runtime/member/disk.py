"""The file of saved tuples: one SQLite database for each ecology on each machine."""

import asyncio
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from msgspec import DecodeError, msgpack

from peis.errors import Error, Invalid
from peis.space.values import Buffer, Payload

FORMAT = 1

_TO_READ, _TO_WRITE = 1.0, 5.0  # seconds that each waits for a lock
_ROOM = 64 << 10  # bytes that the smallest write may need

_FULL = "the disk is full. Free some space"
_DAMAGED = "it is damaged. Stop peis, and restore it from a backup or move it away to start afresh"
_CAUSES = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_BUSY: "another program has it locked. Close that program, or end its transaction",
    sqlite3.SQLITE_READONLY: "it is read-only. Make it writable for this user",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Make it a file that this user can read and write",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}

Changes = Mapping[str, Payload | None]  # by key; None erases


class Disk(Protocol):
    async def load(self, owner: str) -> dict[str, Payload]: ...

    async def owners(self) -> list[str]: ...

    async def write(self, owner: str, changes: Changes) -> None:
        """Make all of the changes or none, after those that were asked for earlier."""

    def close(self) -> None: ...


class Database:
    """With a write-ahead log, nobody who reads the file holds up a writer, nor a writer a member that joins."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, "peis-disk")
        self._writer: sqlite3.Connection | None = None

    async def load(self, owner: str) -> dict[str, Payload]:
        rows = await self._query("SELECT key, value, buffers FROM saved WHERE owner = ?", owner)
        with self._explained():
            return {key: (value, tuple(map(Buffer, msgpack.decode(buffers)))) for key, value, buffers in rows}

    async def owners(self) -> list[str]:
        return [owner for (owner,) in await self._query("SELECT DISTINCT owner FROM saved")]

    async def write(self, owner: str, changes: Changes) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._write, owner, changes)

    def close(self) -> None:
        if self._writer:
            with suppress(RuntimeError):  # Python is exiting and has ended the thread; every write is committed
                self._thread.submit(self._close_writer)
        self._thread.shutdown()

    def examine(self) -> None:
        """Raise whatever keeps the file from being read whole or written."""
        if self._path.exists():
            with self._explained(), closing(self._connect(_TO_READ)) as database:
                if database.execute("PRAGMA quick_check").fetchall() != [("ok",)]:
                    raise self._error(_DAMAGED)
                (found,) = database.execute("PRAGMA user_version").fetchone()
                database.execute(f"PRAGMA user_version = {found}")  # a write that changes nothing
        if self._is_full():
            raise self._error(_FULL)

    async def _query(self, statement: str, *parameters: str) -> list[Any]:
        def read(alone: bool) -> list[Any]:
            with closing(self._connect(_TO_READ, alone)) as database:
                is_made = self._format(database) > 0
                return database.execute(statement, parameters).fetchall() if is_made else []

        def work() -> list[Any]:
            with self._explained():
                try:
                    return read(alone=False)
                except sqlite3.OperationalError:
                    if not self._is_full():
                        raise
                    return read(alone=True)  # to share the file takes an index on disk, and there is no room for one

        return await asyncio.to_thread(work) if self._path.exists() else []

    def _write(self, owner: str, changes: Changes) -> None:
        try:
            with self._explained():
                self._writer = database = self._writer or self._connect(_TO_WRITE)
                database.execute("BEGIN IMMEDIATE")
                if self._format(database) < FORMAT:
                    columns = "owner TEXT, key TEXT, value BLOB, buffers BLOB, PRIMARY KEY (owner, key)"
                    database.execute(f"CREATE TABLE IF NOT EXISTS saved ({columns})")
                    database.execute(f"PRAGMA user_version = {FORMAT}")
                for key, payload in changes.items():
                    if payload is None:
                        database.execute("DELETE FROM saved WHERE owner = ? AND key = ?", (owner, key))
                    else:
                        buffers = msgpack.encode([buffer.data for buffer in payload[1]])
                        database.execute("REPLACE INTO saved VALUES (?, ?, ?, ?)", (owner, key, payload[0], buffers))
                database.execute("COMMIT")
        except Error:
            self._close_writer()  # which rolls back; and the next write finds a file that was replaced
            raise

    def _close_writer(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None

    def _connect(self, patience: float, alone: bool = False) -> sqlite3.Connection:
        database = sqlite3.connect(self._path, timeout=patience, isolation_level=None)
        try:
            if alone:
                database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
            self._format(database)  # one that we do not know is left alone
            with suppress(sqlite3.OperationalError):  # the mode is stored in the file, so the next to connect sets it
                database.execute("PRAGMA journal_mode = WAL")
        except BaseException:
            database.close()
            raise
        return database

    def _format(self, database: sqlite3.Connection) -> int:
        found: int = database.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            raise Invalid(f"{self._path} has format {found}, and this peis reads up to {FORMAT}. Upgrade peis.")
        return found

    def _is_full(self) -> bool:
        return shutil.disk_usage(self._path.parent).free < _ROOM

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DecodeError:
            raise self._error(_DAMAGED) from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            is_full = code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and self._is_full()
            raise self._error(_FULL if is_full else _CAUSES.get(code, str(error))) from None

    def _error(self, cause: str) -> Error:
        return Error(f"cannot use the saved tuples in {self._path}: {cause}.")


class Memory:
    """Stands in for the file in `peis.testing`."""

    def __init__(self) -> None:
        self._saved: dict[str, dict[str, Payload | None]] = {}

    async def load(self, owner: str) -> dict[str, Payload]:
        return {key: payload for key, payload in self._saved.get(owner, {}).items() if payload}

    async def owners(self) -> list[str]:
        return list(self._saved)

    async def write(self, owner: str, changes: Changes) -> None:
        self._saved.setdefault(owner, {}).update(changes)
        await asyncio.sleep(0)  # the caller gives way, as to a real disk

    def close(self) -> None:
        pass
