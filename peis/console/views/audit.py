"""Who asked for what, and what came of it, the latest first."""

import asyncio
import itertools
import math
from collections.abc import Callable
from typing import Any

from peis.console.access.visitor import Visitor
from peis.console.past.answers import journal_of
from peis.console.past.incidents import value_of
from peis.console.text import plain
from peis.console.widgets import STATIC, Drawing, Lookup, Region, Search, Tab, empty, text
from peis.history.journal.store import Topic

_MOST = 200


class _Acts(Drawing, component=STATIC / "audit.js"):
    pass


class AuditView:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._search = Search(tab, "Filter by who, what or outcome")
        self._acts = _Acts()
        self._notice = Region(self._draw_notice)
        self._found = Lookup(tab, self._read, period=1)

    async def _read(self, until: float, _: list[str]) -> list[dict[str, Any]]:
        return await asyncio.to_thread(_latest, self._tab.desk.me, until, self._search.finder())

    async def refresh(self) -> None:
        rows = self._found.get(self._tab.place.at or math.inf, self._search.words)
        if rows is not None or self._found.problem:
            self._acts.show(rows=rows or [])
            self._notice.show(len(rows or []), self._found.problem)

    def _draw_notice(self, count: int, problem: str) -> None:
        if problem:
            empty("There is no audit to show", problem)
        elif not count:
            advice = "Each set, call, start, stop, reload and refusal is listed here, with who asked for it."
            empty("Nothing matches" if self._search.words else "Nothing has been asked for", advice)
        elif count == _MOST:
            text(f"These are the last {_MOST}. Filter them, or turn back the time, to see others.", "muted")


def _latest(me: Visitor, until: float, finds: Callable[..., bool]) -> list[dict[str, Any]]:
    with journal_of(me) as journal:
        acts = ((each, each.data) for each in journal.newest(Topic.AUDIT, until))
        fitting = (entry for entry, act in acts if finds(act.who, act.verb, act.address, act.outcome))
        entries = sorted(itertools.islice(fitting, _MOST), key=lambda each: each.tick, reverse=True)
    return [
        {
            "time": each.time,
            "who": plain(each.data.who),
            "what": f"{each.data.verb} {plain(each.data.address)}",
            "value": value_of(each.data.value),
            "outcome": plain(each.data.outcome) + (f" ({each.data.times:,} times)" if each.data.times > 1 else ""),
            "done": each.data.outcome == "done",
        }
        for each in entries
    ]
