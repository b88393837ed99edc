"""Which host runs each device, and which device keeps each resource."""

from collections.abc import Mapping

from peis.ecology.file.declaration import Ecology
from peis.ecology.file.schema import ComponentEntry, ResourceEntry
from peis.ecology.file.source import Source
from peis.errors import suggest
from peis.ontology.functionality import VARIABLE
from peis.runtime.component.leases import keeper_name


def place_devices(source: Source, ecology: Ecology, entries: Mapping[str, ComponentEntry]) -> None:
    ecology.hosts = sorted({entry.host for entry in entries.values() if entry.host})
    if not ecology.hosts:
        return
    if ecology.network is None:
        first = next(name for name, entry in entries.items() if entry.host)
        source.complain(("components", first, "host"), "a file that uses `host` needs a `network:` section")
    for name, entry in entries.items():
        if entry.host and ecology.placed.setdefault(device := entry.device or name, entry.host) != entry.host:
            problem = f'its device "{device}" is already on the host "{ecology.placed[device]}"'
            source.complain(("components", name, "host"), f'component "{name}": {problem}')
    for name, entry in entries.items():
        if (entry.device or name) not in ecology.placed:
            if entry.use or entry.run:
                source.complain(("components", name), f'component "{name}": others have a `host`, so it needs one too')
            ecology.placed[entry.device or name] = ecology.hosts[0]  # someone must advertise for it
    if ecology.host and ecology.host not in ecology.hosts:
        source.complain(
            ("components",), f'no device is on the host "{ecology.host}".{suggest(ecology.host, ecology.hosts)}'
        )


def place_keepers(
    source: Source, ecology: Ecology, entries: Mapping[str, ComponentEntry], resources: Mapping[str, ResourceEntry]
) -> None:
    """Every host must come to the same answer, or a resource would have two keepers."""
    devices = {entry.device or name for name, entry in entries.items()}
    uses = [(each, resource) for each in ecology.components.values() for resource in each.functionality.uses]
    ecology.templates = list(dict.fromkeys([*resources, *(each for _, each in uses if VARIABLE.search(each))]))
    ecology.steadfast = [resource for resource, entry in resources.items() if not entry.preempt]
    for resource, device in ((resource, entry.keeper) for resource, entry in resources.items() if entry.keeper):
        if device not in devices:
            problem = f'resource "{resource}": there is no device "{device}".{suggest(str(device), devices)}'
            source.complain(("resources", resource), problem)
        ecology.keepers.setdefault(keeper_name(resource, ecology.templates), device)
    named = set(ecology.keepers)
    loaded = {each.name.rpartition(".")[0] if each.bound else each.name for each in ecology.components.values()}
    unknown = [name for name in entries if name not in loaded and not ecology.is_here(entries[name].device or name)]
    for each, resource in uses:
        keeper = keeper_name(resource, ecology.templates)
        ecology.keepers.setdefault(keeper, each.device)
        if unknown and keeper not in named and ecology.is_here(each.device):
            source.complain(
                ("components", each.name, "uses"),
                f'component "{each.name}": name the keeper of "{resource}" under `resources:`.'
                f' This host cannot load "{unknown[0]}", which may use it too.',
            )
