"""Our side of the session with one other process: numbering, clocks, and what waits to be sent."""

import math
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from peis.errors import Invalid
from peis.space import limits
from peis.space.clock import PeerClock
from peis.space.counters import Counters
from peis.space.wire import COUNT, EVENT, Batch, Card, Codec, Frames, Hello, Message, Part, Record, weight


@dataclass(eq=False)
class Connection:
    id: bytes
    remote: bool
    nonce: int
    opened: float
    relay: "Peer | None"
    target: str  # the far end of a tunnel
    peer: "Peer | None" = None
    stranger: Hello | None = None  # a greeting that we could not accept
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
    held: bool = False


class Peer:
    """Within a session nothing is lost or reordered. Any doubt starts a new one, which begins from snapshots."""

    route: Connection  # the one that we send on

    def __init__(self, node: str, started: float, dirty: "dict[Peer, None]", counters: Counters, now: float) -> None:
        self.node = node
        self.started = started
        self.connections: list[Connection] = []
        self.cards: dict[str, Card] = {}  # its own, and of those it reaches directly
        self.owners: dict[str, int] = {}
        self.interests: dict[int, Interest] = {}
        self.live = True
        self.heard = now
        self.ponged = 0
        self.holds = 0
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
        self._data: OrderedDict[Hashable, Message] = OrderedDict()
        self._parts: deque[Message] = deque()
        self._pieces = bytearray(), bytearray()
        self._serial = 0
        self._event_bytes = 0

    def accept(self, batch: Batch, size: int, now: float) -> None:
        """Account for the next batch of the session."""
        self.expected += 1
        self._acknowledged = batch.acknowledged
        self._received += size
        if self.clock.least is None or self._received - self._reported >= limits.WINDOW_BYTES // 4:
            self.owe_batch()
        elif self._data or self._parts:
            self._dirty[self] = None

        self.clock.sample(batch.sent, batch.lead, now)
        # A peer that talks and doesn't hear us feeds us nothing, so it must not count as alive for long.
        if batch.lead is not None or batch.number == 0:
            self.live = True
            self.heard = now

    def stalled(self, now: float) -> bool:
        return now - max(self.heard, self.full_since or self.heard) >= limits.STALL

    @property
    def queued(self) -> int:
        return len(self._data)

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

    def queue(self, message: Message) -> None:
        """Send in order with the data."""
        self._serial += 1
        self._data[self._serial] = message
        self._dirty[self] = None

    def queue_state(self, record: Record) -> None:
        self._replace(record.address, record)

    def queue_event(self, record: Record, interests: list[Interest], now: float) -> None:
        if self.full_since is not None and (self.stalled(now) or all(interest.lossy for interest in interests)):
            self._replace((record.address, record.incarnation), record.emptied(COUNT))
            return
        self.queue(record)
        self._event_bytes += weight(record)
        if self._event_bytes >= limits.FEED_BYTES and self.full_since is None:
            self.full_since = now

    def _replace(self, key: Hashable, record: Record) -> None:
        self._counters.skipped += record.kind != COUNT and key in self._data
        self._data[key] = record
        self._data.move_to_end(key)
        self._dirty[self] = None

    def batches(self, codec: Codec, now: float) -> Iterator[Frames]:
        """Yield all that may be sent now."""
        while (messages := self._next_messages(codec)) or self._owed:
            frames = codec.encode(Batch(self.session, self._number, now, self.clock.least, self._received, messages))
            self._owed = False
            self._number += 1
            self._reported = self._received
            self._sent += sum(map(len, frames))
            yield frames
        if self._event_bytes < limits.FEED_BYTES:
            self.full_since = None

    def _next_messages(self, codec: Codec) -> list[Message]:
        messages: list[Message] = []
        size = 0
        largest = limits.PART_BYTES + 100 if self.route.remote else math.inf
        while self._control and size < limits.BATCH_BYTES:
            message = self._control.popleft()
            if (taken := weight(message)) > largest:
                self._control.extendleft(reversed(codec.split(message, is_data=False)))
            else:
                messages.append(message)
                size += taken
        if self._sent - self._acknowledged >= limits.WINDOW_BYTES:
            return messages
        while size < limits.BATCH_BYTES and (self._parts or self._data):
            message = self._parts.popleft() if self._parts else self._data.popitem(last=False)[1]
            taken = weight(message)
            if type(message) is Record:
                self._counters.sent += 1
                if message.kind == EVENT:
                    self._event_bytes -= taken
            if taken > largest:
                self._parts.extend(codec.split(message, is_data=True))
            else:
                messages.append(message)
                size += taken
        return messages
