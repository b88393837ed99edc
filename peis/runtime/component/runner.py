"""Carries out a component's lifecycle in its own daemon: gathers the facts, steps, and does what that says."""

import asyncio
import functools
import logging
import math
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from msgspec.structs import replace

from peis.errors import Invalid, Refused
from peis.ontology.functionality import Cost, Functionality
from peis.ontology.types import Ontology
from peis.reasons import Kind, because
from peis.runtime import system
from peis.runtime.component import lifecycle
from peis.runtime.component.acceptance import Acceptance
from peis.runtime.component.component import Component, actions, declared, fixed_variables
from peis.runtime.component.gate import Gate
from peis.runtime.component.inlets import Inlet
from peis.runtime.component.interlock import Interlock
from peis.runtime.component.leases import Booking
from peis.runtime.component.lifecycle import Effect, Facts, Life
from peis.runtime.component.outlets import Outlets
from peis.runtime.component.ports import Output
from peis.runtime.component.run import Run
from peis.runtime.component.wiring import Wiring
from peis.runtime.component.writable import Writable
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Bell
from peis.runtime.rights.caller import caller
from peis.runtime.system import Advert, Assignment, Guard, Status, Verb

_LAST_CALL = 1.5  # of the 2 s that a supervisor gives a daemon to stop
_HANDOVER = 0.25  # the longest that a reply waits for its lease to be given back


class Runner:
    """It decides nothing. `_review` runs whenever a fact may have changed, and nothing else moves the state."""

    def __init__(
        self,
        component: Component,
        me: Member,
        advert: Advert,
        ontology: Ontology,
        pinned: Mapping[str, str],
        guard: Guard | None,
    ) -> None:
        self._component, self._me, self._functionality = component, me, advert.functionality
        self._stands_in = advert.name != me.name
        self._is_supervised = guard is not None
        self._life = Life()

        # The facts that others tell us.
        self._assignment = Assignment()
        self._is_halted = system.STOPPED in me.owner.slots  # it is saved, or a crash would undo a stop
        self._restarts = 0
        self._is_closing = False
        self._is_listening = not self._stands_in

        self._run: Run | None = None
        self._status: Status | None = None
        self._reviewing: asyncio.Handle | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._reviewed = Bell()
        self._acceptance = Acceptance(me.node)
        self._gate = Gate(self._review)
        self._booking = Booking(me, advert.templates, guard, not self._stands_in, self._review_soon)
        writable = [each.key for each in declared(component, Writable)]
        self._interlock = Interlock(me, advert, ontology, writable, self._review_soon)
        self.outlets = Outlets(me, advert, self._review_soon)
        self.guests: set[Runner] = set()
        self._attach(advert, ontology)
        self._wiring = Wiring(component, self._functionality, pinned, self._arrived)
        self._offer()
        me.work.append(self._is_under_way)
        me.advertise(advert)

    def _attach(self, advert: Advert, ontology: Ontology) -> None:
        component, me = self._component, self._me
        if component.cost != self._functionality.cost:
            component.cost = self._functionality.cost  # the file's
        component.name = advert.name
        component.me = me
        component.log = logging.getLogger(advert.name)
        component.ontology = ontology
        component.bound = fixed_variables(component)
        component.leases = self._booking.numbers
        component._peis_runner = self
        provides = {port.key: port for port in self._functionality.outputs}
        for output in declared(component, Output):
            output.attach(me, provides.get(output.key, output.port), ontology, component)
        for writable in declared(component, Writable):
            writable.attach(me, component)
        self.outlets.withdraw()  # saved ones return when it starts
        me.owner.key_changed = self.outlets.note
        if self._functionality.obeys:
            me.rules.follow()  # before a configurator chooses it, as that may be gone by the time that it asks

    def _offer(self) -> None:
        component, me = self._component, self._me
        for key in self._wiring.inputs:
            me.allow_set(f"{system.LINK}/{key}", str | None, functools.partial(self._pin, key), store=False)
        for key, method in actions(component).items():
            me.serve(key, method)
        me.allow_set(system.COST, Cost, functools.partial(setattr, component, "cost"))
        me.serve(system.ASSIGN, self._assign)
        me.serve(system.CONTROL, self._control)
        if self._functionality.uses or self._functionality.when:
            me.server.gate = self._admit
        self.outlets.take_commands(lambda key: not self._is_command(key, False, None))

    async def serve(self) -> None:
        """Run until cancelled. Then let the component's `finally` finish, and only then give up its leases."""
        try:
            self._wiring.link(self._assignment)
            self._review()
            await asyncio.Future()
        finally:
            self._is_closing = True
            if self._me.present:
                self._me.delete(system.FUNCTIONALITY)  # so that a repair need not wait for its `finally`
            self._me.server.interrupt()  # or an action could outlast the `finally`
            last_call = self._me.node.loop.call_later(_LAST_CALL, self._abandon) if self._is_supervised else None
            try:
                self._review()
                while self._life.is_busy or self._gate.admitted or self._gate.waiting:
                    await self._reviewed.wait()
                await self._booking.released()
            finally:
                self._booking.hold((), insists=False, is_in_use=False)
                self.outlets.channels.close()
                self._interlock.close()
                self._wiring.close()
                for timer in filter(None, (self._timer, last_call)):
                    timer.cancel()
                self._component._threads.close()

    def _abandon(self) -> None:
        """A `finally` that does not come last is better than none, and the supervisor is about to kill us."""
        if self._component._threads.abandon():
            self._component.log.warning("a blocking call has not returned, so `finally` runs without waiting for it")

    def _is_under_way(self) -> bool:
        """Tell whether it is about to start, to stop or to pass a command on, without being given anything more."""
        state, why = self._life.state, self._life.why
        is_starting = state == "waiting" and why is not None and why.kind in (Kind.BOOKING, Kind.CATCHING_UP)
        is_deaf = state == "running" and not self._is_listening and bool(self._wiring.links)
        return is_starting or is_deaf or state == "stopping" or self.outlets.channels.is_sending

    # What the component tells us

    def provide(self, output: Output) -> None:
        """Take an output that the component has added while it runs."""
        component, port = self._component, replace(output.port, key=output.key)
        for _, mistake in Functionality(outputs=(port,)).mistakes(component.ontology):
            raise Invalid(mistake)
        output.attach(self._me, port, component.ontology, component)
        self.outlets.add(port, is_live=self._life.state == "running" and not component.outage)

    def note_listed(self) -> None:
        if self._me.present and self._component.has_listed and self._life.state in ("running", "done"):
            self._me.put(system.LISTED, True)
        elif self._me.present:
            self._me.withdraw(system.LISTED)

    def note_outage(self) -> None:
        if self._life.state == "running":
            self.outlets.reset(bool(self._component.outage))
        self._review_soon()

    def note_waiting(self) -> None:
        self._review_soon()

    def note_listening(self, listening: bool) -> None:
        self._is_listening = listening
        self._review_soon()

    @property
    def assignment(self) -> Assignment:
        """What a stand-in hands to its program: what it was asked to do, with the links made by hand."""
        booked = bool(self._functionality.uses)
        return replace(self._assignment, links=self._wiring.links, booked=booked)

    # What others ask of it

    async def _assign(self, assignment: Assignment, by: str = "") -> None:
        self._acceptance.check(by)
        self._wiring.check(assignment.links)
        old, new = {*self._assignment.links.values()}, {*assignment.links.values()}
        owners = {source.partition("/")[0] for source in new - old} if old - new else set()  # adding risks nothing
        is_taken = await self._acceptance.wait(by, owners, lambda: self._may_stay(assignment))
        if self._is_closing:
            raise Refused(str(because(Kind.CLOSING)))
        if is_taken:
            self._assignment = assignment
            self._me.work_for(assignment, booked=bool(self._functionality.uses))
            self._wiring.link(assignment)
            self._review()

    def _may_stay(self, assignment: Assignment) -> bool:
        """Tell whether the sources that it has will do for now, in place of those that it is assigned."""
        present, life = self._assignment, self._life
        is_same_work = assignment.bound == present.bound and assignment.shares_a_round(present)
        is_fed = life.state == "running" and not life.lacking
        return is_same_work and is_fed and not self._wiring.ends_control(assignment.links)

    async def _control(self, verb: Verb) -> None:
        self._is_halted = verb == "stop"
        if verb == "restart" or (verb == "start" and self._life.state != "running"):
            self._restarts += 1
        self._review()
        if self._is_halted:
            self._me.keep(system.STOPPED, True)
        elif system.STOPPED in self._me.owner.slots or not self._me.saving.is_loaded:
            self._me.withdraw(system.STOPPED)
            self._me.saving.keep(system.STOPPED, None)
        await self._me.saving.confirm()

    def _pin(self, key: str, source: str | None) -> None:
        self._follow_pins(self._wiring.pin(key, source))

    def relink(self, links: Mapping[str, str]) -> None:
        self._follow_pins(self._wiring.redeclare(links))

    def retype(self, ontology: Ontology) -> None:
        self._component.ontology = ontology.with_classes(self._functionality.types)
        self._interlock.retype(self._component.ontology)

    def _follow_pins(self, unpinned: dict[str, str]) -> None:
        if unpinned and self._assignment.tasks:
            # It stays on that source until the configurator says otherwise.
            self._assignment = self._assignment.with_links(unpinned)
        links = self._wiring.still_apt(self._assignment.links)
        self._assignment = replace(self._assignment, links=links)
        self._wiring.link(self._assignment)
        self._review_soon()

    @asynccontextmanager
    async def _admit(self, key: str, is_set: bool, value: object) -> AsyncIterator[None]:
        is_command = self._is_command(key, is_set, value)
        if not (is_command or self._functionality.uses):
            yield
            return
        await self._interlock.synced()
        wording = await self._interlock.wording(asker.role if (asker := caller()) else None)
        try:
            async with self._gate.passage(is_command, wording):
                try:
                    yield
                finally:
                    await self._component._threads.drained(only_cancelled=True)
        finally:
            await self._booking.released(_HANDOVER)  # so that the caller's next request finds the resource free

    def _is_command(self, key: str, is_set: bool, value: object) -> bool:
        """Tell whether the interlock binds a request. It must never keep anyone from making things safe."""
        if not is_set:
            return not getattr(actions(self._component).get(key), "is_safe", False)
        is_reset = any(each.key == key and each.is_default(value) for each in declared(self._component, Writable))
        # A switch that its own condition reads must stay within reach while it is off.
        return key in self._me.commands and not (is_reset or self._interlock.reads(key))

    # Stepping

    def _arrived(self, each: Inlet, matters: bool) -> None:
        if matters:
            self._review_soon()
        state = self._life.state
        if state != "running" and not (self._reviewing and state == "waiting"):  # then it may be about to start
            each.rewind()  # events that came while it was stopped must never be acted on later

    def _review_soon(self) -> None:
        if self._reviewing is None:
            self._reviewing = self._me.node.loop.call_soon(self._review)

    def _review(self) -> None:
        for handle in (self._reviewing, self._timer):
            if handle:
                handle.cancel()
        self._reviewing = self._timer = None
        now = self._me.node.now()
        facts = self._facts(now)
        if facts.ending:
            self._run = None
            self._me.arrivals.discard(self._component._arrival)
            self._component._arrival.forget()
        self._life, effects, next_step = lifecycle.step(self._life, facts, now)

        self._booking.hold(self._life.booked, facts.insists, is_in_use=self._life.is_busy or bool(facts.admitted))
        facts = replace(facts, leases=self._booking.leases)
        for effect in effects:
            self._apply(effect, facts)
        state = self._life.state
        if state == "done" and not facts.is_wanted:
            self._release_commands()
        self.outlets.channels.note_reachable(state in ("running", "done") and not self._component.outage)
        self._gate.review(facts, now)
        if self._life.state != "running":
            self._wiring.rewind()
        self._publish(facts, now)
        self._reviewed.ring()

        next_step = min(next_step, self._wiring.next_expiry(now))
        if next_step < math.inf and not facts.is_closing:
            self._timer = self._me.node.loop.call_later(next_step - now + 0.001, self._review)

    def _facts(self, now: float) -> Facts:
        assignment, pinned, interlock = self._assignment, self._wiring.pinned, self._interlock
        interlock.bind(assignment.bound, pinned)
        runs_unasked = self._functionality.runs_unasked(pinned)
        return Facts(
            assignment=assignment,
            bound=interlock.bound,
            runs_unasked=runs_unasked,
            is_wired=bool(pinned),
            # A program takes time to start, so it starts before the sources of its events do.
            supplies=self._wiring.supplies(now, unawaited=assignment.events if self._stands_in else ()),
            interlock=interlock.failure,
            resources=interlock.resources,
            leases=self._booking.leases,
            claim=self._booking.claim(interlock.resources),
            admitted=self._gate.admitted,
            waiting=self._gate.waiting,
            is_halted=self._is_halted,
            restarts=self._restarts,
            is_closing=self._is_closing or not self._me.present,
            caught_up_at=self._me.node.caught_up_at,
            ending=self._run.ending if self._run else None,
        )

    def _apply(self, effect: Effect, facts: Facts) -> None:
        for command in self._wiring.commands:
            if effect in (Effect.START, Effect.SHOW):
                command.hold(is_new_run=effect is Effect.START)
            elif effect is Effect.CANCEL:
                command.make_safe()
            else:
                command.release()
        if self._component.finds_devices and effect is not Effect.START:
            self._component.has_listed = False
        match effect:
            case Effect.START:
                self.outlets.channels.resume()
                for guest in self.guests:
                    guest.outlets.channels.resume()
                    guest._review_soon()
                self._component.bound = fixed_variables(self._component) | dict(facts.bound)
                self._component.waiting_for = ""
                self.outlets.reset(bool(self._component.outage))
                if not self._stands_in and len(self._wiring.inputs) > len(self._wiring.commands):
                    self._me.arrivals.add(self._component._arrival)
                emits = any(port.event for port in self._functionality.outputs)
                self._run = Run(self._component, emits and not facts.runs_unasked, self._review)
            case Effect.CANCEL:
                assert self._run
                self._run.cancel([each.outlets.channels for each in (self, *self.guests)])
            case Effect.WITHDRAW:
                self.outlets.withdraw()
            case Effect.HIDE:
                self.outlets.hide()
            case Effect.SHOW:
                self.outlets.show()

    def _release_commands(self) -> None:
        for command in self._wiring.commands:
            command.release()

    def _publish(self, facts: Facts, now: float) -> None:
        life, outage = self._life, self._component.outage
        is_running = life.state == "running"
        is_out = is_running and bool(outage)
        needs_leases = life.state in ("waiting", "running")
        why = life.why
        if is_out:
            why = because(Kind.OUTAGE, detail=outage)
        elif is_running and self._component.waiting_for:
            why = because(Kind.WAITS, detail=self._component.waiting_for)
        status = Status(
            state="waiting" if is_out else "done" if life.state == "veiled" else life.state,
            why=why,
            assignment=facts.assignment,
            bound=dict(facts.bound),
            failed_with=dict(life.ran_with) if life.state == "failed" else {},
            pinned=dict(self._wiring.pinned),
            outputs=dict(self.outlets.present),
            stale=self._wiring.stale(now),
            listening=self._is_listening if is_running else not (facts.is_wanted and lifecycle.holdup(facts, now)),
            unleased=lifecycle.unleased(facts, now) if needs_leases else None,
            outage=outage,
            unmet=self._wiring.unmet(),
        )
        if status != self._status and self._me.present:
            self._status = status
            self._me.put(system.STATUS, status)
