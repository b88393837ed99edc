"""Failures and repairs, the latest first."""

from peis.configurator.explain import narrate
from peis.console.widgets import Region, Tab, box, text
from peis.reasons import duration
from peis.runtime.reports import Report


class Timeline:
    def __init__(self, tab: Tab, most: int) -> None:
        self._most = most
        self._region = Region(self._draw, "timeline")

    def show(self, reports: list[tuple[Report, float]]) -> None:
        changes = [(change.ago + age, report.name, change) for report, age in reports for change in report.changes]
        entries = []
        for ago, task, change in sorted(changes, key=lambda each: each[0])[: self._most]:
            kind = "failed" if change.cost is None else "waiting" if change.is_repair else "running"
            entries.append((f"{duration(ago)} ago", task, kind, narrate.what(change), change.cause))
        self._region.show(entries)

    def _draw(self, entries: list[tuple[str, str, str, str, str]]) -> None:
        if entries:
            text("Failures and repairs", "heading")
        for ago, task, kind, what, cause in entries:
            with box(f"entry {kind}"):
                text(ago, "when")
                with box():
                    text(f"{task}: {what}")
                    if cause:
                        text(f"because {cause}", "muted")
