"""What the planner chooses among: offers with their variables bound, what those need, and where it can come from."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct, msgpack
from msgspec.structs import replace

from peis.configurator.model.routes import Route
from peis.ontology.frames import FRAME, PATIENCE, TRANSFORM, Edge, read_via
from peis.ontology.functionality import Functionality, Port

Claim = tuple[str, str]  # a kind, and a name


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

    @functools.cached_property
    def pattern(self) -> bytes | None:
        """Components with the same pattern differ only in name and cost. One that is tied to another has none."""
        if self.pinned or any(port.command or port.source for port in self.functionality.inputs):
            return None
        return msgpack.encode(replace(self.functionality, cost=0))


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
    family: tuple[str, ...] = ()  # its component, and what it asks for, where `total` cannot keep its rivals apart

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

    @property
    def has_seats(self) -> bool:
        return bool(self.commander or self.family)

    def __str__(self) -> str:
        return _in_words(self)


@functools.lru_cache(1 << 12)  # each job of a queue says what it wants, each time that the queue moves
def _in_words(need: Need) -> str:
    text = ", ".join(need.pinned) or str(Port("", need.type, dict(need.properties)))
    text = f"a writable {text}" if need.commander and not need.pinned else text
    return f"{text} from {need.total} sources" if need.total > 1 and not need.pinned else text


ANY_TRANSFORM = Need(TRANSFORM, (), PATIENCE)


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
            return ANY_TRANSFORM
        return self._all[self.key_of(link)]

    @functools.cached_property
    def _all(self) -> dict[str, Need]:
        return self.gathers | self.needs | self.feedback

    @functools.cached_property
    def inputs(self) -> list[Need]:
        return [*self.needs.values(), *self.feedback.values()]

    @property
    def is_exclusive(self) -> bool:
        """Tell whether it takes anything that another could then not have."""
        return bool(self.functionality.uses) or any(port.command for port in self.functionality.inputs)

    @functools.cached_property
    def claims(self) -> list[Claim]:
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
