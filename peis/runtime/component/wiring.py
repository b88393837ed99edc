"""A component's links, and what comes over them."""

import functools
import math
from collections.abc import Callable, Collection, Mapping

from peis.errors import Error, Refused
from peis.ontology.frames import frame_of, read_via, spatial_kind
from peis.ontology.functionality import Functionality, Port, variable
from peis.reasons import Reason
from peis.runtime.component.commands import Wishing
from peis.runtime.component.component import Component, declared
from peis.runtime.component.inlets import Inlet, Input
from peis.runtime.component.lifecycle import Supply
from peis.runtime.frames.placing import Placing, Setback
from peis.runtime.system import LINK, Assignment
from peis.space.address import check_address

_NEVER = -math.inf
_NONE: Mapping[str, float] = {}


def _in_lockstep(expiry: float) -> float:
    """In lockstep a gap stops nothing, as a grace and a repair take real time, which differs from run to run."""
    return math.inf if expiry > _NEVER else expiry


class Wiring:
    def __init__(
        self,
        component: Component,
        functionality: Functionality,
        pinned: Mapping[str, str],
        arrived: Callable[[Inlet, bool], None],
    ) -> None:
        """`arrived` is told of each update, and whether it matters before the next step that is due anyway."""
        self.pinned = dict(pinned)
        self._declared = dict(pinned)  # those of them that a file made
        self._component = component
        self._required = functionality.required
        self._expiries: dict[str, dict[str, float]] = {}
        self._stock_taken = 0.0
        self._unmet: dict[str, Reason] = {}
        self._setbacks: dict[str, dict[str, Setback]] = {}  # of the spatial inputs
        self._is_program = functionality.is_program
        node = component.me.node

        def changed(each: Inlet, part: Input | None = None) -> None:
            """`part` follows the source that has changed. No other source is looked at, as there may be a thousand."""
            if each.port.command:
                arrived(each, self._find_unmet() != self._unmet)
                return
            assert part
            matters = False
            if part.source:
                new = part.expiry()
                if node.replay_time is not None:
                    new = _in_lockstep(new)
                old = self._expiries.get(each.key, _NONE).get(part.source, _NEVER)
                matters = new < old or (new > node.now()) != (old > self._stock_taken) or _NEVER == old < new
                if each.placing and not matters:
                    matters = part.setbacks().get(part.source) != self._setbacks.get(each.key, {}).get(part.source)
            arrived(part, matters)

        needs = {port.key: port for port in functionality.inputs}
        for each in declared(component, Inlet):
            each.attach(
                component.me, needs.get(each.key, each.port), component._arrival, functools.partial(changed, each)
            )
        self.inputs = {each.key: each for each in declared(component, Inlet) if each.key in needs}
        self.commands = [each for each in self.inputs.values() if isinstance(each, Wishing)]
        for each in self.commands:
            each.shape = "any" if each.port.type in each.types else component.ontology.shape(each.port.type)

    @property
    def links(self) -> dict[str, str]:
        links = {each.port.link_key(source): source for each in self.inputs.values() for source in each.sources}
        return links | {k: v for each in self.inputs.values() if each.placing for k, v in each.placing.links.items()}

    def check(self, links: Mapping[str, str]) -> None:
        linked = {*links, *self.pinned, *self.inputs}
        for key, source in links.items():
            via = read_via(key)
            is_transform = via and via[0] in linked
            if not (is_transform or any(each.port.link_key(source) == key for each in self.inputs.values())):
                raise Refused(f'there is no input "{key}"')
            try:
                check_address(source)
            except Error as error:
                raise Refused(str(error)) from None

    def pin(self, key: str, source: str | None) -> dict[str, str]:
        """Link an input by hand, or with None undo that. Return the links that are no longer by hand."""
        port = self.inputs[key].port
        if source is None:
            return {port.link_key(each): self.pinned.pop(port.link_key(each)) for each in port.linked(self.pinned)}
        self.check({port.link_key(source): source})
        self.pinned[port.link_key(source)] = source
        return {}

    def redeclare(self, links: Mapping[str, str]) -> dict[str, str]:
        """Take a changed file's links in place of its earlier ones. Return the links that are no longer by hand."""
        before, self._declared = self._declared, dict(links)
        self.pinned |= dict(links.items() - before.items())
        return {key: self.pinned.pop(key) for key in before.keys() - links.keys() if key in self.pinned}

    def still_apt(self, assigned: Mapping[str, str]) -> dict[str, str]:
        """Leave out the transforms that were chosen for a source which a link by hand has just replaced."""
        before = self.links
        replaced = {key for key in before if (self.pinned.get(key) or assigned.get(key)) != before[key]}
        return {key: each for key, each in assigned.items() if not ((via := read_via(key)) and via[0] in replaced)}

    def ends_control(self, assigned: Mapping[str, str]) -> bool:
        """Tell whether these links leave a device that it commands, or a source that makes it move."""
        kept, moves = {*assigned.values(), *self.pinned.values()}, self._component.ontology.moves
        controls = (each for each in self.inputs.values() if each.port.command or moves(each.port.type))
        return not all(kept.issuperset(each.sources) for each in controls)

    def link(self, assignment: Assignment) -> None:
        me, before, assigned = self._component.me, self.links, assignment.links
        for each in self.inputs.values():
            sources = each.port.linked(self.pinned) or each.port.linked(assigned)
            placing = self._placing(each.port, sources, assignment)
            if sorted(sources) != each.sources or placing != each.placing:
                each.placing = placing
                each.link(sources)
        after = self.links
        for key in before.keys() - after.keys():
            me.delete(f"{LINK}/{key}")
        for key, source in after.items():
            if before.get(key) != source:
                me.put(f"{LINK}/{key}", source)

    def _placing(self, port: Port, sources: list[str], assignment: Assignment) -> Placing | None:
        kind = None if port.command else spatial_kind(port.type, self._component.ontology)
        if not kind or variable(goal := frame_of(kind, port.bind(assignment.bound).properties)):
            return None  # a variable that no task has bound takes any frame
        links = set(map(port.link_key, sources))
        transforms = {key: each for key, each in assignment.links.items() if (via := read_via(key)) and via[0] in links}
        return Placing(kind, goal, transforms, port.or_frame)

    def close(self) -> None:
        """Spatial inputs have timers, which would outlive the member."""
        for each in self.inputs.values():
            if each.placing:
                each.link([])

    def rewind(self) -> None:
        for each in self.inputs.values():
            each.rewind()

    def supplies(self, now: float, unawaited: Collection[str]) -> tuple[Supply, ...]:
        """Take stock of every input, and describe those that are required."""
        self._expiries = {key: self._expiries_of(each) for key, each in self.inputs.items() if not each.port.command}
        self._setbacks = {key: each.setbacks() for key, each in self.inputs.items() if each.placing}
        self._stock_taken = now
        return tuple(self._supply(port, port.feedback or port.key in unawaited) for port in self._required)

    def _expiries_of(self, inlet: Inlet) -> dict[str, float]:
        expiries = inlet.expiries()
        if self._component.me.node.replay_time is None:
            return expiries
        return {source: _in_lockstep(expiry) for source, expiry in expiries.items()}

    def _supply(self, port: Port, is_unawaited: bool) -> Supply:
        component, sources = self._component, self.inputs[port.key].sources
        is_linked = len(sources) >= port.at_least
        if not is_linked:
            expiry = -math.inf
        elif port.command or not port.wait:
            expiry = math.inf
        else:
            expiry = sorted(self._expiries[port.key].values())[-port.at_least]
        why = next((each.why for each in self._setbacks.get(port.key, {}).values()), None)
        is_urgent = component.ontology.moves(port.type) or (why and self._is_program)  # which reads it all the same
        return Supply(
            port.key,
            None if not is_linked else str(port.bind(component.bound)) if port.many else sources[0],
            expiry,
            port.max_age,
            grace=0 if is_urgent else component.grace,
            is_awaited=not is_unawaited,
            why=why,
        )

    def stale(self, now: float) -> dict[str, str]:
        stale = {
            self.inputs[key].port.link_key(source): source
            for key, expiries in self._expiries.items()
            for source, expiry in expiries.items()
            if -math.inf < expiry <= now and source not in self._setbacks.get(key, ())
        }
        for setbacks in self._setbacks.values():
            for each in setbacks.values():
                stale |= each.blamed
        return stale

    def unmet(self) -> dict[str, Reason]:
        self._unmet = self._find_unmet()
        return self._unmet

    def _find_unmet(self) -> dict[str, Reason]:
        return {address: why for each in self.commands for address, why in each.unmet.items()}

    def next_expiry(self, now: float) -> float:
        """An optional input that goes stale stops nothing, but the configurator must hear of it."""
        moments = (expiry for each in self._expiries.values() for expiry in each.values())
        return min((each for each in moments if each > now), default=math.inf)
