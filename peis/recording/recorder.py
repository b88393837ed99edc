"""Follows patterns, and writes what comes."""

import asyncio
import itertools
import logging
import math
import time
from contextlib import ExitStack, closing, suppress

from peis.ontology.builtin import BUILTIN, with_types
from peis.ontology.functionality import Port
from peis.ontology.types import Type
from peis.recording.entry import Entry, Update, UpdateKind
from peis.recording.file import Recording
from peis.recording.real_things import motion_sources
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Subscription
from peis.runtime.system import Advert, Status
from peis.space.address import Trie

_BATCH = 1000
_CHUNK = 0.5  # the seconds for which a chunk stays open, and so what a kill can cost


class Recorder:
    def __init__(self, me: Member, patterns: list[str]) -> None:
        self.missed = 0
        self._flush_at = math.inf
        self._me = me
        self._patterns = patterns
        self._order: Trie[int] = Trie()
        for index, pattern in enumerate(patterns):
            self._order.add(pattern, index)
        self._ontology = BUILTIN
        self._types_version = 0
        self._ports: dict[str, Port] = {}
        self._port_versions = 0, 0
        self._epoch = time.time() - me.node.now()  # so that setting the clock cannot reorder a recording

    async def run(self, recording: Recording, started: asyncio.Event) -> None:
        """Record until cancelled. Nothing that had arrived by then is lost."""
        me, arrived = self._me, asyncio.Event()
        with ExitStack() as stack:
            self._adverts = stack.enter_context(closing(me.view(f"*/{system.FUNCTIONALITY}", type=Advert).open()))
            self._statuses = stack.enter_context(closing(me.view(f"*/{system.STATUS}", type=Status).open()))
            types = stack.enter_context(closing(me.view(f"*/{system.TYPES}", type=dict[str, Type]).open()))
            await types.synced()
            subscriptions = [
                stack.enter_context(closing(me.subscribe(each).open(arrived.set))) for each in self._patterns
            ]
            for each in subscriptions:
                await each.synced()
            started.set()
            while True:
                arrived.clear()
                if types.version != self._types_version:
                    self._types_version = types.version
                    self._ontology = with_types(types.values())
                entries = self._take(subscriptions, _BATCH)
                work = asyncio.ensure_future(self._step(recording, entries, arrived))
                try:
                    await asyncio.shield(work)
                except asyncio.CancelledError:
                    arrived.set()
                    await work
                    await self._write(recording, self._take(subscriptions, None))
                    raise

    async def _step(self, recording: Recording, entries: list[Entry], arrived: asyncio.Event) -> None:
        now = self._me.node.now
        if entries:
            self._flush_at = min(self._flush_at, now() + _CHUNK)
            await self._write(recording, entries)
        else:
            with suppress(TimeoutError):
                async with asyncio.timeout(None if self._flush_at == math.inf else self._flush_at - now() + 0.001):
                    await arrived.wait()
        if now() >= self._flush_at:
            self._flush_at = math.inf
            await asyncio.to_thread(recording.flush)

    async def _write(self, recording: Recording, entries: list[Entry]) -> None:
        for address in await asyncio.to_thread(recording.write, entries, self._ontology):
            logging.getLogger("peis").warning("a value of %s is nested too deeply to record", address)

    def _take(self, subscriptions: list[Subscription], most: int | None) -> list[Entry]:
        versions = self._adverts.version, self._statuses.version
        if versions != self._port_versions:
            self._port_versions = versions
            statuses = self._statuses.by_owner()
            for owner, advert in self._adverts.by_owner().items():
                bound = statuses[owner].assignment.bound if owner in statuses else {}
                ports = (port.bind(bound) for port in advert.functionality.outputs)
                self._ports |= {f"{advert.name}/{port.key}": port for port in ports}
            self._ports = motion_sources(self._adverts.by_owner(), statuses, self._ontology) | self._ports
        entries, now = [], int((self._epoch + self._me.node.now()) * 1e9)
        for index, subscription in enumerate(subscriptions):
            for t in itertools.islice(iter(subscription.take, None), most):
                if len(subscriptions) == 1 or min(self._order.covering(t.address)) == index:
                    self.missed += t.missed
                    if t.is_state or t.is_event or t.deleted:
                        kind: UpdateKind = "state" if t.is_state else "event" if t.is_event else "deleted"
                        update = Update(kind, t.value, t.missed, t.is_state and t.is_steady)
                        age = 0 if t.deleted else t.stood
                        entries.append(Entry(t.address, self._ports.get(t.address), now, age, update))
        return entries
