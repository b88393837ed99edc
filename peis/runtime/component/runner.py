"""Starts and stops one component in its own daemon, configurator or no configurator."""

import asyncio
import functools
import logging
import math
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from peis.errors import Error, Refused, describe
from peis.ontology.functionality import Cost
from peis.ontology.types import Ontology
from peis.runtime.backoff import Backoff
from peis.runtime.component.cancelling import cancel_gently
from peis.runtime.component.component import Component, actions, declared, fixed_variables
from peis.runtime.component.leases import Booking, keeper_name
from peis.runtime.component.ports import Input, Output, Writable
from peis.runtime.component.wiring import Wiring
from peis.runtime.member.member import Member
from peis.runtime.system import (
    ASSIGN,
    CONTROL,
    COST,
    EMITS,
    FUNCTIONALITY,
    LINK,
    STATUS,
    STOPPED,
    Advert,
    Assignment,
    State,
    Status,
    Verb,
)

_SENIORITY = 5.0


class Runner:
    """`_review` compares what should be with what is, and runs whenever either may have changed."""

    def __init__(
        self, component: Component, me: Member, advert: Advert, ontology: Ontology, pinned: Mapping[str, str]
    ) -> None:
        self._component = component
        self._me = me
        self._advert = advert
        self._functionality = advert.functionality
        self._is_proxy = advert.name != me.name
        self._listening = not self._is_proxy
        self._assignment = Assignment()
        self._assigned = "", 0.0
        self._task: asyncio.Task[None] | None = None
        self._booking: Booking | None = None
        self._state: State = "idle"
        self._reason = ""
        self._status: Status | None = None
        self._outputs: dict[str, bool] = {}
        self._backoff = Backoff()
        self._retry_at = 0.0
        self._reviewing: asyncio.Handle | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._closed = False
        self._is_halted = STOPPED in me.owner.slots  # it is saved, or a crash would undo a stop

        component.cost = self._functionality.cost  # the file's, if it has one
        component.name, component.me, component.log = advert.name, me, logging.getLogger(advert.name)
        component.bound, component.ontology, component.leases = fixed_variables(component), ontology, {}
        component._outage_changed, component._templates = self._note_outage, advert.templates
        self._wiring = Wiring(component, self._functionality, pinned, self._arrived)
        for key in self._wiring.inputs:
            me.allow_set(f"{LINK}/{key}", str | None, functools.partial(self._pin, key), store=False)
        provides = {port.key: port for port in self._functionality.outputs}
        self._output_keys = {f"{EMITS}/{key}" if port.event else key: key for key, port in provides.items()}
        for output in declared(component, Output):
            output.attach(me, provides.get(output.key, output.port), ontology)
        for writable in declared(component, Writable):
            writable.attach(me, component)
        for key, method in actions(component).items():
            me.serve(key, method)
        me.allow_set(COST, Cost, functools.partial(setattr, component, "cost"))
        me.serve(ASSIGN, self._assign)
        me.serve(CONTROL, self._control)
        me.owner.key_changed = self.note_output
        me.put(FUNCTIONALITY, advert)

    async def serve(self) -> None:
        """Run until cancelled, then let the component's `finally` finish."""
        try:
            self._wiring.link({})
            self._review()
            await asyncio.Future()
        finally:
            self._closed = True
            if self._me.present:
                self._me.delete(FUNCTIONALITY)  # so that a repair need not wait for its `finally`
            if self._timer:
                self._timer.cancel()
            if task := self._task:
                self._stop("its daemon is stopping")
                await asyncio.wait([task])
            if self._booking:
                self._booking.task.cancel()
                await asyncio.wait([self._booking.task])
            self._component._threads.shutdown(wait=False, cancel_futures=True)

    # For a proxy

    @property
    def assignment(self) -> Assignment:
        """What it was asked to do, with the links made by hand."""
        return replace(self._assignment, links=self._wiring.links, booked=bool(self._functionality.uses))

    def note_output(self, key: str, present: bool) -> None:
        if key in self._output_keys and (present or self._output_keys[key] in self._outputs):
            self._outputs[self._output_keys[key]] = present
            self._review_soon()

    def note_listening(self, listening: bool) -> None:
        self._listening = listening
        self._review_soon()

    # Requests

    def _assign(self, assignment: Assignment, by: str = "") -> None:
        # As a partition heals, two configurators may act until they meet. The one that will go on acting has the say.
        node, (senior, when) = self._me.node, self._assigned
        if by > senior and node.now() < when + _SENIORITY and senior in node.space.directory.holders:
            raise Refused(f"{senior} has just assigned it")
        if self._closed:
            raise Refused("its daemon is stopping")
        self._assigned = by, node.now()
        self._wiring.check(assignment.links)
        rebound = assignment.bound != self._assignment.bound
        is_new = rebound or assignment.rounds.items() - self._assignment.rounds.items()
        if self._state == "done" and assignment.tasks and not self._unasked and is_new:
            self._state = "idle"
            self._delete_outputs()
        self._assignment = assignment
        self._me.work_for(assignment, booked=bool(self._functionality.uses))
        if rebound:
            self._stop("")
        self._wiring.link(assignment.links)
        self._review()

    async def _control(self, verb: Verb) -> None:
        self._is_halted, self._retry_at = verb == "stop", 0
        if verb != "start":
            self._stop("")
        if self._state == "done":
            self._state = "idle"
            self._delete_outputs()
        self._review()
        if self._is_halted:
            await self._me.save(STOPPED, True)
        else:
            self._me.delete(STOPPED)

    def _pin(self, key: str, source: str | None) -> None:
        if source is not None:
            self._wiring.check({key: source})
            self._wiring.pinned[key] = source
        elif (pinned := self._wiring.pinned.pop(key, None)) and self._assignment.tasks:
            # It stays on that source until the configurator says otherwise.
            self._assignment = self._assignment.with_links({key: pinned})
        self._wiring.link(self._assignment.links)
        self._review_soon()

    # Deciding

    @property
    def _unasked(self) -> bool:
        return self._functionality.runs_unasked(self._wiring.pinned)

    @property
    def _is_held(self) -> bool:
        return self._assignment.prepare and not self._unasked

    def _arrived(self, each: Input, matters: bool) -> None:
        if matters:
            self._review_soon()
        if self._state != "running" and not (self._reviewing and self._state == "waiting"):
            each.rewind()  # events that came while it was stopped must never be acted on later

    def _note_outage(self) -> None:
        if self._me.present and self._state == "running":
            self._reset_outputs()
        self._review_soon()

    def _review_soon(self) -> None:
        if self._reviewing is None:
            self._reviewing = self._me.node.loop.call_soon(self._review)

    def _review(self) -> None:
        if self._reviewing:
            self._reviewing.cancel()
            self._reviewing = None
        if self._closed or not self._me.present:
            return
        now, wiring = self._me.node.now(), self._wiring
        # A program takes time to start, so it starts before the sources of its events do.
        wiring.look(now, running=bool(self._task), unawaited=self._assignment.events if self._is_proxy else [])
        wanted = wiring.complete and (self._unasked or bool(self._assignment.tasks)) and not self._is_halted
        resting = self._state == "done" or now < self._retry_at
        unbooked, booked_until = self._book(wanted and not resting, now)
        hindrance = unbooked or ("the rest of its task is not ready" if self._is_held else "")

        if self._task:
            reason = wiring.lack(overdue_at=now) or hindrance
            if reason or not wanted:
                self._stop(reason if wanted else "")
        elif self._is_halted:
            self._state, self._reason = "stopped", "by hand"
        elif not resting:
            reason = wiring.lack() or hindrance
            if wanted and not reason:
                self._start()
            else:
                self._state, self._reason = ("waiting", reason) if wanted else ("idle", "")
        if self._state != "running":
            wiring.rewind()

        listening = self._listening if self._state == "running" else not hindrance
        # One that ran before a task chose it goes on while it books, but its task must wait for the lease.
        is_booking = self._booking and not self._booking.numbers
        unbooked = unbooked or ("it is booking its resources" if is_booking else "")
        outage = self._component.outage
        is_out = outage and self._state == "running"
        facts = dict(wiring.pinned), dict(self._outputs), wiring.stale(now), listening, unbooked, outage
        status = Status(
            "waiting" if is_out else self._state, outage if is_out else self._reason, self._assignment, *facts
        )
        if status != self._status:
            self._status = status
            self._me.put(STATUS, status)

        if self._timer:
            self._timer.cancel()
        moments = [each for each in (*wiring.moments(), booked_until, self._retry_at) if now < each < math.inf]
        self._timer = self._me.node.loop.call_later(min(moments) - now + 0.001, self._review) if moments else None

    def _book(self, wanted: bool, now: float) -> tuple[str, float]:
        """Hold the leases that it needs. Return why it may not run, if so, and until when it may."""
        keepers = {}
        if self._functionality.uses and wanted and (self._assignment.tasks or self._wiring.inputs):
            resources = self._functionality.bind(self._assignment.bound).uses
            keepers = {resource: keeper_name(resource, self._advert.templates) for resource in resources}
        if self._booking and self._booking.keepers != keepers and self._state != "stopping":
            if self._task and not (self._unasked and wanted):
                return "", math.inf  # it is about to be stopped, and holds on until it has
            self._booking.task.cancel()
            self._booking = None
        if keepers and not self._booking:
            self._booking = Booking(self._me, keepers, not self._is_proxy, self._review_soon)
            self._component.leases = self._booking.numbers
        if not self._booking:
            return "", math.inf
        until = self._booking.valid_until
        if self._task and not self._booking.numbers and not self._booking.problem:
            until = self._booking.began + self._component.grace  # it ran already, before a task chose it
        return "" if now < until else self._booking.problem or f"it is booking {', '.join(keepers)}", until

    # Acting

    def _start(self) -> None:
        self._reset_outputs()
        self._component.bound = fixed_variables(self._component) | self._assignment.bound
        self._state, self._reason = "running", ""
        self._backoff.started(self._me.node.now())
        self._task = self._me.node.loop.create_task(self._run())
        self._task.add_done_callback(self._ended)

    async def _run(self) -> None:
        if not self._unasked and any(port.event for port in self._functionality.outputs):
            # Its consumers have subscribed, but the word to start may have overtaken their subscriptions.
            await self._me.node.settle()
        try:
            await self._component.run()
        except SystemExit as error:  # it would end the whole daemon
            raise Error(f"it called exit({error.code!r})") from error

    def _stop(self, reason: str) -> None:
        if self._task and self._state == "running":
            self._state, self._reason = "stopping", reason
            cancel_gently(self._task)

    def _ended(self, task: "asyncio.Task[Any]") -> None:
        self._task = None
        error = None if task.cancelled() else task.exception()
        if error or (task.cancelled() and self._state == "running"):
            self._state, self._reason = "failed", describe(error) if error else "it was cancelled from within"
            self._retry_at = self._me.node.now() + self._backoff.failed(self._me.node.now())
            self._component.log.error("failed: %s", self._reason, exc_info=None if isinstance(error, Error) else error)
        else:
            self._state = "done" if self._state == "running" else "idle"
        if self._state != "done" and self._me.present:
            self._delete_outputs()
        self._review()

    def _reset_outputs(self) -> None:
        self._delete_outputs()
        for port in self._functionality.outputs:
            if port.event and not self._component.outage:
                self._me.put(f"{EMITS}/{port.key}", True)

    def _delete_outputs(self) -> None:
        self._outputs.clear()
        for key in self._output_keys:
            self._me.delete(key)
