"""Requests and replies. Nothing is ever sent twice, so nothing runs twice."""

import functools
import itertools
from collections.abc import Callable

from msgspec import Struct

from peis.errors import TooLarge
from peis.space import limits, values
from peis.space.directory import Holder
from peis.space.grants import Grant
from peis.space.peer import Peer
from peis.space.values import Payload
from peis.space.wire import Cancel, Outcome, Progress, Reply, Request

Answer = Callable[[Outcome, Payload], None]
Report = Callable[[Payload], None]


class Ask(Struct):
    address: str
    payload: Payload
    deadline: float
    is_set: bool
    if_seq: int | None
    tasks: list[str] | None
    hear: Report | None = None  # takes each report of progress
    who: str = ""
    role: bytes = b""


class Call(Struct, eq=False):
    """A request, as the owner that serves it sees it."""

    request: Request
    answer: Answer
    report: Report | None  # None unless the caller listens for progress
    peer: Peer | None = None
    cancel: Callable[[], object] = lambda: None
    is_allowed: Callable[[], bool] = lambda: True  # by the role of its caller's key, as that is now


class Calls:
    def __init__(self, server_of: Callable[[str, int], Callable[[Call], None] | None]) -> None:
        self._server_of = server_of
        self._ids = itertools.count()
        self._outgoing: dict[int, tuple[Peer | None, Answer, Report | None]] = {}
        self._incoming: dict[tuple[str | None, int], Call] = {}

    def send(self, holder: Holder, ask: Ask, answer: Answer, now: float) -> int:
        if len(self._outgoing) >= limits.CALLS:
            raise TooLarge(f"this process already waits for {limits.CALLS:,} replies")
        id, peer = next(self._ids), holder.peer
        self._outgoing[id] = peer, answer, ask.hear
        deadline = peer.clock.theirs(ask.deadline, now) if peer else ask.deadline
        data, buffers = ask.payload
        request = Request(
            id,
            ask.address,
            holder.incarnation,
            deadline,
            ask.is_set,
            ask.if_seq,
            ask.tasks,
            data,
            buffers,
            ask.hear is not None,
            ask.who,
            ask.role,
        )
        if peer:
            peer.tell(request)
        else:
            self.serve(None, request, now)
        return id

    def abandon(self, id: int) -> bool:
        """Stop waiting for a reply, and ask the callee to stop too. Return whether one was still due."""
        if id not in self._outgoing:
            return False
        if peer := self._outgoing.pop(id)[0]:
            peer.tell(Cancel(id))
        else:
            self.cancel(None, id)
        return True

    def serve(self, caller: Peer | None, request: Request, now: float) -> None:
        if caller and caller.grant:
            request.who = caller.grant.name
        elif caller and not request.who:
            request.who = min(caller.owners, default="")
        key = caller.node if caller else None, request.id
        answer = functools.partial(self._answer, caller, key)
        server = self._server_of(request.address.partition("/")[0], request.incarnation)
        if server is None:
            answer(Outcome.REFUSED, values.encode("its owner left before the request arrived"))
        elif not now < request.deadline:
            answer(Outcome.TIMEOUT, values.encode("it arrived after its deadline and never started"))
        elif len(self._incoming) >= limits.CALLS:
            answer(Outcome.REFUSED, values.encode(f"its process is already serving {limits.CALLS:,} requests"))
        else:
            report = functools.partial(self._report, caller, request.id) if request.wants_progress else None
            call = self._incoming[key] = Call(request, answer, report, caller)
            server(call)

    def _answer(self, caller: Peer | None, key: tuple[str | None, int], outcome: Outcome, payload: Payload) -> None:
        self._incoming.pop(key, None)
        reply = Reply(key[1], outcome, payload[0], payload[1])
        if caller is None:
            self.settle(None, reply)
        elif caller.live:
            caller.tell(reply)

    def _report(self, caller: Peer | None, id: int, payload: Payload) -> None:
        progress = Progress(id, *payload)
        if caller is None:
            self.note_progress(None, progress)
        elif caller.live:
            caller.tell(progress)

    def cancel(self, caller: Peer | None, id: int) -> None:
        if call := self._incoming.get((caller.node if caller else None, id)):
            call.cancel()

    def cancel_granted(self, is_over: Callable[[Call, Grant], object]) -> None:
        """Cancel some calls of granted keys. A call outlasts its caller's connection, so this does not go by peers."""
        for call in list(self._incoming.values()):
            if call.peer and call.peer.grant and is_over(call, call.peer.grant):
                call.cancel()
                call.cancel = lambda: None  # a second time would break into its `finally`

    def settle(self, callee: Peer | None, reply: Reply) -> None:
        if (waiting := self._outgoing.get(reply.id)) and waiting[0] is callee:
            del self._outgoing[reply.id]
            waiting[1](reply.outcome, (reply.data, reply.buffers))

    def note_progress(self, callee: Peer | None, progress: Progress) -> None:
        peer, _, hear = self._outgoing.get(progress.id, (None, None, None))
        if hear and peer is callee:
            hear((progress.data, progress.buffers))

    def lose(self, callee: Peer) -> None:
        for id in [id for id, (peer, *_) in self._outgoing.items() if peer is callee]:
            self._outgoing.pop(id)[1](Outcome.UNKNOWN, values.encode("its owner was lost before it answered"))
