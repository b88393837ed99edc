"""Bounds on how far a peer's monotonic clock is ahead of ours, from the times that batches carry."""

import math

from peis.space import limits

_PERIOD = 2.0  # samples count for one or two of these


class PeerClock:
    """A batch can only be late, so each gives a lower bound. The peer's own lower bound is our upper one."""

    def __init__(self) -> None:
        self.least: float | None = None
        self.most = 0.0
        self.round_trip = 0.0  # the shortest of late, which is all that keeps the two bounds apart
        self._is_ours = False
        self._recent = self._earlier = -math.inf
        self._since = self._sampled = -math.inf

    def sample(self, sent: float, their_least: float | None, now: float) -> None:
        if self._is_ours:
            return
        if now - self._since >= _PERIOD:
            self._earlier = self._recent if now - self._since < 2 * _PERIOD else -math.inf
            self._recent, self._since = -math.inf, now
        if their_least is not None and self.least is not None and self.least > -their_least:
            self._recent = self._earlier = -math.inf  # the bounds cross, so a clock has jumped
        drift = limits.DRIFT * min(now - self._sampled, 2 * _PERIOD)
        self._earlier -= drift
        self._recent = max(self._recent - drift, sent - now)
        self._sampled = now
        self.least = least = max(self._recent, self._earlier)
        self.most = least if their_least is None else max(least, -their_least)
        self.round_trip = self.most - least

    def take_for_ours(self) -> bool:
        """A peer on this machine has our very clock, unless the bounds say otherwise, and then needs no samples."""
        if not self._is_ours and self.least is not None and self.least <= 0 <= self.most:
            self._is_ours, self.least, self.most = True, 0.0, 0.0
        return self._is_ours

    def theirs(self, moment: float, now: float) -> float:
        """Convert a moment of ours, erring early."""
        assert self.least is not None
        if self._is_ours:
            return moment
        return moment + self.least - limits.DRIFT * (max(moment, now) - self._sampled)
