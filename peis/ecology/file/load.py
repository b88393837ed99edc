"""Turns an ecology file into a checked description, or reports every mistake in it."""

import os
import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from peis.configurator.model.settings import Settings
from peis.ecology.file.classes import MissingExtra, find_class, located
from peis.ecology.file.declaration import Declaration, Ecology
from peis.ecology.file.entries import Entries, fields_of, read_each, with_numbers
from peis.ecology.file.placement import place_devices, place_keepers
from peis.ecology.file.ports import misfits, override
from peis.ecology.file.rules import read_rule
from peis.ecology.file.schema import ComponentEntry, DeviceEntry, EcologyFile, ResourceEntry
from peis.ecology.file.source import Place, Source
from peis.ecology.file.tasks import check_tasks, read_task
from peis.errors import Invalid, suggest
from peis.net.settings import Network
from peis.ontology import conditions
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import SELF, Functionality, as_property
from peis.ontology.types import Type
from peis.runtime.component.component import BadSettings, build, functionality_of
from peis.runtime.member.join import default_ecology
from peis.runtime.system import RESERVED
from peis.runtime.typed import convert
from peis.space.address import check_address, check_name


def load(path: Path, host: str | None = None) -> Ecology:
    """With a host, the components of other hosts need not be loadable here."""
    classes: dict[str, Type] = {}
    try:
        return _Loader(Source(path), host, classes).load()
    except Invalid:
        if not classes:
            raise
    return _Loader(Source(path), host, classes).load()  # an entry may name a type whose class came further down


def load_heading(path: Path) -> Ecology:
    """Read only the name and the network section."""
    source = Source(path)
    loader = _Loader(source, None, {})
    loader.read_heading()
    source.raise_problems()
    return loader.ecology


class _Loader:
    def __init__(self, source: Source, host: str | None, classes: dict[str, Type]) -> None:
        self._source = source
        self._classes = classes  # the types that ports give as classes, which it adds to as it finds them
        self.ecology = Ecology(default_ecology(), source.path.resolve(), host=host)
        self._entries = Entries(source)
        self._broken: set[str] = set()  # components whose ports are unknown, so that one mistake is told once

    def read_heading(self) -> dict[str, Any]:
        """Return the other sections, each checked only for being a mapping."""
        data, sections = self._source.data, {}
        if not data:
            raise Invalid(f"{self._source.path}: the file is empty. `peis init` writes a starter.")
        known = [each.name for each in fields_of(EcologyFile)]
        if not isinstance(data, dict):
            raise Invalid(f"{self._source.path}:1: expected keys such as ecology and components, not {data!r:.40}")
        for key, value in data.items():
            with self._entries.at((key,), ""):
                if key not in known and key != "$schema" and not key.startswith("x-"):  # for editors, and anchors
                    raise Invalid(f'unknown key "{key}".{suggest(key, known)}')
                if key == "ecology" and value is not None:
                    check_name(value, "the ecology's name")
                    self.ecology.name = value
                elif key in known:
                    sections[key] = {} if value is None else convert(value, dict[str, Any], f'"{key}"')
        if "network" in sections:
            self.ecology.network = (
                self._entries.read(("network",), "network: ", sections["network"], Network) or Network()
            )
            for key in sections["network"]:
                with self._entries.at(("network", key), "network: "):
                    self.ecology.network.check(key)
        return defaultdict(dict, sections)

    def load(self) -> Ecology:
        sections = self.read_heading()
        self._read_types(sections["types"])
        self._broken.update(sections["components"])
        entries = {
            name: entry
            for name, data in sections["components"].items()
            if (entry := self._entries.read(("components", name), f'component "{name}": ', data or {}, ComponentEntry))
        }
        place_devices(self._source, self.ecology, entries)
        self._read_devices(sections["devices"], {entry.device or name for name, entry in entries.items()})
        for name, entry in entries.items():
            data = sections["components"][name] or {}
            if self.ecology.is_here(entry.device or name):
                self._read_component(name, entry, data)
            else:
                with suppress(MissingExtra), self._source.overlooking():  # its own host will say what is wrong
                    self._read_component(name, entry, data)
        place_keepers(self._source, self.ecology, entries, self._read_resources(sections["resources"]))
        for consumer, provider in sections["links"].items():
            with self._entries.at(("links", consumer), f'link "{consumer}": '):
                providers = convert(provider, str | list[str], "its source")
                for each in [providers] if isinstance(providers, str) else providers:
                    self._read_link(consumer, each)
        for name, data in sections["rules"].items():
            if rule := read_rule(self._entries, name, data):
                self.ecology.rules[name] = rule
        self._check_conditions()
        self._check_rules()
        for name, problem in misfits(self.ecology.components, self._entries.ontology):
            self._source.complain(("components", name), f'component "{name}": {problem}')
        for name, data in sections["tasks"].items():
            if task := read_task(self._entries, name, data):
                self.ecology.tasks[name] = task
        check_tasks(self._entries, self.ecology.tasks, sections["tasks"], self._properties())
        settings = self._entries.read(("configurator",), "configurator: ", sections["configurator"], Settings)
        self.ecology.configurator = settings or Settings()
        self._source.raise_problems()
        return self.ecology

    def _read_types(self, entries: dict[str, Any]) -> None:
        types = self.ecology.types
        for name, entry in entries.items():
            simple = entry is None or isinstance(entry, str)
            types[name] = (
                Type(entry) if simple else self._entries.read(("types", name), f'type "{name}": ', entry, Type)
            ) or Type()
        self._entries.ontology = BUILTIN.extended(types)
        self._add_classes(self._classes)
        ontology = self._entries.ontology
        for name in types:
            with self._entries.at(("types", name), f'type "{name}": '):
                ontology.check_definition(name)

    def _add_classes(self, types: dict[str, Type]) -> None:
        if new := self._entries.ontology.unknown(types):
            self._classes |= new
            self.ecology.types.update(new)
            self._entries.ontology = self._entries.ontology.extended(new)

    def _read_resources(self, section: dict[str, Any]) -> dict[str, ResourceEntry]:
        resources = {}
        for name, data in section.items():
            short = ResourceEntry(str(data))
            entry = (
                self._entries.read(("resources", name), f'resource "{name}": ', data, ResourceEntry)
                if isinstance(data, dict)
                else short
            )
            resources[name] = entry or ResourceEntry()
        return resources

    def _read_devices(self, section: dict[str, Any], known: set[str]) -> None:
        for name, data in section.items():
            place, subject = ("devices", name), f'device "{name}": '
            if name not in known | self._broken:
                self._source.complain(place, f"{subject}no component is on it.{suggest(name, known)}")
            if (entry := self._entries.read(place, subject, data or {}, DeviceEntry)) and entry.on_demand:
                self.ecology.on_demand.add(name)

    def _read_component(self, name: str, entry: ComponentEntry, data: dict[str, Any]) -> None:
        place, subject = ("components", name), f'component "{name}": '
        for key, each in (("", name), ("device", entry.device or name)):
            with self._entries.at((*place, key), subject):
                check_name(each)
                if RESERVED.fullmatch(each):
                    raise Invalid(f'the name "{each}" is reserved')
        overrides: dict[str, Any] = {
            "cost": entry.cost,
            "when": with_numbers(entry.when),
            "on_demand": (entry.device or name) in self.ecology.on_demand or entry.on_demand,
        }
        for key, names in (("uses", entry.uses), ("obeys", entry.obeys)):
            overrides[key] = None if names is None else tuple(names)
        for key, field_name, entries in (("needs", "inputs", entry.needs), ("provides", "outputs", entry.provides)):
            overrides[field_name] = entries if entries is None else self._entries.ports((*place, key), subject, entries)
        overrides = {key: value for key, value in overrides.items() if value is not None}

        variable, values = read_each(None)
        with self._entries.at((*place, "each"), subject):
            variable, values = read_each(entry.each)

        run = [as_property(argument) for argument in entry.run] if entry.run else None
        hidden = [each for each in entry.settings if (*place, "with", each) in self._source.from_environment]
        for value in values or [f"<{variable}>"]:  # for instances that are found later, the variable stays
            bound = {variable: value} if variable else {}
            if not entry.use:
                functionality = self._describe_program(place, subject, entry, dict(overrides), data)
            elif described := self._describe_class(place, subject, entry, dict(overrides), bound):
                functionality = described
            else:
                return
            for key, mistake in functionality.bind({variable: "x"}).mistakes(self._entries.ontology):
                self._source.complain((*place, key if key in data else "use"), subject + mistake)
            declared = Declaration(name, entry.device or name, functionality, entry.use, run, entry.settings, {})
            declared.from_environment, declared.each = hidden, variable
            declared.finds_devices = bool(entry.use and find_class(entry.use, self.ecology.path.parent).finds_devices)
            with self._entries.at((*place, "each"), subject):
                self._check_each(declared, values)
            declared = declared.instance(value) if values else declared
            if values or not variable:  # an instance that is found later has no name yet
                declared.functionality = declared.functionality.bind({SELF: declared.name})
            self.ecology.components[declared.name] = declared
        self._broken.remove(name)

    def _check_each(self, declared: Declaration, values: list[str]) -> None:
        if not declared.each:
            return
        variable, functionality = declared.each, declared.functionality
        for other in (each for each in self._source.data["components"] if each.startswith(f"{declared.name}.")):
            raise Invalid(f'its instances are named "{declared.name}.VALUE", which clashes with "{other}"')
        listed = f"list the values: `each: {{{variable}: [a, b]}}`"
        if not values and (not declared.use or declared.device in self.ecology.on_demand):
            raise Invalid(f"only a `use` component whose device always runs can find its instances, so {listed}")
        if not values and variable not in Functionality(tuple(functionality.required)).variables:
            hint = suggest(variable, functionality.variables)
            raise Invalid(f"none of its required ports has <{variable}>, so {listed}.{hint}")

    def _describe_class(
        self, place: Place, subject: str, entry: ComponentEntry, overrides: dict[str, Any], bound: dict[str, str]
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
            for name in (name for name in bound if entry.settings.get(name, f"<{name}>") != f"<{name}>"):
                raise Invalid(f'`each` gives the setting "{name}" its value, so leave that out')
            component = build(cls, entry.settings, folder, self._entries.ontology, bound)
            own = functionality_of(component)
            self._add_classes(own.types)
            for key, side in (("needs", "inputs"), ("provides", "outputs")):
                if side in overrides:
                    with self._entries.at((*place, key), subject):
                        overrides[side] = override(
                            getattr(own, side), overrides.pop(side), side, self._entries.ontology
                        )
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
            with self._entries.at((*place, "run"), subject):
                if not shutil.which(path if os.sep in program else program):
                    hint = f" Write it as ./{program}." if os.sep not in program and path.is_file() else ""
                    state = "is not executable (chmod +x)" if os.sep in program and path.is_file() else "was not found"
                    raise Invalid(f'the program "{program}" {state}.{hint}')
        elif overrides and entry.provides is None:
            self._source.complain(place, f"{subject}it has no `provides`, so it could never be chosen")
        if entry.settings and data.keys() <= {each.encode_name for each in fields_of(ComponentEntry)}:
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
        if key in components[name].links:
            raise Invalid(f'the input "{key}" takes one source')
        components[name].links[inputs[key].link_key(provider)] = provider
        if owner not in components and owner not in self._broken:
            raise Invalid(
                f'there is no component "{owner}".{suggest(owner, components)}'
                f" If it is started elsewhere, list it as `{owner}:` under components."
            )
        if owner in components and (ports := components[owner].functionality.outputs):
            outputs = {port.key: port for port in ports}
            if output not in outputs:
                raise Invalid(f'{owner} has no output "{output}".{suggest(output, outputs)}')
            if not self._entries.ontology.is_a(outputs[output].type, inputs[key].type):
                raise Invalid(f"{provider} is a {outputs[output].type}, and the input needs a {inputs[key].type}")
        if inputs[key].command:
            self._check_commander(name, provider)

    def _check_commander(self, name: str, address: str) -> None:
        for other in self.ecology.components.values():
            commands = (port for port in other.functionality.inputs if port.command)
            if other.name != name and any(address in port.linked(other.links) for port in commands):
                raise Invalid(f"{other.name} commands {address} already")

    def _properties(self) -> set[str]:
        ports = (port for each in self.ecology.components.values() for port in each.functionality.outputs)
        return {"of", "thing", "room", "to", "at", *(key for port in ports for key in port.properties)}

    def _check_rules(self) -> None:
        """A rule with a misspelt property would forbid nothing."""
        known = self._properties()
        for name, rule in self.ecology.rules.items():
            for key in {key for port in rule.forbid for key in port.properties} - known:
                message = f'rule "{name}": nothing has the property "{key}".{suggest(key, known)}'
                self._source.complain(("rules", name), message)

    def _check_conditions(self) -> None:
        tests = {("component", name): each.functionality.when for name, each in self.ecology.components.items()}
        tests |= {("rule", name): each.when for name, each in self.ecology.rules.items()}
        for (kind, name), addresses in tests.items():
            for address in conditions.addresses(addresses):
                if not self.ecology.always_runs(owner := address.partition("/")[0]):
                    self._source.complain(
                        (f"{kind}s", name, "when", address),
                        f'{kind} "{name}": the condition reads {address}, but {owner} runs only once it is chosen. '
                        "Read a component that always runs, or wire this one under `links:`.",
                    )
                elif kind == "component" and owner == name and self._is_own_result(name, address):
                    self._source.complain(
                        ("components", name, "when", address),
                        f'component "{name}": the condition reads its own output {address}, so it could never start. '
                        "Read another component, or test the value in its `run`.",
                    )

    def _is_own_result(self, name: str, address: str) -> bool:
        functionality = self.ecology.components[name].functionality
        return not functionality.only_senses and any(address == f"{name}/{port.key}" for port in functionality.outputs)
