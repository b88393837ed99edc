"""A component's blocking calls. A thread cannot be interrupted, so whatever follows a cancelled call waits for it."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_THREADS = 8


class Threads:
    def __init__(self, name: str) -> None:
        self._pool = ThreadPoolExecutor(_THREADS, name)
        self._cancelled: dict[asyncio.Future[Any], threading.Event] = {}

    async def call(self, function: Callable[[], T]) -> T:
        earlier, ended = list(self._cancelled.values()), threading.Event()

        def work() -> T:
            try:
                for each in earlier:  # `gather` lets a `finally` begin while some of its calls go on
                    each.wait()
                return function()
            finally:
                ended.set()

        future = asyncio.get_running_loop().run_in_executor(self._pool, contextvars.copy_context().run, work)
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError:
            self._cancelled[future] = ended
            await _outwait(future)
            del self._cancelled[future]
            future.exception()  # nobody is left to hear of it
            raise
        return future.result()

    async def drained(self) -> None:
        """Wait for every call that was cancelled to end."""
        for future in list(self._cancelled):
            await _outwait(future)

    def close(self) -> None:
        self._pool.shutdown(wait=False)


async def _outwait(future: asyncio.Future[Any]) -> None:
    while not future.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([future])
