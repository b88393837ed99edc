"""The keeper of a resource. It grants a lease only once the last holder has stopped, or has been stopped."""

import asyncio
import logging
import math
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from peis.errors import Conflict, Error, NameTaken, Refused
from peis.runtime.component.leases import CLAIM, LEASE, RENEW, TERM, VALID
from peis.runtime.member.join import default_ecology, join, shared_node
from peis.runtime.member.member import Member
from peis.runtime.system import FENCE, HOLDS, Guard
from peis.space import values
from peis.space.address import escape

_PATIENCE = 1.0  # for the disk and for a supervisor, within the time that a holder waits for us


class Lease(Struct, frozen=True):
    number: int
    holder: str
    incarnation: int
    process: str | None  # the holder's node, if its end on this machine proves that the holder has stopped
    held: bool = True
    format: int = 1
    guard: Guard | None = None

    def is_for(self, holder: str, incarnation: int) -> bool:
        """Anyone can copy an incarnation, and only a name is held to a key."""
        return (self.holder, self.incarnation) == (holder, incarnation)


@dataclass
class _Account:
    """One resource. Its lease stays held until it is released, however long ago it ran out."""

    lease: Lease
    until: float
    is_granted: bool = True  # false until the holder has been told, which waits for the disk
    was_warned: bool = False  # it ran out, and its holder was found awake and given time to stop
    looks_free: bool = False  # it ran out, and its tuple says so


async def keep(name: str, ecology: str | None = None) -> None:
    """Be a keeper until cancelled, taking over only from one on this machine: any other may just be cut off."""
    async with shared_node(ecology or default_ecology()) as node:
        holders = node.space.directory.holders
        while True:
            with suppress(NameTaken):
                async with join(name, ecology=ecology, listed=False) as me:
                    await _Keeper(me).serve()
            rival = holders[name].peer if name in holders else None
            if rival and rival.route.remote:
                logging.getLogger("peis").warning("%s is on another host, so it is not here", name)
                return
            await node.until(lambda: name not in holders)
            while rival and name in rival.orphans and not rival.live and node.is_local(rival.node):  # frozen, not gone
                await asyncio.sleep(RENEW)


class _Keeper:
    def __init__(self, me: Member) -> None:
        self._me = me
        self._accounts: dict[str, _Account] = {}
        self._granting = asyncio.Lock()  # which no renewal and no release waits for
        self._wanted_until: dict[str, float] = {}  # by one that insists, and was refused
        self._load()
        me.serve("book", self._book)
        me.serve("release", self._release)

    def _load(self) -> None:
        until = self._me.node.now() + TERM  # we may have renewed them just before we ended
        for key, payload in self._me.saving.copies.items():
            self._accounts[key] = _Account(msgspec.convert(values.decode(*payload), Lease), until)
            self._me.restore(key)

    async def serve(self) -> None:
        me = self._me
        while True:
            await asyncio.sleep(TERM / 3)
            for key, account in self._accounts.items():
                if account.lease.held and not account.looks_free and me.node.now() >= account.until:
                    account.looks_free = True
                    me.put(key, replace(account.lease, held=False))  # for those who look

    async def _book(
        self,
        resource: str,
        holder: str,
        incarnation: int,
        process: str | None,
        number: int | None,
        insists: bool = True,
        guard: Guard | None = None,
    ) -> int:
        key, node = f"{LEASE}/{escape(resource)}", self._me.node
        if not self._me.saving.is_loaded:
            if error := await self._me.saving.load():
                raise Refused(f"its keeper cannot read the last lease: {error}")
            self._load()
        if insists:
            self._me.put(f"{CLAIM}/{escape(resource)}", holder, ttl=VALID)
        if number is not None:
            return self._renew(key, number, holder, incarnation)
        async with self._granting:
            last = self._accounts.get(key)
            if last and not last.lease.is_for(holder, incarnation) and not await self._is_free(resource, last):
                if insists:
                    self._wanted_until[key] = node.now() + RENEW
                raise Refused(f"{last.lease.holder} holds it")
            if not insists and node.now() < self._wanted_until.get(key, -math.inf):
                raise Refused("a task is waiting for it")
            self._wanted_until.pop(key, None)
            nearby = process if process and node.is_local(process) else None
            number = last.lease.number + last.is_granted if last else 1
            return await self._grant(key, Lease(number, holder, incarnation, nearby, guard=guard))

    def _renew(self, key: str, number: int, holder: str, incarnation: int) -> int:
        account = self._accounts.get(key)
        if not (account and account.lease.held):
            raise Conflict("the lease has ended")
        if account.lease.number != number or not account.lease.is_for(holder, incarnation):
            raise Conflict(f"{account.lease.holder} holds it")
        self._extend(key, account)
        return number

    def _extend(self, key: str, account: _Account) -> None:
        if account.looks_free:
            self._me.put(key, account.lease)
        account.until = self._me.node.now() + TERM
        account.was_warned = account.looks_free = False

    async def _grant(self, key: str, lease: Lease) -> int:
        """A lease is on disk before anyone acts on it, so that our successor neither repeats nor overlaps it."""
        me, last = self._me, self._accounts.get(key)
        if not (last and last.lease == lease):  # else the holder asks again, as the disk was slow
            self._accounts[key] = _Account(lease, me.node.now(), is_granted=False)
            me.keep(key, lease)
        account = self._accounts[key]
        if problem := await me.saving.flushed(_PATIENCE):
            raise Refused(f"its keeper cannot save the lease: {problem.facts['detail']}")
        if not account.lease.held:
            raise Refused("the lease has ended")
        account.is_granted = True
        self._extend(key, account)
        return lease.number

    async def _is_free(self, resource: str, account: _Account) -> bool:
        node, lease = self._me.node, account.lease
        if not (lease.held and account.is_granted):
            return True
        has_died = bool(lease.process and not node.is_local(lease.process))
        if node.has_overslept or (node.now() < account.until and not has_died):
            return False  # after our own pause, its renewals may be on their way
        until, holder = account.until, node.space.directory.holders.get(lease.holder)
        is_in_reach = holder is not None and holder.incarnation == lease.incarnation
        try:
            if is_in_reach and await self._holds(resource, lease.holder):
                return False
            is_awake = not is_in_reach and await self._fence(resource, lease.guard)
        except Error:
            return False  # it is about to be lost, or its supervisor is at work
        if account.until != until or node.has_overslept:
            return False
        if is_awake and not account.was_warned:  # it may have woken only just now
            account.until, account.was_warned = node.now() + TERM - VALID, True
            return False
        return True

    async def _holds(self, resource: str, holder: str) -> bool:
        """Its release may have been lost, or it may still be stopping."""
        try:
            return bool(await self._me.call(f"{holder}/{HOLDS}", resource, timeout=_PATIENCE, force=True))
        except Refused:
            return False  # it is leaving

    async def _fence(self, resource: str, guard: Guard | None) -> bool:
        """Have a supervisor in reach end the holder's process unless that answers. Return whether it answers."""
        if not (guard and guard.supervisor in self._me.node.space.directory.holders):
            return False
        arguments = {"pid": guard.pid, "resource": resource}
        return bool(await self._me.call(f"{guard.supervisor}/{FENCE}", arguments, timeout=_PATIENCE))

    def _release(self, resource: str, incarnation: int, holder: str | None = None) -> None:
        key = f"{LEASE}/{escape(resource)}"
        account = self._accounts.get(key)
        if account and account.lease.held and account.lease.is_for(holder or account.lease.holder, incarnation):
            account.lease = replace(account.lease, held=False)
            self._me.keep(key, account.lease)
