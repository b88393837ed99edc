"""A task's reasons quote values, conditions and exceptions. This leaves out those that an assistant may not read."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from peis.console.access.sight import CONFIGURATOR
from peis.ontology import conditions
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.redaction import HIDDEN, shown
from peis.runtime.reports import Alternative, Report

_OWN_WORDS = ("detail", "line")  # a driver's or an exception's, which may repeat a password
_NO_SECRETS = (Kind.IS, Kind.UNKNOWN, Kind.NOT_ABOVE, Kind.NOT_BELOW)  # their value is the tuple's, or a threshold
_TRUTHS = ("true", "false")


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

    def may_quote(self, refusal: str, when: Mapping[str, Any]) -> bool:
        """A component with conditions refuses a command with the one that fails, and that comes only as text."""
        addresses = {each for each in conditions.addresses(when) if "<" not in each}
        for subject, test in when.items():
            is_readable = self._may_read(subject) if subject in addresses else not self._has_role
            is_threshold = isinstance(test, dict) and test.keys() <= {"above", "below", "for"}
            may_be_quoted = subject in refusal or subject not in addresses
            if may_be_quoted and not (is_readable and (is_threshold or isinstance(test, bool))):
                return False
        return True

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
        fact = str(reason.facts[name])
        if name == "task":
            return not self._may_read(f"{CONFIGURATOR}/{system.TASK}/{fact}")
        if name == "value" and reason.kind in _NO_SECRETS:
            return shown(str(reason.facts["address"]), fact) != fact or fact.startswith(("{", "[")) or "://" in fact
        if name in ("value", "condition"):  # what the file compares with or sets may be a code from the environment
            return not fact.endswith(_TRUTHS)
        return name in _OWN_WORDS
