"""One tuple's plot: its history, and after that what the tab has seen itself."""

import asyncio
import math
import time
from typing import Any, NamedTuple

from peis.console.access.visitor import Visitor
from peis.console.past.answers import history_of
from peis.console.past.slider import SPANS
from peis.console.widgets import Lookup, Tab
from peis.history.values.plots import Point
from peis.reasons import duration

_POINTS = 180
_WIDTH, _TOP, _BOTTOM = 360, 18, 106  # as in closeup.js
_SHORTEST = 10  # seconds


class _Step(NamedTuple):
    start: float
    end: float
    low: float
    mean: float
    high: float


class Plot:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._span = "hour"
        self._points = Lookup(tab, self._read, period=5)

    def choose(self, span: object) -> None:
        if isinstance(span, str) and span in SPANS:
            self._span = span
            self._tab.wake()

    async def _read(self, address: str, span: str, at: float | None) -> list[Point]:
        until = at or time.time()
        return await asyncio.to_thread(_points, self._tab.desk.me, address, until - SPANS[span], until)

    def facts(self, address: str, seen: list[tuple[float, float]]) -> dict[str, Any] | None:
        """`seen` has seconds from now, and numbers."""
        at = self._tab.place.at
        now, points = at or time.time(), self._points.get(address, self._span, at) or []
        length = points[1].time - points[0].time if len(points) > 1 else 0
        steps = [
            _Step(each.time, each.time + length, each.min, each.mean, each.max)
            for each in points
            if each.min is not None and each.mean is not None and each.max is not None
        ]
        has_history, begin = bool(steps), steps[-1].end if steps else now - SPANS[self._span]
        ends = [now + ago for ago, _ in seen[1:]] + [now]
        for (ago, number), end in zip(seen, ends, strict=False) if at is None else ():
            if end > begin:
                steps.append(_Step(max(begin, now + ago), end, number, number, number))
        if not has_history and len(steps) < 2:
            return None
        spans = list(SPANS) if has_history or self._span != "hour" else []
        return _drawn(steps, now) | {"spans": spans, "span": self._span, "end": "now" if at is None else "then"}


def _points(me: Visitor, address: str, since: float, until: float) -> list[Point]:
    with history_of(me) as history:
        return history.plots(address, since, until, _POINTS).get(address, [])


def _drawn(steps: list[_Step], now: float) -> dict[str, Any]:
    low, high = min(each.low for each in steps), max(each.high for each in steps)
    seconds = max(_SHORTEST, now - steps[0].start)

    def x(time: float) -> str:
        return f"{min(_WIDTH, _WIDTH * (1 - (now - time) / seconds)):.1f}"

    def y(number: float) -> str:
        share = (number / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0.5  # halved, against overflow
        return f"{_BOTTOM - share * (_BOTTOM - _TOP):.1f}"

    line, band, reached = [], [], -math.inf
    for each in steps:
        # A value holds until the next one comes, so the line is drawn in steps. It breaks where nothing is known.
        line.append(f"V{y(each.mean)}" if each.start - reached < 0.01 else f"M{x(each.start)},{y(each.mean)}")
        line.append(f"H{x(each.end)}")
        reached = each.end
        if each.high > each.low:
            band.append(f"M{x(each.start)},{y(each.low)}H{x(each.end)}V{y(each.high)}H{x(each.start)}z")
    bottom, top = labels(low, high)
    return {"line": "".join(line), "band": "".join(band), "low": bottom, "high": top, "start": duration(seconds)}


def labels(low: float, high: float) -> tuple[str, str]:
    """Spell an axis' ends with as many digits as it takes to be right to a twentieth of its length."""
    tolerance = (high / 2 - low / 2) / 10 or abs(low) * 1e-6
    for digits in range(3, 18):
        rounded = [float(f"{each:.{digits}g}") for each in (low, high)]
        if all(abs(one - other) <= tolerance for one, other in zip(rounded, (low, high), strict=True)):
            break
    bottom, top = (repr(each).removesuffix(".0") for each in rounded)
    return bottom, top
