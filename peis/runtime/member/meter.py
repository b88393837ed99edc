"""How many values a second come over each link of this process."""

from collections import deque
from collections.abc import Iterable

from peis.space.reader import Reader

_LOOKS = 30
_ENOUGH = 8  # values to judge by: a fast link is measured over its last second, and a slow one over longer


class Meter:
    def __init__(self) -> None:
        self._looks: dict[int, deque[tuple[float, int]]] = {}

    def rates(self, readers: Iterable[Reader], now: float) -> dict[str, float]:
        rates, earlier, self._looks = {}, self._looks, {}
        for reader in (each for each in readers if each.label):
            looks = self._looks[reader.id] = earlier.get(reader.id) or deque(maxlen=_LOOKS)
            if looks:
                then, count = next((each for each in reversed(looks) if reader.arrivals - each[1] >= _ENOUGH), looks[0])
                rates[reader.label] = float(f"{(reader.arrivals - count) / (now - then):.2g}")
            looks.append((now, reader.arrivals))
        return rates
