"""When to keep the event loop awake for an answer. Waking a sleeping core takes longer than all else in a round trip.

As with Linux's halt polling, it is tried only where answers come fast, and given up where it does not catch them.
"""

import math

WINDOW = 400e-6  # the longest that one poll lasts
BRISK = 700e-6  # the longest exchange, from one message of ours to the next, in a conversation that is worth a poll
STREAK = 4  # such exchanges in a row show one
LEAST_REST, MOST_REST = 2, 1024  # chances to poll that are passed up after a failure
# The longest that polls keep a core from a thread that waits for it. Were it shorter, two polls in a row could give
# way to the very process that they wait for, and seem to pay.
HOLD = BRISK + WINDOW
_FORGIVENESS = 0.98  # so that it takes some 35 catches to make up for one failure


class Polling:
    """It reads no clock. Tell it of each message, and while `goes_on`, ask that again on each turn of the loop."""

    def __init__(self) -> None:
        self._until = 0.0  # 0 while there is no poll
        self._turns = 0
        self._sent = self._gave_way = -math.inf
        self._is_answered = False
        self._streak = 0  # brisk exchanges in a row
        self._rest = 0  # chances that are still to be passed up
        self._next_rest: float = LEAST_REST

    def sent(self, now: float) -> bool:
        """Return whether to poll for an answer."""
        if now > self._sent + BRISK:
            self._streak = 0
        elif self._is_answered:
            self._streak += 1
            if self._rest:
                self._rest -= 1
            elif self._streak >= STREAK:
                self._until, self._turns = now + WINDOW, 0
        self._sent, self._is_answered = now, False
        return now < self._until

    def heard(self, now: float) -> None:
        self._is_answered = True
        if not self._until:
            return
        # An answer that is there at the first look comes from a process that ran in our place, on our core.
        if now < self._until and self._turns > 1:
            self._until = 0.0
            self._next_rest = max(LEAST_REST, self._next_rest * _FORGIVENESS)
        else:
            self._fail()

    def goes_on(self, now: float) -> bool:
        if now < self._until:
            self._turns += 1
            return True
        if self._until:
            self._fail()
        return False

    def gives_way(self, now: float) -> bool:
        """Return whether to offer the core to others on this turn."""
        if is_due := now > self._gave_way + HOLD:
            self._gave_way = now
        return is_due

    def _fail(self) -> None:
        """It may have kept the very process that it waited for from a core, so the next try comes later."""
        self._until, self._rest = 0.0, int(self._next_rest)
        self._next_rest = min(2 * self._next_rest, MOST_REST)
