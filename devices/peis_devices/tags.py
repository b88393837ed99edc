"""`use: tags`: a component for each thing that cannot compute, for as long as a reader sees its tag."""

import asyncio
import functools
import math
import re
from collections import Counter
from contextlib import AsyncExitStack, suppress
from typing import Annotated, Any

from msgspec import Meta

import peis
from peis_devices.roster import Roster, check_name, literal

_STRANGERS = 1000  # unknown tags that are worth a line each


def _plain(tag: object) -> str:
    return re.sub(r"[\s:-]", "", str(tag)).upper()


class TaggedThing(peis.Component):
    def __init__(self, bridge: peis.Component, label: str, tag: str, stored: dict[str, Any]) -> None:
        super().__init__()
        self.ontology = bridge.ontology
        self._values: dict[str, Any] = {}
        self._outputs: dict[str, peis.Output] = {}
        for name, value in stored.items():
            key = peis.escape(check_name(name, "a property's name"))
            if isinstance(value, dict) and value.keys() == {"type", "value"}:
                type, value = value["type"], value["value"]
                self.ontology.check(type)
                self._outputs[key] = self.add(key, peis.Output(type, of=literal(label)))
                self.ontology.check_value(type, value)
            self._values[key] = value
        simple = {key: literal(value) if isinstance(value, str) else value for key, value in self._values.items()}
        simple = {
            key: value for key, value in simple.items() if isinstance(value, str | int | float) and key != "event"
        }
        properties: dict[str, Any] = simple | {"of": literal(label)}
        self._outputs["thing"] = self.add("thing", peis.Output("Thing", **properties))
        self._values["thing"] = self._values | {"name": label, "tag": tag}

    async def run(self) -> None:
        for key, value in self._values.items():
            if key in self._outputs:
                self._outputs[key].put(value)
            else:
                self.me.put(key, value)
        await super().run()


class Tags(peis.Component):
    finds_devices = True

    readers: Annotated[list[str], Meta(min_length=1)]
    things: dict[str, dict[str, Any]]
    linger: Annotated[float, Meta(gt=0)] = 2.0

    def setup(self) -> None:
        self._things: dict[str, tuple[str, dict[str, Any]]] = {}
        for reader in self.readers:
            if "/" not in reader.strip("/"):
                raise peis.Invalid(f'the reader "{reader}" needs an owner and a key, as in "{reader}/tag"')
        names = Counter(str(stored.get("name", tag)) for tag, stored in self.things.items())
        for tag, stored in self.things.items():
            name = str(stored.get("name", tag))
            if names[name] > 1:
                name += f" ({tag})"
            if _plain(tag) in self._things:
                raise peis.Invalid(f'the tag "{tag}" is listed twice')
            self._things[_plain(tag)] = name, {key: value for key, value in stored.items() if key != "name"}
            try:
                TaggedThing(self, check_name(name), tag, self._things[_plain(tag)][1])
            except peis.Invalid as error:
                raise peis.Invalid(f'the tag "{tag}": {error}') from None

    async def run(self) -> None:
        self._held: dict[str, set[str]] = {}  # by each reader that reports state
        self._until: dict[str, float] = {}  # for tags that were seen in an event
        self._strangers: set[str] = set()
        self._changed = asyncio.Event()
        present: set[str] = set()
        now = asyncio.get_running_loop().time
        async with Roster(self) as roster, AsyncExitStack() as subscriptions, asyncio.TaskGroup() as group:
            for reader in self.readers:
                reads = await subscriptions.enter_async_context(self.me.subscribe(reader))
                for t in await self.me.find(reader):  # so that what is in sight already is in the first list
                    self._note(t)
                group.create_task(self._follow(reads))
            while True:
                self._changed.clear()
                self._until = {tag: until for tag, until in self._until.items() if until > now()}
                seen = set(self._until).union(*self._held.values())
                await roster.stop(*present - seen)
                for tag in sorted(seen - present):
                    roster.start(tag, self._things[tag][0], functools.partial(self._serve, roster, tag))
                present = seen
                await roster.joined()
                self.has_listed = True
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(min(self._until.values(), default=math.inf) - now(), 3600)):
                        await self._changed.wait()

    async def _serve(self, roster: Roster, tag: str, label: str) -> None:
        await roster.host(tag, label, TaggedThing(self, label, tag, self._things[tag][1]))

    async def _follow(self, reads: peis.Subscription) -> None:
        async for t in reads:
            self._note(t)

    def _note(self, t: peis.Tuple) -> None:
        tags = {_plain(each) for each in (t.value if isinstance(t.value, list) else [t.value]) if each}
        for tag in tags - self._things.keys() - self._strangers:
            if len(self._strangers) < _STRANGERS:
                self._strangers.add(tag)
                self.log.info("%s sees the tag %.64r, which is not among the things", t.address, tag)
        tags &= self._things.keys()
        if t.is_event:
            self._until |= dict.fromkeys(tags, asyncio.get_running_loop().time() + self.linger - t.age)
        elif tags:
            self._held[t.address] = tags
        else:
            self._held.pop(t.address, None)
        self._changed.set()
