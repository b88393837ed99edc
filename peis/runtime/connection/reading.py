"""Subscriptions and views whose methods wait, for a thread other than the loop's."""

import asyncio
import time
import weakref
from collections import deque
from collections.abc import AsyncGenerator, Callable, ItemsView, Iterator, Mapping, ValuesView
from contextlib import suppress
from typing import Self, TypeVar

from peis.errors import Timeout
from peis.runtime.connection.thread import MemberThread
from peis.runtime.member.subscription import Subscription, Tuple
from peis.runtime.member.view import View

T = TypeVar("T")
R = TypeVar("R")


class _Reading:
    def __init__(self, thread: MemberThread, close: Callable[[], object]) -> None:
        self._thread = thread
        # A cell that is run again drops its last subscription, which would otherwise hold emitters up.
        self._close = weakref.finalize(self, thread.soon, close)

    def close(self) -> None:
        """Stop following. That also happens at the end of a `with`, and once nothing refers to it."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Feed:
    """The loop's end of a subscription. Updates wait in `taken`, so that Ctrl-C loses none between the threads."""

    def __init__(self, source: Subscription | AsyncGenerator[Tuple, None]) -> None:
        self.taken: deque[Tuple] = deque()
        self._source = source
        self._taking: asyncio.Task[None] | None = None
        self._is_closed = False

    async def wait(self, timeout: float | None) -> None:
        if self.taken or self._is_closed:
            return
        if not self._taking or self._taking.done():  # it outlives a wait, since cancelling would end a generator
            self._taking = asyncio.create_task(self._take())
        await asyncio.wait([self._taking], timeout=timeout)
        if self._taking.done() and not self._taking.cancelled():
            self._taking.result()

    async def _take(self) -> None:
        with suppress(StopAsyncIteration):
            self.taken.append(await anext(self._source))

    def close(self) -> None:
        self._is_closed = True
        if self._taking:
            self._taking.cancel()
        if isinstance(self._source, Subscription):
            self._source.close()
        elif not self._taking or self._taking.done():
            self._taking = asyncio.create_task(self._source.aclose())


class Updates(_Reading):
    """A connection's subscription. `for` yields current state first, and then waits for each change."""

    def __init__(self, thread: MemberThread, source: Subscription | AsyncGenerator[Tuple, None]) -> None:
        self._feed = _Feed(source)
        super().__init__(thread, self._feed.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Tuple:
        if update := self.take(timeout=None):
            return update
        raise StopIteration

    def take(self, timeout: float | None = 0) -> Tuple | None:
        """Return the next update, or None if there is none within `timeout` seconds."""
        taken = self._feed.taken
        if not taken:
            self._thread.do(lambda: self._feed.wait(timeout))
        return taken.popleft() if taken else None


class Values(_Reading, Mapping[str, T]):
    """A connection's view: a read-only dict from each address to its latest value, which keeps itself up to date."""

    def __init__(self, thread: MemberThread, view: View[T]) -> None:
        super().__init__(thread, view.close)
        self._view = view

    def __getitem__(self, address: str) -> T:
        return self._thread.do(lambda: self._view[address])

    def __iter__(self) -> Iterator[str]:
        return iter(self.copy())

    def __len__(self) -> int:
        return self._thread.do(lambda: len(self._view))

    def __repr__(self) -> str:
        return f"<view {self.copy()}>" if self._thread.is_open else "<view, closed>"

    def copy(self) -> dict[str, T]:
        """Return the values of one moment. `items` and `values` are of one moment too."""
        return self._thread.do(lambda: dict(self._view))

    def items(self) -> ItemsView[str, T]:
        return self.copy().items()

    def values(self) -> ValuesView[T]:
        return self.copy().values()

    @property
    def latest(self) -> dict[str, Tuple]:
        """The whole tuples by address, for their owners and ages."""
        return self._thread.do(lambda: dict(self._view.latest))

    def by_owner(self) -> dict[str, T]:
        """Return the values by their owners' names, for a pattern such as `*/temperature`."""
        return self._thread.do(self._view.by_owner)

    def until(self, condition: Callable[[], R | None], timeout: float | None = None) -> R:
        """Test a condition now and after each change, and return its result once that is true."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            version = self._thread.do(lambda: self._view.version)
            if result := condition():
                return result
            if not self._has_changed(version, None if deadline is None else deadline - time.monotonic()):
                raise Timeout(f"the condition did not hold within {timeout:g} s")

    def _has_changed(self, version: int, timeout: float | None) -> bool:
        if timeout is not None and timeout <= 0:
            return False
        with suppress(TimeoutError):
            self._thread.do(lambda: asyncio.wait_for(self._view.until(lambda: self._view.version != version), timeout))
            return True
        return False
