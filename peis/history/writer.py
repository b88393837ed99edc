"""Takes entries on the event loop and writes them in a thread, so that no disk holds anything up."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from peis.errors import Error
from peis.history.archive import Archive, mark_stalled
from peis.history.timeline import SECOND, Clock

T = TypeVar("T")

_PAUSE = 0.25  # between writes, which is what a kill may cost
_LOOK = 1.0  # at the time of day, and at a disk that has failed
_HEARTBEAT = 15.0  # with nothing to write, it still notes this often that its era goes on
_BATCH = 20_000


class Writer(Generic[T]):
    """While the disk fails, up to `most` entries wait. Whoever adds to `pending` checks `has_room` first."""

    def __init__(
        self,
        archive: Archive[T],
        now: Callable[[], float],
        most: int,
        say: Callable[[str], None],
        before_write: Callable[[], None],
    ) -> None:
        self.clock = Clock(now)
        self.pending: list[T] = []
        self.problem = ""
        self._archive, self._most, self._say, self._before_write = archive, most, say, before_write
        self._thread = ThreadPoolExecutor(1, "peis-history")
        self._written = -1, 0  # the last tick, and the number of eras
        self._told_of: set[str] = set()

    @property
    def has_room(self) -> bool:
        return len(self.pending) < self._most

    async def run(self) -> None:
        """Write until cancelled, and then all that is left."""
        writing = None
        try:
            while True:
                await asyncio.shield(writing := asyncio.ensure_future(self._write()))
                await asyncio.sleep(_LOOK if self.problem else _PAUSE)
        finally:
            if writing:
                await writing
            self._written = -1, 0
            await self._write()
            await asyncio.wrap_future(self._thread.submit(self._archive.close))
            self._thread.shutdown()

    async def _write(self) -> None:
        self._before_write()
        now = self.clock.take()
        tick, eras = self._written[0], list(self.clock.eras)
        if not (self.pending or len(eras) != self._written[1] or now >= tick + _HEARTBEAT * SECOND):
            return
        try:
            count = len(self.pending)
            for start in range(0, count or 1, _BATCH):
                batch = self.pending[: min(_BATCH, count - start)]
                await asyncio.wrap_future(self._thread.submit(self._archive.write, batch, eras))
                del self.pending[: len(batch)]
            self._written = now, len(eras)
            await asyncio.wrap_future(self._thread.submit(self._archive.tidy, now))
        except Error as error:
            self._note(str(error))
            return
        self._note("")
        for name in sorted(self._archive.trimmed - self._told_of):
            self._told_of.add(name)
            self._say(f"{self._archive.file.path} has reached its size, so the oldest of {name} is dropped early")

    def _note(self, problem: str) -> None:
        mark_stalled(self._archive.file.path, bool(problem))
        if problem != self.problem:
            self.problem = problem
            self._say(problem or f"{self._archive.file.path} is being written again")
