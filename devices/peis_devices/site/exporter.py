"""What one other site has of this one, for as long as one session lasts."""

import asyncio
import functools
from collections.abc import Coroutine, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

from msgspec import msgpack
from msgspec.structs import replace

import peis
from peis_devices.site import job, messages
from peis_devices.site.feed import Feed
from peis_devices.site.listing import Listing, Share
from peis_devices.site.messages import Ask, Cancel, Hello, Listed, Offer, Progress, Read, Reply, Unmet, Use, Wish
from peis_devices.site.sessions import Session
from peis_devices.site.stream import Broken

_PER_TURN = 100
_CALLS = 256
_SUBSCRIPTIONS = 20_000
_RESTS = (5.0, 10.0, 20.0, 40.0, 60.0)  # for which a component is not offered, after each try in a row that failed
_NO_ROLE = peis.Role("none")  # with no rights, so that the owner refuses and the audit has it
_WITHHELD = "its site does not say why"
_UNMET: dict[str, messages.Why] = {"overridden": "overridden", "unreachable": "unreachable", "held": "held"}


@dataclass
class _Usage:
    """What has come of a site's wish to run a component."""

    wanted: Use
    task: asyncio.Task[None] | None = None
    started: int = 0  # the job that runs
    setback: job.Setback | None = None
    setbacks: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Exporter:
    def __init__(
        self, bridge: peis.Component, session: Session, listing: Listing, role: peis.Role | None, explains: bool
    ) -> None:
        self.session, self.role = session, role
        self._bridge, self._me, self._listing, self._explains = bridge, bridge.me, listing, explains
        self._agent: peis.Member | None = None  # holds the site's wishes and tasks, which thus end with the session
        self._is_wanted = messages.matcher([])
        self._greeted, self._stirred = asyncio.Event(), asyncio.Event()
        self._stale: dict[str, None] = {}
        self._shares: dict[str, Share] = {}
        self._offers: dict[str, Offer] = {}
        self._feeds: dict[str, Feed] = {}
        self._subscriptions = 0
        self._usages: dict[str, _Usage] = {}
        self._wishes: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._calls: dict[int, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        session.handle = self._handle

    def note(self, name: str) -> None:
        """A component has changed."""
        if self._is_wanted(name):
            self._stale[name] = None
            self._stirred.set()

    async def serve(self, outlines: Mapping[str, peis.Outline]) -> None:
        me = self._me
        async with AsyncExitStack() as stack:
            if self.role:
                name = f"{self.session.site}@{me.name}"
                self._agent = await stack.enter_async_context(peis.join(name, ecology=me.ecology, listed=False))
            stack.push_async_callback(self._close)
            self._spawn(self._keep_offering(outlines))
            await self.session.ended.wait()

    async def _close(self) -> None:
        self.session.end("it has stopped exporting")
        for name in list(self._shares):
            self._drop(name)
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._bridge.log.error("cannot serve %s", self.session.site, exc_info=error)
                self.session.end("it could not serve this site")

        task = asyncio.create_task(work)
        task.add_done_callback(ended)
        self._tasks.add(task)
        return task

    def _handle(self, message: messages.ToExporter) -> None:
        match message:
            case Hello(names) if not self._greeted.is_set():
                self._is_wanted = messages.matcher(names)
                self._greeted.set()
            case Read(name, patterns) if name in self._shares:
                self._read(name, patterns)
            case Use(name) if name in self._shares:
                self._use(message)
            case Wish(name) if name in self._shares:
                self._wish(message)
            case Ask(id):
                self._ask(message)
            case Cancel(id) if id in self._calls:
                self._calls[id].cancel()

    # Offers

    async def _keep_offering(self, outlines: Mapping[str, peis.Outline]) -> None:
        await self._greeted.wait()
        self._stale |= dict.fromkeys(filter(self._is_wanted, outlines))
        await self._offer_stale(outlines)
        self.session.send(Listed())
        while True:
            await self._stirred.wait()
            self._stirred.clear()
            await self._offer_stale(outlines)

    async def _offer_stale(self, outlines: Mapping[str, peis.Outline]) -> None:
        while self._stale:
            stale, self._stale = self._stale, {}
            for count, name in enumerate(stale, 1):
                if not count % _PER_TURN:
                    await asyncio.sleep(0)
                await self.session.room()
                self._offer(name, outlines.get(name))

    def _offer(self, name: str, outline: peis.Outline | None) -> None:
        keys = self._listing.keys(name, outline) if outline else []
        share = Share(name, outline, keys, self.role) if outline and keys else None
        if share is None or share.is_empty:
            if name in self._shares:
                self.session.send(Offer(name, None))
                self._drop(name)
            return
        self._shares[name] = share
        self._end_forbidden(share)
        if (offer := self._describe(share)) != self._offers.get(name):
            self._offers[name] = offer
            self.session.send(offer)

    def _end_forbidden(self, share: Share) -> None:
        """A component may come back with other types, as when a plug is retyped, and a site need not let go."""
        for key in [key for name, key in self._wishes if name == share.name and not share.may_wish(key)]:
            self._wish(Wish(share.name, key))
        if (usage := self._usages.get(share.name)) and usage.wanted.job and share.lacks_to_start:
            self._use(Use(share.name, 0))

    def _describe(self, share: Share) -> Offer:
        outline, usage = share.shown(), self._usages.get(share.name) or _Usage(Use(share.name, 0))
        is_up = outline.state in ("running", "done")
        lacking = share.lacks_to_start if outline.needs_task else ""
        if lacking:  # it can still be read while it runs for others
            outline = replace(outline, needs_task=False, is_exclusive=False)

        def out(reason: str) -> Offer:
            return Offer(share.name, replace(outline, state="waiting", is_out=True, reason=reason))

        if outline.is_out or outline.state == "stopped" or not (is_up or outline.needs_task or lacking):
            return out(self._told("it is not working at its site", outline.reason))
        if lacking and not is_up:
            return out(f"it runs only for a task, and {lacking}")
        if usage.setback and usage.setback.state == "waiting":
            return out(self._told("its site cannot run it now", usage.setback.reason))
        if usage.setback:
            reason = self._told("it failed at its site", usage.setback.reason)
            return Offer(share.name, replace(outline, state="failed", reason=reason))
        if outline.needs_task and not (is_up and usage.started and self._task_name(share.name) in share.outline.tasks):
            return Offer(share.name, replace(outline, state="idle", reason=""))
        return Offer(share.name, replace(outline, reason=""), usage.started)

    def _told(self, what: str, why: str) -> str:
        return f"{what}: {why}"[:2000] if self._explains and why else what

    def _drop(self, name: str) -> None:
        for key in [key for each, key in self._wishes if each == name]:
            self._wish(Wish(name, key))
        self._read(name, frozenset())
        self._use(Use(name, 0))
        del self._shares[name]
        self._offers.pop(name, None)

    # What the other site wants

    def _read(self, name: str, patterns: frozenset[str]) -> None:
        feed = self._feeds.pop(name, None) or Feed(
            self._me, self.session, name, functools.partial(self._may_read, name)
        )
        self._subscriptions += len(patterns) - len(feed.patterns)
        self._feeds[name] = feed
        if self._subscriptions > _SUBSCRIPTIONS and patterns:
            raise Broken(f"it reads more than {_SUBSCRIPTIONS:,} patterns")
        feed.follow(patterns)
        if not patterns:
            del self._feeds[name]

    def _may_read(self, name: str, key: str) -> bool:
        return name in self._shares and self._shares[name].may_read(key)

    def _task_name(self, name: str) -> str:
        return f"{self.session.site} uses {name}"

    def _use(self, use: Use) -> None:
        share, usage = self._shares[use.name], self._usages.setdefault(use.name, _Usage(use))
        usage.wanted, usage.started = use, 0
        if usage.setback:
            return
        if usage.task and not usage.task.cancelling():
            usage.task.cancel()
        if use.job and self._agent and not share.lacks_to_start:
            usage.task = self._spawn(self._work(self._agent, share, use, usage))
        self.note(use.name)

    async def _work(self, agent: peis.Member, share: Share, use: Use, usage: _Usage) -> None:
        def started() -> None:
            usage.started = use.job
            self.note(use.name)

        began = self._me.now()
        async with usage.turn:  # the last job's task is removed first
            usage.setback = await job.work(agent, self._task_name(use.name), share, use, started)
        usage.started, usage.setbacks = 0, usage.setbacks + 1 if self._me.now() < began + _RESTS[-1] else 1
        self.note(use.name)
        await asyncio.sleep(_RESTS[min(usage.setbacks, len(_RESTS)) - 1])
        usage.setback = usage.task = None
        if use.name in self._shares:
            self._use(usage.wanted)

    def _wish(self, wish: Wish) -> None:
        agent, share, address = self._agent, self._shares[wish.name], f"{wish.name}/{wish.key}"
        if not wish.serial:
            if agent and (watching := self._wishes.pop((wish.name, wish.key), None)):
                watching.cancel()
                agent.delete(f"@wish/{address}")
            return
        if not (agent and share.may_wish(wish.key)):
            return  # it was not offered as writable
        port = share.ports[wish.key]
        value, safe = peis.unpack(wish.value), peis.unpack(wish.safe)
        if not (self._fits(port.type, value) and self._fits(port.type, safe)):
            self.session.send(Unmet(wish.name, wish.key, "ignored"))
            return
        serial = f"{agent.incarnation}.{wish.serial}"
        agent.put(f"@wish/{address}", {"serial": serial, "value": value, "safe": safe, "is_released": wish.is_released})
        if (wish.name, wish.key) not in self._wishes:
            self._wishes[wish.name, wish.key] = self._spawn(self._watch_command(agent, wish.name, wish.key))

    def _fits(self, type: str, value: Any) -> bool:
        try:
            if value is not None:
                self._bridge.ontology.check_value(type, value)
            msgpack.encode(value)  # which takes no array
        except (peis.Invalid, TypeError):
            return False
        return True

    async def _watch_command(self, agent: peis.Member, name: str, key: str) -> None:
        told = None
        async with self._me.view(f"{name}/@commanded/{key}", f"{name}@proxy/@commanded/{key}") as commanded:
            async for _ in commanded:
                now: dict[str, Any] = next(iter(commanded.values()), {})
                why = _UNMET.get(now["unmet"]["kind"], "ignored") if now.get("unmet") else None
                why = "held" if now.get("holder") not in (None, "", agent.name) else why
                if why != told:
                    self.session.send(Unmet(name, key, told := why))

    def _ask(self, ask: Ask) -> None:
        share = self._shares.get(ask.name)
        refusal = "" if share and (ask.key is None or share.is_listed(ask.key)) else "it is not exported"
        if len(self._calls) >= _CALLS or ask.id in self._calls:
            refusal = f"its site is already serving {_CALLS} requests of this one"
        if refusal or share is None:
            self.session.send(Reply(ask.id, "refused", detail=refusal))
            return
        self._calls[ask.id] = self._spawn(self._answer(ask, share))
        self._calls[ask.id].add_done_callback(lambda _: self._calls.pop(ask.id))

    async def _answer(self, ask: Ask, share: Share) -> None:
        if (timeout := ask.deadline - self._me.now()) <= 0:
            self.session.send(Reply(ask.id, "timeout", detail="it arrived after its deadline and never started"))
            return
        try:
            reply = Reply(ask.id, "done", peis.pack(await self._carry_out(ask, share, timeout)))
        except peis.Error as error:
            outcome = next((each for each, kind in messages.ERRORS.items() if type(error) is kind), None)
            lacking = share.lacks(ask.key, ask.is_set) if ask.key and outcome == "refused" else ""
            detail = lacking or ((error.detail or str(error)) if self._explains else _WITHHELD)
            reply = Reply(ask.id, outcome or "refused", detail=detail[:2000])
        self.session.send(reply)

    async def _carry_out(self, ask: Ask, share: Share, timeout: float) -> Any:
        if ask.key is None:
            known = await self._me.call(f"{ask.name}/@describe", timeout=timeout)
            return {
                part: {key: each for key, each in known[part].items() if not share.lacks(key, part == "writable")}
                for part in ("actions", "writable")
            } | {"settings": {}}
        # The agent holds this site's commands and bookings, which not everyone there may use.
        caller = self._agent if self._agent and ask.is_entitled else self._me
        address, value = f"{ask.name}/{ask.key}", peis.unpack(ask.value)
        with peis.on_behalf_of(peis.Caller(f"site {self.session.site}", self.role or _NO_ROLE), as_agent=True):
            if ask.is_set:
                return await caller.set(address, value, if_seq=ask.if_seq, timeout=timeout)
            progress = functools.partial(self._report, ask.id) if ask.wants_progress else None
            return await caller.call(address, value, timeout=timeout, progress=progress)

    def _report(self, id: int, value: Any) -> None:
        self.session.send(Progress(id, peis.pack(value)))
