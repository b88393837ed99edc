"""Every tuple, under its owner. Only what is on screen is subscribed to."""

import time
from typing import Any

from nicegui import background_tasks, ui

from peis.console.values import Rows, Values
from peis.console.widgets import Region, Tab, box, empty, text
from peis.runtime import system
from peis.runtime.member.subscription import Tuple

_PAGE = 100  # rows
_FEW = 20  # with no more owners than this, they start out open


class TuplesView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._values = Values(self._overview)
        self._toggled: set[str] = set()
        self._start_open: bool | None = None
        self._page = 0
        self._index: list[str] | None = None  # every address, while there is a search
        self._index_due = 0.0
        with box("toolbar"):
            self._search = ui.input(placeholder="Search owners and keys", on_change=lambda: self._turn(-self._page))
            self._search.props("dense outlined clearable debounce=150").classes("search")
            self._pager = Region(self._draw_pager, "pager")
        self._notice = Region(self._draw_notice)
        self._rows = Rows().on("toggle", lambda event: self._toggle(event.args))
        self._rows.on("pick", lambda event: tab.inspect(event.args))

    async def refresh(self) -> None:
        words = (self._search.value or "").casefold().split()
        if words and self._overview.me.node.now() >= self._index_due:
            self._index_due = float("inf")
            background_tasks.create(self._make_index())
        if words and self._index is None:
            return
        rows, total = await self._tab.look(lambda: self._visible(words))
        self._rows.show(rows=rows, selected=self._tab.selected or "")
        self._pager.show(self._page, total)
        self._notice.show(bool(total), bool(words))

    def _visible(self, words: list[str]) -> tuple[list[dict[str, Any]], int]:
        lines = self._found(words) if words else self._tree()
        self._page = min(self._page, max(0, len(lines) - 1) // _PAGE)
        page = lines[self._page * _PAGE :][:_PAGE]
        if page and "/" in page[0]:
            page.insert(0, page[0].partition("/")[0])
        updates = [update for line in page if "/" in line and (update := self._latest(line, exact=bool(words)))]
        known = self._values.rows(updates)
        rows = [
            known[line] if "/" in line else {"address": line, "open": bool(words) or self._is_open(line)}
            for line in page
            if line in known or "/" not in line
        ]
        return rows, len(lines)

    def _latest(self, address: str, exact: bool) -> Tuple | None:
        return self._overview.feed(address if exact else f"{address.partition('/')[0]}/**").latest.get(address)

    def _tree(self) -> list[str]:
        """List owners and the addresses of the open ones. One that is off the page is not looked into."""
        owners = sorted((name for name, each in self._overview.members().items() if each.listed), key=str.casefold)
        if self._start_open is None and owners:
            self._start_open = len(owners) <= _FEW
        lines: list[str] = []
        for owner in owners:
            lines.append(owner)
            if self._is_open(owner) and len(lines) <= (self._page + 1) * _PAGE:
                lines += sorted(self._overview.feed(f"{owner}/**").latest)
        return lines

    def _found(self, words: list[str]) -> list[str]:
        lines, last_owner = [], ""
        for address in self._index or ():
            if all(word in address.casefold() for word in words):
                owner = address.partition("/")[0]
                if owner != last_owner:
                    lines.append(owner)
                    last_owner = owner
                lines.append(address)
        return lines

    async def _make_index(self) -> None:
        """Take one snapshot of everything, and the next only when this one's cost is a small share of the time."""
        me, began = self._overview.me, time.monotonic()
        addresses = {update.address for update in await me.find("**")}
        addresses |= {each.address.replace(f"/{system.EMITS}", "", 1) for each in await me.find(f"*/{system.EMITS}/**")}
        self._index = sorted(addresses, key=lambda address: address.partition("/"))
        self._index_due = me.node.now() + max(2, 100 * (time.monotonic() - began))
        self._tab.wake()

    def _is_open(self, owner: str) -> bool:
        return bool(self._start_open) != (owner in self._toggled)

    def _toggle(self, owner: str) -> None:
        self._toggled ^= {owner}
        self._tab.wake()

    def _turn(self, pages: int) -> None:
        self._page = max(0, self._page + pages)
        if not self._search.value and self._index_due < float("inf"):
            self._index, self._index_due = None, 0
        self._tab.wake()

    def _draw_pager(self, page: int, total: int) -> None:
        if total > _PAGE:
            text(f"{page * _PAGE + 1:,} to {min(total, (page + 1) * _PAGE):,} of {total:,} rows", "muted")
            for label, pages in (("Previous", -1), ("Next", 1)):
                with box("button", "button").on("click", lambda pages=pages: self._turn(pages)):
                    text(label)

    def _draw_notice(self, has_any: bool, is_searching: bool) -> None:
        if is_searching and not has_any:
            empty("Nothing matches", "The search looks for each word in owners and keys.")
        elif not has_any:
            empty("There are no tuples yet", "They appear as soon as a member joins and puts something.")
