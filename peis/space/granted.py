"""The peers whose keys were granted: what passes to and from them, and that none of them holds the rest up."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from peis.space import limits, wire
from peis.space.calls import Calls
from peis.space.directory import Directory
from peis.space.grants import Warden
from peis.space.mesh import Mesh
from peis.space.peer import Peer

# Asked before anything else, so that each record's type is known when it comes. No reader has this id.
_ADVERTS = wire.Subscribe(-1, "*/@functionality", True)
_AT_ONCE = 500  # revocations in one message


class _Probe(NamedTuple):
    """What a peer had yet to answer at some moment."""

    time: float
    token: int
    readers: list[int]


class GrantedPeers:
    def __init__(self, mesh: Mesh, directory: Directory, calls: Calls) -> None:
        self._mesh, self._directory, self._calls = mesh, directory, calls
        self._probes: dict[Peer, _Probe | None] = {}
        self._tokens: deque[tuple[float, int]] = deque()  # the last ping's, at each recent heartbeat
        self.overdue_token = -1

    def __iter__(self) -> Iterator[Peer]:
        return iter(list(self._probes))

    def __bool__(self) -> bool:
        return bool(self._probes)

    @property
    def warden(self) -> Warden:
        assert self._mesh.warden, "only a warden admits a grant"
        return self._mesh.warden

    def add(self, peer: Peer) -> None:
        if peer.grant:
            self._probes[peer] = None

    def remove(self, peer: Peer) -> None:
        self._probes.pop(peer, None)

    def may_read(self, peer: Peer, address: str) -> bool:
        return peer.grant is None or self.warden.may_read(peer, address)

    def refusal(self, peer: Peer, pattern: str) -> str:
        return self.warden.refusal(peer, pattern) if peer.grant and "*" not in pattern else ""

    def screened(self, peer: Peer, records: list[wire.Record]) -> list[wire.Record]:
        if peer.grant is None:
            return records
        screen = self.warden.screen
        return [passed for record in records if (passed := screen(peer, record))]

    def introductions(self, peer: Peer) -> list[wire.Message]:
        revoked = self._mesh.warden.revocations() if self._mesh.warden and peer.knows_grants else []
        return [*_in_messages(revoked), *([_ADVERTS] if peer.grant else [])]

    def learn(self, revocations: list[bytes], now: float) -> None:
        if self._mesh.warden and (new := self.warden.learn(revocations)):
            self._expel(now)
            for peer in self._mesh.peers.values():
                for message in _in_messages(new) if peer.live and peer.knows_grants else ():
                    peer.tell(message)

    def _expel(self, now: float) -> None:
        for peer in self:
            assert peer.grant
            if objection := self.warden.objection(peer.grant):
                self._mesh.expel(peer, objection, now)
        self._calls.cancel_granted(lambda _, grant: self.warden.objection(grant))

    def mind(self, token: int, now: float) -> None:
        """End the keys that have expired, and stop waiting for a peer that stays alive and does not answer."""
        self._expel(now)
        self._tokens.append((now, token))
        while self._tokens[0][0] <= now - limits.SILENCE:
            self.overdue_token = self._tokens.popleft()[1]
        self._directory.overdue_since = now - limits.SILENCE
        readers = self._directory.readers
        for peer, probe in self._probes.items():
            if not peer.holds:
                peer.held_since = None
            unfed = probe and any(peer.node not in readers[id].fed for id in probe.readers if id in readers)
            if probe and (unfed or peer.ponged < probe.token):
                peer.is_awaited = now < probe.time + limits.SILENCE
            else:
                peer.is_awaited = True
                self._probes[peer] = _Probe(
                    now, token, [id for id, each in readers.items() if peer.node not in each.fed]
                )


def _in_messages(revocations: list[bytes]) -> list[wire.Message]:
    return [wire.Revoked(revocations[start : start + _AT_ONCE]) for start in range(0, len(revocations), _AT_ONCE)]
