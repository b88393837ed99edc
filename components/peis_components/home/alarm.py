"""Turns a noisy measurement into a steady alarm."""

import math
import statistics
from collections import deque
from typing import Annotated

from msgspec import Meta

import peis


class Alarm(peis.Component):
    """It goes by the median of the last few readings, and ends only well below the threshold."""

    above: float
    readings: Annotated[int, Meta(ge=1, le=10_000)] = 5
    margin: Annotated[float, Meta(ge=0)] = 0

    level = peis.Input("Quantity")
    alarm = peis.Output("Detection")

    async def run(self) -> None:
        recent: deque[float] = deque(maxlen=self.readings)
        is_on = None
        async for t in self.level:
            if not (isinstance(t.value, int | float) and math.isfinite(t.value)):
                continue  # a faulty reading must not end an alarm
            recent.append(t.value)
            threshold = self.above - self.margin * bool(is_on)
            if is_on != (is_on := len(recent) == self.readings and statistics.median(recent) > threshold):
                self.alarm.put(is_on)
