"""A member whose event loop has a thread of its own, and the way in from other threads."""

import asyncio
import concurrent.futures
import functools
import inspect
import os
import queue
import threading
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, TypeVar, overload

from peis.errors import Error
from peis.runtime.member.member import Member

T = TypeVar("T")

Errands = queue.SimpleQueue[Callable[[], object] | None]  # what a waiting thread is to do meanwhile


class MemberThread:
    member: Member

    def __init__(self, joining: AbstractAsyncContextManager[Member]) -> None:
        import uvloop  # here, so that `import peis` does not pay for it

        self.ended: BaseException | None = None
        self._pid = os.getpid()
        self._lock = threading.RLock()  # so that no work is handed to a loop that will not get to it
        self._work: set[asyncio.Task[Any]] = set()
        self._loop = uvloop.new_event_loop()
        self._leaving = asyncio.Event()
        self._joined = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[joining], name="peis", daemon=True)
        self._thread.start()
        try:
            self._joined.wait()
        except BaseException:
            self.close()
            raise
        if self.ended:
            raise self.ended

    @property
    def is_open(self) -> bool:
        return self.ended is None and self._pid == os.getpid()

    @overload
    def do(self, work: Callable[[], Awaitable[T]], errands: Errands | None = None) -> T: ...

    @overload
    def do(self, work: Callable[[], T], errands: Errands | None = None) -> T: ...

    def do(self, work: Callable[[], Any], errands: Errands | None = None) -> Any:
        """Run something on the loop, and wait for its result. Ctrl-C cancels it."""
        if threading.current_thread() is self._thread:
            raise Error("this would wait for itself. In an `async def`, use the connection's `member` and `await`.")
        if self._pid != os.getpid():
            raise Error("a connection cannot be used in a forked process. Call peis.connect there, with another name.")
        errands = errands or queue.SimpleQueue()
        with self._lock:
            if self.ended:
                raise self.ended.with_traceback(None)
            future = asyncio.run_coroutine_threadsafe(self._do(work), self._loop)
        try:
            future.add_done_callback(lambda _: errands.put(None))
            while errand := _next(errands):
                errand()
            return future.result()
        except concurrent.futures.CancelledError:
            raise self.ended or Error("it was cancelled") from None
        finally:
            with suppress(RuntimeError):  # the loop has closed
                future.cancel()

    def soon(self, work: Callable[[], object]) -> None:
        """Have the loop do something, without waiting. It is safe in a finalizer."""
        if self.is_open:
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(work)

    def close(self) -> None:
        """Leave, and wait until the others have all that we wrote."""
        self.soon(self._leaving.set)
        if self._pid == os.getpid() and threading.current_thread() is not self._thread:
            self._thread.join()

    def _run(self, joining: AbstractAsyncContextManager[Member]) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._stay(joining))
        finally:
            self._joined.set()

    async def _stay(self, joining: AbstractAsyncContextManager[Member]) -> None:
        ended: BaseException | None = None
        try:
            async with joining as self.member:
                self._joined.set()
                await self._leaving.wait()
                self._end(Error(f'the connection "{self.member.name}" is closed'))
        except Exception as error:
            ended = error
        self._end(ended)
        await asyncio.sleep(0)  # for work that was handed over at the last moment

    def _end(self, why: BaseException | None) -> None:
        with self._lock:
            self.ended = self.ended or why
        for task in self._work:
            task.cancel()

    async def _do(self, work: Callable[[], Any]) -> Any:
        if self.ended:
            raise self.ended
        task = asyncio.current_task()
        assert task
        self._work.add(task)
        try:
            result = work()
            return await result if inspect.isawaitable(result) else result
        finally:
            self._work.discard(task)


def _next(errands: Errands) -> Callable[[], object] | None:
    """Python misses a Ctrl-C that comes just as a thread begins to wait, until that wait ends. So each is short."""
    while True:
        with suppress(queue.Empty):
            return errands.get(timeout=0.25)


def off_the_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """A script's function may sleep, or use its connection, so unless it is async it runs in a thread."""
    if inspect.iscoroutinefunction(function):
        return function

    @functools.wraps(function)
    async def threaded(*args: Any, **kwargs: Any) -> Any:
        result = await asyncio.to_thread(function, *args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    return threaded
