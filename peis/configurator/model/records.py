"""A provider's record of failures, and how it fades."""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct

from peis.reasons import Reason

_MOST = 100.0  # or a bad night would be held against a provider for weeks
_LEAST = 1 / 16  # at or below this, a record is forgotten

Count = Annotated[float, Meta(gt=0, le=_MOST)]


class Record(Struct, frozen=True):
    """Each failure adds 1 to a weight that fades smoothly. The times are times of day.

    What counts against the provider follows that weight up at once, and down only by halves. So its cost changes
    seldom, and a failure that raises it is followed by a whole half-life in which it does not fall.
    """

    failures: int  # since the record began
    last: float
    how: Reason  # it last failed
    weight: Count  # at its last failure
    held: Count  # what counted then, which is up to twice the weight
    format: Literal[1] = 1

    @classmethod
    def after_failure(cls, earlier: "Record | None", how: Reason, now: float, half_life: float) -> "Record":
        if earlier is None or not earlier.counted(now, half_life):
            return cls(1, now, how, 1, 1)
        weight = min(_MOST, 1 + earlier.weight * 0.5 ** (max(0, now - earlier.last) / half_life))
        return cls(earlier.failures + 1, now, how, weight, max(weight, earlier.counted(now, half_life)))

    def counted(self, now: float, half_life: float) -> float:
        """Return how many failures count now."""
        count = self.held * 0.5 ** self._halvings(now, half_life)
        return count if count > _LEAST else 0

    def next_fall(self, now: float, half_life: float) -> float:
        return self._origin(half_life) + (self._halvings(now, half_life) + 1) * half_life

    def _halvings(self, now: float, half_life: float) -> int:
        return max(0, math.floor((now - self._origin(half_life)) / half_life))

    def _origin(self, half_life: float) -> float:
        """Return when the weight would have been as much as is held."""
        return self.last - half_life * math.log2(self.held / self.weight)
