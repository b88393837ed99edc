"""Turns an ecology file into a checked description, or reports every mistake in it."""

import functools
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from peis.configurator.tasks import Task
from peis.ecology.classes import MissingExtra, find_class, located
from peis.ecology.declaration import Declaration, Ecology
from peis.ecology.placement import place_devices, place_keepers
from peis.ecology.ports import override, read_port
from peis.ecology.schema import ComponentEntry, EcologyFile, TaskEntry
from peis.ecology.source import Place, Source
from peis.errors import Error, Invalid, suggest
from peis.net.settings import Network
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Functionality, Port, as_property, variable
from peis.ontology.types import SHAPES, Type
from peis.runtime.component import BadSettings, build, functionality_of
from peis.runtime.join import default_ecology
from peis.runtime.typed import convert
from peis.space.address import check_address, check_name

S = TypeVar("S", bound=Struct)

_RESERVED = re.compile(r"(configurator|supervisor)(-\d+|-on-.*)?|.*@(proxy|keeper)")
_fields = functools.cache(msgspec.structs.fields)


def load(path: Path, host: str | None = None) -> Ecology:
    """With a host, the components of other hosts need not be loadable here."""
    return _Loader(Source(path), host).load()


def load_heading(path: Path) -> Ecology:
    """Read only the name and the network section."""
    source = Source(path)
    loader = _Loader(source, None)
    loader.read_heading()
    source.raise_problems()
    return loader.ecology


def _with_numbers(when: dict[str, Any] | None) -> dict[str, Any] | None:
    """A threshold that came from the environment is text."""
    for test in (when or {}).values():
        for comparison in ("above", "below") if isinstance(test, dict) else ():
            with suppress(KeyError, Invalid):
                test[comparison] = convert(test[comparison], int | float, "", strict=False)
    return when


class _Loader:
    def __init__(self, source: Source, host: str | None) -> None:
        self._source = source
        self.ecology = Ecology(default_ecology(), source.path.resolve(), host=host)
        self._ontology = BUILTIN
        self._broken: set[str] = set()  # components whose ports are unknown, so that one mistake is told once

    def read_heading(self) -> dict[str, Any]:
        """Return the other sections, each checked only for being a mapping."""
        data, sections = self._source.data, {}
        if not data:
            raise Invalid(f"{self._source.path}: the file is empty. `peis init` writes a starter.")
        known = [each.name for each in _fields(EcologyFile)]
        if not isinstance(data, dict):
            raise Invalid(f"{self._source.path}:1: expected keys such as ecology and components, not {data!r:.40}")
        for key, value in data.items():
            with self._at((key,), ""):
                if key not in known and key != "$schema" and not key.startswith("x-"):  # for editors, and anchors
                    raise Invalid(f'unknown key "{key}".{suggest(key, known)}')
                if key == "ecology" and value is not None:
                    check_name(value, "the ecology's name")
                    self.ecology.name = value
                elif key in known:
                    sections[key] = {} if value is None else convert(value, dict[str, Any], f'"{key}"')
        if "network" in sections:
            self.ecology.network = self._read(("network",), "network: ", sections["network"], Network) or Network()
            for key in sections["network"]:
                with self._at(("network", key), "network: "):
                    self.ecology.network.check(key)
        return defaultdict(dict, sections)

    def load(self) -> Ecology:
        sections = self.read_heading()
        self._read_types(sections["types"])
        self._broken.update(sections["components"])
        entries = {
            name: entry
            for name, data in sections["components"].items()
            if (entry := self._read(("components", name), f'component "{name}": ', data or {}, ComponentEntry))
        }
        place_devices(self._source, self.ecology, entries)
        for name, entry in entries.items():
            data = sections["components"][name] or {}
            if self.ecology.is_here(entry.device or name):
                self._read_component(name, entry, data)
            else:
                with suppress(MissingExtra), self._source.overlooking():  # its own host will say what is wrong
                    self._read_component(name, entry, data)
        place_keepers(self._source, self.ecology, entries, sections["resources"])
        for consumer, provider in sections["links"].items():
            with self._at(("links", consumer), f'link "{consumer}": '):
                self._read_link(consumer, convert(provider, str, "its source"))
        self._check_conditions()
        for name, task in sections["tasks"].items():
            self._read_task(name, task)
        self._source.raise_problems()
        return self.ecology

    @contextmanager
    def _at(self, place: Place, subject: str) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self._source.complain(place, f"{subject}{error}")

    def _read(self, place: Place, subject: str, data: Any, kind: type[S]) -> S | None:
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
                    raise Invalid(f'unknown key "{key}".{suggest(key, fields)}')
                if key == "run" and isinstance(value, str):
                    raise Invalid(f"`run` is a list, since no shell reads it: [{', '.join(value.split())}]")
                if value is not None:
                    values[fields[key].name] = convert(value, fields[key].type, f'"{key}"', strict=False)
        for key in (key for key, each in fields.items() if each.required and each.name not in values):
            if data.get(key) is None and not suggest(key, data.keys() - fields.keys()).endswith("?"):
                self._source.complain(place, f'{subject}"{key}" is missing')
            return None
        return kind(**values)

    def _read_types(self, entries: dict[str, Any]) -> None:
        types = self.ecology.types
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

    def _read_component(self, name: str, entry: ComponentEntry, data: dict[str, Any]) -> None:
        place, subject = ("components", name), f'component "{name}": '
        for key, each in (("", name), ("device", entry.device or name)):
            with self._at((*place, key), subject):
                check_name(each)
                if _RESERVED.fullmatch(each):
                    raise Invalid(f'the name "{each}" is reserved')
        overrides: dict[str, Any] = {
            "cost": entry.cost,
            "when": _with_numbers(entry.when),
            "on_demand": entry.on_demand,
        }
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
            self.ecology.components[name] = Declaration(
                name, entry.device or name, functionality, entry.use, run, entry.settings, {}
            )
            self._broken.remove(name)

    def _describe_class(
        self, place: Place, subject: str, entry: ComponentEntry, overrides: dict[str, Any]
    ) -> Functionality | None:
        assert entry.use
        folder = self.ecology.path.parent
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
                        overrides[side] = override(getattr(own, side), overrides.pop(side), side, self._ontology)
            return functionality_of(component, **overrides)
        except BadSettings as error:
            for setting, problem in error.problems.items():
                self._source.complain((*place, "with", setting), subject + problem)
        except Exception as error:
            self._source.complain((*place, "with"), subject + located(error))
        return None

    def _describe_program(
        self, place: Place, subject: str, entry: ComponentEntry, overrides: dict[str, Any], data: dict[str, Any]
    ) -> Functionality:
        if entry.run:
            overrides.setdefault("on_demand", bool(entry.provides))  # or nothing could ever start it
            program = str(entry.run[0])
            path = self.ecology.path.parent / program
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
        components = self.ecology.components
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
        for name, each in self.ecology.components.items():
            for address in each.functionality.when:
                if not self._always_runs(owner := address.partition("/")[0], set()):
                    self._source.complain(
                        ("components", name, "when", address),
                        f'component "{name}": the condition reads {address}, but {owner} runs only once it is chosen. '
                        "Read a component that always runs, or wire this one under `links:`.",
                    )

    def _always_runs(self, name: str, seen: set[str]) -> bool:
        each = self.ecology.components.get(name)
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
            self.ecology.tasks[name] = Task(list(wants), entry.priority, entry.start)
