"""What a transport reports."""

from collections.abc import Callable
from typing import NamedTuple

from peis.space.wire import Frames

REMOTE = b"r"  # starts the id of each connection that crosses the network


class Listener(NamedTuple):
    opened: Callable[[bytes, bytes], None]  # with the far end's public key, unless it has ours
    received: Callable[[bytes, Frames], None]
    closed: Callable[[bytes], None]
    drained: Callable[[], None]
