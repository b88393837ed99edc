"""A member's audit trail: what was asked of it, by whom and with what outcome, as tuples for the journals to take."""

import asyncio
import functools
import os
import platform
import pwd
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from peis.errors import Error, as_text
from peis.runtime import system
from peis.runtime.redaction import HIDDEN, redacted, secrets_in, without
from peis.runtime.system import Act
from peis.space import values
from peis.space.values import Payload
from peis.space.wire import Outcome

if TYPE_CHECKING:
    from peis.runtime.member.member import Member

LARGEST = 4096  # bytes of a value
BURST = 100  # like requests that each get an entry; beyond those, one a second does

_PLACES = 200
_PACES = 1000
_WORDS = {
    Outcome.DONE: "done",
    Outcome.REFUSED: "refused",
    Outcome.CONFLICT: "refused",
    Outcome.FAILED: "failed",
    Outcome.TIMEOUT: "timed out",
    Outcome.UNKNOWN: "unknown",
}
_OF_TASKS = ("start", "stop", "remove")


def as_asker(task: str) -> str:
    return f"task {task}"


def person(using: str) -> str:
    """Name the user of this process."""
    user = str(os.getuid())
    with suppress(KeyError):
        user = pwd.getpwuid(os.getuid()).pw_name
    return f"{user}@{platform.node()} ({using})"


@functools.lru_cache(4096)
def is_audited(address: str, is_set: bool) -> bool:
    """Leave out what peis asks of itself: leases, assignments and the questions of tools."""
    owner, _, key = address.partition("/")
    if is_set or key in (system.CONTROL, system.RESTART):
        return True
    if key.startswith("@") or owner.endswith(system.KEEPER):
        return False
    return key in _OF_TASKS or not _is_configurator(owner)


def _is_configurator(owner: str) -> bool:
    return owner.startswith("configurator") and bool(system.RESERVED.fullmatch(owner))


class Arguments(NamedTuple):
    shown: Any
    secrets: list[str]


def arguments_of(address: str, is_set: bool, payload: Payload, first: str | None) -> Arguments:
    """A lone argument goes by the name of the action's `first` parameter, and is hidden if that is not known."""
    try:
        value = values.decode(*payload)
    except Error:
        return Arguments("(unreadable)", [])
    key = address.rpartition("/")[2]
    name = key if is_set or isinstance(value, dict) else f"{key} {first or 'secret'}"
    secrets = list(secrets_in({name: value}))
    if (size := len(payload[0]) + sum(len(each.data) for each in payload[1])) > LARGEST:
        return Arguments(f"({size:,} bytes)", secrets)
    try:
        return Arguments(redacted({name: value}, ())[name], secrets)
    except (TypeError, ValueError):
        return Arguments(HIDDEN, secrets)  # such as a map whose keys are no text


class Ring:
    """The last entries of a series, as state: a journal that starts late or was cut off still finds them."""

    def __init__(self, me: "Member", key: str) -> None:
        self._me, self._key = me, key
        self._count = 0

    def add(self, value: Any, age: float = 0) -> None:
        if self._me.present:
            self._me.put(f"{self._key}/{self._count % _PLACES}", value, age=age)
            self._count += 1


@dataclass
class _Pace:
    credit: float
    at: float
    times: int = 0  # that have no entry yet
    last: tuple[Callable[[], Act], float] | None = None


class Trail:
    def __init__(self, me: "Member") -> None:
        self._me = me
        self._ring = Ring(me, system.AUDIT)
        self._paces: dict[tuple[str, str, Outcome], _Pace] = {}
        self._timer: asyncio.TimerHandle | None = None

    def note(self, who: str, verb: str, address: str, value: Any = None, outcome: str = "done") -> None:
        """The value must hold no secret."""
        self._ring.add(Act(who, verb, address, value, as_text(outcome)))

    def note_request(
        self,
        who: str,
        address: str,
        is_set: bool,
        payload: Payload,
        outcome: Outcome,
        detail: str,
        began: float,
        first: str | None = None,
    ) -> None:
        if is_audited(address, is_set):
            act = functools.partial(_act, who, address, is_set, payload, outcome, detail, first)
            self._note_paced((who, address, outcome), act, began)

    def note_lacking(self, who: str, address: str, is_set: bool, why: str) -> None:
        """Audit a role's refusal of any request but that for a description, which tools make by themselves."""
        if not (is_audited(address, is_set) or address.endswith(f"/{system.DESCRIBE}")):
            self.note_refusal(who, "call", address, why)

    def note_refusal(self, who: str, verb: str, address: str, why: str) -> None:
        act = functools.partial(Act, as_text(who), verb, address, None, as_text(f"refused: {why}"))
        self._note_paced((who, f"{verb} {address}", Outcome.REFUSED), act, self._me.node.now())

    def _note_paced(self, like: tuple[str, str, Outcome], act: Callable[[], Act], began: float) -> None:
        """A control loop may ask a thousand times a second, so like requests beyond a burst are only counted."""
        pace = self._paces.get(like) or self._add_pace(like, began)
        if began > pace.at:
            pace.credit, pace.at = min(BURST, pace.credit + began - pace.at), began
        if pace.credit >= 1 and not pace.times:
            pace.credit -= 1
            self._add(act(), began)
        else:
            pace.credit, pace.times, pace.last = 0, pace.times + 1, (act, began)
            self._timer = self._timer or self._me.node.loop.call_later(1, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        for pace in self._paces.values():
            if pace.last:
                act, began = pace.last
                self._add(replace(act(), times=pace.times), began)
                pace.times, pace.last = 0, None

    def _add_pace(self, like: tuple[str, str, Outcome], now: float) -> _Pace:
        if len(self._paces) >= _PACES:
            self.flush()
            self._paces.clear()
        pace = self._paces[like] = _Pace(BURST, now)
        return pace

    def _add(self, act: Act, began: float) -> None:
        self._ring.add(act, age=max(0, self._me.node.now() - began))


def _act(
    who: str, address: str, is_set: bool, payload: Payload, outcome: Outcome, detail: str, first: str | None
) -> Act:
    owner, _, key = address.partition("/")
    is_ours = not is_set and (key.startswith("@") or _is_configurator(owner))
    value, secrets = arguments_of(address, is_set, payload, "name" if is_ours else first)
    verb = "set" if is_set else "call"
    if is_ours:
        given = value if isinstance(value, dict) else dict.fromkeys(("verb", "device", "name"), value)
        if key == system.CONTROL:
            verb, address = as_text(given.get("verb")), owner.removesuffix(system.PROXY)
        else:
            verb, address = key.removeprefix("@"), as_text(given.get("device" if key == system.RESTART else "name"))
        value = None
    word = _WORDS[outcome]
    return Act(as_text(who), verb, address, value, f"{word}: {without(secrets, detail)}" if detail else word)
