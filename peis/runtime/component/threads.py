"""A component's blocking calls. A thread cannot be interrupted, so a `finally` waits for the calls before it."""

import asyncio
import contextvars
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_THREADS = 8
_PATIENCE = 5.0  # for a call that nobody has cancelled, which may be meant to go on for ever


class _Call:
    def __init__(self) -> None:
        self.is_cancelled = False
        self.is_over = threading.Event()
        self.outcome: asyncio.Future[Any] = asyncio.get_running_loop().create_future()  # done when it is over

    def outwait(self) -> None:
        if not self.is_over.wait(_PATIENCE) and self.is_cancelled:
            self.is_over.wait()

    def end(self) -> None:
        self.is_over.set()
        if not self.outcome.done():
            self.outcome.set_result(None)


class Threads:
    def __init__(self, name: str) -> None:
        self.is_stopping = False
        self._name = name
        self._pool: ThreadPoolExecutor | None = None  # most components never need one
        self._is_closed = False
        self._calls: list[_Call] = []

    async def call(self, function: Callable[[], T]) -> T:
        is_cleaning_up = self.is_stopping or sys.exception() is not None
        call, earlier = _Call(), [each for each in self._calls if is_cleaning_up or each.is_cancelled]

        def work() -> T:
            try:
                for each in earlier:
                    each.outwait()
                return function()
            finally:
                call.is_over.set()

        def ended(future: asyncio.Future[T]) -> None:
            future.exception()  # its caller may be gone
            self._calls.remove(call)
            call.end()

        if self._is_closed:
            raise RuntimeError(f"{self._name} has left, so it can start no blocking call")
        self._pool = self._pool or ThreadPoolExecutor(_THREADS, self._name)
        future = asyncio.get_running_loop().run_in_executor(self._pool, contextvars.copy_context().run, work)
        future.add_done_callback(ended)
        self._calls.append(call)
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError:
            call.is_cancelled = True
            await _through_cancels(call.outcome)
            raise
        return future.result()

    async def drained(self, only_cancelled: bool = False) -> None:
        """Wait for the calls that are under way."""
        for call in list(self._calls):
            if not (call.is_cancelled or only_cancelled):
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([call.outcome], timeout=_PATIENCE)
            if call.is_cancelled:
                await _through_cancels(call.outcome)

    def abandon(self) -> bool:
        """Stop waiting for the calls that were cancelled. Return whether there were any."""
        abandoned = [call for call in self._calls if call.is_cancelled]
        for call in abandoned:
            call.end()
        return bool(abandoned)

    def close(self) -> None:
        self._is_closed = True
        if self._pool:
            self._pool.shutdown(wait=False)


async def _through_cancels(future: asyncio.Future[Any]) -> None:
    while not future.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([future])
