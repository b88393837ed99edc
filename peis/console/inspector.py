"""The inspector at the side: one component's state, ports, settings, tuples and log, and what can be done to it."""

from collections.abc import Mapping
from typing import Any

from nicegui import ui

from peis.console.commands import controls
from peis.console.commands.controls import Control, Offer, choice
from peis.console.past.plot import Plot
from peis.console.pictures import picture, pixels_of
from peis.console.text import brief, plain
from peis.console.values import Rows, Values
from peis.console.widgets import STATIC, Drawing, Lookup, Region, Tab, box, named, state, text
from peis.errors import Error
from peis.ontology.functionality import Functionality, Port
from peis.operate import commands
from peis.operate.overview import ComponentRow
from peis.runtime import system
from peis.runtime.member.subscription import Tuple
from peis.runtime.system import Interface, Verb
from peis.space.address import check_name

_TUPLES = 30
_LINES = 60


class _Closeup(Drawing, component=STATIC / "closeup.js"):
    pass


class Inspector:
    """It shows what the tab's place has open: a component, and with a key after its name, that tuple up close."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._element = box("inspector", "aside").props('aria-label="Inspector" tabindex=-1')
        self._element.on("keydown.escape", self._close)
        self.reset()

    def reset(self) -> None:
        self._name = ""
        self._element.clear().set_visibility(False)

    def _close(self) -> None:
        self._tab.go(open="")

    def _open(self, name: str) -> None:
        self._name, self._overview = name, self._tab.overview
        self._values, self._plot = Values(self._overview), Plot(self._tab)
        self._described = Lookup(self._tab, self._describe, period=10)
        self._interface = Interface()
        self._outputs: dict[str, Port] = {}
        self._controls: dict[str, Control] = {}
        self._pictured: tuple[Tuple | None, str] = None, ""
        self._element.set_visibility(True)
        with self._element.clear():
            with box("head"):
                named(name, "title")
                with box("plain", "button").props("aria-label=Close").on("click", self._close):
                    ui.icon("close")
            self._standing = Region(self._draw_standing, "stack")
            self._buttons = Control()
            self._closeup = _Closeup().on("span", lambda event: self._plot.choose(event.args))
            self._forms = Region(self._draw_forms, "stack")
            self._heading = text("Tuples", "heading")
            self._rows = Rows().classes("narrow").on("pick", lambda event: self._tab.inspect(event.args))
            self._ports = Region(self._draw_ports, "stack")
            self._settings = Region(self._draw_settings, "stack")
            with box("stack") as self._log_box:
                text("Log", "heading")
                with box("log").props('tabindex=0 role=log aria-live=off aria-label="Log"'):
                    self._log = text("")
        ui.run_javascript("window.enterInspector?.()")

    async def refresh(self) -> None:
        name = self._tab.place.open.partition("/")[0]
        if name != self._name:
            self.reset()
            if not name:
                ui.run_javascript("window.leaveInspector?.()")
            try:
                check_name(name)
            except Error:  # it is closed, or the address was mistyped
                return
            self._open(name)
        if name:
            await self._tab.look(lambda: self._show(name))

    def _show(self, name: str) -> None:
        overview, selected = self._overview, self._tab.place.open
        gone = ComponentRow(name, name, None, "absent", "it is not in the ecology", [])
        row = next((each for each in overview.components() if each.name == name), None)
        if (status := overview.statuses().get(name)) and not row:  # such as a configurator
            row = ComponentRow(name, name, None, status.state, status.reason, [])
        row = row or gone
        feed = overview.feed(f"{name}/**")
        advert = overview.adverts().get(name)
        self._standing.show(row)
        if self._tab.is_live:
            self._show_controls(row, feed.latest)

        focus = feed.latest.get(selected)
        updates = [feed.latest[address] for address in sorted(feed.latest)[:_TUPLES]]
        rows = self._values.rows([*updates, *filter(None, [focus])])
        self._heading.set_text(f"Tuples, {_TUPLES} of {len(feed.latest):,}" if len(feed.latest) > _TUPLES else "Tuples")
        self._heading.set_visibility(bool(updates))
        self._rows.show(rows=[rows[each.address] for each in updates], selected=selected)
        self._closeup.show(facts=self._close_up(focus, rows[focus.address]) if focus else None)

        sources = {
            link.input.partition("/")[2]: link.source for link in overview.links() if link.input.startswith(f"{name}/")
        }
        self._ports.show(advert and advert.functionality, sources)
        lines = [line.partition(" ")[2] for line in overview.log(row.device)[-_LINES:]]
        is_supervised = row.device in overview.devices()
        self._log_box.set_visibility(bool(lines) or (self._tab.is_live and not self._tab.desk.role))
        self._log.set_text(
            "\n".join(lines) or ("It has printed nothing." if is_supervised else "No running “peis up” has its log.")
        )

    def _show_controls(self, row: ComponentRow, latest: Mapping[str, Tuple]) -> None:
        desk, overview, name = self._tab.desk, self._overview, row.name
        self._buttons.offer(self._lifecycle(row) if desk.may_operate() else None)
        if presence := overview.members().get(name):  # the forms of one that has gone stay, with their outcomes
            self._interface = self._described.get(name, presence.pid, row.state) or self._interface
        self._settings.show(self._interface.settings)

        if advert := overview.adverts().get(name):
            self._outputs = {port.key: port for port in advert.functionality.outputs}
        ontology, ports = overview.ontology(), self._outputs
        offers: dict[str, Offer] = {}
        for key, schema in self._interface.writable.items():
            if desk.may_set(address := f"{name}/{key}"):
                port = ports.get(key, Port("", ""))
                lineage, unit = ontology.lineage(port.type), port.unit(ontology)
                offers[address] = controls.for_tuple(address, plain(key), schema, lineage, latest.get(address), unit)
        writable, types = list(offers), {each for port in ports.values() for each in ontology.lineage(port.type)}
        actions = {}
        for key, schema in self._interface.actions.items():
            if desk.may_call(address := f"{name}/{key}"):
                actions[f"call {address}"] = controls.for_action(address, schema, types)
        self._forms.show(writable, list(actions))
        for key, offer in (offers | actions).items():
            self._controls[key].offer(offer)

    def _lifecycle(self, row: ComponentRow) -> Offer:
        status, device = self._overview.statuses().get(row.name), self._overview.devices().get(row.device)
        verbs: list[Verb] = [] if not status else ["start"] if status.state == "stopped" else ["stop", "restart"]
        choices = [choice(verb.title(), verb, row.name, is_primary=verb == "start") for verb in verbs]
        if device and device.state != "asleep":
            mates = [
                each for each in self._overview.components() if each.device == row.device and each.name != row.name
            ]
            caveat = f"That also restarts {len(mates):,} other{'s' if len(mates) > 1 else ''} in the same process."
            title = f"Restart the process {plain(row.device)}"
            choices.append(
                choice("Restart process", "restart-process", row.name, title=title, asks=bool(mates), caveat=caveat)
            )
        return Offer(row.name, choices)

    def _close_up(self, update: Tuple, row: dict[str, Any]) -> dict[str, Any]:
        if update is not self._pictured[0]:
            pixels = pixels_of(update.value)
            self._pictured = update, "" if pixels is None else picture(pixels, 640)
        is_number = isinstance(update.value, int | float)
        plot = self._plot.facts(update.address, self._values.series(update.address)) if is_number else None
        return row | {"value": brief(update.value, 2000), "picture": self._pictured[1], "plot": plot}

    async def _describe(self, name: str, *_: object) -> Interface:
        """Not every program speaks for itself, and then this raises."""
        return await commands.describe(self._overview.me, name)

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
            named(" · ".join(facts), "muted")
        if row.reason:
            named(row.reason, "lack")

    def _draw_forms(self, writable: list[str], actions: list[str]) -> None:
        self._controls = {}
        for heading, keys in (("Change", writable), ("Actions", actions)):
            if keys:
                text(heading, "heading")
            self._controls |= {key: Control().classes("action" if keys is actions else "") for key in keys}

    def _draw_ports(self, functionality: Functionality | None, sources: dict[str, str]) -> None:
        if functionality is None:
            return

        def fed(port: Port) -> str:
            is_known = self._tab.desk.me.may_read(f"{self._name}/{system.LINK}/{port.key}")
            return f"{port} ← {plain(sources.get(port.key, 'not linked'))}" if is_known else str(port)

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
                named(name, "code")
                text(value)
