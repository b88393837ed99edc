"""Turns wheel encoders' totals into travel. Totals are reset, wrap around, and begin again when a driver restarts."""

_TOP_SPEED = 3.0  # of a wheel, in metres a second
_JITTER = 0.05  # seconds by which a reading's time may be off
_COASTING = 0.5  # seconds for which a wheel can be taken to have kept its speed
_NOTHING = 0.005  # metres
_SURPRISE = 0.02  # metres by which a step differs from the one before

Pair = tuple[float, float]  # left and right


class Encoders:
    def __init__(self) -> None:
        self._totals: Pair | None = None
        self._speeds = 0.0, 0.0

    def travel(self, totals: Pair, seconds: float, has_restarted: bool = False) -> Pair:
        """Return how far each wheel went in the seconds since the last reading."""
        before, self._totals = self._totals, totals
        if before is None:
            return 0.0, 0.0
        steps = totals[0] - before[0], totals[1] - before[1]
        coasting = seconds if seconds <= _COASTING else 0
        expected = self._speeds[0] * coasting, self._speeds[1] * coasting
        is_too_far = max(map(abs, steps)) > _TOP_SPEED * (seconds + _JITTER)
        is_surprise = max(abs(steps[0] - expected[0]), abs(steps[1] - expected[1])) > _SURPRISE
        if has_restarted or is_too_far or (is_surprise and self._have_just_begun(totals, seconds)):
            self._speeds = 0.0, 0.0  # it coasts for one step only, as the fault may have stopped the wheels
            return expected
        span = max(seconds, _JITTER / 5)
        self._speeds = steps[0] / span, steps[1] / span
        return steps

    def _have_just_begun(self, totals: Pair, seconds: float) -> bool:
        """Tell whether both totals are no more than the wheels would have gone from zero."""
        pairs = zip(totals, self._speeds, strict=True)
        return all(abs(total) <= _NOTHING + abs(speed) * min(seconds, _COASTING) for total, speed in pairs)
