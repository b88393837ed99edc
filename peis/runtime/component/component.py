"""The class that users derive their components from."""

import asyncio
import copy
import functools
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar, ParamSpec, TypeVar, get_origin, get_type_hints

from msgspec.structs import replace

from peis.errors import Invalid, suggest
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Cost, Functionality, as_property
from peis.ontology.types import Ontology
from peis.runtime.component.cancelling import CLEANUP
from peis.runtime.component.ports import Declared, Input, Output
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Bell, Tuple
from peis.runtime.redaction import SECRET
from peis.runtime.system import COST
from peis.runtime.typed import convert

P = ParamSpec("P")
T = TypeVar("T")
D = TypeVar("D", bound=Declared)
F = TypeVar("F", bound=Callable[..., Any])

_THREADS = 8


def action(method: F) -> F:
    """Offer a method as the action `component/method`."""
    method.is_peis_action = True  # type: ignore[attr-defined]
    return method


class BadSettings(Invalid):
    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__("; ".join(problems.values()))
        self.problems = problems


class Component:
    """Annotated attributes are settings; `Input`, `Output` and `Writable` attributes are ports."""

    cost: float = 1
    uses: list[str] = []
    when: dict[str, Any] = {}
    on_demand: bool = False
    grace: float = 1.0
    outage: str = ""  # why the thing that it stands for is out of reach, while it is

    ontology: Ontology = BUILTIN
    name: str
    me: Member
    bound: dict[str, Any]
    leases: dict[str, int]
    log: logging.Logger

    def __init__(self, **settings: Any) -> None:
        self._settings = _read_settings(type(self), settings)
        vars(self).update(self._settings)
        self._declared: list[Declared] = []
        self._arrival = Bell()
        self._outage_changed: Callable[[], None] = lambda: None
        self._templates: list[str] = []
        self._threads = ThreadPoolExecutor(_THREADS, type(self).__name__)
        for key, declared in _attributes(type(self)).items():
            if isinstance(declared, Declared):
                if key in _RESERVED:
                    raise Invalid(f'a port cannot be named "{key}": peis.Component uses that name')
                setattr(self, key, self.add(key, declared))
        self.setup()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "cost" and "me" in vars(self) and (value := convert(value, Cost, "the cost")) != self.cost:
            self.me.put(COST, value)
        is_news = name == "outage" and value != self.outage
        super().__setattr__(name, value)
        if is_news:
            self._outage_changed()

    def setup(self) -> None:
        """Check settings and `add` ports that depend on them. `peis check` calls this too, so open nothing."""

    async def run(self) -> None:
        """Do the work. Returning means done and raising means failed; release cancels it."""
        await asyncio.Future()

    def add(self, key: str, port: D) -> D:
        """Declare a port from `setup`, and return it."""
        if any(other.key == key and isinstance(other, Input) == isinstance(port, Input) for other in self._declared):
            raise Invalid(f'there are two ports named "{key}"')
        own = port.named(key)
        self._declared.append(own)
        return own

    async def blocking(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a function in one of this component's own threads, so that the daemon carries on."""
        work = functools.partial(function, *args, **kwargs)
        future = asyncio.get_running_loop().run_in_executor(self._threads, work)
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            # A thread cannot be interrupted. Let it end, or a `finally` that undoes its work could come first.
            await asyncio.wait([future], timeout=CLEANUP)
            future.cancel()
            raise

    async def updates(self) -> AsyncIterator[tuple[Input, Tuple]]:
        """Yield the values of all inputs, oldest first, each with the input that it came by."""
        inputs = declared(self, Input)
        while True:
            heads = [(record, port) for port in inputs if (record := port.peek())]
            if not heads:
                await self._arrival.wait()
                continue
            # One owner's updates go by `seq`, which is exact; stamps from another process are estimates.
            oldest = min(heads, key=lambda head: head[0].stamp)[0]
            port = min((h for h in heads if h[0].incarnation == oldest.incarnation), key=lambda h: h[0].seq)[1]
            if update := port.take():
                yield port, update


_RESERVED = {*vars(Component), *Component.__annotations__}


def _attributes(cls: type) -> dict[str, Any]:
    return {name: value for parent in reversed(cls.__mro__) for name, value in vars(parent).items()}


def declared(component: Component, kind: type[D]) -> list[D]:
    return [each for each in component._declared if isinstance(each, kind)]


def actions(component: Component) -> dict[str, Callable[..., Any]]:
    names = [name for name, value in _attributes(type(component)).items() if hasattr(value, "is_peis_action")]
    return {name: getattr(component, name) for name in names}


def build(cls: type[Component], settings: dict[str, Any], folder: Path, ontology: Ontology) -> Component:
    """Make a component from a file's or a command's settings, with the ecology's types known to its `setup`."""
    component = cls.__new__(cls)
    component.ontology = ontology
    cls.__init__(component, **_read_settings(cls, settings, folder))
    return component


def _read_settings(cls: type[Component], given: dict[str, Any], folder: Path | None = None) -> dict[str, Any]:
    """Return every setting as its annotated type, or raise all that is wrong with them."""
    attributes = _attributes(cls)
    hints = {
        name: hint
        for name, hint in get_type_hints(cls, include_extras=True).items()
        if not (name.startswith("_") or name in _RESERVED or ClassVar in (hint, get_origin(hint)))
        and not isinstance(attributes.get(name), Declared)
    }
    problems = {name: f'unknown setting "{name}".{suggest(name, hints)}' for name in given if name not in hints}
    misspelt = " ".join(problem for problem in problems.values() if "Did you mean" in problem)
    settings = {}
    for name, hint in hints.items():
        if name in given:
            try:
                what, secret = f'the setting "{name}"', bool(SECRET.search(name))
                settings[name] = convert(given[name], hint, what, strict=False, folder=folder, secret=secret)
            except Invalid as error:
                problems[name] = str(error)
        elif name in attributes:
            settings[name] = copy.deepcopy(attributes[name])
        elif f'mean "{name}"' not in misspelt:
            problems[name] = f'the setting "{name}" is missing'
    if problems:
        raise BadSettings(problems)
    return settings


def fixed_variables(component: Component) -> dict[str, Any]:
    return {name: value for name, value in component._settings.items() if isinstance(value, str | int | float)}


def functionality_of(component: Component, **overrides: Any) -> Functionality:
    """Describe a component, with the file's overrides, and with each variable that a setting fixes filled in."""
    functionality = Functionality(
        inputs=tuple(replace(each.port, key=each.key) for each in declared(component, Input)),
        outputs=tuple(replace(each.port, key=each.key) for each in declared(component, Output)),
        cost=convert(component.cost, float, "the cost"),
        uses=convert(component.uses, tuple[str, ...], "`uses`"),
        when=convert(component.when, dict[str, Any], "`when`"),
        on_demand=bool(component.on_demand),
    )
    fixed = {name: as_property(value) for name, value in fixed_variables(component).items()}
    return replace(functionality, **overrides).bind(fixed)
