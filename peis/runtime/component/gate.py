"""Holds each action and `set` of a component to its leases and its conditions, from before it starts until it ends."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from peis.errors import OutcomeUnknown, Refused
from peis.reasons import Kind, Reason
from peis.runtime.component import lifecycle
from peis.runtime.component.cancelling import cancel_gently
from peis.runtime.component.lifecycle import Facts


@dataclass(eq=False)
class _Request:
    task: asyncio.Task[object]
    is_command: bool
    wording: Callable[[Reason], Reason]  # of a condition that fails
    verdict: asyncio.Future[None]
    is_admitted: bool = False
    cancelled_for: Reason | None = None


class Gate:
    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._requests: list[_Request] = []

    @property
    def admitted(self) -> int:
        return sum(each.is_admitted for each in self._requests)

    @property
    def waiting(self) -> int:
        return len(self._requests) - self.admitted

    @asynccontextmanager
    async def passage(self, is_command: bool, wording: Callable[[Reason], Reason]) -> AsyncIterator[None]:
        """Wait for the leases, or raise why the request may not run. The body is cancelled if it may not go on."""
        task = asyncio.current_task()
        assert task
        request = _Request(task, is_command, wording, asyncio.get_running_loop().create_future())
        self._requests.append(request)
        try:
            self._changed()
            await request.verdict
            yield
        except asyncio.CancelledError:
            if request.cancelled_for and not task.uncancel():
                raise OutcomeUnknown(f"it was cancelled midway: {request.cancelled_for}") from None
            raise
        finally:
            self._requests.remove(request)
            self._changed()

    def review(self, facts: Facts, now: float) -> None:
        # Requests that keep overlapping must not keep a task from the resource for ever.
        crowding = facts.claim if facts.admitted and not facts.insists else None
        for request in self._requests:
            refusal = lifecycle.refusal(facts, now, request.is_command)
            if refusal and refusal is facts.interlock:
                refusal = request.wording(refusal)
            if request.is_admitted:
                if refusal and not request.cancelled_for:
                    request.cancelled_for = refusal
                    cancel_gently(request.task)
            elif request.verdict.done() or (refusal and refusal.kind is Kind.BOOKING):
                continue
            elif refusal or crowding:
                request.verdict.set_exception(Refused(str(refusal or crowding)))
            elif now >= facts.caught_up_at:
                request.is_admitted = True
                request.verdict.set_result(None)
