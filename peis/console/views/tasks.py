"""Each task: its configuration and cost, why the alternatives lost, and what it lacks."""

import functools

from msgspec.structs import replace
from nicegui import ui

from peis.configurator.explain.narrate import port_of
from peis.configurator.model import schedule
from peis.console.panels.board import Board
from peis.console.timeline import Timeline
from peis.console.widgets import Region, Tab, box, empty, state, text
from peis.errors import Invalid
from peis.panels import TASKS
from peis.runtime import system
from peis.runtime.reports import Report

_MOST = 40  # cards


class TasksView:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._cards: dict[str, tuple[Region, Region]] = {}
        self._board = Board(tab, TASKS)
        with box("columns"):
            with box("stack"):
                self._filter = ui.input(placeholder="Filter by name or state", on_change=tab.wake)
                self._filter.props("dense outlined clearable debounce=150").classes("search")
                self._notice = Region(self._draw_notice)
                self._list = box("stack")
                self._form = Region(self._draw_form)
            self._timeline = Timeline(tab, most=30)

    async def refresh(self) -> None:
        overview = self._tab.desk.overview
        reports, configurators = await self._tab.look(lambda: (overview.reports(), overview.feed(f"*/{system.TYPES}")))
        words = (self._filter.value or "").casefold().split()
        matching = [r for r, _ in reports if all(word in f"{r.name} {r.state}".casefold() for word in words)]
        shown = {report.name: report for report in matching[:_MOST]}
        if list(shown) != list(self._cards) and not self._list.is_deleted:
            self._cards.clear()
            with self._list.clear():
                for name in shown:
                    # The head is a region apart, or a change below would take a button from under a finger.
                    with box("card task"):
                        self._cards[name] = Region(self._draw_head, "head"), Region(self._draw_reasons, "stack")
        for name, (head, reasons) in self._cards.items():
            head.show(name, shown[name].state, shown[name].restarts_itself)
            reasons.show(replace(shown[name], version=0, changes=[], lost={}, settling=False))
        self._filter.set_visibility(len(reports) > 5 or bool(words))
        self._notice.show(bool(configurators.latest), bool(reports), max(0, len(matching) - _MOST))
        self._form.show(bool(configurators.latest) and self._tab.desk.may_operate())
        self._timeline.show(reports)
        await self._board.refresh()

    def _draw_notice(self, has_configurator: bool, has_tasks: bool, hidden: int) -> None:
        if not has_configurator:
            empty("No configurator is running", "“peis up” runs one. If you stopped it, start it again under Ecology.")
        elif not has_tasks and (role := self._tab.desk.role):
            empty("There is no task to show", f"The role “{role.name}” has none under “tasks:”.")
        elif not has_tasks:
            empty("There are no tasks yet", "Declare one under “tasks:” in the ecology file, or ask for an output.")
        elif hidden:
            text(f"{hidden} more are not shown. Filter to see them.", "muted")

    def _draw_head(self, name: str, standing: str, restarts_itself: bool) -> None:
        text(name, "title")
        state(standing)
        action = "start" if standing in ("stopped", "done") and not restarts_itself else "stop"
        change = functools.partial(self._tab.desk.start_task if action == "start" else self._tab.desk.stop_task, name)
        self._tab.button(
            action.title(), change, is_primary=action == "start", is_allowed=self._tab.desk.may_start(name)
        )

    def _draw_reasons(self, report: Report) -> None:
        step = f"Step {report.step} of {report.steps} wants" if report.steps > 1 else "Wants"
        if report.wants:
            text(f"{step} {', '.join(report.wants)}", "muted")
        elif report.steps > 1:
            text(f"Step {report.step} of {report.steps}", "muted")
        if report.instances:
            text(f"Stands for {', '.join(report.instances)}", "muted")
        if report.next_start and report.state != "waiting":
            text(f"Next starts on {schedule.spell(report.next_start)}", "muted")
        if report.reason:
            text(f"{report.state.capitalize()}: {report.reason}", "lack")
        for why in report.unmet.values():
            text(str(why), "lack")
        if report.chosen:
            text(f"Costs {report.cost:g} in all" + (f": {report.verdict}" if report.verdict else ""), "muted")
            with box("chips"):
                for name, label in zip(report.components, report.chosen, strict=True):
                    with box("chip", "button").on("click", functools.partial(self._tab.inspect, name)):
                        text(label)
        if report.links:
            with box("pairs wires"):
                for port, source in report.links.items():
                    text(source, "code")
                    text(f"→ {port_of(port, source)}", "code")
        if report.alternatives:
            text("Not chosen" if report.chosen else "What was considered", "heading")
            with box("pairs"):
                for each in report.alternatives:
                    text(each.label, "strong")
                    text(each.reason)

    def _draw_form(self, is_usable: bool) -> None:
        if not is_usable:
            return

        async def start() -> None:
            if any(report.name == (name.value or "").strip() for report, _ in self._tab.desk.overview.reports()):
                raise Invalid("there is a task of that name already")
            await self._tab.desk.start_task((name.value or "").strip(), want.value or "")
            name.value = want.value = ""

        with box("card"):
            text("New task", "heading")
            with box("form"):
                name = ui.input("Name").props("dense outlined")
                want = ui.input("Wanted output", placeholder="Heating(room=hall)").props("dense outlined")
                self._tab.button("Start new task", start)
