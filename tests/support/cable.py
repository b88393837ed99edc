"""A TCP proxy on loopback that can be cut. As on a real network, what is sent meanwhile arrives when it is mended."""

import socket
import threading
from contextlib import suppress


class Cable:
    def __init__(self, lab, port, connect=socket.create_connection):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._connect, self._sockets = lambda: connect(("127.0.0.1", port)), [self._listener]
        self._outward, self._back = threading.Event(), threading.Event()
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()
        lab.cleanups.callback(self._close)

    def cut(self, only_answers=False):
        self._back.clear()
        if not only_answers:
            self._outward.clear()

    def mend(self):
        self._outward.set()
        self._back.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                self._sockets.append(near := self._listener.accept()[0])
                try:
                    self._sockets.append(far := self._connect())
                except ConnectionRefusedError:
                    near.close()
                    continue
                for ends in ((near, far, self._outward), (far, near, self._back)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, is_whole):
        with suppress(OSError):
            while data := source.recv(65536):
                is_whole.wait()
                sink.sendall(data)
        is_whole.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def _close(self):
        self.mend()
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
