"""A component's links, and what comes over them."""

import functools
import math
from collections.abc import Callable, Collection, Mapping

from peis.errors import Error, Refused
from peis.ontology.functionality import Functionality
from peis.runtime.component.component import Component, declared
from peis.runtime.component.lifecycle import Supply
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
        """`arrived` is told of each update, and whether it matters before the next step that is due anyway."""
        self.pinned = dict(pinned)
        self._component = component
        self._required = functionality.required
        self._expiries: dict[str, float] = {}
        self._usable: dict[str, bool] = {}

        def changed(each: Input) -> None:
            expiry = each.expiry()
            has_turned = (expiry > component.me.node.now()) != self._usable.get(each.key, False)
            known = self._expiries.get(each.key, -math.inf)
            arrived(each, has_turned or expiry < known or (known == -math.inf and expiry > known))

        needs = {port.key: port for port in functionality.inputs}
        for each in declared(component, Input):
            each.attach(
                component.me, needs.get(each.key, each.port), component._arrival, functools.partial(changed, each)
            )
        self.inputs = {each.key: each for each in declared(component, Input) if each.key in needs}

    @property
    def links(self) -> dict[str, str]:
        return {key: each.source for key, each in self.inputs.items() if each.source}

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
                if source:
                    self._component.me.put(f"{LINK}/{key}", source)
                else:
                    self._component.me.delete(f"{LINK}/{key}")

    def rewind(self) -> None:
        for each in self.inputs.values():
            each.rewind()

    def supplies(self, now: float, unawaited: Collection[str]) -> tuple[Supply, ...]:
        """Take stock of every input, and describe those that are required."""
        self._expiries = {key: each.expiry() for key, each in self.inputs.items()}
        self._usable = {key: expiry > now for key, expiry in self._expiries.items()}
        component = self._component
        return tuple(
            Supply(
                port.key,
                self.inputs[port.key].source,
                self._expiries[port.key],
                port.max_age,
                grace=0 if component.ontology.moves(port.type) else component.grace,
                is_awaited=not (port.feedback or port.key in unawaited),
            )
            for port in self._required
        )

    def stale(self, now: float) -> dict[str, str]:
        return {key: source for key, source in self.links.items() if -math.inf < self._expiries[key] <= now}

    def next_expiry(self, now: float) -> float:
        """An optional input that goes stale stops nothing, but the configurator must hear of it."""
        return min((each for each in self._expiries.values() if each > now), default=math.inf)
