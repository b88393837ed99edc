"""What an ecology file declares, once it has been checked."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Struct

from peis.configurator.ground import Offer
from peis.configurator.tasks import Task
from peis.ontology.functionality import Functionality
from peis.ontology.types import Type


class Declaration(Struct):
    """One component, as its daemon or its proxy needs it."""

    name: str
    device: str
    functionality: Functionality
    use: str | None = None
    run: list[str] | None = None
    settings: dict[str, Any] = {}
    links: dict[str, str] = {}


class DeviceOrder(Struct):
    """All that one daemon is told."""

    ecology: str
    device: str
    folder: str
    types: dict[str, Type]
    components: list[Declaration]


@dataclass
class Ecology:
    name: str
    path: Path
    types: dict[str, Type] = field(default_factory=dict)
    components: dict[str, Declaration] = field(default_factory=dict)
    tasks: dict[str, Task] = field(default_factory=dict)

    def offers(self) -> dict[str, Offer]:
        return {name: Offer(each.functionality, each.links) for name, each in self.components.items()}
