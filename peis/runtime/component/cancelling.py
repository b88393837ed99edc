"""Cancels a component without cutting short the cleanup that stops its actuator."""

import asyncio
import gc
from typing import Any

CLEANUP = 1.0  # the longest that cancelling waits for something that is under way


def cancel_gently(task: "asyncio.Task[Any]") -> None:
    """One fault often both makes `run` raise and gets it released; its `finally` may then already be running."""
    loop = task.get_loop()
    deadline = loop.time() + CLEANUP

    def attempt() -> None:
        if not task.done() and loop.time() < deadline and _is_handling_an_error(task.get_coro()):
            loop.call_later(0.005, attempt)
        else:
            task.cancel()

    attempt()


def _is_handling_an_error(coroutine: Any) -> bool:
    # Python has no attribute for this, but the error being handled is the last thing that a coroutine refers to.
    while hasattr(coroutine, "cr_await"):
        if isinstance(gc.get_referents(coroutine)[-1], Exception):
            return True
        coroutine = coroutine.cr_await
    return False
