"""Connections across the network: one ROUTER socket that binds and dials, read straight from the event loop."""

import asyncio
import hmac
import struct
from collections.abc import Callable
from contextlib import suppress

import zmq
from zmq.utils import z85

from peis.net.keys import Key
from peis.net.listener import REMOTE, Listener
from peis.space import limits
from peis.space.wire import Frames

# Plain integers: arithmetic on pyzmq's enums costs more than the send itself.
_EVENTS, _POLLIN, _NOW, _MORE = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.DONTWAIT), int(zmq.DONTWAIT | zmq.SNDMORE)
_READS_PER_TURN = 16


class Router:
    """Every connection is encrypted. Whoever listens proves the ecology's key, and whoever dials proves its own."""

    def __init__(self, listener: Listener, key: Key) -> None:
        self._opened, self._received, self._closed, self._drained = listener
        self._server = key.server
        self._has_strangers = False  # once another key has got in, each message is checked for whose it is
        self._keys: dict[bytes, bytes] = {}
        self._loop = asyncio.get_running_loop()
        self._descriptors: dict[bytes, int] = {}
        self._dials: dict[str, int] = {}  # the descriptor of each dial that has got through
        self._bound: list[str] = []
        self._closing: list[bytes] = []
        self._again: asyncio.Handle | None = None

        self._context = zmq.Context()
        self._socket = socket = self._context.socket(zmq.ROUTER)
        socket.router_mandatory = True
        socket.immediate = True  # or a message for a peer that is down would reach its replacement
        socket.probe_router = True
        socket.maxmsgsize = 2 * limits.REMOTE_MESSAGE_BYTES
        socket.sndhwm = 20_000  # a window of the smallest batches
        socket.linger = 0
        self._monitor = self._context.socket(zmq.PAIR)
        self._monitor.rcvhwm = 0  # a full monitor would block ZeroMQ's own thread
        socket.monitor("inproc://monitor", zmq.EVENT_CONNECTED | zmq.EVENT_DISCONNECTED)
        self._monitor.connect("inproc://monitor")
        self._watched: list[zmq.Socket[bytes]] = []
        self._watch(socket, self.read)
        self._watch(self._monitor, self._read_monitor)
        self._secure(key)
        self._read_soon()
        self._note_events()

    def _secure(self, key: Key) -> None:
        # The gate comes first: with none bound, ZeroMQ lets any client's key in.
        self._gate = self._context.socket(zmq.REP)
        self._gate.bind("inproc://zeromq.zap.01")
        self._watch(self._gate, self._admit)
        self._admit()
        socket = self._socket
        socket.zap_domain = b"peis"
        socket.curve_secretkey, socket.curve_publickey = key.secret, key.public
        socket.handshake_ivl = 5000
        socket.connect_timeout = 1000
        socket.reconnect_ivl, socket.reconnect_ivl_max = 200, 800
        socket.tcp_maxrt = 4000  # ends a connection whose far end has vanished

    def _admit(self) -> None:
        while self._gate.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
            version, request, _, _, _, mechanism, *credentials = self._gate.recv_multipart()
            # Any key gets in that knows ours, and is then listened to only if it shows a grant.
            key = z85.encode(credentials[0]) if mechanism == b"CURVE" else b""
            self._has_strangers |= not hmac.compare_digest(key, self._server)
            self._gate.send_multipart([version, request, b"200" if key else b"400", b"", key, b""])

    def _key_of(self, frame: zmq.Frame) -> bytes:
        """Return the sender's public key, or nothing for the ecology's, which is that of all whom we dial."""
        if not self._has_strangers:
            return b""
        try:
            key = str(frame.get("User-Id")).encode()
        except zmq.ZMQError:
            return b""
        return b"" if key == self._server else key

    def _watch(self, socket: "zmq.Socket[bytes]", callback: Callable[[], None]) -> None:
        self._watched.append(socket)
        self._loop.add_reader(socket.fileno(), callback)

    def bind(self, endpoint: str) -> str:
        """Return the endpoint with its port filled in."""
        self._socket.curve_server = True  # each bind and dial keeps the options of its moment
        self._socket.ipv6 = endpoint.startswith(("tcp://[", "tcp://*"))  # `*` takes both, or IPv4 if that is all
        self._read_soon()
        self._socket.bind(endpoint)
        self._bound.append(self._socket.get_string(zmq.LAST_ENDPOINT))
        return self._bound[-1]

    def dial(self, endpoint: str) -> None:
        if endpoint in self._bound:
            return
        self._socket.curve_serverkey = self._server
        self._socket.ipv6 = endpoint.startswith("tcp://[")
        self._read_soon()
        self._socket.connect(endpoint)

    def connection_to(self, endpoint: str) -> bytes:
        descriptor = self._dials.get(endpoint)
        return next((id for id, fd in self._descriptors.items() if fd == descriptor and id not in self._closing), b"")

    def hang_up(self, endpoint: str) -> None:
        if endpoint in self._bound:
            return  # ZeroMQ would close the listener of that name too
        self._note_events()
        self._closing.append(self.connection_to(endpoint))
        self._dials.pop(endpoint, None)
        with suppress(zmq.ZMQError):  # ZeroMQ may have given the dial up by itself
            self._socket.disconnect(endpoint)
        self._read_soon()

    def send(self, messages: list[tuple[bytes, Frames]]) -> None:
        send, skip = self._socket.send, len(REMOTE)
        for connection, frames in messages:
            try:
                send(connection[skip:], _MORE)
            except zmq.Again:
                continue  # the peer reads nothing; it will see the gap and start a new session
            except zmq.ZMQError:
                self._closing.append(connection)
                continue
            for frame in frames[:-1]:
                send(frame, _MORE)
            send(frames[-1], _NOW)
        # The descriptor is edge-triggered, and a send may have used up the edge.
        if self._closing or self._socket.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
            self._read_soon()

    def read(self) -> None:
        socket = self._socket
        for _ in range(_READS_PER_TURN):
            if not socket.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
                self._close_finished()
                break
            connection = REMOTE + socket.recv(_NOW)
            frame = socket.recv(_NOW, copy=False)
            key = self._key_of(frame)
            if connection not in self._descriptors:
                self._note_events()  # first, since the newcomer may reuse a closed connection's descriptor
                self._descriptors[connection] = int(frame.get(zmq.SRCFD))
                self._keys[connection] = key
                self._opened(connection, key)
                self._drained()
            frames: list[bytes | memoryview] = [frame.buffer]
            while frame.more:
                frame = socket.recv(_NOW, copy=False)
                frames.append(frame.buffer.toreadonly())
            if key != self._keys[connection]:  # a client may choose its id, and so that of one that has just closed
                self._closing.append(connection)
            elif frames[0]:  # an empty one is ZeroMQ's probe
                self._received(connection, frames)
        else:
            self._read_soon()

    def close(self) -> None:
        if self._again:
            self._again.cancel()
        for socket in self._watched:
            self._loop.remove_reader(socket.fileno())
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
            if event == zmq.EVENT_CONNECTED:
                self._dials[endpoint.decode()] = descriptor
            else:
                self._dials = {dial: fd for dial, fd in self._dials.items() if fd != descriptor}
                self._closing += [connection for connection, fd in self._descriptors.items() if fd == descriptor]

    def _close_finished(self) -> None:
        """Report closures only once the socket is empty, so that a peer's last words come first."""
        while self._closing:
            connection = self._closing.pop()
            if self._descriptors.pop(connection, None) is not None:
                del self._keys[connection]
                self._closed(connection)
                self._drained()
