"""What a reload of this machine's file would change, and the button that does it. The file is never written."""

import math
from contextlib import suppress
from pathlib import Path

from peis.console.commands.controls import Control, Offer, choice
from peis.console.widgets import Lookup, Region, Tab, box, empty, named, text
from peis.operate.reload import Preview, is_local
from peis.runtime import system
from peis.runtime.reloads import RunningFile


class ReloadView:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._files: dict[str, _File] = {}
        self._list = Region(self._draw, "stack")

    async def refresh(self) -> None:
        overview = self._tab.overview
        everywhere = await self._tab.look(lambda: overview.feed(f"*/{system.FILE}", RunningFile).by_owner())
        here = {name: each for name, each in sorted(everywhere.items()) if is_local(overview.me, name)}
        others = sorted({each.host or each.machine for name, each in everywhere.items() if name not in here})
        self._list.show(list(here), others)
        for name, file in self._files.items():
            file.show(here[name])

    def _draw(self, here: list[str], others: list[str]) -> None:
        self._files = {}
        if not self._tab.desk.may_operate():
            empty("This token may not reload", "It takes the console's own token, on a console that is not read-only.")
            return
        if not here:
            empty("No “peis up” runs on this machine", "Each host reloads its own file.")
        self._files = {name: _File(self._tab, name) for name in here}
        if others:
            text(f"Each host reloads its own file, so this changes nothing on {', '.join(others)}.", "muted")


class _File:
    def __init__(self, tab: Tab, supervisor: str) -> None:
        self._tab, self._supervisor = tab, supervisor
        self._preview = Lookup(tab, self._foresee, period=math.inf)
        self._asked = 0
        with box("card reload"):
            self._title = text("", "code strong")
            self._lines = Region(self._draw_lines, "stack")
            with box("form"):
                self._control = Control()
                with box("button", "button").on("click", self._ask_again):
                    text("Preview again")

    def _ask_again(self) -> None:
        self._asked += 1
        self._tab.wake()

    async def _foresee(self, *_: object) -> Preview:
        return await self._tab.desk.preview(self._supervisor)

    def show(self, running: RunningFile) -> None:
        self._title.set_text(f"{running.path}, as the host {running.host}" if running.host else running.path)
        edited = None
        with suppress(OSError):  # the preview says what is wrong with it
            edited = Path(running.path).stat().st_mtime_ns
        grounds = running, edited, self._asked, self._tab.desk.reloads
        preview = self._preview.get(*grounds)
        self._lines.show(preview, "" if self._preview.is_asking else self._preview.problem)
        choices = []
        if preview and preview.foreseen.changes:
            title = f"Reload {Path(running.path).name}"
            choices.append(choice("Reload", "reload", self._supervisor, preview.mark, title=title, is_primary=True))
        self._control.offer(Offer(f"reload {self._supervisor}", choices))

    def _draw_lines(self, preview: Preview | None, problem: str) -> None:
        if problem:
            text("The file cannot be reloaded as it is, and nothing has changed:")
            text(problem, "lack lines")
        elif not preview:
            text("Reading the file…", "muted")
        elif not preview.foreseen.changes:
            text("The file is as it runs. Edit it in your editor, and what would change shows here.")
        else:
            named("\n".join(preview.foreseen.lines()), "lines")
        for warning in preview.foreseen.warnings if preview else ():
            named(warning, "lack")
