"""What is recorded and played, wherever it is kept."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from msgspec import Struct

from peis.ontology.functionality import Port

UpdateKind = Literal["state", "event", "deleted"]


class Update(Struct, omit_defaults=True):
    kind: UpdateKind
    value: Any = None
    missed: int = 0
    steady: bool = False  # it does not age


@dataclass
class Entry:
    address: str
    port: Port | None
    time: int  # nanoseconds since 1970
    age: float
    update: Update


class Track(Struct, gc=False):
    """An address, and what it was declared to be."""

    address: str
    port: Port | None
    lineage: list[str]  # of its type


class Source(Protocol):
    """A recording, or a span of history."""

    name: str
    start: int  # nanoseconds since 1970
    length: float  # seconds

    @property
    def tracks(self) -> list[Track]: ...

    def entries(self) -> Generator[Entry, None, None]: ...
