"""Binds variables, and works out which outputs can feed which inputs."""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from peis.configurator.model.routes import Route, Router
from peis.ontology.frames import FRAME, PATIENCE, TRANSFORM, Edge, frame_of, read_via, spatial_kind
from peis.ontology.functionality import Functionality, Port, variable
from peis.ontology.types import Ontology
from peis.reasons import Kind, Reason, because

MAX_BINDINGS = 10_000  # of one component


class Offer(Struct, frozen=True, dict=True):
    functionality: Functionality
    pinned: dict[str, str] = {}

    @property
    def is_foreign(self) -> bool:
        return self.functionality.is_stand_in or bool(self.functionality.holder)

    @functools.cached_property
    def runs_unasked(self) -> bool:
        return self.functionality.runs_unasked(self.pinned)

    @functools.cached_property
    def runs_anyway(self) -> bool:
        """Tell whether choosing it changes nothing. One that gives its resources up to others may first need them."""
        return self.runs_unasked and bool(self.pinned or not self.functionality.uses)


class Need(NamedTuple):
    """An input or a want, without its name, so that equal ones are worked out once."""

    type: str
    properties: tuple[tuple[str, str], ...]
    max_age: float | None = None
    pinned: tuple[str, ...] = ()
    is_many: bool = False
    takes: int = 1  # the fewest sources that it does with
    total: int = 1  # and with those that must go to the other inputs of its component
    besides: tuple[str, ...] = ()  # the addresses that those were linked to by hand
    commander: str = ""  # the component that is to set its sources
    needs_value: bool = True
    holder: str = ""  # a granted key. If there is one, a source must be that key's or run anyway.
    is_direct: bool = False  # it takes nothing through a transform
    or_frame: str = ""

    @classmethod
    def of(cls, port: Port, component: str = "") -> "Need":
        need = cls(port.type, tuple(port.properties.items()), port.max_age, or_frame=port.or_frame)
        if port.source:
            return need._replace(pinned=(port.source,), needs_value=False)
        if port.many:
            need = need._replace(is_many=True, takes=port.at_least, total=port.at_least, needs_value=port.wait)
        return need._replace(commander=component, needs_value=False) if port.command else need

    @property
    def rivalry(self) -> tuple[str, ...] | None:
        """The inputs of one component that agree in this never share a source."""
        if self.commander:
            return ()
        if self.is_many or self.pinned:
            return None
        return self.type, *(value for name, value in self.properties if name == FRAME)

    def __str__(self) -> str:
        text = ", ".join(self.pinned) or str(Port("", self.type, dict(self.properties)))
        text = f"a writable {text}" if self.commander and not self.pinned else text
        return f"{text} from {self.total} sources" if self.total > 1 and not self.pinned else text


_ANY_TRANSFORM = Need(TRANSFORM, (), PATIENCE)


@dataclass(eq=False)
class Option:
    """A component with a value for each of its variables.

    Or, with a `route`, one of its outputs as it would arrive in another frame. That needs the output and some
    transforms, so every strategy weighs it like a component. It runs nowhere: its links become its consumer's.
    """

    name: str
    functionality: Functionality
    bound: dict[str, str]
    needs: dict[str, Need] = field(default_factory=dict)  # by input; these must come first
    feedback: dict[str, Need] = field(default_factory=dict)  # these may depend on the option itself
    gathers: dict[str, Need] = field(default_factory=dict)  # these take every source that they can get
    route: Route | None = None

    def key_of(self, link: str) -> str:
        """Name the input that a link is for."""
        key = link.partition("/")[0]
        if (need := self._all.get(key)) and need.is_many:
            return key
        return via[0] if link not in self._all and (via := read_via(link)) else link

    def need_of(self, link: str) -> Need:
        if link not in self._all and read_via(link):
            return _ANY_TRANSFORM
        return self._all[self.key_of(link)]

    @functools.cached_property
    def _all(self) -> dict[str, Need]:
        return self.gathers | self.needs | self.feedback

    @property
    def inputs(self) -> list[Need]:
        return [*self.needs.values(), *self.feedback.values()]

    @property
    def is_exclusive(self) -> bool:
        """Tell whether it takes anything that another could then not have."""
        return bool(self.functionality.uses) or any(port.command for port in self.functionality.inputs)

    @functools.cached_property
    def claims(self) -> list[tuple[str, str]]:
        """What no other chosen option may have."""
        if self.route:  # two ways to one output are not two sources
            return [("route", f"{self.route.address} {self.route.goal}")]
        return [("component", self.name), *(("resource", each) for each in dict.fromkeys(self.functionality.uses))]

    @functools.cached_property
    def label(self) -> str:
        if self.route:
            return self.route.address
        bound = ", ".join(f"{name}={value}" for name, value in self.bound.items())
        return f"{self.name}({bound})" if bound else self.name

    def __str__(self) -> str:
        return self.label


class Source(NamedTuple):
    option: Option
    address: str
    is_event: bool
    is_extra: bool = False  # its consumer would do without it
    via: tuple[tuple[Edge, "Source"], ...] = ()  # the transforms that a want takes it through


class Catalogue:
    """Everything that could be chosen. It changes only when adverts or wants do."""

    def __init__(
        self, offers: Mapping[str, Offer], wants: Iterable[Need], ontology: Ontology, only_viable: bool = False
    ) -> None:
        """`only_viable` leaves out what can never start. That is quicker, but cannot say why it never can."""
        self.offers = offers
        # The first to declare a type says what it means, which no other ecology or granted key must do for this one.
        for name in sorted(offers, key=lambda name: (offers[name].is_foreign, name)):
            ontology = ontology.with_classes(offers[name].functionality.types)
        self.ontology = ontology
        self.options: list[Option] = []
        self.unasked: list[Option] = []  # that run with no task
        self.reserved: dict[str, str] = {}  # the commander that each address was linked to by hand
        self.by_name: dict[str, list[Option]] = {}
        self.unbound: dict[str, Reason] = {}  # why a component has no options
        self._by_binding: dict[tuple[str, frozenset[tuple[str, str]]], Option] = {}
        self._by_type: dict[str, list[tuple[Source, Port]]] = {}
        self._by_address: dict[str, list[tuple[Source, Port]]] = {}
        self._by_property: dict[tuple[str, str], dict[str | None, list[tuple[Source, Port]]]] = {}
        self._sources: dict[Need, list[Source]] = {}
        self._routes: dict[tuple[Route, Need, Need], Option] = {}

        domains = _domains(offers, wants)
        for name in sorted(_viable(offers, ontology) if only_viable else offers):
            offer = offers[name]
            variables = offer.functionality.variables
            allowed = offer.functionality.can_bind
            choices = [sorted(domains[name, v].intersection(allowed.get(v, domains[name, v]))) for v in variables]
            if not all(choices):
                lacking = variables[choices.index([])]
                is_refused = lacking in allowed and domains[name, lacking]
                self.unbound[name] = (
                    only_for(lacking, allowed[lacking]) if is_refused else because(Kind.NO_BINDING, variable=lacking)
                )
            elif math.prod(map(len, choices)) > MAX_BINDINGS:
                self.unbound[name] = because(Kind.MANY_BINDINGS, most=MAX_BINDINGS)
            else:
                for values in itertools.product(*choices):
                    self._add(name, offer, dict(zip(variables, values, strict=True)))
        self._router = Router((source.address, port) for source, port in self._by_type.get(TRANSFORM, ()))

    def find(self, name: str, bound: Mapping[str, str]) -> Option | None:
        return self._by_binding.get((name, frozenset(bound.items())))

    def sources(self, need: Need) -> list[Source]:
        """Return the outputs that fit a need and, after them, the routes from those that are in other frames."""
        if need not in self._sources:
            kind, outputs = spatial_kind(need.type, self.ontology), self._in_any_frame(need)
            is_address = need.pinned and not (need.needs_value or need.is_many)  # nothing reads it
            if not kind or is_address:
                self._sources[need] = [source for source, _ in outputs]
            else:
                frames = filter(None, (frame_of(kind, dict(need.properties)), need.or_frame))
                choices = [self._in_frame(outputs, kind, need, frame) for frame in frames]
                self._sources[need] = next((each for each in choices if any(map(_is_whole, each))), choices[0])
        return self._sources[need]

    def with_implied(self, wants: Iterable[Need]) -> tuple[Need, ...]:
        """Add to a task's wants the optional inputs that are `wanted_with` them, whichever provider is chosen."""
        wants = tuple(wants)
        implied: set[Need] = set()
        for want in wants:
            if each := [self._wanted_with(source, want) for source in self.sources(want)]:
                implied |= set.intersection(*each)
        return (*wants, *sorted(implied - {*wants}, key=str))

    def _wanted_with(self, source: Source, want: Need) -> set[Need]:
        name = source.option.name
        return {
            Need(port.type, tuple(each for each in want.properties if each[0] in port.properties))
            for port in source.option.functionality.inputs
            if port.wanted_with and source.address == f"{name}/{port.wanted_with}"
            if not (port.many or port.linked(self.offers[name].pinned))  # one of many sources is gathered
        }

    def routes(self, needs: Iterable[Need]) -> list[Option]:
        """Return the routes that may meet these needs, leaving out those for which a transform is missing."""
        sources = (source for need in needs for source in self.sources(need)) if self._router.edges else ()
        return list({source.option: None for source in sources if (route := source.option.route) and route.is_whole})

    def described_by(self, port: Port) -> list[Source]:
        """Return what a rule or a condition is about. One that names no frame is about them all."""
        kind = spatial_kind(port.type, self.ontology) if FRAME in port.properties else None
        outputs = self._in_any_frame(Need.of(port))
        return [
            source for source, each in outputs if not kind or frame_of(kind, each.properties) == port.properties[FRAME]
        ]

    def _in_frame(self, outputs: list[tuple[Source, Port]], kind: str, need: Need, goal: str) -> list[Source]:
        direct, routed = [], []
        for source, port in outputs:
            start = frame_of(kind, port.properties)
            if start == goal:
                direct.append(source)
            elif not (need.commander or need.is_direct):
                routes = self._router.routes(source.address, port.properties.get("of", ""), start, goal)
                routed += [source._replace(option=self._as_option(each, source, port, need)) for each in routes]
        return direct + list(dict.fromkeys(routed))

    def _as_option(self, route: Route, source: Source, port: Port, need: Need) -> Option:
        output = Need(port.type, tuple(port.properties.items()), pinned=(source.address,), needs_value=False)
        transform = _ANY_TRANSFORM._replace(holder=need.holder)
        needs = {"": output}
        for edge in route.edges:
            properties = tuple(edge.port.properties.items())
            needs[edge.link_key("")] = transform._replace(properties=properties, besides=self._router.others(edge))
        functionality = Functionality(cost=0, holder=source.option.functionality.holder)
        option = Option(source.option.name, functionality, {}, needs, route=route)
        return self._routes.setdefault((route, output, transform), option)  # two threads may be asking

    def _in_any_frame(self, need: Need) -> list[tuple[Source, Port]]:
        """Return the outputs that fit a need, but perhaps for their frame."""
        is_spatial = spatial_kind(need.type, self.ontology)
        properties = [item for item in need.properties if item[0] != FRAME] if is_spatial else need.properties
        if need.pinned:
            outputs = [output for address in need.pinned for output in self._by_address.get(address, [])]
        else:
            narrowed = (self._by_value(need.type, name).get(value, []) for name, value in properties)
            outputs = min(narrowed, key=len, default=self._by_type.get(need.type, []))
        return [
            (source, port)
            for source, port in outputs
            if all(port.properties.get(name) == value for name, value in properties)
            if need.pinned or self._may_feed(source, port, need)
        ]

    @functools.cached_property
    def awaited(self) -> set[str]:
        """The addresses that some input could need a value from."""
        needs = {need for option in self.options for need in (*option.inputs, *option.gathers.values())}
        needs |= {Need.of(port) for option in self.options for port in option.functionality.inputs if port.optional}
        needs.add(_ANY_TRANSFORM)
        return {source.address for need in needs if need.needs_value for source in self.sources(need)}

    def _may_feed(self, source: Source, port: Port, need: Need) -> bool:
        if source.address in need.besides or (need.is_many and source.option.functionality.uses):
            return False
        if not need.commander:
            return True
        is_free = self.reserved.get(source.address, need.commander) == need.commander
        return port.writable and is_free and source.option.name != need.commander

    def outputs(self, type: str) -> list[tuple[Option, Port]]:
        return [(source.option, port) for source, port in self._by_type.get(type, [])]

    def lacking(self, type: str, properties: Iterable[str]) -> list[tuple[Option, Port]]:
        """Return the outputs of a type that do not have one of these properties."""
        return [
            (source.option, port) for name in properties for source, port in self._by_value(type, name).get(None, [])
        ]

    def _by_value(self, type: str, property: str) -> dict[str | None, list[tuple[Source, Port]]]:
        if (type, property) not in self._by_property:
            by_value: dict[str | None, list[tuple[Source, Port]]] = {}
            for output in self._by_type.get(type, []):
                by_value.setdefault(output[1].properties.get(property), []).append(output)
            self._by_property[type, property] = by_value
        return self._by_property[type, property]

    def _add(self, name: str, offer: Offer, bound: dict[str, str]) -> None:
        option = Option(name, offer.functionality.bind(bound) if bound else offer.functionality, bound)
        self.options.append(option)
        self.by_name.setdefault(name, []).append(option)
        self._by_binding[name, frozenset(bound.items())] = option
        if not bound and offer.runs_unasked:
            self.unasked.append(option)
        self._add_needs(option, offer)
        for port in option.functionality.outputs:
            output = Source(option, f"{name}/{port.key}", port.event), port
            self._by_address.setdefault(output[0].address, []).append(output)
            for type in self.ontology.lineage(port.type):
                self._by_type.setdefault(type, []).append(output)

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
            if port.command:
                self.reserved |= {address: self.reserved.get(address, option.name) for address in pinned}
            if port.many and not pinned:
                option.gathers[port.key] = need
            known = tuple(filter(self._output, pinned))  # the rest are not ours to start
            if port.optional or (pinned and not known):
                continue
            if pinned:
                # A link by hand overrides the type, but not the frame, and still decides the input's variables.
                kept = {FRAME} if spatial_kind(port.type, self.ontology) else set()
                decided = tuple(
                    each for each in need.properties if each[0] in kept or variable(written.properties[each[0]])
                )
                takes = min(need.takes, len(known))
                need = need._replace(properties=decided, pinned=known, takes=takes, total=takes)
            needs.append((port, need))
        siblings = [need for _, need in needs]
        for port, need in needs:
            need = _apart(need, siblings, by_hand, self.ontology) if len(option.functionality.inputs) > 1 else need
            (option.feedback if port.feedback or port.command else option.needs)[port.key] = need

    def _is_passive(self, functionality: Functionality, port: Port, pinned: Iterable[str]) -> bool:
        """A granted key's right goes by the port's type, which a link by hand must not get round."""
        fixed = {name: value for name, value in port.properties.items() if not variable(value)}
        wanted, linked = Port(port.key, port.type, fixed), filter(None, map(self._output, pinned))
        is_within = all(output.fits(wanted, self.ontology) for output in linked)
        return not port.command and (port.key in functionality.passive or not is_within)

    def _output(self, address: str) -> Port | None:
        owner, _, key = address.partition("/")
        outputs = self.offers[owner].functionality.outputs if owner in self.offers else ()
        return next((port for port in outputs if port.key == key), None)


def only_for(variable: str, values: Iterable[str]) -> Reason:
    return because(Kind.ONLY_FOR, variable=variable, values=", ".join(values) or "none")


def _is_whole(source: Source) -> bool:
    return not source.option.route or source.option.route.is_whole


def _apart(need: Need, siblings: list[Need], by_hand: Iterable[tuple[Port, str]], ontology: Ontology) -> Need:
    """Inputs of one type take different sources, so a need must also cover those that ask for no more than it does."""
    if need.rivalry is None or need.pinned:
        return need
    narrower = [
        each
        for each in siblings
        if each.rivalry == need.rivalry and not each.pinned
        if ontology.is_a(each.type, need.type) and {*need.properties} <= {*each.properties}
    ]
    besides = tuple(address for port, address in by_hand if Need.of(port, "-").rivalry == need.rivalry)
    return need._replace(total=sum(each.takes for each in narrower), besides=besides)


def _viable(offers: Mapping[str, Offer], ontology: Ontology) -> list[str]:
    """Run forward from the components that need nothing, by types alone."""
    viable, made = [], set[str]()
    waiting: dict[str, list[str]] = {}  # each by the first type that it lacks
    queue = list(offers)
    for name in queue:  # grows as it goes
        functionality, pinned = offers[name].functionality, offers[name].pinned
        for port in functionality.inputs:
            if not (port.type in made or port.optional or port.feedback or port.command or port.linked(pinned)):
                waiting.setdefault(port.type, []).append(name)
                break
        else:
            viable.append(name)
            for type in {type for port in functionality.outputs for type in ontology.lineage(port.type)} - made:
                made.add(type)
                queue += waiting.pop(type, ())
    return viable


def _domains(offers: Mapping[str, Offer], wants: Iterable[Need]) -> dict[tuple[str, str], set[str]]:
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
