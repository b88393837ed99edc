"""When to keep the event loop awake for an answer. Waking a sleeping core takes longer than all else in a round trip.

As with Linux's halt polling, it is tried only where answers come fast, and given up where it catches none.
"""

import math

WINDOW = 200e-6  # the longest that one poll lasts
BRISK = 500e-6  # the longest exchange, from one message of ours to the next, of a conversation that is worth polling in
LEAST_PATIENCE = 4
MOST_PATIENCE = 4096


class Polling:
    """It reads no clock. Tell it of each message, and do not sleep before `until`."""

    def __init__(self) -> None:
        self.until = 0.0  # 0 while there is no poll
        self._sent = -math.inf
        self._is_answered = False
        self._streak = 0  # brisk exchanges in a row
        self._patience: float = LEAST_PATIENCE  # how many of them it takes before we poll

    def sent(self, now: float) -> None:
        if now > self._sent + BRISK:
            self._streak = 0
        elif self._is_answered:
            self._streak += 1
            if self._streak >= self._patience:
                self.until = now + WINDOW
        self._sent, self._is_answered = now, False

    def heard(self, now: float) -> None:
        self._is_answered = True
        if self.goes_on(now):
            self.until = 0.0
            if self._patience > LEAST_PATIENCE:
                self._patience *= 0.99

    def goes_on(self, now: float) -> bool:
        """A poll that runs out may have kept the very process that it waited for from a core, so the next is later."""
        if now < self.until:
            return True
        if self.until:
            self.until, self._streak = 0.0, 0
            self._patience = min(4 * self._patience, MOST_PATIENCE)
        return False
