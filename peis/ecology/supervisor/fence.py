"""Ends a holder that has let its lease run out and cannot stop by itself, before a keeper grants the resource again."""

import platform
from collections.abc import Awaitable, Callable, Mapping

from peis.errors import Refused
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.system import Presence

End = Callable[[int, Reason], Awaitable[None]]  # kills one of our processes, and returns once all of it is gone


def serve_fence(me: Member, members: Mapping[str, Presence], end: End) -> None:
    async def fence(pid: int, resource: str) -> bool:
        """Return True if the process answers, and so is left to stop by itself."""
        if me.node.has_overslept:
            raise Refused(str(because(Kind.CATCHING_UP)))  # everyone seems silent to one who was not listening
        if any((each.host, each.pid) == (platform.node(), pid) for each in members.values()):
            return True
        await end(pid, because(Kind.FENCED, resource=resource))
        return False

    me.serve(system.FENCE, fence)
