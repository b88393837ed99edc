"""The live graph of components and links."""

from dataclasses import dataclass
from typing import Any

from nicegui import ui

from peis.console.layout import HEIGHT, WIDTH, Layout, lay_out, possible_sources
from peis.console.timeline import Timeline
from peis.console.widgets import STATIC, Drawing, Region, Tab, box, empty, state, text
from peis.ontology.functionality import Functionality
from peis.operate.overview import LIVE, TROUBLED, ComponentRow, Link

_MOST = 1000  # components drawn
_NEWS = 5.0  # seconds for which a new link and a dropped one stand out
_MOURNED = 60.0  # seconds for which a component that has left keeps its place
_PHONE = 700


class _Graph(Drawing, component=STATIC / "graph.js"):
    pass


@dataclass
class _Known:
    row: ComponentRow
    functionality: Functionality
    pinned: dict[str, str]
    seen: float


class EcologyView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._known: dict[str, _Known] = {}
        self._linked: dict[tuple[str, str], tuple[float, float]] | None = None  # when each was first and last seen
        self._laid_out_for: object = None
        self._layout = Layout(False)
        self._room = tab.width
        self._looked = 0.0
        with box("toolbar"):
            self._tasks = Region(self._draw_tasks, "tasks")
            self._filter = ui.input(placeholder="Filter by name, device, task or state", on_change=tab.wake)
            self._filter.props("dense outlined clearable debounce=150").classes("search")
        self._notice = Region(self._draw_notice)
        self._graph = _Graph().on("pick", lambda event: tab.inspect(event.args))
        self._timeline = Timeline(tab, most=4)

    async def refresh(self) -> None:
        overview = self._overview
        rows, adverts, statuses, links, reports, ontology = await self._tab.look(
            lambda: (
                overview.components(),
                overview.adverts(),
                overview.statuses(),
                overview.links(),
                overview.reports(),
                overview.ontology(),
            )
        )
        now = overview.me.node.now()
        for row in rows:
            known = self._known.setdefault(row.name, _Known(row, Functionality(), {}, now))
            known.row, known.seen = row, now
            if row.name in adverts and row.name in statuses:
                known.pinned = statuses[row.name].pinned
            known.functionality = adverts[row.name].functionality if row.name in adverts else known.functionality
        self._known = {name: each for name, each in self._known.items() if now < each.seen + _MOURNED}
        for known in self._known.values():
            if known.seen < now:
                known.row = ComponentRow(known.row.name, known.row.device, None, "lost", "it has left", [])

        words = (self._filter.value or "").casefold().split()
        matching = [each for each in self._known.values() if all(word in _haystack(each.row) for word in words)]
        matching.sort(key=lambda each: (each.row.state not in TROUBLED, not each.row.tasks))
        shown = {each.row.name: each for each in sorted(matching[:_MOST], key=lambda each: each.row.name)}
        parts = {name: each.functionality for name, each in shown.items()}
        pinned = {name: each.pinned for name, each in shown.items()}
        if not self._tab.selected:  # the inspector narrows the room, and must not move what has just been clicked
            self._room = self._tab.width // 40 * 40 - 40
        grounds = parts, pinned, ontology, self._room
        if grounds != self._laid_out_for:
            self._laid_out_for = grounds
            self._layout = lay_out(possible_sources(parts, pinned, ontology), self._room, self._room < _PHONE)

        stale = {f"{name}/{key}" for name, status in statuses.items() for key in status.stale}
        self._graph.show(
            size=[*self._layout.size, WIDTH, HEIGHT],
            nodes=[self._node(each.row) for each in shown.values()],
            edges=self._edges(links, shown, stale, now),
            selected=self._tab.selected or "",
        )
        instances = {name for report, _ in reports for name in report.instances}  # their task stands for them
        tasks = [(r.name, r.state) for r, _ in reports if r.state != "stopped" and r.name not in instances]
        self._tasks.show(tasks[:8])
        self._notice.show(bool(self._known), len(matching))
        self._timeline.show(reports)

    def _node(self, row: ComponentRow) -> dict[str, Any]:
        x, y = self._layout.centre(row.name)
        return {
            "name": row.name,
            "device": row.device,
            "state": row.state,
            "reason": row.reason,
            "x": round(x),
            "y": round(y),
        }

    def _edges(self, links: list[Link], shown: dict[str, _Known], stale: set[str], now: float) -> list[dict[str, Any]]:
        rates, earlier = {(link.source, link.input): link.rate for link in links}, self._linked
        self._linked = {key: times for key, times in (earlier or {}).items() if now < times[1] + _NEWS}
        for key in rates:
            if key in self._linked and self._linked[key][1] >= self._looked:
                first = self._linked[key][0]
            elif earlier is None:  # it was there when the page opened, so it is no news
                first = now - _NEWS
            else:
                first = now
            self._linked[key] = first, now
        self._looked = now
        edges = []
        for (source, input), (first, last) in self._linked.items():
            provider, consumer = source.partition("/")[0], input.partition("/")[0]
            if provider in shown and consumer in shown:
                is_broken = input in stale or shown[provider].row.state not in LIVE
                if last < now:
                    kind = "dropped"
                elif now < first + _NEWS:
                    kind = "new"
                else:
                    kind = "broken" if is_broken else ""
                path, (x, y) = self._layout.route(provider, consumer)
                rate = "" if (per_second := rates.get((source, input))) is None else f"{per_second:g}/s"
                edge = {"name": f"{source} → {input}", "ends": [provider, consumer], "kind": kind, "rate": rate}
                edges.append(edge | {"path": path, "x": round(x), "y": round(y)})
        return edges

    def _draw_tasks(self, tasks: list[tuple[str, str]]) -> None:
        for name, each in tasks:
            with box("chip"):
                text(name, "strong")
                state(each)

    def _draw_notice(self, knows_any: bool, matching: int) -> None:
        if not knows_any and (role := self._tab.desk.role):
            advice = f"Nothing that the role “{role.name}” covers is running."
            empty(
                "There is nothing to show", advice if role.files else f"No running ecology has the role “{role.name}”."
            )
        elif not knows_any:
            advice = f"This shows the ecology “{self._tab.desk.me.ecology}”. For another, start it with --ecology NAME."
            empty("Nothing has joined yet", advice)
        elif not matching:
            empty("Nothing matches", "The filter looks at names, devices, tasks and states.")
        elif matching > _MOST:
            text(f"Showing {_MOST:,} of {matching:,} components. Filter to see the others.", "muted")


def _haystack(row: ComponentRow) -> str:
    return " ".join([row.name, row.device, row.state, *row.tasks]).casefold()
