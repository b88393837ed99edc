"""The JSON API under /api, and /metrics."""

import asyncio
import functools
import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any
from urllib.parse import unquote

import msgspec
from msgspec import Meta, Struct
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route, Router
from starlette.types import Receive, Scope, Send

from peis import errors
from peis.console import metrics
from peis.console.access.desk import Desk, ReadOnly
from peis.console.access.guard import desk_of
from peis.console.access.sight import CONFIGURATOR, SUPERVISOR
from peis.console.access.visitor import Forbidden
from peis.console.bodies import read_body
from peis.console.past import answers
from peis.operate import commands
from peis.operate.text import as_json, fields
from peis.runtime import system
from peis.runtime.system import Verb
from peis.runtime.typed import convert
from peis.space.address import check_address
from peis.space.spelling import resolve

_STATUSES: dict[type[errors.Error], int] = {
    ReadOnly: 403,
    Forbidden: 403,
    errors.NotFound: 404,
    errors.TooLarge: 413,
    errors.Invalid: 400,
    errors.Refused: 409,
    errors.Failed: 502,
    errors.Timeout: 504,
    errors.OutcomeUnknown: 504,
    errors.Error: 503,
}

Seconds = Annotated[float, Meta(gt=0, le=3600)]


class _Set(Struct, forbid_unknown_fields=True):
    value: Any
    if_seq: int | None = None
    force: bool = False
    timeout: Seconds = 10


class _CallBody(Struct, forbid_unknown_fields=True):
    arguments: Any = None
    force: bool = False
    timeout: Seconds = 10


class _Start(Struct, forbid_unknown_fields=True):
    want: list[Any] = []
    until: dict[str, Any] = {}
    priority: int | None = None


class _Reload(Struct, forbid_unknown_fields=True):
    dry_run: bool = False


def _route(method: str, path: str, answer: Callable[..., Awaitable[Any]]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            status, value = 200, await answer(_Api(desk_of(request)), request, **request.path_params)
        except errors.Error as error:
            status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
            value = {"error": str(error), "kind": "Unknown" if status == 404 else type(error).__name__}
        return Response(as_json(value), status, media_type="application/json")

    return Route(path, endpoint, methods=[method])


class _Api:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._me, self._overview = desk, desk.me, desk.overview

    async def token(self, _: Request) -> Any:
        token = self._desk.token
        return {"name": token.name, "role": token.role, "expires": token.expires, "read_only": self._desk.read_only}

    async def components(self, _: Request) -> Any:
        return await self._overview.settled(self._overview.components)

    async def component(self, request: Request, name: str) -> Any:
        rows = {row.name: row for row in await self.components(request)}
        name = resolve(name, rows)
        if name not in rows:
            self._desk.check_reading(f"{name}/{system.MEMBER}", f"anything of {name}")
            raise errors.NotFound(f'there is no component "{name}".{errors.suggest(name, rows)}')
        advert = (await self._overview.settled(self._overview.adverts)).get(name)
        interface = await commands.describe(self._me, name) if name in self._overview.members() else None
        described = msgspec.structs.asdict(interface) if interface else {}
        return msgspec.structs.asdict(rows[name]) | described | {"functionality": advert and advert.functionality}

    async def control(self, _: Request, name: str, verb: str) -> Any:
        unsaved = await self._desk.control(name, convert(verb, Verb, "the command"))
        return {"warning": str(unsaved)} if unsaved else None

    async def restart_process(self, _: Request, name: str) -> Any:
        warning = await self._desk.restart_process(name)
        return {"warning": str(warning)} if warning else None

    async def log(self, request: Request, name: str) -> Any:
        devices = {row.name: row.device for row in await self.components(request)}
        name = resolve(name, [*devices, *devices.values()])
        self._desk.check_reading(f"{SUPERVISOR}/{system.LOG}/{devices.get(name, name)}/0", f"the log of {name}")
        if name not in devices and name not in devices.values():
            raise errors.NotFound(f'there is no component or device "{name}".{errors.suggest(name, devices)}')
        return await self._overview.settled(functools.partial(self._overview.log, devices.get(name, name)))

    async def links(self, _: Request) -> Any:
        return await self._overview.settled(self._overview.links)

    async def hosts(self, _: Request) -> Any:
        return await self._overview.pinged()

    async def affords(self, request: Request) -> Any:
        return await self._desk.prospects(request.query_params.get("component"))

    async def tasks(self, _: Request) -> Any:
        return [report.summary for report in (await self._me.tasks.reports()).values()]

    async def task(self, request: Request, name: str) -> Any:
        self._desk.check_reading(f"{CONFIGURATOR}/{system.TASK}/{name}", f"the task {name}")
        if at := request.query_params.get("at"):
            return await asyncio.to_thread(answers.task, self._me, name, at)
        return await self._me.tasks.report(name)

    async def start(self, request: Request, name: str) -> Any:
        given = await read_body(request, _Start)
        return await self._desk.start_task(name, *given.want, until=given.until, priority=given.priority)

    async def stop(self, _: Request, name: str) -> Any:
        unsaved = await self._desk.stop_task(name)
        report = msgspec.to_builtins(await commands.outcome(self._me, name))
        return report | {"warning": str(unsaved)} if unsaved else report

    async def remove(self, _: Request, name: str) -> Any:
        unsaved = await self._desk.remove_task(name)
        return {"warning": str(unsaved)} if unsaved else None

    async def reload(self, request: Request) -> Any:
        if (await read_body(request, _Reload)).dry_run:
            return (await self._desk.preview(None)).foreseen
        return await self._desk.reload(None)

    async def history(self, request: Request) -> Any:
        return await asyncio.to_thread(answers.history, self._me, request.query_params)

    async def plots(self, request: Request) -> Any:
        return await asyncio.to_thread(answers.plots, self._me, request.query_params)

    async def audit(self, request: Request) -> Any:
        return await asyncio.to_thread(answers.audit, self._me, request.query_params)

    async def moment(self, request: Request) -> Any:
        return await asyncio.to_thread(answers.moment, self._me, request.query_params)

    async def tuples(self, request: Request) -> Any:
        pattern = await commands.readable(self._me, request.query_params.get("pattern", "**"))
        return list(map(fields, await self._me.find(pattern)))

    async def get(self, _: Request, address: str) -> Any:
        address = await commands.readable(self._me, address)
        check_address(address)
        for found in await self._me.find(address):
            return fields(found)
        self._desk.check_reading(address)
        raise errors.NotFound(f"there is no tuple {address}")

    async def set(self, request: Request, address: str) -> Any:
        return {"seq": await self._desk.set(address, **msgspec.structs.asdict(await read_body(request, _Set)))}

    async def call(self, request: Request, address: str) -> Any:
        return {"reply": await self._desk.call(address, **msgspec.structs.asdict(await read_body(request, _CallBody)))}


def routes() -> list[BaseRoute]:
    async def scrape(request: Request) -> Response:
        overview, patterns = desk_of(request).overview, request.query_params.getlist("values")
        try:
            text = await overview.settled(functools.partial(metrics.render, overview, patterns))
        except errors.Error as error:
            return Response(f"{error}\n", 400, media_type="text/plain")
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    table: list[tuple[str, str, Callable[..., Awaitable[Any]]]] = [
        ("GET", "/token", _Api.token),
        ("GET", "/components", _Api.components),
        ("GET", "/components/{name}", _Api.component),
        ("GET", "/components/{name}/log", _Api.log),
        ("POST", "/components/{name}/restart-process", _Api.restart_process),
        ("POST", "/components/{name}/{verb}", _Api.control),
        ("GET", "/links", _Api.links),
        ("GET", "/hosts", _Api.hosts),
        ("GET", "/affords", _Api.affords),
        ("GET", "/tasks", _Api.tasks),
        ("GET", "/tasks/{name}", _Api.task),
        ("POST", "/tasks/{name}/start", _Api.start),
        ("POST", "/tasks/{name}/stop", _Api.stop),
        ("DELETE", "/tasks/{name}", _Api.remove),
        ("POST", "/reload", _Api.reload),
        ("GET", "/history", _Api.history),
        ("GET", "/plots", _Api.plots),
        ("GET", "/audit", _Api.audit),
        ("GET", "/past", _Api.moment),
        ("GET", "/tuples", _Api.tuples),
        ("GET", "/tuples/{address:path}", _Api.get),
        ("PUT", "/tuples/{address:path}", _Api.set),
        ("POST", "/actions/{address:path}", _Api.call),
    ]
    known = [f"{method} /api{path}" for method, path, _ in table]
    listing = as_json({"error": "there is no such route", "kind": "Unknown", "routes": known})
    unknown = Response(listing, 404, media_type="application/json")
    router = Router([*(_route(*each) for each in table), Mount("", unknown)], redirect_slashes=False)

    async def with_escapes(scope: Scope, receive: Receive, send: Send) -> None:
        """Let a name be written as peis prints it, with %2F for its slash."""
        path = unquote(re.sub("%(2F|2A)", r"%25\1", scope["raw_path"].decode(errors="replace")))
        await router(dict(scope, path=path), receive, send)

    return [Mount("/api", with_escapes), Route("/api", unknown), Route("/metrics", scrape)]
