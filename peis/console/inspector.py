"""The inspector at the side: one component's state, ports, settings, tuples and log, and what can be done to it."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nicegui import background_tasks, ui

from peis.console import forms
from peis.console.pictures import picture, pixels_of
from peis.console.values import Rows, Values, brief
from peis.console.widgets import STATIC, Drawing, Region, Tab, box, state, text
from peis.errors import Error
from peis.ontology.functionality import Functionality, Port
from peis.operate import commands
from peis.operate.overview import ComponentRow
from peis.runtime import system
from peis.runtime.member.subscription import Tuple
from peis.runtime.system import Interface, Verb

_TUPLES = 30
_LINES = 60


class _Closeup(Drawing, component=STATIC / "closeup.js"):
    pass


class Inspector:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._element = box("inspector", "aside")
        self._name = ""
        self.close()

    def close(self) -> None:
        self._tab.selected = None
        self._name = ""
        self._element.clear().set_visibility(False)
        self._tab.wake()

    def open(self, address: str) -> None:
        """Show a component, and with a key after its name, that tuple up close."""
        self._tab.selected = address
        self._tab.wake()
        name = address.partition("/")[0]
        if name == self._name:
            return
        self._name = name
        self._values = Values(self._overview)
        self._interface = Interface()
        self._described_for: object = None
        self._followers: dict[str, Callable[[Any], None]] = {}
        self._pictured: tuple[Tuple | None, str] = None, ""
        self._element.set_visibility(True)
        with self._element.clear():
            with box("head"):
                text(name, "title")
                with box("plain", "button").props("aria-label=Close").on("click", self.close):
                    ui.icon("close")
            self._standing = Region(self._draw_standing, "stack")
            self._buttons = Region(self._draw_buttons, "form")
            self._closeup = _Closeup()
            self._forms = Region(self._draw_forms, "stack")
            self._heading = text("Tuples", "heading")
            self._rows = Rows().classes("narrow").on("pick", lambda event: self.open(event.args))
            self._ports = Region(self._draw_ports, "stack")
            self._settings = Region(self._draw_settings, "stack")
            with box("stack") as self._log_box:
                text("Log", "heading")
                with box("log"):
                    self._log = text("")

    async def refresh(self) -> None:
        if name := self._name:
            await self._tab.look(lambda: self._show(name))

    def _show(self, name: str) -> None:
        if name != self._name:  # another was opened meanwhile
            return
        overview = self._overview
        gone = ComponentRow(name, name, None, "lost", "it has left", [])
        row = next((each for each in overview.components() if each.name == name), gone)
        feed = overview.feed(f"{name}/**")
        advert = overview.adverts().get(name)
        status = overview.statuses().get(name)
        device = overview.devices().get(row.device)
        self._standing.show(row)
        self._buttons.show(status and status.state, device.components if device and device.state != "asleep" else [])

        presence = overview.members().get(name)
        if presence and feed.is_synced and (presence, row.state) != self._described_for:
            self._described_for = presence, row.state
            background_tasks.create(self._describe(name))
        elif not presence:
            self._interface = Interface()
            self._described_for = None
        desk, interface = self._tab.desk, self._interface
        self._forms.show(
            {key: schema for key, schema in interface.writable.items() if desk.may_set(f"{name}/{key}")},
            {key: schema for key, schema in interface.actions.items() if desk.may_call(f"{name}/{key}")},
        )
        for address, follow in self._followers.items():
            follow(feed.latest[address].value if address in feed.latest else None)
        self._settings.show(self._interface.settings)

        focus = feed.latest.get(self._tab.selected or "")
        updates = [feed.latest[address] for address in sorted(feed.latest)[:_TUPLES]]
        rows = self._values.rows([*updates, *filter(None, [focus])])
        self._heading.set_text(f"Tuples, {_TUPLES} of {len(feed.latest):,}" if len(feed.latest) > _TUPLES else "Tuples")
        self._heading.set_visibility(bool(updates))
        self._rows.show(rows=[rows[each.address] for each in updates], selected=self._tab.selected)
        self._closeup.show(facts=self._close_up(focus, rows[focus.address]) if focus else None)

        sources = {
            link.input.partition("/")[2]: link.source for link in overview.links() if link.input.startswith(f"{name}/")
        }
        self._ports.show(advert and advert.functionality, sources)
        lines = [line.partition(" ")[2] for line in overview.log(row.device)[-_LINES:]]
        self._log_box.set_visibility(bool(lines) or not desk.role)
        self._log.set_text(
            "\n".join(lines) or ("It has printed nothing." if device else "No running “peis up” has its log.")
        )

    def _close_up(self, update: Tuple, row: dict[str, Any]) -> dict[str, Any]:
        if update is not self._pictured[0]:
            pixels = pixels_of(update.value)
            self._pictured = update, "" if pixels is None else picture(pixels, 640)
        series = self._values.series(update.address)
        return row | {"value": brief(update.value, 2000), "picture": self._pictured[1], "series": series}

    async def _describe(self, name: str) -> None:
        with suppress(Error):  # not every program speaks for itself
            interface = await commands.describe(self._overview.me, name)
            if name == self._name:
                self._interface = interface
                self._tab.wake()

    def _draw_standing(self, row: ComponentRow) -> None:
        with box("chips"):
            state(row.state)
            facts = []
            if row.device != row.name:
                facts.append(f"on {row.device}")
            if row.pid:
                facts.append(f"process {row.pid}")
            if row.tasks:
                facts.append(f"for {', '.join(row.tasks)}")
            text(" · ".join(facts), "muted")
        if row.reason:
            text(row.reason, "lack")

    def _draw_buttons(self, standing: str | None, mates: list[str]) -> None:
        desk, name = self._tab.desk, self._name
        verbs: list[Verb] = ["start"] if standing == "stopped" else ["stop", "restart"] if standing else []
        for verb in verbs:
            self._tab.button(verb.title(), functools.partial(desk.control, name, verb), is_primary=verb == "start")
        if mates:
            others = f", with {len(mates) - 1} more" if len(mates) > 1 else ""
            self._tab.button(f"Restart process{others}", functools.partial(desk.restart_process, name))

    def _draw_forms(self, writable: dict[str, forms.Schema], actions: dict[str, forms.Schema]) -> None:
        self._followers = {}
        if writable:
            text("Change", "heading")
        for key, schema in writable.items():
            address = f"{self._name}/{key}"
            self._followers[address] = forms.set_form(self._tab, address, schema)
        if actions:
            text("Actions", "heading")
        for key, schema in actions.items():
            forms.action_form(self._tab, f"{self._name}/{key}", schema)

    def _draw_ports(self, functionality: Functionality | None, sources: dict[str, str]) -> None:
        if functionality is None:
            return

        def fed(port: Port) -> str:
            is_known = self._tab.desk.me.may_read(f"{self._name}/{system.LINK}/{port.key}")
            return f"{port} ← {sources.get(port.key, 'not linked')}" if is_known else str(port)

        inputs = [(port.key, fed(port)) for port in functionality.inputs]
        _pairs("Inputs", inputs)
        _pairs("Outputs", [(port.key, str(port)) for port in functionality.outputs])
        terms = [("cost", f"{functionality.cost:g}"), *(("uses", each) for each in functionality.uses)]
        _pairs("Terms", [*terms, *(("when", f"{a}: {brief(test, 80)}") for a, test in functionality.when.items())])

    def _draw_settings(self, settings: dict[str, Any]) -> None:
        _pairs("Settings", [(name, brief(value, 300)) for name, value in settings.items()])


def _pairs(heading: str, pairs: list[tuple[str, str]]) -> None:
    if pairs:
        text(heading, "heading")
        with box("pairs"):
            for name, value in pairs[:100]:
                text(name, "code")
                text(value)
