"""The console's tokens on disk: its own two, and those that were granted to a name."""

import fcntl
import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from peis import paths
from peis.errors import Error, Invalid, NotFound, suggest
from peis.net.keys import write_private

FORMAT = 1
# A read-only console has a token apart, or whoever may only look could use theirs on a console that may write.
OWN, OWN_READ_ONLY = "console", "console-read-only"

Standing = Literal["valid", "expired", "revoked"]


class Token(Struct, frozen=True):
    name: str
    role: str | None  # None holds it to nothing
    digest: str
    issued: float
    expires: float | None = None
    revoked: float | None = None

    @property
    def standing(self) -> Standing:
        if self.revoked is not None:
            return "revoked"
        return "expired" if self.expires is not None and time.time() >= self.expires else "valid"


class _Heading(Struct):
    format: int


class _File(_Heading):
    tokens: list[Token]


def digest_of(secret: str) -> str:
    """A token is 192 random bits, so a plain hash of it cannot be reversed."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _new_secret() -> str:
    return secrets.token_urlsafe(24)


class TokenFiles:
    def __init__(self, ecology: str) -> None:
        self._folder = paths.private_folder(ecology)
        self._path = self._folder / "tokens.json"

    def own(self, name: str) -> str:
        """Return a console's own token, or "". It is kept as it is, since each start prints it."""
        with _explained(self._own_path(name)):
            path = self._own_path(name)
            return path.read_text(errors="replace").strip() if path.exists() else ""

    def renew_own(self, name: str, only_if_absent: bool = False) -> None:
        with self._turn():
            if not (only_if_absent and self.own(name)):
                write_private(self._own_path(name), _new_secret().encode())

    def own_tokens(self) -> list[Token]:
        found = {name: secret for name in (OWN, OWN_READ_ONLY) if (secret := self.own(name))}
        return [Token(name, None, digest_of(found[name]), self._own_path(name).stat().st_mtime) for name in found]

    def granted(self) -> list[Token]:
        with _explained(self._path):
            if not self._path.exists():
                return []
            content = self._path.read_bytes()
        try:
            if (found := msgspec.json.decode(content, type=_Heading).format) != FORMAT:
                raise Error(f"{self._path} has format {found}, and this peis knows {FORMAT}. Upgrade peis.")
            return msgspec.json.decode(content, type=_File).tokens
        except ValueError as error:
            raise Error(f"{self._path} is damaged: {error}. Delete it, and grant the tokens again.") from None

    def grant(self, name: str, role: str | None, expires: float | None) -> tuple[Token, str]:
        """Return the token and its secret, which is kept nowhere."""
        if name in (OWN, OWN_READ_ONLY):
            raise Invalid(f'"{name}" is the name of the console\'s own token. Choose another.')
        secret = _new_secret()
        token = Token(name, role, digest_of(secret), time.time(), expires)
        with self._turn():
            tokens = self.granted()
            if any(each.name == name and each.standing == "valid" for each in tokens):
                raise Error(f'"{name}" has a token already. To replace it, first run: peis token revoke {name}')
            self._write([*(each for each in tokens if each.name != name), token])
        return token, secret

    def revoke(self, name: str) -> None:
        if name in (OWN, OWN_READ_ONLY):
            self.renew_own(name)
            return
        with self._turn():
            tokens = {each.name: each for each in self.granted()}
            if name not in tokens:
                advice = suggest(name, tokens) or " `peis token ls` lists them."
                raise NotFound(f'there is no token of "{name}" on this machine.{advice}')
            tokens[name] = replace(tokens[name], revoked=tokens[name].revoked or time.time())
            self._write(list(tokens.values()))

    def _own_path(self, name: str) -> Path:
        return self._folder / f"{name}.token"

    def _write(self, tokens: list[Token]) -> None:
        write_private(self._path, msgspec.json.format(msgspec.json.encode(_File(FORMAT, tokens))) + b"\n")

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Or a grant could write back a token that was revoked meanwhile."""
        with _explained(self._folder):
            descriptor = os.open(self._folder / "tokens.lock", os.O_WRONLY | os.O_CREAT, 0o600)
        with open(descriptor, "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"cannot use {path}: {error.strerror}") from None
