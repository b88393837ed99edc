"""What the journal's file and the history's share: eras, a bound on size, and room that is left for others."""

import fcntl
import os
import shutil
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Generic, Self, TypeVar

from peis.errors import NotFound
from peis.history.timeline import SECOND, Era, Timeline
from peis.runtime.sqlite_file import FULL, SqliteFile

T = TypeVar("T")

_ERAS = "CREATE TABLE eras (first INTEGER PRIMARY KEY, last INTEGER, offset INTEGER, run INTEGER)"
_PAGE = 4096
_LAYOUT = f"PRAGMA page_size = {_PAGE}; PRAGMA auto_vacuum = INCREMENTAL"
_TRIMMING = 1.0  # the most seconds that one write spends on making room


class Archive(ABC, Generic[T]):
    """The writing end. It blocks, and belongs to one thread."""

    schema: Sequence[str]
    pragmas: str
    reserve: int  # bytes of the disk that it leaves free, so that saved tuples find room

    def __init__(self, file: SqliteFile, size: int, period: float) -> None:
        self.file = file
        self.size, self.period = size, period  # in bytes; and the seconds from one tidying to the next
        self.trimmed: set[str] = set()  # whose past had to go before its time
        self._database: sqlite3.Connection | None = None
        self._run = self._eras_written = 0
        self._tidied: int | None = None

    def write(self, items: Sequence[T], eras: list[Era]) -> None:
        """Write all of the items, whose ticks count from the start of this run, or raise."""
        with self._transaction() as database:
            moved = [era.moved(self._run) for era in eras[self._eras_written :]]
            database.executemany("REPLACE INTO eras VALUES (?, ?, ?, ?)", moved)
            self._insert(database, self._run, items)
            self._eras_written = len(eras) - 1

    def tidy(self, now: int) -> None:
        """After a write, hold the file to its age and its size."""
        if self._tidied is None or now - self._tidied >= self.period * SECOND or self._is_due():
            with self._transaction() as database:
                self._age(database, self._run + now)
                _shrink(database)
            self._tidied = now
        patience = time.monotonic() + _TRIMMING
        while self._database and self._used(self._database) > self.size and time.monotonic() < patience:
            with self._transaction() as database:
                if (name := self._trim(database)) is None:
                    break
                self.trimmed.add(name)
                _shrink(database)

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _opened(self, database: sqlite3.Connection, is_new_run: bool) -> None:
        """Read whatever is kept in memory too."""

    def _is_due(self) -> bool:
        return False

    @abstractmethod
    def _insert(self, database: sqlite3.Connection, run: int, items: Sequence[T]) -> None: ...

    @abstractmethod
    def _age(self, database: sqlite3.Connection, now: int) -> None: ...

    @abstractmethod
    def _trim(self, database: sqlite3.Connection) -> str | None:
        """Delete the oldest of whoever takes the most room, so that the talkative never push out the rest. Name it."""

    def _used(self, database: sqlite3.Connection) -> int:
        with self.file.explained():
            return int(database.execute("PRAGMA page_count").fetchone()[0]) * _PAGE

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self.file.explained():
                self._check_room()
                if not self.file.path.exists():  # someone has deleted it, perhaps for room
                    self.close()
                database = self._database or self._open()
                if not database.in_transaction:
                    database.execute("BEGIN IMMEDIATE")
                yield database
                database.execute("COMMIT")
        except BaseException:
            self.close()  # which rolls back
            raise

    def _check_room(self) -> None:
        try:
            disk = shutil.disk_usage(self.file.path.parent)
        except OSError as error:
            raise self.file.error(str(error.strerror)) from None
        if disk.free < min(self.reserve, disk.total // 4):
            raise self.file.error(FULL)

    def _open(self) -> sqlite3.Connection:
        is_new = not (self.file.path.exists() and self.file.path.stat().st_size)
        self._database = database = self.file.connect(_LAYOUT if is_new else "")
        database.executescript(f"PRAGMA temp_store = MEMORY; {self.pragmas}; BEGIN IMMEDIATE")
        if not self.file.format_of(database):
            for statement in (_ERAS, *self.schema, f"PRAGMA user_version = {self.file.format}"):
                database.execute(statement)
        run, last = database.execute("SELECT max(run), max(last) FROM eras").fetchone()
        is_new_run = run != self._run
        if is_new_run:
            self._run = (last or 0) + 1
        self._eras_written = 0
        self._opened(database, is_new_run)
        return database


def _shrink(database: sqlite3.Connection) -> None:
    """Give free pages back to the disk. Python takes only one step of this pragma, which frees one."""
    for _ in range(database.execute("PRAGMA freelist_count").fetchone()[0]):
        database.execute("PRAGMA incremental_vacuum(1)")


def take_turn(file: Path, how: int = fcntl.LOCK_EX) -> IO[bytes] | None:
    """Become the one writer of a file until the result is closed, unless another is. It needs no room on the disk."""
    with suppress(OSError), ExitStack() as stack:
        lock = stack.enter_context(file.with_suffix(".lock").open("ab"))
        fcntl.flock(lock, how | fcntl.LOCK_NB)
        stack.pop_all()
        return lock
    return None


def mark_stalled(file: Path, is_stalled: bool) -> None:
    """Tell readers whether the file is behind what happens. The lock's size says so, as that needs no room."""
    with suppress(OSError):
        if is_stalled != _is_stalled(file):
            os.truncate(file.with_suffix(".lock"), is_stalled)


def _is_stalled(file: Path) -> bool:
    with suppress(OSError):
        return file.with_suffix(".lock").stat().st_size > 0
    return False


def _is_written(file: Path) -> bool:
    if lock := take_turn(file, fcntl.LOCK_SH):
        lock.close()
    return lock is None


def run_at(database: sqlite3.Connection, tick: int) -> int:
    """Return the first tick of the run that was under way. What was noted before that no longer held."""
    return database.execute("SELECT max(run) FROM eras WHERE first <= ?", (tick,)).fetchone()[0] or 0


class Reading:
    """The reading end: the file as it was on entering, whether or not anything writes to it meanwhile."""

    def __init__(self, file: SqliteFile, absence: str) -> None:
        self._file, self._absence = file, absence

    def __enter__(self) -> Self:
        if not self._file.path.exists():
            raise NotFound(self._absence)
        with ExitStack() as stack:
            stack.enter_context(self._file.explained())
            self._database = stack.enter_context(closing(self._file.connect_to_read()))
            self._database.executescript("PRAGMA temp_store = MEMORY; BEGIN")
            if not self._file.format_of(self._database):
                raise NotFound(self._absence)
            eras = [Era(*row) for row in self._database.execute("SELECT * FROM eras ORDER BY first")]
            self.timeline = Timeline(eras, _is_written(self._file.path), _is_stalled(self._file.path))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.__exit__(*exception)  # type: ignore[arg-type]
