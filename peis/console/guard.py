"""Stands before every page, socket and API call: the right host, the right origin, and the token."""

import os
import secrets
from collections.abc import Collection
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from peis.net.addresses import parse_ip

_HEADERS = {
    # NiceGUI and Vue compile their templates in the page, which takes the two `unsafe`s.
    "content-security-policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_YEAR = 365 * 24 * 3600


def read_token(path: Path, replace: bool) -> str:
    """It is kept, so that a bookmark and a scraper outlast a restart."""
    if replace or not path.exists() or not path.read_text().strip():
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_urlsafe(24))
    return path.read_text().strip()


class Gatekeeper:
    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str], port: int) -> None:
        self.app = app
        self._token = token
        self._hosts = set(map(_plain, hosts))
        self._cookie = f"peis-{port}"  # browsers share cookies between ports
        self._ticket: str | None = None

    def ticket(self) -> str:
        """Return a token that works once, for a browser's command line, which other users can read."""
        self._ticket = secrets.token_urlsafe(24)
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        offered = request.query_params.get("token", "")
        refusal = self._misdirection(request)
        logs_in = not refusal and (_equal(offered, self._token) or self._redeem(offered))
        if not (refusal or logs_in or self._has_token(request)):
            refusal = 401, "This needs the token. Open the address that `peis console` printed, or send it as a bearer."
        if refusal and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if logs_in:
                    flags = f"Path=/; Max-Age={_YEAR}; HttpOnly; SameSite=Lax"
                    if scope["scheme"] == "https":
                        flags += "; Secure"
                    headers.append("set-cookie", f"{self._cookie}={self._token}; {flags}")
                if logs_in or not scope["path"].startswith("/_nicegui/"):
                    headers["cache-control"] = "no-store"
            await send(message)

        app = self.app
        if refusal:
            status, reason = refusal
            is_page = "text/html" in request.headers.get("accept", "")
            app = (
                PlainTextResponse(reason, status)
                if is_page
                else JSONResponse({"error": reason, "kind": "Refused"}, status)
            )
        await app(scope, receive, send_with_headers)

    def _misdirection(self, request: HTTPConnection) -> tuple[int, str] | None:
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if _plain(name if port.isdecimal() else host) not in self._hosts:
            return 403, "The console does not answer to this host name. Allow it with --allow-host."
        if request.headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return 403, "The request comes from another site."
        return None

    def _has_token(self, request: HTTPConnection) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered = bearer.strip() if scheme.lower() == "bearer" else request.cookies.get(self._cookie, "")
        return _equal(offered, self._token)

    def _redeem(self, offered: str) -> bool:
        is_valid = bool(self._ticket and _equal(offered, self._ticket))
        if is_valid:
            self._ticket = None
        return is_valid


def _plain(host: str) -> str:
    """An IPv6 address has many spellings."""
    return str(parse_ip(host) or host.lower())


def _equal(offered: str, token: str) -> bool:
    return secrets.compare_digest(offered.encode(errors="replace"), token.encode())
