"""Binds variables, and works out which outputs can feed which inputs."""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from peis.ontology.functionality import Functionality, Port, variable
from peis.ontology.types import Ontology
from peis.reasons import Kind, Reason, because

MAX_BINDINGS = 10_000  # of one component


class Offer(Struct, frozen=True):
    functionality: Functionality
    pinned: dict[str, str] = {}

    @property
    def runs_unasked(self) -> bool:
        return self.functionality.runs_unasked(self.pinned)

    @property
    def runs_anyway(self) -> bool:
        """Tell whether choosing it changes nothing. One that gives its resources up to others may first need them."""
        return self.runs_unasked and bool(self.pinned or not self.functionality.uses)


class Need(NamedTuple):
    """An input or a want, without its name, so that equal ones are worked out once."""

    type: str
    properties: tuple[tuple[str, str], ...]
    max_age: float | None = None
    pinned: str | None = None

    @classmethod
    def of(cls, port: Port) -> "Need":
        return cls(port.type, tuple(port.properties.items()), port.max_age)

    def __str__(self) -> str:
        return self.pinned or str(Port("", self.type, dict(self.properties)))


@dataclass(eq=False)
class Option:
    """A component with a value for each of its variables."""

    name: str
    functionality: Functionality
    bound: dict[str, str]
    needs: dict[str, Need] = field(default_factory=dict)  # by input; these must come first
    feedback: dict[str, Need] = field(default_factory=dict)  # these may depend on the option itself

    @property
    def inputs(self) -> list[Need]:
        return [*self.needs.values(), *self.feedback.values()]

    @functools.cached_property
    def claims(self) -> list[tuple[str, str]]:
        """What no other chosen option may have."""
        return [("component", self.name), *(("resource", each) for each in dict.fromkeys(self.functionality.uses))]

    @functools.cached_property
    def label(self) -> str:
        bound = ", ".join(f"{name}={value}" for name, value in self.bound.items())
        return f"{self.name}({bound})" if bound else self.name

    def __str__(self) -> str:
        return self.label


class Source(NamedTuple):
    option: Option
    address: str
    is_event: bool


class Catalogue:
    """Everything that could be chosen. It changes only when adverts or wants do."""

    def __init__(
        self, offers: Mapping[str, Offer], wants: Iterable[Need], ontology: Ontology, only_viable: bool = False
    ) -> None:
        """`only_viable` leaves out what can never start. That is quicker, but cannot say why it never can."""
        self.offers = offers
        for name in sorted(offers):
            ontology = ontology.with_classes(offers[name].functionality.types)
        self.ontology = ontology
        self.options: list[Option] = []
        self.unasked: list[Option] = []  # that run with no task
        self.by_name: dict[str, list[Option]] = {}
        self.unbound: dict[str, Reason] = {}  # why a component has no options
        self._by_binding: dict[tuple[str, frozenset[tuple[str, str]]], Option] = {}
        self._by_type: dict[str, list[tuple[Source, Port]]] = {}
        self._by_address: dict[str, list[tuple[Source, Port]]] = {}
        self._by_property: dict[tuple[str, str], dict[str | None, list[tuple[Source, Port]]]] = {}
        self._sources: dict[Need, list[Source]] = {}

        domains = _domains(offers, wants)
        for name in sorted(_viable(offers, ontology) if only_viable else offers):
            offer = offers[name]
            variables = offer.functionality.variables
            choices = [sorted(domains[name, each]) for each in variables]
            if not all(choices):
                self.unbound[name] = because(Kind.NO_BINDING, variable=variables[choices.index([])])
            elif math.prod(map(len, choices)) > MAX_BINDINGS:
                self.unbound[name] = because(Kind.MANY_BINDINGS, most=MAX_BINDINGS)
            else:
                for values in itertools.product(*choices):
                    self._add(name, offer, dict(zip(variables, values, strict=True)))

    def find(self, name: str, bound: Mapping[str, str]) -> Option | None:
        return self._by_binding.get((name, frozenset(bound.items())))

    def sources(self, need: Need) -> list[Source]:
        if need not in self._sources:
            if need.pinned:
                outputs = self._by_address.get(need.pinned, [])
            else:
                narrowed = (self._by_value(need.type, name).get(value, []) for name, value in need.properties)
                outputs = min(narrowed, key=len, default=self._by_type.get(need.type, []))
            self._sources[need] = [
                source
                for source, port in outputs
                if all(port.properties.get(name) == value for name, value in need.properties)
            ]
        return self._sources[need]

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
        for written, port in zip(offer.functionality.required, option.functionality.required, strict=True):
            need = Need.of(port)
            if pinned := offer.pinned.get(port.key):
                owner, _, key = pinned.partition("/")
                if owner not in self.offers or all(key != o.key for o in self.offers[owner].functionality.outputs):
                    continue  # linked by hand to something that we cannot start
                # A link by hand overrides the type, but still decides the input's variables.
                decided = tuple(item for item in need.properties if variable(written.properties[item[0]]))
                need = Need(port.type, decided, port.max_age, pinned)
            (option.feedback if port.feedback else option.needs)[port.key] = need
        for port in option.functionality.outputs:
            output = Source(option, f"{name}/{port.key}", port.event), port
            self._by_address.setdefault(output[0].address, []).append(output)
            for type in self.ontology.lineage(port.type):
                self._by_type.setdefault(type, []).append(output)


def _viable(offers: Mapping[str, Offer], ontology: Ontology) -> list[str]:
    """Run forward from the components that need nothing, by types alone."""
    viable, made = [], set[str]()
    waiting: dict[str, list[str]] = {}  # each by the first type that it lacks
    queue = list(offers)
    for name in queue:  # grows as it goes
        functionality, pinned = offers[name].functionality, offers[name].pinned
        for port in functionality.inputs:
            if not (port.type in made or port.optional or port.feedback or port.key in pinned):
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
