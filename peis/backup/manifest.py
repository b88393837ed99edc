"""What a backup holds. It is a zip file with this manifest, and a folder of files for each ecology."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from peis import paths
from peis.net.keys import key_path

FORMAT = 1
MANIFEST = "peis-backup.json"
KEY = "ecology.key"
TOKENS = "tokens.json"
LEDGER = "grants"

_NAMES = rf"[\w-]+\.(db|token)|ecology\.key|tokens\.json|{LEDGER}/\w+\.(grant|revocation)"
FileName = Annotated[str, Meta(pattern=rf"\A({_NAMES})\Z")]


class Manifest(Struct):
    format: int
    time: Annotated[float, Meta(ge=0, le=1e11)]  # seconds since 1970
    host: str
    ecologies: dict[Annotated[str, Meta(min_length=1)], list[FileName]]


def entry_name(ecology: str, file: str) -> str:
    return f"{paths.file_name(ecology)}/{file}"


def databases(ecology: str) -> list[Path]:
    """The saved tuples come first, so that the journal's copy is the later one and explains them all."""
    return sorted(paths.folder(ecology).glob("*.db"), key=lambda path: (path != paths.saved(ecology), path))


def statements_of(ecology: str) -> dict[str, Path]:
    """Grants and revocations are no secrets. Without them, a key that is copied back would admit revoked holders."""
    folder = paths.folder(ecology) / LEDGER
    return {f"{LEDGER}/{path.name}": path for path in sorted([*folder.glob("*.grant"), *folder.glob("*.revocation")])}


def secrets_of(ecology: str) -> dict[str, Path]:
    tokens = [*sorted(paths.folder(ecology).glob("*.token")), paths.folder(ecology) / TOKENS]
    found = {KEY: key_path(ecology)} | {path.name: path for path in tokens}
    return {name: path for name, path in found.items() if path.exists()}
