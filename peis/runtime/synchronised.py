"""Pairs the values of several inputs by when they were measured."""

import asyncio
import bisect
import math
from collections.abc import AsyncIterator
from typing import Any

from peis.errors import Invalid
from peis.runtime.component.inlets import Inlet
from peis.runtime.member.subscription import Subscription, Tuple
from peis.space.limits import MIB

_KEPT, _KEPT_BYTES = 1000, 64 * MIB  # of each input's values, while they wait for the others
_PER_ROUND = 100
_ROUNDING = 1e-6


def synchronised(*inputs: Inlet | Subscription, within: float = 0.05) -> AsyncIterator[tuple[Tuple, ...]]:
    """Yield one tuple from each input, whenever there are some whose ages differ by at most `within` seconds.

    Each tuple is yielded at most once, with its nearest partners. One that finds none is left out.
    It reads the inputs, so do not iterate over them elsewhere. Subscriptions that you have entered work too.
    The sources of one `Inputs`, or of one pattern, count as one input.
    """
    if len({*map(id, inputs)}) < max(2, len(inputs)) or not all(isinstance(i, Inlet | Subscription) for i in inputs):
        raise Invalid("synchronised takes two or more different inputs or subscriptions")
    if not (isinstance(within, int | float) and 0 <= within < math.inf):
        raise Invalid(f"within must be a number of seconds, from 0 up, not {within!r}")
    return _matches([_Queue(each) for each in inputs], within + _ROUNDING)


def _stamp(update: Tuple) -> float:
    return update._record.written


class _Queue:
    """One input's values that have no partners yet, oldest first."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.values: list[Tuple] = []
        self._bytes = 0
        self._max_age = math.inf if isinstance(source, Subscription) else source.port.max_age or math.inf
        self._spent_until = -math.inf

    def fill(self) -> None:
        for _ in range(_PER_ROUND):
            if not self.source.peek():
                return
            update = self.source.take()
            if update and (update.is_state or update.is_event) and _stamp(update) >= self._spent_until:
                bisect.insort(self.values, update, key=_stamp)
                self._bytes += _weight(update)
                while len(self.values) > _KEPT or (self._bytes > _KEPT_BYTES and len(self.values) > 1):
                    self.pop()

    def pop(self) -> Tuple:
        self._bytes -= _weight(self.values[0])
        return self.values.pop(0)

    def drop_before(self, stamp: float) -> None:
        while self.values and (_stamp(self.values[0]) < stamp or self.values[0].age > self._max_age):
            self.pop()

    def pop_nearest(self, moment: float, latest: float) -> Tuple:
        chosen = self.pop()
        while self.values and _stamp(self.values[0]) <= latest:
            if abs(_stamp(self.values[0]) - moment) >= abs(_stamp(chosen) - moment) - _ROUNDING:
                break
            chosen = self.pop()
        # A better partner that is still on its way must not go to the next set, or all later sets would be one off.
        self._spent_until = max(_stamp(chosen), 2 * moment - _stamp(chosen)) - _ROUNDING
        return chosen


def _weight(update: Tuple) -> int:
    record = update._record
    return len(record.data) + sum(len(buffer.data) for buffer in record.buffers)


def _match(queues: list[_Queue], within: float) -> tuple[Tuple, ...] | None:
    """Take the earliest set there is. No set can be earlier than the latest of the queues' first values."""
    moment = -math.inf
    while True:
        for queue in queues:
            queue.drop_before(moment - within)
        if not all(queue.values for queue in queues):
            return None
        earlier, moment = moment, max(_stamp(queue.values[0]) for queue in queues)
        if moment == earlier:
            break
    # A nearer value may lie after that moment, as far as the earliest of the others allows.
    stamps = [_stamp(queue.values[0]) for queue in queues]
    chosen = []
    for index, queue in enumerate(queues):
        chosen.append(queue.pop_nearest(moment, min(stamps[:index] + stamps[index + 1 :]) + within))
        stamps[index] = _stamp(chosen[-1])
    return tuple(chosen)


async def _matches(queues: list[_Queue], within: float) -> AsyncIterator[tuple[Tuple, ...]]:
    sources = [queue.source for queue in queues]
    while not any(isinstance(each, Subscription) and each.has_ended() for each in sources):
        for queue in queues:
            queue.fill()
        while found := _match(queues, within):
            yield found
        if not any(each.peek() or (isinstance(each, Subscription) and each.has_ended()) for each in sources):
            bells = [(each.bell if isinstance(each, Subscription) else each._bell).wait() for each in sources]
            try:
                await asyncio.wait(bells, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for bell in bells:
                    bell.cancel()
