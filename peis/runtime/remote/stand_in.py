"""A member that takes the place of a component that runs in another ecology."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, Literal, NamedTuple

from peis.errors import Conflict, Error, Invalid, Refused
from peis.ontology.conditions import spell
from peis.ontology.functionality import Cost, Functionality, Port
from peis.reasons import Kind, because
from peis.runtime import system
from peis.runtime.commands.wishes import Wishes
from peis.runtime.component.component import Component
from peis.runtime.member.calls import Relayed, relayed
from peis.runtime.member.join import join
from peis.runtime.member.member import Member
from peis.runtime.remote.demand import Demand
from peis.runtime.remote.outlines import Outline
from peis.runtime.system import Advert, Assignment, Commanded, State, Status, Verb, Wish
from peis.runtime.typed import Parameters
from peis.space import values, wire

Unmet = Literal["held", "overridden", "unreachable", "ignored"]

_serials = itertools.count(1)


class Request(NamedTuple):
    """A `set` or a call for a `StandIn` to pass on."""

    key: str
    value: Any
    is_set: bool
    deadline: float  # by `me.now()`
    is_conditional: bool  # it may be set only if the last value that was put still stands
    is_entitled: bool  # it is from the component's commander or task, or is forced
    wants_progress: bool


class Job(NamedTuple):
    serial: int
    bound: dict[str, str]


class _AnyKey(dict[str, Any]):
    """Only the far end knows which keys there are."""

    def __init__(self, own: dict[str, Any], other: Any) -> None:
        super().__init__(own)
        self._other = other

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or not str(key).startswith("@")

    def __missing__(self, key: str) -> Any:
        return self._other


class StandIn:
    """Looks like a component to its ecology, and tells a bridge what is wanted of it. `peis.stand_in` yields one."""

    def __init__(
        self, parent: Component, me: Member, ask: Callable[[Request], Awaitable[Any]], changed: Callable[[], None]
    ) -> None:
        self.reads: frozenset[str] = frozenset()
        """The patterns of its keys that someone reads, or has read in the last 5 s."""
        self.job: Job | None = None
        """While a task needs it to run: a `serial` that changes for each new run, and its `bound` variables."""
        self.wishes: dict[str, Wish] = {}
        """For each output that a `Command` holds, the wish."""
        self._parent, self._me, self._ask, self._changed = parent, me, ask, changed
        self._outline, self._shown_job = Outline(), 0
        self._ports: dict[str, Port] = {}
        self._assignment = Assignment()
        self._holders: dict[str, str] = {}
        self._unmet: dict[str, Unmet | None] = {}
        self._advertised: Functionality | None = None
        self._published: dict[str, Any] = {}
        self._reviewing: asyncio.Handle | None = None
        self._demand, self._heard = me.node.shared(Demand), me.node.shared(Wishes)

        me.serve(system.ASSIGN, self._assign)
        me.serve(system.CONTROL, self._control)
        me.serve(system.DESCRIBE, self._relay)
        me.allow_set(system.COST, Cost)
        me.server.actions = _AnyKey(me.server.actions, (self._relay, Parameters(self._relay)))
        me.server.setters = _AnyKey(me.server.setters, self._relay_set)
        me.server.relays = True
        self._demand.listen(me.name, self._review_soon)
        self._heard.listen(me.name, self._review_soon)

    def show(self, outline: Outline, job: int = 0) -> None:
        """Take the component's outline. If it `needs_task`, its state counts only with the serial of the `job`."""
        for _, mistake in Functionality(outputs=outline.outputs).mistakes(None):
            raise Invalid(mistake)
        self._outline, self._shown_job = outline, job
        self._ports = {port.key: port for port in outline.outputs}
        self._review()

    def put(self, key: str, value: Any, *, age: float, steady: bool = False) -> None:
        """Show a state. For a `steady` one, `age` is how long it has stood. A wrong shape raises."""
        self._check(key, value)
        node, store = self._me.node, self._me.node.space.store
        stamp = node.now() - age + (wire.STEADY if steady else 0)
        store.put(store.slot(self._me.owner, key), values.encode(value), None, node.now(), stamp)
        node.poke()

    def delete(self, key: str) -> None:
        """Delete a state, or free a key that carried events."""
        self._check_key(key)
        self._me.withdraw(key)
        if key not in self._ports:
            self._me.end_events(key)
            self._publish(f"{system.EMITS}/{key}", None)

    def emit(self, key: str, value: Any, *, age: float) -> None:
        """Send an event. It never waits: if a reader is too far behind, the event counts as missed."""
        self._check(key, value)
        node, store = self._me.node, self._me.node.space.store
        if not store.emit(store.slot(self._me.owner, key), values.encode(value), node.now(), node.now() - age):
            self.miss(key, 1)
        if key not in self._ports:
            self._publish(f"{system.EMITS}/{key}", True)
        node.poke()

    def miss(self, key: str, events: int) -> None:
        """Tell readers of events that did not arrive."""
        self._check_key(key)
        node = self._me.node
        node.space.store.skip(node.space.store.slot(self._me.owner, key), events, node.now())
        node.poke()

    def note_unmet(self, key: str, why: Unmet | None) -> None:
        """Say why the device does not follow a wish, or with `None` that it does."""
        if key in self.wishes:
            self._unmet[key] = why
            self._review_soon()

    def _check_key(self, key: str) -> None:
        if "/@" in f"/{key}":
            raise Invalid(f'a stand-in cannot be given the system tuple "{key}"')

    def _check(self, key: str, value: Any) -> None:
        self._check_key(key)
        if key in self._ports and value is not None:
            self._parent.ontology.check_value(self._ports[key].type, value)

    # Requests

    async def _relay_set(self, value: Any, if_seq: int | None) -> int:
        key = relayed.get().address.partition("/")[2]
        slot = self._me.owner.slots.get(key)
        if if_seq is not None and not (slot and slot.state and slot.state.seq == if_seq):
            raise Conflict(f"it has changed since seq {if_seq}")
        await self._relay()
        slot = self._me.owner.slots.get(key)
        return slot.state.seq if slot and slot.state else self._me.owner.seq

    async def _relay(self, /, *_: Any, **named: Any) -> Any:
        asked = relayed.get()
        key = asked.address.partition("/")[2]
        if self._is_halted and key != system.DESCRIBE:
            raise Refused(str(because(Kind.STOPPED, name=self._me.name)))
        holders = [self._holders[key]] if asked.is_set and key in self._holders else self._holders.values()
        claims = [f"@{holder}" for holder in holders] or self._assignment.tasks
        is_entitled = asked.tasks is None or not {*asked.tasks}.isdisjoint(claims)
        if asked.is_set and key in self._holders and not is_entitled:
            raise Refused(f"{self._holders[key]} commands {asked.address}. Stop its task, or use force.")
        value, is_conditional = values.decode(asked.data, asked.buffers), asked.if_seq is not None
        request = Request(key, value, asked.is_set, asked.deadline, is_conditional, is_entitled, asked.wants_progress)
        try:
            return await self._ask(request)
        except Error as error:
            raise Relayed(error) from None

    async def _assign(self, assignment: Assignment, by: str = "") -> None:
        before, self._assignment = self._assignment, assignment
        self._me.work_for(assignment, booked=self._outline.is_exclusive)
        is_asked_again = self._state() == "done" and assignment.rounds.items() - before.rounds.items()
        if is_asked_again or assignment.bound != before.bound:
            self.job = None
        self._review()

    async def _control(self, verb: Verb) -> None:
        self.job = None if verb == "restart" else self.job
        if verb == "stop":
            self._me.keep(system.STOPPED, True)
        elif self._is_halted:
            self._me.delete(system.STOPPED)
        self._review()
        await self._me.saving.confirm()

    @property
    def _is_halted(self) -> bool:
        return system.STOPPED in self._me.owner.slots

    # What is wanted, and what is shown

    def _review_soon(self) -> None:
        self._reviewing = self._reviewing or self._me.node.loop.call_soon(self._review)

    def _review(self) -> None:
        self._reviewing = None
        if not self._me.present:
            return
        assignment, is_halted = self._assignment, self._is_halted
        self.reads = frozenset() if is_halted else self._demand.of(self._me.name)
        if is_halted or assignment.prepare or not (assignment.tasks and self._outline.needs_task):
            self.job = None
        elif not self.job:
            self.job = Job(next(_serials), assignment.bound)
        self._choose_wishes()
        self._advertise()
        self._changed()

    def _choose_wishes(self) -> None:
        """A holder stays until it lets go. Its parting wish counts only if we saw it hold, or it could come late."""
        holders, wishes = {}, {}
        for key in (key for key, port in self._ports.items() if port.writable and not self._is_halted):
            heard, last = self._heard.about(f"{self._me.name}/{key}"), self._holders.get(key, "")
            holding = [name for name, wish in heard.items() if not wish.is_released]
            if holding:
                holders[key] = last if last in holding else min(holding)
                wishes[key] = heard[holders[key]]
            elif last in heard:
                wishes[key] = heard[last]
            elif self.wishes.get(key) in heard.values():
                wishes[key] = self.wishes[key]
        for key in self.wishes.keys() - wishes.keys():
            self._unmet.pop(key, None)
            self._publish(f"{system.COMMANDED}/{key}", None)
        self._holders, self.wishes = holders, wishes
        for key in wishes:
            self._publish(f"{system.COMMANDED}/{key}", self._commanded(key))

    def _commanded(self, key: str) -> Commanded:
        why = "unreachable" if self._outline.is_out else self._unmet.get(key)
        address, holder = f"{self._me.name}/{key}", self._holders.get(key, "")
        match why:
            case "held":
                return Commanded(holder, because(Kind.HELD, address=address, name="a component of another site"))
            case "ignored":
                return Commanded(holder, because(Kind.IGNORED, address=address, value=spell(self.wishes[key].value)))
        return Commanded(holder, because(Kind[why.upper()], address=address) if why else None)

    def _state(self) -> State:
        outline = self._outline
        if self._is_halted:
            return "stopped"
        if outline.is_out:
            return "waiting"
        if not outline.needs_task or outline.state == "failed" or (self.job and self.job.serial == self._shown_job):
            return outline.state
        return "waiting" if self._assignment.tasks else "idle"

    def _advertise(self) -> None:
        outline, name, state = self._outline, self._me.name, self._state()
        functionality = Functionality(
            outputs=outline.outputs,
            cost=outline.cost,
            uses=(name,) if outline.is_exclusive else (),  # so that one task at a time has it. Its leases stay there.
            on_demand=outline.needs_task,
            types=outline.types,
            is_stand_in=True,
        )
        self._parent._peis_host.keep(self._parent._peis_host.keepers_of(functionality).values())
        is_delivering = state in ("running", "done")
        for port in outline.outputs:
            if port.event:  # from the start of a job, or its consumer would not be running for the first event
                is_there = outline.present.get(port.key) or (self.job and not outline.is_out)
                self._publish(f"{system.EMITS}/{port.key}", True if is_there else None)
        why = because(Kind.OUTAGE, detail=outline.reason) if outline.is_out or state == "failed" else None
        status = Status(
            state,
            because(Kind.BY_HAND) if self._is_halted else why,
            self._assignment,
            self._assignment.bound,
            outputs={key: is_there for key, is_there in outline.present.items() if is_delivering},
            outage=outline.reason if outline.is_out else "",
        )
        self._publish(system.STATUS, status)
        if functionality != self._advertised:
            self._advertised = functionality
            self._me.advertise(Advert(name, functionality, parent=self._parent.name))

    def _publish(self, key: str, value: Any) -> None:
        if value is None and self._published.pop(key, None) is not None:
            self._me.withdraw(key)
        elif value is not None and value != self._published.get(key):
            self._published[key] = value
            self._me.put(key, value)

    def _close(self) -> None:
        self._demand.forget(self._me.name)
        self._heard.forget(self._me.name, self._review_soon)
        self._changed = lambda: None


@asynccontextmanager
async def stand_in(
    parent: Component, name: str, ask: Callable[[Request], Awaitable[Any]], changed: Callable[[], None]
) -> AsyncIterator[StandIn]:
    """Join as a `StandIn` for a component that runs in another ecology. To readers, leaving is the loss of its owner.

    `ask` passes a `Request` on, and returns its reply or raises as `me.call` does, within 0.3 s after the deadline.
    `changed` is called when `reads`, `job` or `wishes` may have changed. It raises `NameTaken` as `peis.host` does.
    """
    await parent._peis_host.check_guest(parent, name)
    async with join(name, ecology=parent.me.ecology, device=parent.me.device) as me:
        own = StandIn(parent, me, ask, changed)
        try:
            yield own
        finally:
            own._close()
