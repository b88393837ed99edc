"""ZeroMQ's wire format, ZMTP 3.0, on a plain socket of the event loop.

libzmq passes each message through a thread of its own at both ends, which on one machine costs more than all the rest.
Any ZeroMQ socket can still connect to this one.
"""

import asyncio
import os
import socket
import struct
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from peis import blocks
from peis.net import lending
from peis.space import limits
from peis.space.wire import Frames

_MORE, _LONG, _COMMAND, _LENT = 1, 2, 4, 8  # the last is ours, for an end that says that it borrows
_HEADER = struct.Struct(">BQ")
_SMALL = 4096  # bytes that cost less to copy behind their header than to gather
_GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"NULL".ljust(52, b"\0")
_BORROWS = b"\x0eX-Peis-Borrows"
_READY = b"\x05READY\x0bSocket-Type\x00\x00\x00\x06ROUTER"
_RETURN = b"\x06RETURN"
_ANCILLARY = socket.CMSG_SPACE(4 * lending.MOST)
_NOT_INHERITED = int(getattr(socket, "MSG_CMSG_CLOEXEC", 0))
_TRUNCATED = int(socket.MSG_CTRUNC)
_LARGEST = 2 * limits.LOCAL_MESSAGE_BYTES
_PENDING = 400_000  # pieces; a peer that is this far behind sees a gap, and starts a new session

SCRATCH_BYTES = 128 << 10


class _Broken(Exception):
    """The other end has gone, or does not speak ZMTP."""


class Stream:
    _borrows = True  # until this process runs short of descriptors; then frames are copied to it

    def __init__(
        self,
        connected: socket.socket,
        scratch: memoryview,
        pulse: int | None,
        ready: Callable[[], None],
        received: Callable[[Frames], None],
        ended: Callable[[], None],
    ) -> None:
        self._socket, self._scratch = connected, scratch
        self._ready, self._received, self._ended = ready, received, ended
        self._loop = asyncio.get_running_loop()
        self._pending: deque[bytes | memoryview] = deque()
        self._is_ready = self._may_lend = False
        self._lender, self._borrower = lending.Lender(), lending.Borrower()
        self._frames: list[bytes | memoryview] = []
        self._size = 0
        self._leftover = b""  # the start of a header
        # A frame that is still arriving, and the part of it that is missing. The greeting is read as one.
        self._flags = -1
        self._frame = self._missing = memoryview(bytearray(len(_GREETING)))
        connected.setblocking(False)
        self._loop.add_reader(connected.fileno(), self.read)
        self.their_pulse: int | None = None
        if pulse is not None:  # any other ZeroMQ end discards it unseen
            self._lender.descriptors.append(pulse)
        properties = _READY + (_BORROWS + bytes(4) if Stream._borrows else b"")
        self._pending.append(_GREETING + bytes([_COMMAND, len(properties)]) + properties)
        self._start_writing()

    def send(self, frames: Frames) -> None:
        pending, last = self._pending, len(frames) - 1
        if not (last or pending or self._borrower.loans) and (size := len(frames[0])) <= _SMALL:
            data = _HEADER.pack(_LONG, size) + frames[0]
            try:
                sent = self._socket.send(data)
            except OSError:
                sent = 0  # and the second try deals with it
            if sent < len(data):
                pending.append(data[sent:])
                self._start_writing()
            return
        if len(pending) >= _PENDING:
            return
        was_idle = not pending
        if self._borrower.loans and (returns := self._borrower.returns()):
            pending += _HEADER.pack(_COMMAND | _LONG, len(_RETURN) + len(returns)), _RETURN + returns
        for index, frame in enumerate(frames):
            flags = _MORE | _LONG if index < last else _LONG
            if index and self._may_lend and (loan := self._lender.lend(frame)):
                flags, frame = flags | _LENT, loan
            pending += _HEADER.pack(flags, len(frame)), frame
        if was_idle:
            self._start_writing()

    def read(self) -> None:
        try:
            if self._missing:
                self._missing = self._missing[self._receive_into(self._missing) :]
                if not self._missing:
                    self._take(self._flags, self._finished())
            elif kept := len(self._leftover):
                self._scratch[:kept] = self._leftover
                self._parse(kept + self._receive_into(self._scratch[kept:]))
            else:
                self._parse(self._receive_into(self._scratch))
        except BlockingIOError:
            pass
        except (ConnectionError, _Broken):
            self.close()
            self._ended()

    def _receive_into(self, memory: memoryview) -> int:
        count, ancillary, flags, _ = self._socket.recvmsg_into([memory], _ANCILLARY, _NOT_INHERITED)
        for _, _, descriptors in ancillary:
            self._borrower.descriptors += memoryview(descriptors).cast("i")
        if flags & _TRUNCATED and self._is_ready:  # a descriptor is lost, so loans would be paired with the wrong ones
            Stream._borrows = False
            raise _Broken
        if not count or len(self._borrower.descriptors) > lending.MOST:
            raise _Broken
        return count

    def close(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._loop.remove_writer(self._socket.fileno())
        self._socket.close()
        if self.their_pulse is not None:
            os.close(self.their_pulse)
        self._lender.close()
        self._borrower.close()

    def _finished(self) -> memoryview:
        frame, self._frame = self._frame, memoryview(b"")
        self._missing = self._frame  # even an empty view would keep the block from being reused
        return frame.toreadonly()

    def _parse(self, end: int) -> None:
        data, at = self._scratch, 0
        while at < end:
            flags = data[at]
            start = at + (9 if flags & _LONG else 2)
            if start > end:
                break
            size = _HEADER.unpack_from(data, at)[1] if flags & _LONG else data[at + 1]
            at = start + size
            if flags == _LONG and size and at <= end and self._is_ready and not self._frames:  # a whole message
                self._received([data[start:at].tobytes()])
                continue
            self._size += size + 100
            if self._size > _LARGEST:
                raise _Broken
            if at > end:
                self._flags, self._frame = flags, blocks.allocate(size)
                self._frame[: end - start] = data[start:end]
                self._missing = self._frame[end - start :]
            else:
                self._take(flags, data[start:at].tobytes())
        self._leftover = data[at:end].tobytes() if at < end else b""

    def _take(self, flags: int, frame: bytes | memoryview) -> None:
        if not self._is_ready:
            self._shake_hands(flags, frame)
            return
        if flags & (_COMMAND | _LENT):
            try:
                if flags & _LENT:
                    frame = self._borrower.borrow(frame)
                elif frame[: len(_RETURN)] == _RETURN:
                    self._lender.take_back(frame[len(_RETURN) :])
            except (OSError, ValueError, LookupError, struct.error) as error:
                Stream._borrows &= not isinstance(error, OSError)
                raise _Broken from None
        if not flags & _COMMAND:
            self._frames.append(frame)
        if not flags & _MORE:
            frames, self._frames, self._size = self._frames, [], 0
            if frames and frames[0]:  # an empty one is ZeroMQ's probe
                self._received(frames)

    def _shake_hands(self, flags: int, frame: bytes | memoryview) -> None:
        if flags < 0 and frame[0] == 0xFF and frame[10] >= 3 and frame[12:17] == b"NULL\0":
            return
        if flags < 0 or not flags & _COMMAND or frame[:6] != b"\x05READY":
            raise _Broken
        self._is_ready, self._may_lend, self._size = True, _BORROWS in bytes(frame), 0
        self.their_pulse = self._borrower.descriptors.pop() if self._borrower.descriptors else None
        self._ready()

    def _start_writing(self) -> None:
        self._write_pending()
        if self._pending:
            self._loop.add_writer(self._socket.fileno(), self._writable)

    def _writable(self) -> None:
        self._write_pending()
        if not self._pending:
            self._loop.remove_writer(self._socket.fileno())

    def _write_pending(self) -> None:
        pending, lent = self._pending, self._lender.descriptors
        ancillary = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack(f"{len(lent)}i", *lent))] if lent else ()
        try:
            sent = self._socket.sendmsg(islice(pending, 512), ancillary)
        except BlockingIOError:
            return
        except OSError:
            pending.clear()  # reading will find the end, after the peer's last words
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)  # nothing may follow half a frame
            return
        lent.clear()
        while pending and sent >= len(pending[0]):
            sent -= len(pending.popleft())
        if sent:
            pending[0] = memoryview(pending[0])[sent:]
