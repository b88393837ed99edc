"""Joins the ecology and serves the console until cancelled."""

import asyncio
import os
import platform
import secrets
import ssl
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from nicegui import ui

from peis import paths
from peis.console import api, page
from peis.console.desk import Desk
from peis.console.guard import Gatekeeper, read_token
from peis.ecology.supervisor import reaper
from peis.errors import Invalid
from peis.net import listening
from peis.operate.overview import Overview
from peis.runtime.member.join import join, shared_node

PORT = 7441


@dataclass
class Options:
    listen: str
    port: int | None
    hosts: list[str]
    read_only: bool
    new_token: bool
    tls: Path | None
    open_browser: bool
    is_demo: bool


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the command's


async def serve(ecology: str, options: Options, say: Callable[[str], None]) -> None:
    with closing(listening.listen(options.listen, options.port, PORT)) as socket:
        async with (
            shared_node(ecology, "tool"),
            join(f"console-{secrets.token_hex(4)}", ecology=ecology, listed=False) as me,
            Overview(me) as overview,
        ):
            me.speak_for(f"console on {platform.node()}")
            (address, port), is_private = socket.getsockname()[:2], listening.is_loopback(socket)
            # A token of its own, or whoever may only look could use theirs on a console that may write.
            token_file = paths.folder(ecology) / ("console-read-only.token" if options.read_only else "console.token")
            token = read_token(token_file, options.new_token)
            hosts = [
                "localhost",
                "127.0.0.1",
                "::1",
                address,
                *options.hosts,
                *([] if is_private else listening.own_names()),
            ]
            guard = Gatekeeper(_application(Desk(overview, options.read_only, options.is_demo)), token, hosts, port)
            config = uvicorn.Config(
                guard, log_level="warning", ssl_certfile=options.tls, proxy_headers=False, timeout_graceful_shutdown=1
            )
            try:
                config.load()
            except ssl.SSLError:
                raise Invalid(f"{options.tls} must hold a certificate and its key, in PEM") from None
            server = _Server(config)
            serving = asyncio.create_task(server.serve([socket]))

            url = f"{'https' if options.tls else 'http'}://{_host_in_url(address)}:{port}/?token="
            kind = "read-only console" if options.read_only else "console"
            say(f'the {kind} of "{ecology}" is at {url}{token}')
            if not (is_private or options.tls):
                say("this is plain HTTP, so anyone who can watch the network can take the token. Consider --tls.")
            if options.open_browser:
                reaper.disown()  # or the browser would be ended with a demo
                await asyncio.to_thread(_open, url + guard.ticket())
            try:
                await asyncio.shield(serving)
            finally:
                server.should_exit = True
                await serving


def _host_in_url(address: str) -> str:
    if address in ("0.0.0.0", "::"):
        return listening.own_names()[0]
    return f"[{address}]" if ":" in address else address


def _open(url: str) -> None:
    os.environ.pop("TERM", None)  # which rules out a text browser, that would take the terminal over
    webbrowser.open(url)


def _application(desk: Desk) -> FastAPI:
    application = FastAPI(routes=api.routes(desk), openapi_url=None)
    page.register(desk)
    # With no history, a tab that was away starts afresh, and nothing is kept for it meanwhile.
    ui.run_with(
        application,
        title="peis",
        favicon=page.ICON,
        dark=None,
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=10,
        message_history_length=0,
        show_welcome_message=False,
    )
    return application
