"""Which output carries which frame of tf. An output is for ever, while frames such as `object_123` come and go."""

import peis

NAMED = 200  # moving frames that get a key of their own
MOST = 1000  # fixed frames, and further moving ones at one time
_REST = 5.0  # seconds for which a key stays empty, so that those who read its last frame have let go


class FrameKeys:
    """For one topic."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._named: set[str] = set()
        self._numbered: dict[str, tuple[str, float]] = {}  # each with its key and its expiry, the earliest first

    def key(self, own: str, expiry: float | None, now: float) -> str:
        """`own` is the key that has the frame's name. A fixed frame has no expiry."""
        if own in self._named or len(self._named) < (MOST if expiry is None else NAMED):
            self._named.add(own)
            return own
        if expiry is None:
            raise peis.TooLarge(f"a robot may have {MOST} fixed frames")
        key = self._numbered.pop(own)[0] if own in self._numbered else self._free_key(now)
        self._numbered[own] = key, expiry
        return key

    def _free_key(self, now: float) -> str:
        oldest = next(iter(self._numbered), None)
        if oldest and now > self._numbered[oldest][1] + _REST:
            return self._numbered.pop(oldest)[0]
        if len(self._numbered) >= MOST:
            raise peis.TooLarge(f"a robot may have {NAMED + MOST} moving frames at one time")
        return f"{self._topic}/more/{len(self._numbered)}"
