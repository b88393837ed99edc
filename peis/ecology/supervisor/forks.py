"""Has daemons forked from the template process, as children of this one."""

import asyncio
import ctypes
import math
import os
import sys
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from peis.ecology.supervisor import reaper
from peis.net import handover

READY = b"ready"
FOR_MANY = "--for-many"  # has the template lay out its memory, which takes 0.15 s and some megabytes
_MANY = 8  # daemons, from which that pays
_ROOM = " " * 300  # among the template's arguments, which each daemon overwrites with its own
_COMMAND = [sys.executable, "-P", "-m", "peis.ecology.template"]
_IMPORTING, _FORKING = 30.0, 5.0  # after so long, the template is taken to be frozen
_REST = 60.0  # after a new template that did not work
_PR_SET_CHILD_SUBREAPER = 36


class Birth(msgspec.Struct):
    """It comes with three files: the daemon's input, and the writing and reading ends of its output."""

    command: list[str]
    mark: str
    folder: bytes


class Forked:
    """As much of asyncio's `Process` as `Children` needs."""

    def __init__(self, pid: int, stdin: int) -> None:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # which raises unless we have adopted it
        self.pid, self._handle = pid, os.pidfd_open(pid)
        self._stdin: int | None = os.dup(stdin)
        self._unsent = memoryview(b"")
        self._loop = asyncio.get_running_loop()
        self._code: asyncio.Future[int] = self._loop.create_future()
        self._loop.add_reader(self._handle, self._ended)

    async def communicate(self, data: bytes) -> None:
        """uvloop's own pipes close their descriptor twice, by when it may be one that libzmq's thread has opened."""
        if self._stdin is not None:
            self._unsent = memoryview(data)
            os.set_blocking(self._stdin, False)
            self._loop.add_writer(self._stdin, self._write, self._stdin)

    def _write(self, stdin: int) -> None:
        try:
            self._unsent = self._unsent[os.write(stdin, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._close_input()

    def _close_input(self) -> None:
        if self._stdin is not None:
            self._loop.remove_writer(self._stdin)
            os.close(self._stdin)
            self._stdin = None

    async def wait(self) -> int:
        return await asyncio.shield(self._code)

    def _ended(self) -> None:
        self._loop.remove_reader(self._handle)
        os.close(self._handle)
        self._close_input()
        self._collect()

    def _collect(self) -> None:
        """A debugger that is attached hears of the end first, and we get the code only once it has let go."""
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if pid:
            self._code.set_result(os.waitstatus_to_exitcode(status))
        else:
            self._loop.call_later(reaper.POLL, self._collect)


Launch = Callable[[Sequence[str], int], Coroutine[Any, Any, object]]  # runs a command with a descriptor as its input


class Forks:
    """It starts a template when it needs one. Whatever goes wrong with that costs only the sharing."""

    def __init__(self, launch: Launch, daemons: int) -> None:
        self._launch = launch
        self._options = [FOR_MANY] if daemons >= _MANY else []
        self._next_try = 0.0 if reaper.CAN_WEAR and _has_pidfd() else math.inf
        self._turn = asyncio.Lock()
        self._template: tuple[int, Path, asyncio.Task[object]] | None = None  # its channel, its folder and its run
        self._is_ready = False
        self._runs: set[asyncio.Task[object]] = set()

    async def fork(self, command: Sequence[str], mark: str, folder: Path, output: tuple[int, int]) -> Forked | None:
        """Return None if the daemon must be started in the usual way. It may be born though we are cancelled."""
        birth = msgspec.msgpack.encode(Birth(list(command), mark, os.fsencode(folder)))
        async with self._turn:
            if self._template and self._template[1] == folder and (forked := await self._ask(birth, output)):
                return forked
            self._discard()  # it was killed, or peis has been upgraded since
            if not self.prepare(folder):
                return None
            forked = await self._ask(birth, output)
            self._next_try = 0.0 if forked else time.monotonic() + _REST
            return forked

    async def close(self) -> None:
        self._discard()
        await asyncio.gather(*self._runs, return_exceptions=True)

    def prepare(self, folder: Path) -> bool:
        """Start a template, unless daemons cannot be forked just now."""
        if time.monotonic() < self._next_try:
            return False
        ours, theirs = handover.pair()
        run = asyncio.create_task(self._launch([*_COMMAND, *self._options, _ROOM], theirs))
        run.add_done_callback(lambda _: os.close(theirs))
        run.add_done_callback(self._forget)
        self._runs.add(run)
        self._template, self._is_ready = (ours, folder, run), False
        return True

    def _forget(self, run: asyncio.Task[object]) -> None:
        self._runs.remove(run)
        if not run.cancelled():
            run.exception()  # what keeps it from starting will be told of the daemon

    def _discard(self) -> None:
        if self._template:
            channel, _, run = self._template
            self._template = None
            os.close(channel)
            run.cancel()

    async def _ask(self, birth: bytes, output: tuple[int, int]) -> Forked | None:
        self._is_ready = self._is_ready or await self._hear(_IMPORTING) == READY
        if not self._is_ready:
            self._options = []  # its rehearsal may be what failed, as on a full disk
            self._discard()
            return None
        asking = asyncio.create_task(self._bear(birth, output))
        try:
            return await asyncio.shield(asking)
        finally:
            while not asking.done():  # or nobody would know the daemon, and the next request would get its id
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([asking])

    async def _bear(self, birth: bytes, output: tuple[int, int]) -> Forked | None:
        assert self._template
        with suppress(OSError), _pipe() as (order, ordering), _adopting():
            handover.send(self._template[0], birth, [order, *output])
            if pid := await self._hear(_FORKING):
                return Forked(int(pid), ordering)
        self._discard()
        return None

    async def _hear(self, patience: float) -> bytes:
        """Return the template's next message, or nothing if it has ended or frozen."""
        assert self._template
        channel, loop, readable = self._template[0], asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(channel, readable.set)
        try:
            with suppress(OSError):  # which a timeout is too
                async with asyncio.timeout(patience):
                    await readable.wait()
                return handover.receive(channel)[0]
            return b""
        finally:
            loop.remove_reader(channel)


def _has_pidfd() -> bool:
    with suppress(AttributeError, OSError):  # it came with Linux 5.3
        os.close(os.pidfd_open(os.getpid()))
        return True
    return False


@contextmanager
def _pipe() -> Iterator[tuple[int, int]]:
    ends = os.pipe()
    try:
        yield ends
    finally:
        for end in ends:
            os.close(end)


@contextmanager
def _adopting() -> Iterator[None]:
    """Become the parent of a descendant whose own parent ends meanwhile. At other times, orphans are init's."""
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)):
        raise OSError(ctypes.get_errno(), "this process may not adopt others")
    try:
        yield
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))
