"""Messages on their way to a person. Each service gets them at its own pace, so a dead one holds up no other."""

import asyncio
import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from msgspec import Struct

import peis
from peis_components.people.phone import Service

_SAVED = "@outbox"
_WAITING = 100
_PAST = 20  # messages that are still shown, though no longer on their way
_A_MINUTE = 20  # tries, for each service
_LONGEST_PAUSE = 60.0
_STUCK = 5  # tries after which a message no longer keeps later ones behind it
_GIVEN_UP = 86400.0
_LATE = 120.0


class Message(Struct, eq=False):
    id: str
    text: str
    time: float
    is_request: bool = False  # which is of no use once nobody waits for the answer, and so is not saved
    is_waiting: bool = True
    sent_by: list[int] = []  # services by their place in the list, as even a hash could give a URL away


class Outbox:
    def __init__(
        self, owner: peis.Component, services: list[Service], answer_at: str, changed: Callable[[], None]
    ) -> None:
        self._owner = owner
        self._services = services
        self._answer_at = answer_at  # which may hold a token, and so is added only as a request goes out
        self._changed = changed
        self._messages: list[Message] = []
        self._problems: dict[int, str] = {}  # by service, while it fails
        self._mail = [asyncio.Event() for _ in services]

    @property
    def is_failing(self) -> bool:
        return bool(self._problems)

    def shown(self) -> list[dict[str, Any]]:
        def state(message: Message) -> str:
            if message.sent_by or not self._services:
                return "sent" if message.sent_by else "shown"
            return "waiting" if message.is_waiting else "failed"

        def problem(message: Message) -> str:
            return "; ".join(text for place, text in self._problems.items() if self._owes(place, message))

        return [
            {"id": each.id, "text": each.text, "time": each.time, "state": state(each), "problem": problem(each)}
            for each in self._messages
        ]

    async def load(self) -> None:
        saved = await self._owner.me.find(f"{self._owner.name}/{_SAVED}")
        self._messages = msgspec.convert(saved[0].value["messages"], list[Message]) if saved else []
        self._problems = {}
        self._tidy()

    async def deliver(self) -> None:
        """Send what there is and what comes, until cancelled."""
        async with asyncio.TaskGroup() as group:
            for place in range(len(self._services)):
                group.create_task(self._serve(place))

    async def post(self, text: str) -> None:
        """Return once the message is on disk. The same words are not queued twice."""
        if not any(each.text == text and each.is_waiting and not each.sent_by for each in self._messages):
            self._add(Message(secrets.token_hex(4), text, time.time()))
        await self._save()

    @contextmanager
    def requesting(self, text: str) -> Iterator[None]:
        """Try to send a request for as long as it stands."""
        message = Message(secrets.token_hex(4), text, time.time(), is_request=True)
        if self._services:
            with suppress(peis.Refused):  # it is still on their card
                self._add(message)
        try:
            yield
        finally:
            if message in self._messages:
                self._messages.remove(message)
                self._changed()

    def _add(self, message: Message) -> None:
        waiting = [each for each in self._messages if each.is_waiting]
        if len(waiting) >= _WAITING:
            if not (delivered := next((each for each in waiting if each.sent_by), None)):
                raise peis.Refused(f"{_WAITING} messages are waiting to be sent")
            delivered.is_waiting = False  # it has reached them by another service
        self._messages.append(message)
        self._tidy()
        for mail in self._mail:
            mail.set()

    def _owes(self, place: int, message: Message) -> bool:
        return message.is_waiting and place not in message.sent_by

    def _tidy(self) -> None:
        for each in self._messages:
            each.is_waiting = any(self._owes(place, each) for place in range(len(self._services)))
        for each in [each for each in self._messages if not each.is_waiting][:-_PAST]:
            self._messages.remove(each)
        self._changed()

    async def _save(self) -> None:
        kept = msgspec.to_builtins([each for each in self._messages if not each.is_request])
        try:
            await self._owner.me.save(_SAVED, {"format": 1, "messages": kept})
        except peis.Error as error:  # a full disk is no reason not to send
            self._owner.log.warning("a restart would lose the messages that wait: %s", error)

    async def _serve(self, place: int) -> None:
        now = asyncio.get_running_loop().time
        latest = deque([-math.inf], maxlen=_A_MINUTE)  # when it last tried
        tries: dict[Message, int] = {}
        failures = 0  # in a row
        while True:
            self._mail[place].clear()
            tries = {each: tries.get(each, 0) for each in self._messages if self._owes(place, each)}
            if not tries:
                await self._mail[place].wait()
            elif (rest := latest[0] + 60 - now()) > 0:
                await asyncio.sleep(rest)
            else:
                message = min(tries, key=lambda each: tries[each] // _STUCK)
                tries[message] += 1
                latest.append(now())
                failures = 0 if await self._try(place, message) else failures + 1
                if failures:
                    await asyncio.sleep(min(_LONGEST_PAUSE, 2.0 ** min(failures - 1, 10)))

    async def _try(self, place: int, message: Message) -> bool:
        service, log = self._services[place], self._owner.log
        age = time.time() - message.time
        when = time.strftime(" (from %d %b %H:%M)", time.localtime(message.time)) if age > _LATE else ""
        link = f"\nAnswer at {self._answer_at}" if message.is_request and self._answer_at else ""
        # Not `blocking`, which would make a stop wait for the service.
        problem = await asyncio.to_thread(service.send, message.text + when + link)
        if problem is None:
            message.sent_by.append(place)
            if self._problems.pop(place, None):
                log.info("%s takes messages again", service.name)
        else:
            problem = f"{service.name}: {problem}"
            if problem != self._problems.get(place):
                log.warning("cannot send a message, and will try again. %s", problem)
            self._problems[place] = problem
            if age > _GIVEN_UP and message.is_waiting:
                message.is_waiting = False
                log.warning("giving up on %.80r after a day. %s", message.text, problem)
        self._tidy()
        if problem is None or not message.is_waiting:
            await self._save()
        return problem is None
