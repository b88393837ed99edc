"""Restores a backup: all of it is unpacked and checked beside the state, and only then put in its place."""

import asyncio
import errno
import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec import Struct

from peis import paths
from peis.backup.carry_over import carry_over
from peis.backup.disarm import disarm
from peis.backup.files import check_database, sync
from peis.backup.manifest import FORMAT, KEY, MANIFEST, Manifest, databases, entry_name
from peis.errors import Error, Invalid, suggest
from peis.net.keys import key_path, write_private
from peis.net.local import has_processes

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError)


class _Version(Struct):
    format: int


@dataclass
class Restored:
    manifest: Manifest
    stopped: dict[str, list[str]] = field(default_factory=dict)  # tasks, by ecology
    set_aside: list[Path] = field(default_factory=list)  # what was there before
    other_keys: list[Path] = field(default_factory=list)  # that are not the backup's, and have stayed


def restore(source: Path, only: str | None, replace: bool) -> Restored:
    try:
        with _opened(source) as archive, ExitStack() as scratch:
            restored = Restored(manifest := _read_manifest(archive, source, only))
            keys = {name: _key(archive, source, name) for name, files in manifest.ecologies.items() if KEY in files}
            _check_free(manifest, replace)
            fresh: dict[Path, Path] = {}  # by the place that each is to take
            for ecology, key in keys.items():
                if not (place := key_path(ecology)).exists():
                    fresh[place] = _scratch(scratch, place.parent) / KEY
                    write_private(fresh[place], key)
                elif place.read_bytes() != key:  # it may have replaced the backup's, to lock someone out
                    restored.other_keys.append(place)
            for ecology, files in manifest.ecologies.items():
                fresh[paths.folder(ecology)] = folder = _scratch(scratch, paths.home()) / "state"
                _unpack(archive, source, ecology, [each for each in files if each != KEY], folder)
                if (saved := folder / paths.saved(ecology).name).exists():
                    restored.stopped[ecology] = _disarm(saved, source)
            # Only now, as that took a while, in which a process may have started or a key been revoked.
            _check_free(manifest, replace)
            for place in map(paths.folder, manifest.ecologies):
                if place.exists():
                    carry_over(place, fresh[place])
                sync(fresh[place], *fresh[place].rglob("*"))
            restored.set_aside = _swap(fresh, [paths.folder(name) for name in manifest.ecologies if databases(name)])
    except OSError as error:
        raise Error(f"cannot restore into {paths.home()}: {error.strerror or error}. Nothing was changed.") from None
    return restored


def _disarm(saved: Path, source: Path) -> list[str]:
    try:
        return asyncio.run(disarm(saved, time.time()))
    except Error as error:
        raise Error(f"{str(error).replace(str(saved), str(source))} Nothing was changed.") from None


def _opened(source: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(source)
    except OSError as error:
        raise Invalid(f"cannot read {source}: {error.strerror}") from None
    except _DAMAGE:
        raise Invalid(f"{source} is cut short or damaged, or `peis backup` did not make it") from None


@contextmanager
def _reading(source: Path) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        raise Invalid(f"{source} is damaged: it points outside itself. Nothing was changed.") from None
    except sqlite3.OperationalError as error:  # the fault of our own disk
        raise OSError(0, str(error)) from None
    except (*_DAMAGE, sqlite3.DatabaseError) as error:
        raise Invalid(f"{source} is damaged: {error}. Nothing was changed.") from None


def _read_manifest(archive: zipfile.ZipFile, source: Path, only: str | None) -> Manifest:
    if MANIFEST not in archive.namelist():
        raise Invalid(f"{source} is a zip file, but `peis backup` did not make it")
    with _reading(source):
        text = archive.read(MANIFEST)
        if (found := msgspec.json.decode(text, type=_Version).format) > FORMAT:
            raise Invalid(f"{source} has format {found}, and this peis reads up to {FORMAT}. Upgrade peis.")
        manifest = msgspec.json.decode(text, type=Manifest)
    if only and only not in manifest.ecologies:
        raise Invalid(f'{source} has no ecology "{only}".{suggest(only, manifest.ecologies)}')
    manifest.ecologies = {only: manifest.ecologies[only]} if only else manifest.ecologies
    return manifest


def _key(archive: zipfile.ZipFile, source: Path, ecology: str) -> bytes:
    with _reading(source):
        return archive.read(entry_name(ecology, KEY))


def _check_free(manifest: Manifest, replace: bool) -> None:
    for ecology in manifest.ecologies:
        if has_processes(ecology):
            raise Error(f'the ecology "{ecology}" is running here. Stop it first, with its console and its scripts.')
        if databases(ecology) and not replace:
            raise Error(f'the ecology "{ecology}" has state here already. To set that aside, add --force.')


def _scratch(stack: ExitStack, parent: Path) -> Path:
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".peis-restore-", dir=parent)))


def _unpack(archive: zipfile.ZipFile, source: Path, ecology: str, files: list[str], folder: Path) -> None:
    folder.mkdir(mode=0o700)
    for name in files:
        (path := folder / name).parent.mkdir(mode=0o700, exist_ok=True)
        path.touch(0o600)
        with _reading(source):
            with archive.open(entry_name(ecology, name)) as packed, path.open("wb") as file:
                shutil.copyfileobj(packed, file)
            if path.suffix == ".db":
                check_database(path)


def _swap(fresh: dict[Path, Path], keep: list[Path]) -> list[Path]:
    """Only by renaming, so that this needs no room and can be undone. Return where the old state is now."""
    ending, moves, set_aside = time.strftime("-%Y-%m-%d-"), [], []
    for place, new in fresh.items():
        if place in keep:
            (shelf := paths.home() / "replaced").mkdir(mode=0o700, exist_ok=True)
            names = (shelf / f"{place.name}{ending}{number}" for number in range(1, 10**6))
            set_aside.append(next(each for each in names if not each.exists()))
            moves.append((place, set_aside[-1]))
        elif place.exists():
            moves.append((place, new.with_name("emptied")))  # all that it held has been carried over
        place.parent.mkdir(mode=0o700, exist_ok=True)
        moves.append((new, place))
    with ExitStack() as undo:
        for old, new in moves:
            old.rename(new)
            undo.callback(new.rename, old)
        sync(*{new.parent for _, new in moves})
        undo.pop_all()
    return set_aside
