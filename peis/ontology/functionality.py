"""What a component advertises: typed inputs and outputs, conditions, a cost and exclusive resources."""

import functools
import math
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from peis.errors import Error, Invalid
from peis.ontology import conditions
from peis.ontology.types import Ontology, Type
from peis.space.address import check_address, escape

VARIABLE = re.compile(r"<([^\W\d]\w*)>")

MAX_COST = 1e9
Cost = Annotated[float, Meta(ge=0, le=MAX_COST)]


def variable(text: str) -> str | None:
    """Return `room` for `<room>`."""
    found = VARIABLE.fullmatch(text)
    return found[1] if found else None


def as_property(value: Any) -> str:
    """Properties are text, so that `room: 101` and `room: "101"` agree."""
    return str(value).lower() if isinstance(value, bool) else str(value)


class Port(Struct, frozen=True, omit_defaults=True):
    key: str
    type: str
    properties: dict[str, str] = {}
    event: bool = False
    optional: bool = False
    feedback: bool = False
    max_age: float | None = None

    def __str__(self) -> str:
        properties = ", ".join(f"{name}={value}" for name, value in self.properties.items())
        return f"{self.type}({properties})" if properties else self.type

    def fits(self, need: "Port", ontology: Ontology) -> bool:
        return ontology.is_a(self.type, need.type) and need.properties.items() <= self.properties.items()

    def unit(self, ontology: Ontology) -> str:
        """A plain `Quantity` says its unit in a property."""
        return ontology.unit(self.type) or self.properties.get("unit", "")

    def bind(self, values: Mapping[str, str]) -> "Port":
        bound = {name: values.get(variable(value) or "", value) for name, value in self.properties.items()}
        return replace(self, properties=bound)


class Functionality(Struct, frozen=True, omit_defaults=True):
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    cost: float = 1
    uses: tuple[str, ...] = ()
    when: dict[str, Any] = {}
    on_demand: bool = False
    obeys: tuple[str, ...] = ()  # the limits and properties in rules that it keeps to by itself
    types: dict[str, Type] = {}  # those that its ports give as classes

    @property
    def required(self) -> list[Port]:
        return [port for port in self.inputs if not port.optional]

    @property
    def variables(self) -> list[str]:
        values = [value for port in self.inputs + self.outputs for value in port.properties.values()]
        return list(dict.fromkeys(name for value in values if (name := variable(value))))

    @property
    def only_senses(self) -> bool:
        """Tell whether it has nothing to act on or with."""
        return not (self.required or self.uses)

    @property
    def open_variables(self) -> list[str]:
        """The variables without whose values nobody knows its conditions or its resources."""
        return [name for text in (*self.when, *self.uses) for name in VARIABLE.findall(text)]

    def runs_unasked(self, pinned: Mapping[str, str]) -> bool:
        """Tell whether it runs with no task, given the links that were made by hand."""
        if self.on_demand or (self.variables and not self.required):
            return False
        return all(port.key in pinned for port in self.required)

    def bind(self, values: Mapping[str, str]) -> "Functionality":
        def fill(text: str) -> str:
            return VARIABLE.sub(lambda found: escape(values[found[1]]) if found[1] in values else found[0], text)

        return replace(
            self,
            inputs=tuple(port.bind(values) for port in self.inputs),
            outputs=tuple(port.bind(values) for port in self.outputs),
            uses=tuple(map(fill, self.uses)),
            when={fill(address): test for address, test in self.when.items()},
        )

    def mistakes(self, ontology: Ontology | None) -> Iterator[tuple[str, str]]:
        """Yield the field and a sentence for each thing that is wrong. Types are checked if an ontology is given."""
        ontology = ontology and ontology.with_classes(self.types)
        if not 0 <= self.cost <= MAX_COST:
            yield "cost", f"the cost must be from 0 to a billion, not {self.cost}"
        for field, ports in (("needs", self.inputs), ("provides", self.outputs)):
            for port in ports:
                try:
                    _check_port(port, field == "needs", ontology)
                except Error as error:
                    yield field, str(error)
        for address, test in self.when.items():
            try:
                check_address(address)
                conditions.check(test)
            except Error as error:
                yield "when", str(error)
        for field, texts in (("when", self.when), ("uses", self.uses)):
            for name in {name for text in texts for name in VARIABLE.findall(text)} - set(self.variables):
                yield field, f"<{name}> is neither a setting nor a property of a port"


@functools.lru_cache(1 << 14)
def _check_key(key: str) -> None:
    check_address(f"owner/{key}")


def _check_port(port: Port, is_input: bool, ontology: Ontology | None) -> None:
    _check_key(port.key)
    if port.max_age is not None and not (isinstance(port.max_age, int | float) and 0 < port.max_age < math.inf):
        raise Invalid(f'the max_age of "{port.key}" must be a positive number of seconds')
    if ontology:
        ontology.check(port.type)
        if is_input and ontology.moves(port.type) and (port.max_age is None or port.optional):
            raise Invalid(f'the input "{port.key}" moves something, so it needs a max_age and cannot be optional')
