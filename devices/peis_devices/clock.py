"""`use: clock`: the time of day, for rules and conditions."""

import asyncio
import re
from datetime import datetime

import peis

_PERIOD = re.compile(r"\s*(\d\d?)(?:[:.](\d\d))?\s*(?:-|\N{EN DASH}|to)\s*(\d\d?)(?:[:.](\d\d))?\s*")


class Clock(peis.Component):
    periods: dict[str, str] = {}
    hour = peis.Output("Hour")

    def setup(self) -> None:
        self._periods = []
        for name, text in self.periods.items():
            parts = [int(each or 0) for each in found.groups()] if (found := _PERIOD.fullmatch(text)) else [99] * 4
            start, end = parts[0] + parts[1] / 60, parts[2] + parts[3] / 60
            if max(start, end) > 24 or max(parts[1::2]) > 59 or start == end:
                raise peis.Invalid(f'write the period "{name}" as 22:00-07:00, not "{text}"')
            self._periods.append((self.add(name, peis.Output("Flag")), start, end))

    async def run(self) -> None:
        while True:
            now = datetime.now()
            self.hour.put(hour := now.hour + now.minute / 60 + now.second / 3600)
            for output, start, end in self._periods:
                output.put(start <= hour < end if start < end else not end <= hour < start)
            await asyncio.sleep(1)
