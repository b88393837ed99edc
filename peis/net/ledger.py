"""The grants and revocations that this machine knows of. Each is signed, so it counts wherever it came from."""

import hashlib
import logging
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct, msgpack
from msgspec.structs import replace

from peis import paths
from peis.errors import Error, Refused
from peis.net.keys import Key, write_private
from peis.space.grants import Grant, Lapsed

FORMAT = 1
_LONGEST = 4096  # bytes of one statement


class Revocation(Struct, frozen=True):
    name: str
    until: float  # it ends the keys that were issued up to then
    signed: bytes = b""


class _Statement(Struct):
    ecology: str
    grant: Grant | None = None
    revocation: Revocation | None = None
    format: int = FORMAT


class Ledger:
    """One file for each statement, so that processes need no lock."""

    def __init__(self, ecology: str, key: Key, folder: Path | None, clock: Callable[[], float] = time.time) -> None:
        self.revoked: dict[str, Revocation] = {}  # the latest, by name
        self._ecology, self._key, self._folder, self._now = ecology, key, folder, clock
        self._verified: dict[bytes, Grant] = {}
        self._learnt: set[bytes] = set()
        for signed in self._saved("revocation"):
            self.learn([signed])  # one by one, as some may be of a key that was replaced

    def grant(self, name: str, role: str, public: bytes, expires: float | None) -> Grant:
        issued = max(self._now(), self.revoked[name].until + 0.001 if name in self.revoked else 0)
        grant = Grant(name, role, secrets.token_hex(8), public, issued, expires)
        signed = self._key.sign(msgpack.encode(_Statement(self._ecology, grant=grant)))
        self._save("grant", signed)
        return replace(grant, signed=signed)

    def revoke(self, name: str) -> Revocation:
        until = max([self._now(), *(each.issued for each in self.grants() if each.name == name)])
        signed = self._key.sign(msgpack.encode(_Statement(self._ecology, revocation=Revocation(name, until))))
        self._save("revocation", signed)
        self.learn([signed])
        return self.revoked[name]

    def grants(self) -> list[Grant]:
        """Return those that were made here, and those whose holders have connected to this machine."""
        found = ((self._read(signed), signed) for signed in self._saved("grant"))
        grants = [replace(each.grant, signed=signed) for each, signed in found if each and each.grant]
        return sorted(grants, key=lambda each: (each.name, each.issued))

    def admit(self, signed: bytes) -> Grant:
        if signed not in self._verified:
            statement = self._read(signed)
            if not (statement and statement.grant):
                raise Refused("its key was not granted by this ecology")
            self._verified[signed] = replace(statement.grant, signed=signed)
            if not self._key.grant:
                self._keep("grant", signed)
        if objection := self.objection(self._verified[signed]):
            raise Lapsed(objection)
        return self._verified[signed]

    def standing(self, grant: Grant) -> Literal["valid", "revoked", "expired"]:
        if grant.name in self.revoked and grant.issued <= self.revoked[grant.name].until:
            return "revoked"
        return "expired" if grant.expires is not None and self._now() >= grant.expires else "valid"

    def objection(self, grant: Grant) -> str:
        standing = self.standing(grant)
        return "" if standing == "valid" else f'the key of "{grant.name}" is {standing}'

    def learn(self, revocations: list[bytes]) -> list[bytes]:
        new = []
        for signed in revocations:
            statement = None if signed in self._learnt else self._read(signed)
            found = statement and statement.revocation
            if found and (found.name not in self.revoked or self.revoked[found.name].until < found.until):
                self.revoked[found.name] = replace(found, signed=signed)
                self._learnt.add(signed)
                new.append(signed)
                self._keep("revocation", signed)
            elif not (statement or signed in self._learnt):
                break  # a forger does not get to keep us busy
        return new

    def _read(self, signed: bytes) -> _Statement | None:
        content = self._key.verify(signed) if len(signed) <= _LONGEST else None
        statement = msgpack.decode(content, type=_Statement) if content else None
        return statement if statement and statement.ecology == self._ecology else None

    def _saved(self, kind: str) -> list[bytes]:
        files = self._folder.glob(f"*.{kind}") if self._folder else ()
        return [path.read_bytes() for path in sorted(files, key=str)]

    def _save(self, kind: str, signed: bytes) -> None:
        if self._folder and not (path := self._folder / f"{hashlib.sha256(signed).hexdigest()[:32]}.{kind}").exists():
            write_private(path, signed)

    def _keep(self, kind: str, signed: bytes) -> None:
        """What we have heard holds whether or not the disk takes it."""
        try:
            self._save(kind, signed)
        except Error as error:
            logging.getLogger("peis").warning("a %s is not saved: %s", kind, error)


def ledger_of(ecology: str, key: Key) -> Ledger:
    return Ledger(ecology, key, paths.folder(ecology) / "grants")
