"""One driver for each resource: its keeper grants numbered leases, which their holder must keep renewing."""

import asyncio
import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from peis.errors import Conflict, Error, Refused
from peis.ontology.functionality import VARIABLE
from peis.reasons import Kind, Reason, because
from peis.runtime.component.lifecycle import Leases
from peis.runtime.member.member import Member
from peis.runtime.member.view import View
from peis.runtime.system import HOLDS, KEEPER, Guard
from peis.space.address import escape

RENEW = 0.4
VALID = 1.5  # for the holder, from when it asked
TERM = 3.0  # for the keeper, from when it answered; the difference is the holder's time to stop

LEASE = "lease"  # then /RESOURCE
CLAIM = "claim"  # then /RESOURCE: the component that a task or a link needs it for

_NO_LEASES = Leases()


def kept_as(resource: str, templates: Sequence[str]) -> str:
    """One keeper has all resources that fit a template such as `<room>-boiler`, since any may come to exist."""
    for template in templates:
        if re.fullmatch(".+".join(map(re.escape, VARIABLE.split(template)[::2])), resource):
            return VARIABLE.sub("<>", template)
    return resource


def keeper_name(resource: str, templates: Sequence[str]) -> str:
    return escape(kept_as(resource, templates)) + KEEPER


class Booking:
    """The holder's side. It takes leases in one order, so that no two holders wait for each other."""

    def __init__(
        self, me: Member, templates: Sequence[str], guard: Guard | None, ends_with_us: bool, changed: Callable[[], None]
    ) -> None:
        self.numbers: dict[str, int] = {}
        self._me, self._templates, self._changed = me, templates, changed
        process = me.node.space.node if ends_with_us else None
        self._holder = {"holder": me.name, "incarnation": me.incarnation, "process": process, "guard": guard}
        self._insists = self._is_in_use = False
        self._until: dict[str, float] = {}
        self._problem: Reason | None = None
        self._holding: asyncio.Task[None] | None = None
        self._releasing: asyncio.Task[None] | None = None
        self._claimed: dict[str, str] = {}  # each resource, by the address of its claim
        me.serve(HOLDS, self._holds)

    @functools.cached_property
    def _claims(self) -> View[str]:
        return self._me.view(type=str).open(self._changed)

    def _holds(self, resource: str) -> bool:
        return resource in self.numbers

    @property
    def leases(self) -> Leases:
        if not self._until:
            return _NO_LEASES
        return Leases(tuple(self._until), min(self._until.values(), default=math.inf), self._problem)

    def claim(self, resources: Sequence[str]) -> Reason | None:
        """Say who else needs one of these resources."""
        if not (resources or self._claimed):
            return None
        claimed = {f"{keeper_name(each, self._templates)}/{CLAIM}/{escape(each)}": each for each in resources}
        if claimed != self._claimed and self._me.present:
            self._claimed = claimed
            self._claims.follow(claimed)
        for address, name in self._claims.items():
            if name != self._me.name:
                return because(Kind.CLAIMED, name=name, resource=self._claimed[address])
        return None

    def hold(self, resources: tuple[str, ...], insists: bool, is_in_use: bool) -> None:
        """Hold leases on these resources, and give up any others."""
        self._insists, self._is_in_use = insists, is_in_use
        if resources == tuple(self._until):
            return
        if self._holding:
            self._holding.cancel()
            self._releasing = asyncio.create_task(self._release(list(self._until), self._releasing))
        self.numbers.clear()
        self._until, self._problem = dict.fromkeys(resources, -math.inf), None
        self._holding = asyncio.create_task(self._keep_renewing()) if resources else None

    async def released(self, timeout: float | None = None) -> None:
        """Wait until the keepers know of all that we have given up."""
        if self._releasing:
            await asyncio.wait([self._releasing], timeout=timeout)

    async def _keep_renewing(self) -> None:
        await self.released()
        while True:
            problem = None
            for resource in sorted(self._until):
                if not problem:
                    problem = await self._renew(resource)
                elif resource in self.numbers and self._is_in_use:
                    await self._renew(resource)
                elif resource in self.numbers:  # whoever has the earlier one may be waiting for this
                    del self.numbers[resource]
                    self._until[resource] = -math.inf
                    await self._release([resource], None)
            self._problem = problem
            self._changed()
            await asyncio.sleep(RENEW / 4 if problem and self._insists else RENEW)

    async def _renew(self, resource: str) -> Reason | None:
        asked = self._me.node.now()
        request = {"resource": resource, "number": self.numbers.get(resource), "insists": self._insists}
        try:
            self.numbers[resource] = await self._call(resource, "book", request | self._holder)
        except Refused as error:
            if not isinstance(error, Conflict) and self._me.node.now() < self._until[resource]:
                return because(Kind.NO_KEEPER, resource=resource)  # it is leaving, and its successor knows the lease
            self.numbers.pop(resource, None)
            self._until[resource] = -math.inf
            return because(Kind.NOT_GRANTED, resource=resource, detail=error.detail)
        except Error:
            return because(Kind.NO_KEEPER, resource=resource)
        self._until[resource] = asked + VALID
        return None

    async def _release(self, resources: list[str], earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await asyncio.wait([earlier])
        holder = {"holder": self._me.name, "incarnation": self._me.incarnation}
        for resource in resources:
            if keeper_name(resource, self._templates) in self._me.node.space.directory.holders:
                with suppress(Error):  # then it runs out by itself
                    await self._call(resource, "release", {"resource": resource} | holder)

    async def _call(self, resource: str, action: str, arguments: Mapping[str, object]) -> int:
        keeper = keeper_name(resource, self._templates)
        number: int = await self._me.call(f"{keeper}/{action}", arguments, timeout=VALID)
        return number
