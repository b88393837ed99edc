"""Components as an ecology file writes them."""

import os
import shutil
from collections.abc import Callable
from typing import Any

from peis.ecology.file.classes import find_class, located
from peis.ecology.file.declaration import Declaration, Ecology
from peis.ecology.file.entries import Entries, fields_of, read_each, with_numbers
from peis.ecology.file.fingerprints import named_files
from peis.ecology.file.ports import override
from peis.ecology.file.schema import ComponentEntry
from peis.ecology.file.source import Place
from peis.errors import Invalid, suggest
from peis.ontology.functionality import SELF, Functionality, as_property
from peis.ontology.types import Type
from peis.runtime.component.component import BadSettings, actions, build, functionality_of
from peis.runtime.system import RESERVED
from peis.space.address import check_name


class ComponentReader:
    def __init__(self, entries: Entries, ecology: Ecology, classes: dict[str, Type]) -> None:
        self._entries, self._source, self._ecology = entries, entries.source, ecology
        self._classes = classes  # the types that ports give as classes, which it adds to as it finds them
        self.actions: dict[str, dict[str, Callable[..., Any]]] = {}  # of each class, by the name of its entry
        self._files: list[str] = []  # that the settings of the class last described name
        self._guests: dict[str, Functionality] = {}  # and that it expects
        self._finds_devices = False
        self.broken: set[str] = set()  # components whose ports are unknown, so that one mistake is told once

    def add_classes(self, types: dict[str, Type]) -> None:
        if new := self._entries.ontology.unknown(types):
            self._classes |= new
            self._ecology.types.update(new)
            self._entries.ontology = self._entries.ontology.extended(new)

    def read(self, name: str, entry: ComponentEntry, data: dict[str, Any]) -> None:
        place, subject = ("components", name), f'component "{name}": '
        for key, each in (("", name), ("device", entry.device or name)):
            with self._entries.at((*place, key), subject):
                check_name(each)
                if RESERVED.fullmatch(each):
                    raise Invalid(f'the name "{each}" is reserved')
        overrides: dict[str, Any] = {
            "cost": entry.cost,
            "when": with_numbers(entry.when),
            "on_demand": (entry.device or name) in self._ecology.on_demand or entry.on_demand,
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
            declared.files = dict.fromkeys(self._files if entry.use else (), "")
            declared.guests = self._guests if entry.use and not variable else {}
            declared.finds_devices = bool(entry.use) and self._finds_devices
            with self._entries.at((*place, "each"), subject):
                self._check_each(declared, values)
            declared = declared.instance(value) if values else declared
            if values or not variable:  # an instance that is found later has no name yet
                declared.functionality = declared.functionality.bind({SELF: declared.name})
            self._ecology.components[declared.name] = declared
        self.broken.remove(name)

    def _check_each(self, declared: Declaration, values: list[str]) -> None:
        if not declared.each:
            return
        variable, functionality = declared.each, declared.functionality
        for other in (each for each in self._source.data["components"] if each.startswith(f"{declared.name}.")):
            raise Invalid(f'its instances are named "{declared.name}.VALUE", which clashes with "{other}"')
        listed = f"list the values: `each: {{{variable}: [a, b]}}`"
        if not values and (not declared.use or declared.device in self._ecology.on_demand):
            raise Invalid(f"only a `use` component whose device always runs can find its instances, so {listed}")
        if not values and variable not in Functionality(tuple(functionality.required)).variables:
            hint = suggest(variable, functionality.variables)
            raise Invalid(f"none of its required ports has <{variable}>, so {listed}.{hint}")

    def _describe_class(
        self, place: Place, subject: str, entry: ComponentEntry, overrides: dict[str, Any], bound: dict[str, str]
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
            for name in (name for name in bound if entry.settings.get(name, f"<{name}>") != f"<{name}>"):
                raise Invalid(f'`each` gives the setting "{name}" its value, so leave that out')
            component = build(cls, entry.settings, folder, self._entries.ontology, bound)
            own = functionality_of(component)
            self.actions[str(place[-1])] = actions(component)
            self._finds_devices = cls.finds_devices
            self._files = list(named_files(component._settings, folder))
            guests = component.expected_guests(str(place[-1]))
            self._guests = {name: functionality_of(guest) for name, guest in guests.items()}
            self.add_classes(own.types)
            for key, side in (("needs", "inputs"), ("provides", "outputs")):
                if side in overrides:
                    with self._entries.at((*place, key), subject):
                        overrides[side] = override(
                            getattr(own, side), overrides.pop(side), side, self._entries.ontology
                        )
            return functionality_of(component, **overrides) if overrides else own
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
            path = self._ecology.path.parent / program
            with self._entries.at((*place, "run"), subject):
                if not shutil.which(path if os.sep in program else program):
                    hint = f" Write it as ./{program}." if os.sep not in program and path.is_file() else ""
                    state = "is not executable (chmod +x)" if os.sep in program and path.is_file() else "was not found"
                    raise Invalid(f'the program "{program}" {state}.{hint}')
        elif overrides and data.get("provides") is None:
            self._source.complain(place, f"{subject}it has no `provides`, so it could never be chosen")
        if entry.settings and data.keys() <= {each.encode_name for each in fields_of(ComponentEntry)}:
            self._source.complain((*place, "with"), f"{subject}it has settings, but no `use` to take them")
        return Functionality(**overrides, is_program=True)
