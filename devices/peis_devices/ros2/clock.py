"""The robot's time, from which its messages get their ages and ours their stamps. It has no I/O."""

from collections import deque

_WINDOW = 10.0  # seconds over which the quickest message shows how far its sender's clock is from ours
_OWN_CLOCK = 3600.0  # a stamp this long before it was sent is from another clock, such as a microcontroller's
_IN_STEP = 0.05
_SOURCES = 4000  # more than a bridge has outputs. Frames of tf come and go.


class _Lead:
    """How far a clock is ahead of ours: the most by which a recent message was sent after it arrived."""

    def __init__(self) -> None:
        self._candidates: deque[tuple[float, float]] = deque()  # with falling leads

    def note(self, lead: float, now: float) -> None:
        while self._candidates and self._candidates[-1][1] <= lead:
            self._candidates.pop()
        self._candidates.append((now, lead))
        while abs(now - self._candidates[0][0]) > _WINDOW:
            self._candidates.popleft()

    @property
    def seconds(self) -> float:
        return self._candidates[0][1]


class RosClock:
    """Every `now` is this computer's time of day."""

    def __init__(self, use_sim_time: bool | None) -> None:
        self.simulated: float | None = None  # the last time on /clock
        self._use_sim_time = use_sim_time
        self._leads: dict[str, _Lead] = {}
        self._reference: _Lead | None = None  # the base's or, failing that, some sensor's
        self._is_on_simulated_time = True  # if there is any
        self._has_base = False

    @property
    def lead(self) -> float:
        seconds = self._reference.seconds if self._reference else 0
        return seconds if abs(seconds) > _IN_STEP else 0

    def time(self, now: float) -> float:
        """Return what the robot's clock shows."""
        return self.simulated if self.simulated is not None and self._is_on_simulated_time else now + self.lead

    def age(self, source: str, stamp: float, sent: float, now: float, is_latched: bool = False) -> float:
        """Return the age of a measurement. `sent` is the time of day at which its sender's computer sent it."""
        if self._follows_simulation(stamp, sent):
            return max(0, (self.simulated or 0) - stamp)
        if not 0 <= sent - stamp < _OWN_CLOCK:
            sent = stamp
        is_first = source not in self._leads
        lead = self._leads[source] = _Lead() if is_first else self._leads.pop(source)
        if len(self._leads) > _SOURCES:
            del self._leads[next(iter(self._leads))]  # the one that has been silent longest
        lead.note(sent - now, now)
        # A latched message may have been waiting for us, and then says nothing of its sender's clock.
        return max(0, now + (self.lead if is_first and is_latched and sent != stamp else lead.seconds) - stamp)

    def set_by(self, source: str, stamp: float, sent: float, is_base: bool) -> None:
        """Stamp by the clock of a source whose `age` was just asked for. The base, which reads ours, counts most."""
        if is_base or not self._has_base:
            self._has_base = is_base
            self._is_on_simulated_time = self._follows_simulation(stamp, sent)
            self._reference = self._leads.get(source)

    def _follows_simulation(self, stamp: float, sent: float) -> bool:
        """Unless told, go by the stamps: someone may be playing a bag, with its /clock, beside a real robot."""
        if self.simulated is None:
            return False
        return bool(self._use_sim_time) or abs(self.simulated - stamp) < abs(sent - stamp)
