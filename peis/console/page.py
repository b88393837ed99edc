"""The frame of the page, and the loop that keeps one browser tab up to date."""

import asyncio
import functools
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from nicegui import background_tasks, ui

from peis.console.access.desk import Desk
from peis.console.access.guard import desk_of
from peis.console.access.visitor import Forbidden
from peis.console.inspector import Inspector
from peis.console.panels import registered
from peis.console.views.ecology import EcologyView
from peis.console.views.floor import FloorView
from peis.console.views.hosts import HostsView
from peis.console.views.plug_in import PlugInView
from peis.console.views.tasks import TasksView
from peis.console.views.tuples import TuplesView
from peis.console.widgets import STATIC, Refreshable, Tab, box, text
from peis.operate.overview import TROUBLED
from peis.panels import FLOOR_PLAN, TASKS, Page
from peis.runtime import system

ICON = STATIC / "icon.svg"

_PERIOD = 0.1
_LOOK = "[document.hidden, document.querySelector('.content').clientWidth]"


@functools.cache
def _views() -> dict[str, tuple[Page, Callable[[Tab], Refreshable]]]:
    """Return each page by its path, in the menu's order."""
    views: dict[str, tuple[Page, Callable[[Tab], Refreshable]]] = {
        "/": (Page("Ecology", "hub"), EcologyView),
        "/tasks": (TASKS, TasksView),
        "/tuples": (Page("Tuples", "data_object"), TuplesView),
        "/floor": (FLOOR_PLAN, FloorView),
    }
    own = {registered.path_of(page) for page, _ in views.values()}
    for page in registered.pages():
        if (path := registered.path_of(page)) not in own:
            views[path] = page, functools.partial(PlugInView, page)
    views["/hosts"] = Page("Hosts", "dns"), HostsView
    return views


def register() -> None:
    ui.add_css(STATIC / "console.css", shared=True)
    ui.add_head_html(f"<script>{(STATIC / 'page.js').read_text('utf-8')}</script>", shared=True)

    def add(path: str) -> None:
        @ui.page(path)
        def _() -> None:
            background_tasks.create(_Frame(desk_of(ui.context.client.request), path).keep_fresh())

    for path in _views():
        add(path)


class _Frame:
    def __init__(self, desk: Desk, path: str) -> None:
        self._client = ui.context.client
        self._desk, self._role = desk, desk.role
        self._overview = desk.overview
        self._wanted = asyncio.Event()
        self._links: dict[str, ui.element] = {}
        ui.page_title(f"{desk.me.ecology} · peis")
        ui.colors(primary="#2f6fde")
        with box("", "header"):
            text("peis", "brand")
            text(desk.me.ecology, "ecology")
            with box("", "nav"):
                for each, (page, _) in _views().items():
                    with box("", "button").on("click", lambda each=each: self._navigate(each)) as self._links[each]:
                        ui.icon(page.icon)
                        text(page.title)
            self._health = text("", "health")
            if desk.is_demo:
                text("simulated", "chip")
            if desk.role:
                text(f"{desk.token.name} · {desk.role.name}", "chip")
                self._links["/hosts"].set_visibility(desk.me.may_read(f"{desk.me.name}/{system.COUNTERS}"))
            if desk.read_only:
                text("read-only", "chip")
            with box("plain", "button").props('aria-label="Light or dark"').on("click", js_handler="switchTheme"):
                ui.icon("contrast")
        with box("body"):
            self._main = box("content")
            self._tab = Tab(desk, lambda name: self._inspector.open(name), self._wanted.set)
            self._inspector = Inspector(self._tab)
        self._open(path)

    def _navigate(self, path: str) -> None:
        ui.navigate.history.replace(path)
        self._inspector.close()
        self._open(path)

    def _open(self, path: str) -> None:
        for each, link in self._links.items():
            link.classes(add="current" if each == path else None, remove=None if each == path else "current")
        with self._main.clear():
            self._view = _views()[path][1](self._tab)
        self._wanted.set()

    async def keep_fresh(self) -> None:
        """Send only when the tab has answered and is visible, so that nothing piles up for one that is forgotten."""
        while not self._client.is_deleted:
            # Plots and pictures hold what was read under the earlier rights.
            if self._desk.closed.is_set() or self._desk.role != self._role:
                self._client.run_javascript("location.reload()")
                return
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
        for part in (self._show_health, self._view.refresh, self._inspector.refresh):
            try:
                if not (self._client.is_deleted or self._desk.closed.is_set()):
                    with self._client:
                        await part()
            except Forbidden:
                pass  # the token has just ended
            except Exception:
                logging.getLogger("peis").exception("a part of the page could not be drawn")
                penalty = 1
        return time.process_time() - began + penalty

    async def _show_health(self) -> None:
        rows = await self._overview.settled(self._overview.components, patience=0.2)
        troubled = sum(row.state in TROUBLED for row in rows)
        if troubled:
            words, colour = f"{troubled} in trouble", "failed"
        elif rows:
            words, colour = f"{len(rows):,} component{'s' if len(rows) > 1 else ''}", "running"
        else:
            words, colour = "nothing to show" if self._role else "nothing is running", "idle"
        self._health.set_text(words)
        self._health.classes(replace=f"health state {colour}")
