"""Follows what some conditions are about, and keeps the clocks of those that must hold `for` a time."""

import asyncio
import hashlib
import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from peis.ontology import conditions, durations
from peis.ontology.conditions import Verdicts
from peis.ontology.types import Ontology
from peis.reasons import Kind, Reason, because
from peis.runtime.member.member import Member
from peis.runtime.member.outputs import Outputs
from peis.runtime.system import SINCE
from peis.space import values


@dataclass
class _Condition:
    subject: str
    test: Any
    key: str  # under which the time since which it has held is saved
    sources: list[str] = field(default_factory=list)
    since: float | None = None
    is_holding: bool = False
    was_known: bool = False  # in this process


class Watch:
    """`changed` is called when a plain condition's tuple changes, and when the verdict on any other does."""

    def __init__(self, me: Member, name: str, ontology: Ontology, changed: Callable[[], None]) -> None:
        self._me, self._name, self._changed = me, name, changed
        self.ontology = ontology
        self.values = me.view().open(changed)
        self._inner = me.view().open(self._judge_soon)
        self._outputs: Outputs | None = None
        self._conditions: dict[tuple[str, str], _Condition] = {}
        self._verdicts: Verdicts = {}
        self._grounds: object = None
        self._judging: asyncio.Handle | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._syncing: asyncio.Task[None] | None = None
        self.clocks: Mapping[str, float] = {}  # those of others who follow the same conditions, by address

    def follow(self, tests: Iterable[Mapping[str, Any]], also: Iterable[str] = ()) -> None:
        """Follow these conditions in place of the earlier ones, and `also` these addresses."""
        pairs = [pair for each in tests for pair in each.items()]
        self.values.follow([*also, *(subject for subject, test in pairs if conditions.is_plain(subject, test))])
        wanted = {conditions.identity(*pair): pair for pair in pairs if not conditions.is_plain(*pair)}
        if wanted.keys() == self._conditions.keys():
            return
        for identity in self._conditions.keys() - wanted.keys():
            self._me.delete(self._conditions.pop(identity).key)
        for identity in wanted.keys() - self._conditions.keys():
            self._conditions[identity] = self._restored(identity, *wanted[identity])
        if not self._outputs and any(conditions.quantified(subject) for subject, _ in wanted):
            self._outputs = self._me.node.shared(Outputs)
            self._outputs.listeners[self._judge_soon] = None
        self._grounds = None
        self._judge()

    def retype(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self._judge_soon()

    @property
    def verdicts(self) -> Verdicts:
        """Why each condition that is not plain does not hold, or None. It is a new dict after each change."""
        if self._judging:
            self._judge()
        return self._verdicts

    def failure(self, tests: Mapping[str, Any]) -> Reason | None:
        return conditions.first_failure(tests, self.values, self.verdicts)

    async def synced(self) -> None:
        await self.values.synced()
        while self._syncing:
            await asyncio.wait([self._syncing])

    def close(self) -> None:
        for handle in filter(None, (self._judging, self._timer)):
            handle.cancel()
        if self._syncing:
            self._syncing.cancel()
        self._judging = self._syncing = None
        self.values.close()
        self._inner.close()
        if self._outputs:
            self._outputs.listeners.pop(self._judge_soon, None)

    def _restored(self, identity: tuple[str, str], subject: str, test: Any) -> _Condition:
        key = f"{SINCE}/{self._name}/{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}"
        saved = self._me.saving.copies.get(key)
        began = values.decode(*saved) if saved else None
        # One who is there has seen what we were not there for.
        if others := [each for address, each in self.clocks.items() if address.partition("/")[2] == key]:
            self._me.keep(key, began := max(others))
        since = None if began is None else self._me.node.now() - max(0, time.time() - began)
        return _Condition(subject, test, key, since=since)

    def _judge_soon(self) -> None:
        if self._judging is None:
            self._judging = self._me.node.loop.call_soon(self._judge)

    def _judge(self) -> None:
        for handle in filter(None, (self._judging, self._timer)):
            handle.cancel()
        self._judging = self._timer = None
        if not self._me.present:
            return
        self._find_sources()
        is_synced = self._inner.is_synced and (not self._outputs or self._outputs.is_synced)
        if not (is_synced or self._syncing):
            self._syncing = asyncio.create_task(self._sync())
        now = self._me.node.now()
        verdicts = {identity: self._verdict(each, is_synced, now) for identity, each in self._conditions.items()}
        ends = (
            each.since + conditions.held_for(each.test) for each in self._conditions.values() if each.since is not None
        )
        if (due := min((end for end in ends if end > now), default=math.inf)) < math.inf:
            self._timer = self._me.node.loop.call_later(due - now + 0.001, self._judge)
        if verdicts != self._verdicts:
            self._verdicts = verdicts
            self._changed()

    async def _sync(self) -> None:
        if self._outputs:
            await self._outputs.synced()
        await self._inner.synced()
        self._syncing = None
        self._judge()

    def _find_sources(self) -> None:
        outputs = self._outputs
        if outputs:
            outputs.read()
        if (grounds := (outputs and outputs.version, self.ontology)) == self._grounds:
            return
        self._grounds = grounds
        for each in self._conditions.values():
            if outputs and (port := conditions.quantified(each.subject)):
                found = outputs.of_type(port.type, self.ontology)
                each.sources = [a for a, p in found if port.properties.items() <= p.properties.items() and not p.event]
            else:
                each.sources = [each.subject]
        self._inner.follow(source for each in self._conditions.values() for source in each.sources)

    def _verdict(self, each: _Condition, is_synced: bool, now: float) -> Reason | None:
        if self._outputs and self._outputs.unlisted and conditions.quantified(each.subject):
            failure: Reason | None = because(Kind.UNLISTED, name=self._outputs.unlisted)
        else:
            failure = conditions.failure_among(each.subject, each.test, each.sources, self._inner)
        if not (is_synced or each.is_holding):  # what has not arrived yet could refute it
            failure = because(Kind.ABSENT, address=each.subject) if not each.was_known else failure or _SYNCING
        each.is_holding = failure is None
        each.was_known |= not conditions.is_unknown(failure)
        if not (length := conditions.held_for(each.test)):
            return failure
        if failure:
            # After a restart all is unknown for a while, which must not set the clock back.
            if each.since is not None and each.was_known:
                each.since = None
                self._me.delete(each.key)
            return failure
        if each.since is None:
            each.since = now
            self._me.keep(each.key, time.time())
        if now >= each.since + length:
            return None
        return because(
            Kind.TOO_SOON, condition=conditions.words(each.subject, each.test), length=durations.spell(length)
        )


_SYNCING = because(Kind.CATCHING_UP)
