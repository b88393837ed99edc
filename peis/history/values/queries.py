"""Reads history.db: values over a span, the values at a moment, and plots."""

import bisect
import heapq
import itertools
import json
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from peis.history.archive import Reading
from peis.history.timeline import SECOND, Era, Span
from peis.history.values import rows
from peis.history.values.plots import Plot, Point
from peis.history.values.rows import KINDS, SKIPPED, STATE, THINNED, Row
from peis.history.values.store import Series, file_of
from peis.ontology.functionality import Port
from peis.space.address import Trie, check_pattern
from peis.space.spelling import resolve, with_owners

_FINE = 50_000  # details that a plot reads; beyond that it goes by their summaries
_PAGES = 50_000  # rows that are read ahead, for all addresses together
_LEAST_PAGE = 16

_WITHIN = "series = :id AND tick BETWEEN :first AND :last"
_FRESH = f"SELECT tick, kind, value FROM fresh WHERE {_WITHIN}"
_THINNED = f"SELECT tick, kind, value FROM samples WHERE {_WITHIN} UNION ALL {_FRESH}"
_WHOLE = f"""
    SELECT tick, kind, value FROM samples
    WHERE {_WITHIN} AND (kind != {THINNED} OR tick < (SELECT thinned FROM series WHERE id = :id))
    UNION ALL SELECT tick, {STATE}, value FROM details WHERE {_WITHIN} UNION ALL {_FRESH}"""


class Sample(Struct, gc=False):
    time: float  # of day, as the clock read
    elapsed: float  # seconds on a clock that never steps, and stands still while nothing runs
    address: str
    kind: str  # state, event, deleted, skipped or thinned
    value: Any  # for `skipped`, how many were; for `thinned`, their mean
    summary: tuple[float, float, int] | None = None  # for `thinned`: the minimum, the maximum, and how many there were


class History(Reading):
    """Enter it with `with`. A pattern may be typed as for `peis get`, and times are seconds since the epoch."""

    def __init__(self, ecology: str, shows: Callable[[str, Port | None], bool] | None = None) -> None:
        """With `shows`, it holds only the addresses that this accepts, each with the port that it last had."""
        absence = f'this host keeps no history of "{ecology}". Add `history: {{keep: 90d}}` to the ecology file.'
        super().__init__(file_of(ecology), absence)
        self._shows = shows
        self._chosen: dict[str, dict[int, str]] = {}

    def series(self, pattern: str = "**") -> list[Series]:
        """List the addresses that have a history, each with the port that it last had."""
        chosen = self._choose(pattern)
        found = self._database.execute("SELECT id, address, port, unit, steady FROM series ORDER BY address")
        return [
            Series(address, port and msgspec.json.decode(port, type=Port), unit, bool(steady))
            for id, address, port, unit, steady in found
            if id in chosen
        ]

    def samples(self, pattern: str = "**", since: float = -math.inf, until: float = math.inf) -> Iterator[Sample]:
        """Yield all that came in a span, in the order in which it came."""
        for stretch in _stretches(self.timeline.spans(since, until)):
            yield from self._merged(pattern, *stretch, backwards=False)

    def latest(self, pattern: str = "**", since: float = -math.inf, until: float = math.inf) -> Iterator[Sample]:
        """Yield the same, from the last to the first."""
        for stretch in reversed(_stretches(self.timeline.spans(since, until))):
            yield from self._merged(pattern, *stretch, backwards=True)

    def listing(self, pattern: str, since: float, until: float, last: int | None, gaps: bool) -> Iterable[Sample]:
        """Return the samples to export: all or only the `last`, and with `gaps` the deletions and skips too."""
        found = self.samples(pattern, since, until) if last is None else self.latest(pattern, since, until)
        self._choose(pattern)  # so that a wrong one raises before anything is printed
        wanted = (each for each in found if gaps or each.kind not in rows.GAPS)
        return wanted if last is None else list(itertools.islice(wanted, last))[::-1]

    def state(self, pattern: str, at: float) -> list[Sample]:
        """Return the value that each address held at a moment. Nothing is known of a time at which nothing ran."""
        tick, gap = self.timeline.at(at), self.timeline.gap_at(at)
        if tick is None or (gap and not gap.is_step):
            return []
        run, found = self.timeline.era_of(tick).run, []
        for id, address in self._choose(pattern).items():
            if row := self._held(_WHOLE, id, run, tick):
                found.append(_sample(self.timeline.era_of(row[0]), address, row))
        return found

    def skipped(self, pattern: str = "**", since: float = -math.inf, until: float = math.inf) -> dict[str, int]:
        """Count, by address, the values that came too fast or found the disk full."""
        query, counts = f"SELECT total(value) FROM ({_THINNED}) WHERE kind = {SKIPPED}", dict[str, int]()
        stretches = _stretches(self.timeline.spans(since, until))
        for stretch, (id, address) in itertools.product(stretches, self._choose(pattern).items()):
            if count := int(self._database.execute(query, _within(id, *stretch)).fetchone()[0]):
                counts[address] = counts.get(address, 0) + count
        return counts

    def plots(
        self, pattern: str, since: float = -math.inf, until: float = math.inf, points: int = 300
    ) -> dict[str, list[Point]]:
        """Cut the part of a span that has a history into equal steps, and sum up each address over each of them."""
        if not (spans := self.timeline.spans(since, until)):
            return {}
        first = min(span.era.time(span.first) for span in spans)
        last = max(span.era.time(span.last) for span in spans)
        plots, stretches, firsts = {}, _stretches(spans), [span.first for span in spans]
        # Only a span that begins within a run can have a value that stands from before.
        within_runs = {place for place, span in enumerate(spans) if span.first > span.era.run}
        for id, address in self._choose(pattern).items():
            plot = Plot(first, last, points)
            count = f"SELECT count(*) FROM (SELECT 1 FROM details WHERE {_WITHIN} LIMIT {_FINE})"
            is_fine = self._database.execute(count, _within(id, spans[0].first, spans[-1].last)).fetchone()[0] < _FINE
            query = _WHOLE if is_fine else _THINNED
            found: list[Row] = []
            for stretch in stretches:
                found += self._database.execute(f"{query} ORDER BY tick", _within(id, *stretch))
            parts = _by_span(found, firsts)
            for place in sorted(parts.keys() | within_runs):
                span = spans[place]
                held = self._held(query, id, span.era.run, span.first - 1) if place in within_runs else None
                plot.add(span, held, parts.get(place, []))
            plots[address] = plot.points()
        return {address: plot for address, plot in plots.items() if any(each.count or each.seconds for each in plot)}

    def _held(self, query: str, id: int, run: int, tick: int) -> Row | None:
        found = self._database.execute(f"{query} ORDER BY tick DESC", _within(id, run, tick))
        row: Row | None = next((row for row in found if row[1] != SKIPPED), None)
        return row if row and row[1] in (STATE, THINNED) else None

    def _merged(self, pattern: str, first: int, last: int, backwards: bool) -> Iterator[Sample]:
        chosen, era_of = self._choose(pattern), self.timeline.era_of

        def of(id: int, address: str) -> Iterator[Sample]:
            for page in self._pages(_within(id, first, last), backwards, _PAGES // len(chosen)):
                for row in page:
                    yield _sample(era_of(row[0]), address, row)

        each = itertools.starmap(of, chosen.items())
        return iter(heapq.merge(*each, key=operator.attrgetter("elapsed"), reverse=backwards))

    def _pages(self, within: dict[str, int], backwards: bool, longest: int) -> Iterator[list[Row]]:
        """Leave no query open, since SQLite looks through all that are each time that another starts or ends."""
        query, size = f"{_WHOLE} ORDER BY tick {'DESC' if backwards else ''} LIMIT :size", _LEAST_PAGE
        while len(page := self._database.execute(query, within | {"size": size}).fetchall()) == size:
            within["last" if backwards else "first"] = end = page[-1][0]
            yield [row for row in page if row[0] != end]
            size = max(_LEAST_PAGE, min(2 * size, longest))
        yield page

    def _choose(self, typed: str) -> dict[int, str]:
        """Return the addresses by their ids, having put their recent rows in order of address too."""
        if typed not in self._chosen:
            ids = {
                address: id
                for address, id, port in self._database.execute("SELECT address, id, port FROM series")
                if not self._shows or self._shows(address, port and msgspec.json.decode(port, type=Port))
            }
            self._chosen[typed] = chosen = {ids[address]: address for address in _meant(typed, list(ids))}
            self._database.execute(
                "CREATE TEMP TABLE IF NOT EXISTS fresh"
                " (tick INTEGER, series INTEGER, kind INTEGER, value, PRIMARY KEY (series, tick)) WITHOUT ROWID"
            )
            copy = "INSERT OR IGNORE INTO fresh SELECT * FROM recent WHERE series IN (SELECT value FROM json_each(?))"
            self._database.execute(copy, (json.dumps(list(chosen)),))
        return self._chosen[typed]


def _stretches(spans: list[Span]) -> list[tuple[int, int]]:
    """Join the spans whose ticks follow on, so that a year of restarts takes no more queries than one run."""
    joined: list[tuple[int, int]] = []
    for span in spans:
        first = joined.pop()[0] if joined and joined[-1][1] + 1 == span.first else span.first
        joined.append((first, span.last))
    return joined


def _by_span(found: list[Row], firsts: list[int]) -> dict[int, list[Row]]:
    """Cut rows that are in order at the spans' first ticks, and return the parts by their spans' places."""
    parts, start = {}, 0
    while start < len(found):
        following = bisect.bisect_right(firsts, found[start][0])
        end = bisect.bisect_left(found, (firsts[following],)) if following < len(firsts) else len(found)
        parts[following - 1], start = found[start:end], end
    return parts


def _meant(typed: str, addresses: list[str]) -> list[str]:
    if "*" not in typed and (address := resolve(typed, addresses)) in addresses:
        return [address]
    owners = {each.partition("/")[0] for each in addresses}
    if "/" not in typed and typed != "**":
        typed += "/**"  # a name alone stands for all that it owns
    check_pattern(typed)
    known: Trie[str] = Trie()
    for address in addresses:
        known.add(address, address)
    return sorted(known.select(resolve(typed, with_owners(typed, owners))))


def _within(id: int, first: int, last: int) -> dict[str, int]:
    return {"id": id, "first": first, "last": last}


def _sample(era: Era, address: str, row: Row) -> Sample:
    tick, kind, cell = row
    time = (tick + era.offset) / SECOND
    if kind == THINNED:
        low, mean, high, count = rows.summary_of(cell)
        return Sample(time, tick / SECOND, address, KINDS[kind], mean, (low, high, count))
    return Sample(time, tick / SECOND, address, KINDS[kind], rows.value_of(cell) if type(cell) is bytes else cell)
