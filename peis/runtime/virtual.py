"""An event loop whose clock jumps to the next timer, and whose ecologies have no sockets and no disk."""

import asyncio
import math
import selectors
import threading
from collections.abc import Callable, Coroutine
from random import Random
from typing import Any, TypeVar, cast

import time_machine

from peis.runtime.member.disk import Memory
from peis.runtime.member.node import Node

T = TypeVar("T")

_thread = threading.local()  # `is_ours` in the loop's thread, and in those that do its work


class _Clock(selectors.DefaultSelector):
    """Where a real loop would sleep, this one jumps, unless a thread is still working."""

    now = 0.0
    threads = 0
    traveller: Any = None  # which moves the time of day

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        events = super().select(None if timeout is None or (self.threads and timeout) else 0)
        if not events and not self.threads:
            self.now += timeout or 0
            if timeout and self.traveller:
                self.traveller.shift(timeout)
        return events


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._clock = _Clock()
        super().__init__(self._clock)
        self._clock_resolution = 1e-6  # coarse enough to survive rounding after virtual days

    def time(self) -> float:
        return self._clock.now

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        future = super().run_in_executor(executor, _as_ours, func, *args)
        self._clock.threads += 1
        future.add_done_callback(self._thread_done)
        return future

    def _thread_done(self, _: object) -> None:
        self._clock.threads -= 1

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        # With no timeout, which this clock would reach at once.
        await super().shutdown_default_executor()

    def set_time_of_day(self, moment: float) -> None:
        self._clock.traveller.move_to(moment)

    def create_peis_node(self, ecology: str) -> Node:
        node = Node(ecology, Random(0), self.time, Memory())
        node.clock_check = math.inf
        return node


def _as_ours(function: Callable[..., T], *args: Any) -> T:
    _thread.is_ours = True
    return function(*args)


def _spare_other_threads(traveller: Any) -> None:
    """A library's own thread may hand a deadline to C code, as gRPC's does, and would hang if that were long past."""
    virtual, real = traveller.time_ns, time_machine.escape_hatch.time.time_ns
    traveller.time_ns = lambda: virtual() if hasattr(_thread, "is_ours") else real()


def run_virtually(main: Coroutine[Any, Any, T], time_of_day: float) -> T:
    with time_machine.travel(time_of_day, tick=False) as traveller, asyncio.Runner(loop_factory=VirtualLoop) as runner:
        cast(VirtualLoop, runner.get_loop())._clock.traveller = traveller
        _thread.is_ours = True
        _spare_other_threads(traveller)
        return runner.run(main)
