"""Takes out of saved tuples whatever would make an old wish come true again.

A restart resumes what was under way. A restore must not: that may have been done, or called off, since the backup.
"""

from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from peis.configurator.model.tasks import Request
from peis.configurator.saved import SHELVED
from peis.runtime import system
from peis.runtime.component.keeper import Lease
from peis.runtime.component.leases import LEASE
from peis.runtime.member.disk import Database
from peis.space import values
from peis.space.values import Payload

OUTBOX = "@outbox"  # where any component may save what it has yet to send


async def disarm(saved: Path, now: float) -> list[str]:
    """Return the names of the tasks that this has stopped."""
    stopped: dict[str, str] = {}  # each with its family
    with closing(Database(saved)) as database:
        for owner in await database.owners():
            changes: dict[str, Payload | None] = {}
            for key, payload in (await database.load(owner)).items():
                kind, _, name = key.partition("/")
                with suppress(msgspec.ValidationError):  # which its owner would pass over too
                    if kind in (OUTBOX, system.SINCE):  # nobody has seen a condition hold since then
                        changes[key] = None
                    elif kind in (system.REQUEST, SHELVED):
                        request = msgspec.convert(values.decode(*payload), Request)
                        changes[key] = values.encode(after := at_rest(request))
                        if kind == system.REQUEST and after.wish == "stopped" != request.wish:
                            stopped[name] = request.family
                    elif kind == LEASE and owner.endswith(system.KEEPER):
                        # Its number must be above all that were granted since, which are fewer than one a second.
                        lease = msgspec.convert(values.decode(*payload), Lease)
                        changes[key] = values.encode(replace(lease, number=max(lease.number + 1, int(now))))
            if changes:
                await database.write(owner, changes)
    return sorted(name for name, family in stopped.items() if family not in stopped)


def at_rest(request: Request) -> Request:
    """Return a request with no run under way and no time to make up for. Any other host's copy of it wins."""
    task = request.task
    request = replace(request, writes={}, due=0)
    if request.wish != "active":
        return request
    if task.starts_itself:
        return replace(request, wish="armed", step=0, calls={})
    if not task.start:
        return replace(request, wish="stopped", step=0, calls={})
    is_standing = task.each or not (task.is_timed or request.step or request.calls)
    return request if is_standing else replace(request, wish="done", launch="")  # its file starts it afresh
