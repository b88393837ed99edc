"""The messages between two processes, and how they become frames."""

import struct
from collections.abc import Callable, Sequence
from enum import IntEnum
from itertools import count, repeat
from typing import Annotated, Any, Final

from msgspec import Meta, Struct, msgpack, structs

from peis.errors import Invalid
from peis.space import limits
from peis.space.values import Buffer

VERSION = 1
OVERHEAD = 100  # bytes that we reckon for any message, beside its text and values

Counted = Annotated[int, Meta(ge=0, le=2**62)]  # leaves room to count on
Moment = Annotated[float, Meta(gt=-1e15, lt=1e15)]  # and so not NaN
STEADY = 1e11  # added to the stamp of a state that does not age. To any reader, a stamp to come is an age of 0.
Frames = Sequence[bytes | memoryview]

# What a record says. LOST never travels: a reader makes it when an owner goes.
STATE: Final = 0
DELETED: Final = 1
EVENT: Final = 2
COUNT: Final = 3
LOST: Final = 4


class Outcome(IntEnum):
    DONE = 0
    REFUSED = 1
    CONFLICT = 2
    FAILED = 3
    TIMEOUT = 4
    UNKNOWN = 5


class _Message(Struct, array_like=True, gc=False):
    def weight(self) -> int:
        """Estimate the bytes that it takes."""
        return OVERHEAD


def _weigh(data: bytes, buffers: tuple[Buffer, ...]) -> int:
    size = OVERHEAD + len(data)
    for buffer in buffers:
        size += len(buffer.data)
    return size


class Record(_Message, tag=0):
    """One update of one tuple, or a run of events at it. A COUNT stands in for events that are not sent."""

    kind: Annotated[int, Meta(ge=STATE, le=COUNT)]
    address: str
    incarnation: int
    seq: int
    stamp: Moment  # the owner's monotonic clock on the wire, ours once received
    count: int  # of events at this address or, for state, of puts; this one included
    data: bytes
    buffers: tuple[Buffer, ...]
    later: Sequence[bytes] = ()  # the events that followed at once, which have no buffers and share the stamp

    def weight(self) -> int:
        size = len(self.address) + (_weigh(self.data, self.buffers) if self.buffers else OVERHEAD + len(self.data))
        return size + OVERHEAD * len(self.later) + sum(map(len, self.later)) if self.later else size

    @property
    def written(self) -> float:
        """Its stamp, or for a steady state the moment at which it was put."""
        return self.stamp - STEADY if self.stamp > STEADY / 2 else self.stamp

    def emptied(self, kind: int) -> "Record":
        """Return its last update, with no value."""
        more = len(self.later)
        return Record(kind, self.address, self.incarnation, self.seq + more, self.stamp, self.count + more, b"", ())

    def is_over(self, size: int) -> bool:
        return _weigh(self.data, self.buffers) - OVERHEAD > size

    def within(self, size: int) -> "Record":
        """Return it with no bytes in place of a value that takes more than `size`."""
        return structs.replace(self, data=b"", buffers=()) if self.is_over(size) else self

    def followers(self) -> "list[Record]":
        """Return a record for each later event."""
        same = repeat(EVENT), repeat(self.address), repeat(self.incarnation)
        own = count(self.seq + 1), repeat(self.stamp), count(self.count + 1), self.later, repeat(())
        return list(map(Record, *same, *own))


class Owners(_Message, tag=1):
    """Everyone that the sender hosts. Opens each session."""

    incarnations: dict[str, int]

    def weight(self) -> int:
        return OVERHEAD + sum(4 * len(name) + 12 for name in self.incarnations)


class Joined(_Message, tag=2):
    name: str
    incarnation: int


class Left(_Message, tag=3):
    name: str


class Subscribe(_Message, tag=4):
    id: int
    pattern: str  # with whole-level wildcards only
    lossy: bool
    narrower: str | None = None  # the pattern with its partial wildcards, which a peer may go by or ignore
    every: Counted = 0  # it asks for every change, and has no use for a value of more bytes than this
    forgets: bool = False  # it understands a count of 0, after which a key counts from 1 again

    def weight(self) -> int:
        return OVERHEAD + 4 * len(self.pattern + (self.narrower or ""))


class Unsubscribe(_Message, tag=5):
    id: int


class Snapshot(_Message, tag=6):
    """Part of what one subscription matched when it arrived."""

    id: int
    records: list[Record]
    last: bool
    refusal: str = ""  # why a granted key does not get the one address that it asked for

    def weight(self) -> int:
        return OVERHEAD + sum(map(Record.weight, self.records))


class Hold(_Message, tag=7):
    """A subscription's reader is behind, or no longer is."""

    id: int
    on: bool


class Ping(_Message, tag=8):
    """Queues behind data, so its Pong proves that all earlier updates arrived."""

    token: int


class Pong(_Message, tag=9):
    token: int


class Request(_Message, tag=10):
    id: int
    address: str
    incarnation: int
    deadline: float  # in the callee's monotonic clock
    is_set: bool
    if_seq: int | None
    tasks: list[str] | None  # that the caller works for; None forces its way past a booking
    data: bytes
    buffers: tuple[Buffer, ...]
    wants_progress: bool = False
    who: str = ""  # asks, by the caller's own word
    role: bytes = b""  # to which the caller asks to be held, as it speaks for another

    def weight(self) -> int:
        return len(self.address) + len(self.role) + _weigh(self.data, self.buffers)


class Reply(_Message, tag=11):
    id: int
    outcome: Outcome
    data: bytes
    buffers: tuple[Buffer, ...]

    def weight(self) -> int:
        return _weigh(self.data, self.buffers)


class Cancel(_Message, tag=12):
    id: int


class Progress(_Message, tag=16):
    """Sent only to a caller that has asked for it, as any other may not know the tag."""

    id: int
    data: bytes
    buffers: tuple[Buffer, ...]

    def weight(self) -> int:
        return _weigh(self.data, self.buffers)


class Revoked(_Message, tag=17):
    """Signed revocations. Sent only to a peer whose Hello says that it takes them."""

    statements: list[bytes]

    def weight(self) -> int:
        return OVERHEAD + sum(map(len, self.statements))


class Card(Struct, array_like=True, frozen=True):
    """How to reach a process. `lasting` addresses pass to another process of its machine when it ends."""

    node: str
    host: str
    addresses: tuple[str, ...]
    lasting: bool
    browses: bool = False  # it speaks mDNS for its machine


class Met(_Message, tag=13):
    """The sender is this process, or reaches it directly."""

    card: Card


class Parted(_Message, tag=14):
    node: str


class Part(_Message, tag=15):
    """A piece of one large message. Data and control each have at most one under way."""

    is_data: bool
    piece: Buffer
    last: bool

    def weight(self) -> int:
        return OVERHEAD + len(self.piece.data)


Message = (
    Record
    | Owners
    | Joined
    | Left
    | Subscribe
    | Unsubscribe
    | Snapshot
    | Hold
    | Ping
    | Pong
    | Request
    | Reply
    | Cancel
    | Progress
    | Revoked
    | Met
    | Parted
    | Part
)


class Hello(_Message, tag=100):
    """Opens a connection, and keeps a spare one alive. Every version starts it with the same three fields."""

    version: int
    ecology: str
    node: str
    started: float = 0.0  # when the process joined, by its clock
    nonce: int = 0
    known: bool = False  # the sender has the receiver's Hello
    knows_grants: bool = False
    grant: bytes = b""  # the sender's, signed, if its key is a granted one
    refusal: str = ""  # why the sender does not take the receiver's


class Relay(_Message, tag=102):
    origin: str
    target: str
    frames: list[Buffer]


class Vouched(_Message, tag=103):
    """A Relay from a granted key, with the grant that it has proved to the relay.

    It has a tag of its own, as a release that ignored the grant would take its origin for trusted.
    """

    origin: str
    target: str
    frames: list[Buffer]
    grant: bytes


class Batch(_Message, tag=101):
    """Everything after the Hello. An empty one is a heartbeat."""

    session: Counted
    number: Counted
    sent: Moment
    lead: Moment | None  # how far the receiver's clock is at least ahead of the sender's; None until it is heard
    acknowledged: int  # bytes received in this session
    messages: list[Message]


Envelope = Hello | Batch | Relay | Vouched

_LENGTH, _ARRAY_32, _BIN_32 = struct.Struct(">BI"), 0xDD, 0xC6  # MessagePack's headers
_decode_frames = msgpack.Decoder(list[memoryview]).decode


class Codec:
    """Puts a message in the first frame and its buffers in those that follow."""

    def __init__(self) -> None:
        self._frames: Frames = ()
        self._encoded: list[bytes | memoryview] = []
        self._encode = msgpack.Encoder(enc_hook=self._attach).encode
        self._envelope = msgpack.Decoder(Envelope, dec_hook=self._attached).decode
        self._message = msgpack.Decoder(Message, dec_hook=self._attached).decode

    def encode(self, message: Envelope | Message) -> Frames:
        frames = self._encoded = [b""]
        frames[0] = self._encode(message)
        self._encoded = []
        return frames

    def decode(self, frames: Frames, decoder: Callable[[Any], Any] | None = None) -> Any:
        """Return the envelope in some frames, or what another decoder finds there."""
        self._frames = frames
        try:
            return (decoder or self._envelope)(frames[0])
        except (ValueError, RecursionError) as error:
            raise Invalid(f"malformed message: {error}") from None
        finally:
            self._frames = ()

    def split(self, message: Message, is_data: bool) -> list[Message]:
        """Cut up the MessagePack of its frames, in which a large frame stays where it lies."""
        frames, size = self.encode(message), limits.PART_BYTES
        stretches: list[Any] = [bytearray(_LENGTH.pack(_ARRAY_32, len(frames)))]
        for frame in frames:
            stretches[-1] += _LENGTH.pack(_BIN_32, len(frame))
            if len(frame) < size:
                stretches[-1] += frame
            else:
                stretches += frame, bytearray()
        pieces = [memoryview(each)[at : at + size] for each in stretches for at in range(0, len(each), size)]
        return [Part(is_data, Buffer(piece), piece is pieces[-1]) for piece in pieces]

    def join(self, whole: bytearray) -> Message:
        views = self.decode([memoryview(whole)], _decode_frames)
        # Only a frame that is most of the whole may keep all of that in memory.
        frames = [each.toreadonly() if 2 * len(each) > len(whole) else bytes(each) for each in views]
        message: Message = self.decode(frames or [b""], self._message)
        return message

    def _attach(self, buffer: Buffer) -> int:
        self._encoded.append(buffer.data)
        return len(self._encoded) - 1

    def _attached(self, _: type, index: Any) -> Buffer:
        if not isinstance(index, int) or not 0 < index < len(self._frames):
            raise ValueError(f"there is no frame {index!r}")
        return Buffer(self._frames[index])
