"""Saved tuples: one SQLite file for each ecology on each machine."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from msgspec import msgpack

from peis.errors import Error
from peis.space.values import Buffer, Payload

FORMAT = 1


class Disk:
    """One thread does all the work, in the order in which it was asked for."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, "peis-disk")
        self._database: sqlite3.Connection | None = None

    async def load(self, owner: str) -> dict[str, Payload]:
        if not self._database and not (self._path and self._path.exists()):
            return {}
        rows = await self._execute("SELECT key, value, buffers FROM saved WHERE owner = ?", owner)
        return {key: (value, tuple(map(Buffer, msgpack.decode(buffers)))) for key, value, buffers in rows}

    def write(self, owner: str, key: str, payload: Payload) -> asyncio.Future[Any]:
        buffers = msgpack.encode([buffer.data for buffer in payload[1]])
        return self._execute("REPLACE INTO saved VALUES (?, ?, ?, ?)", owner, key, payload[0], buffers)

    def erase(self, owner: str, key: str) -> asyncio.Future[Any]:
        return self._execute("DELETE FROM saved WHERE owner = ? AND key = ?", owner, key)

    def close(self) -> None:
        if self._database:
            self._thread.submit(self._database.close)
        self._thread.shutdown()

    def _execute(self, statement: str, *parameters: object) -> asyncio.Future[Any]:
        return self._in_thread(lambda: self._open().execute(statement, parameters).fetchall())

    def _in_thread(self, work: Callable[[], Any]) -> asyncio.Future[Any]:
        def guarded() -> Any:
            try:
                return work()
            except sqlite3.Error as error:
                raise Error(f"cannot use the saved tuples in {self._path}: {error}") from None

        return asyncio.get_running_loop().run_in_executor(self._thread, guarded)

    def _open(self) -> sqlite3.Connection:
        if self._database is None:
            database = sqlite3.connect(self._path or ":memory:", timeout=30, isolation_level=None)
            try:
                self._prepare(database)
            except BaseException:
                database.close()
                raise
            self._database = database
        return self._database

    def _prepare(self, database: sqlite3.Connection) -> None:
        database.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise Error(f"{self._path} has format {found}, and this peis reads up to {FORMAT}. Upgrade peis.")
        if found < FORMAT:
            database.executescript(f"""
                BEGIN IMMEDIATE;
                CREATE TABLE IF NOT EXISTS saved (
                    owner TEXT, key TEXT, value BLOB, buffers BLOB, PRIMARY KEY (owner, key));
                PRAGMA user_version = {FORMAT};
                COMMIT;
            """)
