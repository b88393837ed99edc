"""What `peis key` and `peis token` share: each gives a role to a name, for a time."""

import os
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from peis.cli.client import as_client, choose_ecology, warn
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
    """The ecology.yaml that happens to be here does not count if another ecology was asked for."""
    usual = Path("ecology.yaml")
    if file or not usual.exists():
        return file
    if not (named := ecology or os.environ.get("PEIS_ECOLOGY")):
        return usual
    from peis.ecology.file.load import load_heading

    with suppress(Invalid):
        if load_heading(usual).name == named:
            return usual
    return None


def ecology_of(file: Path | None, ecology: str | None) -> tuple[str, settings.Network | None]:
    """Only these two keys are read, so that a host need not be able to load every component."""
    if (file := file_meant(file, ecology)) is None:
        return choose_ecology(ecology, fallback="default"), None
    from peis.ecology.file.load import load_heading

    heading = load_heading(file)
    return ecology or heading.name, heading.network


def expiry(written: str | None) -> float | None:
    if written is None:
        return None
    try:
        moment = datetime.fromisoformat(written.strip())
    except ValueError:
        try:
            end = time.time() + durations.seconds(written)
        except Invalid:
            raise Invalid(
                f'--expires takes a time such as 90d, or a date such as 2030-06-30, not "{written}"'
            ) from None
        if not written.strip()[-1].isalpha():  # elsewhere that is seconds, but here people mean days
            raise Invalid(f"--expires {written} needs a unit, such as d for days or h for hours") from None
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
    """Refuse a role that neither the file nor the running ecology has, and warn of one that cannot work yet."""
    from peis.ecology.file.load import role_names

    running = _running_roles(ecology)
    roles = {*(role_names(file) if file else ()), *(running or ())}
    if not file and not running:
        warn(f'the role "{role}" was not checked. To have it checked, give the ecology\'s --file.')
    elif role not in roles:
        raise NotFound(f'there is no role "{role}".{suggest(role, roles) or " Add it under `roles:` in the file."}')
    elif running is not None and role not in running:
        warn(f'the running ecology has no role "{role}" yet. Run `peis reload` on each host.')


def _running_roles(ecology: str) -> set[str] | None:
    """Return None if the ecology does not run on this machine."""
    from peis.net.local import running_ecologies

    if ecology not in running_ecologies():
        return None
    roles: set[str] = set()

    async def ask(me: Member) -> None:
        await me.roles.synced()
        roles.update(me.roles)

    as_client(ecology, ask)
    return roles


def lasting(expires: float | None) -> str:
    return f"until {day(expires)}" if expires else "until it is revoked"


def day(moment: float | None) -> str:
    return "never" if moment is None else f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M}"
