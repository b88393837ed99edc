"""`use: mqtt`: the devices on a broker as components, and chosen components in Home Assistant."""

import asyncio
import functools
import itertools
from contextlib import aclosing, suppress
from typing import Annotated, Literal

import aiomqtt
import msgspec
from msgspec import Meta

import peis
from peis_devices.mqtt import mappings
from peis_devices.mqtt.ages import FirstHeard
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
from peis_devices.tls import Tls, client_context, lacks_tls

_NO_TLS = "it does not answer with TLS. A broker's port for that is usually 8883."
_RETRIES = (0.25, 0.5, 1.0, 2.0)
_QUIET, _LONGEST = 0.1, 2.0  # a device's announcements come in a burst, which is awaited for so long
_LIST_BYTES = 64 << 20
_SLOW_BYTES = 64 << 10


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
        if any(each in self.host for each in "/@ ") or self.host.count(":") == 1 or "]:" in self.host or not self.host:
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
        files = self.tls if isinstance(self.tls, Tls) else Tls()
        context = client_context(files.ca, files.cert, files.key) if self.tls else None
        self._login = Login(self.host.strip("[]"), port, self.username, self.password, context, self.protocol)
        host = self._login.host
        self._where = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self.outage = f"connecting to {self._where}"  # from the start, or it would seem to run before it listens

    async def run(self) -> None:
        self.outage = f"connecting to {self._where}"
        self._discovery = Discovery(self.home_assistant, self._bases, self.tasmota)
        self._announced = asyncio.Event()
        self._is_first = True
        async with (
            aclosing(Templates()) as templates,
            FirstHeard(self) as first_heard,
            Roster(self) as roster,
            asyncio.TaskGroup() as group,
        ):
            broker = Broker(self._login, self._hear, self._announced.set, self.log)
            self._line = Line(
                broker,
                Payloads(self, templates),
                Latest(self._bases, self.home_assistant, first_heard),
                "the broker is out of reach",
            )
            self._fleet = Fleet(self, roster, self._placing, functools.partial(MqttDevice, self, self._line))
            self._listeners = Listeners({})
            self._export = Export(self, broker, self.home_assistant, self.export)
            group.create_task(self._export.follow())
            group.create_task(first_heard.keep_saving())
            await self._stay_connected()

    async def _stay_connected(self) -> None:
        where, pauses = self._where, iter(_RETRIES)
        while True:
            try:
                async with self._line.broker.connection(self._export.will, self._export.commands):
                    await self._serve(where)
            except* aiomqtt.MqttError as errors:
                pauses = pauses if self.outage else iter(_RETRIES)
                error = errors.exceptions[0]
                detail = _NO_TLS if lacks_tls(error.__context__) else error
                cause = f"no connection to {where}: {detail}" if self.outage else f"lost {where}"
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
        told = None
        try:
            async with asyncio.TaskGroup() as group:
                missing = await self._collect()
                group.create_task(self._export.publish())
                while True:
                    count, missing = await self._reconcile(missing)
                    if (count, bool(missing)) != told:
                        self._tell(where, count, missing)
                    told = count, bool(missing)
                    self.outage = ""
                    await self._after_announcements()
                    missing = await self._collect()
        finally:
            await self._export.sign_off()

    def _tell(self, where: str, count: int, missing: set[str]) -> None:
        devices = f"{count} {'device' if count == 1 else 'devices'}"
        if missing:
            self.log.warning(
                "%s has %s or more. It drops retained messages on %.200s, so the list is not complete. "
                "In Mosquitto's configuration, set `max_queued_messages 0`.",
                *(where, devices, ", ".join(sorted(missing))),
            )
        else:
            self.log.info("%s has %s", where, devices)

    async def _after_announcements(self) -> None:
        await self._announced.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST):
                while self._announced.is_set():
                    self._announced.clear()
                    await asyncio.sleep(_QUIET)

    async def _collect(self) -> set[str]:
        """Hear all retained announcements. Return the filters for which the broker dropped some."""
        while missing := await self._follow(self._listeners):
            if not self._discovery.narrow_down():
                break
        is_gone = not missing and self._discovery.drop_unconfirmed()
        if (is_gone or self._is_first) and self.home_assistant:
            self._line.latest.is_asking = True
            await self._line.broker.publish(f"{self.home_assistant}/status", "online")  # asks devices to announce
        self._is_first = False
        return missing

    async def _follow(self, listeners: Listeners) -> set[str]:
        needed = [*self._discovery.needed, *listeners.by_filter]
        return await self._line.broker.follow(needed, [*self._discovery.useful, self._export.filter])

    async def _reconcile(self, missing: set[str]) -> tuple[int, set[str]]:
        self._announced.clear()
        found = [(topic, each) for topic, group in self._discovery.announcements.items() for each in group.values()]
        announced = await self.blocking(merged, self._mapped + found)
        if len(announced) > MOST_DEVICES:
            self.log.warning("leaving out %d devices: the limit is %d", len(announced) - MOST_DEVICES, MOST_DEVICES)
            announced = dict(itertools.islice(announced.items(), MOST_DEVICES))
        listeners = await self.blocking(Listeners, announced)
        if still := await self._follow(listeners):
            missing = missing | still
        elif missing:
            self._announced.set()  # the rest has just come
        if self._line.problem:
            self._line.problem = ""
            self._reconsider()
        self._listeners = listeners
        await twins.claim(self, announced.values())
        await self._fleet.become(announced, is_whole=not missing)
        return len(announced), missing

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
        except (peis.Error, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            message.blame(self.log, error)
            return
        if read:
            self._discovery.store(*read)
            self._announced.set()
