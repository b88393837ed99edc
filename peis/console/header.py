"""The top of the page: the menu, and whether all is well."""

import time

from peis.console import menu
from peis.console.access.sight import SUPERVISOR
from peis.console.place import Place
from peis.console.trouble import starting, troubles
from peis.console.widgets import STATIC, Drawing, Tab
from peis.runtime import system


class _Header(Drawing, component=STATIC / "header.js"):
    pass


class Header:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._desk = tab, tab.desk
        self._path = ""
        desk = tab.desk
        chips = {
            "simulated": desk.is_demo,
            f"{desk.token.name} · {desk.token.role}": bool(desk.role),
            "read-only": desk.read_only,
        }
        self._element = _Header().on("travel", self._travel)
        self._element.show(
            ecology=desk.me.ecology,
            chips=[words for words, holds in chips.items() if holds],
            trouble=menu.TROUBLE,
            reload=menu.RELOAD if desk.may_operate() and not desk.is_demo else "",
        )

    def _travel(self) -> None:
        if not self._tab.is_live:
            self._tab.go(at=None)
        elif self._path and menu.entries()[self._path].has_past:
            self._tab.go(at=round(time.time(), 3))
        else:
            self._tab.move(Place(menu.ECOLOGY, at=round(time.time(), 3)), True)

    async def refresh(self, path: str) -> None:
        self._path, me, at = path, self._desk.me, self._tab.place.at
        views = [
            {
                "title": entry.page.title,
                "icon": entry.page.icon,
                "url": Place(each, at=at if entry.has_past else None).url,
                "current": each == path,
            }
            for each, entry in menu.entries().items()
            if entry.is_listed and (each != menu.HOSTS or me.may_read(f"{me.name}/{system.COUNTERS}"))
        ]
        words, colour = await self._desk.overview.settled(self._health, patience=0.2)
        self._element.show(views=views, health=words, colour=colour, past=at is not None)

    def _health(self) -> tuple[str, str]:
        desk = self._desk
        found, count = troubles(desk), len(desk.overview.components())
        if grave := sum(each.is_grave for each in found):
            return f"{grave:,} in trouble", "failed"
        if processes := starting(desk.overview):
            return f"{processes:,} starting", "starting"
        if found:
            return ("1 task waits" if len(found) == 1 else f"{len(found):,} tasks wait"), "waiting"
        if not count:
            return "nothing to show" if desk.role else "nothing is running", "idle"
        can_tell = desk.me.may_read(f"{SUPERVISOR}/{system.STATUS}")  # or green would be a guess
        return f"{count:,} component{'s' if count > 1 else ''}", "running" if can_tell else "idle"
