"""Stands before every page, socket and API call: the right host, the right origin, and a valid token."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from urllib.parse import unquote_to_bytes

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from peis.console.access.desk import Desk
from peis.console.access.desks import Desks
from peis.console.access.sign_in import pasted_token, sign_in_page
from peis.console.access.tokens import digest_of
from peis.net.addresses import parse_ip

_HEADERS = {
    # NiceGUI and Vue compile their templates in the page, which takes the two `unsafe`s.
    "content-security-policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_YEAR = 365 * 24 * 3600
_NO_TOKEN = "This needs a token, such as the one that `peis console` printed. A program sends it as a bearer."
_WRONG_TOKEN = "This console does not know that token."
_ENDED = {"expired": "This token has expired.", "revoked": "This token has been revoked."}
_DESK = "peis.desk"


def desk_of(request: HTTPConnection) -> Desk:
    """Return the desk of the request's token. Pages and routes are given no other way to the ecology."""
    desk: Desk = request.scope[_DESK]
    return desk


class Gatekeeper:
    def __init__(self, app: ASGIApp, desks: Desks, hosts: Collection[str], port: int) -> None:
        self.app = app
        self._desks = desks
        self._hosts = set(map(_plain, hosts))
        self._cookie = f"peis-{port}"  # browsers share cookies between ports
        self._ticket = ""
        self._ticket_is_for = ""

    def ticket(self) -> str:
        """Return a token that works once, for a browser's command line, which other users can read."""
        self._ticket, self._ticket_is_for = secrets.token_urlsafe(24), self._desks.own_secret
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        if misdirection := self._misdirection(request):
            await _refuse(request, 403, misdirection, receive, _Answer(scope, send))
            return
        # A token in the address wins over the cookie, so that a link shows what its holder would get.
        in_address = self._redeemed(pasted_token(request.query_params.get("token", "")))
        secret = in_address or self._carried(request)

        async def turn_away() -> None:
            ended = self._desks.find(secret)
            reason = _ENDED.get(ended.standing if ended else "", _WRONG_TOKEN if in_address else _NO_TOKEN)
            await _refuse(request, 401, reason, receive, _Answer(scope, send))

        token = self._desks.find(secret)
        if token and token.standing == "valid":
            answer = _Answer(scope, send, f"{self._cookie}={secret}" if in_address else "")
            await self._serve(self._desks.desk(token), scope, receive, answer, turn_away)
        else:
            await turn_away()

    async def _serve(
        self, desk: Desk, scope: Scope, receive: Receive, answer: "_Answer", turn_away: Callable[[], Awaitable[None]]
    ) -> None:
        """A page, a socket or a slow request lasts no longer than its token."""

        async def send_while_valid(message: Message) -> None:
            if not desk.closed.is_set():
                await answer(message)

        async def serve() -> None:
            await desk.opened.wait()
            inner = {**scope, _DESK: desk, "query_string": _without_token(scope["query_string"])}
            await self.app(inner, receive, send_while_valid)

        serving, closing = asyncio.create_task(serve()), asyncio.create_task(desk.closed.wait())
        try:
            await asyncio.wait([serving, closing], return_when=asyncio.FIRST_COMPLETED)
            # This must not wait for `serving` to end, as a library may swallow its cancellation.
            is_too_late = answer.has_ended or (answer.has_begun and scope["type"] == "http")
            if desk.closed.is_set() and not is_too_late:
                await turn_away()
        finally:
            closing.cancel()
            serving.cancel()
            await asyncio.wait([serving])
        if not desk.closed.is_set():
            serving.result()

    def _misdirection(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        arrived_at = request.scope.get("server") or ("localhost",)  # the machine may have gained it since we began
        if _plain(name if port.isdecimal() else host) not in {*self._hosts, _plain(arrived_at[0])}:
            return "The console does not answer to this host name. Allow it with --allow-host."
        if request.headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return "The request comes from another site."
        return None

    def _carried(self, request: HTTPConnection) -> str:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        return bearer.strip() if scheme.lower() == "bearer" else request.cookies.get(self._cookie, "")

    def _redeemed(self, offered: str) -> str:
        """Exchange the ticket for its token, and for nothing once it is spent."""
        if digest_of(offered) != digest_of(self._ticket):
            return offered
        secret, self._ticket_is_for = self._ticket_is_for, ""
        return secret


class _Answer:
    """Sends a response with our headers, and knows how far it has got."""

    def __init__(self, scope: Scope, send: Send, cookie: str = "") -> None:
        self.has_begun = self.has_ended = False
        self._scope, self._send, self._cookie = scope, send, cookie

    async def __call__(self, message: Message) -> None:
        self.has_begun = True
        self.has_ended |= message["type"] == "websocket.close"
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.update(_HEADERS)
            if self._cookie:
                flags = f"Path=/; Max-Age={_YEAR}; HttpOnly; SameSite=Lax"
                if self._scope["scheme"] == "https":
                    flags += "; Secure"
                headers.append("set-cookie", f"{self._cookie}; {flags}")
            if self._cookie or not self._scope["path"].startswith("/_nicegui/"):
                headers["cache-control"] = "no-store"
        await self._send(message)


async def _refuse(request: HTTPConnection, status: int, reason: str, receive: Receive, send: Send) -> None:
    if request.scope["type"] == "websocket":
        with suppress(OSError):  # the browser may have gone first
            await send({"type": "websocket.close", "code": 1008})
    elif "text/html" in request.headers.get("accept", ""):
        page = HTMLResponse(sign_in_page(reason), status) if status == 401 else PlainTextResponse(reason, status)
        await page(request.scope, receive, send)
    else:
        await JSONResponse({"error": reason, "kind": "Refused"}, status)(request.scope, receive, send)


def _without_token(query: bytes) -> bytes:
    """NiceGUI logs the whole address of a page that it does not find."""
    return b"&".join(each for each in query.split(b"&") if unquote_to_bytes(each.partition(b"=")[0]) != b"token")


def _plain(host: str) -> str:
    """An IPv6 address has many spellings."""
    return str(parse_ip(host) or host.lower())
