"""A span of an ecology's history, as something to play."""

import time
from collections.abc import Callable, Generator
from typing import Any

from peis.errors import Invalid
from peis.history.values.queries import History
from peis.recording.entry import Entry, Track, Update, UpdateKind

_KINDS: dict[str, UpdateKind] = {"state": "state", "thinned": "state", "event": "event", "deleted": "deleted"}


class Span:
    def __init__(self, ecology: str, since: float, until: float, say: Callable[[str], None]) -> None:
        self._ecology, self._since, self._until, self._say = ecology, since, until, say
        self.name = f'the history of "{ecology}"'
        with History(ecology) as history:
            self.tracks = [Track(each.address, each.port, []) for each in history.series()]
            self._held = history.state("**", since)
            first = next(history.samples("**", since, until), None)
        if not (self._held or first):
            raise Invalid(f"{self.name} has nothing from that time")
        # Before anything is known, every device would seem to be away.
        start = first.time if first and not self._held else since
        self.start, self.length = round(start * 1e9), max(0.0, min(until, time.time()) - start)

    def entries(self) -> Generator[Entry, None, None]:
        ports = {each.address: each.port for each in self.tracks}
        skipped = thinned = 0
        with History(self._ecology) as history:
            for each in self._held:
                yield Entry(each.address, ports.get(each.address), self.start, 0, _update("state", each.value))
            moment, elapsed = self.start / 1e9, None
            for each in history.samples("**", self._since, self._until):
                # The time of day may have been set back, and the steady clock stands still while peis is down.
                moment = max(each.time, moment + (0 if elapsed is None else each.elapsed - elapsed))
                elapsed = each.elapsed
                skipped += each.value if each.kind == "skipped" else 0
                thinned += each.kind == "thinned"
                if each.kind in _KINDS:
                    update = _update(_KINDS[each.kind], each.value)
                    yield Entry(each.address, ports.get(each.address), round(moment * 1e9), 0, update)
        if skipped:
            self._say(f"history had skipped {skipped:,} values of this span")
        if thinned:
            self._say(f"{thinned:,} of the values were means, as history had thinned them")


def _update(kind: UpdateKind, value: Any) -> Update:
    """History keeps changes and losses, but not every repeat, so silence says nothing of a value's age."""
    return Update(kind, value, steady=kind == "state")
