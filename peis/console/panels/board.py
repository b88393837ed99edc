"""Runs one page's panels on the ecology's outputs, and shows their cards."""

import functools
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from peis.console.commands.controls import Offer, calling
from peis.console.commands.forms import Field
from peis.console.last_seen import LastSeen
from peis.console.panels import registered
from peis.console.panels.sheet import Facts, Sheet, sheet_of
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
        self._lineages: dict[str, tuple[str, ...]] = {}
        self._addresses: list[list[str]] = []  # for each panel
        self._listed_for: tuple[object, object] = None, None
        self._cards = _Cards()

    @property
    def types(self) -> set[str]:
        return {panel.type for panel in self._panels}

    async def refresh(self) -> Sheet:
        """Show the cards, and return all that the panels drew."""
        sheet = await self._overview.settled(self._draw_all, patience=0.2)
        cards = [card | {"rows": [self._with_offer(card, row, sheet) for row in card["rows"]]} for card in sheet.cards]
        self._cards.show(cards=cards)
        return sheet

    def _with_offer(self, card: Facts, row: Facts, sheet: Sheet) -> Facts:
        """Make one control of a row's buttons. Its key changes with what they do, so no outcome carries over."""
        choices, fields = [], []
        for button in row["buttons"]:
            address, arguments = sheet.calls[button["id"]]
            if self._tab.desk.may_call(address):
                fields += [Field([name], caption, "text", "") for name, caption in button["typed"].items()]
                title = f"{button['label']}: {row['text'] or card['title']}"
                choices.append(
                    replace(calling(button["label"], address, arguments, (), title), is_primary=button["primary"])
                )
        offer = Offer("".join(button["id"] for button in row["buttons"]), choices, fields, is_message=bool(fields))
        return row | {"offer": msgspec.to_builtins(offer) if choices else None}

    def _draw_all(self) -> Sheet:
        if not self._panels:
            return Sheet()
        ontology = self._overview.ontology()
        states, outputs = self._last_seen.survey()
        if (ontology, outputs) != self._listed_for:
            self._listed_for = ontology, outputs
            self._lineages = {address: ontology.lineage(port.type) for address, port in outputs.items()}
            self._addresses = [
                sorted(each for each, lineage in self._lineages.items() if panel.type in lineage)[:_OUTPUTS]
                for panel in self._panels
            ]
        earlier, self._drawn = self._drawn, {}
        whole = Sheet()
        for index, panel in enumerate(self._panels):
            for address in self._addresses[index]:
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
