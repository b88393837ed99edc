"""Home Assistant's WebSocket API. Nothing is ever queued: what cannot be sent now is refused."""

import asyncio
import itertools
import logging
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import msgspec
import websockets
from msgspec import Raw, Struct

import peis
from peis_devices.sockets import COMMANDING
from peis_devices.tls import lacks_tls

_MESSAGE_BYTES = 256 << 20
_PING, _SILENCE = 1.0, 10.0
_TO_ANSWER = 2.0  # for the ping that goes before a command
_NOTHING_DONE = ("invalid_format", "not_found", "not_supported", "service_validation_error", "unauthorized")

_quiet = logging.Logger("websockets", logging.CRITICAL)  # its debugging lines would show the token


class Lost(peis.Error):
    """Home Assistant is out of reach, or does not speak as it should."""


class WrongToken(peis.Error):
    pass


class _Failure(Struct):
    code: Any = None
    message: Any = ""


class _Message(Struct):
    type: str
    id: int | None = None
    result: Raw = Raw(b"null")
    event: Raw = Raw(b"null")
    error: _Failure | None = None


def socket_address(url: str) -> str:
    """Take an address as a browser shows it, on any of Home Assistant's pages."""
    url, is_bare = url.strip().replace("%25", "%"), "://" not in url  # %25 is how a URL starts an IPv6 zone
    if is_bare and "[" not in url and url.partition("/")[0].count(":") > 1 and "@" not in url:
        url = f"[{url}]"
    try:
        parts = urlsplit(f"http://{url}" if is_bare else url)
        port = parts.port
    except ValueError:
        parts, port = urlsplit(""), None
    scheme = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}.get(parts.scheme)
    if not (scheme and parts.hostname) or " " in parts.netloc:
        raise peis.Invalid("`url` must be Home Assistant's address, such as http://homeassistant.local:8123")
    if "@" in parts.netloc:
        raise peis.Invalid("`url` takes no login. Give a long-lived access token in `token`.")
    path = parts.path if parts.path.endswith("/websocket") else "/api/websocket"
    return f"{scheme}://{parts.netloc}{':8123' if is_bare and not port else ''}{path}"


@asynccontextmanager
async def connected(address: str, token: str, tls: ssl.SSLContext | None) -> AsyncIterator["Connection"]:
    """Raise `Lost`, in a group, when the connection cannot be made or ends."""
    try:
        async with websockets.connect(
            address,
            ssl=tls,
            proxy=None,
            compression=None,
            max_size=_MESSAGE_BYTES,
            ping_interval=_PING,
            ping_timeout=_SILENCE,
            close_timeout=0.5,
            logger=_quiet,
        ) as socket:
            for option in COMMANDING:
                socket.transport.get_extra_info("socket").setsockopt(*option)
            await _log_in(socket, token)
            connection = Connection(socket)
            async with asyncio.TaskGroup() as group:
                listening = group.create_task(connection.listen())
                yield connection
                listening.cancel()
    except* (OSError, websockets.WebSocketException, msgspec.DecodeError) as errors:
        raise Lost(_cause(errors.exceptions[0], address)) from None


def _cause(error: BaseException, address: str) -> str:
    if lacks_tls(error):
        return "it does not answer with TLS. Try http:// in place of https://."
    if isinstance(error, ConnectionRefusedError) and not urlsplit(address).port:
        return "nothing listens there. The address has no port, and Home Assistant's is usually 8123."
    if isinstance(error, websockets.InvalidStatus):
        return f"it answers {error.response.status_code} {error.response.reason_phrase}"
    if isinstance(error, msgspec.DecodeError):
        return "what answers is not Home Assistant"
    return str(error) or "it does not answer"


async def _log_in(socket: websockets.ClientConnection, token: str) -> None:
    async with asyncio.timeout(_SILENCE):
        if msgspec.json.decode(await socket.recv(), type=_Message).type != "auth_required":
            raise Lost("what answers is not Home Assistant")
        await socket.send(msgspec.json.encode({"type": "auth", "access_token": token}), text=True)
        if msgspec.json.decode(await socket.recv(), type=_Message).type != "auth_ok":
            raise WrongToken


class Connection:
    def __init__(self, socket: websockets.ClientConnection) -> None:
        self._socket = socket
        self._ids = itertools.count(1)
        self._answers: dict[int | None, asyncio.Future[_Message | None]] = {}  # None if the connection ends first
        self._listeners: dict[int | None, Callable[[Raw], None]] = {}

    async def listen(self) -> None:
        decode = msgspec.json.Decoder(_Message).decode
        try:
            while True:
                message = decode(await self._socket.recv(decode=False))
                if message.type == "event" and message.id in self._listeners:
                    self._listeners[message.id](message.event)
                elif (answer := self._answers.pop(message.id, None)) and not answer.done():
                    answer.set_result(message)
        finally:
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_result(None)

    async def _send(
        self, request: dict[str, Any], listener: Callable[[Raw], None] | None = None
    ) -> "asyncio.Future[_Message | None]":
        id = next(self._ids)
        answer = self._answers[id] = asyncio.get_running_loop().create_future()
        if listener:
            self._listeners[id] = listener
        await self._socket.send(msgspec.json.encode({"id": id, **request}), text=True)
        return answer

    async def ask(self, type: str, listener: Callable[[Raw], None] | None = None, **fields: Any) -> Raw:
        """With a `listener` it is a subscription."""
        answer = await (await self._send({"type": type, **fields}, listener))
        if answer is None:
            raise Lost("the connection ended")
        if answer.error:
            raise Lost(f"it refuses {type}: {answer.error.message}")
        return answer.result

    async def call(self, service: str, entity: str, data: dict[str, Any]) -> "asyncio.Future[_Message | None]":
        """Send a command to a Home Assistant that has just answered, so that none waits in a frozen one's socket."""
        domain, _, name = service.partition(".")
        request = {"domain": domain, "service": name, "service_data": data, "target": {"entity_id": entity}}
        try:
            async with asyncio.timeout(_TO_ANSWER):
                await self.ask("ping")
            return await self._send({"type": "call_service", **request})
        except (TimeoutError, Lost, websockets.ConnectionClosed):
            raise peis.Refused("Home Assistant does not answer, so nothing was sent") from None


def check(answer: _Message | None, secret: str | None) -> None:
    """Raise unless Home Assistant says that a command has succeeded."""
    if answer is None:
        raise peis.OutcomeUnknown("Home Assistant was lost as the command went out")
    if answer.error:
        said = str(answer.error.message).replace(secret, "(hidden)") if secret else answer.error.message
        kind = peis.Refused if answer.error.code in _NOTHING_DONE else peis.OutcomeUnknown
        raise kind(f"Home Assistant says: {said!s:.300}")
