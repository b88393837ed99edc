"""Writes a file so that a crash leaves the old one or the new."""

import os
import secrets
from pathlib import Path


def write_whole(data: bytes, path: str | Path) -> None:
    draft = Path(f"{path}.{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
