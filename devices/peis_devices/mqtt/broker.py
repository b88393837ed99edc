"""The connection to the broker. Nothing is ever queued: what cannot be sent now is refused."""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import aiomqtt
from paho.mqtt.client import topic_matches_sub
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

import peis
from peis_devices.mqtt.messages import Message

_KEEPALIVE = 5
_QUEUED = 250_000
_EXPIRY = 2  # seconds for which a broker may hold a command for a device
_FROZEN = 2.0  # after a pause this long, what waited in the socket is too old to act on
_REFUSED = 128  # and above, as the answer to a subscription
_AT_ONCE = 100  # filters in one request
_SOCKET = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
# Or the kernel would go on retrying a command for minutes, and deliver it when the network heals.
if hasattr(socket, "TCP_USER_TIMEOUT"):
    _SOCKET.append((socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 2000))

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
    def __init__(self, login: Login, hear: Callable[[Message], Awaitable[None]], log: logging.Logger) -> None:
        self._login = login
        self._hear = hear
        self._log = log
        self._now = asyncio.get_running_loop().time
        self._client: aiomqtt.Client | None = None
        self._filters: set[str] = set()
        self._ticked = 0.0
        self._trusted_from = 0.0
        self._is_busy = False

    @asynccontextmanager
    async def connection(self, will: str | None) -> AsyncIterator[None]:
        """Raise `aiomqtt.MqttError`, in a group, when it is lost."""
        login, is_5 = self._login, self._login.protocol == 5
        client = aiomqtt.Client(
            login.host,
            login.port,
            username=login.username,
            password=login.password,
            tls_context=login.tls,
            protocol=aiomqtt.ProtocolVersion.V5 if is_5 else aiomqtt.ProtocolVersion.V311,
            will=aiomqtt.Will(will, "offline", retain=True) if will else None,
            keepalive=_KEEPALIVE,
            timeout=2 * _KEEPALIVE,
            max_queued_incoming_messages=_QUEUED,
            socket_options=_SOCKET,
            logger=_quiet,
        )
        async with client, asyncio.TaskGroup() as group:
            self._client = client
            self._filters = set()
            self._ticked = self._now()
            tasks = group.create_task(self._listen(client)), group.create_task(self._tick())
            try:
                yield
            finally:
                self._client = None
                for task in tasks:
                    task.cancel()

    async def _tick(self) -> None:
        while True:
            self._is_awake()
            await asyncio.sleep(_FROZEN / 4)

    def _is_awake(self) -> bool:
        if (now := self._now()) > self._ticked + _FROZEN:
            self._trusted_from = now + _FROZEN / 2
        self._ticked = now
        return now >= self._trusted_from

    async def _listen(self, client: aiomqtt.Client) -> None:
        async for each in client.messages:
            self._is_busy = True
            assert isinstance(each.payload, bytes)
            await self._hear(Message(each.topic.value, each.payload, self._now(), self._is_awake() and not each.retain))
            self._is_busy = False

    async def follow(self, filters: Collection[str], commands: str) -> None:
        """Subscribe to just these, and return once their retained messages have been heard."""
        client = self._connected()
        # Through such a filter, a retained command would reach us unmarked.
        filters = [each for each in filters if not _overlaps(each, commands)]
        wild = {each for each in [*filters, commands] if "+" in each or "#" in each}
        # A broker may send a message once for each filter that it fits.
        wanted = {each for each in {*filters, commands} if not any(_covers(other, each) for other in wild - {each})}
        if gone := sorted(self._filters - wanted):
            await client.unsubscribe(gone)
        new, self._filters = sorted(wanted - self._filters), wanted
        for start in range(0, len(new), _AT_ONCE):
            batch = new[start : start + _AT_ONCE]
            # A command that is retained must be known as such even if we were there when it was sent.
            options = [
                SubscribeOptions(retainAsPublished=each == commands) if self._login.protocol == 5 else 0
                for each in batch
            ]
            codes = await client.subscribe(list(zip(batch, options, strict=True)))  # type: ignore[arg-type]
            granted: list[Any] = [getattr(code, "value", code) for code in codes]
            if refused := [each for each, code in zip(batch, granted, strict=True) if code >= _REFUSED]:
                self._log.warning("the broker does not let us read %.200s", ", ".join(refused))
        await self._round_trip(client)
        patience = self._now() + 2 * _KEEPALIVE
        while (len(client.messages) or self._is_busy) and self._now() < patience:
            await asyncio.sleep(0.01)

    async def publish(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        await self._connected().publish(topic, payload, retain=retain)

    async def command(self, topic: str, payload: str) -> None:
        """Send at most once, at QoS 0 and unretained, and only to a broker that has just answered."""
        try:
            client = self._connected()
            await self._round_trip(client)
        except aiomqtt.MqttError:
            raise peis.Refused("the broker is out of reach") from None
        try:
            await client.publish(topic, payload, properties=_EXPIRING if self._login.protocol == 5 else None)
            await self._round_trip(client)
        except aiomqtt.MqttError:
            raise peis.OutcomeUnknown("the broker was lost as the command went out") from None

    def _connected(self) -> aiomqtt.Client:
        if self._client is None:
            raise aiomqtt.MqttError("not connected")
        return self._client

    async def _round_trip(self, client: aiomqtt.Client) -> None:
        """A broker answers in order, and this is the one request that changes nothing."""
        await client.unsubscribe("peis/round-trip")


def _overlaps(one: str, other: str) -> bool:
    for own, theirs in zip(one.split("/"), other.split("/"), strict=False):
        if "#" in (own, theirs):
            return True
        if own != theirs and "+" not in (own, theirs):
            return False
    return one.count("/") == other.count("/")


def _covers(wide: str, narrow: str) -> bool:
    return topic_matches_sub(wide, narrow) and (wide.endswith("#") or not narrow.endswith("#"))
