"""The time slider: it turns a tab to a past moment, and marks failures, repairs and commands."""

import asyncio
import math
import time

from peis.console import place
from peis.console.past import incidents
from peis.console.past.incidents import Incident
from peis.console.past.moment import Moment, PastOverview, moment
from peis.console.widgets import STATIC, Drawing, Lookup, Tab

SPANS = {"10 minutes": 600, "hour": 3600, "day": 86400, "week": 7 * 86400, "month": 31 * 86400, "year": 366 * 86400}

_WRITTEN = 1.0  # seconds after which the files hold all that happened


class _Slider(Drawing, component=STATIC / "slider.js"):
    pass


class Slider:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._me = tab, tab.desk.me
        self.overview = PastOverview(self._me, tab.desk.overview)
        self._span = "day"
        self._moment = Lookup(tab, self._read_moment, period=math.inf)
        self._marks = Lookup(tab, self._read_marks, period=3)
        self._element = _Slider()
        self._element.on("turn", lambda event: tab.adjust(at=place.moment(event.args)), throttle=0.1)
        self._element.on("span", lambda event: self._choose(event.args)).on("leave", lambda: tab.go(at=None))

    def _choose(self, span: object) -> None:
        if isinstance(span, str) and span in SPANS:
            self._span = span
            self._tab.wake()

    async def _read_moment(self, at: float) -> Moment:
        await asyncio.sleep(min(_WRITTEN, max(0, at + _WRITTEN - time.time())))
        return await asyncio.to_thread(moment, self._me, min(at, time.time() - _WRITTEN / 2))

    async def _read_marks(self, span: str) -> tuple[float, float, list[Incident]]:
        until = time.time()
        since, marks = await asyncio.to_thread(incidents.marks, self._me, until - SPANS[span], until)
        return since, until, marks

    def refresh(self) -> bool:
        """Return whether the tab's overview has anything to show yet."""
        if (at := self._tab.place.at) is None:
            self._element.show(at=None)
            return True
        if at < time.time() - SPANS[self._span] - 60:  # as from a link
            self._span = next((name for name, seconds in SPANS.items() if at >= time.time() - seconds), "year")
        is_there = self._moment.get(at) is not None
        if self._moment.latest:
            self.overview.turn_to(self._moment.latest)
        self._marks.get(self._span)
        since, until, marks = self._marks.latest or (at - 1, at, [])
        self._element.show(
            at=at,
            since=since,
            until=until,
            marks=[each._asdict() for each in marks],
            spans=list(SPANS),
            span=self._span,
            busy=not (is_there or self._moment.problem),
            caveat=self._moment.problem or self.overview.moment.caveat,
        )
        return self._moment.latest is not None
