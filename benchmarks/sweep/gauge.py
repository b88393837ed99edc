"""The speed of one core from moment to moment, which on a virtual machine varies by two times within seconds."""

import bisect
import statistics
import time
from multiprocessing.process import BaseProcess

_PERIOD = 0.005


class Gauge:
    """Times the same small piece of work again and again, on the core where a case runs."""

    def __init__(self) -> None:
        self._moments: list[float] = []
        self._speeds: list[float] = []

    def follow(self, process: BaseProcess, patience: float) -> None:
        """Return when the process has ended, or after so many seconds."""
        end = time.monotonic() + patience
        while process.is_alive() and time.monotonic() < end:
            _piece()  # which only fills the caches
            self._speeds.append(1 / _piece())
            self._moments.append(time.monotonic())
            time.sleep(_PERIOD)

    def speed(self, began: float, ended: float) -> float:
        """Return the speed between two moments, as a multiple of the mean of all that were timed."""
        first, last = bisect.bisect(self._moments, began), bisect.bisect(self._moments, ended)
        return statistics.fmean(self._speeds[max(0, first - 1) : last + 1]) / statistics.fmean(self._speeds)


def _piece() -> float:
    began = time.thread_time()
    sorted({str(number): [number, (number, number)] for number in range(500)}.items(), key=lambda item: item[1][0])
    return time.thread_time() - began
