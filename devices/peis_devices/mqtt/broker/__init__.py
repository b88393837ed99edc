"""The connection to the broker. Nothing is ever queued: what cannot be sent now is refused."""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

import aiomqtt
from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

import peis
from peis_devices.mqtt.broker.spool import spooled
from peis_devices.mqtt.broker.subscriptions import ROUND_TRIP, Subscriptions
from peis_devices.mqtt.messages import Message

_KEEPALIVE = 5
_QUEUED = 250_000
_EXPIRY = 2  # seconds for which a broker may hold a command for a device
_FROZEN = 2.0  # after a pause this long, what waited in the socket is too old to act on
_BUSY, _FLOOD = 50, 500  # messages in a row. A queue of 1,000 that overflows shows as at least one flood.
_RETRIES = 2.0, 300.0  # the first and the longest wait before asking again for what did not come
_REREAD = 30.0  # the shortest time between two readings of everything

_EXPIRING = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]  # slow to make, so there is one
_EXPIRING.MessageExpiryInterval = _EXPIRY

_quiet = logging.Logger("aiomqtt", logging.CRITICAL)  # we say what went wrong ourselves, once


@dataclass
class Login:
    host: str
    port: int
    username: str | None
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None
    protocol: int


class Broker:
    def __init__(
        self, login: Login, hear: Callable[[Message], Awaitable[None]], remind: Callable[[], None], log: logging.Logger
    ) -> None:
        """`remind` is called when it is time to `follow` again, because retained messages may be missing."""
        self._login = login
        self._hear = hear
        self._remind = remind
        self._log = log
        self._now = asyncio.get_running_loop().time
        self._client: aiomqtt.Client | None = None
        self._ticked = 0.0
        self._trusted_from = 0.0
        self._live = 0  # messages so far that were not retained
        self._is_missing = asyncio.Event()

    @asynccontextmanager
    async def connection(self, will: str | None, commands: str) -> AsyncIterator[None]:
        """Raise `aiomqtt.MqttError`, in a group, when it is lost. `commands` is the filter for those that we obey."""
        async with AsyncExitStack() as stack:
            try:
                client = self._make_client(await stack.enter_async_context(spooled(*self._address)), will)
            except (OSError, UnicodeError) as error:
                raise aiomqtt.MqttError(str(error)) from None
            self._subscriptions = Subscriptions(client, commands, self._login.protocol == 5, self._log)
            self._inbox: asyncio.Queue[Message | asyncio.Event] = asyncio.Queue()
            self._ticked = self._now()
            self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            async with client, asyncio.TaskGroup() as group:
                self._client = client
                jobs = self._listen(), self._tick(), self._reread_after_floods(), self._retry(), _until_lost(client)
                tasks = [group.create_task(each) for each in jobs]
                try:
                    yield
                finally:
                    self._client = None
                    self._ended.set_result(None)
                    for task in tasks:
                        task.cancel()

    @property
    def _address(self) -> tuple[str, int]:
        return self._login.host, self._login.port

    def _make_client(self, connected: socket.socket, will: str | None) -> aiomqtt.Client:
        login = self._login
        client = aiomqtt.Client(
            *self._address,
            username=login.username,
            password=login.password,
            tls_context=login.tls,
            protocol=aiomqtt.ProtocolVersion.V5 if login.protocol == 5 else aiomqtt.ProtocolVersion.V311,
            will=aiomqtt.Will(will, "offline", retain=True) if will else None,
            keepalive=_KEEPALIVE,
            timeout=2 * _KEEPALIVE,
            logger=_quiet,
        )
        # Neither library has a public way to take a socket, or to give messages in step with the answers.
        client._client._create_socket_connection = lambda: connected  # type: ignore[method-assign]
        client._client.on_message = lambda _, __, message: self._receive(message)
        return client

    # Hearing

    def _receive(self, received: MQTTMessage) -> None:
        topic, payload = received.topic, bytes(received.payload)
        self._live += not received.retain
        if not received.retain or self._subscriptions.is_new(topic, payload):
            is_live = self._is_awake() and not received.retain
            self._inbox.put_nowait(Message(topic, payload, self._now(), is_live))

    async def _listen(self) -> None:
        while True:
            if self._inbox.qsize() > _QUEUED:
                raise aiomqtt.MqttError(f"over {_QUEUED:,} messages are waiting")
            if isinstance(each := await self._inbox.get(), Message):
                await self._hear(each)
            else:
                each.set()
            await asyncio.sleep(0)

    async def _tick(self) -> None:
        while True:
            self._is_awake()
            await asyncio.sleep(_FROZEN / 4)

    def _is_awake(self) -> bool:
        if (now := self._now()) > self._ticked + _FROZEN:
            self._trusted_from = now + _FROZEN / 2
        self._ticked = now
        return now >= self._trusted_from

    async def follow(self, needed: Collection[str], useful: Collection[str]) -> set[str]:
        """Subscribe to just these, and return once their retained messages have been heard.

        Return those of the `needed` filters for which the broker dropped some.
        """
        missing = await self._subscriptions.follow(needed, useful)
        self._inbox.put_nowait(heard := asyncio.Event())
        await heard.wait()
        if missing:
            self._is_missing.set()
        return missing

    async def _retry(self) -> None:
        pause, longest = _RETRIES
        while await self._is_missing.wait():
            await asyncio.sleep(pause)
            pause = min(2 * pause, longest)
            self._is_missing.clear()
            self._subscriptions.retry()
            self._remind()

    async def _reread_after_floods(self) -> None:
        """The broker may have dropped part of a flood, and what was retained can be had again."""
        was_flooded, allowed = False, 0.0
        while True:
            before = self._live
            await asyncio.sleep(1)
            if self._live - before >= _BUSY:
                await self._subscriptions.catch_up()
            if self._live - before >= _FLOOD:
                was_flooded = True
            elif was_flooded and self._now() >= allowed:
                was_flooded, allowed = False, self._now() + _REREAD
                self._subscriptions.doubt()
                self._remind()

    # Sending

    async def publish(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        await self._connected().publish(topic, payload, retain=retain)

    async def command(self, topic: str, payload: str | bytes) -> None:
        """Send at most once, at QoS 0 and unretained, and only to a broker that has just answered."""
        try:
            await self._round_trip()
        except aiomqtt.MqttError:
            raise peis.Refused("the broker is out of reach") from None
        try:
            await self._connected().publish(topic, payload, properties=_EXPIRING if self._login.protocol == 5 else None)
            await self._round_trip()
        except aiomqtt.MqttError:
            raise peis.OutcomeUnknown("the broker was lost as the command went out") from None

    async def _round_trip(self) -> None:
        """The library would go on waiting for the answer after the connection has ended."""
        answer = asyncio.create_task(self._connected().unsubscribe(ROUND_TRIP))
        try:
            await asyncio.wait([answer, self._ended], return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise aiomqtt.MqttError("the connection ended")
            answer.result()
        finally:
            answer.cancel()

    def _connected(self) -> aiomqtt.Client:
        if self._client is None:
            raise aiomqtt.MqttError("not connected")
        return self._client


async def _until_lost(client: aiomqtt.Client) -> None:
    await anext(client.messages)  # none comes this way, but the end of the connection does
