"""Finds the files that each component is made from, so that a reload can tell when one has changed."""

import ast
import functools
import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from peis.ecology.file.classes import find_module
from peis.ecology.file.declaration import Declaration, Ecology

_HASHED = 4 << 20  # bytes; a larger file goes by its size and date
_NOT_FILES = ("/dev/", "/proc/", "/sys/")
_SCRIPTS = (".py", ".sh", ".js")


def fingerprint(path: str) -> str:
    """One that is absent, or is no plain file, has none."""
    with suppress(OSError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size > _HASHED:
            return f"{status.st_size} {status.st_mtime_ns}"
        if stat.S_ISREG(status.st_mode):
            return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16]
    return ""


def refresh(components: Iterable[Declaration]) -> None:
    """Note how their files are now, as a process is about to read them."""
    once = functools.cache(fingerprint)
    for each in components:
        each.code = {path: once(path) for path in each.code}
        each.files = {path: once(path) for path in each.files}


def trace(ecology: Ecology) -> None:
    """Find each component's code, and take the fingerprints of all its files."""
    folder, imported = ecology.path.parent, functools.cache(_imported)

    @functools.cache
    def of_class(use: str) -> list[Path]:
        module = find_module(use, folder)[0]
        if not getattr(module, "__file__", None):
            return []
        path = Path(module.__file__)
        root = path.parents[module.__name__.count(".") + (path.stem == "__init__")]
        # Of all that is installed beside a plug-in, only its own package counts.
        package = "" if root == folder else module.__name__.partition(".")[0]
        return _reached([path, *_files_of(module.__name__, root)], lambda each: imported(each, root, package))

    def of_script(script: Path) -> list[Path]:
        return _reached([script], lambda each: imported(each, script.parent, "")) if os.path.isfile(script) else []

    def of_program(run: list[str]) -> list[Path]:
        words = [word for index, word in enumerate(run) if word.endswith(_SCRIPTS) or (os.sep in word and not index)]
        return [path for word in words for path in of_script(folder / word)]

    for each in ecology.components.values():
        paths = of_class(each.use) if each.use else of_program(each.run or [])
        each.code = dict.fromkeys(map(os.path.abspath, paths), "")
    refresh(ecology.components.values())


def named_files(value: Any, folder: Path) -> Iterator[str]:
    """Yield each `Path` in some settings, and each text that names a file in the ecology's folder."""
    if isinstance(value, Path):
        if not (path := os.path.abspath(folder / value)).startswith(_NOT_FILES):
            yield path
    elif isinstance(value, str) and "." in value:
        if (path := os.path.abspath(folder / value)).startswith(f"{folder}{os.sep}") and os.path.isfile(path):
            yield path
    elif isinstance(value, msgspec.Struct):
        yield from named_files(msgspec.structs.astuple(value), folder)
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from named_files(each, folder)
    elif hasattr(type(value), "__dataclass_fields__"):
        yield from named_files([getattr(value, name, None) for name in value.__dataclass_fields__], folder)


def _reached(first: list[Path], following: Callable[[Path], list[Path]]) -> list[Path]:
    queue = list(dict.fromkeys(first))
    for path in queue:  # grows as it goes
        queue += [each for each in following(path) if each not in queue]
    return queue


def _imported(path: Path, root: Path, package: str) -> list[Path]:
    """Return the files under `root` that a source imports, also from within its functions."""
    try:
        tree = ast.parse(path.read_bytes()) if path.suffix == ".py" else None
    except (OSError, SyntaxError, ValueError):
        return []
    names = []
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = path.relative_to(root).parts[: -node.level] if node.level else ()
            names += [".".join([*parents, *filter(None, [node.module]), alias.name]) for alias in node.names]
    wanted = (name for name in names if package in ("", name.partition(".")[0]) and not name.startswith("peis."))
    return list(dict.fromkeys(file for name in wanted for file in _files_of(name, root)))


def _files_of(module: str, root: Path) -> Iterator[Path]:
    """Yield the sources that importing a dotted name runs."""
    for part in module.split("."):
        root /= part
        yield from filter(os.path.isfile, (root / "__init__.py", root.with_name(f"{part}.py")))
