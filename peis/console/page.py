"""The frame of the page, and the loop that keeps one browser tab up to date."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace

from nicegui import background_tasks, ui

from peis.console import menu
from peis.console.access.desk import Desk
from peis.console.access.guard import desk_of
from peis.console.access.visitor import Forbidden
from peis.console.commands.ledger import run_of
from peis.console.header import Header
from peis.console.inspector import Inspector
from peis.console.panels.board import Board
from peis.console.past.slider import Slider
from peis.console.past.timeline import News
from peis.console.place import Place
from peis.console.widgets import STATIC, Drawing, Refreshable, Tab, box
from peis.panels import EVERYWHERE

ICON = STATIC / "icon.svg"

_PERIOD = 0.1
_BEAT = 0.5  # the longest that a tab goes without hearing from us


class _Tray(Drawing, component=STATIC / "tray.js"):
    pass


def register() -> None:
    ui.add_css(STATIC / "console.css", shared=True)
    ui.add_head_html('<script type="module" src="/static/page.js"></script>', shared=True)

    def add(path: str) -> None:
        @ui.page(path)
        def _() -> None:
            request = ui.context.client.request
            place = replace(Place.of(f"?{request.url.query}"), path=path)
            background_tasks.create(_Frame(desk_of(request), place).keep_fresh())

    for path in ("/", *menu.entries()):
        add(path)


class _Frame:
    def __init__(self, desk: Desk, place: Place) -> None:
        self._client = ui.context.client
        self._desk, self._role = desk, desk.role
        self._wanted = asyncio.Event()
        self._tab = tab = Tab(desk, desk.overview, place, self._move, self._wanted.set)
        self._view: Refreshable | None = None
        self._path = ""  # of the view
        ui.colors(primary="#2563cf")
        ui.on("place", lambda event: self._arrive(Place.of(str(event.args)), is_from_browser=True))
        ui.on("wake", tab.wake)
        self._header = Header(tab)
        with box("banner"):
            self._banner = Board(tab, EVERYWHERE)
        self._slider = Slider(tab)
        with box("body"):
            self._main = box("content").props("tabindex=0 role=main")  # so that the keyboard can scroll it
            self._inspector = Inspector(tab)
        self._news = News(menu.TROUBLE)
        _Tray()

    def _move(self, place: Place, is_step: bool) -> None:
        if place != self._tab.place:
            (ui.navigate.history.push if is_step else ui.navigate.history.replace)(place.url)
            self._arrive(place, is_from_browser=False)

    def _arrive(self, place: Place, is_from_browser: bool) -> None:
        before, self._tab.place = self._tab.place, place
        is_retyped = is_from_browser and place.search != before.search
        if place.path != before.path or (place.at is None) != (before.at is None) or is_retyped:
            self._path = ""
        self._wanted.set()

    def _open(self) -> None:
        """It waits for the first look, as the first view depends on the screen's width."""
        tab, entries = self._tab, menu.entries()
        self._path = tab.place.path if tab.place.path in entries else menu.first(tab.width)
        if not entries[self._path].has_past:
            tab.place = replace(tab.place, at=None)
        tab.overview = self._desk.overview if tab.is_live else self._slider.overview
        ui.page_title(f"{entries[self._path].page.title} · {self._desk.me.ecology} · peis")
        self._inspector.reset()
        with self._main.clear():
            self._view = entries[self._path].view(tab)

    async def keep_fresh(self) -> None:
        """Send only when the tab has answered and is visible, so that nothing piles up for one that is forgotten."""
        due, is_current = 0.0, False
        while not self._client.is_deleted:
            # Plots and pictures hold what was read under the earlier rights.
            if self._desk.closed.is_set() or self._desk.role != self._role:
                self._client.run_javascript("location.reload()")
                return
            # The beat tells the page our clock, and so vouches for what it shows. Its controls work only meanwhile.
            beat = f"'{run_of(self._desk)}', {self._desk.me.now()}" if is_current else ""
            try:
                width = await self._client.run_javascript(f"window.look?.({beat})", timeout=5)
            except TimeoutError:
                width = None
            if not (isinstance(width, int) and width > 0):
                due, is_current = 0, False
            elif self._wanted.is_set() or time.monotonic() >= due:
                self._tab.width = min(width, 10_000)
                self._wanted.clear()
                rest = await self._refresh()
                due, is_current = time.monotonic() + max(_PERIOD, rest), True
                if not beat:
                    continue
            if not is_current:
                self._wanted.clear()
            with suppress(TimeoutError):
                pause = min(_BEAT, max(0, due - time.monotonic())) if is_current else _BEAT
                await asyncio.wait_for(self._wanted.wait(), pause)

    async def _refresh(self) -> float:
        """Return how long to rest: a heavy view is refreshed less often."""
        began, penalty = time.process_time(), 0
        for part in (self._show_view, self._show_inspector, self._show_frame, self._banner.refresh):
            try:
                if not (self._client.is_deleted or self._desk.closed.is_set()):
                    with self._client:
                        await part()
            except Forbidden:
                pass  # the token has just ended
            except Exception:
                logging.getLogger("peis").exception("a part of the page could not be drawn")
                penalty = 1
        return 2 * (time.process_time() - began + penalty)

    async def _show_view(self) -> None:
        if not self._path:
            self._open()
        if self._slider.refresh() and self._view:
            await self._view.refresh()

    async def _show_inspector(self) -> None:
        if self._path:
            await self._inspector.refresh()

    async def _show_frame(self) -> None:
        await self._header.refresh(self._path)
        has_news = self._tab.is_live and self._path not in (menu.TROUBLE, "/tasks")
        self._news.show(self._desk.overview.reports() if has_news else [])
