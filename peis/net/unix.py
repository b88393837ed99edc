"""Connections to the other processes of this machine."""

import asyncio
import functools
import itertools
import mmap
import os
import socket
from collections.abc import Callable

from peis.net import pulse
from peis.net.listener import Listener
from peis.net.local import Rendezvous
from peis.net.zmtp import SCRATCH_BYTES, Stream
from peis.space.wire import Frames

_RETRY = 0.05


class Neighbours:
    def __init__(self, rendezvous: Rendezvous, node: str, listener: Listener, clock: Callable[[], float]) -> None:
        self._rendezvous, self._listener, self._clock = rendezvous, listener, clock
        self._loop = asyncio.get_running_loop()
        self._streams: dict[bytes, Stream] = {}
        self._ids = itertools.count()
        self._scratch = memoryview(mmap.mmap(-1, SCRATCH_BYTES, mmap.MAP_PRIVATE))  # only what is used takes memory
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._pulse = pulse.create()
        self._beat()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(rendezvous.socket_path(node))
        self._socket.listen(1024)
        self._socket.setblocking(False)
        self._loop.add_reader(self._socket.fileno(), self._accept)
        # Look only now: of two processes that start together, at least one sees the other.
        self.dialled = set(rendezvous.others())
        for other in list(self.dialled):
            self._dial(other)

    def send(self, connection: bytes, frames: Frames) -> None:
        if stream := self._streams.get(connection):
            stream.send(frames)

    def read(self) -> None:
        for stream in list(self._streams.values()):
            stream.read()

    def pulses(self) -> dict[bytes, float]:
        """Return when each neighbour's event loop last ran, by its own clock."""
        shared = ((id, stream.their_pulse) for id, stream in self._streams.items())
        return {id: time for id, descriptor in shared if descriptor is not None and (time := pulse.read(descriptor))}

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()
        for stream in self._streams.values():
            stream.close()
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()
        if self._pulse is not None:
            os.close(self._pulse)

    def _beat(self) -> None:
        if self._pulse is not None:
            pulse.write(self._pulse, self._clock())
            self._timers["beat"] = self._loop.call_later(pulse.PERIOD, self._beat)

    def _accept(self) -> None:
        try:
            self._adopt(self._socket.accept()[0], None)
        except (BlockingIOError, ConnectionAbortedError):
            pass
        except OSError:  # out of descriptors; without a pause we would spin
            self._loop.remove_reader(descriptor := self._socket.fileno())
            self._timers["accept"] = self._loop.call_later(1, self._loop.add_reader, descriptor, self._accept)

    def _dial(self, node: str) -> None:
        dialling = socket.socket(socket.AF_UNIX)
        dialling.setblocking(False)
        try:
            dialling.connect(self._rendezvous.socket_path(node))
        except OSError:
            dialling.close()
            self._dial_later(node)
        else:
            self._adopt(dialling, node)

    def _dial_later(self, node: str) -> None:
        if self._rendezvous.is_live(node):
            self._timers[node] = self._loop.call_later(_RETRY, self._dial, node)
        else:
            self._timers.pop(node, None)
            self.dialled.discard(node)
            self._listener.drained()

    def _adopt(self, connected: socket.socket, dialled: str | None) -> None:
        id, listener = b"l%d" % next(self._ids), self._listener

        def ready() -> None:
            listener.opened(id, b"")
            listener.drained()

        def ended() -> None:
            del self._streams[id]
            listener.closed(id)
            listener.drained()
            if dialled:
                self._dial_later(dialled)

        self._streams[id] = Stream(
            connected, self._scratch, self._pulse, ready, functools.partial(listener.received, id), ended
        )
