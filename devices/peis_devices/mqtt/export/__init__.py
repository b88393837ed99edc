"""Shows the listed components and tasks to Home Assistant, and takes its commands for them."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import aiomqtt
import msgspec

import peis
from peis_devices.mqtt.broker import Broker
from peis_devices.mqtt.export.entities import Exported, of_component, of_task
from peis_devices.mqtt.messages import Message
from peis_devices.smart_home.twins import digest, export_prefix

_PAUSE = 0.1  # between rounds of state, so that a fast value cannot flood the broker
_COMMANDS = 100  # under way at once
_DEADLINE = 5.0
_ACTION = 60.0


def _level(name: str) -> str:
    return peis.escape(name).replace("+", "%2B").replace("#", "%23")


class Export:
    """The broker's retained messages are its only memory: any of ours that is no longer wanted is cleared."""

    def __init__(self, bridge: peis.Component, broker: Broker, prefix: str | None, listed: list[str]) -> None:
        self._bridge, self._broker, self._prefix = bridge, broker, prefix
        self._keys: dict[str, set[str]] = {}  # by name; "" stands for all
        for name, _, key in (each.partition("/") for each in listed):
            self._keys.setdefault(name, set()).add(key)
        self._levels = set(map(_level, self._keys))
        ecology = bridge.me.ecology
        self._family = export_prefix(ecology)  # what any bridge of this ecology announces
        self._node = self._family + digest(bridge.name)
        self._root = f"peis/{_level(ecology)}/{_level(bridge.name)}"
        self.commands, self.filter = f"{self._root}/set/#", f"{self._root}/state/#"
        self._status = f"{self._root}/state/online"
        self._item = re.compile(re.escape(self._root) + r'/state/((?:component|task)/[^/"]+)')
        self.will = self._status if listed else None
        self._wanted: dict[str, dict[str, str]] = {}  # the retained messages of each item that is known, by topic
        self._retained: dict[str, str] = {}  # what the broker has
        self._entities: dict[str, Exported] = {}  # by their state's topic
        self._handlers: dict[str, tuple[Exported, Callable[[Any], Awaitable[Any]]]] = {}
        self._commands: dict[str, set[str]] = {}  # the topics of each item's handlers
        self._running: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._due: dict[str, None] = {}  # the items with a new state
        self._is_all_due = False  # which topics are wanted has changed, or what the broker has

    def hear(self, message: Message) -> bool:
        """Return whether a message is ours, and so must not be read as a device's."""
        topic = message.topic
        if topic.startswith(self.commands[:-1]):
            entity, _ = self._handlers.get(topic, (None, None))
            if message.payload or (entity and entity.takes == "text" and message.is_live):
                self._obey(message)
            return True
        self._mend(message)
        node = topic.split("/")[-3] if topic.startswith(f"{self._prefix}/") and topic.count("/") >= 4 else ""
        if not message.is_live and message.payload and (node == self._node or topic.startswith(self.filter[:-1])):
            self._retained.setdefault(topic, message.payload.decode(errors="replace"))
            self._review_all()
        return node.startswith(self._family) or topic.startswith(self.filter[:-1])

    def _mend(self, message: Message) -> None:
        if (message.topic, message.payload) == (self.will, b"offline") and self._retained.get(
            message.topic
        ) == "online":
            # The broker may notice that an old connection has broken only after we have made a new one.
            del self._retained[message.topic]
            self._review_all()
        elif (message.topic, message.payload) == (f"{self._prefix}/status", b"online"):
            # A broker retains no empty text, so a Home Assistant that has just started lacks those.
            self._retained = {topic: text for topic, text in self._retained.items() if text}
            self._review_all()

    def _obey(self, message: Message) -> None:
        async def obey(entity: Exported, handler: Callable[[Any], Awaitable[Any]]) -> None:
            try:
                await handler(entity.meant(message.text))
            except peis.Error as error:
                message.blame(self._bridge.log, error)

        if not message.is_live:
            message.blame(self._bridge.log, "a command that was retained or held up is never obeyed")
        elif message.topic not in self._handlers:
            message.blame(self._bridge.log, "nothing that is exported and present takes it")
        elif len(self._running) >= _COMMANDS:
            message.blame(self._bridge.log, f"{_COMMANDS} commands are under way")
        else:
            self._running.add(task := asyncio.create_task(obey(*self._handlers[message.topic])))
            task.add_done_callback(self._running.discard)

    # Towards the broker

    def forget(self) -> None:
        self._retained.clear()
        self._review_all()

    def _review(self, item: str) -> None:
        self._due[item] = None
        self._changed.set()

    def _review_all(self) -> None:
        self._is_all_due = True
        self._changed.set()

    async def publish(self) -> None:
        """Keep the broker up to date until cancelled."""
        self._review_all()
        while True:
            self._changed.clear()
            due, self._due = self._due, {}
            if self._is_all_due:
                self._is_all_due = False
                wanted = await self._clear_unwanted()
            else:
                wanted = {topic: text for item in due for topic, text in self._wanted[item].items()}
            for topic, text in wanted.items():
                if self._retained.get(topic) != text:
                    self._retained[topic] = text
                    await self._broker.publish(topic, text, retain=True)
            await asyncio.sleep(_PAUSE)
            await self._changed.wait()

    async def _clear_unwanted(self) -> dict[str, str]:
        """Return all that the broker should retain."""
        wanted = {topic: text for each in self._wanted.values() for topic, text in each.items()}
        wanted |= {self._status: "online"} if self.will else {}
        for topic, text in list(self._retained.items()):
            if topic not in wanted and (item := self._absent_item(topic, text)) is None:
                del self._retained[topic]
                await self._broker.publish(topic, "", retain=True)
            elif topic not in wanted and topic == f"{self._root}/state/{item}":
                wanted[topic] = "offline"
        return wanted

    def _absent_item(self, topic: str, text: str) -> str | None:
        """Name the listed item that a retained message is about, if we cannot tell yet whether it still holds."""
        found = self._item.search(f'{topic}"{text}')
        item = found[1] if found else ""
        return item if item not in self._wanted and item.partition("/")[2] in self._levels else None

    async def sign_off(self) -> None:
        """A will is sent only for a connection that breaks."""
        for task in self._running:
            task.cancel()
        with suppress(aiomqtt.MqttError):
            if self.will:
                await self._broker.publish(self.will, "offline", retain=True)

    # From the ecology

    async def follow(self) -> None:
        async with asyncio.TaskGroup() as group:
            for name, keys in self._keys.items():
                group.create_task(self._follow_component(name, keys))
                if "" in keys:
                    group.create_task(self._follow_task(name))

    async def _follow_task(self, name: str) -> None:
        item, me, owners = f"task/{_level(name)}", self._bridge.me, set[str]()

        async def switch(on: bool) -> None:
            await me.call(f"{min(owners)}/{'start' if on else 'stop'}", {"name": name}, timeout=_DEADLINE)

        async with me.subscribe(f"*/@task/{name}", lossy=True) as reports:
            async for t in reports:
                owners = owners | {t.owner} if t.is_state else owners - {t.owner}
                if t.is_state:
                    self._announce(item, name, of_task(), None, lambda entity: switch)
                    for key, value in (t.value | {"active": t.value["state"] not in ("stopped", "done")}).items():
                        self._state(item, key, value)
                self._set_presence(item, bool(owners))

    async def _follow_component(self, name: str, keys: set[str]) -> None:
        me, item, showing = self._bridge.me, f"component/{_level(name)}", None
        async with asyncio.TaskGroup() as group, me.subscribe(f"{name}/@status", lossy=True) as statuses:
            async for t in statuses:
                is_there = t.is_state and not t.value.get("outage") and t.value["state"] not in ("stopped", "failed")
                if showing and (not is_there or showing.get_name() != str(t.incarnation)):
                    showing.cancel()
                    showing = None
                    self._set_presence(item, False)
                if is_there and not showing:
                    showing = group.create_task(self._show(item, name, keys), name=str(t.incarnation))

    async def _show(self, item: str, name: str, keys: set[str]) -> None:
        me = self._bridge.me
        outputs = (await me.get(f"{name}/@functionality")).value["functionality"].get("outputs", [])
        interface = None
        while interface is None:
            with suppress(peis.Error):
                interface = await me.call(f"{name}/@describe")
            await asyncio.sleep(0 if interface else 1)
        entities = [each for each in of_component(self._bridge, outputs, interface) if keys & {"", each.key}]
        rooms = {port.get("properties", {}).get("room") for port in outputs} - {None}

        def handler(entity: Exported) -> Callable[[Any], Awaitable[Any]]:
            async def press(_: object) -> None:
                await me.call(f"{name}/@ping", timeout=_DEADLINE)  # an action may take long, but must not start late
                await me.call(f"{name}/{entity.key}", timeout=_ACTION)

            return press if entity.takes == "nothing" else partial(me.set, f"{name}/{entity.key}", timeout=_DEADLINE)

        self._announce(
            item, name, entities, rooms.pop() if len(rooms) == 1 and "<" not in str(rooms) else None, handler
        )
        events = {each.key: each for each in entities if each.platform == "device_automation"}
        async with me.subscribe(f"{name}/**", lossy=True) as updates:
            self._set_presence(item, True)
            async for t in updates:
                if t.is_event and t.key in events:
                    with suppress(aiomqtt.MqttError):  # an event is never queued
                        await self._broker.publish(self._topic("state", item, t.key), events[t.key].shown(t.value))
                elif t.is_state or t.deleted:
                    self._state(item, t.key, t.value)

    def _topic(self, side: str, item: str, key: str) -> str:
        return f"{self._root}/{side}/{item}/{_level(key)}"

    def _state(self, item: str, key: str, value: Any) -> None:
        if (topic := self._topic("state", item, key)) in self._wanted[item]:
            self._wanted[item][topic] = self._entities[topic].shown(value)
            self._review(item)

    def _set_presence(self, item: str, is_there: bool) -> None:
        if item in self._wanted:
            self._wanted[item][f"{self._root}/state/{item}"] = "online" if is_there else "offline"
            self._review(item)
        if not is_there:
            for topic in self._commands.pop(item, ()):
                del self._handlers[topic]

    def _announce(
        self,
        item: str,
        name: str,
        entities: Iterable[Exported],
        room: str | None,
        handler: Callable[[Exported], Callable[[Any], Awaitable[Any]]],
    ) -> None:
        before = self._wanted.get(item)
        self._wanted[item] = wanted = {}
        device = {"identifiers": [f"{self._node}-{digest(item)}"], "name": name, "manufacturer": "peis"}
        device |= {"suggested_area": room} if room else {}
        for each in entities:
            object_id = f"{re.sub('[^A-Za-z0-9]+', '_', f'{name} {each.key}')[:80]}-{digest(item, each.key)}"
            state, config = self._topic("state", item, each.key), {"device": device, "origin": {"name": "peis"}}
            if each.platform == "device_automation":
                own: dict[str, Any] = {"topic": state}
            else:
                signals = [{"topic": self._status}, {"topic": f"{self._root}/state/{item}"}]
                own = {"name": each.key, "unique_id": f"{self._node}-{object_id}-{each.platform}"}
                own |= {"availability": signals, "availability_mode": "all"}
                if each.has_state:
                    own["state_topic"] = state
                    self._entities[state], wanted[state] = each, each.shown(None)
            if each.takes:
                command = self._topic("set", item, each.key)
                if not each.has_state:
                    command += "/press"
                own["command_topic"] = command
                self._handlers[command] = each, handler(each)
                self._commands.setdefault(item, set()).add(command)
            config |= own | {key: value for key, value in each.config.items() if value is not None}
            wanted[f"{self._prefix}/{each.platform}/{self._node}/{object_id}/config"] = msgspec.json.encode(
                config
            ).decode()
        if before is None or before.keys() - wanted.keys() - {f"{self._root}/state/{item}"}:
            self._review_all()
