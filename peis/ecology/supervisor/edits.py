"""`peis up --watch`: notices when the file, or the code of a component, has been saved."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Set
from contextlib import aclosing, suppress
from pathlib import Path

import psutil
import watchfiles

from peis.ecology.file.declaration import Ecology
from peis.ecology.file.fingerprints import fingerprint

_QUIET = 0.4  # how long the files must have stayed as they are
_RECHECK = 2.0  # in case a folder was replaced, or its file system tells of no changes


async def edits(running: Callable[[], tuple[Path, Ecology]], say: Callable[[str], None]) -> AsyncIterator[None]:
    """Yield after each save. Folders are watched, as most editors save by renaming a new file."""

    def look() -> dict[str, str]:
        file, ecology = running()
        code = {path for each in ecology.components.values() for path in each.code}
        # A file that was refused may import a module that nothing runs yet.
        beside = map(str, ecology.path.parent.glob("*.py")) if is_behind else ()
        return {path: fingerprint(path) for path in {str(file), os.path.realpath(file), *code, *beside}}

    is_behind = False
    say(f"watching {running()[0]} and the code of its components")
    seen = look()
    while True:
        await _change(seen, look)
        seen = await _at_rest(look)
        before = running()[1]
        yield
        is_behind = running()[1] is before
        seen = {path: seen.get(path, now) for path, now in look().items()}


async def _change(seen: dict[str, str], look: Callable[[], dict[str, str]]) -> None:
    folders = {folder for folder in map(os.path.dirname, seen) if os.path.isdir(folder)}
    events = watchfiles.awatch(
        *folders,
        watch_filter=lambda _, path: path in seen or path.endswith(".py"),
        recursive=False,
        rust_timeout=int(_RECHECK * 1000),
        yield_on_timeout=True,
    )
    try:
        async with aclosing(events):
            while look() == seen:
                await anext(events)
    except (OSError, RuntimeError):  # a folder has just gone, or the system allows no more watches
        while look() == seen:
            await asyncio.sleep(_RECHECK)


async def _at_rest(look: Callable[[], dict[str, str]]) -> dict[str, str]:
    while True:
        seen = look()
        await asyncio.sleep(_QUIET)
        if not await asyncio.to_thread(_is_being_written, seen.keys()) and look() == seen:
            return seen


def _is_being_written(paths: Set[str]) -> bool:
    """Half of a file may be a valid file, with half of the components. Only Linux says how a file is open."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any(each.path in paths and getattr(each, "mode", "r") != "r" for each in process.open_files()):
                return True
    return False
