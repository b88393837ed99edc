"""Says when the configurator looks next."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress

_QUICK = 0.002  # after a look that takes no longer, the next never waits
_STREAM = 0.025  # starts that come closer together than this are a stream
_GATHERING = 0.1  # the longest that one puts off the next look


class Pacer:
    """No wake-up can be missed: a change after a look has begun brings another, and each look names its next moment."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._changed = asyncio.Event()
        self._pressed = asyncio.Event()
        self._is_waiting = False
        self._began = 0.0
        self._has_starts = False  # since the look began, or since we last asked
        self._priority = 0  # of the latest start
        self._jumped = -math.inf  # when one last cut a gathering short

    @property
    def is_looking(self) -> bool:
        """Tell whether a look is under way, or about to be."""
        return self._changed.is_set() or not self._is_waiting

    def note_change(self) -> None:
        self._changed.set()

    def press(self) -> None:
        """Something has changed that must not wait for a stream of starts to end."""
        self._pressed.set()
        self._changed.set()

    def note_start(self, priority: int) -> None:
        """One that is more urgent than the last does not wait, but a stream of mixed priorities is still a stream."""
        if priority > self._priority and self._now() >= self._jumped + _GATHERING:
            self._jumped = self._now()
            self._pressed.set()
        self._has_starts, self._priority = True, priority

    def begin_look(self) -> None:
        self._changed.clear()
        self._pressed.clear()
        self._began, self._has_starts = self._now(), False

    async def rest(self, until: float) -> None:
        """Return when something has changed since the look began, and at the latest at the given time."""
        if self._now() - self._began > _QUICK:
            await self._gather_starts(min(self._now() + _GATHERING, until))
        seconds = until - self._now()
        if seconds <= 0 or self._changed.is_set():
            await asyncio.sleep(0)
            return
        self._is_waiting = True
        with suppress(TimeoutError):
            async with asyncio.timeout(None if seconds == math.inf else seconds + 0.001):
                await self._changed.wait()
        self._is_waiting = False

    async def _gather_starts(self, end: float) -> None:
        """To plan for a whole queue after each job that joins it would cost as the square of its length."""
        while self._has_starts and (left := end - self._now()) > 0:
            self._has_starts = False
            with suppress(TimeoutError):
                async with asyncio.timeout(min(_STREAM, left)):
                    await self._pressed.wait()
                    return
