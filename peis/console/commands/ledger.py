"""Carries out each command of a page at most once, and never late, and remembers what came of it."""

import asyncio
import logging
import math
import secrets
from collections import defaultdict
from dataclasses import dataclass

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from peis.console.access.desk import Desk
from peis.console.access.guard import desk_of
from peis.console.bodies import read_body
from peis.console.commands.command import Command, Outcome, carry_out
from peis.errors import Error, describe
from peis.operate.text import as_json

_LATE = 2.0  # seconds after its press from which a command is no longer carried out
_HOLD = 0.3  # for which an answer waits for the outcome. A browser has only six connections for all its commands.
_KEPT = 1000  # outcomes, for each token


class _Press(Struct, forbid_unknown_fields=True):
    run: str
    at: float  # on our clock, as the page reckons it. The page errs on the early side.
    command: Command | None = None  # only its first request has it. The others ask what became of it.


@dataclass
class _Entry:
    at: float
    subject: str
    task: asyncio.Task[Outcome]


class _Ledger:
    def __init__(self) -> None:
        self.run = secrets.token_hex(8)  # tells this token's ledger from another's, and from one before a restart
        self._entries: dict[str, _Entry] = {}
        self._forgotten = -math.inf  # nothing is known of presses up to this time

    async def answer(self, desk: Desk, id: str, press: _Press) -> Outcome:
        if id not in self._entries:
            if press.run != self.run:
                return Outcome("unknown", "the console has restarted since, or this browser has another token now")
            if press.at <= self._forgotten:
                return Outcome("unknown", "the console no longer remembers it. The audit may.")
            if desk.me.now() > press.at + _LATE:
                return Outcome("unsent", f"it did not reach the console within {_LATE:g} s, so nothing was done")
            if press.command is None:
                return Outcome("pending")
            subject = press.command.subject
            if any(each.subject == subject and each.at > press.at for each in self._entries.values()):
                return Outcome("unsent", "a later command overtook it, so nothing was done")
            self._entries[id] = _Entry(press.at, subject, asyncio.create_task(_guarded(desk, press.command)))
        task = self._entries[id].task
        self._trim()
        await asyncio.wait([task], timeout=_HOLD)  # a page that goes away does not cancel it halfway
        return task.result() if task.done() else Outcome("pending")

    def _trim(self) -> None:
        ended = [id for id, entry in self._entries.items() if entry.task.done()]
        for id in ended[:-_KEPT]:
            self._forgotten = max(self._forgotten, self._entries.pop(id).at)


async def _guarded(desk: Desk, command: Command) -> Outcome:
    try:
        return await carry_out(desk, command)
    except Exception as error:
        logging.getLogger("peis").exception("a command broke off")
        return Outcome("unknown", describe(error))


_LEDGERS: defaultdict[str, _Ledger] = defaultdict(_Ledger)  # by token


def run_of(desk: Desk) -> str:
    return _LEDGERS[desk.token.digest].run


def route() -> Route:
    async def endpoint(request: Request) -> Response:
        desk = desk_of(request)
        ledger = _LEDGERS[desk.token.digest]
        try:
            outcome = await ledger.answer(desk, request.path_params["id"][:64], await read_body(request, _Press))
        except Error as error:
            outcome = Outcome("refused", str(error))
        return Response(as_json(outcome), media_type="application/json")

    return Route("/commands/{id}", endpoint, methods=["PUT"])
