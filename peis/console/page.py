"""The frame of the page, and the loop that keeps one browser tab up to date."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from nicegui import background_tasks, ui

from peis.console.desk import Desk
from peis.console.panel import Panel
from peis.console.views.ecology import EcologyView
from peis.console.views.floor import FloorView
from peis.console.views.hosts import HostsView
from peis.console.views.learning import LearningView
from peis.console.views.tasks import TasksView
from peis.console.views.tuples import TuplesView
from peis.console.widgets import STATIC, Tab, View, box, text
from peis.operate.overview import TROUBLED

ICON = STATIC / "icon.svg"

_VIEWS: dict[str, tuple[str, str, Callable[[Tab], View]]] = {
    "/": ("Ecology", "hub", EcologyView),
    "/tasks": ("Tasks", "checklist", TasksView),
    "/tuples": ("Tuples", "data_object", TuplesView),
    "/floor": ("Floor plan", "map", FloorView),
    "/learning": ("Learning", "school", LearningView),
    "/hosts": ("Hosts", "dns", HostsView),
}
_PERIOD = 0.1
_LOOK = "[document.hidden, document.querySelector('.content').clientWidth]"


def register(desk: Desk) -> None:
    ui.add_css(STATIC / "console.css", shared=True)
    ui.add_head_html(f"<script>{(STATIC / 'page.js').read_text('utf-8')}</script>", shared=True)

    def add(path: str) -> None:
        @ui.page(path)
        def _() -> None:
            background_tasks.create(_Page(desk, path).keep_fresh())

    for path in _VIEWS:
        add(path)


class _Page:
    def __init__(self, desk: Desk, path: str) -> None:
        self._client = ui.context.client
        self._overview = desk.overview
        self._wanted = asyncio.Event()
        self._links: dict[str, ui.element] = {}
        ui.page_title(f"{desk.me.ecology} · peis")
        ui.colors(primary="#2f6fde")
        with box("", "header"):
            text("peis", "brand")
            text(desk.me.ecology, "ecology")
            with box("", "nav"):
                for each, (title, icon, _) in _VIEWS.items():
                    with box("", "button").on("click", lambda each=each: self._navigate(each)) as self._links[each]:
                        ui.icon(icon)
                        text(title)
            self._health = text("", "health")
            if desk.is_demo:
                text("simulated", "chip")
            if desk.read_only:
                text("read-only", "chip")
            with box("plain", "button").props('aria-label="Light or dark"').on("click", js_handler="switchTheme"):
                ui.icon("contrast")
        with box("body"):
            self._main = box("content")
            self._tab = Tab(desk, lambda name: self._panel.open(name), self._wanted.set)
            self._panel = Panel(self._tab)
        self._open(path)

    def _navigate(self, path: str) -> None:
        ui.navigate.history.replace(path)
        self._panel.close()
        self._open(path)

    def _open(self, path: str) -> None:
        for each, link in self._links.items():
            link.classes(replace="current" if each == path else "")
        with self._main.clear():
            self._view = _VIEWS[path][2](self._tab)
        self._wanted.set()

    async def keep_fresh(self) -> None:
        """Send only when the tab has answered and is visible, so that nothing piles up for one that is forgotten."""
        while not self._client.is_deleted:
            pause = _PERIOD
            with suppress(TimeoutError):
                hidden, self._tab.width = await self._client.run_javascript(_LOOK, timeout=5) or (True, 0)
                pause = 5 * _PERIOD if hidden else max(_PERIOD, 2 * await self._refresh())
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), pause)
            self._wanted.clear()

    async def _refresh(self) -> float:
        """Return how long it took: a heavy view is refreshed less often."""
        began, penalty = time.process_time(), 0
        for part in (self._show_health, self._view.refresh, self._panel.refresh):
            try:
                if not self._client.is_deleted:
                    with self._client:
                        await part()
            except Exception:
                logging.getLogger("peis").exception("a part of the page could not be drawn")
                penalty = 1
        return time.process_time() - began + penalty

    async def _show_health(self) -> None:
        rows = await self._overview.settled(self._overview.components, patience=0.2)
        troubled = sum(row.state in TROUBLED for row in rows)
        words = f"{troubled} in trouble" if troubled else f"{len(rows):,} components" if rows else "nothing is running"
        self._health.set_text(words)
        self._health.classes(replace="health state " + ("failed" if troubled else "running" if rows else "idle"))
