"""Every tuple, under its owner. Only what is on screen is subscribed to."""

from typing import Any

from peis.console.text import plain
from peis.console.values import Rows, Values
from peis.console.widgets import Lookup, Region, Search, Tab, box, empty, text
from peis.runtime.member.subscription import Tuple

_PAGE = 100  # rows
_FEW = 20  # with no more owners than this, they start out open


class TuplesView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.overview
        self._values = Values(self._overview)
        self._toggled: set[str] = set()
        self._start_open: bool | None = None
        self._page = 0
        self._index = Lookup(tab, self._make_index, period=2, thrift=100)
        self._searches = 0  # each starts from a new index
        with box("toolbar"):
            self._search = Search(tab, "Search names, types and rooms")
            self._search.on_value_change(lambda: self._turn(-self._page))
            self._pager = Region(self._draw_pager, "pager")
        self._notice = Region(self._draw_notice)
        self._rows = Rows().on("toggle", lambda event: self._toggle(str(event.args)))
        self._rows.on("pick", lambda event: tab.inspect(event.args))

    async def refresh(self) -> None:
        words = self._search.words
        if words and self._index.get(self._searches, self._tab.place.at) is None:
            return
        rows, total = await self._tab.look(lambda: self._visible(words))
        self._rows.show(rows=rows, selected=self._tab.place.open)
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
            known[line]
            if "/" in line
            else {"address": line, "name": plain(line), "open": bool(words) or self._is_open(line)}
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
        for address, about in (self._index.latest or {}).items():
            if all(word in about for word in words):
                owner = address.partition("/")[0]
                if owner != last_owner:
                    lines.append(owner)
                    last_owner = owner
                if address != owner:
                    lines.append(address)
        return lines

    async def _make_index(self, *_: object) -> dict[str, str]:
        """Return every address, with all that it can be found by."""
        overview = self._overview
        found = await overview.addresses()
        members = await overview.settled(overview.members, patience=1)
        owners = {name for name, each in members.items() if each.listed}  # one that is offline has no tuple
        addresses = sorted(found | owners, key=lambda address: address.partition("/"))
        outputs, ontology = await overview.settled(lambda: (overview.outputs(), overview.ontology()), patience=1)

        def about(address: str) -> str:
            port = outputs.get(address)
            terms = [*ontology.lineage(port.type), *map("=".join, port.properties.items())] if port else []
            return plain(" ".join([address, *terms])).casefold()

        return {address: about(address) for address in addresses}

    def _is_open(self, owner: str) -> bool:
        return bool(self._start_open) != (owner in self._toggled)

    def _toggle(self, owner: str) -> None:
        self._toggled ^= {owner}
        self._tab.wake()

    def _turn(self, pages: int) -> None:
        self._page = max(0, self._page + pages)
        if not self._search.value:
            self._searches += 1
        self._tab.wake()

    def _draw_pager(self, page: int, total: int) -> None:
        if total > _PAGE:
            text(f"{page * _PAGE + 1:,} to {min(total, (page + 1) * _PAGE):,} of {total:,} rows", "muted")
            for label, pages in (("Previous", -1), ("Next", 1)):
                with box("button", "button").on("click", lambda pages=pages: self._turn(pages)):
                    text(label)

    def _draw_notice(self, has_any: bool, is_searching: bool) -> None:
        if is_searching and not has_any:
            empty(
                "Nothing matches", "The search looks for each word in owners, keys, types and properties such as rooms."
            )
        elif not has_any and self._tab.is_live:
            empty("There are no tuples yet", "They appear as soon as a member joins and puts something.")
