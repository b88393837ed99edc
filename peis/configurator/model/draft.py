"""A changed file, as a supervisor shows it to its configurator before a reload."""

from msgspec import Struct

from peis.configurator.model.options import Offer
from peis.configurator.model.settings import Settings
from peis.configurator.model.tasks import Task
from peis.ontology.rules import Rule
from peis.ontology.types import Type


class Draft(Struct):
    """How a file differs from the one that runs. None stands for what it removes."""

    offers: dict[str, Offer | None]
    tasks: dict[str, Task | None]
    rules: dict[str, Rule | None]
    types: dict[str, Type]  # all of them
    settings: Settings
