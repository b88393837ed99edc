"""What an ecology file declares, once it has been checked."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from peis.configurator.model.options import Offer
from peis.configurator.model.settings import Settings
from peis.configurator.model.tasks import Task, instance_name
from peis.history.settings import Bounds, Keeping
from peis.net.settings import Network
from peis.ontology.functionality import Functionality, fill_data
from peis.ontology.rules import Rule
from peis.ontology.types import Type
from peis.runtime.rights.role import Placement, Rights
from peis.runtime.system import PROXY, Advert


def words_in(data: Any) -> Iterator[str]:
    """Yield all the text in some settings, keys too."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for each in [*data, *data.values()] if isinstance(data, dict) else data:
            yield from words_in(each)


class Declaration(Struct):
    """One component, as its daemon or its proxy needs it."""

    name: str
    device: str
    functionality: Functionality
    use: str | None = None
    run: list[str] | None = None
    settings: dict[str, Any] = {}
    links: dict[str, str] = {}
    saves_as: str | None = None
    from_environment: list[str] = []  # the settings that may be secrets
    finds_devices: bool = False
    guests: dict[str, Functionality] = {}  # those that its settings call for
    each: str = ""  # the variable that it has an instance for each value of, as those are found
    bound: dict[str, str] = {}  # an instance's variable
    # A fingerprint of each file that it is made from, by path
    code: dict[str, str] = {}
    files: dict[str, str] = {}  # that its settings name

    @property
    def needs_proxy(self) -> bool:
        return not self.use and bool(self.run or self.functionality.outputs or self.links)

    def instance(self, value: str) -> "Declaration":
        bound = {self.each: value}
        return replace(
            self,
            name=instance_name(self.name, value),
            functionality=self.functionality.bind(bound),
            run=fill_data(self.run, bound),
            links=dict(self.links),
            each="",
            bound=bound,
        )


class DeviceOrder(Struct):
    """All that one daemon is told."""

    ecology: str
    device: str
    folder: str
    types: dict[str, Type]
    components: list[Declaration]
    templates: list[str]
    keepers: list[str]
    supervisor: str
    ledger: str  # the file in which it notes which of its components' files it writes to


class Terms(Struct):
    """What a reload tells the daemons that it leaves running."""

    types: dict[str, Type]
    templates: list[str]
    keepers: dict[str, list[str]]  # by device
    links: dict[str, dict[str, str]]  # of the components whose links a reload has changed


@dataclass
class Ecology:
    name: str
    path: Path
    types: dict[str, Type] = field(default_factory=dict)
    components: dict[str, Declaration] = field(default_factory=dict)
    tasks: dict[str, Task] = field(default_factory=dict)
    rules: dict[str, Rule] = field(default_factory=dict)
    roles: dict[str, Rights] | None = None
    placements: dict[str, Placement] = field(default_factory=dict)  # also of the entries that do not load here
    configurator: Settings = field(default_factory=Settings)
    on_demand: set[str] = field(default_factory=set)  # devices
    network: Network | None = None
    host: str | None = None  # the one that it was loaded for
    hosts: list[str] = field(default_factory=list)
    placed: dict[str, str] = field(default_factory=dict)  # each device's host
    keepers: dict[str, str] = field(default_factory=dict)  # each keeper's device
    templates: list[str] = field(default_factory=list)
    steadfast: list[str] = field(default_factory=list)  # the resources with `preempt: false`
    history: Keeping | None = None
    journal: Bounds = field(default_factory=Bounds)
    secrets: list[str] = field(default_factory=list, repr=False)  # that must not enter the journal
    digest: str = ""  # of the file

    def is_here(self, device: str) -> bool:
        return self.host is None or self.placed.get(device, self.host) == self.host

    def here(self) -> "Ecology":
        """Leave out the components of other hosts."""
        components = {name: each for name, each in self.components.items() if self.is_here(each.device)}
        return dataclasses.replace(self, components=components)

    def daemons(self) -> dict[str, list[Declaration]]:
        """Return the components that run in each device's process."""
        devices: dict[str, list[Declaration]] = {}
        for each in self.components.values():
            if each.use:
                devices.setdefault(each.device, []).append(each)
        return devices

    def keepers_by_daemon(self) -> dict[str, list[str]]:
        """Neither a program nor a sleeping device can keep anything, so the supervisor has theirs, under ""."""
        awake, kept = self.daemons().keys() - self.on_demand, dict[str, list[str]]()
        for keeper, device in self.keepers.items():
            if self.is_here(device):
                kept.setdefault(device if device in awake else "", []).append(keeper)
        return kept

    def member_names(self) -> list[str]:
        """Return the names that its processes and proxies join under."""
        own = [name for name, each in self.components.items() if each.use or each.run]
        return own + [name + PROXY for name, each in self.components.items() if each.needs_proxy]

    def always_runs(self, name: str) -> bool:
        """Tell whether a component runs with no task. One that the file does not know is taken to."""
        queue, seen = [name], {name}
        for each in filter(None, map(self.components.get, queue)):  # grows as it goes
            if not each.functionality.runs_unasked(each.links):
                return False
            links = [source for port in each.functionality.required for source in port.linked(each.links)]
            sources = {source.partition("/")[0] for source in links} - seen
            seen |= sources
            queue += sources
        return True

    def duties(self) -> dict[str, Any]:
        """Return the settings of its configurator."""
        return {"tasks": self.tasks, "rules": self.rules, "settings": self.configurator, "steadfast": self.steadfast}

    def adverts(self) -> list[Advert]:
        """Say what will join, so that a condition on every output of a type does not go by the first few."""
        described = (each for each in self.components.values() if not each.each)
        return [Advert(each.name, each.functionality, finds_devices=each.finds_devices) for each in described]

    def offers(self) -> dict[str, Offer]:
        return {name: Offer(each.functionality, each.links) for name, each in self.components.items()}
