"""Starts programs so that none outlives the supervisor, and passes on what they print."""

import asyncio
import functools
import itertools
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from peis.ecology.supervisor import reaper
from peis.ecology.supervisor.forks import Forked, Forks
from peis.reasons import Kind, Reason, because

_LONGEST_LINE = 4096


class Children:
    def __init__(self, folder: Path, daemons: int = 0) -> None:
        """`daemons` is about how many there will be."""
        self.launch = str(10**8 + secrets.randbelow(9 * 10**8))  # nine digits
        self._marks = (f"{self.launch}{number:09}" for number in itertools.count())
        self.folder = folder
        self._environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
        self._forks = Forks(lambda command, channel: self.run(command, _ignore, _ignore, stdin=channel), daemons)

    async def __aenter__(self) -> Self:
        # Run by path, so that it imports neither peis nor anything from the working folder.
        command = [sys.executable, "-P", reaper.__file__, self.launch]
        self._reaper = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
        self._lapses, self._beaten = 0, time.monotonic()
        self._heart = asyncio.create_task(self._keep_beating())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def prepare(self) -> None:
        """Have the template load while we do other things."""
        self._forks.prepare(self.folder)
        await asyncio.sleep(0)  # in which its process starts

    async def aclose(self) -> None:
        """End whatever is left. It may be called again."""
        try:
            await self._forks.close()
        finally:
            self._heart.cancel()
            if self._reaper.stdin and not self._reaper.stdin.closed:
                await asyncio.to_thread(self._reaper.communicate)

    async def run(
        self,
        command: Sequence[str],
        printed: Callable[[str], None],
        started: Callable[[int], None],
        *,
        environment: Mapping[str, str] = {},
        stdin: bytes | int = subprocess.DEVNULL,
        guarded: bool = False,
        is_daemon: bool = False,
    ) -> int:
        """Run a program to its end and return its exit code. Cancelling ends it, politely at first.

        However it ends, all that it started has ended too by the time this returns or raises.
        A `guarded` program relies on us to stop it, so the reaper ends it if we freeze.
        A daemon is forked where that is possible, and `command` is then only what `ps` shows.
        """
        loop = asyncio.get_running_loop()
        mark = next(self._marks)
        output, write_end = os.pipe()
        lines = _Lines(output, printed)
        try:
            # The child also holds the read end: if we are killed, a `print` in its `finally` must not raise.
            forked = await self._forks.fork(command, mark, self.folder, (write_end, output)) if is_daemon else None
            process: Forked | asyncio.subprocess.Process = forked or await asyncio.create_subprocess_exec(
                *command,
                stdin=subprocess.PIPE if isinstance(stdin, bytes) else stdin,
                stdout=write_end,
                stderr=write_end,
                pass_fds=[output],
                cwd=self.folder,
                env={**self._environment, **environment, reaper.MARK: mark},
                start_new_session=True,
                preexec_fn=functools.partial(reaper.wear, int(mark)),
            )
        except BaseException:
            os.close(output)
            await see_through(reaper.Family([mark]).ending(0))  # we may be cancelled just after it started
            raise
        finally:
            os.close(write_end)
        self._tell_reaper(f"{'!' if guarded else '+'} {mark} {process.pid}")
        lapses, grace = self._lapses, reaper.GRACE
        os.set_blocking(output, False)
        loop.add_reader(output, lines.read)
        try:
            started(process.pid)
            if isinstance(stdin, bytes):
                with suppress(RuntimeError):  # uvloop's word for a child that has gone already
                    await process.communicate(stdin)
            code = await process.wait()
            if not guarded:
                grace = 0  # a daemon's leases end with it, so another may be about to drive what its workers drive
            self._beat()
            return code if code or not guarded or lapses == self._lapses else -signal.SIGTERM
        finally:
            try:
                await see_through(reaper.Family([mark], [process.pid]).ending(grace))
            finally:
                self._tell_reaper(f"- {mark} {process.pid}")
                loop.remove_reader(output)
                lines.close()
                await process.wait()

    async def _keep_beating(self) -> None:
        while True:
            self._beat()
            await asyncio.sleep(reaper.UNGUARDED / 4)

    def _beat(self) -> None:
        self._lapses += time.monotonic() - self._beaten > reaper.UNGUARDED
        self._beaten = time.monotonic()
        self._tell_reaper(".")

    def _tell_reaper(self, line: str) -> None:
        assert self._reaper.stdin
        with suppress(BrokenPipeError):
            self._reaper.stdin.write(f"{line}\n".encode())


def _ignore(_: object) -> None:
    pass


async def see_through(waits: Iterator[None]) -> None:
    """Put off being cancelled until the end, since our caller then gives up the resources of those we wait for."""
    cancelled = None
    for _ in waits:
        try:
            await asyncio.sleep(reaper.POLL)
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled


def ending(code: int) -> Reason:
    if code >= 0:
        return because(Kind.EXITED, code=code)
    with suppress(ValueError):
        return because(Kind.KILLED, signal=signal.Signals(-code).name)
    return because(Kind.KILLED, signal=f"signal {-code}")


class _Lines:
    def __init__(self, descriptor: int, printed: Callable[[str], None]) -> None:
        self._descriptor = descriptor
        self._printed = printed
        self._partial = b""

    def read(self) -> bool:
        try:
            data = os.read(self._descriptor, _LONGEST_LINE)
        except BlockingIOError:
            return False
        if not data:
            asyncio.get_running_loop().remove_reader(self._descriptor)
        *lines, self._partial = (self._partial + data).split(b"\n")
        if len(self._partial) >= _LONGEST_LINE:
            lines, self._partial = [*lines, self._partial], b""
        for line in lines:
            self._printed(line.decode(errors="replace").rstrip("\r"))
        return bool(data)

    def close(self) -> None:
        for _ in range(32):  # more than a pipe holds
            if not self.read():
                break
        if self._partial:
            self._printed(self._partial.decode(errors="replace"))
        os.close(self._descriptor)
