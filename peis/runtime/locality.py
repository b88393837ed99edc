"""Lets a caller show that it runs on a supervisor's own machine, as its user.

Whoever has the key may command any device. Naming a file for a host to read and run takes more than that.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from peis import paths
from peis.errors import Error


def _path(ecology: str, proof: str) -> Path:
    return paths.folder(ecology) / "run" / f"{paths.file_name(proof)}.proof"


@contextmanager
def proving(ecology: str) -> Iterator[str]:
    """Keep an empty file in the ecology's private folder, and give its name."""
    proof = secrets.token_hex(16)
    try:
        _path(ecology, proof).touch()
    except OSError as error:
        raise Error(f"cannot write to {_path(ecology, proof).parent}: {error.strerror}") from None
    try:
        yield proof
    finally:
        _path(ecology, proof).unlink(missing_ok=True)


def is_proved(ecology: str, proof: str) -> bool:
    return len(proof) == 32 and _path(ecology, proof).exists()
