"""Discovery on one machine: each process binds a socket in a private folder and dials those already there."""

import fcntl
import hashlib
import os
from contextlib import suppress
from pathlib import Path

from peis import paths
from peis.errors import Error
from peis.space.grants import Grant

_LONGEST_SOCKET_PATH = 103  # macOS; Linux allows 107


class Rendezvous:
    """A process holds a lock beside its socket. The kernel frees it at death, which tells dead from frozen."""

    def __init__(self, ecology: str, node: str, is_tool: bool = False, grant: Grant | None = None) -> None:
        # Processes that meet here trust each other, so a granted key has a folder of its own.
        self._folder = paths.private_folder(ecology) / (f"run-{grant.serial}" if grant else "run")
        self._folder.mkdir(exist_ok=True)
        self._node = node
        self._door: int | None = None
        self._lock = os.open(self._folder / f"{node}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        os.ftruncate(self._lock, is_tool)  # its size marks a tool
        alias = _alias(self._folder, node)
        self._short = _make_alias(alias, self._folder) if alias else self._folder

    def socket_path(self, node: str) -> str:
        return f"{self._short}/{node}.sock"

    def others(self) -> list[str]:
        return [node for node in _live_nodes(self._folder) if node != self._node]

    def is_live(self, node: str) -> bool:
        return node.isalnum() and len(node) == len(self._node) and _is_live(self._folder, node)

    def keep_door(self) -> bool:
        """Become, or go on being, the one process that represents this machine on the network."""
        if self._door is None:
            self._door = os.open(self._folder / "door", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(self._door, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        if self._door is not None:
            os.close(self._door)
        _remove(self._folder, self._node)
        os.close(self._lock)


def running_ecologies() -> list[str]:
    """One that holds only tools, such as a console that waits for it, counts only if no other runs."""
    sizes: dict[str, list[int]] = {}
    for name in paths.ecologies():
        for folder, node in ((run, node) for run in paths.folder(name).glob("run*") for node in _live_nodes(run)):
            with suppress(FileNotFoundError):
                size = (folder / f"{node}.lock").stat().st_size
                sizes.setdefault(name, []).append(size)
    return [name for name, each in sizes.items() if 0 in each] or list(sizes)


def has_processes(ecology: str) -> bool:
    return any(map(_live_nodes, paths.folder(ecology).glob("run*")))


def _live_nodes(folder: Path) -> list[str]:
    return [path.stem for path in folder.glob("*.sock") if _is_live(folder, path.stem)]


def _is_live(folder: Path, node: str) -> bool:
    try:
        with open(folder / f"{node}.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    _remove(folder, node)
    return False


def _remove(folder: Path, node: str) -> None:
    for suffix in (".sock", ".lock"):
        (folder / (node + suffix)).unlink(missing_ok=True)
    if alias := _alias(folder, node):
        alias.unlink(missing_ok=True)


def _alias(folder: Path, node: str) -> Path | None:
    """Name a process's short symbolic link to the folder, if it needs one. The sockets stay where they are."""
    socket = os.fsencode(folder / f"{node}.sock")
    if len(socket) <= _LONGEST_SOCKET_PATH:
        return None
    return Path(f"/tmp/peis-{os.getuid()}", hashlib.sha256(socket).hexdigest()[:16])  # $TMPDIR may be long too


def _make_alias(alias: Path, folder: Path) -> Path:
    links = alias.parent
    links.mkdir(mode=0o700, exist_ok=True)
    status = links.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077 or links.is_symlink():
        raise Error(f"{links} must be a folder that only you can enter. Remove it, or set a shorter PEIS_HOME.")
    with suppress(FileExistsError):
        alias.symlink_to(folder)
    return alias
