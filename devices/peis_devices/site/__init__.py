"""`use: site`: joins this ecology to others through NATS."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

import peis
from peis_devices.site import messages
from peis_devices.site.exporter import Exporter
from peis_devices.site.importer import Importer
from peis_devices.site.listing import Listing
from peis_devices.site.server import Login, Server, url_of
from peis_devices.site.sessions import SITE, Session, Sessions
from peis_devices.tls import Tls, client_context

_REPORT = 0.1  # the shortest time between reports of how the links stand


class Site(peis.Component):
    finds_devices = True  # also if it only exports, as no replay may pass old values on to other sites

    server: str | list[str]
    name_: str
    export: list[str] = []
    import_: list[str] = []
    role: str | dict[str, str] | None = None
    added_cost: Annotated[float, Meta(ge=0, le=1e9)] = 10
    explain: bool = False

    username: str | None = None
    password: str | None = None
    token: str | None = None
    nkey: Path | None = None
    credentials: Path | None = None
    tls: bool | Tls = False

    def setup(self) -> None:
        _check_site(self.name_, "the `name`")
        self._urls = [url_of(each) for each in ([self.server] if isinstance(self.server, str) else self.server)]
        if not self._urls:
            raise peis.Invalid("`server` lists no server")
        if (self.username is None) != (self.password is None):
            raise peis.Invalid("`username` and `password` go together")
        if sum(each is not None for each in (self.username, self.token, self.nkey, self.credentials)) > 1:
            raise peis.Invalid("give only one of `username`, `token`, `nkey` and `credentials`")
        self._login = Login(self.username, self.password, self.token, self.nkey, self.credentials)
        self._login.options()
        files = self.tls if isinstance(self.tls, Tls) else Tls()
        is_secure = self.tls or any(url.startswith("tls:") for url in self._urls)
        self._tls = client_context(files.ca, files.cert, files.key) if is_secure else None

        self._listing = Listing(self.export)
        self._roles = {"*": self.role} if isinstance(self.role, str) else self.role or {}
        for site in self._roles.keys() - {"*"}:
            _check_site(site, "under `role`, the site")
        self._imports = _by_site(self.import_, self.name_)
        if not (self.export or self._imports):
            raise peis.Invalid("it would do nothing. List something under `export` or `import`.")
        self.outage = "connecting"  # from the start, or it would seem to run before it is connected

    async def run(self) -> None:
        self._changed = asyncio.Event()
        self._server = server = Server(self._urls, self.name_, self._login, self._tls)
        self._exporters: dict[str, tuple[Exporter, asyncio.Task[None]]] = {}
        self._outlines: peis.Outlines | None = None
        self._surveying = asyncio.Lock()
        self._importers = [
            Importer(self, site, names, self.added_cost, self._note_change) for site, names in self._imports.items()
        ]
        sessions = Sessions(self.name_, server, self.me.now, self._accept if self.export else None)
        self.outage = server.problem
        if self._roles:
            await self.me.roles.synced()
        # The connection outlasts the rest, so that the other sites hear at once that this one has left.
        connection = asyncio.create_task(server.keep(sessions.subject, sessions.hear, self._note_connection))
        try:
            async with AsyncExitStack() as self._stack, asyncio.TaskGroup() as self._group:
                self._group.create_task(sessions.run())
                for importer in self._importers:
                    self._group.create_task(importer.run(sessions, lambda: server.hindrance))
                if self._roles:
                    self._group.create_task(self._follow_roles())
                await self._report()
        finally:
            connection.cancel()
            await asyncio.wait([connection])

    def _note_connection(self) -> None:
        if self._server.problem:
            self.log.warning("%s", self._server.problem)
        else:
            self.log.info("connected to %s as %s", self._server.url, self.name_)
        self.outage = self._server.problem

    def _note_change(self) -> None:
        if not all(each.is_settled for each in self._importers):
            self.has_listed = False
        self._changed.set()

    async def _report(self) -> None:
        told: dict[str, Any] = {}
        while True:
            self._changed.clear()
            self.has_listed = all(each.is_settled for each in self._importers)
            news: dict[str, Any] = {f"links/{each.site}": each.summary() for each in self._importers}
            news |= {"importers": sorted(self._exporters)} if self.export else {}
            for key, value in news.items():
                if told.get(key) != value:
                    self.me.put(key, value, steady=True)
            told = news
            await asyncio.sleep(_REPORT)
            await self._changed.wait()

    @peis.action(safe=True)
    def traffic(self) -> dict[str, int]:
        """Return the bytes that this site has sent and received since it started."""
        return self._server.traffic if "_server" in vars(self) else {"sent": 0, "received": 0}

    # Exporting

    def _role_of(self, site: str) -> peis.Role | None:
        name = self._roles.get(site, self._roles.get("*"))
        return None if name is None else self.me.roles[name]

    async def _follow_roles(self) -> None:
        async for _ in self.me.roles:
            for name in set(self._roles.values()) - set(self.me.roles):
                self.log.warning('the role "%s" is not under `roles:`, so its sites get nothing', name)
            for site, (exporter, _) in self._exporters.items():
                if exporter.role != self._role_of(site):
                    exporter.session.end("the role of this site has changed")

    def _accept(self, session: Session) -> None:
        role = self._role_of(session.site)
        if role is None and self.role is not None:  # or a misspelt site would read more than its role allows
            session.end("its `role` does not name this site")
            return
        if role and role.name not in set(self.me.roles):
            session.end("the role that it gives to this site is not under its `roles:`")
            return
        exporter = Exporter(self, session, self._listing, role, self.explain)
        last = self._exporters.get(session.site)
        self._exporters[session.site] = exporter, self._group.create_task(self._export(exporter, last and last[1]))
        self._changed.set()

    async def _export(self, exporter: Exporter, last: asyncio.Task[None] | None) -> None:
        site = exporter.session.site
        try:
            if last:
                await asyncio.wait([last])
            async with self._surveying:  # only now, so that a site that nobody imports from keeps no catalogue
                if self._outlines is None:
                    self._outlines = await self._stack.enter_async_context(peis.Outlines(self, self._note_component))
            await exporter.serve(self._outlines)
        except peis.Error as error:
            self.log.warning("cannot serve %s: %s", site, error)
            exporter.session.end("it could not serve this site")
        finally:
            if self._exporters[site][0] is exporter:
                del self._exporters[site]
            self._changed.set()

    def _note_component(self, name: str) -> None:
        for exporter, _ in self._exporters.values():
            exporter.note(name)


def _check_site(name: str, what: str) -> None:
    if not SITE.fullmatch(name):
        raise peis.Invalid(f'{what} "{name}" must be 1 to 64 of the letters a to z and A to Z, digits, - and _')


def _by_site(entries: list[str], own: str) -> dict[str, list[str]]:
    """Sort entries such as `lab` and `lab.door*` into patterns of names, by site."""
    names: dict[str, list[str]] = {}
    for entry in entries:
        site, dot, name = entry.partition(".")
        if not SITE.fullmatch(site) or (dot and not messages.is_valid(name.replace("*", "x"), messages.Name)):
            raise peis.Invalid(
                f'cannot import "{entry}". Write SITE, or SITE.COMPONENT with * for any text in COMPONENT.'
            )
        if site == own:
            raise peis.Invalid(f'cannot import "{entry}", as "{own}" is this site')
        names.setdefault(site, []).append(name or "*")
    return names
