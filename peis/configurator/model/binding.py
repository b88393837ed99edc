"""Turns offers into options: which values each variable may take, and what a component then needs."""

import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from peis.configurator.model.options import Need, Offer, Option
from peis.ontology.frames import FRAME, spatial_kind
from peis.ontology.functionality import Functionality, Port, variable
from peis.ontology.types import Ontology


class _TimedNeed(NamedTuple):
    need: Need
    is_late: bool  # its source may depend on its own component

    def covers(self, other: "_TimedNeed", ontology: Ontology) -> bool:
        """Tell whether every source that would do for the other does for this one."""
        fits = ontology.is_a(other.need.type, self.need.type) and {*self.need.properties} <= {*other.need.properties}
        return fits and (self.is_late or not other.is_late)

    def crosses(self, other: "_TimedNeed", ontology: Ontology) -> bool:
        """Tell whether a source could do for both, though neither covers the other."""
        ours, theirs, values = self.need.type, other.need.type, dict(other.need.properties)
        is_akin = ontology.is_a(ours, theirs) or ontology.is_a(theirs, ours)
        agrees = all(values.get(name, value) == value for name, value in self.need.properties)
        return is_akin and agrees and not (self.covers(other, ontology) or other.covers(self, ontology))


class Binder:
    def __init__(self, offers: Mapping[str, Offer], ontology: Ontology) -> None:
        self._offers, self._ontology = offers, ontology
        self._first: dict[tuple[bytes, tuple[str, ...]], Option] = {}  # by pattern and values

    def option(self, name: str, bound: dict[str, str]) -> Option:
        """A building's thermostats, each of which can serve any room, are worked out once for each room."""
        offer = self._offers[name]
        key = (offer.pattern, tuple(bound.values())) if bound and offer.pattern else None
        if key and (twin := self._first.get(key)):
            functionality = twin.functionality
            if functionality.cost != offer.functionality.cost:
                functionality = replace(functionality, cost=offer.functionality.cost)
            return Option(name, functionality, twin.bound, twin.needs, twin.feedback, twin.gathers)
        option = Option(name, offer.functionality.bind(bound) if bound else offer.functionality, bound)
        self._add_needs(option, offer)
        if key and not any(need.family for need in option.inputs):  # a family names its component
            self._first[key] = option
        return option

    def _add_needs(self, option: Option, offer: Offer) -> None:
        needs: list[tuple[Port, Need]] = []
        by_hand: list[tuple[Port, str]] = []
        for written, port in zip(offer.functionality.inputs, option.functionality.inputs, strict=True):
            need, pinned = Need.of(port, option.name), port.linked(offer.pinned)
            if offer.functionality.holder and self._is_passive(offer.functionality, written, pinned):
                need = need._replace(holder=offer.functionality.holder)
            if offer.functionality.is_program or offer.functionality.is_stand_in:
                need = need._replace(is_direct=True)
            by_hand += [(port, address) for address in pinned]
            if port.many and not pinned:
                option.gathers[port.key] = need
            known = tuple(filter(self._output, pinned))  # the rest are not ours to start
            if port.optional or (pinned and not known):
                continue
            if pinned:
                # A link by hand overrides the type, but not the frame, and still decides the input's variables.
                kept = {FRAME} if spatial_kind(port.type, self._ontology) else set()
                decided = tuple(
                    each for each in need.properties if each[0] in kept or variable(written.properties[each[0]])
                )
                takes = min(need.takes, len(known))
                need = need._replace(properties=decided, pinned=known, takes=takes, total=takes)
            needs.append((port, need))
        timed = [_TimedNeed(need, port.feedback or port.command) for port, need in needs]
        if len(option.functionality.inputs) > 1:
            timed = [_in_family(each, timed, option.name, self._ontology) for each in timed]
            timed = [_apart(each, timed, by_hand, self._ontology) for each in timed]
        for (port, _), (need, is_late) in zip(needs, timed, strict=True):
            (option.feedback if is_late else option.needs)[port.key] = need

    def _is_passive(self, functionality: Functionality, port: Port, pinned: Iterable[str]) -> bool:
        """A granted key's right goes by the port's type, which a link by hand must not get round."""
        fixed = {name: value for name, value in port.properties.items() if not variable(value)}
        wanted, linked = Port(port.key, port.type, fixed), filter(None, map(self._output, pinned))
        is_within = all(output.fits(wanted, self._ontology) for output in linked)
        return not port.command and (port.key in functionality.passive or not is_within)

    def _output(self, address: str) -> Port | None:
        owner, _, key = address.partition("/")
        outputs = self._offers[owner].functionality.outputs if owner in self._offers else ()
        return next((port for port in outputs if port.key == key), None)


def _rivals(need: Need, timed: list[_TimedNeed]) -> list[_TimedNeed]:
    """Return the inputs that may not share a source with this one, and itself."""
    if need.rivalry is None or need.pinned:
        return []
    return [each for each in timed if each.need.rivalry == need.rivalry and not each.need.pinned]


def _in_family(own: _TimedNeed, timed: list[_TimedNeed], component: str, ontology: Ontology) -> _TimedNeed:
    """Counting keeps an input apart only from those that it covers. Where that is not enough, each gets seats."""
    need = own.need
    if not any(one.crosses(other, ontology) for one, other in itertools.combinations(_rivals(need, timed), 2)):
        return own
    family = component, f"{need.type} {sorted(need.properties)} {own.is_late}"
    return own._replace(need=need._replace(family=family))


def _apart(
    own: _TimedNeed, timed: list[_TimedNeed], by_hand: Iterable[tuple[Port, str]], ontology: Ontology
) -> _TimedNeed:
    """Inputs of one type take different sources, so a need must also provide for those that it covers."""
    need = own.need
    if not (rivals := _rivals(need, timed)):
        return own
    total = sum(each.need.takes for each in rivals if each.need.family == need.family and own.covers(each, ontology))
    besides = tuple(address for port, address in by_hand if Need.of(port, "-").rivalry == need.rivalry)
    return own._replace(need=need._replace(total=total, besides=besides))


def viable(offers: Mapping[str, Offer], ontology: Ontology) -> list[str]:
    """Run forward from the components that need nothing, by types alone."""
    found, made = [], set[str]()
    waiting: dict[str, list[str]] = {}  # each by the first type that it lacks
    queue = list(offers)
    for name in queue:  # grows as it goes
        functionality, pinned = offers[name].functionality, offers[name].pinned
        for port in functionality.inputs:
            if not (port.type in made or port.optional or port.feedback or port.command or port.linked(pinned)):
                waiting.setdefault(port.type, []).append(name)
                break
        else:
            found.append(name)
            for type in {type for port in functionality.outputs for type in ontology.lineage(port.type)} - made:
                made.add(type)
                queue += waiting.pop(type, ())
    return found


def domains(offers: Mapping[str, Offer], wants: Iterable[Need]) -> dict[tuple[str, str], set[str]]:
    """A variable may take any value that anyone gives to a property that the variable stands for."""
    values: dict[str, set[str]] = {}
    properties: dict[tuple[str, str], set[str]] = {}
    described = [
        (name, port.properties.items())
        for name, offer in offers.items()
        for port in offer.functionality.inputs + offer.functionality.outputs
        if port.properties
    ]
    for name, given in [*described, *(("", want.properties) for want in wants)]:
        for property, value in given:
            values.setdefault(property, set())
            if found := variable(value):
                properties.setdefault((name, found), set()).add(property)
            else:
                values[property].add(value)

    # One variable in two properties lets values pass from either to the other.
    bridges = {frozenset(names) for names in properties.values() if len(names) > 1}
    for _ in bridges:
        for bridge in bridges:
            shared = set().union(*(values[property] for property in bridge))
            values.update(dict.fromkeys(bridge, shared))
    return {key: values[next(iter(names))] for key, names in properties.items()}
