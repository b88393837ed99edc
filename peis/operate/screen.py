"""The overview in a terminal."""

from collections.abc import Iterable
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from peis.operate.overview import TROUBLED, Link, Overview
from peis.operate.text import printable

_COLOURS = {"running": "green", "waiting": "yellow", "done": "blue"} | dict.fromkeys(TROUBLED, "bold red")


class Screen:
    def __init__(self, overview: Overview) -> None:
        self._overview = overview

    def facts(self) -> dict[str, Any]:
        overview = self._overview
        tasks = [report.summary for report, _ in overview.reports()]
        return {
            "tasks": tasks,
            "components": overview.components(),
            "links": overview.links(),
            "hosts": overview.processes(),
        }

    def draw(self, height: int | None) -> Group:
        """Where not all fits, what is in trouble comes first."""
        overview = self._overview
        components, processes = overview.components(), overview.processes()
        reports = [report for report, _ in overview.reports() if not report.instances]
        inputs: dict[str, list[Link]] = {}
        for link in overview.links():
            inputs.setdefault(link.input.partition("/")[0], []).append(link)
        troubled = sum(row.state in TROUBLED for row in components)
        title = f"{overview.me.ecology}: {len(components)} components"
        if troubled:
            title += f", {troubled} in trouble"
        if height:
            title += " (q quits)"

        tasks = [
            [r.name, r.state, "" if r.cost is None else f"{r.cost:g}", r.reason or ", ".join(r.chosen)] for r in reports
        ]
        tasks.sort(key=lambda row: row[1] in ("stopped", "done"))
        hosts = []
        for host in dict.fromkeys(process.host for process in processes):
            counters = [process.counters for process in processes if process.host == host]
            totals = [
                sum(getattr(each, name) for each in counters) for name in ("sent", "received", "skipped", "missed")
            ]
            hosts.append([host, *(f"{count:,}" for count in (len(counters), *totals))])
        components.sort(key=lambda row: (row.state not in TROUBLED, not row.tasks))
        parts = [
            [row.name, row.state, row.device, ", ".join(row.tasks), row.reason or _sources(inputs.get(row.name, ()))]
            for row in components
        ]
        share = height and max(1, height // 5)
        room = height and max(1, height - len(tasks[:share]) - len(hosts[:share]) - 10)
        return Group(
            Text(printable(title), "bold"),
            *_table(["TASK", "STATE", "COST", "USES"], tasks, share),
            *_table(["COMPONENT", "STATE", "DEVICE", "TASKS", "FROM"], parts, room),
            *_table(["HOST", "PROCESSES", "SENT", "RECEIVED", "SKIPPED", "MISSED"], hosts, share),
        )


def _sources(links: Iterable[Link]) -> str:
    return ", ".join(link.source + ("" if link.rate is None else f" {link.rate:g}/s") for link in links)


def _table(header: list[str], rows: list[list[str]], most: int | None) -> list[Text | Table]:
    table = Table(box=None, pad_edge=False, header_style="dim", expand=True)
    for title in header:
        table.add_column(
            title, no_wrap=True, max_width=None if title == header[-1] else 28, ratio=int(title == header[-1]) or None
        )
    for row in rows[:most]:
        cells = [Text(printable(cell).replace("\n", " ")) for cell in row]
        cells[1].stylize(_COLOURS.get(row[1], ""))
        table.add_row(*cells)
    rest = [Text(f"and {len(rows) - most} more", "dim")] if most and len(rows) > most else []
    return [Text(), table, *rest] if rows else []
