"""Turns an ecology file into a checked description, or reports every mistake in it."""

import functools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from peis.configurator.tasks import Task
from peis.ecology.classes import find_class, located
from peis.ecology.declaration import Declaration, Ecology
from peis.ecology.schema import ComponentEntry, EcologyFile, TaskEntry
from peis.ecology.source import Place, Source
from peis.errors import Error, Invalid, suggest
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Functionality, Port, as_property, variable
from peis.ontology.types import SHAPES, Type
from peis.runtime.component import BadSettings, build, functionality_of
from peis.runtime.join import default_ecology
from peis.runtime.typed import convert
from peis.space.address import check_address, check_name

S = TypeVar("S", bound=Struct)

RESERVED = ("configurator", "supervisor")
_PORT_FIELDS = {"type": str, "key": str, "event": bool, "optional": bool, "feedback": bool, "max_age": float}
_fields = functools.cache(msgspec.structs.fields)


def load(path: Path) -> Ecology:
    return _Loader(Source(path)).load()


def read_port(entry: Any) -> Port:
    """Read `Type` or `{type: Type, key: name, property: value}`."""
    given = {"type": entry} if isinstance(entry, str) else entry
    if not isinstance(given, dict):
        raise Invalid(f"a port is a type or {{type: ...}}, not {entry!r}")
    if "type" not in given:
        raise Invalid(f"the port {entry} has no `type`")
    fields = {n: convert(given[n], kind, f'"{n}"', strict=False) for n, kind in _PORT_FIELDS.items() if n in given}
    properties = {}
    for name in (name for name in given if name not in _PORT_FIELDS):
        if name.replace("-", "_").lower() in ("max_age", "maxage"):  # as a property it would silently guard nothing
            raise Invalid(f'unknown key "{name}". Did you mean "max_age"?')
        if not isinstance(given[name], str | int | float):
            raise Invalid(f'the property "{name}" must be text or a number, not {given[name]!r}')
        properties[name] = as_property(given[name])
    return Port(**{"key": fields["type"], **fields}, properties=properties)


class _Loader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._ecology = Ecology(default_ecology(), source.path.resolve())
        self._ontology = BUILTIN
        self._broken: set[str] = set()  # components whose ports are unknown, so that one mistake is told once

    def load(self) -> Ecology:
        data = self._source.data
        if not data:
            raise Invalid(f"{self._source.path}: the file is empty. `peis init` writes a starter.")
        sections = self._read((), "", data, EcologyFile, shallow=True) or EcologyFile()
        if sections.ecology is not None:
            with self._at(("ecology",), ""):
                check_name(sections.ecology, "the ecology's name")
                self._ecology.name = sections.ecology
        self._read_types(sections.types)
        for name, entry in sections.components.items():
            self._read_component(name, {} if entry is None else entry)
        for consumer, provider in sections.links.items():
            with self._at(("links", consumer), f'link "{consumer}": '):
                self._read_link(consumer, convert(provider, str, "its source"))
        self._check_conditions()
        for name, task in sections.tasks.items():
            self._read_task(name, task)
        self._source.raise_problems()
        return self._ecology

    @contextmanager
    def _at(self, place: Place, subject: str) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self._source.complain(place, f"{subject}{error}")

    def _read(self, place: Place, subject: str, data: Any, kind: type[S], shallow: bool = False) -> S | None:
        """Check a mapping key by key, so that each mistake gets its own line."""
        fields = {each.encode_name: each for each in _fields(kind)}
        if not isinstance(data, dict):
            self._source.complain(
                place, f"{subject}expected keys such as {', '.join(list(fields)[:3])}, not {data!r:.40}"
            )
            return None
        values = {}
        for key, value in data.items():
            with self._at((*place, key), subject):
                if key not in fields:
                    if key == "$schema" or (shallow and key.startswith("x-")):  # for editors, and for anchors
                        continue
                    raise Invalid(f'unknown key "{key}".{suggest(key, fields)}')
                if key == "run" and isinstance(value, str):
                    raise Invalid(f"`run` is a list, since no shell reads it: [{', '.join(value.split())}]")
                if value is not None:
                    wanted = dict[str, Any] if shallow and key != "ecology" else fields[key].type
                    values[fields[key].name] = convert(value, wanted, f'"{key}"', strict=False)
        for key in (key for key, each in fields.items() if each.required and each.name not in values):
            if data.get(key) is None and not suggest(key, data.keys() - fields.keys()).endswith("?"):
                self._source.complain(place, f'{subject}"{key}" is missing')
            return None
        return kind(**values)

    def _read_types(self, entries: dict[str, Any]) -> None:
        types = self._ecology.types
        for name, entry in entries.items():
            simple = entry is None or isinstance(entry, str)
            types[name] = (
                Type(entry) if simple else self._read(("types", name), f'type "{name}": ', entry, Type)
            ) or Type()
        self._ontology = ontology = BUILTIN.extended(types)
        for name, type in types.items():
            with self._at(("types", name), f'type "{name}": '):
                if type.parent:
                    ontology.check(type.parent)
                    if ontology.is_a(type.parent, name):
                        raise Invalid(f"it descends from itself: {' -> '.join([*ontology.lineage(name), name])}")
                    if type.unit and (inherited := ontology.unit(type.parent)) not in (None, type.unit):
                        raise Invalid(f"it stands in for a {type.parent}, so its unit must be {inherited}")
                for shape in type.shape.values() if isinstance(type.shape, dict) else filter(None, [type.shape]):
                    if shape not in SHAPES:
                        raise Invalid(f'unknown shape "{shape}".{suggest(shape, SHAPES)}')

    def _read_ports(self, place: Place, subject: str, entries: list[Any], keyed: bool = True) -> tuple[Port, ...]:
        ports: dict[str, Port] = {}
        for index, entry in enumerate(entries):
            with self._at((*place, index), subject):
                port = read_port(entry)
                self._ontology.check(port.type)
                if ports.setdefault(port.key if keyed else str(port), port) != port and keyed:
                    raise Invalid(f'two different ports are named "{port.key}". Give one a `key`.')
        return tuple(ports.values())

    def _read_component(self, name: str, data: Any) -> None:
        place, subject = ("components", name), f'component "{name}": '
        self._broken.add(name)
        if (entry := self._read(place, subject, data, ComponentEntry)) is None:
            return
        for key, each in (("", name), ("device", entry.device or name)):
            with self._at((*place, key), subject):
                check_name(each)
                if each.partition("-")[0] in RESERVED and each.partition("-")[2].strip("0123456789") == "":
                    raise Invalid(f'the name "{each}" is reserved')
        overrides: dict[str, Any] = {"cost": entry.cost, "when": entry.when, "on_demand": entry.on_demand}
        overrides["uses"] = entry.uses if entry.uses is None else tuple(entry.uses)
        for key, field_name, entries in (("needs", "inputs", entry.needs), ("provides", "outputs", entry.provides)):
            overrides[field_name] = entries if entries is None else self._read_ports((*place, key), subject, entries)
        overrides = {key: value for key, value in overrides.items() if value is not None}

        if entry.use:
            functionality = self._describe_class(place, subject, entry, overrides)
        else:
            functionality = self._describe_program(place, subject, entry, overrides, data)
        if functionality:
            for key, mistake in functionality.mistakes(self._ontology):
                self._source.complain((*place, key if key in data else "use"), subject + mistake)
            run = [as_property(argument) for argument in entry.run] if entry.run else None
            self._ecology.components[name] = Declaration(
                name, entry.device or name, functionality, entry.use, run, entry.settings, {}
            )
            self._broken.remove(name)

    def _describe_class(
        self, place: Place, subject: str, entry: ComponentEntry, overrides: dict[str, Any]
    ) -> Functionality | None:
        assert entry.use
        folder = self._ecology.path.parent
        if entry.run:
            self._source.complain((*place, "run"), f"{subject}it has both `use` and `run`. Keep one.")
        try:
            cls = find_class(entry.use, folder)
        except Invalid as error:
            self._source.complain((*place, "use"), f"{subject}{error}")
            return None
        try:
            component = build(cls, entry.settings, folder, self._ontology)
            own = functionality_of(component)
            for key, side in (("needs", "inputs"), ("provides", "outputs")):
                if side in overrides:
                    with self._at((*place, key), subject):
                        overrides[side] = self._override(getattr(own, side), overrides.pop(side), side)
            return functionality_of(component, **overrides)
        except BadSettings as error:
            for setting, problem in error.problems.items():
                self._source.complain((*place, "with", setting), subject + problem)
        except Exception as error:
            self._source.complain((*place, "with"), subject + located(error))
        return None

    def _override(self, own: tuple[Port, ...], given: tuple[Port, ...], side: str) -> tuple[Port, ...]:
        """Pair the file's ports with the class's: by key, else by type. What the code relies on is kept."""
        by_key = {port.key: port for port in own}
        paired: dict[str, Port] = {}
        for port in given:
            alike = [each for each in own if self._ontology.is_a(port.type, each.type)] or list(own)
            if port.key not in by_key and not (port.key == port.type and len(alike) == 1):
                raise Invalid(
                    f'the class has no {side[:-1]} "{port.key}". Name one with `key`.{suggest(port.key, by_key)}'
                )
            old = by_key.get(port.key) or alike[0]
            if old.key in paired:
                raise Invalid(f'the {side[:-1]} "{old.key}" is described twice')
            paired[old.key] = replace(
                old,
                type=port.type,
                properties=port.properties,
                max_age=old.max_age if port.max_age is None else port.max_age,
                optional=old.optional or port.optional,
                feedback=old.feedback or port.feedback,
            )
        return tuple(paired.values())

    def _describe_program(
        self, place: Place, subject: str, entry: ComponentEntry, overrides: dict[str, Any], data: dict[str, Any]
    ) -> Functionality:
        if entry.run:
            overrides.setdefault("on_demand", True)
            program = str(entry.run[0])
            path = self._ecology.path.parent / program
            with self._at((*place, "run"), subject):
                if not shutil.which(path if os.sep in program else program):
                    hint = f" Write it as ./{program}." if os.sep not in program and path.is_file() else ""
                    state = "is not executable (chmod +x)" if os.sep in program and path.is_file() else "was not found"
                    raise Invalid(f'the program "{program}" {state}.{hint}')
        elif overrides and entry.provides is None:
            self._source.complain(place, f"{subject}it has no `provides`, so it could never be chosen")
        if entry.settings and data.keys() <= {each.encode_name for each in _fields(ComponentEntry)}:
            self._source.complain((*place, "with"), f"{subject}it has settings, but no `use` to take them")
        return Functionality(**overrides)

    def _read_link(self, consumer: str, provider: str) -> None:
        components = self._ecology.components
        check_address(consumer)
        check_address(provider)
        (name, _, key), (owner, _, output) = consumer.partition("/"), provider.partition("/")
        if name in self._broken:
            return
        if name not in components:
            raise Invalid(f'there is no component "{name}".{suggest(name, components)}')
        inputs = {port.key: port for port in components[name].functionality.inputs}
        if key not in inputs:
            raise Invalid(f'{name} has no input "{key}".{suggest(key, inputs)}')
        components[name].links[key] = provider
        if owner not in components and owner not in self._broken:
            raise Invalid(
                f'there is no component "{owner}".{suggest(owner, components)}'
                f" If it is started elsewhere, list it as `{owner}:` under components."
            )
        if owner in components and (ports := components[owner].functionality.outputs):
            outputs = {port.key: port for port in ports}
            if output not in outputs:
                raise Invalid(f'{owner} has no output "{output}".{suggest(output, outputs)}')
            if not self._ontology.is_a(outputs[output].type, inputs[key].type):
                raise Invalid(f"{provider} is a {outputs[output].type}, and the input needs a {inputs[key].type}")

    def _check_conditions(self) -> None:
        for name, each in self._ecology.components.items():
            for address in each.functionality.when:
                if not self._always_runs(owner := address.partition("/")[0], set()):
                    self._source.complain(
                        ("components", name, "when", address),
                        f'component "{name}": the condition reads {address}, but {owner} runs only once it is chosen. '
                        "Read a component that always runs, or wire this one under `links:`.",
                    )

    def _always_runs(self, name: str, seen: set[str]) -> bool:
        each = self._ecology.components.get(name)
        if each is None or name in seen:
            return True
        if not each.functionality.runs_unasked(each.links):
            return False
        seen.add(name)
        return all(self._always_runs(each.links[p.key].partition("/")[0], seen) for p in each.functionality.required)

    def _read_task(self, name: str, data: Any) -> None:
        place, subject = ("tasks", name), f'task "{name}": '
        with self._at(place, subject):
            check_name(name)
        if entry := self._read(place, subject, data, TaskEntry):
            wants = self._read_ports((*place, "want"), subject, entry.want, keyed=False)
            if any(variable(value) for want in wants for value in want.properties.values()):
                self._source.complain(
                    (*place, "want"), f"{subject}a want has no variables. To take any, leave the property out."
                )
            self._ecology.tasks[name] = Task(list(wants), entry.priority, entry.start)
