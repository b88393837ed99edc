"""Where an ecology keeps its sockets, logs and saved tuples."""

import functools
import os
from pathlib import Path
from urllib.parse import quote, unquote

from peis.errors import Invalid

_as_path = functools.lru_cache(16)(Path)  # every member that joins asks


def home() -> Path:
    if chosen := os.environ.get("PEIS_HOME"):
        return _as_path(chosen) if os.path.isabs(chosen) else Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_state_path("peis")


def file_name(name: str) -> str:
    """Spell a name so that it is one harmless entry of a folder."""
    return quote(name, safe=" ").replace(".", "%2E")


def folder(ecology: str) -> Path:
    return _folder_in(home(), ecology)


@functools.lru_cache(256)  # every member that joins asks
def _folder_in(home: Path, ecology: str) -> Path:
    return home / "ecologies" / file_name(ecology)


def private_folder(ecology: str) -> Path:
    """Create the ecology's folder, which only this user can enter."""
    path = folder(ecology)
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.chmod(0o700)
    except OSError as error:
        raise Invalid(f"cannot keep state in {path}: {error.strerror}. Set PEIS_HOME to another folder.") from None
    return path


def ecologies() -> list[str]:
    """Name every ecology that has ever run here."""
    return sorted(unquote(path.name) for path in home().glob("ecologies/*"))


def saved(ecology: str) -> Path:
    return folder(ecology) / "saved.db"


def journal(ecology: str) -> Path:
    return folder(ecology) / "journal.db"


def history(ecology: str) -> Path:
    return folder(ecology) / "history.db"


def log(ecology: str, device: str) -> Path:
    return folder(ecology) / "logs" / f"{file_name(device)}.log"
