"""Writes history.db.

New values go to the end of `recent`, which costs the disk a page or two however many addresses have changed. Each hour
they move to `samples` and `details`, which are in order of address and then time, so that one address reads fast.
`samples` alone is the thinned history: a plot of a year reads nothing else, and thinning only deletes from `details`.
"""

import itertools
import operator
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from peis import paths
from peis.history.archive import Archive, run_at
from peis.history.settings import Keeping, in_bytes
from peis.history.timeline import SECOND
from peis.history.values.rows import STATE, THINNED, Cell, split
from peis.ontology.functionality import Port
from peis.runtime.sqlite_file import SqliteFile

FORMAT = 1

_HOUR = 3600.0
_RECENT = 50_000  # rows, which every query has to look through
_OVERHEAD = 20  # bytes of a row beside its value
_AT_ONCE = 200_000  # rows that are deleted for room
# An address takes room itself, in its table and in that table's index.
_WEIGHT = f"rows * width + 2 * ({_OVERHEAD} + length(address)) + ifnull(length(port), 0)"
_OWNER = "substr(address, 1, instr(address, '/') - 1)"


class Series(NamedTuple):
    address: str
    port: Port | None = None
    unit: str = ""
    is_steady: bool | None = None  # its last state was put so; None if that is not known


Item = tuple[int, Series, int, Cell]  # tick, whose, kind, value


def file_of(ecology: str) -> SqliteFile:
    return SqliteFile(paths.history(ecology), "the history", FORMAT)


class Store(Archive[Item]):
    schema = (
        "CREATE TABLE series (id INTEGER PRIMARY KEY, address TEXT UNIQUE, port TEXT, unit TEXT, steady INTEGER,"
        " thinned INTEGER DEFAULT 0, rows INTEGER DEFAULT 0, width REAL DEFAULT 0)",
        "CREATE TABLE recent (tick INTEGER PRIMARY KEY, series INTEGER, kind INTEGER, value)",
        "CREATE TABLE samples (series INTEGER, tick INTEGER, kind INTEGER, value, PRIMARY KEY (series, tick))"
        " WITHOUT ROWID",
        "CREATE TABLE details (series INTEGER, tick INTEGER, value, PRIMARY KEY (series, tick)) WITHOUT ROWID",
    )
    pragmas = "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304"
    reserve = 200 << 20

    def __init__(self, ecology: str, keeping: Keeping) -> None:
        super().__init__(file_of(ecology), in_bytes(keeping.size), min(_HOUR, keeping.keep / 4, keeping.thin_after / 4))
        self._keeping = keeping

    def _opened(self, database: sqlite3.Connection, is_new_run: bool) -> None:
        self._known: dict[str, tuple[int, Series]] = {}
        self._recent: int = database.execute("SELECT count(*) FROM recent").fetchone()[0]
        if is_new_run:  # so that no summary reaches across the time in which nothing ran
            self._pack(database)

    def _is_due(self) -> bool:
        return self._recent >= _RECENT

    def _insert(self, database: sqlite3.Connection, run: int, items: Sequence[Item]) -> None:
        rows = []
        for tick, series, kind, cell in items:
            known = self._known.get(series.address)
            rows.append(
                (run + tick, known[0] if known and known[1] is series else self._id(database, series), kind, cell)
            )
        database.executemany("INSERT INTO recent VALUES (?, ?, ?, ?)", rows)
        self._recent += len(rows)

    def _id(self, database: sqlite3.Connection, series: Series) -> int:
        port = series.port and msgspec.json.encode(series.port, enc_hook=str).decode()
        database.execute("INSERT OR IGNORE INTO series (address, unit) VALUES (?, '')", (series.address,))
        if port:
            database.execute(
                "UPDATE series SET port = ?, unit = ? WHERE address = ?", (port, series.unit, series.address)
            )
        if series.is_steady is not None:
            database.execute("UPDATE series SET steady = ? WHERE address = ?", (series.is_steady, series.address))
        id: int = database.execute("SELECT id FROM series WHERE address = ?", (series.address,)).fetchone()[0]
        self._known[series.address] = id, series
        return id

    def _pack(self, database: sqlite3.Connection) -> None:
        recent = database.execute("SELECT series, tick, kind, value FROM recent ORDER BY series, tick").fetchall()
        for id, group in itertools.groupby(recent, operator.itemgetter(0)):
            rows = [row[1:] for row in group]
            lasting, details = split(rows)
            database.executemany(f"INSERT INTO samples VALUES ({id}, ?, ?, ?)", lasting)
            database.executemany(f"INSERT INTO details VALUES ({id}, ?1, ?3)", details)
            width = _OVERHEAD + sum(len(row[2]) for row in rows if type(row[2]) is bytes) / len(rows)
            update = "UPDATE series SET width = (width * rows + ?2 * ?1) / (rows + ?1), rows = rows + ?1 WHERE id = ?3"
            database.execute(update, (len(lasting) + len(details), width, id))
        database.execute("DELETE FROM recent")
        self._recent = 0

    def _age(self, database: sqlite3.Connection, now: int) -> None:
        self._pack(database)
        self._known.clear()  # as addresses come and go
        thin, forget = (
            now - round(min(each, 1e11) * SECOND) for each in (self._keeping.thin_after, self._keeping.keep)
        )
        if max(thin, forget) <= 0:
            return
        run = run_at(database, forget)
        for (id,) in database.execute("SELECT id FROM series").fetchall():
            self._thin(database, id, max(thin, forget))
            # A value that still stood is kept, however long ago it came.
            last = "SELECT tick, kind FROM samples WHERE series = ? AND tick < ? ORDER BY tick DESC LIMIT 1"
            if row := database.execute(last, (id, forget)).fetchone():
                self._delete(
                    database, "samples", id, row[0] if row[0] >= run and row[1] in (STATE, THINNED) else forget
                )
        database.execute("DELETE FROM eras WHERE last < ?", (run,))
        database.execute("DELETE FROM series WHERE rows <= 0")

    def _thin(self, database: sqlite3.Connection, id: int, before: int) -> int:
        """Stop at a row of `samples`, so that a summary shows only once all of its details are gone."""
        edge = "SELECT max(tick) FROM samples WHERE series = ? AND tick <= ?"
        tick = database.execute(edge, (id, before)).fetchone()[0] or 0
        if deleted := self._delete(database, "details", id, tick):
            database.execute("UPDATE series SET thinned = ? WHERE id = ?", (tick, id))
        return deleted

    def _delete(self, database: sqlite3.Connection, table: str, id: int, before: int) -> int:
        if deleted := database.execute(f"DELETE FROM {table} WHERE series = ? AND tick < ?", (id, before)).rowcount:
            database.execute("UPDATE series SET rows = rows - ? WHERE id = ?", (deleted, id))
        return deleted

    def _trim(self, database: sqlite3.Connection) -> str | None:
        """The owner pays, as a tracker that makes a new address for each thing that it sees is talkative too."""
        self._pack(database)
        heaviest = f"SELECT {_OWNER} FROM series GROUP BY 1 ORDER BY total({_WEIGHT}) DESC LIMIT 1"
        if not (owner := database.execute(heaviest).fetchone()):
            return None
        own = f"SELECT id, rows, {_WEIGHT} FROM series WHERE {_OWNER} = ? ORDER BY id"
        found = database.execute(own, owner).fetchall()
        most, wanted = max(weight for _, _, weight in found), min(self.size / 20, _AT_ONCE * _OVERHEAD)
        for id, rows, weight in found:
            if weight >= most / 2 and wanted > 0:
                wanted -= weight * self._shorten(database, id, min(_AT_ONCE, rows // 8 + 1)) / max(rows, 1)
        database.execute("DELETE FROM series WHERE rows <= 0")
        self._known.clear()
        return str(owner[0])

    def _shorten(self, database: sqlite3.Connection, id: int, count: int) -> int:
        """Thin about so many of an address's oldest rows or, if all are thinned, delete them. Return how many went."""

        def nth(table: str) -> int:
            oldest = f"SELECT max(tick) FROM (SELECT tick FROM {table} WHERE series = ? ORDER BY tick LIMIT ?)"
            return database.execute(oldest, (id, count)).fetchone()[0] or 0

        if tick := nth("details"):
            after = "SELECT min(tick) FROM samples WHERE series = ? AND tick > ?"
            return self._thin(database, id, database.execute(after, (id, tick)).fetchone()[0])
        return self._delete(database, "samples", id, nth("samples") + 1)
