"""Each host's processes, with their round trips and traffic. One that is down stays, with the reason."""

from collections import defaultdict
from typing import Any

from peis.console.text import plain
from peis.console.trouble import standing
from peis.console.widgets import STATIC, Drawing, Lookup, Tab
from peis.operate.overview import Process
from peis.reasons import duration
from peis.runtime import system
from peis.runtime.system import Device

_PERIOD = 1.5
_NAMED = 6  # members of one process

Row = dict[str, Any]


class _Hosts(Drawing, component=STATIC / "hosts.js"):
    pass


class HostsView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._table = _Hosts()
        self._before: dict[tuple[str, int], tuple[float, Process]] = {}
        self._measured = Lookup(tab, self._measure, _PERIOD, thrift=0)  # a frozen process takes a while not to answer

    async def refresh(self) -> None:
        processes, down = await self._tab.look(lambda: (self._overview.processes(), self._down()))
        cells = self._measured.get() or {}
        hosts: dict[str, dict[str, Row]] = defaultdict(dict)
        for each in processes:
            is_own = self._overview.me.name in each.members
            row = _row(f"{each.device} (this console)" if is_own else each.device, each.members)
            hosts[each.host][f"{each.device} {each.pid}"] = row | {"cells": cells.get((each.host, each.pid), [])}
        alive = set(hosts)
        for (host, device), row in down.items():
            hosts[host][device] = row
        self._table.show(
            hosts=[
                {"name": host, "lost": host not in alive, "rows": [rows[key] | {"key": key} for key in sorted(rows)]}
                for host, rows in sorted(hosts.items())
            ]
        )

    def _down(self) -> dict[tuple[str, str], Row]:
        overview, rows = self._overview, {}
        members, now = overview.members(), overview.me.now()
        for each in self._tab.desk.lost():
            reason = f"it stopped answering {duration(now - each.since)} ago"
            rows[each.host, each.device] = _row(each.device, list(each.members), "lost", reason)
        for address, device in overview.feed(f"*/{system.DEVICE}/*", Device).items():
            supervisor, name = members.get(address.partition("/")[0]), address.rpartition("/")[2]
            if supervisor and (down := standing(self._tab.desk, name, device, members)):
                ends = f" It has ended {device.restarts:,} times." if device.restarts > 1 else ""
                rows[supervisor.host, name] = _row(name, device.components, down[0], f"{down[1]}.{ends}")
        return rows

    async def _measure(self) -> dict[tuple[str, int], list[str]]:
        processes = await self._overview.pinged()
        now, before = self._overview.me.now(), self._before
        self._before = {(each.host, each.pid): (now - each.age, each) for each in processes}

        def cells(process: Process) -> list[str]:
            counters, rates = process.counters, ["", ""]
            if earlier := before.get((process.host, process.pid)):
                seconds, old = max(1, now - process.age - earlier[0]), earlier[1].counters
                rates = [
                    f"{count / seconds:,.0f}" for count in (counters.sent - old.sent, counters.received - old.received)
                ]
            trip = "no answer" if process.round_trip is None else f"{process.round_trip * 1000:.1f} ms"
            return [trip, *rates, *(f"{n:,}" for n in (counters.skipped, counters.missed, counters.dropped))]

        return {(each.host, each.pid): cells(each) for each in processes}


def _row(device: str, members: list[str], state: str = "", reason: str = "") -> Row:
    others = [name for name in members if name != device.removesuffix(" (this console)")]
    more = f" and {len(others) - _NAMED:,} more" if len(others) > _NAMED else ""
    names = plain(", ".join(others[:_NAMED]) + more)
    return {"device": plain(device), "members": names, "state": state, "reason": plain(reason)}
