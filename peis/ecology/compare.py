"""What must change to get from the file that runs to another, and why. This only decides."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import PurePath
from typing import Any

import msgspec

from peis.ecology.file.declaration import Declaration, Ecology, words_in
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import VARIABLE, Functionality
from peis.ontology.types import Ontology
from peis.reasons import Kind, Reason, because
from peis.runtime.component.leases import kept_as
from peis.runtime.reloads import Difference, Subject
from peis.runtime.system import KEEPER, Advert

# The file's word for each part of a functionality.
_KEYS = {"inputs": "needs", "outputs": "provides", "types": "ports' classes"}
# What the supervisor takes as a whole, by the file's word for it.
_SECTIONS = ("configurator", "history", "journal")


@dataclasses.dataclass(frozen=True)
class Comparison:
    differences: list[Difference]
    devices: set[str]  # whose process stops, starts or both
    proxies: set[str]  # likewise, the programs and other members that a proxy stands in for
    relinked: set[str]  # the components whose links change

    def names(self, subject: Subject, *verbs: str) -> list[str]:
        return [each.name for each in self.differences if each.subject == subject and each.verb in verbs]


def refusal(old: Ecology, new: Ecology) -> Reason | None:
    """Say what has changed that every process took at its start, and shares with all the others."""
    if new.name != old.name:
        return because(Kind.FIXED, what=f'the file names the ecology "{new.name}", but the name "{old.name}"')
    if new.network != old.network:
        return because(Kind.FIXED, what="the `network` section")
    if bool(new.hosts) != bool(old.hosts):
        return because(Kind.FIXED, what="whether components have a `host`")
    return None


def compare(old: Ecology, new: Ecology, guests: Iterable[Advert] = (), written: Set[str] = frozenset()) -> Comparison:
    """`guests` are the devices that bridges have found, and `written` the files that components write themselves."""
    before, after = old.components, new.components
    judge = _Judge(old, new, guests, written)
    causes = {name: why for name in after if name in before and (why := judge.cause(before[name], after[name]))}
    touched = [
        each
        for name in [*causes, *sorted(before.keys() ^ after.keys())]
        for each in (before.get(name), after.get(name))
        if each
    ]
    culprits = {each.device: each.name for each in reversed(touched) if each.use}

    differences = []
    for name, each in (after | before).items():
        if name not in before or name not in after:
            differences.append(Difference("component", name, "added" if name in after else "removed"))
        elif name in causes:
            differences.append(Difference("component", name, "restarted", causes[name]))
        elif each.use and each.device in culprits:
            why = because(Kind.HOUSEMATE, device=each.device, name=culprits[each.device])
            differences.append(Difference("component", name, "restarted", why))
    differences += (link for name in after if name in before for link in _links(before[name], after[name]))
    differences += _entries("type", old.types, new.types)
    differences += _entries("rule", old.rules, new.rules)
    differences += _entries("role", old.roles or {}, new.roles or {})
    differences += _resources(old, new)
    for section in _SECTIONS:
        if not _is_same(getattr(old, section), getattr(new, section)):
            differences.append(Difference("section", section, "changed"))
    differences += _entries("task", old.tasks, new.tasks)
    relinked = {name for name in before.keys() & after.keys() if before[name].links != after[name].links}
    return Comparison(differences, set(culprits), {each.name for each in touched if each.needs_proxy}, relinked)


def only_device(device: str, old: Ecology, new: Ecology) -> Ecology | None:
    """Return what runs with one device's components as a new file has them, if that can be had by itself."""
    own = [{each.name for each in ecology.daemons().get(device, ())} for ecology in (old, new)]
    grounds = [(each.path, each.types, each.templates, each.keepers, device in each.on_demand) for each in (old, new)]
    if own[0] != own[1] or grounds[0] != grounds[1]:
        return None
    return dataclasses.replace(old, components=old.components | {name: new.components[name] for name in own[1]})


class _Judge:
    def __init__(self, old: Ecology, new: Ecology, guests: Iterable[Advert], written: Set[str]) -> None:
        self._old, self._new, self._written = old, new, written
        self._guests: dict[str, list[Functionality]] = {}
        for guest in guests:
            self._guests.setdefault(guest.parent, []).append(guest.functionality)
        self._ontologies = BUILTIN.extended(old.types), BUILTIN.extended(new.types)
        self._retyped: set[str] = set()
        if old.types != new.types:
            names = self._ontologies[0].types | self._ontologies[1].types
            self._retyped = {name for name in names if not _is_same(*(_meaning(name, o) for o in self._ontologies))}

    def cause(self, before: Declaration, after: Declaration) -> Reason | None:
        """Say why a component must start afresh."""
        if (after.use or after.run) and self._old.path.parent != self._new.path.parent:
            return because(Kind.NEW_FOLDER)
        if before.use and after.use and before.device != after.device:
            return because(Kind.NEW_DEVICE, before=before.device, after=after.device)
        if keys := _changed(_identity(before), _identity(after)):
            return _edited(keys)
        if names := _changed(before.settings, after.settings):
            return because(Kind.NEW_SETTINGS, noun="settings" if names[1:] else "setting", names=", ".join(names))
        if paths := self._changed_files(before, after):
            return because(Kind.NEW_CONTENT, files=", ".join(PurePath(path).name for path in paths))
        if keys := _changed(self._traits(before, self._old), self._traits(after, self._new)):
            return _edited(keys)
        offers = [after.functionality, *self._guests.get(after.name, ())]
        named = [port.type for each in offers for port in (*each.inputs, *each.outputs)]
        for type in self._retyped and sorted(self._retyped.intersection([*named, *words_in(after.settings)])):
            return because(Kind.NEW_TYPE, type=type)
        for resource in (resource for each in offers for resource in each.uses if self._is_regrouped(resource)):
            return because(Kind.NEW_KEEPER, resource=resource)
        return None

    def _changed_files(self, before: Declaration, after: Declaration) -> list[str]:
        """A file that only one side knows came with a change of another, or is named by text and has just appeared."""
        data = [path for path in _changed(before.files, after.files) if path not in self._written]
        return [*_changed(before.code, after.code), *(path for path in data if path in before.files)]

    @staticmethod
    def _traits(declared: Declaration, ecology: Ecology) -> dict[str, Any]:
        parts = msgspec.structs.asdict(declared.functionality)
        traits = {_KEYS.get(field, field): value for field, value in parts.items()}
        traits["on_demand"] = traits["on_demand"], declared.device in ecology.on_demand
        traits["secrets"] = sorted(declared.from_environment)
        # Any other component is linked anew while it runs.
        traits["links"] = declared.needs_proxy, declared.links if declared.each else None
        return traits

    def _is_regrouped(self, use: str) -> bool:
        """A holder finds the keeper of a resource by the templates that it started with."""
        old, new = self._old.templates, self._new.templates
        if old == new:
            return False
        resources = [use, *(each for each in old + new if VARIABLE.search(use) and kept_as(each, [use]) != each)]
        return any(kept_as(each, old) != kept_as(each, new) for each in resources)


def _identity(declared: Declaration) -> dict[str, Any]:
    return {"use": declared.use, "run": declared.run, "each": (declared.each, declared.bound)}


def _edited(keys: list[str]) -> Reason:
    return because(Kind.EDITED, keys=" and ".join(f"`{key}`" for key in keys))


def _meaning(type: str, ontology: Ontology) -> object:
    return ontology.lineage(type), ontology.shape(type), ontology.unit(type)


def _is_same(one: Any, other: Any) -> bool:
    """Unlike `==`, this tells true from 1, and takes NaN for NaN."""
    return msgspec.msgpack.encode(_ordered(one)) == msgspec.msgpack.encode(_ordered(other))


def _ordered(value: Any) -> Any:
    return msgspec.to_builtins(value, order="sorted", str_keys=True)


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [
        key for key in {**before, **after} if not (key in before and key in after and _is_same(before[key], after[key]))
    ]


def _entries(subject: Subject, before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Difference]:
    for name in _changed(before, after):
        yield Difference(subject, name, "added" if name not in before else "changed" if name in after else "removed")


def _links(before: Declaration, after: Declaration) -> Iterator[Difference]:
    for each in _entries("link", before.links, after.links):
        old, new = before.links.get(each.name), after.links.get(each.name)
        port = f"{after.name}/{each.name.removesuffix(f'/{new or old}')}"
        why = because(Kind.NEW_SOURCE, before=old, after=new) if old and new else None
        yield Difference("link", port if why else f"{new or old} -> {port}", each.verb, why)


def _resources(old: Ecology, new: Ecology) -> Iterator[Difference]:
    """A resource that comes or goes with its users is no news."""
    moves = {
        keeper.removesuffix(KEEPER): because(Kind.NEW_DEVICE, before=old.keepers[keeper], after=device)
        for keeper, device in new.keepers.items()
        if old.keepers.get(keeper, device) != device
    }
    for name in sorted({*old.steadfast} ^ {*new.steadfast}):
        yield Difference("resource", name, "changed", _edited(["preempt"]))
    for name, why in moves.items():
        yield Difference("resource", name, "changed", why)
