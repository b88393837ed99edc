"""How long to leave something alone after it fails."""

FIRST = 0.5
LONGEST = 30.0
STEADY = 10.0  # a run this long wipes the slate


class Backoff:
    def __init__(self, longest: float = LONGEST) -> None:
        self._longest = longest
        self.failures = 0
        self._started = 0.0

    def started(self, now: float) -> None:
        self._started = now

    def failed(self, now: float) -> float:
        """Return the seconds to wait."""
        self.failures = 1 if now - self._started >= STEADY else self.failures + 1
        return min(self._longest, FIRST * 2.0 ** min(self.failures - 1, 20))
