"""What a restore keeps of the folder that it replaces. So it takes back no revocation that this host knows of."""

import json
import shutil
from pathlib import Path

from peis.backup.manifest import TOKENS
from peis.errors import Invalid


def carry_over(old: Path, new: Path) -> None:
    """All but the databases stays: logs, grants, revocations, and a console's token, which may have been renewed."""
    tokens = _merged(old / TOKENS, new / TOKENS) if (old / TOKENS).exists() and (new / TOKENS).exists() else None
    ignored = shutil.ignore_patterns("*.db", "*.db-*", "*.lock", "run", "run-*")
    shutil.copytree(old, new, ignore=ignored, dirs_exist_ok=True)
    if tokens:
        (new / TOKENS).write_text(tokens, "utf-8")


def _merged(here: Path, restored: Path) -> str:
    """Keep for each name its latest token, which is revoked if either file says so."""
    try:
        ours, theirs = (json.loads(path.read_bytes()) for path in (here, restored))
        if ours["format"] != theirs["format"]:
            raise ValueError("their formats differ")
        tokens = {each["name"]: each for each in theirs["tokens"]}
        for each in ours["tokens"]:
            other = tokens.get(each["name"], each)
            is_outdated = other["revoked"] if other["digest"] == each["digest"] else other["issued"] > each["issued"]
            tokens[each["name"]] = other if is_outdated else each
    except (ValueError, LookupError, TypeError) as error:
        raise Invalid(
            f"cannot merge the backup's tokens with {here}: {error}. Nothing was changed. Move that file away."
        ) from None
    return json.dumps(ours | {"tokens": list(tokens.values())}, indent=2) + "\n"
