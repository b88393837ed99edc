"""Takes what a broker sends off the network at once, however slowly it is then read.

Mosquitto never waits for a client. Once the socket is full and 1,000 packets are queued, it drops the rest unannounced.
It sends many times faster than an MQTT library decodes, so the bytes must wait in our memory and not in its queue.
"""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress

from peis_devices.sockets import COMMANDING

_AT_ONCE = 4 << 20
_HELD = 256 << 20
_TO_CONNECT = 5.0
_TO_CLOSE = 1.0


class _End(asyncio.BufferedProtocol):
    """Writes what it reads to the other end."""

    other: asyncio.Transport | None = None

    def __init__(self, size: int) -> None:
        self.closed = asyncio.Event()
        self._buffer = memoryview(bytearray(size))

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        if self.other and not self.other.is_closing():
            self.other.write(bytes(self._buffer[:nbytes]))

    def pause_writing(self) -> None:
        assert self.other
        self.other.pause_reading()

    def resume_writing(self) -> None:
        assert self.other
        self.other.resume_reading()

    def connection_lost(self, error: Exception | None) -> None:
        self.closed.set()
        if self.other:
            self.other.close()


@asynccontextmanager
async def spooled(host: str, port: int) -> AsyncIterator[socket.socket]:
    """Connect, and give a socket that stands for the connection. TLS passes through as it is."""
    loop = asyncio.get_running_loop()
    near, far = _End(64 << 10), _End(_AT_ONCE)
    given, kept = socket.socketpair()
    with given, ExitStack() as transports:
        far.other, _ = await loop.create_connection(lambda: near, sock=kept)
        transports.callback(_abort, far.other, near)
        far.other.set_write_buffer_limits(_HELD)
        try:
            near.other, _ = await asyncio.wait_for(loop.create_connection(lambda: far, host, port), _TO_CONNECT)
        except TimeoutError:
            raise OSError("timed out") from None
        transports.callback(_abort, near.other, far)
        for option in COMMANDING:
            near.other.get_extra_info("socket").setsockopt(*option)
        try:
            yield given
        finally:
            given.close()
            with suppress(TimeoutError):  # the client's last words still go out
                await asyncio.wait_for(far.closed.wait(), _TO_CLOSE)


def _abort(transport: asyncio.Transport, end: _End) -> None:
    if not end.closed.is_set():
        transport.abort()
