"""How long to leave something alone after it fails."""

FIRST = 0.5
LONGEST = 30.0
STEADY = 10.0  # a run this long wipes the slate
TO_FOLLOW = 5.0  # for a device to show what it was sent
_SLOWEST_COMMAND = 60.0


def count(failures: int, lasted: float) -> int:
    """Count one more failure in a row, after a run that lasted so many seconds."""
    return 1 if lasted >= STEADY else failures + 1


def delay(failures: int, longest: float = LONGEST) -> float:
    return min(longest, FIRST * 2.0 ** min(failures - 1, 20))


def after_command(earlier_tries: int, was_sent: bool) -> float:
    """Return the seconds until a command is repeated. One that never left is tried again sooner."""
    return min(_SLOWEST_COMMAND, (TO_FOLLOW if was_sent else 1.0) * 2.0 ** min(earlier_tries, 20))


class Backoff:
    def __init__(self, longest: float = LONGEST) -> None:
        self._longest = longest
        self.failures = 0
        self._started = 0.0

    def started(self, now: float) -> None:
        self._started = now

    def failed(self, now: float) -> float:
        """Return the seconds to wait."""
        self.failures = count(self.failures, now - self._started)
        return delay(self.failures, self._longest)
