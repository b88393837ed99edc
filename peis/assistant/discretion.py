"""A task's reasons quote values, conditions and exceptions. This leaves out those that an assistant may not read."""

from collections.abc import Callable

from msgspec.structs import replace

from peis.console.access.sight import CONFIGURATOR
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.redaction import HIDDEN, may_be_secret
from peis.runtime.reports import Alternative, Report

_OWN_WORDS = ("detail", "line")  # a driver's or an exception's, which may repeat a password


class Discretion:
    def __init__(self, may_read: Callable[[str], bool], has_role: bool) -> None:
        self._may_read, self._has_role = may_read, has_role

    def report(self, report: Report) -> Report:
        return replace(
            report,
            why=report.why and self._reason(report.why),
            alternatives=self._alternatives(report.alternatives),
            lacks=[
                replace(each, why=self._reason(each.why), alternatives=self._alternatives(each.alternatives))
                for each in report.lacks
            ],
            changes=[replace(each, why=each.why and self._reason(each.why)) for each in report.changes],
            unmet={address: self._reason(why) for address, why in report.unmet.items()},
        )

    def _alternatives(self, alternatives: list[Alternative]) -> list[Alternative]:
        return [replace(each, why=self._reason(each.why)) for each in alternatives]

    def _reason(self, reason: Reason) -> Reason:
        if not self._may_know(reason):
            return because(Kind.WITHHELD)
        facts = {name: HIDDEN if self._is_hidden(name, reason) else fact for name, fact in reason.facts.items()}
        return Reason(reason.kind, facts, reason.cause and self._reason(reason.cause))

    def _may_know(self, reason: Reason) -> bool:
        """Even the kind of a reason tells a value: that a door is not open, say, or that a night's rule is in force."""
        facts = reason.facts
        if "address" in facts and not self._may_read(str(facts["address"])):
            return False
        if "rule" in facts and not self._may_read(f"{CONFIGURATOR}/{system.IN_FORCE}"):
            return False
        return not (self._has_role and "condition" in facts)  # which does not say what tuples it is about

    def _is_hidden(self, name: str, reason: Reason) -> bool:
        if name == "task":
            return not self._may_read(f"{CONFIGURATOR}/{system.TASK}/{reason.facts[name]}")
        return name in _OWN_WORDS or may_be_secret(name, reason)
