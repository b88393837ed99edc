"""A span of an ecology's history, as something to play."""

import time
from collections.abc import Callable, Generator
from contextlib import closing

from peis.errors import Invalid
from peis.history.spool import spooled
from peis.history.values.queries import History, Sample
from peis.recording.entry import Entry, Track, Update, UpdateKind

_KINDS: dict[str, UpdateKind] = {"state": "state", "thinned": "state", "event": "event", "deleted": "deleted"}


class Span:
    def __init__(self, ecology: str, since: float, until: float, say: Callable[[str], None]) -> None:
        self._ecology, self._since, self._say = ecology, since, say
        self._until = min(until, time.time())
        self.name = f'the history of "{ecology}"'
        with History(ecology) as history:
            self._series = {each.address: each for each in history.series()}
            self._held = history.state("**", since)
            first = next(history.samples("**", since, until), None)
        if not (self._held or first):
            raise Invalid(f"{self.name} has nothing from that time")
        self.tracks = [Track(each.address, each.port, []) for each in self._series.values()]
        # Before anything is known, every device would seem to be away.
        start = first.time if first and not self._held else since
        self.start, self.length = round(start * 1e9), max(0.0, self._until - start)

    def entries(self) -> Generator[Entry, None, None]:
        skipped = thinned = 0
        with History(self._ecology) as history:
            samples = spooled(history.samples("**", self._since, self._until))
        with closing(samples):
            for each in self._held:
                yield self._entry(each, self._since, age=max(0.0, self._since - each.time))
            moment, elapsed = self.start / 1e9, None
            for each in samples:
                # The time of day may have been set back, and the steady clock stands still while peis is down.
                moment = max(each.time, moment + (0 if elapsed is None else each.elapsed - elapsed))
                elapsed = each.elapsed
                skipped += each.value if each.kind == "skipped" else 0
                thinned += each.kind == "thinned"
                if each.kind in _KINDS and each.address in self._series:  # one may have begun since we looked
                    yield self._entry(each, moment, age=0)
        if skipped:
            self._say(f"history had skipped {skipped:,} values of this span")
        if thinned:
            self._say(f"{thinned:,} of the values were means, as history had thinned them")

    def _entry(self, sample: Sample, moment: float, age: float) -> Entry:
        """A mean stands for many values, so it must not grow old before the next."""
        series, kind = self._series[sample.address], _KINDS[sample.kind]
        is_steady = kind == "state" and bool(series.is_steady or sample.kind == "thinned")
        return Entry(
            sample.address, series.port, round(moment * 1e9), age, Update(kind, sample.value, steady=is_steady)
        )
