"""Keys: the ecology's, from which its CURVE and signing pairs are derived, and those that it grants."""

import base64
import functools
import hashlib
import os
import re
import secrets
import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from msgspec import Struct, msgpack

from peis import paths
from peis.errors import Error, Invalid
from peis.space.grants import Grant

if TYPE_CHECKING:
    from nacl.signing import SigningKey

_OWN, _GRANTED = 1, 2  # the formats
_LINE = re.compile(r"\s*peis-key-(\d+)\s+(\S+)\s*")
_LONGEST = 16_000


class Granted(Struct):
    """All that a holder needs. It holds no secret of the ecology's."""

    ecology: str
    seed: bytes
    server: bytes  # the ecology's public CURVE key
    signer: bytes  # and its public signing key
    grant: Grant


def key_path(ecology: str) -> Path:
    chosen = os.environ.get("PEIS_KEY")
    if chosen and _LINE.fullmatch(chosen):  # any later error would print it
        raise Invalid("PEIS_KEY holds a key itself. Save that in a file, and set PEIS_KEY to the file's path.")
    return Path(chosen).expanduser() if chosen else paths.home() / "keys" / f"{paths.file_name(ecology)}.key"


def keyed_ecologies() -> list[str]:
    return sorted(unquote(path.stem) for path in paths.home().glob("keys/*.key"))


def granted_key(ecology: str) -> Granted | None:
    """Return the key in use if it is a granted one. A broken one raises, so that it never passes for none."""
    if not (os.environ.get("PEIS_KEY") or key_path(ecology).exists()):
        return None
    try:
        key = _read(ecology)
    except Invalid:
        if os.environ.get("PEIS_KEY") and key_path(ecology).exists():
            raise
        return None
    return key if isinstance(key, Granted) else None


def create(ecology: str, replace: bool) -> Path:
    path = key_path(ecology)
    if path.exists() and not replace:
        raise Error(f"{path} exists already. To replace it, and lock out every host that has it, add --force.")
    write_private(path, f"peis-key-{_OWN} {secrets.token_hex(32)}\n".encode())
    return path


def spelt(granted: Granted) -> bytes:
    return b"peis-key-%d %s\n" % (_GRANTED, base64.urlsafe_b64encode(msgpack.encode(granted)))


def write_private(path: Path, content: bytes) -> None:
    fresh = path.with_name(f".{secrets.token_hex(4)}.new")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(os.open(fresh, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        fresh.replace(path)
    except OSError as error:
        with suppress(OSError):
            fresh.unlink()
        raise Error(f"cannot write {path}: {error.strerror}") from None


def curve_pair(seed: bytes) -> tuple[bytes, bytes]:
    """Return the secret and the public key, as ZeroMQ spells them."""
    import zmq.utils.z85  # an ecology with no network never loads it

    secret: bytes = zmq.utils.z85.encode(seed)
    return secret, zmq.curve_public(secret)


class Key:
    """No half of the ecology's CURVE pair is ever sent in the clear."""

    def __init__(self, ecology: str, content: bytes | Granted | None = None) -> None:
        content = content or _read(ecology)
        self._granted = content if isinstance(content, Granted) else None
        if isinstance(content, Granted):
            if content.ecology != ecology:
                raise Invalid(f'{key_path(ecology)} is a key for the ecology "{content.ecology}", not "{ecology}"')
            self._seed = content.seed
        else:
            self._seed = hashlib.sha256(content + ecology.encode()).digest()  # so that two ecologies can never mix
        self.secret, self.public = curve_pair(self._seed)
        self.server = self._granted.server if self._granted else self.public
        self.grant = self._granted.grant if self._granted else None

    @property
    def fingerprint(self) -> str:
        """Safe to show, for telling whether two hosts have keys of the same ecology."""
        return hashlib.sha256(b"fingerprint" + self.server).hexdigest()[:8]

    @property
    def _signing(self) -> "SigningKey":
        from nacl.signing import SigningKey  # nor does one with no granted keys load this

        assert not self._granted
        return SigningKey(hashlib.blake2b(key=self._seed, person=b"peis signing", digest_size=32).digest())

    @functools.cached_property
    def signer(self) -> bytes:
        return self._granted.signer if self._granted else bytes(self._signing.verify_key)

    def sign(self, content: bytes) -> bytes:
        return bytes(self._signing.sign(content))

    def verify(self, signed: bytes) -> bytes | None:
        """Return what the ecology's key has signed, if it has."""
        from nacl.exceptions import CryptoError
        from nacl.signing import VerifyKey

        with suppress(CryptoError):
            return VerifyKey(self.signer).verify(signed)
        return None


def _read(ecology: str) -> bytes | Granted:
    path = key_path(ecology)
    try:
        if path.is_file() and path.stat().st_mode & 0o077:
            with suppress(OSError):
                path.chmod(0o600)  # a copy may have lost its mode
        if path.is_file() and path.stat().st_mode & 0o007:
            raise Invalid(f"every user can read the key {path}. Give it the mode 600.")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            found = _LINE.fullmatch(file.read(_LONGEST))
    except FileNotFoundError:
        if os.environ.get("PEIS_KEY"):
            raise Invalid(f"PEIS_KEY names {path}, and there is no such file") from None
        raise Invalid(
            f'the ecology "{ecology}" needs its key in {path}. Copy it there from another host,'
            f" or on the first host run: peis key new --ecology {shlex.quote(ecology)}"
            "\nIf you were granted a key, set PEIS_KEY to its path instead."
        ) from None
    except OSError as error:
        raise Invalid(f"cannot read the key {path}: {error.strerror}") from None
    if found and int(found[1]) > _GRANTED:
        raise Invalid(f"the key {path} has format {found[1]}, and this peis reads up to {_GRANTED}. Upgrade peis.")
    if found and int(found[1]) == _GRANTED:
        with suppress(ValueError):
            return msgpack.decode(base64.urlsafe_b64decode(found[2]), type=Granted)
    elif found and re.fullmatch("[0-9a-fA-F]{64}", found[2]):
        return bytes.fromhex(found[2])
    raise Invalid(f"{path} is not a whole peis key. Copy it again.")
