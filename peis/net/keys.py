"""The ecology's key: one secret that every host holds, from which the CURVE key pair is derived."""

import hashlib
import os
import re
import secrets
import shlex
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from peis import paths
from peis.errors import Error, Invalid

FORMAT = 1
_LINE = re.compile(r"\s*peis-key-(\d+)\s+(\S+)\s*")


def key_path(ecology: str) -> Path:
    chosen = os.environ.get("PEIS_KEY")
    return Path(chosen).expanduser() if chosen else paths.home() / "keys" / f"{paths.file_name(ecology)}.key"


def keyed_ecologies() -> list[str]:
    return sorted(unquote(path.stem) for path in paths.home().glob("keys/*.key"))


def create(ecology: str, replace: bool) -> Path:
    path = key_path(ecology)
    if path.exists() and not replace:
        raise Error(f"{path} exists already. To replace it, and lock out every host that has it, add --force.")
    fresh = path.with_name(f".{secrets.token_hex(4)}.new")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(os.open(fresh, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"peis-key-{FORMAT} {secrets.token_hex(32)}\n")
            file.flush()
            os.fsync(file.fileno())
        fresh.replace(path)
    except OSError as error:
        with suppress(OSError):
            fresh.unlink()
        raise Error(f"cannot write {path}: {error.strerror}") from None
    return path


class Key:
    """Neither half of the pair is ever sent in the clear, and each end checks that the other has this very pair."""

    def __init__(self, ecology: str) -> None:
        import zmq.utils.z85  # an ecology with no network never loads it

        seed = hashlib.sha256(_read(ecology) + ecology.encode()).digest()  # so that two ecologies can never mix
        self.secret: bytes = zmq.utils.z85.encode(seed)
        self.public: bytes = zmq.curve_public(self.secret)

    @property
    def fingerprint(self) -> str:
        """Safe to show, for telling whether two hosts have the same key."""
        return hashlib.sha256(b"fingerprint" + self.public).hexdigest()[:8]


def _read(ecology: str) -> bytes:
    path = key_path(ecology)
    try:
        if path.is_file() and path.stat().st_mode & 0o077:
            with suppress(OSError):
                path.chmod(0o600)  # a copy may have lost its mode
        if path.is_file() and path.stat().st_mode & 0o007:
            raise Invalid(f"every user can read the key {path}. Give it the mode 600.")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            found = _LINE.fullmatch(file.read(1000))
    except FileNotFoundError:
        raise Invalid(
            f'the ecology "{ecology}" needs its key in {path}. Copy it there from another host,'
            f" or on the first host run: peis key new --ecology {shlex.quote(ecology)}"
        ) from None
    except OSError as error:
        raise Invalid(f"cannot read the key {path}: {error.strerror}") from None
    if found and int(found[1]) > FORMAT:
        raise Invalid(f"the key {path} has format {found[1]}, and this peis reads up to {FORMAT}. Upgrade peis.")
    if not found or not re.fullmatch("[0-9a-fA-F]{64}", found[2]):
        raise Invalid(f"{path} is not a whole peis key. Copy it again.")
    return bytes.fromhex(found[2])
