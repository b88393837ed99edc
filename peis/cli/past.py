"""`peis history` and `peis audit`, and the past for `peis logs` and `peis task why`. They only read files."""

import itertools
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from peis.cli.client import (
    EcologyOption,
    JsonOption,
    SinceOption,
    UntilOption,
    choose_past_ecology,
    show,
    show_json,
    show_table,
    warn,
)
from peis.errors import Invalid, NotFound, suggest
from peis.history import moments
from peis.history.archive import Reading
from peis.history.journal.queries import Journal
from peis.history.journal.store import Topic
from peis.history.journal.story import story
from peis.history.spool import spooled
from peis.history.values import export, plots
from peis.history.values.queries import History, Sample
from peis.history.values.rows import GAPS
from peis.operate.text import as_json, printable, spell
from peis.space.spelling import resolve

_WIDTH = 40  # of a sparkline
_LONGEST = 60  # characters of a value in a table


def history(
    pattern: Annotated[str, typer.Argument(help="owner/key, or a pattern such as '*/temperature'")],
    since: SinceOption = None,
    until: UntilOption = None,
    last: Annotated[
        int | None,
        typer.Option(min=0, help="Only this many of the latest. Default: 20 in a table, else all.", metavar="N"),
    ] = None,
    gaps: Annotated[bool, typer.Option("--gaps", help="With --json or --csv, also deletions and skips.")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Print past values and events, which `history:` in the ecology file keeps."""
    if csv and json:
        raise Invalid("choose one of --csv and --json")
    span = moments.span(since, until)
    with History(choose_past_ecology(ecology)) as kept:
        if json or csv:
            samples = spooled(kept.listing(pattern, *span, last, gaps))
        else:
            table = _Table.of(kept, pattern, span, 20 if last is None else last)
        skipped = kept.skipped(pattern, *span)
    if json:
        _show_list(map(export.fields, samples))
    elif csv:
        sys.stdout.writelines(export.as_csv(samples))
    else:
        table.show()
    for address, count in skipped.items():
        warn(f"{count:,} values of {address} were skipped: they came too fast, or the disk was full")
    _warn_of_stall(kept, "history")


@dataclass
class _Table:
    """The latest values, and a sparkline of each address."""

    pattern: str
    most: int
    units: dict[str, str]
    latest: list[Sample]  # one more than is shown, if there are more
    drawn: dict[str, list[plots.Point]]

    @classmethod
    def of(cls, kept: History, pattern: str, span: tuple[float, float], most: int) -> "_Table":
        if not (units := {each.address: each.unit for each in kept.series(pattern)}):
            known = [each.address for each in kept.series()]
            raise NotFound(f'nothing is kept of "{pattern}".{suggest(pattern, known)}')
        latest = list(itertools.islice(kept.latest(pattern, *span), most + 1))
        return cls(pattern, most, units, latest, kept.plots(pattern, *span, points=_WIDTH))

    def show(self) -> None:
        if not self.drawn:
            show(f"nothing is kept of {self.pattern} for that time")
            return
        if len(self.latest) > self.most > 0:
            show(f"The latest {self.most}. --last N shows more, and --csv all.")
        if shown := self.latest[: self.most][::-1]:
            values = ([moments.spell(each.time), each.address, self._worded(each)] for each in shown)
            show_table(["TIME", "ADDRESS", "VALUE"], values)
            show("")
        rows = []
        for address, plot in self.drawn.items():
            numbers = [self._with_unit(address, each) for each in plots.overall(plot) or ()]
            rows.append([address, *(numbers or ["", "", ""]), plots.sparkline(plot)])
        first, second = (each.time for each in next(iter(self.drawn.values()))[:2])
        extent = f"{moments.spell(first)} to {moments.spell(first + _WIDTH * (second - first))}"
        show_table(["ADDRESS", "MIN", "MEAN", "MAX", extent], rows)

    def _with_unit(self, address: str, number: float) -> str:
        return f"{number:.5g} {self.units[address]}".rstrip()

    def _worded(self, sample: Sample) -> str:
        if sample.summary:
            low, high, count = sample.summary
            mean = self._with_unit(sample.address, sample.value)
            return f"{mean}, the mean of {count:,} from {low:.6g} to {high:.6g}"
        if sample.kind in GAPS:
            return "(no value)" if sample.kind == "deleted" else f"({sample.value:,} skipped)"
        unit = self.units[sample.address] if type(sample.value) in (int, float) else ""
        return " ".join(filter(None, [_short(sample.value), unit, "(event)" if sample.kind == "event" else ""]))


def audit(
    since: SinceOption = None, until: UntilOption = None, ecology: EcologyOption = None, json: JsonOption = False
) -> None:
    """List past sets, calls, starts, stops, reloads and refusals, each with who asked."""
    span = moments.span(since, until)
    with Journal(choose_past_ecology(ecology)) as journal:
        found: Iterable[Any] = spooled(journal.audit(*span) if json else _audit_rows(journal, span))
        skipped = journal.skipped(Topic.AUDIT, *span)
    if json:
        _show_list(found)
    elif rows := list(found):
        show_table(["TIME", "WHO", "VERB", "ADDRESS", "VALUE", "OUTCOME"], rows)
    else:
        show("nothing was asked in that time" if since or until else "nothing has been asked yet")
    _warn_of_skips(skipped, "entries")
    _warn_of_stall(journal, "journal")


def _audit_rows(journal: Journal, span: tuple[float, float]) -> Iterator[list[str]]:
    for entry in journal.entries(Topic.AUDIT, *span):
        act = entry.data
        value = "" if act.value is None and act.verb != "set" else _short(act.value)
        if act.verb == "reload" and isinstance(act.value, dict):
            value = ", ".join(f"{what} {len(names)}" for what, names in act.value.items() if names) or "no change"
        outcome = " ".join(act.outcome.split()) + (f" (the last of {act.times:,})" if act.times > 1 else "")
        yield [moments.spell(entry.time), act.who, act.verb, act.address, value, outcome]


def past_logs(name: str | None, since: str | None, until: str | None, ecology: str | None, json: bool) -> None:
    span = moments.span(since, until)
    with Journal(chosen := choose_past_ecology(ecology)) as journal:
        devices = _devices_of(journal, name, chosen) if name else []
        entries, skipped = spooled(journal.entries(Topic.LOG, *span, devices)), journal.skipped(Topic.LOG, *span)
    for entry in entries:
        line = f"{moments.spell(entry.time)} {entry.data}"
        if json:
            show_json({"device": entry.subject, "line": line, "time": entry.time})
        else:
            print(printable(line if name else f"{entry.subject} | {line}"))
    _warn_of_skips(skipped, "lines")
    _warn_of_stall(journal, "journal")


def _devices_of(journal: Journal, typed: str, ecology: str) -> list[str]:
    """A component may have been on several devices in its time."""
    devices = {*journal.subjects(Topic.LOG), *journal.subjects(Topic.DEVICE)}
    known = {*devices, *journal.subjects(Topic.MEMBER), *journal.subjects(Topic.COMPONENT)}
    if (name := resolve(typed, known)) not in known:
        raise NotFound(f'the journal of "{ecology}" knows no component or device "{typed}".{suggest(typed, known)}')
    if name in devices:
        return [name]
    return sorted({each.data.device for each in journal.onwards(Topic.MEMBER, name) if each.data}) or [name]


def past_why(name: str, at: str, ecology: str | None, json: bool) -> None:
    moment = moments.instant(at)
    with Journal(choose_past_ecology(ecology)) as journal:
        told = story(journal, name, moment)
    if json:
        show_json(told)
    else:
        show("\n".join(told.lines()))


def _warn_of_skips(count: int, noun: str) -> None:
    if count:
        warn(f"{count:,} {noun} were skipped: they came too fast, or the disk was full")


def _warn_of_stall(read: Reading, noun: str) -> None:
    if read.timeline.is_stalled:
        since = moments.spell(read.timeline.gaps()[-1].since)
        warn(f"the {noun} has nothing after {since}, as it could not be written. The disk may be full.")


def _short(value: Any) -> str:
    text = spell(value)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


def _show_list(rows: Iterable[Any]) -> None:
    """A year of values need not fit in memory."""
    opening = "["
    for row in rows:
        sys.stdout.write(opening + as_json(row).decode())
        opening = ",\n"
    print("[]" if opening == "[" else "]")
