"""How our own processes run and stop."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")


def run_until_signal(main: Coroutine[Any, Any, T]) -> T | None:
    """Run on uvloop. SIGINT, SIGTERM and SIGHUP cancel it once, so that every `finally` gets to finish."""

    async def guarded() -> T | None:
        task = asyncio.ensure_future(main)
        stopping = False

        def stop() -> None:
            nonlocal stopping
            stopping = stopping or task.cancel()

        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN:  # respect nohup
                asyncio.get_running_loop().add_signal_handler(each, stop)
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    return uvloop.run(guarded())
