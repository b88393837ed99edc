"""Every option there is, and which outputs can feed which inputs."""

import functools
import itertools
import math
from collections.abc import Container, Iterable, Mapping

from peis.configurator.model.binding import Binder, domains, viable
from peis.configurator.model.options import ANY_TRANSFORM, Need, Offer, Option, Source
from peis.configurator.model.routes import Route, Router
from peis.ontology.frames import FRAME, TRANSFORM, frame_of, spatial_kind
from peis.ontology.functionality import Functionality, Port
from peis.ontology.types import Ontology
from peis.reasons import Kind, Reason, because

MAX_BINDINGS = 10_000  # of one component


class Catalogue:
    """Everything that could be chosen. It changes only when adverts or wants do."""

    def __init__(
        self,
        offers: Mapping[str, Offer],
        wants: Iterable[Need],
        ontology: Ontology,
        only_viable: bool = False,
        earlier: "Catalogue | None" = None,
    ) -> None:
        """`only_viable` leaves out what can never start. That is quicker, but cannot say why it never can.

        An `earlier` catalogue, which had these offers and this ontology, lends the options that it has.
        """
        self.offers = offers
        # The first to declare a type says what it means, which no other ecology or granted key must do for this one.
        for name in () if earlier else sorted(offers, key=lambda name: (offers[name].is_foreign, name)):
            ontology = ontology.with_classes(offers[name].functionality.types)
        self.ontology = ontology
        self.options: list[Option] = []
        self.unasked: dict[Option, None] = {}  # that run with no task
        self.conditional: list[str] = []  # the components that have conditions or resources
        self.reserved: dict[str, str] = {}  # the commander that each address was linked to by hand
        self.by_name: dict[str, list[Option]] = {}
        self.unbound: dict[str, Reason] = {}  # why a component has no options
        self._wants = tuple(wants)
        self._variables = {name: offer.functionality.variables for name, offer in offers.items()}
        self._by_binding: dict[str, dict[tuple[str | None, ...], Option]] = {}  # by name, and its variables' values
        self._by_type: dict[str, list[tuple[Source, Port]]] = {}
        self._by_address: dict[str, list[tuple[Source, Port]]] = {}
        self._by_property: dict[tuple[str, str], dict[str | None, list[tuple[Source, Port]]]] = {}
        self._sources: dict[Need, list[Source]] = {}
        self._routes: dict[tuple[Route, Need, Need], Option] = {}

        binder, possible = Binder(offers, ontology), domains(offers, self._wants)
        for name in sorted(viable(offers, ontology) if only_viable else offers):
            variables, allowed = self._variables[name], offers[name].functionality.can_bind
            choices = [sorted(possible[name, v].intersection(allowed.get(v, possible[name, v]))) for v in variables]
            if not all(choices):
                lacking = variables[choices.index([])]
                is_refused = lacking in allowed and possible[name, lacking]
                self.unbound[name] = (
                    only_for(lacking, allowed[lacking]) if is_refused else because(Kind.NO_BINDING, variable=lacking)
                )
            elif math.prod(map(len, choices)) > MAX_BINDINGS:
                self.unbound[name] = because(Kind.MANY_BINDINGS, most=MAX_BINDINGS)
            else:
                known = earlier._by_binding.get(name, {}) if earlier else {}
                options: dict[tuple[str | None, ...], Option] = {
                    values: known.get(values) or binder.option(name, dict(zip(variables, values, strict=True)))
                    for values in itertools.product(*choices)
                }
                self._add(name, options)
        self._router = Router((source.address, port) for source, port in self._by_type.get(TRANSFORM, ()))

    def for_wants(self, wants: Iterable[Need]) -> "Catalogue":
        """When a job joins or leaves a queue, the sources of the others' wants are not looked for again."""
        later = Catalogue(self.offers, wants, self.ontology, earlier=self)
        changed = set(self.options).symmetric_difference(later.options)
        touched = {item for each in changed for port in each.functionality.outputs for item in port.properties.items()}
        spatial = {type for type in {want.type for want in later._wants} if spatial_kind(type, self.ontology)}
        for want in later._wants:
            sources = self._sources.get(want)
            if sources is not None and want.type not in spatial and not touched.issuperset(want.properties):
                later._sources[want] = sources
        return later

    def without(self, names: Container[str]) -> "Catalogue":
        """Leave out components to which nothing is linked by hand. The other options stay the very same."""
        offers = {name: offer for name, offer in self.offers.items() if name not in names}
        return Catalogue(offers, self._wants, self.ontology, earlier=self)

    def find(self, name: str, bound: Mapping[str, str]) -> Option | None:
        if name not in self._by_binding or len(bound) != len(self._variables[name]):
            return None
        return self._by_binding[name].get(tuple(map(bound.get, self._variables[name])) if bound else ())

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
        for want in wants if self._has_implied else ():
            if each := [self._wanted_with(source, want) for source in self.sources(want)]:
                implied |= set.intersection(*each)
        return (*wants, *sorted(implied - {*wants}, key=str)) if implied else wants

    @functools.cached_property
    def _has_implied(self) -> bool:
        return any(port.wanted_with for offer in self.offers.values() for port in offer.functionality.inputs)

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
        transform = ANY_TRANSFORM._replace(holder=need.holder)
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
        needs.add(ANY_TRANSFORM)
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

    def values(self, type: str, property: str) -> set[str]:
        """Return the values that the outputs of a type give to a property."""
        return {value for value in self._by_value(type, property) if value is not None}

    def offering(self, type: str) -> Mapping[str, list[Port]]:
        """Return the components that declare outputs of a type, whether or not they have options."""
        return self._offering.get(type, {})

    @functools.cached_property
    def _offering(self) -> dict[str, dict[str, list[Port]]]:
        found: dict[str, dict[str, list[Port]]] = {}
        for name, offer in self.offers.items():
            for port in offer.functionality.outputs:
                for type in self.ontology.lineage(port.type):
                    found.setdefault(type, {}).setdefault(name, []).append(port)
        return found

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

    def _add(self, name: str, options: dict[tuple[str | None, ...], Option]) -> None:
        offer = self.offers[name]
        self._by_binding[name], self.by_name[name] = options, list(options.values())
        self.options += options.values()
        if () in options and offer.runs_unasked:
            self.unasked[options[()]] = None
        if offer.functionality.when or offer.functionality.uses:
            self.conditional.append(name)
        for port in offer.functionality.inputs:
            for address in port.linked(offer.pinned) if port.command else ():
                self.reserved.setdefault(address, name)
        # Binding changes only a port's properties, so where each output is listed is the same for all options.
        addresses, lists = [], []
        for port in offer.functionality.outputs:
            addresses.append(address := f"{name}/{port.key}")
            by_type = (self._by_type.setdefault(type, []) for type in self.ontology.lineage(port.type))
            lists.append([self._by_address.setdefault(address, []), *by_type])
        for option in options.values():
            for index, port in enumerate(option.functionality.outputs):
                output = Source(option, addresses[index], port.event), port
                for each in lists[index]:
                    each.append(output)


def only_for(variable: str, values: Iterable[str]) -> Reason:
    return because(Kind.ONLY_FOR, variable=variable, values=", ".join(values) or "none")


def _is_whole(source: Source) -> bool:
    return not source.option.route or source.option.route.is_whole
