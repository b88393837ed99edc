"""Takes a backup. It only reads the state, and holds no writer up."""

import platform
import sqlite3
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec

from peis.backup.files import check_database, sync
from peis.backup.manifest import FORMAT, MANIFEST, Manifest, databases, entry_name, secrets_of, statements_of
from peis.errors import Error


def back_up(target: Path, ecologies: list[str], with_keys: bool, replace: bool) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it."""
    if target.exists() and not (replace and target.is_file()):
        raise Error(f"{target} exists already. Give another name{', or add --force' if target.is_file() else ''}.")
    try:
        with tempfile.TemporaryDirectory(prefix=".peis-backup-", dir=target.parent) as scratch:
            fresh = Path(scratch, "backup")
            fresh.touch(0o600)
            with zipfile.ZipFile(fresh, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                manifest = _write(archive, Path(scratch, "copy.db"), ecologies, with_keys)
            sync(fresh)
            fresh.replace(target)
        sync(target.parent)
    except OSError as error:
        raise Error(f"cannot write {target}: {error.strerror}. Nothing was changed.") from None
    return manifest


def _write(archive: zipfile.ZipFile, copy: Path, ecologies: list[str], with_keys: bool) -> Manifest:
    manifest = Manifest(FORMAT, time.time(), platform.node(), {})
    with ExitStack() as stack:
        # All at one moment, however long the copying takes.
        pinned = {name: {path: stack.enter_context(_pinned(path)) for path in databases(name)} for name in ecologies}
        for ecology, sources in pinned.items():
            for path, source in sources.items():
                with _explained(path):
                    with closing(sqlite3.connect(copy)) as database:
                        source.backup(database)
                    source.close()
                    check_database(copy)
                archive.write(copy, entry_name(ecology, path.name))
                copy.unlink()
            files = statements_of(ecology) | (secrets_of(ecology) if with_keys else {})
            for name, path in files.items():
                archive.write(path, entry_name(ecology, name))
            if names := [*(path.name for path in sources), *files]:
                manifest.ecologies[ecology] = names
    if not manifest.ecologies:
        raise Error("there is nothing to back up: nothing has been saved here")
    archive.writestr(MANIFEST, msgspec.json.encode(manifest))
    return manifest


@contextmanager
def _pinned(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a database as it is now. Later writes go on beside it."""
    with _explained(path):
        try:
            database = _begin(path, "NORMAL")
        except sqlite3.OperationalError:
            database = _begin(path, "EXCLUSIVE")  # sharing it takes an index, for which a full disk has no room
    with closing(database):
        yield database


def _begin(path: Path, locking: str) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, isolation_level=None)
    try:
        database.executescript(f"PRAGMA locking_mode = {locking}; BEGIN; SELECT count(*) FROM sqlite_master")
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise Error(f"cannot copy {path}: {error}. No backup was written.") from None
