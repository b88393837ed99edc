"""A named owner of tuples: the object that `peis.join` yields."""

import asyncio
import functools
import inspect
import logging
import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, TypeVar, overload

from peis.errors import Conflict, Error, Invalid, NameTaken, Refused, Timeout, suggest
from peis.reasons import Reason
from peis.runtime.member.calls import Sender, Server, request
from peis.runtime.member.linked import linked_values
from peis.runtime.member.lockstep import Lockstep, Rest
from peis.runtime.member.node import Node
from peis.runtime.member.rules import RuleBook
from peis.runtime.member.saving import Saving
from peis.runtime.member.subscription import Arrivals, Causes, Subscription, Tuple, age_given
from peis.runtime.member.tasks import Tasks
from peis.runtime.member.trail import Trail
from peis.runtime.member.view import View
from peis.runtime.remote.demand import Demand
from peis.runtime.rights.book import OwnOutputs, Roles
from peis.runtime.rights.caller import caller
from peis.runtime.rights.requests import may_see_settings
from peis.runtime.system import (
    ASSIGN,
    COMMAND,
    DESCRIBE,
    EMITS,
    FUNCTIONALITY,
    LINK,
    MEMBER,
    PACER,
    PING,
    PROXY,
    REST,
    UNSAVED,
    Advert,
    Assignment,
    Interface,
    Presence,
)
from peis.runtime.typed import Parameters, convert, schema_of
from peis.space import loans, values
from peis.space.address import check_address
from peis.space.slot import Slot
from peis.space.wire import STEADY

T = TypeVar("T")

_EMITS_PER_TURN = 350  # small ones still fit one batch


class Member:
    """One name in an ecology, with the tuples that it owns. `peis.join` yields one, and a component has one as `me`."""

    def __init__(self, node: Node, name: str, saves_as: str, evicted: Callable[[], None]) -> None:
        self.name = name
        self._serves = [f"@{name.removesuffix(PROXY)}"]  # itself, for the devices that it commands, and then its tasks
        self.rounds: dict[str, str] = {}
        """A mark for each task that it serves. One changes when its task starts or takes its next step."""
        self.tasks = Tasks(self)
        """Starts, stops and awaits tasks."""
        self.ecology = node.space.ecology
        self.node = node
        self._store = node.space.store
        self.trail = Trail(self)
        self.sender = Sender(node, name.removesuffix(PROXY), self.trail)
        self.server = Server(node, name, self.trail)
        self.subscriptions: set[Subscription] = set()
        # What a replay in lockstep waits for, beside those: its inputs' readers, and whatever says that it is at work.
        self.arrivals: set[Arrivals] = set()
        self.work: list[Callable[[], object]] = []
        self.saving = Saving(node.disk, saves_as, self._note_unsaved)
        self._until_yield = _EMITS_PER_TURN
        self._links: dict[str, str] = {}
        self._writable: dict[str, Any] = {}
        self.commands: set[str] = set()  # the writable keys whose `set` runs code
        self.shown_settings: Callable[[], dict[str, Any]] = dict
        self.made_writable: Callable[[str, bool], None] = lambda *_: None
        self._gone: Error | None = None

        def lose_name() -> None:
            self._gone = NameTaken(f'the name "{name}" is taken in the ecology "{self.ecology}"')
            evicted()

        self.owner = node.space.add_owner(name, self.server.serve, lose_name)
        self.owner.note = self.trail.note
        self.serve(ASSIGN, self._take_links)
        self.serve(DESCRIBE, self._describe)
        self.serve(PING, self._ping)
        self.serve(REST, self._rest)
        node.members[self] = None

    @property
    def incarnation(self) -> int:
        return self.owner.incarnation

    @property
    def present(self) -> bool:
        return self._gone is None

    def now(self) -> float:
        """Return the seconds on the clock that ages and timeouts go by. It never steps, and runs on during sleep."""
        return self.node.now()

    @functools.cached_property
    def rules(self) -> RuleBook:
        """The rules that are in force."""
        return RuleBook(self)

    @property
    def roles(self) -> Roles:
        """The roles that the file defines."""
        return self.node.shared(Roles)

    # Our own tuples

    def put(
        self,
        key: str,
        value: Any,
        *,
        ttl: float | None = None,
        age: float = 0,
        cause: Causes = None,
        steady: bool = False,
    ) -> None:
        """Set our own state, which is deleted after `ttl` unless put again.

        It is `age` seconds old already, or as old as the oldest `cause`: the tuple or tuples that it was made from.
        A `steady` value does not age: use it for a source that reports each change, and says when it is lost.
        """
        if ttl is not None and not (isinstance(ttl, int | float) and 0 < ttl < math.inf):
            raise Invalid(f"ttl must be a positive number of seconds, not {ttl!r}")
        payload = values.encode(value)
        node, stamp = self.node, self.node.replay_time
        if age or cause is not None:
            stamp = self._stamp(age, cause)
        elif steady:
            stamp = node.data_now() + STEADY
        self._store.put(self.owner.slots.get(key) or self._slot(key), payload, ttl, node.now(), stamp)
        node.poke()

    def delete(self, key: str) -> None:
        """Delete our own state, and its saved copy if it has one. A key that carried events is freed too."""
        self.withdraw(key)
        self.end_events(key)
        if key in self.saving.copies:
            self.saving.keep(key, None)

    async def save(self, key: str, value: Any) -> None:
        """Set our own state so that it outlives the process. It returns once the value is on disk."""
        self._check_present()
        check_address(f"{self.name}/{key}")
        payload = values.encode(value)
        await self.saving.check_unread(key)
        if await self.saving.write(key, payload):  # unless it was changed meanwhile
            self._store.put(self._slot(key), payload, None, self.node.now(), self.node.replay_time)
            self.node.poke()

    async def emit(self, key: str, value: Any = None, *, age: float = 0, cause: Causes = None) -> None:
        """Send an event, as old as `put` would make it. Waits for readers that are behind, while they make progress."""
        payload = values.encode(value)
        node = self.node
        stamp = self._stamp(age, cause) if age or cause is not None else node.replay_time
        slot = self.owner.slots.get(key) or self._slot(key)
        if slot.count == slot.count_at_deletion:
            self.put(f"{EMITS}/{key}", True)  # so that a linked input can tell a quiet source from none
        now = node.now
        while not self._store.emit(slot, payload, now(), stamp):
            await node.until(functools.partial(self._may_emit, slot))
            slot = self._slot(key)
        if node.poked:  # as `hurry` would, in a burst
            node.lone = 0
        else:
            node.hurry()
        self._until_yield -= 1
        if not self._until_yield:
            self._until_yield = _EMITS_PER_TURN
            await asyncio.sleep(0)  # a tight loop must not starve heartbeats and readers

    def lend(self, shape: loans.Shape, dtype: Any, fill: loans.Fill) -> Any:
        """Make a numpy array that is sent with no copy, in any value. Any thread may call this.

        `fill` is called with the array, must write all of it, and may not keep it. It is then returned read-only.
        """
        return loans.lend(shape, dtype, fill, self.incarnation)

    def is_read(self, key: str) -> bool:
        """Tell whether anyone reads one of our keys, or did in the last 5 s. The history does not count."""
        return self.node.shared(Demand).covers(self.name, key)

    # Others' tuples

    def input(self, key: str) -> AsyncGenerator[Tuple, None]:
        """Yield the values of whatever is linked to an input that the ecology file declares for this program."""
        return linked_values(self, key)

    def command(self, key: str, value: Any) -> None:
        """Wish for a value on a command that the ecology file declares for this program, as `Command.set` does."""
        self.put(f"{COMMAND}/{key}", value)

    def subscribe(self, pattern: str, *, lossy: bool = False, every_change: bool = False) -> Subscription:
        """Follow a pattern. A lossy subscriber never holds an emitter up.

        With `every_change`, a subscriber that is behind on state gets each value in turn, and not only the newest.
        """
        self._check_present()
        return Subscription(self.node, self.name, pattern, lossy, self.subscriptions, every_change)

    @overload
    def view(self, *patterns: str, events: bool = False) -> View[Any]: ...

    @overload
    def view(self, *patterns: str, type: type[T], events: bool = False) -> View[T]: ...

    def view(self, *patterns: str, type: Any = Any, events: bool = False) -> View[Any]:
        """Keep the latest values that match some patterns, as a dict by address. Enter it with `async with`.

        With `type`, values are converted to it, and one that does not fit is left out. With `events`, the last event
        at an address counts as its value.
        """
        return View(functools.partial(self.subscribe, lossy=True), patterns, type, events)

    async def get(self, address: str, *, timeout: float | None = None) -> Tuple:
        """Return a tuple's state, waiting for it to exist."""
        check_address(address)
        owner, holders = address.partition("/")[0], self.node.space.directory.holders
        started = self.node.now()
        async with self.subscribe(address, lossy=True) as updates:
            try:
                async with asyncio.timeout(None if timeout is None else started + timeout - self.node.now()):
                    async for update in updates:
                        if update.is_state:
                            return update
            except TimeoutError:
                absent = f': nobody is named "{owner}" in the ecology "{self.ecology}".'
                hint = "" if owner in holders else absent + suggest(owner, holders)
                raise Timeout(f"{address} did not appear within {timeout:g} s{hint}") from None
        raise self._gone or Error("the subscription was closed")

    async def find(self, pattern: str) -> list[Tuple]:
        """Return the state that matches a pattern now, sorted by address."""
        async with self.subscribe(pattern, lossy=True) as updates:
            found = [update for update in iter(updates.take, None) if update.is_state]
        return sorted(found, key=lambda update: update.address)

    async def set(
        self, address: str, value: Any, *, if_seq: int | None = None, timeout: float = 10, force: bool = False
    ) -> int:
        """Ask an owner to change a writable tuple, and return its new `seq`."""
        self._check_present()
        seq: int = await request(self.sender, address, value, timeout, self._claims(force), is_set=True, if_seq=if_seq)
        return seq

    async def call(
        self,
        address: str,
        arguments: Any = None,
        *,
        timeout: float = 10,
        force: bool = False,
        progress: Callable[[Any], object] | None = None,
    ) -> Any:
        """Run an action and return its reply. Cancelling the caller cancels the action.

        `progress` is called with each value that the action gives to `peis.progress`. It may be async.
        """
        self._check_present()
        return await request(self.sender, address, arguments, timeout, self._claims(force), progress=progress)

    # What others may ask of us

    def serve(self, key: str, function: Callable[..., Any]) -> None:
        """Offer a function as an action. Its annotations check the caller's arguments."""
        check_address(f"{self.name}/{key}")
        self.server.actions[key] = function, Parameters(function)

    def allow_set(
        self,
        key: str,
        type: Any = Any,
        accept: Callable[[Any], Any] | None = None,
        *,
        store: bool = True,
        saved: bool = False,
        alias: bool = False,
        confirm: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Let others `set` a key. `accept` sees each value first, and may raise `Refused`.

        Without `store` the tuple is left to its owner, such as a driver that puts only what its device reports.
        With `saved`, what is set outlives the process. An `alias` is a second way to switch what another key does, so
        it is never commanded, and is refused while a commander holds any key. A `set` returns only after `confirm`,
        which waits for a device to obey. It holds up no later command.
        """
        check_address(f"{self.name}/{key}")
        one_at_a_time = asyncio.Lock()

        async def setter(value: Any, if_seq: int | None) -> int:
            try:
                value = convert(value, type, "it")
            except Invalid as error:
                raise Refused(str(error)) from None
            async with one_at_a_time:
                slot = self.owner.slots.get(key)
                if if_seq is not None and not (slot and slot.state and slot.state.seq == if_seq):
                    raise Conflict(f"it has changed since seq {if_seq}")
                if accept and inspect.isawaitable(accepting := accept(value)):
                    await accepting
                if store and saved:
                    self.keep(key, value)
                elif store:
                    self.put(key, value)
                seq = self.owner.seq
            if saved:
                await self.saving.confirm()
            return seq

        self.server.setters[key] = setter
        if confirm:
            self.server.confirmers[key] = confirm
        self._writable[key] = type
        if accept:
            self.commands.add(key)
        self.made_writable(key, alias)

    # For the runtime

    def advertise(self, advert: Advert) -> None:
        self.put(FUNCTIONALITY, advert)
        if self.node.warden:
            self.node.warden.review_own(self.name)

    def speak_for(self, who: str) -> None:
        # For our own tools: the audit then names a person, and not this member.
        self.sender = self.sender._replace(who=who)

    def keep(self, key: str, value: Any) -> None:
        """Set our own state now, and save it as soon as the disk lets us."""
        self.put(key, value)
        self.saving.keep(key, values.encode(value))

    def withdraw(self, key: str) -> None:
        """Delete our own state, and leave its saved copy."""
        self._check_present()
        if slot := self.owner.slots.get(key):
            self._store.delete(slot, self.node.now())
            self.node.poke()

    def end_events(self, key: str) -> None:
        if slot := self.owner.slots.get(key):
            self._store.end_events(slot)
            self.withdraw(f"{EMITS}/{key}")
            self.node.poke()

    def restore(self, key: str) -> None:
        """Set our own state to its saved copy, if it has one."""
        if payload := self.saving.copies.get(key):
            self._store.put(self._slot(key), payload, None, self.node.now())
            self.node.poke()

    async def read(self, pattern: str, type: type[T]) -> View[T]:
        """Return a view as it is now."""
        async with self.view(pattern, type=type) as view:
            return view

    async def unsaved(self, owner: str) -> Reason | None:
        """Return why an owner's last changes are not on its disk, if they aren't."""
        return (await self.read(f"{owner}/{UNSAVED}", Reason)).by_owner().get(owner)

    def work_for(self, assignment: Assignment, booked: bool) -> None:
        self._serves, self.rounds = [self._serves[0], *assignment.tasks], assignment.rounds
        self.server.booked_by = assignment.tasks if booked else []

    async def arrive(self, presence: Presence) -> None:
        if PACER in self.node.space.directory.holders:
            await self.node.shared(Lockstep).follow()
        error = await self.saving.load()
        await self.node.take_turn()
        if error and presence.listed:
            logging.getLogger(self.name).warning("starting without anything that it saved: %s", error)
        for key in self.saving.copies:
            self.restore(key)
        self.device = presence.device
        self.put(MEMBER, presence)
        self.server.open.set()

    async def leave(self) -> None:
        try:
            await self.server.close()
            self.trail.flush()
            for subscription in list(self.subscriptions):
                subscription.close()
            await self.saving.close()
            await self.node.settle()
        finally:
            self._gone = self._gone or Error(f'"{self.name}" has left the ecology')
            self.node.members.pop(self, None)
            self.node.space.remove_owner(self.owner)
            self.node.poke()

    def _ping(self) -> None:
        pass  # a method, as those have their signatures read only once

    def _claims(self, force: bool) -> list[str] | None:
        return None if force else self._serves + self.tasks.held

    def _note_unsaved(self, problem: Reason | None) -> None:
        if self.present and problem:
            self.put(UNSAVED, problem)
        elif self.present:
            self.delete(UNSAVED)

    def _stamp(self, age: float, cause: Causes) -> float:
        now = self.node.data_now()
        return now - age_given(age, cause, now)

    async def _rest(self, within: float, ignored: list[str]) -> Rest:
        return await self.node.shared(Lockstep).rest(within, ignored)

    def _may_emit(self, slot: Slot) -> bool:
        return not self._store.must_wait(slot, self.node.now())

    def _describe(self) -> Interface:
        actions = {key: each.schema() for key, (_, each) in self.server.actions.items() if not key.startswith("@")}
        writable = {key: schema_of(type) for key, type in self._writable.items() if not key.startswith("@")}
        if (asker := caller()) and asker.role:
            outputs, keys = self.node.shared(OwnOutputs).of(self.name), [*actions, *writable, *self.owner.slots]
            if not may_see_settings(asker.role, self.name, outputs, keys):
                return Interface(actions, writable, {})
        return Interface(actions, writable, self.shown_settings())

    def _take_links(self, assignment: Assignment) -> None:
        for key in self._links.keys() - assignment.links.keys():
            self.delete(f"{LINK}/{key}")
        for key, source in assignment.links.items() - self._links.items():
            self.put(f"{LINK}/{key}", source)
        self._links = assignment.links
        self.work_for(assignment, assignment.booked)

    def _check_present(self) -> None:
        if self._gone:
            raise self._gone.with_traceback(None)

    def _slot(self, key: str) -> Slot:
        self._check_present()
        if not isinstance(key, str):
            raise Invalid(f"a key must be text, not {key!r}")
        return self._store.slot(self.owner, key)
