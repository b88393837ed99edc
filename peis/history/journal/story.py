"""Why a task stood as it did at a past moment, with all that bore on it."""

import itertools
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from peis.configurator.explain import narrate
from peis.errors import NotFound, suggest
from peis.history import moments
from peis.history.journal.queries import END, Entry, Journal
from peis.history.journal.store import Topic
from peis.history.timeline import SECOND, Gap
from peis.operate.text import spell
from peis.reasons import Kind, Reason, because
from peis.runtime.member.trail import as_asker
from peis.runtime.reports import Report
from peis.runtime.system import Act, Status
from peis.space.spelling import resolve

_ENDS = ("done", "failed", "stopped")
_AROUND = 8  # reports on each side of the moment
_ACTS = 20  # on each side of the moment
_SEQUELS = 3  # tasks that each started the next
_SOON = SECOND  # a report may overtake the request that it tells of, or lag behind it
_BLINK = 1.0  # seconds: a component that is back so soon was only starting


class Outage(Struct):
    """A stretch in which a component could not be used."""

    name: str
    since: float
    until: float | None  # None if it has not been seen to end
    why: Reason | None
    reason: str


class Happening(Struct):
    time: float
    text: str
    report: Report | None = None
    act: Act | None = None


class Story(Struct):
    name: str
    time: float
    report: Report | None  # as it then stood; None if nothing reported on the task
    gap: Gap | None  # if the journal's host did not run the ecology then
    outages: list[Outage]
    happenings: list[Happening]

    def lines(self) -> list[str]:
        def when(at: float) -> str:
            is_same_day = moments.spell(at)[:10] == moments.spell(self.time)[:10]
            return moments.spell(at)[11 if is_same_day else 0 :]

        def stretch(since: float, until: float | None) -> str:
            return f"from {when(since)} " + (f"until {when(until)}" if until and until < math.inf else "on")

        lines = [f"At {moments.spell(self.time)}:"]
        if self.gap:
            what = "the clock was set forward" if self.gap.is_step else "peis was not running on this host"
            what = "the journal could not be written" if self.gap.is_stall else what
            lines.append(f"{what}, {stretch(self.gap.since, self.gap.until)}")
        if self.report:
            lines += narrate.why(self.report)
        elif not self.gap:
            lines.append(f"no configurator reported on {self.name}")
        for each in self.outages:
            lines.append(f"{each.name} was unavailable {stretch(each.since, each.until)}: {each.reason}")
        if self.happenings:
            width = max(len(when(each.time)) for each in self.happenings)
            lines += ["", "What happened:", *(f"  {when(e.time):>{width}}  {e.text}" for e in self.happenings)]
        return lines


class _Run(NamedTuple):
    reports: list[Entry]
    first: int
    last: int


def story(journal: Journal, typed: str, at: moments.Moment) -> Story:
    """A moment such as `23:00` is a whole minute. The task stands as at its end, so after what was due at 23:00."""
    known = journal.subjects(Topic.TASK)
    if (name := resolve(typed, known)) not in known:
        raise NotFound(f'the journal knows no task "{typed}".{suggest(typed, known)}')
    timeline, until = journal.timeline, min(at.last, max(at.first, time.time()))
    if (tick := timeline.at(until)) is None:
        began = min(era.time(era.first) for era in timeline.eras)
        raise NotFound(f"the journal begins at {moments.spell(began)}, after {moments.spell(at.first)}")
    if at.first > max(time.time(), *(era.time(era.last) for era in timeline.eras)):
        raise NotFound(f"{moments.spell(at.first)} has not come yet")

    gap, run = timeline.gap_at(at.first), timeline.era_of(tick).run
    if gap and gap.until <= until:
        gap = None
    # What went at the end of a run is no news, so look past it.
    standing = next(
        (each for each in journal.backwards(Topic.TASK, name, tick) if each.data or each.time < at.first), None
    )
    report = None
    if standing and standing.data and standing.tick >= run and not (gap and not gap.is_step):
        report = standing.data.aged(max(0, at.first - standing.time))

    own = _run_around(journal, name, tick, gap)
    happenings = list(_happenings(journal, name, own, tick, _SEQUELS))
    names = {each for happening in happenings for each in _named(happening)}
    first, last = min(own.first, tick), max(min(own.last, timeline.eras[-1].last), tick)
    outages = [outage for each in sorted(names) for outage in _outages(journal, each, first, last)]
    outages = sorted(outages, key=lambda each: abs(each.since - at.first))[:_ACTS]
    # A day is told as it last stood, so it must not be headed with its start.
    heading = max(at.first, timeline.era_of(tick).time(tick)) if at.last - at.first > 60 else at.first
    return Story(name, heading, report, gap, sorted(outages, key=lambda each: each.since), happenings)


def _run_around(journal: Journal, name: str, tick: int, gap: Gap | None) -> _Run:
    """Go back to the task's last start, and on until it is in another state."""
    starts = (each for each in journal.backwards(Topic.AUDIT, name, tick) if each.data.verb == "start")
    start = next((each.tick for each in starts if each.data.outcome == "done"), 0)
    earlier = _changes(itertools.takewhile(lambda each: each.tick >= start, journal.backwards(Topic.TASK, name, tick)))
    reports = list(itertools.islice(earlier, _AROUND))[::-1]
    first = reports[0].tick - _SOON if len(reports) == _AROUND or (reports and not start) else start or tick
    if gap and not gap.is_step and reports and _is_idle(reports[-1].data):  # its last run has no part in this one
        reports, first = [], tick
    state = reports[-1].data.state if reports and not gap else None
    last = tick
    if state not in _ENDS:
        last = END
        for each in itertools.islice(_changes(journal.onwards(Topic.TASK, name, tick + 1)), _AROUND):
            reports.append(each)
            last = each.tick
            if each.data.state != (state or "waiting"):
                break
    return _Run(reports, first, last)


def _is_idle(report: Report) -> bool:
    return report.state in ("done", "failed") or bool(report.why and report.why.kind is Kind.SCHEDULED)


def _changes(entries: Iterator[Entry]) -> Iterator[Entry]:
    """Of reports that read alike, such as those on either side of a restart, give the earliest."""
    for _, alike in itertools.groupby((each for each in entries if each.data), lambda each: _headline(each.data)):
        yield min(alike, key=lambda each: each.tick)


def _happenings(journal: Journal, name: str, run: _Run, tick: int, sequels: int) -> Iterator[Happening]:
    """Yield what a task did and what was done to it, and then the same for each task that it started."""
    last = min(run.last + _SOON, END)
    owners = {name for each in run.reports for name in each.data.components}
    asked = itertools.takewhile(lambda each: each.tick <= last, journal.onwards(Topic.AUDIT, name, run.first))
    acts = sorted([*asked, *journal.acts_by([as_asker(name), *owners], run.first, last)], key=lambda each: each.tick)
    acts = [
        *[each for each in acts if each.tick <= tick][-_ACTS:],
        *[each for each in acts if each.tick > tick][:_ACTS],
    ]
    started = [each for each in acts if each.data.verb == "start" and each.data.who == as_asker(name)]
    for each in sorted([*run.reports, *(each for each in acts if each not in started)], key=lambda each: each.tick):
        if isinstance(each.data, Report):
            yield Happening(each.time, _headline(each.data), report=each.data)
        else:
            yield Happening(each.time, _told(each.data), act=each.data)
    for each in started if sequels else ():
        yield from _happenings(journal, each.subject, _sequel(journal, each), each.tick, sequels - 1)


def _sequel(journal: Journal, start: Entry) -> _Run:
    reports = []
    for each in itertools.islice(_changes(journal.onwards(Topic.TASK, start.subject, start.tick)), _AROUND):
        reports.append(each)
        if each.data.state in _ENDS:
            break
    return _Run(reports, start.tick, reports[-1].tick if reports else start.tick)


def _headline(report: Report) -> str:
    lines = narrate.standing(report)[:1]
    if report.alternatives and not report.components:
        lines.append(str(report.alternatives[0].why))
    return "; ".join([*lines, *map(str, report.unmet.values())])


def _told(act: Act) -> str:
    times = f", {act.times:,} times" if act.times > 1 else ""
    if act.verb == "set":
        return f"{act.who} set {act.address} to {spell(act.value)}{times}: {act.outcome}"
    if act.verb == "call":
        arguments = "" if act.value is None else f" with {spell(act.value)}"
        return f"{act.who} called {act.address}{arguments}{times}: {act.outcome}"
    done = {"start": "started", "stop": "stopped", "remove": "removed"}.get(act.verb, act.verb)
    if act.outcome == "done":
        return f"{act.address} was {done} by {act.who}{times}"
    return f"{act.who} asked to {act.verb} {act.address}{times}: {act.outcome}"


def _named(happening: Happening) -> Iterator[str]:
    """Name the components that have a part in it."""
    if happening.act and "/" in happening.act.address:
        yield happening.act.address.partition("/")[0]
    if report := happening.report:
        yield from report.components
        yield from (each.name for each in report.alternatives if not report.components)
        yield from (
            name for change in report.changes[-1:] for name in (each.partition("(")[0] for each in change.dropped)
        )
        for why in (report.why, *report.unmet.values()):
            while why:
                yield from (str(why.facts[key]).partition("/")[0] for key in ("name", "address") if key in why.facts)
                why = why.cause


def _trouble(name: str, status: Status | None) -> Reason | None:
    if status is None:
        return because(Kind.SILENT)
    if status.outage:
        return because(Kind.OUTAGE, detail=status.outage)
    if status.state == "stopped":
        return because(Kind.STOPPED, name=name)
    return status.why if status.state == "failed" else None


def _outages(journal: Journal, name: str, first: int, last: int) -> Iterator[Outage]:
    """Yield each outage that overlaps some ticks, whole. One goes on across a restart unless it is seen to end."""
    began: Entry | None = None
    for each in journal.backwards(Topic.COMPONENT, name, first):
        if not _trouble(name, each.data):
            break
        began = each
    entries = journal.onwards(Topic.COMPONENT, name, began.tick if began else first)
    for is_out, group in (runs := itertools.groupby(entries, lambda each: bool(_trouble(name, each.data)))):
        if not is_out:
            continue
        out = list(group)
        if out[0].tick > last:
            return
        back = next(next(runs, (False, iter([])))[1], None)
        # It is told by what its own daemon said, which says more than that it was gone.
        telling = next((each for each in out if each.data), out[0])
        if back is None or back.tick - out[0].tick > _BLINK * SECOND:
            why = _trouble(name, telling.data) if telling.data else _loss(journal, name, telling)
            yield Outage(name, out[0].time, back and back.time, why, str(why))


def _loss(journal: Journal, name: str, lost: Entry) -> Reason:
    """Say how its process ended, if that is why it went."""
    presence = next((each.data for each in journal.backwards(Topic.MEMBER, name, lost.tick) if each.data), None)
    around = journal.onwards(Topic.DEVICE, presence.device if presence else name, lost.tick - _SOON)
    for each in itertools.takewhile(lambda each: each.tick < lost.tick + 3 * _SOON, around):
        if each.data and each.data.why and each.data.state != "running":
            return each.data.why  # type: ignore[no-any-return]
    return because(Kind.SILENT)
