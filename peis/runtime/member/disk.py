"""The file of saved tuples: one SQLite database for each ecology on each machine."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from msgspec import msgpack

from peis.errors import Error
from peis.runtime.sqlite_file import SqliteFile
from peis.space.values import Buffer, Payload

FORMAT = 1


Changes = Mapping[str, Payload | None]  # by key; None erases


class Disk(Protocol):
    async def load(self, owner: str) -> dict[str, Payload]: ...

    async def owners(self) -> list[str]: ...

    async def write(self, owner: str, changes: Changes) -> None:
        """Make all of the changes or none, after those that were asked for earlier."""

    def close(self) -> None: ...


@dataclass(slots=True)
class _Write:
    owner: str
    changes: Changes
    was_tried: bool = False  # in a group
    is_done: bool = False


class Database:
    """With a write-ahead log, nobody who reads the file holds up a writer, nor a writer a member that joins."""

    def __init__(self, path: Path) -> None:
        self._file = SqliteFile(path, "the saved tuples", FORMAT)
        self._thread = ThreadPoolExecutor(1, "peis-disk")
        self._writer: sqlite3.Connection | None = None
        self._waiting: deque[_Write] = deque()
        self._joining: list[tuple[str]] = []  # the owners that the next read is for
        self._next_read: asyncio.Task[list[list[Any]]] | None = None

    async def load(self, owner: str) -> dict[str, Payload]:
        """Members that join in one turn of the loop share a connection, as opening one costs more than the rest."""
        if not self._file.path.exists():
            return {}
        self._next_read = self._next_read or asyncio.create_task(self._read_joining())
        place = len(self._joining)
        self._joining.append((owner,))
        rows = (await asyncio.shield(self._next_read))[place]
        with self._file.explained():
            return {key: (value, tuple(map(Buffer, msgpack.decode(buffers)))) for key, value, buffers in rows}

    async def owners(self) -> list[str]:
        (rows,) = await self._query("SELECT DISTINCT owner FROM saved", [()])
        return [owner for (owner,) in rows]

    async def write(self, owner: str, changes: Changes) -> None:
        self._waiting.append(write := _Write(owner, changes))
        await asyncio.get_running_loop().run_in_executor(self._thread, self._take_turn, write)

    def close(self) -> None:
        if self._writer:
            with suppress(RuntimeError):  # Python is exiting and has ended the thread; every write is committed
                self._thread.submit(self._close_writer)
        self._thread.shutdown()

    def examine(self) -> None:
        self._file.examine()

    async def _read_joining(self) -> list[list[Any]]:
        owners, self._joining, self._next_read = self._joining, [], None
        return await self._query("SELECT key, value, buffers FROM saved WHERE owner = ?", owners)

    async def _query(self, statement: str, parameters: Sequence[tuple[str, ...]]) -> list[list[Any]]:
        """Return the rows for each set of parameters."""

        def work() -> list[list[Any]]:
            with self._file.explained(), closing(self._file.connect_to_read()) as database:
                # The table, and not the format, since a copy made with SQLite's `.dump` has lost that.
                is_made = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'saved'").fetchone()
                return [database.execute(statement, each).fetchall() if is_made else [] for each in parameters]

        return await asyncio.to_thread(work) if self._file.path.exists() else [[] for _ in parameters]

    def _take_turn(self, write: _Write) -> None:
        """All writes that wait share one commit. If that fails, each has a try alone, as the fault may be one's."""
        if not write.was_tried:
            group = [self._waiting.popleft() for _ in range(len(self._waiting))]
            for each in group:
                each.was_tried = True
            if len(group) > 1:
                with suppress(Error):
                    self._commit(group)
        if not write.is_done:
            self._commit([write])

    def _commit(self, group: list[_Write]) -> None:
        try:
            with self._file.explained():
                self._writer = database = self._writer or self._file.connect()
                database.execute("BEGIN IMMEDIATE")
                if self._file.format_of(database) < FORMAT:
                    columns = "owner TEXT, key TEXT, value BLOB, buffers BLOB, PRIMARY KEY (owner, key)"
                    database.execute(f"CREATE TABLE IF NOT EXISTS saved ({columns})")
                    database.execute(f"PRAGMA user_version = {FORMAT}")
                for owner, key, payload in ((each.owner, *change) for each in group for change in each.changes.items()):
                    if payload is None:
                        database.execute("DELETE FROM saved WHERE owner = ? AND key = ?", (owner, key))
                    else:
                        buffers = msgpack.encode([buffer.data for buffer in payload[1]])
                        database.execute("REPLACE INTO saved VALUES (?, ?, ?, ?)", (owner, key, payload[0], buffers))
                database.execute("COMMIT")
        except Error:
            self._close_writer()  # which rolls back; and the next write finds a file that was replaced
            raise
        for each in group:
            each.is_done = True

    def _close_writer(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None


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
