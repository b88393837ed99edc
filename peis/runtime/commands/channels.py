"""Carries commanders' wishes to one component's writable outputs, and makes them safe when a commander goes."""

import asyncio
import functools
import logging
import math
from collections.abc import Awaitable, Callable
from typing import Any

from peis.errors import Error, Refused, describe
from peis.runtime import backoff, system
from peis.runtime.commands.channel import Aim, Channel
from peis.runtime.commands.wishes import Wishes
from peis.runtime.member.member import Member
from peis.runtime.member.view import View
from peis.runtime.rights.caller import forget_caller
from peis.runtime.system import Commanded
from peis.space import values
from peis.space.wire import Outcome

_SAVING = 0.5  # the longest that a command waits for its debt to reach the disk


class Channels:
    def __init__(self, me: Member, name: str, send: Callable[[str, Any, bool], Awaitable[None]]) -> None:
        """`send` takes a key, a value, and whether that is the safe one."""
        self._me, self._name, self._send = me, name, send
        self._followed: set[str] = set()
        self._reviewing: asyncio.Handle | None = None
        self._channels: dict[str, Channel] = {}
        self._commanders: dict[str, str] = {}
        self._wishes: Wishes | None = None
        self._is_reachable = self._is_closed = self._is_stopping = False
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._waiting: dict[str, Aim] = {}  # behind what is being sent
        self._published: dict[str, Commanded] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = math.inf
        self._syncing: asyncio.Task[None] | None = None

    @functools.cached_property
    def _reports(self) -> View[Any]:
        """The state of those that anyone has commanded."""
        return self._me.view().open(self._review_soon)

    def __contains__(self, key: str) -> bool:
        return key in self._channels

    def add(self, key: str) -> None:
        saved = self._me.saving.copies.get(f"{system.OWED}/{key}")
        self._channels[key] = Channel(f"{self._name}/{key}", values.decode(*saved) if saved else None)
        if self._wishes is None:
            self._wishes = self._me.node.shared(Wishes)
            self._syncing = asyncio.create_task(self._listen(self._wishes))
        self.review()

    async def _listen(self, wishes: Wishes) -> None:
        await wishes.subscription.synced()  # or a commander that is still there would seem to be gone
        wishes.read()
        wishes.listen(self._name, self.review)
        self._syncing = None
        self.review()

    def close(self) -> None:
        self._is_closed = True
        for each in filter(None, (self._timer, self._syncing, *self._sending.values())):
            each.cancel()
        if self._wishes:
            self._wishes.forget(self._name, self.review)

    def note_reachable(self, is_reachable: bool) -> None:
        is_reachable = is_reachable and not self._is_stopping
        if is_reachable != self._is_reachable:
            self._is_reachable = is_reachable
            self.review()

    def guard(self, key: str, is_set: bool, callers: list[str] | None) -> None:
        """Refuse a request that would get in a commander's way, unless it is forced."""
        holders = {each: channel.holder for each, channel in self._channels.items() if channel.holder}
        holders = {key: holders[key]} if is_set and key in holders else {} if is_set else holders
        if holders and callers is not None and not any(f"@{holder}" in callers for holder in holders.values()):
            held, holder = next(iter(holders.items()))
            raise Refused(f"{holder} commands {self._name}/{held}. Stop its task, or use force.")

    def note_set(self, key: str) -> None:
        """Someone other than a commander has set a key."""
        if key in self._channels:
            self._channels[key].override()
            self._waiting.pop(key, None)
            self.review()

    def _review_soon(self) -> None:
        if self._reviewing is None:
            self._reviewing = self._me.node.loop.call_soon(self.review)

    def review(self) -> None:
        self._reviewing = None
        if self._syncing or self._is_closed or not (self._wishes and self._me.present):
            return
        now = self._me.node.now()
        for key, channel in self._channels.items():
            wishes = self._wishes.about(address := f"{self._name}/{key}")
            if not (wishes or channel.holder or channel.owed is not None or key in self._published):
                continue
            if address not in self._followed:
                self._followed.add(address)
                self._reports.follow(self._followed)
            aim = channel.step(wishes, self._reports.get(address), self._is_reachable, now)
            self._commanders[key] = channel.holder or min(wishes, default="")  # a parting wish has no holder
            self._save(key, channel.owed)
            self._publish(key, channel, bool(wishes))
            if aim:
                self._waiting[key] = aim
                if aim.is_safe and key in self._sending and aim.is_final:
                    self._sending.pop(key).cancel()  # a command that hangs must not hold this up
                if key not in self._sending:
                    self._sending[key] = asyncio.create_task(self._deliver(key))
        due = min(channel.next_step for channel in self._channels.values())
        if due < self._timer_at:
            if self._timer:
                self._timer.cancel()
            self._timer_at, self._timer = due, self._me.node.loop.call_later(due - now + 0.001, self._time_is_up)

    def _time_is_up(self) -> None:
        self._timer, self._timer_at = None, math.inf
        self.review()

    @property
    def is_sending(self) -> bool:
        return bool(self._sending or self._syncing)

    @property
    def has_debts(self) -> bool:
        return self._is_reachable and any(channel.owed is not None for channel in self._channels.values())

    async def make_safe(self) -> None:
        """Send every safe value now, as the driver is about to stop. They stay owed until they are seen."""
        self._is_stopping = True  # a guest runs on for a while, and must not be sent its wish again
        self.note_reachable(False)
        self._waiting.clear()
        for task in self._sending.values():
            task.cancel()
        owed = [self._command(key, each.owed, True) for key, each in self._channels.items() if each.owed is not None]
        await asyncio.gather(*owed, return_exceptions=True)

    def resume(self) -> None:
        """The driver runs again."""
        self._is_stopping = False

    async def _deliver(self, key: str) -> None:
        try:
            while key in self._waiting:
                if self._channels[key].owed is not None and not self._waiting[key].is_safe:
                    await self._me.saving.flushed(_SAVING)
                if (aim := self._waiting.pop(key, None)) is None:
                    break
                try:
                    async with asyncio.timeout(backoff.TO_FOLLOW):
                        await self._command(key, aim.value, aim.is_safe)
                except Exception as error:
                    detail = str(error) if isinstance(error, Error) else describe(error)
                    self._channels[key].failed(aim, detail, self._me.node.now())
                    self.review()
        finally:
            if self._sending.get(key) is asyncio.current_task():
                del self._sending[key]

    async def _command(self, key: str, value: Any, is_safe: bool) -> None:
        forget_caller()
        who = self._commanders.get(key) or "its safe value"
        began, outcome, detail = self._me.node.now(), Outcome.UNKNOWN, "it was cancelled midway"
        try:
            await self._send(key, value, is_safe)
            outcome, detail = Outcome.DONE, ""
        except Exception as error:
            outcome, detail = Outcome.REFUSED if isinstance(error, Refused) else Outcome.FAILED, describe(error)
            raise
        finally:
            self._me.trail.note_request(who, f"{self._name}/{key}", True, values.encode(value), outcome, detail, began)

    def _save(self, key: str, owed: Any) -> None:
        saved = self._me.saving.copies.get(debt := f"{system.OWED}/{key}")
        if owed is None and saved:
            self._me.delete(debt)
        elif owed is not None and (not saved or values.decode(*saved) != owed):
            self._me.keep(debt, owed)

    def _publish(self, key: str, channel: Channel, is_wished: bool) -> None:
        commanded, last = Commanded(channel.holder, channel.unmet), self._published.get(key)
        if not (is_wished or channel.holder or channel.unmet or channel.next_step < math.inf):
            self._published.pop(key, None)
            self._me.withdraw(f"{system.COMMANDED}/{key}")
        elif commanded != last:
            self._published[key] = commanded
            self._me.put(f"{system.COMMANDED}/{key}", commanded)
            if channel.unmet and channel.unmet != (last and last.unmet) and self._is_reachable:
                logging.getLogger(self._name).warning("%s", channel.unmet)
