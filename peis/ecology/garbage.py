"""Keeps a daemon's pauses for garbage collection short, since one that is silent for two seconds counts as lost.

A full collection visits every object, which takes over a second in a bridge with thousands of devices. So what survives
a slow one is frozen, and later collections pass it by. A small daemon never freezes anything.
"""

import gc
import sys
import time

_SLOW = 0.1  # seconds of processor time
_GROWING = 600.0  # for so long after the first freeze, growth is taken to be a start and not a leak
_FULL = 2
_YOUNG = 10_000  # new objects between two collections
_MANY, _OBJECTS_EACH = 200, 300  # components, and about what each one adds as it starts


class Freezer:
    """Frozen objects that become garbage stay. So once the heap has doubled, all are looked at again."""

    def __init__(self, lasting: int = 0) -> None:
        """So many objects are about to be made that will last. Each of those is visited once, and then frozen."""
        self._lasting = lasting
        self._began = 0.0
        self._grown_by: float | None = None
        self._usual = 0

    def __call__(self, phase: str, details: dict[str, int]) -> None:
        if phase == "stop" and self._lasting > 0:
            self._lasting -= _YOUNG
            if self._lasting > 0:
                gc.freeze()  # to count the heap each time would take longer than the collections
            else:
                self.freeze(time.monotonic())
        if details["generation"] != _FULL:
            return
        if phase == "start":
            self._began = time.thread_time()
        elif time.thread_time() - self._began > _SLOW:
            self.freeze(time.monotonic())

    def freeze(self, now: float) -> None:
        gc.freeze()
        if self._grown_by is None:
            self._grown_by = now + _GROWING
        if now < self._grown_by:
            self._usual = sys.getallocatedblocks()
        elif sys.getallocatedblocks() > 2 * self._usual:
            gc.unfreeze()
            self._grown_by = None


def keep_pauses_short(components: int = 0) -> None:
    # At the usual pace, a bridge that takes in 1,000 devices spends a fifth of its time on young objects.
    # Full collections come often, so that little piles up between two.
    gc.set_threshold(_YOUNG, 10, 1)
    gc.callbacks.append(Freezer(components * _OBJECTS_EACH if components >= _MANY else 0))
