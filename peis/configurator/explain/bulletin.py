"""Tells the ecology where each task stands, and what was decided."""

import logging
from collections.abc import Mapping

from peis.configurator.explain import narrate
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.reports import Report


class Bulletin:
    def __init__(self, me: Member, log: logging.Logger) -> None:
        self._me, self._log = me, log
        self._published: dict[str, Report] = {}
        self._told: dict[str, Report] = {}  # the last that had settled

    def keep_only(self, names: Mapping[str, object]) -> None:
        for name in self._published.keys() - names.keys() if self._me.present else ():
            del self._published[name]
            self._told.pop(name, None)
            self._me.delete(f"{system.TASK}/{name}")

    async def publish(self, report: Report) -> None:
        """Take a report whose times are counted from time zero."""
        name = report.name
        if self._published.get(name) == report:
            return
        self._published[name] = report
        if report.lost or report.changes:
            report = report.aged(self._me.node.now())
        self._me.put(f"{system.TASK}/{name}", report)
        if not report.settling:
            lines = narrate.news(self._told.get(name), report)
            self._told[name] = report
            if lines:
                self._log.info("%s", "\n".join(lines))
                await self._me.emit(system.DECISION, {"task": name, "text": "\n".join(lines)})
