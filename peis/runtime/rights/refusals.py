"""Puts into the audit what a granted key was refused without having made a request."""

import functools
import math
import re

from peis.runtime.member.node import Node
from peis.runtime.rights.book import Roles
from peis.space.grants import Grant
from peis.space.slot import Owner

_KEPT = 1000
_RETELL = 60.0


class Refusals:
    def __init__(self, node: Node) -> None:
        self._node, self._roles = node, node.shared(Roles)
        self._told: dict[tuple[str, ...], float] = {}

    def by_owner(self, owner: Owner, grant: Grant, verb: str, address: str, why: str) -> None:
        if self.is_news(grant.name, verb, address):
            note = functools.partial(owner.note, grant.name, verb, address, None, f"refused: {why}")
            self._node.loop.call_soon(note)

    def by_all(self, grant: Grant, verb: str, name: str, why: str) -> None:
        """Every process refuses this alike, so only a supervisor tells of it."""
        owners = self._node.space.owners
        supervisor = next((each for each in owners.values() if re.match("supervisor(-|$)", each.name)), None)
        if supervisor and self._roles.policies:
            self.by_owner(supervisor, grant, verb, name, why)

    def is_news(self, *what: str) -> bool:
        now = self._node.now()
        if len(self._told) >= _KEPT:
            self._told = {each: at for each, at in self._told.items() if now < at + _RETELL}
        if len(self._told) >= _KEPT or now < self._told.get(what, -math.inf) + _RETELL:
            return False
        self._told[what] = now
        return True
