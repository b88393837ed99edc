"""Each host's processes, with their round trips and traffic."""

import itertools

from nicegui import background_tasks

from peis.console.widgets import STATIC, Drawing, Tab
from peis.operate.overview import Process

_PERIOD = 2.0


class _Hosts(Drawing, component=STATIC / "hosts.js"):
    pass


class HostsView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._table = _Hosts()
        self._before: dict[tuple[str, int], tuple[float, Process]] = {}
        self._due = 0.0

    async def refresh(self) -> None:
        await self._tab.look(self._overview.processes)
        if self._overview.me.node.now() >= self._due:
            self._due = float("inf")
            background_tasks.create(self._measure())  # a frozen process takes a while not to answer

    async def _measure(self) -> None:
        processes = await self._overview.pinged()
        now, before = self._overview.me.node.now(), self._before
        self._due = now + (_PERIOD if before else _PERIOD / 2)
        self._before = {(each.host, each.pid): (now - each.age, each) for each in processes}

        def row(process: Process) -> dict[str, object]:
            counters, rates = process.counters, ["", ""]
            if earlier := before.get((process.host, process.pid)):
                seconds, old = max(1, now - process.age - earlier[0]), earlier[1].counters
                rates = [
                    f"{count / seconds:,.0f}" for count in (counters.sent - old.sent, counters.received - old.received)
                ]
            trip = "no answer" if process.round_trip is None else f"{process.round_trip * 1000:.1f} ms"
            others = [name for name in process.members if name != process.device]
            more = f" and {len(others) - 6:,} more" if len(others) > 6 else ""
            is_own = self._overview.me.name in process.members
            return {
                "key": process.pid,
                "device": f"{process.device} (this console)" if is_own else process.device,
                "members": ", ".join(others[:6]) + more,
                "silent": process.round_trip is None,
                "cells": [trip, *rates, *(f"{n:,}" for n in (counters.skipped, counters.missed, counters.dropped))],
            }

        hosts = itertools.groupby(processes, lambda process: process.host)
        if not self._table.is_deleted:
            self._table.show(hosts=[{"name": host, "rows": list(map(row, each))} for host, each in hosts])
