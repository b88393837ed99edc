"""`use: mqtt`: the devices on a broker as components, and chosen components in Home Assistant."""

import asyncio
import functools
import itertools
import ssl
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Annotated, Literal

import aiomqtt
import msgspec
from msgspec import Meta, Struct

import peis
from peis_devices.mqtt import mappings
from peis_devices.mqtt.broker import Broker, Login
from peis_devices.mqtt.device import Line, MqttDevice
from peis_devices.mqtt.discovery import MOST_DEVICES, Discovery, merged
from peis_devices.mqtt.export import Export
from peis_devices.mqtt.features import check_topic
from peis_devices.mqtt.listeners import Listeners
from peis_devices.mqtt.messages import Latest, Message
from peis_devices.mqtt.payloads import Payloads
from peis_devices.mqtt.templates import Templates
from peis_devices.roster import Roster
from peis_devices.smart_home import twins
from peis_devices.smart_home.fleet import Fleet
from peis_devices.smart_home.placing import Costs, Placing, Rooms

_RETRIES = (0.25, 0.5, 1.0, 2.0)
_QUIET, _LONGEST = 0.1, 2.0  # a device's announcements come in a burst, which is awaited for so long
_LIST_BYTES = 64 << 20
_SLOW_BYTES = 64 << 10


class Tls(Struct, forbid_unknown_fields=True):
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None


class Mqtt(peis.Component):
    finds_devices = True

    host: str = "localhost"
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    username: str | None = None
    password: str | None = None
    tls: bool | Tls = False
    protocol: Literal[3, 5] = 5

    home_assistant: str | None = "homeassistant"
    zigbee2mqtt: str | list[str] | None = "zigbee2mqtt"
    tasmota: str | None = "tasmota/discovery"
    devices: dict[str, mappings.Mapping] = {}
    rooms: Rooms = {}
    retype: dict[str, str] = {}
    costs: Costs = {}
    export: list[str] = []

    def setup(self) -> None:
        if any(each in self.host for each in "/@ ") or self.host.count(":") == 1 or not self.host:
            raise peis.Invalid(
                "`host` is a name or an address alone. The rest goes in `port`, `username`, `password` and `tls`."
            )
        if self.password is not None and not self.username:
            raise peis.Invalid("there is a `password` but no `username`")
        if self.export and not self.home_assistant:
            raise peis.Invalid("`export` needs the `home_assistant` prefix")
        for each in self.export:
            if "*" in each or not all(level and level[0] != "@" for level in each.split("/")):
                raise peis.Invalid(
                    f'cannot export "{each}". List components, tasks, or component/key, with no wildcard.'
                )
        self._bases = [self.zigbee2mqtt] if isinstance(self.zigbee2mqtt, str) else self.zigbee2mqtt or []
        for prefix in filter(None, (self.home_assistant, *self._bases, self.tasmota)):
            check_topic(prefix)
        self._mapped = [("", mappings.announcement(self, name, each)) for name, each in self.devices.items()]
        self._placing = Placing(self, self.rooms, self.retype, self.costs)
        port = self.port or (8883 if self.tls else 1883)
        self._login = Login(self.host, port, self.username, self.password, self._tls_context(), self.protocol)

    def _tls_context(self) -> ssl.SSLContext | None:
        if self.tls is False:
            return None
        files = Tls() if self.tls is True else self.tls
        ca, cert, key = files.ca, files.cert, files.key
        try:
            context = ssl.create_default_context(cafile=ca)
            if cert:
                context.load_cert_chain(cert, key, password="")
        except OSError as error:
            raise peis.Invalid(
                f"cannot use {' and '.join(str(each) for each in (ca, cert, key) if each)}: {error}"
            ) from None
        return context

    async def run(self) -> None:
        self._discovery = Discovery(self.home_assistant, self._bases, self.tasmota)
        self._announced = asyncio.Event()
        self._is_first = True
        async with aclosing(Templates()) as templates, Roster(self) as roster, asyncio.TaskGroup() as group:
            broker = Broker(self._login, self._hear, self.log)
            self._line = Line(
                broker,
                Payloads(self, templates),
                Latest(self._bases, self.home_assistant),
                "the broker is out of reach",
            )
            self._fleet = Fleet(self, roster, self._placing, functools.partial(MqttDevice, self, self._line))
            self._listeners = Listeners({})
            self._export = Export(self, broker, self.home_assistant, self.export)
            group.create_task(self._export.follow())
            await self._stay_connected()

    async def _stay_connected(self) -> None:
        where, pauses = f"{self._login.host}:{self._login.port}", iter(_RETRIES)
        self.outage = f"connecting to {where}"
        while True:
            try:
                async with self._line.broker.connection(self._export.will):
                    await self._serve(where)
            except* aiomqtt.MqttError as errors:
                pauses = pauses if self.outage else iter(_RETRIES)
                cause = f"no connection to {where}: {errors.exceptions[0]}" if self.outage else f"lost {where}"
                if cause != self.outage:
                    self.log.warning("%s", cause)
                self.outage = cause
                self.has_listed = False
                self._line.problem = "the broker is out of reach"
                self._line.latest.forget(asyncio.get_running_loop().time())
                self._export.forget()
                self._discovery.doubt()
                self._reconsider()
            await asyncio.sleep(next(pauses, _RETRIES[-1]))

    async def _serve(self, where: str) -> None:
        await self._line.broker.follow([*self._discovery.filters, self._export.filter], self._export.commands)
        if (self._discovery.drop_unconfirmed() or self._is_first) and self.home_assistant:
            self._line.latest.is_asking = True
            await self._line.broker.publish(f"{self.home_assistant}/status", "online")  # asks devices to announce
        self._is_first = False
        told = None
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._export.publish())
                while True:
                    count = await self._reconcile()
                    if count != told or self.outage:
                        self.log.info("%s has %d %s", where, count, "device" if count == 1 else "devices")
                    told = count
                    self.outage = ""
                    await self._after_announcements()
        finally:
            await self._export.sign_off()

    async def _after_announcements(self) -> None:
        await self._announced.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST):
                while self._announced.is_set():
                    self._announced.clear()
                    await asyncio.sleep(_QUIET)

    async def _reconcile(self) -> int:
        self._announced.clear()
        found = [(topic, each) for topic, group in self._discovery.announcements.items() for each in group.values()]
        announced = await self.blocking(merged, self._mapped + found)
        if len(announced) > MOST_DEVICES:
            self.log.warning("leaving out %d devices: the limit is %d", len(announced) - MOST_DEVICES, MOST_DEVICES)
            announced = dict(itertools.islice(announced.items(), MOST_DEVICES))
        listeners = await self.blocking(Listeners, announced)
        topics = listeners.by_filter
        await self._line.broker.follow([*self._discovery.filters, self._export.filter, *topics], self._export.commands)
        if self._line.problem:
            self._line.problem = ""
            self._reconsider()
        self._listeners = listeners
        await twins.claim(self, announced.values())
        await self._fleet.become(announced)
        return len(announced)

    def _reconsider(self) -> None:
        for device in self._fleet.devices.values():
            device.reconsider()

    async def _hear(self, message: Message) -> None:
        if self._export.hear(message):
            return
        if not self._discovery.is_announcement(message.topic):
            self._line.latest.note(message)
            self._listeners.hand(message, self._fleet.devices)
            return
        try:
            if len(message.payload) > _LIST_BYTES:
                raise peis.TooLarge(f"it is over {_LIST_BYTES:,} bytes")
            if len(message.payload) > _SLOW_BYTES:
                read = await self.blocking(self._discovery.read, message, self.log)
            else:
                read = self._discovery.read(message, self.log)
            self._discovery.store(*read)
        except (peis.Error, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            message.blame(self.log, error)
        else:
            self._announced.set()
