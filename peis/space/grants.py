"""A peer whose key was granted, and what the space must ask about it."""

from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from peis.errors import Refused
from peis.space.wire import Record

if TYPE_CHECKING:
    from peis.space.peer import Peer


class Grant(Struct, frozen=True):
    name: str
    role: str
    serial: str  # with which the id of each of its nodes starts, so that none can pass for another's
    key: bytes  # the holder's public one
    issued: float
    expires: float | None
    signed: bytes = b""  # all of the above, with its signature


class Lapsed(Refused):
    """A true grant that does not count now. Only this is worth telling its holder."""


class Warden(Protocol):
    """Knows the signatures and the roles. Without one, a space takes no granted key."""

    def admit(self, signed: bytes) -> Grant:
        """Raise `Refused`, with the cause, unless this is a grant that stands."""

    def objection(self, grant: Grant) -> str:
        """Say why a grant no longer stands, if it doesn't."""

    def revocations(self) -> list[bytes]: ...

    def learn(self, revocations: list[bytes]) -> list[bytes]:
        """Return those that are true and new."""

    def may_own(self, peer: "Peer", name: str) -> bool: ...

    def note_joined(self, peer: "Peer", name: str) -> None: ...

    def note_trusted(self, name: str) -> tuple[str, ...]:
        """A process that has our own rights has this name. Return the names that granted keys must then give up."""

    def may_read(self, peer: "Peer", address: str) -> bool: ...

    def refusal(self, peer: "Peer", address: str) -> str:
        """Say why a peer does not get an address of ours that it has asked for, if it doesn't."""

    def screen(self, peer: "Peer", record: Record) -> Record | None:
        """Return what may pass of a peer's record."""
