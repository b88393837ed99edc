"""What a configurator keeps on disk about its tasks."""

import hashlib
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct, ValidationError, convert, msgpack

from peis.configurator.model.tasks import Request, Task
from peis.configurator.tombstones import Forgotten
from peis.errors import Error
from peis.runtime import system
from peis.space import values
from peis.space.values import Payload

T = TypeVar("T")

MEMORY = "@memory"
FORGOTTEN = "@forgotten"
SHELVED = "@shelved"  # then /NAME/DIGEST: the request for a task of a file that is not running


class Memory(Struct):
    """What one machine saves for itself."""

    machine: str
    declared: dict[str, dict[str, Task]] = {}  # by file, to tell an edit of it from a restart
    format: int = 1


class Saved:
    """What one configurator of this machine has on disk."""

    def __init__(self, copies: Mapping[str, Payload]) -> None:
        self._copies = dict(copies)
        self.memory = read(copies.get(MEMORY), Memory) or Memory(secrets.token_hex(4))
        self.forgotten = read(copies.get(FORGOTTEN), Forgotten)

    def requests(self) -> Iterator[tuple[str, Request]]:
        for key, payload in self._copies.items():
            kind, _, name = key.partition("/")
            if kind == system.REQUEST and (request := read(payload, Request)):
                yield name, request

    def declared(self, name: str, request: Request) -> Task:
        """Return a request's task as its file had it."""
        return self.memory.declared.get(request.file or "", {}).get(name, request.task)

    def earlier(self, name: str, task: Task) -> Iterator[Request]:
        """Yield what was asked of this very task, under whichever file."""
        if shelved := read(self._copies.get(shelf(name, task)), Request):
            yield shelved
        request = read(self._copies.get(f"{system.REQUEST}/{name}"), Request)
        if request and request.file and request.wish != "removed" and self.declared(name, request) == task:
            yield request


def shelf(name: str, task: Task) -> str:
    return f"{SHELVED}/{name}/{hashlib.sha256(msgpack.encode(task, order='sorted')).hexdigest()[:16]}"


def read(payload: Payload | None, type: type[T]) -> T | None:
    with suppress(Error, ValidationError):
        return convert(values.decode(*payload), type) if payload else None
    return None
