"""Starts and stops one component in its own daemon, configurator or no configurator."""

import asyncio
import functools
import logging
import math
from collections.abc import Mapping
from typing import Any

from peis.errors import Error, Refused, describe
from peis.ontology.functionality import Functionality
from peis.ontology.types import Ontology
from peis.runtime.backoff import Backoff
from peis.runtime.component import Component, actions, declared, fixed_variables
from peis.runtime.member import Member
from peis.runtime.ports import Input, Output, Writable
from peis.runtime.system import ASSIGN, EMITS, FUNCTIONALITY, LINK, STATUS, Advert, Assignment, State, Status
from peis.space.address import check_address


class Runner:
    """`_review` compares what should be with what is, and runs whenever either may have changed."""

    def __init__(
        self, component: Component, me: Member, advert: Advert, ontology: Ontology, pinned: Mapping[str, str]
    ) -> None:
        self._component = component
        self._me = me
        self._ontology = ontology
        self._functionality: Functionality = advert.functionality
        self._pinned = dict(pinned)
        self._assignment = Assignment()
        self._task: asyncio.Task[None] | None = None
        self._state: State = "idle"
        self._reason = ""
        self._status: Status | None = None
        self._outputs: dict[str, bool] = {}
        self._usable: dict[str, bool] = {}
        self._unusable_since: dict[str, float] = {}
        self._fed_back: set[str] = set()
        self._backoff = Backoff()
        self._retry_at = 0.0
        self._reviewing: asyncio.Handle | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._closed = False

        component.name, component.me, component.log = advert.name, me, logging.getLogger(advert.name)
        component.bound, component.ontology = fixed_variables(component), ontology
        self._attach_ports()
        for key, method in actions(component).items():
            me.serve(key, method)
        me.serve(ASSIGN, self._assign)
        me.owner.key_changed = self.note_output
        me.put(FUNCTIONALITY, advert)

    def _attach_ports(self) -> None:
        component, me = self._component, self._me
        needs = {port.key: port for port in self._functionality.inputs}
        provides = {port.key: port for port in self._functionality.outputs}
        self._output_keys = {f"{EMITS}/{key}" if port.event else key: key for key, port in provides.items()}
        self._inputs = {each.key: each for each in declared(component, Input)}
        for key, each in self._inputs.items():
            each.attach(me, needs.get(key, each.port), component._arrival, functools.partial(self._input_changed, key))
            me.allow_set(f"{LINK}/{key}", str | None, functools.partial(self._pin, key))
        self._inputs = {key: each for key, each in self._inputs.items() if key in needs}
        for output in declared(component, Output):
            output.attach(me, provides.get(output.key, output.port), self._ontology)
        for writable in declared(component, Writable):
            writable.attach(me, component)

    async def serve(self) -> None:
        """Run until cancelled, then let the component's `finally` finish."""
        try:
            self._relink()
            self._review()
            await asyncio.Future()
        finally:
            self._closed = True
            if self._timer:
                self._timer.cancel()
            if task := self._task:
                self._stop("its daemon is stopping")
                await asyncio.wait([task])
            self._component._threads.shutdown(wait=False, cancel_futures=True)

    @property
    def assignment(self) -> Assignment:
        """What it was asked to do, with the links made by hand."""
        links = {key: each.source for key, each in self._inputs.items() if each.source}
        return Assignment(self._assignment.tasks, links, self._assignment.bound)

    def note_output(self, key: str, present: bool) -> None:
        if key in self._output_keys and (present or self._output_keys[key] in self._outputs):
            self._outputs[self._output_keys[key]] = present
            self._review_soon()

    # Requests

    def _assign(self, assignment: Assignment) -> None:
        for key, source in assignment.links.items():
            if key not in self._inputs:
                raise Refused(f'there is no input "{key}"')
            _check_source(source)
        rebound = assignment.bound != self._assignment.bound
        if self._state == "done" and assignment.tasks and not self._unasked and (rebound or not self._assignment.tasks):
            self._state = "idle"
        self._assignment = assignment
        if rebound:
            self._stop("")
        self._relink()
        self._review()

    def _pin(self, key: str, source: str | None) -> None:
        if source is None:
            self._pinned.pop(key, None)
            links = {other: linked for other, linked in self._assignment.links.items() if other != key}
            self._assignment = Assignment(self._assignment.tasks, links, self._assignment.bound)
        else:
            _check_source(source)
            self._pinned[key] = source
        self._relink()
        self._review_soon()

    def _relink(self) -> None:
        for key, each in self._inputs.items():
            source = self._pinned.get(key) or self._assignment.links.get(key)
            if source != each.source:
                each.link(source)
                self._unusable_since.pop(key, None)
                if source:
                    self._me.put(f"{LINK}/{key}", source)
                else:
                    self._me.delete(f"{LINK}/{key}")

    # Deciding

    @property
    def _unasked(self) -> bool:
        return self._functionality.runs_unasked(self._pinned)

    def _input_changed(self, key: str) -> None:
        each = self._inputs[key]
        if each.source and (each.expiry() > self._me.node.now()) != self._usable.get(key):
            self._review_soon()
        if self._state != "running" and not (self._reviewing and self._state == "waiting"):
            each.rewind()  # events that came while it was stopped must never be acted on later

    def _review_soon(self) -> None:
        if self._reviewing is None:
            self._reviewing = self._me.node.loop.call_soon(self._review)

    def _review(self) -> None:
        if self._reviewing:
            self._reviewing.cancel()
            self._reviewing = None
        if self._closed or not self._me.present:
            return
        now = self._me.node.now()
        expiries = {key: each.expiry() for key, each in self._inputs.items()}
        self._usable = {key: expiry > now for key, expiry in expiries.items()}
        self._fed_back |= {key for key, usable in self._usable.items() if usable}
        lacking = self._lacking()
        self._unusable_since = {key: self._unusable_since.get(key, now) for key in lacking}
        deadlines = {key: since + self._grace(key) for key, since in self._unusable_since.items()}
        linked = all(self._inputs[port.key].source for port in self._functionality.required)
        wanted = linked and (self._unasked or bool(self._assignment.tasks))

        if self._task:
            if not wanted:
                self._stop("")
            elif overdue := [key for key, deadline in deadlines.items() if deadline <= now]:
                self._stop(self._lack(overdue[0], expiries))
        elif self._state == "done" or now < self._retry_at:
            pass
        elif wanted and not lacking:
            self._start()
        else:
            self._state, self._reason = ("waiting", self._lack(lacking[0], expiries)) if wanted else ("idle", "")
        if self._state != "running":
            for each in self._inputs.values():
                each.rewind()

        stale = {key: self._inputs[key].source or "" for key, expiry in expiries.items() if -math.inf < expiry <= now}
        status = Status(self._state, self._reason, self._assignment, dict(self._pinned), dict(self._outputs), stale)
        if status != self._status:
            self._status = status
            self._me.put(STATUS, status)

        if self._timer:
            self._timer.cancel()
        moments = [each for each in (*expiries.values(), *deadlines.values(), self._retry_at) if now < each < math.inf]
        self._timer = self._me.node.loop.call_later(min(moments) - now + 0.001, self._review) if moments else None

    def _lacking(self) -> list[str]:
        """A feedback input depends on our own outputs, so it counts only once it has come in this run."""
        return [
            port.key
            for port in self._functionality.required
            if not self._usable[port.key] and not (port.feedback and not (self._task and port.key in self._fed_back))
        ]

    def _grace(self, key: str) -> float:
        return 0 if self._ontology.moves(self._inputs[key].port.type) else self._component.grace

    def _lack(self, key: str, expiries: dict[str, float]) -> str:
        each = self._inputs[key]
        return f"{each.source} is " + (
            "absent" if expiries[key] == -math.inf else f"older than {each.port.max_age:g} s"
        )

    # Acting

    def _start(self) -> None:
        self._delete_outputs()
        self._fed_back.clear()
        self._component.bound = fixed_variables(self._component) | self._assignment.bound
        for port in self._functionality.outputs:
            if port.event:
                self._me.put(f"{EMITS}/{port.key}", True)
        self._state, self._reason = "running", ""
        self._backoff.started(self._me.node.now())
        self._task = self._me.node.loop.create_task(self._run())
        self._task.add_done_callback(self._ended)

    async def _run(self) -> None:
        try:
            await self._component.run()
        except SystemExit as error:  # it would end the whole daemon
            raise Error(f"it called exit({error.code!r})") from error

    def _stop(self, reason: str) -> None:
        if self._task and self._state == "running":
            self._state, self._reason = "stopping", reason
            self._task.cancel()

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

    def _delete_outputs(self) -> None:
        self._outputs.clear()
        for key in self._output_keys:
            self._me.delete(key)


def _check_source(source: str) -> None:
    try:
        check_address(source)
    except Error as error:
        raise Refused(str(error)) from None
