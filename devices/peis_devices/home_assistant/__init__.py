"""`use: home-assistant`: the devices and entities of a Home Assistant as components."""

import asyncio
import functools
import re
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec import Raw

import peis
from peis_devices.home_assistant.connection import Connection, Lost, WrongToken, connected, socket_address
from peis_devices.home_assistant.device import EntityDevice, Line
from peis_devices.home_assistant.domains import LEFT_OUT
from peis_devices.home_assistant.home import Home, read_config, read_home
from peis_devices.home_assistant.selection import Selection
from peis_devices.home_assistant.states import News
from peis_devices.roster import Roster
from peis_devices.smart_home.fleet import Fleet
from peis_devices.smart_home.placing import Costs, Placing, Rooms
from peis_devices.smart_home.twins import Twins
from peis_devices.tls import client_context

_RETRIES = (0.25, 0.5, 1.0, 2.0)
_QUIET = 0.1  # changes to what a home has come in a burst
_STARTING = 0.25  # between looks at a Home Assistant that has not started all its integrations
_REGISTRIES = ("area_registry_updated", "device_registry_updated", "entity_registry_updated", "core_config_updated")
_BY_ENTITY = re.compile(r"[a-z_*]+\.[a-z0-9_*]+(/[a-z_*]+)?")
_NEWS = msgspec.json.Decoder(News)


class HomeAssistant(peis.Component):
    finds_devices = True

    url: str
    token: str
    ca: Path | None = None
    rooms: Rooms = {}
    retype: dict[str, str] = {}
    costs: Costs = {}
    include: list[str] = []
    exclude: list[str] = []

    def setup(self) -> None:
        self._address = socket_address(self.url)
        if self.ca and not self._address.startswith("wss"):
            raise peis.Invalid("there is a `ca`, but `url` does not start with https://")
        self._tls = client_context(self.ca) if self._address.startswith("wss") else None
        for name in self.retype:
            if "/" not in name and not _BY_ENTITY.fullmatch(name):
                raise peis.Invalid(f'retype: "{name}" is not an entity\'s id. Write one such as "switch.towel_rail".')
        # An entity's id is its key, in whichever device.
        entries = sorted(self.retype.items(), key=lambda entry: "*" in entry[0])
        retype = {f"*/{name}" if _BY_ENTITY.fullmatch(name) else name: type for name, type in entries}
        self._placing = Placing(self, self.rooms, retype, self.costs)
        self._where = urlsplit(self._address).netloc
        self.outage = f"connecting to {self._where}"  # from the start, or it would seem to run before it listens

    async def run(self) -> None:
        self.outage = f"connecting to {self._where}"
        self._line = Line()
        self._selection = Selection(self, self.include, self.exclude)
        await self._selection.load()
        self._outdated = asyncio.Event()
        self._edition = 0  # of the registries
        async with Roster(self) as roster, Twins(self, self._outdated.set) as self._twins:
            self._fleet = Fleet(self, roster, self._placing, functools.partial(EntityDevice, self, self._line))
            await self._stay_connected()

    async def _stay_connected(self) -> None:
        where, pauses = self._where, iter(_RETRIES)
        token = self.token.strip().strip("\"'").removeprefix("Bearer ")  # as it is pasted from an env file or a header
        is_refused = False
        while not is_refused:
            try:
                async with connected(self._address, token, self._tls) as connection:
                    await self._serve(connection, where)
            except* WrongToken:
                is_refused = True
            except* Lost as errors:
                pauses = pauses if self.outage else iter(_RETRIES)
                self._lose(f"no connection to {where}: {_first(errors)}" if self.outage else f"lost {where}")
                await asyncio.sleep(next(pauses, _RETRIES[-1]))
        self._lose(
            f"Home Assistant at {where} refuses the token. Make a long-lived access token under Security in your"
            " profile there, and copy all of it."
        )
        await asyncio.Future()  # a token never becomes right, and Home Assistant bans a host that keeps trying

    def _lose(self, cause: str) -> None:
        if cause != self.outage:
            self.log.warning("%s", cause)
        self.outage = cause
        self.has_listed = False
        self._line.connection = None
        self._line.states.doubt()
        self._review()

    def _review(self) -> None:
        for device in set(self._line.running.values()):
            device.review()

    async def _serve(self, connection: Connection, where: str) -> None:
        self._absent = set(self._line.states)
        for registry in _REGISTRIES:
            await connection.ask("subscribe_events", self._reread, event_type=registry)
        await connection.ask("subscribe_entities", self._hear)
        config = await read_config(connection)  # by whose answer the states have come
        self._line.connection = connection
        self._review()
        while config.state != "RUNNING":  # until then, an entity that is missing may yet come
            self.outage = f"Home Assistant at {where} is starting"
            await asyncio.sleep(_STARTING)
            config = await read_config(connection)
        for entity in self._absent:
            del self._line.states[entity]
        self._absent.clear()
        told, read = None, None
        while True:
            self._outdated.clear()
            if read != self._edition:
                read, listed = self._edition, set(self._line.states)
                home = await read_home(connection, await read_config(connection))
            count = await self._reconcile(home, listed)
            if count != told:
                self.log.info("%s has %d %s", where, count, "device" if count == 1 else "devices")
            told, self.outage = count, ""
            await self._outdated.wait()
            await asyncio.sleep(_QUIET)

    async def _reconcile(self, home: Home, listed: set[str]) -> int:
        """An entity that came after `home` was read waits. With no device it would pass `exclude`, or be a twin."""
        states = {entity: state for entity, state in self._line.states.items() if entity in listed}
        found = await self.blocking(home.announced, states, self._selection.wants)
        await self._selection.review()
        async with self._twins.without(found) as announced:
            await self._fleet.become(announced)
        return len(announced)

    def _reread(self, _: object = None) -> None:
        self._edition += 1
        self._outdated.set()

    def _hear(self, event: Raw) -> None:
        states, news = self._line.states, _NEWS.decode(event)
        news.added = {entity: each for entity, each in news.added.items() if entity.partition(".")[0] not in LEFT_OUT}
        for entity, before in states.take(news):
            self._absent.discard(entity)
            state = states.get(entity)
            if state and not before:
                self._reread()
            elif before and (not state or state.description != before.description):
                self._outdated.set()
            if device := self._line.running.get(entity):
                device.hear(entity, before)


def _first(errors: BaseException) -> BaseException:
    return _first(errors.exceptions[0]) if isinstance(errors, BaseExceptionGroup) else errors
