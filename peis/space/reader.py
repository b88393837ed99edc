"""One subscription: what it holds, what it has not yet read, and what it missed."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from peis.space import limits
from peis.space.counters import Counters
from peis.space.wire import COUNT, DELETED, EVENT, LOST, STATE, Record, weight


@dataclass(slots=True)
class View:
    """What a reader knows of one incarnation of one owner."""

    incarnation: int
    held: dict[str, Record]
    counts: dict[str, int]


class Reader:
    def __init__(self, id: int, member: str, pattern: str, lossy: bool, counters: Counters, now: float) -> None:
        self.id = id
        self.member = member
        self.pattern = pattern
        first = pattern.partition("/")[0]
        self.owner = "*" if "*" in first else first
        self.lossy = lossy
        self.wake: Callable[[], None] = lambda: None
        self._counters = counters
        self.created = now
        self.views: dict[str, View] = {}
        self.last_event: float | None = None

        # Peers by node id: those whose updates count, those in mid-snapshot, and those that ever finished one.
        self.fed: set[str] = set()
        self.loading: dict[str, set[str]] = {}
        self.met: dict[str, None] = {}

        self.behind = False  # from full until half empty
        self.stalled = False
        self.progress = now

        # State is filed by address, so a newer value replaces an unread one. The number is `missed` for an
        # event, and for state whether the reader has yet to hear of the address at all.
        self._unread: OrderedDict[Hashable, tuple[Record, int]] = OrderedDict()
        self._events = 0
        self._bytes = 0
        self._serial = 0
        self._absent: dict[int, dict[str, int]] = {}  # event counts by incarnation, in case it returns

    @property
    def caught_up(self) -> bool:
        return self._events <= limits.READER_EVENTS // 2 and self._bytes <= limits.READER_BYTES // 2

    @property
    def queued(self) -> int:
        return len(self._unread)

    def state(self) -> list[Record]:
        return [record for view in self.views.values() for record in view.held.values()]

    def peek(self) -> Record | None:
        return next(iter(self._unread.values()))[0] if self._unread else None

    def take(self) -> tuple[Record, int] | None:
        """Return the next update and the number of events missed before it."""
        if not self._unread:
            return None
        record, missed = self._unread.popitem(last=False)[1]
        if record.kind == EVENT:
            self._events -= 1
            self._bytes -= weight(record)
        elif record.kind != COUNT:
            missed = 0
        return record, missed

    def rewind(self) -> None:
        """Become as a new subscriber: current state is unread, and no old event."""
        self._unread = OrderedDict(((each.address, each.incarnation), (each, True)) for each in self.state())
        self._events = self._bytes = 0

    def offer(self, owner: str, record: Record, may_drop: bool = False) -> None:
        view = self._view(owner, record)
        if record.kind in (EVENT, COUNT):
            self._offer_event(view, record, may_drop or self.lossy or self.stalled)
        elif record.kind == STATE:
            self._queue_state(record, record.address not in view.held)
            view.held[record.address] = record
        elif view.held.pop(record.address, None):
            self._queue_state(record, False)
        self.wake()

    def restore(self, owner: str, record: Record, from_now: bool) -> None:
        """Take one record of a snapshot. With `from_now`, events before it were never ours to miss."""
        view = self._view(owner, record)
        if record.kind == COUNT and from_now and record.address not in view.counts:
            view.counts[record.address] = record.count
        elif record.kind == COUNT or (held := view.held.get(record.address)) is None or held.seq != record.seq:
            self.offer(owner, record)

    def note_rival(self, record: Record) -> None:
        """Keep the event count of an owner whose name another holds, in case it inherits the name."""
        counts = self._absent.get(record.incarnation, {})
        counts.setdefault(record.address, record.count)
        remember(self._absent, record.incarnation, counts)

    def sweep(self, owner: str, present: set[str]) -> None:
        """Delete what a fresh snapshot no longer has."""
        if view := self.views.get(owner):
            for record in [record for address, record in view.held.items() if address not in present]:
                self.offer(owner, record.emptied(DELETED))

    def lose(self, owner: str, may_return: bool) -> None:
        if (view := self.views.pop(owner, None)) is None:
            return
        for record in view.held.values():
            self._queue_state(record.emptied(LOST), False)
        if may_return and view.counts:
            remember(self._absent, view.incarnation, view.counts)
        self.wake()

    def _view(self, owner: str, record: Record) -> View:
        if (view := self.views.get(owner)) is None:
            view = self.views[owner] = View(record.incarnation, {}, self._absent.pop(record.incarnation, {}))
        return view

    def _queue_state(self, record: Record, unheard: int) -> None:
        key = record.address, record.incarnation
        if replaced := self._unread.pop(key, None):
            unheard = replaced[1]
            self._counters.skipped += 1
        # Keys that come and go unread must not pile up as deletions.
        if record.kind != STATE and unheard and len(self._unread) >= limits.READER_EVENTS:
            return
        # A loss is never skipped: what follows it is a fresh snapshot, or another incarnation.
        self._unread.setdefault((record.address,) if record.kind == LOST else key, (record, unheard))

    def _offer_event(self, view: View, record: Record, may_drop: bool) -> None:
        address = record.address
        missed = max(0, record.count - view.counts.get(address, 0))
        view.counts[address] = record.count
        if not missed:
            return
        full = self._events >= limits.READER_EVENTS or self._bytes >= limits.READER_BYTES
        is_kept = record.kind == EVENT and not (full and may_drop)
        self._counters.missed += missed - is_kept
        self.last_event = record.stamp
        if notice := self._unread.pop((record.incarnation, address), None):
            missed += notice[1]
        if not is_kept:
            self._unread[record.incarnation, address] = record.emptied(COUNT), missed
            return
        self._serial += 1
        self._unread[self._serial] = record, missed - 1
        self._events += 1
        self._bytes += weight(record)
        if full:
            self.behind = True


def remember(recent: dict[Any, Any], key: Hashable, value: Any = None) -> None:
    """Add to a dict that forgets its oldest entries."""
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > limits.REMEMBERED:
        del recent[next(iter(recent))]
