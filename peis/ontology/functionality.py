"""What a component advertises: typed inputs and outputs, conditions, a cost and exclusive resources."""

import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from peis.errors import Error, Invalid
from peis.ontology import conditions
from peis.ontology.spelling import quoted
from peis.ontology.types import Ontology, Type, misfit
from peis.space.address import check_address, escape

VARIABLE = re.compile(r"<([^\W\d]\w*)>")
SELF = "self"  # the variable that stands for a component's own name

MAX_COST = 1e9
Cost = Annotated[float, Meta(ge=0, le=MAX_COST)]


def variable(text: str) -> str | None:
    """Return `room` for `<room>`."""
    found = text.startswith("<") and VARIABLE.fullmatch(text)
    return found[1] if found else None


def fill(text: str, values: Mapping[str, str], quote: Callable[[str], str] = escape) -> str:
    """Put values in place of the variables in an address or, with another way to quote them, in any text."""

    def filled(found: re.Match[str]) -> str:
        return found[0] if values.get(found[1], found[0]) == found[0] else quote(values[found[1]])

    return VARIABLE.sub(filled, text)


def fill_data(data: Any, values: Mapping[str, str]) -> Any:
    """Put values in place of the variables in all the text of some settings or arguments."""
    if isinstance(data, dict):
        return {key: fill_data(each, values) for key, each in data.items()}
    if isinstance(data, list):
        return [fill_data(each, values) for each in data]
    return fill(data, values, str) if isinstance(data, str) else data


def bind_conditions(tests: Mapping[str, Any], values: Mapping[str, str]) -> dict[str, Any]:
    def in_brackets(value: str) -> str:
        return re.sub(r"[%,()<]|^\W| $|\n", lambda found: "".join(f"%{b:02X}" for b in found[0].encode()), value)

    return {
        fill(subject, values, escape if "/" in subject.partition("(")[0] else in_brackets): test
        for subject, test in tests.items()
    }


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
    many: bool = False  # it takes every source that fits
    at_least: int = 1
    at_most: int | None = None
    wait: bool = True  # for its sources to have values
    command: bool = False  # it sets its sources
    safe: Any = None
    writable: bool = False
    or_frame: str = ""  # that it makes do with, if nothing could give it its own
    wanted_with: str = ""  # an output. A task that wants that wants this optional input too.
    source: str = ""  # of a want that only one output can meet: its address

    def __str__(self) -> str:
        properties = ", ".join(f"{name}={quoted(value)}" for name, value in self.properties.items())
        return f"{self.type}({properties})" if properties else self.type

    def fits(self, need: "Port", ontology: Ontology) -> bool:
        is_alike = ontology.is_a(self.type, need.type) and need.properties.items() <= self.properties.items()
        return is_alike and (self.writable or not need.command)

    def link_key(self, source: str) -> str:
        """Links are kept by their input's key. One that takes many sources has a key for each."""
        return f"{self.key}/{source}" if self.many else self.key

    def linked(self, links: Mapping[str, str]) -> list[str]:
        """Return this input's sources among the links of its component."""
        if self.many:
            return [source for key, source in links.items() if key == f"{self.key}/{source}"]
        return [links[self.key]] if self.key in links else []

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
    can_bind: dict[str, tuple[str, ...]] = {}  # the only values of some of its variables
    types: dict[str, Type] = {}  # those that its ports give as classes
    is_stand_in: bool = False  # for a component of another ecology
    is_program: bool = False  # it reads its sources by itself, so nothing can convert their values for it
    # Whoever takes an advert from a granted key fills these in.
    holder: str = ""  # the key's name
    passive: tuple[str, ...] = ()  # the inputs for which nothing but that key's own components may be started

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
        is_fed = any(port.wanted_with and port.linked(pinned) for port in self.inputs if not port.many)
        if self.on_demand or (self.variables and not (self.required or is_fed)):
            return False
        return all(port.linked(pinned) for port in self.required)

    def bind(self, values: Mapping[str, str]) -> "Functionality":
        return replace(
            self,
            inputs=tuple(port.bind(values) for port in self.inputs),
            outputs=tuple(port.bind(values) for port in self.outputs),
            uses=tuple(fill(each, values) for each in self.uses),
            when=bind_conditions(self.when, values),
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
        for port in self.inputs:
            if port.wanted_with and not (port.optional and any(port.wanted_with == each.key for each in self.outputs)):
                yield "needs", f'"{port.key}" has `wanted_with`, so it must be optional, and name one of the outputs'
        for address, test in self.when.items():
            try:
                conditions.check_condition(address, test, ontology)
            except Error as error:
                yield "when", str(error)
        for field, texts in (("when", self.when), ("uses", self.uses)):
            for name in {name for text in texts for name in VARIABLE.findall(text)}:
                if name not in self.variables:
                    yield field, f"<{name}> is neither a setting nor a property of a port"


@functools.lru_cache(1 << 14)
def _check_key(key: str) -> None:
    check_address(f"owner/{key}")


def _check_options(port: Port, is_input: bool) -> None:
    name = f'"{port.key}"'
    if not is_input and (port.many or port.command or port.safe is not None):
        raise Invalid(f"{name} is an output, so it cannot have `many`, `command` or `safe`")
    if port.writable and (is_input or port.event):
        raise Invalid(f"{name} cannot be `writable`: only an output of state can")
    if port.safe is not None and not port.command:
        raise Invalid(f"{name} has a `safe` value, so it needs `command: true`")
    if port.command and port.optional and not port.many:
        raise Invalid(f"the command {name} cannot be optional. Use Commands with at_least=0.")
    if not port.many:
        if (port.at_least, port.at_most, port.wait) != (1, None, True):
            raise Invalid(f"{name} has `at_least`, `at_most` or `wait`, so it needs `many: true`")
        return
    if "/" in port.key:
        raise Invalid(f"{name} takes many sources, so its key cannot hold a /")
    if type(port.at_least) is not int or port.at_least < 0:
        raise Invalid(f"the at_least of {name} must be a whole number from 0 up, not {port.at_least!r}")
    if port.at_most is not None and (type(port.at_most) is not int or port.at_most < max(1, port.at_least)):
        raise Invalid(f"the at_most of {name} must be a whole number from {max(1, port.at_least)} up")


def _check_port(port: Port, is_input: bool, ontology: Ontology | None) -> None:
    _check_key(port.key)
    if port.max_age is not None and not (isinstance(port.max_age, int | float) and 0 < port.max_age < math.inf):
        raise Invalid(f'the max_age of "{port.key}" must be a positive number of seconds')
    _check_options(port, is_input)
    if ontology:
        ontology.check(port.type)
        if port.safe is not None and (problem := misfit(port.safe, ontology.shape(port.type))):
            raise Invalid(f'the safe value of "{port.key}" is a {port.type}, which {problem}')
        if port.command and ontology.moves(port.type):
            raise Invalid(f'"{port.key}" cannot command a {port.type}, as a wish never ages. Make it an output.')
        if is_input and ontology.moves(port.type) and (port.max_age is None or port.optional):
            raise Invalid(f'the input "{port.key}" moves something, so it needs a max_age and cannot be optional')
