"""Holds the requests that reach one owner to their callers' roles."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from peis.errors import Refused
from peis.ontology.functionality import Port
from peis.runtime.member.node import Node
from peis.runtime.rights.book import OwnOutputs, Roles
from peis.runtime.rights.requests import Asker, allowed_claims, check_request, read_role
from peis.runtime.rights.role import Role
from peis.space.calls import Call
from peis.space.wire import Request

_REMEMBERED = 1000


class Admission:
    def __init__(self, node: Node, actions: Mapping[str, tuple[Callable[..., Any], object]]) -> None:
        self._holders, self._actions = node.space.directory.holders, actions
        self._roles, self._outputs = node.shared(Roles), node.shared(OwnOutputs)
        self._knows_proxies = False
        # What each request was allowed on, as a control loop makes the same one again and again.
        self._allowed: dict[tuple[str, str, bool], tuple[Role, dict[str, Port], object]] = {}

    async def admit(self, call: Call) -> Role:
        """Refuse what the caller's role does not allow, and strike out the claims that it cannot make."""
        if not self._knows_proxies:
            await self._outputs.by_proxies.synced()
            self._knows_proxies = True
        request, peer = call.request, call.peer
        if request.role:
            role = self._check(Asker(read_role(request.role), request.who), request)
        if peer and (grant := peer.grant):
            asker = Asker(self._roles[grant.role], grant.name, peer.node, peer.owners, self._holders)
            role = self._check(asker, request)
            call.is_allowed = functools.partial(self._is_still_allowed, asker, request)
        return role

    def _is_still_allowed(self, asker: Asker, request: Request) -> bool:
        try:
            self._check(asker._replace(role=self._roles[asker.role.name]), request)
        except Refused:
            return False
        return True

    def _check(self, asker: Asker, request: Request) -> Role:
        request.tasks = allowed_claims(asker, request.tasks)
        owner, _, key = request.address.partition("/")
        outputs, action = self._outputs.of(owner), self._actions.get(key)
        like, grounds = (asker.role.name, key, request.is_set), (asker.role, outputs, action)
        if self._allowed.get(like) != grounds:
            full_names = [each for each, other in self._actions.items() if action and other[0] is action[0]]
            if check_request(asker, request, outputs, full_names):
                if len(self._allowed) >= _REMEMBERED:
                    self._allowed.clear()
                self._allowed[like] = grounds
        return asker.role
