"""Holds each action and `set` of a component to its leases and its conditions, from before it starts until it ends."""

import asyncio
from collections.abc import Callable

from peis.errors import Refused
from peis.reasons import Kind
from peis.runtime.component import lifecycle
from peis.runtime.component.cancelling import cancel_gently
from peis.runtime.component.lifecycle import Facts


class Gate:
    def __init__(self) -> None:
        self._requests: dict[asyncio.Task[object], tuple[bool, asyncio.Future[None]]] = {}
        self._cancelled: set[asyncio.Task[object]] = set()

    def __len__(self) -> int:
        return len(self._requests)

    async def enter(self, is_command: bool, changed: Callable[[], None]) -> None:
        """Wait for the leases, or raise why the request may not run. `leave` must follow, whichever it is."""
        task, admitted = _current_task(), asyncio.get_running_loop().create_future()
        self._requests[task] = is_command, admitted
        changed()
        await admitted

    def leave(self) -> None:
        task = _current_task()
        del self._requests[task]
        self._cancelled.discard(task)

    def review(self, facts: Facts, now: float) -> None:
        for task, (is_command, admitted) in self._requests.items():
            refusal = lifecycle.refusal(facts, now, is_command)
            if admitted.done():
                if refusal and task not in self._cancelled and not (admitted.cancelled() or admitted.exception()):
                    self._cancelled.add(task)
                    cancel_gently(task)
            elif not refusal:
                if now >= facts.caught_up_at:
                    admitted.set_result(None)
            elif refusal.kind is not Kind.BOOKING:
                admitted.set_exception(Refused(str(refusal)))


def _current_task() -> asyncio.Task[object]:
    task = asyncio.current_task()
    assert task
    return task
