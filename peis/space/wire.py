"""The messages between two processes, and how they become frames."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Final

from msgspec import Struct, msgpack

from peis.errors import Invalid
from peis.space.values import Buffer

VERSION = 1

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
    pass


class Record(_Message, tag=0):
    """One update of one tuple. A COUNT stands in for events that are not sent."""

    kind: int
    address: str
    incarnation: int
    seq: int
    stamp: float  # the owner's monotonic clock on the wire, ours once received
    count: int  # of events at this address, this one included
    data: bytes
    buffers: tuple[Buffer, ...]

    def emptied(self, kind: int) -> "Record":
        return Record(kind, self.address, self.incarnation, self.seq, self.stamp, self.count, b"", ())


class Owners(_Message, tag=1):
    """Everyone that the sender hosts. Opens each session."""

    incarnations: dict[str, int]


class Joined(_Message, tag=2):
    name: str
    incarnation: int


class Left(_Message, tag=3):
    name: str


class Subscribe(_Message, tag=4):
    id: int
    pattern: str
    lossy: bool


class Unsubscribe(_Message, tag=5):
    id: int


class Snapshot(_Message, tag=6):
    """Part of what one subscription matched when it arrived."""

    id: int
    records: list[Record]
    last: bool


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
    data: bytes
    buffers: tuple[Buffer, ...]


class Reply(_Message, tag=11):
    id: int
    outcome: Outcome
    data: bytes
    buffers: tuple[Buffer, ...]


class Cancel(_Message, tag=12):
    id: int


Message = (
    Record | Owners | Joined | Left | Subscribe | Unsubscribe | Snapshot | Hold | Ping | Pong | Request | Reply | Cancel
)


class Hello(_Message, tag=100):
    """The first thing that each end sends on a connection."""

    version: int
    ecology: str
    node: str
    uptime: float


class Batch(_Message, tag=101):
    """Everything after the Hello. An empty one is a heartbeat."""

    session: int
    number: int
    sent: float
    lead: float | None  # how far the receiver's clock is at least ahead of the sender's; None until it is heard
    acknowledged: int  # bytes received in this session
    messages: list[Message]


def weight(message: Message) -> int:
    """Estimate the bytes that a message takes."""
    if isinstance(message, (Record, Request, Reply)):
        size = 100 + len(message.data)
        for buffer in message.buffers:
            size += len(buffer.data)
        return size
    return 100 + sum(map(weight, message.records)) if isinstance(message, Snapshot) else 100


class Codec:
    """Puts a batch in the first frame and its buffers in those that follow."""

    def __init__(self) -> None:
        self._frames: list[bytes | memoryview] = []
        self._encode = msgpack.Encoder(enc_hook=self._attach).encode
        self._decode = msgpack.Decoder(Hello | Batch, dec_hook=self._attached).decode

    def encode(self, envelope: Hello | Batch) -> Frames:
        frames = self._frames = [b""]
        frames[0] = self._encode(envelope)
        self._frames = []
        return frames

    def decode(self, frames: Frames) -> Hello | Batch:
        self._frames = list(frames)
        try:
            envelope: Hello | Batch = self._decode(frames[0])
        except (ValueError, RecursionError) as error:
            raise Invalid(f"malformed message: {error}") from None
        finally:
            self._frames = []
        return envelope

    def _attach(self, buffer: Buffer) -> int:
        self._frames.append(buffer.data)
        return len(self._frames) - 1

    def _attached(self, _: type, index: Any) -> Buffer:
        if not isinstance(index, int) or not 0 < index < len(self._frames):
            raise ValueError(f"there is no frame {index!r}")
        return Buffer(self._frames[index])
