"""`use: serial`: a small board on a serial line."""

import asyncio
import functools
import itertools
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from msgspec import Meta
from serial_asyncio_fast import open_serial_connection

import peis
from peis_devices.retype import Retype
from peis_devices.roster import Roster, check_name
from peis_devices.serial import lines
from peis_devices.serial.board import SerialBoard
from peis_devices.serial.lines import BoardPort

_PING = 1.0
_SILENCE = 3.0
_RETRY = 0.5
_PORTS = 256
_PENDING = 100
_COMPLAINTS = 20  # a second; a wrong baud rate is noise without end


class Serial(peis.Component):
    finds_devices = True

    port: str
    baud: Annotated[int, Meta(gt=0, le=20_000_000)] = 115200
    room: str | None = None
    retype: dict[str, str] = {}

    def setup(self) -> None:
        self._retype = Retype(self, self.retype)
        self._writer: asyncio.StreamWriter | None = None
        self._numbers = itertools.cycle(range(1, 1000))
        self._answers: dict[str, asyncio.Future[str]] = {}
        self._one_at_a_time = asyncio.Lock()
        self._second = 0
        self._complaints = 0  # in that second

    async def run(self) -> None:
        self._board: SerialBoard | None = None
        self._described: tuple[str, list[BoardPort]] | None = None
        async with Roster(self) as self._roster:
            while True:
                try:
                    await self._connect()
                except (OSError, ValueError) as error:
                    cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
                    self._lose(f"{self.port} was unplugged" if self._writer else f"cannot open {self.port}: {cause}")
                self._writer = None
                await asyncio.sleep(_RETRY)

    def _lose(self, cause: str, quietly: bool = False) -> None:
        if cause != self.outage and not quietly:
            self.log.warning("%s", cause)
        self.outage = cause
        self._describing: tuple[str, list[BoardPort]] | None = None
        self._is_checked = False
        if self._board:
            self._board.outage = cause
        for answer in self._answers.values():
            if not answer.done():
                answer.set_exception(peis.OutcomeUnknown(cause))

    async def _connect(self) -> None:
        reader, writer = await open_serial_connection(url=self.port, baudrate=self.baud, exclusive=True)
        self._writer, self._heard = writer, -math.inf
        self._lose(f"no board has said hello on {self.port} at {self.baud} baud", quietly=True)
        pinging, rest = asyncio.create_task(self._ping(writer)), b""
        try:
            while data := await reader.read(4096):
                *whole, rest = re.split(b"[\r\n]", rest + data)
                rest = rest[: lines.LINE_BYTES + 1]  # which is enough to refuse it once it ends
                for line in filter(None, whole):
                    await self._hear(line)
            raise ConnectionResetError
        finally:
            pinging.cancel()
            if not writer.is_closing():
                writer.transport.abort()
            with suppress(OSError):
                await writer.wait_closed()

    async def _ping(self, writer: asyncio.StreamWriter) -> None:
        now = asyncio.get_running_loop().time
        while True:
            if not self.outage and now() > self._heard + _SILENCE:
                self._lose(f"the board on {self.port} does not answer")
            is_describing = self._describing and now() < self._heard + _PING
            if not (writer.transport.get_write_buffer_size() or is_describing):
                writer.write(lines.frame("who") if self.outage else lines.frame("ping", 0))
            await asyncio.sleep(_PING)

    # From the board

    async def _hear(self, line: bytes) -> None:
        try:
            text, is_checked = lines.unframe(line)
            verb, _, rest = text.partition(" ")
            if verb == "hello":
                self._lose("the board is starting", quietly=True)
                self._describing, self._is_checked = (check_name(rest.strip()), []), is_checked
            elif self._is_checked and not is_checked and not verb.startswith("#"):
                raise lines.Garbled("it has lost its checksum")
            elif self._describing and is_checked and not self._is_checked:
                self._describing = None
                raise lines.Garbled("the hello before it had lost its checksum")
            else:
                await self._obey(verb, rest.strip())
            self._heard = asyncio.get_running_loop().time()
        except peis.Error as error:
            second = int(asyncio.get_running_loop().time())
            self._complaints = self._complaints + 1 if second == self._second else 1
            self._second = second
            if self._complaints <= _COMPLAINTS:
                self.log.warning("ignoring the line %.80s: %s", repr(line)[1:], error)
            if self._describing and self._is_checked and isinstance(error, lines.Garbled):
                self._describing = None  # it may have been a port, so ask again

    async def _obey(self, verb: str, rest: str) -> None:
        first, _, value = rest.partition(" ")
        if verb in lines.DECLARATIONS and self._describing:
            ports, port = self._describing[1], lines.read_port(self, verb, rest)
            if len(ports) >= _PORTS or any(each.key == port.key for each in ports):
                raise peis.Invalid(f"a board has up to {_PORTS} ports, each with a key of its own")
            ports.append(port)
        elif verb == "ready" and self._describing:
            await self._adopt(*self._describing)
        elif verb == "=":
            if self._board and self._board.is_running and not self.outage:
                await self._board.report(first, value.strip())
        elif verb in ("ok", "no"):
            if (answer := self._answers.get(first)) and not answer.done():
                if verb == "ok":
                    answer.set_result(value)
                else:
                    answer.set_exception(peis.Refused(value or "no"))
        elif verb.startswith("#"):
            self.log.info("%s", f"{verb[1:]} {rest}".strip())
        elif verb not in (*lines.DECLARATIONS, "ready"):
            raise peis.Invalid("it is not of the protocol")

    async def _adopt(self, name: str, ports: list[BoardPort]) -> None:
        async def serve(label: str) -> None:
            as_typed = functools.partial(lines.retyped, self)
            typed = [self._retype.apply(label, each.key, each, as_typed) for each in ports]
            self._retype.name_unused(f"{label}/{each.key}" for each in ports)
            self._board = SerialBoard(self, label, typed, self.room, self._ask, self._ask_again)
            await self._roster.host("board", label, self._board)

        if self._described != (name, ports):
            self.has_listed = False
            if self._described:
                await self._roster.stop("board")
            self._board, self._described = None, (name, ports)
            self._roster.start("board", name, serve)
            await self._roster.joined()
            self.has_listed = True
            with suppress(TimeoutError):  # its first values are next on the line
                async with asyncio.timeout(_PING):
                    while not (self._board and self._board.is_running):
                        await asyncio.sleep(0.005)
        self.log.info('"%s" is on %s', name, self.port)
        self._describing, self.outage = None, ""
        if self._board:
            self._board.outage = ""

    # To the board

    def _ask_again(self) -> None:
        if self._writer and not self._describing:
            self._writer.write(lines.frame("who"))

    async def _ask(self, verb: str, key: str, value: str) -> str:
        """Send only to a board that has just answered, or the command could wait in a buffer and run late."""
        lines.frame(verb, 999, key, value)
        async with self._one_at_a_time:
            while True:
                with suppress(TimeoutError), self._request("ping") as pong:  # noise may have taken it
                    try:
                        await asyncio.wait_for(pong, _PING / 2)
                    except peis.OutcomeUnknown as error:
                        raise peis.Refused(str(error)) from None
                    break
        with self._request(verb, key, value) as answer:
            return await answer

    @contextmanager
    def _request(self, verb: str, *words: str) -> Iterator[asyncio.Future[str]]:
        if self.outage or not self._writer:
            raise peis.Refused(self.outage)
        number = next(each for each in map(str, self._numbers) if each not in self._answers)
        if len(self._answers) >= _PENDING:
            raise peis.Refused(f"{_PENDING} commands are waiting for an answer")
        self._answers[number] = asyncio.Future[str]()
        try:
            self._writer.write(lines.frame(verb, number, *words))
            yield self._answers[number]
        finally:
            del self._answers[number]
