"""Whether a component takes an assignment, and when. Both matter as a partition heals."""

from collections.abc import Callable, Collection

from peis.errors import Refused
from peis.runtime.member.node import Node

_SENIORITY = 5.0
_ANSWER = 1.5  # of the 2 s that a configurator waits for an assignment to be taken
_ASKINGS = 3  # in a row, which outlast the 4 s after which a stalled connection is dialled anew
_PAUSE = 5.0  # the longest from the start of one of them to that of the next


class Acceptance:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._latest = "", 0.0  # who assigned it, and when
        self._unanswered = 0

    def check(self, by: str) -> None:
        """Two configurators may act until they meet. The one that will go on acting has the say."""
        node, (senior, when) = self._node, self._latest
        if by > senior and node.now() < when + _SENIORITY and senior in node.space.directory.holders:
            raise Refused(f"{senior} has just assigned it")

    async def wait(self, by: str, new_owners: Collection[str], may_stay: Callable[[], bool]) -> bool:
        """Wait for the owners of new sources to answer, and tell whether to take the assignment.

        Each connection recovers in its own time, so a configurator may hear a source that we cannot reach yet.
        It asks again for what we have not taken.
        """
        node = self._node
        if node.now() > self._latest[1] + _PAUSE:  # that move was called off
            self._unanswered = 0
        ours = self._latest = by, node.now()
        # Only a round trip tells: a peer counts as live for a while after a cut, and as soon as one way heals.
        distant = [owner for owner in new_owners if self._is_distant(owner)] if may_stay() else []
        token = node.space.ping() if distant else 0

        def is_ready() -> bool:
            return all(self._has_answered(owner, token) for owner in distant) or not may_stay()

        await node.wait_up_to(_ANSWER, is_ready)
        if self._latest is not ours:  # a later one has replaced it
            return False
        self._unanswered = 0 if is_ready() else (self._unanswered + 1) % _ASKINGS
        return not self._unanswered

    def _is_distant(self, owner: str) -> bool:
        """One that we have never met is asleep, unless there is word of a process that we do not reach."""
        space = self._node.space
        if owner in space.directory.dropped:
            return True
        if holder := space.directory.holders.get(owner):
            return bool(holder.peer and holder.peer.route.remote)
        return not space.mesh.has_met_all_contacts()

    def _has_answered(self, owner: str, token: int) -> bool:
        space = self._node.space
        return owner not in space.directory.dropped and space.has_answered(owner, token)
