"""What all ports have in common, and the output."""

import copy
import functools
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar

from msgspec.structs import replace

from peis.errors import Error, Invalid, describe
from peis.ontology.classes import declares_a_type, types_of
from peis.ontology.frames import FRAME, spatial_kind
from peis.ontology.functionality import Port, as_property, variable
from peis.ontology.types import Ontology, Shape, Type, misfit
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Causes, Tuple
from peis.runtime.notation import read_properties
from peis.runtime.typed import convert
from peis.space import loans, values

if TYPE_CHECKING:
    from peis.runtime.component.component import Component

F = TypeVar("F", bound=Callable[..., Any])


def _options(port: Any) -> list[str]:
    return list(port.__init__.__kwdefaults__ or ())


class Declared:
    """Written once in a class; each instance of the component gets a copy."""

    _me: Member | None = None
    _class: Any = None  # of its values, if its type was given as a class
    _is_misfed = False
    key = ""

    def _describe(self, type: str | type[Any], properties: dict[str, Any], **options: Any) -> Port:
        if not isinstance(type, str):
            if not declares_a_type(type):
                raise Invalid(f'a port\'s type is a name such as "Quantity", a dataclass or a Struct, not {type!r}')
            self._class, type = type, type.__name__
        if options.get("safe") is not None:
            self._fit(options["safe"], "the safe value")
        return Port("", type, read_properties(properties, _options(self.__class__), "keyword"), **options)

    @property
    def types(self) -> dict[str, Type]:
        return types_of(self._class) if self._class else {}

    def _fit(self, value: Any, what: str) -> None:
        """Raise unless a reader with our class could read a value. Making an instance checks no field."""
        if self._class:
            convert(values.decode(*values.encode(value, copies_arrays=False)), self._class, what)

    def _instantiate(self, update: Tuple) -> bool:
        """Make a value an instance of our class, and tell whether it fits. Only the first misfit in a row is logged."""
        if self._class:
            try:
                update.value = convert(update.value, self._class, f"a {self._class.__name__}")
            except Exception as error:  # the class's own `__post_init__` may raise anything
                if not self._is_misfed:
                    logging.getLogger(self.me.name).warning("ignoring %s: %s", update.address, describe(error))
                self._is_misfed = True
                return False
            self._is_misfed = False
        return True

    def named(self, key: str) -> Self:
        own = copy.copy(self)
        own.key = key
        return own

    @property
    def me(self) -> Member:
        if self._me is None:
            raise Error(f'"{self.key}" can be used only once its component has joined: in `run` or an action')
        return self._me


class Output(Declared):
    """Something that a component provides: state, or with `event=True` events. Other keywords are its properties.

    Its type is a name, a dataclass or a `msgspec.Struct`. A `writable` one can be set and commanded; with no `accept`
    method, it simply takes the value.
    """

    def __init__(
        self, type: str | type[Any], /, *, event: bool = False, writable: bool = False, **properties: Any
    ) -> None:
        self.port = self._describe(type, properties, event=event, writable=writable)
        self._shape: Shape = "any"
        self._accept: Callable[..., Any] | None = None
        self._framer: Component | None = None  # its component, if it names a frame

    def accept(self, method: F) -> F:
        """Decorate the method that sends a command to the device. The driver then `put`s what the device reports."""
        self._accept, self.port = method, replace(self.port, writable=True)
        return method

    def attach(self, me: Member, port: Port, ontology: Ontology, component: "Component") -> None:
        self._me, self.port = me, port
        self._shape = "any" if port.type in self.types else ontology.shape(port.type)
        if FRAME in port.properties and spatial_kind(port.type, ontology):
            self._framer = component
        if port.writable:
            plain = {"boolean": bool, "number": int | float, "text": str}.get(str(self._shape), Any)
            accept = functools.partial(self._accept, component) if self._accept else self.put
            me.allow_set(self.key, self._class or plain, accept, store=False)

    def put(
        self, value: Any, *, ttl: float | None = None, age: float = 0, cause: Causes = None, steady: bool = False
    ) -> None:
        """Set its state, which is deleted after `ttl`. A wrong shape raises.

        It is `age` seconds old already, or as old as the oldest `cause`: the tuple or tuples that it was made from.
        A `steady` value does not age.
        """
        value = self._checked(value, False)
        self.me.put(self.key, value, ttl=ttl, age=age, cause=cause, steady=steady)

    async def emit(self, value: Any = None, *, age: float = 0, cause: Causes = None) -> None:
        """Send an event, whose age is given as for `put`."""
        value = self._checked(value, True)
        await self.me.emit(self.key, value, age=age, cause=cause)

    def lend(self, shape: loans.Shape, dtype: Any, fill: loans.Fill) -> Any:
        """Make a numpy array that `put` and `emit` do not copy, as `Member.lend` does."""
        return loans.lend(shape, dtype, fill, (self.me.incarnation, self.key))

    def delete(self) -> None:
        """Delete its state, and its saved copy if it has one."""
        if not self.port.event:  # an output of events has no state, and stays on offer
            self.me.delete(self.key)

    def _framed(self, value: Any) -> Any:
        """Name the frame in the value too, for those who see no ports: scripts, recordings and people."""
        if not self._framer or not isinstance(value, dict) or value.get(FRAME) is not None:
            return value
        frame = self.port.properties[FRAME]
        return value | {FRAME: as_property(self._framer.bound.get(variable(frame) or "", frame))}

    def _checked(self, value: Any, event: bool) -> Any:
        if event != self.port.event:
            advice = "is an event: use `await emit(...)`" if self.port.event else "is state: use `put(...)`"
            raise Invalid(f'the output "{self.key}" {advice}')
        if self._shape != "any" and (problem := misfit(value, self._shape)):
            raise Invalid(f'the output "{self.key}" is a {self.port.type}, which {problem}')
        if self._class:
            self._fit(value, f'the output "{self.key}"')
        return self._framed(value) if self._framer else value
