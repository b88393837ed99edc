"""Our side of the session with one other process: numbering, clocks, and what waits to be sent."""

from collections import OrderedDict, deque
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from peis.errors import Invalid
from peis.space import limits
from peis.space.clock import PeerClock
from peis.space.counters import Counters
from peis.space.grants import Grant
from peis.space.wire import COUNT, EVENT, OVERHEAD, Batch, Card, Codec, Frames, Hello, Message, Part, Record


@dataclass(eq=False)
class Connection:
    id: bytes
    remote: bool
    nonce: int
    opened: float
    relay: "Peer | None"
    target: str  # the far end of a tunnel
    key: bytes = b""  # the far end's public one, as the transport proved it, unless that is the ecology's
    vouched: bytes = b""  # in a tunnel, the grant that the relay attached
    peer: "Peer | None" = None
    stranger: Hello | None = None  # a greeting that we could not accept
    has_pulse: bool = False  # the driver sees the far end's heartbeat without a message
    rank: tuple[bool, str, int] = (True, "", 0)

    def __post_init__(self) -> None:
        self.heard = self.used = self.opened

    def healthy(self, now: float) -> bool:
        return now < self.heard + limits.QUIET


@dataclass(eq=False, slots=True)
class Interest:
    """A peer's subscription to our tuples."""

    peer: "Peer"
    pattern: str
    lossy: bool
    every: int = 0  # see Subscribe
    forgets: bool = False  # likewise
    held: bool = False
    is_over: bool = False  # though some keys may still list it
    slots: dict[Any, None] = field(default_factory=dict, repr=False)  # the keys that do
    alone: "dict[Interest, None]" = field(init=False, repr=False)  # shared by the keys where its peer has no other

    def __post_init__(self) -> None:
        self.alone = {self: None}


@dataclass(slots=True)
class _Place:
    """Stands in the data lane for a snapshot, and holds back all that is behind it until that is gathered."""

    parts: Sequence[tuple[Message, int]] | None = None  # each with its weight


class Peer:
    """Within a session nothing is lost or reordered. Any doubt starts a new one, which begins from snapshots."""

    route: Connection  # the one that we send on

    def __init__(self, node: str, started: float, dirty: "dict[Peer, None]", counters: Counters, now: float) -> None:
        self.node = node
        self.started = started
        self.grant: Grant | None = None  # None if it has all our own rights
        self.knows_grants = False
        self.claimed: dict[str, int] = {}  # all the owners that a granted peer says that it has
        self.is_awaited = True  # false while a granted peer is slow to answer
        self.held_since: float | None = None
        self.connections: list[Connection] = []
        self.cards: dict[str, Card] = {}  # its own, and of those it reaches directly
        self.owners: dict[str, int] = {}
        self.orphans: list[str] = []  # the owners that it had when it was last lost, which did not leave
        self.interests: dict[int, Interest] = {}
        self.live = True
        self.heard = self.spoke = now
        self.ponged = 0
        self.holds = 0
        self.is_keen = False  # it has asked for every change of something
        self.clock = PeerClock()
        self._dirty = dirty
        self._counters = counters
        self.reset(0)

    def reset(self, session: int) -> None:
        self.session = session
        self.expected = 0
        self.early: dict[int, tuple[Batch, int]] = {}
        self.gap_since: float | None = None
        self.full_since: float | None = None
        self._number = 0
        self._owed = False
        self._sent = self._acknowledged = 0
        self._received = self._reported = 0
        self._control: deque[Message] = deque()
        self._data: OrderedDict[Hashable, tuple[Message | _Place, int]] = OrderedDict()
        self._parts: list[Message] = []  # an empty deque takes 760 bytes, and each process has each as a peer
        self._pieces = bytearray(), bytearray()
        self._serial = 0
        self._ends = 0  # see `queue_end`
        self._bytes = self._event_bytes = 0  # in the data lane

    def accept(self, batch: Batch, size: int, now: float) -> None:
        """Account for the next batch of the session."""
        self.expected += 1
        self._acknowledged = batch.acknowledged
        self._received += size
        if self.clock.least is None or self._received - self._reported >= limits.WINDOW_BYTES // 4:
            self.owe_batch()
        elif self._bytes:
            self._dirty[self] = None

        self.clock.sample(batch.sent, batch.lead, now)
        # A peer that talks and doesn't hear us feeds us nothing, so it must not count as alive for long.
        if batch.lead is not None or batch.number == 0:
            self.live = True
            self.heard = now

    def is_waited_for(self, is_overdue: bool) -> bool:
        """Granted keys could take turns at being slow, so no one wait for them is long."""
        return self.live and self.is_awaited and not (is_overdue and self.grant)

    def can_meet(self, other: "Peer") -> bool:
        return (self.knows_grants or not other.grant) and (other.knows_grants or not self.grant)

    def stalled(self, now: float) -> bool:
        if self.held_since is not None and now >= self.held_since + limits.SILENCE:
            return True
        return now - max(self.heard, self.full_since or self.heard) >= limits.STALL

    def presses(self, interests: Collection[Interest], now: float) -> bool:
        full = self.full_since is not None
        return any(not each.lossy and (full or each.held) for each in interests) and not self.stalled(now)

    @property
    def queued(self) -> int:
        messages = (message for message, _ in self._data.values()) if self._event_bytes else ()
        return len(self._data) + sum(len(each.later) for each in messages if type(each) is Record)

    @property
    def overgrown(self) -> bool:
        return len(self._data) > 2 * limits.KEYS

    def assemble(self, part: Part, codec: Codec) -> Message | None:
        pieces = self._pieces[part.is_data]
        pieces += part.piece.data
        if not part.last and len(pieces) <= limits.LOCAL_MESSAGE_BYTES:
            return None
        self._pieces = (self._pieces[0], bytearray()) if part.is_data else (bytearray(), self._pieces[1])
        if len(pieces) > limits.LOCAL_MESSAGE_BYTES:
            raise Invalid("the message is too large")
        return codec.join(pieces)

    def owe_batch(self) -> None:
        """Send a batch even if it is empty, as a heartbeat or an acknowledgement."""
        self._owed = True
        self._dirty[self] = None

    def tell(self, message: Message) -> None:
        """Send ahead of any data."""
        self._control.append(message)
        self._dirty[self] = None

    def queue(self, message: Message, weight: int = 0) -> None:
        """Send in order with the data."""
        weight = weight or message.weight()
        self._serial += 1
        self._data[self._serial] = message, weight
        self._bytes += weight
        self._dirty[self] = None

    def keep_place(self, interest: Interest) -> None:
        self._data[interest] = _Place(), OVERHEAD
        self._bytes += OVERHEAD

    def give_up_place(self, interest: Interest) -> None:
        if self._data.pop(interest, None):
            self._bytes -= OVERHEAD
            self._dirty[self] = None

    def fill(self, interest: Interest, parts: Sequence[tuple[Message, int]]) -> None:
        self._data[interest] = _Place(parts), OVERHEAD
        self._dirty[self] = None

    def queue_state(self, record: Record) -> None:
        self._replace(record.address, record)

    def queue_change(self, record: Record, interests: Collection[Interest]) -> None:
        """Queue state for a keen peer, so that it replaces no earlier value while there is room."""
        record = _as_wanted(record, interests)
        if self._has_room_for(record, interests):
            self.queue(record)
        else:
            self.queue_state(record)

    def _has_room_for(self, record: Record, interests: Collection[Interest]) -> bool:
        is_wanted = any(each.every and not record.is_over(each.every) for each in interests)
        return is_wanted and self._bytes < limits.CHANGES_BYTES

    def queue_events(self, run: Record, weight: int, interests: Collection[Interest], now: float) -> None:
        if self.is_keen:
            run = _as_wanted(run, interests)
            weight = run.weight()
        may_drop = self.full_since is not None and (self.stalled(now) or all(each.lossy for each in interests))
        if may_drop and not self._has_room_for(run, interests):
            self._replace((run.address, run.incarnation, self._ends), run.emptied(COUNT))
            return
        self._serial += 1
        self._data[self._serial] = run, weight
        self._bytes += weight
        self._event_bytes += weight
        self._dirty[self] = None
        if self._event_bytes >= limits.FEED_BYTES and self.full_since is None:
            self.full_since = now

    def queue_end(self, record: Record) -> None:
        """Queue the end of a key's count. If a count of it still waits, none from after the end may replace that."""
        self._ends += (record.address, record.incarnation, self._ends) in self._data
        self.queue(record)

    def _replace(self, key: Hashable, record: Record) -> None:
        if replaced := self._data.pop(key, None):
            self._bytes -= replaced[1]
            self._counters.skipped += record.kind != COUNT
        self._data[key] = record, (weight := record.weight())
        self._bytes += weight
        self._dirty[self] = None

    def batches(self, codec: Codec, now: float) -> list[Frames]:
        """Return all that may be sent now."""
        batches = []
        while True:
            messages = self._next_control(codec) if self._control else []
            if self._bytes and self._sent - self._acknowledged < limits.WINDOW_BYTES:
                self._add_data(messages, codec)
            if not (messages or self._owed):
                break
            frames = codec.encode(Batch(self.session, self._number, now, self.clock.least, self._received, messages))
            batches.append(frames)
            self._owed, self.spoke = False, now
            self._number += 1
            self._reported = self._received
            self._sent += len(frames[0]) if len(frames) == 1 else sum(map(len, frames))
        if self._event_bytes < limits.FEED_BYTES:
            self.full_since = None
        return batches

    def _next_control(self, codec: Codec) -> list[Message]:
        messages: list[Message] = []
        size = 0
        while self._control and size < limits.BATCH_BYTES:
            message = self._control.popleft()
            weight = message.weight()
            if self.route.remote and _needs_parts(weight):
                self._control.extendleft(reversed(codec.split(message, is_data=False)))
            else:
                messages.append(message)
                size += weight
        return messages

    def _add_data(self, messages: list[Message], codec: Codec) -> None:
        size = 0
        while size < limits.BATCH_BYTES and self._bytes:
            if self._parts:
                messages.append(self._parts.pop(0))
                size += (weight := messages[-1].weight())
                self._bytes -= weight
                continue
            key, (message, weight) = self._data.popitem(False)
            self._bytes -= weight
            if isinstance(message, _Place):
                if message.parts is None:
                    self._put_first(key, message, weight)
                    return
                for part, weight in reversed(message.parts):
                    self._serial += 1
                    self._put_first(self._serial, part, weight)
                continue
            self._counters.sent += 1
            if type(message) is Record and message.kind == EVENT:
                self._counters.sent += len(message.later)
                self._event_bytes -= weight
            if self.route.remote and _needs_parts(weight):
                self._parts += codec.split(message, True)
                self._bytes += sum(part.weight() for part in self._parts)
            else:
                messages.append(message)
                size += weight

    def _put_first(self, key: Hashable, message: Message | _Place, weight: int) -> None:
        self._data[key] = message, weight
        self._data.move_to_end(key, last=False)
        self._bytes += weight


def _needs_parts(weight: int) -> bool:
    return weight > limits.PART_BYTES + OVERHEAD


def _as_wanted(record: Record, interests: Collection[Interest]) -> Record:
    sizes = [each.every for each in interests]
    return record.within(max(sizes)) if all(sizes) else record
