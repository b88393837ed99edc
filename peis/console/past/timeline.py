"""Failures and repairs, the latest first."""

import asyncio
import math
import time

from peis.console.past import incidents
from peis.console.past.incidents import Incident
from peis.console.widgets import STATIC, Drawing, Lookup, Tab
from peis.reasons import duration
from peis.runtime.reports import Report

_REPORTS = 300  # that are read from the journal


class _Entries(Drawing, component=STATIC / "timeline.js"):
    pass


class Timeline:
    """A report has its task's last few changes. The journal has those before them, and those of earlier runs."""

    def __init__(self, tab: Tab, most: int) -> None:
        self._tab, self._most = tab, most
        self._earlier = Lookup(tab, self._read, period=5)
        self._entries = _Entries()

    async def _read(self, until: float) -> list[tuple[Report, float]]:
        return await asyncio.to_thread(incidents.reports_before, self._tab.desk.me, until, _REPORTS)

    def show(self, reports: list[tuple[Report, float]]) -> None:
        at = self._tab.place.at
        earlier, now = self._earlier.get(at or math.inf) or [], at or time.time()
        found = list(incidents.changes([*((report, now - age) for report, age in reports), *earlier]))
        failures = {(report.name, report.version, report.reason): (report, then) for report, then in earlier}
        found += [incidents.failure(*each) for each in failures.values() if each[0].state == "failed"]
        self._entries.show(entries=_facts(sorted(found, reverse=True)[: self._most], now), heading=True)


class News:
    """The last repair, and any change since, in a strip that every view has room for."""

    _FRESH = 600  # seconds

    def __init__(self, more: str) -> None:
        self._entries = _Entries().classes("news")
        self._entries.show(more=more)

    def show(self, reports: list[tuple[Report, float]]) -> None:
        now = time.time()
        found = sorted(incidents.changes((report, now - age) for report, age in reports), reverse=True)
        fresh = [each for each in found if each.time > now - self._FRESH]
        repairs = [each for each in fresh if each.kind != "change"]
        self._entries.show(entries=_facts(list(dict.fromkeys([*fresh[:1], *repairs[:1]])), now))


def _facts(found: list[Incident], now: float) -> list[dict[str, str]]:
    return [each._asdict() | {"time": f"{duration(max(0, now - each.time))} ago"} for each in found]
