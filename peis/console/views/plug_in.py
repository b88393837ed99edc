"""A page that a plug-in asked for: its panels' cards, with cameras beside them."""

from peis.console.cameras import Cameras
from peis.console.last_seen import LastSeen
from peis.console.panels.board import Board
from peis.console.widgets import Region, Tab, box, empty
from peis.panels import Page
from peis.runtime.member.subscription import Tuple

_CAMERAS = 6  # of each type


class PlugInView:
    def __init__(self, page: Page, tab: Tab) -> None:
        self._page = page
        self._tab = tab
        self._overview = tab.desk.overview
        self._last_seen = LastSeen(tab.desk)
        self._notice = Region(self._draw_notice)
        with box("columns"):
            self._board = Board(tab, page)
            self._cameras = Cameras(tab)

    async def refresh(self) -> None:
        has_cards = bool((await self._board.refresh()).cards)
        self._notice.show(has_cards)
        self._cameras.show(*await self._tab.look(self._read_cameras))

    def _read_cameras(self) -> tuple[dict[str, Tuple | None], dict[str, str]]:
        overview = self._overview
        ontology = overview.ontology()
        states, outputs = self._last_seen.survey()

        def of_type(type: str) -> list[str]:
            return sorted(address for address, port in outputs.items() if ontology.is_a(port.type, type))

        if not any(of_type(type) for type in self._board.types):  # the page is not about this ecology
            return {}, states
        cameras = [address for type in self._page.cameras for address in of_type(type)[:_CAMERAS]]
        addresses = [address for address in cameras if address.partition("/")[0] in states]
        return {address: overview.feed(address).latest.get(address) for address in addresses}, states

    def _draw_notice(self, has_cards: bool) -> None:
        if not has_cards:
            empty("Nothing to show yet", self._page.advice)
