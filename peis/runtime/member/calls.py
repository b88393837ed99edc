"""Both ends of `call` and `set`."""

import asyncio
import functools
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
from peis.runtime.member.progress import Listener, Reporter, forget_reporter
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
_AT_ITS_DEADLINE = values.encode("it was cancelled at its deadline")
# Each of these would be made or looked up anew for every call.
_NUMBER, _DONE = int | float, Outcome.DONE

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


@functools.lru_cache(1024)
def _owner_of(address: str) -> str:
    check_address(address)
    return address.partition("/")[0]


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
    if not isinstance(address, str):  # the cache would refuse a list with an error of its own
        check_address(address)
    owner = _owner_of(address)
    if not (isinstance(timeout, _NUMBER) and 0 < timeout < math.inf):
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
    holders = node.space.directory.holders
    if owner not in holders or node.has_overslept:
        try:
            await _reach(node, owner, timeout)
        except Timeout as absence:
            sender.trail.note_request(who, address, is_set, payload, Outcome.TIMEOUT, str(absence), began)
            raise

    future: asyncio.Future[tuple[Outcome, Payload]] = asyncio.Future(loop=node.loop)

    def answer(outcome: Outcome, reply: Payload) -> None:
        if not future.done():
            future.set_result((outcome, reply))

    def give_up() -> None:
        answer(Outcome.UNKNOWN, values.encode(f"no answer came within {timeout:g} s"))

    hear = listener.hear if listener else None
    ask = Ask(address, payload, deadline, is_set, if_seq, tasks, hear, who, spelt(role) if role else b"")
    holder = holders[owner]
    if role and holder.peer and not holder.peer.knows_grants:  # it would take the request for our own
        raise Refused(f'{address} was refused: its owner runs a release that cannot hold it to the role "{role.name}"')
    id = node.space.calls.send(holder, ask, answer, node.now())
    node.hurry()
    node.deadlines.add(give_up, deadline + _LAST_WORD)
    try:
        if listener:
            await listener.follow(future)
        outcome, reply = await future
    finally:
        node.deadlines.remove(give_up)
        if is_unanswered := node.space.calls.abandon(id):
            node.poke()
    if outcome is _DONE:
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
    try:
        async with asyncio.timeout(timeout):
            await node.until(lambda: node.space.has_answered(owner, token))
    except TimeoutError:
        if owner in holders:
            raise Timeout(f"{owner} did not answer within {timeout:g} s, so nothing was sent") from None
        absent = f'nobody named "{owner}" joined the ecology "{node.space.ecology}" within {timeout:g} s.'
        raise Timeout(absent + suggest(owner, holders)) from None


class _Job:
    """A request that is under way."""

    __slots__ = ("began", "call", "is_late", "is_prompt", "key", "task")
    task: asyncio.Task[None]

    def __init__(self, call: Call, began: float) -> None:
        self.call, self.began = call, began
        self.is_late = self.is_prompt = False
        self.key = call.request.address.partition("/")[2]

    def expire(self) -> None:
        self.is_late = True
        self.task.cancel()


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
        self._running: dict[asyncio.Task[None], _Job] = {}

    def serve(self, call: Call) -> None:
        job = _Job(call, self._node.now())
        # An eager task factory would start it here, amid the message that brought it.
        task = job.task = asyncio.Task(self._run(job), loop=self._node.loop)
        self._running[task] = job
        call.cancel = task.cancel
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        job = self._running.pop(task)
        if task.cancelled():
            self._answer(job, Outcome.UNKNOWN, values.encode("it was cancelled midway"))

    def interrupt(self) -> None:
        """Cancel the requests of users that are under way."""
        for task, job in self._running.items():
            if not (job.key.startswith("@") or task.cancelling() or task is asyncio.current_task()):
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

    async def _run(self, job: _Job) -> None:
        forget_caller()
        if job.call.report:
            with Reporter(self._node, job.call.report):
                outcome, payload = await self._outcome(job)
        else:
            forget_reporter()
            outcome, payload = await self._outcome(job)
        self._answer(job, outcome, payload)
        job.task.remove_done_callback(self._ended)  # which would cost a turn of the loop
        del self._running[job.task]

    def _answer(self, job: _Job, outcome: Outcome, reply: Payload) -> None:
        asked, is_done = job.call.request, outcome is _DONE
        needs_audit = is_audited(asked.address, asked.is_set)
        if needs_audit and not is_done:
            # The caller may log what it is told, and only we know which argument is a secret.
            secrets = [each for each in self._secrets_in(job) if len(each) >= SHORTEST]
            reply = values.encode(without(secrets, values.decode(*reply))) if secrets else reply
        job.call.answer(outcome, reply)
        if needs_audit:
            detail = "" if is_done else values.decode(*reply)
            payload, first = (asked.data, asked.buffers), self._first_parameter(job.key)
            self._trail.note_request(asked.who, asked.address, asked.is_set, payload, outcome, detail, job.began, first)
        if job.is_prompt:
            self._node.hurry()
        else:
            self._node.poke()  # what the action has set off in this turn goes along

    def _first_parameter(self, key: str) -> str | None:
        action = self.actions.get(key)
        return action[1].first if action else None

    def _secrets_in(self, job: _Job) -> list[str]:
        asked = job.call.request
        payload, first = (asked.data, asked.buffers), self._first_parameter(job.key)
        return arguments_of(asked.address, asked.is_set, payload, first).secrets

    def _log_failure(self, job: _Job, error: BaseException) -> None:
        """An exception's text may well repeat a wrong code."""
        asked = job.call.request
        if secrets := self._secrets_in(job):
            self._log.error(
                "%s raised\n%s", asked.address, without(secrets, "".join(traceback.format_exception(error)))
            )
        else:
            self._log.error("%s raised", asked.address, exc_info=error)

    async def _outcome(self, job: _Job) -> tuple[Outcome, Payload]:
        call, deadlines, expire = job.call, self._node.deadlines, job.expire
        asked = call.request
        deadlines.add(expire, asked.deadline + _RELAYING if self.relays else asked.deadline)
        try:
            if not self.open.is_set():
                await self.open.wait()
            if self.relays:
                relayed.set(asked)
            role = await self._hold_to_role(call) if asked.role or (call.peer and call.peer.grant) else None
            serving.set(Caller(asked.who, role))
            value, work = self._prepare(asked, job.key)
            if self.gate is None or job.key.startswith("@"):
                return await self._do(job, work)
            async with self.gate(job.key, asked.is_set, value):
                return await self._do(job, work)
        except asyncio.CancelledError:
            if job.is_late and not job.task.uncancel():  # and by nothing else
                return Outcome.TIMEOUT, _AT_ITS_DEADLINE
            raise
        except Relayed as error:
            return error.outcome, values.encode(as_text(error))
        except Conflict as error:
            return Outcome.CONFLICT, values.encode(as_text(error))
        except Refused as error:
            return Outcome.REFUSED, values.encode(as_text(error))
        except OutcomeUnknown as error:
            return Outcome.UNKNOWN, values.encode(as_text(error))
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            if job.is_late:
                return Outcome.TIMEOUT, _AT_ITS_DEADLINE
            self._log_failure(job, error)
            return Outcome.FAILED, values.encode(describe(error))
        finally:
            deadlines.remove(expire)

    async def _hold_to_role(self, call: Call) -> Role:
        self._admission = self._admission or Admission(self._node, self.actions)
        try:
            return await self._admission.admit(call)
        except Refused as error:
            self._trail.note_lacking(call.request.who, call.request.address, call.request.is_set, str(error))
            raise

    async def _do(self, job: _Job, work: Callable[[], Any]) -> tuple[Outcome, Payload]:
        asked = job.call.request
        if self._node.now() >= asked.deadline:
            return Outcome.TIMEOUT, values.encode("its deadline passed before it could start")
        result = work()
        if isinstance(result, Awaitable):
            result = await result
        else:
            job.is_prompt = not (self.gate or job.key.startswith("@"))
        if asked.is_set:
            self.was_set(job.key)
            if confirm := self.confirmers.get(job.key):
                await confirm()
        return _DONE, values.encode(result)

    def _prepare(self, request: Request, key: str) -> tuple[Any, Callable[[], Any]]:
        """Return a request's value and its work, or refuse it."""
        offered = self.setters if request.is_set else self.actions
        if key not in offered and self.any_action and not (request.is_set or key.startswith("@")):
            value = values.decode(request.data, request.buffers)
            return value, functools.partial(self.any_action, key, value)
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
                return value, functools.partial(self.setters[key], value, request.if_seq)
            function, parameters = self.actions[key]
            placed, named = parameters.bind(value)
        except Invalid as error:
            raise Refused(str(error)) from None
        return value, functools.partial(function, *placed, **named)
