"""One ROUTER socket that binds and dials, read straight from the event loop."""

import asyncio
import struct
from collections.abc import Callable
from contextlib import suppress

import zmq

from peis.space import limits
from peis.space.wire import Frames

# Plain integers: arithmetic on pyzmq's enums costs more than the send itself.
_EVENTS, _POLLIN, _NOW, _MORE = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.DONTWAIT), int(zmq.DONTWAIT | zmq.SNDMORE)
_READS_PER_TURN = 16


class Router:
    def __init__(
        self,
        opened: Callable[[bytes], None],
        received: Callable[[bytes, Frames], None],
        closed: Callable[[bytes], None],
        unreachable: Callable[[str], None],
        drained: Callable[[], None],
    ) -> None:
        self._opened, self._received, self._closed = opened, received, closed
        self._unreachable, self._drained = unreachable, drained
        self._loop = asyncio.get_running_loop()
        self._descriptors: dict[bytes, int] = {}
        self._closing: list[bytes] = []
        self._failed_dials: list[str] = []
        self._again: asyncio.Handle | None = None

        self._context = zmq.Context()
        self._socket = socket = self._context.socket(zmq.ROUTER)
        socket.router_mandatory = True
        socket.immediate = True  # or a message for a peer that is down would reach its replacement
        socket.probe_router = True
        socket.maxmsgsize = limits.VALUE_BYTES + 16 * limits.MIB
        socket.linger = 0
        self._monitor = self._context.socket(zmq.PAIR)
        self._monitor.rcvhwm = 0  # a full monitor would block ZeroMQ's own thread
        socket.monitor("inproc://monitor", zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED)
        self._monitor.connect("inproc://monitor")
        self._loop.add_reader(socket.fileno(), self.read)
        self._loop.add_reader(self._monitor.fileno(), self._read_monitor)
        self._read_soon()
        self._note_events()

    def bind(self, endpoint: str) -> None:
        self._socket.bind(endpoint)
        self._read_soon()

    def dial(self, endpoint: str) -> None:
        self._socket.connect(endpoint)
        self._read_soon()

    def hang_up(self, endpoint: str) -> None:
        with suppress(zmq.ZMQError):  # it may have been reported unreachable twice
            self._socket.disconnect(endpoint)
        self._read_soon()

    def send(self, messages: list[tuple[bytes, Frames]]) -> None:
        send = self._socket.send
        for connection, frames in messages:
            try:
                send(connection, _MORE)
            except zmq.Again:
                continue  # the peer reads nothing; it will see the gap and start a new session
            except zmq.ZMQError:
                self._closing.append(connection)
                continue
            for frame in frames[:-1]:
                send(frame, _MORE, copy=False)
            send(frames[-1], _NOW, copy=False)
        # The descriptor is edge-triggered, and a send may have used up the edge.
        if self._closing or self._socket.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
            self._read_soon()

    def read(self) -> None:
        socket = self._socket
        for _ in range(_READS_PER_TURN):
            if not socket.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
                self._close_finished()
                break
            connection = socket.recv(_NOW)
            frame = socket.recv(_NOW, copy=False)
            if connection not in self._descriptors:
                self._note_events()  # first, since the newcomer may reuse a closed connection's descriptor
                self._descriptors[connection] = int(frame.get(zmq.SRCFD))
                self._opened(connection)
            frames: list[bytes | memoryview] = [frame.buffer]
            while frame.more:
                frame = socket.recv(_NOW, copy=False)
                frames.append(frame.buffer.toreadonly())
            if frames[0]:  # an empty one is ZeroMQ's probe
                self._received(connection, frames)
        else:
            self._read_soon()
        self._drained()

    def close(self) -> None:
        if self._again:
            self._again.cancel()
        self._loop.remove_reader(self._socket.fileno())
        self._loop.remove_reader(self._monitor.fileno())
        self._socket.disable_monitor()
        self._context.destroy(linger=0)

    def _read_soon(self) -> None:
        if self._again is None:
            self._again = self._loop.call_soon(self._read_again)

    def _read_again(self) -> None:
        self._again = None
        self.read()

    def _read_monitor(self) -> None:
        self._note_events()
        self.read()

    def _note_events(self) -> None:
        while self._monitor.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
            header, endpoint = self._monitor.recv_multipart()
            event, descriptor = struct.unpack("=hi", header)
            if event == zmq.EVENT_DISCONNECTED:
                self._closing += [connection for connection, fd in self._descriptors.items() if fd == descriptor]
            else:
                self._failed_dials.append(endpoint.decode())

    def _close_finished(self) -> None:
        """Report closures only once the socket is empty, so that a peer's last words come first."""
        while self._closing:
            connection = self._closing.pop()
            if self._descriptors.pop(connection, None) is not None:
                self._closed(connection)
        while self._failed_dials:
            self._unreachable(self._failed_dials.pop())
