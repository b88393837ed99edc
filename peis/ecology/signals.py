"""How our own processes run and stop."""

import asyncio
import functools
import os
import signal
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")


def _has_terminal() -> bool:
    try:
        with open("/dev/tty"):
            return True
    except OSError:
        return False


def _restore_signals() -> None:
    """A worker that `multiprocessing` forks would else hand its SIGTERM to our loop, and we would stop in its place."""
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


@functools.cache
def _keep_signals_apart() -> None:
    os.register_at_fork(after_in_child=_restore_signals)


def run_until_signal(main: Coroutine[Any, Any, T], reload: Callable[[], None] | None = None) -> T | None:
    """Run on uvloop. SIGINT, SIGTERM and SIGHUP cancel it once, so that every `finally` gets to finish.

    With `reload`, SIGHUP calls that, unless it comes from a terminal that has closed.
    """
    is_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    ends_with_terminal = bool(reload) and not is_nohup and _has_terminal()

    async def guarded() -> T | None:
        task = asyncio.ensure_future(main)
        stopping = False

        def stop() -> None:
            nonlocal stopping
            stopping = stopping or task.cancel()

        def hang_up() -> None:
            if reload and (not ends_with_terminal or _has_terminal()):
                reload()
            else:
                stop()

        loop = asyncio.get_running_loop()
        for each in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(each, stop)
        if reload or not is_nohup:
            loop.add_signal_handler(signal.SIGHUP, hang_up)
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    _keep_signals_apart()
    return uvloop.run(guarded())
