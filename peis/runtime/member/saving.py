"""One member's saved tuples. A fault of the disk costs the writes that it hits, and nothing else."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from peis.errors import Error, Invalid
from peis.reasons import Kind, Reason, because
from peis.runtime.member.disk import Changes, Disk
from peis.runtime.member.subscription import Bell
from peis.space.values import Payload

_REST = 1.0  # between writes that nobody waits for, and between tries


class Saving:
    """`write` is for what may happen only once it is on disk, and `keep` for what has happened already."""

    def __init__(self, disk: Disk, owner: str, changed: Callable[[Reason | None], None]) -> None:
        self.copies: dict[str, Payload] = {}  # what is on disk, or is on its way there
        self.owner = owner
        self._disk, self._changed = disk, changed
        self._log = logging.getLogger(owner)
        self._owed: dict[str, Payload | None] = {}
        self.is_loaded = False
        self._written: dict[str, Payload | None] = {}  # what is known to be on disk
        self._problem: Reason | None = None
        self._catching_up: asyncio.Task[None] | None = None
        self._hurry = asyncio.Event()
        self._tried = Bell()

    async def load(self) -> Error | None:
        """Return what kept the saved tuples from being read, if anything. The member joins all the same."""
        try:
            self.copies = await self._disk.load(self.owner)
        except Invalid:
            raise  # a later peis wrote them, which is no fault of the disk
        except Error as error:
            return error
        self.is_loaded, self._written = True, dict(self.copies)
        return None

    async def write(self, key: str, payload: Payload) -> bool:
        """Save a value, or raise and keep the old one. Return False if a later change has overtaken it."""
        if key in self._owed:
            await self._write_owed(key)
        self.copies[key] = payload
        try:
            await self._write({key: payload})
        except BaseException as error:
            if self.copies.get(key) is payload:
                earlier = self._written.get(key)
                self._set(key, earlier)
                if not isinstance(error, Error):  # a write that is cancelled may reach the disk all the same
                    self.keep(key, earlier)
            raise
        return key in self.copies and key not in self._owed

    async def check_unread(self, key: str) -> None:
        """A member that started without its saved tuples would replace them with what it has made from nothing."""
        if not self.is_loaded and key not in self._written and key in await self._disk.load(self.owner):
            raise Error(f"{self.owner} could not read its saved {key} when it joined. Restart it to get that back.")

    def keep(self, key: str, payload: Payload | None) -> None:
        """Save a value, or with None erase it, as soon as the disk lets us."""
        self._set(key, payload)
        self._owed[key] = payload
        if self._catching_up is None:
            self._catching_up = asyncio.create_task(self._catch_up())

    async def flushed(self, patience: float) -> Reason | None:
        """Wait for all that is owed to the disk, and return why it is not there, if it isn't."""
        if self._owed and not self._problem:
            try:
                async with asyncio.timeout(patience):
                    while self._owed and not self._problem:
                        self._hurry.set()
                        await self._tried.wait()
            except TimeoutError:
                return self._problem or because(Kind.UNSAVED, detail="saved.db is locked, or its disk is slow.")
        return self._problem

    async def confirm(self, patience: float = 2.0) -> None:
        """As `flushed`, and tell the ecology if it is not, so that whoever asked for the change can find out."""
        if problem := await self.flushed(patience):
            self._note(problem)

    async def close(self) -> None:
        if self._catching_up:
            self._catching_up.cancel()
        if self._owed:
            with suppress(Error):  # it was logged
                await self._write_owed()

    def _set(self, key: str, payload: Payload | None) -> None:
        if payload:
            self.copies[key] = payload
        else:
            self.copies.pop(key, None)

    async def _catch_up(self) -> None:
        while self._owed:
            self._hurry.clear()
            with suppress(Error):
                await self._write_owed()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hurry.wait(), _REST)
        self._catching_up = None

    async def _write_owed(self, only: str | None = None) -> None:
        changes = dict(self._owed) if only is None else {only: self._owed[only]}
        try:
            await self._write(changes)
        except Error as error:
            self._note(because(Kind.UNSAVED, detail=error))
            raise
        else:
            for key, payload in changes.items():
                if self._owed.get(key, payload) is payload:
                    self._owed.pop(key, None)
            if only is None or not self._owed:
                self._note(None)
        finally:
            self._tried.ring()

    async def _write(self, changes: Changes) -> None:
        await self._disk.write(self.owner, changes)
        for key, payload in changes.items():
            if payload is None:
                self._written.pop(key, None)
            else:
                self._written[key] = payload

    def _note(self, problem: Reason | None) -> None:
        if problem != self._problem:
            if problem:
                self._log.warning("%s", problem)
            else:
                self._log.info("all is saved now")
            self._problem = problem
            self._changed(problem)
