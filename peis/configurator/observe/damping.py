"""Keeps what flaps from rewiring the ecology each time."""

import math
from collections.abc import Callable, Collection, Container, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from peis.reasons import Kind, Reason, because
from peis.runtime.backoff import STEADY, Backoff

K = TypeVar("K", bound=Hashable)

_LONGEST = 8.0
_FALL = 2.0  # how long a cost must stay down before that counts


@dataclass
class _Record:
    backoff: Backoff = field(default_factory=lambda: Backoff(_LONGEST))
    hold: float = 0.0
    until: float = -math.inf  # infinite while it is faulty


class Probation(Generic[K]):
    """What fails again soon after it was trusted must stay sound for a while, and for longer each time."""

    def __init__(self) -> None:
        self._records: dict[K, _Record] = {}
        self.next_look = math.inf

    def forget(self, is_meant: Callable[[K], bool]) -> None:
        self._records = {key: record for key, record in self._records.items() if not is_meant(key)}

    def review(self, faulty: Collection[K], relied_on: Container[K], now: float) -> dict[K, Reason]:
        """Return what is sound, and held back all the same."""
        for key in faulty:
            if key in relied_on and now >= (record := self._records.setdefault(key, _Record())).until:
                delay = record.backoff.failed(now)
                record.hold, record.until = delay if record.backoff.failures > 1 else 0, math.inf
        held = {}
        for key, record in list(self._records.items()):
            if key in faulty and now < record.until:
                record.until = math.inf
            elif record.until == math.inf:
                record.until = now + record.hold
                record.backoff.started(record.until)
            if now < record.until < math.inf:
                held[key] = because(Kind.FLAPPING, times=record.backoff.failures, seconds=record.hold)
            elif now >= record.until + STEADY:
                del self._records[key]
        self.next_look = min((self._records[key].until for key in held), default=math.inf)
        return held


class Peaks:
    """A rise in a cost counts at once, and a fall once it has lasted."""

    def __init__(self) -> None:
        # Each with the time at which it gives way, and the highest cost since it was last reached.
        self._peaks: dict[str, tuple[float, float, float]] = {}
        self._counted: dict[str, float] = {}
        self.next_look = math.inf

    def forget(self, names: Container[str]) -> None:
        self._peaks = {name: peak for name, peak in self._peaks.items() if name not in names}
        self._counted = {name: peak for name, (peak, _, _) in self._peaks.items()}

    def review(self, costs: Mapping[str, float], now: float) -> dict[str, float]:
        if self.next_look == math.inf and costs == self._counted:
            return self._counted
        peaks = {}
        for name, cost in costs.items():
            peak, until, since = self._peaks.get(name, (cost, math.inf, 0))
            if now >= until:
                peak, until, since = since, math.inf, 0
            peaks[name] = (cost, math.inf, 0.0) if cost >= peak else (peak, min(until, now + _FALL), max(since, cost))
        self._peaks = peaks
        self.next_look = min((until for _, until, _ in peaks.values()), default=math.inf)
        self._counted = {name: peak for name, (peak, _, _) in peaks.items()}
        return self._counted
