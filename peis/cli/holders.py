"""What `peis key` and `peis token` share: each gives a role to a name, for a time."""

import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from peis.cli.client import as_client, choose_ecology
from peis.errors import Invalid, NotFound, suggest
from peis.net import settings
from peis.ontology import durations
from peis.runtime.member.member import Member
from peis.space.address import check_name

ExpiresOption = Annotated[str | None, typer.Option(help="After a time such as 90d, or at the end of a date.")]
FileOption = Annotated[
    Path | None, typer.Option(help="The ecology file. The default is ecology.yaml, if that is here.")
]

_LONGEST_NAME = 100


def file_meant(file: Path | None, ecology: str | None) -> Path | None:
    usual = Path("ecology.yaml")
    return usual if file is None and not ecology and usual.exists() else file


def ecology_of(file: Path | None, ecology: str | None) -> tuple[str, settings.Network | None]:
    """Only these two keys are read, so that a host need not be able to load every component."""
    if (file := file_meant(file, ecology)) is None:
        return choose_ecology(ecology, fallback="default"), None
    from peis.ecology.file.load import load_heading

    heading = load_heading(file)
    return ecology or heading.name, heading.network


def expiry(written: str) -> float:
    try:
        moment = datetime.fromisoformat(written.strip())
    except ValueError:
        try:
            end = time.time() + durations.seconds(written)
        except Invalid:
            raise Invalid(
                f'--expires takes a time such as 90d, or a date such as 2030-06-30, not "{written}"'
            ) from None
    else:
        is_date = ":" not in written
        end = (moment.replace(hour=23, minute=59, second=59) if is_date else moment).timestamp()
    if not time.time() < end < datetime(9999, 1, 1).timestamp():
        raise Invalid(f"--expires {written} is not in the future, or is too far off")
    return end


def check_names(holder: str, role: str | None) -> None:
    for what, given in (("the holder's name", holder), ("the role", role)):
        if given is not None:
            check_name(given, what)
            if len(given) > _LONGEST_NAME:
                raise Invalid(f"{what} is over {_LONGEST_NAME} characters")


def check_role(role: str, file: Path | None, ecology: str) -> None:
    if (roles := _known_roles(file, ecology)) is not None and role not in roles:
        raise NotFound(f'there is no role "{role}".{suggest(role, roles) or " Add it under `roles:` in the file."}')


def _known_roles(file: Path | None, ecology: str) -> set[str] | None:
    """Return those of the file and of the ecology as it runs here, or None if there is neither."""
    from peis.ecology.file.load import role_names
    from peis.net.local import running_ecologies

    roles = set(role_names(file)) if file else None

    async def ask(me: Member) -> None:
        nonlocal roles
        await me.roles.synced()
        roles = {*me.roles, *(roles or ())} if me.roles.policies else roles

    if ecology in running_ecologies():
        as_client(ecology, ask)
    return roles


def lasting(expires: float | None) -> str:
    return f"until {day(expires)}" if expires else "until it is revoked"


def day(moment: float | None) -> str:
    return "never" if moment is None else f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M}"
