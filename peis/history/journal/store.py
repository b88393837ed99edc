"""Writes journal.db."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from peis import paths
from peis.history.archive import Archive, run_at
from peis.history.settings import Bounds, in_bytes
from peis.history.timeline import SECOND
from peis.runtime.sqlite_file import SqliteFile

FORMAT = 1

_HOUR = 3600.0


class Topic(StrEnum):
    # Each of these stands until the next of its subject. One with no data says that the subject is gone.
    TASK = auto()  # a Report
    COMPONENT = auto()  # a Status
    PORTS = auto()  # a Functionality
    MEMBER = auto()  # a Presence
    DEVICE = auto()  # a Device
    # These only happen.
    AUDIT = auto()  # an Act, under its address
    LOG = auto()  # a line, under its device
    SKIPPED = auto()  # how many entries were


class Item(NamedTuple):
    tick: int
    time: float
    topic: Topic
    subject: str
    data: str | None  # JSON
    origin: str | None = None  # names an entry that may arrive twice


def file_of(ecology: str) -> SqliteFile:
    return SqliteFile(paths.journal(ecology), "the journal", FORMAT)


class Store(Archive[Item]):
    schema = (
        "CREATE TABLE entries (id INTEGER PRIMARY KEY, tick INTEGER, time REAL, topic TEXT, subject TEXT, data TEXT,"
        " origin TEXT)",
        "CREATE INDEX subjects ON entries (topic, subject, tick)",
        "CREATE UNIQUE INDEX origins ON entries (origin) WHERE origin IS NOT NULL",
    )
    pragmas = "PRAGMA wal_autocheckpoint = 100; PRAGMA journal_size_limit = 524288"
    reserve = 50 << 20

    def __init__(self, ecology: str, bounds: Bounds) -> None:
        super().__init__(file_of(ecology), 0, 0)
        self.bound(bounds)

    def bound(self, bounds: Bounds) -> None:
        self._keep, self.size, self.period = bounds.keep, in_bytes(bounds.size), min(_HOUR, bounds.keep / 4)

    def _insert(self, database: sqlite3.Connection, run: int, items: Sequence[Item]) -> None:
        database.executemany(f"INSERT OR IGNORE INTO entries VALUES (NULL, {run} + ?, ?, ?, ?, ?, ?)", items)

    def _age(self, database: sqlite3.Connection, now: int) -> None:
        if (before := now - round(min(self._keep, 1e11) * SECOND)) <= 0:
            return
        run = run_at(database, before)
        database.execute(
            """DELETE FROM entries WHERE tick < :before AND id NOT IN (
                SELECT id FROM (SELECT max(id) AS id, data FROM entries WHERE tick >= :run AND tick < :before
                                AND topic NOT IN ('audit', 'log', 'skipped') GROUP BY topic, subject)
                WHERE data IS NOT NULL)""",
            {"before": before, "run": run},
        )
        database.execute("DELETE FROM eras WHERE last < ?", (run,))

    def _trim(self, database: sqlite3.Connection) -> str | None:
        """The topic pays, as thousands of subjects that each said little may be what takes the room."""
        weights = (
            "SELECT topic, subject, count(*), total(length(data)) + 100 * count(*) FROM entries"
            " GROUP BY 1, 2 ORDER BY min(tick)"
        )
        found, topics = database.execute(weights).fetchall(), Counter[str]()
        for topic, _, _, weight in found:
            topics[topic] += weight
        if not found:
            return None
        topic = topics.most_common(1)[0][0]
        found = [row[1:] for row in found if row[0] == topic]
        heaviest, _, most = max(found, key=lambda row: row[2])
        # Weighing reads the whole file, so enough goes at once for the next time to be far off.
        wanted = self.size / 20
        for subject, count, weight in (row for row in found if row[2] >= most / 2):
            oldest = "SELECT id FROM entries WHERE topic = ? AND subject = ? ORDER BY tick LIMIT ?"
            database.execute(f"DELETE FROM entries WHERE id IN ({oldest})", (topic, subject, count // 4 or 1))
            wanted -= weight / min(count, 4)
            if wanted <= 0:
                break
        return f"{heaviest} ({topic})"
