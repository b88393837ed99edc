"""Both ends of `call` and `set`."""

import asyncio
import functools
import inspect
import logging
import math
import traceback
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from typing import Any, NamedTuple

from peis import errors
from peis.errors import Conflict, Error, Invalid, OutcomeUnknown, Refused, Timeout, as_text, describe, suggest
from peis.runtime.member.node import Node
from peis.runtime.member.progress import Listener, Reporter
from peis.runtime.member.trail import Trail, arguments_of, is_audited
from peis.runtime.redaction import SHORTEST, without
from peis.runtime.rights.admission import Admission
from peis.runtime.rights.caller import Caller, forget_caller, lends_claims, serving, speaking_for
from peis.runtime.rights.requests import spelt
from peis.runtime.rights.role import Role
from peis.runtime.system import ASSIGN, CONTROL, DESCRIBE, PING
from peis.runtime.typed import Parameters
from peis.space import values
from peis.space.address import check_address
from peis.space.calls import Ask, Call
from peis.space.values import Payload
from peis.space.wire import Outcome, Request

Setter = Callable[[Any, int | None], Awaitable[int]]
Gate = Callable[
    [str, bool, Any], AbstractAsyncContextManager[None]
]  # takes a key, whether it is a `set`, and its value

_LAST_WORD = 0.5  # seconds past the deadline in which the callee may still report how it ended
_RELAYING = 0.4  # and in which a relay may still hear that

relayed: ContextVar[Request] = ContextVar("relayed")

_ERRORS: dict[Outcome, tuple[type[Error], str]] = {
    Outcome.REFUSED: (Refused, "was refused"),
    Outcome.CONFLICT: (Conflict, "was not set"),
    Outcome.FAILED: (errors.Failed, "failed"),
    Outcome.TIMEOUT: (Timeout, "timed out"),
    Outcome.UNKNOWN: (OutcomeUnknown, "may or may not have happened"),
}


class Sender(NamedTuple):
    node: Node
    who: str
    trail: Trail  # for the requests that no owner can tell of, as none answered


class Relayed(Exception):
    """How a request ended that was passed on, for its caller to get as it is."""

    def __init__(self, error: Error) -> None:
        super().__init__(error.detail or str(error))
        self.outcome = next((each for each, (kind, _) in _ERRORS.items() if type(error) is kind), Outcome.REFUSED)


async def request(
    sender: Sender,
    address: str,
    value: Any,
    timeout: float,
    tasks: list[str] | None,
    is_set: bool = False,
    if_seq: int | None = None,
    progress: Callable[[Any], object] | None = None,
) -> Any:
    check_address(address)
    if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise Invalid(f"the timeout must be a positive number of seconds, not {timeout!r}")
    if if_seq is not None and not (type(if_seq) is int and 0 <= if_seq < 2**63):
        raise Invalid(f"if_seq must be the seq of a tuple, not {if_seq!r}")
    listener = None if progress is None else Listener(address, progress)
    node, payload = sender.node, values.encode(value)
    who, role = speaking_for.get() or (sender.who, None)
    if role and tasks and not lends_claims.get():
        tasks = [each for each in tasks if not each.startswith("@") and role.may_start(each)]
    began = node.now()
    deadline = began + timeout
    owner, holders = address.partition("/")[0], node.space.directory.holders
    if owner not in holders or node.has_overslept:
        try:
            await _reach(node, owner, timeout)
        except Timeout as absence:
            sender.trail.note_request(who, address, is_set, payload, Outcome.TIMEOUT, str(absence), began)
            raise

    future: asyncio.Future[tuple[Outcome, Payload]] = node.loop.create_future()

    def answer(outcome: Outcome, reply: Payload) -> None:
        if not future.done():
            future.set_result((outcome, reply))

    ask = Ask(address, payload, deadline, is_set, if_seq, tasks, listener.hear if listener else None, who, spelt(role))
    holder = holders[owner]
    if role and holder.peer and not holder.peer.knows_grants:  # it would take the request for our own
        raise Refused(f'{address} was refused: its owner runs a release that cannot hold it to the role "{role.name}"')
    id = node.space.calls.send(holder, ask, answer, node.now())
    node.poke()
    silence = node.loop.call_later(
        deadline + _LAST_WORD - node.now(),
        lambda: answer(Outcome.UNKNOWN, values.encode(f"no answer came within {timeout:g} s")),
    )
    try:
        if listener:
            await listener.follow(future)
        outcome, reply = await future
    finally:
        silence.cancel()
        if is_unanswered := node.space.calls.abandon(id):
            node.poke()
    if outcome is Outcome.DONE:
        return values.decode(*reply)
    kind, verdict = _ERRORS[outcome]
    detail = as_text(values.decode(*reply))
    is_lost = holders.get(owner) != holder and outcome is Outcome.UNKNOWN
    if is_unanswered or is_lost:
        sender.trail.note_request(who, address, is_set, payload, outcome, detail, began)
    error = kind(f"{address} {verdict}: {detail}")
    error.detail = detail
    raise error


async def _reach(node: Node, owner: str, timeout: float) -> None:
    """Wait for an owner to join and, if we were frozen, to hear us: it drops all that we send in the old session."""
    holders = node.space.directory.holders
    token = node.space.ping() if node.has_overslept else 0

    def is_reached() -> bool:
        holder = holders.get(owner)
        return holder is not None and (holder.peer is None or holder.peer.ponged >= token)

    try:
        async with asyncio.timeout(timeout):
            await node.until(is_reached)
    except TimeoutError:
        if owner in holders:
            raise Timeout(f"{owner} did not answer within {timeout:g} s, so nothing was sent") from None
        raise Timeout(f'nobody named "{owner}" joined within {timeout:g} s.{suggest(owner, holders)}') from None


class Server:
    """Runs the requests that reach one owner, each in a task of its own, so that one action can call another."""

    def __init__(self, node: Node, name: str, trail: Trail) -> None:
        self.actions: dict[str, tuple[Callable[..., Any], Parameters]] = {}
        self.setters: dict[str, Setter] = {}
        self.confirmers: dict[str, Callable[[], Awaitable[None]]] = {}
        self.open = asyncio.Event()  # set as `join` yields, so that an early request finds the actions served
        self.booked_by: list[str] = []
        self.relays = False  # its work is to pass on the request that is in `relayed`
        self.gate: Gate | None = None  # a component's, which holds its leases and conditions to each request
        self.guard: Callable[[str, bool, list[str] | None], None] | None = (
            None  # and which keeps its commanders' rights
        )
        self.any_action: Callable[[str, Any], None] | None = None  # takes the calls of actions that it does not have
        self.was_set: Callable[[str], None] = lambda _: None
        self._node = node
        self._trail = trail
        self._admission: Admission | None = None  # until someone with a role asks
        self._log = logging.getLogger(name)
        self._running: dict[asyncio.Task[None], str] = {}  # each with its key

    def serve(self, call: Call) -> None:
        began = self._node.now()
        task = self._node.loop.create_task(self._run(call, began))
        self._running[task] = call.request.address.partition("/")[2]
        call.cancel = task.cancel

        def ended(_: object) -> None:
            del self._running[task]
            if task.cancelled():
                self._answer(call, Outcome.UNKNOWN, values.encode("it was cancelled midway"), began)

        task.add_done_callback(ended)

    def interrupt(self) -> None:
        """Cancel the requests of users that are under way."""
        for task, key in self._running.items():
            if not (key.startswith("@") or task.cancelling() or task is asyncio.current_task()):
                task.cancel()

    async def close(self) -> None:
        """Take no more requests, and wait for those that are under way to be cancelled."""
        self.actions.clear()
        self.setters.clear()
        running = self._running.keys() - {asyncio.current_task()}
        for task in running:
            if not task.cancelling():
                task.cancel()
        if running:
            await asyncio.wait(running)

    async def _run(self, call: Call, began: float) -> None:
        forget_caller()
        with Reporter(self._node, call.report):
            outcome, payload = await self._outcome(call)
        self._answer(call, outcome, payload, began)

    def _answer(self, call: Call, outcome: Outcome, reply: Payload, began: float) -> None:
        asked = call.request
        if outcome is not Outcome.DONE and is_audited(asked.address, asked.is_set):
            # The caller may log what it is told, and only we know which argument is a secret.
            secrets = [each for each in self._secrets_in(asked) if len(each) >= SHORTEST]
            reply = values.encode(without(secrets, values.decode(*reply))) if secrets else reply
        call.answer(outcome, reply)
        self._node.poke()
        if is_audited(asked.address, asked.is_set):
            detail = "" if outcome is Outcome.DONE else values.decode(*reply)
            payload, first = (asked.data, asked.buffers), self._first_parameter(asked.address)
            self._trail.note_request(asked.who, asked.address, asked.is_set, payload, outcome, detail, began, first)

    def _first_parameter(self, address: str) -> str | None:
        action = self.actions.get(address.partition("/")[2])
        return action[1].first if action else None

    def _secrets_in(self, asked: Request) -> list[str]:
        payload, first = (asked.data, asked.buffers), self._first_parameter(asked.address)
        return arguments_of(asked.address, asked.is_set, payload, first).secrets

    def _log_failure(self, asked: Request, error: BaseException) -> None:
        """An exception's text may well repeat a wrong code."""
        if secrets := self._secrets_in(asked):
            self._log.error(
                "%s raised\n%s", asked.address, without(secrets, "".join(traceback.format_exception(error)))
            )
        else:
            self._log.error("%s raised", asked.address, exc_info=error)

    async def _outcome(self, call: Call) -> tuple[Outcome, Payload]:
        deadline = asyncio.timeout(call.request.deadline - self._node.now())
        try:
            async with deadline:
                await self.open.wait()
                if self.relays:
                    relayed.set(call.request)
                    deadline.reschedule(self._node.loop.time() + call.request.deadline + _RELAYING - self._node.now())
                role = await self._hold_to_role(call) if call.request.role or (call.peer and call.peer.grant) else None
                serving.set(Caller(call.request.who, role))
                key, value, work = self._prepare(call)
                if self.gate is None or key.startswith("@"):
                    return await self._do(call, work)
                async with self.gate(key, call.request.is_set, value):
                    return await self._do(call, work)
        except Relayed as error:
            return error.outcome, values.encode(as_text(error))
        except Conflict as error:
            return Outcome.CONFLICT, values.encode(as_text(error))
        except Refused as error:
            return Outcome.REFUSED, values.encode(as_text(error))
        except OutcomeUnknown as error:
            return Outcome.UNKNOWN, values.encode(as_text(error))
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            if deadline.expired():
                return Outcome.TIMEOUT, values.encode("it was cancelled at its deadline")
            self._log_failure(call.request, error)
            return Outcome.FAILED, values.encode(describe(error))

    async def _hold_to_role(self, call: Call) -> Role:
        self._admission = self._admission or Admission(self._node, self.actions)
        try:
            return await self._admission.admit(call)
        except Refused as error:
            self._trail.note_lacking(call.request.who, call.request.address, call.request.is_set, str(error))
            raise

    async def _do(self, call: Call, work: Callable[[], Any]) -> tuple[Outcome, Payload]:
        if self._node.now() >= call.request.deadline:
            return Outcome.TIMEOUT, values.encode("its deadline passed before it could start")
        result = work()
        if inspect.isawaitable(result):
            result = await result
        if call.request.is_set:
            key = call.request.address.partition("/")[2]
            self.was_set(key)
            if confirm := self.confirmers.get(key):
                await confirm()
        return Outcome.DONE, values.encode(result)

    def _prepare(self, call: Call) -> tuple[str, Any, Callable[[], Any]]:
        """Return a request's key, its value and its work, or refuse it."""
        request = call.request
        key = request.address.partition("/")[2]
        offered = self.setters if request.is_set else self.actions
        if key not in offered and self.any_action and not (request.is_set or key.startswith("@")):
            value = values.decode(request.data, request.buffers)
            return key, value, functools.partial(self.any_action, key, value)
        if key not in offered:
            hint = suggest(key, [known for known in offered if known.startswith("@") == key.startswith("@")])
            raise Refused(("it is not writable." if request.is_set else "there is no such action.") + hint)
        if (
            self.booked_by
            and key not in (ASSIGN, CONTROL, DESCRIBE, PING)
            and not (request.tasks is None or {*request.tasks} & {*self.booked_by})
        ):
            raise Refused(f"the task {self.booked_by[0]} has booked its owner. Stop the task, or use force.")
        if self.guard and not key.startswith("@"):
            self.guard(key, request.is_set, request.tasks)
        try:
            value = values.decode(request.data, request.buffers)
            if request.is_set:
                return key, value, functools.partial(self.setters[key], value, request.if_seq)
            function, parameters = self.actions[key]
            arguments = parameters.bind(value)
        except Invalid as error:
            raise Refused(str(error)) from None
        return key, value, functools.partial(function, *arguments.args, **arguments.kwargs)
