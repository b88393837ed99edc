"""What a supervisor makes sure of before it starts anything: that its names are free, and stay its own."""

import fcntl
import hashlib
import itertools
import platform
import secrets
from collections.abc import AsyncIterator, Collection, Iterator, Sequence, Set
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import IO

from peis import paths
from peis.ecology.file.declaration import Ecology
from peis.ecology.supervisor import reaper
from peis.ecology.supervisor.children import see_through
from peis.errors import NameTaken
from peis.runtime import system
from peis.runtime.member.node import Node
from peis.space.address import escape

_LEFTOVERS = 3.0  # how long the processes of a supervisor that was just killed may take to go
_FILES = 16  # that the names are spread over, as the kernel goes through all of a file's locks to add one


class Claim:
    """The names that one supervisor holds."""

    def __init__(self, node: Node, locks: Sequence[IO[bytes]], ledger: Path) -> None:
        self.suffix = ""  # which frees the names of the supervisor and its configurator
        self.ledger = ledger  # a file that lasts as long as this launch
        self._directory, self._locks = node.space.directory, locks

    def take(self, names: Collection[str], leaving: Set[str] = frozenset()) -> str:
        """Take all of these, or else none, and then list those that others have and are not about to give up."""
        held = {name for name in names if self._directory.is_taken(name) and name not in leaving}
        with self._turn():
            taken = [name for name in names if name in held or not _lock(self._locks, name)]
            if taken:
                self.release(names)
        return ", ".join(dict.fromkeys(f'"{name.removesuffix(system.PROXY)}"' for name in taken))

    def release(self, names: Collection[str]) -> None:
        for name in names:
            _set_lock(self._locks, name, fcntl.LOCK_UN)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One supervisor at a time, or two might get half of the names each."""
        fcntl.lockf(self._locks[0], fcntl.LOCK_EX, 1)
        try:
            yield
        finally:
            fcntl.lockf(self._locks[0], fcntl.LOCK_UN, 1)


@asynccontextmanager
async def claim(ecology: Ecology, node: Node, launch: str) -> AsyncIterator[Claim]:
    """Hold our components' names, and find an ending that frees our own.

    A name shows in the ecology only once its process has started. Until then, locks keep other supervisors off it.
    """
    folder = paths.private_folder(ecology.name) / "run"
    folder.mkdir(exist_ok=True)
    await _end_leftovers(folder)
    holders = node.space.directory.holders
    ours = ecology.member_names()
    # Across a network a free name may only seem so, and two supervisors with one name would cost a host its life.
    place = escape(ecology.host or f"{platform.node()}-{secrets.token_hex(3)}")
    first = f"-on-{place}" if ecology.network else ""
    if grant := node.space.mesh.grant:
        first = f"-on-{escape(grant.name)}"  # the one name that the others take from its key
    if f"supervisor{first}" not in holders:
        await node.wait_up_to(_LEFTOVERS, lambda: not {*ours, f"configurator{first}"} & holders.keys())

    with ExitStack() as files:  # closing them frees all that we took
        locks = [files.enter_context((folder / f"claims-{number}").open("ab")) for number in range(_FILES)]
        held = Claim(node, locks, folder / f"{launch}.launch")
        if names := held.take(ours):
            raise NameTaken(f'the ecology "{ecology.name}" already has {names}. Is it up already? See `peis ls`.')
        if not ours and not _lock(locks, f"{ecology.path.resolve()} on {ecology.host}"):
            raise NameTaken(f'the ecology "{ecology.name}" is up already, from {ecology.path}')
        suffixes = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
        free = (each for each in suffixes if f"configurator{each}" not in holders)
        held.suffix = next(each for each in free if not held.take([f"supervisor{each}"]))
        with _noted(held.ledger):
            yield held


def _set_lock(locks: Sequence[IO[bytes]], name: str, command: int) -> None:
    """One byte stands for a name. The files stay empty, so this works on a full disk too."""
    offset = 1 + int.from_bytes(hashlib.sha256(name.encode(errors="surrogateescape")).digest()[:7])
    fcntl.lockf(locks[offset % _FILES], command, 1, offset)


def _lock(locks: Sequence[IO[bytes]], name: str) -> bool:
    try:
        _set_lock(locks, name, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


@contextmanager
def _noted(launch: Path) -> Iterator[None]:
    """Keep a locked file while we live. If we are killed, it tells the next supervisor what to look for."""
    fresh = launch.with_suffix(".new")
    with fresh.open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        fresh.rename(launch)
        try:
            yield
        finally:
            launch.unlink(missing_ok=True)


async def _end_leftovers(folder: Path) -> None:
    for launch in list(folder.glob("*.launch")):
        with suppress(BlockingIOError, FileNotFoundError), launch.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            family = reaper.Family([launch.stem])
            await see_through(family.leaving(_LEFTOVERS))  # a second SIGTERM, after its reaper's, may cut a `finally`
            await see_through(family.ending(reaper.GRACE))  # if its reaper was killed with it
            launch.unlink()
