"""Our side of the session with one other process: numbering, clocks, and what waits to be sent."""

import math
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from peis.space import limits
from peis.space.wire import COUNT, EVENT, Batch, Codec, Frames, Message, Record, weight


@dataclass(eq=False, slots=True)
class Interest:
    """A peer's subscription to our tuples."""

    peer: "Peer"
    pattern: str
    lossy: bool
    held: bool = False


class Peer:
    """Within a session nothing is lost or reordered. Any doubt starts a new one, which begins from snapshots."""

    def __init__(self, node: str, started: float, dirty: "dict[Peer, None]", now: float) -> None:
        self.node = node
        self.started = started
        self.connections: list[bytes] = []  # we send on the first
        self.owners: dict[str, int] = {}
        self.interests: dict[int, Interest] = {}
        self.live = True
        self.heard = now
        self.ponged = 0
        self.holds = 0

        # The peer's clock minus ours lies between these.
        self.lead: float | None = None
        self.most_lead = 0.0
        self._sampled = now

        self._dirty = dirty
        self.reset(0)

    def reset(self, session: int) -> None:
        self.session = session
        self.expected = 0
        self.full_since: float | None = None
        self._number = 0
        self._owed = False
        self._sent = self._acknowledged = 0
        self._received = self._reported = 0
        self._control: deque[Message] = deque()
        self._data: OrderedDict[Hashable, Message] = OrderedDict()
        self._serial = 0
        self._event_bytes = 0

    def accept(self, batch: Batch, size: int, now: float) -> None:
        """Account for the next batch of the session."""
        self.expected += 1
        self._acknowledged = batch.acknowledged
        self._received += size
        if self.lead is None or self._received - self._reported >= limits.WINDOW_BYTES // 4:
            self.owe_batch()
        elif self._data:
            self._dirty[self] = None

        # A batch can only be late, so the best bound is the largest sample, less what the clocks may have drifted.
        lead = -math.inf if self.lead is None else self.lead - limits.DRIFT * (now - self._sampled)
        if batch.lead is not None:
            lead = min(lead, -batch.lead)  # a clock stands still while its machine sleeps
        self.lead = max(lead, batch.sent - now)
        self.most_lead = self.lead if batch.lead is None else max(self.lead, -batch.lead)
        self._sampled = now

        # A peer that talks and doesn't hear us feeds us nothing, so it must not count as alive for long.
        if batch.lead is not None or batch.number == 0:
            self.live = True
            self.heard = now

    def their_time(self, moment: float, now: float) -> float:
        """Convert a moment of ours, erring early."""
        assert self.lead is not None
        return moment + self.lead - limits.DRIFT * (max(moment, now) - self._sampled)

    def stalled(self, now: float) -> bool:
        return now - max(self.heard, self.full_since or self.heard) >= limits.STALL

    @property
    def overgrown(self) -> bool:
        return len(self._data) > 2 * limits.KEYS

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
        self._data[key] = record
        self._data.move_to_end(key)
        self._dirty[self] = None

    def batches(self, codec: Codec, now: float) -> Iterator[Frames]:
        """Yield all that may be sent now."""
        while (messages := self._next_messages()) or self._owed:
            frames = codec.encode(Batch(self.session, self._number, now, self.lead, self._received, messages))
            self._owed = False
            self._number += 1
            self._reported = self._received
            self._sent += sum(map(len, frames))
            yield frames
        if self._event_bytes < limits.FEED_BYTES:
            self.full_since = None

    def _next_messages(self) -> list[Message]:
        messages: list[Message] = []
        size = 0
        while self._control and size < limits.BATCH_BYTES:
            messages.append(self._control.popleft())
            size += weight(messages[-1])
        if self._sent - self._acknowledged < limits.WINDOW_BYTES:
            while self._data and size < limits.BATCH_BYTES:
                message = self._data.popitem(last=False)[1]
                messages.append(message)
                size += (taken := weight(message))
                if type(message) is Record and message.kind == EVENT:
                    self._event_bytes -= taken
        return messages
