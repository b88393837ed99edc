"""What is wrong now, with the reasons, beside the failures and repairs so far."""

from dataclasses import replace

from nicegui import ui

from peis.console.commands.controls import Control, Offer, choice
from peis.console.past.timeline import Timeline
from peis.console.place import Place
from peis.console.text import plain
from peis.console.trouble import Trouble, troubles
from peis.console.widgets import Region, Tab, box, empty, link, named, state, text

_MOST = 100
_NAMED = 12  # components of one entry


class TroubleView:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._reasons: list[ui.label] = []
        with box("columns"):
            self._list = Region(self._draw, "stack")
            self._timeline = Timeline(tab, most=50)

    async def refresh(self) -> None:
        found, reports = await self._tab.look(lambda: (troubles(self._tab.desk), self._tab.overview.reports()))
        # A reason may tell the time, and a card that is drawn anew each second could not be used from the keyboard.
        self._list.show([replace(each, reason="") for each in found[:_MOST]], max(0, len(found) - _MOST))
        for label, each in zip(self._reasons, found, strict=False):
            label.set_text(plain(each.reason))
        self._timeline.show(reports)

    def _draw(self, found: list[Trouble], hidden: int) -> None:
        self._reasons = []
        if not found and self._tab.desk.role:
            empty("Nothing that you may see is in trouble", "A role sees the states that it lists under “read:”.")
        elif not found:
            empty("Nothing is in trouble", "Lost hosts, failed processes, offline devices and stuck tasks show here.")
        for each in found:
            with box("card trouble"):
                with box("head"):
                    named(f"The task {each.name}" if each.is_task else each.name, "title")
                    state(each.state)
                    if each.lost and self._tab.desk.may_operate():
                        forget = choice("Forget", "forget", each.lost.id, title=f"Forget {plain(each.name)}")
                        Control().offer(Offer(each.lost.id, [forget]))
                self._reasons.append(text(""))
                self._draw_links(each)
        if hidden:
            text(f"And {hidden:,} more.", "muted")

    def _draw_links(self, trouble: Trouble) -> None:
        with box("chips"):
            if trouble.is_task:
                with link(Place("/tasks", search=trouble.name), "chip"):
                    text("Show the task")
            for name in trouble.components[:_NAMED]:
                with link(Place(self._tab.place.path, open=name), "chip"):
                    named(name)
            if len(trouble.components) > _NAMED:
                text(f"and {len(trouble.components) - _NAMED:,} more", "muted")
