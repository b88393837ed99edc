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

    def __str__(self) -> str:
        return f"{self.need.type} {sorted(self.need.properties)} {self.is_late}"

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
        timed: dict[str, _TimedNeed] = {}  # by input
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
            timed[port.key] = _TimedNeed(need, port.feedback or port.command)
        if len(option.functionality.inputs) > 1:
            timed |= _apart(timed, by_hand, option.name, self._ontology)
        for key, (need, is_late) in timed.items():
            (option.feedback if is_late else option.needs)[key] = need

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


def _apart(
    timed: dict[str, _TimedNeed], by_hand: list[tuple[Port, str]], component: str, ontology: Ontology
) -> dict[str, _TimedNeed]:
    """Return the inputs that may not share a source, each with what keeps it from its rivals."""
    groups: dict[tuple[str, ...], dict[str, _TimedNeed]] = {}
    for key, each in timed.items():
        if each.need.rivalry is not None and not each.need.pinned:
            groups.setdefault(each.need.rivalry, {})[key] = each
    apart = {}
    for rivalry, rivals in groups.items():
        besides = tuple(address for port, address in by_hand if Need.of(port, "-").rivalry == rivalry)
        # Counting keeps an input apart only from those that it covers. Where that is not enough, each gets seats.
        has_seats = any(one.crosses(other, ontology) for one, other in itertools.combinations(rivals.values(), 2))
        families = {key: (component, str(each)) if has_seats else () for key, each in rivals.items()}
        for key, own in rivals.items():
            counted = (each for other, each in rivals.items() if families[other] == families[key])
            total = sum(each.need.takes for each in counted if own.covers(each, ontology))
            apart[key] = own._replace(need=own.need._replace(total=total, besides=besides, family=families[key]))
    return apart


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
