"""The class that users derive their components from."""

import asyncio
import copy
import functools
import inspect
import keyword
import logging
import numbers
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    ParamSpec,
    TypeVar,
    get_origin,
    get_type_hints,
    overload,
)

from msgspec import Meta
from msgspec.structs import replace

from peis.errors import Invalid, as_text, closest, describe, suggest
from peis.ontology.builtin import BUILTIN
from peis.ontology.durations import Duration
from peis.ontology.functionality import Cost, Functionality, as_property, fill_data
from peis.ontology.types import Ontology
from peis.runtime.component.inlets import Inlet
from peis.runtime.component.ports import Declared, Output
from peis.runtime.component.threads import Threads
from peis.runtime.component.writable import Writable
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Arrivals, Tuple
from peis.runtime.redaction import SECRET
from peis.runtime.system import COST
from peis.runtime.typed import convert

if TYPE_CHECKING:
    from peis.runtime.component.host import Host
    from peis.runtime.component.runner import Runner

P = ParamSpec("P")
T = TypeVar("T")
D = TypeVar("D", bound=Declared)
F = TypeVar("F", bound=Callable[..., Any])

_GRACE = Annotated[float, Meta(ge=0)]


@overload
def action(method: F, /) -> F: ...


@overload
def action(*, safe: bool) -> Callable[[F], F]: ...


def action(method: F | None = None, /, *, safe: bool = False) -> Any:
    """Offer a method as the action `component/method`. Its annotations check the caller's arguments.

    Write `@peis.action(safe=True)` for one that only stops or reads, and so may run while a `when` condition fails.
    """

    def mark(method: F) -> F:
        method.is_peis_action = True  # type: ignore[attr-defined]
        method.is_safe = safe  # type: ignore[attr-defined]
        return method

    return mark(method) if method else mark


def system_action(key: str) -> Callable[[F], F]:
    """Offer a method to peis itself, under a key that starts with @ and so is shown to nobody."""

    def mark(method: F) -> F:
        method.peis_key = key  # type: ignore[attr-defined]
        return action(method)

    return mark


class BadSettings(Invalid):
    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__("; ".join(problems.values()))
        self.problems = problems


class Component:
    """Derive from this. Annotated attributes are settings; `Input`, `Output` and `Writable` attributes are ports."""

    cost: float = 1.0
    """What choosing it costs. Assigning to `self.cost` changes it from then on."""
    uses: list[str] = []
    """The resources that it needs a lease on before it runs, acts or is set."""
    when: dict[str, Any] = {}
    """The conditions without which it is not chosen, does not run and takes no command."""
    on_demand: bool = False
    """Whether it runs only while a task uses it."""
    obeys: list[str] = []
    """What it keeps to by itself in `me.rules`: limits such as `speed`, and properties such as `to` and `room`."""
    can_bind: dict[str, list[str]] = {}
    """The only values that each variable may take, as in `{"robot": ["rosie"]}`. One that is left out takes any."""
    grace: float = 1.0
    """The seconds that an input may stay absent or too old before the component is stopped."""
    outage: Any = ""
    """Why the thing that it stands for is out of reach, while it is. Set it to text or an error, and then to `""`."""
    waiting_for: str = ""
    """What keeps it from getting on with its work, while something does. Its status and its task's report say so."""
    finds_devices: bool = False
    """Whether it is a bridge, whose devices join as its guests."""
    has_listed: bool = False
    """A bridge sets this once all its devices have joined. Until then, `all`, `any` and `no` are unknown."""

    ontology: Ontology = BUILTIN
    """The types that its ecology knows."""
    name: str
    """Its name in the ecology."""
    me: Member
    """Its member, through which it reads and writes anything that is no port."""
    bound: dict[str, Any]
    """The values of its variables."""
    leases: dict[str, int]
    """The number of its lease on each resource."""
    log: logging.Logger
    """Its logger, whose lines `peis logs` shows."""

    _peis_stands_in: Literal["program", "member"] | None = None  # for one that cannot advertise for itself
    _peis_each: Mapping[str, str] = {}
    if TYPE_CHECKING:
        _peis_host: Host
        _peis_runner: Runner

    def __init__(self, **settings: Any) -> None:
        self._settings = _read_settings(type(self), settings)
        vars(self).update({f"{n}_" if _is_taken(n) else n: value for n, value in self._settings.items()})
        self._declared: list[Declared] = []
        self._arrival = Arrivals()
        self._threads = Threads(type(self).__name__)
        for key, declared in _attributes(type(self)).items():
            if isinstance(declared, Declared):
                if key in _RESERVED:
                    raise Invalid(f'a port cannot be named "{key}": peis.Component uses that name')
                setattr(self, key, own := self.add(key, declared))
                if isinstance(own, Writable) and key in self._settings:
                    own.start_from(self._settings[key])
        for key in _CHECKED:
            if (value := getattr(self, key)) is not getattr(Component, key):
                setattr(self, key, value)
        self.setup()

    def __setattr__(self, name: str, value: Any) -> None:
        """What the runtime reads is checked as it is set, so that a slip fails this component and nothing else."""
        if name not in _CHECKED:
            port = getattr(type(self), name, None)
            if isinstance(port, Declared) and not isinstance(value, Declared) and "_peis_runner" in vars(self):
                advice = "" if isinstance(port, Inlet) else f" To give it a value, write self.{name}.put(...)."
                raise Invalid(f'"{name}" is a port, and assigning to it would send nothing.{advice}')
            super().__setattr__(name, value)
            return
        value = _CHECKED[name](value)
        is_news = "_peis_runner" in vars(self) and value != getattr(self, name)
        super().__setattr__(name, value)
        if is_news and name == "cost":
            self.me.put(COST, value)
        elif is_news and name == "outage":
            self._peis_runner.note_outage()
        elif is_news and name == "waiting_for":
            self._peis_runner.note_waiting()
        elif is_news and name == "has_listed":
            self._peis_runner.note_listed()

    def setup(self) -> None:
        """Check settings and `add` ports that depend on them. `peis check` calls this too, so open nothing."""

    async def run(self) -> None:
        """Do the work. Returning means done and raising means failed; release cancels it."""
        self._arrival.retire()
        await asyncio.Future()

    def expected_guests(self, name: str) -> Mapping[str, "Component"]:
        """Return, by name, the guests that its settings call for when it is named `name`.

        `peis check` and `peis plan` count on their ports. They are never run, so `run` must still host the real ones.
        """
        return {}

    def add(self, key: str, port: D) -> D:
        """Declare a port from `setup`, and return it.

        While it runs, it may add an `Output` that is not writable. That replaces an earlier one with the same key.
        """
        own = port.named(key)
        same = [
            each for each in self._declared if each.key == key and isinstance(each, Inlet) == isinstance(own, Inlet)
        ]
        if "_peis_runner" in vars(self):
            if not isinstance(own, Output) or not all(
                isinstance(x, Output) and not x.port.writable for x in (own, *same)
            ):
                raise Invalid(f'add "{key}" in `setup`: later, only an output that is not writable can be added')
            self._peis_runner.provide(own)
            self._declared = [each for each in self._declared if each not in same]
        elif same:
            raise Invalid(f'there are two ports named "{key}"')
        self._declared.append(own)
        return own

    async def blocking(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a function in one of this component's own threads, so that the daemon carries on.

        A thread cannot be interrupted. If the caller is cancelled, it waits for the function to return, so that a
        `finally` that undoes the function's work comes last. Give the function a timeout of its own.
        """
        return await self._threads.call(functools.partial(function, *args, **kwargs))

    async def updates(self) -> AsyncIterator[tuple[Any, Tuple]]:
        """Yield the values of all inputs, oldest first, each with the input that it came by."""
        inputs = [each for each in declared(self, Inlet) if not each.port.command]
        self._arrival.note_reader()
        while True:
            heads = [(record, port) for port in inputs if (record := port.peek())]
            if not heads:
                await self._arrival.wait()
                continue
            # One owner's updates go by `seq`, which is exact; stamps from another process are estimates.
            oldest = min(heads, key=lambda head: head[0].written)[0]
            port = min((h for h in heads if h[0].incarnation == oldest.incarnation), key=lambda h: h[0].seq)[1]
            if update := port.take():
                yield port, update


def _as_cost(value: Any) -> float:
    cost: float = convert(_plain_number(value), Cost, "the cost")
    return cost


def _as_grace(value: Any) -> float:
    grace: float = convert(_plain_number(value), _GRACE, "the grace")
    return grace


def _plain_number(value: Any) -> Any:
    return float(value) if isinstance(value, numbers.Real) and not isinstance(value, bool) else value


def _as_outage(value: Any) -> str:
    if isinstance(value, BaseException):
        return describe(value)
    if value is True:
        return "it gives no reason"
    return as_text(value) if value else ""


_CHECKED: dict[str, Callable[[Any], Any]] = {
    "cost": _as_cost,
    "grace": _as_grace,
    "outage": _as_outage,
    "waiting_for": lambda value: as_text(value) if value else "",
    "has_listed": bool,
}
_RESERVED = {*vars(Component), *inspect.get_annotations(Component)}


async def host(
    parent: Component,
    name: str,
    guest: Component,
    *,
    links: Mapping[str, str] = {},
    joined: Callable[[], object] = lambda: None,
) -> None:
    """Run a guest, which is a component that another has found at run time, until cancelled.

    The parent's daemon runs it, and keeps its resources. It raises `NameTaken` for a name that is held, reserved or
    declared in an ecology file. It calls `joined` once the guest has advertised its ports.
    """
    await parent._peis_host.run_guest(parent, name, guest, links, joined)


def _attributes(cls: type) -> dict[str, Any]:
    """Return what a class adds to `Component`."""
    parents = (parent for parent in reversed(cls.__mro__) if parent not in (Component, object))
    return {name: value for parent in parents for name, value in vars(parent).items()}


def _read_hints(cls: type) -> dict[str, Any]:
    """Return the annotations that may be settings. They are slow to work out, and a class may have many instances."""
    return {
        name: hint
        for name, hint in get_type_hints(cls, include_extras=True).items()
        if not (name.startswith("_") or name in _RESERVED or ClassVar in (hint, get_origin(hint)))
    }


_hints: Callable[[type], dict[str, Any]] = functools.lru_cache(1024)(_read_hints)


def declared(component: Component, kind: type[D]) -> list[D]:
    try:
        ports = component._declared
    except AttributeError:
        name = type(component).__name__
        raise Invalid(f"`{name}.__init__` must call `super().__init__(**settings)`. Or use `setup` instead.") from None
    return [each for each in ports if isinstance(each, kind)]


def actions(component: Component) -> dict[str, Callable[..., Any]]:
    names = [name for name, value in _attributes(type(component)).items() if hasattr(value, "is_peis_action")]
    methods = {name: getattr(component, name) for name in names}
    return {getattr(method, "peis_key", name): method for name, method in methods.items()}


def build(
    cls: type[Component], settings: dict[str, Any], folder: Path, ontology: Ontology, each: Mapping[str, str] = {}
) -> Component:
    """Make a component from a file's or a command's settings, with the ecology's types known to its `setup`.

    `each` is the variable that the file makes one instance for, with this instance's value.
    """
    component = cls.__new__(cls)
    component.ontology, component._peis_each = ontology, each
    if each:
        settings = {name: value for name, value in each.items() if name in map(_setting, _hints(cls))} | fill_data(
            settings, each
        )
    cls.__init__(component, **_read_settings(cls, settings, folder))
    return component


def _is_taken(name: str) -> bool:
    return name == "name" or keyword.iskeyword(name)


def _setting(attribute: str) -> str:
    """The attributes `name_` and `import_` hold the settings `name` and `import`."""
    return attribute[:-1] if attribute.endswith("_") and _is_taken(attribute[:-1]) else attribute


def _read_settings(cls: type[Component], given: dict[str, Any], folder: Path | None = None) -> dict[str, Any]:
    """Return every setting as its annotated type, or raise all that is wrong with them."""
    attributes = {_setting(name): value for name, value in _attributes(cls).items() if name not in _RESERVED}
    hints = {
        _setting(name): hint for name, hint in _hints(cls).items() if not isinstance(attributes.get(name), Declared)
    }
    writable = {name: each._type for name, each in attributes.items() if isinstance(each, Writable)}
    known = hints | writable
    problems = {name: f'unknown setting "{name}".{suggest(name, known)}' for name in given if name not in known}
    hints |= {name: hint for name, hint in writable.items() if name in given}  # as its default
    misspelt = {closest(name, hints) for name in problems}
    settings = {}
    for name, hint in hints.items():
        if name in given:
            try:
                what, secret = f'the setting "{name}"', bool(SECRET.search(name))
                settings[name] = convert(given[name], hint, what, strict=False, folder=folder, secret=secret)
            except Invalid as error:
                problems[name] = str(error)
        elif name in attributes:
            default = copy.deepcopy(attributes[name])
            settings[name] = convert(default, hint, f'the default of "{name}"') if hint == Duration else default
        elif name not in misspelt:
            problems[name] = f'the setting "{name}" is missing'
    if problems:
        raise BadSettings(problems)
    return settings


def fixed_variables(component: Component) -> dict[str, Any]:
    settings = {name: value for name, value in component._settings.items() if isinstance(value, str | int | float)}
    return {**component._peis_each, **settings}


def functionality_of(component: Component, **overrides: Any) -> Functionality:
    """Describe a component, with the file's overrides, and with each variable that a setting fixes filled in."""
    functionality = Functionality(
        inputs=tuple(replace(each.port, key=each.key) for each in declared(component, Inlet)),
        outputs=tuple(replace(each.port, key=each.key) for each in declared(component, Output)),
        cost=component.cost,
        uses=convert(component.uses, tuple[str, ...], "`uses`"),
        when=convert(component.when, dict[str, Any], "`when`"),
        on_demand=bool(component.on_demand),
        obeys=convert(component.obeys, tuple[str, ...], "`obeys`"),
        can_bind=convert(component.can_bind, dict[str, tuple[str, ...]], "`can_bind`"),
        types={name: type for each in component._declared for name, type in each.types.items()},
    )
    fixed = {name: as_property(value) for name, value in fixed_variables(component).items()}
    return replace(functionality, **overrides).bind(fixed)
