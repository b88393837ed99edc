"""Says when the configurator looks next."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress

_QUICK = 0.002  # if a look takes in a start in no longer, the next start never waits
_STREAM = 0.025  # a start that is asked for so soon after the last was saved is one of a stream
_GATHERING = 0.1  # the longest that one puts off the next look


class Pacer:
    """No wake-up can be missed: a change after a look has begun brings another, and each look names its next moment."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._changed = asyncio.Event()
        self._pressed = asyncio.Event()
        self._is_waiting = False
        self._began = -math.inf  # the latest look
        self._has_starts = False  # that no look has taken in
        self._takes_starts = False  # the latest look does
        self._are_costly = False  # the latest that did was slow
        self._started = -math.inf  # the latest start
        self._priority = 0  # of that
        self._stream_ends = -math.inf
        self._jumped = -math.inf  # when a start last cut a gathering short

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

    def note_start(self, priority: int, asked: float) -> None:
        """Take a start that has just been saved. The next one of a stream may take the disk as long."""
        now = self._now()
        if asked < self._started + _STREAM:
            self._stream_ends = now + _STREAM + (now - asked)
            # One that is more urgent than the last does not wait, but a stream of mixed priorities is still a stream.
            if priority > self._priority and now >= self._jumped + _GATHERING:
                self._jumped = now
                self.press()
        self._has_starts, self._started, self._priority = True, now, priority

    def begin_look(self) -> None:
        self._changed.clear()
        self._pressed.clear()
        self._began = self._now()
        self._takes_starts, self._has_starts = self._has_starts, False

    async def rest(self, until: float) -> None:
        """Return when something has changed since the look began, and at the latest at the given time."""
        if self._takes_starts:
            self._are_costly = self._now() - self._began > _QUICK
        if self._changed.is_set() or until <= self._now():
            await asyncio.sleep(0)
        else:
            self._is_waiting = True
            await self._wait(self._changed, until + 0.001)
            self._is_waiting = False
        # To plan for a whole queue after each job that joins it would cost as the square of its length.
        end = min(until, self._now() + _GATHERING)
        while self._has_starts and self._are_costly and not self._pressed.is_set():
            if (moment := min(end, self._stream_ends)) <= self._now():
                break
            await self._wait(self._pressed, moment + 0.001)

    async def _wait(self, event: asyncio.Event, until: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(None if until == math.inf else until - self._now()):
                await event.wait()
