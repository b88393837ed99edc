"""One end of a session between two sites: messages in order and at most once, over packets that may be lost.

It does no I/O. NATS never reorders or damages a packet, but drops any while a server or a client is away.
"""

import math
from typing import Annotated

from msgspec import Meta, Struct

HEARTBEAT = 0.5
SILENCE = 5.0  # a session ends when nothing that we sent in this long has been answered
CHUNK = 32 << 10
WINDOW = 256 << 10  # bytes that are sent and not acknowledged, so that no server takes anyone for a slow consumer
_DRIFT = 1e-3  # how far apart two clocks may run, in seconds per second
_LENGTH = 4  # bytes in front of each message

Whole = Annotated[int, Meta(ge=0, le=2**62)]
Moment = Annotated[float, Meta(gt=-1e15, lt=1e15)]  # and so not NaN
Seconds = Annotated[float, Meta(ge=0, lt=1e10)]


class Broken(Exception):
    """A session cannot go on."""


class Packet(Struct, array_like=True):
    sender: Whole  # a random number for each end of each session
    receiver: Whole  # 0 until it is known
    now: Moment = 0
    echo: Moment | None = None  # the last `now` that the sender heard
    held: Seconds = 0  # and how long ago
    offset: Whole = 0
    received: Whole = 0
    round: Whole = 0  # how often the sender has gone back to what was acknowledged
    gap: Whole | None = None  # the last round in which it missed a packet
    data: bytes = b""
    bye: Annotated[str, Meta(max_length=200)] = ""  # why the session is over


class Stream:
    def __init__(self, number: int, largest: int, now: float) -> None:
        """`largest` is the longest message that the other end may send."""
        self.number, self.peer = number, 0
        self.is_confirmed = False  # it has had an answer
        self.expiry = now + SILENCE
        self._largest = largest
        self._outgoing, self._incoming = bytearray(), bytearray()
        self._acknowledged = self._sent = self._received = self._reported = self._round = 0
        self._gap: int | None = None
        self._heard: tuple[float, float] | None = None  # their time, and ours
        self._next_beat = now
        # Their clock is ahead of ours by between these two, as of a moment.
        self._least, self._most, self._measured = -math.inf, math.inf, now

    @property
    def backlog(self) -> int:
        return len(self._outgoing)

    def write(self, message: bytes) -> None:
        self._outgoing += len(message).to_bytes(_LENGTH) + message

    def their_deadline(self, ours: float, now: float) -> float:
        """Put a deadline on the other clock. It errs early."""
        return ours + self._least - _DRIFT * (max(ours, now) - self._measured)

    def age(self, their_stamp: float, now: float) -> float:
        """Return the age of a moment on the other clock. It errs old, so that it includes the time in transit."""
        return max(0.0, now - their_stamp + self._most + _DRIFT * (now - self._measured))

    def receive(self, packet: Packet, now: float) -> list[bytes]:
        """Return the messages that are now whole. A packet that was long on its way counts for nothing."""
        is_answer = packet.receiver == self.number and packet.echo is not None
        if now >= self.expiry or (self.is_confirmed and not is_answer):
            return []
        self.peer, self._heard = packet.sender, (packet.now, now)
        if not self.is_confirmed:
            self._next_beat = now
        if packet.echo is None or not is_answer:
            return []
        if packet.echo > now or not self._acknowledged <= packet.received <= self._acknowledged + self.backlog:
            raise Broken("it answered what was never sent")
        self.is_confirmed, self.expiry = True, max(self.expiry, packet.echo + SILENCE)
        slack, self._measured = _DRIFT * (now - self._measured), now
        self._least = max(self._least - slack, packet.now - now)
        self._most = min(self._most + slack, packet.now - packet.held - packet.echo + _DRIFT * (now - packet.echo))

        del self._outgoing[: packet.received - self._acknowledged]
        self._acknowledged, self._sent = packet.received, max(self._sent, packet.received)
        if packet.gap == self._round:
            self._sent, self._round = self._acknowledged, self._round + 1
        if packet.offset > self._received:
            self._next_beat = now if self._gap != packet.round else self._next_beat
            self._gap = packet.round
            return []
        fresh = packet.data[self._received - packet.offset :]
        self._incoming += fresh
        self._received += len(fresh)
        return self._whole_messages()

    def _whole_messages(self) -> list[bytes]:
        messages, incoming = [], self._incoming
        while len(incoming) >= _LENGTH:
            size = int.from_bytes(incoming[:_LENGTH])
            if size > self._largest:
                raise Broken(f"it sent a message of {size:,} bytes")
            if len(incoming) < _LENGTH + size:
                break
            messages.append(bytes(incoming[_LENGTH : _LENGTH + size]))
            del incoming[: _LENGTH + size]
        return messages

    def packets(self, now: float, chunk: int = CHUNK) -> list[Packet]:
        """Return all that may be sent now."""
        packets = []
        limit = min(self.backlog, WINDOW) if self.is_confirmed else 0
        while (start := self._sent - self._acknowledged) < limit:
            packets.append(self._packet(bytes(self._outgoing[start : min(start + chunk, limit)]), now))
        if self._owes_answer(now):
            packets.append(self._packet(b"", now))
        return packets

    def has_news(self, now: float) -> bool:
        """Tell whether `packets` may return any."""
        return self._sent - self._acknowledged < self.backlog or self._owes_answer(now)

    def _owes_answer(self, now: float) -> bool:
        return now >= self._next_beat or self._received - self._reported >= WINDOW // 4

    def _packet(self, data: bytes, now: float) -> Packet:
        echo, held = (self._heard[0], now - self._heard[1]) if self._heard else (None, 0)
        offset, self._sent = self._sent, self._sent + len(data)
        self._reported, self._next_beat = self._received, now + 0.8 * HEARTBEAT  # so that the next tick is never early
        return Packet(self.number, self.peer, now, echo, held, offset, self._received, self._round, self._gap, data)
