"""What an action tells its own caller while it runs."""

import asyncio
import contextvars
import inspect
import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from peis.errors import Invalid, TooLarge
from peis.runtime.member.node import Node
from peis.runtime.member.subscription import Bell
from peis.space import limits, values
from peis.space.values import Payload

_reporter: contextvars.ContextVar["Reporter | None"] = contextvars.ContextVar("reporter", default=None)


def progress(value: Any) -> None:
    """Tell the caller of the running action how far it has come. With no caller who listens, it does nothing.

    It never waits, and works in `self.blocking` too. Reports arrive in order, before the reply. After the first
    hundred, at most twenty a second are sent, and a newer one replaces one that is held back.
    """
    payload = values.encode(value)
    size = len(payload[0]) + sum(len(buffer.data) for buffer in payload[1])
    if size > limits.PROGRESS_BYTES:
        raise TooLarge(f"a report of progress takes {size:,} bytes; the limit is {limits.PROGRESS_BYTES:,}")
    if reporter := _reporter.get():
        reporter.report(payload)


def forget_reporter() -> None:
    """A task may have inherited another call's."""
    if _reporter.get():
        _reporter.set(None)


class Reporter:
    """The action's end. Enter it in the action's task. As it is left, it sends the report that was held back."""

    def __init__(self, node: Node, send: Callable[[Payload], None]) -> None:
        self._node = node
        self._send: Callable[[Payload], None] | None = send  # until the action ends
        self._thread = threading.get_ident()
        self._allowance, self._counted = float(limits.PROGRESS_BURST), node.now()
        self._held: Payload | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._from_thread: deque[Payload] = deque(maxlen=limits.PROGRESS_BURST)

    def __enter__(self) -> None:
        _reporter.set(self)

    def __exit__(self, *_: object) -> None:
        self._collect()
        self._release()
        self._send = None

    def report(self, payload: Payload) -> None:
        if not self._send:
            return
        if threading.get_ident() == self._thread:
            self._offer(payload)
            return
        self._from_thread.append(payload)
        if len(self._from_thread) == 1:
            self._node.loop.call_soon_threadsafe(self._collect)

    def _collect(self) -> None:
        for _ in range(len(self._from_thread)):
            self._offer(self._from_thread.popleft())
        if self._from_thread:
            self._node.loop.call_soon(self._collect)

    def _offer(self, payload: Payload) -> None:
        self._held = payload
        if self._timer:
            return
        now = self._node.now()
        self._allowance = min(limits.PROGRESS_BURST, self._allowance + (now - self._counted) * limits.PROGRESS_RATE) - 1
        self._counted = now
        if self._allowance >= 0:
            self._release()
        else:
            self._timer = self._node.loop.call_later(-self._allowance / limits.PROGRESS_RATE, self._release)

    def _release(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._held and self._send:
            self._send(self._held)
            self._node.poke()
        self._held = self._timer = None


class Listener:
    """The caller's end. The callback runs in the caller's own task, so `progress=peis.progress` passes reports on."""

    def __init__(self, address: str, callback: Callable[[Any], object]) -> None:
        if not callable(callback):
            raise Invalid(f"progress must be a function that takes a report, not {callback!r}")
        self._address, self._callback = address, callback
        self._unread: deque[Payload] = deque(maxlen=2 * limits.PROGRESS_BURST)
        self._bell = Bell()

    def hear(self, payload: Payload) -> None:
        self._unread.append(payload)
        self._bell.ring()

    async def follow(self, reply: asyncio.Future[Any]) -> None:
        reply.add_done_callback(lambda _: self._bell.ring())
        while self._unread or not reply.done():
            if not self._unread:
                await self._bell.wait()
                continue
            with suppress(Invalid):  # it cannot be decoded
                await self._tell(values.decode(*self._unread.popleft()))

    async def _tell(self, report: Any) -> None:
        try:
            if inspect.isawaitable(result := self._callback(report)):
                await result
        except Exception:  # a broken display is no reason to cancel a robot's move
            logging.getLogger("peis").exception("the progress callback for %s raised", self._address)
