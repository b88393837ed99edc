"""Joins the ecology and serves the console until cancelled."""

import asyncio
import os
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
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from peis.console import api, page
from peis.console.access.desks import Desks
from peis.console.access.guard import Gatekeeper
from peis.console.access.tokens import OWN, OWN_READ_ONLY, TokenFiles
from peis.console.commands import ledger
from peis.console.widgets import STATIC
from peis.ecology.supervisor import reaper
from peis.errors import Invalid
from peis.net import listening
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
        ):
            (address, port), is_private = socket.getsockname()[:2], listening.is_loopback(socket)
            files = TokenFiles(ecology)
            files.renew_own(OWN_READ_ONLY if options.read_only else OWN, only_if_absent=not options.new_token)
            desks = Desks(me, files, options.read_only, options.is_demo)
            hosts = [
                "localhost",
                "127.0.0.1",
                "::1",
                address,
                *options.hosts,
                *([] if is_private else listening.own_names()),
            ]
            guard = Gatekeeper(_application(), desks, hosts, port)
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

            def say_where() -> None:
                say(f'the {kind} of "{ecology}" is at {url}{desks.own_secret}')

            say_where()
            watching = asyncio.create_task(desks.watch(say_where))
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
                watching.cancel()
                await asyncio.wait([watching])


def _host_in_url(address: str) -> str:
    if address in ("0.0.0.0", "::"):
        return listening.own_names()[0]
    return f"[{address}]" if ":" in address else address


def _open(url: str) -> None:
    os.environ.pop("TERM", None)  # which rules out a text browser, that would take the terminal over
    webbrowser.open(url)


def _application() -> FastAPI:
    routes = [*api.routes(), ledger.route(), Mount("/static", StaticFiles(directory=STATIC))]
    application = FastAPI(routes=routes, openapi_url=None)
    page.register()
    # With no history, a tab that was away starts afresh, and nothing is kept for it meanwhile.
    ui.run_with(
        application,
        title="peis",
        favicon=page.ICON,
        dark=None,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=10,
        message_history_length=0,
        show_welcome_message=False,
    )
    return application
