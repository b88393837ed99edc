"""What this site takes from one other: a stand-in for each component, through one session after another."""

import asyncio
import contextvars
import itertools
from collections import OrderedDict
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

from msgspec import msgpack
from msgspec.structs import replace

import peis
from peis_devices.site import messages
from peis_devices.site.messages import Ask, Cancel, Hello, Listed, Offer, Progress, Read, Reply, Unmet, Update, Use
from peis_devices.site.sessions import Session, Sessions
from peis_devices.site.stream import Broken

_LAST_WORD = 0.3  # seconds past a deadline in which the other site may still say how a request ended
_RETRY = 1.0
_KEYS = 10_000  # of one component
_OUTLINE_BYTES = 256 << 10
_VARIABLES = 2  # of one component, as each multiplies what the configurator has to consider


class Importer:
    def __init__(
        self, bridge: peis.Component, site: str, patterns: list[str], added_cost: float, changed: Callable[[], None]
    ) -> None:
        self.bridge, self.site, self.added_cost = bridge, site, added_cost
        self.session: Session | None = None
        self.problem = "connecting"
        self.joining = asyncio.Semaphore(16)
        self._patterns, self._is_wanted, self._changed = patterns, messages.matcher(patterns), changed
        self._imports: dict[str, _Import] = {}
        self._offered: set[str] = set()
        self._unsettled: set[_Import] = set()
        self._is_tried = False
        self._ids = itertools.count()
        self._asked: dict[int, tuple[asyncio.Future[Reply], Callable[[Any], None]]] = {}

    @property
    def is_settled(self) -> bool:
        """Tell whether all the stand-ins have joined that there will be for now."""
        return self._is_tried and not self._unsettled

    def summary(self) -> dict[str, Any]:
        missing = [each for each in self._patterns if not self.problem and not self._has(each)]
        return {"up": not self.problem, "problem": self.problem, "components": len(self._offered), "missing": missing}

    def _has(self, pattern: str) -> bool:
        return pattern in self._offered or ("*" in pattern and any(map(messages.matcher([pattern]), self._offered)))

    def note_settled(self, each: "_Import", is_settled: bool) -> None:
        (self._unsettled.discard if is_settled else self._unsettled.add)(each)
        if len(self._unsettled) <= 1:
            self._changed()

    async def run(self, sessions: Sessions, why_offline: Callable[[], str]) -> None:
        async with asyncio.TaskGroup() as self._group:
            while True:
                self.session = session = sessions.open(self.site)
                session.handle = self._handle
                session.send(Hello(self._patterns))
                try:
                    await session.ended.wait()
                finally:
                    self.session = None
                    for reply, _ in self._asked.values():
                        if not reply.done():
                            reply.set_result(Reply(0, "unknown", detail=f"the link to {self.site} was lost"))
                self._offered.clear()
                self._note_problem(_printable(why_offline() or session.problem))
                for each in self._imports.values():
                    each.lose(f"the link to {self.site} is down: {self.problem}")
                await asyncio.sleep(_RETRY)

    def _note_problem(self, problem: str) -> None:
        if problem and problem != self.problem:
            self.bridge.log.warning("the link to %s is down: %s", self.site, problem)
        elif self.problem and not problem:
            self.bridge.log.info("%s offers %d components", self.site, len(self._offered))
        self.problem, self._is_tried = problem, True
        self._changed()

    def _handle(self, message: messages.ToImporter) -> None:
        match message:
            case Update() if each := self._imports.get(message.name):
                each.update(message)
            case Unmet(name, key, why) if (each := self._imports.get(name)) and each.stand_in:
                each.stand_in.note_unmet(key, why)
            case Offer(name, None):
                self._withdraw(name)
            case Offer():
                self._take(message)
            case Listed():
                for name in self._imports.keys() - self._offered:
                    self._withdraw(name)
                self._note_problem("")
            case Progress(id, value) if id in self._asked:
                self._asked[id][1](peis.unpack(value))
            case Reply(id) if id in self._asked and not self._asked[id][0].done():
                self._asked[id][0].set_result(message)

    def _take(self, offer: Offer) -> None:
        name = offer.name
        if not self._is_wanted(name):
            raise Broken("it offered what was not asked for")
        if name not in self._imports:
            if len(self._imports) >= messages.IMPORTS:
                raise Broken(f"it offers more than {messages.IMPORTS:,} components. List fewer under `import`.")
            self._imports[name] = each = _Import(self, name)
            self.note_settled(each, False)
            each.task = self._group.create_task(each.run())
            each.task.add_done_callback(lambda _: self.note_settled(each, True))
        self._imports[name].take(offer)
        if name not in self._offered:
            self._offered.add(name)
            self._changed()

    def _withdraw(self, name: str) -> None:
        if each := self._imports.pop(name, None):
            each.stand_in = None
            each.task.cancel()
            self._offered.discard(name)
            self._changed()

    async def ask(self, name: str, request: peis.Request, if_seq: int | None) -> Any:
        session, now = self.session, self.bridge.me.now()
        if not session or name not in self._offered:
            raise peis.Refused(f"the link to {self.site} is down: {self.problem}")
        id, deadline = next(self._ids), session.stream.their_deadline(request.deadline, now)
        key = None if request.key == "@describe" else request.key
        if key and not messages.is_valid(key, messages.Key):
            raise peis.Refused("it is not exported")
        options = request.is_set, if_seq, request.is_entitled, request.wants_progress
        session.send(Ask(id, name, key, peis.pack(request.value), min(deadline, 1e14), *options))
        answer: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        context = contextvars.copy_context()  # in which `progress` knows the caller
        self._asked[id] = answer, lambda report: context.run(peis.progress, report)
        try:
            async with asyncio.timeout(request.deadline + _LAST_WORD - now):
                reply = await answer
        except TimeoutError:
            raise peis.OutcomeUnknown(f"no answer came from {self.site} in time") from None
        finally:
            del self._asked[id]
            if answer.cancelled():
                session.send(Cancel(id))
        if reply.outcome != "done":
            raise messages.ERRORS[reply.outcome](_printable(reply.detail))
        try:
            return peis.unpack(reply.value)
        except peis.Invalid as error:
            raise peis.Failed(f"it ran, but {error}") from None


class _Import:
    """One component. Its stand-in leaves whenever the component is lost, so that readers see that, and joins again."""

    task: asyncio.Task[None]

    def __init__(self, importer: Importer, name: str) -> None:
        self.stand_in: peis.StandIn | None = None
        self._importer, self._name, self._own_name = importer, name, f"{importer.site}.{name}"
        self._outline, self._job = peis.Outline(), 0
        self._is_offered = False
        self._lost = asyncio.Event()
        self._told: dict[str, Any] = {}  # the last message on each matter
        self._seqs: dict[str, int] = {}
        self._counts: OrderedDict[str, tuple[int, int]] = OrderedDict()  # the incarnation, and the events so far
        self._complaint = ""

    def take(self, offer: Offer) -> None:
        assert offer.outline
        importer, given = self._importer, offer.outline
        outputs = tuple(replace(port, properties=port.properties | {"site": importer.site}) for port in given.outputs)
        variables = {value for port in outputs for value in port.properties.values() if value.startswith("<")}
        if len(variables) > _VARIABLES or len(msgpack.encode(given)) > _OUTLINE_BYTES:
            given, outputs = peis.Outline(is_out=True, reason="it has too many variables or outputs to be imported"), ()
        if not all(messages.is_valid(port.key, messages.Key) for port in outputs):
            raise Broken("it offered a system tuple")
        if self._outline.life and given.life != self._outline.life:
            self._leave()
        self._outline = replace(
            given,
            outputs=outputs,
            types=importer.bridge.ontology.unknown(given.types),
            cost=min(given.cost + importer.added_cost, 1e9),
            reason=_printable(given.reason) or f"it cannot be had at {importer.site}",
        )
        self._job, self._is_offered = offer.job, True
        if self.stand_in:
            self.stand_in.show(self._outline, self._job)

    def lose(self, problem: str) -> None:
        if self._is_offered:
            self._leave()
        self._is_offered = False
        self._outline = replace(self._outline, life=0, is_out=True, reason=problem, present={})
        if self.stand_in:
            self.stand_in.show(self._outline)

    def _leave(self) -> None:
        if self.stand_in:
            self._importer.note_settled(self, False)
            self._send_news({matter: _UNDONE[type(last)](last) for matter, last in self._told.items()})
            self.stand_in = None
            self._lost.set()

    async def run(self) -> None:
        importer = self._importer
        while True:
            try:
                async with AsyncExitStack() as stack:
                    async with importer.joining:
                        joining = peis.stand_in(importer.bridge, self._own_name, self._ask, self._tell)
                        self.stand_in = await stack.enter_async_context(joining)
                    self._lost.clear()
                    self._told, self._seqs = {}, {}
                    self.stand_in.show(self._outline, self._job)
                    importer.note_settled(self, True)
                    await self._lost.wait()
            except peis.Error as error:
                self._leave()
                self._complain(f"cannot import {self._own_name}: {error}")
                importer.note_settled(self, True)
                await asyncio.sleep(_RETRY)

    def _complain(self, complaint: str) -> None:
        if not self._complaint:
            self._importer.bridge.log.warning("%s", _printable(complaint))
        self._complaint = complaint

    async def _ask(self, request: peis.Request) -> Any:
        if_seq = self._seqs.get(request.key, 0) if request.is_conditional else None
        return await self._importer.ask(self._name, request, if_seq)

    def _tell(self) -> None:
        """Tell the other site what is wanted now."""
        stand_in, name = self.stand_in, self._name
        if not (stand_in and self._is_offered):
            return
        reads = stand_in.reads if len(stand_in.reads) <= messages.PATTERNS else frozenset({"**"})
        wanted = {matter: _UNDONE[type(last)](last) for matter, last in self._told.items()}
        # In this order, so that an event finds its reader, and a device is there to be commanded.
        if reads := frozenset(each for each in reads if len(each) <= messages.KEY_LENGTH):
            wanted["@read"] = Read(name, reads)
        else:
            self._counts.clear()
        if stand_in.job:
            wanted["@use"] = Use(name, *stand_in.job)
        for key, wish in stand_in.wishes.items():
            value, safe = peis.pack(wish.value), peis.pack(wish.safe)
            wanted[key] = messages.Wish(name, key, wish.serial, value, safe, wish.is_released)
        self._send_news(wanted)

    def _send_news(self, wanted: dict[str, Any]) -> None:
        for matter, message in wanted.items():
            if self._importer.session and message != self._told.get(matter):
                self._told[matter] = message
                try:
                    self._importer.session.send(message)
                except peis.TooLarge as error:
                    self._complain(f"cannot command {self._own_name}/{matter}: {error}")

    def update(self, update: Update) -> None:
        stand_in, session, key = self.stand_in, self._importer.session, update.key
        if not (stand_in and session):
            return
        is_new = key not in self._seqs and key not in self._counts
        if is_new and len(self._seqs) + len(self._counts) > _KEYS and not self._free_quietest(stand_in):
            self._complain(f"ignoring keys of {self._own_name} beyond the first {_KEYS:,}")
            return
        age = min(session.stream.age(update.stamp, self._importer.bridge.me.now()), 1e9)
        try:
            if update.kind in ("event", "missed"):
                self._count(stand_in, update)
            if update.kind == "event":
                stand_in.emit(key, peis.unpack(update.value), age=age)
            elif update.kind == "deleted":
                self._seqs.pop(key, None)
                stand_in.delete(key)
            elif update.kind != "missed":
                self._seqs[key] = update.number
                stand_in.put(key, peis.unpack(update.value), age=age, steady=update.kind == "steady")
        except peis.Error as error:
            self._complain(f"ignoring a value of {self._own_name}/{key}: {error}")
            with suppress(peis.Error):
                stand_in.miss(key, 1) if update.kind == "event" else stand_in.delete(key)

    def _free_quietest(self, stand_in: peis.StandIn) -> bool:
        """No message says that a key of events was deleted, so the one that was heard longest ago makes room."""
        if not self._counts:
            return False
        key = self._counts.popitem(last=False)[0]
        if key not in self._seqs:
            with suppress(peis.Error):
                stand_in.delete(key)
        return True

    def _count(self, stand_in: peis.StandIn, update: Update) -> None:
        """The owner's own count tells of events that were sent while there was no session."""
        incarnation, count = self._counts.pop(update.key, (None, 0))
        self._counts[update.key] = update.incarnation, update.number
        gap = update.number - count - (update.kind == "event")
        missed = gap if incarnation == update.incarnation else update.missed
        if missed > 0:
            stand_in.miss(update.key, min(missed, 1 << 30))


_UNDONE: dict[type, Callable[[Any], Any]] = {
    Read: lambda last: Read(last.name, frozenset()),
    Use: lambda last: Use(last.name, 0),
    messages.Wish: lambda last: messages.Wish(last.name, last.key),
}


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text[:2000])
