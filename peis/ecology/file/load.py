"""Turns an ecology file into a checked description, or reports every mistake in it."""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from peis.configurator.model.settings import Settings
from peis.ecology.file.classes import MissingExtra
from peis.ecology.file.components import ComponentReader
from peis.ecology.file.declaration import Ecology
from peis.ecology.file.entries import Entries, fields_of
from peis.ecology.file.history import read_bounds, read_history, secrets_of
from peis.ecology.file.links import read_link
from peis.ecology.file.placement import place_devices, place_keepers
from peis.ecology.file.ports import misfits
from peis.ecology.file.roles import read_role
from peis.ecology.file.rules import read_rule
from peis.ecology.file.schema import ComponentEntry, DeviceEntry, EcologyFile, ResourceEntry
from peis.ecology.file.slips import slips
from peis.ecology.file.source import Source
from peis.ecology.file.tasks import check_calls, check_tasks, read_task
from peis.errors import Invalid, suggest
from peis.history.settings import Bounds
from peis.net.settings import Network
from peis.ontology import conditions
from peis.ontology.builtin import BUILTIN
from peis.ontology.types import Type
from peis.runtime.member.join import default_ecology
from peis.runtime.rights.role import Placement
from peis.runtime.typed import convert
from peis.space.address import check_name


def load(path: Path, host: str | None = None, variables: Mapping[str, str] = os.environ) -> Ecology:
    """With a host, the components of other hosts need not be loadable here."""
    classes: dict[str, Type] = {}
    try:
        return _Loader(Source(path, variables), host, classes).load()
    except Invalid:
        if not classes:
            raise
    # An entry may name a type whose class came further down.
    return _Loader(Source(path, variables), host, classes).load()


def load_heading(path: Path) -> Ecology:
    """Read only the name and the network section."""
    source = Source(path)
    loader = _Loader(source, None, {})
    loader.read_heading()
    source.raise_problems()
    return loader.ecology


def role_names(path: Path) -> list[str]:
    source = Source(path)
    sections = _Loader(source, None, {}).read_heading()
    source.raise_problems()
    return list(sections["roles"])


class _Loader:
    def __init__(self, source: Source, host: str | None, classes: dict[str, Type]) -> None:
        self._source = source
        self._classes = classes
        self.ecology = Ecology(default_ecology(), source.path.resolve(), host=host)
        self._entries = Entries(source)
        self._components = ComponentReader(self._entries, self.ecology, classes)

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
        self._components.broken.update(sections["components"])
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
                self._components.read(name, entry, data)
            else:
                with suppress(MissingExtra), self._source.overlooking():  # its own host will say what is wrong
                    self._components.read(name, entry, data)
        place_keepers(self._source, self.ecology, entries, self._read_resources(sections["resources"]))
        for consumer, provider in sections["links"].items():
            with self._entries.at(("links", consumer), f'link "{consumer}": '):
                providers = convert(provider, str | list[str], "its source")
                for each in [providers] if isinstance(providers, str) else providers:
                    read_link(consumer, each, self.ecology.components, self._components.broken, self._entries.ontology)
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
        check_calls(self._entries, self.ecology.tasks, self._components.actions)
        if "roles" in sections:
            roles, tasks = sections["roles"].items(), self.ecology.tasks
            self.ecology.roles = {name: read_role(self._entries, name, data, tasks) for name, data in roles}
        for name, entry in entries.items():
            declared = self.ecology.components.get(name) if self.ecology.roles else None
            ports = declared.functionality.inputs + declared.functionality.outputs if declared else ()
            self.ecology.placements[name] = Placement(entry.host or "", entry.device or name, ports)
        for slip in slips(self.ecology):
            if slip.is_certain:
                self._source.complain(slip.place, slip.text)
        settings = self._entries.read(("configurator",), "configurator: ", sections["configurator"], Settings)
        self.ecology.configurator = settings or Settings()
        if not 1 <= self.ecology.configurator.failure_half_life <= 3650 * 86400:
            text = 'configurator: "failure_half_life" must be from 1s to 3650d'
            self._source.complain(("configurator", "failure_half_life"), text)
        if "history" in sections:
            self.ecology.history = read_history(self._entries, sections["history"], self.ecology)
        self.ecology.journal = read_bounds(self._entries, "journal", sections["journal"], Bounds)
        self.ecology.secrets = secrets_of(self.ecology, self._source.substituted)
        self._source.raise_problems()
        self.ecology.digest = self._source.digest
        return self.ecology

    def _read_types(self, entries: dict[str, Any]) -> None:
        types = self.ecology.types
        for name, entry in entries.items():
            simple = entry is None or isinstance(entry, str)
            types[name] = (
                Type(entry) if simple else self._entries.read(("types", name), f'type "{name}": ', entry, Type)
            ) or Type()
        self._entries.ontology = BUILTIN.extended(types)
        self._components.add_classes(self._classes)
        ontology = self._entries.ontology
        for name in types:
            with self._entries.at(("types", name), f'type "{name}": '):
                ontology.check_definition(name)

    def _read_resources(self, section: dict[str, Any]) -> dict[str, ResourceEntry]:
        resources = {}
        for name, data in section.items():
            written = data if isinstance(data, dict) else {"keeper": str(data)}
            entry = self._entries.read(("resources", name), f'resource "{name}": ', written, ResourceEntry)
            resources[name] = entry or ResourceEntry()
        return resources

    def _read_devices(self, section: dict[str, Any], known: set[str]) -> None:
        for name, data in section.items():
            place, subject = ("devices", name), f'device "{name}": '
            if name not in known | self._components.broken:
                self._source.complain(place, f"{subject}no component is on it.{suggest(name, known)}")
            if (entry := self._entries.read(place, subject, data or {}, DeviceEntry)) and entry.on_demand:
                self.ecology.on_demand.add(name)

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
