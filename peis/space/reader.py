"""One subscription: what it holds, what it has not yet read, and what it missed."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from peis.space import limits
from peis.space.counters import Counters
from peis.space.wire import COUNT, DELETED, EVENT, LOST, STATE, Record

Counts = dict[str, tuple[int, int]]  # the events so far at each address, and the `seq` of the record that said so


@dataclass(slots=True)
class Mirror:
    """What a reader knows of one incarnation of one owner."""

    incarnation: int
    held: dict[str, Record]
    counts: Counts

    def copy(self) -> "Mirror":
        return Mirror(self.incarnation, dict(self.held), dict(self.counts))


class Reader:
    def __init__(
        self, id: int, member: str, pattern: str, lossy: bool, counters: Counters, now: float, every: int = 0
    ) -> None:
        self.id = id
        self.member = member
        self.pattern = pattern
        first = pattern.partition("/")[0]
        self.owner = "*" if "*" in first else first
        self.lossy = lossy
        self.every = every  # see Subscribe
        self.refusal = ""  # why its owner keeps its one address from us
        self.wake: Callable[[], None] = lambda: None
        self.viewed: Callable[[Reader, str], None] = lambda reader, owner: None  # told of each new view
        self._counters = counters
        self.created = now
        self.views: dict[str, Mirror] = {}
        self.label = ""  # the input that it feeds, if any
        self.arrivals = 0
        self.last_event: float | None = None

        # Peers by node id: those whose updates count, those in mid-snapshot, and those that ever finished one.
        self.fed: set[str] = set()
        self.loading: dict[str, dict[str, Mirror]] = {}  # with what the snapshot has not yet shown of each owner
        self.met: dict[str, None] = {}

        self.behind = False  # from full until half empty
        self.stalled = False
        self.progress = now

        # State is filed by address, so that a newer value replaces an unread one, and runs of events by serial number.
        # Each entry has the events missed before it, and its weight if it is filed by number.
        self._unread: OrderedDict[Hashable, tuple[Record, int, int]] = OrderedDict()
        self.run: list[Record] = []  # the rest of the entry that is being read, backwards
        self._unheard: set[Hashable] = set()
        self._has_notices = False
        self._events = 0
        self._bytes = 0
        self._serial = 0
        self._absent: dict[int, Counts] = {}  # event counts by incarnation, in case it returns

    @property
    def caught_up(self) -> bool:
        return self._events <= limits.READER_EVENTS // 2 and self._bytes <= limits.READER_BYTES // 2

    @property
    def queued(self) -> int:
        followers = sum(len(entry[0].later) for entry in self._unread.values()) if self._events else 0
        return len(self.run) + len(self._unread) + followers

    def state(self) -> list[Record]:
        return [record for view in self.views.values() for record in view.held.values()]

    def only_state(self) -> Record | None:
        """Return the state of a reader of one address."""
        for view in self.views.values():
            for record in view.held.values():
                return record
        return None

    def peek(self) -> Record | None:
        if self.run:
            return self.run[-1]
        return next(iter(self._unread.values()))[0] if self._unread else None

    def take(self) -> tuple[Record, int] | None:
        """Return the next update, and the number of events missed before it."""
        if self.run:
            return self.run.pop(), 0
        if not self._unread:
            return None
        record, missed, weight = self._unread.popitem(False)[1]
        if weight:
            self._events -= 1 + len(record.later)
            self._bytes -= weight
            if record.later:
                self.run = record.followers()[::-1]
        return record, missed

    def rewind(self) -> None:
        """Become as a new subscriber: current state is unread, and no old event."""
        self._unread = OrderedDict(((each.address, each.incarnation), (each, 0, 0)) for each in self.state())
        self.run, self._events, self._bytes = [], 0, 0

    def offer_state(self, owner: str, record: Record) -> None:
        """Take a value or a deletion. After any offer, the caller wakes the reader."""
        held = (self.views.get(owner) or self._add_view(owner, record)).held
        if record.kind == STATE:
            self.arrivals += 1
            self._queue_state(record, record.address not in held)
            held[record.address] = record
        elif held.pop(record.address, None):
            self._queue_state(record, False)

    def offer_events(self, owner: str, run: Record, weight: int, may_drop: bool = False) -> None:
        """Take consecutive events of one address, or one count."""
        counts = (self.views.get(owner) or self._add_view(owner, run)).counts
        known, known_at = counts.get(run.address, (0, 0))
        missed, events = run.count - known - 1, 1 + len(run.later)
        if missed < 0:
            if run.count == 0:  # its owner has forgotten what it counted up to this `seq`
                if known_at <= run.seq:
                    counts.pop(run.address, None)
                return
            if run.kind == COUNT and missed == -1:
                return
            missed = run.count - 1  # the key has started again
        counts[run.address] = run.count + events - 1, run.seq
        self.last_event = run.stamp
        self.arrivals += events
        is_kept = run.kind == EVENT
        if self._events >= limits.READER_EVENTS or self._bytes >= limits.READER_BYTES:
            is_kept = is_kept and not (may_drop or self.lossy or self.stalled)
            self.behind |= is_kept
        if missed or self._has_notices or not is_kept:
            missed = self._account(run, missed if is_kept else missed + events, is_kept)
        if is_kept:
            self._serial += 1
            self._unread[self._serial] = run, missed, weight
            self._events += events
            self._bytes += weight

    def _account(self, record: Record, missed: int, is_kept: bool) -> int:
        """Add up what was missed at an address, and leave it as a notice if no event carries it."""
        self._counters.missed += missed
        key = record.incarnation, record.address
        if notice := self._unread.pop(key, None):
            missed += notice[1]
        if not is_kept:
            self._unread[key] = record.emptied(COUNT), missed, 0
        self._has_notices = bool(self._unread)
        return missed

    def restore(self, owner: str, record: Record, from_now: bool) -> None:
        """Take one record of a snapshot. With `from_now`, events before it were never ours to miss."""
        view = self.view_of(owner, record)
        if record.kind == STATE:
            if (held := view.held.get(record.address)) is None or held.seq != record.seq:
                self.offer_state(owner, record)
        elif from_now and record.count and record.address not in view.counts:
            view.counts[record.address] = record.count, record.seq
        else:
            self.offer_events(owner, record, 0)

    def note_rival(self, record: Record) -> None:
        """Keep the event count of an owner whose name another holds, in case it inherits the name."""
        counts = self._absent.get(record.incarnation, {})
        if record.count:
            counts.setdefault(record.address, (record.count, record.seq))
        remember(self._absent, record.incarnation, counts)

    def sweep(self, owner: str, unseen: Mirror) -> None:
        """Delete what a fresh snapshot no longer has."""
        if (view := self.views.get(owner)) and view.incarnation == unseen.incarnation:
            for record in unseen.held.values():
                self.offer_state(owner, record.emptied(DELETED))
            # Some are kept, since a key that a role has only hidden may show again.
            for address in list(unseen.counts)[: -limits.REMEMBERED]:
                view.counts.pop(address, None)

    def lose(self, owner: str, may_return: bool) -> None:
        if (view := self.views.pop(owner, None)) is None:
            return
        for record in view.held.values():
            self._queue_state(record.emptied(LOST), False)
        if may_return and view.counts:
            remember(self._absent, view.incarnation, view.counts)
        self.wake()

    def view_of(self, owner: str, record: Record) -> Mirror:
        return self.views.get(owner) or self._add_view(owner, record)

    def _add_view(self, owner: str, record: Record) -> Mirror:
        view = self.views[owner] = Mirror(record.incarnation, {}, self._absent.pop(record.incarnation, {}))
        self.viewed(self, owner)
        return view

    def _queue_state(self, record: Record, is_new: bool) -> None:
        if self.every and self._events < limits.READER_EVENTS and self._bytes < limits.READER_BYTES:
            self._serial += 1
            self._unread[self._serial] = record, 0, (weight := record.weight())
            self._events += 1
            self._bytes += weight
            return
        key = record.address, record.incarnation
        if is_replacement := self._unread.pop(key, None):
            self._counters.skipped += 1
        # Keys that come and go unread must not pile up as deletions, so a long queue notes which are new.
        if not is_replacement:
            self._unheard.discard(key)
            if is_new and len(self._unread) >= limits.READER_EVENTS:
                self._unheard.add(key)
        elif record.kind != STATE and key in self._unheard:
            self._unheard.remove(key)
            return
        # A loss is never skipped: what follows it is a fresh snapshot, or another incarnation.
        self._unread.setdefault((record.address,) if record.kind == LOST else key, (record, 0, 0))


def remember(recent: dict[Any, Any], key: Hashable, value: Any = None) -> None:
    """Add to a dict that forgets its oldest entries."""
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > limits.REMEMBERED:
        del recent[next(iter(recent))]
