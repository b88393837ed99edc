"""The connection to NATS. Each attempt has a client of its own, so that nothing waits in a buffer for the next."""

import asyncio
import itertools
import logging
import random
import re
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from nats.aio.client import Client, RawCredentials
from nats.aio.msg import Msg
from nats.errors import SlowConsumerError, UnexpectedEOF

import peis

_ANSWER = 1.5  # seconds in which a server must be heard from, so that a session outlasts the move to another
_PAUSES = (0.1, 0.25, 0.5, 1.0, 2.0)
_DENIED = 5.0  # for which a refusal to publish is taken to explain a silence
_UNREAD_BYTES = 64 << 20
_SEED = re.compile(r"^\s*(SU[A-Z2-7]{56})\s*$", re.M)
_JWT = re.compile(r"^\s*(eyJ[\w.-]+)\s*$", re.M)

# The way in which nats-py turns TLS on makes asyncio warn of this whenever a server hangs up. It does no harm.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received() has no effect" not in str(record.msg))


def url_of(server: str) -> str:
    """Its text is not repeated, as it may hold a password."""
    if "@" in server:
        raise peis.Invalid("a `server` holds no login. That goes in `username` and `password`, or in `token`.")
    try:
        parts = urlsplit(server.strip() if "://" in server else f"nats://{server.strip()}")
        is_sound = parts.scheme in ("nats", "tls") and parts.path in ("", "/") and not parts.query
        if is_sound and re.fullmatch(r"[\w.:%-]+", host := parts.hostname or ""):
            return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{parts.port or 4222}"
    except ValueError:
        pass
    raise peis.Invalid(
        "write a `server` as HOST, HOST:PORT, nats://HOST:PORT or tls://HOST:PORT, and several as a list"
    )


def _found(part: re.Pattern[str], file: Path, setting: str, what: str) -> str:
    """The file is not named, as a secret may have been pasted in place of its path."""
    try:
        found = part.search(file.read_text("utf-8-sig", "replace"))
    except OSError as error:
        raise peis.Invalid(f"`{setting}` is the path of a file, which cannot be read: {error.strerror}") from None
    if not found:
        raise peis.Invalid(f"the file of `{setting}` holds no {what}")
    return found[1]


@dataclass(frozen=True)
class Login:
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    nkey: Path | None = None
    credentials: Path | None = None

    def options(self) -> dict[str, Any]:
        """Files are read for each connection, so that they can be replaced."""
        seed = "seed of a user, which starts with SU"
        if self.nkey:
            return {"nkeys_seed_str": _found(_SEED, self.nkey, "nkey", seed)}
        if self.credentials:
            parts = {"NATS USER JWT": (_JWT, "JWT"), "USER NKEY SEED": (_SEED, seed)}
            text = "".join(
                f"-----BEGIN {title}-----\n{_found(part, self.credentials, 'credentials', what)}\n"
                for title, (part, what) in parts.items()
            )
            return {"user_credentials": RawCredentials(text)}
        return {"user": self.username, "password": self.password, "token": self.token}


class _Client(Client):
    async def _process_msg(self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes) -> None:
        """Another site chooses these, and nats-py stops reading for good at one that is not UTF-8."""
        if subject.isascii():
            await super()._process_msg(sid, subject, b"", data, b"")


class Server:
    def __init__(self, urls: list[str], name: str, login: Login, tls: ssl.SSLContext | None) -> None:
        self.problem = f"connecting to {', '.join(urls)}"
        self.traffic = {"sent": 0, "received": 0}  # bytes
        self.url = ""  # of the server that it is connected to
        self._urls, self._name, self._login, self._tls = urls, name, login, tls
        self._client: Client | None = None
        self._denial = "", 0.0

    @property
    def largest(self) -> int:
        return self._client.max_payload if self._client else 1 << 20

    async def publish(self, subject: str, data: bytes) -> None:
        """With no connection, the packet is lost."""
        if self._client and self._client.is_connected:
            self.traffic["sent"] += len(subject) + len(data)
            await self._client.publish(subject, data)

    async def keep(self, subject: str, hear: Callable[[str, bytes], None], changed: Callable[[], None]) -> None:
        """Stay connected to one of the servers until cancelled. `changed` is called when `problem` has."""

        async def arrived(message: Msg) -> None:
            self.traffic["received"] += len(message.subject) + len(message.data)
            hear(message.subject, message.data)
            await asyncio.sleep(0)  # the client yields to nobody while it has messages

        def note(problem: str) -> None:
            if problem != self.problem:
                self.problem = problem
                changed()

        loop, pauses, problems = asyncio.get_running_loop(), iter(_PAUSES), {}
        for url in itertools.cycle(random.sample(self._urls, len(self._urls))):
            began = loop.time()
            cause = await self._visit(url, subject, arrived, note)
            if self.problem:
                problems[url] = f"no connection to {url}: {cause}"
            else:
                problems = {url: f"lost {url}: {cause}"}
            note("; ".join(problems[each] for each in self._urls if each in problems))
            pauses = iter(_PAUSES) if loop.time() > began + 10 else pauses
            await asyncio.sleep(next(pauses, _PAUSES[-1]) * random.uniform(0.5, 1) / len(self._urls))

    def _note_denial(self, error: BaseException) -> None:
        self._denial = _words(error), asyncio.get_running_loop().time() + _DENIED

    @property
    def hindrance(self) -> str:
        """Say why packets may not get through, if that is known."""
        words, until = self._denial
        return self.problem or (words if asyncio.get_running_loop().time() < until else "")

    async def _visit(
        self, url: str, subject: str, arrived: Callable[[Msg], Awaitable[None]], note: Callable[[str], None]
    ) -> str:
        """Return why the connection ended, or never began."""
        client, errors = _Client(), list[BaseException]()
        closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        async def complain(error: BaseException) -> None:
            if "permissions violation for publish" in str(error):
                self._note_denial(error)
            elif not (errors or isinstance(error, SlowConsumerError)):
                errors.append(error)
            if "permissions violation for subscription" in str(error):
                await close()

        async def close() -> None:
            if not closed.done():
                closed.set_result(None)

        try:
            await client.connect(
                url,
                name=f"peis site {self._name}",
                tls=self._tls,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                connect_timeout=2,
                error_cb=complain,
                closed_cb=close,
                **self._login.options(),
            )
            await client.subscribe(subject, cb=arrived, pending_bytes_limit=_UNREAD_BYTES)
            for _ in range(2):  # the first ping may overtake the subscription, and so come back before its refusal
                await client.flush(2)
            if not closed.done():
                self._client, self.url = client, url
                note("")
                await _while_heard(client, closed)
        except Exception as error:  # of the network, of TLS, of the server's words or of a file
            errors.append(error)
        finally:
            self._client = None
            with suppress(Exception):
                async with asyncio.timeout(0.2):
                    await client.close()
        return _words(errors[0] if errors else client.last_error)


async def _while_heard(client: Client, closed: asyncio.Future[None]) -> None:
    """A ping is needed only in silence, and may then be overtaken by any message."""
    heard = -1
    while True:
        await asyncio.wait([closed], timeout=0.7)
        if closed.done():
            return
        if heard == client.stats["in_msgs"]:
            try:
                await client.rtt(_ANSWER)  # type: ignore[arg-type]
            except TimeoutError:
                if heard == client.stats["in_msgs"]:
                    raise
        heard = client.stats["in_msgs"]


def _words(error: BaseException | None) -> str:
    if isinstance(error, TimeoutError):
        return "it does not answer"
    if isinstance(error, BrokenPipeError | ConnectionResetError | UnexpectedEOF):
        return "it closed the connection"
    if isinstance(error, ConnectionRefusedError):
        return "nothing listens there"
    return str(error or "").removeprefix("nats: ").strip("' ")[:300] or "it closed the connection"
