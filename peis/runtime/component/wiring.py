"""A component's links, and whether what comes over them is good enough to run on."""

import functools
import math
from collections.abc import Callable, Mapping

from peis.errors import Error, Refused
from peis.ontology.functionality import Functionality
from peis.runtime.component.component import Component, declared
from peis.runtime.component.ports import Input
from peis.runtime.system import LINK
from peis.space.address import check_address


class Wiring:
    def __init__(
        self,
        component: Component,
        functionality: Functionality,
        pinned: Mapping[str, str],
        arrived: Callable[[Input, bool], None],
    ) -> None:
        self.pinned = dict(pinned)
        self._component = component
        self._required = functionality.required
        self._expiries: dict[str, float] = {}
        self._usable: dict[str, bool] = {}
        self._unusable_since: dict[str, float] = {}
        self._seen: set[str] = set()

        def changed(each: Input) -> None:
            arrived(each, (each.expiry() > component.me.node.now()) != self._usable.get(each.key, False))

        needs = {port.key: port for port in functionality.inputs}
        for each in declared(component, Input):
            each.attach(
                component.me, needs.get(each.key, each.port), component._arrival, functools.partial(changed, each)
            )
        self.inputs = {each.key: each for each in declared(component, Input) if each.key in needs}

    @property
    def links(self) -> dict[str, str]:
        return {key: each.source for key, each in self.inputs.items() if each.source}

    @property
    def complete(self) -> bool:
        return all(self.inputs[port.key].source for port in self._required)

    def check(self, links: Mapping[str, str]) -> None:
        for key, source in links.items():
            if key not in self.inputs:
                raise Refused(f'there is no input "{key}"')
            try:
                check_address(source)
            except Error as error:
                raise Refused(str(error)) from None

    def link(self, assigned: Mapping[str, str]) -> None:
        for key, each in self.inputs.items():
            source = self.pinned.get(key) or assigned.get(key)
            if source != each.source:
                each.link(source)
                self._unusable_since.pop(key, None)
                if source:
                    self._component.me.put(f"{LINK}/{key}", source)
                else:
                    self._component.me.delete(f"{LINK}/{key}")

    def rewind(self) -> None:
        for each in self.inputs.values():
            each.rewind()

    def look(self, now: float, running: bool, unawaited: list[str]) -> None:
        """Take stock. A feedback or unawaited input counts only once it has come in this run."""
        self._expiries = {key: each.expiry() for key, each in self.inputs.items()}
        self._usable = {key: expiry > now for key, expiry in self._expiries.items()}
        self._seen = (self._seen if running else set()) | {key for key, usable in self._usable.items() if usable}
        lacking = [
            port.key
            for port in self._required
            if not self._usable[port.key] and (port.key in self._seen or not (port.feedback or port.key in unawaited))
        ]
        self._unusable_since = {key: self._unusable_since.get(key, now) for key in lacking}

    def lack(self, overdue_at: float = math.inf) -> str:
        """Say what is missing, if anything, counting only what has been so for its grace by that time."""
        for key, deadline in self._deadlines().items():
            if deadline <= overdue_at:
                each, absent = self.inputs[key], self._expiries[key] == -math.inf
                return f"{each.source} is " + ("absent" if absent else f"older than {each.port.max_age:g} s")
        return ""

    def stale(self, now: float) -> dict[str, str]:
        return {key: source for key, source in self.links.items() if -math.inf < self._expiries[key] <= now}

    def moments(self) -> list[float]:
        return [*self._expiries.values(), *self._deadlines().values()]

    def _deadlines(self) -> dict[str, float]:
        moves, grace = self._component.ontology.moves, self._component.grace
        return {
            k: since + (0 if moves(self.inputs[k].port.type) else grace) for k, since in self._unusable_since.items()
        }
