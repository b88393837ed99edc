"""The replay's side of lockstep: it sets the ecology's clock, and waits until every process has come to rest."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import msgspec

from peis.errors import Error, NameTaken
from peis.runtime.member.join import join
from peis.runtime.member.lockstep import Lockstep, Rest
from peis.runtime.member.member import Member
from peis.runtime.member.view import View
from peis.runtime.system import CLOCK, PACER, REST, STATUS, Status
from peis.space.peer import Peer

_TICK = 2**-20  # seconds. Whole ticks add up with no rounding, so that an age is the same in every run.
_ASK_FOR = 0.5  # seconds after which a process answers, at rest or not
_ANSWER = 10.0  # longer than it takes to give a silent process up


def in_ticks(seconds: float) -> float:
    return round(seconds / _TICK) * _TICK


@asynccontextmanager
async def pacing(ecology: str, length: float, patience: float, say: Callable[[str], None]) -> AsyncIterator["Pacer"]:
    async with join(PACER, ecology=ecology, listed=False) as me, me.view(f"*/{STATUS}", type=Status) as statuses:
        pacer = Pacer(me, statuses, length, patience, say)
        await pacer.advance(0)
        yield pacer


def check_free(me: Member) -> None:
    if PACER in me.node.space.directory.holders:
        raise NameTaken(f'another replay is running in lockstep in the ecology "{me.ecology}"')


class Pacer:
    """Asks all processes, round after round. Once none is at work or has written since, nothing is on its way."""

    def __init__(
        self, me: Member, statuses: View[Status], length: float, patience: float, say: Callable[[str], None]
    ) -> None:
        self.left_behind: list[str] = []  # those that have missed something, so that the result is in doubt
        self._me, self._statuses, self._patience, self._say = me, statuses, patience, say
        # The clock ends before the present. So what was written by it never looks fresher afterwards than it is.
        self._start = in_ticks(me.node.now() - length - 1)
        self._offset = -1.0
        self._ignored = {PACER}
        self._writes: dict[str, int] = {}  # by process, as each last said
        self._peers: set[Peer] = set()
        self._version = 0

    async def advance(self, offset: float) -> None:
        """Set the clock to some seconds after the recording's start."""
        if (offset := in_ticks(offset)) > self._offset:
            self._offset = offset
            self._me.node.set_replay_time(self._start + offset)
            self._me.put(CLOCK, None)
            await self._me.node.settle()
            await self.rest()

    async def rest(self) -> None:
        node = self._me.node
        deadline = node.now() + self._patience
        while True:
            ignored = list(self._ignored)
            own = await node.shared(Lockstep).rest(_ASK_FOR, ignored)
            peers = self._living()
            answers = await asyncio.gather(*(self._ask(peer, ignored) for peer in peers))
            found = {peer.node: answer for peer, answer in zip(peers, answers, strict=True) if answer}
            found[node.space.node] = latest = await node.shared(Lockstep).rest(_ASK_FOR, ignored)
            before, self._writes = self._writes, {process: each.writes for process, each in found.items()}
            before[node.space.node] = own.writes
            busy = [name for each in found.values() for name in each.busy]
            silent = [name for each in found.values() for name in each.silent]
            self._note_failures()
            if self._writes == before and latest == own and peers == self._living() and not (busy or silent):
                return
            if node.now() >= deadline:
                restless = [peer for peer in peers if self._writes.get(peer.node) != before.get(peer.node)]
                self._give_up(busy, silent, [name for peer in restless for name in peer.owners])
                deadline = node.now() + self._patience

    async def _ask(self, peer: Peer, ignored: list[str]) -> Rest | None:
        """Return None for a process that is going, or does not know the question."""
        try:
            address, arguments = f"{next(iter(peer.owners), PACER)}/{REST}", {"within": _ASK_FOR, "ignored": ignored}
            return msgspec.convert(await self._me.call(address, arguments, timeout=_ANSWER, force=True), Rest)
        except (Error, msgspec.ValidationError):
            return None

    def _living(self) -> list[Peer]:
        peers = [peer for peer in self._me.node.space.peers.values() if peer.live and peer.owners]
        for peer in peers:
            if peer not in self._peers:
                peer.orphans = []  # of a time before ours
                self._peers.add(peer)
        return peers

    def _note_failures(self) -> None:
        for peer in self._peers:
            orphans, peer.orphans = peer.orphans, []
            for name in orphans:
                self._leave(name, "was lost: its process died, or was blocked for too long")
        if self._version != self._statuses.version:
            self._version = self._statuses.version
            for name, status in self._statuses.by_owner().items():
                if status.state == "failed" and (status.assignment.links or status.pinned):
                    self._leave(name, f"has failed: {status.reason}")

    def _give_up(self, busy: list[str], silent: list[str], restless: list[str]) -> None:
        for name in silent:
            self._say(f"{name} has not read any input in {self._patience:g} s, so the replay goes on without it")
        for name in busy:
            self._leave(name, f"has not asked for its next value in {self._patience:g} s")
        if not (busy or silent):
            busy = [name for name in restless if name not in self._ignored]
            for name in busy:
                self._leave(name, f"is in a process that has not stopped writing for {self._patience:g} s")
        self._ignored |= {*busy, *silent}

    def _leave(self, name: str, why: str) -> None:
        if name not in self.left_behind:
            self.left_behind.append(name)
            self._say(f"{name} {why}. The replay goes on without it.")
