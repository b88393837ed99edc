"""`use: clock`: the time of day, for rules and conditions."""

import asyncio
import re
from datetime import datetime

import peis

_PERIOD = re.compile(r"\s*(\d\d?)(?:[:.](\d\d))?\s*(?:-|\N{EN DASH}|to)\s*(\d\d?)(?:[:.](\d\d))?\s*")


def _hours(period: str) -> tuple[float, float] | None:
    """Return when it starts and ends, or None if it is no period."""
    if not (found := _PERIOD.fullmatch(period)):
        return None
    start_hour, start_minute, end_hour, end_minute = (int(each or 0) for each in found.groups())
    start, end = start_hour + start_minute / 60, end_hour + end_minute / 60
    if max(start, end) > 24 or max(start_minute, end_minute) > 59 or start == end:
        return None
    return start, end


class WallClock(peis.Component):
    periods: dict[str, str] = {}
    hour = peis.Output("Hour")

    def setup(self) -> None:
        self._periods = []
        for name, text in self.periods.items():
            if not (hours := _hours(text)):
                raise peis.Invalid(f'write the period "{name}" as 22:00-07:00, not "{text}"')
            self._periods.append((self.add(name, peis.Output("Flag")), *hours))

    async def run(self) -> None:
        while True:
            now = datetime.now()
            hour = now.hour + now.minute / 60 + now.second / 3600
            self.hour.put(hour)
            for output, start, end in self._periods:
                output.put(start <= hour < end if start < end else not end <= hour < start)
            await asyncio.sleep(1)
