"""Each task: its configuration and cost, why the alternatives lost, and what it lacks."""

import functools
from typing import NamedTuple

from msgspec.structs import replace
from nicegui import ui

from peis.configurator.explain.narrate import port_of, record
from peis.configurator.model import schedule
from peis.console.commands.controls import Control, Offer, choice, for_task
from peis.console.commands.forms import Field
from peis.console.panels.board import Board
from peis.console.past.timeline import Timeline
from peis.console.text import plain
from peis.console.widgets import Region, Search, Tab, box, empty, named, state, text
from peis.panels import TASKS
from peis.runtime import system
from peis.runtime.reports import Alternative, Report

_MOST = 40  # cards
_EXAMPLE = "such as Heating(room=hall), Lighting"


class _Card(NamedTuple):
    element: ui.element
    head: Region
    buttons: Control
    reasons: Region
    wants: Control


class TasksView:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._cards: dict[str, _Card] = {}
        self._board = Board(tab, TASKS)
        with box("columns"):
            with box("stack"):
                self._search = Search(tab, "Filter by name or state")
                self._notice = Region(self._draw_notice)
                self._list = box("stack")
                with box("card") as self._new:
                    text("New task", "heading")
                    fields = [Field(["name"], "Name", "text", ""), _wants("")]
                    add = choice("Start new task", "add-task", "", title="Start a new task")
                    Control().offer(Offer("new task", [add], fields))
                self._new.set_visibility(False)
            self._timeline = Timeline(tab, most=50)

    async def refresh(self) -> None:
        tab, overview = self._tab, self._tab.overview
        reports, configurators = await tab.look(lambda: (overview.reports(), overview.feed(f"*/{system.TYPES}")))
        finds = self._search.finder()
        matching = [report for report, _ in reports if finds(report.name, report.state)]
        self._show_cards({report.name: report for report in matching[:_MOST]})
        self._search.set_visibility(len(reports) > 5 or bool(self._search.words))
        self._notice.show(bool(configurators.latest), bool(reports), max(0, len(matching) - _MOST))
        self._new.set_visibility(bool(configurators.latest) and tab.desk.may_operate())
        self._timeline.show(reports)
        if tab.is_live:
            await self._board.refresh()

    def _show_cards(self, reports: dict[str, Report]) -> None:
        """A card stays while its task does, and so do the focus and what has been typed in it."""
        if self._list.is_deleted:
            return
        for name in self._cards.keys() - reports.keys():
            self._cards.pop(name).element.delete()
        for index, (name, report) in enumerate(reports.items()):
            if name not in self._cards:
                with self._list, box("card task") as element:
                    with box("head"):
                        head, buttons = Region(self._draw_head, "head grow"), Control()
                    self._cards[name] = _Card(element, head, buttons, Region(self._draw_reasons, "stack"), Control())
                element.move(target_index=index)
            card = self._cards[name]
            card.head.show(name, report.state)
            card.reasons.show(replace(report, version=0, changes=[], lost={}, settling=False))
            if self._tab.is_live:
                self._offer(card, report)

    def _offer(self, card: _Card, report: Report) -> None:
        desk, name = self._tab.desk, report.name
        choices = [for_task(report)] if desk.may_start(name) else []
        is_ours = report.made_at_run_time and desk.may_operate()
        if is_ours:
            choices.append(choice("Remove", "remove-task", name, title=f"Remove the task {plain(name)}", asks=True))
        card.buttons.offer(Offer(f"task {name}", choices))
        change = choice("Change", "change-task", name, title=f"Change the task {plain(name)}")
        is_editable = is_ours and report.steps == 1 and report.wants and not report.commands
        card.wants.offer(Offer(f"wants {name}", [change], [_wants(", ".join(report.wants))]) if is_editable else None)

    def _draw_notice(self, has_configurator: bool, has_tasks: bool, hidden: int) -> None:
        if hidden:
            text(f"{hidden} more are not shown. Filter to see them.", "muted")
        elif not self._tab.is_live:
            if not has_tasks:
                empty("No task is on record for that moment", "Move the slider, or go back to now.")
        elif not has_configurator:
            empty("No configurator is running", "“peis up” runs one. The header leads to what is wrong with it.")
        elif not has_tasks and (role := self._tab.desk.role):
            empty("There is no task to show", f"The role “{role.name}” has none under “tasks:”.")
        elif not has_tasks:
            empty("There are no tasks yet", "Declare one under “tasks:” in the ecology file, or ask for an output.")

    def _draw_head(self, name: str, standing: str) -> None:
        named(name, "title")
        state(standing)

    def _draw_reasons(self, report: Report) -> None:
        step = f"Step {report.step} of {report.steps} wants" if report.steps > 1 else "Wants"
        if report.wants:
            text(f"{step} {', '.join(report.wants)}", "muted")
        elif report.steps > 1:
            text(f"Step {report.step} of {report.steps}", "muted")
        if report.commands:
            named(f"Commands {', '.join(report.commands)}", "muted")
        if report.instances:
            named(f"Stands for {', '.join(report.instances)}", "muted")
        if report.next_start and report.state != "waiting":
            text(f"Next starts on {schedule.spell(report.next_start)}", "muted")
        for lack in report.lacks:
            named(f"{report.state.capitalize()}: {lack.reason}", "lack")
            _alternatives("What was considered", lack.alternatives)
        if report.reason and not report.lacks:
            named(f"{report.state.capitalize()}: {report.reason}", "lack")
        for why in report.unmet.values():
            named(str(why), "lack")
        if report.chosen:
            text(f"Costs {report.cost:g} in all" + (f": {report.verdict}" if report.verdict else ""), "muted")
            with box("chips"):
                for name, label in zip(report.components, report.chosen, strict=True):
                    with box("chip", "button").on("click", functools.partial(self._tab.inspect, name)):
                        named(label)
        if report.links:
            with box("pairs wires"):
                for port, source in report.links.items():
                    named(source, "code")
                    named(f"→ {port_of(port, source)}", "code")
        if not report.lacks:
            _alternatives("Not chosen" if report.chosen else "What was considered", report.alternatives)
        if report.risks:
            text("The costs include past failures", "heading")
            with box("pairs"):
                for risk in report.risks:
                    named(risk.name, "strong")
                    text(record(risk))


def _wants(written: str) -> Field:
    return Field(["wants"], "Wanted outputs", "text", written, hint="" if written else _EXAMPLE)


def _alternatives(heading: str, alternatives: list[Alternative]) -> None:
    if alternatives:
        text(heading, "heading")
        with box("pairs"):
            for each in alternatives:
                named(each.label, "strong")
                named(each.reason)
