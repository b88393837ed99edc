"""Runs one page's panels on the ecology's outputs, and shows their cards."""

import functools
from dataclasses import dataclass
from typing import Any

from peis.console.last_seen import LastSeen
from peis.console.panels import registered
from peis.console.panels.sheet import Sheet, sheet_of
from peis.console.widgets import STATIC, Drawing, Tab
from peis.errors import describe
from peis.operate.overview import LIVE
from peis.panels import Card, NoValue, Page, Panel, Row, Source
from peis.runtime.member.subscription import Tuple

_OUTPUTS = 12  # of one panel


class _Cards(Drawing, component=STATIC / "cards.js"):
    pass


@dataclass
class _Drawn:
    read: dict[str, Tuple | None]  # by address, all that it was drawn from
    sheet: Sheet
    lapse: str  # the state of a component that is not running


class Board:
    def __init__(self, tab: Tab, page: Page) -> None:
        self._tab = tab
        self._overview = tab.desk.overview
        self._last_seen = LastSeen(tab.desk)
        self._panels = registered.panels_on(page)
        self._drawn: dict[tuple[int, str], _Drawn] = {}
        self._shown = Sheet()
        self._cards = _Cards().on("press", lambda event: self._press(event.args))

    @property
    def types(self) -> set[str]:
        return {panel.type for panel in self._panels}

    async def refresh(self) -> Sheet:
        """Show the cards, and return all that the panels drew."""
        self._shown = await self._tab.look(self._draw_all)
        allowed = [button for button, (address, _) in self._shown.calls.items() if self._tab.desk.may_call(address)]
        self._cards.show(cards=self._shown.cards, allowed=allowed)
        return self._shown

    def _draw_all(self) -> Sheet:
        ontology = self._overview.ontology()
        states, outputs = self._last_seen.survey()
        self._lineages = lineages = {address: ontology.lineage(port.type) for address, port in outputs.items()}
        earlier, self._drawn = self._drawn, {}
        whole = Sheet()
        for index, panel in enumerate(self._panels):
            for address in sorted(each for each, lineage in lineages.items() if panel.type in lineage)[:_OUTPUTS]:
                state = states.get(address.partition("/")[0], "lost")
                lapse = state if panel.lasts and state not in LIVE else ""
                latest = functools.partial(self._latest, panel, address, lapse)
                drawn = earlier.get((index, address))
                if not drawn or drawn.lapse != lapse or any(latest(a) is not t for a, t in drawn.read.items()):
                    drawn = self._draw(panel, address, lapse)
                self._drawn[index, address] = drawn
                whole.add(drawn.sheet)
        return whole

    def _draw(self, panel: Panel, address: str, lapse: str) -> _Drawn:
        owner, _, key = address.partition("/")
        prefix = f"{owner}/"
        types = {each.removeprefix(prefix): its for each, its in self._lineages.items() if each.startswith(prefix)}
        updates: dict[str, Tuple | None] = {}

        def read(key: str) -> Any:
            update = updates[prefix + key] = self._latest(panel, address, lapse, prefix + key)
            return update.value if update else None

        try:
            sheet = sheet_of(address, panel.draw(Source(owner, key, read, types)))
        except NoValue:
            sheet = Sheet()
        except (Exception, SystemExit) as error:  # the plug-in's fault or the value's, and nobody else's loss
            problem = Row(f"The panel for {panel.type} cannot draw this: {describe(error)}", colour="bad")
            sheet = sheet_of(address, [Card(address, rows=[problem])])
        if lapse and sheet.cards:
            sheet.cards[0]["lapse"] = f"{owner} is not running ({lapse}). This is what it last showed."
        return _Drawn(updates, sheet, lapse)

    def _latest(self, panel: Panel, drawn: str, lapse: str, address: str) -> Tuple | None:
        """The component's other outputs never last: a prediction, for one, is about the present."""
        lasts = panel.lasts and (address == drawn or address not in self._lineages)
        if lasts and (seen := self._last_seen.look(address)) and lapse:
            return seen.update
        return self._overview.feed(address).latest.get(address)

    async def _press(self, button: object) -> None:
        if isinstance(button, str) and button in self._shown.calls:
            address, arguments = self._shown.calls[button]
            await self._tab.carry_out(lambda: self._tab.desk.call(address, arguments))
