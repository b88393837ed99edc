"""Failures, repairs and commands, from tasks' reports and from the journal."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from peis.configurator.explain import narrate
from peis.console.access.visitor import Visitor
from peis.console.past.answers import journal_of
from peis.console.text import brief, plain
from peis.history.journal.queries import Entry
from peis.history.journal.store import Topic
from peis.reasons import Kind
from peis.runtime.reports import Change, Report
from peis.runtime.system import Act, Device, Status

_STEPS = 200  # of the time slider, in each of which one mark of a kind is drawn
_SLACK = 10  # seconds by which two accounts of one change may differ


class Incident(NamedTuple):
    time: float
    kind: Literal["failure", "repair", "change", "command"]
    words: str
    cause: str = ""


def changes(reports: Iterable[tuple[Report, float]]) -> Iterator[Incident]:
    """Take reports from the newest, each with its time. They overlap, and each change is yielded once."""
    oldest: dict[str, Incident] = {}
    for report, time in reports:
        last = oldest.get(report.name, Incident(math.inf, "change", ""))
        for change in reversed(report.changes):
            words = plain(f"{report.name}: {narrate.what(change)}")
            margin = _SLACK if words == last.words else 0.5
            if time - change.ago < last.time - margin:
                oldest[report.name] = Incident(time - change.ago, _kind(change), words, plain(change.cause))
                yield oldest[report.name]


def _kind(change: Change) -> Literal["failure", "repair", "change"]:
    if not change.is_repair:
        return "change"
    if change.cost is not None:
        return "repair"
    return "change" if change.why and change.why.is_a_condition else "failure"


def reports_before(me: Visitor, until: float, most: int) -> list[tuple[Report, float]]:
    """Return the reports that told of a change or a failure, from the newest. It blocks."""
    with journal_of(me) as journal:
        return [(each.data, each.time) for each in itertools.islice(journal.newest(Topic.TASK, until), most)]


def failure(report: Report, time: float) -> Incident:
    return Incident(time, "failure", plain(f"{report.name}: it failed"), plain(report.reason))


def marks(me: Visitor, since: float, until: float) -> tuple[float, list[Incident]]:
    """Return where the record of a span begins, and its incidents, thinned to what a slider can show. It blocks."""
    with journal_of(me) as journal:
        since = max(since, min((era.time(era.first) for era in journal.timeline.eras), default=until))
        step = max(until - since, 1) / _STEPS
        topics = Topic.DEVICE, Topic.COMPONENT, Topic.TASK, Topic.AUDIT
        entries = [each for topic in topics for each in journal.spread(topic, since, until, step, bool(me.sight))]
    reports = sorted((each for each in entries if isinstance(each.data, Report)), reverse=True, key=lambda e: e.time)
    found = [*filter(None, map(_incident, entries)), *changes((each.data, each.time) for each in reports)]
    thinned = {(each.kind, (each.time - since) // step): each for each in found if each.kind != "change"}
    return since, sorted(each for each in thinned.values() if each.time >= since)


def _incident(entry: Entry) -> Incident | None:
    name = plain(entry.subject)
    match entry.data:
        case Report(state="failed"):
            return failure(entry.data, entry.time)
        case Status(outage=outage, reason=reason):
            words = f"{name}: {plain(outage)}" if outage else f"{name} failed"
            return Incident(entry.time, "failure", words, "" if outage else plain(reason))
        case Device(why=why) if why and why.kind is not Kind.RELOADED:
            return Incident(entry.time, "failure", f"{name} ended", str(why))
        case Act(who=who, verb=verb, value=value, outcome=outcome):
            words = f"{plain(who)}: {verb} {name} {value_of(value)}".strip()
            return Incident(entry.time, "command", words if outcome == "done" else f"{words} ({plain(outcome)})")
    return None


def value_of(value: object) -> str:
    return "" if value is None else brief(value, 120)
