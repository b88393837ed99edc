"""Every session of one site, over one subscription: who opens them, when they end, and what is sent next."""

import asyncio
import logging
import re
import secrets
from collections.abc import Callable
from typing import Any, Literal

import msgspec
from msgspec import Struct, msgpack

import peis
from peis_devices.site import messages
from peis_devices.site.server import Server
from peis_devices.site.stream import CHUNK, HEARTBEAT, WINDOW, Broken, Packet, Stream

SITE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
MOST_IMPORTERS = 1000
_BACKLOG = 80 << 20

Side = Literal["import", "export"]  # what this site does in a session

_OTHER: dict[str, Side] = {"import": "export", "export": "import"}
_LARGEST = {"import": messages.TO_IMPORTER_BYTES, "export": messages.TO_EXPORTER_BYTES}
_DECODERS: dict[Side, msgpack.Decoder[Any]] = {
    "import": msgpack.Decoder(messages.ToImporter),
    "export": msgpack.Decoder(messages.ToExporter),
}
_PACKETS = msgpack.Decoder(Packet)


class Session:
    """`handle` gets each message as it arrives, and never waits. If it raises, the session ends."""

    def __init__(self, site: str, side: Side, now: Callable[[], float], wrote: Callable[["Session"], None]) -> None:
        self.site, self.side = site, side
        self.stream = Stream(secrets.randbits(61) + 1, _LARGEST[side], now())
        self.handle: Callable[[Any], None] = lambda _: None
        self.problem = ""  # why it ended
        self.has_room, self.ended = asyncio.Event(), asyncio.Event()
        self.has_room.set()
        self._wrote = wrote

    def send(self, message: Struct) -> None:
        data, largest = msgpack.encode(message), _LARGEST[_OTHER[self.side]]
        if len(data) > largest:
            raise peis.TooLarge(f"it takes {len(data):,} bytes; the limit between sites is {largest:,}")
        if self.stream.backlog > _BACKLOG:
            self.end("the link is too slow for what must be sent")
        if not self.problem:
            self.stream.write(data)
            if self.stream.backlog > WINDOW:
                self.has_room.clear()
            self._wrote(self)

    async def room(self) -> None:
        """Whatever can be skipped or made later waits here."""
        while not self.has_room.is_set():
            await self.has_room.wait()

    def end(self, problem: str) -> None:
        if not self.problem:
            self.problem = problem
            self.ended.set()
            self._wrote(self)


class Sessions:
    def __init__(
        self, name: str, server: Server, now: Callable[[], float], accept: Callable[[Session], None] | None
    ) -> None:
        """`accept` gets each session that another site has opened, before its first message."""
        self.subject = f"peis.*.{name}.*.*"
        self._name, self._server, self._now, self._accept = name, server, now, accept
        self._open: dict[tuple[str, Side], Session] = {}
        self._due: dict[Session, None] = {}
        self._byes: dict[tuple[str, Side], Packet] = {}
        self._stirred = asyncio.Event()

    def open(self, site: str, side: Side = "import") -> Session:
        self._open[site, side] = session = Session(site, side, self._now, self._stir)
        self._stir(session)
        return session

    def hear(self, subject: str, data: bytes) -> None:
        _, site, _, version, their_side = subject.split(".")
        if version != str(messages.VERSION) or their_side not in _OTHER or not SITE.fullmatch(site):
            return
        try:
            packet = _PACKETS.decode(data)
        except (msgspec.DecodeError, ValueError, RecursionError):
            return
        if session := self._session_of(site, _OTHER[their_side], packet):
            try:
                self._deliver(session, packet)
            except (Broken, ValueError, RecursionError, peis.Error) as error:
                session.end(f"{site} broke the protocol: {error!s:.120}")
            except Exception:
                logging.getLogger("peis").exception("a message from %s could not be handled", site)
                session.end("a message could not be handled")

    def _session_of(self, site: str, side: Side, packet: Packet) -> Session | None:
        session = self._open.get((site, side))
        if session and not session.problem:
            stream = session.stream
            is_for_it = packet.receiver == stream.number or (side == "export" and not packet.receiver)
            if is_for_it and stream.peer in (0, packet.sender):
                return session
        if packet.bye or packet.receiver or side == "import":
            return None  # its session is over, or is with a process that has taken our name
        if not self._accept:
            refusal = "it exports nothing"
        elif session and session.stream.is_confirmed and not session.problem:
            refusal = f'it still has a session with another process whose site is named "{site}"'
        elif not session and len(self._open) >= MOST_IMPORTERS:
            refusal = f"it has {MOST_IMPORTERS:,} sessions already"
        else:
            return self.open(site, side)
        if len(self._byes) < MOST_IMPORTERS:
            self._byes[site, side] = Packet(0, packet.sender, bye=refusal)
            self._stirred.set()
        return None

    def _deliver(self, session: Session, packet: Packet) -> None:
        if packet.bye:
            session.end(f"{session.site} says: {' '.join(filter(str.isprintable, packet.bye.split()))}")
            return
        stream, was_confirmed = session.stream, session.stream.is_confirmed
        whole = stream.receive(packet, self._now())
        if self._accept and session.side == "export" and stream.is_confirmed and not was_confirmed:
            self._accept(session)
        for message in whole:
            if not session.problem:
                session.handle(_DECODERS[session.side].decode(message))
        if stream.backlog <= WINDOW:
            session.has_room.set()
        if stream.has_news(self._now()):  # as it has not after most heartbeats
            self._stir(session)

    def _stir(self, session: Session) -> None:
        self._due[session] = None
        self._stirred.set()

    def _beat(self) -> None:
        self._beating = asyncio.get_running_loop().call_later(HEARTBEAT, self._beat)
        for session in self._open.values():
            self._stir(session)

    async def run(self) -> None:
        """Send what is due until cancelled, and then say goodbye."""
        self._beat()
        try:
            while True:
                await self._stirred.wait()
                self._stirred.clear()
                await self._send_due()
        finally:
            self._beating.cancel()
            for session in self._open.values():
                session.end("it has left")
            await self._send_due()

    async def _send_due(self) -> None:
        due, self._due = self._due, {}
        chunk = min(CHUNK, max(64, self._server.largest - 400))
        packets = [(*key, packet) for key, packet in self._byes.items()]
        self._byes = {}
        for session in due:
            stream, key = session.stream, (session.site, session.side)
            if self._now() >= stream.expiry:
                session.end(f"{session.site} does not answer")
            if not session.problem:
                packets += [(*key, each) for each in stream.packets(self._now(), chunk)]
            elif self._open.get(key) is session:
                del self._open[key]
                packets.append((*key, Packet(stream.number, stream.peer, bye=session.problem[:200])))
        for site, side, packet in packets:
            await self._server.publish(f"peis.{self._name}.{site}.{messages.VERSION}.{side}", msgpack.encode(packet))
