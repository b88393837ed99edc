"""One driver for each resource: its keeper grants numbered leases, which their holder must keep renewing."""

import asyncio
import logging
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from peis.errors import Error, NameTaken, Refused
from peis.ontology.functionality import VARIABLE
from peis.runtime.member.join import default_ecology, join, shared_node
from peis.runtime.member.member import Member
from peis.runtime.system import KEEPER
from peis.space.address import escape

RENEW = 0.4
VALID = 1.5  # for the holder, from when it asked
TERM = 3.0  # for the keeper, from when it answered; the difference is the holder's time to stop


def kept_as(resource: str, templates: Sequence[str]) -> str:
    """One keeper has all resources that fit a template such as `<room>-boiler`, since any may come to exist."""
    for template in templates:
        if re.fullmatch(".+".join(map(re.escape, VARIABLE.split(template)[::2])), resource):
            return VARIABLE.sub("<>", template)
    return resource


def keeper_name(resource: str, templates: Sequence[str]) -> str:
    return escape(kept_as(resource, templates)) + KEEPER


class Lease(Struct, frozen=True):
    number: int
    holder: str
    incarnation: int
    process: str | None  # the holder's node, if its end on this machine proves that the holder has stopped
    held: bool = True
    format: int = 1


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
            while rival and not rival.live and node.is_local(rival.node):  # frozen, not gone
                await asyncio.sleep(RENEW)


class _Keeper:
    def __init__(self, me: Member) -> None:
        self._me = me
        self._leases: dict[str, Lease] = {}
        self._until: dict[str, float] = {}
        self._one_at_a_time = asyncio.Lock()

    async def serve(self) -> None:
        me = self._me
        async with self._one_at_a_time:
            me.serve("book", self._book)
            me.serve("release", self._release)
            for saved in await me.find(f"{me.name}/lease/*"):
                self._leases[saved.key] = msgspec.convert(saved.value, Lease)
                self._until[saved.key] = me.node.now() + TERM  # we may have renewed it just before we ended
        try:
            while True:
                await asyncio.sleep(TERM / 3)
                async with self._one_at_a_time:
                    for key in [key for key, each in self._leases.items() if each.held]:
                        if me.node.now() >= self._until[key]:
                            await self._end(key)
        finally:
            with suppress(TimeoutError):  # holders that stop with us should not cost the next start a whole term
                async with asyncio.timeout(TERM - VALID):
                    owners = me.node.space.owners
                    await me.node.until(lambda: not any(e.held and e.holder in owners for e in self._leases.values()))

    async def _book(self, resource: str, holder: str, incarnation: int, process: str | None, number: int | None) -> int:
        key, node = f"lease/{escape(resource)}", self._me.node
        async with self._one_at_a_time:
            lease = self._leases.get(key)
            if number is None:
                if lease and lease.incarnation != incarnation and self._may_be_in_use(lease, self._until[key]):
                    raise Refused(f"{lease.holder} holds it")
                nearby = process if process and node.is_local(process) else None
                lease = Lease(lease.number + 1 if lease else 1, holder, incarnation, nearby)
                self._leases[key], self._until[key] = lease, node.now() + TERM
                await self._me.save(key, lease)
            elif not (lease and lease.held and (lease.number, lease.incarnation) == (number, incarnation)):
                raise Refused("the lease has ended")
            self._until[key] = node.now() + TERM
            return lease.number

    def _may_be_in_use(self, lease: Lease, until: float) -> bool:
        node = self._me.node
        return lease.held and node.now() < until and (not lease.process or node.is_local(lease.process))

    async def _release(self, resource: str, number: int) -> None:
        key = f"lease/{escape(resource)}"
        async with self._one_at_a_time:
            if (lease := self._leases.get(key)) and lease.number == number:
                await self._end(key)

    async def _end(self, key: str) -> None:
        self._leases[key] = replace(self._leases[key], held=False)
        await self._me.save(key, self._leases[key])


class Booking:
    """A holder's leases on all of its resources, taken in one order so that no two holders wait for each other."""

    def __init__(self, me: Member, keepers: dict[str, str], ends_with_us: bool, changed: Callable[[], None]) -> None:
        self.keepers = keepers
        self.numbers: dict[str, int] = {}
        self.problem = ""
        self.began = me.node.now()
        self._me = me
        self._process = me.node.space.node if ends_with_us else None
        self._changed = changed
        self._until = dict.fromkeys(sorted(keepers), -math.inf)
        self.task = asyncio.create_task(self._hold())

    @property
    def valid_until(self) -> float:
        return min(self._until.values())

    async def _hold(self) -> None:
        me = self._me
        try:
            while True:
                for resource in self._until:
                    if not await self._renew(resource):
                        break
                else:
                    self.problem = ""
                self._changed()
                await asyncio.sleep(RENEW / 4 if self.problem else RENEW)
        finally:
            for resource, number in self.numbers.items():
                if self.keepers[resource] in me.node.space.directory.holders:
                    with suppress(Error):  # then it runs out by itself
                        release = {"resource": resource, "number": number}
                        await me.call(f"{self.keepers[resource]}/release", release, timeout=VALID)

    async def _renew(self, resource: str) -> bool:
        me, asked = self._me, self._me.node.now()
        holder = {"holder": me.name, "incarnation": me.incarnation, "process": self._process}
        request = {"resource": resource, "number": self.numbers.get(resource), **holder}
        try:
            self.numbers[resource] = await me.call(f"{self.keepers[resource]}/book", request, timeout=VALID)
        except Refused as error:
            self.problem = f"it cannot book {resource}: {str(error).partition('refused: ')[2]}"
            self.numbers.pop(resource, None)
            self._until[resource] = -math.inf
        except Error:
            self.problem = f"the keeper of {resource} is out of reach"
        else:
            self._until[resource] = asked + VALID
            return True
        return False
